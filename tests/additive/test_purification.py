"""A column's effect, its reasons and its importance agree, whatever its pairs and segments hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from real_tables import real_table
from scipy.special import expit

from kddnb import Ranker, load, save

RELEASED = Path(__file__).parents[1] / "released"


def assert_agree(ranker, X, name, within):
    parts = ranker.explain(X)
    reasons = parts[name].groupby(X[name]).mean()
    np.testing.assert_allclose(ranker.effect(name).log_odds[reasons.index], reasons, atol=within)
    assert ranker.importances_[name] == pytest.approx(parts[name].abs().mean(), abs=0.06)
    np.testing.assert_allclose(expit(parts.sum(axis=1)), ranker.rank(X).score, rtol=0, atol=1e-12)


def test_an_old_file_gives_up_the_main_effect_in_its_pairs(tmp_path):
    ranker, X = load(RELEASED / "format-2-pairs.json"), pd.read_csv(RELEASED / "format-2-pairs.csv")
    month = ranker.effect("month").log_odds
    moved = [ranker.decision_function(X.assign(month=month)).mean() for month in ("mar", "may")]
    assert month["mar"] - month["may"] == pytest.approx(moved[0] - moved[1], abs=0.2)
    assert_agree(ranker, X, "month", within=0.2)
    by_month = ranker.effect("month", "channel")[["phone", "mail", "web"]].mean(axis=1)
    assert by_month[X.month.unique()].abs().max() < 0.25

    lines = ranker.formula().query("term == 'month'").set_index("when").log_odds
    assert "mar" in lines.idxmax() and "may" in lines.idxmin()
    save(ranker, tmp_path / "m.json")
    assert load(tmp_path / "m.json").effect("month").equals(ranker.effect("month"))


@pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")
def test_on_bank_march_is_above_may(real_data):
    X, y = real_table(real_data, "bank")
    ranker = Ranker(drop="duration").fit(X, y)
    month = ranker.effect("month").log_odds
    assert month["mar"] > month["may"] + 1.3
    assert_agree(ranker, X, "month", within=0.35)
    assert max(len(ranker.formula(k)) for k in ranker.segments_.index) <= 615
