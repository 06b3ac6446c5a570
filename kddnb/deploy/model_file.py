"""A model as versioned JSON, which runs no code. The guide "Model files" lists its fields.

A compiled kernel does not check its indices: told to read past a table, it gives a plausible, wrong
score. So every index in a file is checked before it meets one. The checksum catches accidents, but
anyone can compute one, so it excuses no check.
"""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.fitted import (
    N_BUCKETS,
    OTHER,
    QUANTILES,
    Fallback,
    Model,
    Profile,
    Revision,
    Spread,
    used_columns,
)
from kddnb.additive.model import LOOKUPS, AdditiveModel, BinnedFeature, Effect, Kind, Tree
from kddnb.additive.purification import Shift, Shifts, purified
from kddnb.data.columns import Column, level_value
from kddnb.data.spelling import READERS
from kddnb.history.declarations import Aggregate, Feature, Field, FieldKind, Link, Related
from kddnb.io.files import replacing
from kddnb.models.trees import COLUMN, LEFT


def _tree_json(tree: Tree) -> dict[str, Any]:
    nodes = [node if node[COLUMN] >= 0 else 0 for node in tree.nodes.tolist()]
    return {"nodes": nodes, "values": tree.values.tolist()}


def _feature_json(feature: BinnedFeature) -> dict[str, Any]:
    return {
        "kind": feature.kind,
        "columns": [int(j) for j in feature.columns],
        "n_bins": int(feature.n_bins),
        "edges": feature.edges.tolist(),
        "keys": [None if key == np.inf else key for key in feature.keys.tolist()],
        "bins": feature.bins.tolist(),
        "special": feature.special,
    } | ({} if feature.missing_with is None else {"missing_with": int(feature.missing_with)})


def additive_to_json(additive: AdditiveModel) -> dict[str, Any]:
    """`additive` as dictionaries, lists and finite numbers."""
    effects = [
        {
            "views": [int(v) for v in effect.features],
            "merges": [merge.tolist() for merge in effect.merges if len(effect.features) == 2],
            "table": effect.table.tolist(),
        }
        for effect in additive.effects
    ]
    return {
        "views": list(map(_feature_json, additive.features)),
        "effects": effects,
        "segments": _tree_json(additive.segments),
        "weights": additive.weights.tolist(),
        "counts": additive.counts.tolist(),
        "trees": [_tree_json(tree) for tree in additive.trees],
    }


def require(holds: object, what: str) -> None:
    """Refuse a file in which `what` is not as the format demands."""
    if not holds:
        raise ValueError(f"invalid {what}")


def numbers(data: Any, shape: tuple[int, ...], what: str) -> Array:
    """`data` as finite floats of this `shape`, in which -1 allows any length."""
    array = np.array(data)
    require(array.dtype.kind in "if" and array.ndim == len(shape), what)
    require(all(wanted in (-1, size) for wanted, size in zip(shape, array.shape)), what)
    require(np.isfinite(array).all(), what)
    return array.astype(float)


def indices(data: Any, shape: tuple[int, ...], stop: int, what: str, start: int = 0) -> Array:
    """`data` as whole numbers of this `shape`, from `start` up to but not including `stop`."""
    array = numbers(data, shape, what)
    require(((start <= array) & (array < stop) & (array % 1 == 0)).all(), what)
    return array.astype(np.int32)


_TYPES = {  # of the columns that each kind of thresholds may cut; the other kinds cut a date
    "value": [["number"], ["date"]],
    "ratio": [["number", "number"]],
    "difference": [["number", "number"], ["date", "date"]],
}


def _read_feature(data: Any, columns: list[Column]) -> BinnedFeature:
    kind = data["kind"]
    n_bins = int(indices(data["n_bins"], (), 257, "number of bins", 2))
    require(kind in get_args(Kind), "kind of feature")
    sources = tuple(indices(data["columns"], (-1,), len(columns), "column of a feature").tolist())
    kinds = [columns[j].kind for j in sources]
    if kind not in LOOKUPS:
        edges = numbers(data["edges"], (n_bins - 2,), "bin edges")
        require((edges[:-1] < edges[1:]).all(), "order of bin edges")
        require(kinds in _TYPES.get(kind, [["date"]]), "type of a column")
        special = numbers(data.get("special", []), (-1,), "special codes")  # not in format 1
        require(not len(special) or (kinds, kind) == (["number"], "value"), "special codes")
        shared = data.get("missing_with")
        require(shared is None or (type(shared) is int and 0 <= shared < n_bins), "missing's line")
        codes = tuple(special.tolist())
        return BinnedFeature(kind, sources, n_bins, edges, special=codes, missing_with=shared)
    missing = data["keys"][-1:] == [None]
    keys = np.append(
        numbers(data["keys"][: -1 if missing else None], (-1,), "keys"), [np.inf] * missing
    )
    require((keys[:-1] < keys[1:]).all(), "order of keys")
    keyed = len(keys) > 0 and kind != "level"
    pairs = map(list, product(("category", "number"), repeat=2))
    allowed = [["number"], *pairs] if keyed else [["category"]]
    require(kinds in allowed and keyed == (len(keys) > 0), "type of a column")
    require(kind != "special" or kinds == ["number"], "type of a column")
    size = len(keys) + 1 if keyed else len(columns[sources[0]].levels) + 2
    bins = indices(data["bins"], (size,), n_bins, "bins of a feature").astype(np.uint8)
    return BinnedFeature(kind, sources, n_bins, keys=keys, bins=bins)


