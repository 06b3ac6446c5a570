"""The monitor's figures can be worked out from the rows, and its page opens anywhere."""

import numpy as np
import pandas as pd
import pytest
from browsing import check_in_a_browser
from made_up_tables import loans

from kddnb import Ranker, auc

X, Y = loans(3_000, 0)
NEW, NEW_Y = loans(3_050, 1)
NEW["at"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(NEW.index // 1_000 * 31, "D")
NEW.loc[2_000:, "debt"] += 4
MONTHS = ["2024-01", "2024-02", "2024-03", "2024-04"]


def psi(before, after):
    p, q = (pd.Series(cells).value_counts(normalize=True) for cells in (before, after))
    return ((p - q) * np.log(p / q)).sum()


@pytest.fixture(scope="module")
def card():
    return Ranker("card", special={"years": [999]}, cv=2, time="at").fit(X.assign(at=X.index), Y)


def test_the_index_is_that_of_the_scores_deciles_and_of_the_cards_lines(card):
    found, january = card.monitor(NEW, by="month"), NEW[:1_000]
    before, after = (card.rank(rows).score for rows in (X, january))
    edges = np.unique(np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf"))
    assert list(found.summary.index) == MONTHS and "auc" not in found.summary
    assert found.summary.psi.iloc[0] == pytest.approx(
        psi(*map(edges.searchsorted, (before, after)))
    )
    for name in card.points().column[1:].unique():
        parts = (card.explain(rows)[name] for rows in (X, january))
        assert found.columns.psi["2024-01", name] == pytest.approx(psi(*parts))
    moved = card.rank(january).points.mean() - card.rank(X).points.mean()
    assert found.columns.points_moved["2024-01"].sum() == pytest.approx(moved)
    assert found.columns.problem["2024-03"].equals(card.drift(NEW[2_000:3_000]).problem)


def test_the_problems_are_those_of_the_latest_period_that_can_be_judged(card):
    (problem,) = card.monitor(NEW, by="at").problems
    assert problem.startswith("Period 2024-03: ") and "debt: its values have shifted" in problem
    assert card.monitor(NEW[:2_050], by="at").problems == []
    assert list(card.monitor(NEW, by="at", every="year").summary.rows) == [3_050]


def test_a_problem_names_only_the_strongest_of_many_columns():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1_500, 6)), columns=list("abcdef"))
    model = Ranker(cv=2).fit(rows, rows.sum(axis=1) > 0)
    (problem,) = model.monitor(rows + 2).problems
    assert problem.count("its values") == 3 and problem.endswith("; and 3 more columns.")


def test_outcomes_count_where_they_have_arrived(card):
    y = NEW_Y.where(NEW.index < 1_500) | (NEW.index >= 1_200)
    y = y.astype(object).where(NEW.index < 1_500)
    found, score = card.monitor(NEW, y, by="at"), card.rank(NEW[:1_000]).score
    first = found.summary.iloc[0]
    assert list(found.summary.labelled) == [1_000, 500, 0, 0]
    expected = [score.mean(), NEW_Y[:1_000].mean(), auc(NEW_Y[:1_000], score)]
    assert list(first[["expected", "actual", "auc"]]) == pytest.approx(expected)
    assert first.outcome_problem == "" and found.problems[1].startswith("Period 2024-02: the rate")


def test_a_weight_of_two_is_a_repeated_row_for_any_preset():
    model, weights = Ranker(cv=2).fit(X, Y), np.arange(3_050) % 3
    weighted = model.monitor(NEW, NEW_Y, sample_weight=weights)
    repeated = model.monitor(NEW.loc[NEW.index.repeat(weights)], NEW_Y.repeat(weights))
    pd.testing.assert_frame_equal(weighted.bins, repeated.bins)
    assert list(weighted.summary.index) == ["all"]
    np.testing.assert_allclose(weighted.bins.groupby("column")[["training", "share"]].sum(), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "branch"}, "column 'branch'"),
        ({"by": "at", "every": "fortnight"}, "one of day, week"),
        ({"by": np.arange(3_050)}, "the limit is 1,000"),
        ({"y": ["maybe"] * 3_050}, "does not know the label 'maybe'"),
        ({"X": NEW[:0]}, "no rows"),
    ],
)
def test_a_slip_is_named(card, options, message):
    with pytest.raises(ValueError, match=message):
        card.monitor(**{"X": NEW} | options)


def test_a_laptop_and_a_phone_show_the_page_whole(card, tmp_path):
    by = np.where(NEW.index < 2_000, "<script>$a$", "a period with a long name")
    found = card.monitor(NEW, NEW_Y, by=by)
    found.save(tmp_path / "m.html")
    assert f"{found.summary.psi.iloc[1]:.3f}" in found.html
    check_in_a_browser(tmp_path / "m.html", n_images=4)
