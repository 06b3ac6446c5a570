"""`kddnb fit`: a labelled table goes in, and a model comes out, with figures from held-out rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.console import (
    announce_compiling,
    check_output,
    notes_given,
    say,
    shows_progress,
    some,
)
from kddnb.cli.options import (
    PATH,
    Command,
    Top,
    jobs_option,
    log_options,
    model_options,
    parse_top,
    reading_options,
    report_options,
    role_options,
    scheduler_option,
    spelt_as,
    take_log,
    take_reading,
    take_report,
    take_settings,
    top_options,
)
from kddnb.cli.tables import related_options, take_related
from kddnb.data.warnings import SampleWarning, warn

if TYPE_CHECKING:
    import pandas as pd

    from kddnb.data.dataset import Dataset
    from kddnb.deploy.folders import Folder
    from kddnb.deploy.labelled_files import LabelledTable
    from kddnb.model_selection.holdout import HeldOut
    from kddnb.ranker import Ranker


def announce(labelled: "LabelledTable", named: Any = None) -> Any:
    """Print the size of `labelled` and its positive class, and return that class."""
    from kddnb.data.target import positive_class

    positive = positive_class(labelled.y, named, labelled.weights)
    say_classes(labelled.y.value_counts(), labelled.unlabelled, positive, named)
    return positive


def say_classes(counts: "pd.Series", unlabelled: int, positive: Any, named: Any) -> None:
    """Print the classes' `counts`, and the `positive` one, which the user may have `named`."""
    from kddnb.data.columns import level_text

    say(f"Rows: {counts.sum():,}")
    if unlabelled:
        say(f"Rows without a label, left out: {unlabelled:,}")
    say(f"Classes: {some(f'{level_text(label)} ({n:,})' for label, n in counts.items())}")
    say(f"Positive class: {level_text(positive)} ({counts[positive] / counts.sum():.1%} of rows)")
    if named is None and len(counts) > 2:
        warn(
            SampleWarning(
                f"Of {len(counts)} classes one is ranked first. --positive chooses another."
            )
        )
    if len(counts) > 2 and counts.min() < min(5, counts.sum() / 100):
        warn(
            SampleWarning(
                f"The label {level_text(counts.idxmin())!r} is in very few rows. Is it misspelt?"
            )
        )


def _say_columns(ranker: "Ranker") -> None:
    kinds = {column.name: column.kind for column in ranker.columns_}
    for kind in ("number", "date", "category", "empty"):
        if chosen := [name for name, names in kinds.items() if names == kind]:
            title = "unused" if kind == "empty" else kind
            most = 25 if len(some(chosen, 25)) < 500 else 4  # a history's names are long
            say(f"Columns, {title} ({len(chosen):,}): {some(chosen, most)}")


def say_top(held: "HeldOut", top: Top) -> None:
    """Print how good the top of the ranking is."""
    from kddnb.model_selection.backtests import ranking_figures, top_words

    found, words = ranking_figures(held.scores, top.number), top_words(top.number, held.scores)
    say(f"Average precision: {found['average_precision']:.3f}")
    say(f"Precision in the top {words}: {found['precision']:.3f}")
    if "worth" in held.scores:
        rows = top_words(top.number, held.scores.columns.drop("entity", errors="ignore"))
        say(
            f"Value caught in the top {rows}: {found['value_caught']:.1%} by expected value, "
            f"{found['value_caught_by_score']:.1%} by score"
        )


def _say_model(ranker: "Ranker", data: "Dataset") -> None:
    from kddnb.deploy.scoring import note_split_levels

    _say_columns(ranker)
    note_split_levels(data.table.columns)
    strongest = ranker.importances_[ranker.importances_ > 0].index
    say(f"Strongest columns: {some(strongest, 5) or 'none, so every row gets the same score'}")
    if ranker.monotone:
        for sign, way in {1: "rises", -1: "falls"}.items():
            names = [name for name, direction in ranker.monotone_.items() if direction == sign]
            say(f"The score only {way} with: {some(names, 25) or 'no column'}")


def fit_and_judge(
    ranker: "Ranker", labelled: "LabelledTable", tables: Any = None
) -> tuple["HeldOut | None", "Dataset"]:
    """Fit `ranker` on all of `labelled`, judge copies of it, and print what was found."""
    from kddnb.model_selection.holdout import hold_out

    announce_compiling()
    say("Fitting on all rows...", err=True)
    data = ranker.dataset(labelled.X, labelled.y, tables=tables)
    _say_model(ranker.fit(data), data)
    say("Testing on held-out rows...", err=True)
    held = hold_out(ranker, data, verbose=shows_progress())
    return _say_held(held, labelled), data


def _fit_folder(ranker: "Ranker", folder: "Folder") -> tuple["HeldOut | None", "LabelledTable"]:
    """The same on a cluster. Also returns the rows that were held out."""
    announce_compiling()
    say("Fitting on all rows...", err=True)
    fair = folder.sample()
    data = ranker.dataset(fair.X, fair.y, whole=False)
    _say_model(folder.fit(ranker), data)
    say("Testing on held-out rows...", err=True)
    held, later = folder.hold_out(ranker, data) or (None, fair)
    return _say_held(held, later), later


