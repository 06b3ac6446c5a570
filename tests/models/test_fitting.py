"""What every public estimator does with the arguments of a fit, and with one that fails."""

import warnings
from contextlib import nullcontext

import contracts
import numpy as np
import pandas as pd
import pytest
from contracts import mixed_table, output
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kddnb
from kddnb import (
    BoostedStumpsClassifier,
    DataWarning,
    Ranker,
    SampleWarning,
    auc,
    auc_scorer,
    lift_scorer,
)
from kddnb.data.target import positive_class, sampling_weights

STUMPS = BoostedStumpsClassifier(5)
SETTINGS = {
    "AUCEnsembleClassifier": {"estimators": [STUMPS, BoostedStumpsClassifier(1)], "cv": 2},
    "AveragedMLPClassifier": {"n_hidden": 3, "n_iter": 20, "n_runs": 1, "learning_rate": 0.1},
    "LogisticModelTreeClassifier": {"n_iter": 5, "min_samples_split": 40},
    "LogitBoostClassifier": {"n_iter": 5},
    "Ranker": {"cv": 2},
    "RebalancedClassifier": {"estimator": STUMPS},
    "StackedLMTClassifier": {"stumps": STUMPS, "cv": 2},
    "StepwiseSelector": {"estimator": STUMPS, "cv": 2},
    "SparseBinarizer": {"sparse_output": False},
}
PUBLIC = {name: getattr(kddnb, name) for name in kddnb.__all__}
ESTIMATORS = [
    kind(**SETTINGS.get(name, {}))
    for name, kind in PUBLIC.items()
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]
CLASSIFIERS = [estimator for estimator in ESTIMATORS if is_classifier(estimator)]


def name(value):
    return getattr(value, "__name__", type(value).__name__)


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        yield


@pytest.mark.parametrize("check", contracts.FITTING, ids=name)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_fitting(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_a_mistyped_setting_leaves_the_old_model(estimator):
    X, y = mixed_table()
    model = clone(estimator).fit(X, y)
    expected = output(model, X)
    for setting, value in model.get_params(deep=False).items():
        if isinstance(value, str) or setting == "categorical":
            with pytest.raises(ValueError, match="mistyped"):
                model.set_params(**{setting: "mistyped"}).fit(X[["b", "a"]], 1 - y)
            assert output(model, X).equals(expected), setting
            model.set_params(**{setting: value})


def test_a_first_fit_that_fails_leaves_no_model():
    model, (X, y) = Ranker("mistyped"), mixed_table()
    with pytest.raises(ValueError, match="mistyped"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict_proba(X)
    assert vars(model) == vars(Ranker("mistyped"))


@pytest.mark.parametrize("argument", ["sample_weight", "groups"])
def test_misaligned_weights_and_groups_are_named(argument):
    X, y = mixed_table()
    with pytest.raises(ValueError, match=f"X and {argument} have"):
        clone(STUMPS).fit(X, y, **{argument: (y + 1).sort_values()})


def test_an_index_that_is_equal_or_unrelated_is_no_sign(no_warnings):
    X, y = mixed_table()
    shuffled = X.sample(frac=0.5, random_state=0)
    model = clone(STUMPS).fit(shuffled, y[shuffled.index])
    again = clone(STUMPS).fit(shuffled.reset_index(drop=True), y[shuffled.index])
    assert output(model, X).equals(output(again, X))
    with pytest.raises(ValueError, match="in different orders"):
        auc_scorer()(model, X.sort_values("a"), y)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=name)
def test_weights_that_claim_too_much_are_warned_of_or_refused(model):
    X, y = mixed_table()
    told = pytest.warns(SampleWarning, match="Weights count as rows, so these 200 rows")
    with nullcontext() if isinstance(model, Ranker) else told:  # it scales them by itself
        heavy = clone(model).fit(X, y, np.full(200, 4e12))
    assert auc(y, contracts.scores(heavy, X)) > 0.7
    for absurd in (1e150, 1e308):
        with pytest.raises(ValueError, match="Weights count as rows"):
            clone(model).fit(X, y, np.full(200, absurd))


def test_weights_that_add_up_to_one_are_warned_of():
    with pytest.warns(DataWarning, match="taken as 1. .* learn too little"):
        clone(STUMPS).fit(*mixed_table(), np.full(200, 1 / 200))


def test_sampling_weights_restore_the_odds_and_claim_no_evidence(no_warnings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 6))
    y = rng.logistic(size=len(X)) < X[:, 0] - 3.5
    kept = y | (rng.random(len(X)) < 1 / 20)
    weights = np.where(y[kept], 1, 20)
    counted = Ranker().fit(X[kept], y[kept], weights)
    sampled = Ranker().fit(X[kept], y[kept], sampling_weights(weights))
    assert contracts.scores(sampled, X[:150]).mean() == pytest.approx(y.mean(), rel=0.25)
    assert sampled.rank(X).score.to_numpy() == pytest.approx(counted.rank(X).score)
    assert sampling_weights([1e308, 1e308, 0]).tolist() == [1, 1, 0]


