"""Score one record in microseconds.

For a single row, Python's lists and dictionaries are faster than arrays, so the first call copies
the model into those. They are never written again, so threads may share them, and they are kept
beside the model, not in it. `Column.read_one` reads each cell by the rules of a batch.
Only the accurate preset's trees need a kernel.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax

from kddnb._runtime import Array, kernel
from kddnb.additive.fitted import MISSING, Model
from kddnb.additive.model import (
    LOOKUPS,
    OPERATORS,
    AdditiveModel,
    BinnedFeature,
    Tree,
    date_part,
    key_cells,
    segment_bins,
)
from kddnb.data.columns import Column
from kddnb.models.trees import COLUMN, CUT, LEFT, MISSING_LEFT, goes_left

_Cells: TypeAlias = Mapping[int, Any]  # by the column's position: a float, or a level's code


def _thresholds(feature: BinnedFeature) -> Callable[[_Cells], int]:
    kind, edges, special = feature.kind, feature.edges.tolist(), feature.special
    j, k = feature.columns[0], feature.columns[-1]

    def of_value(cells: _Cells) -> int:
        value = cells[j]
        return 0 if value != value or value in special else bisect_left(edges, value) + 1

    def of_derived(cells: _Cells) -> int:
        if kind == "ratio":
            value = cells[j] / cells[k] if cells[k] else math.nan
        else:
            value = cells[j] - cells[k] if kind in OPERATORS else float(date_part(cells[j], kind))
        return 0 if value != value else bisect_left(edges, value) + 1

    return of_value if kind == "value" else of_derived


def _lookup(feature: BinnedFeature, columns: list[Column]) -> Callable[[_Cells], int]:
    *known, unseen = feature.bins.tolist()
    keys = [np.where(np.isnan(keys), np.inf, keys).tolist() for keys in key_cells(feature, columns)]
    bin_of = dict(zip(zip(*keys) if len(keys) == 2 else keys[0], known)).get
    j, k = feature.columns[0], feature.columns[-1]

    def of_cell(cells: _Cells) -> int:
        return bin_of(a if (a := cells[j]) == a else math.inf, unseen)  # NaN equals no key

    def of_pair(cells: _Cells) -> int:
        a, b = cells[j], cells[k]
        return bin_of((a if a == a else math.inf, b if b == b else math.inf), unseen)

    return of_pair if len(keys) == 2 else of_cell


@kernel
def _walk(nodes: Array, values: Array, roots: Array, bins: Array) -> float:
    """All trees go down a level together, so that the processor never waits for one."""
    at, n_walking, total = roots.copy(), len(roots), 0.0
    while n_walking:
        kept = np.uint64(0)
        for k in range(n_walking):
            node = nodes[at[k]]
            left = goes_left(bins[np.uint32(node[COLUMN])], node[CUT], node[MISSING_LEFT], True)
            at[kept] = child = np.uint32(node[LEFT] + 1 - left)
            total += values[child]
            kept += np.uint64(nodes[child, LEFT] != 0)
        n_walking = int(np.int64(kept))
    return total


class _Forest:
    """Trees as one array of nodes, in which only the leaves have values."""

    def __init__(self, trees: list[Tree]) -> None:
        sizes = [len(tree.values) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]]).astype(np.uint32)
        self.nodes = np.concatenate([tree.nodes for tree in trees]).astype(np.int32)
        inner = self.nodes[:, LEFT] > 0
        self.nodes[inner, LEFT] += np.repeat(roots, sizes)[inner].astype(np.int32)
        self.values = np.where(inner, 0, np.concatenate([tree.values for tree in trees]))
        self.roots, self.constant = roots[inner[roots]], float(self.values[roots].sum())

    def total(self, bins: list[int]) -> float:
        """The sum of the leaves that a row with these bins reaches."""
        row = np.frombuffer(bytes(bins), np.uint8)
        return self.constant + _walk(self.nodes, self.values, self.roots, row)


class _Additive:
    def __init__(self, additive: AdditiveModel, columns: list[Column]) -> None:
        self.features = [
            _lookup(feature, columns) if feature.kind in LOOKUPS else _thresholds(feature)
            for feature in additive.features
        ]
        self.segments = [
            ({v: bins.tolist() for v, bins in rule.items()}, leaf)
            for leaf, rule in segment_bins(additive).items()
        ]
        self.intercepts, self.weights = additive.segments.values.tolist(), additive.weights.tolist()
        self.curves: list[tuple[int, int, list[float]]] = []
        self.grids: list[tuple[int, int, int, list[list[float]]]] = []
        for e, effect in enumerate(additive.effects):
            if len(effect.features) == 1:
                self.curves.append((e, effect.features[0], effect.table[:, 0].tolist()))
            else:
                rows = effect.table[:, effect.merges[1]].tolist()
                first, second = effect.features
                self.grids.append((e, first, second, [rows[row] for row in effect.merges[0]]))
        self.forest = _Forest(additive.trees) if additive.trees else None

    def segment(self, bins: list[int]) -> int:
        """The leaf whose rule allows these bins."""
        for rule, leaf in self.segments[:-1]:
            if all(allowed[bins[v]] for v, allowed in rule.items()):
                return leaf
        return self.segments[-1][1]

    def log_odds(self, cells: _Cells) -> float:
        """What `AdditiveModel.log_odds` gives a row with these cells."""
        bins = [bin_of(cells) for bin_of in self.features]
        leaf = self.segment(bins)
        total, weights = self.intercepts[leaf], self.weights[leaf]
        for e, v, curve in self.curves:
            total += weights[e] * curve[bins[v]]
        for e, first, second, grid in self.grids:
            total += weights[e] * grid[bins[first]][bins[second]]
        return total + self.forest.total(bins) if self.forest else total


def _look(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _by_name(model: Model, record: Any) -> dict[str, Any]:
    if not isinstance(record, Mapping | pd.Series):
        raise TypeError(
            f"A record is a dict of cells by column name, not a {type(record).__name__}. "
            "For a table, use `rank`."
        )
    named = {str(name): cell for name, cell in record.items()}
    strangers = {_look(key): key for key in named.keys() - set(model.inputs)}
    for j, spread in model.profile.spreads.items():
        if (name := model.columns[j].name) in named:
            continue
        lacks = f"The record lacks the model's column {name!r}"
        if model.needed and name in [feature.name for feature in model.needed.features]:
            raise ValueError(f"{lacks}, which comes from other tables. Score it with `live`.")
        if (alike := strangers.get(_look(name))) is not None:
            raise ValueError(f"{lacks}, but has {alike!r}. Spell it as in training.")
        if not spread.shares[MISSING]:
            raise ValueError(f"{lacks}, which was never missing in training. If it is, pass None.")
        if named and named.keys().isdisjoint(model.inputs):
            raise ValueError(f"{lacks}, and none of its keys is a column of the model.")
    return named


def record_frame(model: Model, record: Mapping[Any, Any]) -> pd.DataFrame:
    """A record as a table of one row, with all the model's columns."""
    named = _by_name(model, record)
    return pd.DataFrame({name: pd.Series([named.get(name)]) for name in model.inputs})


class _Scorer:
    def __init__(self, model: Model) -> None:
        self.columns = {j: model.columns[j] for j in model.profile.spreads}
        self.needed = {column.name for column in self.columns.values()}
        self.positive = model.positive
        self.by_class = [_Additive(additive, model.columns) for additive in model.scoring_models]

    def score(self, record: Mapping[Any, Any]) -> float:
        """The positive class's probability."""
        cells = {j: column.read_one(record.get(column.name)) for j, column in self.columns.items()}
        log_odds = [additive.log_odds(cells) for additive in self.by_class]
        if len(log_odds) == 1:
            return float(expit(log_odds[0]))
        return float(softmax(log_expit(log_odds))[self.positive])


_SCORERS: WeakKeyDictionary[Model, _Scorer] = WeakKeyDictionary()


def score_record(model: Model, record: Mapping[Any, Any]) -> float:
    """The score that `model` would give `record` in a batch."""
    if (scorer := _SCORERS.get(model)) is None:
        scorer = _SCORERS[model] = _Scorer(model)
    complete = isinstance(record, dict) and record.keys() >= scorer.needed
    return scorer.score(record if complete else _by_name(model, record))
