"""What a release wrote still opens and scores the same."""

import gzip
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from databases import in_sqlite
from sklearn.base import clone
from sklearn.pipeline import Pipeline

import kddnb
from kddnb import Ranker, load, load_pickle, save

RELEASED = Path(__file__).parents[1] / "released"
RELEASES = ["711f4f3", "b2b026f"]
OUTPUTS = {
    release: json.loads((RELEASED / release / "outputs.json").read_bytes()) for release in RELEASES
}
PICKLES = {
    release: pickle.loads(
        gzip.decompress((RELEASED / release / "estimators.pickle.gz").read_bytes())
    )
    for release in RELEASES
}


@pytest.fixture
def unpickled(tmp_path):
    def opened(release, name):
        (path := tmp_path / "stored.pickle").write_bytes(PICKLES[release][name])
        return load_pickle(path)

    return opened


def assert_scores(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("model", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_model_file_gives_its_scores(model):
    rows = pd.read_csv(model.with_suffix(".csv"))
    assert_scores(load(model).rank(rows)["score"], rows["expected"])


def test_a_model_of_related_tables_gives_its_scores():
    tables = {path.stem: pd.read_csv(path) for path in (RELEASED / "related").glob("*.csv")}
    rows, ranker = tables.pop("format-3-shop"), load(RELEASED / "related/format-3-shop.json")
    assert_scores(ranker.rank(rows, tables=tables).score, rows.expected)


@pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")
@pytest.mark.parametrize(("log", "flags"), [("payments", "--since 2024-03-11"), ("purchases", "")])
def test_a_model_of_a_log_gives_its_scores_on_the_command_line(log, flags, monkeypatch):
    monkeypatch.chdir(RELEASED / "logs")
    printed = run(f"score format-2-{log}.json {log}.csv {flags} --no-rank --out -").stdout
    expected = pd.read_csv(f"format-2-{log}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::kddnb.DriftWarning")
@pytest.mark.parametrize(
    ("name", "opened"),
    [
        ("format-2-payments.json", load),
        ("payments.pickle", load_pickle),
        ("format-2-purchases.json", load),
    ],
)
def test_a_model_of_a_log_comes_to_carry_its_history(name, opened, monkeypatch):
    monkeypatch.chdir(RELEASED / "logs")
    kind = Path(name).stem.removeprefix("format-2-")
    log, rows = pd.read_csv(f"{kind}.csv"), pd.read_csv(f"format-2-{kind}.csv")
    rows = rows.merge(log) if kind == "payments" else rows.assign(date="2025-01-01")
    ranker = opened(name)
    assert_scores(ranker.rank(rows, tables={"log": log}).score, rows.score)
    live = ranker.live({"log": log}, since=rows[ranker.model_.related.time.path[0]].min())
    assert_scores([live.score_one(row) for row in rows.to_dict("records")], rows.score)
    in_sql = in_sqlite(ranker.to_sql("t"), rows, others={"log": log})
    np.testing.assert_allclose(in_sql.score, rows.score, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("release", "name"), [(release, n) for release in RELEASES for n in OUTPUTS[release]]
)
def test_a_pickle_gives_its_output_and_its_settings(release, name, unpickled):
    estimator, outputs = unpickled(release, name), OUTPUTS[release][name]
    rows = pd.read_csv(RELEASED / release / "rows.csv")[list(estimator.feature_names_in_)].head(12)
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(estimator.predict_proba(rows), outputs, rtol=0, atol=1e-12)
    else:
        output = estimator.transform(rows)
        output = pd.DataFrame(output.toarray() if hasattr(output, "toarray") else output)
        output = output.astype(object).where(output.notna(), None).to_numpy().tolist()
        for row, expected in zip(output, outputs, strict=True):
            assert row == pytest.approx(expected, abs=1e-12)
    again = pickle.loads(pickle.dumps(estimator))
    assert type(again) is type(estimator) is getattr(kddnb, type(again).__name__, Pipeline)
    assert repr(clone(again)) == repr(estimator)  # which lists every setting that is no default


def with_fields_of(old, new):
    """`new` without the fields that later formats have added."""
    if isinstance(old, dict):
        return {key: with_fields_of(value, new[key]) for key, value in old.items()}
    if old == [-1, 0, 0, 0] and new == 0:  # a leaf, as format 3 writes it
        return old
    if isinstance(old, list):
        return [with_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("kind", ["segments", "classes", "accurate"])
def test_a_ranker_is_whole_from_its_pickle_and_from_its_file(kind, tmp_path, unpickled):
    released = RELEASED / f"format-1-{kind}.json"
    for ranker in (unpickled("711f4f3", f"Ranker {kind}"), load(released)):
        save(ranker, tmp_path / "again.json")
        again = json.loads((tmp_path / "again.json").read_text())["model"]
        old = json.loads(released.read_text())["model"]
        for purified in ("importances", "strengths"):
            del old["profile"][purified]
        for model in (old, again):
            model["profile"]["spreads"].sort(key=lambda spread: spread["column"])
        assert with_fields_of(old, again) == old


@pytest.mark.parametrize("release", RELEASES)
def test_an_unfitted_ranker_keeps_its_settings(release, unpickled):
    ranker = unpickled(release, "Ranker unfitted")
    assert ranker.get_params() == Ranker("accurate", cv=3).get_params()
