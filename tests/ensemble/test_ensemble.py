"""Combining scores, searching for weights, and the classifier that does both."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from kddnb.datasets.made_up import make_transactions
from kddnb.ensemble.auc_ensemble import AUCEnsembleClassifier
from kddnb.ensemble.combination import combine, rank_votes, search_weights
from kddnb.ensemble.out_of_fold import fit_copy
from kddnb.metrics.auc import auc

seeded = settings(derandomize=True, deadline=None, max_examples=25, database=None)
matrices = arrays(float, (12, 3), elements=st.integers(0, 5))
SEARCHES = ["gradient", "nelder-mead", "uniform"]
LINE = make_pipeline(StandardScaler(), LogisticRegression())
TREE = DecisionTreeClassifier(random_state=0)


@pytest.fixture(scope="module")
def purchases():
    made = make_transactions(3_000)
    return made.data.select_dtypes("number"), made.target, made.groups


@seeded
@given(matrices, arrays(int, 12, elements=st.integers(1, 3)))
def test_votes_keep_each_members_order_and_treat_weights_as_repeats(scores, weight):
    votes = rank_votes(scores, sample_weight=weight)
    assert np.array_equal(np.sign(votes[:, None] - votes), np.sign(scores[:, None] - scores))
    assert np.array_equal(votes.max(axis=0), np.ptp(scores, axis=0) > 0)
    assert np.allclose(votes, rank_votes(scores, scores.repeat(weight, axis=0)))


@pytest.mark.parametrize("search", SEARCHES)
@settings(seeded, max_examples=8)
@given(matrices)
def test_a_search_never_loses_to_a_member_or_the_mean(search, scores):
    y = np.arange(12) % 3 == 0
    weights = search_weights(y, scores, search, n_draws=20)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    rivals = [auc(y, column) for column in [*scores.T, combine(scores)]]
    assert auc(y, combine(scores, weights)) >= max(rivals) - 1e-9


@pytest.mark.parametrize(
    ("search", "scale"), [*((s, 1) for s in SEARCHES), ("gradient", 1e-4), ("nelder-mead", 1e-4)]
)
def test_searches_reach_the_known_best_direction(search, scale):
    rng = np.random.default_rng(0)
    y, best = rng.random(4_000) < 0.2, np.array([1.0, 0.5, 0.25, 0])
    scores = rng.normal(size=(4_000, 4)) + np.outer(y, best)  # the best weights are the shifts
    scaled = scores * [scale, 1, 1, 1]
    found = search_weights(y, scaled, search)
    assert auc(y, combine(scaled, found)) > auc(y, scores @ best) - 0.003


def test_groups_stop_a_memoriser_from_winning(purchases):
    X, y, groups = purchases
    ensemble = AUCEnsembleClassifier([("line", LINE), ("tree", TREE)])
    assert ensemble.fit(X, y).weights_.tree.item() > 0.02
    by_row = ensemble.weights_.tree.item()
    assert ensemble.fit(X, y, groups=groups).weights_.tree.item() < by_row / 2


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.classes_, self.got_ = np.unique(y), (sample_weight, groups)
        return self

    def score(self, X, y, sample_weight=None):
        return 0.0


def test_weights_and_groups_reach_pipelines_and_searches():
    X, y, rows = np.arange(20.0)[:, None], np.arange(20) % 2, np.arange(4, 20)
    weight, groups = np.arange(20.0) + 1, np.arange(20) // 4
    pipeline = fit_copy(make_pipeline(StandardScaler(), Recorder()), X, y, rows, weight, groups)
    assert np.array_equal(pipeline[-1].got_, (weight[rows], groups[rows]))
    search = fit_copy(GridSearchCV(Recorder(), {}, cv=GroupKFold(2)), X, y, rows, weight, groups)
    assert np.array_equal(search.best_estimator_.got_[0], weight[rows])


@pytest.mark.parametrize("method", ["posteriors", "votes"])
def test_scores_depend_on_neither_label_names_nor_workers_nor_column_order(purchases, method):
    X, y, _ = purchases
    members = [LINE, make_pipeline(StandardScaler(), LinearSVC())]
    ensemble = AUCEnsembleClassifier(members, method, cv=2)
    expected = ensemble.fit(X, y).predict_proba(X)[:, 1]
    ensemble.set_params(n_jobs=2).fit(X, y.map({1: "fraud", 0: "honest"}))
    shuffled = X.iloc[:, ::-1].assign(extra=1)
    assert np.allclose(ensemble.predict_proba(shuffled)[:, 0], expected, atol=2e-3)
    assert list(ensemble.weights_) == ["pipeline", "pipeline-2"]
    assert ensemble.predict_proba(X[:0]).shape == (0, 2)


def test_a_grid_search_reaches_members(purchases):
    X, y, _ = purchases
    ensemble = AUCEnsembleClassifier([("line", LINE), ("tree", TREE)], search=None)
    grid = {"tree__max_depth": [2], "line": [LinearSVC(dual=False)]}
    members = GridSearchCV(ensemble, grid, cv=2).fit(X, y).best_estimator_.estimators_
    assert members["tree"].get_depth() == 2 and isinstance(members["line"], LinearSVC)
    assert TREE.max_depth is None and clone(ensemble).get_params()["tree__random_state"] == 0


def test_a_class_of_one_row_is_survived():
    X, y = np.arange(30.0)[:, None], np.r_[0, np.repeat([1, 2], [14, 15])]
    ensemble = AUCEnsembleClassifier([LINE, TREE]).fit(X, y)
    assert (ensemble.predict(X)[1:] == y[1:]).mean() > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": []}, "at least one classifier"),
        ({"estimators": TREE}, "at least one classifier"),
        ({"estimators": [LinearRegression()]}, "cannot rank"),
        ({"estimators": [("cv", TREE)]}, "cannot be named"),
        ({"method": "mean"}, "method must be"),
        ({"search": "grid"}, "search must be"),
        ({"cv": 1}, "at least 2"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        ensemble = AUCEnsembleClassifier(**{"estimators": [TREE]} | settings)
        ensemble.fit(pd.DataFrame({"x": range(8)}), [0, 1] * 4)


def test_a_list_of_vectors_is_a_list_of_members():
    members = [np.array([0.1, 0.2, 0.9]), pd.Series([0.3, 0.4, 0.7])]
    assert combine(members) == pytest.approx([0.2, 0.3, 0.8])
    assert np.array_equal(rank_votes(members), rank_votes(np.column_stack(members)))
    with pytest.raises(ValueError, match="may hold members or rows"):
        combine([[0.1, 0.2, 0.9], [0.3, 0.4, 0.7]])
