"""The report: what a manager asks, in the order in which she asks it.

What judges the model is given held-out scores and not the model, so it cannot score a training row.
On exactly its training rows, copies of a model are judged. On any others it is the model itself,
with a warning if its witnesses turn up among them. A cut-off is for the model itself, so its own
scores say which rows pass, and the held-out rows say what that share of a ranking brings.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from kddnb._runtime import Array
from kddnb.additive.fitted import Model
from kddnb.data.dataset import Dataset
from kddnb.data.tables import as_frame
from kddnb.data.target import check_aligned
from kddnb.data.times import read_times
from kddnb.data.warnings import DataWarning, collecting_warnings
from kddnb.deploy.judging import judge_copies, judge_model, new_rows, training_rows
from kddnb.deploy.pages import Cells, Page, Wording, choose_wording, picture, render, table_of
from kddnb.deploy.report_checks import (
    cut_off_text,
    cut_offs,
    drivers,
    figure_card,
    measured,
    own_scores,
    record,
    reviewed,
    stability,
)
from kddnb.deploy.report_model import described, listed
from kddnb.metrics.auc import Blocks, score_blocks
from kddnb.metrics.decisions import check_count_or_share, check_prices, profit_curve
from kddnb.metrics.lift import lift_table
from kddnb.model_selection.backtests import ranking_figures, top_words
from kddnb.model_selection.displays import GainsDisplay, RocDisplay
from kddnb.model_selection.holdout import HeldOut


def _calibration(ax: Axes, blocks: Blocks) -> None:
    scores, positive, negative = blocks
    sizes = positive + negative
    rows = np.r_[0, np.cumsum(sizes)]
    tenths = np.linspace(0, rows[-1], 11)

    def mean_by_tenth(sums: Array) -> Array:
        return np.diff(np.interp(tenths, rows, np.r_[0, np.cumsum(sums)])) / tenths[1]

    said, seen = mean_by_tenth(sizes * scores), mean_by_tenth(positive)
    ax.axline((0, 0), slope=1, color="grey", ls=":")
    ax.plot(said, seen, "o-", ms=4)
    title = f"Calibration: off by {100 * np.abs(said - seen).mean():.1f} percentage points"
    ax.set(title=title, xlabel="mean score of a decile", ylabel="its rate")


def _curve(ax: Axes, display: RocDisplay | GainsDisplay, title: str, across: str) -> None:
    display.plot(ax)
    ax.set(title=title, xlabel=across, ylabel="share found")
    for side in (ax.xaxis, ax.yaxis):
        side.set_major_formatter(PercentFormatter(1))


def _deciles(table: pd.DataFrame) -> list[Cells]:
    heads = {
        "min_score": ("Lowest score", ".3f" if table["min_score"].iloc[4] > 0.01 else ".2g"),
        "positives": ("Found", ",.0f" if table["positives"].sum() >= 100 else ",.1f"),
        "rate": ("Rate", ".1%"),
        "lift": ("Lift", ".2f"),
        "gain": ("Found so far", ".0%"),
        "cumulative_lift": ("Lift so far", ".2f"),
    }
    return table_of(table, "Decile", heads)


def judged(held: HeldOut, found: pd.DataFrame, say: Wording) -> dict[str, Any]:
    """The headline figures, from those `found` by `measured`; the decile table; three plots."""
    y, score, weight = (held.scores[name].to_numpy() for name in ("positive", "score", "weight"))
    rate = np.average(y, weights=weight)
    blocks = score_blocks(y, score, weight)
    roc = RocDisplay(blocks)
    source = f"Measured on {held.rows}, as scored by this very model. {held.overlap}".strip()
    if held.refitted:
        source = (
            f"Measured on {held.rows}. They are this model's training rows, so each was scored by "
            "a copy of it that was not fitted on that row."
        )
    if (weight != 1).any():
        source += " Counts and rates are weighted."
    if held.scores["fold"].nunique() > 1:
        source += f" The folds are pooled; their own AUCs average {held.auc():.3f}"
        source += f" and their lifts {held.lift():.2f}."
    plots = [
        partial(_curve, display=GainsDisplay(blocks), title="Gains", across=f"share {say.done}"),
        partial(_curve, display=roc, title="ROC curve", across=f"share of the others {say.done}"),
        partial(_calibration, blocks=blocks),
    ]
    positives = say.positives[0].upper() + say.positives[1:]
    return {
        "cards": [
            figure_card("AUC", found.loc["auc"]),
            figure_card("Lift in the top 20%", found.loc["lift"], ".2f"),
            (positives, f"{rate:.1%}", f"{y.sum():,} of {len(y):,} {say.rows}"),
        ],
        "summary": f"The top 20% of the ranking holds {roc.lift / 5:.0%} of the {say.positives}, "
        f"where a random choice would hold 20%. One of them outranks one of the other {say.rows} "
        f"{roc.auc:.0%} of the time.",
        "source": source,
        "others": [f"AUC on {other.rows}: {other.auc():.3f}." for other in held.others],
        "tenth": f"{weight.sum() / 10:,.{0 if weight.sum() >= 1_000 else 1}f}",
        "deciles": _deciles(lift_table(y, score, sample_weight=weight)),
        "images": [picture(plot) for plot in plots],
    }


def _money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:,.2f}"


def _profit_plot(ax: Axes, curve: pd.DataFrame, best: pd.Series, say: Wording) -> None:
    peak = curve["profit"].max()
    ax.axhline(0, color="grey", lw=0.8)
    ax.plot(curve["contacts"], curve["profit"])
    ax.plot(best["contacts"], best["profit"], "o")
    if peak > 0:  # a steep loss on the right must not flatten the peak
        ax.set_ylim(max(curve["profit"].min(), -peak) - peak / 20, 1.15 * peak)
    for side in (ax.xaxis, ax.yaxis):
        side.set_major_formatter("{x:,.10g}")
    ax.locator_params(axis="x", nbins=4)
    ax.set(title=f"Total profit, with a dot at {best['contacts']:,.0f}", ylabel="profit", xlim=0)
    ax.set(xlabel=f"number {say.done}, highest scores first")


def _most(top: float | None, held: pd.DataFrame, total: float) -> float:
    """The share of rows that `top` allows, among rows of this `total` weight."""
    if top is None or (isinstance(top, float) and top <= 1):
        return top or 1.0
    if "day" not in held:
        return top / total
    ticks, clock = read_times(held["day"])
    return top * len(np.unique(clock.midnights(ticks))) / held["weight"].sum()


def priced(
    held: HeldOut, own: pd.DataFrame, value: float, cost: float, top: float | None, say: Wording
) -> dict[str, Any]:
    """The most profitable cut-off within `top`, on the model's `own` scores of all the rows."""
    tested, curve = (
        profit_curve(rows["positive"], rows["score"], value, cost, rows["weight"])
        for rows in (held.scores, own)
    )
    total = curve["contacts"].iloc[-1]
    most = _most(top, held.scores, total) * (1 + 1e-12)
    if splits := bool(curve["top"][1] > most):  # even the highest score is shared by too many
        curve.loc[1, ["top", "contacts"]] = most, most * total
    scale = total / tested["contacts"].iloc[-1]
    for name in ("hits", "profit"):
        curve[name] = scale * np.interp(curve["top"], tested["top"], tested[name])
    profit = curve["profit"]
    best = curve.loc[profit[curve["top"] <= most].idxmax()]
    taken = own["score"] >= best["min_score"]
    n = round(most * len(own)) if splits else int(taken.sum())
    below = np.max(own["score"][~taken].to_numpy(), initial=-1)
    rule = f"scores of {cut_off_text(below, min(best['min_score'], 1))} or more"
    if "points" in own:
        rule = f"{own['points'][taken].max()} points or fewer"
    share = cut_off_text(100 * (n - 1) / len(own), 100 * n / len(own)).removesuffix(".0") + "%"
    return {
        "image": picture(partial(_profit_plot, curve=curve, best=best, say=say)),
        "prices": (f"{value:,.10g}", f"{cost:,.10g}"),
        "best": best,
        "profits": list(map(_money, [best["profit"], profit.iloc[-1], profit.max()])),
        "list": f"the top {share} of these {len(own):,} {say.rows}: {'some with ' * splits}{rule}",
        "found": best["hits"] / curve["hits"].iloc[-1],
        "top": str(n) if isinstance(top, int) and "day" not in held.scores else share,
    }


