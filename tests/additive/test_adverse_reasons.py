"""Reasons in one direction are the largest contributions that way, under codes that last."""

import numpy as np
import pandas as pd
import pytest
from commands import customers, read_scores, refusal, run
from made_up_tables import with_surprises

from kddnb import Ranker, load, make_customers, save
from kddnb.additive.fitting import PRESETS

TRAIN = make_customers(1_500)
COLUMNS = ["tenure", "contract", "town", "complaints"]
NEW = with_surprises(make_customers(150, 1).data)


@pytest.mark.parametrize("preset", PRESETS)
def test_they_are_the_largest_contributions_that_way(preset):
    ranker = Ranker(preset).fit(TRAIN.data[COLUMNS], TRAIN.target)
    parts = ranker.explain(NEW).drop(columns="baseline")
    for direction, sign in {"up": 1, "down": -1}.items():
        found = ranker.reasons(NEW, 2, direction)
        assert list(found) == ["reason_1", "reason_2", "code_1", "code_2"]
        for (_, part), (_, row) in zip(parts.iterrows(), found.iterrows()):
            told = part[sign * np.round(100 * np.expm1(part)) > 0]
            names = list((sign * told).nlargest(2).index)
            codes = ranker.reason_codes_[names].tolist()
            assert [row.code_1, row.code_2] == [*codes, "", ""][:2]
            for name, reason in zip([*names, None, None], [row.reason_1, row.reason_2]):
                assert reason.startswith(f"Odds {direction} ") if name else reason == ""
                assert (f": {name} is " in reason) == bool(name)
    assert list(ranker.reasons(NEW, 2)) == ["reason_1", "reason_2"]
    assert ranker.reasons(NEW.head(0), 9, "up").shape == (0, 18)
    with pytest.raises(ValueError, match="direction"):
        ranker.reasons(NEW, 2, "adverse")


def test_a_code_outlasts_a_refit_on_other_rows_and_columns():
    first = Ranker().fit(TRAIN.data[COLUMNS], TRAIN.target).reason_codes_
    other = make_customers(1_500, 2)
    second = Ranker().fit(other.data[["bill", "contract", "tenure"]], other.target).reason_codes_
    assert first.is_unique and first[["tenure", "contract"]].equals(second[["tenure", "contract"]])


def test_the_command_line_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    may, june = customers(), customers(100, seed=1)
    save(Ranker().fit(may[["bill", "country"]], may.churn), "m.json")
    june.assign(code_1="ours").to_csv("june.csv", index=False)
    score = "score m.json june.csv --out scores.csv --direction up"
    run(f"{score} --reasons 2 --keep code_1")
    result, expected = read_scores(), load("m.json").reasons(june, 2, "up")
    assert list(result) == ["row", "input_code_1", "score", "rank", "decile", *expected]
    pd.testing.assert_frame_equal(result[list(expected)], expected, check_dtype=False)
    assert "needs --reasons" in refusal(score)
