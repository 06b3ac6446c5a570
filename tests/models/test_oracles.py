"""The papers' estimators give what the programs behind the papers give."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kddnb import BoostedStumpsClassifier, LogisticModelTreeClassifier, LogitBoostClassifier

ORACLES = Path(__file__).with_name("oracles")


def oracle(name, prefix):
    table = pd.read_csv(ORACLES / f"{name}.csv")
    outputs = table.filter(regex=f"^{prefix}")
    return table.drop(columns=["label", *outputs]), table.label, outputs.to_numpy()


def test_stumps_match_icsiboost():
    X, y, votes = oracle("stumps-3-classes-25-rounds", "votes_")
    model = BoostedStumpsClassifier(25).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), votes, rtol=0, atol=1e-6)
    np.testing.assert_allclose(model.posteriors(X), 1 / (1 + np.exp(-2 * votes)), atol=1e-6)


@pytest.mark.parametrize(("classes", "n_iter"), [(2, 10), (3, 25)])
def test_logitboost_and_a_tree_of_one_node_match_weka(classes, n_iter):
    X, y, p = oracle(f"logitboost-{classes}-classes-{n_iter}-iterations", "p_")
    for model in (
        LogitBoostClassifier(n_iter),
        LogisticModelTreeClassifier(n_iter=n_iter, max_depth=0),
    ):
        np.testing.assert_allclose(model.fit(X, y).predict_proba(X), p, rtol=0, atol=1e-6)
