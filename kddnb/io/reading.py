"""Read a table: a file gives the clean table, or an error that names the cause.

The contents decide the format, never the name. A file that is to be scored is not guessed at: the
model's columns say what each holds, or the country NA would be a level in one batch and a missing
number in the next. Messages name an option as Python does, in backticks, and the command line
respells it as a flag.
"""

import os
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from kddnb.data.columns import CONVENTIONS, Column, level_value, to_dates
from kddnb.data.warnings import ReadingWarning
from kddnb.io.arff import Arff
from kddnb.io.databases import Database, is_database
from kddnb.io.delimited import Delimited
from kddnb.io.header import Options, note
from kddnb.io.parquet import Parquet, is_parquet
from kddnb.io.sources import find_encoding, naming_damage, read_lines
from kddnb.io.spelling import Converter, tidy
from kddnb.io.statistics import Statistics, statistics_reader
from kddnb.io.workbooks import Workbook

FilePath = str | os.PathLike[str]
_MARKUP = re.compile(r'\s*(\[\s*(\{|$)|\{\s*("|$)|<(\?xml|!doctype|html|table))', re.I)


def _open(
    path: Path, options: Options
) -> Delimited | Workbook | Arff | Parquet | Statistics | Database:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a pipe or a device. Save the table as a file first.")
    if path.is_dir() or is_parquet(path):
        return Parquet(path, options)
    with path.open("rb") as file, naming_damage(path):
        magic = file.read(32)
        members = zipfile.ZipFile(file).namelist() if magic.startswith(b"PK\x03\x04") else []
    if magic.startswith(b"\xd0\xcf\x11\xe0") or {"xl/workbook.xml", "xl/workbook.bin"} & {*members}:
        return Workbook(path, options)
    if is_database(path):
        return Database(path, options)
    if reader := statistics_reader(magic):
        return Statistics(path, reader, options)
    encoding = find_encoding(path, options.encoding)
    opening = next((line for line in read_lines(path, encoding) if line.strip()[:1] not in "%"), "")
    if _MARKUP.match(opening) and options.sep is None:
        raise ValueError(f"{path} looks like JSON, XML or HTML. Save the table as CSV or Parquet.")
    is_arff = opening.lstrip().lower().startswith("@relation")
    return (Arff if is_arff else Delimited)(path, encoding, options)


def kind_of(column: Column) -> str:
    """How a file's cells are to be converted for a model's `column`."""
    if column.kind in ("number", "date"):
        return column.kind
    if column.levels and all(level_value(level) is not None for level in column.levels):
        return "number code"
    if column.levels and not pd.isna(to_dates(column.levels[:1000])).any():
        return "date code"
    return "text"


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """All the rows. Long whole numbers in one frame are not rounded to the floats of another."""
    whole = pd.concat(frames)
    for name in whole.columns[whole.dtypes == "float64"]:
        if any(f[name].dtype.kind in "iu" and f[name].abs().max() >= 2**53 for f in frames):
            whole[name] = pd.concat([frame[name].astype(object) for frame in frames])
    return whole


def habits_of(columns: Sequence[Column]) -> dict[str, Any]:
    """The conventions for "number" and "date" that a model's `columns` were spelt in."""
    return {column.kind: column.convention for column in columns if column.convention is not None}


MAX_CELLS = 2**32
_CHOICES = {"decimal": [".", ","], "quote": ['"', "'", "none", "backslash"]}
_Chunk = tuple[pd.DataFrame, pd.DataFrame]


