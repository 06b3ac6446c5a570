"""What every function of labels, scores and weights does with awkward ones."""

import numpy as np
import pandas as pd
import pytest

from kddnb import auc, lift_at, lift_table, search_weights

Y = pd.Series([1, 0, 1, 0, 0, 0])
SCORE = pd.Series([0.9, 0.7, 0.4, 0.4, 0.1, 0.5])


def decile_lifts(y, score, sample_weight=None):
    return lift_table(y, score, sample_weight=sample_weight).lift.to_numpy()


def best_weights(y, score, sample_weight=None):
    members = pd.DataFrame({"one": score, "other": score % 0.35})
    return search_weights(y, members, "uniform", sample_weight, n_draws=5)


each = pytest.mark.parametrize("measure", [auc, lift_at, decile_lifts, best_weights])


@each
def test_series_in_different_orders_are_refused(measure):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        measure(Y, SCORE[::-1])


@each
def test_only_the_proportions_of_the_weights_matter_until_their_sum_overflows(measure):
    weights = np.arange(1.0, 7.0)
    expected = measure(Y, SCORE, sample_weight=weights)
    for scale in (1e-200, 1e200):
        assert measure(Y, SCORE, sample_weight=weights * scale) == pytest.approx(expected)
    with pytest.raises(ValueError, match="too large to add up"):
        measure(Y, SCORE, sample_weight=np.full(6, 1e308))
