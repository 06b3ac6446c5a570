"""A pair of whole numbers that is read as a code, wherever a model goes."""

import numpy as np
import pandas as pd
import pytest
from databases import Database, in_duckdb, in_sqlite

from kddnb import Ranker, auc, load, save
from kddnb.additive.encoding import Training, lookup_features
from kddnb.data.tables import Table


def calls(n_rows, seed):
    """Made-up calls, in which each date has a chance of its own. Some lack their day."""
    of_date = np.random.default_rng(0).normal(0, 1, (12, 21))
    rng = np.random.default_rng([1, seed])
    month, day = rng.integers(0, 12, n_rows), rng.integers(0, 21, n_rows)
    age = rng.integers(18, 80, n_rows)
    y = rng.logistic(size=n_rows) < of_date[month, day] + (age - 50) / 30 - 1
    return pd.DataFrame({"month": month, "day": np.where(day, day - 5, np.nan), "age": age}), y


@pytest.fixture(scope="module", params=["number", "text"])
def fitted(request):
    (X, y), (new, new_y) = calls(10_000, 0), calls(3_000, 1)
    new.loc[:3, "day"] = [2.5, 99, 2.0**24, -(2.0**30)]  # none is in any key
    if request.param == "text":
        X, new = (frame.assign(month="m" + frame.month.astype(str)) for frame in (X, new))
    return Ranker().fit(X, y), new, new_y


def test_the_dates_are_learnt_and_listed(fitted):
    ranker, new, y = fitted
    assert auc(y, ranker.rank(new).score) > 0.74
    (term,) = {term for term in ranker.formula().term if "day as a code" in term}
    table = ranker.effect(*term.split(" × "))
    assert table.size > 12 * 20 and table.std(axis=None).max() > 0.4


def test_a_file_a_record_and_a_query_give_the_same_scores(fitted, tmp_path):
    ranker, new, _ = fitted
    new, scores = new[:400], ranker.rank(new[:400]).score
    save(ranker, tmp_path / "model.json")
    assert load(tmp_path / "model.json").rank(new).score.equals(scores)
    assert np.allclose([*map(ranker.score_one, new.to_dict("records"))], scores, rtol=0, atol=1e-12)
    for database in (Database("sqlite", in_sqlite), Database("duckdb", in_duckdb)):
        assert np.allclose(database.score(ranker, new).score, scores, rtol=0, atol=1e-9)


def test_it_is_explained_and_revised(fitted, tmp_path):
    ranker, new, y = fitted
    assert np.allclose(ranker.explain(new).sum(axis=1), ranker.decision_function(new))
    assert "day as a code" in ranker.report(new, y)._repr_html_()
    assert "day" not in " ".join(ranker.revise(new, y, drop="day").formula().term)


def test_a_smooth_interaction_of_whole_numbers_is_no_code():
    X, _ = calls(10_000, 0)
    y = np.random.default_rng(2).logistic(size=10_000) < (X.month - 6) * (X.age - 50) / 60
    assert not Ranker().fit(X, y).formula().term.str.contains("code").any()


def test_a_training_row_that_can_have_no_key_is_learnt_as_it_is_scored():
    X, y = calls(6_000, 0)
    keyless = np.arange(6_000) % 5 == 0
    X.loc[keyless, "day"] = 2.0**25
    folds = (np.arange(6_000) % 12).astype(np.uint8)
    training = Training(Table.learn(X), 1.0 * (y | keyless), np.ones(6_000), folds)
    found = lookup_features(training, (0, 1))
    assert [feature.kind for feature, _ in found] == ["rate", "count"]
    for feature, bins in found:
        assert (bins[keyless] == feature.apply(training.table)[keyless]).all()
