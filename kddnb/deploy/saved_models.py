"""Judge saved models on a labelled file.

The target, the id, the weights and the groups are the model's own, unless others are named. The
model of a log is judged on what came after its training, and a plain one beside it on the same
rows.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from kddnb.data.dataset import Dataset
from kddnb.data.times import when
from kddnb.data.warnings import LeakWarning
from kddnb.deploy.judging import judge_model, new_rows
from kddnb.deploy.labelled_files import FileRoles, LabelledTable, read_labelled
from kddnb.deploy.log_files import LogOptions, open_to_apply
from kddnb.deploy.scoring import model_kinds, note_respelt_levels, open_like, recall
from kddnb.history.recipes import LogRecipe
from kddnb.io.header import Options
from kddnb.io.labels import as_classes, tidy_labels
from kddnb.io.reading import TableFile, check_columns, kind_of
from kddnb.model_selection.holdout import HeldOut


def _open(
    ranker: Any, table: Path, options: Options, roles: FileRoles, log: LogOptions
) -> tuple[TableFile, FileRoles]:
    model = ranker.model_
    recipe = LogRecipe.of(model.metadata)
    if recipe or (roles.target is None and roles.labels is None):
        target = recall(model, "target", str) or model.origin.get("target") or None
        roles = replace(roles, target=target)
    if recipe:
        roles = replace(roles, time=recipe.call["time"], group=roles.group or recipe.call["by"][:1])
    id_ = ranker.id if isinstance(ranker.id, str) else recall(model, "id", str)
    roles = replace(roles, id=roles.id or id_)
    options = replace(options, typed=roles.mentioned())
    file = open_like(model, table, options)[0]
    if not roles.outcomes and roles.id not in file.names:
        roles = replace(roles, id=None)
    if not (roles.weight or roles.sampling_weight):
        weights = {key: getattr(ranker, key) for key in ("weight", "sampling_weight")}
        roles = replace(roles, **{key: name for key, name in weights.items() if name in file.names})
    groups = [name for name, role in model.set_aside.items() if role == "group"]
    roles = replace(roles, group=roles.group or [name for name in groups if name in file.names])
    file = open_to_apply(model, file, options, roles, log, to_score=False)
    return file, roles.within(file)


def read_for(
    ranker: Any,
    path: Path,
    options: Options,
    log: LogOptions,
    target: str | None,
    labelled: bool,
    by: str | None,
) -> tuple[pd.DataFrame, pd.Series | None, TableFile]:
    """A file's rows as `ranker` takes them, any labels, and the file.

    If `labelled`, they are only the rows that have a label, with every feature that the fit made.
    """
    model = ranker.model_
    name = target or recall(model, "target", str) or model.origin.get("target") or "the target"
    stored, options = open_like(model, path, replace(options, typed=[*filter(None, [target, by])]))
    with warnings.catch_warnings(action="ignore", category=LeakWarning):  # nothing is judged
        file = open_to_apply(model, stored, options, FileRoles(), log, to_score=not labelled)
    check_columns(file, [name := file.spelling(name)] if target or labelled else [])
    texts = [name, *(n for n, role in model.set_aside.items() if role in ("id", "group"))]
    kinds = {n: "text" for n in texts if n in file.names} | model_kinds(model)
    frame = file.read(kinds, [*kinds, *(n for n in (*model.inputs, by) if n in file.names)])
    if name not in frame or (frame[name].isna().all() and not labelled):
        return frame, None, stored
    y = as_classes(tidy_labels(frame.pop(name)).set_axis(frame.index).dropna(), list(model.classes))
    return (frame.loc[y.index], y, stored) if labelled else (frame, y.reindex(frame.index), stored)


def _after_training(recipes: list[LogRecipe], log: LogOptions) -> LogOptions:
    """A model of snapshots has learnt from purchases up to a horizon after its last cut-off."""
    if log.since or not recipes:
        return log
    clock = recipes[0].coverage.clock
    ends = [
        recipe.coverage.last_fitted + clock.length(recipe.call["horizon"], "horizon")
        for recipe in recipes
        if recipe.of_snapshots
    ]
    fitted = max(recipe.coverage.last_fitted for recipe in recipes)
    return replace(log, since=when(max(ends), clock) if ends else None, after=fitted)


def judge_on_file(
    rankers: list[Any], path: Path, options: Options, roles: FileRoles, log: LogOptions
) -> Iterator[tuple[HeldOut, Dataset, LabelledTable]]:
    """For each model: its scores, the rows that they are of, and all that was read."""
    recipes = [LogRecipe.of(ranker.metadata_) for ranker in rankers]
    log = _after_training(list(filter(None, recipes)), log)
    of_logs = [ranker for ranker, recipe in zip(rankers, recipes) if recipe]
    for ranker in rankers:
        reader = ranker if ranker in of_logs or not of_logs else of_logs[0]
        file, found = _open(reader, path, options, roles, log)
        model = ranker.model_
        kinds = {c.name: kind_of(c) for c in model.columns if c.name in file.names}
        table = read_labelled(file, found, kinds | model_kinds(model))
        table.y = as_classes(table.y, list(ranker.classes_))
        if (table.y == ranker.pos_label_).nunique() < 2:
            raise ValueError(f"{file.path} has one class only, so there is no ranking to judge.")
        note_respelt_levels(model.scoring_columns, table.X)
        groups = None if table.groups is None else table.groups.to_numpy()
        data = new_rows(ranker, table.X, table.y, table.weights, groups)
        held = judge_model(ranker, data, f"{len(data.y):,} rows of {Path(file.path).name}")
        yield replace(held, scores=held.scores.join(table.review)), data, table