def _read_effect(data: Any, features: list[BinnedFeature]) -> Effect:
    members = tuple(indices(data["views"], (-1,), len(features), "feature of an effect").tolist())
    require(
        (len(members), len(data["merges"])) in ((1, 0), (2, 2)), "number of features in an effect"
    )
    merges = [np.arange(features[members[0]].n_bins)] if len(members) == 1 else []
    for v, merge in zip(members, data["merges"]):
        merges.append(indices(merge, (features[v].n_bins,), 256, "merged bins"))
    effect = Effect(members, [merge.astype(np.uint8) for merge in merges])
    return replace(effect, table=numbers(data["table"], effect.shape, "table of an effect"))


def _read_tree(data: Any, n_features: int) -> Tree:
    rows = [[-1, 0, 0, 0] if node == 0 else node for node in data["nodes"]]
    nodes = indices(rows, (-1, 4), 2**31, "nodes of a tree", -1)
    inner = np.flatnonzero(nodes[:, COLUMN] >= 0)
    lefts = nodes[inner, LEFT]
    require((nodes[:, COLUMN] < n_features).all(), "feature of a split")
    require((lefts > inner).all() and np.count_nonzero(nodes[:, LEFT]) == len(inner), "children")
    children = np.sort(np.concatenate([lefts, lefts + 1]))
    require(np.array_equal(children, np.arange(1, len(nodes))), "children")
    return Tree(nodes, numbers(data["values"], (len(nodes),), "values of a tree"))


def additive_from_json(data: Any, columns: list[Column]) -> AdditiveModel:
    """The additive model that `additive_to_json` wrote, for a table of these `columns`."""
    features = [_read_feature(feature, columns) for feature in data["views"]]
    effects = [_read_effect(effect, features) for effect in data["effects"]]
    segments = _read_tree(data["segments"], len(features))
    n_nodes = len(segments.nodes)
    require(n_nodes < 256, "number of segments")
    weights = numbers(data["weights"], (n_nodes, len(effects)), "weights of the segments")
    counts = numbers(data["counts"], (n_nodes, 2), "sizes of the segments")
    rows, positives = counts.T
    require(((rows > 0) & (positives >= 0) & (positives <= rows)).all(), "sizes of the segments")
    trees = [_read_tree(tree, len(features)) for tree in data["trees"]]
    return AdditiveModel(features, effects, segments, weights, counts, trees)


def _spread_json(spread: Spread) -> dict[str, Any]:
    shares = np.trim_zeros(spread.shares, "b")
    return {"marks": spread.marks.tolist(), "shares": shares.tolist(), "novelty": spread.novelty}


def profile_to_json(profile: Profile) -> dict[str, Any]:
    """`profile` as dictionaries, lists and finite numbers."""
    spreads = [{"column": int(j)} | _spread_json(spread) for j, spread in profile.spreads.items()]
    return {
        "rows": profile.rows,
        "spreads": spreads,
        "importances": profile.importances.tolist(),
        "strengths": profile.strengths.tolist(),
        "witnesses": profile.witnesses.tolist(),
        "scores": profile.scores and _spread_json(profile.scores),
        "lines": [[int(j), shares.tolist()] for j, shares in profile.lines.items()],
    }


