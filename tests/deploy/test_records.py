"""`score_one` is the batch's score, with the batch's errors, and the ecosystem's ways in."""

import gc
import json
import os
import pickle
import subprocess
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up_tables import handmade_model, with_surprises
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

from kddnb import Ranker, load, make_customers
from kddnb.additive.fitting import PRESETS
from kddnb.data.columns import Column

RELEASED = sorted((Path(__file__).parents[1] / "released").glob("*.json"))
TRAIN = make_customers(2_000)
NEW = with_surprises(make_customers(150, 1).data)


def as_records(X):
    """Through JSON, and in every other row without the key of an empty `usage`."""
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    return [
        {name: cell for name, cell in row.items() if i % 2 or cell is not None or name != "usage"}
        | {"extra": [1]}
        for i, row in enumerate(json.loads(json.dumps(rows, default=str)))
    ]


def assert_same(ranker, X):
    scores = list(map(ranker.score_one, as_records(X)))
    assert {type(score) for score in scores} == {float}
    np.testing.assert_allclose(scores, ranker.rank(X).score, rtol=0, atol=1e-12)


@pytest.fixture(scope="module")
def ranker():
    return Ranker().fit(TRAIN.data, TRAIN.target)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset(preset):
    assert_same(Ranker(preset, pos_label=0).fit(TRAIN.data, TRAIN.target), NEW)


def test_several_classes():
    assert_same(Ranker(pos_label="upselling").fit(TRAIN.data, TRAIN.outcome), NEW)


def test_every_kind_of_feature():
    assert_same(*handmade_model())


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_model(path):
    assert_same(load(path), pd.read_csv(path.with_suffix(".csv")))


CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, True, 7, 7.0, -0.0, 0.1, 2**60 + 1, 10**400, np.inf, -np.inf),
    *(np.float32(0.1), np.float64(7), np.int64(7), np.int64(-(2**63)), np.True_, Decimal("7.0")),
    *("", " ", "7", "007", " 7.5\xa0", "1e999", "-inf", "TRUE", "nan", "n/a", "#DIV/0!", "e\u0301"),
    *("soon", "9,0", "10-20", "2009-12-25", "2009-12-25T10:00+05:30", "2009-02-30", b"7", [7], {}),
    *(date(2009, 12, 25), datetime(2009, 12, 25, 1, tzinfo=UTC), timedelta(2.5), time(9, 30)),
]


def outcome(read):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            found = repr(float(read()))
        except ValueError as error:
            found = str(error)
    return found, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    "column",
    [
        Column("x", "number", low=-3, high=90),
        Column("x", "number", has_words=True),
        Column("x", "date"),
        Column("x", "category", ["0.1", "2009-12-25", "7", "True", "nan", "é", str(2**60 + 1)]),
        Column("x", "empty"),
    ],
    ids=lambda column: column.kind,
)
def test_a_cell_gets_the_value_the_warning_or_the_error_of_a_batch(column):
    for cell in CELLS:
        cells = pd.Series([cell], dtype=object if type(cell) is int else None)
        assert outcome(lambda: column.read_one(cell)) == outcome(lambda: column.read(cells)[0])  # noqa: B023


@pytest.mark.parametrize("method", [Ranker.score_one, Ranker.reasons_one])
def test_an_absent_or_misspelt_key_is_refused(ranker, method):
    record = TRAIN.data.iloc[0].to_dict()

    def without(name):
        return {key: cell for key, cell in record.items() if key != name}

    assert method(ranker, without("usage")) == method(ranker, record | {"usage": None})
    for wrong, words in [
        (without("contract"), "'contract', which was never missing"),
        (without("contract") | {"Contract": "monthly"}, "but has 'Contract'"),
        (without("usage") | {"USAGE ": 3}, "but has 'USAGE '"),
        ({"customer": record}, "lacks the model's column"),
    ]:
        with pytest.raises(ValueError, match=words):
            method(ranker, wrong)


