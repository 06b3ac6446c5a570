"""Training data that stays on the workers: encodings and values come from sums, and no row travels.

One summary row stands for all the rows that share a level and a cross-fitting fold, and the code
for local data encodes those. Cells of an effect that have one value keep one, so a refit never
lengthens a model, and boosted trees stay as the sample grew them. A group's discount is from its
size in the whole table, since in a sample that keeps every positive its size would give the label
away.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.boosting import level
from kddnb.additive.encoding import Training
from kddnb.additive.fitted import Profile
from kddnb.additive.model import AdditiveModel, BinnedFeature, row_keys, without_unused
from kddnb.additive.scorecard import Draft, PreBins
from kddnb.additive.shaping import Constraints
from kddnb.additive.training import (
    REFIT_RIDGE,
    SHORT_RIDGE,
    Layout,
    Lined,
    LocalData,
    LocalRows,
    additive_layout,
    additive_lines,
    group_discount,
    group_factors,
    key_features,
    lay_out_values,
    line_scores,
    line_sums,
    neighbours,
    refit_lines,
    with_values,
)
from kddnb.data.columns import Column
from kddnb.data.dataset import Dataset
from kddnb.data.folds import Folds
from kddnb.data.roles import Roles
from kddnb.data.tables import Table
from kddnb.data.target import positive_class
from kddnb.deploy.distributed_table import (
    CROSS_FOLDS,
    N_GROUPS,
    DistributedTable,
    TypedPartition,
    all_of,
    table_statistics,
    with_groups,
    with_weights,
)
from kddnb.deploy.partitions import PerPartition

SUMMARY_ROWS = 2_000_000  # the most for a numeric code, or a pair of categories


_ROWS_AT_ONCE = 500_000  # grouping takes a worker several times the memory of the rows


def _summed(most: float, frames: list[pd.DataFrame | None]) -> pd.DataFrame | None:
    """`weight` and `positives`, for each value of the other columns. None if there are too many."""
    held: list[pd.DataFrame] = []
    for k, frame in enumerate(frames, 1):
        if frame is None:
            return None
        held.append(frame)
        if k == len(frames) or (len(held) > 1 and sum(map(len, held)) > _ROWS_AT_ONCE):
            by = [name for name in frame if name not in ("weight", "positives")]
            held = [pd.concat(held, ignore_index=True)]
            held = [held[0].groupby(by, sort=False, dropna=False, as_index=False).sum()]
            if len(held[0]) > most:
                return None
    return held[0]


def _summaries(keys: list[tuple[int, ...]], partition: TypedPartition) -> list[pd.DataFrame | None]:
    common = {
        "part": partition.cross_folds,
        "weight": partition.weights,
        "positives": partition.weights * partition.y,
    }
    # The names are text, since `groupby` can take the name 1 for the position of a level.
    frames = (pd.DataFrame({str(j): partition.values[j] for j in key} | common) for key in keys)
    return [_summed(np.inf, [frame]) for frame in frames]


def _merged(
    limits: list[float], found: list[list[pd.DataFrame | None]]
) -> list[pd.DataFrame | None]:
    return [_summed(most, list(frames)) for most, *frames in zip(limits, *found)]


class _CrossFitted(NamedTuple):
    """A binned feature's bins for the training rows, by key and part."""

    columns: tuple[int, ...]
    keys: Array
    bins: Array

    def apply(self, table: Table, cross_folds: Array) -> Array:
        return self.bins[
            pd.Index(self.keys).get_indexer(row_keys(table, self.columns)), cross_folds
        ]


def _from_summary(
    columns: list[Column], key: tuple[int, ...], summary: pd.DataFrame
) -> dict[BinnedFeature, _CrossFitted]:
    unused = np.broadcast_to(np.nan, len(summary))
    cells = [summary[str(j)].to_numpy() if j in key else unused for j in range(len(columns))]
    table, cross_folds = Table(columns, cells, lean=True), summary["part"].to_numpy(copy=True)
    weights = summary["weight"].to_numpy(copy=True)
    training = Training(table, summary["positives"].to_numpy() / weights, weights, cross_folds)
    positions, keys = pd.factorize(row_keys(table, key))
    found = {}
    for feature, bins in key_features(training, key):
        by_fold = np.full((len(keys) + 1, CROSS_FOLDS), feature.bins[-1])
        by_fold[positions, cross_folds] = bins
        found[feature] = _CrossFitted(key, keys, by_fold)
    return found