def budgeted(held: HeldOut, top: float, say: Wording) -> dict[str, Any]:
    """The precision in the `top`, and the value caught if the held-out rows have a `worth`."""
    rows = held.scores
    found = ranking_figures(rows, top)
    rate = np.average(rows["positive"], weights=rows["weight"])
    cards = [
        ("Precision", f"{found['precision']:.1%}", f"against {rate:.1%} of all {say.rows}"),
        ("Average precision", f"{found['average_precision']:.3f}", "of the whole ranking"),
    ]
    summary = f"Precision is the share of {say.positives} in this top, among the {held.rows}."
    if "entity" in rows:
        summary += " An entity counts once, and not again after it is caught."
    if "worth" in rows:
        by_score = f"{found['value_caught_by_score']:.0%} if ranked by score alone"
        cards.append(("Value caught", f"{found['value_caught']:.0%}", by_score))
        summary += (
            " Value caught is the share of their worth that is in the top, when rows are ranked "
            "by score times worth."
        )
    return {"size": top_words(top, rows), "cards": cards, "summary": summary}


def report_html(
    model: Model,
    held: HeldOut | None,
    *,
    rows: Dataset | None = None,
    training: bool = False,
    value: float | None = None,
    cost: float | None = None,
    top: float | None = None,
    breakdown: pd.DataFrame | None = None,
    title: str | None = None,
    wording: str | None = None,
    action: str | None = None,
    notes: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    model_file: str = "MODEL",
) -> str:
    """The report of `model`, judged by `held`.

    `rows` are those that were judged, or its `training` rows. The index of `held` points into
    `breakdown`. `notes` join the model's own
    warnings, and `settings` are the `Ranker`'s parameters.
    """
    check_prices(value, cost)
    target = model.origin.get("target") or model.metadata.get("target") or ""
    say = choose_wording(wording, action, target, model.pos_label)
    test = review = contact = None
    if held is not None:
        own = own_scores(model, rows) if held.refitted or model.preset == "card" else held.scores
        linked = held.scores["group"].to_numpy() if "group" in held.scores else None
        found = measured(held.scores, linked)
        test = judged(held, found, say)
        review = reviewed(model, held, found, pd.DataFrame(breakdown), linked)
        review["cut_offs"] = cut_offs(own, held, say)
        if value is not None and cost is not None:
            contact = priced(held, own, value, cost, top, say)
    size = (
        f"{100 * top:g}%" if isinstance(top, float) and top <= 1 else f"{top:.0f}" if top else "20%"
    )
    label = f" ({target or 'label'} = {model.pos_label})" if wording else ""
    others = " --history LOG" * ("add_history" in model.metadata)
    others += " --tables FILE" * bool(model.related and model.related.roles)
    return render(
        "report.html",
        title=title or "Ranking report",
        subtitle=f"kddnb's {model.preset} model ranks the {say.rows} so that {say.positives}"
        f"{label} come first. A score is the chance of being one of them.",
        say=say,
        warnings=[*model.warnings, *notes],
        test=test,
        budget=None if held is None or top is None else budgeted(held, top, say),
        contact=contact,
        command=f"kddnb score {shlex.quote(model_file)} TABLE{others} --top ",
        more=", tables=tables" if model.related else "",
        top=contact["top"] if contact else size,
        drivers=[] if rows is None else drivers(model, rows),
        revisions=model.revisions,
        copies=held is not None and held.refitted,
        review=review,
        stability=stability(model, rows, training),
        model=described(model, rows, training, settings or {}),
        columns=listed(model),
        record=record(model, None if training else rows, settings or {}),
    )


