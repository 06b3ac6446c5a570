"""Files of events and of outcomes, joined to a table as it is read.

A `JoinedFile` seems to have more columns, and perhaps fewer rows, than the file on disk. So
fitting, scoring and judging need no second version for logs. Only the added columns are held in
memory.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.fitted import Model
from kddnb.data.columns import level_text
from kddnb.deploy.labelled_files import FileRoles
from kddnb.deploy.related_files import features_of
from kddnb.deploy.scoring import model_kinds, open_like, recall
from kddnb.history.declarations import Related
from kddnb.history.events import WINDOWS, check_roles, find_amounts
from kddnb.history.recipes import LABEL, Log, LogRecipe, LogRows, Span
from kddnb.history.snapshots import SNAPSHOT_WINDOWS
from kddnb.io.header import Options
from kddnb.io.labels import joined_labels, outcomes_by_id, read_ids
from kddnb.io.reading import TableFile, check_columns, split_columns


@dataclass(frozen=True)
class LogOptions:
    """How to make a log's history, and which of its events to use."""

    by: Sequence[str] = ()
    amounts: Sequence[str] = ()
    windows: Sequence[str] = ()
    horizon: str | None = None
    every: str | None = None
    active: str | None = None
    history: Sequence[Path] = ()
    since: str | None = None
    until: str | None = None
    tables: Mapping[str, Path] = field(default_factory=dict)  # related ones
    after: float = float("-inf")  # the ticks up to which a saved model has learnt

    @property
    def span(self) -> Span:
        """Which rows are wanted."""
        return Span(self.since, self.until, self.after)


