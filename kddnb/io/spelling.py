"""Convert a file's text to numbers and dates, by the rules of `kddnb.data.spelling`.

An ambiguous cell takes the first answer among: the user's option; what was decided for earlier rows
of its column; evidence in its column; evidence in other columns; and the habit of the model's
training file, or of comma- separated files. With none, or if a cell contradicts the answer, reading
stops and asks.

Whole numbers past 2**53 stay text unless all fit an int64.
Times are cut to the microsecond, so that a column can hold the year 9999.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from kddnb._runtime import Array
from kddnb.data.columns import level_text, level_value
from kddnb.data.spelling import (
    MISSING_WORDS,
    evidence,
    figure_kind,
    is_figure,
    is_missing_word,
    readings,
)

_ASK = {"number": '`decimal="."` or `decimal=","`', "date": "`day_first=True` or `day_first=False`"}


def tidy(text: str) -> str:
    """`text` without stray spaces, and with one spelling of each accent and of the space."""
    return text.strip() if text.isascii() else level_text(text)


class Cells:
    """A column as its distinct texts, with each row's position among them (-1 if empty)."""

    def __init__(self, column: pd.Series) -> None:
        self.name = str(column.name)
        self.lines = column.index
        self.positions, distinct = pd.factorize(column)
        self.values = distinct.tolist()
        self.texts = [tidy(v) if isinstance(v, str) else level_text(v) for v in self.values]
        self.readings: dict[Any, Array] = {}

    def read_as(self, kind: str) -> None:
        """Read each text by both conventions. A cell that was no text has only one meaning."""
        self.readings = readings(self.texts, kind)
        first, second = self.readings.values()
        typed = np.array([not isinstance(value, str) for value in self.values], bool)
        second[typed] = first[typed]

    def evidence(self) -> list[Any]:
        """The conventions that only some texts follow, best supported first."""
        return evidence(self.readings)

    def first(self, chosen: Array) -> str:
        """The line and text of the first row that holds one of the `chosen` texts."""
        row = np.append(chosen, False)[self.positions].argmax()
        return f"{self.lines[row]}: {self.texts[self.positions[row]]!r} in column {self.name!r}"

    def spread(self, values: pd.Series) -> pd.Series:
        """A value for each row, from a value for each distinct text."""
        return values.reindex(self.positions).set_axis(self.lines)


def are_padded_ids(texts: Sequence[str]) -> bool:
    """Whether `texts` are digits whose leading zeros matter, as those of months or hours do not."""
    if not all(text.isdigit() or text.lower() in MISSING_WORDS for text in texts):
        return False
    given = set(filter(str.isdigit, texts))
    if not (padded := [text for text in given if text[0] == "0" and len(text) > 1]):
        return False
    return max(map(len, padded)) > 2 or len({text.lstrip("0") for text in given}) < len(given)


def guess_kind(cells: Cells, strictly: bool = False) -> str:
    """Whether `cells` are a "number", a "date" or "text". If `strictly`, one word makes text."""
    sample = [text for text in cells.texts[:200] if text]
    if sum(map(is_figure, sample)) < max(1, (~is_missing_word(sample)).sum() / 4):
        return "text"
    rows = np.bincount(cells.positions + 1, minlength=len(cells.texts) + 1)[1:]
    if are_padded_ids(cells.texts) or not (kind := figure_kind(cells.texts, rows, strictly)):
        return "text"
    cells.read_as(kind)
    return kind


def _text(texts: Any) -> pd.Series:
    return pd.Series([text or np.nan for text in texts], dtype=object).infer_objects()


def _numbers(spelt: Array, complete: bool) -> pd.Series:
    values = np.array([np.nan if text is None else float(text) for text in spelt])
    whole = all(text is None or text.lstrip("-").isdigit() for text in spelt)
    if whole and complete and (np.abs(values) < 2**63).all():
        return pd.Series([level_value(text) for text in spelt], dtype=np.int64)
    return _text(spelt) if whole and (np.abs(values) >= 2**53).any() else pd.Series(values)


