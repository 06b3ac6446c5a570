"""Contributions, formulas, effects, reasons and pictures all tell the story of the same scores."""

import re
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from made_up_tables import LEVELS, NAMES, every_feature, with_surprises
from scipy.special import expit, logit
from sklearn.exceptions import NotFittedError

from kddnb import (
    BoostedStumpsClassifier,
    LogisticModelTreeClassifier,
    Ranker,
    load,
    make_customers,
    plot_tree,
    save,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def ranker():
    X, y = every_feature(6_000)
    return Ranker(drop="id").fit(X.assign(id=range(len(X))), y)


@pytest.fixture(scope="module")
def new():
    return with_surprises(every_feature(300, seed=1)[0]).set_axis(np.arange(300)[::-1] // 2)


@pytest.fixture(scope="module")
def segmented():
    """A model of small whole numbers, with segments and pairs, whose rules `query` can read."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(-2, 3, (12_000, 7)), columns=list("abcdefg")).astype(float)
    odds = X[list("abcdef")].sum(axis=1) * np.where((X.g > 0) & (X.f > -2), 1, 0.1) + X.a * X.b / 3
    return Ranker().fit(X.assign(a=X.a.mask(X.a == 2)), rng.random(len(X)) < expit(odds)), X


@pytest.mark.parametrize("preset", ["readable", "accurate"])
@pytest.mark.parametrize("pos_label", ["yes", "no"])
def test_contributions_sum_to_the_log_odds(preset, pos_label, new):
    ranker = Ranker(preset, pos_label, drop="code").fit(*every_feature(1_500))
    parts = ranker.explain(new)
    assert list(parts) == ["baseline", *new] and parts["baseline"].nunique() == 1
    np.testing.assert_allclose(parts.sum(axis=1), logit(ranker.rank(new).score), rtol=0, atol=1e-9)
    assert not parts[["code", "nothing"]].any(axis=None)


def test_a_pair_is_shared_between_its_columns():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 500, "b": [0, 1, 0, 1] * 500})
    y = np.arange(2_000) // 4 % 10 < np.where(X.a & X.b, 9, 1)  # only both together matter
    contrast = [1, -1, -1, 1] @ Ranker().fit(X, y).explain(X.head(4))
    assert contrast["a"] == pytest.approx(contrast["b"])
    assert contrast["a"] + contrast["b"] == pytest.approx(logit(0.9) - logit(0.1), abs=0.5)


def meets(rule, rows):
    """Which of `rows` meet a rule in words, over one-letter columns."""
    met = np.ones(len(rows), bool)
    for part in rule.split(" and "):
        cells = rows[re.search(r"\b[a-g]\b", part)[0]].to_numpy()
        low = re.search(r"(-?[\d.]+) < |> (-?[\d.]+)", part)
        high = re.search(r"<= (-?[\d.]+)", part)
        inside = cells > (float(low[1] or low[2]) if low else -np.inf)
        inside &= (cells <= (float(high[1]) if high else np.inf)) & ("is missing" not in part)
        met &= inside | (np.isnan(cells) & ("missing" in part))
    return met


def test_the_printed_rules_and_formulas_give_the_scores(segmented):
    ranker, X = segmented
    rows = X.head(300).assign(a=X.a.mask(X.a == 2))
    total, times = np.zeros(len(rows)), np.zeros(len(rows))
    assert len(ranker.segments_) > 1 and " × " in "".join(ranker.formulas().index)
    for segment, rule in ranker.segments_["rule"].items():
        inside, (intercept, *lines) = meets(rule, rows), ranker.formula(segment).itertuples()
        total += inside * (
            intercept.log_odds + sum(x.log_odds * meets(x.when, rows) for x in lines)
        )
        times += inside
    assert (times == 1).all()
    np.testing.assert_allclose(total, ranker.decision_function(rows), rtol=0, atol=1e-9)


def test_multipliers_times_effects_give_the_scores(segmented):
    ranker, X = segmented
    row = X.head(1).assign(**dict.fromkeys(X, -2.0))  # the first case of every table
    (segment,) = [k for k, rule in ranker.segments_["rule"].items() if meets(rule, row)[0]]
    formula = ranker.formulas()[segment]
    effects = [ranker.effect(*term.split(" × ")).iloc[0, 0] for term in formula.index[1:]]
    assert formula @ [1, *effects] == pytest.approx(ranker.decision_function(row)[0], abs=1e-9)


def test_effects_are_in_the_users_terms(ranker):
    weekdays = ranker.effect(f"weekday of {NAMES['day']}")["log_odds"]
    assert set(weekdays.nlargest(2).index) == {"Saturday", "Sunday"}
    assert ranker.effect(f"month of {NAMES['day']}")["log_odds"].idxmax() == "February"
    assert set(ranker.effect(NAMES["kind"]).index) == {*LEVELS, "(unseen)", "(missing)"}
    codes = ranker.effect("code as a code", max_levels=None)["log_odds"].iloc[:-2]
    assert len(codes) == 200
    assert np.corrcoef(codes, np.sin(codes.index.astype(float) * 240))[0, 1] > 0.7
    pair = ranker.effect(NAMES["shop"], NAMES["kind"], max_levels=5)
    assert pair.shape == (7, 5)
    assert pair.T.equals(ranker.effect(NAMES["kind"], NAMES["shop"], max_levels=5))
    assert not ranker.effect("nothing")["log_odds"].any()


def test_importances_cover_every_input(ranker):
    assert set(ranker.importances_.index) == set(ranker.feature_names_in_)
    assert ranker.importances_.is_monotonic_decreasing
    assert set(ranker.importances_[ranker.importances_ == 0].index) == {"id", "nothing"}


def test_reasons_follow_the_contributions(ranker, new):
    words, parts = ranker.reasons(new, 9), ranker.explain(new).drop(columns="baseline")
    assert words.index.equals(new.index) and (words["reason_7"] == "").all()
    for reason, (_, part), (_, row) in zip(words["reason_1"], parts.iterrows(), new.iterrows()):
        name = part.abs().idxmax()
        assert reason.startswith("Odds up " if part[name] > 0 else "Odds down ")
        assert f": {name} is " in reason
        assert (f"{name} is missing" in reason) == pd.isna(row[name])
    assert ranker.reasons(new.head(0)).shape == (0, 3)


def test_every_picture_draws_with_hostile_names(ranker):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "Glyph")
        figure = ranker.plot_effects(12)
        for drawn in (figure, ranker.plot_importances().figure, plot_tree(ranker).figure):
            drawn.draw_without_rendering()
        ranker.plot_effect("nothing").figure.draw_without_rendering()
    titles = [ax.get_title("left") for ax in figure.axes]
    assert any(title.startswith(r"\$\frac{\$") for title in titles)
    assert any(ax.images for ax in figure.axes)


def test_jupyter_shows_the_model_as_text(ranker):
    html = ranker._repr_mimebundle_()["text/html"]
    assert "&lt;script&gt;alert(1)" in html and "<script" not in html and "<img" not in html
    assert "sk-" in Ranker()._repr_html_() and str(Ranker()) == "Ranker()"
    assert str(ranker).count("(segment ") == len(ranker.segments_)
    with sklearn.config_context(display="text"):
        assert list(ranker._repr_mimebundle_()) == ["text/plain"]


def test_a_loaded_model_reads_the_same(ranker, new, tmp_path):
    save(ranker, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded._repr_html_() == ranker._repr_html_()
    assert loaded.to_sql("t") == ranker.to_sql("t")
    assert loaded.drift(new).equals(ranker.drift(new))
    assert loaded.formula().equals(ranker.formula())


def test_a_model_with_nothing_to_learn_can_be_read():
    X = np.ones((100, 2))
    ranker = Ranker().fit(X, np.arange(100) % 10 == 0)
    assert ranker.formula()["log_odds"].tolist() == pytest.approx([logit(0.1)], abs=0.1)
    assert (ranker.reasons(X) == "").all(axis=None) and ranker.drift(X).empty
    assert ranker.plot_importances().get_title("left") == "No column matters"
    assert plot_tree(ranker).get_title("left").startswith("One segment")
    assert not ranker.plot_effects().axes


def test_the_papers_tree_is_drawn_with_each_leaf():
    customers = make_customers(1_000)
    tree = LogisticModelTreeClassifier(prune=False, n_iter=2).fit(customers.data, customers.outcome)
    leaves = [text for text in plot_tree(tree).texts if text.get_weight() == "bold"]
    assert len(leaves) == tree.n_leaves_ > 1


def test_mistakes_are_named(ranker, new):
    for call, message in [
        (lambda: ranker.effect("typo"), "no column 'typo'"),
        (lambda: ranker.effect("code", "nothing"), "Its pairs"),
        (lambda: ranker.formula(0), "segment must be from 1"),
        (lambda: ranker.reasons(new, 0), "number of reasons"),
        (lambda: ranker.reasons(new, 10**9), "at most 100"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="BoostedStumpsClassifier"):
        plot_tree(BoostedStumpsClassifier())
    for call in (plot_tree, Ranker.formulas, lambda m: m.importances_, lambda m: m.drift(new)):
        with pytest.raises(NotFittedError):
            call(Ranker())
