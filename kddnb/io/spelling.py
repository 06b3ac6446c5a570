"""Numbers and dates as people write them, such as 1.234,5 and 25/12/2009.

A wrong guess raises no error, so each distinct cell is read by both conventions. Equal readings are
neutral, a single one is evidence, and two that differ are ambiguous. An ambiguous cell takes the
first answer among: the user's option; what was decided for earlier rows of its column; evidence in
its column; evidence in other columns; and the habit of the model's training file, or of comma-
separated files. With none, or if a cell contradicts the answer, reading stops and asks.

Two-digit years run from 1969 to 2068. Whole numbers past 2**53 stay text unless all fit an int64.
Times are cut to the microsecond, so that a column can hold the year 9999.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.data.columns import is_missing_word, level_text, level_value

_DIGITS = {
    decimal: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{decimal}](\d*))?([eE][+-]?\d{{1,3}})?",
        re.A,
    )
    for decimal, other in (".,", ",.")
}
_DRESSED = re.compile(r"([-+(]?) ?[$€£¥₹]? ?(-?)([\d.,](?:.*[\d.])?) ?([$€£¥₹%]?) ?([-)]?)", re.A)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}


def read_number(text: str, decimal: str) -> str | None:
    """`text` spelt as Python spells numbers, if it is one when `decimal` is the decimal mark."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    dressed = _DRESSED.fullmatch(text)
    if not dressed:
        return text if text.lower().lstrip("+-") in ("inf", "infinity") else None
    before, inner, body, unit, after = dressed.groups()
    sign, digits = _SIGNS.get(before + inner + after), _DIGITS[decimal].fullmatch(body)
    if sign is None or not digits or not (digits[1] or digits[2]) or decimal in digits[1]:
        return None
    whole = digits[1] if digits[1].isdigit() else re.sub(r"\D", "", digits[1])
    power = f"e{int((digits[3] or 'e0')[1:]) - 2}" if unit == "%" else digits[3] or ""
    return sign + whole + (f".{digits[2]}" if digits[2] else "") + power


_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[\d:.]* ?(Z|UTC|[+-][\d:]+)?)?", re.A)
_DATE = re.compile(
    r"(\d{4}|\d\d?|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9})[.,]?\2 ?(\d{4}|\d\d?)"
    r"(?:(?:,? |T)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?)?",
    re.A | re.I,
)
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i for i, name in enumerate(_NAMES.split(), 1) for n in (3, 4, 9)}


def read_date(text: str, day_first: bool) -> str | None:
    """`text` in ISO 8601, if it is a date when the day comes first (or does not)."""
    if _ISO.fullmatch(text):
        return text
    if not (match := _DATE.fullmatch(text)):
        return None
    day, mark, month, year = match.groups()[:4]
    named = day.isalpha() or month.isalpha()
    is_short = mark != "/" and len(year) == 2 and len(day + month) < 4
    if not named and (mark == " " or is_short):
        return None  # more like a version or a part number
    if len(day) == 4 and day.isdigit():
        day, year = year, day
    elif day.isalpha() or not (named or day_first or mark == "."):
        day, month = month, day
    if len(year) == 1 or len(day) > 2:
        return None
    hour, minute, second = (int(match[i] or 0) for i in (5, 6, 7))
    if match[8]:
        hour = hour % 12 + (12 if match[8].lower() == "pm" else 0)
    full_year = int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100
    try:
        month_number = _MONTHS.get(month.lower()) or int(month)
        when = datetime(full_year, month_number, int(day), hour, minute, second)
    except ValueError:
        return None
    return when.isoformat(" ").removesuffix(" 00:00:00")


def is_figure(text: str) -> bool:
    """Whether `text` is a number or a date by any convention."""
    number = read_number(text, ".") or read_number(text, ",")
    return bool(number or read_date(text, True) or read_date(text, False))


