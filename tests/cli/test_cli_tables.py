"""Related tables as files, or in one database, give what Python does."""

import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from commands import figure, read_scores, refusal, run

from kddnb import Events, Lookup, Ranker, hold_out, load, make_shop, read_table

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")

TABLES = make_shop(300)
ROWS = TABLES.pop("rows")
TABLES["calls"] = TABLES["calls"].rename(columns={"customer": "caller"})
PAST, NEW = ROWS[ROWS["at"] < "2024-08"], ROWS[ROWS["at"] >= "2024-10"]
FILES = "--tables orders.csv --tables calls=phone.parquet --tables products.csv"
ROLES = (
    "--target left --time at --delay 60D --events orders date customer --lookup products product "
    "--events calls date customer=caller --late calls=1D --drop-from orders amount"
)


@pytest.fixture(scope="module", autouse=True)
def in_scratch(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("tables")):
        with closing(sqlite3.connect("shop.db")) as lite, duckdb.connect("shop.duckdb") as duck:
            for name, table in (TABLES | {"past": PAST, "new": NEW}).items():
                table.to_csv(f"{name}.csv", index=False)
                table.to_sql(name, lite, index=False)
                duck.from_df(table).create(name)
        TABLES["calls"].to_parquet("phone.parquet")
        yield


@pytest.fixture(scope="module")
def python():
    """The scores of the new rows, and the held-out AUC."""
    tables = {
        "orders": Events(TABLES["orders"], "date", "customer", drop="amount"),
        "calls": Events(TABLES["calls"], "date", {"customer": "caller"}, delay="1D"),
        "products": Lookup(TABLES["products"], "product"),
    }
    ranker = Ranker(time="at", delay="60D")
    data = ranker.dataset(PAST.drop(columns="left"), PAST.left, tables=tables)
    return ranker.fit(data).rank(NEW, tables=tables).score, hold_out(ranker, data).auc()


@pytest.fixture(scope="module")
def model():
    run(f"fit past.csv {FILES} {ROLES} --model m.json --report m.html")
    return "m.json"


@pytest.mark.parametrize(
    ("past", "new"),
    [
        (f"past.csv {FILES}", f"new.csv {FILES}"),
        ("shop.db --sheet past", "shop.db --sheet new"),
        ("past.csv --tables shop.duckdb", "shop.duckdb --sheet new"),
    ],
)
def test_fit_and_score_are_pythons(past, new, python):
    scores, held_out = python
    assert figure(run(f"fit {past} {ROLES} --model x.json"), "Held-out AUC:") == round(held_out, 3)
    run(f"score x.json {new} --keep customer --reasons 1 --out scores.csv")
    assert read_scores().customer.tolist() == NEW.customer.tolist()
    np.testing.assert_allclose(read_scores().score, scores, atol=1e-12)
    assert load("x.json").rank(NEW, tables=TABLES).score.equals(scores)


def test_the_exported_query_runs_on_the_database(model, python):
    query = run(f"export {model} --sql --table new").stdout
    with closing(sqlite3.connect("shop.db")) as database:
        np.testing.assert_allclose(pd.read_sql(query, database).score, python[0], atol=1e-9)


def test_a_model_is_judged_and_compared(model):
    assert figure(run(f"evaluate new.csv --model {model} --tables shop.db"), "AUC:") > 0.7
    compared = run(f"evaluate past.csv --tables shop.db {ROLES} --cv 2 --models card,stumps")
    assert figure(compared, "\ncard") > 0.65 and figure(compared, "\nstumps") > 0.6


def test_a_model_is_revised_recalibrated_and_monitored(model):
    ranker, rows = load(model), NEW.drop(columns="left")
    first = ranker.importances_.index[0]
    printed = run(f'revise {model} past.csv {FILES} --drop "{first}" --out r.json').stdout
    same = ranker.revise(PAST, PAST.left, tables=TABLES, drop=first)
    assert f"{same.revisions_.auc_after[0]:.4f} after" in printed
    run("recalibrate r.json shop.db --sheet new --out r.json")
    same = same.recalibrate(rows, NEW.left, tables=TABLES)
    found, expected = (one.rank(rows, tables=TABLES).score for one in (load("r.json"), same))
    np.testing.assert_allclose(found, expected, atol=1e-9)
    printed = run("monitor r.json new.csv --tables shop.duckdb --by at").stdout
    assert str(same.monitor(rows, NEW.left, "at", tables=TABLES)) in printed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score m.json new.csv --out s.csv", "is needed. Pass its file in --tables"),
        ("monitor m.json new.csv", "is needed. Pass its file in --tables"),
        ("score m.json shop.db --out s.csv", "Name one of the tables of shop.db with --sheet"),
        (f"score m.json new.csv {FILES} --out orders.csv", "one of the inputs"),
        (f"fit past.csv {FILES} --target left --model y.json", "needs --events or --lookup"),
        (f"fit past.csv {FILES} {ROLES} --late call=1D --model y.json", "not among the --events"),
        (f"fit past.csv --tables none.db {ROLES} --model y.json", "none.db does not exist"),
    ],
)
def test_bad_input_is_named(line, cause, model):
    assert cause in refusal(line)


def test_a_database_keeps_long_ids_and_odd_names_and_names_its_damage():
    with closing(sqlite3.connect("odd #1.db")) as database, database:
        database.execute('CREATE TABLE "a""b" ("x ""y" INTEGER, z TEXT)')
        database.executemany('INSERT INTO "a""b" VALUES (?, ?)', [(2**60 + 1, "u"), (None, None)])
    assert int(read_table("odd #1.db").iloc[0, 0]) == 2**60 + 1
    for name in ("shop.db", "shop.duckdb"):
        Path("cut.db").write_bytes(Path(name).read_bytes()[:5_000])
        with pytest.raises(ValueError, match="cut.db"):
            read_table("cut.db", sheet="new")
