"""Fit and judge a folder of Parquet files on a cluster, each file a partition.

A first pass settles what no one file can: the usual spelling of each label, whether a column of
text holds numbers, and the mean of the sampling weights. A copy is judged without a fifth of the
rows, or of the groups, or without the latest fifth.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from kddnb._runtime import Array
from kddnb.data.dataset import Dataset
from kddnb.data.target import MAX_CLASSES, encode_labels
from kddnb.data.warnings import (
    collecting_warnings,
)
from kddnb.deploy.distributed_table import id_hashes
from kddnb.deploy.judging import new_rows
from kddnb.deploy.labelled_files import (
    FileRoles,
    LabelledTable,
    check_times,
    feature_kinds,
    labelled_in,
    read_weights,
    role_kinds,
)
from kddnb.deploy.partitions import PerPartition, joined
from kddnb.io.header import Options
from kddnb.io.labels import read_ids, tidy_labels
from kddnb.io.parquet import Parquet
from kddnb.io.reading import TableFile
from kddnb.io.sources import require
from kddnb.model_selection.evaluation import score_table
from kddnb.model_selection.holdout import HeldOut, rows_tested

_HELD_CELLS = 20_000_000  # the most that the client takes, to judge a model or to report on it
_HELD_ROWS = 200_000


def _n_rows(file: Path) -> int:
    return require("pyarrow.parquet", "parquet").read_metadata(file).num_rows


def outgrows_memory(file: TableFile) -> bool:
    """Whether `file` is a folder that would fill half of the memory, and Dask is installed."""
    if not isinstance(file.source, Parquet) or len(file.source.files) < 2:
        return False
    try:
        size = 8 * len(file.names) * sum(map(_n_rows, file.source.files))
    except (OSError, ValueError):  # reading will name the damage
        return False
    if size < 2**29 or find_spec("distributed") is None:
        return False
    return size > require("distributed.system", "dask").MEMORY_LIMIT / 2


class _Look(NamedTuple):
    labels: Counter[Any]  # rows, by their label as it is written
    weights: Counter[Any]
    kinds: set[tuple[str, str]]  # each way that a column was read
    habits: dict[str, Any]
    weighed: int  # labelled rows with a weight above 0


@dataclass(frozen=True)
class _Reader:
    folder: Path
    options: Options
    roles: FileRoles
    kinds: dict[str, str | None]
    habits: dict[str, Any] | None = None

    def read(self, part: Path) -> tuple[pd.DataFrame, TableFile]:
        file = TableFile(self.folder, replace(self.options, part=part), self.habits)
        return file.read(*role_kinds(self.roles, self.kinds)), file


def _look(reader: _Reader, source: list[Any]) -> _Look:
    frame, file = reader.read(source[1])
    frame = frame.assign(**{"": frame[reader.roles.target].astype(object)})
    weight = reader.roles.weight
    labelled = frame[frame[""].notna()]
    weights = read_weights(labelled[weight], file) if weight else np.ones(len(labelled))
    totals = pd.Series(weights).groupby(labelled[""].to_numpy()).agg(["size", "sum"])
    if len(totals) > 10 * MAX_CLASSES:
        encode_labels(tidy_labels(labelled[""]).dropna().to_numpy(), reader.roles.target)
    rows = Counter(totals["size"].to_dict() | {"": len(frame) - len(labelled)})
    kinds = {
        (name, "number" if frame[name].dtype.kind in "biuf" else frame[name].dtype.kind)
        for name in reader.kinds
        if frame[name].notna().any()
    }
    return _Look(
        rows, Counter(totals["sum"].to_dict()), kinds, file.habits, int((weights > 0).sum())
    )


def _one_look(looks: list[_Look]) -> _Look:
    labels, weights, kinds, habits, weighed = zip(*looks)
    first_met = {name: way for habit in reversed(habits) for name, way in habit.items()}
    all_kinds = set().union(*kinds)
    return _Look(
        sum(labels, Counter()), sum(weights, Counter()), all_kinds, first_met, sum(weighed)
    )


class _Part(NamedTuple):
    number: int
    frame: pd.DataFrame  # its labelled rows, with tidy labels
    chances: Array  # two draws from 0 to 1 for each row


def _part(reader: _Reader, labels: dict[Any, Any], unit: float, source: list[Any]) -> _Part:
    number, path = source
    frame, file = reader.read(path)
    roles, target = reader.roles, str(reader.roles.target)
    frame[target] = frame[target].astype(object).map(labels).astype(object)
    frame = frame[frame[target].notna()]
    if roles.weight:
        frame[roles.weight] = read_weights(frame[roles.weight], file) / unit
    if roles.time:
        check_times(frame[roles.time], file)
    return _Part(number, frame, np.random.default_rng(number).random((2, len(frame))))


def _arguments(
    roles: FileRoles, kinds: dict[str, str | None], names: list[str], part: _Part
) -> list[Any]:
    codes = {name: "category" for name in kinds if kinds[name] == "code"}
    X = part.frame.reindex(columns=names).astype(codes)
    X = X.assign(**{name: read_ids(X[name]) for name in roles.group})
    return [part.number, X, part.frame[roles.target].infer_objects(), None, None]


def _side(roles: FileRoles, cut: Any, copies: list[str], held: bool, part: _Part) -> _Part:
    """The rows that judge a copy of the model, if `held`, or else those that train it."""
    tests = [part.frame[roles.time].to_numpy() >= cut] if roles.time else []
    if roles.group:
        luck = (part.chances[0] * 2**32).astype(np.uint64)
        tests.append(id_hashes(read_ids(part.frame[roles.group[0]]), luck) // 2**22 % 5 == 0)
    elif copies and not tests:
        tests.append(pd.util.hash_pandas_object(part.frame[copies], index=False) % 5 == 0)
    passed = np.array(tests or [part.chances[0] < 0.2])
    chosen = passed.all(axis=0) if held else ~passed.any(axis=0)
    return _Part(part.number, part.frame[chosen], part.chances[:, chosen])


def _some(rate: float, part: _Part) -> pd.DataFrame:
    return part.frame[part.chances[1] < rate]


class Folder:
    """A folder of Parquet files that the workers of `scheduler` can open under the same path."""

    def __init__(self, file: TableFile, options: Options, roles: FileRoles, scheduler: Any) -> None:
        if not isinstance(file.source, Parquet):
            raise ValueError(
                f"`scheduler=` fits a folder of Parquet files, and {file.path} is not one."
            )
        self._file, self._roles = file, roles
        options = replace(options, expected=file.names)
        reader = _Reader(file.source.path.resolve(), options, roles, feature_kinds(file, roles))
        paths = TableFile(reader.folder, options).source.files  # type: ignore[union-attr]
        files = PerPartition(list(enumerate(filter(_has_rows, paths))), scheduler)
        if not files.sources:
            raise ValueError(f"{file.path} has no rows.")
        look = files.map(_look, reader).merged(_one_look)

        texts = [text for text, _ in look.labels.most_common() if text != ""]
        labels = tidy_labels(pd.Series(texts, texts, dtype=object)).dropna()
        if labels.empty:
            raise ValueError(f"No row of {file.path} has a label in {roles.target!r}.")
        sums = pd.DataFrame({"rows": pd.Series(look.labels), "weight": pd.Series(look.weights)})
        self.totals = sums.loc[labels.index].groupby(labels.infer_objects()).sum().fillna(0)
        self.unlabelled = look.labels.total() - int(self.totals["rows"].sum())
        self.habits = look.habits
        ways = Counter(name for name, _ in look.kinds)
        mixed = {name: "text" for name in ways if ways[name] > 1 and not reader.kinds[name]}
        self._kinds = reader.kinds | mixed
        unit = look.weights.total() / max(look.weighed, 1) if roles.sampling_weight else 1.0
        reader = replace(reader, kinds=self._kinds, habits=look.habits)
        self._parts = files.map(_part, reader, labels.to_dict(), unit or 1.0)

    def fit(self, ranker: Any, parts: PerPartition | None = None) -> Any:
        """Fit `ranker` on all the rows, or on `parts` of them."""
        names = [name for name in self._file.names if name != self._roles.target]
        return ranker.fit((parts or self._parts).map(_arguments, self._roles, self._kinds, names))

    def sample(self, parts: PerPartition | None = None, share: float = 1.0) -> LabelledTable:
        """A fair sample of all the rows, or of `parts` that hold about this `share` of them."""
        most = min(_HELD_ROWS, _HELD_CELLS // len(self._file.names))
        frame = (
            (parts or self._parts)
            .map(_some, most / share / self.totals["rows"].sum())
            .merged(joined)
        )
        roles = replace(self._roles, sampling_weight=None)  # they are scaled already
        return labelled_in(frame, frame[roles.target], self._file, roles, list(self._kinds))

    def hold_out(self, ranker: Any, fair: Dataset) -> tuple[HeldOut, LabelledTable] | None:
        """A copy's scores on rows that it never saw, and those rows. `fair` is of the `sample`."""
        ids = self._roles.group or ([] if fair.recurring else fair.linked_by[:1])
        roles, cut = replace(self._roles, time=fair.time_name or None, group=ids), None
        if roles.time:
            times = np.sort(fair.frame[roles.time].dropna().to_numpy())
            if not (times > times[0]).any():
                raise ValueError(
                    "Every row has the same time, so there are no later rows to test on."
                )
            cut = max(times[len(times) * 4 // 5], times[times > times[0]][0])
        copies = fair.features if fair.copies is not None and not ids else []
        side = partial(self._parts.map, _side, roles, cut, copies)
        later = self.sample(side(True), 0.04 if roles.time and roles.group else 0.2)
        positive = (later.y == ranker.pos_label_).to_numpy()
        earlier = self.sample(side(False), 0.8).y == ranker.pos_label_
        if positive.all() or not positive.any() or earlier.nunique() < 2:
            return None
        with collecting_warnings([]):  # the full fit gave them
            copy = self.fit(clone(ranker), side(False))
            scores = copy.model_.score_piece(later.X)[0]
        data = new_rows(ranker, later.X, later.y)
        words = rows_tested(replace(fair, linked_by=list(ids)), len(data.y))
        table = score_table(data, [np.arange(len(data.y))], scores[data.rows])
        return HeldOut(table, words, refitted=True), later


def _has_rows(file: Path) -> bool:
    try:
        return _n_rows(file) > 0
    except (OSError, ValueError):  # reading will name the damage
        return True