_READERS: dict[str, Any] = {"number": (read_number, ".,"), "date": (read_date, (True, False))}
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

    def read_as(self, kind: str) -> Array:
        """Read each text by both conventions. Returns whether either can."""
        reader, conventions = _READERS[kind]
        for way in conventions:
            ways = (way if isinstance(value, str) else conventions[0] for value in self.values)
            self.readings[way] = np.array(list(map(reader, self.texts, ways)), dtype=object)
        return pd.notna(self.readings[conventions[0]]) | pd.notna(self.readings[conventions[1]])

    def evidence(self) -> list[Any]:
        """The conventions that can read a text which the other cannot, best supported first."""
        by_both = np.all([pd.notna(read) for read in self.readings.values()], axis=0)
        votes = {way: pd.notna(read[~by_both]).sum() for way, read in self.readings.items()}
        return sorted((way for way in votes if votes[way]), key=lambda way: -votes[way])

    def first(self, chosen: Array) -> str:
        """The line and text of the first row that holds one of the `chosen` texts."""
        row = np.append(chosen, False)[self.positions].argmax()
        return f"{self.lines[row]}: {self.texts[self.positions[row]]!r} in column {self.name!r}"

    def spread(self, values: pd.Series) -> pd.Series:
        """A value for each row, from a value for each distinct text."""
        return values.reindex(self.positions).set_axis(self.lines)


def are_padded_ids(texts: Sequence[str]) -> bool:
    """Whether `texts` are digits, some with a leading zero, and no two alike."""
    padded = all(map(str.isdigit, texts)) and any(t[0] == "0" and len(t) > 1 for t in texts)
    return padded and len(set(texts)) == len(texts) > 2


def guess_kind(cells: Cells, strictly: bool = False) -> str:
    """Whether `cells` are a "number", a "date" or "text". If `strictly`, one word makes text."""
    sample = [text for text in cells.texts[:200] if text]
    if sum(map(is_figure, sample)) < max(1, (~is_missing_word(sample)).sum() / 4):
        return "text"
    if len(cells.texts) == len(cells.positions) and are_padded_ids(cells.texts):
        return "text"
    given = ~is_missing_word(cells.texts)
    rows = np.bincount(cells.positions + 1, minlength=len(given) + 1)[1:]
    for kind, (reader, conventions) in _READERS.items():
        if any(reader(text, way) for text in sample for way in conventions):
            read = cells.read_as(kind)
            few_words = (given & ~read).sum() <= 3 or rows[read].sum() >= 0.9 * rows[given].sum()
            mostly = read.sum() > 20 and few_words
            if not (given & ~read).any() or (mostly and not strictly):
                return kind
            cells.readings.clear()
    return "text"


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
    _chosen: dict[str, Any] = field(default_factory=dict)

    def __call__(self, frame: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
        """`frame`, whose index is its line numbers, with every text column converted."""
        columns = []
        for name, dtype in frame.dtypes.items():
            known = kinds.get(name)
            is_parsed = isinstance(dtype, np.dtype) and dtype.kind != "O"
            stays = is_parsed or (dtype.name == "category" and known is None)
            if stays and known in (None, "number", "date"):
                continue
            cells = Cells(frame[name])
            if known is None or known == "code":
                kind = guess_kind(cells, strictly=known == "code")
            elif (kind := known.removesuffix(" code")) != "text":
                cells.read_as(kind)
            if kind != "text" and len(evidence := cells.evidence()) == 1:
                self.seen.setdefault(kind, evidence[0])
            columns.append((cells, kind))
        done = {c.name: self._convert(c, kind, kinds.get(c.name)) for c, kind in columns}
        return pd.DataFrame(dict(frame.items()) | done, copy=False) if done else frame

    def _convert(self, cells: Cells, kind: str, known: str | None) -> pd.Series:
        if kind == "text":
            return _plain(cells) if known is None else cells.spread(_text(cells.texts))
        spelt = self._reading(cells, kind)
        if not str(known).endswith("code"):
            complete = (cells.positions >= 0).all()
            values = _dates(spelt) if kind == "date" else _numbers(spelt, complete)
            if is_missing_word([cells.texts[i] for i in np.flatnonzero(values.isna())]).all():
                return cells.spread(values)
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
