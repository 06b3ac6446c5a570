"""A readable model as one SELECT, with its reasons.

Effects are summed in groups that share their weights, so the query stays narrow however many
columns there are. Log-odds are clipped at 40, since servers stop at an overflow, and where there is
no EXP, Padé's approximant stands in for it. SQL cannot sort across a row, so a reason's place is
one more than the number of columns that beat it, which limits their number. Columns are written
t."name": without the t., SQLite takes an absent column's name for a string.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kddnb._runtime import Array
from kddnb.additive.fitted import Model
from kddnb.additive.model import AdditiveModel, segment_bins
from kddnb.additive.reasons import DIRECTIONS, reason_code, with_derived
from kddnb.additive.scorecard import POINT, Scale
from kddnb.data.columns import Column
from kddnb.data.tables import Table
from kddnb.deploy.sql_bins import Bins, Query, by_bin, sql_sum
from kddnb.deploy.sql_card import card_sum
from kddnb.deploy.sql_dialects import PORTABLE, Dialect, find_dialect
from kddnb.deploy.sql_history import History
from kddnb.history.declarations import ROWS, Related


@dataclass
class _Formula:
    """One additive model's values in the steps `curves` and `pairs`, and the sums of those."""

    curves: dict[str, str] = field(default_factory=dict)
    pairs: dict[str, str] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)  # of the log-odds
    parts: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))  # by column


def _shares(additive: AdditiveModel, features: tuple[int, ...]) -> tuple[tuple[int, float], ...]:
    """The columns behind `features`, each with its share of their credit."""
    owners = [additive.features[v].columns for v in features]
    return tuple(sorted((j, 1 / len(features) / len(owner)) for owner in owners for j in owner))


def _split_credits(additive: AdditiveModel, node: int = 0) -> dict[int, dict[int, float]]:
    """For each leaf under `node`, each column's credit for the splits that lead to it."""
    (v, _, _, left), values = additive.segments.nodes[node].tolist(), additive.segments.values
    if v < 0:
        return {node: defaultdict(float)}
    credits = {}
    for child in (left, left + 1):
        for leaf, credit in _split_credits(additive, child).items():
            for j, share in _shares(additive, (v,)):
                credit[j] += share * (values[child] - values[node])
            credits[leaf] = credit
    return credits


def _formula(
    bins: Bins, additive: AdditiveModel, k: int, credited: AdditiveModel | None
) -> _Formula:
    """Additive model `k` in SQL. For reasons, `credited` is the same one `with_derived` columns."""
    leaves, formula = segment_bins(additive), _Formula()

    def doubles(values: Array | Sequence[float]) -> list[str]:
        return [bins.sql.double(value) for value in values]

    def bin_of(v: int) -> str:
        if (name := f"bin{k}_{v}") not in formula.curves:
            feature = additive.features[v]
            formula.curves[name] = bins.choose(feature, [str(b) for b in range(feature.n_bins)])
        return name

    def by_segment(values: Array | Sequence[float]) -> str:
        return by_bin(f"segment{k}", doubles(values))

    groups = defaultdict(list)
    for effect, weights in zip(additive.effects, additive.weights[list(leaves)].T.tolist()):
        groups[tuple(weights), _shares(credited, effect.owners) if credited else ()].append(effect)

    formula.terms.append(by_segment(additive.segments.values[list(leaves)]))
    for g, ((weights, shares), effects) in enumerate(groups.items()):
        name, curves, grids = f"sum{k}_{g}", [], []
        for effect in effects:
            if len(effect.features) == 1:
                curves.append(
                    bins.choose(additive.features[effect.features[0]], doubles(effect.table[:, 0]))
                )
            else:
                first, second = map(bin_of, effect.features)
                rows = [by_bin(second, doubles(row[effect.merges[1]])) for row in effect.table]
                grids.append(by_bin(first, [rows[row] for row in effect.merges[0]]))
        formula.curves[name], formula.pairs[name] = sql_sum(curves), sql_sum([name, *grids])
        formula.terms.append(f"{by_segment(weights)} * {name}")
        for j, share in shares:
            formula.parts[j].append(f"{by_segment(share * np.array(weights))} * {name}")
    credits = _split_credits(credited) if credited else {}
    for j in sorted({j for credit in credits.values() for j in credit}):
        formula.parts[j].append(by_segment([credits[leaf][j] for leaf in leaves]))

    branches = ""
    for s, allowed in enumerate(leaves.values()):
        tests = [
            by_bin(bin_of(v), [str(int(b)) for b in permitted]) for v, permitted in allowed.items()
        ]
        branches += f"\n    WHEN {' AND '.join(f'{test} = 1' for test in tests)} THEN {s}"
    formula.pairs[f"segment{k}"] = f"CASE{branches} END" if len(leaves) > 1 else "0"
    return formula


def _clipped(z: str) -> str:
    return f"CASE WHEN {z} > 40 THEN 40 WHEN {z} < -40 THEN -40 ELSE {z} END"