class TableFile:
    """An opened table. `habits` are those of an earlier file, for cells that are ambiguous."""

    def __init__(self, path: FilePath, options: Options, habits: Mapping[str, Any] | None = None):
        for option, allowed in _CHOICES.items():
            if (given := getattr(options, option)) not in (None, *allowed):
                raise ValueError(f"`{option}=` must be one of {allowed}, not {given!r}.")
        if (options.skip_rows or 0) < 0:
            raise ValueError(f"`skip_rows=` cannot be negative, as {options.skip_rows} is.")
        self.source = source = _open(Path(path).expanduser(), options)
        for option in ("sep", "quote", "encoding", "names", "skip_rows", "sheet"):
            if getattr(options, option) is not None and option not in source.heeds:
                note(f"`{option}=` means nothing for {path}, and is ignored.")
        self.names = [name for name in source.layout.names if name]
        self.path = options.part or source.path
        self.place = f"{self.path}, {source.unit}"
        usual = dict(habits or {})
        default = "." if source.sep in (",", None) else None
        if not usual.get("number"):
            usual["number"] = default
        elif usual.get("sep", source.sep) != source.sep or source.sep == ",":
            kept = usual.get("sep") == source.sep or usual["number"] == default
            usual["number"] = usual["number"] if kept else None  # another program wrote this file
        told = {"number": options.decimal, "date": options.day_first}
        seen = {"number": source.decimal} if source.decimal else {}
        self._convert = Converter(self.place, told, usual, seen)

    def spelling(self, name: str) -> str:
        """The column that a user means by `name`, in whatever case. Failing that, `name`."""
        alike = [known for known in self.names if known.casefold() == tidy(name).casefold()]
        return alike[0] if len(alike) == 1 else name

    @property
    def habits(self) -> dict[str, Any]:
        """The separator, and the conventions for "number" and "date" met so far."""
        told = {kind: way for kind, way in self._convert.told.items() if way is not None}
        return {"sep": self.source.sep} | self._convert.seen | told

    def read(self, kinds: Mapping[str, str], names: Sequence[str] | None = None) -> pd.DataFrame:
        """The columns `names`, or all, with the `kinds` given and the others' found out."""
        names, text = self._select(names or self.names, kinds)
        frames, cells = [], 0
        for frame in self.source.frames(names, text):
            frames.append(frame)
            if (cells := cells + frame.size) > MAX_CELLS:
                raise ValueError(f"{self.path}: {cells:,} cells are too many to read at once.")
        if not frames:
            raise ValueError(f"{self.path} has no rows.")
        if any(frames[0][name].dtype.kind != "O" for name in self.source.text & set(names)):
            frames.clear()
            with warnings.catch_warnings(action="ignore", category=ReadingWarning):  # told already
                frames = list(self.source.frames(names, text))
        frames = [_stacked(frames)] if len(frames) > 1 else frames  # frees the blocks
        return self._typed(frames[0], kinds)

    def chunks(self, kinds: Mapping[str, str], copy: Sequence[str] = ()) -> Iterator[_Chunk]:
        """A block at a time: the columns in `kinds`, and those in `copy` as the file has them."""
        names, text = self._select([*kinds, *copy], kinds)
        for frame in self.source.frames(names, text | set(copy)):
            copied = frame[list(copy)]
            if not isinstance(self.source, Parquet):
                copied = self._convert(copied, dict.fromkeys(copy, "text"))
            yield self._typed(frame[list(kinds)], kinds), copied

    def _select(self, names: Sequence[str], kinds: Mapping[str, str]) -> tuple[list[str], set[str]]:
        """`names` in the file's order, and those whose cells must be kept as they are written."""
        check_columns(self, [*kinds, *names])
        text = {name for name, kind in kinds.items() if kind.endswith(("text", "code"))}
        wanted = set(names)
        return [name for name in self.names if name in wanted], text

    def _typed(self, frame: pd.DataFrame, kinds: Mapping[str, str]) -> pd.DataFrame:
        declared = self.source.declared
        text = {name: "text" for name in declared if declared[name] in ("category", "string")}
        frame = self._convert(frame, text | dict(kinds))
        categories = {name: "category" for name in frame if declared.get(name) == "category"}
        frame = frame.astype(categories) if categories else frame
        met = self._convert.habits | self.habits
        ways = {kind: met.get(kind) for kind in self._convert.respelt}
        if ways := ways | ({"number": ","} if met.get("number") == "," else {}):
            frame.attrs[CONVENTIONS] = ways
        return frame