def save_report(
    ranker: Any, held: HeldOut | None, path: str | os.PathLike[str], **details: Any
) -> None:
    """Write the report of `ranker`, judged by `held`. `details` are those of `report_html`."""
    Page(report_html(ranker.model_, held, settings=ranker.get_params(), **details)).save(path)


def _group_columns(breakdown: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of `frame` that `breakdown` names, or those that it holds itself."""
    names = [breakdown] if isinstance(breakdown, str) else breakdown
    if isinstance(names, list | tuple | pd.Index) and len(names) != len(frame):
        if absent := [name for name in names if str(name) not in frame]:
            raise ValueError(
                f"breakdown names the column {absent[0]!r}, which is not in the table."
            )
        return frame[list(dict.fromkeys(map(str, names)))]
    if not hasattr(breakdown, "columns"):
        breakdown = pd.DataFrame(breakdown).rename(columns={0: "group"})
    given = as_frame(breakdown)
    if len(given) != len(frame):
        raise ValueError(f"The table has {len(frame):,} rows, but breakdown has {len(given):,}.")
    return given


def report_on(
    ranker: Any,
    frame: pd.DataFrame,
    y: Any,
    sample_weight: Any,
    groups: Any,
    breakdown: Any,
    tables: Any,
    **details: Any,
) -> Page:
    """What `Ranker.report` does. `details` are those of `report_html`."""
    check_prices(details["value"], details["cost"])
    check_count_or_share(1 if details["top"] is None else details["top"])
    columns = _group_columns(() if breakdown is None else breakdown, frame)
    check_aligned(X=frame, breakdown=breakdown)
    notes: list[DataWarning] = []
    if data := training_rows(ranker, frame, y, sample_weight, groups, tables):
        held, training = judge_copies(ranker, data), True
    else:
        with collecting_warnings(notes):
            data = new_rows(ranker, frame, y, sample_weight, groups)
            held, training = judge_model(ranker, data, f"{len(data.y):,} rows"), False
    details |= {"rows": data, "training": training, "breakdown": columns}
    details |= {"notes": list(map(str, notes)), "settings": ranker.get_params()}
    return Page(report_html(ranker.model_, held, **details))
