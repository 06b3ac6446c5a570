"""A query gives Python's scores whatever its session's time zone, and fits its database."""

import numpy as np
import pandas as pd
import pytest

from kddnb import Ranker

RNG = np.random.default_rng(0)
MOMENTS = pd.Timestamp("2024-10-20") + pd.to_timedelta(RNG.integers(0, 30 * 86_400, 1_500), "s")
X = pd.DataFrame(
    {
        "at": MOMENTS,
        "wave": pd.Categorical(MOMENTS.floor("10D")),
        "cost ${usd}": RNG.normal(size=1_500),
    }
)
RISK = 3 * (MOMENTS.hour < 6) + 2 * (X.wave.cat.codes % 2) + X["cost ${usd}"]
ROWS = X.astype({"wave": MOMENTS.dtype}).assign(row_id=range(1_500))[:300]


@pytest.fixture(scope="module")
def ranker():
    fitted = Ranker(keep="all").fit(X, RISK + RNG.logistic(size=1_500) > 2)
    assert (fitted.importances_ > 0.1).all()
    return fitted


def assert_scores(found, ranker):
    scores = found.sort_values("row_id").score
    np.testing.assert_allclose(scores, ranker.rank(ROWS).score, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ"])
def test_postgres(ranker, postgres, kind):  # its session is in Kolkata
    zone = "UTC" if kind == "TIMESTAMPTZ" else None
    rows = ROWS.assign(**{name: ROWS[name].dt.tz_localize(zone) for name in ("at", "wave")})
    query = ranker.to_sql("t", "row_id", "postgres")
    assert_scores(postgres.run(query, rows, types={"at": kind, "wave": kind}), ranker)


@pytest.mark.parametrize("kind", ["DATETIME", "TIMESTAMP NULL"])
def test_mariadb(ranker, mariadb, kind):  # and so is this one
    query = ranker.to_sql("t", "row_id", "mysql")
    assert_scores(mariadb.run(query, ROWS, types={"at": kind, "wave": kind}), ranker)


def test_duckdb(ranker):
    duckdb = pytest.importorskip("duckdb")
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'America/New_York'")
        zoned = {name: ROWS[name].dt.tz_localize("UTC") for name in ("at", "wave")}
        database.register("t", ROWS.assign(**zoned))
        assert_scores(database.execute(ranker.to_sql("t", "row_id", "duckdb")).df(), ranker)


def test_spark(ranker, tmp_path):
    sql = pytest.importorskip("pyspark.sql", reason="needs pyspark and Java")
    settings = {"spark.sql.session.timeZone": "America/New_York", "spark.ui.enabled": "false"}
    settings |= {"spark.driver.host": "127.0.0.1", "spark.sql.warehouse.dir": str(tmp_path)}
    with sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        for zone in ("UTC", None):  # as TIMESTAMP, and as TIMESTAMP_NTZ
            zoned = {name: ROWS[name].dt.tz_localize(zone) for name in ("at", "wave")}
            ROWS.assign(**zoned).to_parquet(path := tmp_path / f"{zone}", coerce_timestamps="us")
            spark.read.parquet(str(path)).createOrReplaceTempView("t")
            found = spark.sql(ranker.to_sql("t", "row_id", "spark")).collect()
            assert_scores(pd.DataFrame([row.asDict() for row in found]), ranker)


def test_a_query_that_bigquery_would_refuse_is_not_written():
    shops = RNG.integers(0, 3_000, 30_000)
    table = pd.DataFrame({"shop": [f"{shop:x>400}" for shop in shops]})
    fitted = Ranker(keep="shop").fit(table, RNG.random(30_000) < 0.2 + 0.5 * (shops % 2))
    with pytest.raises(ValueError, match="bigquery takes 1,024,000.*'shop'"):
        fitted.to_sql("t", dialect="bigquery")
