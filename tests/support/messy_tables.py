"""Small made-up related tables with ties, blanks, refunds, odd ids and fractions of a second."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kddnb.history.candidates import Schema, candidates, looked_up
from kddnb.history.declarations import Events, Lookup

START = pd.Timestamp("2024-01-01")


def messy_tables(seed=0, n_events=400, n_rows=60):
    """The rows, and plain tables by name. A sale takes its time from its receipt."""
    rng = np.random.default_rng(seed)

    def pick(options, n=n_events):
        return pd.Series(options).sample(n, replace=True, random_state=rng, ignore_index=True)

    moments = START + pd.to_timedelta(np.arange(80) // 2 * 86_400_000 + np.arange(80) % 2, "ms")
    rows = pd.DataFrame(
        {
            "at": pick(moments[20:], n_rows),
            "user": pick(["001", "002", "3", " 4", "99", None], n_rows),
            "shop": pick(["a", "A", "o'b", None], n_rows),
            "amount": pick([0.1, 7, np.nan], n_rows),
        }
    )
    tables = {
        "sales": pd.DataFrame(
            {
                "receipt": pick(range(82)),
                "user": pick([1, 2, 3, 4, np.nan]),
                "shop": pick(["a", "A", "o'b", "NULL"]),
                "item": pick([10, 11, 12, 13]),
                "amount": pick([0.1, 0.2, -0.3, 0.7, 1 / 3, 0, np.inf, np.nan]),
                "fraud": pick([0, 1, 1, np.nan]),
            }
        ),
        "receipts": pd.DataFrame({"receipt": range(80), "when": moments}),
        "items": pd.DataFrame(
            {"item": [10, 11, 12], "aisle": ["x", "y's", None], "kg": [1, 2.5, 4]}
        ),
        "users": pd.DataFrame(
            {"id": [1, 2, 3], "plan": ["basic", None, "gold"], "left": moments[[5, 50, 79]]}
        ),
    }
    return rows, tables


def with_roles(tables):
    return {
        "sales": Events(tables["sales"], "when", ["user", "shop"], delay={"fraud": "2D"}),
        "receipts": Lookup(tables["receipts"], "receipt"),
        "items": Lookup(tables["items"], "item"),
        "users": Lookup(tables["users"], "id", on="user"),
    }


def every_candidate(rows, tables):
    """The declarations of all that could be made of these tables."""
    schema = Schema(rows, "at", with_roles(tables), None)
    labels = pd.Series(rows.index % 2)
    tried, _ = candidates(schema, np.arange(len(rows)), labels, None, ["amount"])
    return replace(schema.database.related, features=(*looked_up(schema), *tried))
