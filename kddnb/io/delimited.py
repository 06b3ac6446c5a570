r"""Delimited text, parsed by pandas a block at a time.

pandas forgives what can change a score: it pads a row that lost a cell, and joins the rows between
two stray quotes. So each record's cells are counted first. A row may end early only if its figures
and words stand in the right columns, and the file does not stop within it. A quoted cell that spans
lines which are rows themselves is refused. CleverCSV picks the separator and the quote. A
database's dump is known by a \N cell in its first 4 MB. pandas parses numbers only with the decimal
mark for which the first rows gave evidence, and whatever does not come back as exact numbers is
left as text.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd

from kddnb.data.spelling import MISSING_WORDS, is_figure, read_number
from kddnb.io.header import HEAD_ROWS, Options, find_layout, is_totals, note
from kddnb.io.sources import Source, check_row, naming_damage, open_text, read_lines
from kddnb.io.spelling import Cells, are_padded_ids, guess_kind, tidy

_NO_MARK = "\x1f"  # stands in for a separator that the file does not have
_ESCAPES = {"t": "\\\t", "n": "\\\n", "r": "\\\r"}


def _dialect(lines: list[str], options: Options, path: Path) -> dict[str, Any]:
    sep = {"\\t": "\t", "tab": "\t", "space": " "}.get(options.sep or "", options.sep)
    if sep is not None and (len(sep.encode()) != 1 or sep in '"\r\n'):
        raise ValueError(f"`sep=` must be one ASCII character or 'tab', not {sep!r}.")
    # CleverCSV's time grows as the square of a cell's length.
    head = [re.sub(r"""([^,;\t|'"\n]{80})[^,;\t|'"\n]+""", r"\1", s) for s in lines[:HEAD_ROWS]]
    n_lines = max(4, int((np.cumsum([len(line) for line in head]) < 20_000).sum()))
    sample = "".join(line[:20_000] for line in head[:n_lines])
    found = clevercsv.Detector().detect(sample, [sep] if sep else [",", ";", "\t", "|"])
    if found is None and sep is None:
        raise ValueError(f"Cannot tell what separates the cells of {path}: pass `sep=`.")
    mark = re.escape(sep := sep or (found and found.delimiter) or _NO_MARK)
    escapes = set(re.findall(r"(?s)\\(N\w?|.)", "".join(lines)))
    is_dump = "N" in escapes and escapes <= {*_ESCAPES, *"N\\\"'\r\n", sep}
    needs_escape = re.search(rf'(?m)\\"[^"\n{mark}]|^[^"\n]*\\[{mark}\n]', sample)
    escaped = is_dump or (needs_escape and found and found.escapechar == "\\")
    is_unclosed = re.search(rf"(?m)(^|{mark})'[^'\n]*$", sample)
    quote = "'" if found and found.quotechar == "'" and not is_unclosed else '"'
    if options.quote:
        quote = options.quote if len(options.quote) == 1 else "\x1d"  # a mark that text lacks
        escaped = options.quote == "backslash"
    return {"delimiter": sep, "quotechar": quote, "escapechar": "\\" if escaped else None}


def _respell_escapes(line: str, sep: str) -> str:
    """`line` with its escapes as the parsers know them. Any other backslash is kept."""
    known = {mark: "\\" + mark for mark in sep + "\\\"'\r\n"} | (_ESCAPES if sep == "\t" else {})
    return re.sub(r"(?s)\\(.)", lambda match: known.get(match[1], "\\" + match[0]), line)


def _hides_rows(cells: list[str], sep: str, record: str) -> bool:
    """Whether most lines of a `record` that spans several would be rows if quotes meant nothing."""
    figures = [j for j, cell in enumerate(cells) if is_figure(cell.strip())]
    spanning = {cell for cell in cells if "\n" in cell or "\r" in cell}
    is_prose = all(0 < cell.count(sep) == cell.count(", ") for cell in spanning)
    if not figures and is_prose and record.count(sep) > record.count(", "):
        return False
    text = sep.join(cell if cell in spanning else cell.replace(sep, "") for cell in cells)
    lines = re.findall("[^\r\n]+", text)
    rows = [[cell.strip() for cell in line.split(None if sep == " " else sep)] for line in lines]
    alike = 0
    for row in (row for row in rows if len(row) >= len(cells) and not any(row[len(cells) :])):
        fitting = sum(is_figure(row[j]) or row[j].lower() in MISSING_WORDS for j in figures)
        alike += not figures or fitting > len(figures) / 2
    return alike > len(rows) / 2


