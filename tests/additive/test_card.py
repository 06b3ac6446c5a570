"""A card's printed words and points, added up by a reader, are the model."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_tables import with_surprises

from kddnb import Ranker, load, make_customers, save
from kddnb.papers._benchmark import judge, load_problem

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=12)
LEVELS = ["a", "b, c", "missing", "anything else", "d or e", 'say "f"', *"ghijklmnop"]
SPECIAL = {"count": [-1, 7, 999]}


def meets_level(when, cell):
    names = re.findall(r'(?:^|, | or )("(?:\\.|[^"\\])*"|.+?(?=, | or |$))', when)
    if pd.isna(cell):
        return "missing" in names
    plain = [name for name in names if name not in ("missing", "anything else")]
    return cell in [json.loads(name) if name[0] == '"' else name for name in plain]


def meets_amount(when, cell):
    amounts = when.split(", or ")[0]
    if amounts.startswith(("missing", "code")):
        return False
    read = pd.Timestamp if isinstance(cell, pd.Timestamp) else float
    tests = re.findall(r"(<=|>) (.+?)(?: and |$)", amounts)
    return all((cell <= read(text)) == (sign == "<=") for sign, text in tests)


def line_for(lines, cell, codes):
    """The points of the one line that a reader finds for `cell`."""
    if lines.when.str.endswith("anything else").any():
        met = [meets_level(when, cell) for when in lines.when]
        met = met if any(met) else lines.when.str.endswith("anything else")
    elif cell in codes and (lines.when == f"code {cell:g}").any():
        met = lines.when == f"code {cell:g}"
    elif cell in codes:
        met = lines.when.str.contains("unlisted code")
    elif pd.isna(cell):
        met = lines.when.str.contains("missing")
    else:
        met = [meets_amount(when, cell) for when in lines.when]
    (points,) = lines.points[met]
    return points


def by_hand(card, X, special=SPECIAL):
    totals = np.full(len(X), card.points[0])
    for name, lines in card[1:].groupby("column"):
        positions, cells = pd.factorize(X[name], use_na_sentinel=False)
        totals += np.array([line_for(lines, c, special.get(name, ())) for c in cells])[positions]
    return totals


def on_scale(log_odds, base=600, odds=50, double=20):
    return base - double * np.log2(odds * np.exp(log_odds))


def applicants(seed, n_rows, gaps, unit=1.0):
    """Made-up rows of every type, whose risk goes up and down with each number."""
    rng = np.random.default_rng(seed)
    amount, count, hours = rng.normal(size=n_rows), *rng.integers(-1, [[12], [9_000]], (2, n_rows))
    level = rng.zipf(1.3, n_rows) % len(LEVELS)
    risk = np.sin(2 * amount) + rng.normal(size=13)[count] + np.cos(hours / 2_000)
    risk += rng.normal(size=len(LEVELS))[level] + rng.logistic(size=n_rows)
    X = pd.DataFrame({"amount": unit * amount.round(1), "count": count * 1.0})
    X["twin"] = X.amount + unit * rng.normal(0, 0.3, n_rows)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h")
    X["kind"] = np.take(LEVELS, level)
    return X.mask(rng.random(X.shape) < gaps), risk


@st.composite
def cases(draw):
    """Training rows, their risks, new rows with surprises, and a card's limits."""
    seed, unit = draw(st.integers(0, 999)), draw(st.sampled_from([1.0, 1e-7, -3e4, 1e18]))
    X, risk = applicants(seed, draw(st.integers(60, 900)), draw(st.sampled_from([0, 0.1])), unit)
    new = with_surprises(applicants(seed + 1, 100, 0, 2 * unit)[0])
    new.loc[:4, "count"] = 999
    limits = {"max_lines": draw(st.integers(2, 30)), "max_columns": draw(st.integers(1, 5))}
    return X, risk, pd.concat([X[:100], new], ignore_index=True), limits


