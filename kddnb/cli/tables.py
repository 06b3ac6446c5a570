"""The options that name related tables and give them their roles."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.options import together

if TYPE_CHECKING:
    from kddnb.io.reading import TableFile


def _named_paths(_: Any, __: Any, given: Iterable[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for text in given:
        name, _, path = text.partition("=")
        if not path or Path(text).exists():
            name, path = Path(text).name.partition(".")[0], text
        if paths.setdefault(name, Path(path)) != Path(path):
            raise click.UsageError(f"Two files are called {name!r}. Give one as NAME=FILE.")
    return paths


tables_option = click.option(
    "--tables",
    metavar="[NAME=]FILE",
    multiple=True,
    callback=_named_paths,
    help="A related table, named by its file; or a SQLite or DuckDB file of them.",
)
related_options = together(
    tables_option,
    click.option(
        "--events",
        nargs=3,
        metavar="NAME TIME IDS",
        multiple=True,
        help="That table holds events, known from their time on. IDS link them to the rows, as "
        "OURS=THEIRS if the names differ.",
    ),
    click.option(
        "--lookup",
        nargs=2,
        metavar="NAME KEY",
        multiple=True,
        help="That table has one row per key, given as OURS=THEIRS if the names differ.",
    ),
    click.option(
        "--late",
        metavar="NAME[.COLUMN]=LENGTH",
        multiple=True,
        help="How long after its time an event, or one of its columns, is known.",
    ),
    click.option(
        "--drop-from", nargs=2, metavar="NAME COLUMNS", multiple=True, help="Columns to ignore."
    ),
)


def _pair(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    return ours.strip(), (theirs or ours).strip()


def take_related(
    flags: dict[str, Any], fitting: bool = True
) -> Callable[["TableFile"], dict[str, Any]] | None:
    """Remove the tables' roles from `flags`. The result reads `Ranker.fit`'s `tables`, if any."""
    events, lookups, late, dropped = map(flags.pop, ("events", "lookup", "late", "drop_from"))
    paths, names = flags["tables"], [role[0] for role in (*events, *lookups)]
    delays: dict[str, dict[str | None, str]] = {name: {} for name, _, _ in events}
    for what, length in map(_pair, late):
        name, _, column = what.partition(".")
        if name not in delays:
            raise click.UsageError(f"--late names {name!r}, which is not among the --events.")
        delays[name][column or None] = length
    for name in {name for name, _ in dropped} - set(names):
        raise click.UsageError(f"--drop-from names {name!r}, which has no --events or --lookup.")
    if len(set(names)) < len(names):
        raise click.UsageError("A table can have only one of --events and --lookup, once.")
    if not names:
        if paths and fitting:
            raise click.UsageError("--tables needs --events or --lookup, to say what each is.")
        return None
    if flags["by"] or flags.get("scheduler"):
        raise click.UsageError("Related tables cannot go with --by or --scheduler.")

    def read(rows: "TableFile") -> dict[str, Any]:
        from kddnb.deploy.related_files import read_tables
        from kddnb.history.declarations import Events, Lookup
        from kddnb.io.reading import split_columns

        tables: dict[str, Any] = read_tables(rows, paths, dict.fromkeys(names))
        drop = {
            name: split_columns(text for table, text in dropped if table == name) for name in names
        }
        for name, time, ids in events:
            by = dict(map(_pair, ids.split(",")))
            tables[name] = Events(tables[name], time, by, delay=delays[name], drop=drop[name])
        for name, key in lookups:
            on, key = _pair(key)
            tables[name] = Lookup(tables[name], key, on=on, drop=drop[name])
        return tables

    return read
