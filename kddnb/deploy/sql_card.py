"""A card as the plain sum that a reviewer can read: a CASE for each column, a WHEN for each line.

It trusts the table's types. A level is written as text, which a database compares with a column of
whole numbers too.
"""

import numpy as np
import pandas as pd

from kddnb.additive.fitted import Model
from kddnb.additive.scorecard import Box, Scale, card_boxes, points_table
from kddnb.data.columns import Column
from kddnb.deploy.sql_dialects import Dialect


def _case(column: Column, box: Box, sql: Dialect) -> str:
    cell, feature, codes = f"t.{sql.name(column.name)}", box.pre_bins.feature, box.pre_bins.codes
    points = box.points[box.bins]  # by pre-bin
    if box.pre_bins.are_levels:
        tests = {"IS NULL": points[feature.bins[0]]}
        last = points[feature.bins[1 if column.presence else -1]]
        for b in [] if column.presence else range(1, feature.n_bins):
            if levels := [column.levels[k] for k in np.flatnonzero(feature.bins[1:-1] == b)]:
                tests[f"IN ({', '.join(map(sql.text, levels))})"] = points[b]
    else:
        tests, last = {"IS NULL": points[0]}, points[feature.n_bins - 1]
        met = dict(zip(codes.keys, points[feature.n_bins :][codes.bins[:-1] - 2])) if codes else {}
        tests |= {f"= {c!r}".removesuffix(".0"): met.get(c, points[0]) for c in feature.special}
        edges = column.show_all(feature.edges, 17)
        if column.kind == "date":
            edges = [f"'{pd.Timestamp(round(e * 86_400), unit='s')}'" for e in feature.edges]
        tests |= {f"<= {edge}": value for edge, value in zip(edges, points[1:])}
    lines = "".join(f"\n      WHEN {cell} {test} THEN {value}" for test, value in tests.items())
    return f"\n  + CASE{lines}\n      ELSE {last} END"


def card_sum(model: Model, sql: Dialect) -> str:
    """The total of a card's points, for a row of the table `t`."""
    cases = [_case(model.columns[j], box, sql) for j, box in card_boxes(model).items()]
    return f"{points_table(model, Scale())['points'][0]}{''.join(cases)}"
