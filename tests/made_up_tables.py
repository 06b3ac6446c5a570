"""Made-up tables that need every part of a scorecard, under names that try to be code."""

import numpy as np
import pandas as pd

NAMES = {
    "x": '=HYPERLINK("x")',
    "z": "$\\frac{$ {{ 7*7 }} %s ?",
    "shop": "<script>alert(1)</script>",
    "kind": "a\"; DROP TABLE t; -- 'b' \\",
    "day": "東京\nday",
}
LEVELS = ["'; DROP TABLE t; --", "</td><img src=x onerror=alert(1)>", "=1+1 $a_$ \\"]


def every_view(n_rows, seed=0):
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
    """`X` with gaps in every column, and unseen levels in those of text."""
    rng, X = np.random.default_rng(seed), X.copy()
    for name, cells in X.items():
        if not (cells.dtype.kind in "biufM" or pd.to_numeric(cells, "coerce").notna().mean() > 0.5):
            X[name] = cells.astype(object).mask(rng.random(len(X)) < 0.05, "never seen")
    return X.mask(rng.random(X.shape) < 0.05)
