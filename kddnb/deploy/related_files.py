"""Related tables from files: each is a table named by its stem, or a database of many."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kddnb.history.aggregates import add_features
from kddnb.history.declarations import ROWS, Related
from kddnb.io.databases import is_database, table_names
from kddnb.io.header import Options
from kddnb.io.reading import TableFile


def read_tables(
    rows: TableFile, paths: Mapping[str, Path], columns: Mapping[str, Sequence[str] | None]
) -> dict[str, pd.DataFrame]:
    """Some `columns` of each table, or all. The file of the `rows` may be their database too."""
    places: dict[str, tuple[Path, str | None]] = {}
    for name, path in {"": Path(rows.path), **paths}.items():
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist.")
        if is_database(path):
            places |= {table: (path, table) for table in table_names(path)}
        elif name:
            places[name] = path, None
    found, told = {}, rows.source.options
    for table, names in columns.items():
        if table not in places:
            others = f" There are only {', '.join(places)}." if places else ""
            raise ValueError(f"The table {table!r} is needed. Pass its file in `tables=`.{others}")
        path, sheet = places[table]
        options = Options(
            decimal=told.decimal, day_first=told.day_first, sheet=sheet, expected=names or ()
        )
        found[table] = TableFile(path, options, rows.habits).read({}, names)
    return found


def features_of(related: Related, rows: TableFile, paths: Mapping[str, Path]) -> pd.DataFrame:
    """The features of all the `rows`, for which only the columns that they need are read."""
    columns: dict[str, Any] = related.columns()
    frame = rows.read({}, columns.pop(ROWS))
    table = add_features(related, frame, read_tables(rows, paths, columns))
    return table.drop(columns=frame.columns)
