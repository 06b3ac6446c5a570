"""`kddnb evaluate`: judge a saved model on new outcomes, or compare two."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kddnb.cli.comparing import MODELS, PAPERS, cross_validate, roll_forward
from kddnb.cli.console import announce_compiling, check_output, say
from kddnb.cli.fit import announce, report_on, say_top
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
from kddnb.data.warnings import warn

if TYPE_CHECKING:
    from kddnb.deploy.labelled_files import FileRoles
    from kddnb.deploy.log_files import LogOptions
    from kddnb.io.header import Options
    from kddnb.model_selection.holdout import HeldOut


def _say_figures(held: "HeldOut", top: Top) -> None:
    from kddnb.metrics.lift import lift_table

    share = top.number if top.is_percent else 0.2
    say(f"AUC: {held.auc():.3f}\nLift at {100 * share:g}%: {held.lift(share):.2f}")
    say_top(held, top)
    say()
    rows = held.scores
    deciles = lift_table(rows["positive"], rows["score"], sample_weight=rows["weight"])
    say(deciles[["min_score", "rows", "positives", "rate", "lift", "gain"]].round(3).to_string())


def _say_difference(models: list[Path], helds: Sequence["HeldOut"], top: Top) -> None:
    from kddnb.metrics.intervals import paired_comparison

    rows, others = (held.scores for held in helds)
    shared = rows.columns.intersection(others.columns).drop(["score", "group"], errors="ignore")
    if not rows[shared].equals(others[shared]):
        raise ValueError("The two models differ in their rows or their positive class.")
    for path, held in zip(models, helds):
        say(f"\n{path}\nAUC: {held.auc():.3f}")
        say_top(held, top)
    share = top.number if top.is_percent else 0.2
    groups = rows.get("group", others.get("group"))
    found = paired_comparison(rows.positive, rows.score, others.score, share, groups, rows.weight)
    say(f"\n{models[0]} minus {models[1]}, with a 95% interval")
    for name, (*_, gap, low, high) in zip(["AUC", f"Lift at {100 * share:g}%"], found.to_numpy()):
        better = models[0] if low > 0 else models[1] if high < 0 else None
        verdict = f"{better} is better" if better else "no clear difference"
        say(f"{name}: {gap:+.3f} ({low:+.3f} to {high:+.3f}), {verdict}")


def _refuse(reason: str, *names: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if option.name in names and source != click.core.ParameterSource.DEFAULT:
            raise click.UsageError(f"{option.opts[0]} {reason}.")


def _judge_saved(
    table: Path,
    models: list[Path],
    options: "Options",
    roles: "FileRoles",
    log: "LogOptions",
    command: Any,
) -> None:
    from kddnb.deploy.saved_models import judge_on_file
    from kddnb.ranker import load

    fitting = "is for fitting, so it cannot go with --model"
    _refuse(fitting, "positive", "models", "cv", "scheduler", "period", "plot", "delay", "keep")
    _refuse(fitting, "monotone", "special", "max_lines", "max_columns")
    _refuse(fitting, "by", "amounts", "windows", "horizon", "every", "active")
    _refuse(fitting, "events", "lookup", "late", "drop_from")
    if not roles.per_day:
        _refuse(f"{fitting}, unless for --per-day", "time")
    if len(models) == 1:
        _refuse(fitting, "group")
    rankers = [load(path).set_params(n_jobs=command["jobs"]) for path in models]
    helds, datasets, tables = zip(*judge_on_file(rankers, table, options, roles, log))
    announce(tables[0], rankers[0].pos_label_)
    if len(models) == 2:
        return _say_difference(models, helds, command["top"])
    _say_figures(helds[0], command["top"])
    if command["report"]:
        title = f"{models[0].name} on {table.name}"
        details = command["details"] | {"rows": datasets[0]}
        details |= {"breakdown": tables[0].breakdown, "model_file": str(models[0])}
        report_on(
            rankers[0], helds[0], command["report"], title=title, top=command["budget"], **details
        )


def _judge_new(
    table: Path,
    names: list[str],
    options: "Options",
    roles: "FileRoles",
    log: "LogOptions",
    command: Any,
) -> None:
    from kddnb.deploy.labelled_files import training_table
    from kddnb.deploy.log_files import on_disk, open_to_fit
    from kddnb.ranker import Ranker

    rolling = not command["related"] and (
        log.by or roles.delay or command["period"] or command["plot"]
    )
    if command["related"]:
        _refuse(
            "is for a backtest, and related tables are judged in folds by time", "period", "plot"
        )
    if rolling:
        _refuse("is not for a backtest, whose parts --period sets", "cv")
    else:
        _refuse("needs --model, or a backtest with --period", "per_day", "entity", "worth")
    file, roles, _ = open_to_fit(table, options, roles, log)
    labelled = training_table(file, roles)
    command["settings"] = spelt_as(file, command["settings"])
    positive = announce(labelled, roles.positive)
    ranker = Ranker(pos_label=positive, **roles.settings(), **command["settings"])
    data = ranker.dataset(
        labelled.X, labelled.y, tables=command["related"] and command["related"](on_disk(file))
    )
    warn(*data.warnings)
    constrained = command["settings"].keys() & {"monotone", "special"}
    if constrained and set(names) & set(PAPERS):
        raise click.UsageError(f"--{min(constrained)} is for Ranker's presets alone.")
    if not rolling:
        default = [name for name in MODELS if not (constrained and name in PAPERS)]
        return cross_validate(data, names or default, command)
    if roles.group:
        raise click.UsageError("A backtest follows time alone, so it cannot go with --group.")
    roll_forward(data, labelled.review, names or MODELS[:1], command | {"gap": roles.delay})


@click.command(cls=Command)
@click.argument("table", type=PATH)
@click.option(
    "--model", type=PATH, metavar="FILE", multiple=True, help="Judge a saved model, or compare two."
)
@role_options
@log_options
@related_options
@click.option(
    "--models",
    "--preset",
    "models",
    metavar="NAMES",
    multiple=True,
    help="Which to compare; there is also card.  "
    f"[default: {','.join(MODELS)}; in a backtest, the first]",
)
@click.option("--cv", type=click.IntRange(2), metavar="N", default=5, help="Folds.  [default: 5]")
@click.option("--period", metavar="LENGTH", help="Backtest, in periods of this length.")
@click.option("--plot", type=PATH, metavar="FILE", help="Draw the backtest, as .png, .svg or .pdf.")
@model_options
@top_options
@report_options
@jobs_option
@scheduler_option
@reading_options
def evaluate(table: Path, model: list[Path], models: list[str], **flags: Any) -> None:
    """Compare models on a table, or judge saved ones.

    Without --model, each model is cross-validated on the same folds, or backtested if there is a
    --by, --delay or --period. With it, the saved model is applied to TABLE, which should hold rows
    that it did not learn from; --report needs this.
    """
    report, details = take_report(flags)
    command = {key: flags.pop(key) for key in ("cv", "top", "jobs", "scheduler", "period", "plot")}
    command |= {
        "report": report,
        "details": details,
        "budget": command["top"] and command["top"].number,
    }
    command["top"] = command["top"] or parse_top("20%")
    command["related"] = take_related(flags, fitting=not model)
    log = take_log(flags, fitting=not model)
    if len(model) > 2:
        raise click.UsageError("--model is given more than twice, but two are compared at a time.")
    if report and len(model) != 1:
        raise click.UsageError("--report describes one model: pass --model, or use kddnb fit.")
    if command["plot"] and command["plot"].suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot must end in .png, .svg or .pdf.")
    for output in filter(None, [report, command["plot"]]):
        check_output(
            output,
            table,
            *model,
            flags["labels"],
            flags["outcomes"],
            *log["history"],
            *log["tables"].values(),
        )
    names, known = [name.strip() for text in models for name in text.split(",")], [*MODELS, "card"]
    if unknown := [name for name in names if name not in known]:
        raise click.UsageError(f"There is no model {unknown[0]!r}, only {', '.join(known)}.")
    command["settings"] = take_settings(flags, "card" in names)
    from kddnb.deploy.cluster import on_cluster
    from kddnb.deploy.labelled_files import FileRoles
    from kddnb.deploy.log_files import LogOptions
    from kddnb.io.outputs import check_replaces_own

    for output, kind in ((report, "report"), (command["plot"], "plot")):
        if output:
            check_replaces_own(output, kind)
    announce_compiling()
    options = take_reading(flags)
    if model:
        return _judge_saved(table, model, options, FileRoles(**flags), LogOptions(**log), command)
    with on_cluster(command["scheduler"]) if command["scheduler"] else nullcontext():
        _judge_new(table, names, options, FileRoles(**flags), LogOptions(**log), command)
