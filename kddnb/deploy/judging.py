"""Judge a fitted model on labelled rows, and tell whether it has seen them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from kddnb._runtime import Array, using_threads
from kddnb.additive.drift import warn_of_drift
from kddnb.additive.fitted import Model, Revision
from kddnb.data.dataset import Dataset, labelled_rows
from kddnb.data.roles import Roles
from kddnb.data.target import check_aligned, entity_codes
from kddnb.data.warnings import LeakWarning, collecting_warnings, warn
from kddnb.model_selection.evaluation import score_table
from kddnb.model_selection.holdout import HeldOut, hold_out


def overlap_warning(model: Model, seen: float | None, n_rows: int) -> str:
    """What to say, if anything, of `n_rows` test rows that hold a share of the training rows."""
    if seen is None:
        return (
            "Some of the training table's columns are absent here, so it could not be checked "
            "that these rows are new to the model."
        )
    share = min(1.0, seen * model.profile.rows / n_rows)
    if seen * len(model.profile.witnesses) < 1.5 or share < 0.05:  # one match may be chance
        return ""
    return (
        f"About {seen:.0%} of the {model.profile.rows:,} training rows have an exact copy among "
        f"the rows tested here, and make up about {share:.0%} of them. If they are the same rows, "
        "they are not held out, and the figures flatter the model."
    )


def _roles_in(ranker: Any, frame: pd.DataFrame) -> tuple[Roles, pd.DataFrame]:
    """The model's roles among the columns of `frame`, and those of its inputs that are there."""
    inputs = ranker.model_.inputs
    roles = Roles.of(ranker.get_params()).without(set(inputs) - set(frame))
    return roles, frame[[name for name in inputs if name in frame]]


def row_weights(ranker: Any, frame: pd.DataFrame, sample_weight: Any) -> Array:
    """The weights given, or else those of the model's weight column, if `frame` has it."""
    check_aligned(X=frame, sample_weight=sample_weight)
    roles, inputs = _roles_in(ranker, frame)
    return roles.weights(inputs, sample_weight)


def new_rows(
    ranker: Any, frame: pd.DataFrame, y: Any, sample_weight: Any = None, groups: Any = None
) -> Dataset:
    """Rows to judge a model on. Unless others are given, it finds its own weights and groups."""
    if groups is None:
        names = [name for name, role in ranker.model_.set_aside.items() if role in ("id", "group")]
        keys = pd.DataFrame({name: entity_codes(frame[name]) for name in names if name in frame})
        groups = keys.where(keys >= 0).to_numpy() if keys.size else None
    weights = row_weights(ranker, frame, sample_weight)
    return labelled_rows(frame, y, weights, groups, ranker.pos_label_)


def training_rows(
    ranker: Any,
    frame: pd.DataFrame,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    tables: Any = None,
) -> Dataset | None:
    """The dataset of these arguments of `fit`, if they are exactly the model's training rows."""
    model, inputs = ranker.model_, _roles_in(ranker, frame)[1]
    if model.seen(frame) != 1:
        return None
    settings = ranker.get_params(deep=False) | {"pos_label": model.pos_label}
    kept = {"keep": [column.name for column in model.columns if column.name in inputs]}
    copy, trusting = (ranker.from_model(model, **settings | more) for more in ({}, kept))
    with collecting_warnings([]):  # the fit gave them
        data = trusting.dataset(inputs, y, sample_weight, groups, tables=tables, same=True)
        table = model.read(inputs.iloc[data.rows])
        digest = model.digest(table, data.is_positive)
        if len(table) != model.profile.rows or model.origin.get("rows", digest) != digest:
            return None
        return copy.dataset(inputs, y, sample_weight, groups, tables=tables, same=True)


def judge_copies(ranker: Any, data: Dataset, **settings: Any) -> HeldOut | None:
    """The held-out scores of copies of a fitted model, with any other `settings`."""
    cv = ranker.cv if isinstance(ranker.cv, int) else 4
    return hold_out(clone(ranker).set_params(cv=cv, **settings), data)


def with_costs(ranker: Any, data: Dataset, n_changes: int) -> tuple[Revision, ...]:
    """The record of a revised model, with the held-out AUCs around its last `n_changes`."""
    record, changes = list(ranker.model_.revisions), ranker.changes
    after = judge_copies(ranker, data)
    for k in range(1, n_changes + 1):
        if after and (before := judge_copies(ranker, data, changes=changes[:-k])):
            found = {"auc_before": before.auc(), "auc_after": after.auc()}
            record[-k], after = record[-k]._replace(**found, measured_on=after.rows), before
    return tuple(record)


def judge_model(ranker: Any, data: Dataset, words: str) -> HeldOut:
    """The model's own scores of `data`, which `words` describe. Warns of drift and of overlap."""
    model, frame = ranker.model_, data.frame.iloc[data.rows]
    with using_threads(ranker.n_jobs):
        scores, counts = model.score_piece(frame)
    warn_of_drift(model, counts)
    if overlap := overlap_warning(model, model.seen(frame), len(frame)):
        warn(LeakWarning(overlap))
    return HeldOut(score_table(data, [np.arange(len(scores))], scores), words, overlap)
