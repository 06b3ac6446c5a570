"""What a reviewer asks: Gini, KS and Brier score, cut-offs, groups, stability and the record.

All intervals come from one set of resamples, of whole groups where there are groups. A cut-off
cannot part rows of equal score; it is rounded as far as moves under 0.2% of the rows, and the
figures are those of the rounded one. With only training rows at hand, stability compares their
latest fifth with the rest.
"""

from collections.abc import Mapping
from datetime import date
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
import pandas as pd

from kddnb import __version__
from kddnb._runtime import Array
from kddnb.additive.drift import FEWEST_ROWS, stability_index
from kddnb.additive.effects import range_words
from kddnb.additive.fitted import Model, fingerprint, number_spread
from kddnb.additive.monitoring import score_bins
from kddnb.additive.scorecard import card_boxes, total_points
from kddnb.data.columns import Column, distinct_texts
from kddnb.data.dataset import Dataset
from kddnb.data.tables import Table
from kddnb.deploy.pages import Cells, Wording, figures, words
from kddnb.metrics.auc import Blocks, auc_of_blocks, score_blocks
from kddnb.metrics.decisions import brier_of_blocks, ks_of_blocks
from kddnb.metrics.intervals import resampled_blocks
from kddnb.metrics.lift import lift_of_blocks
from kddnb.model_selection.evaluation import later_folds
from kddnb.model_selection.holdout import HeldOut


def _figures(blocks: Blocks) -> dict[str, float]:
    _, hits, misses = blocks
    area = auc_of_blocks(hits, misses)
    return {
        "auc": area,
        "lift": lift_of_blocks(hits, misses, 0.2),
        "gini": 2 * area - 1,
        "ks": ks_of_blocks(hits, misses),
        "brier": brier_of_blocks(blocks),
    }


