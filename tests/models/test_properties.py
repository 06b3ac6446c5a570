"""What holds of the binning and the models on any table, tried on seeded random ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone

from kddnb import (
    BoostedStumpsClassifier,
    LogisticModelTreeClassifier,
    LogitBoostClassifier,
    Ranker,
    RealAdaBoostClassifier,
)
from kddnb.features.binning import bin_edges, histogram, lay_out, to_bins

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
cells = st.floats(allow_infinity=False)
columns = arrays(float, st.integers(1, 300), elements=cells)


@st.composite
def tables(draw):
    n_rows, n_classes = draw(st.integers(12, 80)), draw(st.integers(2, 3))
    numbers = st.floats(-1e9, 1e9) | st.sampled_from([0.0, 1.0, np.nan, np.inf])
    levels = st.sampled_from(["a", "b", "NA", None])
    x = draw(arrays(float, n_rows, elements=numbers))
    c = draw(st.lists(levels, min_size=n_rows, max_size=n_rows))
    y = draw(arrays(int, n_rows, elements=st.integers(0, n_classes - 1)))
    y[:2] = 0, 1
    return pd.DataFrame({"x": x, "c": pd.Series(c, dtype=object)}), y


@seeded
@given(columns, st.integers(2, 255))
def test_bins_keep_the_order_and_the_missing_values(values, max_bins):
    bins = to_bins(values, bin_edges(values, max_bins=max_bins))
    gaps = np.isnan(values)
    assert np.array_equal(bins == 0, gaps) and bins.max() <= max_bins
    assert (np.diff(bins[~gaps][values[~gaps].argsort()].astype(int)) >= 0).all()
    if len(distinct := np.unique(values[~gaps])) <= max_bins:
        assert len(np.unique(bins[~gaps])) == len(distinct)


@seeded
@given(columns, st.integers(2, 20), st.data())
def test_a_weight_cuts_as_a_repeat_does(values, max_bins, data):
    repeats = data.draw(arrays(int, len(values), elements=st.integers(1, 4)))
    weighted = bin_edges(values, repeats.astype(float), max_bins)
    assert np.array_equal(weighted, bin_edges(values.repeat(repeats), None, max_bins))


@seeded
@given(arrays(np.uint8, (3, 40), elements=st.integers(0, 5)), st.data())
def test_a_histogram_is_the_plain_sums(codes, data):
    pairs = data.draw(arrays(float, (40, 2), elements=st.integers(-9, 9)))
    plain = [[np.bincount(column, part, 6) for part in pairs.T] for column in codes]
    assert np.array_equal(histogram(lay_out(codes, np.full(3, 6)), pairs), np.hstack(plain).T)


@pytest.mark.parametrize(
    "model",
    [
        BoostedStumpsClassifier(),
        LogitBoostClassifier(10),
        LogisticModelTreeClassifier(n_iter=5, min_samples_leaf=2),
        RealAdaBoostClassifier(10, 2),
        Ranker(),
    ],
    ids=lambda model: type(model).__name__,
)
@seeded
@given(tables())
def test_probabilities_sum_to_one_and_belong_to_the_row(model, table):
    X, y = table
    model = clone(model).fit(X, y)
    found = model.predict_proba(X)
    assert (found >= 0).all() and np.allclose(found.sum(axis=1), 1)
    assert np.allclose(model.predict_proba(X[::-2]), found[::-2])


@pytest.mark.parametrize("model", [BoostedStumpsClassifier(), Ranker()], ids=str)
@seeded
@given(tables())
def test_a_change_of_units_changes_no_score(model, table):
    X, y = table
    X = X.assign(x=X["x"].round())
    first, second = (clone(model).fit(T, y).predict_proba(T) for T in (X, X.assign(x=X["x"] * 8)))
    assert np.allclose(first, second)


@seeded
@given(tables(), st.sampled_from(["readable", "accurate"]))
def test_contributions_add_up_and_ranks_follow_scores(table, preset):
    X, y = table
    ranker = Ranker(preset, pos_label=1).fit(X, y)
    decision = ranker.decision_function(X)
    expected = decision if decision.ndim == 1 else decision[:, 1]
    assert np.allclose(ranker.explain(X).sum(axis=1), expected, rtol=0, atol=1e-9)
    ranked = ranker.rank(X).sort_values("rank")
    assert ranked["rank"].tolist() == list(range(1, len(X) + 1))
    assert ranked["score"].is_monotonic_decreasing and ranked["decile"].is_monotonic_increasing
