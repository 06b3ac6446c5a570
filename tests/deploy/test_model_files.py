"""Model files come back whole, refuse damage, and never replace a good file with a partial one."""

import json
import os
import subprocess
import sys
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

from kddnb import BoostedStumpsClassifier, Ranker, load, save
from kddnb.deploy.model_file import checksum


def every_kind_of_column(n_rows, seed=0):
    """A made-up table that needs dates, codes, pairs of categories, grids and trees."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(-4, 5, n_rows) / 2),
            "z": rng.integers(-4, 5, n_rows) / 2,
            "code": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 400, n_rows)),
            "day": pd.Timestamp("2009-01-01") + pd.to_timedelta(rng.integers(0, 60, n_rows), "D"),
            "shop": [f"s{i}" for i in rng.integers(0, 40, n_rows)],
            "kind": rng.choice(["a", "é", "'c'"], n_rows),
            "nothing": np.nan,
        }
    )
    shop, x = X["shop"].str[1:].astype(int), X["x"].fillna(1)
    odds = -1.5 + 1.5 * np.sin(X["code"].fillna(1) * 2.4) + 1.5 * (X["day"].dt.day_of_week > 4)
    odds += np.sin(shop * 2.4) * np.where(X["kind"] == "a", 2, -1) + x * (0.5 + 0.6 * X["z"])
    return X, np.where(rng.logistic(size=n_rows) < odds, "yes", "no")


@pytest.fixture(scope="module")
def fitted():
    X, y = every_kind_of_column(6000)
    return Ranker("accurate").fit(X, y), every_kind_of_column(200, seed=1)[0]


@pytest.fixture
def path(fitted, tmp_path):
    save(fitted[0], tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_loaded_model_scores_explains_and_saves_as_before(fitted, path):
    ranker, X = fitted
    features = {
        (feature.kind, len(feature.columns), len(feature.keys) > 0)
        for feature in ranker.model_.additive.features
    }
    assert {("weekday", 1, False), ("rate", 1, True), ("rate", 2, True)} <= features
    assert ranker.model_.additive.trees
    loaded, before = load(path), path.read_bytes()
    assert loaded.rank(X).equals(ranker.rank(X))
    assert loaded.explain(X).equals(ranker.explain(X))
    assert loaded.segments_.equals(ranker.segments_)
    assert loaded.get_params() == ranker.get_params()
    save(loaded, path)
    assert path.read_bytes() == before


def test_a_new_process_gives_the_same_scores(fitted, path):
    ranker, X = fitted
    X.to_pickle(path.with_name("rows.pkl"))
    program = (
        "import sys, kddnb, pandas\n"
        "print(kddnb.load(sys.argv[1]).rank(pandas.read_pickle(sys.argv[2]))['score'].tolist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program, path, path.with_name("rows.pkl")]
    )
    assert json.loads(printed) == ranker.rank(X)["score"].tolist()


@pytest.mark.parametrize(
    "labels",
    [["stay", "churn"], [-1, 1], [0.0, 1.0], [False, True], ["a", "b", "c"], np.int8([3, 4])],
    ids=str,
)
@pytest.mark.parametrize("wrap", [np.asarray, pd.Series])
def test_labels_keep_their_type(labels, wrap, tmp_path):
    X, y = np.tile(np.arange(len(labels)), 30)[:, None], wrap(np.tile(labels, 30))
    ranker = Ranker(cv=KFold(3), categorical=np.array([0]), pos_label=labels[0]).fit(X, y)
    save(ranker, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == y.tolist()
    assert loaded.classes_.dtype == ranker.classes_.dtype
    assert loaded.rank(X).equals(ranker.rank(X))


def test_a_model_with_nothing_to_learn_comes_back(tmp_path):
    X = pd.DataFrame({"x": np.ones(100)})
    save(Ranker("accurate").fit(X, np.arange(100) < 10), tmp_path / "model.json")
    assert load(tmp_path / "model.json").rank(X)["score"].tolist() == pytest.approx(
        [0.1] * 100, abs=0.01
    )


def places(data, here=()):
    """Paths to the members of a JSON value, with only the ends of each list."""
    if isinstance(data, dict):
        keys = list(data)
    else:
        keys = sorted({0, len(data) - 1}) if isinstance(data, list) and data else []
    for key in keys:
        yield (*here, key)
        yield from places(data[key], (*here, key))


def altered_models(document, part, path):
    """Each field of `part` spoilt in three ways: its place, and what loads (None if refused)."""
    for place in list(places(part)):
        holder = reduce(getitem, place[:-1], part)
        original = holder[place[-1]]
        for value in (-2, 10**6, "1"):
            holder[place[-1]] = value
            path.write_text(json.dumps(document | {"checksum": checksum(document["model"])}))
            try:
                loaded = load(path)
            except ValueError as error:
                assert "is damaged" in str(error)
                loaded = None
            yield place, loaded
        holder[place[-1]] = original


def test_any_altered_field_is_refused_or_still_scores(fitted, path):
    document, refused = json.loads(path.read_text()), 0
    card = document["model"]["scorecards"][0]
    card["trees"], X = card["trees"][:1], fitted[1].head(20)
    card["effects"] = [card["effects"][0], card["effects"][-1]]
    card["weights"] = [row[:2] for row in card["weights"]]
    for place, loaded in altered_models(document, card, path):
        refused += loaded is None
        if loaded is not None:
            assert not {"bins", "columns", "merges"} & set(place[:3]) or place[0] == "views"
            assert np.isfinite(loaded.decision_function(X)).all()
    assert refused > 100


@pytest.mark.parametrize(
    "content", [b"", b"[1]", b"\x80\x04pickle", b'{"format": "other"}', b"[" * 10**5], ids=len
)
def test_a_foreign_file_is_named(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ValueError, match="other is not a kddnb model file"):
        load(tmp_path / "other")


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file(fitted, path, error, monkeypatch):
    def fail(_):
        raise error

    path.write_text(old := '{"format": "kddnb-ranker"}')
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        save(fitted[0], path)
    assert path.read_text() == old
    assert list(path.parent.iterdir()) == [path]


def test_what_cannot_be_saved_says_why(path):
    ranker = load(path)
    ranker.metadata_["when"] = pd.Timestamp("2009-12-25")
    with pytest.raises(ValueError, match="2009-12-25.*is not text"):
        save(ranker, path)
    with pytest.raises(NotFittedError):
        save(Ranker(), path)
    with pytest.raises(TypeError, match="takes a Ranker"):
        save(BoostedStumpsClassifier(), path)


def test_an_altered_profile_is_refused_or_still_reads(tmp_path):
    X, y = every_kind_of_column(400)
    X, path, refused = X[["x", "kind"]], tmp_path / "model.json", 0
    save(Ranker().fit(X, y), path)
    document = json.loads(path.read_text())
    profile = document["model"]["profile"]
    for _, loaded in altered_models(document, profile, path):
        refused += loaded is None
        assert loaded is None or len(loaded.drift(X)) == len(profile["spreads"])
    assert refused > 40
