"""A long table is fitted in little memory, and sampling it keeps the ranking and calibration."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest

from kddnb import (
    LogisticModelTreeClassifier,
    LogitBoostClassifier,
    Ranker,
    auc,
    make_customers,
)
from kddnb.additive import boosting, encoding, fitting, forest
from kddnb.additive.encoding import other_folds
from kddnb.data.tables import Table


def numbers(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, rng.logistic(size=n_rows) < X[:, 0] + X[:, 1] * X[:, 2] - 2


def added_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def short_is_long(monkeypatch):
    """Make 4,000 rows of a class enough."""
    monkeypatch.setattr(fitting, "enough_rows", partial(fitting.enough_rows, most=4_000))
    monkeypatch.setattr(boosting, "_shared_out", partial(boosting._shared_out, most=4_000))
    monkeypatch.setattr(forest, "_draws", partial(forest._draws, most=4_000))


@pytest.mark.parametrize("preset", ["readable", "accurate"])
@pytest.mark.parametrize("both_are_thinned", [False, True])
def test_sampling_keeps_the_ranking_and_the_probabilities(preset, both_are_thinned, short_is_long):
    train, test = make_customers(30_000, 0), make_customers(30_000, 1)
    flipped = np.arange(30_000) % 5 < both_are_thinned
    y, new_y = train.target | flipped, test.target | flipped
    scores = Ranker(preset).fit(train.data, y).predict_proba(test.data)[:, 1]
    assert auc(new_y, scores) > auc(new_y, test.probability) - 0.02
    assert scores.mean() == pytest.approx(new_y.mean(), rel=0.05)


def test_sampling_does_not_depend_on_the_threads(short_is_long):
    X, y = numbers(9_000, 4)
    one, three = (Ranker("accurate", n_jobs=n).fit(X, y).decision_function(X) for n in (1, 3))
    assert np.array_equal(one, three)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "uint8", "int64"])
def test_narrow_numbers_give_the_model_of_their_doubles(dtype):
    X, y = numbers(2_000, 4)
    X = pd.DataFrame((X * 15 + 64).astype(dtype)).assign(flag=X[:, 0] > 1, kind="a")
    X = X.assign(kind=np.arange(2_000) % 300).astype({"kind": "category"})
    wide = X.astype(dict.fromkeys([0, 1, 2, 3, "flag"], float))
    narrow, plain = Ranker().fit(X, y), Ranker().fit(wide, y)
    assert narrow.rank(X).equals(plain.rank(wide)) and narrow.warnings_ == plain.warnings_
    assert narrow.drift(X).equals(plain.drift(wide))


def test_an_infinite_single_is_read_as_the_largest_value():
    X, y = numbers(1_000, 3)
    X = X.astype("float32")
    clipped, X[0, 0] = X.copy(), np.inf
    clipped[0, 0] = X[1:, 0].max()
    assert Ranker().fit(X, y).rank(X).equals(Ranker().fit(clipped, y).rank(clipped))


@pytest.mark.parametrize(
    "model, dtype",
    [
        (Ranker(n_jobs=2), "float32"),
        (LogitBoostClassifier(5, n_jobs=2), "float64"),
        (LogisticModelTreeClassifier(n_iter=5, n_jobs=2), "float64"),
    ],
)
def test_a_fit_peaks_below_three_times_its_table(model, dtype):
    X, y = numbers(60_000, 100)
    X = X.astype(dtype) if isinstance(model, Ranker) else pd.DataFrame(X)
    model.fit(X[:2_000], y[:2_000])  # compiling takes memory too
    assert added_bytes(lambda: model.fit(X, y)) < 2 * np.asarray(X).nbytes


def test_a_long_columns_rare_value_keeps_its_bin(monkeypatch):
    monkeypatch.setattr(encoding, "EDGE_ROWS", 1_000)
    X, y = numbers(8_000, 3)
    X[:, 2] = np.arange(8_000) % 200 == 0
    training = encoding.Training(Table.learn(X[1:]), y[1:], np.ones(7_999), np.zeros(7_999))
    (spread, _), (flag, _) = (encoding.column_features(training, j)[0] for j in (0, 2))
    assert len(spread.edges) > 200 and flag.edges.tolist() == [0]


def test_a_key_for_every_row_needs_little_memory():
    keys, ones = np.arange(100_000), np.ones(100_000)
    parts = (keys % 15).astype(np.uint8)
    other_folds(keys[:10], 10, parts[:10], ones[:10], ones[:10])
    assert added_bytes(lambda: other_folds(keys, len(keys), parts, ones, ones)) < 50 * len(keys)
