"""The steps of a query that take each row from its cells to its bins.

A database tries a CASE's branches in turn, so a long one is split in two levels. SQLite refuses
expressions over 1,000 deep and joins of over 64 tables, so long sums are bracketed and joins are
batched. Each step ends in the dialect's `fence`, or the database would paste it into the next and
compute a cell once for every mention. A long lookup is a table of constants that is joined.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from kddnb.additive.model import LOOKUPS, OPERATORS, BinnedFeature, key_cells
from kddnb.data.columns import Column
from kddnb.deploy.sql_cells import (
    blanks,
    date_value,
    level_keys,
    read_cell,
    read_date,
    sql_key,
    trimmed_text,
)
from kddnb.deploy.sql_dialects import Dialect


def _stairs(value: str, limits: Sequence[str], results: Sequence[str]) -> str:
    """`results[i]` for the first limit that `value` does not exceed, else the last result."""
    steps = [(limit, a) for limit, a, b in zip(limits, results, results[1:]) if a != b]
    steps.append(("", results[-1]))
    if len(steps) > 33:
        runs = [steps[start : start + 16] for start in range(0, len(steps), 16)]
        steps = [(run[-1][0], _stairs(value, *zip(*run))) for run in runs]
    branches = "".join(f"WHEN {value} <= {limit} THEN {result} " for limit, result in steps[:-1])
    return f"CASE {branches}ELSE {steps[-1][1]} END" if branches else steps[-1][1]


def by_bin(name: str, results: Sequence[str]) -> str:
    """The one of `results` whose position is in the column `name`."""
    return _stairs(name, [str(limit) for limit in range(len(results))], results)


def sql_sum(terms: Sequence[str]) -> str:
    """The sum of any number of terms."""
    if len(terms) > 50:
        runs = [terms[start : start + 50] for start in range(0, len(terms), 50)]
        return sql_sum([f"({sql_sum(run)})" for run in runs])
    return "\n    + ".join(terms) or "0"


@dataclass
class Query:
    """The steps of a query so far."""

    sql: Dialect
    carried: list[str]  # the names that every step passes on
    steps: list[str] = field(default_factory=list)
    last: str = ""

    def select(self, name: str, items: list[str], source: str) -> None:
        """Add a step that takes `items` from any `source`."""
        self.last = f"kddnb_{name}"
        listed = ",\n  ".join(items)
        self.steps.append(f"{self.last} AS (SELECT\n  {listed}\nFROM {source}{self.sql.fence})")

    def step(self, name: str, values: dict[str, str]) -> None:
        """Add a step that holds only the carried names and `values`."""
        self.select(name, [*self.carried, *_named(values)], self.last)

    def extend(self, name: str, values: dict[str, str], joins: str = "") -> None:
        """Add a step that holds all of the last one, and `values` if there are any."""
        if values:
            self.select(name, [f"{self.last}.*", *_named(values)], self.last + joins)


def _named(values: dict[str, str]) -> list[str]:
    return [f"{value} AS {alias}" for alias, value in values.items()]


_SHORT = 64  # keys


class Bins:
    """Writes the steps that some features need, and then any choice by a binned feature's bin."""

    def __init__(self, features: list[BinnedFeature], columns: list[Column], sql: Dialect) -> None:
        self.columns, self.sql = columns, sql
        self.used = {
            j: columns[j] for j in sorted({j for feature in features for j in feature.columns})
        }
        self.levels = {j: level_keys(c, sql) for j, c in self.used.items() if c.kind == "category"}
        long = [
            v for v in features if v.kind in LOOKUPS and (len(v.bins) > _SHORT or v.columns[1:])
        ]
        self.joined = {feature: f"found{i}" for i, feature in enumerate(long if sql.values else [])}
        self.numbers = {
            feature: self._number(feature) for feature in features if feature.kind not in LOOKUPS
        }
        worked = dict.fromkeys(value for value in self.numbers.values() if not value.isalnum())
        self.worked_out = {value: f"number{i}" for i, value in enumerate(worked)}

    def start(self, query: Query, table: str, others: dict[str, str]) -> None:
        """Add the first steps, which read the cells of `table` and take `others` from it."""
        cells, dates = dict(others), {}
        for j, column in self.used.items():
            if column.kind == "date":
                cells[f"text{j}"] = trimmed_text(column, self.sql)
                dates[f"c{j}"] = read_date(column, f"text{j}", self.sql)
            else:
                cells[f"c{j}"] = read_cell(column, self.sql)
        beside = f" CROSS JOIN {blanks(self.sql)}" if "blanks" in self.sql.trim else ""
        query.select("cells", _named(cells or {"unused": "0"}), f"{table} AS t{beside}")
        query.extend("dates", dates)
        query.extend("numbers", {alias: value for value, alias in self.worked_out.items()})
        self._join(query)

    def choose(self, feature: BinnedFeature, results: Sequence[str]) -> str:
        """The one of `results` that belongs to the row's bin in `feature`."""
        if feature in self.joined:
            return by_bin(self.joined[feature], results)
        if feature.kind in LOOKUPS:
            return self._listed(feature, results)
        value = self.worked_out.get(self.numbers[feature], self.numbers[feature])
        missing = f"{value} IS NULL"
        if feature.special:
            missing += f" OR {value} IN ({', '.join(map(self.sql.exact, feature.special))})"
        stairs = _stairs(value, [*map(self.sql.exact, feature.edges)], results[1:])
        return f"CASE WHEN {missing} THEN {results[0]} ELSE {stairs} END"

    def _number(self, feature: BinnedFeature) -> str:
        """What the thresholds of `feature` cut."""
        cells = [
            date_value(f"c{j}", feature.kind, self.sql)
            if self.columns[j].kind == "date"
            else f"c{j}"
            for j in feature.columns
        ]
        if feature.kind not in OPERATORS:
            return cells[0]
        return {"ratio": "{} / NULLIF({}, 0)", "difference": "{} - {}"}[feature.kind].format(*cells)

    def _cells(self, feature: BinnedFeature) -> list[str]:
        """What the keys of a lookup are compared with."""
        missing = sql_key(np.nan, self.sql)
        return [
            f"c{j}" if j in self.levels else f"COALESCE(c{j}, {missing})" for j in feature.columns
        ]

    def _keys(self, feature: BinnedFeature) -> list[tuple[str, int]]:
        """Each spelling of each key of a lookup, with that key's position."""
        spelt = [
            [
                self.levels[j][cell] if j in self.levels else [sql_key(cell, self.sql)]
                for cell in keys
            ]
            for j, keys in zip(feature.columns, key_cells(feature, self.columns))
        ]
        spellings = enumerate(product(*parts) for parts in zip(*spelt))
        return [(", ".join(key), place) for place, keys in spellings for key in keys]

    def _listed(self, feature: BinnedFeature, results: Sequence[str]) -> str:
        row = "({})" if len(feature.columns) > 1 else "{}"
        cell, unseen = row.format(", ".join(self._cells(feature))), results[feature.bins[-1]]
        lists = defaultdict(list)
        for key, place in self._keys(feature):
            if (result := results[feature.bins[place]]) != unseen:
                lists[result].append(row.format(key))
        branches = [f"WHEN {cell} IN ({', '.join(keys)}) THEN {r}" for r, keys in lists.items()]
        return f"CASE {' '.join(branches)} ELSE {unseen} END" if branches else unseen

    def _table(self, query: Query, name: str, features: list[BinnedFeature]) -> str:
        """Add the table of the keys that `features` share, and return its join."""
        keys = [f"key{j}" for j in features[0].columns]
        names = ", ".join([*keys, *(self.joined[feature] for feature in features)])
        rows = [
            f"({key}, {', '.join(str(feature.bins[place]) for feature in features)})"
            for key, place in self._keys(features[0])
        ]
        lines = ",\n  ".join(", ".join(rows[start : start + 8]) for start in range(0, len(rows), 8))
        query.steps.append(f"{name}({names}) AS ({str(self.sql.values).format(lines, names)})")
        equal = [f"{name}.{key} = {cell}" for key, cell in zip(keys, self._cells(features[0]))]
        return f"\nLEFT JOIN {name} ON {' AND '.join(equal)}"

    def _join(self, query: Query) -> None:
        sharing = defaultdict(list)
        for feature in self.joined:
            sharing[feature.columns, feature.keys.tobytes()].append(feature)
        tables = [(f"kddnb_list{i}", features) for i, features in enumerate(sharing.values())]
        for start in range(0, len(tables), 50):
            some = tables[start : start + 50]
            joins = "".join(self._table(query, name, features) for name, features in some)
            found = {
                self.joined[feature]: f"COALESCE({name}.{self.joined[feature]}, {feature.bins[-1]})"
                for name, features in some
                for feature in features
            }
            query.extend(f"joined{start}", found, joins)
