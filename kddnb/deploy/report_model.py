"""The model in the report: every effect, and one row worked out, so that any score can be added up.

An effect is listed in full unless it would need over 2,000 lines, or the model has trees, which no
page could hold. Its bins are then pooled, and it says so.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from kddnb._runtime import Array
from kddnb.additive.effects import (
    PARTS,
    Terms,
    bin_table,
    facet_values,
    short_formulas,
    special_codes,
    term_values,
)
from kddnb.additive.fitted import MISSING, Model
from kddnb.additive.model import Facet, Term, segment_bins
from kddnb.additive.plots import plot_term, shared_limits, strength_words, term_height
from kddnb.additive.reasons import reason_codes, segment_table
from kddnb.additive.scorecard import Scale, card_boxes, points_table
from kddnb.data.columns import level_text
from kddnb.data.dataset import Dataset
from kddnb.data.tables import Table
from kddnb.deploy.pages import Cells, figures, picture, with_bars, words

_PICTURES, _LINES = 8, 3_000


def _effect_table(bins: pd.DataFrame, counted: bool, low: float, high: float) -> list[Cells]:
    effect = figures("Effect", bins["log_odds"], "+z.3f")
    texts = [f"≈ {text}" if pooled else text for text, pooled in zip(effect.texts, bins["pooled"])]
    evidence = [
        figures("Count", bins["rows"], ",.0f"),
        figures("Rate", bins["rate"], ".1%"),
        figures("WoE", bins["woe"], "+z.2f"),
    ]
    bars = with_bars(effect._replace(texts=texts), bins["log_odds"].to_numpy(), low, high)
    return [words("When", bins.index), *(evidence if counted else []), bars]


def _lines(terms: Terms, term: Term, table: Table, rows: Dataset) -> pd.DataFrame:
    lines = partial(bin_table, terms, term, table, rows.is_positive, rows.weights)
    cases = 1
    for facet in term:
        own = [max(len(f.bins), f.n_bins) for f in terms.features(facet) if not f.columns[1:]]
        cases *= max([*own, len(terms.column(facet).levels), 1])
    if not terms.additive.trees and cases < 500_000 and len(found := lines(None)) <= 2_000:
        return found
    room = max(12, _LINES // len(terms.effects))
    return lines(room if len(term) == 1 else isqrt(room))


def _effects(terms: Terms, table: Table, rows: Dataset) -> list[dict[str, Any]]:
    tables = {term: _lines(terms, term, table, rows) for term in terms.effects}
    values = np.concatenate([[-0.1, 0.1], *(bins["log_odds"] for bins in tables.values())])
    limits = shared_limits(terms, list(tables)[:_PICTURES])
    factors = short_formulas(terms).to_numpy()[1:]
    effects = []
    for place, (term, bins) in enumerate(tables.items()):
        notes = []
        if term[0].segment:
            notes.append(f"Its factor is 1 in segment {term[0].segment}, and 0 in the others.")
        elif len(factors[place]) > 1:
            by_segment = (f"{factor:.3f} in {k}" for k, factor in enumerate(factors[place], 1))
            notes.append(f"Factor by segment: {', '.join(by_segment)}.")
        if pooled := bins["pooled"].any():
            notes.append("≈ marks the mean of several lines, which Ranker.formula lists in full.")
        shown = bins.dropna(subset="log_odds")
        effect = {"name": terms.name(term), "size": strength_words(terms, term), "notes": notes}
        lines = _effect_table(shown, len(table) > 0, np.nanmin(values), np.nanmax(values))
        draw = partial(plot_term, terms, term, limits=limits)
        image = picture(draw, height=term_height(terms, term)) if place < _PICTURES else None
        effects.append(effect | {"table": lines, "image": image, "pooled": pooled} | bins.attrs)
    return effects


def _cell_text(terms: Terms, facet: Facet, row: Table) -> str:
    (value,) = facet_values(terms, facet, row).tolist()
    column = terms.column(facet)
    if column.kind == "category":
        return ["(missing)", *column.levels, "(unseen)"][int(value)]
    if np.isnan(value):
        return "(missing)"
    if facet.part in PARTS:
        return PARTS[facet.part][int(value)]
    if facet.part == "code" or value % 1 == 0:
        return column.show(value)
    edges = np.concatenate([feature.edges for feature in terms.features(facet)])
    return column.show_all([value, *edges], 5)[0]  # in digits that tell it from any threshold


def _row_name(model: Model, rows: Dataset, i: int, given: Any) -> str:
    """An id that was only found may be an address or a name, so it must be called an id."""
    ids = [name for name, role in model.set_aside.items() if role == "id" and name in rows.frame]
    ids = [name for name in ids if name == given or re.search(r"(?i:(\b|_)id(\b|_))|I[Dd]$", name)]
    if ids and pd.notna(cell := rows.frame[ids[0]].iloc[rows.rows[i]]):
        times = [n for n, role in model.set_aside.items() if role == "time" and n in rows.frame]
        when = [f" and whose {n} is {level_text(rows.frame[n].iloc[rows.rows[i]])}" for n in times]
        return f"the row whose {ids[0]} is {level_text(cell)}{''.join(when)}"
    if (index := rows.frame.index).name or index.dtype.kind == "O":
        return f"the row whose {index.name or 'index'} is {level_text(index[rows.rows[i]])}"
    return f"labelled row {rows.rows[i] + 1:,}"


def _worked_card(model: Model, terms: Terms, row: Table) -> tuple[list[Cells], float]:
    lines = [("(base)", "", "always", points_table(model, Scale())["points"][0])]
    for j, box in card_boxes(model).items():
        (k,) = box.lines(row)
        lines.append(
            (model.columns[j].name, _cell_text(terms, Facet(j), row), box.words[k], box.points[k])
        )
    names, cells, met, points = zip(*lines, ("Total", "", "", sum(line[3] for line in lines)))
    columns = [words("Column", names), words("Its value", cells), words("Line", met)]
    return [*columns, figures("Points", points, "d")], points[-1]


def _worked(
    model: Model, terms: Terms, table: Table, rows: Dataset, usual: Array, id_: Any
) -> dict[str, Any]:
    additive = model.additive
    log_odds = additive.log_odds(table)
    order = np.argsort(-log_odds, kind="stable")
    i = int(order[usual[order]][usual.sum() // 10])
    row, total = table.take(np.array([i])), log_odds[i]
    segment = list(segment_bins(additive)).index(additive.segment_of(additive.codes(row))[0]) + 1
    intercept, *factors = short_formulas(terms)[segment]
    several = len(additive.counts) > 1
    lines = [("Intercept", f"segment {segment}" if several else "", np.nan, intercept)]
    for term, factor in zip(terms.effects, factors):
        if term[0].segment not in (0, segment):
            continue
        cells = "; ".join(_cell_text(terms, facet, row) for facet in term)
        lines.append((terms.name(term), cells, factor, factor * term_values(terms, term, row)[0]))
    if rest := lines[61:]:
        lines[61:] = [(f"{len(rest)} weaker effects", "", np.nan, sum(term[3] for term in rest))]
    if additive.trees:
        lines.append(("Boosted trees", "", np.nan, total - sum(line[3] for line in lines)))
    names, values, times, parts = zip(*lines, ("Sum", "", np.nan, total))
    columns = [words("Effect", names), words("Its value", values)]
    columns += [figures("Factor", times, ".3f")] if several else []
    columns.append(figures("Adds", parts, "+z.3f"))
    results = [f"Score = 1 / (1 + exp({-total:z.3f})) = {expit(total):.3g}"]
    if model.preset == "card":
        columns, points = _worked_card(model, terms, row)
        results = [f"Score = 1 / (1 + 50 × 2^(({points} − 600) / 20)) = {expit(total):.3g}"]
    if len(model.classes) > 2:
        results.append(
            f"After scaling: {model.score_piece(rows.frame.iloc[rows.rows[[i]]])[0][0]:.3g}"
        )
    return {"row": _row_name(model, rows, i, id_), "table": columns, "results": results}


def _constraints(model: Model, asked: Any, changes: Any) -> list[str]:
    def is_auto(name: str) -> bool:
        if ways := [c["monotone"][name] for c in changes or [] if name in c.get("monotone", ())]:
            return bool(ways[-1] == "auto")
        told = asked if isinstance(asked, Mapping) else {}
        return bool(told.get(name, told.get(model.inputs.index(name), "auto")) == "auto")

    sentences, used = [], [model.columns[j].name for j in model.profile.spreads]
    for sign, verb in {1: "falls", -1: "rises"}.items():
        names = [name for name, way in model.monotone.items() if way == sign and name in used]
        for auto, source in {False: "As asked", True: "As picked from the data"}.items():
            if chosen := [name for name in names if is_auto(name) == auto]:
                which = chosen[0] if len(chosen) == 1 else f"any of {', '.join(chosen)}"
                sentences.append(f"{source}, no row's score ever {verb} as {which} rises.")
    if not sentences:
        sentences.append("No column is held to one direction: an effect may rise and then fall.")
    for j in model.profile.spreads:
        if codes := special_codes(
            [feature for feature in model.additive.features if feature.columns == (j,)]
        ):
            column = model.columns[j]
            shown = ", ".join(map(column.show, codes))
            sentences.append(f"In {column.name}, these are codes and not amounts: {shown}.")
    return sentences


def _card(model: Model, table: Table, rows: Dataset) -> list[Cells]:
    lines, y = points_table(model, Scale()), rows.is_positive
    met = [
        (np.zeros(len(y), int), 1),
        *((b.lines(table), len(b.words)) for b in card_boxes(model).values()),
    ]
    hits, misses = (
        np.concatenate([np.bincount(k, rows.weights * side, n) for k, n in met]) for side in (y, ~y)
    )
    with np.errstate(all="ignore"):
        rate, woe = hits / (hits + misses), np.log(hits / hits[0] / (misses / misses[0]))
    return [
        words("Column", lines["column"].mask(lines["column"].duplicated(), "")),
        words("When", lines["when"], 100_000),
        figures("Count", hits + misses, ",.0f"),
        figures("Rate", rate, ".1%"),
        figures("WoE", np.where(np.isfinite(woe), woe, np.nan), "+z.2f"),
        figures("Points", lines["points"], ".10g"),
    ]


def described(
    model: Model, rows: Dataset | None, training: bool, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The constraints, the segments, a worked row and the effects, with counts of any `rows`."""
    if rows is None:
        empty = pd.DataFrame(columns=list(model.inputs))
        rows = Dataset(Table([], []), np.empty(0, int), 2, np.empty(0), frame=empty)
    terms, table = Terms.of(model), model.read(rows.frame.iloc[rows.rows])
    segments, intercepts = segment_table(model), short_formulas(terms).iloc[0]
    by_segment = [
        figures("No.", segments.index, "d"),
        words("Segment", segments["rule"], 2_000),
        figures("Count", segments["rows"], ",.0f"),
        figures("Rate", segments["positive_rate"], ".1%"),
        figures("Intercept", intercepts, "+z.3f"),
    ]
    effects = [] if model.preset == "card" else _effects(terms, table, rows)
    codes = reason_codes(model)
    gate = model.fallback and model.fallback.gate
    usual = gate.apply(table) < 2 if gate else np.ones(len(table), bool)
    counted = f"the {len(table):,} {'training rows' if training else 'rows tested here'}"
    return {
        "rows": f"{model.profile.rows:,}",
        "trees": len(model.additive.trees),
        "classes": len(model.classes),
        "constraints": _constraints(model, settings.get("monotone"), settings.get("changes")),
        "points": model.preset == "card" and _card(model, table, rows),
        "segments": by_segment if len(segments) > 1 else None,
        "intercept": f"{intercepts.iloc[0]:+z.3f}",
        "worked": usual.any() and _worked(model, terms, table, rows, usual, settings.get("id")),
        "fallback": gate and model.columns[gate.columns[0]].name,
        "counted": len(table) and counted + ", weighted" * bool((rows.weights != 1).any()),
        "strong": effects[:_PICTURES],
        "weak": effects[_PICTURES:],
        "codes": len(codes) and [words("Reason", codes.index), words("Code", codes)],
    }


