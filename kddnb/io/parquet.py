"""A Parquet file, or a folder of them whose subfolders, such as month=5, are columns too.

Parquet knows its types, and we only narrow them: anything unusual goes by way of text. Parts are
read one by one, since their types may differ. Delta Lake, Iceberg and Hudi keep deleted rows in the
folder, so their folders are refused by name.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from kddnb.data.columns import level_text
from kddnb.io.header import Layout, Options, match_names, note
from kddnb.io.sources import Source, naming_damage, require
from kddnb.io.spelling import tidy


def _narrow(column: Any, as_stored: bool) -> pd.Series:
    arrow = require("pyarrow", "parquet")
    kind, types = column.type, arrow.types
    if getattr(kind, "extension_name", "") == "pandas.period":
        return column.to_pandas()
    if types.is_nested(kind) or types.is_binary(kind) or isinstance(kind, arrow.BaseExtensionType):
        return pd.Series([None if v is None else level_text(v) for v in column.to_pylist()])
    if as_stored and not types.is_floating(kind):
        plain = column.dictionary_decode() if types.is_dictionary(kind) else column
        return plain.to_pandas(types_mapper=pd.ArrowDtype)
    if types.is_timestamp(kind) or types.is_date(kind):
        rounds = getattr(kind, "unit", None) == "ns"  # any other loss is an overflow
        zone = getattr(kind, "tz", None)
        return column.cast(arrow.timestamp("us", zone), safe=not rounds).to_pandas()
    if types.is_time(kind):
        return column.cast(arrow.time64("us"), safe=False).to_pandas()
    values = column.to_pandas()
    if types.is_integer(kind) and values.dtype.kind == "f" and values.abs().max() >= 2**53:
        return column.cast(arrow.string()).to_pandas()
    return values


_LOGS = {"Delta Lake": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}
_LOGS |= {"Spark Streaming": "_spark_metadata"}


def is_parquet(path: Path) -> bool:
    """Whether a file starts as Parquet does."""
    with path.open("rb") as file:
        magic = file.read(6)
    return magic.startswith(b"PAR1") and not magic[4:].decode("latin-1").isprintable()


def parquet_files(path: Path) -> list[Path]:
    """The file `path`, or the Parquet files under the folder `path`, in order of name."""
    if not path.is_dir():
        return [path]
    no_columns = require("pyarrow", "parquet").schema([])  # so that no file is opened yet
    with naming_damage(path, OSError):
        found = require("pyarrow.dataset", "parquet").dataset(path, no_columns, ignore_prefixes=[])
    home = next(p for p in [path, *path.parents] if "=" not in p.name and p.name != "data")
    inside = list(path.rglob("*"))
    for folder in [home, path, *filter(Path.is_dir, inside)]:
        if logs := [name for name, log in _LOGS.items() if any(folder.glob(log))]:
            raise ValueError(f"{path} is kept by {logs[0]}: export its rows as plain Parquet.")
    if broken := [link for link in inside if not link.exists()]:  # which pyarrow passes over
        raise ValueError(f"{broken[0]} is a broken link.")
    files = []
    for file in map(Path, found.files):
        *folders, name = file.relative_to(path.absolute() if file.is_absolute() else path).parts
        if name[0] in "._" or any(part[0] in "._" and "=" not in part for part in folders):
            continue
        if file.suffix.lower() in (".parquet", ".pq") or is_parquet(file):
            files.append(path.joinpath(*folders, name))
        else:
            note(f"Skipped a file that is not Parquet (such as {file}).")
    if not files:
        raise ValueError(f"{path} is a folder with no Parquet files in it.")
    if len({file.resolve() for file in files}) < len(files):
        raise ValueError(f"{path} has a link that is a second way to the same rows.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda m: m[0].zfill(20), str(file)))


_UNNAMED_INDEXES = ("__index_", "__null_dask_index__")


def _ranges(schema: Any) -> dict[str, range]:
    """The index of consecutive numbers that pandas notes in place of a column, if it has a name."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict)
        and not str(index["name"] or "__index_").startswith(_UNNAMED_INDEXES)
    }


def _folder_cells(file: Path, root: Path) -> dict[str, str | None]:
    parts = file.relative_to(root).parts[:-1]
    pairs = [[unquote(half) for half in part.split("=", 1)] for part in parts if "=" in part]
    return {name: None if cell == "__HIVE_DEFAULT_PARTITION__" else cell for name, cell in pairs}


class Parquet(Source):
    """A Parquet file, or a folder of them."""

    unit = "row"

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        self._pq = require("pyarrow.parquet", "parquet")
        pd.io.parquet.get_engine("pyarrow")  # which teaches Arrow the types of pandas
        self.files = [options.part] if options.part else parquet_files(path)
        names = list(self._columns(self.files[0]))
        self.layout = Layout(names, start=1, header=names)

    def _columns(self, file: Path) -> dict[str, str]:
        """The stored name of each column, by the name that it goes under."""
        with naming_damage(file, Exception):
            schema = self._pq.read_schema(file)
        stored = [name for name in schema.names if not name.startswith(_UNNAMED_INDEXES)]
        stored += [
            n for n in [*_ranges(schema), *_folder_cells(file, self.path)] if n not in stored
        ]
        names = match_names([tidy(name) for name in stored], self.options.expected, file)
        return dict(zip(names, stored))

    def frames(self, names: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The columns `names`, a block at a time, indexed by row."""
        checks = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
        first, size = 1, max(1_000, 2**22 // len(names))
        for file in self.files:
            stored, fixed = self._columns(file), _folder_cells(file, self.path)
            if absent := [name for name in names if name not in stored]:
                raise ValueError(f"{file} has no column {absent[0]!r}.")
            if extra := stored.keys() - set(self.layout.names):
                note(f"Skipped the column {min(extra)!r}, which the first file lacks.")
            with naming_damage(file, Exception), self._pq.ParquetFile(file, **checks) as part:
                ranges, start = _ranges(part.schema_arrow), first
                loose = {n: stored[n] for n in names if stored[n] not in fixed | ranges}
                end = first + part.metadata.num_rows
                for batch in part.iter_batches(size, columns=list(loose.values())):
                    batch.validate(full=True)  # or text that is not UTF-8 fails later, unnamed
                    columns = {n: _narrow(batch[s], n in text) for n, s in loose.items()}
                    rest = fixed | {n: r[first - start :][: len(batch)] for n, r in ranges.items()}
                    columns = {n: columns[n] if n in loose else rest[stored[n]] for n in names}
                    frame = pd.DataFrame(columns, index=range(len(batch)), copy=False)
                    yield frame.set_axis(range(first, first := first + len(batch)))
                if first != end:
                    raise ValueError(f"it does not hold the {part.metadata.num_rows} rows it lists")