def _additive_lines(
    additive: AdditiveModel,
    owners: dict[int, Array],
    binned: dict[int, _CrossFitted | None],
    columns: list[Column],
    partition: TypedPartition,
) -> Lined:
    table = partition.table(columns)
    codes = np.zeros((len(additive.features), len(table)), np.uint8)
    for v, cells in binned.items():
        codes[v] = (
            additive.features[v].apply(table)
            if cells is None
            else cells.apply(table, partition.cross_folds)
        )
    return additive_lines(additive, owners, codes, partition.y, partition.weights)


def _card_lines(
    pre_bins: list[tuple[PreBins, Array]], columns: list[Column], partition: TypedPartition
) -> Lined:
    table = partition.table(columns)
    segment = np.zeros(len(table), np.uint8)
    met = [segment, *(lines[pre_binned.apply(table)] for pre_binned, lines in pre_bins)]
    lines = np.column_stack(met).astype(np.uint16)
    return Lined(lines, segment, np.zeros(len(table)), partition.y, partition.weights)


def _group_sums(positive: int, partition: TypedPartition) -> pd.DataFrame | None:
    sums = {"group": partition.groups, "weight": 1.0, "positives": 1.0 * (partition.y == positive)}
    return _summed(np.inf, [pd.DataFrame(sums)])


def _weighed(
    positive: int, unit: float, factors: Array | None, partition: TypedPartition
) -> TypedPartition:
    weights = partition.weights / unit * (1 if factors is None else factors[partition.groups])
    return replace(partition, y=(partition.y == positive).view(np.uint8), weights=weights)


class DistributedRows(LocalRows):
    """`LocalRows` of which the client holds only a `sample`, in content order."""

    is_sample = True

    def __init__(
        self,
        sample: Dataset,
        positive: int,
        partitions: DistributedTable,
        constraints: Constraints | None,
        discount: bool,
    ) -> None:
        totals, self._columns = partitions.totals, partitions.columns
        unit = min(1.0, totals["weight"].sum() / totals["rows"].sum())
        factors = None
        if sample.groups is not None and discount:
            sums = partitions.partitions.map(_group_sums, positive).merged(partial(_summed, np.inf))
            factors = np.ones(N_GROUPS, np.float32)
            factors[sums["group"]] = group_factors(*sums[["weight", "positives"]].to_numpy().T)
        places = np.arange(len(sample.y)) if sample.places is None else sample.places
        self._pieces = partitions.partitions.map(_weighed, positive, unit, factors)
        self._sample = _weighed(positive, unit, factors, partitions.drawn.take(places))
        by_class = totals["weight"].to_numpy() / np.bincount(sample.y, sample.weights)
        self._scale = by_class[sample.y]
        self._cross_fitted: dict[BinnedFeature, _CrossFitted] = {}

        y, weights = self._sample.y.astype(float), self._sample.weights
        self.stands_for = sample.weights * self._scale
        self.given = sample.weights / unit
        if sample.groups is not None and discount:  # the sample has fewer rows of each group
            weights = weights * (self.given @ group_discount(y, sample.groups) / weights.sum())
        self.training = Training(
            sample.table, y, weights, self._sample.cross_folds, *(constraints or ())
        )

    def features(self, keys: list[tuple[int, ...]]) -> list[list[tuple[BinnedFeature, Array]]]:
        if not keys:
            return []
        given = [len(key) == 1 and self._columns[key[0]].kind == "category" for key in keys]
        limits = [np.inf if array else SUMMARY_ROWS for array in given]
        summaries = self._pieces.map(_summaries, keys).merged(partial(_merged, limits))
        table, cross_folds = self.training.table, self.training.cross_folds
        found = []
        for key, summary in zip(keys, summaries):
            features = {} if summary is None else _from_summary(self._columns, key, summary)
            self._cross_fitted |= features
            found.append(
                [
                    (feature, direction.apply(table, cross_folds))
                    for feature, direction in features.items()
                ]
            )
        return found

    def _refitted(
        self,
        layout: Layout,
        values: list[Array],
        lining: Callable[[list[Column], TypedPartition], Lined],
        ridge: float = REFIT_RIDGE,
    ) -> list[Array]:
        held = self._pieces.map(lining, self._columns).kept()
        sample = lining(self._columns, self._sample)

        def ask(trial: Array) -> Array:
            return held.map(line_sums, layout, trial).merged(sum)

        found = refit_lines(layout, np.concatenate(values), sample, self._scale, ask, ridge)
        scores = line_scores(layout, found, sample)
        undiscounted = level(scores, sample.y, self.stands_for)
        discounted = level(scores, sample.y, sample.weights * self._scale)
        found[: layout.starts[1]] += undiscounted - discounted
        return np.split(found, layout.starts[1:-1])

    def additive_values(self, additive: AdditiveModel, keep_turns: bool) -> AdditiveModel:
        used = set(without_unused(additive).features)
        binned = {
            v: self._cross_fitted.get(other)
            for v, other in enumerate(additive.features)
            if other in used
        }
        layout, values, owners = additive_layout(additive, self.training, keep_turns)
        lining = partial(_additive_lines, additive, owners, binned)
        found = self._refitted(layout, values, lining, SHORT_RIDGE if keep_turns else REFIT_RIDGE)
        return with_values(additive, owners, found, self.training.table, self.stands_for)

    def card_values(self, pre_bins: list[PreBins], draft: Draft) -> Draft:
        chosen = [(pre_bins[c], lines) for c, lines in draft.bins.items()]
        values = [np.zeros(1), *(draft.values[c] for c in draft.bins)]
        rising = [
            (k, neighbours(lines[1 : pre_binned.feature.n_bins].astype(int), pre_binned.sign))
            for k, (pre_binned, lines) in enumerate(chosen, 1)
        ]
        layout = lay_out_values(values, np.ones((1, len(values))), rising)
        base, *found = self._refitted(layout, values, partial(_card_lines, chosen))
        return draft._replace(values=dict(zip(draft.bins, found)), base=base.item())


