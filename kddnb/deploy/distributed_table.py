"""Three readings of a table in partitions: to count it, list its levels, and type and sample it.

Partitions may be sorted, empty, or hold levels that no other has, so every figure is a sum over
all. A row is drawn by a hash of its cells and place, so a partition that is made again draws the
same rows. Each class is drawn at its own rate; the rows that the lowest rate would draw are a fair
sample. A group is a 22-bit hash of its id: two that collide are taken as one, which cannot leak.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.boosting import ENOUGH_ROWS
from kddnb.additive.fitted import row_hashes
from kddnb.data.columns import Column, distinct_texts, reading_as_in_a_fit
from kddnb.data.dataset import Dataset
from kddnb.data.tables import Table, as_frame
from kddnb.data.target import MAX_CLASSES, check_fit_weights, check_labels, encode_labels, id_texts
from kddnb.deploy.partitions import PerPartition, joined, side_by_side

TYPING_CELLS = 2_000_000  # that decide the columns' types
SAMPLE_CELLS = 100_000_000  # the most that the client holds
CROSS_FOLDS = 8  # for target encoding


class RawPartition(NamedTuple):
    """Some rows as the user gave them."""

    number: int  # of their partition
    X: pd.DataFrame
    y: pd.Series
    weights: Array
    groups: pd.DataFrame | None
    mismatch: Array  # how the indexes of the last three differ from that of X: see `_mismatch`

    def take(self, rows: Array) -> "RawPartition":
        groups = None if self.groups is None else self.groups.iloc[rows]
        return RawPartition(
            self.number,
            self.X.iloc[rows],
            self.y.iloc[rows],
            self.weights[rows],
            groups,
            self.mismatch,
        )


def _mismatch(X: Any, other: Any) -> list[int]:
    """Whether two indexes differ, and a number that sums to 0 if only their order does."""
    if not isinstance(other, pd.Series | pd.DataFrame) or other.index.equals(X.index):
        return [0, 0]
    hashes = [pd.util.hash_pandas_object(frame.index).to_numpy() % 2**24 for frame in (X, other)]
    return [1, int(hashes[0].sum()) - int(hashes[1].sum())]


def _misaligned(name: str) -> ValueError:
    return ValueError(
        f"X and {name} do not have the same rows in each partition. Align them: sort or filter "
        f"the whole table first, and then take both X and {name} from it."
    )


def _checked(partition: list[Any]) -> RawPartition:
    number, X, y, given, groups = partition
    if y is not None and len(y) != len(X):
        raise _misaligned("y")
    mismatch = np.array([_mismatch(X, series) for series in (y, given, groups)])
    labels = pd.Series(check_labels(y, len(X)), name=getattr(y, "name", None))
    weights = np.zeros(len(X))
    if given is None or len(given) != len(X) or np.asarray(given, float).any():
        weights = check_fit_weights(given, len(X))
    if groups is not None and len(groups) != len(X):
        raise ValueError(f"A partition has {len(X):,} rows, but groups has {len(groups):,}.")
    ids = groups if groups is None else pd.DataFrame(groups)
    raw = RawPartition(number, as_frame(X), labels, weights, ids, mismatch)
    return raw if weights.all() else raw.take(np.flatnonzero(weights))


def raw_partitions(scheduler: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> PerPartition:
    """The partitions of all four. `X` may be a `PerPartition` already, of a number and those."""
    if not isinstance(X, PerPartition):
        X = side_by_side(scheduler, X=X, y=y, sample_weight=sample_weight, groups=groups)
    return X.map(_checked)


def all_of(raws: list[RawPartition]) -> RawPartition:
    """The rows of all `raws`."""
    mismatch = np.sum([raw.mismatch for raw in raws], axis=0)
    raws = [raw for raw in raws if len(raw.y)] or raws[:1]
    _, frames, labels, weights, groups, _ = zip(*raws)
    y = pd.concat(labels, ignore_index=True)
    ids = None if groups[0] is None else joined(list(groups))
    return RawPartition(0, joined(list(frames)), y, np.concatenate(weights), ids, mismatch)


class TableStatistics(NamedTuple):
    """What the first reading finds."""

    totals: pd.DataFrame  # by label: its `rows` and their `weight`
    some: RawPartition

    @property
    def most_rows(self) -> int:
        """How many rows of each class the sample may hold."""
        affordable = SAMPLE_CELLS // max(1, self.some.X.shape[1] * len(self.totals))
        return min(ENOUGH_ROWS, affordable)

    @property
    def is_small(self) -> bool:
        """Whether the sample would be the whole table."""
        return bool((self.totals["rows"] <= self.most_rows).all())


def _statistics(n_partitions: int, raw: RawPartition) -> TableStatistics:
    codes, labels = pd.factorize(raw.y)
    if len(labels) > MAX_CLASSES:
        encode_labels(raw.y.to_numpy(), raw.y.name)  # refuses it, by name
    sums = {"rows": np.bincount(codes), "weight": np.bincount(codes, raw.weights)}
    cells = TYPING_CELLS // (n_partitions * max(1, raw.X.shape[1] * len(labels)))
    order = np.random.default_rng(raw.number).permutation(len(codes))
    chosen = [order[codes[order] == k][: max(cells, 5)] for k in range(len(labels))]
    return TableStatistics(
        pd.DataFrame(sums, labels), raw.take(np.concatenate([order[:0], *chosen]))
    )


def _merged_statistics(found: list[TableStatistics]) -> TableStatistics:
    totals = [statistics.totals for statistics in found if len(statistics.totals)] or [
        found[0].totals
    ]
    summed = pd.concat(totals).groupby(level=0, sort=False).sum()
    return TableStatistics(summed, all_of([statistics.some for statistics in found]))


def table_statistics(raws: PerPartition) -> TableStatistics:
    """The first reading."""
    statistics = raws.map(_statistics, len(raws.sources)).merged(_merged_statistics)
    for name, (differ, total) in zip(("y", "sample_weight", "groups"), statistics.some.mismatch):
        if differ and not total:
            raise _misaligned(name)
    return statistics


def with_weights(name: str, unit: float, raw: RawPartition) -> RawPartition:
    """`raw`, weighted by one of its columns, divided by `unit`."""
    weights = pd.to_numeric(raw.X[name].astype(object)).to_numpy(float) / unit
    return _checked([raw.number, raw.X, raw.y.set_axis(raw.X.index), weights, raw.groups])


def with_groups(names: list[str], copies: bool, raw: RawPartition) -> RawPartition:
    """`raw`, grouped by some of its columns or, if `copies`, by a hash of them all."""
    ids = raw.X[names]
    ids = pd.util.hash_pandas_object(ids, index=False).to_frame() if copies else ids
    return raw._replace(groups=ids)


MAX_PARTITIONED_LEVELS = 1_000_000


def _level_counts(names: list[str], raw: RawPartition) -> dict[str, pd.Series]:
    counts = {}
    for name in names:
        positions, texts = distinct_texts(raw.X[name])
        rows = np.bincount(positions + 1, minlength=len(texts) + 1)[1:]
        counts[name] = pd.Series(rows, pd.Index(texts, dtype=object))
    return counts


def _all_counts(found: list[dict[str, pd.Series]]) -> dict[str, pd.Series]:
    counts = {}
    for name in found[0]:
        summed = pd.concat([result[name] for result in found]).groupby(level=0, sort=False).sum()
        counts[name] = summed.drop("", errors="ignore")
        if len(counts[name]) > MAX_PARTITIONED_LEVELS:
            raise ValueError(
                f"Column {name!r} has over {MAX_PARTITIONED_LEVELS:,} levels, the limit for a fit "
                "on partitions. It is probably an id: drop it (`drop=`)."
            )
    return counts


N_GROUPS = 2**22


@dataclass
class TypedPartition:
    """Typed rows. The columns' levels are long, so they are not in here."""

    values: list[Array]
    y: Array  # class numbers
    weights: Array
    cross_folds: Array
    drawn: Array  # 1 for a row of the sample, 2 if it is in the fair sample too
    groups: Array  # empty, if there are none
    checksum: int = 0

    def take(self, rows: Array) -> "TypedPartition":
        values = [cells[rows] for cells in self.values]
        groups = self.groups[rows] if len(self.groups) else self.groups
        per_row = self.y[rows], self.weights[rows], self.cross_folds[rows], self.drawn[rows]
        return TypedPartition(values, *per_row, groups, self.checksum)

    def table(self, columns: list[Column]) -> Table:
        return Table(columns, self.values, lean=True)

    def __sizeof__(self) -> int:  # Dask spills by this
        arrays = [*self.values, self.y, self.weights, self.cross_folds, self.drawn, self.groups]
        return sum(array.nbytes for array in arrays)