def _say_held(held: "HeldOut | None", labelled: "LabelledTable") -> "HeldOut | None":
    if held is None:
        say("Held out: nothing. No split has both classes on both sides, so the model is untested.")
    else:
        if labelled.review is not None:
            held.scores = held.scores.join(labelled.review)
        say(f"Held out: {held.rows}, {held.positives:,} of them positive")
        say(f"Held-out AUC: {held.auc():.3f}\nHeld-out lift at 20%: {held.lift():.2f}")
        for other in held.others:
            say(f"For comparison, on {other.rows}: AUC {other.auc():.3f}")
    return held


def report_on(ranker: "Ranker", held: "HeldOut | None", path: Path, **details: Any) -> None:
    """Write the HTML report, with the notes given so far. `details` are for `save_report`."""
    from kddnb.deploy.report import save_report

    known = {" ".join(warning.split()) for warning in ranker.warnings_}
    notes = [note for note in notes_given().values() if note not in known]
    save_report(ranker, held, path, notes=notes, **details)
    say(f"Wrote the report to {path}")


@click.command(cls=Command)
@click.argument("table", type=PATH)
@click.option("--model", type=PATH, metavar="FILE", required=True, help="Where to save the model.")
@role_options
@log_options
@related_options
@click.option(
    "--preset",
    type=click.Choice(["readable", "accurate", "card"]),
    default="readable",
    help="'accurate' adds boosted trees, and cannot be exported; 'card' is a page of whole "
    "points.  [default: readable]",
)
@model_options
@top_options
@report_options
@jobs_option
@scheduler_option
@reading_options
def fit(table: Path, model: Path, preset: str, jobs: int | None, **flags: Any) -> None:
    """Learn to rank the rows of a labelled table.

    TABLE is delimited text (plain, gz or zip), ARFF, a workbook, Parquet, a file of SAS, SPSS or
    Stata, or the table of a SQLite or DuckDB file that --sheet names.

    With --by it is a log of events, and the model learns from their history. With
    --events or --lookup it learns from related --tables too. With --scheduler it is a folder of
    Parquet files, which may be larger than memory.
    """
    report, details = take_report(flags)
    settings = take_settings(flags, preset == "card")
    read_related = take_related(flags)
    log, top = take_log(flags, fitting=True), flags.pop("top")
    address = flags.pop("scheduler")
    in_memory = read_related or log["by"] or flags["labels"] or flags["outcomes"] or flags["delay"]
    if address and in_memory:
        raise click.UsageError("--scheduler cannot go with --by, --labels, --outcomes or --delay.")
    for output in filter(None, [model, report]):
        check_output(
            output,
            table,
            flags["labels"],
            flags["outcomes"],
            *log["history"],
            *log["tables"].values(),
        )
    if report and report.resolve() == model.resolve():
        raise click.UsageError("--model and --report must be two different files.")
    from kddnb._runtime import using_threads
    from kddnb.data.target import positive_class
    from kddnb.deploy.cluster import on_cluster
    from kddnb.deploy.folders import Folder, outgrows_memory
    from kddnb.deploy.judging import new_rows
    from kddnb.deploy.labelled_files import FileRoles, training_table
    from kddnb.deploy.log_files import LogOptions, on_disk, open_to_fit
    from kddnb.deploy.model_file import check_replaceable
    from kddnb.deploy.partitions import on_dask
    from kddnb.deploy.scoring import remember
    from kddnb.io.header import note
    from kddnb.io.outputs import check_replaces_own
    from kddnb.ranker import Ranker, save

    options = take_reading(flags)
    file, roles, memory = open_to_fit(table, options, FileRoles(**flags), LogOptions(**log))
    if not (address or in_memory) and outgrows_memory(file):
        note(f"{table} would fill this machine's memory, so it is fitted as with --scheduler.")
        address = "local"
    if roles.per_day or roles.entity or roles.worth:
        top = top or parse_top("20%")
    check_replaceable(model)
    if report:
        check_replaces_own(report, "report")
    settings = roles.settings() | spelt_as(file, settings)
    ranker = Ranker(preset, n_jobs=jobs, verbose=shows_progress(), **settings)
    if address:
        with using_threads(jobs), on_cluster(address), on_dask() as scheduler:
            folder = Folder(file, options, roles, scheduler)
            counts, weights = folder.totals["rows"], folder.totals["weight"]
            positive = positive_class(counts.index, roles.positive, weights, roles.target)
            say_classes(
                counts.sort_values(ascending=False), folder.unlabelled, positive, roles.positive
            )
            held, labelled = _fit_folder(ranker.set_params(pos_label=positive), folder)
        memory["habits"], rows = folder.habits, new_rows(ranker, labelled.X, labelled.y)
    else:
        labelled = training_table(file, roles)
        held, rows = fit_and_judge(
            ranker.set_params(pos_label=announce(labelled, roles.positive)),
            labelled,
            read_related and read_related(on_disk(file)),
        )
    if held and (top or log["by"]):
        say_top(held, top or parse_top("20%"))
    ranker.metadata_ |= remember(on_disk(file), roles.target) | {"id": roles.id} | memory
    save(ranker.set_params(n_jobs=None, verbose=False), model)  # these belong to this run alone
    say(f"Saved the model as {model}")
    if report:
        details |= {
            "rows": rows,
            "training": not address,
            "breakdown": labelled.breakdown,
            "model_file": str(model),
        }
        title = f"Ranking {table.name} by {labelled.y.name}"
        report_on(ranker, held, report, title=title, top=top and top.number, **details)
