"""`kddnb score`: rank the rows of a file of any length, without importing scikit-learn."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.console import (
    announce_compiling,
    check_output,
    importing,
    say,
    shows_progress,
)
from kddnb.cli.options import (
    PATH,
    check_reasons,
    columns_option,
    jobs_option,
    outcomes_option,
    parse_top,
    reading_options,
    reason_options,
    scheduler_option,
    span_options,
    take_log,
    take_reading,
    worth_option,
)
from kddnb.cli.tables import tables_option

if TYPE_CHECKING:
    import pandas as pd

    from kddnb.additive.fitted import Model
    from kddnb.io.header import Options
    from kddnb.io.reading import TableFile


def _pieces(
    model: "Model", table: Path, options: "Options", flags: dict[str, Any], client: Any
) -> Iterator["pd.DataFrame"]:
    from kddnb.deploy.cluster import scored_on_cluster
    from kddnb.deploy.scoring import open_like, recall, scored, watching_drift
    from kddnb.io.header import note
    from kddnb.io.parquet import Parquet
    from kddnb.io.reading import split_columns

    id_, keep = flags["id_"], flags["keep"]
    why = flags["reasons"], flags["direction"]
    name = id_ or recall(model, "id", str)
    typed = [*keep, *split_columns(keep), *filter(None, [name, flags["worth"]])]
    file, options = open_like(model, table, replace(options, typed=typed))
    log, places = take_log(flags, fitting=False), None
    if model.related or flags["outcomes"] or any(log.values()):
        from kddnb.deploy.log_files import LogOptions, open_to_score  # slower to import

        file = open_to_score(model, file, options, name, flags["outcomes"], LogOptions(**log))
        places = file.kept.nonzero()[0]
    worth = flags["worth"] and file.spelling(flags["worth"])
    if client is not None and (worth or places is not None):
        raise ValueError("--scheduler cannot go with --worth, or with a log or related tables.")
    name = name and file.spelling(name)
    keep = map(file.spelling, split_columns(keep, file.names))
    if name and not id_ and name not in file.names:
        note(f"{table} has no id column {name!r}, so its rows are numbered.")
        name = None
    copy = list(dict.fromkeys([*filter(None, [name]), *keep]))
    options = replace(options, expected=[*options.expected, *copy])  # for a folder's other files
    if client is None:
        parts = scored(model, file, copy, *why, worth=worth)
    elif isinstance(file.source, Parquet):
        parts = scored_on_cluster(client, model, table, options, copy, *why)
    else:
        raise ValueError(f"--scheduler scores a folder of Parquet files, and {table} is not one.")
    return _counted(watching_drift(model, parts), file, name is None, places)


def _counted(
    pieces: Iterable["pd.DataFrame"], file: "TableFile", numbered: bool, places: Any
) -> Iterator["pd.DataFrame"]:
    import numpy as np
    from tqdm import tqdm

    done = 0
    with tqdm(desc="Scoring", unit=" rows", leave=False, disable=not shows_progress()) as bar:
        for piece in pieces:
            if numbered:
                empty = sorted(n for n in file.source.empty_rows if n >= file.source.layout.start)
                skipped = np.searchsorted(empty, piece.index)
                rows = done + np.arange(len(piece))
                piece.insert(0, "row", 1 + (rows if places is None else places[rows]) + skipped)
            done += len(piece)
            bar.update(len(piece))
            yield piece
    if not done:
        raise ValueError(f"{file.path} has no rows.")
    say(f"Rows scored: {done:,}", err=True)


@click.command()
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@click.option(
    "--out", type=PATH, metavar="FILE", required=True, help="A .csv, .csv.gz or .parquet; - prints."
)
@click.option("--top", type=parse_top, metavar="N|P%", help="Write only these rows, best first.")
@columns_option("--keep", "Columns to copy to the output.")
@reason_options
@click.option("--id", "id_", metavar="COLUMN", help="Names each row.  [default: as in fit]")
@worth_option
@tables_option
@span_options
@outcomes_option
@click.option("--no-rank", is_flag=True, help="Scores only: one pass, and no temporary files.")
@jobs_option
@scheduler_option
@reading_options
def score(model: Path, table: Path, out: Path, **flags: Any) -> None:
    """Rank the rows of a table with a saved model.

    TABLE is a file of any length, or a folder of Parquet files. Ranks are exact: the scores are
    sorted on disk, in the temporary folder. Rows keep their order unless --top is given.
    """
    check_output(out, model, table, flags["outcomes"], *flags["history"], *flags["tables"].values())
    top, address = flags["top"], flags["scheduler"]
    if top and flags["no_rank"]:
        raise click.UsageError("--top needs ranks, so it cannot go with --no-rank.")
    check_reasons(flags["reasons"], flags["direction"])
    with importing():
        from kddnb._runtime import using_threads
        from kddnb.deploy.cluster import on_cluster
        from kddnb.deploy.model_file import model_from_json, opened
        from kddnb.deploy.ranking import ranked
        from kddnb.io.outputs import check_replaces_own
        from kddnb.io.writing import write_table

    check_replaces_own(out, "file of scores")
    announce_compiling()
    with opened(model) as saved:
        fitted = model_from_json(saved)
        fitted.metadata.setdefault("id", saved["settings"].get("id"))  # of a fit in Python
    options = take_reading(flags)
    with using_threads(flags["jobs"]), ExitStack() as stack:
        client = stack.enter_context(on_cluster(address)) if address else None
        pieces = _pieces(fitted, table, options, flags, client)
        if not flags["no_rank"]:
            by = "expected_value" if flags["worth"] else "score"
            pieces = stack.enter_context(closing(ranked(pieces, top and top.rows, by)))
        write_table(pieces, out)
    if str(out) != "-":
        say(f"Wrote {out}", err=True)
