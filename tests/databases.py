"""Run a query on a DataFrame, in each real database."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd

from kddnb.ranker.deploy.sql_cells import sql_name


def in_sqlite(query, X, table="t"):
    with closing(sqlite3.connect(":memory:")) as database:
        for name in ("exp", "ln", "power", "pow", "floor"):  # as in a build without them
            database.create_function(name, -1, None)
        X.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, X, table="t"):
    with duckdb.connect(config={"threads": 2}) as database:
        database.register("given", X)
        database.execute(f"CREATE TABLE {sql_name(table)} AS SELECT * FROM given")
        return database.execute(query).df()
