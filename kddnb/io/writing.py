"""Write a table in pieces, as CSV or Parquet.

A spreadsheet runs a cell that starts with =, +, - or @, so in CSV such text gets an apostrophe in
front, and a note. Plain numbers are left alone. Parquet is read by programs, and is never altered.
"""

import csv
import gzip
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, cast

import pandas as pd

from kddnb.io.files import replacing
from kddnb.io.header import note
from kddnb.io.reading import FilePath
from kddnb.io.sources import require

_FORMULA = re.compile(r"(?![-+][\d.,]*\d([eE][-+]?\d+)?\Z)(\s*[-+=@]|[\t\r\n])")


def _harmless(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _csv_text(frame: pd.DataFrame, sep: str, header: bool, told: set[str]) -> str:
    """`frame` with no formula in it. `told` gathers the columns that have had a note."""
    columns = {}
    for name, cells in frame.items():
        changed = [name] if _harmless(name) != name else []
        if cells.dtype.kind in "OU":
            cells = cells.astype(object)
            changed += [cell for cell in cells.unique() if _harmless(cell) is not cell]
        if changed and name not in told:
            told.add(name)
            note(
                f"In {name!r}, an apostrophe was put before text that a spreadsheet would run as a "
                f"formula (such as {changed[0]!r}). For the exact text, write a .parquet file."
            )
        columns[_harmless(name)] = cells.map(_harmless) if changed else cells
    safe = pd.DataFrame(columns)
    options = {"sep": sep, "header": header, "index": False, "lineterminator": "\n"}
    text = safe.to_csv(**options)
    # Before 3.13, Python may leave a carriage return unquoted.
    return safe.to_csv(**options, quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def _write_csv(frames: Iterable[pd.DataFrame], file: IO[bytes], sep: str = ",") -> None:
    told: set[str] = set()
    for i, frame in enumerate(frames):
        file.write(_csv_text(frame, sep, i == 0, told).encode())
    file.flush()


def _write_parquet(frames: Iterator[pd.DataFrame], path: Path) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    tables = (arrow.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    # A column that is empty in the first piece has no type yet. Only text can be like that.
    fields = [f.with_type(arrow.string()) if f.type == arrow.null() else f for f in first.schema]
    with parquet.ParquetWriter(path, schema := arrow.schema(fields)) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def write_table(frames: Iterable[pd.DataFrame], path: FilePath) -> None:
    """Write pieces of a table as Parquet (.parquet), text (.csv, .tsv, .gz) or, for "-", output."""
    if str(path) in ("-", "/dev/stdout"):
        return _write_csv(frames, sys.stdout.buffer)
    endings = [ending.lower() for ending in Path(path).suffixes]
    if set(endings[-1:]) & {".xlsx", ".xls", ".ods", ".arff", ".json", ".zip", ".bz2", ".xz"}:
        raise ValueError(f"Cannot write {path}: scores are written as .csv, .csv.gz or .parquet.")
    with replacing(path) as draft:
        if set(endings[-1:]) & {".parquet", ".pq"}:
            _write_parquet(iter(frames), draft)
            return
        with draft.open("wb") as file:
            # gzip records a name for the unpacked file, which must not be the draft's.
            packed = gzip.GzipFile(path, "wb", fileobj=file) if endings[-1:] == [".gz"] else file
            with packed:
                _write_csv(frames, cast(IO[bytes], packed), "\t" if ".tsv" in endings[-2:] else ",")
