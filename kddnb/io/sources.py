"""What the readers of all formats share: a file's bytes and lines, and its table's body.

A file's first bytes say whether it is packed. Tables shrink about tenfold, so an archive may unpack
to 250 times its size. Bytes that do not fit the encoding are never replaced with a guess, and a
NUL, which a failed copy leaves where rows were, is never dropped. Empty rows are dropped and
remembered, so that the others keep their numbers.
"""

import gzip
import importlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import pandas as pd

from kddnb.io.header import Layout, Options, is_totals, note
from kddnb.io.spelling import tidy

NumberedRows = Iterator[tuple[int, list[Any]]]
MAX_PACKING = 250
ALWAYS_UNPACKED = 256 * 2**20
# zipfile raises a RuntimeError for a password, or for a method that Python lacks.
_DAMAGE = (EOFError, RuntimeError, OSError, zlib.error, zipfile.BadZipFile)


def require(module: str, extra: str) -> Any:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        advice = f"It is in kddnb's {extra!r} extra: pip install {package}"
        raise ImportError(f"This needs {module}. {advice}") from error


@contextmanager
def naming_damage(path: Path, errors: Any = _DAMAGE) -> Iterator[None]:
    """Turn the many `errors` of a broken file into one that names it."""
    try:
        yield
    except errors as error:
        raise ValueError(f"{path} is cut short or damaged, or locked: {error}.") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The contents of a plain, gzipped or zipped file."""
    with path.open("rb") as file, naming_damage(path):
        if file.peek().startswith(b"\x1f\x8b"):
            yield io.BufferedReader(gzip.GzipFile(fileobj=file))
        elif file.peek().startswith((b"PK\x03\x04", b"PK\x05\x06")):
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*$", name)]
            if len(names) != 1:
                raise ValueError(f"{path} holds {len(names)} files {names[:5]}: unpack the table.")
            yield archive.open(names[0])
        else:
            yield file


def check_unpacked_size(path: Path, size: int) -> None:
    """Refuse an archive that holds far more than a table of its size would."""
    limit = max(ALWAYS_UNPACKED, MAX_PACKING * path.stat().st_size)
    if size > limit:
        fault = f"unpacks to more than {limit // 2**20:,} MB, the limit for an archive of its size"
        raise ValueError(f"{path} {fault}. If you trust it, unpack it yourself.")


_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


_NOT_TEXT = "is not delimited text, or any table that we know. If it is text, name its `encoding=`."


def find_encoding(path: Path, encoding: str | None = None) -> str:
    """Check a file from end to end, and return its encoding: `encoding`, if that is given."""
    sample, size = b"", 0
    with open_bytes(path) as file:
        while block := file.read(2**17) + file.readline(2**15):
            check_unpacked_size(path, size := size + len(block))
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
    found = encoding or chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise ValueError(f"{path} is damaged, or {_NOT_TEXT}")
    return found


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[IO[str]]:
    """The text of a file, without a byte-order mark. `newline` is as for `open`."""
    try:
        codec = "utf-8-sig" if "é".encode(encoding, "ignore") == b"\xc3\xa9" else encoding
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    try:
        with open_bytes(path) as file:
            yield io.TextIOWrapper(file, codec, "surrogateescape", newline)
    except UnicodeError as error:
        raise ValueError(f"{path} is not whole {encoding} text: name its `encoding=`.") from error


def _check_decoded(text: str, path: Path, first_line: int) -> None:
    """Refuse text from `open_text` that holds a NUL, or bytes that could not be decoded."""
    if "\0" in text or len(text.encode(errors="ignore").decode()) < len(text):
        above = re.split("[\0\ud800-\udfff]", text, maxsplit=1)[0]
        line = first_line + len(re.findall(r"\r\n?|\n", above))
        if text[len(above)] == "\0":
            raise ValueError(f"{path}, line {line}: a NUL byte. It is damaged, or {_NOT_TEXT}")
        raise ValueError(f"{path}, line {line}: cannot decode it. Mend it, or pass `encoding=`.")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """The checked lines of a file, each with its own line end."""
    with open_text(path, encoding, newline="") as file:
        first = 1
        while lines := file.readlines(2**16):
            _check_decoded("".join(lines), path, first)
            first += len(lines)
            yield from lines


def check_row(
    cells: Sequence[str], layout: Layout, place: str, may_end_early: bool = False
) -> None:
    """Refuse a row that does not fit the table's columns, or that repeats its header."""
    width = len(layout.names)
    if (len(cells) < width and not may_end_early) or any(cell.strip() for cell in cells[width:]):
        fault = f"{len(cells)} cells, where the table has {width} columns"
        raise ValueError(f"{place}: {fault}. Mend it, or pass `sep=`, `quote=` or `skip_rows=`.")
    bare = [tidy(cell).strip('\ufeff"') for cell in cells[:width]]  # a second file has its own BOM
    if layout.header and width > 1 and bare == layout.header[:width]:
        raise ValueError(f"{place}: the header is repeated among the rows. Remove it.")


class Source:
    """What the readers of all formats have."""

    unit = "line"
    heeds: tuple[str, ...] = ()  # of the options that only some formats have
    sep: str | None = None
    decimal: str | None = None
    weight: str | None = None  # the column that the file itself says holds weights
    layout: Layout

    def __init__(self, path: Path, options: Options, encoding: str = "") -> None:
        self.path = path
        self.encoding = encoding
        self.options = options
        self.declared: dict[str, str] = {}
        self.text: set[str] = set()
        self.empty_rows: set[int] = set()

    def body(self, rows: Iterator[Any], cells: Callable[[Any], list[str]]) -> Iterator[Any]:
        """The `rows`, each of which starts with its line, between the header and any totals."""
        start = self.layout.start
        if not (last := next((row for row in rows if row[0] >= start), None)):
            return
        for row in rows:
            yield last
            last = row
        if is_totals(cells(last)):
            note(f"{self.path}: skipped the totals on {self.unit} {last[0]}.")
        else:
            yield last
        if line := min((n for n in self.empty_rows if start <= n < last[0]), default=0):
            note(f"{self.path}: skipped rows that are all empty (such as {self.unit} {line}).")


class RowByRow(Source):
    """A format whose library gives a row at a time."""

    rows: Callable[[], NumberedRows]  # each row's line, and its cells as Python's values

    def frames(self, names: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The columns `names`, about a million cells at a time, indexed by line."""
        rows, columns = self.rows(), self.layout.names
        while batch := dict(islice(rows, 1 + 2**20 // len(columns))):
            yield pd.DataFrame(list(batch.values()), list(batch), columns, dtype=object)[names]
