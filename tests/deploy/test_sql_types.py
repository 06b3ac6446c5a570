"""Whatever type a database holds a column in, the query reads what Python would."""

from datetime import time

import numpy as np
import pandas as pd
import pytest

from kddnb import Ranker

MOMENTS = pd.to_datetime(["2020-02-29 23:30", "2020-03-01 00:30", "2020-03-01 04:00"])
CELLS = {
    "whole": [-3, 0, 100],
    "truths": [False, True],
    "amounts": [-1234.5, 0.07, 2500.25],
    "singles": np.float32([0.1, 0.1000001, 1e10]),
    "extremes": [-1e300, 1e-300, 1e300],
    "infinities": [-np.inf, 1.5, 2.5, np.inf],
    "digits": ["10", "20", "30"],
    "words": ["a", "A", "é", "back\\slash", "two\r\nlines"],
    "uuids": [f"0000000{i}-aaaa-4bbb-8ccc-dddddddddddd" for i in range(3)],
    "days": pd.to_datetime(["1969-12-31", "2020-02-29", "2020-03-01"]),
    "moments": MOMENTS,
    "zoned": MOMENTS.tz_localize("UTC"),
    "durations": pd.to_timedelta(["-2h", "36h", "400D"]),
    "clocks": [time(0, 30), time(9, 15), time(23, 59, 59)],
}
TYPES = {
    "sqlite": {
        "whole": ["INTEGER", "TEXT"],
        "truths": ["BOOLEAN"],
        "amounts": ["NUMERIC", "TEXT"],
        "infinities": ["REAL"],
        "zoned": ["TIMESTAMP"],
    },
    "duckdb": {
        "whole": ["TINYINT", "HUGEINT"],
        "truths": ["BOOLEAN", "UTINYINT"],
        "amounts": ["DECIMAL(12, 2)"],
        "singles": ["FLOAT"],
        "infinities": ["DOUBLE"],
        "digits": ["ENUM('30', '10', '20')"],
        "uuids": ["UUID"],
        "days": ["DATE"],
        "moments": ["TIMESTAMP_NS"],
        "zoned": ["TIMESTAMPTZ"],
        "durations": ["INTERVAL"],
        "clocks": ["TIME"],
    },
    "postgres": {
        "whole": ["SMALLINT", "NUMERIC"],
        "truths": ["BOOLEAN"],
        "amounts": ["MONEY", "NUMERIC(12, 2)", "TEXT"],
        "singles": ["REAL"],
        "extremes": ["FLOAT8"],
        "infinities": ["FLOAT8", "REAL", "TEXT"],
        "digits": ["size", "CHAR(8)"],
        "words": ["VARCHAR(20)", "CHAR(20)"],
        "uuids": ["UUID"],
        "days": ["DATE"],
        "moments": ["TIMESTAMP"],
        "zoned": ["TIMESTAMPTZ"],
        "durations": ["INTERVAL"],
        "clocks": ["TIME"],
    },
    "mariadb": {
        "whole": ["TINYINT", "DECIMAL(5, 1)"],
        "truths": ["BOOLEAN", "BIT(1)"],
        "amounts": ["DECIMAL(12, 2)", "VARCHAR(20)"],
        "singles": ["FLOAT"],
        "extremes": ["DOUBLE"],
        "digits": ["ENUM('30', '10', '20')"],
        "words": ["CHAR(20) CHARACTER SET latin1", "VARBINARY(20)"],
        "days": ["DATE"],
        "moments": ["DATETIME(6)", "TIMESTAMP NULL"],
    },
}


@pytest.mark.parametrize(
    ("database", "kind", "sql_type"),
    [
        (database, kind, sql_type)
        for database, kinds in TYPES.items()
        for kind, sql_types in kinds.items()
        for sql_type in sql_types
    ],
    indirect=["database"],
)
def test_a_column_type_is_read_as_python_reads_it(database, kind, sql_type):
    cells = pd.Series(CELLS[kind])
    codes = np.arange(600) % len(cells)
    X = pd.DataFrame({"c": cells[codes].reset_index(drop=True)})
    y = X.index / 600 < (1 + codes) / (len(cells) + 1)
    later = pd.DataFrame({"c": cells.astype("boolean") if kind == "truths" else cells})
    later = later.reindex(range(len(cells) + 1))  # and a missing value
    stored = later.assign(c=later.c.astype("str")) if sql_type == "MONEY" else later
    for categorical in [None, "all"] if kind in ("whole", "truths", "amounts", "days") else [None]:
        ranker = Ranker(categorical=categorical).fit(X, y)
        expected = ranker.rank(later).score
        assert expected[:-1].nunique() >= (2 if kind == "infinities" else len(cells))
        found = database.score(ranker, stored, {"c": sql_type}).score
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_postgres_gives_doubles_and_reads_nan_as_a_missing_value(postgres):
    X = pd.DataFrame({"c": [0.5, 1.5, np.nan] * 200})
    ranker = Ranker().fit(X, X.c.isna() | (X.index % 4 == 0))
    for sql_type in ("FLOAT8", "NUMERIC"):
        found = postgres.score(ranker, pd.DataFrame({"c": ["0.5", "1.5", "NaN"]}), {"c": sql_type})
        assert found.score.dtype == float
        np.testing.assert_allclose(found.score, ranker.rank(X[:3]).score, rtol=0, atol=1e-9)


def test_a_date_is_not_taken_for_a_number(database):
    X = pd.DataFrame({"c": [0.5, 1.5] * 100})
    with pytest.raises(Exception, match="integer overflow|kddnb: column"):
        database.score(Ranker().fit(X, X.c > 1), pd.DataFrame({"c": MOMENTS}))