def _read_spread(data: Any, column: Column) -> Spread:
    if column.kind == "category":
        size = min(OTHER - 1, len(column.levels))
        marks = indices(data["marks"], (size,), len(column.levels) + 1, "commonest levels", 1)
    else:
        marks = numbers(data["marks"], QUANTILES.shape, "quantiles")
        require((marks[:-1] <= marks[1:]).all(), "order of quantiles")
    shares = numbers(data["shares"], (-1,), "shares")
    require(len(shares) < N_BUCKETS, "shares")
    require((shares >= 0).all() and np.isclose(shares.sum(), 1), "shares")
    novelty = numbers(data["novelty"], (), "novelty")
    require(0 <= novelty <= 1, "novelty")
    return Spread(marks.astype(float), np.pad(shares, (0, N_BUCKETS - len(shares))), float(novelty))


def profile_from_json(
    data: Any, columns: list[Column], by_class: list[AdditiveModel], shown: AdditiveModel
) -> Profile:
    """The profile that `profile_to_json` wrote. Of `by_class`, `shown` is the positive class's."""
    watched = indices(
        [spread["column"] for spread in data["spreads"]], (-1,), len(columns), "profile"
    )
    require(sorted(watched) == used_columns(by_class), "columns of the profile")
    rows = data["rows"]
    require(type(rows) is int and rows > 0, "number of rows")
    importances = numbers(data["importances"], (len(columns),), "importances")
    require((importances >= 0).all(), "importances")
    strengths = numbers(data["strengths"], (len(shown.effects),), "strengths")
    spreads = {j: _read_spread(s, columns[j]) for j, s in zip(watched.tolist(), data["spreads"])}
    witnesses = numbers(data["witnesses"], (-1,), "witnesses")
    require(0 < len(witnesses) <= 64, "witnesses")
    require(((witnesses >= 0) & (witnesses < 2**52)).all(), "witnesses")
    scores = _read_spread(data["scores"], Column("", "number")) if data.get("scores") else None
    lines = {j: numbers(shares, (-1,), "shares of lines") for j, shares in data.get("lines", [])}
    return Profile(rows, importances, strengths, spreads, witnesses.astype(np.int64), scores, lines)


FORMAT = "kddnb-ranker"
VERSION = 3


def _plain(value: Any) -> Any:
    """What `json` should write for NumPy's and pandas' values."""
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        return value.tolist()
    if isinstance(value, set | frozenset | range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r} is not text, a number, a list or a dictionary")


def json_text(data: Any, sort_keys: bool = False) -> str:
    """`data` as compact JSON."""
    compact = (",", ":")
    return json.dumps(
        data, default=_plain, allow_nan=False, sort_keys=sort_keys, separators=compact
    )


def checksum(model: Any) -> str:
    """The same for equal models, whatever the order of their keys."""
    return hashlib.sha256(json_text(model, sort_keys=True).encode()).hexdigest()


@contextmanager
def opened(path: str | os.PathLike[str] | bytes) -> Iterator[Any]:
    """The `model` member of a file whose envelope is in order. `path` may be its contents."""
    if isinstance(path, bytes):
        content, path = path, "in this pickle"
    elif Path(path).exists():
        content = Path(path).read_bytes()
    else:
        raise FileNotFoundError(f"The model file {path} does not exist.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() in content[:100]:
            raise ValueError(f"The model file {path} is damaged or cut short: {error}.") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a kddnb model file.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"The model file {path} has format {version}, and this kddnb reads up to {VERSION}: "
            "upgrade kddnb."
        )
    try:
        require(version in range(1, VERSION + 1), "version")
        require(document["checksum"] == checksum(document["model"]), "checksum")
        yield document["model"]
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The model file {path} is damaged: {cause}.") from error


def texts(data: Any, what: str) -> list[str]:
    """`data`, if it is a list of distinct texts."""
    require(isinstance(data, list) and all(isinstance(text, str) for text in data), what)
    require(len(set(data)) == len(data), what)
    return data


def _read_column(data: Any) -> Column:
    require(data["kind"] in ("number", "date", "category", "empty"), "kind of column")
    low, high = numbers([data["low"], data["high"]], (2,), "range of a column").tolist()
    flags = bool(data["from_text"]), bool(data["has_words"]), bool(data.get("presence"))
    require(not flags[2] or len(data["levels"]) == 1, "levels")
    levels, convention = texts(data["levels"], "levels"), data.get("convention")
    require(convention in [None, *READERS.get(data["kind"], (None, ()))[1]], "convention")
    return Column(data["name"], data["kind"], levels, low, high, *flags, convention)


def read_classes(model: Any) -> Array:
    """The labels, in the type that they had."""
    labels, dtype = model["classes"], model["class_type"]
    require(all(isinstance(label, str | int | float) for label in labels), "classes")
    require(dtype in ("str", "object") or np.dtype(str(dtype)).kind in "biuf", "type of classes")
    classes = np.array(labels, dtype=dtype)
    require(classes.tolist() == labels and len(set(labels)) == len(labels) > 1, "classes")
    return classes


