"""Find which row names the columns, and where the data starts and ends.

A header has words where the rows below have figures. A word counts as a name only if it occurs once
in its column, and figures that count up (years, or pandas' 0, 1, 2) count too. Of several such
rows, the best has the most columns that the caller expects, then the most distinct cells, and then
follows an empty line. Titles, units and totals are skipped with a note.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from kddnb.data.spelling import MISSING_WORDS, is_figure
from kddnb.data.tables import MAX_COLUMNS
from kddnb.data.warnings import ReadingWarning, warn
from kddnb.io.spelling import tidy

HEAD_ROWS = 120
TITLE_ROWS = 30  # a header is looked for among this many
Row = tuple[int, list[str]]  # a line number, and that line's cells


@dataclass(frozen=True)
class Options:
    """What a caller knows about a file. None leaves it to be found out."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    skip_rows: int | None = None
    sheet: str | int | None = None
    day_first: bool | None = None
    expected: Collection[str] = ()  # columns that the caller will ask for
    typed: Collection[str] = ()  # more of them, from a user: the file's own spelling is kept
    part: Path | None = None  # the only file to read of a folder
    quote: str | None = None

    def sought(self) -> set[str]:
        """The names by which the header can be known, in lower case."""
        return {tidy(name).casefold() for name in (*self.expected, *self.typed)}


def note(message: str) -> None:
    """Tell the user of something that was done to their file."""
    warn(ReadingWarning(message))


