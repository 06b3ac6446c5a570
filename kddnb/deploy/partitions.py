"""All that kddnb asks of Dask: do this to each partition, keep the results, and merge them.

Every task is in Dask's graph with all that it needs, so a lost worker costs only time. Merges have
a fixed order, so sums are the same to the last bit. With no client, a cluster is started in this
process, since Dask's plain threads cannot spill. A table and its labels are taken unoptimised, as
the optimiser may join the partitions of one and not of the other.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from kddnb._runtime import n_threads, using_threads
from kddnb.data.tables import is_dask
from kddnb.data.warnings import (
    DataWarning,
    collecting_warnings,
    warn,
)

_FAN_IN = 4  # a worker holds this many results at once, and cannot spill them
_MOST_NOTES = 10


class _Result(NamedTuple):
    value: Any
    notes: list[DataWarning]


def _run(steps: Sequence[Callable[[Any], Any]], *inputs: Any) -> _Result:
    value = [given.value if isinstance(given, _Result) else given for given in inputs]
    notes = [note for given in inputs if isinstance(given, _Result) for note in given.notes]
    with collecting_warnings(notes), using_threads(1):  # the worker has a thread for each task
        for step in steps:
            value = step(value)
    return _Result(value, list({str(note): note for note in notes}.values())[:_MOST_NOTES])


def _only(values: list[Any]) -> Any:
    return values[0]


@dataclass(frozen=True)
class PerPartition:
    """A value for each partition: what the `steps` make of the list of its `sources`."""

    sources: list[Sequence[Any]]  # plain values, or Dask's delayed ones
    scheduler: Any  # as `dask.base.get_scheduler` gives it
    steps: tuple[Callable[[Any], Any], ...] = ()
    told: set[str] = field(default_factory=set)

    def map(self, function: Callable[..., Any], *shared: Any) -> "PerPartition":
        """`function(*shared, value)` for each value. Nothing runs yet."""
        return replace(self, steps=(*self.steps, partial(function, *shared)))

    def _tasks(self, steps: Sequence[Any], sources: list[Sequence[Any]]) -> list[Any]:
        from dask.delayed import delayed

        recipe = delayed(list(steps), traverse=False)  # in the graph once, however large
        return [delayed(_run)(recipe, *inputs) for inputs in sources]

    def kept(self) -> "PerPartition":
        """The same values, which the workers now start to make, and then hold."""
        from dask.base import persist

        held = persist(*self._tasks(self.steps, self.sources), scheduler=self.scheduler)
        return replace(self, sources=[[piece] for piece in held], steps=(_only,))

    def merged(self, merge: Callable[[list[Any]], Any]) -> Any:
        """One value for all. `merge` makes one from a list of values, or of its own results."""
        tasks = self._tasks(self.steps, self.sources)
        while len(tasks) > _FAN_IN:
            starts = range(0, len(tasks), _FAN_IN)
            tasks = self._tasks([merge], [tasks[start : start + _FAN_IN] for start in starts])
        (last,) = self._tasks([merge], [tasks])
        value, notes = last.compute(scheduler=self.scheduler)
        for note in notes:
            if str(note) not in self.told:
                self.told.add(str(note))
                warn(note)
        return value


@contextmanager
def local_client(n_jobs: int | None = None) -> Iterator[Any]:
    """The client of a new cluster in this process, which spills to the temporary folder."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=n_threads(n_jobs),
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any free port
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@contextmanager
def on_dask(n_jobs: int | None = None) -> Iterator[Any]:
    """Yields a scheduler for `PerPartition`, and names the cause if its cluster gives out."""
    from dask.base import get_scheduler
    from distributed import KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm.core import CommClosedError

    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # on purpose: see `PerPartition`
        try:
            yield get_scheduler() or stack.enter_context(local_client(n_jobs)).get
        except KilledWorker as error:
            raise OSError(
                "One partition stopped every worker that took it, most likely for want of memory. "
                "Use smaller partitions, or larger workers."
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise OSError("The Dask scheduler was lost, so the work did not finish.") from error


def side_by_side(scheduler: Any, **collections: Any) -> PerPartition:
    """For each partition, a list of its number and its part of each collection that is not None."""
    (first, table), *_ = collections.items()
    for name, collection in collections.items():
        if collection is not None and not (
            is_dask(collection) and collection.npartitions == table.npartitions
        ):
            raise ValueError(
                f"{first} is a Dask DataFrame, so {name} must be a Dask column with the same "
                f"{table.npartitions:,} partitions, such as one of the same table."
            )
    absent = [None] * table.npartitions
    parts = [
        absent if collection is None else collection.to_delayed(optimize_graph=False)
        for collection in collections.values()
    ]
    return PerPartition(list(zip(range(table.npartitions), *parts)), scheduler)


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all `frames`, in order."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    coded = [name for name, dtype in frames[0].dtypes.items() if dtype == "category"]
    return pd.concat(frames, ignore_index=True).astype(dict.fromkeys(coded, "category"))
