"""Every kind of declaration means the same in a plain filter, in a batch, live and in SQL."""

from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from messy_tables import every_candidate, messy_tables

from kddnb.deploy.live import Live
from kddnb.deploy.sql_bins import Query
from kddnb.deploy.sql_dialects import find_dialect
from kddnb.deploy.sql_history import History
from kddnb.history.aggregates import add_features
from kddnb.history.declarations import Aggregate

ROWS, TABLES = messy_tables()
RELATED = every_candidate(ROWS, TABLES)
DAY = pd.Timedelta("1D")


@pytest.fixture(scope="module")
def batch():
    return add_features(RELATED, ROWS, TABLES).drop(columns=ROWS.columns)


def assert_same(found, batch):
    for name, cells in batch.items():
        if name == "plan in users":
            assert found[name].fillna("").tolist() == cells.fillna("").tolist()
        else:
            values = found[name].to_numpy(float, na_value=np.nan)
            np.testing.assert_allclose(values, cells, rtol=1e-13, atol=1e-13, err_msg=name)


def test_the_candidates_use_every_aggregate():
    assert {one.aggregate for one in RELATED.features} == set(get_args(Aggregate))


def test_a_batch_is_what_the_names_say(batch):
    sales = TABLES["sales"].merge(TABLES["receipts"]).merge(TABLES["items"], how="left")
    sales["blank"] = sales.amount.isna()
    sales["amount"] = sales.amount.replace(np.inf, np.nan)
    for i, row in ROWS.dropna(subset="user").iterrows():
        past = sales[(sales.user == int(row.user)) & (sales.when < row["at"])]
        recent = past[past.when >= row["at"] - 3 * DAY]
        known = past[past.when < row["at"] - 2 * DAY].dropna(subset="fraud")
        labels = known.sort_values(["when", "fraud"]).fraud
        left = TABLES["users"].set_index("id").left.get(int(row.user), pd.NaT)
        expected = {
            "user's 3-day count of sales": len(recent),
            "user's 3-day total amount in sales": recent.amount.sum(),
            "user's 3-day lowest amount in sales": recent.amount.min(),
            "user's 3-day highest kg in sales": recent.kg.max(),
            "user's 3-day share of sales with aisle x": (recent.aisle.dropna() == "x").mean(),
            "user's 3-day share of sales with amount missing": recent.blank.mean(),
            "user's all-time mean fraud in sales": labels.mean(),
            "user's last fraud in sales": labels.iloc[-1] if len(labels) else np.nan,
            "user's run of sales with fraud": labels[::-1].cummin().sum(),
            "days since user's first row in sales": ((row["at"] - past.when) / DAY).max(),
            "days since left in users": (row["at"] - left) / DAY if left < row["at"] else np.nan,
        }
        found = batch.loc[i, list(expected)].astype(float)
        np.testing.assert_allclose(found, list(expected.values()), atol=1e-12)
    assert batch[ROWS.user.isna()].filter(like="user").isna().all(axis=None)


def test_cents_add_up_exactly_in_any_order():
    sales = TABLES["sales"].replace({"amount": {1 / 3: 0.35}})
    one, other = (
        add_features(RELATED, ROWS, TABLES | {"sales": sales.sample(frac=1, random_state=seed)})
        for seed in (0, 1)
    )
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize("loaded", [0, 0.5])
def test_live_follows_a_stream_that_is_out_of_order(batch, loaded, monkeypatch):
    monkeypatch.setattr("kddnb.deploy.live._FEWEST_ADDED", 10)
    sales = TABLES["sales"].merge(TABLES["receipts"]).sample(frac=1, random_state=0)
    start = sales.when.quantile(loaded)
    tables = TABLES | {"sales": sales[sales.when < start]}
    live, found = Live(SimpleNamespace(needed=RELATED), tables, ROWS["at"].min()), {}
    for day, rows in ROWS.groupby(ROWS["at"].dt.normalize()):
        new = sales[(start <= sales.when) & (sales.when < day + DAY)]
        for sale in new.drop(columns="when").to_dict("records"):
            live.add("sales", {name: cell for name, cell in sale.items() if name != "fraud"})
            live.add("sales", sale, only="fraud")
        start = max(start, day + DAY)
        found |= {i: live.features(row) for i, row in rows.to_dict("index").items()}
    assert_same(pd.DataFrame.from_dict(found, "index").sort_index(), batch)


def test_sql_makes_the_same_features(batch, database):
    some = RELATED.features[:: 1 if database.dialect == "duckdb" else 3]
    query = Query(find_dialect(database.dialect), [])
    tables = {name: [name] for name in TABLES} | {"": ["t"]}
    names = History(query, replace(RELATED, features=some), tables).write()
    text = f"WITH {', '.join(query.steps)} SELECT {', '.join(names.values())} FROM {query.last}"
    found = database.run(f"{text} ORDER BY n", ROWS.assign(n=ROWS.index), others=TABLES)
    assert_same(found.set_axis(list(names), axis=1), batch[list(names)])