def check_columns(file: TableFile, wanted: Collection[str]) -> None:
    """Refuse to go on if `file` lacks any of the `wanted` columns."""
    present = set(file.names)
    if absent := [name for name in dict.fromkeys(wanted) if name not in present]:
        shown = ", ".join(map(repr, absent[:5])) + (" and more" if len(absent) > 5 else "")
        if file.source.layout.header is None:
            hint = f"It has no header, so its columns are c1 to c{len(present)}: see `names=`."
        elif near := get_close_matches(absent[0], file.names[:1000], n=1, cutoff=0.8):
            hint = f"The nearest is {near[0]!r}."
        else:
            hint = f"Its columns begin {[name[:40] for name in file.names[:8]]}."
            hint += " Does it need `sep=`?" if len(present) == 1 else ""
        raise ValueError(f"{file.path} has no column {shown}. {hint}")


def read_table(
    path: FilePath,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    no_header: bool = False,
    names: Sequence[str] | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    day_first: bool | None = None,
    target: str | None = None,
    text: Collection[str] = (),
    columns: Sequence[Column] = (),
    quote: str | None = None,
) -> pd.DataFrame:
    """Read delimited text (plain, gz or zip), ARFF, a workbook, Parquet, SAS, SPSS or Stata.

    - `path`: the file, or a folder of Parquet files. Most need no other option.
    - `sep`: the character between cells. Commas, semicolons, tabs and pipes are found unaided.
    - `decimal`: the decimal mark, "." or ",". The other may separate thousands.
    - `encoding`: needed for any but UTF-8, Windows-1252, and UTF-16 with a byte-order mark.
    - `header`: whether a row names the columns. If none does, they are `c1`, `c2` and so on.
    - `no_header`: True is the same as `header=False`.
    - `names`: a name for each column, in place of the header's if there is one.
    - `skip_rows`: the number of lines above the header, or above the data if there is none.
    - `sheet`: a workbook's sheet, by name or by number from 1.
    - `day_first`: whether `01/02/2009` is in February.
    - `target`: a column that must be there. The row that names it is the header.
    - `text`: columns to leave as text, such as ids with leading zeros.
    - `columns`: a fitted `Ranker`'s `columns_`, to read those columns with its types.
    - `quote`: the mark around cells, `"` or `'`; or "none"; or "backslash", for a database's dump.
    """
    kinds = {column.name: kind_of(column) for column in columns}
    kinds |= dict.fromkeys([text] if isinstance(text, str) else text, "text")
    expected = [*kinds, *([] if target is None else [target])]
    header = False if no_header else header
    options = Options(sep, decimal, encoding, header, names, skip_rows, sheet, day_first, expected)
    check_columns(
        file := TableFile(path, replace(options, quote=quote), habits_of(columns)), expected
    )
    return file.read(kinds).reset_index(drop=True)


def read_labels(path: FilePath, n_rows: int) -> pd.Series:
    """The single column of a file with a line for each of `n_rows` rows, as text."""
    file = TableFile(path, Options(header=False))
    if len(file.names) != 1:
        raise ValueError(f"{path} has {len(file.names)} columns, but a file of labels has one.")
    labels = file.read({file.names[0]: "text"}).iloc[:, 0]
    first = str(labels.iloc[0])
    named = level_value(first) is None and (labels == first).sum() == 1
    if named and (len(labels) > n_rows or labels.iloc[1:].map(str).map(level_value).notna().all()):
        labels = labels.iloc[1:]
    if len(labels) != n_rows:
        raise ValueError(f"{path} has {len(labels):,} labels, but the table has {n_rows:,} rows.")
    return labels.reset_index(drop=True).rename(Path(path).name)


def split_columns(values: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """The names in lists with commas. A `known` name is left whole, commas and all."""
    names = (name for value in values for name in ([value] if value in known else value.split(",")))
    return list(dict.fromkeys(name.strip() for name in names if name.strip()))