def _read_shifts(data: Any, additive: AdditiveModel, columns: list[Column]) -> Shifts:
    extra = [_read_feature(feature, columns) for feature in data["views"]]
    features, moves = [*additive.features, *extra], []
    require(
        {j for feature in extra for j in feature.columns} <= set(used_columns([additive])), "shifts"
    )
    for source, v, values in data["moves"]:
        source = int(indices(source, (), len(additive.effects), "source of a shift", -1))
        v = int(indices(v, (), len(features), "feature of a shift"))
        moves.append(Shift(source, v, numbers(values, (features[v].n_bins,), "values of a shift")))
    return Shifts(extra, moves)


def _read_fitted(data: Any, shared: dict[str, Any], nested: bool = False) -> Model:
    """A model from its own additive models and profile, and the fields that a fallback `shared`."""
    columns, n_classes = shared["columns"], len(shared["classes"])
    by_class = [additive_from_json(additive, columns) for additive in data["scorecards"]]
    require(len(by_class) == (1 if n_classes == 2 else n_classes), "scorecards")
    shown, every, fallback = by_class[shared["positive"] if n_classes > 2 else 0], by_class, None
    shifts = _read_shifts(data.get("shifts", {"views": [], "moves": []}), shown, columns)
    if not nested and data.get("fallback") is not None:
        gate = _read_feature(data["fallback"]["gate"], columns)
        require(gate.n_bins == 3 and set(gate.columns) <= set(used_columns(by_class)), "fallback")
        fallback = Fallback(gate, _read_fitted(data["fallback"], shared, nested=True))
        every = [*by_class, *fallback.model.by_class]
    profile = profile_from_json(data["profile"], columns, every, purified(shown, shifts, columns))
    stored = shifts if "shifts" in data else None  # not in formats 1 and 2
    return Model(by_class=by_class, profile=profile, shifts=stored, fallback=fallback, **shared)


def _text_by_name(data: Any, what: str) -> dict[str, str]:
    require(isinstance(data, dict) and {type(text) for text in data.values()} <= {str}, what)
    return data


def _read_revision(data: Any) -> Revision:
    kinds = [str, str, float | None, float | None, str, float | None]
    require(all(map(isinstance, revision := Revision(**data), kinds)), "revisions")
    return revision


def _read_field(data: Any, keys: dict[str, str]) -> Field:
    path = tuple(data["path"])
    require({type(name) for name in [*path, data["level"]]} == {str} and len(path) % 2, "field")
    require(set(path[1::2]) <= set(keys) and data["kind"] in get_args(FieldKind), "field")
    require(data["convention"] in (None, ".", ","), "convention")
    return Field(path, data["kind"], data["level"], data["convention"], bool(data["has_words"]))


def _read_declaration(data: Any, keys: dict[str, str]) -> Feature:
    kind, link, window = data["aggregate"], data["link"], data["window"]
    if link is not None:
        ours, theirs = (
            tuple(_read_field(key, keys) for key in link[k]) for k in ("ours", "theirs")
        )
        require(len(ours) == len(theirs) > 0 and isinstance(link["table"], str), "link")
        link = Link(link["table"], _read_field(link["time"], keys), ours, theirs)
    field = data["field"] and _read_field(data["field"], keys)
    parts = tuple(_read_declaration(part, keys) for part in data["parts"])
    length, delay = numbers([1 if window is None else window, data["delay"]], (2,), "window")
    require(length > 0 and delay >= 0 and kind in get_args(Aggregate), "declaration of a feature")
    require(len(parts) == 2 * (kind in ("ratio", "difference")), "parts of a feature")
    require(parts or (field if kind in ("value", "age") else link), "source of a feature")
    return Feature(str(data["name"]), kind, link, field, window, float(delay), parts)


def _read_related(data: Any) -> Related | None:
    """A model of a log that `kddnb fit --by` saved has a recipe, from which this follows."""
    if (related := data.get("related")) is None:
        return related_of_log(data["metadata"])
    keys = _text_by_name(related["keys"], "keys of the look-ups")
    features = tuple(_read_declaration(feature, keys) for feature in related["features"])
    began = {
        name: tuple(numbers(pair, (2,), "history")) for name, pair in dict(related["began"]).items()
    }
    time = _read_field(related["time"], keys)
    return Related(
        time,
        bool(related["dated"]),
        features,
        keys,
        bool(related["exact_ids"]),
        began,
        dict(related["roles"]),
    )


