"""`monotone` holds for every row, and `special` codes stay out of the curves."""

import numpy as np
import pandas as pd
import pytest
from commands import run

from kddnb import Ranker, load, save

PRESETS = ["readable", "accurate", "card"]
SIGNS = {"a": 1, "b": -1, "day": 1, "count": -1}


def tangled(seed, n_rows=4_000):
    """Made-up rows whose truth breaks each of `SIGNS`: alone, in pairs and in segments."""
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, n_rows))
    kind = rng.choice(["p", "q", "r"], n_rows)
    days = rng.integers(0, 400, n_rows)
    count = rng.integers(0, 60, n_rows)
    flip = np.where(kind == "p", -2, 1)
    score = flip * (a + d) - b + 2 * np.sin(3 * b) + 2 * (a * c > 0) + a / (abs(b) + 0.3)
    score += (days % 7 == 0) + days / 200 + rng.normal(size=60)[count]
    X = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "kind": kind, "count": count})
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    X.loc[rng.random(n_rows) < 0.1, "a"] = np.nan
    X.loc[rng.random(n_rows) < 0.1, "count"] = 30.0
    return X, score + rng.logistic(size=n_rows)


def steps(ranker, X, name, values):
    """For each of 150 rows, the changes in its score as one cell runs through `values`."""
    rows = X.iloc[np.repeat(np.arange(150), len(values))].assign(**{name: np.tile(values, 150)})
    return np.diff(ranker.rank(rows).score.to_numpy().reshape(150, -1), axis=1)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    "seed, cuts, label", [(0, [2], 1), (1, [1], 0), (2, [0, 3], 2)], ids=["1", "0", "3 classes"]
)
def test_no_row_moves_the_wrong_way(preset, seed, cuts, label):
    X, truth = tangled(seed)
    ranker = Ranker(preset, label, monotone=SIGNS, special={"count": [30]})
    ranker.fit(X, np.searchsorted(cuts, truth))
    assert ranker.monotone_ == SIGNS
    moved = 0
    for name, sign in SIGNS.items():
        values = np.unique(X[name].dropna())
        values = values[values != 30] if name == "count" else values[:: len(values) // 100]
        changes = sign * steps(ranker, X, name, values)
        assert changes.min() >= (0 if len(cuts) == 1 else -1e-15), name
        moved += changes.max() > 0
    assert moved >= (1 if preset == "card" else 2)  # a card leaves out what runs the other way


def coded(dtype=float, gaps=0.0):
    rng = np.random.default_rng(0)
    months = rng.integers(0, 300, 12_000).astype(float)
    log_odds = -months / 100
    for code, effect in {-1: -3.0, 99.9: 1.0, 999: 0.5}.items():
        chosen = rng.random(len(months)) < 0.06
        months[chosen], log_odds[chosen] = code, effect
    months[rng.random(len(months)) < gaps] = np.nan
    return pd.DataFrame({"months": months.astype(dtype)}), rng.logistic(size=12_000) < log_odds


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("dtype", [float, np.float32])
def test_each_code_has_its_own_risk_in_either_precision(preset, dtype):
    ranker = Ranker(preset, True, monotone={"months": -1}, special={"months": [-1, 99.9, 999, 5e3]})
    ranker.fit(*coded(dtype))
    cells = pd.DataFrame({"months": [-1, 99.9, 999, 0, 100, 299, 998, np.inf]})
    truth = [-3, 1, 0.5, 0, -1, -3, -3, -3]
    np.testing.assert_allclose(ranker.decision_function(cells), truth, atol=0.7)
    assert ranker.rank(cells).equals(ranker.rank(cells.astype(np.float32)))
    assert ranker.columns_[0].high == 299


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_code_has_one_line_in_the_effect_and_in_the_formula(gaps):
    X, y = coded(gaps=gaps)
    ranker = Ranker(pos_label=True, special={"months": [-1, 99.9, 999]}).fit(X, y)
    effect = ranker.effect("months").log_odds
    assert list(effect.index[-4:]) == [
        "-1 (special)",
        "99.9 (special)",
        "999 (special)",
        "(missing)",
    ]
    cells = pd.DataFrame({"months": [-1, 99.9, 999, np.nan]})
    np.testing.assert_allclose(effect[-4:], ranker.explain(cells).months)
    assert gaps or abs(effect["(missing)"]) < 0.1
    lines = ranker.formula().set_index("when").log_odds
    total = lines["always"] + lines["months is 999"]
    assert total == pytest.approx(ranker.decision_function(cells)[2])


def test_the_settings_survive_a_model_file(tmp_path):
    X, y = coded()
    ranker = Ranker(monotone={0: "auto"}, special={0: np.array([-1, 999])}).fit(X.to_numpy(), y)
    save(ranker, tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert loaded.monotone_ == ranker.monotone_
    assert loaded.special == {"x0": [-1, 999]}
    assert loaded.rank(X.to_numpy()).equals(ranker.rank(X.to_numpy()))


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"monotone": {"z": 1}}, "'z', which is not in the table"),
        ({"monotone": {"a": 2}}, "must be 1 or -1"),
        ({"monotone": {"a": [1]}}, "must be 1 or -1"),
        ({"monotone": ["a"]}, "must be 'auto'"),
        ({"monotone": {"kind": 1}}, "is a category"),
        ({"special": {"z": [1]}}, "'z', which is not in the table"),
        ({"special": [999]}, "must give each column its codes"),
        ({"special": {"a": ["n/a"]}}, "must be numbers"),
        ({"special": {"a": [np.nan]}}, "must be numbers"),
        ({"special": {"a": range(40)}}, "the limit"),
        ({"special": {"day": [0]}}, "holds dates"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    X, truth = tangled(0, 200)
    with pytest.raises(ValueError, match=message):
        Ranker(**settings).fit(X, truth > 1)


def test_the_command_line_takes_both_and_says_what_auto_picked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = coded()
    X.assign(bad=y.astype(int)).to_csv("loans.csv", index=False)
    line = "fit loans.csv --target bad --model m.json --special months=-1,99.9,999"
    assert "The score only falls with: months" in run(f"{line} --monotone auto").stdout
    assert load("m.json").special == {"months": [-1, 99.9, 999]}
    run(f"{line} --monotone months=up")
    assert load("m.json").monotone_ == {"months": 1}