def _root(u: str) -> str:
    even = f"30240 + {u}*{u} * (3360 + 30*{u}*{u})"
    odd = f"{u} * (15120 + {u}*{u} * (420 + {u}*{u}))"
    return f"({even} - {odd}) / ({even} + {odd})"


def _probabilities(query: Query, log_odds: list[str]) -> list[str]:
    if query.sql.has_exp:
        return [f"1 / (1 + EXP(-{_clipped(z)}))" for z in log_odds]
    query.extend("reduced", {f"{z}_reduced": f"{_clipped(z)} / 16e0" for z in log_odds})
    query.extend("root", {f"{z}_root": _root(f"{z}_reduced") for z in log_odds})
    return [f"1 / (1 + {'*'.join([f'{z}_root'] * 16)})" for z in log_odds]


MAX_REASON_COLUMNS = 300


def _size(part: str, sign: int, sql: Dialect) -> str:
    up = f"WHEN {part} > {sql.double(math.log(1.005))} THEN {part} " if sign >= 0 else ""
    down = f"WHEN {part} < {sql.double(math.log(0.995))} THEN -{part} " if sign <= 0 else ""
    return f"CASE {up}{down}ELSE 0 END"


def _place(j: int, others: list[int]) -> str:
    tests = [f"size{i} {'>=' if i < j else '>'} size{j}" for i in others if i != j]
    beaten = sql_sum(["1", *(f"CASE WHEN {test} THEN 1 ELSE 0 END" for test in tests)])
    return f"CASE WHEN size{j} > 0 THEN {beaten} ELSE 0 END"


def _reasons(query: Query, names: dict[int, str], n: int, sign: int) -> dict[str, str]:
    """The result's columns for `n` reasons, from the parts of the columns in `names`."""
    if len(names) > MAX_REASON_COLUMNS:
        raise ValueError(
            f"The model uses {len(names):,} columns, and SQL gives reasons for at most "
            f"{MAX_REASON_COLUMNS}. Leave out `reasons=`."
        )
    query.extend("sizes", {f"size{j}": _size(f"part{j}", sign, query.sql) for j in names})
    query.extend("places", {f"place{j}": _place(j, list(names)) for j in names})
    kinds = {"reason": {j: query.sql.text(name) for j, name in names.items()}}
    if sign:
        kinds["code"] = {j: query.sql.text(reason_code(name)) for j, name in names.items()}
    kinds["log_odds"] = {j: f"part{j}" for j in names}
    found = {}
    for kind, values in kinds.items():
        branches = " ".join(f"WHEN place{j} THEN {value}" for j, value in values.items())
        for place in range(1, n + 1):
            found[f"{kind}_{place}"] = f"CASE {place} {branches} END" if names else "NULL"
    return found


def _check_cases(names: set[str]) -> None:
    for name, times in Counter(name.lower() for name in names).items():
        if times > 1:
            raise ValueError(f"SQL ignores case, so two columns are called {name!r}: rename one.")


def _output_names(keep: list[str], ours: list[str]) -> list[str]:
    """What the kept columns are called in a result that also has the columns `ours`."""
    taken, names = {*ours, *map(str.lower, keep)}, []
    for name in keep:
        if name.lower() in ours:
            name = name.lower()
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def _finished(query: Query, keep: list[str], results: dict[str, str]) -> str:
    sql, steps = query.sql, ",\n".join(query.steps)
    names = _output_names(keep, list(results))
    kept = [f"kept{i} AS {sql.name(name)}" for i, name in enumerate(names)]
    values = [f"{value} AS {name}" for name, value in results.items()]
    last = ",\n  ".join([*(query.carried if sql.nests else kept), *values])
    inner = f"WITH\n{steps}\nSELECT\n  {last}\nFROM {query.last}"
    if not sql.nests:
        return inner
    order = " ORDER BY scored.place" if "place" in query.carried else ""
    return f"SELECT {', '.join([*kept, *results])} FROM ({inner}) AS scored{order}"


def _source(
    query: Query, related: Related | None, tables: Mapping[str, Sequence[str]]
) -> tuple[str, dict[str, str]]:
    """What to select from, and what it calls the columns that are made from other `tables`."""
    if related is None or not related.features:
        return ".".join(map(query.sql.name, tables[ROWS])), {}
    names = History(query, related, tables).write()
    return query.last, names


def _renamed(columns: list[Column], names: Mapping[str, str]) -> list[Column]:
    return [replace(c, name=names[c.name]) if c.name in names else c for c in columns]