BLOCK_SIZE = 2**22
_MISSING = [
    "",
    "\\N",
    "?",
    "NA",
    "N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
]  # in text, only the first two
# Since 3.1, pandas always rounds floats correctly.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def _decimal_mark(rows: list[list[str]]) -> str | None:
    """The decimal mark that most columns of `rows` give evidence for."""
    votes = []
    for column in islice((c for c in zip(*rows) if {".", ","} & set("".join(c))), 100):
        if guess_kind(cells := Cells(pd.Series(column, dtype=object))) == "number":
            votes += cells.evidence()
    return max(".,", key=votes.count) if votes else None


def _shape(cell: str) -> str:
    if read_number(cell, ".") or read_number(cell, ","):
        return "number"
    return "date" if is_figure(cell) else "word"


def _is_exact(column: pd.Series) -> bool:
    sizes = np.abs(column.to_numpy(float)) if column.dtype.kind in "if" else None
    return sizes is not None and not ((sizes >= 2**53) & (sizes < 1e40)).any()


class Delimited(Source):
    """A file of delimited text. `text` gathers the columns that pandas must not read as numbers."""

    heeds = ("sep", "quote", "encoding", "names", "skip_rows")
    sep: str
    dialect: dict[str, Any]

    def __init__(self, path: Path, encoding: str, options: Options) -> None:
        super().__init__(path, options, encoding)
        skip = options.skip_rows or 0
        with open_text(path, encoding) as file:
            lines = [*islice(file, skip, skip + 4), *file.readlines(2**22)]
        self.dialect = _dialect(lines, options, path) | {"skipinitialspace": True}
        self.sep = self.dialect["delimiter"]
        self._csv = csv.reader([], **self.dialect).dialect
        head = [(row[0], self._cells(row)) for row in islice(self._records(), HEAD_ROWS)]
        self.layout = find_layout(head, options, path)
        width, start = len(self.layout.names), self.layout.start
        rows = [list(map(tidy, row)) for line, row in head if line >= start and len(row) >= width]
        rows = [row for row in rows if any(row) and not is_totals(row)]
        self.decimal = options.decimal or _decimal_mark(rows)
        self.text = {n for n, cells in zip(self.layout.names, zip(*rows)) if are_padded_ids(cells)}
        self._head = rows

    def frames(self, names: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The columns `names`, a block at a time, indexed by line. Those in `text` stay text."""
        self.text.update(text)
        for block in self._blocks():
            with naming_damage(self.path, pd.errors.ParserError):
                frame = self._parse(block, set(names))
            parsed = set(frame) - self.text
            strays = {name for name in parsed if not _is_exact(frame[name])}
            if strays := strays | self._padded(block, parsed - strays):
                self.text |= strays
                again = self._parse(block, strays)
                frame = pd.DataFrame(dict(frame.items()) | dict(again.items()), copy=False)
            yield frame

    def _padded(self, block: dict[int, str], names: set[str]) -> set[str]:
        """Those of the columns `names` in which pandas would drop the leading zeros of ids."""
        marks = [
            re.escape(mark) + r"0\d\d" for mark in f"\n\r {self.sep}{self.dialect['quotechar']}"
        ]
        text = "".join(["\n", *block.values()])
        if not names or not (met := [mark for mark in marks if re.search(mark, text)]):
            return set()
        padded = re.compile("|".join(met))
        some = {line: row for line, row in block.items() if padded.search(f"\n{row}")}
        cells = self._parse(some, names, as_text=True)
        return {name for name in names if are_padded_ids(cells[name].dropna().unique())}

    def _cells(self, row: tuple[int, str, int]) -> list[str]:
        try:
            return next(csv.reader([row[1]], self._csv))
        except csv.Error:
            longer = f"a cell is longer than {csv.field_size_limit():,} characters"
            raise ValueError(f"{self.path}, line {row[0]}: {longer}.") from None

    def _records(self) -> Iterator[tuple[int, str, int]]:
        """The first line, the text and the number of cells of each row that has something in it."""
        sep, quote, escape = self.sep, self.dialect["quotechar"], self._csv.escapechar or "\0"
        filler = sep + " \t\r\n\x1a" + ("" if sep == _NO_MARK else quote)
        texts = read_lines(self.path, self.encoding)
        if self._csv.escapechar:
            texts = (_respell_escapes(text, sep) if "\\" in text else text for text in texts)
        lines = islice(enumerate(texts, 1), self.options.skip_rows, None)
        for line, record in lines:
            width = record.count(sep) + 1
            if quote in record or escape in record or sep == " ":
                cells = self._cells((line, record.rstrip("\r\n") + "\n", width))
                if cells and cells[-1].endswith("\n"):
                    record, cells = self._join(line, record, (text for _, text in lines))
                width = len(cells)
            if record.lstrip(filler):
                yield line, record, width
            elif width > 1 or sep == _NO_MARK:
                self.empty_rows.add(line)

    def _join(self, line: int, record: str, rest: Iterator[str]) -> tuple[str, list[str]]:
        """The whole of a record that goes on past its first line, and its cells."""
        rest, copy = tee(rest)
        reader = csv.reader(chain([record], rest, "\n"), self._csv, strict=not self.options.quote)
        with suppress(csv.Error):
            cells = next(reader)
            record += "".join(islice(copy, reader.line_num - 1))
            is_title = len(cells) == 1 and self.sep != _NO_MARK
            is_trusted = self.options.quote or is_title or self.dialect["quotechar"] not in record
            if is_trusted or not _hides_rows(cells, self.sep, record):
                return record, cells
        raise ValueError(
            f"{self.path}, line {line}: a quote is not closed on its line, and would swallow the "
            'rows below. Pass `quote="none"` if quotes are plain text, or else name the `quote=`.'
        )

    def _blocks(self) -> Iterator[dict[int, str]]:
        """Checked records, by line."""
        n_columns = len(self.layout.names)
        limit = max(BLOCK_SIZE, BLOCK_SIZE // 1024 * n_columns)
        title = max(self.layout.header or ["\0"], key=len)
        block, size, previous, first_short = {}, 0, n_columns, 0
        for row in self.body(self._records(), self._cells):
            line, record, width = row
            if width != n_columns or title in record:
                cells, place = self._cells(row), f"{self.path}, line {line}"
                is_whole = record.endswith(("\n", "\r")) or width == previous
                check_row(cells, self.layout, place, is_whole and self._is_aligned(cells))
            if width < n_columns:
                empty = self.sep + 2 * self.dialect["quotechar"]
                record = record.rstrip("\r\n") + empty * (n_columns - width) + "\n"
                first_short = first_short or line
            previous = width
            block[line] = record
            if (size := size + len(record)) >= limit:
                yield block
                block, size = {}, 0
        if first_short:
            note(
                f"{self.path}: rows that end early get missing cells (such as line {first_short})."
            )
        if block:
            yield block

    @cached_property
    def _shapes(self) -> list[set[str]]:
        """For each column, what its cells are in the first whole rows."""
        given = ({c for c in cells if c.lower() not in MISSING_WORDS} for cells in zip(*self._head))
        return [set(map(_shape, cells)) for cells in given]

    def _is_aligned(self, cells: list[str]) -> bool:
        """Whether the `cells` of a short row could be its first ones."""
        pairs = zip(map(tidy, cells), self._shapes)
        return len(cells) > 1 and all(
            not met or _shape(cell) in met or cell.lower() in MISSING_WORDS for cell, met in pairs
        )

    def _parse(self, block: dict[int, str], names: set[str], as_text: bool = False) -> pd.DataFrame:
        used = {j: name for j, name in enumerate(self.layout.names) if name in names}
        text = {j for j, name in used.items() if as_text or name in self.text}
        frame = pd.read_csv(
            io.BytesIO("".join(block.values()).encode()),
            **self.dialect,
            header=None,
            usecols=list(used),
            dtype=dict.fromkeys(text, str) or None,  # even an empty dictionary slows wide tables
            decimal=self.decimal or "\x1e",  # with no evidence yet, fractions come back as text
            keep_default_na=False,
            na_values={j: _MISSING[:2] if j in text else _MISSING for j in used},
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT,
        )
        if len(frame) != len(block):
            raise ValueError(f"{self.path}: the rows from line {min(block)} on do not add up.")
        return frame.set_axis(list(used.values()), axis=1).set_axis(np.fromiter(block, np.int64))