class _Head:
    """The first rows of a table, seen by column."""

    def __init__(self, rows: list[list[str]]) -> None:
        sizes = Counter(map(len, rows[len(rows) // 4 :]))
        self.width = max(sizes, key=lambda size: (sizes[size] * (size > 1), size))
        body = [row[:300] for row in rows if len(row) >= self.width]
        self.used = sum(any(cells) for cells in zip(*(r for r in rows if len(r) >= self.width)))
        given = [[c for c in cells if c.lower() not in MISSING_WORDS] for cells in zip(*body[1:])]
        figures = [sum(map(is_figure, cells)) for cells in given]
        self.numeric = [j for j, n in enumerate(figures) if n and n >= len(given[j]) / 2]
        # Where two files were joined the header comes twice, and is still the header.
        counted = set(map(tuple, body)) if self.numeric else body
        self.counts = [Counter(cells) for cells in zip(*counted)]

    def words(self, row: list[str]) -> int:
        """How many numeric columns have a name-like word in this row."""
        cells = [(j, row[j]) for j in self.numeric if j < len(row) and not is_figure(row[j])]
        return sum(c.lower() not in MISSING_WORDS and self.counts[j][c] <= 1 for j, c in cells)

    def has_names(self, row: list[str]) -> bool:
        figures = [cell for cell in row[:300] if is_figure(cell)]
        if 2 < len(figures) < len(row) and re.fullmatch(r"0|(19|20)\d\d", figures[0]):
            counting = [str(int(figures[0]) + step) for step in range(len(figures))]
            if figures == counting and self.counts[0][row[0]] <= 1:
                return True
        if self.numeric:
            return self.words(row) >= max(1, len(figures) / 2)
        repeated = sum(count[cell] > 1 for count, cell in zip(self.counts, row) if cell)
        return not repeated and len(figures) <= len(row) / 3

    def is_title(self, row: list[str]) -> bool:
        alone = sum(map(bool, row)) == 1 and self.words(row) == 1 and self.width > 1
        return alone or (len(row) <= self.width / 2 and not any(map(is_figure, row)))

    def is_units(self, row: list[str]) -> bool:
        if any(map(is_figure, row)) or len(row) < self.width:
            return False
        dashes = sum(row[j] == "-" and self.counts[j]["-"] == 1 for j in self.numeric)
        return self.words(row) + dashes >= max(2, len(self.numeric) / 2)


def _header_index(rows: list[Row], head: _Head, options: Options) -> int | None:
    expected = options.sought()
    top = [{cell.casefold() for cell in row if cell} for _, row in rows[:TITLE_ROWS]]
    hits = [len(cells & expected) for cells in top]

    def merit(i: int) -> tuple[int, int, bool]:
        return hits[i], len(top[i]), i > 0 and rows[i][0] > rows[i - 1][0] + 1

    candidates: list[int] = []
    for i, (_, row) in enumerate(rows[: TITLE_ROWS if options.skip_rows is None else 1]):
        if options.skip_rows is None and sum(map(bool, row)) <= head.used / 2:
            continue
        unique = [cell for count, cell in zip(head.counts, row) if count[cell] <= 1]
        asked_for = not candidates and any(cell.casefold() in expected for cell in unique)
        if asked_for or head.has_names(row) or (options.header and not candidates):
            candidates.append(i)
        elif len(row) >= head.width and (candidates or not any(hits[i:])):
            break  # the data has begun
    if not head.numeric and not any(hits[i] for i in candidates):
        candidates = candidates[:1]
    return max(candidates, key=merit, default=None)


def is_totals(cells: Sequence[str]) -> bool:
    """Whether a table's last row is a label such as "Total", followed by nothing but figures."""
    label, *rest = [cell.strip() for cell in cells if cell.strip()] or [""]
    named = re.fullmatch(r"(grand )?(totals?|sum):?", label, re.I)
    return bool(named and rest and all(map(is_figure, rest)))


def match_names(names: Sequence[str], expected: Collection[str], path: Path) -> list[str]:
    """`names` in the spelling that the caller expects. Repeats are refused."""
    folded = Counter(name.casefold() for name in names)
    wanted = {tidy(name).casefold(): name for name in expected}
    matched = [wanted.get(n.casefold(), n) if folded[n.casefold()] == 1 else n for n in names]
    if twice := [name for name, count in Counter(matched).items() if name and count > 1]:
        raise ValueError(f"{path} has more than one column called {twice[0]!r}: see `names=`.")
    return matched


def _names(header: list[str], body: list[Row], options: Options, path: Path) -> list[str]:
    names = list(header)
    for j, name in enumerate(header):
        if not name and any(j < len(row) and row[j] for _, row in body):
            names[j] = f"c{j + 1}"
            if options.names is None:
                note(f"{path}: a column with no name is called by its place (such as 'c{j + 1}').")
    while names and not names[-1]:
        names.pop()
    return names


@dataclass(frozen=True)
class Layout:
    """The names of a table's columns ("" for a margin), and the line of its first row."""

    names: list[str]
    start: int
    header: list[str] | None  # the header's own cells


def find_layout(rows: list[Row], options: Options, path: Path) -> Layout:
    """The layout of the table that starts with `rows`. Lines that it leaves out are reported."""
    rows = [(line, [tidy(cell) for cell in row]) for line, row in rows]
    rows = [(line, row) for line, row in rows if any(row) and line > (options.skip_rows or 0)]
    if not rows:
        raise ValueError(f"{path} is empty.")
    if (width := max(len(row) for _, row in rows)) > MAX_COLUMNS:
        raise ValueError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    head = _Head([row for _, row in rows])
    index = None if options.header is False else _header_index(rows, head, options)
    first = 0 if index is None else index + 1
    is_junk = head.is_title if index is None else head.is_units
    while first < len(rows) and is_junk(rows[first][1]):
        first += 1
    if first == len(rows):
        raise ValueError(f"{path} has no rows below its header. If none, pass `header=False`.")
    if skipped := [str(line) for i, (line, _) in enumerate(rows[:first]) if i != index]:
        note(f"{path}: skipped what is neither header nor data, on line {', '.join(skipped)}.")
    if index is None:
        header, start = None, rows[first][0]
        names = [f"c{j + 1}" for j in range(head.width)]
        if options.header is None and options.names is None:
            note(f"{path} seems to have no header, so its columns are c1 to c{len(names)}.")
    else:
        header, start = rows[index][1], rows[first - 1][0] + 1
        names = _names(header, rows[first:], options, path)
    if options.names is not None:
        if len(options.names) != (width := sum(map(bool, names))):
            raise ValueError(f"{path} has {width} columns, but `names=` has {len(options.names)}.")
        given = iter(options.names)
        names = [name and str(next(given)) for name in names]
    return Layout(match_names(names, options.expected, path), start, header)