def _mixed(*numbers: Any) -> Array:
    """One well-stirred 64-bit number per row, from several."""
    mixed = np.zeros(len(numbers[0]), np.uint64)
    for column in numbers:
        mixed = pd.util.hash_array(mixed ^ np.asarray(column).astype(np.uint64))
    return mixed


def id_hashes(ids: pd.Series, otherwise: Array) -> Array:
    """A number per row that depends on its id alone. A row with no id gets its `otherwise`."""
    positions, texts = id_texts(ids)
    spelt = np.where(pd.isna(texts), "", texts)
    return np.where((spelt == "")[positions], otherwise, pd.util.hash_array(spelt)[positions])


def _typed(
    columns: list[Column], classes: Array, rates: Array, seed: int, raw: RawPartition
) -> TypedPartition:
    with reading_as_in_a_fit():
        table = Table.read(raw.X, columns, lean=True)
    y = pd.Index(classes).get_indexer(raw.y).astype(np.uint8)
    hashes = row_hashes(table)
    luck = _mixed(
        hashes, pd.Series(hashes).groupby(hashes, sort=False).cumcount(), raw.number, seed
    )
    chance = luck / 2**64
    drawn = np.add(chance <= rates[y], chance <= rates.min(), dtype=np.uint8)
    owners = luck if raw.groups is None else id_hashes(raw.groups.iloc[:, 0], luck)
    groups = (owners % np.uint64(N_GROUPS)).astype(np.int32)
    cross_folds = (groups % CROSS_FOLDS).astype(np.uint8)
    checksum = int(_mixed(hashes, y, raw.weights.view(np.uint64)).sum())
    given = np.empty(0, np.int32) if raw.groups is None else groups
    return TypedPartition(table.values, y, raw.weights, cross_folds, drawn, given, checksum)


