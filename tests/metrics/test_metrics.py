"""Invariants of AUC, lift and the decile table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from kddnb.metrics.auc import auc
from kddnb.metrics.lift import lift_at, lift_table

seeded = settings(derandomize=True, deadline=None, max_examples=50, database=None)
tops = st.floats(0.001, 1)
METRICS = [auc, lift_at, lift_table]


@st.composite
def rankings(draw):
    """Labels, scores with many ties, and whole weights that include zero."""
    row = st.tuples(st.integers(0, 1), st.integers(-4, 4), st.integers(0, 3))
    y, score, weight = np.array(draw(st.lists(row, min_size=2, max_size=30))).T
    assume(len(set(y[weight > 0])) == 2)
    return y, score, weight


@seeded
@given(rankings())
def test_auc_agrees_with_scikit_learn_and_reverses(ranking):
    y, score, weight = ranking
    expected = roc_auc_score(y, score, sample_weight=weight)
    assert auc(y, score, weight) == pytest.approx(expected)
    assert auc(y, -score, weight) == pytest.approx(1 - expected)
    assert auc(y, score, weight, pos_label=0) == pytest.approx(1 - expected)


@seeded
@given(rankings(), st.randoms(use_true_random=False))
def test_row_order_and_repeats_for_weights_change_nothing(ranking, random):
    y, score, weight = ranking
    rows = np.repeat(np.arange(len(y)), weight).tolist()
    random.shuffle(rows)
    for metric in METRICS:
        assert np.allclose(metric(y, score, sample_weight=weight), metric(y[rows], score[rows]))


@seeded
@given(rankings(), tops)
def test_only_the_order_of_scores_and_the_ratio_of_weights_count(ranking, top):
    y, score, weight = ranking
    assert auc(y, np.exp(score), weight * 1e-200) == pytest.approx(auc(y, score, weight))
    expected = lift_at(y, score, top, weight)
    assert lift_at(y, np.exp(score), top, weight * 1e200) == pytest.approx(expected)


@seeded
@given(rankings(), tops)
def test_lift_is_bounded_and_a_perfect_ranking_meets_the_bound(ranking, top):
    y, score, weight = ranking
    bound = min(1 / top, 1 / np.average(y, weights=weight))
    assert 0 <= lift_at(y, score, top, weight) <= bound + 1e-9
    assert lift_at(y, y, top, weight) == pytest.approx(bound)
    assert lift_at(y, 0 * score, top, weight) == pytest.approx(1)


@seeded
@given(rankings(), st.integers(1, 12))
def test_the_table_adds_up(ranking, n_bins):
    y, score, weight = ranking
    table = lift_table(y, score, n_bins, weight)
    assert table.rows.sum() == pytest.approx(weight.sum())
    assert table.positives.sum() == pytest.approx(weight @ y)
    assert table.rate.between(-1e-9, 1 + 1e-9).all()
    assert table.min_score.is_monotonic_decreasing
    assert np.allclose(table.cumulative_lift, [lift_at(y, score, q, weight) for q in table.top])


def test_min_score_is_the_last_row_of_each_decile():
    table = lift_table([0, 1] * 15, np.arange(30), sample_weight=np.full(30, 0.1))
    assert table.min_score.tolist() == list(range(27, -1, -3))


@pytest.mark.parametrize(
    "y",
    [
        ["stay", "stay", "churn"],
        [-1, -1, 1],
        [0.0, 0.0, 1.0],
        [False, False, True],
        np.array([[0], [0], [1]]),
        pd.Series(["no", "no", "yes"], dtype="string", index=[7, 3, 5]),
        pd.Series(["b", "b", "a"], dtype="category"),
        pd.Series([0, 0, 1], dtype="Int64"),
        pd.Series([False, False, True], dtype="boolean"),
    ],
)
def test_labels_of_any_type_and_infinite_scores(y):
    assert auc(y, [-np.inf, 0, np.inf]) == 1
    assert lift_at(y, pd.Series([1, 2, 3], dtype="Int64")) == pytest.approx(3)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("y", "score", "options", "message"),
    [
        ([], [], {}, "two classes|weight"),
        ([1, 1], [1, 2], {}, "two classes"),
        ([0, 1], [1, 2], {"sample_weight": [1, 0]}, "two classes"),
        ([0, 1], [1, 2], {"sample_weight": [1, -1]}, "negative"),
        ([0, 1], [1, 2], {"pos_label": 7}, "7"),
        ([0, 1, None], [1, 2, 3], {}, "labels are missing"),
        (["a", "b", np.nan], [1, 2, 3], {}, "labels are missing"),
        ([0, 1, 2], [1, 2, 3], {}, "pos_label"),
        ([0, 1], [1, 2, 3], {}, "one score for each"),
        ([0, 1], [[0.9, 0.1], [0.2, 0.8]], {}, "one score for each"),
        ([0, 1], ["low", "high"], {}, "must be numbers"),
        ([0, 1], [1, pd.NA], {}, "missing"),
    ],
)
def test_bad_input_is_named(metric, y, score, options, message):
    with pytest.raises(ValueError, match=message):
        metric(y, score, **options)
