"""With no flags, a fit finds customers, copies, counts, drift and leaks, and its figure holds."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from commands import figure, read_scores, refusal, run
from scipy.special import expit

from kddnb import (
    Ranker,
    StructureWarning,
    auc,
    evaluate,
    hold_out,
    load,
    load_ucsd09,
    make_customers,
    read_table,
    save,
    write_report,
)

CUSTOMERS = make_customers(3_000)
X, Y = CUSTOMERS.data, CUSTOMERS.target
SHUFFLED = np.random.default_rng(0).permutation(len(X))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visits(seed=0, n_customers=250, spell="C{}".format):
    """Ten rows for each customer, whose label is her own and only half told by her `risk`."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_customers), 10))
    risk, income = rng.normal(size=n_customers), rng.lognormal(10, 1, n_customers)
    label = rng.logistic(size=n_customers) < risk - 1
    table = {
        "customer": [spell(seed * 1_000 + person) for person in who],
        "risk": risk[who].round(2),
        "income": income[who].round(2),
        "spent": rng.random(len(who)).round(3),
        "y": label[who].astype(int),
    }
    return pd.DataFrame(table)


@pytest.mark.parametrize(
    ("spell", "flags"),
    [
        ("C{}".format, "--id customer"),
        ("C{}".format, ""),
        ("C{}".format, "--drop customer"),
        ("u{}@example.com".format, ""),
        (lambda number: 70_000 + number, ""),
        (lambda number: number * 7_654_321 % 99_999_989, ""),
    ],
    ids=["named", "text", "only her income", "address", "counter", "long number"],
)
def test_customers_who_repeat_are_kept_apart(spell, flags):
    visits(spell=spell).to_csv("train.csv", index=False)
    new = visits(1, 2_000, spell)
    fitted = run(f"fit train.csv --target y --model m.json --report r.html {flags}")
    true = auc(new.y, load("m.json").rank(new.drop(columns="customer")).score)
    assert true > 0.68 and abs(figure(fitted, "Held-out AUC:") - true) < 0.08
    assert "of unseen groups in 5 folds, kept apart by" in fitted.stdout
    assert "customer" not in [column.name for column in load("m.json").columns_]


def test_python_and_the_command_line_derive_the_same_figures():
    (table := visits()).to_csv("train.csv", index=False)
    ranker, X = Ranker(id="customer"), table.drop(columns="y")
    fitted = run("fit train.csv --target y --id customer --model m.json")
    assert figure(fitted, "Held-out AUC:") == round(hold_out(ranker, X, table.y).auc(), 3)
    assert load("m.json").rank(X).equals(ranker.fit(X, table.y).rank(X))
    judged = run("evaluate train.csv --target y --id customer --models readable")
    assert figure(judged, "readable") == round(evaluate(ranker, X, table.y).auc.mean(), 3) < 0.8


def test_keep_overrules_what_is_found():
    table = visits().drop(columns="income")
    ranker = Ranker(keep=["customer", "risk"], drop="y").fit(table, table.y)
    assert ranker.importances_.idxmax() == "customer"


def test_a_placeholder_links_nobody():
    table = visits().drop(columns=["income", "risk"])
    table["customer"] = table.customer.mask(table.index % 3 == 0, "unknown")
    data = Ranker(drop="y").dataset(table, table.y)
    assert data.linked_by == ["customer"] and np.bincount(data.groups).max() <= 10


@pytest.mark.parametrize("preset", ["readable", "card"])
@pytest.mark.parametrize("ids", [None, "copied", "fresh"])
def test_copies_give_the_model_of_the_table_without_them(preset, ids):
    rows = np.random.default_rng(0).permutation(np.tile(X.index, 3))
    copied, y = X.loc[rows].reset_index(drop=True), Y[rows].to_numpy()
    if ids:
        copied["who"] = [f"C{i}" for i in (rows if ids == "copied" else range(len(rows)))]
    with pytest.warns(StructureWarning, match="6,000 rows repeat another"):
        ranker = Ranker(preset).fit(copied, y)
    assert ranker.rank(X).equals(Ranker(preset).fit(X, Y).rank(X))


@pytest.mark.parametrize("columns", [1, 2])
def test_copies_of_a_few_numbers_do_not_flatter(columns):
    rng = np.random.default_rng(0)
    few = pd.DataFrame(rng.normal(size=(1_000, columns))).add_prefix("x")
    few["y"] = (rng.logistic(size=1_000) < 1.5 * few.x0).astype(int)
    few.to_csv("once.csv", index=False)
    pd.concat([few, few]).to_csv("twice.csv", index=False)
    once, twice = (run(f"fit {name}.csv --target y --model m.json") for name in ("once", "twice"))
    assert figure(twice, "Held-out AUC:") == figure(once, "Held-out AUC:")
    assert "with copies of a row kept together" in twice.stdout


def test_oversampled_positives_do_not_flatter():
    rows = np.r_[X.index, np.tile(X.index[Y == 1], 9)]
    held = hold_out(Ranker(), X.loc[rows].reset_index(drop=True), Y[rows].to_numpy())
    assert held.auc() == pytest.approx(hold_out(Ranker(), X, Y).auc(), abs=0.03)


