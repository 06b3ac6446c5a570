"""What a release wrote still opens and scores the same, and what it named still imports."""

import gzip
import json
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kddnb import Ranker, load, save

RELEASED = Path(__file__).parent / "released"
FIRST = RELEASED / "711f4f3"
NAMES = json.loads((FIRST / "names.json").read_text(encoding="utf-8"))
OUTPUTS = json.loads((FIRST / "outputs.json").read_text(encoding="utf-8"))
PICKLES = pickle.loads(gzip.decompress((FIRST / "estimators.pickle.gz").read_bytes()))
pytestmark = pytest.mark.filterwarnings("ignore::kddnb.data.columns.DataWarning")


@pytest.mark.parametrize("model", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_model_file_gives_its_scores(model):
    rows = pd.read_csv(model.with_suffix(".csv"))
    scores = load(model).rank(rows)["score"]
    np.testing.assert_allclose(scores, rows["expected"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_pickle_gives_its_output_and_its_settings(name):
    estimator = pickle.loads(PICKLES[name])
    rows = pd.read_csv(FIRST / "rows.csv")[list(estimator.feature_names_in_)].head(12)
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(estimator.predict_proba(rows), OUTPUTS[name], rtol=0, atol=1e-12)
    else:
        output = estimator.transform(rows)
        output = pd.DataFrame(output.toarray() if hasattr(output, "toarray") else output)
        output = output.astype(object).where(output.notna(), None).to_numpy().tolist()
        for row, expected in zip(output, OUTPUTS[name], strict=True):
            assert row == pytest.approx(expected, abs=1e-12)
    assert type(estimator)(**estimator.get_params(deep=False)).get_params(deep=False)


def with_fields_of(old, new):
    """`new` without the fields that later formats have added."""
    if isinstance(old, dict):
        return {key: with_fields_of(own, new[key]) for key, own in old.items()}
    if isinstance(old, list):
        return [with_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("kind", ["segments", "classes", "accurate"])
def test_a_ranker_is_whole_from_its_pickle_and_from_its_file(kind, tmp_path):
    released = RELEASED / f"format-1-{kind}.json"
    for ranker in (pickle.loads(PICKLES[f"Ranker {kind}"]), load(released)):
        save(ranker, tmp_path / "again.json")
        again = json.loads((tmp_path / "again.json").read_text())["model"]
        old = json.loads(released.read_text())["model"]
        assert with_fields_of(old, again) == old


def test_an_unfitted_ranker_keeps_its_settings():
    ranker = pickle.loads(PICKLES["Ranker unfitted"])
    assert ranker.get_params() == Ranker("accurate", cv=3).get_params()


@pytest.mark.parametrize("path", NAMES)
def test_a_module_still_has_its_names(path):
    module = import_module(path)
    assert [name for name in NAMES[path] if not hasattr(module, name)] == []


def test_a_model_is_still_taken_as_scorer():
    from kddnb.ranking.scoring import model_kinds
    from kddnb.results.scorer import Scorer

    model = load(RELEASED / "format-1.json").model_
    scorer = Scorer(model.columns, model.cards, model.positive, model.profile, {}, 1)
    assert model_kinds(scorer=scorer) == model_kinds(model) != {}
