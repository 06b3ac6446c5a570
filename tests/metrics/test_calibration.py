"""The calibration table and the prior correction."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.calibration import calibration_curve

from kddnb.metrics.calibration import calibration_table, prior_corrected_scores


@pytest.fixture
def forecast():
    rng = np.random.default_rng(0)
    p = rng.random(1_000)
    return (rng.random(1_000) < p).astype(int), p


def test_without_ties_the_table_is_scikit_learns(forecast):
    observed, predicted = calibration_curve(*forecast, n_bins=10, strategy="quantile")
    table = calibration_table(*forecast)[::-1]
    assert np.allclose(table.observed, observed) and np.allclose(table.predicted, predicted)


def test_a_weight_is_a_repeated_row_in_any_order(forecast):
    y, p = forecast[0], forecast[1].round(1)
    repeats = np.arange(len(y)) % 3
    repeated = calibration_table(y.repeat(repeats)[::-1], p.repeat(repeats)[::-1], 7)
    pd.testing.assert_frame_equal(calibration_table(y, p, 7, repeats), repeated)


@pytest.mark.parametrize("wrong", [-0.1, 1.1, np.inf])
def test_a_score_that_is_no_probability_is_refused(wrong):
    with pytest.raises(ValueError, match="needs probabilities"):
        calibration_table([0, 1], [0.5, wrong])


def test_the_correction_restores_the_shares_of_three_classes():
    counts, factors = np.array([[90, 9, 1], [50, 30, 20]]), np.array([0.5, 2, 10])
    changed = counts * factors / (counts * factors).sum(axis=1, keepdims=True)
    assert np.allclose(softmax(prior_corrected_scores(changed, factors), axis=1), counts / 100)
