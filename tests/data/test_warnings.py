"""Warnings at fit and at scoring fire on real faults, and stay quiet on clean tables."""

import warnings

import numpy as np
import pandas as pd
import pytest
from real_tables import real_table

from kddnb import (
    DataWarning,
    LeakWarning,
    Ranker,
    StructureWarning,
    make_customers,
    make_transactions,
)
from kddnb.additive.drift import warn_of_drift

CUSTOMERS = make_customers(3_000)
X, Y = CUSTOMERS.data, CUSTOMERS.target
SHUFFLED = np.random.default_rng(0).permutation(len(X))


def given(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
    assert all(issubclass(w.category, DataWarning) and w.filename == __file__ for w in caught)
    return [str(w.message) for w in caught]


def at_fit(X, y, **options):
    ranker = Ranker()
    messages = given(lambda: ranker.fit(X, y, **options))
    assert messages == ranker.warnings_
    return messages


@pytest.mark.parametrize("n_rows", [400, 1_000, 8_000])
@pytest.mark.parametrize("seed", range(2))
def test_clean_made_up_tables_are_quiet(n_rows, seed):
    customers, purchases = make_customers(n_rows, seed), make_transactions(n_rows, seed)
    assert at_fit(customers.data, customers.target) == []
    if n_rows > 400:  # or it has too few frauds, and is rightly warned of that
        assert at_fit(purchases.data, purchases.target, groups=purchases.groups) == []


def test_many_ids_make_one_warning():
    (message,) = at_fit(X.assign(**{f"n{i}": SHUFFLED + i for i in range(20)}), Y)
    assert "'n4' and 15 more" in message


def test_a_giveaway_is_named():
    cells = np.where(Y, 0, np.where(SHUFFLED % 2, 1, -1)) + SHUFFLED / 1e4
    with pytest.warns(LeakWarning, match="'leak' alone nearly gives the target 'churn' away"):
        Ranker().fit(X.assign(leak=cells), Y)


def test_sorted_labels_drift():
    order = np.argsort(Y.to_numpy(), kind="stable")
    (message,) = at_fit(X.iloc[order], Y.iloc[order])
    assert "'churn' drifts with row order" in message and "0.0% positives in part 1" in message


def test_oversampled_positives_are_copies():
    rows = np.random.default_rng(0).permutation(np.r_[X.index, X.index[Y == 1]])
    (message,) = at_fit(X.loc[rows], Y[rows])
    assert message.startswith(f"{Y.sum()} rows repeat another")


@pytest.mark.parametrize("columns", [["contract"], ["tenure", "plan"], ["tenure", "age", "plan"]])
def test_rows_that_are_equal_by_chance_are_not_repeats(columns):
    assert at_fit(X[columns], Y) == []


@pytest.mark.parametrize(
    ("name", "words"),
    [("telco", "like an id: 'customerID'"), ("bank", "'y' drifts"), ("ucsd09", "drifts")],
)
def test_the_real_faults_are_found(real_data, name, words):
    assert any(words in message for message in at_fit(*real_table(real_data, name)))


@pytest.fixture(scope="module")
def ranker():
    return Ranker().fit(X, Y)


@pytest.mark.parametrize("n_rows", [1, 200, 500, 20_000])
def test_the_same_population_is_quiet(ranker, n_rows):
    batches = [make_customers(n_rows, seed).data for seed in range(1, 4 if n_rows > 500 else 30)]
    assert given(lambda: [ranker.rank(batch) for batch in batches]) == []


def test_new_customers_may_bring_their_own_new_levels():
    old, new = (make_transactions(3_000, seed) for seed in (0, 1))
    with warnings.catch_warnings(action="ignore", category=StructureWarning):
        ranker = Ranker().fit(
            old.data.assign(card=old.groups.map("a{}".format)), old.target, groups=old.groups
        )
    assert given(lambda: ranker.rank(new.data.assign(card=new.groups.map("b{}".format)))) == []


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("bill", lambda cells: cells * 100, "values have shifted"),
        ("tenure", lambda cells: cells + 24, "values have shifted"),
        ("contract", lambda cells: "monthly", "values have shifted"),
        ("bill", lambda cells: cells.mask(cells.index % 4 == 0), "25% of its cells are missing"),
        ("usage", lambda cells: np.nan, "100% of its cells are missing"),
        ("complaints", lambda cells: np.nan, "100% of its cells are missing"),
        ("town", lambda cells: cells + "x", "100% of rows have an unseen level"),
    ],
)
def test_a_moved_column_is_named(ranker, name, change, words):
    new = make_customers(2_000, 1).data
    new[name] = change(new[name])
    for method in (ranker.rank, ranker.predict_proba):
        (message,) = given(lambda method=method: method(new))
        assert f"'{name}'" in message and words in message and "fit again" in message
    assert given(lambda: ranker.rank(new.head(199))) == []


def test_a_sorted_file_is_judged_whole(ranker):
    new = make_customers(14_000, 1).data.sort_values("tenure")
    scores, tallies = zip(
        *(ranker.model_.score_piece(new[rows]) for rows in np.s_[:12_000, 12_000:])
    )
    assert pd.Series(np.concatenate(scores), new.index).equals(ranker.rank(new)["score"])
    assert given(lambda: warn_of_drift(ranker.model_, sum(tallies))) == []
    assert len(given(lambda: warn_of_drift(ranker.model_, tallies[1]))) == 1
