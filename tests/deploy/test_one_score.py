"""Whatever its cells, a row has one score: alone, in a batch, from a file and in SQL."""

import json
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from commands import read_scores, run

from kddnb import Ranker, save

WORDS = ["a", "A", "é", "NA", "it's", 'TV 32"', "a,b", "two\nlines", "North\r\nOffice", "7", "東京"]


def random_table(rng, n_rows, scale):
    """A column of each kind with missing values, and made-up labels that depend on them all."""
    picks = {name: rng.integers(0, size, n_rows) for name, size in zip("wcfd", [11, 60, 4, 900])}
    table = pd.DataFrame(
        {
            "amount": scale * rng.normal(size=n_rows),
            "count": pd.array(rng.poisson(3, n_rows), "Int64"),
            "flag": pd.array(rng.random(n_rows) < 0.4, "boolean"),
            "word": np.array(WORDS)[picks["w"]],
            "code": picks["c"] * 101,
            "fraction": np.float32([0.1, 0.2, 0.7, 1.5])[picks["f"]],
            "moment": pd.Timestamp("1969-06-01") + pd.to_timedelta(picks["d"] * 47_123, "s"),
        }
    )
    odds = table["amount"] / scale + table["count"] / 3 + table["flag"] + picks["d"] / 400 - 4
    odds += np.sin(picks["w"] * 2) + np.sin(picks["c"] * 2) + picks["f"] / 2
    return table.mask(rng.random(table.shape) < 0.05), rng.logistic(size=n_rows) < odds


@pytest.fixture(scope="module", params=range(4))
def case(request):
    rng = np.random.default_rng(request.param)
    scale = 10.0 ** rng.integers(-8, 12)
    ranker = Ranker(categorical=["code", "fraction"]).fit(*random_table(rng, 2_000, scale))
    assert (ranker.importances_ > 0).all()
    rows, _ = random_table(rng, 60, 2 * scale)
    rows.loc[:4, "word"] = "never seen"
    rows.loc[3:7, "code"] = 5
    return ranker, rows, ranker.rank(rows).score


def test_a_row_scores_the_same_in_sql(case, database):
    ranker, rows, batch = case
    np.testing.assert_allclose(database.score(ranker, rows).score, batch, rtol=0, atol=1e-9)


def test_a_row_scores_the_same_alone_and_from_a_file(case, tmp_path):
    ranker, rows, batch = case
    found = {"alone": [ranker.rank(rows.iloc[[i]]).score.item() for i in range(len(rows))]}
    found["record"] = list(map(ranker.score_one, rows.to_dict("records")))
    as_json = json.dumps(
        rows.astype(object).where(rows.notna(), None).to_dict("records"), default=str
    )
    found["JSON"] = list(map(ranker.score_one, json.loads(as_json)))
    with chdir(tmp_path):
        save(ranker, "model.json")
        rows.to_csv("rows.csv", index=False)
        rows.to_parquet("rows.parquet")
        for name in ("rows.csv", "rows.parquet"):
            run(f"score model.json {name} --out scores.csv")
            found[name] = read_scores().score
    for place, scores in found.items():
        np.testing.assert_allclose(scores, batch, rtol=0, atol=1e-9, err_msg=place)
