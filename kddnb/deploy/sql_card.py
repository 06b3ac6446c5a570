"""A card as the plain sum that a reviewer can read: a CASE for each column, a WHEN for each line.

It trusts the table's types. A level is written as text, which a database compares with a column of
whole numbers too.
"""

import numpy as np

from kddnb.additive.fitted import Model
from kddnb.additive.scorecard import Box, Scale, card_boxes, points_table
from kddnb.data.columns import Column
from kddnb.deploy.sql_dialects import Dialect


def _case(column: Column, box: Box, sql: Dialect) -> str:
    cell, feature, codes = f"t.{sql.name(column.name)}", box.pre_bins.feature, box.pre_bins.codes
    points = box.points[box.bins]  # by pre-bin

    if box.pre_bins.are_levels:
        tests, last = (
            {"IS NULL": points[feature.bins[0]]},
            points[feature.bins[int(column.presence) or -1]],
        )
        for b in range(1, feature.n_bins * (not column.presence)):
            if levels := [column.levels[k] for k in np.flatnonzero(feature.bins[1:-1] == b)]:
                tests[f"IN ({', '.join(map(sql.text, levels))})"] = points[b]
    else:
        tests, last = {"IS NULL": points[0]}, points[feature.n_bins - 1]
        for code in feature.special:
            met = codes.bins[:-1][codes.keys == code] if codes else []
            tests[f"= {code!r}".removesuffix(".0")] = points[
                feature.n_bins - 2 + met[0] if len(met) else 0
            ]
        edges = column.show_all(feature.edges, 17)
        if column.kind == "date":
            edges = [
                f"'{np.datetime64(round(e * 86_400), 's')}'".replace("T", " ")
                for e in feature.edges
            ]
        tests |= {f"<= {edge}": value for edge, value in zip(edges, points[1:])}
    lines = "".join(f"\n      WHEN {cell} {test} THEN {value}" for test, value in tests.items())
    return f"\n  + CASE{lines}\n      ELSE {last} END"


def card_sum(model: Model, sql: Dialect) -> str:
    """The total of a card's points, for a row of the table `t`."""
    cases = [_case(model.columns[j], box, sql) for j, box in card_boxes(model).items()]
    return f"{points_table(model, Scale())['points'][0]}{''.join(cases)}"
