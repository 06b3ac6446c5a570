"""What a model learns depends on its rows, and not on where they stood."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit

from kddnb import (
    AUCEnsembleClassifier,
    BoostedStumpsClassifier,
    Ranker,
    RebalancedClassifier,
    make_customers,
)
from kddnb.data.dataset import Dataset
from kddnb.data.folds import content_order
from kddnb.data.tables import Table


def rows(seed, n_rows=300):
    """Few distinct cells, so that most rows have copies with other labels, weights or groups."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "a": rng.choice([1.0, 2.5, np.nan], n_rows),
            "b": rng.choice(["u", "v", None], n_rows),
            "c": rng.normal(size=n_rows).round(seed % 3 * 2),
            "y": rng.choice(3, n_rows, p=[0.6, 0.3, 0.1]),
            "weight": rng.integers(1, 3, n_rows).astype(float),
            "group": rng.integers(0, n_rows // 2, n_rows),
        }
    )


def as_sample(frame, columns="abc", lean=False, grouped=True):
    table = Table.learn(frame[list(columns)], lean=lean)
    groups = pd.factorize(frame.group)[0] if grouped else None
    return Dataset(table, frame.y.to_numpy(), 3, frame.weight.to_numpy(), groups)


def contents(sample):
    cells = {c.name: sample.table.cells(j) for j, c in enumerate(sample.table.columns)}
    return pd.DataFrame(cells).sort_index(axis=1).assign(y=sample.y, weight=sample.weights)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_rows_and_columns_gives_one_sample_and_one_set_of_folds(seed, grouped):
    frame = rows(seed)
    plain = as_sample(frame, grouped=grouped)
    shuffled = as_sample(frame.sample(frac=1, random_state=1), "cab", lean=True, grouped=grouped)
    first, second = plain.in_content_order(), shuffled.in_content_order()
    assert contents(first).equals(contents(second))
    assert np.array_equal(first.groups, second.groups)
    assert sorted(first.places) == list(range(len(frame)))
    for (train, test), (_, expected) in zip(shuffled.folds(4), first.folds(4), strict=True):
        assert test.tolist() == sorted(second.places[expected])
        assert not grouped or not set(shuffled.groups[train]) & set(shuffled.groups[test])


def test_the_order_does_not_depend_on_units_names_or_constant_columns():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)), columns=list("abc"))
    y = (X.a > 1).to_numpy(int)
    changed = np.exp(X).set_axis(list("zyx"), axis=1).assign(same=1, empty=np.nan)
    expected = content_order(Table.learn(X), y)
    assert np.array_equal(content_order(Table.learn(changed), 1 - y), expected)


def test_a_wide_table_is_sorted_by_every_column_that_it_takes():
    X = np.zeros((150, 200))
    X[np.arange(150), np.arange(50, 200)] = 1
    ordered = [Z[content_order(Table.learn(Z))] for Z in (X, X[::-1])]
    assert np.array_equal(*ordered)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), GroupKFold(3), [(range(99), range(99, 140))]])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitter_or_a_list_still_speaks_of_the_callers_rows(cv):
    sample = as_sample(rows(0))
    sample.kept = np.arange(400) % 4 > 0
    ordered = sample.in_content_order()
    for expected, found in zip(sample.folds(cv), ordered.folds(cv), strict=True):
        assert [sorted(ordered.places[part]) for part in found] == [list(p) for p in expected]


FOREST = RandomForestClassifier(3, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        RebalancedClassifier(FOREST),
        RebalancedClassifier(BoostedStumpsClassifier(5), "up"),
        AUCEnsembleClassifier([FOREST, BoostedStumpsClassifier(5)], cv=2),
        BoostedStumpsClassifier(40, early_stopping=True, cv=2),
    ],
    ids=["down", "up", "ensemble", "stumps"],
)
def test_shuffled_rows_with_weights_and_groups_give_the_same_model(model):
    frame = rows(1).assign(weight=lambda table: table.weight.mask(table.index % 7 == 0, 0))
    fits = [
        clone(model).fit(table[["a", "c"]], table.y, table.weight, table.group)
        for table in (frame, frame.sample(frac=1, random_state=1))
    ]
    assert fits[0].predict_proba(frame) == pytest.approx(fits[1].predict_proba(frame), abs=1e-9)


def test_a_member_with_its_own_splitter_gets_the_rows_as_they_came():
    X = pd.DataFrame({"time": np.arange(200.0)})
    y = np.random.default_rng(0).random(200) < X.time / 400 + 0.2
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=TimeSeriesSplit(2))
    member = AUCEnsembleClassifier([("grid", search)], search=None).fit(X, y).estimators_
    assert member["grid"].best_score_ == search.fit(X, y).best_score_


def test_ranker_is_the_same_to_the_last_digit():
    made, rng = make_customers(3_000), np.random.default_rng(0)
    frame = made.data.assign(y=made.target, weight=rng.integers(0, 3, 3_000))
    frame["group"] = rng.integers(0, 2_000, 3_000)
    first, second = (
        Ranker().fit(table[made.data.columns], table.y, table.weight, table.group)
        for table in (frame, frame.sample(frac=1, random_state=1))
    )
    assert first.rank(frame).equals(second.rank(frame))
    assert first.importances_.equals(second.importances_)