class DistributedData(LocalData):
    """A table that the workers hold. The client has only a sample of it."""

    def __init__(self, table: DistributedTable) -> None:
        super().__init__(table.sample())
        self.table, self.fair = table, table.sample(fair=True).in_content_order()

    def task(
        self,
        positive: int,
        folds: Folds,
        seed: int,
        constraints: Constraints | None,
        discount: bool,
    ) -> LocalRows:
        """The rows, for class number `positive` against the rest."""
        return DistributedRows(self.sample, positive, self.table, constraints, discount)

    def whole(self, profile: Profile) -> Profile:
        """The fair sample's profile, made the whole table's, in which fewer levels are new."""
        n_rows = int(self.table.totals["rows"].sum())
        spreads = dict(profile.spreads)
        if not len(
            self.table.drawn.groups
        ):  # else a customer's own level is new too: keep the estimate
            for j in self.table.lone_rows.keys() & spreads.keys():
                spreads[j] = replace(spreads[j], novelty=self.table.lone_rows[j] / n_rows)
        return replace(profile, rows=n_rows, spreads=spreads)


def read_partitions(
    raws: PerPartition, roles: Roles, settle: Callable[..., Dataset], pos_label: Any, seed: int
) -> tuple[Dataset, DistributedData | None]:
    """The roles of a table in partitions, and its data, unless it is small enough to fetch.

    `settle` is `Ranker.dataset`.
    """
    statistics = table_statistics(raws)
    names = list(statistics.some.X.columns)
    for name in roles.columns("weight", names) or roles.columns("sampling_weight", names):
        statistics = table_statistics(raws := raws.map(with_weights, name, 1.0))
        if roles.sampling_weight is not None:
            unit = statistics.totals["weight"].sum() / statistics.totals["rows"].sum()
            statistics = table_statistics(raws := raws.map(with_weights, name, unit))
    _, X, y, weights, groups, _ = raws.merged(all_of) if statistics.is_small else statistics.some
    data = settle(X, y, weights, groups, whole=statistics.is_small)
    if statistics.is_small:
        return data, None
    if roles.delay is not None:
        raise ValueError("A fit on partitions takes no `delay=`: filter the last rows out.")
    linking = roles.columns("group", names) or data.linked_by[:1]
    if groups is None and (linking or data.copies is not None):
        raws = raws.map(with_groups, linking or data.features, not linking)
        statistics = statistics._replace(
            some=with_groups(linking[:2] or names[:1], False, statistics.some)
        )
    table = DistributedTable.read(raws, statistics, data.table.columns, data.classes, seed)
    label = positive_class(data.classes, pos_label, table.totals["weight"].to_numpy(), data.target)
    return replace(data, positive=list(data.classes).index(label)), DistributedData(table)