def test_what_is_no_record_is_refused(ranker):
    for wrong in ([{"tenure": 2}], NEW.head(1), '{"tenure": 2}', None):
        with pytest.raises(TypeError, match="A record is a dict"):
            ranker.score_one(wrong)
    with pytest.raises(NotFittedError):
        Ranker().score_one({"tenure": 2})
    assert ranker.score_one(NEW.iloc[0]) == ranker.score_one(as_records(NEW)[0])


def test_columns_may_be_numbered():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)))
    ranker = Ranker().fit(X, X[1] > 0)
    assert ranker.score_one({0: 1, 1: 2.0}) == ranker.score_one({"1": 2.0}) > 0.9


@pytest.mark.parametrize("direction", ["both", "up"])
def test_a_record_has_the_reasons_of_its_row(ranker, direction):
    batch = ranker.reasons(NEW.head(20), 4, direction)
    for record, (_, row) in zip(as_records(NEW), batch.iterrows()):
        assert ranker.reasons_one(record, 4, direction) == [reason for reason in row[:4] if reason]
        assert ranker.reasons(record, 4, direction).iloc[0].tolist() == row.tolist()


def test_many_threads_may_make_the_first_call_at_once():
    ranker = load(RELEASED[0].with_name("format-1-accurate.json"))
    rows = pd.read_csv(RELEASED[0].with_name("format-1-accurate.csv"))
    with ThreadPoolExecutor(8) as threads:
        scores = list(threads.map(ranker.score_one, as_records(rows) * 4))
    np.testing.assert_allclose(scores, [*rows["expected"]] * 4, rtol=0, atol=1e-12)


def test_scoring_leaves_nothing_behind_and_a_refit_is_seen():
    X = pd.DataFrame({"x": np.arange(300)})
    ranker = Ranker().fit(X, X.x > 200)
    size = len(pickle.dumps(ranker))
    assert ranker.score_one({"x": 290}) > 0.9 and len(pickle.dumps(ranker)) == size
    old = weakref.ref(ranker.model_)
    assert ranker.fit(X, X.x < 100).score_one({"x": 290}) < 0.1
    gc.collect()
    assert old() is None


def test_a_loaded_model_compiles_nothing_but_the_walk_down_its_trees(tmp_path):
    script = """
import sys, kddnb, numba.core.event as event
for path in sys.argv[1:]:
    with event.install_recorder("numba:compile") as compiled:
        ranker = kddnb.load(path)
        assert 0 < ranker.score_one(dict.fromkeys(ranker.model_.inputs)) < 1
    assert ranker.preset == "accurate" or not compiled.buffer
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, *RELEASED], env=env, check=True)


def test_feature_importances_are_shares_in_the_order_of_the_columns():
    X = TRAIN.data
    ranker = Ranker(drop="tenure").fit(X, TRAIN.target)
    shares = pd.Series(ranker.feature_importances_, X.columns)
    assert shares.sum() == pytest.approx(1) and shares["tenure"] == 0
    assert shares.idxmax() == ranker.importances_.idxmax()
    assert Ranker().fit(np.ones((200, 2)), np.arange(200) % 2).feature_importances_.tolist() == [
        0,
        0,
    ]
    assert not hasattr(Ranker(), "feature_importances_")


def test_scikit_learns_selectors_find_the_columns_that_matter():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1_000, 5)), columns=[*"abcde"])
    y = rng.logistic(size=1_000) < 2 * X.b - 2 * X.e
    X = X.mask(rng.random(X.shape) < 0.05)
    assert RFE(Ranker(), n_features_to_select=2).fit(X, y).get_feature_names_out().tolist() == [
        *"be"
    ]
    worded = X.assign(b=np.where(X.b > 0, "high", "low"))
    selector = SelectFromModel(Ranker()).set_output(transform="pandas")
    assert list(selector.fit_transform(worded, y)) == [*"be"]
