"""By default a log's own cell, late labels, stray dates and lapsed customers mislead no model."""

import numpy as np
import pandas as pd
import pytest
from commands import figure, refusal, run

from kddnb import (
    Ranker,
    StructureWarning,
    add_history,
    load,
    make_payments,
    make_purchases,
    snapshots,
)

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def races():
    """The laps that a driver finished give away whether she finished."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"day": np.arange(4_000) // 20, "driver": np.arange(4_000) % 20})
    log["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(log.day, "D")
    log["out"] = (rng.random(4_000) < 0.3).astype(int)
    return log.assign(laps=rng.integers(50, 60, 4_000) - log.out * rng.integers(0, 50, 4_000))


def test_a_dropped_amount_lends_its_past_and_not_its_own_cell(races):
    races.to_csv("races.csv", index=False)
    flags = "--target out --time day --by driver --delay 0 --amounts laps --drop laps"
    assert figure(run(f"fit races.csv {flags} --model m.json"), "Held-out AUC:") < 0.56
    assert "driver's 7-day mean laps" in [column.name for column in load("m.json").columns_]

    table = add_history(races, "day", "driver", amounts="laps")
    for ranker, X in [(Ranker(drop="laps"), table), (Ranker(), table.drop(columns="laps"))]:
        assert not [name for name in ranker.dataset(X, table.out).features if "laps /" in name]


def test_no_number_is_guessed_to_be_an_amount(races):
    assert not [name for name in add_history(races, "day", "driver") if "mean" in name]


@pytest.mark.parametrize("arrived", [0, 0.25])
def test_labels_that_are_not_in_yet_are_history_only(arrived):
    log = make_payments(30_000)
    late = log["at"] > log["at"].max() - pd.Timedelta("7D")
    fresh = log.assign(fraud=log.fraud * (~late | (log.index % 100 < 100 * arrived)))
    with pytest.warns(StructureWarning, match="not to be in yet"):
        table = add_history(fresh, "at", "card", "fraud", "7D")
    assert table.fraud.isna().equals(late.rename("fraud"))
    assert add_history(log, "at", "card", "fraud", "7D").fraud.equals(log.fraud)

    flags = "--target fraud --id payment_id --time at --delay 7D --model m.json"
    for roles in ("--by card,shop", "--drop card,shop"):
        fresh.to_csv("log.csv", index=False)
        run(f"fit log.csv {flags} {roles}")
        assert load("m.json").model_.profile.rows == (~late).sum()


@pytest.mark.parametrize("years", [[1], [10], [1, 3]])
def test_a_stray_date_is_refused(years):
    log = make_purchases(500)
    end = log.date.max()
    strays = log.tail(len(years)).assign(date=[end + pd.DateOffset(years=year) for year in years])
    pd.concat([log, strays]).to_csv("log.csv", index=False)
    day = f"{strays.date.min():%Y-%m-%d}"
    with pytest.raises(ValueError, match=f"{day}.*until.*`end=`"):
        snapshots(pd.concat([log, strays]), "date", "customer")
    command = "fit log.csv --time date --by customer --horizon 90D --model m.json"
    assert day in (error := refusal(command)) and "--until" in error
    fitted = run(f"{command} --until {end:%Y-%m-%d}")
    rate = snapshots(log, "date", "customer").churned.mean()
    assert f"({rate:.1%} of rows)" in fitted.stdout


def test_only_customers_who_have_not_lapsed_are_ranked():
    (log := make_purchases(500)).to_csv("log.csv", index=False)
    silent = "days since customer's last event"
    assert snapshots(log, "date", "customer", "60D")[silent].max() <= 60
    assert snapshots(log, "date", "customer", "60D", active="all")[silent].max() > 300
    run("fit log.csv --time date --by customer --horizon 60D --model m.json")
    run("score m.json log.csv --out s.csv")
    lately = log[log.date > log.date.max() - pd.Timedelta("60D")]
    assert set(pd.read_csv("s.csv").customer) == set(lately.customer)
