"""A model's features from related tables, as the first steps of its query.

Each table is read once, through its look-ups, and its events are added up by entity and moment.
Those are joined to the distinct ids and times of the rows, and every feature is one conditional
aggregate of that join. For a last value or a run, each moment is first told when the next one
comes. The cost is the number of rows times the events that each looks back on.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

from kddnb.data.columns import Column
from kddnb.data.spelling import MISSING_WORDS
from kddnb.deploy.sql_bins import Query
from kddnb.deploy.sql_cells import blanks, level_keys, read_cell, read_ticks, trimmed_text
from kddnb.deploy.sql_dialects import Dialect
from kddnb.history.declarations import ROWS, UNITS, Feature, Field, Link, Related


def _id(text: str, sql: Dialect, exact: bool) -> str:
    """What `id_text` makes of a cell's trimmed `text`, but that zero may be empty."""
    whole = f"{sql.trim_start.format(text, '0123456789')} IN ('', '.0', '.00')"
    digits = f"REPLACE(REPLACE({text}, '.00', ''), '.0', '')"
    marked = f"LOWER({text}) IN ({', '.join(map(sql.text, sorted(MISSING_WORDS)))})"
    plain = digits if exact else sql.trim_start.format(digits, "0")
    return f"CASE WHEN {marked} THEN NULL WHEN {whole} THEN {plain} ELSE {text} END"


