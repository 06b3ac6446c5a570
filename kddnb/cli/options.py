"""The options that several commands share, each declared once."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from kddnb.io.header import Options
    from kddnb.io.reading import TableFile


PATH = click.Path(path_type=Path)
HEADINGS = {
    "What to predict": "target labels outcomes positive",
    "What the columns are for": "id group time delay weight sampling_weight drop keep categorical",
    "The model": "preset models max_lines max_columns monotone special",
    "A log of events": "by amounts windows horizon every active history since until",
    "Related tables": "tables events lookup late drop_from",
    "Judging it": "cv period plot top per_day entity worth",
    "The report": "report value cost breakdown wording action",
    "Where to work": "jobs scheduler",
    "Reading the file": "sep quote decimal encoding header names skip_rows sheet day_first",
}


class Command(click.Command):
    """A command whose help lists its options under `HEADINGS`."""

    def sections(self, ctx: click.Context) -> dict[str, list[click.Parameter]]:
        """The options under each heading that has any."""
        under = {name: heading for heading, names in HEADINGS.items() for name in names.split()}
        found: dict[str, list[click.Parameter]] = {
            heading: [] for heading in ["Options", *HEADINGS]
        }
        for option in self.get_params(ctx):
            if isinstance(option, click.Option):
                found[under.get(str(option.name), "Options")].append(option)
        return {heading: options for heading, options in found.items() if options}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.sections(ctx).items():
            with formatter.section(heading):
                formatter.write_dl(
                    [record for option in options if (record := option.get_help_record(ctx))]
                )


_Command = TypeVar("_Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


reading_options = together(
    click.option("--sep", metavar="CHAR", help="What separates cells: a character, or 'tab'."),
    click.option(
        "--quote",
        type=click.Choice(['"', "'", "none", "backslash"]),
        help="The mark around cells; backslash is for a database's dump.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--names", metavar="COLUMNS", help="A name for each column, with commas between."),
    click.option("--skip-rows", type=click.IntRange(0), metavar="N", help="Lines above the table."),
    click.option(
        "--sheet", metavar="NAME", help="A workbook's sheet or its number, or a database's table."
    ),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2009."),
)


def take_reading(flags: dict[str, Any]) -> "Options":
    """Remove the reading options from `flags`."""
    from kddnb.io.header import Options

    given = {field.name: flags.pop(field.name) for field in fields(Options) if field.name in flags}
    names = given.pop("names")
    return Options(**given, names=names and [name.strip() for name in names.split(",")])


jobs_option = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
)
scheduler_option = click.option(
    "--scheduler",
    metavar="[ADDRESS]",
    is_flag=False,
    flag_value="local",
    help="Work on the Dask cluster that has this scheduler. With no address, start one here.",
)


def columns_option(name: str, text: str) -> Callable[[_Command], _Command]:
    """An option that takes one or more columns."""
    return click.option(name, metavar="COLUMNS", multiple=True, help=text)


outcomes_option = click.option(
    "--outcomes", type=PATH, metavar="FILE", help="Labels that came later, joined by the id."
)
role_options = together(
    click.option("--target", metavar="COLUMN", help="The column to predict."),
    click.option(
        "--labels", type=PATH, metavar="FILE", help="Or a file with a label for each row."
    ),
    outcomes_option,
    click.option(
        "--positive",
        metavar="VALUE",
        help="The class to rank first.  [default: 1, True or yes; else a word like churned; else "
        "the rarest]",
    ),
    click.option("--id", metavar="COLUMN", help="Names each row. Rows that share it are a group."),
    columns_option("--group", "Rows that share any of these are never tested against each other."),
    click.option("--time", metavar="COLUMN", help="Test on the later rows."),
    click.option("--delay", metavar="LENGTH", help="How late a label is known, such as 7D."),
    click.option("--weight", metavar="COLUMN", help="Row weights: 2 counts a row twice."),
    click.option(
        "--sampling-weight",
        metavar="COLUMN",
        help="Or weights that only undo a sampling, and add no evidence.",
    ),
    columns_option("--drop", "Columns to leave out."),
    columns_option("--keep", "Columns to learn from, although they look like ids or leaks."),
    columns_option("--categorical", "Columns of numbers that are only codes, or 'all'."),
)


monotone_option = click.option(
    "--monotone",
    metavar="COLUMN=WAY",
    multiple=True,
    help="Let the score only go 'up' (or 1), or 'down' (or -1), as a column rises. "
    "In a fit, 'auto' alone picks the ways that the data shows.",
)
model_options = together(
    click.option(
        "--max-lines",
        type=click.IntRange(2),
        metavar="N",
        help="A card's most lines.  [default: 40]",
    ),
    click.option(
        "--max-columns",
        type=click.IntRange(1),
        metavar="N",
        help="A card's most columns.  [default: 12]",
    ),
    monotone_option,
    click.option(
        "--special",
        metavar="COLUMN=CODES",
        multiple=True,
        help="Codes that are no amounts, such as months=-1,999. Each gets its own bin.",
    ),
)
_WAYS = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1, "0": 0, "auto": "auto"}


def directions(given: Iterable[str]) -> dict[str, Any]:
    """Each column's direction, from the values of `--monotone`."""
    ways: dict[str, Any] = {}
    one = rf"(.+?)=\s*({'|'.join(map(re.escape, _WAYS))})\s*(?:,|$)"
    for text in given:
        if not re.fullmatch(f"(?:{one})+", text):
            raise click.UsageError(
                f"--monotone takes COLUMN=up, COLUMN=down, or auto alone, not {text!r}."
            )
        for name, way in re.findall(one, text):
            if ways.setdefault(name.strip(), _WAYS[way]) != _WAYS[way]:
                raise click.UsageError(f"--monotone gives {name.strip()!r} two directions.")
    return ways


