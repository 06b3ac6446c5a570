"""Made-up tables that need every part of a scorecard, under names that try to be code."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from kddnb import Ranker
from kddnb.additive.fitted import learn_profile
from kddnb.additive.model import AdditiveModel, BinnedFeature, Effect, Tree
from kddnb.data.dataset import Dataset
from kddnb.data.tables import Table

NAMES = {
    "x": '=HYPERLINK("x")',
    "z": "$\\frac{$ {{ 7*7 }} %s ?",
    "shop": "<script>alert(1)</script>",
    "kind": "a\"; DROP TABLE t; -- 'b' \\",
    "day": "東京\nday",
}
LEVELS = ["'; DROP TABLE t; --", "</td><img src=x onerror=alert(1)>", "=1+1 $a_$ \\"]


def every_feature(n_rows, seed=0):
    """A table whose model has dates, codes, pair lookups, grids and segments; and its labels."""
    rng = np.random.default_rng(seed)

    def gappy(cells):
        return pd.Series(cells).mask(rng.random(n_rows) < 0.08)

    hours = pd.to_timedelta(rng.integers(0, 24 * 800, n_rows), "h")
    X = pd.DataFrame(
        {
            "x": gappy(rng.integers(-4, 5, n_rows) / 2),
            "z": rng.normal(size=n_rows),
            "code": gappy(rng.integers(0, 200, n_rows) / 100),
            "day": gappy(pd.Timestamp("1999-06-01") + hours),
            "shop": gappy([f"s'{i}" for i in rng.integers(0, 40, n_rows)]),
            "kind": gappy(rng.choice(LEVELS, n_rows)),
            "nothing": np.nan,
        }
    )
    shop, x, day = X["shop"].str[2:].astype(float).fillna(1), X["x"].fillna(1), X["day"].dt
    odds = 1.5 * np.sin(X["code"].fillna(1) * 240) + x * (0.5 + 0.6 * X["z"]) + X["z"]
    odds += 1.5 * (day.day_of_week > 4) + (day.month == 2) + (day.hour < 6)
    odds += np.sin(shop * 2.4) * np.where(X["kind"] == LEVELS[0], 2, -1)
    odds = odds * np.where(X["kind"] == LEVELS[1], 0.15, 1.5) - 1.5
    return X.rename(columns=NAMES), np.where(rng.logistic(size=n_rows) < odds, "yes", "no")


def with_surprises(X, seed=0):
    """`X` with missing values in every column, and unseen levels in those of text."""
    rng, X = np.random.default_rng(seed), X.copy()
    for name, cells in X.items():
        if not (cells.dtype.kind in "biufM" or pd.to_numeric(cells, "coerce").notna().mean() > 0.5):
            X[name] = cells.astype(object).mask(rng.random(len(X)) < 0.05, "never seen")
    return X.mask(rng.random(X.shape) < 0.05)


@cache
def handmade_model():
    """A `Ranker` with every kind of view, written by hand, and rows that meet its thresholds."""
    rng, size = np.random.default_rng(0), 300
    days = pd.Timestamp("2009-01-01") + pd.to_timedelta(rng.integers(0, 9, (2, size)).ravel(), "D")
    X = pd.DataFrame(
        {
            "debt": rng.choice([-1, 0, 0.3, 1, 3, 6, 999], size),
            "income": rng.choice([-2, 0, 2, 3, 10], size),
            NAMES["day"]: days[:size],
            "paid": days[size:],
            NAMES["kind"]: rng.choice(LEVELS, size),
            "plan": rng.choice(["a", "b"], size),
        }
    )
    X = X.mask(rng.random(X.shape) < 0.1)
    features = [
        BinnedFeature("ratio", (0, 1), 5, np.array([-0.5, 0.1, 2])),
        BinnedFeature("difference", (0, 1), 4, np.array([-2.0, 3])),
        BinnedFeature("difference", (3, 2), 4, np.array([-1.0, 2])),
        BinnedFeature("value", (0,), 4, np.array([0.3, 3]), special=(-1.0, 999.0)),
        BinnedFeature("special", (0,), 4, keys=np.array([-1.0, 999]), bins=np.uint8([2, 3, 1])),
        BinnedFeature("rate", (1,), 4, keys=np.array([0, 3, np.inf]), bins=np.uint8([1, 2, 3, 0])),
        BinnedFeature("level", (4,), 5, bins=np.uint8([4, 1, 2, 3, 0])),
        BinnedFeature("rate", (4, 5), 4, keys=np.array([1.0, 5, 10]), bins=np.uint8([1, 2, 3, 0])),
        *(BinnedFeature(part, (2,), 3, np.array([2.5])) for part in ("weekday", "month", "hour")),
    ]
    effects = [
        Effect(
            (v,),
            [np.arange(feature.n_bins, dtype=np.uint8)],
            rng.normal(0, 0.4, (feature.n_bins, 1)),
        )
        for v, feature in enumerate(features)
    ]
    merges = [np.uint8([0, 1, 1, 2]), np.uint8([0, 0, 1, 1, 0])]
    effects.append(Effect((3, 6), merges, rng.normal(0, 0.4, (3, 2))))
    segments = Tree(np.int32([[0, 2, 1, 1], [-1, 0, 0, 0], [-1, 0, 0, 0]]), rng.normal(size=3))
    card = AdditiveModel(
        features, effects, segments, rng.uniform(0.5, 2, (3, len(effects))), np.ones((3, 2))
    )
    model = replace(Ranker().fit(X, X.index % 2).model_, columns=Table.learn(X).columns)
    profile = learn_profile(
        Dataset(Table.read(X, model.columns), X.index % 2, 2, np.ones(size)), card, list(range(6))
    )
    return Ranker.from_model(replace(model, by_class=[card], profile=profile, shifts=None)), X


def loans(n_rows, seed):
    """Made-up applicants, whose `region` is for the breakdown alone; and who defaulted."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(0, 8, n_rows)),
            "years": rng.choice([0, 1, 2, 3, 4, 999], n_rows),
            "job": rng.choice(["office", "sales", "a job whose name is very long"], n_rows),
            "region": rng.choice(["north", "south", None], n_rows),
        }
    )
    odds = X.debt.fillna(6) * np.where(X.job == "sales", 0.7, 0.2) - X.years.replace(999, -2) / 2
    return X, pd.Series(rng.logistic(size=n_rows) < odds - 2, name="default")
