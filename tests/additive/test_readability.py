"""The readable preset is short, keeps what matters, and names the columns that it makes."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_tables import every_feature
from scipy.special import logit

from kddnb import Ranker, load, save, write_report
from kddnb.additive.model import coarsened
from kddnb.additive.shaping import count_turns
from kddnb.data.tables import Table
from kddnb.features.binning import round_edges, to_bins


def labels(log_odds, seed=1):
    return (np.random.default_rng(seed).logistic(size=len(log_odds)) < log_odds).astype(int)


def turns(ranker, name):
    return count_turns(ranker.effect(name).log_odds.to_numpy()[:-1].copy())


def test_a_curve_turns_where_the_truth_does_and_a_spike_stays():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20_000, 10))).add_prefix("x")
    X["x2"] = rng.integers(-40, 40, len(X))
    ranker = Ranker().fit(X, labels(X.x0 + 0.5 * X.x1**2 + 3 * (X.x2 == -30) - 2))
    assert [turns(ranker, name) for name in ("x0", "x1", "x2")] == [0, 1, 1]
    spike = ranker.explain(X.head(3).assign(x2=[-31, -30, -29])).x2.to_numpy()
    assert spike[1] - spike[[0, 2]] == pytest.approx([3, 3], abs=0.5)
    assert len(ranker.formulas()) <= 7 and len(ranker.formula()) < 100


def test_a_wave_is_held_to_eight_turns():
    X = pd.DataFrame({"x": np.random.default_rng(0).random(20_000)})
    assert 4 <= turns(Ranker().fit(X, labels(2 * np.sin(60 * X.x))), "x") <= 8


def test_a_table_of_many_strong_effects_stays_under_a_thousand_lines():
    X = np.random.default_rng(0).normal(size=(20_000, 40))
    ranker = Ranker().fit(X, labels(X.sum(axis=1) / 3 + (X[:, :20] * X[:, 1:21]).sum(axis=1) / 2))
    assert max(len(ranker.formula(k)) for k in ranker.segments_.index) <= 1_000


def test_a_number_is_a_curve_or_a_code_and_never_both():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 400, (20_000, 2)), columns=["amount", "postcode"])
    bumps = rng.normal(size=400)
    odds = X.amount / 100 + bumps[X.amount] / 2 + bumps[::-1][X.postcode] + X.postcode / 800 - 3
    terms = Ranker().fit(X, labels(odds)).formulas().index
    assert {term for term in terms[1:] if "×" not in term} == {"amount", "postcode as a code"}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal([9, 10, 3], 0.7, (8_000, 3)), columns=["debt", "income", "age"])
    X["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(X)), "D")
    X["paid"] = X.opened + pd.to_timedelta(rng.integers(0, 60, len(X)), "D")
    y = labels(2.5 * (X.debt / X.income > 0.5) + 2 * ((X.paid - X.opened).dt.days > 40) - 3)
    return X, y, Ranker().fit(X, y)


def test_a_ratio_and_a_difference_go_by_their_own_names(loans):
    X, _, ranker = loans
    assert set(ranker.formulas().index[1:3]) == {"debt / income", "paid − opened"}
    assert np.ptp(ranker.effect("debt / income").log_odds) == pytest.approx(2.5, abs=0.8)
    riskiest = X.loc[[ranker.rank(X).score.idxmax()]]
    words = " ".join(ranker.reasons(riskiest, 2).iloc[0])
    assert "debt / income is" in words and "paid − opened is" in words
    assert ranker.plot_effect("paid − opened").get_xlabel() == "paid − opened"


def test_a_ratio_of_anything_adds_up_and_is_saved(loans, tmp_path):
    X, _, ranker = loans
    odd = X.head(5).assign(income=[0, np.nan, -5, 1e-320, np.inf])
    scores = ranker.rank(odd).score
    np.testing.assert_allclose(ranker.explain(odd).sum(axis=1), logit(scores), atol=1e-9)
    save(ranker, tmp_path / "m.json")
    assert load(tmp_path / "m.json").rank(odd).score.equals(scores)


def test_a_constrained_column_is_in_no_ratio(loans):
    X, y, _ = loans
    assert "debt / income" not in Ranker(monotone={"debt": 1}).fit(X, y).formulas().index


def test_dropping_unused_thresholds_changes_no_score():
    X, y = every_feature(1_000)
    model = Ranker("accurate").fit(X, y).model_
    card = replace(model.additive, trees=model.additive.trees[:3])
    table = Table.read(every_feature(500, 1)[0], model.columns)
    assert np.array_equal(coarsened(card).log_odds(table), card.log_odds(table))
    assert sum(v.n_bins for v in coarsened(card).features) < sum(v.n_bins for v in card.features)


@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1, 1e12, 1e300])
@pytest.mark.parametrize("digits", [0, 1, 2, 9])
def test_round_edges_leave_no_bin_empty_and_hold_in_single_precision(scale, digits):
    values = np.random.default_rng(0).normal(0, 30, 5_000).round(digits) * scale
    edges = round_edges(values)
    bins = to_bins(values, edges)
    assert (np.diff(edges) > 0).all() and len(np.unique(bins)) == len(edges) + 1 <= 255
    if scale == 1 and digits < 9:
        assert np.array_equal(to_bins(values.astype(np.float32), edges), bins)


def test_a_column_with_no_effect_of_its_own_can_still_make_segments(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3_000, 8))).add_prefix("clue_")
    region = rng.choice(["north", "south"], 3_000)
    y = rng.logistic(size=3_000) < X.sum(axis=1) * np.where(region == "north", 0.8, 0.2)
    X = X.assign(region=region)
    ranker = Ranker().fit(X, y)
    assert "region" not in ranker.formulas().index
    assert len(ranker.segments_) == 2 and ranker.segments_.rule.str.contains("region").all()
    assert np.allclose(ranker.explain(X).sum(axis=1), ranker.decision_function(X))
    scores = ranker.rank(X).score
    assert ranker.score_one(X.iloc[0].to_dict()) == pytest.approx(scores[0])
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        assert np.allclose(pd.read_sql(ranker.to_sql("t", reasons=2), database).score, scores)
    write_report(ranker, X[:500], y[:500], tmp_path / "report.html")
    assert "region in (" in (tmp_path / "report.html").read_text(encoding="utf-8")
