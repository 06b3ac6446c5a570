"""One sheet of a workbook, read by python-calamine.

Unless a sheet is named, it is the visible one with most of the expected columns in one row, or else
the first that looks like a table. One that lists another's column names down its side is a
glossary, and comes last. A merged region's value is in each of its cells.
"""

import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from kddnb.data.columns import level_text
from kddnb.data.spelling import is_figure
from kddnb.io.header import HEAD_ROWS, Options, find_layout, note
from kddnb.io.sources import (
    NumberedRows,
    RowByRow,
    check_row,
    check_unpacked_size,
    naming_damage,
    require,
)

_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>|<v>(0)</v>)?</c>'
)


def _value(cell: Any) -> Any:
    if isinstance(cell, str | bool):  # True must not merge with 1
        return str(cell).strip() or None
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )


def _sheet_rows(sheet: Any) -> NumberedRows:
    for line, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
        values = list(map(_value, row))
        while values and values[-1] is None:
            values.pop()
        if values:
            yield line, values


def _texts(values: list[Any], width: int = 0) -> list[str]:
    padded = values + [None] * (width - len(values))
    return ["" if value is None else level_text(value) for value in padded]


def _check_formulas(path: Path, number: int) -> None:
    """A formula that a program wrote has no value, or a 0, until a spreadsheet calculates it."""
    with zipfile.ZipFile(path) as archive, suppress(KeyError):
        is_stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        xml = archive.read(f"xl/worksheets/sheet{number}.xml")
        found = [match for match in _UNCALCULATED.finditer(xml) if b't="str"' not in match[0]]
        zeros = is_stale and len(found) == len(re.findall(rb"<f\b", xml))
        for match in (match for match in found if zeros or not match[2]):
            place = f"{path}: the formula in {match[1].decode()}"
            raise ValueError(f"{place} has no saved value. Recalculate the workbook, and save it.")


def _likeliest_sheet(book: Any, options: Options, path: Path) -> str:
    heads = {}
    visible = require("python_calamine", "excel").SheetVisibleEnum.Visible
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    if len(shown) == 1:
        return shown[0]
    for name in shown or book.sheet_names:
        rows = islice(_sheet_rows(book.get_sheet_by_name(name)), HEAD_ROWS)
        heads[name] = [[text.casefold() for text in _texts(row)] for _, row in rows]
    tables = [title for title, rows in heads.items() if sum(len(row) > 1 for row in rows) > 1]

    def merit(title: str) -> tuple[bool, int, int]:
        rows = heads[title]
        headers = [max(heads[other], key=len) for other in tables if other != title]
        names = {name for row in headers for name in row if name and not is_figure(name)}
        is_glossary = any(len(names & set(side)) > len(side) / 2 for side in zip_longest(*rows))
        found = max(map(len, map(options.sought().intersection, rows)), default=0)
        return title in tables and not is_glossary, found, len(rows) if found else 0

    best = max(heads, key=merit, default="1")
    if len(tables) > 1:
        note(f"{path}: read the sheet {best!r}. Pass `sheet=` for another.")
    return best


class Workbook(RowByRow):
    """One sheet of a workbook."""

    unit = "row"
    heeds = ("names", "skip_rows", "sheet")

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        calamine = require("python_calamine", "excel")
        with path.open("rb") as file:
            is_packed = file.read(2) == b"PK"
        if is_packed:
            with naming_damage(path), zipfile.ZipFile(path) as archive:
                check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        with naming_damage(path, calamine.CalamineError), path.open("rb") as file:
            book = calamine.load_workbook(file)
            names = book.sheet_names
            known = {str(i): name for i, name in enumerate(names, 1)} | {
                name: name for name in names
            }
            chosen = (
                _likeliest_sheet(book, options, path) if options.sheet is None else options.sheet
            )
            if str(chosen) not in known:
                raise ValueError(f"{path} has no sheet {chosen!r}, only {names}.")
            sheet = book.get_sheet_by_name(known[str(chosen)])
        if is_packed:
            with naming_damage(path):
                _check_formulas(path, names.index(sheet.name) + 1)
        self._rows, self._merged = dict(_sheet_rows(sheet)), sheet.merged_cell_ranges or []
        rows = (row for row in self._rows.items() if row[0] > (options.skip_rows or 0))
        head = list(islice(rows, HEAD_ROWS))
        width = max((len(row) for _, row in head), default=0)
        self.layout = find_layout([(n, _texts(row, width)) for n, row in head], options, path)

    def rows(self) -> NumberedRows:
        width, previous = len(self.layout.names), self.layout.start - 1
        regions = defaultdict(list)
        for (top, left), (bottom, right) in self._merged:
            regions[top + 1].append((left, right, bottom + 1))
        merged: dict[int, tuple[Any, int]] = {}  # by column: a value, and the last row it covers
        for line, row in self.body(iter(self._rows.items()), lambda row: _texts(row[1])):
            self.empty_rows.update(range(previous + 1, line))
            previous = line
            if len(row) > width or all(isinstance(value, str | None) for value in row):
                check_row(_texts(row, width), self.layout, f"{self.path}, row {line}")
            row = (row + [None] * width)[:width]
            for left, right, last in regions[line]:
                merged |= dict.fromkeys(range(left, min(right + 1, width)), (row[left], last))
            for j, (value, last) in merged.items():
                row[j] = value if line <= last else row[j]
            yield line, row
