"""The exported SELECT gives Python's scores in real SQLite, DuckDB, PostgreSQL and MariaDB."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlglot
from databases import in_sqlite
from made_up_tables import LEVELS, NAMES, every_feature, handmade_model, with_surprises
from real_tables import real_table

from kddnb import Ranker, load, make_customers
from kddnb.additive.model import AdditiveModel, BinnedFeature, Effect, Tree, date_part
from kddnb.additive.reasons import with_derived
from kddnb.data.columns import Column, learn_column
from kddnb.deploy.sql import to_sql
from kddnb.deploy.sql_cells import blanks, date_value, read_cell
from kddnb.deploy.sql_dialects import DIALECTS, find_dialect


def assert_same(database, ranker, X, types=None):
    found = database.score(ranker, X, types)["score"]
    np.testing.assert_allclose(found, ranker.rank(X)["score"], rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def ranker():
    return Ranker().fit(*every_feature(12_000))


def test_every_kind_of_feature_with_missing_values_and_unseen_levels(database, ranker):
    features = {
        (feature.kind, len(feature.columns), len(feature.keys) > 0)
        for feature in ranker.model_.additive.features
    }
    assert {"weekday", "month", "hour", "level"} <= {kind for kind, *_ in features}
    assert {("rate", 1, True), ("rate", 2, True)} <= features
    assert len(ranker.segments_) > 1 and any(
        len(e.features) == 2 for e in ranker.model_.additive.effects
    )
    X = with_surprises(every_feature(1_500, seed=1)[0])
    X.loc[:5, "code"] = [np.inf, -np.inf, 0.123, -7, 0, 1e300]
    assert_same(database, ranker, X)


def test_a_table_imported_as_text(database, ranker):
    X = every_feature(300, seed=2)[0]
    assert_same(database, ranker, X.astype(object).map(lambda c: "" if pd.isna(c) else f" {c}\r"))


def test_names_are_only_names(database, ranker):
    X = every_feature(20, seed=3)[0].assign(Score=range(20), place=range(20, 0, -1))
    table, keep = "x.y\"; DROP TABLE t; --'", [NAMES["kind"], "Score", "place"]
    found = database.run(ranker.to_sql([table], keep, database.dialect), X, table)
    assert list(found) == [NAMES["kind"], "input_score", "place", "score"]
    assert found["input_score"].tolist() == list(range(20))
    assert found[NAMES["kind"]].fillna("").tolist() == X[NAMES["kind"]].fillna("").tolist()


def test_an_absent_column_is_an_error_and_not_a_string(database, ranker):
    table = "public.t" if database.dialect == "postgres" else "main.t"
    query = ranker.to_sql(table, dialect=database.dialect)
    with pytest.raises(Exception, match="code"):
        database.run(query, every_feature(5)[0].drop(columns="code"))


@pytest.mark.parametrize("pos_label", ["upselling", "none"])
def test_several_classes(database, pos_label):
    train = make_customers(2_000)
    ranker = Ranker(pos_label=pos_label).fit(train.data, train.outcome)
    assert_same(database, ranker, with_surprises(make_customers(200, 1).data))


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
def test_levels_match_however_the_database_holds_them(database, levels, later):
    codes = np.arange(600) % len(levels)
    y = np.arange(600) / 600 < (1 + codes) / 5
    ranker = Ranker(categorical="all").fit(pd.DataFrame({"c": [levels[c] for c in codes]}), y)
    assert ranker.effect("c")["log_odds"].nunique() >= len(levels)
    assert_same(database, ranker, pd.DataFrame({"c": later}))


def test_the_calendar_over_five_centuries(database):
    days = np.arange("1699-12-25", "2205-03-05", 53, dtype="datetime64[D]").astype(str)
    edges = [f"{year}-{day}" for year in (1900, 2000, 2100) for day in ("02-28", "03-01", "12-31")]
    zoned = ["2000-02-29T23:59:59.9Z", "2000-03-01 00:10-05:30", "2000-03-01 00:10:07+01"]
    X = pd.DataFrame({"d": [*days, *edges, *zoned, "2000-02-29", "n/a", None]})
    column, expected = learn_column("d", X["d"])
    kinds = ["value", "weekday", "month", "hour"]
    sql = find_dialect(database.dialect)
    parts = ", ".join(f"{date_value('c', kind, sql)} AS {kind}_" for kind in kinds)
    cells = f"SELECT {read_cell(column, sql)} AS c FROM t, {blanks(sql)}{sql.fence}"
    found = database.run(f"SELECT {parts} FROM ({cells}) AS q", X)
    for kind in kinds:
        np.testing.assert_array_equal(found[f"{kind}_"].astype(float), date_part(expected, kind))


def test_a_model_with_nothing_to_learn(database):
    X = pd.DataFrame({"x": np.ones(200)})
    assert_same(database, Ranker().fit(X, np.arange(200) % 10 == 0), X)


def test_more_terms_and_joins_than_sqlite_allows_at_once():
    rng, n_numbers, n_codes = np.random.default_rng(0), 1_800, 70
    columns = [Column(f"x{j}", "number") for j in range(n_numbers + n_codes)]
    features = [BinnedFeature("value", (j,), 3, np.array([0.5])) for j in range(n_numbers)]
    features += [
        BinnedFeature("rate", (j,), 3, keys=np.arange(100.0), bins=np.uint8([1, 2] * 50 + [0]))
        for j in range(n_numbers, len(columns))
    ]
    tables = rng.normal(0, 0.02, (len(features), 3, 1))
    effects = [Effect((v,), [np.arange(3, dtype=np.uint8)], t) for v, t in enumerate(tables)]
    root = Tree(np.int32([[-1, 0, 0, 0]]), np.zeros(1))
    card = AdditiveModel(features, effects, root, np.ones((1, len(features))), np.ones((1, 2)))
    X = pd.DataFrame(rng.integers(0, 2, (5, len(features)))).add_prefix("x")
    odds = tables[np.arange(len(features)), X.to_numpy() + 1, 0].sum(axis=1)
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
    with pytest.raises(ValueError, match="one of sqlite, duckdb, postgres"):
        Ranker().fit(X[["a"]], y).to_sql("t", dialect="oracle")
    with pytest.raises(ValueError, match="number of reasons"):
        Ranker().fit(X[["a"]], y).to_sql("t", reasons=-1)
    with pytest.raises(ValueError, match="name is empty"):
        Ranker().fit(X[["a"]], y).to_sql("")


@pytest.fixture(scope="module", params=["telco", "hmeq", "kdd09"])
def real(real_data, request):
    X, y = real_table(real_data, request.param)
    new = np.arange(len(X)) % 5 == 0
    rows = X[new].head(500)
    return Ranker().fit(X[~new], y[~new]), pd.concat([rows, with_surprises(rows)])


def test_real_tables(database, real):
    ranker, X = real
    used = [column.name for column in ranker.model_.scoring_columns if column.kind != "empty"]
    assert_same(database, ranker, X[used])


REFUSED = [
    "10-20",
    "9,0",
    "1,234",
    "12 kg",
    "1.2.3",
    "--5",
    "5-",
    "1e",
    "e5",
    "1e5.5",
    "0x10",
    "1_000",
]
READ = ["n/a", "#DIV/0!", "-", ".", "e", "unknown", "+5", "5.", "-.5e+1", "\xa07\u2009", "Infinity"]
REFUSED_DATES = ["2009-02-29", "2009-13-01", "25/12/2009", "2009-12-25 24:30", "2009-12-25x", "7"]
REFUSED_DATES += ["0000-00-00", "2009-12-25 10:00+25:00"]
READ_DATES = ["n/a", "soon", "2008-02-29", "9999-12-31 23:59:59.9999999", "2009-06-01T10:00+0530"]


ONLY_PYTHON_READS = [{"d": "25/12/2009"}, {"x": "5-"}, {"x": "9,0"}]


@pytest.fixture(scope="module")
def small():
    steps = np.arange(900) % 30
    X = pd.DataFrame({"x": steps - 9.5, "d": np.datetime64("2009-01-01") + np.arange(900) // 3})
    return Ranker().fit(X, np.random.default_rng(0).random(900) < steps / 60 + X.index / 1_800)


def test_text_is_read_as_python_reads_it(database, small):
    assert_same(database, small, pd.DataFrame({"x": READ, "d": "2009-03-01"}))
    assert_same(database, small, pd.DataFrame({"x": 1.5, "d": READ_DATES}))


@pytest.mark.parametrize(
    "cell", [*({"x": x} for x in REFUSED), *({"d": d} for d in REFUSED_DATES)], ids=str
)
def test_text_that_it_cannot_read_stops_the_query(database, small, cell):
    X = pd.DataFrame([{"x": "1", "d": "2009-03-01"} | cell])
    if cell not in ONLY_PYTHON_READS:
        with pytest.raises(ValueError, match="but has"):
            small.rank(X)
    with pytest.raises(Exception, match="integer overflow|kddnb: column"):
        database.score(small, X)


def test_what_training_read_as_missing_is_missing(database):
    X = pd.DataFrame({"x": [*map(str, np.arange(300) / 2), "10-20"]})
    ranker = Ranker().fit(X, np.arange(301) > 200)
    assert_same(database, ranker, pd.DataFrame({"x": [*REFUSED, *READ]}))


def test_remarks_are_missing_beside_amounts_that_only_python_reads(database):
    remarks = ["1:34:50.616", "about 5", "+2 Laps", "3/4"]
    X = pd.DataFrame({"x": [*map(str, np.arange(300) / 2), "1,200.5", *remarks]})
    ranker = Ranker().fit(X, np.arange(305) > 200)
    assert_same(database, ranker, pd.DataFrame({"x": [*remarks, "1e2", "7"]}))
    for cell in ("1,200.5", "$5", "1,200e1"):
        with pytest.raises(Exception, match="integer overflow|kddnb: column"):
            database.score(ranker, pd.DataFrame({"x": [cell]}))


@pytest.mark.parametrize("n_levels", [2, 40, 80])
def test_a_collation_does_not_merge_levels(database, n_levels):
    levels = [f"{letter}{n}" for n in range(n_levels // 2) for letter in "aA"]
    X = pd.DataFrame({"c": levels * 100})
    ranker = Ranker().fit(X, X.c.str.islower() & (X.index % 7 > 0))
    blind = {"postgres": "blind", "mysql": "utf8mb4_general_ci"}.get(database.dialect, "NOCASE")
    assert_same(database, ranker, X.head(n_levels), {"c": f"TEXT COLLATE {blind}"})


def test_a_respelt_level_is_the_one_that_it_matches_but_for_case(database):
    levels = ["basic", "Gold", "Écosse", "ny", "NY"]
    X = pd.DataFrame({"c": levels * 200})
    ranker = Ranker().fit(X, np.random.default_rng(0).random(1_000) < (X.index % 5 + 1) / 6)
    new = pd.DataFrame({"c": ["BASIC", " gold ", "éCOSSE", "ÉCOSSE", "ny", "NY", "Ny"]})
    known = pd.DataFrame({"c": ["basic", "Gold", "Écosse", "Écosse", "ny", "NY", "unseen"]})
    assert ranker.rank(new).equals(ranker.rank(known))
    assert ranker.score_one({"c": "BASIC"}) == pytest.approx(ranker.rank(known).score[0])
    assert_same(database, ranker, new)


def test_an_id_is_read_only_as_filled_or_blank(database):
    X = pd.DataFrame({"c": [f"u{row}@example.com" if row % 3 else None for row in range(600)]})
    ranker = Ranker().fit(X, (X.index % 3 > 0) ^ (X.index % 7 == 0))
    new = pd.DataFrame({"c": ["new@example.com", None, " "]})
    assert ranker.rank(new).score.nunique() == 2
    assert_same(database, ranker, new)


@pytest.mark.parametrize(("fitted", "held"), [("float32", "float64"), ("float64", "float32")])
def test_levels_match_at_either_precision(database, fitted, held):
    X = pd.DataFrame({"c": [0.1, 0.2, 0.3] * 200})
    ranker = Ranker(categorical="all").fit(X.astype(fitted), X.c + X.index / 3_000 > 0.3)
    assert ranker.rank(X.astype(held)).score.nunique() == 3
    assert_same(database, ranker, X.head(3).astype(held))


def test_special_codes_ratios_and_differences(database):
    ranker, X = handmade_model()
    assert_same(database, ranker, X)


@pytest.mark.parametrize("name", ["format-1-segments", "format-1-classes"])
def test_a_released_model_still_exports(database, name):
    path = Path(__file__).parents[1] / "released" / name
    rows = pd.read_csv(path.with_suffix(".csv"))
    found = database.score(load(path.with_suffix(".json")), rows).score
    np.testing.assert_allclose(found, rows["expected"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("direction", "sign"), [("both", 0), ("up", 1), ("down", -1)])
def test_reasons_are_the_largest_contributions(database, direction, sign):
    ranker, X = handmade_model()
    X = X.head(40).assign(reason_1=7)
    found = database.score(ranker, X, keep=["reason_1"], reasons=10, direction=direction)
    assert (found.input_reason_1 == 7).all() and found.reason_10.isna().all()
    card, table = with_derived(ranker.model_.explained, ranker.model_.read(X))
    parts = pd.DataFrame(card.contributions(table), columns=[c.name for c in table.columns])
    words = ranker.reasons(X, 10, direction)
    assert "debt / income" in found.to_numpy().ravel().tolist()
    for i, row in found.iterrows():
        for place in range(1, 11):
            name, said = row[f"reason_{place}"], words.at[i, f"reason_{place}"]
            if not said or said.startswith("Odds unchanged"):
                assert pd.isna(name) and pd.isna(row[f"log_odds_{place}"])
                continue
            assert f": {name} is " in said
            assert row[f"log_odds_{place}"] == pytest.approx(parts.at[i, name], abs=1e-9)
            assert not sign or row[f"code_{place}"] == words.at[i, f"code_{place}"]


def test_the_reasons_of_grids_and_segments_are_pythons(ranker):
    X = every_feature(200, seed=4)[0]
    found = in_sqlite(ranker.to_sql("t", reasons=1), X)
    card, table = with_derived(ranker.model_.explained, ranker.model_.read(X))
    sizes = np.abs(card.contributions(table))
    assert found.reason_1.tolist() == [table.columns[j].name for j in sizes.argmax(axis=1)]
    np.testing.assert_allclose(found.log_odds_1.abs(), sizes.max(axis=1), rtol=0, atol=1e-9)


def test_a_model_with_nothing_to_learn_has_no_reasons(database):
    X = pd.DataFrame({"x": np.ones(200)})
    found = database.score(Ranker().fit(X, np.arange(200) % 10 == 0), X.head(2), reasons=1)
    assert len(found) == 2 and found.reason_1.isna().all()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_as_one_query_in_which_text_stays_text(dialect):
    ranker, _ = handmade_model()
    query = ranker.to_sql("shop.t", NAMES["kind"], dialect, reasons=1)
    (parsed,) = sqlglot.parse(query, read=dialect)
    assert parsed.named_selects == [NAMES["kind"], "score", "reason_1", "log_odds_1"]
    assert NAMES["day"] in {column.name for column in parsed.find_all(sqlglot.exp.Column)}
    texts = parsed.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    assert LEVELS[0].lower() in {text.name for text in texts}
