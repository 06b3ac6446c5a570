"""Weka's format, which declares its columns above the data.

A bare ? is missing. A sparse row lists the cells that are not zero, and the zero of a category is
its first level, and of a date the start of 1970. A row may end in a weight, and the table then gets
a column of weights.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import dropwhile
from pathlib import Path
from typing import Any

from kddnb.data.spelling import MISSING_WORDS, is_figure
from kddnb.io.header import Layout, Options, match_names, note
from kddnb.io.sources import (
    NumberedRows,
    RowByRow,
    read_lines,
)
from kddnb.io.spelling import tidy

_QUOTED = r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")"""
_TYPE = r"\{.*\}|(?:numeric|real|integer|string|date)\b"
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*({_TYPE})(.*)", re.I)
_WEIGHT = re.compile(r"\{ *\d[\d.eE+-]* *\}")
_CELL = re.compile(rf"{_QUOTED}|{_WEIGHT.pattern}|%.*|[^\s,{{}}]+")
_EPOCH = "1970-01-01T00:00:00"
_JAVA = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"}
_JAVA |= {"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"}
_JAVA |= {"m": "%M", "s": "%S", "a": "%p", "EEEE": "%A", "D": "%j", "DDD": "%j"}
_JAVA |= {
    letter * n: code for letter, code in zip("SEZXz", ["%f", "%a", *["%z"] * 3]) for n in (1, 2, 3)
}
_ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def _java_date(text: str, form: str) -> str:
    """A date in ISO 8601. Java counts milliseconds, where Python reads a fraction of a second."""
    if "%f" in form:
        text = re.sub(r"(?<=:\d\d[.,])\d+", lambda digits: digits[0].zfill(3), text)
    if "%z" in form:
        text = re.sub(r"GMT(?=[+-])", "", text)
        text = re.sub(rf"\b({'|'.join(_ZONES)})\b", lambda zone: f"{_ZONES[zone[0]]:+03}00", text)
    return datetime.strptime(text, form).isoformat()


def _tokens(line: str) -> list[str]:
    return [token for token in _CELL.findall(line) if token[0] != "%"]


def _unquote(token: str) -> str | None:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return None if token == "?" else token
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), token[1:-1])


class Arff(RowByRow):
    """A file in Weka's format. `declared` says which columns are categories, text or numbers."""

    heeds = ("encoding",)
    decimal = "."

    def __init__(self, path: Path, encoding: str, options: Options) -> None:
        super().__init__(path, options, encoding)
        lines, attributes = self._lines(), []
        for number, line in lines:
            if match := _ATTRIBUTE.match(line):
                attributes.append(match.groups())
            elif line.lower().startswith("@data") and attributes:
                break
            elif line.lower().startswith("@attribute"):
                raise ValueError(f"{path}, line {number}: cannot read this attribute.")
        else:
            raise ValueError(f"{path} has no @data line.")
        names = [tidy(_unquote(name) or "") for name, _, _ in attributes]
        names = match_names(names, options.expected, path)
        self._zeros, self._formats = [], {}
        for name, (_, kind, rest) in zip(names, attributes):
            self.declared[name] = "category" if kind[0] == "{" else kind.lower()
            zero = _EPOCH if kind.lower() == "date" else "0"
            self._zeros.append([*_tokens(kind[1:]), "?"][0] if kind[0] == "{" else zero)
            if kind.lower() == "date" and (java := _tokens(rest)):
                fields = re.finditer(r"'[^']*'|(.)\1*", _unquote(java[0]) or "")
                self._formats[name] = "".join(_JAVA.get(m[0], m[0].strip("'")) for m in fields)
        if any(_WEIGHT.search(line) and _tokens(line)[-1][0] == "{" for _, line in lines):
            self.weight = "weight" if "weight" not in names else "row weight"
            note(f"{path}: its rows have weights, which are in the column {self.weight!r}.")
            names.append(self.weight)
        self.layout = Layout(names, number + 1, header=names)

    def _lines(self) -> Iterator[tuple[int, str]]:
        lines = enumerate(map(str.strip, read_lines(self.path, self.encoding)), 1)
        return ((number, line) for number, line in lines if line and line[0] != "%")

    def rows(self) -> NumberedRows:
        for number, line in dropwhile(lambda pair: pair[0] < self.layout.start, self._lines()):
            place = f"{self.path}, line {number}"
            tokens = _tokens(line)
            weight = tokens.pop().strip("{ }") if tokens and tokens[-1][0] == "{" else "1"
            if line[0] == "{" and len(tokens) % 2 == 0:
                given = dict(zip(tokens[::2], tokens[1::2]))
                tokens = [given.pop(str(j), zero) for j, zero in enumerate(self._zeros)] + [*given]
            row = [self._cell(name, token, place) for name, token in zip(self.declared, tokens)]
            if len(tokens) != (width := len(self.declared)):
                raise ValueError(f"{place}: the cells do not fit the {width} attributes.")
            yield number, [*row, weight] if self.weight else row

    def _cell(self, name: str, token: str, place: str) -> Any:
        cell, kind = _unquote(token), self.declared[name]
        if cell is None or kind in ("category", "string") or cell.lower() in MISSING_WORDS:
            return cell
        if name in self._formats and cell != _EPOCH:
            with suppress(ValueError, re.error):
                return _java_date(cell, self._formats[name])
            raise ValueError(f"{place}: {cell!r} is not in the date format that {name!r} declares.")
        if kind != "date" and not is_figure(cell):
            raise ValueError(f"{place}: the word {cell!r} stands where {name!r} needs a number.")
        return cell
