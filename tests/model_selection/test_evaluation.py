"""`evaluate` against scikit-learn's own cross-validation."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_score

from kddnb import AUCEnsembleClassifier, DataWarning, LogitBoostClassifier, Ranker
from kddnb.model_selection.evaluation import evaluate, out_of_fold_scores

X, Y = make_classification(300, 6, n_informative=4, n_classes=3, weights=[0.6, 0.1], random_state=0)
y = (Y == 1).astype(int)
MODEL, FIGURES = LogisticRegression(), ["auc", "lift", "log_loss"]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


@pytest.mark.parametrize("model", [MODEL, RidgeClassifier()])
def test_folds_are_shuffled_and_stratified_with_seed_0(model):
    folds = evaluate(model, X, y)
    assert np.allclose(folds.auc, cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc"))
    assert folds.log_loss.isna().all() == (model is not MODEL)


def test_groups_are_linked_kept_whole_and_passed_on():
    class NeedsGroups(DummyClassifier):
        def fit(self, X, y, groups):
            assert len(groups) == len(y)
            return super().fit(X, y)

    pairs = pd.DataFrame({"card": np.arange(300) // 2, "address": np.arange(300) // 3})
    held_out = out_of_fold_scores(NeedsGroups(), X, y, groups=pairs)
    splitter = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    for number, (_, test) in enumerate(splitter.split(X, y, np.arange(300) // 6), 1):
        assert held_out.index[held_out.fold == number].tolist() == test.tolist()


def test_score_weight_touches_only_the_metrics_and_every_class_is_ranked():
    weight, words = 1.0 + 2 * (X[:, 0] > 0), np.array(["none", "rare", "some"])[Y]
    first = evaluate(MODEL, X, words, score_weight=weight).loc[1]
    train, test = next(FOLDS.split(X, Y))
    p = LogisticRegression().fit(X[train], Y[train]).predict_proba(X[test])
    expected = [roc_auc_score(Y[test] == k, p[:, k], sample_weight=weight[test]) for k in range(3)]
    assert np.allclose(first[["auc_none", "auc_rare", "auc_some"]], expected)
    assert first.auc == first.auc_rare
    assert first.log_loss == pytest.approx(log_loss(Y[test], p, sample_weight=weight[test]))


def test_the_positive_class_need_not_be_the_second():
    words, expected = np.where(y, "churn", "stay"), evaluate(MODEL, X, y)
    assert np.allclose(evaluate(MODEL, X, words)[FIGURES], expected[FIGURES])
    assert evaluate(MODEL, X, words, pos_label="stay").positives.sum() == (y == 0).sum()


def test_rows_of_weight_zero_are_absent():
    weight = np.arange(300) % 3
    kept = weight > 0
    expected = evaluate(MODEL, X[kept], y[kept], sample_weight=weight[kept])
    assert np.allclose(evaluate(MODEL, X, y, sample_weight=weight)[FIGURES], expected[FIGURES])


@pytest.mark.parametrize("verbose", [False, True])
def test_folds_run_on_dask(verbose):
    distributed = pytest.importorskip("distributed")
    client = distributed.Client(processes=False, dashboard_address=None)
    with client, joblib.parallel_config(backend="dask"):
        folds = evaluate(MODEL, X, y, verbose=verbose)
    assert np.allclose(folds[FIGURES], evaluate(MODEL, X, y)[FIGURES])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.zeros(300)}, "one class only"),
        ({"y": y[:9]}, "9 labels"),
        ({"X": X[:0], "y": y[:0]}, "empty"),
        ({"groups": np.arange(300) % 2}, "rows form 2"),
        ({"groups": np.where(y, -1, np.arange(300))}, "need both the class '1'"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"cv": 1}, "at least 2"),
        ({"cv": []}, "no folds"),
        ({"top": 20}, "top must"),
        ({"pos_label": "yes"}, "not among"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(MODEL, **{"X": X, "y": y} | options)


@pytest.mark.parametrize(
    "model", [Ranker(), AUCEnsembleClassifier([("formula", LogitBoostClassifier(5))])]
)
def test_a_cell_that_a_fit_reads_as_missing_stops_no_fold(model):
    bill = np.arange(200.0) + 0.5
    churn = np.random.default_rng(0).uniform(0, 200, 200) < bill
    dirty = pd.DataFrame({"bill": ["about 43", *map(str, bill[1:])]})
    with pytest.warns(DataWarning, match="'about 43'.*read as missing"):
        assert evaluate(model, dirty, churn, cv=2).auc.min() > 0.7
    with pytest.raises(ValueError, match="has 'about 43'"):
        LogitBoostClassifier(5).fit(dirty[1:], churn[1:]).predict(dirty)
