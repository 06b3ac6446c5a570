"""Run a query on a DataFrame, in each real database."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

from kddnb.deploy.sql_dialects import DIALECTS, PORTABLE


class Database(NamedTuple):
    """A way to run a query, and the dialect to write it in."""

    dialect: str | None
    run: Callable  # of a query, a DataFrame, its name, any SQL types by column and other tables

    def score(self, ranker, X, types=None, keep=(), others=None, **options):
        """The result of the ranker's query, in the order of `X`."""
        query = ranker.to_sql("t", ["row_id", *keep], self.dialect, **options)
        order = " ORDER BY row_id" if self.dialect in ("postgres", "mysql") else ""
        return self.run(
            f"SELECT * FROM ({query}) AS q{order}",
            X.assign(row_id=range(len(X))),
            types=types,
            others=others,
        )


def in_sqlite(query, X, table="t", types=None, others=None):
    with closing(sqlite3.connect(":memory:")) as database:
        for name in ("exp", "ln", "power", "pow", "floor"):  # as in a build without them
            database.create_function(name, -1, None)
        for name, other in (others or {}).items():
            other.to_sql(name, database, index=False)
        X.to_sql(table, database, index=False, dtype=types)
        return pd.read_sql(query, database)


def in_duckdb(query, X, table="t", types=None, others=None):
    with duckdb.connect(config={"threads": 2}) as database:
        for name, other in (others or {}).items():
            database.from_df(other).create(name)
        database.register("given", X)
        database.execute(f"CREATE TABLE {PORTABLE.name(table)} AS SELECT * FROM given")
        for name, kind in (types or {}).items():
            database.execute(f"ALTER TABLE {PORTABLE.name(table)} ALTER {name} TYPE {kind}")
        return database.execute(query).df()


def server_type(cells, dialect):
    kind = cells.dtype.kind
    if kind == "f" and dialect == "mysql" and np.isinf(cells).any():
        return "TEXT"  # its doubles are all finite
    if kind == "f":
        return "FLOAT4" if cells.dtype.itemsize == 4 else "FLOAT8"
    moment = "DATETIME(6)" if dialect == "mysql" else "TIMESTAMP"
    return {"b": "BOOLEAN", "i": "BIGINT", "M": moment}.get(kind, "TEXT")


def create_table(connection, dialect, X, table="t", types=None):
    name = DIALECTS[dialect].name
    types = {column: server_type(cells, dialect) for column, cells in X.items()} | (types or {})
    rows = X.astype(object).where(X.notna(), None)
    for column in X.columns[[types[column] == "TEXT" for column in X]]:
        rows[column] = pd.Series(
            [c if c is None else str(c) for c in rows[column]], X.index, object
        )
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {name(table)}")
        columns = ", ".join(f"{name(column)} {types[column]}" for column in X)
        cursor.execute(f"CREATE TABLE {name(table)} ({columns})")
        slots = ", ".join(["%s"] * X.shape[1])
        insert = f"INSERT INTO {name(table).replace('%', '%%')} VALUES ({slots})"
        cursor.executemany(insert, rows.to_numpy().tolist())


def in_server(connection, dialect, query, X, table="t", types=None, others=None):
    with connection.cursor() as cursor:
        if dialect == "mysql":  # the rows are written in UTC, and read in another zone
            cursor.execute("SET time_zone = '+00:00'")
        create_table(connection, dialect, X, table, types)
        for name, other in (others or {}).items():
            create_table(connection, dialect, other, name)
        if dialect == "mysql":
            cursor.execute("SET time_zone = '+05:30'")
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