@pytest.mark.parametrize("dropped", ["", "--drop area"])
def test_counted_rows_give_the_figure_of_the_rows_written_out(dropped):
    rng = np.random.default_rng(0)
    sizes = {"age": 8, "plan": 3, "area": 4}
    rows = pd.DataFrame({name: rng.integers(0, size, 20_000) for name, size in sizes.items()})
    rows["y"] = (rng.logistic(size=20_000) < rows.age / 5 + rows.plan / 2 - 2.5).astype(int)
    rows.to_csv("rows.csv", index=False)
    rows.value_counts().rename("n").reset_index().to_csv("counts.csv", index=False)
    written = run(f"fit rows.csv --target y --model rows.json {dropped}")
    counted = run(f"fit counts.csv --target y --weight n --model m.json --report r.html {dropped}")
    assert "Held out: 20,000 rows in 5 folds" in counted.stdout
    expected = figure(written, "Held-out AUC:")
    assert figure(counted, "Held-out AUC:") == pytest.approx(expected, abs=0.005)
    assert auc(rows.y, load("m.json").rank(rows).score) == pytest.approx(expected, abs=0.005)
    judged = run(f"evaluate counts.csv --target y --weight n --models readable {dropped}")
    assert figure(judged, "readable") == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d", "%Y%m", "%Y-%m"])
def test_where_the_rate_drifts_with_a_date_later_rows_lead(form):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 900, 6_000)
    table = pd.DataFrame({"x": rng.normal(size=6_000).round(2)})
    table["called"] = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime(form)
    table["y"] = (rng.logistic(size=6_000) < table.x / 2 + days / 200 - 4).astype(int)
    table.to_csv("calls.csv", index=False)
    found = run("fit calls.csv --target y --model m.json")
    told = run("fit calls.csv --target y --time called --model m.json")
    assert "later rows, by called" in found.stdout and "drifts with 'called'" in found.stderr
    lead = figure(found, "Held-out AUC:")
    assert lead == pytest.approx(figure(told, "Held-out AUC:"), abs=0.02)
    assert figure(found, "shuffled rows in 5 folds: AUC") > lead + 0.1


def test_a_steady_rate_and_a_date_of_birth_are_no_drift():
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(SHUFFLED + 2_000 * Y, "D")
    steady = pd.Timestamp("2020-01-01") + pd.to_timedelta(SHUFFLED, "D")
    assert Ranker().dataset(X.assign(birth_date=days, at=steady), Y).time is None