class JoinedFile(TableFile):
    """The `kept` rows of a file, with `added` columns. If `alone`, it has those columns only."""

    def __init__(
        self, file: TableFile, added: pd.DataFrame, kept: Array | None = None, alone: bool = False
    ) -> None:
        vars(self).update(vars(file))  # its path, layout and habits
        self.file, self.added = file, added
        self.kept = np.ones(len(added), bool) if kept is None else kept
        self.stored = [] if alone else file.names
        self.names = list(dict.fromkeys([*self.stored, *added]))

    def read(self, kinds: Mapping[str, str], names: Sequence[str] | None = None) -> pd.DataFrame:
        """As `TableFile.read`."""
        check_columns(self, wanted := list(dict.fromkeys([*(names or self.names), *kinds])))
        frame = self.added[[name for name in wanted if name in self.added]]
        if stored := [name for name in wanted if name not in self.added]:
            read = self.file.read({n: kinds[n] for n in stored if n in kinds}, stored)
            frame = pd.concat([read, frame.set_axis(read.index)], axis=1)
        return frame[self.kept]

    def chunks(
        self, kinds: Mapping[str, str], copy: Sequence[str] = ()
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """As `TableFile.chunks`."""
        check_columns(self, [*kinds, *copy])
        stored = {name: kind for name, kind in kinds.items() if name not in self.added}
        copied = [name for name in copy if name in self.stored]
        nothing = self.added[[]]
        start = 0
        for X, cells in (
            self.file.chunks(stored, copied) if stored or copied else [(nothing, nothing)]
        ):
            rows = slice(start, start := start + len(X))
            added, kept = self.added.iloc[rows].set_axis(X.index), self.kept[rows]
            X = pd.concat([X, added[[name for name in kinds if name not in X]]], axis=1)
            cells = pd.concat([cells, added[[name for name in copy if name not in cells]]], axis=1)
            if kept.any():
                yield X[kept], cells.loc[kept, list(copy)]


def on_disk(file: TableFile) -> TableFile:
    """`file` without anything that was joined to it."""
    return on_disk(file.file) if isinstance(file, JoinedFile) else file


def _with_outcomes(
    files: list[TableFile], path: Path, id_: str | None, target: str
) -> list[TableFile]:
    """`files`, with the labels in the file at `path` as their target."""
    if id_ is None:
        raise ValueError("Outcomes are joined by id, so name that column with `id=`.")
    source = TableFile(path, Options(expected=[id_], typed=[target]))
    id_, column = source.spelling(id_), source.spelling(target)
    if column not in source.names and len(source.names) == 2:
        column = source.names[source.names[0] == id_]
    rows = source.read({id_: "text", column: "text"}, [id_, column])
    outcomes = outcomes_by_id(rows, id_, column, source.place)
    joined: list[TableFile] = []
    matches = []
    for file in files:
        key, name = file.spelling(id_), file.spelling(target)
        names = [key, name] if name in file.names else [key]
        labels, matched = joined_labels(
            file.read(dict.fromkeys(names, "text"), names), outcomes, key, name
        )
        joined.append(JoinedFile(file, labels.to_frame(name)))
        matches.append(matched)
    if not any(matches):
        raise ValueError(
            f"No {id_!r} of {files[0].path} has an outcome. Are the ids written alike?"
        )
    return joined


def _as_file(file: TableFile, rows: LogRows, recipe: LogRecipe) -> JoinedFile:
    """`file`, with the columns that a recipe made of it."""
    made = rows.added.columns.drop(
        [recipe.call["time"], recipe.call.get("target")], errors="ignore"
    )
    if not recipe.of_snapshots and (taken := [name for name in made if name in file.names]):
        raise ValueError(f"{file.path} already has a column {taken[0]!r}. Pass the raw log.")
    added = rows.added
    if recipe.of_snapshots:
        added = added.assign(**{LABEL: added[LABEL].map({0: "0", 1: "1"})})
    return JoinedFile(file, added, rows.kept, alone=recipe.of_snapshots)


def _read_events(file: TableFile, call: dict[str, Any]) -> pd.DataFrame:
    kinds = dict.fromkeys(call["by"], "text") | dict.fromkeys(call["amounts"], "number")
    if call.get("target") in file.names:
        kinds[call["target"]] = "text"
    events = file.read(kinds, [call["time"], *kinds])
    if (undated := events[call["time"]].isna()).any():
        raise ValueError(f"{file.place} {undated.idxmax()}: {call['time']!r} has no time.")
    return events.assign(**{name: read_ids(events[name]) for name in call["by"]})


def _files(
    file: TableFile, flags: LogOptions, roles: FileRoles, reopen: Callable[[Path], TableFile]
) -> list[TableFile]:
    """The table and its `history=`, each with any `outcomes=`."""
    files = [file, *map(reopen, flags.history)]
    if roles.outcomes is None:
        return files
    if roles.target is None:
        raise ValueError("`outcomes=` needs `target=`, to name its column of labels.")
    return _with_outcomes(files, roles.outcomes, roles.id, roles.target)


def _call(file: TableFile, roles: FileRoles, flags: LogOptions) -> dict[str, Any]:
    def columns(given: Sequence[str]) -> list[str]:
        return [file.spelling(name) for name in split_columns(given, file.names)]

    by, amounts = columns(flags.by), columns(flags.amounts)
    targets = [] if flags.horizon else [str(roles.target)]
    check_columns(file, [str(roles.time), *by, *targets, *amounts])
    check_roles(file.names, time=[str(roles.time)], by=by, target=targets, amounts=amounts)
    others = {*by, *roles.not_features(), *roles.categorical}
    if not amounts and (free := [name for name in file.names if name not in others]):
        amounts = find_amounts(file.read({}, free), [])
    windows = split_columns(flags.windows) or (SNAPSHOT_WINDOWS if flags.horizon else WINDOWS)
    call = {"time": roles.time, "by": by, "amounts": amounts, "windows": list(windows)}
    if flags.horizon:
        return call | {
            "horizon": flags.horizon,
            "every": flags.every,
            "active": flags.active or flags.horizon,
        }
    return call | {"target": roles.target, "delay": roles.delay}


def open_to_fit(
    path: Path, options: Options, roles: FileRoles, flags: LogOptions
) -> tuple[TableFile, FileRoles, dict[str, Any]]:
    """The table to learn from, its roles, and what the model must remember of a log."""
    named = [*flags.by, *flags.amounts]
    options = replace(options, typed=[*roles.mentioned(), *named, *split_columns(named)])
    file = TableFile(path, options)
    roles = (replace(roles, target=LABEL) if flags.horizon else roles).within(file)
    files = _files(file, flags, roles, lambda other: TableFile(other, options, file.habits))
    if not flags.by:
        return files[0], roles, {}
    call = _call(files[0], roles, flags)
    log = Log.of([_read_events(part, call) for part in files], call)
    recipe, rows = LogRecipe.learn(call, log, flags.span, roles.positive)
    if recipe.of_snapshots:
        roles = replace(roles, target=LABEL, id=call["by"][0], delay=flags.horizon)
    elif log.labels(call).nunique() > 1:
        roles = replace(roles, positive=level_text(recipe.call["pos_label"]))
    return _as_file(files[0], rows, recipe), replace(roles, by=call["by"]), recipe.metadata


_NO_LOG = "The model was not fitted on a log, so it needs no earlier events or labels."


def open_to_apply(
    model: Model,
    file: TableFile,
    options: Options,
    roles: FileRoles,
    flags: LogOptions,
    to_score: bool,
) -> TableFile:
    """`file` as a saved model needs it: with its outcomes, and its history if it is a log."""
    recipe = LogRecipe.of(model.metadata)
    if recipe is None and (flags.history or flags.since or flags.until):
        raise ValueError(_NO_LOG)
    if flags.tables and model.related is None:
        raise ValueError("The model was fitted without `tables=`, so it needs none.")
    if recipe and recipe.of_snapshots and roles.outcomes:
        raise ValueError("The model's outcomes are the log's own purchases: leave out `outcomes=`.")
    files = _files(file, flags, roles, lambda other: open_like(model, other, options)[0])
    if model.related and (flags.tables or recipe is None):
        if flags.history or flags.since or flags.until:
            raise ValueError("`tables=` holds all the history, and TABLE just the rows to score.")
        related = model.needed if to_score else model.related
        return JoinedFile(files[0], features_of(cast(Related, related), files[0], flags.tables))
    if recipe is None:
        return files[0]
    log = Log.of([_read_events(part, recipe.call) for part in files], recipe.call)
    rows = recipe.apply(log, flags.span, model.classes, model_kinds(model), to_score)
    return _as_file(files[0], rows, recipe)


def open_to_score(
    model: Model,
    file: TableFile,
    options: Options,
    id_: str | None,
    outcomes: Path | None,
    flags: LogOptions,
) -> JoinedFile:
    """The rows that are to be scored, with their history or their related tables' features."""
    if model.related is None and not flags.tables:
        raise ValueError(_NO_LOG)
    roles = FileRoles(recall(model, "target", str), id=id_, outcomes=outcomes)
    return cast(JoinedFile, open_to_apply(model, file, options, roles, flags, to_score=True))
