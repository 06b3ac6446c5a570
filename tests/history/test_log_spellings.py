"""However a log writes its ids, times, lengths and amounts, its history is right or is refused."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commands import read_scores, refusal, run

from kddnb import (
    HistoryWarning,
    add_history,
    join_outcomes,
    load,
    make_purchases,
    snapshots,
)

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")
BOUGHT = make_purchases(300).assign(customer=lambda log: 1000 + pd.factorize(log.customer)[0])
FIT = "fit all.csv --time date --by customer --horizon 60D --model m.json"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BOUGHT.to_csv("all.csv", index=False)


@pytest.mark.parametrize("form", ["{}.0", "{:07}"])
def test_an_id_in_two_spellings_is_one_customer(form):
    late = BOUGHT.date >= BOUGHT.date.median()
    new = BOUGHT[late].assign(customer=BOUGHT.customer.map(form.format))
    new.to_csv("new.csv", index=False)
    BOUGHT[~late].to_csv("past.csv", index=False)
    run(FIT)
    run("score m.json all.csv --out whole.csv")
    run("score m.json new.csv --history past.csv --out parts.csv")
    expected, ranker = np.sort(read_scores("whole.csv").score), load("m.json")
    np.testing.assert_allclose(np.sort(read_scores("parts.csv").score), expected)
    rows = snapshots(BOUGHT, "date", "customer", "60D").query("churned.isna()")
    log = pd.concat([BOUGHT[~late], new])
    found = ranker.rank(rows[["customer", "date"]], tables={"log": log})
    np.testing.assert_allclose(np.sort(found.score), expected)
    outcomes = pd.DataFrame({"id": [form.format(1004)], "bad": [1]})
    assert join_outcomes(pd.DataFrame({"id": [1004]}), outcomes, "id", "bad").bad.tolist() == [1]


@pytest.mark.parametrize(
    "periods", [[202311, 202312, 202401, 202402], [20233, 20234, 20241, 20242]]
)
def test_periods_that_jump_at_new_year_measure_no_length(periods):
    log = pd.DataFrame({"month": periods * 5, "customer": np.repeat(range(5), 4)})
    with pytest.raises(ValueError, match="jump at the end of a year"):
        snapshots(log, "month", "customer", 1, windows=[1])


@pytest.mark.parametrize("length", ["1m", "12 m", "1M", "1MS"])
def test_a_length_that_could_be_months_is_refused(length):
    assert "a month is 30D" in refusal(f"{FIT} --windows {length.replace(' ', '')}")
    with pytest.raises(ValueError, match="a month is 30D"):
        add_history(BOUGHT, "date", "customer", windows=length)


SPENT = pd.DataFrame(
    {
        "at": pd.date_range("2024-01-01", periods=4),
        "card": 1,
        "amount": list(map(Decimal, ["19.99", "5.01", "-25.00", "10.00"])),
        "qty": 1,
    }
)


@pytest.mark.parametrize("held", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_decimals_are_amounts_and_a_refund_leaves_nothing(held):
    history = add_history(held(SPENT), "at", "card", windows="7D")
    assert history["card's 7-day total amount"].tolist() == pytest.approx([0, 19.99, 25, 0], abs=0)
    assert history.iloc[3].filter(like="amount /").isna().tolist() == [True]


def test_summer_time_moves_no_cut_off_and_no_window():
    days = pd.date_range("2024-01-01", "2024-12-15", tz="Europe/Berlin")
    log = pd.DataFrame({"date": days.repeat(2), "customer": [1, 2] * len(days)})
    table = snapshots(log, "date", "customer", "30D", windows="30D")
    assert (table.date.dt.hour == 0).all()
    assert (table["days since customer's last event"] == 1).all()
    assert (table["customer's 30-day count"][2:] == 30).all()


@pytest.mark.parametrize("make", [add_history, snapshots])
def test_a_hole_is_named_in_python_too(make):
    start = BOUGHT.date.median().normalize()
    holed = BOUGHT[~BOUGHT.date.between(start, start + pd.Timedelta("10D"))]
    with pytest.warns(HistoryWarning, match="no events from"):
        make(holed, "date", "customer")


def test_times_may_be_spelt_as_in_a_file():
    spelt = BOUGHT.assign(date=BOUGHT.date.dt.strftime("%d/%m/%Y %H:%M:%S"))
    assert snapshots(spelt, "date", "customer").equals(snapshots(BOUGHT, "date", "customer"))