@seeded
@given(cases(), st.sampled_from([[0], [-1, 1]]))
def test_whole_points_within_the_limits_add_up_to_the_score(case, cuts):
    X, risk, new, limits = case
    ranker = Ranker("card", 1, special=SPECIAL, cv=2, **limits).fit(X, np.searchsorted(cuts, risk))
    card, decision = ranker.points(), ranker.decision_function(new)
    assert list(card) == ["column", "when", "points"] and card.points.dtype == int
    assert len(card) - 1 <= limits["max_lines"]
    assert card.column[1:].nunique() <= limits["max_columns"]
    log_odds = decision if len(cuts) == 1 else decision[:, 1]
    totals = by_hand(card, new)
    np.testing.assert_allclose(totals, on_scale(log_odds), rtol=0, atol=1e-8)
    assert len(set(log_odds)) == len(set(totals))  # equal totals tie exactly
    np.testing.assert_allclose(ranker.explain(new).sum(axis=1), log_odds, atol=1e-9)


@seeded
@given(cases(), st.lists(st.sampled_from([-1, 1]), min_size=4, max_size=4))
def test_no_row_moves_against_a_direction(case, directions):
    X, risk, new, limits = case
    signs = dict(zip(["amount", "count", "twin", "day"], directions))
    ranker = Ranker("card", True, monotone=signs, special=SPECIAL, cv=2, **limits).fit(X, risk > 0)
    for name, sign in signs.items():
        values = np.unique(pd.concat([X, new])[name].dropna())
        values = np.setdiff1d(values, SPECIAL[name]) if name in SPECIAL else values
        rows = new.iloc[np.repeat([0, -1], len(values))].assign(**{name: np.tile(values, 2)})
        assert (sign * np.diff(ranker.decision_function(rows).reshape(2, -1)) >= 0).all()


@pytest.fixture(scope="module")
def fitted():
    X, risk = applicants(0, 3_000, 0.05)
    return X, risk > 0, Ranker("card", True, special=SPECIAL).fit(X, risk > 0)


@pytest.mark.parametrize("scale", [(500, 20, 40), (0, 1, 15), (1000.5, 0.25, 0.7)], ids=str)
def test_the_sum_is_the_score_on_any_scale(fitted, scale):
    X, _, ranker = fitted
    expected = on_scale(ranker.decision_function(X[:200]), *scale)
    np.testing.assert_allclose(by_hand(ranker.points(*scale), X[:200]), expected, atol=1e-5)


def test_a_code_that_training_met_has_its_own_line(fitted):
    when = fitted[2].points().query("column == 'count'").when.tolist()
    assert when[:2] == ["code -1", "code 7"]
    assert sum(text.endswith("missing or an unlisted code") for text in when) == 1


def test_thresholds_are_round_and_lists_are_short():
    customers = make_customers(12_000)
    card = Ranker("card").fit(customers.data, customers.target).points()
    thresholds = re.findall(r"<= ([-\d.]+)", " ".join(card.when))
    digits = [len(text.strip("-0.").replace(".", "")) for text in thresholds]
    assert len(digits) > 5 and max(digits) <= 3 and np.mean(digits) < 2
    assert card.when.str.count("T").max() in range(1, 7)  # the towns are T000 to T299


def test_a_float32_cell_meets_the_line_that_its_print_does():
    cells = np.tile([0.1, 0.2, 0.3, 0.7], 100)
    X = pd.DataFrame({"x": cells.astype(np.float32)})
    ranker = Ranker("card", True).fit(X, cells > 0.25)
    totals = by_hand(ranker.points(), pd.DataFrame({"x": cells}))
    np.testing.assert_allclose(totals, on_scale(ranker.decision_function(X)))


