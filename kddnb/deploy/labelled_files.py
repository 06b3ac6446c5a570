"""From a file to labelled rows, with the columns that their roles need.

A `Ranker` is given the columns that have roles too, with those roles as its settings. Text other
than a period is no time, because April sorts before March.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.data.columns import level_text
from kddnb.data.target import encode_labels, sampling_weights
from kddnb.data.times import PERIOD
from kddnb.io.labels import read_ids, tidy_labels
from kddnb.io.reading import TableFile, check_columns, read_labels, split_columns


@dataclass(frozen=True)
class FileRoles:
    """The roles of a file's columns, with those that only a report or a budget needs."""

    target: str | None = None
    labels: Path | None = None
    positive: str | None = None
    id: str | None = None
    group: Sequence[str] = ()
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    sampling_weight: str | None = None
    outcomes: Path | None = None
    delay: str | None = None
    per_day: bool = False
    entity: str | None = None
    worth: str | None = None
    by: Sequence[str] = ()
    keep: Sequence[str] = ()
    breakdown: Sequence[str] = ()

    def mentioned(self) -> list[str]:
        """Every name that may be a column."""
        lists = [*self.group, *self.drop, *(name for name in self.categorical if name != "all")]
        lists += [*self.breakdown, *(name for name in self.keep if name != "all")]
        single = [self.target, self.id, self.time, self.weight, self.sampling_weight]
        single += [self.entity, self.worth]
        return [*lists, *split_columns(lists), *filter(None, single)]

    def settings(self) -> dict[str, Any]:
        """These roles as settings of `Ranker`."""
        named = {self.id, self.time, *self.group}
        unused = [
            name for name in (*self.drop, *self.by, self.entity) if name not in {None, *named}
        ]
        lists = {
            "drop": unused,
            "group": self.group,
            "keep": self.keep,
            "categorical": self.categorical,
        }
        found: dict[str, Any] = {"id": self.id, "time": self.time, "delay": self.delay}
        found["sampling_weight" if self.sampling_weight else "weight"] = self.weight
        for key, names in lists.items():
            others = [name for name in dict.fromkeys(names) if name != self.target]
            found[key] = (
                "all" if others == ["all"] and key in ("keep", "categorical") else others or None
            )
        return found

    def not_features(self) -> list[str]:
        """The columns that a model may not learn from."""
        single = [self.entity, self.id, self.time, self.weight]
        return [*filter(None, single), *self.by, *self.drop, *self.group]

    def within(self, file: TableFile) -> "FileRoles":
        """These roles, with their lists of columns split, and each name as `file` spells it."""
        if (self.target is None) == (self.labels is None):
            raise ValueError("Say what to predict, with either `target=` or `labels=`.")
        if self.weight and self.sampling_weight and self.weight != self.sampling_weight:
            raise ValueError("Give either `weight=` or `sampling_weight=`.")
        if self.per_day and not self.time:
            raise ValueError("`per_day=` needs `time=`.")
        extra: dict[str, Any] = {}
        for key in ("target", "id", "time", "weight", "sampling_weight", "entity", "worth"):
            extra[key] = getattr(self, key) and file.spelling(getattr(self, key))
        extra["weight"] = extra["weight"] or extra["sampling_weight"] or file.source.weight
        for key in ("group", "drop", "keep", "categorical", "breakdown"):
            extra[key] = list(map(file.spelling, split_columns(getattr(self, key), file.names)))
        others = [
            extra["id"],
            extra["time"],
            extra["weight"],
            extra["entity"],
            extra["worth"],
            *extra["group"],
        ]
        if extra["target"] and extra["target"] in others:
            raise ValueError(f"The target {self.target!r} cannot have a second role.")
        return replace(self, **extra)


def _require(valid: Any, cells: pd.Series, file: TableFile, what: str) -> None:
    if not np.all(valid):
        row = int(np.argmin(valid))
        cell = "nothing" if pd.isna(cells.iloc[row]) else repr(level_text(cells.iloc[row]))
        raise ValueError(f"{file.place} {cells.index[row]}: {cells.name!r} has {cell}, not {what}.")


def read_weights(cells: pd.Series, file: TableFile) -> Array:
    """A column of `file` as weights."""
    weights = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float)
    _require(np.isfinite(weights) & (weights >= 0), cells, file, "a weight of 0 or more")
    return weights


def check_times(cells: pd.Series, file: TableFile) -> None:
    """Refuse a column of `file` that cannot date its rows."""
    _require(cells.notna(), cells, file, "a time")
    if cells.dtype.kind == "O":
        cells = cells.astype(object).map(level_text)
        _require(cells.str.fullmatch(PERIOD), cells, file, "a date or a number")


