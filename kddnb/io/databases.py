"""A table or view of a SQLite or DuckDB file, which is opened read-only."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from kddnb.io.header import Layout, Options, match_names
from kddnb.io.sources import Source, naming_damage, require
from kddnb.io.spelling import tidy

_SQLITE = b"SQLite format 3\0"
_ROWS = 100_000  # in a block


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE))


def is_database(path: Path) -> bool:
    """Whether `path` is a SQLite or a DuckDB file."""
    return path.is_file() and ((start := _start(path)) == _SQLITE or start[8:12] == b"DUCK")


@contextmanager
def _query(path: Path, query: str) -> Iterator[Any]:
    if _start(path) == _SQLITE:
        with naming_damage(path, sqlite3.Error):
            address = f"{path.resolve().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as connection:
                yield connection.execute(query)
    else:
        duckdb = require("duckdb", "duckdb")
        settings = {"enable_external_access": False}  # a view could read any file or address
        with naming_damage(path, duckdb.Error), duckdb.connect(path, True, settings) as connection:
            yield connection.execute(query)


def table_names(path: Path) -> list[str]:
    """The tables and views in a database."""
    listed = "type IN ('table', 'view') AND SUBSTR(name, 1, 7) <> 'sqlite_'"
    with _query(path, f"SELECT name FROM sqlite_master WHERE {listed} ORDER BY name") as found:
        return [name for (name,) in found.fetchall()]


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _frame(rows: list[Any]) -> pd.DataFrame:
    """SQLite's rows. A NULL would make floats of whole numbers, and round the long ones."""
    frame = pd.DataFrame(rows)
    for j in frame.columns[frame.dtypes == "float64"]:
        if frame[j].abs().max() >= 2**53:
            frame[j] = pd.Series([row[j] for row in rows], dtype=object)
    return frame


class Database(Source):
    """The table that `sheet` names."""

    unit = "row"
    heeds = ("sheet",)

    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(path, options)
        tables = table_names(path)
        table = tables[0] if options.sheet is None and len(tables) == 1 else options.sheet
        if table not in tables:
            raise ValueError(
                f"Name one of the tables of {path} with `sheet=`: {', '.join(tables)}."
            )
        self._table = _quoted(str(table))
        with _query(path, f"SELECT * FROM {self._table} LIMIT 0") as found:
            stored = [column[0] for column in found.description]
        names = match_names(list(map(tidy, stored)), options.expected, path)
        self._stored = dict(zip(names, map(_quoted, stored)))
        self.layout = Layout(names, start=1, header=names)

    def frames(self, names: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The columns `names`, a block at a time, indexed by row."""
        columns, start = ", ".join(self._stored[name] for name in names), 1
        with _query(self.path, f"SELECT {columns} FROM {self._table}") as found:
            if isinstance(found, sqlite3.Cursor):
                blocks = (_frame(found.fetchmany(_ROWS)) for _ in count())
            else:
                blocks = (found.fetch_df_chunk(_ROWS // 2048) for _ in count())
            for block in takewhile(len, blocks):
                yield block.set_axis(names, axis=1).set_axis(
                    range(start, start := start + len(block))
                )