def _dates(spelt: Array) -> pd.Series:
    texts = pd.Series([text and text.replace("UTC", "Z") for text in spelt], dtype=object)
    texts = texts.str.replace(r"(?<=\.\d{6})\d+", "", regex=True)  # nanoseconds end in 2262
    times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    return times.dt.tz_convert(None).dt.as_unit("us")


def _plain(cells: Cells) -> pd.Series:
    """Text, unless every cell says true or false."""
    truths = [{"true": True, "false": False}.get(text.lower()) for text in cells.texts[:20]]
    if not truths or None in truths or len(cells.texts) > 20:
        return cells.spread(_text(cells.texts))
    return cells.spread(pd.Series(truths, dtype=float if (cells.positions < 0).any() else bool))


@dataclass
class Converter:
    """Turns one file's text columns into values. Its dictionaries map a kind to a convention."""

    place: str  # such as "bills.csv, line"
    told: dict[str, Any] = field(default_factory=dict)
    habits: dict[str, Any] = field(default_factory=dict)
    seen: dict[str, Any] = field(default_factory=dict)
    respelt: set[str] = field(default_factory=set)  # the kinds that were not written as Python does
    _chosen: dict[str, Any] = field(default_factory=dict)

    def __call__(self, frame: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
        """`frame`, whose index is its line numbers, with every text column converted."""
        columns = []
        for name, dtype in frame.dtypes.items():
            known = kinds.get(name)
            is_parsed = isinstance(dtype, np.dtype) and dtype.kind != "O"
            is_parsed |= isinstance(dtype, pd.PeriodDtype | pd.DatetimeTZDtype)
            is_parsed |= dtype == np.dtype(object) and infer_dtype(frame[name]) == "time"
            stays = is_parsed or (dtype.name == "category" and known is None)
            if stays and known in (None, "number", "date"):
                continue
            cells = Cells(frame[name])
            if known is None or known == "code":
                kind = guess_kind(cells, strictly=known == "code")
            elif (kind := known.removesuffix(" code")) != "text":
                cells.read_as(kind)
            if kind != "text" and len(ways := cells.evidence()) == 1:
                self.seen.setdefault(kind, ways[0])
            columns.append((cells, kind))
        done = {c.name: self._convert(c, kind, kinds.get(c.name)) for c, kind in columns}
        return pd.DataFrame(dict(frame.items()) | done, copy=False) if done else frame

    def _convert(self, cells: Cells, kind: str, known: str | None) -> pd.Series:
        if kind == "text":
            return _plain(cells) if known is None else cells.spread(_text(cells.texts))
        spelt = self._reading(cells, kind)
        if any(figure and figure != text for figure, text in zip(spelt, cells.texts)):
            self.respelt.add(kind)
        if not str(known).endswith("code"):
            complete = (cells.positions >= 0).all()
            values = _dates(spelt) if kind == "date" else _numbers(spelt, complete)
            if is_missing_word([cells.texts[i] for i in np.flatnonzero(values.isna())]).all():
                return cells.spread(values)
            # These stay text, in which 1.234 could later be taken for a thousand.
            spelt = np.array(
                [text and re.sub(r"^-?\d+\.\d{3}$", r"\g<0>0", text) for text in spelt], object
            )
        return cells.spread(_text(figure or text for figure, text in zip(spelt, cells.texts)))

    def _reading(self, cells: Cells, kind: str) -> Array:
        one, other = cells.readings.values()
        if not (differ := one != other).any():
            return one
        answers = [self.told.get(kind), self._chosen.get(cells.name), *cells.evidence()]
        answers += [self.seen.get(kind), self.habits.get(kind)]
        way = next((answer for answer in answers if answer in cells.readings), None)
        if way is None:
            fault = f"{cells.first(differ)} can be read two ways. Pass"
        elif (unread := differ & pd.isna(cells.readings[way])).any():
            fault = f"{cells.first(unread)} is not written like the other {kind}s. Mend it, or pass"
        else:
            self._chosen[cells.name] = way
            return cells.readings[way]
        raise ValueError(f"{self.place} {fault} {_ASK[kind]}.")
