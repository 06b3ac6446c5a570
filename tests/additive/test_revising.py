"""A revision changes what it names and no other bin. A recalibration changes no rank."""

import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up_tables import loans
from scipy.special import logit
from sklearn.base import clone

from kddnb import DataWarning, Ranker, SampleWarning, StructureWarning, auc, hold_out, load, save
from kddnb.papers._benchmark import judge, load_problem

pytestmark = pytest.mark.filterwarnings("ignore::kddnb.DataWarning")
X, Y = loans(3_000, 0)
NEW, NEW_Y = loans(3_000, 1)
SETTINGS = {"special": {"years": [999]}, "monotone": {"years": -1}, "cv": 2}
CHANGE = {"edges": {"debt": [1, 4]}, "merge": {"job": [["office", "sales"]]}, "include": "region"}


def revise(model, X=X, y=Y, **change):
    return model.revise(X, y, measure=False, **change)


def lines(card):
    return card.points()[1:].groupby("column").when.agg(list).to_dict()


def swept(model, name, values):
    """The log-odds of 50 rows, as one column takes each of `values`."""
    return np.array([model.decision_function(X[:50].assign(**{name: v})) for v in values])


@pytest.fixture(scope="module")
def card():
    return Ranker("card", **SETTINGS).fit(X, Y)


@pytest.fixture(scope="module")
def readable():
    return Ranker(**SETTINGS).fit(X, Y)


@pytest.fixture(params=["card", "readable"])
def model(request):
    return request.getfixturevalue(request.param)


def test_only_the_named_columns_of_a_card_change(card):
    before, new = card.points(), revise(card, **CHANGE)
    assert card.points().equals(before) and card.changes is None
    assert lines(new)["debt"] == ["<= 1", "> 1 and <= 4", "> 4", "missing"]
    assert lines(new)["job"][0] == "office or sales" and len(lines(new)["region"]) == 3
    assert lines(new)["years"] == lines(card)["years"] and new.points().points.dtype == int
    again = revise(new, drop="debt")
    assert lines(again) == {name: words for name, words in lines(new).items() if name != "debt"}
    assert lines(revise(again, include="debt")).keys() == lines(new).keys()
    assert len(again.revisions_) == len(again.changes) == 2


def test_no_change_keeps_the_points_and_new_rows_keep_the_bins(card):
    assert (revise(card).points().points - card.points().points).abs().max() <= 1
    newer = revise(card, NEW.replace({"job": {"office": "a new job"}}), NEW_Y)
    assert lines(newer) == lines(card) and not newer.points().equals(card.points())
    assert pickle.loads(pickle.dumps(newer)).points().equals(newer.points())


def test_a_revised_column_acts_through_its_own_bins_alone(readable):
    assert any("debt" in name and "job" in name for name in readable.formulas().index) or (
        len(readable.segments_) > 1
    )
    with pytest.warns(StructureWarning, match="Also removed, as they used a revised column"):
        new = readable.revise(X, Y, measure=False, **CHANGE)
    steps = np.diff(swept(new, "debt", range(8)), axis=0)
    assert np.flatnonzero(steps.any(axis=1)).tolist() == [1, 4]
    np.testing.assert_allclose(np.ptp(steps, axis=1), 0, atol=1e-12)
    assert not np.diff(swept(new, "job", ["office", "sales"]), axis=0).any()
    assert np.diff(swept(new, "region", ["north", "south"]), axis=0).all()
    assert (np.diff(swept(new, "years", range(5)), axis=0) <= 0).all()
    assert new.rank(X).score.mean() == pytest.approx(Y.mean(), abs=1e-6)
    np.testing.assert_allclose(new.explain(NEW).sum(axis=1), new.decision_function(NEW), atol=1e-9)


def test_a_dropped_column_is_not_read(model):
    new = revise(model, drop=["job"])
    assert new.rank(NEW.drop(columns="job")).equals(new.rank(NEW))
    assert (
        revise(model, X.drop(columns="job"), drop="job").rank(NEW).score.corr(new.rank(NEW).score)
        > 0.99
    )
    assert auc(NEW_Y, model.rank(NEW).score) > auc(NEW_Y, new.rank(NEW).score) > 0.7


def test_edges_against_a_direction_stay_with_equal_values(model):
    with pytest.warns(SampleWarning, match="To keep its direction, 'debt' has equal lines"):
        new = revise(model, edges={"debt": [1, 4]}, monotone={"debt": -1})
    assert not np.diff(swept(new, "debt", range(8)), axis=0).any()
    assert new.monotone_ == {"debt": -1, "years": -1}
    if new.preset == "card":
        assert len(lines(new)["debt"]) == 4
        assert (
            np.diff(swept(revise(new, monotone={"debt": 0}), "debt", [0, 2, 5]), axis=0) > 0
        ).all()


