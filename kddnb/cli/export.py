"""`kddnb export`: a model as SQL, or a scorecard as its points."""

import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from kddnb.cli.console import check_output, say, some
from kddnb.cli.options import PATH, check_reasons, columns_option, reason_options
from kddnb.io.files import replacing


def _write(text: str, out: Path) -> None:
    if str(out) in ("-", "/dev/stdout"):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        with replacing(out) as draft:
            draft.write_bytes(text.encode())


def _write_card(path: Path, out: Path, **given: float) -> None:
    from kddnb.additive.scorecard import Scale, points_table
    from kddnb.deploy.pages import card_page
    from kddnb.deploy.scoring import recall
    from kddnb.io.writing import write_table
    from kddnb.ranker import load

    model, scale = load(path).model_, Scale(**given)
    if out.suffix.lower() in (".html", ".htm"):
        _write(card_page(model, scale, recall(model, "target", str)), out)
    elif out.suffix.lower() in ("", ".csv", ".parquet"):
        write_table([points_table(model, scale)], out)
    else:
        raise ValueError(f"Cannot write {out}: a card is written as .csv, .parquet or .html.")


def _write_query(
    path: Path,
    out: Path,
    dialect: str | None,
    table: str,
    keep: list[str],
    reasons: int,
    direction: str,
    typed: bool,
    tables: list[str],
) -> None:
    check_reasons(reasons, direction)
    from kddnb.deploy.scoring import model_kinds, recall
    from kddnb.io.reading import split_columns
    from kddnb.ranker import load

    ranker = load(path)
    if needed := ranker.model_.needed:
        say(f"The query also reads: {some(name for name in needed.columns() if name)}", err=True)
    id_ = ranker.id if isinstance(ranker.id, str) else recall(ranker.model_, "id", str)
    kept = split_columns(keep, model_kinds(ranker.model_)) if keep or not id_ else [id_]
    called = {name: other or name for name, _, other in (text.partition("=") for text in tables)}
    query = ranker.to_sql(
        table, kept, dialect, reasons=reasons, direction=direction, typed=typed, tables=called
    )
    _write(query + "\n", out)


@click.command()
@click.argument("model", type=PATH)
@click.option("--sql", is_flag=True, help="As one SELECT.")
@click.option(
    "--dialect",
    metavar="NAME",
    help="sqlite, duckdb, postgres or mysql; or, parsed but never run, bigquery, snowflake, spark "
    "or tsql.  [default: what both SQLite and DuckDB run]",
)
@click.option(
    "--table",
    metavar="NAME",
    default="data",
    help="The table to score, or schema.table.  [default: data]",
)
@click.option(
    "--tables", metavar="NAME=TABLE", multiple=True, help="What the database calls a related table."
)
@columns_option("--keep", "Columns to select beside the score.  [default: the id given to fit]")
@reason_options
@click.option("--typed", is_flag=True, help="A card's query as a plain sum, for a clean table.")
@click.option("--card", is_flag=True, help="A card's points: a page if --out is .html, else CSV.")
@click.option("--base", default=600.0, metavar="X", help="The points at --odds.  [default: 600]")
@click.option(
    "--odds", default=50.0, metavar="X", help="To 1, against the positive class.  [default: 50]"
)
@click.option(
    "--double", default=20.0, metavar="X", help="The points that double the odds.  [default: 20]"
)
@click.option(
    "--out", type=PATH, metavar="FILE", default="-", help="Write it here, instead of printing it."
)
def export(model: Path, sql: bool, card: bool, out: Path, **flags: Any) -> None:
    """Write a saved model as SQL, or a card as its points."""
    if card == bool(sql or flags["dialect"]):
        raise click.UsageError("Say what to write: --sql or --card.")
    scale = {name: flags.pop(name) for name in ("base", "odds", "double")}
    for name in flags if card else scale:
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} is for {'--sql' if card else '--card'}.")
    check_output(out, model)
    from kddnb.io.outputs import check_replaces_own

    check_replaces_own(out, "card" if card else "query")
    if card:
        _write_card(model, out, **scale)
    else:
        _write_query(model, out, **flags)
    if str(out) not in ("-", "/dev/stdout"):
        say(f"Wrote {out}", err=True)
