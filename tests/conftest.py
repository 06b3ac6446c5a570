import os
from functools import partial
from pathlib import Path

import matplotlib
import pytest
from databases import Database, in_duckdb, in_server, in_sqlite

matplotlib.use("Agg")
pytest.register_assert_rewrite("contracts")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real tables. Tests that ask for it are skipped where there is none."""
    folder = os.environ.get("KDDNB_DATA")
    if not folder:
        pytest.skip("needs the real tables: set KDDNB_DATA to their folder")
    return Path(folder)


def serve(name, dialect, *statements):
    servers = pytest.importorskip("servers", reason="needs psycopg and pymysql")
    try:
        with getattr(servers, name)() as connection:
            for statement in statements:
                connection.cursor().execute(statement)
            yield Database(dialect, partial(in_server, connection, dialect))
    except servers.NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def postgres():
    yield from serve(
        "postgres",
        "postgres",
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = off)",
        "CREATE TYPE size AS ENUM ('30', '10', '20')",
        "SET DateStyle = 'German'",
        "SET TimeZone = 'Asia/Kolkata'",
    )


@pytest.fixture(scope="session")
def mariadb():
    yield from serve("mariadb", "mysql")


EMBEDDED = {
    "sqlite": Database("sqlite", in_sqlite),
    "duckdb": Database("duckdb", in_duckdb),
    "duckdb_by_default": Database(None, in_duckdb),
}


@pytest.fixture(params=[*EMBEDDED, "postgres", "mariadb"])
def database(request):
    """Each real database in turn. A server that is not installed skips the test."""
    return EMBEDDED.get(request.param) or request.getfixturevalue(request.param)
