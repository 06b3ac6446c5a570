"""The exported SELECT gives Python's scores in real SQLite and DuckDB."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from databases import in_duckdb, in_sqlite
from made_up_tables import NAMES, every_view, with_surprises
from real_tables import real_table

from kddnb import Ranker, make_customers
from kddnb.data.columns import Column, learn_column
from kddnb.ranker.deploy.sql import to_sql
from kddnb.ranker.deploy.sql_cells import BLANKS, date_value, read_cell
from kddnb.ranker.model.scorecard import Effect, Scorecard, Tree
from kddnb.ranker.model.views import View, date_part

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.data.columns.DataWarning")


@pytest.fixture(params=[in_sqlite, in_duckdb])
def run(request):
    return request.param


def assert_same(run, ranker, X):
    found = run(f"SELECT score FROM ({ranker.to_sql('t')}) AS q", X)["score"]
    np.testing.assert_allclose(found, ranker.rank(X)["score"], rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def ranker():
    return Ranker().fit(*every_view(12_000))


def test_every_kind_of_view_with_gaps_and_unseen_levels(run, ranker):
    views = {
        (view.kind, len(view.columns), len(view.keys) > 0) for view in ranker.model_.card.views
    }
    assert {"weekday", "month", "hour", "level"} <= {kind for kind, *_ in views}
    assert {("rate", 1, True), ("rate", 2, True)} <= views
    assert len(ranker.segments_) > 1 and any(len(e.views) == 2 for e in ranker.model_.card.effects)
    X = with_surprises(every_view(1_500, seed=1)[0])
    X.loc[:5, "code"] = [np.inf, -np.inf, 0.123, -7, 0, 1e300]
    assert_same(run, ranker, X)


def test_a_table_imported_as_text(run, ranker):
    X = every_view(300, seed=2)[0]
    assert_same(run, ranker, X.astype(object).map(lambda c: "" if pd.isna(c) else f" {c}\r"))


def test_names_are_only_names(run, ranker):
    X = every_view(20, seed=3)[0].assign(Score=range(20), place=range(20, 0, -1))
    table, keep = "x.y\"; DROP TABLE t; --'", [NAMES["kind"], "Score", "place"]
    found = run(ranker.to_sql([table], keep), X, table)
    assert list(found) == [NAMES["kind"], "input_score", "place", "score"]
    assert found["input_score"].tolist() == list(range(20))
    assert found[NAMES["kind"]].fillna("").tolist() == X[NAMES["kind"]].fillna("").tolist()


def test_an_absent_column_is_an_error_and_not_a_string(run, ranker):
    with pytest.raises((pd.errors.DatabaseError, duckdb.Error), match="code"):
        run(ranker.to_sql("main.t"), every_view(5)[0].drop(columns="code"))


@pytest.mark.parametrize("pos_label", ["upselling", "none"])
def test_several_classes(run, pos_label):
    train = make_customers(2_000)
    ranker = Ranker(pos_label=pos_label).fit(train.data, train.outcome)
    assert_same(run, ranker, with_surprises(make_customers(200, 1).data))


@pytest.mark.parametrize(
    ("levels", "later"),
    [
        ([1, 2, 3], [1.0, 2.0, 3.0, 4.0, None]),
        (["007", "12", "1.5"], [7, 12, 1.5, 8, None]),
        (["007", "7", "x"], ["007", "7", "x", "y", None]),
        (["1", "2", "other"], [1.0, 2.0, 3.0, None]),
        ([1, 2, 3], ["1", "2.0", "three", "", None]),
        ([True, False], [True, False]),
        ([True, False], ["True", "false", "maybe"]),
        ([2**60, 2**60 + 1, 5], [2**60, 2**60 + 1, 5, 6]),
        (["New York", "é", "a"], ["New\xa0York", "e\u0301", "\ta ", "A", " "]),
        (list(pd.to_datetime(["2020-01-01", "2020-02-01"])), pd.to_datetime(["2020-02-01", None])),
    ],
    ids=str,
)
def test_levels_match_however_the_database_holds_them(run, levels, later):
    codes = np.arange(600) % len(levels)
    y = np.arange(600) / 600 < (1 + codes) / 5
    ranker = Ranker(categorical="all").fit(pd.DataFrame({"c": [levels[c] for c in codes]}), y)
    assert ranker.effect("c")["log_odds"].nunique() >= len(levels)
    assert_same(run, ranker, pd.DataFrame({"c": later}))


def test_the_calendar_over_five_centuries(run):
    days = np.arange("1699-12-25", "2205-03-05", 53, dtype="datetime64[D]").astype(str)
    edges = [f"{year}-{day}" for year in (1900, 2000, 2100) for day in ("02-28", "03-01", "12-31")]
    zoned = ["2000-02-29T23:59:59.9Z", "2000-03-01 00:10-05:30", "2000-03-01 00:10:07+01"]
    X = pd.DataFrame({"d": [*days, *edges, *zoned, "2000-02-29", "n/a", None]})
    column, expected = learn_column("d", X["d"])
    kinds = ["value", "weekday", "month", "hour"]
    parts = ", ".join(f"{date_value('c', kind)} AS {kind}_" for kind in kinds)
    cells = f"SELECT {read_cell(column)} AS c FROM t, {BLANKS} LIMIT {len(X)} OFFSET 0"
    found = run(f"SELECT {parts} FROM ({cells}) AS q", X)
    for kind in kinds:
        np.testing.assert_array_equal(found[f"{kind}_"].astype(float), date_part(expected, kind))


def test_a_model_with_nothing_to_learn(run):
    X = pd.DataFrame({"x": np.ones(200)})
    assert_same(run, Ranker().fit(X, np.arange(200) % 10 == 0), X)


def test_more_terms_and_joins_than_sqlite_allows_at_once():
    rng, n_numbers, n_codes = np.random.default_rng(0), 1_800, 70
    columns = [Column(f"x{j}", "number") for j in range(n_numbers + n_codes)]
    views = [View("value", (j,), 3, np.array([0.5])) for j in range(n_numbers)]
    views += [
        View("rate", (j,), 3, keys=np.array([0.0, 1]), bins=np.uint8([1, 2, 0]))
        for j in range(n_numbers, len(columns))
    ]
    tables = rng.normal(0, 0.02, (len(views), 3, 1))
    effects = [Effect((v,), [np.arange(3, dtype=np.uint8)], t) for v, t in enumerate(tables)]
    root = Tree(np.int32([[-1, 0, 0, 0]]), np.zeros(1))
    card = Scorecard(views, effects, root, np.ones((1, len(views))), np.ones((1, 2)))
    X = pd.DataFrame(rng.integers(0, 2, (5, len(views)))).add_prefix("x")
    odds = tables[np.arange(len(views)), X.to_numpy() + 1, 0].sum(axis=1)
    found = in_sqlite(to_sql([card], 0, columns, ["t"], []), X)["score"]
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-odds)), rtol=0, atol=1e-9)


def test_what_cannot_be_exported_says_why():
    X, y = pd.DataFrame({"a": [0, 1] * 50, "b": ["x", "y\0"] * 50}), [0, 1] * 50
    with pytest.raises(ValueError, match="accurate preset"):
        Ranker("accurate").fit(X, y).to_sql("t")
    with pytest.raises(ValueError, match="ignores case"):
        Ranker().fit(X[["a"]], y).to_sql("t", keep="A")
    with pytest.raises(ValueError, match="NUL"):
        Ranker().fit(X[["b"]], y).to_sql("t")
    with pytest.raises(ValueError, match="name is empty"):
        Ranker().fit(X[["a"]], y).to_sql("")


@pytest.mark.parametrize("name", ["telco", "hmeq", "kdd09"])
def test_real_tables(real_data, name):
    X, y = real_table(real_data, name)
    new = np.arange(len(X)) % 5 == 0
    ranker = Ranker().fit(X[~new], y[~new])
    for run in (in_sqlite, in_duckdb):
        assert_same(run, ranker, pd.concat([X[new], with_surprises(X[new])]))


REFUSED = ["10-20", "1,234", "12 kg", "1.2.3", "--5", "5-", "1e", "e5", "1e5.5", "0x10", "1_000"]
READ = ["n/a", "#DIV/0!", "-", ".", "e", "unknown", "+5", "5.", "-.5e+1", "\xa07\u2009", "Infinity"]
REFUSED_DATES = ["2009-02-29", "2009-13-01", "25/12/2009", "2009-12-25 24:30", "2009-12-25x", "7"]
READ_DATES = ["n/a", "soon", "2008-02-29", "9999-12-31 23:59:59.9999999", "2009-06-01T10:00+0530"]


@pytest.fixture(scope="module")
def small():
    steps = np.arange(900) % 30
    X = pd.DataFrame({"x": steps - 9.5, "d": np.datetime64("2009-01-01") + np.arange(900) // 3})
    return Ranker().fit(X, np.random.default_rng(0).random(900) < steps / 60 + X.index / 1_800)


def test_text_is_read_as_python_reads_it(run, small):
    assert_same(run, small, pd.DataFrame({"x": READ, "d": "2009-03-01"}))
    assert_same(run, small, pd.DataFrame({"x": 1.5, "d": READ_DATES}))


@pytest.mark.parametrize(
    "cell", [*({"x": x} for x in REFUSED), *({"d": d} for d in REFUSED_DATES)], ids=str
)
def test_what_python_refuses_stops_the_query(run, small, cell):
    X = pd.DataFrame([{"x": "1", "d": "2009-03-01"} | cell])
    with pytest.raises(ValueError, match="but has"):
        small.rank(X)
    with pytest.raises(Exception, match="integer overflow|kddnb: column"):
        run(small.to_sql("t"), X)


def test_what_training_read_as_missing_is_missing(run):
    X = pd.DataFrame({"x": [*map(str, np.arange(300) / 2), "10-20"]})
    ranker = Ranker().fit(X, np.arange(301) > 200)
    assert_same(run, ranker, pd.DataFrame({"x": [*REFUSED, *READ]}))


@pytest.mark.parametrize("n_levels", [2, 40])
@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_a_collation_does_not_merge_levels(connect, n_levels):
    levels = [f"{letter}{n}" for n in range(n_levels // 2) for letter in "aA"]
    X = pd.DataFrame({"c": levels * 100})
    ranker = Ranker().fit(X, X.c.str.islower() & (X.index % 7 > 0))
    with closing(connect(":memory:")) as database:
        database.execute("CREATE TABLE t (c TEXT COLLATE NOCASE)")
        database.executemany("INSERT INTO t VALUES (?)", [[level] for level in levels])
        found = np.ravel(database.execute(ranker.to_sql("t")).fetchall())
    np.testing.assert_allclose(found, ranker.rank(X.head(n_levels)).score, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("fitted", "held"), [("float32", "float64"), ("float64", "float32")])
def test_levels_match_at_either_precision(run, fitted, held):
    X = pd.DataFrame({"c": [0.1, 0.2, 0.3] * 200})
    ranker = Ranker(categorical="all").fit(X.astype(fitted), X.c + X.index / 3_000 > 0.3)
    assert ranker.rank(X.astype(held)).score.nunique() == 3
    assert_same(run, ranker, X.head(3).astype(held))