def to_sql(
    by_class: Sequence[AdditiveModel],
    positive: int,
    columns: list[Column],
    table: list[str],
    keep: list[str],
    sql: Dialect = PORTABLE,
    reasons: int = 0,
    direction: str = "both",
    points: bool = False,
    related: Related | None = None,
    tables: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """One SELECT of `keep`, `score` (the share of class `positive`) and reasons, for each row."""
    query = Query(sql, [])
    source, made = _source(query, related, {**(tables or {}), ROWS: table})
    features = [feature for additive in by_class for feature in additive.features]
    bins = Bins(features, _renamed(columns, made), sql)
    if sql.ignores_case:
        _check_cases({*keep, *(column.name for column in bins.used.values())})
    carried = {f"kept{i}": f"t.{sql.name(made.get(name, name))}" for i, name in enumerate(keep)}
    if sql.sorts == "always" or (sql.sorts == "after joins" and bins.joined):
        carried["place"] = "ROW_NUMBER() OVER ()"
    query.carried = list(carried)
    bins.start(query, source, carried)

    index = positive if len(by_class) > 1 else 0
    credited, sources = with_derived(by_class[index], Table(columns, [np.empty(0)] * len(columns)))
    formulas = [
        _formula(bins, additive, k, credited if reasons and k == index else None)
        for k, additive in enumerate(by_class)
    ]
    query.step("curves", {k: v for f in formulas for k, v in f.curves.items()} or {"unused": "0"})
    query.step("pairs", {k: v for f in formulas for k, v in f.pairs.items()})
    log_odds = {f"z{k}": sql_sum(formula.terms) for k, formula in enumerate(formulas)}
    parts = dict(sorted(formulas[index].parts.items()))
    query.step("log_odds", log_odds | {f"part{j}": sql_sum(terms) for j, terms in parts.items()})

    shares = _probabilities(query, list(log_odds))
    results = {
        "score": f"{shares[index]} / ({sql_sum(shares)})" if len(by_class) > 1 else shares[0]
    }
    if points:
        total = f"{sql.double(Scale().total(0))} - z{index} / {sql.double(POINT)}"
        results["points"] = sql.to_integer.format(sql.rounded.format(total))
    names = {j: sources.columns[j].name for j in parts}
    return _finished(query, keep, results | _reasons(query, names, reasons, DIRECTIONS[direction]))


def _typed_sql(
    model: Model, keep: list[str], sql: Dialect, tables: Mapping[str, Sequence[str]]
) -> str:
    """A card's plain sum, and the score that follows from it."""
    query = Query(
        replace(sql, fence="") if sql.has_exp else sql, [f"kept{i}" for i in range(len(keep))]
    )
    source, made = _source(query, model.needed, tables)
    cells = [
        f"t.{sql.name(made.get(name, name))} AS {alias}" for name, alias in zip(keep, query.carried)
    ]
    total = card_sum(replace(model, columns=_renamed(model.columns, made)), sql)
    query.select("card", [*cells, f"{total} AS total"], f"{source} AS t")
    query.extend(
        "log_odds", {"z": f"({sql.double(Scale().total(0))} - total) * {sql.double(POINT)}"}
    )
    return _finished(query, keep, {"score": _probabilities(query, ["z"])[0], "points": "total"})


def model_sql(
    model: Model,
    table: str | Sequence[str],
    keep: str | Sequence[str] = (),
    dialect: str | None = None,
    reasons: int = 0,
    direction: str = "both",
    typed: bool = False,
    tables: Mapping[str, str | Sequence[str]] | None = None,
) -> str:
    """The query of `model`. The arguments are those of `Ranker.to_sql`."""
    if model.preset == "accurate" or any(additive.trees for additive in model.by_class):
        raise ValueError(
            "The accurate preset cannot be written as SQL, as it holds hundreds of boosted "
            "trees. Fit with the readable preset."
        )
    named = {name: [name] for name in model.related.columns()} if model.related else {}
    for name, given in {**(tables or {}), ROWS: table}.items():
        if name and name not in named and not (model.related and name in model.related.roles):
            raise ValueError(f"`tables=` names {name!r}, which is no table of the model's.")
        named[name] = given.split(".") if isinstance(given, str) else list(given)
    parts = named[ROWS]
    kept = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    sql = replace(find_dialect(dialect), source=tuple(parts))
    by_class, card = list(model.scoring_models), model.preset == "card"
    if typed and (reasons or not card or len(by_class) > 1):
        raise ValueError("`typed=` is for a card of two classes, and gives no reasons.")
    if typed:
        return _typed_sql(model, kept, sql, named)
    if reasons:
        by_class[model.positive if len(by_class) > 1 else 0] = model.explained
    query = to_sql(
        by_class,
        model.positive,
        model.columns,
        parts,
        kept,
        sql,
        reasons,
        direction,
        card,
        model.needed,
        named,
    )
    if (length := len(query.encode())) > sql.max_length:
        largest = max(model.columns, key=lambda column: len(column.levels))
        raise ValueError(
            f"The query has {length:,} bytes, and {dialect} takes {sql.max_length:,}. Score in "
            f"Python, or fit without the columns of most levels, such as {largest.name!r}."
        )
    return query