def _codes(given: Iterable[str]) -> dict[str, list[float]]:
    codes: dict[str, list[float]] = {}
    for text in given:
        name, _, numbers = text.rpartition("=")
        if not name or not re.fullmatch(r"\s*[-+]?\d*\.?\d+\s*(,\s*[-+]?\d*\.?\d+\s*)*", numbers):
            raise click.UsageError(f"--special takes COLUMN=NUMBER,NUMBER,..., not {text!r}.")
        codes.setdefault(name.strip(), []).extend(map(float, numbers.split(",")))
    return codes


def take_settings(flags: dict[str, Any], card: bool) -> dict[str, Any]:
    """Remove the `model_options` from `flags`, and return those given as `Ranker`'s settings."""
    monotone = flags.pop("monotone")
    limits = {name: flags.pop(name) for name in ("max_lines", "max_columns")}
    if any(limits.values()) and not card:
        raise click.UsageError("--max-lines and --max-columns need --preset card.")
    ways = "auto" if monotone == ("auto",) else directions(monotone)
    settings = {"monotone": ways, "special": _codes(flags.pop("special")), **limits}
    return {name: given for name, given in settings.items() if given}


def spelt_as(file: "TableFile", settings: dict[str, Any]) -> dict[str, Any]:
    """`settings`, with the columns that they name as `file` spells them."""
    return {
        key: {file.spelling(name): value for name, value in given.items()}
        if isinstance(given, dict)
        else given
        for key, given in settings.items()
    }


span_options = together(
    click.option(
        "--history", type=PATH, metavar="FILE", multiple=True, help="A log's earlier events."
    ),
    click.option("--since", metavar="DATE", help="A log's rows before this are only history."),
    click.option("--until", metavar="DATE", help="Leave out a log's rows from this on."),
)
log_options = together(
    columns_option("--by", "TABLE is a log of events: add the history of these ids."),
    columns_option("--amounts", "What the history sums.  [default: found by name]"),
    click.option(
        "--windows",
        metavar="LENGTHS",
        multiple=True,
        help="How far it looks back.  [default: 1D,7D,30D; with --horizon, 30D,90D,365D]",
    ),
    click.option(
        "--horizon", metavar="LENGTH", help="In place of --target: who stays away for this long?"
    ),
    click.option("--every", metavar="LENGTH", help="Between cut-offs.  [default: the horizon]"),
    click.option(
        "--active",
        metavar="LENGTH",
        help="Only customers seen this lately, or 'all'.  [default: the horizon]",
    ),
    span_options,
)