LEAKS = {
    "filled for all": pd.Series(np.array(["price", "moved"])[SHUFFLED % 2]).where(Y == 1),
    "filled for 80%": pd.Series(np.array(["price", "moved"])[SHUFFLED % 2]).where(
        Y * SHUFFLED % 5 > 0
    ),
    "filled for 20%": pd.Series(SHUFFLED / 7).where((Y == 1) & (SHUFFLED % 5 == 0)),
    "one word": pd.Series("left", X.index).where(Y == 1),
    "free text": pd.Series(SHUFFLED).map("Note {}".format).where(Y == 1),
    "a date": pd.Series(pd.to_datetime(SHUFFLED, unit="D")).where(Y == 1),
    "filled for negatives": pd.Series(SHUFFLED / 7).where(Y == 0),
    "zero for negatives": Y * SHUFFLED / 7,
    "a stray": (Y * SHUFFLED / 7).mask(X.index == Y.idxmin(), 3.0),
    "a status": np.array(["active", "trial", "closed", "expired"])[2 * Y + SHUFFLED % 2],
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_is_filled_in_afterwards_stops_the_fit(kind):
    leaky = X.assign(reason=LEAKS[kind])
    with pytest.raises(ValueError, match="'reason' .* `drop=`.* `keep=`"):
        Ranker().fit(leaky, Y)
    assert "reason" not in Ranker(drop="reason").dataset(leaky, Y).features
    assert "reason" in Ranker(keep="reason").dataset(leaky, Y).features


def test_the_command_line_names_its_own_flags_for_a_leak():
    X.assign(reason=LEAKS["filled for 80%"], y=Y).to_csv("t.csv", index=False)
    for command in ("fit t.csv --target y --model m.json", "evaluate t.csv --target y"):
        assert "'reason' is blank" in (error := refusal(command))
        assert "--drop" in error and "--keep" in error
    assert figure(run("fit t.csv --target y --model m.json --keep reason"), "Held-out AUC:") > 0.9


@pytest.mark.parametrize("again", [Y, 1 - Y, Y == 1, Y.map({0: "stayed", 1: "left"})], ids=range(4))
def test_the_target_or_a_recoding_is_left_out(again):
    with pytest.warns(StructureWarning, match="target again: 'again'"):
        ranker = Ranker().fit(X.assign(again=again), Y)
    assert ranker.rank(X).equals(Ranker().fit(X, Y).rank(X))


@pytest.mark.parametrize(
    ("name", "cells"),
    [("who", [f"C{i}" for i in SHUFFLED]), ("who", SHUFFLED * 3 + 10**6), ("caseId", SHUFFLED**3)],
    ids=["text", "packed", "named"],
)
def test_a_row_id_is_left_out(name, cells):
    with pytest.warns(StructureWarning, match=f"like an id: '{name}'"):
        ranker = Ranker().fit(X.assign(**{name: cells}), Y)
    assert ranker.rank(X).equals(Ranker().fit(X, Y).rank(X))


@pytest.mark.parametrize("preset", ["readable", "accurate", "card"])
def test_no_cell_of_an_id_an_address_or_an_unused_column_is_stored(preset):
    table = X.assign(
        email=[f"secret{i % 2_000}@example.com" for i in SHUFFLED],
        name=[f"Secret {i % 700}" for i in SHUFFLED],
        phone=pd.Series([f"secret-{i}" for i in SHUFFLED]).where(SHUFFLED % 9 < 2 + 4 * Y),
    )
    ranker = Ranker(preset).fit(table, Y)
    save(ranker, "m.json")
    write_report(ranker, table[:1_000], Y[:1_000], "r.html")
    with open("m.json") as model, open("r.html", encoding="utf-8") as report:
        stored = model.read() + report.read() + (ranker.to_sql("t") if preset != "accurate" else "")
    assert "secret" not in stored.lower()
    assert ranker.importances_["phone"] > 0.2  # whether it is filled in still counts
    assert load("m.json").rank(table).equals(ranker.rank(table))


def shops(seed):
    """Rows from 100 shops, whose effect is half told by their `size`."""
    rng = np.random.default_rng(seed)
    shop, size = rng.integers(0, 100, 8_000), rng.normal(size=100)
    effect = 0.8 * size + rng.normal(0, 0.9, 100)
    table = pd.DataFrame(
        {"shop": [f"S{seed}-{number}" for number in shop], "size": size[shop].round(1)}
    )
    table["x"] = rng.normal(size=8_000).round(2)
    return table, (rng.random(8_000) < expit(effect[shop] + table.x / 2 - 2)).astype(int)


@pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")
@pytest.mark.parametrize("preset", ["readable", "accurate"])
def test_an_unseen_level_is_scored_by_a_model_for_such_rows(preset):
    (old, y), (new, truth) = shops(0), shops(1)
    ranker = Ranker(preset).fit(old, y)
    assert ranker.importances_.idxmax() == ranker.fallback_.drop == "shop"
    scores = ranker.rank(new).score
    without = Ranker(preset, group="shop").fit(old, y).rank(new).score
    assert auc(truth, scores) > auc(truth, without) - 0.005
    np.testing.assert_allclose(scores, ranker.fallback_.rank(new).score, rtol=0, atol=1e-12)

    mixed = pd.concat([old[:50], new[:50]], ignore_index=True)
    save(ranker, "m.json")
    scores = load("m.json").rank(mixed).score
    assert scores.equals(ranker.rank(mixed).score)
    np.testing.assert_allclose(expit(ranker.explain(mixed).sum(axis=1)), scores, atol=1e-9)
    np.testing.assert_allclose(
        [ranker.score_one(record) for record in mixed.to_dict("records")], scores
    )
    if preset == "readable":
        with closing(sqlite3.connect(":memory:")) as database:
            mixed.to_sql("t", database)
            for reasons in (0, 2):
                found = pd.read_sql(ranker.to_sql("t", reasons=reasons), database)
                np.testing.assert_allclose(found.score, scores, rtol=0, atol=1e-9)


def test_seen_and_new_levels_get_a_figure_each():
    table, y = shops(0)
    table.assign(y=y).to_csv("t.csv", index=False)
    fitted = run("fit t.csv --target y --model m.json --report r.html")
    seen = figure(fitted, "whose shop was seen in training: AUC")
    assert seen > figure(fitted, "whose shop was not seen in training: AUC") + 0.03


def test_ucsd_hard_as_it_comes_equals_the_fit_with_groups(real_data):
    ucsd = load_ucsd09("hard", real_data)
    table = read_table(real_data / "ucsd09/DataminingContest2009.Task2.Train.Inputs.zip")
    drawn = np.random.default_rng(0).random(len(table))[ucsd.groups] < 0.3
    table.assign(y=ucsd.target)[drawn].to_csv("train.csv", index=False)
    table[~drawn].to_csv("new.csv", index=False)
    printed, true = [], []
    for flags in ("--group custAttr1,custAttr2", ""):
        fitted = run(f"fit train.csv --target y --model m.json {flags}")
        run("score m.json new.csv --out scores.csv")
        printed.append(figure(fitted, "Held-out AUC:"))
        true.append(auc(ucsd.target[~drawn], read_scores().score.to_numpy()))
    assert printed[1] < printed[0] + 0.02 and abs(true[1] - true[0]) < 0.01
    with open("m.json") as file:
        assert "@" not in json.dumps(json.load(file))
