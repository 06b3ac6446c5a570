"""What every estimator owes its users. Test files apply these checks to their own estimators.

`FAULTS` hold for every classifier. `CALIBRATED` also hold for those whose probabilities mean
what they say. Each takes an unfitted classifier. `FITTING` hold for transformers too, and
test_fitting.py applies them to every public estimator.
"""

import inspect
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

Y = [0, 0, 1, 1] * 10


def frame(**columns):
    return pd.DataFrame(columns)


def scores(model, X):
    result = model.predict_proba(X)[:, 1]
    assert np.isfinite(result).all()
    return result


def output(model, X):
    """What a classifier or a transformer makes of `X`."""
    method = model.predict_proba if hasattr(model, "predict_proba") else model.transform
    return pd.DataFrame(method(X))


def mixed_table(n_rows=200):
    rng = np.random.default_rng(0)
    X = frame(a=rng.integers(0, 30, n_rows).astype(float), b=rng.choice(list("uvw"), n_rows))
    y = (X.a / 10 + (X.b == "u") + rng.normal(size=n_rows) > 2.5).astype(int)
    return X.mask(rng.random(X.shape) < 0.1), y


def passes_sklearn_checks(estimator, expected_failures=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(estimator, expected_failed_checks=expected_failures, on_fail=None)
    failed = {
        r["check_name"]: str(r["exception"])[:300] for r in results if r["status"] == "failed"
    }
    assert not failed
    assert len(results) > 30


def unseen_levels_score_alike(model):
    model = clone(model).fit(frame(c=list("aabb") * 10), Y)
    z, q = scores(model, frame(c=["z", "q"]))
    assert z == q


def nan_and_none_are_one_missing_level(model):
    X = frame(c=pd.Series(["US", "IL", np.nan, None] * 10, dtype=object))
    us, il, nan, none = scores(clone(model).fit(X, Y), X)[:4]
    assert nan == pytest.approx(none) and nan > max(us, il)


def levels_match_as_floats(model):
    model = clone(model).fit(frame(c=pd.Categorical([1, 2] * 20)), [0, 1] * 20)
    expected = scores(model, frame(c=pd.Categorical([1, 2])))
    assert expected[0] < expected[1]
    assert scores(model, frame(c=[1.0, 2.0, np.nan]))[:2] == pytest.approx(expected)


def nullable_types_score_as_plain_ones(model):
    X, y = mixed_table()
    X["flag"] = (X.a > 20).astype(float).mask(X.b.isna())
    expected = scores(clone(model).fit(X, y), X)
    for dtypes in (["Int64", "string", "boolean"], ["int64", "string", "bool"]):
        suffix = "[pyarrow]" if dtypes[0] == "int64" else ""
        nullable = X.astype({"flag": "boolean"}).astype({c: t + suffix for c, t in zip(X, dtypes)})
        assert scores(clone(model).fit(nullable, y), nullable) == pytest.approx(expected)


def an_empty_column_changes_no_score(model):
    X, y = mixed_table()
    model = clone(model).fit(X.assign(e=np.nan), y)
    assert scores(model, X.assign(e=5.0)) == pytest.approx(scores(model, X.assign(e=np.nan)))


def columns_match_by_name(model):
    X, y = mixed_table()
    model = clone(model).fit(X, y)
    assert scores(model, X[["b", "a"]].assign(extra=1)) == pytest.approx(scores(model, X))
    with pytest.raises(ValueError, match=r"\bb\b"):
        model.predict_proba(X[["a"]])


def a_row_scores_the_same_alone(model):
    X, y = mixed_table()
    model = clone(model).fit(X, y)
    alone = [scores(model, X.iloc[[i]])[0] for i in range(20)]
    assert alone == pytest.approx(scores(model, X)[:20])


def one_positive_fits_or_is_named(model):
    X = frame(x=np.arange(40.0))
    try:
        assert len(scores(clone(model).fit(X, [0] * 39 + [1]), X)) == 40
    except ValueError as error:
        assert "class" in str(error)
    with pytest.raises(ValueError, match="one class"):
        clone(model).fit(X, [0] * 40)


def infinities_are_the_extremes_seen(model):
    X, y = mixed_table()
    infinite = X.replace({"a": {0: -np.inf}})
    infinite.loc[infinite.a.idxmax(), "a"] = np.inf
    model = clone(model).fit(infinite, y)
    seen = infinite.a[np.isfinite(infinite.a)]
    expected = scores(model, frame(a=[seen.min(), seen.max()], b="u"))
    assert scores(model, frame(a=[-np.inf, np.inf], b="u")) == pytest.approx(expected)


def labels_come_back_as_given(model):
    X = frame(x=[0.0, 1, 5, 6] * 10)
    for pair in (["stay", "churn"], [-1, 1], [0.0, 1.0], [False, True]):
        y = np.array(pair)[Y]
        predicted = clone(model).fit(X, y).predict(X)
        assert predicted.dtype.kind == y.dtype.kind and predicted.tolist() == y.tolist()


def works_in_a_search_and_pickles(model):
    X, y = mixed_table()
    search = GridSearchCV(Pipeline([("m", model)]), {"m": [model]}, scoring="roc_auc", cv=2)
    search.fit(X, y)
    assert search.best_score_ > 0.6
    assert np.array_equal(scores(pickle.loads(pickle.dumps(search)), X), scores(search, X))


def shuffled_rows_give_the_same_model(model):
    X, y = mixed_table()  # many of its rows are equal, some with other labels
    order = np.random.default_rng(1).permutation(len(y))
    expected = output(clone(model).fit(X, y), X)
    found = output(clone(model).fit(X.iloc[order], y.iloc[order]), X)
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-7)