def listed(model: Model) -> dict[str, Any]:
    """The columns that the model uses, and the others by the reason why not."""
    profile, columns = model.with_shifts[1], model.columns
    used = list(profile.spreads)
    lists = defaultdict(list)
    for j in used[30:]:
        lists["Also used"].append(columns[j].name)
    for j, column in enumerate(columns):
        if j not in profile.spreads:
            why = "empty" if column.kind == "empty" else "constant, or of no help"
            why += ", or revised out" * bool(model.revisions and column.kind != "empty")
            lists[f"Not used: {why}"].append(column.name)
    known = {column.name for column in columns}
    dropped = {name: "dropped" for name in model.inputs if name not in known}
    for name, role in {**dropped, **model.set_aside}.items():
        head = "Dropped on request" if role == "dropped" else f"Set aside as the {role}"
        lists[head].append(name)
    top, sizes = [columns[j] for j in used[:30]], profile.importances[used[:30]]
    table = [
        words("Column", [column.name for column in top], 80),
        words("Read as", [f"{len(c.levels):,} levels" if c.levels else c.kind for c in top]),
        figures("Missing", [profile.spreads[j].shares[MISSING] for j in used[:30]], ".1%"),
        with_bars(figures("Importance", sizes, ".3f"), sizes, 0, sizes.max(initial=0)),
    ]
    texts = []
    for head, names in lists.items():
        first = ", ".join(words(head, names[:300], 80).texts)
        texts.append((f"{head} ({len(names):,})", f"{first}, …" if names[300:] else first))
    return {"table": table if top else None, "lists": texts}
