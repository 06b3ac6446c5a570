"""Stumps, LogitBoost, model trees, Real AdaBoost and the stack keep the estimator contracts."""

import contracts
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from kddnb import (
    BoostedStumpsClassifier,
    LogisticModelTreeClassifier,
    LogitBoostClassifier,
    RealAdaBoostClassifier,
    StackedLMTClassifier,
    make_customers,
)

WITHOUT_FOLDS = [
    BoostedStumpsClassifier(),
    LogitBoostClassifier(),
    LogisticModelTreeClassifier(prune=False, min_samples_leaf=1),
    RealAdaBoostClassifier(n_splits=2),
]
DEFAULTS = [model for model in WITHOUT_FOLDS if not hasattr(model, "prune")]
MODELS = [*DEFAULTS, LogisticModelTreeClassifier(), StackedLMTClassifier()]


def name(thing):
    return getattr(thing, "__name__", type(thing).__name__)


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_sklearn_checks(model):
    contracts.passes_sklearn_checks(model)


@pytest.mark.parametrize("check", contracts.FAULTS + contracts.CALIBRATED, ids=name)
@pytest.mark.parametrize("model", MODELS, ids=name)
def test_awkward_input(model, check):
    check(model)


@pytest.mark.parametrize("model", WITHOUT_FOLDS, ids=name)
def test_weights_equal_repeats(model):
    contracts.weights_equal_repeats(model)
    customers = make_customers(1500)
    X, y, w = customers.data, customers.outcome, np.random.default_rng(0).integers(0, 4, 1500)
    if hasattr(model, "prune"):
        model = clone(model).set_params(min_samples_leaf=100, n_iter=10)
    repeated = clone(model).fit(X.loc[X.index.repeat(w)], y.repeat(w))
    weighted = clone(model).fit(X, y, sample_weight=w)
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("model", WITHOUT_FOLDS, ids=name)
def test_separable_rows(model):
    rounds = "n_iter" if hasattr(model, "n_iter") else "n_estimators"
    contracts.separable_rows_stay_finite_and_ordered(clone(model).set_params(**{rounds: 2000}))


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_thread_count_changes_nothing(model):
    customers = make_customers(52_000)  # enough rows for every step to use its threads
    one, three = (
        clone(model).set_params(n_jobs=n).fit(customers.data, customers.target) for n in (1, 3)
    )
    assert np.array_equal(
        one.decision_function(customers.data), three.decision_function(customers.data)
    )


def test_a_level_beyond_sixteen_bits_is_found():
    X = pd.DataFrame({"code": [f"{i:06}" for i in range(70_000)] + ["zz"] * 50})
    model = BoostedStumpsClassifier(1, categorical="all").fit(X, X.code == "zz")
    assert model.to_frame().question.tolist() == ["code = zz"]


@pytest.mark.parametrize(
    "model",
    [
        BoostedStumpsClassifier(n_estimators=0),
        BoostedStumpsClassifier(learning_rate=-1),
        LogitBoostClassifier(n_iter=2.5),
        LogisticModelTreeClassifier(criterion="gini"),
        LogisticModelTreeClassifier(prune="yes"),
        RealAdaBoostClassifier(class_weight="even"),
    ],
    ids=repr,
)
def test_a_wrong_setting_is_named(model):
    with pytest.raises(ValueError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(*contracts.mixed_table())