@dataclass
class LabelledTable:
    """The rows that have a label, ready for a model."""

    X: pd.DataFrame
    y: pd.Series
    weights: Array | None = None
    groups: pd.DataFrame | None = None
    unlabelled: int = 0
    review: pd.DataFrame | None = None  # any `time`, `day`, `entity` and `worth`, as they were read
    breakdown: pd.DataFrame | None = None


def _review(frame: pd.DataFrame, roles: FileRoles, file: TableFile) -> pd.DataFrame:
    names = {"time": roles.time, "day": roles.per_day and roles.time, "worth": roles.worth}
    review = pd.DataFrame({key: frame[name] for key, name in names.items() if name}, frame.index)
    if roles.entity:
        review["entity"] = read_ids(frame[roles.entity])
    if roles.worth:
        review["worth"] = pd.to_numeric(review["worth"].astype(object), errors="coerce")
        _require(np.isfinite(review["worth"]), frame[roles.worth], file, "what the row is worth")
    return review.reset_index(drop=True)


def role_kinds(
    roles: FileRoles, features: Mapping[str, str | None]
) -> tuple[dict[str, str], list[str]]:
    """What to ask `TableFile.read` for: the kinds that are known, and all the columns."""
    kinds = {name: kind for name, kind in features.items() if kind}
    kinds |= dict.fromkeys(filter(None, [roles.target, roles.entity, *roles.group]), "text")
    if roles.id and roles.id != roles.time:
        kinds[roles.id] = "text"
    numbers = filter(None, [roles.time, roles.weight, roles.worth])
    return kinds, [*features, *kinds, *numbers, *roles.breakdown]


def read_labelled(
    file: TableFile, roles: FileRoles, features: Mapping[str, str | None]
) -> LabelledTable:
    """Read the `features`, each of the kind given (None to find it out), and the other roles."""
    frame = file.read(*role_kinds(roles, features))
    texts = frame[roles.target] if roles.labels is None else read_labels(roles.labels, len(frame))
    y = tidy_labels(texts).set_axis(frame.index)
    if y.isna().all():
        raise ValueError(f"No row of {file.path} has a label in {y.name!r}.")
    return labelled_in(frame, y, file, roles, list(features))


def labelled_in(
    frame: pd.DataFrame, y: pd.Series, file: TableFile, roles: FileRoles, features: list[str]
) -> LabelledTable:
    """The labelled rows among some rows of `file`, whose labels `y` are tidy."""
    if not (known := y.notna()).all():
        frame, y = frame[known], y[known]
    weights = read_weights(frame[roles.weight], file) if roles.weight else None
    if roles.time:
        check_times(frame[roles.time], file)
    aside = {name: frame.get(name, np.nan) for name in roles.not_features() if name != roles.target}
    X = frame[features].assign(**{n: reason for n, reason in aside.items() if n not in features})
    return LabelledTable(
        X=X[[name for name in file.names if name in X]].reset_index(drop=True),
        y=y.infer_objects().reset_index(drop=True),
        weights=sampling_weights(weights) if roles.sampling_weight else weights,
        groups=frame[list(roles.group)].apply(read_ids) if roles.group else None,
        review=_review(frame, roles, file),
        breakdown=frame[list(roles.breakdown)],
        unlabelled=int((~known).sum()),
    )


def feature_kinds(file: TableFile, roles: FileRoles) -> dict[str, str | None]:
    """The columns to learn from: "code" for those that are categorical, else None."""
    everything = roles.categorical == ["all"] and "all" not in file.names
    codes = set(file.names if everything else roles.categorical)
    others = [roles.target, *roles.not_features()]
    check_columns(file, [*filter(None, others), *sorted(codes)])
    features = {n: "code" if n in codes else None for n in file.names if n not in set(others)}
    if not features:
        raise ValueError(f"{file.path} has no columns left to learn from.")
    return features


def training_table(file: TableFile, roles: FileRoles) -> LabelledTable:
    """The labelled rows of an opened table, whose spelling the `roles` already have."""
    features = feature_kinds(file, roles)
    labelled = read_labelled(file, roles, features)
    if labelled.unlabelled and labelled.y.nunique() == 1:
        raise ValueError(
            f"The target {labelled.y.name!r} has one class only ({level_text(labelled.y[0])}), and "
            f"no label in {labelled.unlabelled:,} rows. If those are the other class, fill them in."
        )
    encode_labels(labelled.y.to_numpy(), labelled.y.name)  # refuses an amount, an id or one class
    labelled.X = labelled.X.astype({name: "category" for name in features if features[name]})
    return labelled
