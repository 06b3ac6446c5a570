"""Cells that training never saw, columns that scoring does not need, and extreme numbers."""

import numpy as np
import pandas as pd
import pytest

from kddnb import DataWarning, Ranker, write_report


def labels(log_odds):
    return np.random.default_rng(9).logistic(size=len(log_odds)) < log_odds


@pytest.fixture(scope="module")
def shops():
    """A made-up table with no missing values, in which shops that occur once are risky."""
    rng = np.random.default_rng(0)
    shop = np.where(rng.random(8_000) < 0.25, np.arange(8_000) + 100, rng.integers(0, 60, 8_000))
    X = pd.DataFrame({"shop": [f"s{n}" for n in shop], "rate": rng.normal(5, 1, 8_000)})
    X["day"] = pd.Timestamp("2009-01-01") + pd.to_timedelta(rng.integers(0, 99, 8_000), "D")
    X["kind"], X["country"] = rng.choice(["a", "b"], 8_000), "CH"
    odds = 2 * (shop >= 100) + X.rate - 7 + (X.kind == "a") + (X.day > "2009-02-15")
    return X, Ranker().fit(X, labels(odds))


def test_a_new_level_scores_like_one_that_occurred_once_and_says_so(shops):
    X, ranker = shops
    new = X.head(1).assign(shop="new")
    assert ranker.explain(new).shop[0] == pytest.approx(2 * 0.75, abs=0.3)  # the made-up truth
    said = ranker.reasons(new, 5).iloc[0].tolist()
    assert sum(text.endswith("shop is new, not seen in training") for text in said) == 1


@pytest.mark.parametrize("name", ["shop", "rate", "day", "kind"])
def test_a_missing_value_where_there_was_none_is_a_reason(shops, name):
    X, ranker = shops
    said = ranker.reasons(X.head(1).assign(**{name: None}), 4).iloc[0].tolist()
    assert any(text.endswith(f"{name} is missing, not seen in training") for text in said)
    assert not ranker.reasons(X.head(50), 4).map(lambda text: "not seen" in text).any(axis=None)


def test_a_reason_rounds_its_number(shops):
    X, ranker = shops
    said = ranker.reasons(X.head(1).assign(rate=8.08369853572264), 4).iloc[0]
    assert said.str.endswith("rate is 8.0837").sum() == 1


def test_an_unused_column_may_be_absent_or_spoilt_and_a_used_one_may_not(shops):
    X, ranker = shops
    for rows in (X.drop(columns="country"), X.assign(country=[[1]] * len(X))):
        assert ranker.rank(rows).equals(ranker.rank(X))
        assert ranker.explain(rows.head()).equals(ranker.explain(X.head()))
        assert ranker.reasons(rows.head()).equals(ranker.reasons(X.head()))
    with pytest.raises(ValueError, match="lacks the model's column 'rate'"):
        ranker.rank(X.drop(columns="rate"))


@pytest.mark.parametrize("cells", [np.arange(20_000.0) % 50, np.tile(list("abcd"), 5_000)], ids=len)
def test_the_stability_index_counts_missing_values(cells):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": cells})
    y = labels(2.0 * (pd.factorize(cells)[0] < 2) - 1)
    ranker = Ranker().fit(X.mask(rng.permutation(20_000)[:, None] < 200), y)
    found = ranker.drift(X.mask(rng.permutation(20_000)[:, None] < 2_000)).loc["x"]
    assert found.stability_index == pytest.approx(0.216, abs=0.01)
    assert ranker.drift(X.assign(x=None)).loc["x"].stability_index > 3


def test_the_stability_index_counts_new_levels_and_a_large_one_is_a_problem(shops):
    X, ranker = shops
    found = ranker.drift(X.assign(kind=X.kind.mask(X.index % 12 == 0, "c"))).loc["kind"]
    assert found.stability_index > 0.25 and "unseen level" in found.problem


@pytest.mark.parametrize("sign", [1, -1])
def test_the_plot_shows_a_rare_decisive_tail(sign):
    amount = np.random.default_rng(0).gamma(2, 25, 50_000)
    ranker = Ranker().fit(pd.DataFrame({"amount": sign * amount}), amount > 220)
    ax = ranker.plot_effect("amount")
    assert max(sign * np.array(ax.get_xlim())) > 230


def test_crowded_numbers_get_labels_of_their_own():
    steps = np.arange(6_000) % 300
    ranker = Ranker().fit(pd.DataFrame({"x": 4e15 + 100 * steps}), labels(steps / 50 - 3))
    assert ranker.effect("x").index.is_unique
    assert ranker.formula().query("term == 'x'").when.is_unique


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("low", "high"), [(1e307, 1.7e308), (-1.7e308, 1.7e308), (1e-320, 1e-310)])
def test_extreme_numbers_reach_the_report(low, high, tmp_path):
    share = np.random.default_rng(0).random(600)
    X = pd.DataFrame({"x": low * (1 - share) + high * share})
    y = labels(6 * share - 3)
    write_report(Ranker().fit(X, y), X, y, tmp_path / "report.html")
    assert "odds vary" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_constant_score_is_warned_of():
    with pytest.warns(DataWarning, match="every row gets the same score"):
        Ranker().fit(pd.DataFrame({"x": np.ones(50)}), np.arange(50) < 10)