def related_of_log(metadata: dict[str, Any]) -> Related | None:
    """The declarations that follow from the recipe in a model's `metadata`, if it has one."""
    if "log_coverage" not in metadata:
        return None
    from kddnb.history.recipes import LogRecipe  # slow to import

    recipe = LogRecipe.of(metadata)
    return None if recipe is None else recipe.related()


def model_from_json(data: Any) -> Model:
    """The model in the `model` member of a file."""
    classes = read_classes(data)
    columns = [_read_column(column) for column in data["columns"]]
    names = texts([column.name for column in columns], "names of columns")
    inputs = texts(data["inputs"], "inputs")
    require(names and set(names) <= set(inputs), "names of columns")
    require(isinstance(data["metadata"], dict), "metadata")
    monotone = data.get("monotone", {})  # not in format 1
    require(isinstance(monotone, dict) and set(monotone) <= set(names), "monotone columns")
    require(all(sign in (-1, 1) for sign in monotone.values()), "monotone columns")
    shared = {
        "columns": columns,
        "positive": int(indices(data["positive"], (), len(classes), "positive class")),
        "metadata": data["metadata"],
        "classes": classes,
        "inputs": tuple(inputs),
        "named": bool(data["named"]),
        "preset": data["settings"]["preset"],
        "warnings": tuple(texts(data["warnings"], "warnings")),
        "monotone": monotone,
        "origin": _text_by_name(data.get("origin", {}), "origin"),
        "set_aside": _text_by_name(data.get("set_aside", {}), "roles"),
        "revisions": tuple(map(_read_revision, data.get("revisions", []))),
    }
    return replace(_read_fitted(data, shared), related=_read_related(data))


def _fitted_json(model: Model) -> dict[str, Any]:
    fallback, (shifts, profile) = model.fallback, model.with_shifts
    return {
        "scorecards": [additive_to_json(additive) for additive in model.by_class],
        "profile": profile_to_json(profile),
        "shifts": {"views": list(map(_feature_json, shifts.features)), "moves": shifts.moves},
        "fallback": fallback
        and {"gate": _feature_json(fallback.gate)} | _fitted_json(fallback.model),
    }


def _model_to_json(model: Model, settings: dict[str, Any]) -> dict[str, Any]:
    if model.classes.dtype.kind not in "biufUO":
        raise TypeError("the labels are not text, numbers or True and False")
    return {
        "settings": settings | {"preset": model.preset},
        "inputs": model.inputs,
        "named": model.named,
        "classes": model.classes,
        "class_type": "str" if model.classes.dtype.kind == "U" else model.classes.dtype.name,
        "positive": model.positive,
        "columns": [asdict(column) for column in model.columns],
        **_fitted_json(model),
        "set_aside": model.set_aside,
        "related": model.related and asdict(model.related),
        "warnings": model.warnings,
        "monotone": model.monotone,
        "origin": model.origin,
        "revisions": [revision._asdict() for revision in model.revisions],
        "metadata": model.metadata,
    }


def holds_a_model(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a model file, whole or damaged."""
    if not Path(path).is_file():
        return False
    with open(path, "rb") as file:
        start = file.read(100)
        is_json = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
        return is_json and f'"{FORMAT}'.encode() in start + file.read()


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse to put a model where a file holds anything else."""
    if Path(path).is_file() and Path(path).stat().st_size and not holds_a_model(path):
        raise FileExistsError(
            f"Will not write {path}: it holds something other than a kddnb model. "
            "Choose another name, or delete it first."
        )


def model_text(model: Model, settings: dict[str, Any]) -> str:
    """The contents of a model file. `settings` are those that made the model."""
    try:
        data = json.loads(json_text(_model_to_json(model, settings)))  # as a reader will see it
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot save the model as JSON: {error}.") from error
    return json_text(
        {"format": FORMAT, "version": VERSION, "checksum": checksum(data), "model": data}
    )


def write_model(model: Model, settings: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a model file, whole or not at all."""
    check_replaceable(path)
    content = model_text(model, settings).encode() + b"\n"
    with replacing(path) as draft:
        draft.write_bytes(content)


def implied_settings(data: Any, model: Model) -> dict[str, Any]:
    """The settings that `kddnb fit` left out of formats 1 and 2, as far as the model shows them."""
    if "id" in data["settings"] or "habits" not in model.metadata:
        return {}
    codes = [c.name for c in model.columns if c.levels and None not in map(level_value, c.levels)]
    return {"categorical": codes or None}
