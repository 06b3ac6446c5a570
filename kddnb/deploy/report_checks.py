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
from scipy.special import expit, logit

from kddnb import __version__
from kddnb._runtime import Array
from kddnb.additive.drift import FEWEST_ROWS, stability_index
from kddnb.additive.effects import range_words
from kddnb.additive.fitted import Model, Spread, fingerprint, number_spread
from kddnb.additive.scorecard import Scale
from kddnb.data.columns import Column, distinct_texts
from kddnb.data.dataset import Dataset
from kddnb.data.tables import Table
from kddnb.deploy.pages import Cells, figures, words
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


def _cut_offs(blocks: Blocks, in_points: bool = False) -> list[Cells]:
    scores, bad, good = (part[::-1] for part in blocks)
    accepted, accepted_bad = np.cumsum(bad + good), np.cumsum(bad)
    share = accepted / accepted[-1]
    nearest = {np.abs(share - wanted).argmin() for wanted in [*np.arange(1, 10) / 10, 0.95]}
    ends = np.array(sorted(nearest - {len(share) - 1}), int)
    if in_points:
        points = np.round([Scale().total(log_odds) for log_odds in logit(scores)])
        least = np.unique(points[ends])[::-1]
        least = least[least > points[-1]]
        first = words("Accept points from", [*(f"{term:.0f}" for term in least), "any"])
        cuts = np.searchsorted(-points, [*-least, np.inf], "right") - 1
    else:
        spare = np.searchsorted(share, share[ends] - 0.002)
        texts = sorted(set(map(cut_off_text, scores[spare], scores[ends + 1])), key=float)
        first = words("Accept scores below", [*texts, "any"])
        cuts = np.searchsorted(scores, [*map(float, texts), np.inf]) - 1
    avoided = accepted_bad[-1] - accepted_bad[cuts]
    refused = accepted[-1] - accepted[cuts[:-1]]
    return [
        first,
        figures("Share accepted", share[cuts], ".1%"),
        figures("Bad rate of accepted", accepted_bad[cuts] / accepted[cuts], ".1%"),
        figures("Bad rate of refused", [*avoided[:-1] / refused, np.nan], ".1%"),
        figures("Of all bad, refused", avoided / accepted_bad[-1], ".1%"),
    ]


def _group_names(cells: pd.Series) -> pd.Categorical:
    if cells.dtype.kind in "iufmM" and cells.nunique() > 20:
        table = Table.learn(cells.to_frame())
        column, values = table.columns[0], table.values[0]
        edges = np.unique(np.nanquantile(values, [0.2, 0.4, 0.6, 0.8], method="lower"))
        if column.kind == "number":
            edges = np.array(column.show_all(edges, 4), float)
        names = range_words(column, edges)
        codes = np.where(np.isnan(values), len(names), np.searchsorted(edges, values))
        return pd.Categorical.from_codes(codes, [*names, "(missing)"])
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
    """The reviewer's figures, from those `found` by `measured`; the cut-offs; and the groups."""
    scores = held.scores
    rate = np.average(scores["positive"], weights=scores["weight"])
    used = {model.columns[j].name for j in model.profile.spreads}
    tables = []
    for name, cells in by.items():
        note = f"The model {'uses' if name in used else 'does not use'} this column."
        tables.append((name, note, _by_group(scores, cells.iloc[scores.index], groups)))
    blocks = score_blocks(scores["positive"], scores["score"], scores["weight"])
    form = ".3f" if rate > 0.05 else ".3g"
    return {
        "cards": [
            figure_card("Gini", found.loc["gini"]),
            figure_card("KS", found.loc["ks"]),
            figure_card("Brier score", found.loc["brier"], form),
        ],
        "blind": format(rate * (1 - rate), form),
        "cut_offs": _cut_offs(blocks, model.preset == "card" and len(model.classes) == 2),
        "groups": tables,
    }


def _bands(before: Spread, log_odds: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The deciles of `before`, and the shares between them: its own, and those of `log_odds`."""
    below = before.shares.cumsum()[2 : len(before.marks)]  # the share up to each decile
    edges, first = np.unique(before.marks[1:-1][below < 1 - 1e-9], return_index=True)
    later = np.bincount(np.searchsorted(edges, log_odds), weights, len(edges) + 1)
    return edges, np.diff([0, *below[first], 1]), later / later.sum()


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
    edges, old, new = _bands(before, log_odds, weights)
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
    bands = words("Score", range_words(Column("score", "number"), expit(edges), 3))
    table = [bands, figures("Training", old, ".1%"), figures("Later", new, ".1%")]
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
