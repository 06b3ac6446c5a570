"""Score one row at a time, with a history that is kept up to date in memory.

Each entity has a sorted list of events for each field that the model uses, so a window is two
bisections and a slice. Events that no window can reach any more are folded into a count and a
total, or dropped. The present is judged by the median of the events added lately, so that one
wrong date cannot wipe the history.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import median
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from kddnb._runtime import Array
from kddnb.additive.fitted import Model
from kddnb.data.columns import distinct_texts
from kddnb.data.target import id_text
from kddnb.data.times import first_stray, when
from kddnb.deploy.records import score_record
from kddnb.history.aggregates import in_units
from kddnb.history.database import Database, check_history, fetch, refuse_repeats
from kddnb.history.declarations import ROWS, UNITS, Feature, Field, Link
from kddnb.history.events import as_list

_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_FEWEST_ADDED = 1_000  # between two rounds of forgetting


@dataclass(slots=True)
class _Track:
    """One entity's values of one field, by time and then by size, and a summary of older ones."""

    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    units: list[float] = field(default_factory=list)
    first: float = math.inf
    count: int = 0
    total: float = 0.0
    run: int = 0
    run_began: float = math.nan

    def add(self, time: float, value: float) -> None:
        ties = bisect_left(self.times, time), bisect_right(self.times, time)
        place = bisect_left(self.values, value, *ties)
        self.times.insert(place, time)
        self.values.insert(place, value)
        self.units.insert(place, float(in_units(value)))
        self.first = min(self.first, time)

    def last_run(self, end: int) -> tuple[int, float]:
        """The number of ones just before the position `end`, and the time of the first."""
        start = end
        while start and self.values[start - 1]:
            start -= 1
        if start == 0 and self.run:
            return end + self.run, self.run_began
        return end - start, self.times[start] if start < end else math.nan

    def forget(self, before: float, lifelong: bool) -> None:
        """Fold the events `before` a time. A `lifelong` feature may need the last of them."""
        if (old := bisect_left(self.times, before) - lifelong) > 0:
            self.run, self.run_began = self.last_run(old)
            self.count, self.total = self.count + old, self.total + sum(self.units[:old])
            del self.times[:old], self.values[:old], self.units[:old]

    def aggregate(self, feature: Feature, now: float, day: float) -> float:
        kind, times, window = feature.aggregate, self.times, feature.window
        end = bisect_left(times, now - feature.delay)
        start = bisect_left(times, now - (feature.delay + window)) if window else 0
        if kind in ("run", "since_run"):
            run, began = self.last_run(end)
            return run if kind == "run" else (now - began) / day
        count = end - start + (0 if window else self.count)
        if kind in ("count", "new"):
            return count if kind == "count" else float(not count)
        if kind in ("total", "mean"):
            total = sum(self.units[start:end]) + (0 if window else self.total)
            return total / UNITS if kind == "total" else total / (count * UNITS or math.nan)
        if not count:
            return math.nan
        if kind in ("min", "max"):
            return (min if kind == "min" else max)(self.values[start:end])
        if kind == "last":
            return self.values[end - 1]
        return (now - (times[end - 1] if kind == "since_last" else self.first)) / day


_NOTHING = _Track()


@dataclass
class _Series:
    """The tracks of all entities for one field, and the features that are read from them."""

    features: list[Feature] = field(default_factory=list)
    tracks: dict[Any, _Track] = field(default_factory=dict)

    def forget(self, earliest: float) -> None:
        reach = max(feature.delay + (feature.window or 0) for feature in self.features)
        lifelong = not all(feature.window for feature in self.features)
        for track in self.tracks.values():
            track.forget(earliest - reach, lifelong)
        self.tracks = {entity: track for entity, track in self.tracks.items() if track.times}

    def is_too_late(self, entity: Any, time: float) -> bool:
        """Whether an event belongs among folded ones, whose order a run depends on."""
        track = self.tracks.get(entity, _NOTHING)
        folded = track.count and time <= track.times[0]
        return bool(folded) and any(one.aggregate.endswith("run") for one in self.features)