def measured(scores: pd.DataFrame, groups: Array | None, most: int = 1_000) -> pd.DataFrame:
    """The `estimate`, `low` and `high` of each figure of held-out `scores`. NaN if too few."""
    y, score, weight = (scores[name].to_numpy() for name in ("positive", "score", "weight"))
    units = np.arange(len(y)) if groups is None else groups
    fewest = min(len(np.unique(units[side & (weight > 0)])) for side in (y, ~y))
    found = pd.DataFrame(
        np.nan, ["auc", "lift", "gini", "ks", "brier"], ["estimate", "low", "high"]
    )
    if fewest > 0:
        found["estimate"] = _figures(score_blocks(y, score, weight))
    if fewest > 1:
        n_resamples = int(np.clip(30_000_000 // len(y), 100, most))
        resamples = resampled_blocks(y, [score], groups, weight, n_resamples=n_resamples)
        draws = pd.DataFrame(_figures(blocks) for (blocks,) in resamples).iloc[1:]
        found["low"], found["high"] = draws.quantile(0.025), draws.quantile(0.975)
    return found


def figure_card(name: str, figure: pd.Series, form: str = ".3f") -> tuple[str, str, str]:
    """One line of `measured`, in words."""
    estimate, low, high = (format(end, form) for end in figure)
    around = "too few rows for an interval" if low == "nan" else f"95% interval {low} to {high}"
    return name, estimate, around


def cut_off_text(below: float, above: float) -> str:
    """A short number that is more than `below`, and no more than `above`."""
    for digits in range(3, 18):
        short = float(Context(digits, ROUND_FLOOR).create_decimal(repr(float(above))))
        if short > below:
            break
    return repr(short)


def own_scores(model: Model, rows: Any) -> pd.DataFrame:
    """The model's `score` and any `points` for some rows, with `positive` and `weight`."""
    frame = rows.frame.iloc[rows.rows]
    found = {"score": model.score_piece(frame)[0], "positive": rows.is_positive}
    if model.preset == "card" and len(model.classes) == 2:
        found["points"] = total_points(model.additive.log_odds(model.read(frame)))
    return pd.DataFrame(found).assign(weight=rows.weights)


def _lowest_first(rows: pd.DataFrame, by: pd.Series) -> tuple[Array, Array, Array]:
    """Each value of `by`, the share of `rows` up to it, and the share that is also positive."""
    values, hits, misses = (a[::-1] for a in score_blocks(rows["positive"], by, rows["weight"]))
    sizes = np.cumsum(hits + misses)
    return values, sizes / sizes[-1], np.cumsum(hits) / sizes[-1]


def cut_offs(own: pd.DataFrame, held: HeldOut, say: Wording) -> list[Cells]:
    """Cut-offs on the model's `own` scores, with the rates of the same shares of `held`."""
    in_points = "points" in own
    scores, share, own_bad = _lowest_first(own, -own["points"] if in_points else own["score"])
    nearest = {np.abs(share - wanted).argmin() for wanted in [*np.arange(1, 10) / 10, 0.95]}
    cuts = np.array(sorted(nearest - {len(share) - 1}), int)
    texts = [f"{-points:.0f}" for points in scores[cuts]]
    if not in_points:
        spare = np.searchsorted(share, share[cuts] - 0.002)
        texts = sorted(set(map(cut_off_text, scores[spare], scores[cuts + 1])), key=float)
        cuts = np.searchsorted(scores, [*map(float, texts)]) - 1
    _, tested, tested_bad = _lowest_first(held.scores, held.scores["score"])
    low, rate = share[cuts], tested_bad[-1]
    bad = np.interp(low, np.append(0, tested), np.append(0, tested_bad))
    below, above, found = bad / low, (rate - bad) / (1 - low), 1 - bad / rate
    if say.verb == "refuse":
        first, order = "Accept points from" if in_points else "Accept scores below", 1
        columns = {"Share accepted": low, "Bad rate of accepted": below}
        columns["In training"] = own_bad[cuts] / low
        columns |= {"Bad rate of refused": above, "Of all bad, refused": found}
    else:
        first, order = "Contact points below" if in_points else "Contact scores from", -1
        columns = {"Share contacted": 1 - low, "Their rate": above}
        columns["In training"] = (own_bad[-1] - own_bad[cuts]) / (1 - low)
        columns |= {"Rate of the rest": below, "Found": found}
    if not (in_points and held.refitted):
        del columns["In training"]
    rates = [figures(head, cells[::order], ".1%") for head, cells in columns.items()]
    return [words(first, texts[::order]), *rates]


def _fifths(column: Column, values: Array) -> pd.Categorical:
    known = values[~np.isnan(values)]
    edges = np.quantile(known, [0.2, 0.4, 0.6, 0.8], method="lower") if len(known) else known
    edges = np.unique(np.minimum(edges, np.unique(known)[-2:][:1]))  # leave a value above them
    if column.kind == "number":
        edges = np.array(column.show_all(edges, 4), float)
    names = range_words(column, edges)
    codes = np.where(np.isnan(values), len(names), np.searchsorted(edges, values))
    return pd.Categorical.from_codes(codes, [*names, "(missing)"])


def drivers(model: Model, rows: Dataset) -> list[dict[str, Any]]:
    """For the strongest columns: the large groups of `rows` with the highest and lowest rates."""
    table, boxes, found = model.read(rows.frame.iloc[rows.rows]), card_boxes(model), []
    outcomes = pd.DataFrame({"rows": rows.weights, "hits": rows.weights * rows.is_positive})
    for j in list(model.with_shifts[1].spreads)[:5]:
        column, cells = model.columns[j], table.cells(j)
        if column.kind == "category":
            groups = np.array(["(missing)", *column.levels, "(unseen)"], object)[cells]
        elif j in boxes:
            groups = pd.Categorical.from_codes(boxes[j].lines(table), boxes[j].words)
        else:
            groups = _fifths(column, cells)
        sums = outcomes.groupby(groups, observed=True).sum()
        rates = (sums["hits"] / sums["rows"])[sums["rows"] >= 0.02 * sums["rows"].sum()]
        if rates.nunique() > 1:
            steps = np.sign(np.diff(rates[rates.index.str.match("<=|>|up to|over")]))
            way = steps.mean() if len(steps) > 1 and not column.levels else 0
            high, low = ((when, rates[when]) for when in (rates.idxmax(), rates.idxmin()))
            found.append({"name": column.name, "way": way, "high": high, "low": low})
    return found


def _group_names(cells: pd.Series) -> pd.Categorical:
    if cells.dtype.kind in "iufmM" and cells.nunique() > 20:
        table = Table.learn(cells.to_frame())
        return _fifths(table.columns[0], table.values[0])
    positions, texts = distinct_texts(cells)
    named = pd.Series(np.array([*(text or "(missing)" for text in texts), "(missing)"])[positions])
    largest = named.value_counts().index[:20]
    order = list(dict.fromkeys([*largest, "(all others)"]))
    return pd.Categorical(named.where(named.isin(largest), "(all others)"), order)


def _by_group(scores: pd.DataFrame, cells: pd.Series, groups: Array | None) -> list[Cells]:
    top = scores["score"].groupby(scores["score"]).ngroup(ascending=False).to_numpy()
    sizes = np.bincount(top, scores["weight"])
    room = 0.2 * sizes.sum() - (sizes.cumsum() - sizes)  # left for each block of tied rows
    in_top = np.clip(room / np.where(sizes > 0, sizes, 1), 0, 1)[top]
    outcomes = np.column_stack([scores["positive"], scores["score"], in_top])
    lines = []
    for name, rows in scores.groupby(_group_names(cells), observed=True).indices.items():
        chosen = scores.iloc[rows]
        if size := chosen["weight"].sum():
            area = measured(chosen, None if groups is None else groups[rows], most=200).loc["auc"]
            lines.append((name, size, *np.average(outcomes[rows], 0, chosen["weight"]), *area))
    names, counts, rates, means, tops, *areas = zip(*lines)
    return [
        words("Group", names, 80),
        figures("Count", counts, ",.0f"),
        figures("Rate", rates, ".1%"),
        figures("Mean score", means, ".3f"),
        figures("In top 20%", tops, ".0%"),
        Cells("AUC (95%)", list(map(_area_text, *areas)), "ranges"),
    ]


def _area_text(area: float, low: float, high: float) -> str:
    if np.isnan(low):
        return "too few"
    return f"{area:.3f} ({low:.2f} to {high:.2f})"


def reviewed(
    model: Model, held: HeldOut, found: pd.DataFrame, by: pd.DataFrame, groups: Array | None
) -> dict[str, Any]:
    """The reviewer's figures, from those `found` by `measured`, and the groups."""
    scores = held.scores
    rate = np.average(scores["positive"], weights=scores["weight"])
    used = {model.columns[j].name for j in model.profile.spreads}
    tables = []
    for name, cells in by.items():
        note = f"The model {'uses' if name in used else 'does not use'} this column."
        tables.append((name, note, _by_group(scores, cells.iloc[scores.index], groups)))
    form = ".3f" if rate > 0.05 else ".3g"
    return {
        "cards": [
            figure_card("Gini", found.loc["gini"]),
            figure_card("KS", found.loc["ks"]),
            figure_card("Brier score", found.loc["brier"], form),
        ],
        "blind": format(rate * (1 - rate), form),
        "groups": tables,
    }


def stability(model: Model, rows: Dataset | None, training: bool) -> dict[str, Any]:
    """The score's PSI between training and later rows, with its table."""
    unknown = {"summary": "There are no later rows to compare with training.", "table": None}
    if rows is None:
        return unknown
    log_odds = model.explained.log_odds(model.read(rows.frame.iloc[rows.rows]))
    weights = rows.weights
    before, compared = model.profile.scores, "the training rows and the rows tested here"
    if training:
        time = np.arange(len(weights)) if rows.time is None else rows.time
        if np.ptp(time) == 0:
            return unknown
        ((earlier, later),) = later_folds(time, None, n_folds=1, share=0.2)
        before = number_spread(log_odds[earlier], weights[earlier])
        log_odds, weights = log_odds[later], weights[later]
        compared = f"the earlier training rows and the latest {len(later):,}"
    if before is None:
        summary = "This model's file is too old to hold its training scores. A refit adds them."
        return unknown | {"summary": summary}
    names, old, of_row, _ = score_bins(before, log_odds)
    new = np.bincount(of_row, weights / weights.sum(), len(names))
    summary = (
        f"The population stability index (PSI) of the score is {stability_index(old, new):.3f}, "
        f"between {compared}. By custom, under 0.1 is stable and over 0.25 is a large shift."
    )
    if len(weights) < FEWEST_ROWS:
        summary += " With so few rows, chance alone can give a large index."
    if training and rows.time is None:
        summary += (
            " No time was given, so “latest” means last in the table. For a real test, report on "
            "the saved model with newer rows."
        )
    if len(model.classes) > 2:
        summary += " The bands are of this class's score before it is scaled against the others."
    table = [words("Score", names), figures("Training", old, ".1%"), figures("Later", new, ".1%")]
    return {"summary": summary, "table": table}


def record(model: Model, rows: Dataset | None, settings: Mapping[str, Any]) -> list[Cells]:
    """The versions, the seed, the date and the fingerprints. `settings` are the `Ranker`'s."""
    origin, unknown = model.origin, "not recorded"
    lines = {
        "Report written": f"{date.today()}, by kddnb {__version__}",
        "Fitted by version": origin.get("version", unknown),
        "Preset": model.preset,
        "Seed": origin.get("seed", settings.get("random_state", unknown)),
        "Training rows": f"{model.profile.rows:,}",
        "Training data's fingerprint": origin.get("fingerprint", unknown),
    }
    if rows is not None:
        tested = fingerprint(model.read(rows.frame.iloc[rows.rows]), rows.is_positive, rows.weights)
        lines["Tested data's fingerprint"] = tested
    return [words("Item", lines), words("Value", lines.values())]
