"""A model of related tables never looks ahead, scores alike everywhere, and names a bad join."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from databases import in_sqlite
from hypothesis import given, settings
from hypothesis import strategies as st

from kddnb import (
    Events,
    HistoryWarning,
    Lookup,
    Ranker,
    evaluate,
    hold_out,
    load,
    make_payments,
    make_shop,
    save,
)

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")

TABLES = make_shop(400)
ROWS = TABLES.pop("rows")
ORDERS, CALLS, CUSTOMERS = TABLES["orders"], TABLES["calls"], TABLES["customers"]
TRAIN, NEW = ROWS[ROWS["at"] < "2024-08"], ROWS[ROWS["at"] >= "2024-10"].drop(columns="left")
X, y = TRAIN.drop(columns="left"), TRAIN.left
ROLES = {
    "orders": Events(ORDERS, time="date", by=["customer"]),
    "calls": Events(CALLS, time="date", by="customer"),
    "customers": Lookup(CUSTOMERS, key="customer"),
    "products": Lookup(TABLES["products"], key="product"),
}


def fit(preset="readable", rows=X, **changed):
    return Ranker(preset, time="at", delay="60D").fit(rows, y, tables=ROLES | changed)


@pytest.fixture(scope="module")
def ranker():
    return fit()


@pytest.fixture(scope="module")
def scores(ranker):
    return ranker.rank(NEW, tables=TABLES).score


def test_it_finds_the_complaints_and_is_judged_on_later_rows(ranker):
    assert any("calls" in name for name in ranker.importances_.index[:3])
    assert "customer" not in [column.name for column in ranker.columns_]
    held = hold_out(ranker, X, y, tables=ROLES)
    assert "later rows" in held.rows and held.auc() > 0.65
    assert ranker.reasons(NEW, 1, tables=TABLES).reason_1.str.contains("customer's").all()


@settings(max_examples=25, deadline=None)
@given(st.sampled_from(list(NEW.index)), st.integers(0, 999), st.floats(0, 1))
def test_nothing_from_a_rows_time_on_changes_its_score(ranker, scores, row, seed, share):
    now, rng, changed = NEW["at"][row], np.random.default_rng(seed), {}
    for name in ("orders", "calls"):
        table = TABLES[name]
        future = table.sample(frac=share, random_state=seed).transform(rng.permutation)
        future["date"] = now + pd.to_timedelta(rng.integers(0, 3, len(future)), "D")
        future["customer"] = future.customer.mask(future.index % 2 == 0, NEW.customer[row])
        changed[name] = pd.concat([future, table[table.date < now]])
    assert ranker.rank(NEW.loc[[row]], tables=TABLES | changed).score[row] == scores[row]


def test_later_events_and_the_order_of_rows_do_not_change_the_fit(scores):
    known = {
        name: replace(ROLES[name], frame=TABLES[name].query("date < '2024-07'"))
        for name in ("orders", "calls")
    }
    again = Ranker(time="at", delay="60D").fit(X[::-1], y[::-1], tables=ROLES | known)
    assert again.rank(NEW, tables=TABLES).score.equals(scores)


def test_features_are_chosen_again_in_each_fold(monkeypatch):
    from kddnb.history import screening

    seen, screen = [], screening.screen
    monkeypatch.setattr(screening, "screen", lambda *given: seen.append(given[3]) or screen(*given))
    ranker = Ranker(time="at", delay="60D")
    data = ranker.dataset(X, y, tables=ROLES)
    first_tested = X["at"].iloc[hold_out(ranker, data).scores.index].min()
    assert seen[1].max() <= (first_tested - pd.Timedelta("60D")).timestamp() * 1e6 < seen[0].max()
    evaluate(ranker, data, None, cv=2)
    assert len(seen) == 4


@pytest.mark.parametrize("preset", ["readable", "card"])
def test_sql_scores_alike(preset, database, ranker):
    model = ranker if preset == "readable" else fit(preset)
    expected = model.rank(NEW, tables=TABLES)
    others = {name.replace("calls", "phone"): table for name, table in TABLES.items()}
    more = {"typed": True} if preset == "card" else {"reasons": 1}
    found = database.score(model, NEW, others=others, tables={"calls": "phone"}, **more)
    np.testing.assert_allclose(found.score.astype(float), expected.score, atol=1e-9)


def test_sqlite_indexes_every_join_and_so_never_reads_all_events_for_each_row():
    kept = ["customer's last amount in orders", "customer's run of calls with topic complaint"]
    model = Ranker(time="at", keep=kept).fit(X, y, tables=ROLES)
    model = model.revise(X, y, tables=TABLES, include=kept, measure=False)
    query = f"EXPLAIN QUERY PLAN {model.to_sql('t', dialect='sqlite')}"
    plan = in_sqlite(query, NEW, others=TABLES).detail
    assert plan.str.match(r"SEARCH (m|j\d) USING AUTOMATIC").sum() == 4


def test_sql_stops_at_a_repeated_key(database):
    rich = CUSTOMERS.assign(risk=CUSTOMERS.customer.map(y.groupby(X.customer).mean().round(1)))
    model = Ranker(time="at").fit(X, y, tables={"customers": Lookup(rich, "customer")})
    with pytest.raises(Exception, match="repeats the key|overflow|out of range"):
        database.score(model, NEW, others={"customers": pd.concat([rich, rich])})


def test_a_saved_model_scores_alike_and_refits_from_plain_frames(ranker, scores, tmp_path):
    save(ranker, tmp_path / "m.json")
    assert "K000" not in (tmp_path / "m.json").read_text()
    for copy in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(ranker))):
        assert copy.rank(NEW, tables=TABLES).score.equals(scores)
    assert copy.fit(X, y, tables=TABLES).rank(NEW, tables=ROLES).score.equals(scores)
    assert ranker.rank(ranker.features(NEW, TABLES)).score.equals(scores)


def test_threads_add_and_score_at_once(ranker, scores):
    early = {name: TABLES[name].query("date < '2024-09'") for name in ("orders", "calls")}
    live = ranker.live(TABLES | early)
    late = [
        (name, record)
        for name in early
        for record in TABLES[name].query("'2024-09' <= date < '2024-11'").to_dict("records")
    ]
    rows = NEW.assign(at=NEW["at"].astype(str)).to_dict("records")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda event: (live.add(*event), live.score_one(rows[-1])), late))
    np.testing.assert_allclose([live.score_one(row) for row in rows], scores, atol=1e-12)
    with pytest.raises(ValueError, match="no table 'order'"):
        live.add("order", late[0][1])
    with pytest.raises(ValueError, match="lacks 'date'"):
        live.add("orders", {"customer": "K00001"})
    with pytest.raises(ValueError, match="since="):
        live.score_one(rows[0] | {"at": "2023-01-01"})
    with pytest.raises(ValueError, match="Score it with `live`"):
        ranker.score_one(rows[0])


def test_live_forgets_what_no_window_needs_and_survives_a_wrong_date(ranker):
    live, sizes = ranker.live(TABLES), []
    order = ORDERS.iloc[-1].to_dict()
    live.add("orders", order | {"date": "2199-01-01"})
    for day in range(6_000):
        live.add("orders", order | {"date": (now := order["date"] + pd.Timedelta(days=day))})
        if day % 250 == 249:
            sizes.append(len(pickle.dumps(live._links)))
    assert max(sizes[16:]) < 1.05 * max(sizes[8:16])
    assert 0 < live.score_one({"customer": order["customer"], "at": now}) < 1


def test_a_card_is_revised_reported_and_monitored():
    card = fit("card")
    name = card.importances_.index[0]
    revised = card.revise(X, y, tables=TABLES, drop=name)
    assert name not in set(revised.points().column) and revised.revisions_.auc_after[0] > 0.6
    page = card.set_params(id="customer").report(X, y, tables=TABLES).html
    assert "later rows" in page and "TABLE --tables FILE" in page and "and whose at is" in page
    assert "As picked from the data" in page and "As asked" not in page
    assert len(revised.monitor(NEW, by="month", tables=TABLES).summary) == 2


def test_a_late_label_needs_its_delay():
    log = make_payments(4_000)
    rows, tables = log[["at", "card", "amount"]], {"log": Events(log, "at", ["card"])}
    for labels in (log.fraud, log.fraud.to_numpy()):
        with pytest.raises(ValueError, match="holds the target, as 'fraud'"):
            Ranker(time="at").fit(rows, labels, tables=tables)
    data = Ranker(time="at", delay="7D", keep="card's last fraud in log").dataset(
        rows, log.fraud, tables=tables
    )
    (label,) = [one for one in data.related.features if one.name == "card's last fraud in log"]
    assert label.delay == 7 * 86_400e6


def test_a_row_at_noon_does_not_see_that_days_undated_events():
    noon = X.assign(at=X["at"] + pd.Timedelta("12h"))
    name = "days since customer's last row in orders"
    data = Ranker(time="at", keep=name).dataset(noon, y, tables=ROLES)
    assert data.frame[name].min() == 1.5


def test_a_look_up_cannot_leak_the_outcome():
    gone = ORDERS.groupby("customer").date.max() + pd.Timedelta("60D")
    customers = CUSTOMERS.assign(closed=CUSTOMERS.customer.map(gone))
    data = Ranker(time="at").dataset(X, y, tables={"customers": Lookup(customers, "customer")})
    assert data.frame["days since closed in customers"].isna().all()

    last = ~X.customer.duplicated(keep="last")
    why = y[last].set_axis(X.customer[last]).map({1: "price"})
    told = {"customers": Lookup(CUSTOMERS.assign(why=CUSTOMERS.customer.map(why)), "customer")}
    with pytest.raises(ValueError, match="'why in customers' .* after the outcome"):
        Ranker(time="at").fit(X[last], y[last], tables=told)
    assert Ranker(time="at", drop="why in customers").dataset(X[last], y[last], tables=told)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (
            {"customers": Lookup(pd.concat([CUSTOMERS] * 2), "customer")},
            "more than one row with customer 'K00000'",
        ),
        (
            {"orders": Events(ORDERS.assign(customer="x" + ORDERS.customer), "date", "customer")},
            "No id matches",
        ),
        (
            {"products": Lookup(TABLES["products"].assign(product=range(100, 130)), "product")},
            "No id matches",
        ),
        ({"calls": Events(CALLS[CALLS.date > "2024-09"], "date", "customer")}, "too short"),
        ({"calls": Events(CALLS, "day", "customer")}, "no column 'day' in the table 'calls'"),
        ({"calls": Events(CALLS, "date", "topic")}, "no column 'topic' in the rows"),
        ({"calls": Events(CALLS.assign(date=1), "date", "customer")}, "holds plain numbers"),
        ({"calls": Events(CALLS, "date", "customer", delay={"topik": "1D"})}, "no column 'topik'"),
        ({"calls": CALLS}, "Pass Events"),
        ({"shops": Lookup(pd.DataFrame({"shop": [1]}), "shop")}, "Nothing joins the look-up"),
    ],
)
def test_a_bad_table_stops_the_fit(changed, cause):
    with pytest.raises(ValueError, match=cause):
        fit(**changed)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (None, "makes columns from .*'orders'"),
        ({"calls": CALLS}, "needs the table 'orders'"),
        (TABLES | {"orders": ORDERS.query("date > '2024-09-25'")}, "too short"),
        (TABLES | {"orders": ORDERS.assign(customer="x" + ORDERS.customer)}, "No id matches"),
        (TABLES | {"calls": CALLS.drop(columns="date")}, "no column 'date' in the table 'calls'"),
    ],
)
def test_a_bad_table_stops_the_scores(ranker, tables, cause):
    with pytest.raises(ValueError, match=cause):
        ranker.rank(NEW, tables=tables)


def test_one_customer_needs_only_her_own_events_and_stale_events_get_a_warning(ranker, scores):
    row = NEW.tail(1)
    own = {
        name: TABLES[name][TABLES[name].customer.isin(row.customer)] for name in ("orders", "calls")
    }
    assert ranker.rank(row, tables=TABLES | own).score.equals(scores.tail(1))
    assert len(ranker.rank(row.assign(customer="new"), tables=TABLES)) == 1
    assert ranker.rank(row[:0], tables=TABLES).empty
    with pytest.warns(HistoryWarning, match="'orders' ends on 2024-07-31"):
        ranker.rank(NEW, tables=TABLES | {"orders": ORDERS.query("date < '2024-08'")})