def a_failed_refit_leaves_the_old_model(model):
    """For one of our own estimators or transformers. Ctrl-C comes as late as it can."""
    X, y = mixed_table()
    model = clone(model).fit(X, y)
    before, other = pickle.dumps(model), X[["b", "a"]].assign(c=y)

    def interrupt(frame, event, _):
        if event == "return" and frame.f_code is last:
            raise KeyboardInterrupt

    refits = [model.fit] + ([model.fit_transform] if hasattr(model, "transform") else [])
    for refit, final in zip(refits, ["fit", "transform"]):
        last = inspect.unwrap(getattr(type(model), final)).__code__
        with pytest.raises(KeyboardInterrupt):
            sys.setprofile(interrupt)
            try:
                refit(other, 1 - y)
            finally:
                sys.setprofile(None)
        assert pickle.dumps(model) == before


def misaligned_labels_are_refused(model):
    X, y = mixed_table()
    with pytest.raises(ValueError, match=r"X and y have the same index labels.*y.loc\[X.index\]"):
        clone(model).fit(X.sort_values("a"), y)


def a_constant_column_gives_the_base_rate(model):
    X = frame(x=np.ones(200))
    model = clone(model).fit(X, [0] * 180 + [1] * 20)
    assert scores(model, X) == pytest.approx(0.1, abs=0.01)


def a_split_survives_without_changing_the_majority(model):
    X = frame(x=np.repeat([0, 1], 1000))
    y = np.repeat([1, 0, 1, 0], [10, 990, 200, 800])
    result = scores(clone(model).fit(X, y), X)
    assert result[[0, -1]] == pytest.approx([0.01, 0.2], abs=0.01)
    assert roc_auc_score(y, result) == pytest.approx(0.753, abs=1e-3)


def weights_equal_repeats(model):
    """For models that draw no inner folds."""
    X, y, w = frame(x=[1, 2, np.nan, 4]), np.array([0, 0, 1, 1]), [1, 2, 3, 1]
    repeated = clone(model).fit(X.loc[X.index.repeat(w)], y.repeat(w))
    assert scores(clone(model).fit(X, y, sample_weight=w), X) == pytest.approx(scores(repeated, X))


def separable_rows_stay_finite_and_ordered(model):
    """Give the model 2,000 rounds first."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = clone(model).fit(frame(x=[0, 1, 2, 3]), [0, 0, 1, 1])
        result = scores(model, frame(x=[0, 1, 2, 3, 1e12]))
    assert (np.diff(result) >= 0).all() and result[1] < result[2]


FAULTS = [
    unseen_levels_score_alike,
    nan_and_none_are_one_missing_level,
    levels_match_as_floats,
    nullable_types_score_as_plain_ones,
    an_empty_column_changes_no_score,
    columns_match_by_name,
    a_row_scores_the_same_alone,
    one_positive_fits_or_is_named,
    infinities_are_the_extremes_seen,
    labels_come_back_as_given,
    works_in_a_search_and_pickles,
]
CALIBRATED = [a_constant_column_gives_the_base_rate, a_split_survives_without_changing_the_majority]
FITTING = [
    shuffled_rows_give_the_same_model,
    a_failed_refit_leaves_the_old_model,
    misaligned_labels_are_refused,
]