class History:
    """Writes the steps. `tables` has the parts of each table's name in the database."""

    def __init__(self, query: Query, related: Related, tables: Mapping[str, Sequence[str]]) -> None:
        self.query, self.sql, self.related, self.tables = query, query.sql, related, tables
        self.names: dict[object, str] = {}

    def name(self, thing: object) -> str:
        """A short name for a field or a feature. PostgreSQL would cut a long one."""
        return self.names.setdefault(thing, f"kddnb_{len(self.names)}")

    def number(self, value: float) -> str:
        """A double, in full."""
        return self.sql.constant.format(self.sql.exact(value))

    def step(self, items: Iterable[str], source: str) -> str:
        """Add a step, and return its name."""
        self.query.select(f"history{len(self.query.steps)}", list(items), source)
        return self.query.last

    def _cell(self, table: str, field: Field) -> tuple[str, str]:
        """A field of the table `t` in two steps, the second of which uses the first's value."""
        sql, first = replace(self.sql, source=tuple(self.tables[table])), f"t.{self.name(field)}_"
        name = field.path[0]
        if field.kind == "raw":
            return f"t.{sql.name(name)}", first
        if field.kind == "id":
            return trimmed_text(Column(name, "category", ["id"]), sql), _id(
                first, sql, self.related.exact_ids
            )
        if field.kind == "time" and self.related.dated:
            return trimmed_text(Column(name, "date"), sql), read_ticks(
                Column(name, "date"), first, sql
            )
        if field.kind != "level":
            return read_cell(field.column, sql), first
        keys, numbers = level_keys(field.column, sql), map(self.number, (0, 1))
        missing, found = (f"{first} IN ({', '.join(keys[code])})" for code in (0, 1))
        tests = f"{missing} THEN NULL WHEN {found}" if field.level else missing
        return read_cell(field.column, sql), "CASE WHEN {0} THEN {2} ELSE {1} END".format(
            tests, *numbers
        )

    def read(self, table: str, fields: Iterable[Field], others: Sequence[str] = ()) -> str:
        """Add the steps that give `table` its `fields`, each under its `name`."""
        fields = list(dict.fromkeys(fields))
        own = [Field(field.path[:1], "id") if field.path[1:] else field for field in fields]
        cells = {self.name(field): self._cell(table, field) for field in own}
        source = f"{'.'.join(map(self.sql.name, self.tables[table]))} AS t"
        source += f" CROSS JOIN {blanks(self.sql)}" * ("blanks" in self.sql.trim)
        last = self.step([*others, *(f"{a} AS {name}_" for name, (a, _) in cells.items())], source)
        last = self.step(
            ["t.*", *(f"{b} AS {name}" for name, (_, b) in cells.items())], f"{last} AS t"
        )
        for on, lookup in dict.fromkeys(field.path[:2] for field in fields if field.path[1:]):
            tails = {f: replace(f, path=f.path[2:]) for f in fields if f.path[:2] == (on, lookup)}
            key = Field((self.related.keys[lookup],), "id")
            found = self._unique(lookup, self.read(lookup, [key, *tails.values()]), self.name(key))
            items = []
            for field, tail in tails.items():
                form = "COALESCE(l.{}, 1)" if (field.kind, field.level) == ("level", "") else "l.{}"
                items.append(f"{form.format(self.name(tail))} AS {self.name(field)}")
            same = f"l.{self.name(key)} = t.{self.name(Field((on,), 'id'))}"
            last = self.step(["t.*", *items], f"{last} AS t LEFT JOIN {found} AS l ON {same}")
        return last

    def _unique(self, lookup: str, source: str, key: str) -> str:
        """The rows of a look-up. A repeated key stops the query, as it would repeat a row."""
        counted = self.step(
            ["t.*", f"COUNT({key}) OVER (PARTITION BY {key}) AS copies"], f"{source} AS t"
        )
        words = self.sql.text(f"kddnb: the look-up {lookup!r} repeats the key ")
        refusal = self.sql.refusal.format(self.sql.concatenate.format(words, key))
        return self.step(
            ["*"], f"{counted} WHERE CASE WHEN copies > 1 THEN {refusal} ELSE 1 END = 1"
        )

    def _moments(self, link: Link, leaves: list[Feature]) -> str:
        fields = [leaf.field for leaf in leaves if leaf.field]
        events = self.read(link.table, [link.time, *link.theirs, *fields])
        keys, tick = ", ".join(map(self.name, link.theirs)), self.name(link.time)
        sums, nexts, units = {"n": "COUNT(*)"}, {}, self.number(UNITS)
        for leaf in filter(lambda leaf: leaf.field, leaves):
            x = self.name(leaf.field)
            whole = f"ROUND({x} * {units})"
            exact = f"CASE WHEN {whole} / {units} = {x} THEN {whole} ELSE {x} * {units} END"
            sums |= {f"n{x}": f"COUNT({x})", f"sum{x}": f"SUM({exact})"}
            sums |= {f"min{x}": f"MIN({x})", f"max{x}": f"MAX({x})"}
            if leaf.aggregate == "last":
                nexts[f"next{x}"] = f"{x} IS NOT NULL"
            elif leaf.aggregate.endswith("run"):
                nexts[f"zero{x}"] = f"{x} = 0"
        if nexts:  # after the grouping, SQLite would take the result for tiny, and not index it
            frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
            later = f"PARTITION BY {keys} ORDER BY {tick} DESC {frame}"
            items = [
                f"MIN(CASE WHEN {test} THEN {tick} END) OVER ({later}) AS {name}"
                for name, test in nexts.items()
            ]
            events = self.step(["t.*", *items], f"{events} AS t")
        sums |= {name: f"MIN(NULLIF({name}, {tick}))" for name in nexts}
        items = [keys, f"{tick} AS tick", *(f"{value} AS {name}" for name, value in sums.items())]
        return self.step(items, f"{events} GROUP BY {keys}, {tick}")

    def _aggregate(self, leaf: Feature) -> str:
        kind, x = leaf.aggregate, self.name(leaf.field) if leaf.field else ""
        end = f"m.asked - {self.number(leaf.delay)}"
        within = f"m.tick < {end}"
        if leaf.window:
            within += f" AND m.tick >= m.asked - {self.number(leaf.delay + leaf.window)}"
        if kind in ("last", "run", "since_run"):
            within += f" AND COALESCE(m.{'next' if kind == 'last' else 'zero'}{x}, {end}) >= {end}"
        within += f" AND m.max{x} = 1" * (kind == "since_run")

        def over(function: str, value: str) -> str:
            return f"{function}(CASE WHEN {within} THEN m.{value} END)"

        count = f"(COALESCE({over('SUM', f'n{x}')}, 0) * {self.number(1)})"
        total, units = f"COALESCE({over('SUM', f'sum{x}')}, 0)", self.number(UNITS)
        since = f"(m.asked - {over('MAX' if kind == 'since_last' else 'MIN', 'tick')})"
        return {
            "count": count,
            "new": f"CASE WHEN {count} = 0 THEN 1 ELSE 0 END",
            "mean": f"{total} / NULLIF({count} * {units}, 0)",
            "min": over("MIN", f"min{x}"),
            **dict.fromkeys(["total", "run"], f"{total} / {units}"),
            **dict.fromkeys(["max", "last"], over("MAX", f"max{x}")),
        }.get(kind, f"{since} / {self.number(self.related.clock.day)}")

    def _join(self, rows: str, link: Link, alias: str) -> str:
        """Add the steps of one link's features, and return their join to the rows `r`."""
        leaves = [leaf for leaf in self.related.leaves if leaf.link == link]
        moments, tick = self._moments(link, leaves), self.name(self.related.time)
        ours = list(map(self.name, link.ours))
        asked = f"(SELECT DISTINCT {', '.join(ours)}, {tick} AS tick FROM {rows}) AS a"
        on = [f"m.{self.name(key)} = a.{name}" for key, name in zip(link.theirs, ours)]
        on.append("m.tick < a.tick")
        if all(leaf.window for leaf in leaves):
            reach = max(leaf.delay + cast(float, leaf.window) for leaf in leaves)
            on.append(f"m.tick >= a.tick - {self.number(reach)}")
        # Joined and grouped in one step, SQLite would read every moment for every row.
        pairs = self.step(
            [*(f"a.{name} AS our_{name}" for name in ours), "a.tick AS asked", "m.*"],
            f"{asked} LEFT JOIN {moments} AS m ON {' AND '.join(on)}",
        )
        groups = ", ".join([*(f"our_{name}" for name in ours), "asked"])
        items = [groups, *(f"{self._aggregate(leaf)} AS {self.name(leaf)}" for leaf in leaves)]
        found = self.step(items, f"{pairs} AS m GROUP BY {groups}")
        back = "".join(f" AND {alias}.our_{name} = r.{name}" for name in ours)
        return f"\nLEFT JOIN {found} AS {alias} ON {alias}.asked = r.{tick}{back}"

    def _value(self, feature: Feature) -> str:
        if feature.parts:
            form = "{} / NULLIF({}, 0)" if feature.aggregate == "ratio" else "{} - {}"
            return form.format(*map(self._value, feature.parts))
        if feature.aggregate != "age":
            return self.name(feature if feature.link else feature.field)
        age = f"({self.name(self.related.time)} - {self.name(feature.field)})"
        return f"CASE WHEN {age} > 0 THEN {age} / {self.number(self.related.clock.day)} END"

    def write(self) -> dict[str, str]:
        """Add all the steps. The last has the rows in order, and each feature under a new name."""
        related, ordered = self.related, self.sql.sorts != "never"
        fields = [field for table, field in related.fields() if table == ROWS]
        rows = self.read(ROWS, fields, ["t.*", *["ROW_NUMBER() OVER () AS kddnb_place"] * ordered])
        links = dict.fromkeys(leaf.link for leaf in related.leaves if leaf.link)
        joins = "".join(self._join(rows, link, f"j{k}") for k, link in enumerate(links))
        names = {feature.name: f"kddnb_feature{j}" for j, feature in enumerate(related.features)}
        items = [f"{self._value(one)} AS {names[one.name]}" for one in related.features]
        self.step(["r.*", *items], f"{rows} AS r{joins}{' ORDER BY kddnb_place' * ordered}")
        return names
