"""A number or a date means the same in a file, in a frame and in a record."""

import numpy as np
import pandas as pd
import pytest
from commands import refusal, run

from kddnb import Ranker, load, read_table, save

RNG = np.random.default_rng(0)
TYPED = pd.DataFrame(
    {
        "used": RNG.integers(0, 1000, 900) / 1000,
        "debt": RNG.integers(0, 2_000_000, 900) / 100,
        "opened": pd.Timestamp("2022-01-01") + pd.to_timedelta(RNG.integers(0, 360, 900), "D"),
    }
)
RISK = 3 * TYPED.used + TYPED.debt / 6_000 + 2 * (TYPED.opened.dt.month % 2)
Y = (RISK + RNG.logistic(size=900) > 4).rename("bad")
GERMAN = str.maketrans(",.", ".,")
SPELT = pd.DataFrame(
    {
        "used": [f"{100 * share:.1f}%".translate(GERMAN) for share in TYPED.used],
        "debt": [f"{debt:,.2f}".translate(GERMAN) for debt in TYPED.debt],
        "opened": TYPED.opened.dt.strftime("%d/%m/%Y"),
    }
)
RECORD = {"used": "5,0%", "debt": "9.092", "opened": "01/02/2022"}
MEANT = {"used": 0.05, "debt": 9092.0, "opened": pd.Timestamp("2022-02-01")}


@pytest.fixture(params=["frame", "read_table", "command"])
def ranker(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SPELT.assign(bad=Y).to_csv("may.csv", sep=";", index=False)
    if request.param == "command":
        run("fit may.csv --target bad --model m.json")
    else:
        X = SPELT if request.param == "frame" else read_table("may.csv").drop(columns="bad")
        save(Ranker().fit(X, Y), "m.json")
    return load("m.json")


def test_text_is_learnt_and_scored_as_what_it_spells(ranker):
    typed = Ranker().fit(TYPED, Y)
    for X in (TYPED, SPELT):
        np.testing.assert_allclose(ranker.predict_proba(X), typed.predict_proba(TYPED))
    assert ranker.score_one(RECORD) == ranker.score_one(MEANT) == typed.score_one(MEANT)
    assert ranker.score_one(MEANT | {"debt": 9.092}) < ranker.score_one(MEANT)
    with pytest.raises(ValueError, match="'opened' holds dates, but has '03/25/2022'"):
        ranker.score_one(RECORD | {"opened": "03/25/2022"})


def test_a_decimal_comma_is_not_forgotten_in_a_file_of_commas(ranker, tmp_path):
    (tmp_path / "new.csv").write_text("used,debt,opened\n0,9.092,2022-02-01\n")
    with pytest.raises(ValueError, match="'9.092' in column 'debt' can be read two ways"):
        read_table("new.csv", columns=ranker.columns_)
    assert "can be read two ways" in refusal("score m.json new.csv --out -")


def test_numbers_among_words_keep_their_meaning(tmp_path):
    rates = [f"{n},125" for n in range(30)] + ["7,5", "unknown"]
    pd.DataFrame({"rate": rates, "n": 1}).to_csv(tmp_path / "a.csv", sep=";", index=False)
    with pytest.warns(match="'unknown'"):
        (column,) = (
            Ranker().dataset(read_table(tmp_path / "a.csv")[["rate"]], [0, 1] * 16).table.columns
        )
    assert (column.low, column.high) == (0.125, 29.125)


@pytest.mark.parametrize("cells", [["01/02/2022", "03/04/2022"], ["25/03/2022", "03/25/2022"]])
def test_a_frame_that_could_mean_two_things_is_refused(cells):
    with pytest.raises(ValueError, match="'opened' .* two ways"):
        Ranker().fit(pd.DataFrame({"opened": cells * 10}), [0, 1] * 10)