def _drawn(partition: TypedPartition) -> TypedPartition:
    return partition.take(np.flatnonzero(partition.drawn))


def _concatenated(partitions: list[TypedPartition]) -> TypedPartition:
    checksum = sum(partition.checksum for partition in partitions) % 2**64
    filled = [partition for partition in partitions if len(partition.y)] or partitions[:1]
    values = list(map(np.concatenate, zip(*(partition.values for partition in filled))))
    per_row = [
        (partition.y, partition.weights, partition.cross_folds, partition.drawn, partition.groups)
        for partition in filled
    ]
    y, weights, cross_folds, drawn, groups = map(np.concatenate, zip(*per_row))
    return TypedPartition(values, y, weights, cross_folds, drawn, groups, checksum)


@dataclass
class DistributedTable:
    """A typed table that the workers hold, and what the client knows of it."""

    partitions: PerPartition
    columns: list[Column]
    totals: pd.DataFrame  # by class number: its `rows` and their `weight`
    drawn: TypedPartition  # the sample
    lone_rows: dict[int, int]  # by category: how many rows have a level of their own

    @staticmethod
    def read(
        raws: PerPartition,
        statistics: TableStatistics,
        columns: list[Column],
        classes: Array,
        seed: int,
    ) -> "DistributedTable":
        """The second and third readings. `columns` are the types of the sampled rows."""
        if statistics.some.groups is not None and statistics.some.groups.shape[1] > 1:
            raise ValueError(
                "A fit on partitions takes one column of groups, and cannot link rows through "
                "several. Give the one that matters most, or link them beforehand."
            )
        columns = list(columns)
        coded = {column.name: j for j, column in enumerate(columns) if column.kind == "category"}
        coded = {name: j for name, j in coded.items() if not columns[j].presence}
        counts = raws.map(_level_counts, list(coded)).merged(_all_counts) if coded else {}
        for name, j in coded.items():
            columns[j] = replace(columns[j], levels=sorted(counts[name].index))
        totals = statistics.totals.reindex(classes).reset_index(drop=True)
        rates = (statistics.most_rows / totals["rows"].to_numpy()).clip(max=1)
        partitions = raws.map(_typed, columns, classes, rates, seed).kept()
        lone_rows = {j: int((counts[name] == 1).sum()) for name, j in coded.items()}
        return DistributedTable(
            partitions, columns, totals, partitions.map(_drawn).merged(_concatenated), lone_rows
        )

    def sample(self, fair: bool = False) -> Dataset:
        """The rows that were drawn: enough of each class or, if `fair`, all at one rate."""
        rows = self.drawn.take(np.flatnonzero(self.drawn.drawn == 2)) if fair else self.drawn
        groups = pd.factorize(rows.groups)[0] if len(rows.groups) else None
        y = rows.y.astype(np.intp)
        return Dataset(rows.table(self.columns), y, len(self.totals), rows.weights, groups)

    @property
    def fingerprint(self) -> str:
        """16 hexadecimal digits that stand for all the labelled rows."""
        names = [(column.name, column.levels) for column in self.columns]
        return hashlib.sha256(ascii([self.drawn.checksum, names]).encode()).hexdigest()[:16]