class Live:
    """A model with the history that it needs. `Ranker.live` makes one, and threads may share it.

    - `model`: the `model_` of a fitted `Ranker`.
    - `tables`, `since`: as in `Ranker.live`.
    """

    def __init__(self, model: Model, tables: Mapping[str, Any], since: Any = None) -> None:
        if (related := model.needed) is None:
            raise ValueError("The model was fitted without `tables=`, so `score_one` is enough.")
        self._model, self._related, self._lock = model, related, Lock()
        self._database = database = Database(related, pd.DataFrame(), tables)
        self._columns = {read: read.column for _, read in related.fields()}
        self._tables = {table for table in tables if table not in related.columns()}
        self._lookups = {
            table: self._records(table, names)
            for table, names in related.columns().items()
            if table in related.keys
        }
        self._links: dict[Link, dict[Field | None, _Series]] = {}
        self._homes: dict[int, tuple[int, _Series]] = {}  # by id, since a feature is slow to hash
        for leaf in (leaf for one in related.features for leaf in one.parts or [one]):
            if leaf.link:
                series = self._links.setdefault(leaf.link, defaultdict(_Series))[leaf.field]
                series.features.append(leaf)
                self._homes[id(leaf)] = list(self._links).index(leaf.link), series
        self._added: list[float] = []
        self._day = related.clock.day
        self._slack = max([self._day, *((leaf.window or 0) / 4 for leaf in related.leaves)])
        ends = [self._load(link, by_field) for link, by_field in self._links.items()]
        now = min(ends, default=-math.inf) if since is None else self._tick(since, "since")
        if math.isfinite(now):
            check_history(database, now, now)
        self._earliest = -math.inf
        self._forget(now)
        self._database = Database(related, pd.DataFrame(), {})  # lets the tables go

    def _records(self, table: str, names: list[str]) -> dict[str | None, Mapping[str, Any]]:
        cells = pd.DataFrame({name: self._database.cells(table, (name,))[0] for name in names})
        key = self._related.keys[table]
        ids = self._ids(table, Field((key,)))
        refuse_repeats(table, cells[key], pd.factorize(ids)[0])
        records = cells.astype(object).where(cells.notna(), None).to_dict("records")
        return {id_: record for id_, record in zip(ids, records) if id_ is not None}

    def _ids(self, table: str, read: Field) -> Array:
        cells, places = self._database.cells(table, read.path)
        positions, texts = distinct_texts(cells)
        ids = np.array([id_text(text, self._related.exact_ids) for text in texts], object)
        return fetch(ids, fetch(positions, places, -1), None)

    def _load(self, link: Link, by_field: dict[Field | None, _Series]) -> float:
        """Fill the tracks of one link, and return the time of its last event that is no stray."""
        times = self._database.numbers(link.table, link.time)
        events = pd.DataFrame(
            {k: self._ids(link.table, read) for k, read in enumerate(link.theirs)}
        )
        for read, series in by_field.items():
            values = self._database.numbers(link.table, read) if read else np.ones(len(times))
            known = events.assign(time=times, value=values).dropna().sort_values(["time", "value"])
            lists = (
                known["time"].to_numpy(),
                known["value"].to_numpy(),
                in_units(known["value"].to_numpy()),
            )
            for entity, rows in known.groupby(list(events), sort=False).indices.items():
                track = _Track(*(cells[rows].tolist() for cells in lists))
                track.first = track.times[0]
                series.tracks[entity if len(link.theirs) > 1 else (entity,)] = track
        times = times[~np.isnan(times)]
        return float(times[times < first_stray(times)].max(initial=-math.inf))

    def _forget(self, now: float) -> None:
        self._earliest = max(self._earliest, now - self._slack)
        every = [series for by_field in self._links.values() for series in by_field.values()]
        for series in every:
            series.forget(self._earliest)
        self._added.clear()
        self._due = max(_FEWEST_ADDED, sum(len(series.tracks) for series in every) // 4)

    def _cell(self, record: Mapping[str, Any], read: Field, optional: bool = False) -> Any:
        if read.path[0] not in record and not optional:
            raise ValueError(f"The record lacks {read.path[0]!r}. If it is missing, pass None.")
        cell = record.get(read.path[0])
        for table, name in zip(read.path[1::2], read.path[2::2]):
            cell = self._lookups[table].get(id_text(cell, self._related.exact_ids), {}).get(name)
        return cell

    def _tick(self, cell: Any, name: str) -> float:
        if self._related.dated and isinstance(cell, str):
            with suppress(ValueError):
                cell = datetime.fromisoformat(cell)
        if self._related.dated and isinstance(cell, datetime) and cell is not pd.NaT:
            moment = cell.to_pydatetime(False) if isinstance(cell, pd.Timestamp) else cell
            return float((moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _TICK)
        return float(self._database.ticks(ROWS, pd.Series([cell], name=name))[0])

    def _time(self, record: Mapping[str, Any], read: Field) -> float:
        if math.isnan(tick := self._tick(self._cell(record, read), read.path[-1])):
            raise ValueError(f"The record has no time: its {read.path[-1]!r} is missing.")
        return tick

    def _entity(self, record: Mapping[str, Any], keys: tuple[Field, ...]) -> tuple[Any, ...]:
        return tuple(id_text(self._cell(record, key), self._related.exact_ids) for key in keys)

    def _number(self, cell: Any, read: Field) -> float:
        value = self._columns[read].read_one(cell)
        return value if read.kind == "number" else read.of_code(int(value))

    def add(self, table: str, record: Mapping[str, Any], only: str | Sequence[str] = ()) -> None:
        """Add an event, even a late one, or a look-up's new row. A bad one changes nothing.

        - `table`: its name in `tables`.
        - `record`: raw cells by column name. Those that have a `delay` may be absent.
        - `only`: the columns that have just become known, such as a label, for an event that was
          added without them. The event is then not counted again.
        """
        links = [link for link in self._links if link.table == table]
        if table in self._lookups:
            cells = {
                name: self._cell(record, Field((name,))) for name in self._related.columns()[table]
            }
            if (key := id_text(cells[self._related.keys[table]], self._related.exact_ids)) is None:
                raise ValueError(f"The record has no {self._related.keys[table]!r}.")
            self._lookups[table][key] = cells
        elif not links and table not in self._tables:
            raise ValueError(f"There is no table {table!r}. Name one of those given to `live`.")
        new, only = [], as_list(only)
        for link in links:
            time, entity = self._time(record, link.time), self._entity(record, link.theirs)
            for read, series in self._links[link].items():
                if only and not (read and read.path[0] in only):
                    continue
                late = series.features[0].delay > 0
                value = self._number(self._cell(record, read, late), read) if read else 1.0
                if None not in entity and not math.isnan(value):
                    new.append((series, entity, time, value))
        with self._lock:
            if any(series.is_too_late(entity, time) for series, entity, time, _ in new):
                raise ValueError(
                    "The event is older than the history that is kept. Call `live` again."
                )
            for series, entity, time, value in new:
                series.tracks.setdefault(entity, _Track()).add(time, value)
            self._added += [time for _, _, time, _ in new[:1]]
            if len(self._added) >= self._due:
                self._forget(median(self._added))

    def features(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A row with the model's features, as `Ranker.score_one` and `reasons_one` take it.

        - `row`: raw cells by column name, with its time and its keys.
        """
        now = self._time(row, self._related.time)
        entities = [self._entity(row, link.ours) for link in self._links]

        def value(feature: Feature) -> Any:
            if feature.parts:
                one, other = map(value, feature.parts)
                return one / (other or math.nan) if feature.aggregate == "ratio" else one - other
            if feature.link is None:
                return self._of_row(row, feature, now)
            link, series = self._homes[id(feature)]
            if None in (entity := entities[link]):
                return math.nan
            return series.tracks.get(entity, _NOTHING).aggregate(feature, now, self._day)

        with self._lock:
            if now < self._earliest:
                kept = when(self._earliest, self._related.clock)
                raise ValueError(
                    f"The history is kept for rows from {kept} on, and this one is earlier. Pass "
                    "`since=` to `live`, or score old rows with `rank`."
                )
            return {**row, **{feature.name: value(feature) for feature in self._related.features}}

    def _of_row(self, row: Mapping[str, Any], feature: Feature, now: float) -> Any:
        assert feature.field
        cell = self._cell(row, read := feature.field)
        if feature.aggregate == "value":
            return cell if read.kind == "raw" else self._number(cell, read)
        age = (now - self._tick(cell, read.path[-1])) / self._day
        return age if age > 0 else math.nan

    def score_one(self, row: Mapping[str, Any]) -> float:
        """The `score` that `Ranker.rank` would give a row, with the events added so far.

        - `row`: as in `features`. It is not added: if it is an event too, call `add`.
        """
        return score_record(self._model, self.features(row))
