"""Ranker keeps the estimator contracts, learns nothing from noise, and ranks real tables well."""

import contracts
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from kddnb import Ranker, auc, make_customers, make_transactions
from kddnb.papers._benchmark import judge, load_problem

PRESETS = ["readable", "accurate", "card"]


@pytest.fixture(scope="module")
def customers():
    return make_customers(6000)


@pytest.mark.parametrize("preset", PRESETS)
def test_sklearn_checks(preset):
    contracts.passes_sklearn_checks(Ranker(preset, cv=2, n_jobs=1))


@pytest.mark.parametrize("check", contracts.FAULTS + contracts.CALIBRATED, ids=lambda f: f.__name__)
@pytest.mark.parametrize("preset", PRESETS)
def test_awkward_input(preset, check):
    check(Ranker(preset))


@pytest.mark.parametrize("preset", PRESETS)
def test_thread_count_changes_nothing(preset, customers):
    one, three = (Ranker(preset, n_jobs=n).fit(customers.data, customers.target) for n in (1, 3))
    assert one.rank(customers.data).equals(three.rank(customers.data))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_order_of_the_columns_changes_no_score(preset, customers):
    X, y = customers.data.assign(fee=2 * customers.data["bill"]), customers.target  # a tie
    new = X.assign(fee=X["fee"].to_numpy()[::-1])
    forwards, backwards = (Ranker(preset).fit(table, y) for table in (X, X.iloc[:, ::-1]))
    assert forwards.rank(new).equals(backwards.rank(new))


def test_a_polars_frame_gives_the_same_model(customers):
    X, y = customers.data, customers.target
    polars = Ranker().fit(pl.from_pandas(X), pl.from_pandas(y)).rank(pl.from_pandas(X))
    assert polars.equals(Ranker().fit(X, y).rank(X))


def test_rows_of_weight_zero_are_absent(customers):
    X, y, w = customers.data, customers.target, np.arange(6000) % 3 > 0
    assert Ranker().fit(X, y, w).rank(X).equals(Ranker().fit(X[w], y[w]).rank(X))


def test_weights_move_the_probabilities_as_repeats_would(customers):
    X, y = customers.data, customers.target
    w = 1 + 2 * y
    score = Ranker().fit(X, y, w).rank(X)["score"]
    assert np.average(score, weights=w) == pytest.approx(np.average(y, weights=w), abs=0.01)


def test_an_unseen_level_has_the_average_effect(customers):
    ranker = Ranker().fit(customers.data[["contract"]], customers.target)
    parts = ranker.explain(pd.DataFrame({"contract": ["monthly", "for life", None]}))["contract"]
    assert parts[0] > 0.2 and parts[1] == parts[2] == 0


@pytest.mark.parametrize("preset", PRESETS)
def test_ids_and_shuffled_labels_teach_nothing(preset, customers):
    rng = np.random.default_rng(0)
    X = customers.data.assign(code=[f"c{i}" for i in rng.integers(0, 3000, 6000)])
    scores = Ranker(preset).fit(X, rng.permutation(customers.target)).rank(X)["score"]
    assert scores.std() < 0.02


@pytest.mark.parametrize("preset", PRESETS)
def test_four_classes_are_ranked_and_calibrated(preset, customers):
    ranker, new = Ranker(preset).fit(customers.data, customers.outcome), make_customers(10_000, 1)
    found = pd.DataFrame(ranker.predict_proba(new.data), columns=ranker.classes_)
    assert np.allclose(found.sum(axis=1), 1)
    for label in found:
        hit, truth = new.outcome == label, new.probabilities[label]
        assert auc(hit, found[label]) > auc(hit, truth) - 0.06
        assert found[label].mean() == pytest.approx(truth.mean(), abs=0.015)


def test_groups_keep_it_from_memorising_customers():
    known, new = make_transactions(20_000, 0), make_transactions(20_000, 1)
    score = Ranker().fit(known.data, known.target, groups=known.groups).rank(new.data)["score"]
    assert auc(new.target, score) > auc(new.target, new.probability) - 0.06


@pytest.mark.parametrize("preset", ["accurate", "readable"])
def test_a_small_linear_table_is_ranked_nearly_as_well_as_by_the_true_family(preset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11_000, 10))
    y = rng.logistic(size=11_000) < X @ np.linspace(0, 0.6, 10) - 1
    ours, linear = (
        auc(y[1000:], model.fit(X[:1000], y[:1000]).decision_function(X[1000:]))
        for model in (Ranker(preset), LogisticRegression())
    )
    assert ours > linear - 0.015


@pytest.mark.parametrize(
    "name, preset, least", [("telco", "readable", 0.845), ("hmeq", "accurate", 0.963)]
)
def test_real_tables(real_data, name, preset, least):
    def fit_and_score(known, new):
        return Ranker(preset, n_jobs=1).fit(known.X, known.y).rank(new)["score"].to_numpy()

    assert judge(fit_and_score, load_problem(name))["auc"] >= least


def test_two_columns_that_matter_only_together_are_found():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 250, "b": list("uvuv") * 250})
    y = (X["a"] == 1) ^ (X["b"] == "v")
    assert auc(y, Ranker().fit(X, y).decision_function(X)) == 1


@pytest.mark.parametrize("weights", [None, [0] + [1] * 199])
def test_listed_folds_may_be_masks_but_not_rows_that_are_absent(weights, customers):
    X, y = customers.data[:200], customers.target[:200]
    mask = np.arange(200) < 150
    by_mask, by_place = (
        Ranker(cv=[split]).fit(X, y, weights).decision_function(X)
        for split in [(mask, ~mask), (range(150), range(150, 200))]
    )
    assert np.array_equal(by_mask, by_place)
    with pytest.raises(ValueError, match="cv must list positions among the 200 rows"):
        Ranker(cv=[(range(150), range(150, 201))]).fit(X, y, weights)


def test_a_column_name_in_place_of_labels_says_what_to_write():
    with pytest.raises(ValueError, match=r"Pass X.drop\(columns='churn'\) and X\['churn'\]"):
        Ranker().fit(pd.DataFrame({"bill": [1, 2], "churn": [0, 1]}), "churn")
