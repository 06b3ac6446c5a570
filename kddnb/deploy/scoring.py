"""Score a file of any length, a block at a time, with the model's types.

A model remembers its training file's habits, and the order of its columns if it had no header.
Drift is judged on the whole file, by adding up a tally for each block, since every block of a
sorted file would seem to have moved. Levels that differ only by width, curly quotes or a final stop
may or may not be one level, so they get a note and are not merged.
"""

import unicodedata
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.drift import warn_of_drift
from kddnb.additive.fitted import Model
from kddnb.additive.reasons import model_reasons, reason_names
from kddnb.data.columns import Column, distinct_texts
from kddnb.io.header import Options, note
from kddnb.io.reading import FilePath, TableFile, habits_of, kind_of

_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def _look(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_STRAIGHT).casefold().rstrip(".")


def _looks(column: Column) -> dict[str, str]:
    """The first level with each look. Among very many levels, some look alike by chance."""
    levels = column.levels if len(column.levels) <= 300 else []
    return {_look(level): level for level in reversed(levels)}


def note_split_levels(columns: Iterable[Column]) -> None:
    """Name a pair of levels that look alike, in each column that has one."""
    for column in columns:
        if looks := _looks(column):
            for level in [level for level in column.levels if looks[_look(level)] != level][:1]:
                note(
                    f"Column {column.name!r} has both {looks[_look(level)]!r} and {level!r}. "
                    "They count as two levels: spell them alike if they are one."
                )


def note_respelt_levels(columns: Iterable[Column], X: pd.DataFrame) -> None:
    """Name a new level that looks like a known one, in each column of `X` that has one."""
    for column in columns:
        if looks := _looks(column):
            texts = sorted(distinct_texts(X[column.name])[1])
            words = [text for text in texts if column.read_one(text) > len(column.levels)]
            for text in [text for text in words if _look(text) in looks][:1]:
                note(
                    f"Column {column.name!r} has a level that is spelt differently from training "
                    f"(such as {text!r} for {looks[_look(text)]!r}), and so is scored as unseen."
                )


def remember(file: TableFile, target: str | None) -> dict[str, Any]:
    """What `open_like` needs to know of a training file."""
    order = file.names if file.source.layout.header is None else None
    return {"habits": file.habits, "order": order, "target": target}


def recall(model: Model, key: str, kind: type) -> Any:
    """An entry of a model's metadata, if it is there and of the right `kind`."""
    value = model.metadata.get(key)
    return value if isinstance(value, kind) else None


def model_kinds(model: Model) -> dict[str, str]:
    """How to convert each column that `model` needs."""
    needed = [model.columns[j] for j in sorted(model.profile.spreads)]
    return {column.name: kind_of(column) for column in needed}


def open_like(model: Model, path: FilePath, options: Options) -> tuple[TableFile, Options]:
    """Open a file as the model's training file was read. Also returns the options that do so."""
    options = replace(options, expected=[*(c.name for c in model.columns), *options.expected])
    habits = recall(model, "habits", dict) or habits_of(model.columns)
    order = recall(model, "order", list)
    if order is None or options.names is not None:
        return TableFile(path, options, habits), options
    with warnings.catch_warnings(action="ignore"):  # the second opening gives them
        file = TableFile(path, options, habits)
    if file.source.layout.header is None:
        target = recall(model, "target", str)
        if len(file.names) == len(order) - 1 and target in order:
            note(f"{path} has one column fewer than in training: taking it to be {target!r}.")
            order = [name for name in order if name != target]
        if len(file.names) != len(order):
            raise ValueError(
                f"{path} has no header and {len(file.names)} columns, but the training file had "
                f"{len(order)}. Say which they are with `names=`."
            )
        options = replace(options, names=order)
    return TableFile(path, options, habits), options


def output_names(copy: Sequence[str], ours: Sequence[str]) -> Mapping[str, str]:
    """New names for those of the copied columns that clash with `ours`."""
    taken = {name.lower() for name in (*copy, *ours)}
    renamed = {}
    for name in copy:
        if name.lower() in ours:
            new = f"input_{name}"
            while new.lower() in taken:
                new = f"input_{new}"
            renamed[name] = new
            note(f"The column {name!r} is written as {new!r}.")
    return renamed


def _first_unreadable(model: Model, X: pd.DataFrame, place: str) -> str:
    """Where the first row of `X` that `model` cannot read is, and what is wrong with it."""

    def fault(last: int) -> str:
        try:
            with warnings.catch_warnings(action="ignore"):
                model.read(X.iloc[: last + 1])
        except ValueError as error:
            return f"{place} {X.index[last]}: {error}"
        return ""

    return fault(bisect_left(range(len(X) - 1), True, key=lambda last: bool(fault(last))))


Part = tuple[pd.DataFrame, Array]  # scores, and the tally of their rows


def scored(
    model: Model,
    file: TableFile,
    copy: Sequence[str] = (),
    n_reasons: int = 0,
    direction: str = "both",
    worth: str | None = None,
) -> Iterator[Part]:
    """The columns in `copy`, the `score` and any reasons, a block of `file` at a time.

    The column `worth`, times the score, is the `expected_value`.
    """
    why = reason_names(n_reasons, direction)
    valued = ["expected_value"] if worth else []
    kinds = ({worth: "number"} if worth else {}) | model_kinds(model)
    points = ["points"] if model.preset == "card" else []
    renamed = output_names(copy, ["row", "score", "rank", "decile", *why, *valued, *points])
    for X, copied in file.chunks(kinds, copy):
        try:
            scores, tally = model.score_piece(X)
        except ValueError as error:
            raise ValueError(_first_unreadable(model, X, file.place) or error) from error
        note_respelt_levels(model.scoring_columns, X)
        piece = copied.rename(columns=renamed)
        if points:
            from kddnb.additive.scorecard import total_points  # slow to import

            piece["points"] = total_points(model.additive.log_odds(model.read(X)))
        piece["score"] = scores
        if worth:
            from kddnb.metrics.decisions import check_worth  # imports scikit-learn, slowly

            piece["expected_value"] = scores * check_worth(X[worth], len(X))
        if why:
            piece = piece.assign(**model_reasons(model, X, n_reasons, direction))
        yield piece, tally


def watching_drift(model: Model, parts: Iterable[Part]) -> Iterator[pd.DataFrame]:
    """The scores of `parts`. After the last, warn of the columns that have moved."""
    total = None
    for piece, tally in parts:
        total = tally if total is None else total + tally
        yield piece
    if total is not None:
        warn_of_drift(model, total)