def test_special_codes_and_dates_take_edges():
    rows = X.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(X.index % 700, "D"))
    card = Ranker("card", **SETTINGS).fit(rows, Y)
    new = revise(card, rows, edges={"years": np.array([2]), "day": [date(2021, 1, 1)]})
    assert lines(new)["years"][0] == "code 999" and len(lines(new)["years"]) == 3
    assert lines(new)["day"][0].startswith("<= 2021-01-01")
    with pytest.raises(ValueError, match="holds dates"):
        revise(card, rows, edges={"day": [2021]})


def test_a_weight_of_two_is_a_repeated_row(card):
    weights = 1 + Y.to_numpy()
    weighted = revise(card, sample_weight=weights, **CHANGE)
    repeated = revise(card, X.loc[X.index.repeat(weights)], Y.repeat(weights), **CHANGE)
    assert np.abs(weighted.rank(NEW).points - repeated.rank(NEW).points).max() <= 2
    assert weighted.rank(NEW).score.mean() > 1.2 * card.rank(NEW).score.mean()


def test_each_change_has_its_held_out_cost_and_a_file_replays_them(card, tmp_path):
    (path := tmp_path / "changes.toml").write_text(
        '[[change]]\nedges.debt = [1, 4]\nnote = "policy"\n[[change]]\ndrop = "years"\n'
    )
    new = card.revise(X, Y, changes=path)
    first, second = new.revisions_.itertuples()
    assert (first.note, second.change) == ("policy", "Dropped years.")
    assert first.auc_before == hold_out(card, X, Y).auc() and first.auc_after == second.auc_before
    assert second.auc_after < second.auc_before - 0.01
    assert clone(new).fit(X, Y).points().equals(new.points())
    later = revise(clone(card).fit(NEW, NEW_Y), NEW, NEW_Y, changes=new.changes)
    assert lines(later)["debt"] == lines(new)["debt"] and "years" not in lines(later)


def test_a_fit_only_warns_of_a_level_that_has_gone():
    ranker = Ranker("card", cv=2, changes=[{"merge": {"job": [["office", "mining"]]}}])
    with pytest.warns(DataWarning, match="no level 'mining'"):
        assert "office" in lines(ranker.fit(X, Y))["job"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"drop": "dept"}, "without a column 'dept'"),
        ({"merge": {"job": [["office", "mining"]]}}, "no level 'mining'. It has a job"),
        ({"merge": {"job": [["office"], ["office", "sales"]]}}, "in two lists"),
        ({"merge": {"job": [X.job.unique()]}}, "one line for all rows"),
        ({"merge": {"debt": [[1, 2]]}}, "Use `edges=`"),
        ({"edges": {"job": [1]}}, "Use `merge=`"),
        ({"edges": {"debt": [40]}}, "no row meets"),
        ({"edges": {"debt": [1, np.inf]}}, "finite numbers"),
        ({"edges": {"debt": [1]}, "drop": "debt"}, "both changed and dropped"),
        ({"monotone": {"job": 1}}, "is a category"),
        ({"changes": [{"edge": {"debt": [1]}}]}, "cannot have 'edge'"),
        ({"changes": __file__}, "not a TOML file"),
        ({"X": X.drop(columns="debt")}, "lacks the model's column 'debt'"),
    ],
)
def test_a_slip_is_named(card, change, message):
    with pytest.raises(ValueError, match=message):
        revise(card, **change)


def test_what_cannot_be_changed_says_so():
    some, y = X[:300], Y[:300]
    with pytest.raises(ValueError, match=r"'region' is no feature \(dropped\)"):
        revise(Ranker("card", drop="region").fit(some, y), some, y, include="region")
    several = Ranker(cv=2).fit(some, three := y + some.index % 2)
    for model, labels in [(Ranker("accurate", cv=2).fit(some, y), y), (several, three)]:
        with pytest.raises(ValueError, match="Only a card or a readable model, of two classes"):
            revise(model, some, labels, drop="job")
    with pytest.raises(ValueError, match="two classes"):
        several.recalibrate(base_rate=0.1)


def test_a_fallback_is_revised_and_recalibrated_with_its_model():
    rng = np.random.default_rng(0)
    shop, a, b = rng.integers(0, 300, 9_000), *rng.normal(size=(2, 9_000))
    y = rng.logistic(size=9_000) < 2 * rng.normal(size=300)[shop] + a + b
    rows = pd.DataFrame({"shop": [f"s{k}" for k in shop], "a": a, "b": b})
    model = Ranker(cv=2, keep="all").fit(rows[:3_000], y[:3_000])
    new, later = revise(model, rows[:3_000], y[:3_000], drop="b"), rows[3_000:].drop(columns="b")
    assert new.fallback_.importances_["a"] > new.fallback_.importances_["b"] == 0
    assert revise(model, rows[:3_000], y[:3_000], drop="shop").fallback_ is None
    mixed = later.assign(shop=later.shop.where(later.index % 2 == 0, "unseen"))
    moved = new.recalibrate(later, y[3_000:])
    before, after = new.decision_function(mixed), moved.decision_function(mixed)
    slope, shift = np.polyfit(before, after, 1)
    assert 0.85 < slope < 1.15  # an encoding that leaked would have been stretched too far
    np.testing.assert_allclose(after, slope * before + shift, atol=1e-9)
    np.testing.assert_allclose(moved.explain(mixed).sum(axis=1), after, atol=1e-9)