@pytest.mark.parametrize("n_positives", [1, 2])
@pytest.mark.parametrize("model", [Ranker(), STUMPS], ids=name)
def test_a_handful_of_positives_is_warned_of(model, n_positives):
    X, _ = mixed_table()
    with pytest.warns(DataWarning, match=f"'True' is in only {n_positives} of 200 rows"):
        clone(model).fit(X, np.arange(200) < n_positives)


@pytest.mark.parametrize(
    "common, rare",
    [
        ("bad", "good"),
        ("Y", "N"),
        ("Fraud", "Legitimate"),
        ("churned", "loyal"),
        ("upgrade", "no_upgrade"),
        ("fraud", "nonfraud"),
        ("Charged Off", "Fully Paid"),
        ("Attrited Customer", "Existing Customer"),
    ],
)
def test_the_label_that_names_the_event_is_positive_whatever_its_share(common, rare, no_warnings):
    assert positive_class([common, common, rare]) == positive_class([common, rare, rare]) == common
    assert positive_class([common, common, rare], rare) == rare


@pytest.mark.parametrize(
    ("name", "labels", "positive"),
    [
        ("status", ["churned", "churned", "retained"], "churned"),
        ("status", ["churned", "churned", "retained", "retained", "paused"], "churned"),
        ("is_renewed", ["renewed", "renewed", "other"], "renewed"),
        ("subscribe", ["Subscribed", "Subscribed", "declined"], "Subscribed"),
        ("colour", ["red", "red", "blue"], "blue"),
    ],
)
def test_ranker_and_the_metrics_agree_on_it(name, labels, positive):
    y = pd.Series(labels * 40, name=name)
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(y == positive)})
    ranker = Ranker().fit(X, y)
    assert ranker.pos_label_ == positive and auc_scorer()(ranker, X, y) > 0.6
    assert y.nunique() > 2 or auc(y, X.x) > 0.6


@pytest.mark.parametrize(
    "wrap",
    [
        make_pipeline,
        lambda model: GridSearchCV(make_pipeline(model), {}, cv=2, scoring=auc_scorer()),
        lambda model: make_pipeline(CalibratedClassifierCV(model, cv=2)),
        kddnb.RebalancedClassifier,
        lambda model: kddnb.AUCEnsembleClassifier([model], search=None),
    ],
    ids=["pipeline", "search", "calibrated", "rebalanced", "ensemble"],
)
def test_a_scorer_finds_the_positive_class_of_a_wrapped_model(wrap):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.repeat([0.0, 1.0], 150)})
    y = np.where(X.x == 1, "hi", rng.choice(["lo", "mid"], 300))
    model = wrap(Ranker(pos_label="hi", cv=2)).fit(X, y)
    assert auc_scorer()(model, X, y) == auc_scorer()(FrozenEstimator(model), X, y) == 1
    assert lift_scorer()(model, X, y) == 2 and getattr(model, "best_score_", 1) == 1
    assert auc_scorer("lo")(model, X, y) < 0.9


@pytest.fixture
def routed():
    """Rows, labels, weights and groups, with metadata routing switched on."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    with config_context(enable_metadata_routing=True):
        yield X, rng.logistic(size=200) < X[:, 0], rng.integers(1, 4, 200), np.arange(200) // 4


@pytest.mark.parametrize("request_", [True, False, "other"])
def test_a_scorer_routes_weights_as_scikit_learns_does(routed, request_):
    X, y, weights, _ = routed
    model = LogisticRegression().set_fit_request(sample_weight=True)
    scorers = {"ours": auc_scorer(), "theirs": get_scorer("roc_auc")}
    with pytest.raises(UnsetMetadataPassedError):
        cross_validate(model, X, y, scoring=auc_scorer(), params={"sample_weight": weights})
    scorers = {
        key: scorer.set_score_request(sample_weight=request_) for key, scorer in scorers.items()
    }
    params = {"sample_weight": weights} | ({"other": 1 / weights} if request_ == "other" else {})
    both = cross_validate(model, X, y, scoring=scorers, params=params)
    assert both["test_ours"] == pytest.approx(both["test_theirs"])
    search = GridSearchCV(model, {}, scoring=scorers["ours"]).fit(X, y, **params)
    assert search.best_score_ == pytest.approx(both["test_theirs"].mean())


def test_groups_and_weights_are_routed_to_ranker(routed):
    X, y, weights, groups = routed
    model = Ranker(cv=2).set_fit_request(sample_weight=True)
    scorer = auc_scorer().set_score_request(sample_weight=True)
    search = GridSearchCV(make_pipeline(model), {}, cv=GroupKFold(2), scoring=scorer)
    search.fit(X, y, sample_weight=weights, groups=groups)
    expected = clone(model).fit(X, y, weights, groups).predict_proba(X)
    assert np.array_equal(search.predict_proba(X), expected)


def test_a_wrapper_hands_on_weights_with_routing_on_or_off(routed):
    X, y, weights, _ = routed
    model = kddnb.RebalancedClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    found = clone(model).fit(X, y, weights).predict_proba(X)
    with config_context(enable_metadata_routing=False):
        assert np.array_equal(found, model.fit(X, y, weights).predict_proba(X))
