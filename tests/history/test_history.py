"""A history is what was known at the time, however the log is written."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from kddnb import HistoryWarning, add_history, make_payments, make_purchases, snapshots

START, DAY = pd.Timestamp("2024-03-25"), pd.Timedelta("1D")
LOG = make_payments(600)
COLUMNS = ["at", "card", "shop", "amount", "fraud"]

events = st.tuples(
    st.integers(0, 24).map(lambda half_days: START + half_days * DAY / 2),
    st.sampled_from(["a", "a", "b", None]),
    st.sampled_from([1.0, 2.0, np.nan]),
    st.sampled_from([0.1, 0.2, 0.7, 0.0, -5.0, 1e20, np.inf, np.nan]),
    st.sampled_from([0.0, 1.0, np.nan]),
)
logs = st.lists(events, min_size=1, max_size=25).map(
    lambda rows: pd.DataFrame(rows, columns=COLUMNS)
)
delays = st.integers(0, 3).map(lambda days: days * DAY)


def history(log, delay="7D", **options):
    table = add_history(log, "at", ["card", "shop"], "fraud", delay, **options)
    return table.iloc[:, log.shape[1] :]


@settings(max_examples=80, deadline=None)
@given(logs, logs, delays, st.data())
def test_no_later_event_and_no_young_label_changes_a_history(log, other, delay, data):
    row = data.draw(st.sampled_from(list(log.index)))
    now = log["at"][row]
    past = log[(log["at"] < now) | (log.index == row)].copy()
    young = past["at"] >= now - delay
    labels = st.lists(st.sampled_from([0, 1, np.nan]), min_size=sum(young), max_size=sum(young))
    past.loc[young, "fraud"] = data.draw(labels)
    future = other[other["at"] >= now].rename(index=lambda n: n + 100)
    changed = history(pd.concat([future, past]), delay)
    assert_frame_equal(
        changed.loc[past.index], history(log, delay).loc[past.index], check_exact=True
    )


@settings(max_examples=30, deadline=None)
@given(logs, delays, st.integers(0, 99))
def test_the_order_of_the_rows_changes_nothing(log, delay, seed):
    shuffled = history(log.sample(frac=1, random_state=seed), delay)
    assert_frame_equal(shuffled.sort_index(), history(log, delay), check_exact=True)


def plain_history(log, row, delay):
    earlier = log[(log.card == row.card) & (log["at"] < row["at"])]
    amounts = earlier.amount[earlier["at"] >= row["at"] - 2 * DAY].replace(np.inf, np.nan)
    known = (
        earlier[earlier["at"] < row["at"] - delay]
        .dropna(subset="fraud")
        .sort_values(["at", "fraud"])
    )
    run = known[known.fraud[::-1].cummin()[::-1] == 1]
    return {
        "card's 2-day count": len(amounts),
        "card's 2-day total amount": amounts.sum(),
        "card's 2-day mean amount": amounts.mean(),
        "amount / card's 2-day mean": np.nan_to_num(row.amount, nan=np.nan, posinf=np.nan)
        / (amounts.mean() or np.nan),
        "days since card's last event": ((row["at"] - earlier["at"]) / DAY).min(),
        "days since card's first event": ((row["at"] - earlier["at"]) / DAY).max(),
        "card's 2-day fraud rate": known.fraud[known["at"] >= row["at"] - delay - 2 * DAY].mean(),
        "card's last known fraud label": known.fraud.iloc[-1] if len(known) else np.nan,
        "card's fraud run": len(run),
        "days since card's fraud run began": ((row["at"] - run["at"]) / DAY).max(),
        "new pairing of card and shop": np.nan
        if pd.isna(row.shop)
        else row.shop not in [*earlier.shop],
    }


@settings(max_examples=30, deadline=None)
@given(logs, delays)
def test_each_column_is_what_its_name_says(log, delay):
    found = history(log, delay, windows="2D")
    assert found[log.card.isna()].filter(like="card").isna().all(axis=None)
    for label, row in log[log.card.notna()].iterrows():
        expected = pd.Series(plain_history(log, row, delay), dtype=float)
        assert np.allclose(found.loc[label, expected.index], expected, equal_nan=True)


def in_two_zones(times):
    utc = times.dt.tz_localize("UTC")
    return utc.astype(str).where(times.index % 2 == 0, utc.dt.tz_convert("Asia/Tokyo").astype(str))


@pytest.mark.parametrize(
    "change",
    [
        {"at": LOG["at"].dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")},
        {"at": in_two_zones(LOG["at"])},
        {"at": in_two_zones(LOG["at"]).map(pd.Timestamp)},
        {"at": LOG["at"].dt.as_unit("ns")},
        {"at": LOG["at"].astype(str).astype("category")},
        {"at": LOG["at"].astype("timestamp[ms][pyarrow]")},
        {"card": LOG.card.astype("category"), "shop": LOG.shop.str[1:].astype("Int64")},
        {"amount": LOG.amount.astype("Float64"), "fraud": LOG.fraud.astype("boolean")},
        {"fraud": LOG.fraud.map({0: "No", 1: "Yes"})},
        {"fraud": LOG.fraud.map({0: "genuine", 1: "fraud"})},
    ],
)
def test_types_and_zones_change_nothing(change):
    assert LOG.fraud.any()
    assert_frame_equal(history(LOG.assign(**change)), history(LOG))


def test_other_tables_and_indexes():
    expected = history(LOG)
    assert_frame_equal(history(pl.from_pandas(LOG)), expected)
    assert_frame_equal(history(pa.Table.from_pandas(LOG)), expected)
    assert_frame_equal(history(LOG.set_axis([7] * 600)), expected.set_axis([7] * 600))
    assert_frame_equal(history(LOG[:0]), expected[:0])


def test_times_may_be_days_or_plain_numbers():
    days = LOG["at"].dt.normalize()
    expected = history(LOG.assign(at=days)).to_numpy()
    for at in [days.dt.date, days.dt.to_period("D"), days.dt.strftime("%Y%m%d").astype(int)]:
        np.testing.assert_array_equal(history(LOG.assign(at=at)), expected)
    numbered = history(LOG.assign(at=days.dt.day_of_year), 7, windows=[1, 7, 30])
    np.testing.assert_array_equal(numbered, expected)


@pytest.mark.parametrize(
    ("label", "named", "rate"), [(0, None, 0), (1, None, 1), ("ok", "bad", 0), ("bad", "bad", 1)]
)
def test_a_log_with_one_class_so_far(label, named, rate):
    rates = history(LOG.assign(fraud=label), pos_label=named)["shop's 30-day fraud rate"]
    assert set(rates.dropna()) == {rate}


def test_a_label_is_never_taken_for_an_amount():
    new = add_history(LOG, "at", "card").columns.difference(LOG.columns)
    assert new.str.contains("amount").any() and not new.str.contains("fraud|payment").any()
    with pytest.warns(HistoryWarning, match="only .'amount', 'price', 'cost'. are summed"):
        add_history(LOG.assign(price=2, cost=3, total=4), "at", "card")


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        (LOG.drop(columns="shop"), {}, "`by=` names the column 'shop'"),
        (LOG.assign(at=LOG["at"].shift()), {}, "'at' is missing in 1 rows"),
        (LOG.assign(at="01/02/2024"), {}, "not a number or a date"),
        (LOG.assign(at=range(600)), {}, "a number, as the times are numbers"),
        (LOG.assign(fraud=LOG.amount), {}, "continuous"),
        (LOG, {"delay": 7}, "like 7D"),
        (LOG, {"windows": []}, "at least one"),
        (LOG, {"amounts": "fraud"}, "has a role already"),
        (LOG.assign(**{"card's 1-day count": "x"}), {}, "already has a column"),
    ],
)
def test_bad_input_is_named(log, options, cause):
    with pytest.raises(ValueError, match=cause):
        history(log, **options)


PURCHASES = make_purchases(150)


def test_snapshots_hold_the_past_and_are_labelled_by_the_future():
    table = snapshots(
        PURCHASES.sample(frac=1, random_state=0), "date", "customer", "60D", active="all"
    )
    for cut, rows in table.set_index("customer").groupby("date"):
        past = PURCHASES[PURCHASES.date < cut].groupby("customer")
        assert rows["customer's all-time count"].to_dict() == past.size().to_dict()
        assert np.allclose(rows["customer's all-time total amount"], past.amount.sum())
        assert np.allclose(rows["days since customer's last event"], (cut - past.date.max()) / DAY)
        back = PURCHASES.customer[PURCHASES.date.between(cut, cut + 60 * DAY, "left")]
        if cut + 60 * DAY <= PURCHASES.date.max():
            assert (rows.churned == ~rows.index.isin(back)).all()
        else:
            assert rows.churned.isna().all() and len(rows) == 150
    assert table.date[table.churned.isna()].unique() == [PURCHASES.date.max() + DAY]


def test_a_snapshot_does_not_need_the_later_log_but_its_label_does():
    whole = snapshots(PURCHASES, "date", "customer", dates="2024-06-01")
    cut = snapshots(
        PURCHASES[PURCHASES.date < "2024-08-01"], "date", "customer", dates="2024-06-01"
    )
    assert_frame_equal(cut, whole.assign(churned=np.nan), check_exact=True)


def test_snapshots_of_active_customers_in_a_time_zone():
    log = PURCHASES.assign(date=PURCHASES.date.dt.tz_localize("Asia/Tokyo"))
    table = snapshots(log, "date", "customer", dates=["2024-06-01"], active="30D")
    recent = PURCHASES.customer[PURCHASES.date.between("2024-05-02", "2024-05-31")]
    assert set(table.customer) == set(recent)
    assert set(table.date) == {pd.Timestamp("2024-06-01", tz="Asia/Tokyo")}