def test_a_base_rate_moves_the_odds_and_no_rank(model):
    new, half_a_point = model.recalibrate(base_rate=0.02), np.log(2) / 40
    moved = new.decision_function(NEW) - model.decision_function(NEW)
    np.testing.assert_allclose(moved, logit(0.02) - logit(Y.mean()), atol=half_a_point)
    assert new.rank(NEW)["rank"].equals(model.rank(NEW)["rank"])
    np.testing.assert_allclose(new.recalibrate(base_rate=0.02).rank(NEW), new.rank(NEW))
    assert new.monitor(NEW).summary.psi.equals(model.monitor(NEW).summary.psi)
    assert model.recalibrate(NEW, base_rate=0.02).rank(NEW).score.mean() == pytest.approx(
        0.02, 0.02
    )
    with pytest.warns(SampleWarning, match="undoes the recalibration"):
        revise(new)


def test_new_labels_give_the_rate_and_a_card_only_a_new_base(model):
    weights = np.where(NEW_Y, 1, 5)
    new = model.recalibrate(NEW, NEW_Y, weights)
    expected, actual = np.average([new.rank(NEW).score, NEW_Y], axis=1, weights=weights)
    assert expected == pytest.approx(actual, rel=0.02)
    if model.preset == "card":
        assert new.points()[1:].equals(model.points()[1:]) and new.points().points.dtype == int
    for given in [{}, {"base_rate": 2}, {"X": NEW, "y": NEW_Y, "base_rate": 0.1}]:
        with pytest.raises(ValueError, match="`base_rate=`"):
            model.recalibrate(**given)


def test_it_scores_the_same_saved_in_sql_and_one_by_one(model, database, tmp_path):
    new = revise(model, **CHANGE, note="why").recalibrate(NEW, NEW_Y)
    save(new, tmp_path / "m.json")
    loaded, rows = load(tmp_path / "m.json"), NEW[:200].replace({"region": {"south": "west"}})
    ranks = new.rank(rows)
    assert loaded.rank(rows).equals(ranks) and loaded.revisions_.equals(new.revisions_)
    np.testing.assert_allclose([*map(loaded.score_one, rows.to_dict("records"))], ranks.score)
    for typed in [False, True][: 1 + ("points" in ranks)]:
        found = database.score(loaded, rows, typed=typed)
        np.testing.assert_allclose(found.score, ranks.score, rtol=0, atol=1e-9)
        assert list(found.get("points", [])) == list(ranks.get("points", []))


@pytest.mark.parametrize("name", ["format-1", "format-2-card", "format-2-pairs"])
def test_an_old_model_file_can_be_changed_and_watched(name):
    path = Path(__file__).parents[1] / "released" / f"{name}.json"
    old, rows = load(path), pd.read_csv(path.with_suffix(".csv"))
    moved = old.recalibrate(base_rate=0.01)
    assert np.ptp(moved.decision_function(rows) - old.decision_function(rows)) < 1e-9
    assert len(old.monitor(rows).columns) == len(old.drift(rows))
    if name != "format-1":
        strongest, y = old.importances_.index[0], np.resize(old.classes_, len(rows))
        new = pickle.loads(pickle.dumps(revise(old, rows, y, drop=strongest)))
        assert new.importances_[strongest] == 0


def test_many_missing_values_have_a_line_of_their_own():
    rng = np.random.default_rng(0)
    high, y = rng.random((2, 4_000)) < 0.5
    rows = pd.DataFrame({"x": 1.0 * high, "kind": np.where(y, "a", "b")})
    y = rng.logistic(size=4_000) < 2 * high + 2 * y - 2
    rows = rows.mask((rng.random(rows.shape) < 0.4) & (rows == [1.0, "a"]))
    found = lines(Ranker("card", cv=2).fit(rows, y))
    assert "missing" in found["x"] and "missing" in found["kind"]


def test_the_review_of_real_loans_moves_no_other_bin(real_data):
    hmeq = load_problem("hmeq")
    change = {"edges": {"DEBTINC": [40, 43, 45]}, "merge": {"JOB": [["Sales", "Self-Hired"]]}}

    def fit_and_score(known, new):
        card = Ranker("card", n_jobs=1).fit(known.X, known.y)
        revised = revise(card, known.X, known.y, **change, include="REASON", drop="YOJ")
        kept = lines(card).keys() - {"DEBTINC", "JOB", "YOJ"}
        assert all(lines(revised)[name] == lines(card)[name] for name in kept)
        assert "missing" in lines(card)["DEBTINC"]
        return revised.rank(new).score.to_numpy()

    assert judge(fit_and_score, hmeq)["auc"] >= 0.915
