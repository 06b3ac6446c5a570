"""Intervals, scorers and displays."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate

from kddnb.metrics.auc import auc
from kddnb.metrics.intervals import bootstrap_interval, paired_comparison
from kddnb.metrics.lift import lift_at
from kddnb.metrics.scorers import auc_scorer, lift_scorer
from kddnb.model_selection.displays import GainsDisplay, LiftDisplay, RocDisplay

X, y = make_classification(600, 5, weights=[0.85], class_sep=0.5, random_state=0)
WORDS = np.where(y, "churn", "stay")
SCORE = LogisticRegression().fit(X, y).decision_function(X)


def test_the_interval_is_as_wide_as_delongs_formula_says():
    wins = SCORE[y == 1][:, None] > SCORE[y == 0]
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    found = bootstrap_interval(y, SCORE).loc["auc"]
    assert found.estimate == auc(y, SCORE)
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_a_weight_is_a_row_repeated_within_its_group():
    weight = np.arange(600) % 3
    rows = np.arange(600).repeat(weight)
    weighted = bootstrap_interval(y, SCORE, sample_weight=weight, n_resamples=50)
    assert np.allclose(
        weighted, bootstrap_interval(y[rows], SCORE[rows], 0.2, rows, n_resamples=50)
    )


def test_swapping_two_models_mirrors_their_comparison():
    one = paired_comparison(WORDS, SCORE, X[:, 0], n_resamples=50)
    other = paired_comparison(WORDS, X[:, 0], SCORE, n_resamples=50)
    assert np.allclose(one[["difference", "low"]], -other[["difference", "high"]])
    assert one["first"]["lift"] == lift_at(y, SCORE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level must"),
        ({"top": 0}, "top must"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"groups": [1]}, "groups has 1"),
        ({"groups": y}, "two groups"),
    ],
)
def test_bad_interval_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap_interval(y, SCORE, **{"n_resamples": 5} | options)


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()])
def test_scorers_follow_the_positive_class(model):
    scoring = pickle.loads(pickle.dumps({"auc": auc_scorer(), "lift": lift_scorer(0.1)}))
    words = cross_validate(model, X, WORDS, scoring=scoring | {"reference": "roc_auc"})
    assert np.allclose(words["test_auc"], words["test_reference"])
    assert np.allclose(
        words["test_lift"], cross_validate(model, X, y, scoring=scoring)["test_lift"]
    )


def test_a_weighted_search_weights_our_scorer_as_it_does_its_own():
    scoring = {"ours": auc_scorer(), "theirs": "roc_auc"}
    search = GridSearchCV(LogisticRegression(), {}, scoring=scoring, refit="ours")
    results = search.fit(X, y, sample_weight=1 + np.arange(600) % 5).cv_results_
    assert np.allclose(results["mean_test_ours"], results["mean_test_theirs"])


@pytest.mark.parametrize("display", [RocDisplay, GainsDisplay, LiftDisplay])
def test_displays_share_axes_and_leave_settings_alone(display):
    before, weight = dict(plt.rcParams), 1 + np.arange(600) % 2
    model = LogisticRegression().fit(X, WORDS)
    first = display.from_estimator(model, X, WORDS, sample_weight=weight, name="_$a^$")
    second = display.from_predictions(y, SCORE, sample_weight=weight, ax=first.ax_, color="red")
    first.figure_.canvas.draw()
    assert np.allclose(first.line_.get_xydata(), second.line_.get_xydata())
    assert first.auc == pytest.approx(auc(y, SCORE, weight))
    assert (len(first.ax_.lines), len(first.ax_.get_legend().texts)) == (3, 2)
    assert dict(plt.rcParams) == before
    plt.close(first.figure_)


@pytest.mark.parametrize("make", [auc_scorer, lift_scorer])
def test_a_scorer_works_uncalled(make):
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2
    bare, called = (cross_val_score(LogisticRegression(), X, y, scoring=s) for s in (make, make()))
    assert bare.tolist() == called.tolist()