def test_a_time_is_printed_to_the_second():
    seconds = np.arange(600) % 60
    X = pd.DataFrame({"at": pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s")})
    ranker = Ranker("card", True).fit(X, seconds > 20)
    assert ranker.points().when[1].startswith("<= 2020-01-01 00:00:20")


def test_what_training_never_saw_meets_the_line_nearest_the_average():
    step = np.arange(3_000) % 3
    y = np.random.default_rng(0).logistic(size=3_000) < 2 * step - 2
    for cells, new in [(step, [1, np.nan]), (np.take(list("abc"), step), ["b", "z", None])]:
        ranker = Ranker("card").fit(pd.DataFrame({"x": cells}), y)
        assert ranker.rank(pd.DataFrame({"x": new})).score.nunique() == 1


def test_a_rare_decisive_tail_gets_a_line_from_a_sample_of_the_rows(monkeypatch):
    monkeypatch.setattr("kddnb.additive.scorecard.CARD_ROWS", 10_000)
    X = pd.DataFrame({"amount": np.random.default_rng(0).gamma(2, 25, 100_000)})
    ranker = Ranker("card").fit(X, X.amount > 220)
    low, high = ranker.rank(pd.DataFrame({"amount": [190, 1_000]})).score
    assert low < 0.02 and high > 0.8
    assert ranker.rank(X).score.mean() == pytest.approx((X.amount > 220).mean(), rel=0.02)


def test_the_order_of_the_rows_changes_no_line(fitted):
    X, y, ranker = fitted
    again = Ranker("card", True, special=SPECIAL).fit(X[::-1], y[::-1])
    assert again.points().equals(ranker.points())


def test_a_weight_of_two_is_a_repeated_row(fitted):
    X, y, _ = fitted
    weights = np.random.default_rng(0).integers(0, 4, len(y))

    def card(rows, **weighting):
        folds = [(np.flatnonzero(rows % 2 != k), np.flatnonzero(rows % 2 == k)) for k in (0, 1)]
        ranker = Ranker("card", True, special=SPECIAL, cv=folds)
        points = ranker.fit(X.iloc[rows], y[rows], **weighting).points()
        return points.sort_values("column", kind="stable", ignore_index=True)

    every = np.arange(len(y))
    assert card(every, sample_weight=weights).equals(card(every.repeat(weights)))


def test_a_saved_card_becomes_sql_that_agrees_on_the_thresholds_too(fitted, database, tmp_path):
    X, _, ranker = fitted
    save(ranker, tmp_path / "card.json")
    loaded, rows = load(tmp_path / "card.json"), with_surprises(X[:500])
    assert loaded.points().equals(ranker.points())
    for name, read in {"day": pd.Timestamp, "amount": float}.items():
        words = ranker.points().query("column == @name").when
        thresholds = words.str.extract(r"<= ([^,]+)")[0].dropna().map(read).tolist()
        assert thresholds
        rows.loc[: len(thresholds) - 1, name] = thresholds
    ranks = ranker.rank(rows)
    assert list(ranks.points) == list(by_hand(ranker.points(), rows))
    for typed in (False, True):
        found = database.score(loaded, rows, typed=typed)
        np.testing.assert_allclose(found.score, ranks.score, atol=1e-9)
        assert list(found.points) == list(ranks.points)
    assert len(loaded.to_sql("t", typed=True)) < 3_000


def test_it_is_read_like_any_other_model(fitted):
    X, _, ranker = fitted
    assert len(ranker.segments_) == 1 and ranker.formula().log_odds.notna().all()
    assert ranker.explain(X).drop(columns="baseline").mean().abs().max() < 1e-9
    assert ranker.reasons(X[:50], 2, "up").reason_1.str.startswith("Odds up").any()
    for name, lines in ranker.points()[1:].groupby("column"):
        assert np.ptp(ranker.effect(name).log_odds) == pytest.approx(
            lines.points.max() * np.log(2) / 20
        )


@pytest.mark.parametrize(
    "limits", [{"max_lines": 1}, {"max_lines": 20.5}, {"max_columns": 0}, {"max_columns": None}]
)
def test_bad_limits_are_refused(fitted, limits):
    with pytest.raises(ValueError, match=f"{next(iter(limits))} must be a whole number"):
        Ranker("card", **limits).fit(*fitted[:2])


@pytest.mark.parametrize("scale", [{"base": np.nan}, {"odds": -1}, {"double": 0}, {"odds": "50"}])
def test_a_bad_scale_is_refused(fitted, scale):
    with pytest.raises(ValueError, match=f"{next(iter(scale))}=` must be"):
        fitted[2].points(**scale)


def test_it_beats_the_usual_card_on_real_loans(real_data):
    def fit_and_score(known, new):
        return Ranker("card", n_jobs=1).fit(known.X, known.y).rank(new)["score"].to_numpy()

    assert judge(fit_and_score, load_problem("hmeq"))["auc"] >= 0.915
