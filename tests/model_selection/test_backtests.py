"""A backtest fits on what was known, and its figures are those of the metrics."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from kddnb import (
    DataWarning,
    Ranker,
    auc,
    average_precision,
    backtest,
    make_payments,
    precision_at,
    value_caught,
)

LOG = make_payments(4_000)
X, Y, WEEK = LOG[["at", "amount"]], LOG.fraud, pd.Timedelta("7D")
MODEL = LogisticRegression()


def test_each_period_is_scored_by_a_fit_on_the_labels_known_by_then():
    options = {"period": "14D", "start": "2024-02-19", "train": "28D", "top": 3, "per_day": True}
    found = backtest(MODEL, X, Y, "at", "7D", entity=LOG.card, worth="amount", **options)
    assert found.index.tolist() == list(pd.date_range("2024-02-19", periods=3, freq="14D"))
    for start, figures in found.iterrows():
        past = LOG[LOG["at"].between(start - 5 * WEEK, start - WEEK)]
        period = LOG[LOG["at"].between(start, start + 2 * WEEK, "left")]
        y, day = period.fraud, period["at"]
        p = MODEL.fit(past[["amount"]], past.fraud).predict_proba(period[["amount"]])[:, 1]
        assert (figures.train_rows, figures.rows) == (len(past), len(period))
        assert figures.auc == pytest.approx(auc(y, p))
        assert figures.average_precision == pytest.approx(average_precision(y, p))
        assert figures.precision == pytest.approx(
            precision_at(y, p, 3, day=day, entity=period.card)
        )
        caught = value_caught(y, p * period.amount, period.amount, 3, day=day)
        assert figures.value_caught == pytest.approx(caught)


def test_row_order_spelling_and_unknown_labels_change_nothing():
    expected = backtest(MODEL, X, Y, "at", "7D")
    words = LOG.assign(fraud=Y.map({0: "no", 1: "yes"}))
    log = pd.concat([words, words[:50].assign(fraud=None)]).sample(frac=1, random_state=0)
    found = backtest(MODEL, log[["amount"]].to_numpy(), log.fraud, log["at"].to_numpy(), "7D")
    assert_frame_equal(found, expected)
    assert len(found) == 5 and (found.index - found.train_end >= WEEK).all()


def test_tied_times_are_never_split_and_a_period_of_one_class_is_noted():
    month = LOG["at"].dt.day_of_year // 16
    with pytest.warns(DataWarning, match="1 of the periods, the first from 5"):
        found = backtest(MODEL, X[["amount"]], Y.mask(month == 5, 0), month)
    assert found.index.tolist() == [3, 4] and found.train_end.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (MODEL, {"time": "when"}, "names the column 'when'"),
        (MODEL, {"time": LOG["at"][:9]}, "a value for each row"),
        (MODEL, {"gap": "100D"}, "late enough"),
        (MODEL, {"start": "soon"}, "must be a date"),
        (MODEL, {"period": "1min"}, "over 1,000 fits"),
        (MODEL, {"top": 0}, "top must be"),
        (MODEL, {"worth": LOG.card}, "no number"),
        (LinearSVC(), {"worth": "amount"}, "needs probabilities"),
    ],
)
def test_bad_input_is_named(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        backtest(model, X, Y, **{"time": "at"} | options)


@pytest.mark.parametrize("top", [1, 40, 0.1, 1.0, 10_000])
def test_precision_takes_a_weight_as_repeats_and_ignores_row_order(top):
    rng = np.random.default_rng(0)
    rows = LOG.assign(score=LOG.amount.round(-1), weight=rng.integers(0, 3, len(LOG)))
    repeated = rows.loc[rows.index.repeat(rows.weight)].sample(frac=1, random_state=0)

    def figures(rows, weight):
        y, score, day = rows.fraud, rows.score, rows["at"]
        return [
            precision_at(y, score, top, weight),
            precision_at(y, score, top, weight, day=day),
            precision_at(y, score, top, weight, day=day, entity=rows.card),
            value_caught(y, score, rows.amount, top, weight, day=day),
        ]

    assert figures(rows, rows.weight) == pytest.approx(figures(repeated, None))


def test_a_day_is_the_local_one():
    times = pd.to_datetime(["2024-01-01 01:00", "2024-01-01 23:00"]).tz_localize("Asia/Tokyo")
    assert precision_at([1, 0], [2, 1], 1, day=times) == 1
    assert precision_at([1, 0], [2, 1], 1, day=times.tz_convert("UTC")) == 0.5


def test_ranking_by_expected_value():
    rows = LOG.sample(frac=1, random_state=0)
    ranker = Ranker().fit(rows[["amount"]], rows.fraud)
    ranking = ranker.rank(LOG, worth="amount")
    assert ranking.expected_value.equals(ranker.rank(LOG).score * LOG.amount)
    assert ranking.sort_values("rank").expected_value.is_monotonic_decreasing
