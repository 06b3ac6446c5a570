"""`kddnb revise`, `recalibrate` and `monitor`: a saved model, after its first review."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.console import announce_compiling, check_output, say
from kddnb.cli.options import (
    PATH,
    columns_option,
    directions,
    monotone_option,
    reading_options,
    span_options,
    take_reading,
    together,
)
from kddnb.cli.tables import tables_option

if TYPE_CHECKING:
    from kddnb.ranker import Ranker

_target = click.option("--target", metavar="COLUMN", help="The outcomes.  [default: as in fit]")
_rows = together(_target, tables_option, span_options, reading_options)
_note = click.option("--note", metavar="TEXT", default="", help="Why, for the record.")
_out = click.option("--out", type=PATH, metavar="FILE", required=True, help="The new model.")


def _opened(model: Path, table: Path | None, flags: dict[str, Any], labelled: bool) -> Any:
    """The model, and any rows, labels and file."""
    from kddnb.deploy.log_files import LogOptions
    from kddnb.deploy.saved_models import read_for
    from kddnb.ranker import load

    announce_compiling()
    ranker, details = load(model), (flags.pop("target"), labelled, flags.get("by"))
    log = LogOptions(**{key: flags.pop(key) for key in ("tables", "history", "since", "until")})
    options = take_reading(flags)
    return ranker, *(read_for(ranker, table, options, log, *details) if table else [None] * 3)


def _save(old: "Ranker", new: "Ranker", out: Path) -> None:
    from kddnb.ranker import save

    for step in new.model_.revisions[len(old.model_.revisions) :]:
        say(step.change)
        if step.measured_on:
            say(f"Held out: {step.measured_on}")
            say(f"Held-out AUC: {step.auc_before:.4f} before, {step.auc_after:.4f} after")
    save(new, out)
    say(f"Saved the model as {out}")


def _lists(given: list[str], option: str) -> dict[str, list[list[str]]]:
    found: dict[str, list[list[str]]] = {}
    for text in given:
        if not (parts := re.fullmatch(r"(.+?)=(.+)", text)):
            raise click.UsageError(f"{option} takes COLUMN=A,B,..., not {text!r}.")
        found.setdefault(parts[1].strip(), []).append([c.strip() for c in parts[2].split(",")])
    return found


@click.command()
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@_out
@click.option("--edges", metavar="COLUMN=EDGES", multiple=True, help="Such as age=30,45,60.")
@click.option("--merge", metavar="COLUMN=LEVELS", multiple=True, help="Such as job=Sales,Self.")
@columns_option("--include", "Columns to bring in.")
@columns_option("--drop", "Columns to take out.")
@monotone_option
@_note
@click.option("--changes", type=PATH, metavar="FILE", help="A TOML file of changes to make first.")
@click.option("--measure/--no-measure", default=True, help="Find each change's held-out cost.")
@_rows
def revise(model: Path, table: Path, out: Path, **flags: Any) -> None:
    """Change some of a model's bins, and keep the rest.

    TABLE holds labelled rows, to which the values are refitted: the training rows, or newer ones.
    """
    paths = flags["tables"]
    check_output(out, table, flags["changes"], *flags["history"], *paths.values())
    edges = {name: sum(lists, []) for name, lists in _lists(flags["edges"], "--edges").items()}
    flags |= {"edges": edges, "merge": _lists(flags["merge"], "--merge")}
    flags["monotone"] = directions(flags["monotone"])
    from kddnb.deploy.model_file import check_replaceable
    from kddnb.deploy.related_files import read_tables
    from kddnb.io.reading import split_columns

    check_replaceable(out)
    ranker, X, y, file = _opened(model, table, flags, labelled=True)
    if (related := ranker.model_.related) and related.roles:  # each fold chooses features anew
        flags["tables"] = read_tables(file, paths, dict.fromkeys(related.roles))
    flags |= {key: split_columns(flags[key], ranker.model_.inputs) for key in ("include", "drop")}
    _save(ranker, ranker.revise(X, y, **flags), out)


@click.command()
@click.argument("model", type=PATH)
@click.argument("table", type=PATH, required=False)
@_out
@click.option("--base-rate", type=float, metavar="X", help="The share of positives, such as 0.02.")
@_note
@_rows
def recalibrate(model: Path, table: Path | None, out: Path, **flags: Any) -> None:
    """Move a model's probabilities, and keep its ranking.

    Give a --base-rate, or a TABLE of new labelled rows. With both, the mean score of TABLE's rows
    becomes that rate.
    """
    check_output(out, table, *flags["history"], *flags["tables"].values())
    ranker, X, y, _ = _opened(model, table, flags, labelled=flags["base_rate"] is None)
    _save(ranker, ranker.recalibrate(X, y if flags["base_rate"] is None else None, **flags), out)


@click.command()
@click.argument("model", type=PATH)
@click.argument("table", type=PATH)
@click.option("--by", metavar="COLUMN", help="Each row's date or period.")
@click.option(
    "--every",
    metavar="PERIOD",
    default="month",
    help="For dates: day, week, month, quarter or year.  [default: month]",
)
@click.option("--report", type=PATH, metavar="FILE", help="Also write an HTML page.")
@click.option(
    "--check", is_flag=True, help="Exit with status 3 if the latest period has a problem."
)
@_rows
def monitor(model: Path, table: Path, report: Path | None, check: bool, **flags: Any) -> None:
    """See whether new rows still look like the training rows.

    It needs no outcomes. Where TABLE has some, it adds the AUC, and expected against actual rates.
    """
    from kddnb.additive.drift import FEWEST_ROWS

    if report:
        check_output(report, model, table, *flags["history"], *flags["tables"].values())
    ranker, X, y, _ = _opened(model, table, flags, labelled=False)
    found = ranker.monitor(X, y, **flags)
    say(found)
    if report:
        found.save(report)
        say(f"Wrote the page to {report}")
    if found.summary["rows"].max() >= FEWEST_ROWS:
        say("\n".join(found.problems) or "No problem in the latest period.")
    elif check:
        raise ValueError(f"No period has the {FEWEST_ROWS} rows that --check needs.")
    if check and found.problems:
        click.get_current_context().exit(3)
