"""The model tree's size limits and its ways to prune, and the safeguard of its LogitBoost."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from kddnb import LogisticModelTreeClassifier, LogitBoostClassifier, make_customers

CUSTOMERS = make_customers(2000)
X = CUSTOMERS.data[["contract", "bill", "tenure", "usage"]]


def halves(first):
    one, other = np.flatnonzero(first), np.flatnonzero(~first)
    return [(one, other), (other, one)]


def sizes(model):
    return [leaf.class_weights.sum() for leaf in model.tree_.leaves()]


@pytest.mark.parametrize(("n_classes", "seed"), [(2, 51), (3, 80)])
def test_no_iteration_raises_the_training_loss(n_classes, seed):
    wild = np.random.default_rng(seed).lognormal(sigma=2, size=(20, 3)).round(1)
    y = wild[:, :n_classes].argmax(axis=1)
    fits = [LogitBoostClassifier(n).fit(wild, y) for n in range(15, 41, 5)]
    assert (np.diff([log_loss(y, model.predict_proba(wild)) for model in fits]) < 1e-9).all()


@pytest.mark.parametrize(
    "settings", [{}, {"prune": "auc"}, {"prune": "auc", "regrow": True}], ids=str
)
def test_pruning_counts_a_weight_as_repeated_rows(settings):
    y = CUSTOMERS.outcome
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    first = np.arange(len(y)) % 2 == 0
    model = LogisticModelTreeClassifier(n_iter=3, min_samples_leaf=200, **settings)
    weighted = model.set_params(cv=halves(first)).fit(X, y, sample_weight=weights).predict_proba(X)
    assert model.n_leaves_ > 1
    model.set_params(cv=halves(first.repeat(weights)))
    model.fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    np.testing.assert_allclose(weighted, model.predict_proba(X), atol=1e-7)


def test_a_leaf_size_may_be_a_fraction():
    by_share, by_count = (
        LogisticModelTreeClassifier(n_iter=1, prune=False, min_samples_leaf=size).fit(
            X, CUSTOMERS.target
        )
        for size in (0.23, 460)
    )
    assert sizes(by_share) == sizes(by_count)
    assert 460 <= min(sizes(by_share)) < len(X)


def test_only_shrinking_splits_smaller_nodes_than_the_paper():
    def leaf_sizes(**settings):
        model = LogisticModelTreeClassifier(n_iter=1, **settings)
        return sizes(model.fit(X, CUSTOMERS.target))

    assert leaf_sizes(prune=False) == leaf_sizes(prune=False, min_samples_split=0.23)
    assert leaf_sizes() == leaf_sizes(min_samples_split=0.15) != leaf_sizes(min_samples_split=0.23)


def test_the_depth_may_be_unlimited():
    x = np.arange(600)
    model = LogisticModelTreeClassifier("entropy", 1, 30, prune=False)
    assert model.fit(x[:, None], x // 20 % 2).depth_ == 12
    assert model.set_params(max_depth=None).fit(x[:, None], x // 20 % 2).n_leaves_ == 30


def test_shrinking_does_not_regrow():
    with pytest.raises(ValueError, match="regrow=True needs prune="):
        LogisticModelTreeClassifier(regrow=True).fit(X, CUSTOMERS.target)


def test_a_split_of_missing_values_from_values_says_so_in_any_node():
    table = pd.DataFrame(
        {"group": np.repeat(["a", "b", "b"], [200, 40, 40]), "x": [9] * 200 + [1, np.nan] * 40}
    )
    table.loc[:99, "x"] = np.nan
    y = (table["group"] == "b") & table["x"].isna()
    model = LogisticModelTreeClassifier(n_iter=1, prune=False).fit(table, y)
    assert "        x is present: 40 rows" in str(model)
