"""Bins fit in a byte, and keep a rare tail apart from its neighbours."""

import numpy as np
import pandas as pd
import pytest

from kddnb import BoostedStumpsClassifier, Ranker
from kddnb.features.binning import MAX_BINS, bin_edges

AMOUNTS = np.random.default_rng(0).gamma(2, 25, 200_000)


@pytest.mark.parametrize(
    "model", [Ranker(cv=2), BoostedStumpsClassifier(5)], ids=["ranker", "stumps"]
)
def test_a_rare_tail_can_decide_the_score(model):
    model.fit(pd.DataFrame({"amount": AMOUNTS}), AMOUNTS > 220)
    low, high = model.predict_proba(pd.DataFrame({"amount": [200, 1_000]}))[:, 1]
    assert low < 0.02 and high > 0.98


@pytest.mark.parametrize(
    "values",
    [AMOUNTS, -AMOUNTS, AMOUNTS.round(), np.where(AMOUNTS < 80, 0, AMOUNTS)],
    ids=["high", "low", "whole", "mostly zero"],
)
def test_a_tail_of_any_size_is_cut_off_nearly_whole(values):
    edges, ordered = bin_edges(values), np.sort(values)
    below = np.searchsorted(ordered, edges)
    beyond = np.minimum(below, len(values) - below)[np.abs(edges) > 150]
    for size in (10, 30, 100, 300):
        assert np.abs(np.log(beyond / size)).min() < np.log(1.3)


@pytest.mark.parametrize("n_frequent", [0, 1, 60, 110, 126])
def test_there_are_never_too_many_bins(n_frequent):
    weights = np.ones(5_000)
    weights[20 : 20 + 30 * n_frequent : 30] = 1e4
    edges = bin_edges(np.arange(5_000.0), weights)
    assert MAX_BINS * 0.9 < len(edges) < MAX_BINS and (np.diff(edges) > 0).all()