def take_log(flags: dict[str, Any], fitting: bool) -> dict[str, Any]:
    """Remove the options of a log from `flags`. When `fitting`, check that they go together."""
    log = {name: flags.pop(name) for name in HEADINGS["A log of events"].split() if name in flags}
    given = {name for name, value in (flags | log).items() if value}
    needs = dict.fromkeys(log, "by") | {"every": "horizon", "active": "horizon"}
    needs |= {"by": "time", "delay": "time"}
    for name, needed in needs.items():
        if fitting and name in given and needed not in given:
            raise click.UsageError(f"--{name} needs --{needed}.")
    if "horizon" in given and (
        others := given & {"target", "labels", "outcomes", "delay", "id", "group"}
    ):
        raise click.UsageError(f"--horizon makes its own rows and labels: drop --{min(others)}.")
    if fitting and "by" in given and not ("horizon" in given or {"target", "delay"} <= given):
        raise click.UsageError(
            "--by needs --target and --delay, the time until a label is known (such as 7D, or 0). "
            "For a log without labels, --horizon 90D predicts who stays away that long."
        )
    return log | {"tables": flags.pop("tables")}


report_options = together(
    click.option("--report", type=PATH, metavar="FILE", help="Also write an HTML report."),
    click.option("--value", type=float, metavar="X", help="What a hit is worth, for the report."),
    click.option("--cost", type=float, metavar="X", help="What a contact costs, for the report."),
    columns_option("--breakdown", "Report results by these, which need not be features."),
    click.option(
        "--wording", metavar="TEXT", help="The report's words, such as 'customers who churn'."
    ),
    click.option(
        "--action",
        type=click.Choice(["contact", "refuse"]),
        help="What is done to the top of the ranking.  [default: from the wording and the target]",
    ),
)


def take_report(flags: dict[str, Any]) -> tuple[Path | None, dict[str, Any]]:
    """Take the report's path and details from `flags`. `--breakdown` stays, as a column's role."""
    path, prices = flags.pop("report"), {key: flags.pop(key) for key in ("value", "cost")}
    if given := [key for key, price in prices.items() if price is not None]:
        if path is None or len(given) < 2:
            raise click.UsageError("A profit curve needs all of --value, --cost and --report.")
        from kddnb.metrics.decisions import check_prices

        check_prices(**prices)
    if path is None and (flags["breakdown"] or flags["wording"] or flags["action"]):
        raise click.UsageError(
            "--breakdown, --wording and --action are for a report: add --report FILE."
        )
    return path, prices | {key: flags.pop(key) for key in ("wording", "action")}


reason_options = together(
    click.option(
        "--reasons",
        type=click.IntRange(0, 100),
        default=0,
        metavar="N",
        help="Add each row's N strongest reasons.",
    ),
    click.option(
        "--direction",
        type=click.Choice(["both", "up", "down"]),
        default="both",
        help="'up': only reasons that raise the score, each with a code.  [default: both]",
    ),
)


def check_reasons(reasons: int, direction: str) -> None:
    """Refuse a `--direction` that would do nothing."""
    if direction != "both" and not reasons:
        raise click.UsageError("--direction chooses among reasons, so it needs --reasons N.")


@dataclass(frozen=True)
class Top:
    """A number of rows, or a percentage of them."""

    amount: Fraction
    is_percent: bool

    @property
    def number(self) -> float:
        """As `precision_at` takes it: a whole number of rows, or a share as a float."""
        return float(self.amount / 100) if self.is_percent else int(self.amount)

    def rows(self, n_rows: int) -> int:
        """How many rows this is, of `n_rows`."""
        return int(-(-self.amount * n_rows // 100) if self.is_percent else self.amount)


def parse_top(text: str) -> Top:
    """`Top` from text such as "500" or "7%"."""
    if re.fullmatch(r"\d+|\d*\.?\d+ ?%", text):
        top = Top(Fraction(text.rstrip("% ")), text.endswith("%"))
        if top.amount > 0 and not (top.is_percent and top.amount > 100):
            return top
    raise ValueError(f"{text!r} is neither a number of rows, like 500, nor a share, like 20%.")


worth_option = click.option(
    "--worth", metavar="COLUMN", help="What a positive row is worth: rank by score times that."
)
top_options = together(
    click.option(
        "--top",
        type=parse_top,
        metavar="N|P%",
        help="The rows that you can act on.  [default: 20%]",
    ),
    click.option("--per-day", is_flag=True, help="The top is so many on each day of --time."),
    click.option("--entity", metavar="COLUMN", help="The top counts these ids, not rows."),
    worth_option,
)
