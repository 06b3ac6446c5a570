import contracts
import joblib
import numpy as np
import pytest
from contracts import mixed_table
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from kddnb.datasets.made_up import make_customers
from kddnb.metrics.auc import auc
from kddnb.models.auc_svm import AUCSVMClassifier, _pair_loss
from kddnb.models.mlp import AveragedMLPClassifier, mlp_grid_search

MLP = AveragedMLPClassifier(8, 150, n_runs=2, learning_rate=0.05, n_jobs=1)
each_model = pytest.mark.parametrize("model", [MLP, AUCSVMClassifier()], ids=["mlp", "svm"])


@each_model
def test_sklearn_checks(model):
    quick = {"n_iter": 40} if model is MLP else {}
    contracts.passes_sklearn_checks(clone(model).set_params(**quick))


@each_model
@pytest.mark.parametrize(
    "fault",
    [*contracts.FAULTS, *contracts.CALIBRATED, contracts.weights_equal_repeats],
    ids=lambda fault: fault.__name__,
)
def test_faults(model, fault):
    fault(model)


def test_separable_rows():
    contracts.separable_rows_stay_finite_and_ordered(clone(MLP).set_params(n_iter=2_000))
    contracts.separable_rows_stay_finite_and_ordered(AUCSVMClassifier(max_iter=2_000))


@each_model
def test_threads_and_units_change_nothing(model):
    customers = make_customers(600)
    X, y = customers.data, customers.outcome
    expected = clone(model).set_params(n_jobs=1).fit(X, y).predict_proba(X)
    assert np.array_equal(clone(model).set_params(n_jobs=2).fit(X, y).predict_proba(X), expected)
    cents = X.assign(bill=X.bill * 2.0**400)
    assert clone(model).fit(cents, y).predict_proba(cents) == pytest.approx(expected, abs=1e-4)
    assert clone(model).fit(X, y).predict_proba(X[:0]).shape == (0, 4)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-6, 6), st.integers(1, 3)), min_size=2, max_size=20))
def test_the_pair_loss_is_the_hinge_over_repeated_rows_and_bounds_the_auc(rows):
    scores, weights = np.array(rows).T
    scores = scores / 4
    positive = np.arange(len(rows)) % 3 == 0
    highs = np.repeat(scores[positive], weights[positive])
    lows = np.repeat(scores[~positive], weights[~positive])
    loss, slope = _pair_loss(scores, positive, weights.astype(float))
    assert loss == pytest.approx(np.maximum(0, 1 - highs[:, None] + lows).mean(), abs=0.00501)
    assert loss >= 1 - auc(positive, scores, weights) - 0.005
    assert slope.sum() == pytest.approx(0, abs=1e-9)


def test_a_cell_of_the_grid_is_the_model_fitted_afresh():
    X, y = mixed_table(700)
    split = np.arange(500), np.arange(500, 700)
    with joblib.parallel_config(backend="threading"):
        grid = mlp_grid_search(X, y, (3, 6), (130, 20), MLP, [split], n_jobs=2)
    assert list(grid.index) == [(3, 20), (3, 130), (6, 20), (6, 130)]
    model = clone(MLP).set_params(n_hidden=6, n_iter=130).fit(X[:500], y[:500])
    assert grid.at[(6, 130), 1] == pytest.approx(auc(y[500:], model.decision_function(X[500:])))


@pytest.mark.parametrize(
    ("model", "setting"),
    [(MLP, name) for name in ("n_hidden", "n_iter", "n_runs", "penalty", "learning_rate")]
    + [(AUCSVMClassifier(), name) for name in ("penalty", "max_iter", "max_levels")],
)
def test_a_bad_setting_is_named(model, setting):
    with pytest.raises(ValueError, match=setting):
        clone(model).set_params(**{setting: 0}).fit(*mixed_table())


def test_shuffled_rows_give_the_same_networks_and_the_same_grid():
    customers = make_customers(400)
    found = []
    for rows in (np.arange(400), np.random.default_rng(0).permutation(400)):
        X, y = customers.data.iloc[rows], customers.target.iloc[rows]
        scores = clone(MLP).set_params(n_iter=20).fit(X, y).decision_function(customers.data)
        found.append(np.append(scores, mlp_grid_search(X, y, [3], [20], MLP)))
    np.testing.assert_allclose(*found, rtol=0, atol=1e-12)
