"""Run an evaluation's folds, or score a folder's files, on a Dask cluster.

Dask reruns a lost task if it still has the inputs, so every task carries all that it needs.
joblib's own Dask backend places large arrays on one worker, where they are lost with it; ours does
not. A worker must be able to open a file under the client's path.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib

from kddnb.additive.fitted import Model
from kddnb.data.warnings import (
    DataWarning,
    collecting_warnings,
    warn,
)
from kddnb.deploy.partitions import local_client
from kddnb.deploy.scoring import Part, open_like, scored
from kddnb.io.header import Options, note
from kddnb.io.parquet import parquet_files
from kddnb.io.reading import FilePath
from kddnb.io.sources import require


class _Backend(joblib.ParallelBackendBase):
    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self._client = client
        self._executor = client.get_executor(pure=False)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(2, sum(self._client.nthreads().values()))  # joblib would run 1 job locally

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        future = self._executor.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()


@contextmanager
def on_cluster(address: str) -> Iterator[Any]:
    """Inside this block, joblib's and Dask's tasks run on a cluster. Yields the Dask client.

    - `address`: the scheduler's, such as `tcp://10.0.0.5:8786`. "local" starts one here.
    """
    distributed = require("distributed", "dask")
    try:
        is_local = address == "local"
        opened = local_client() if is_local else distributed.Client(address, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {address}.") from error
    with (
        opened as client,
        joblib.parallel_config(backend=_Backend(client)),
        client.as_current(),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Sending large graph")  # on purpose: see above
        if not client.nthreads():
            note(f"Waiting for a worker to join {address}.")
        try:
            yield client
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(f"The cluster at {address} could not finish: {error}") from error


def _score_part(
    model: Model,
    folder: Path,
    options: Options,
    copy: Sequence[str],
    n_reasons: int,
    direction: str,
) -> tuple[list[Part], list[DataWarning]]:
    messages: list[DataWarning] = []
    with collecting_warnings(messages):
        file, _ = open_like(model, folder, options)
        pieces = list(scored(model, file, copy, n_reasons, direction))
    return pieces, messages


def scored_on_cluster(
    client: Any,
    model: Model,
    path: FilePath,
    options: Options,
    copy: Sequence[str] = (),
    n_reasons: int = 0,
    direction: str = "both",
) -> Iterator[Part]:
    """The pieces that `scored` gives for a folder of Parquet files, in the same order."""
    folder = Path(path).resolve()
    waiting = deque(parquet_files(folder))
    running: deque[Any] = deque()
    ahead = 2 * max(1, sum(client.nthreads().values()))
    while waiting or running:
        while waiting and len(running) < ahead:
            part = replace(options, part=waiting.popleft())
            task = partial(_score_part, model, folder, part, copy, n_reasons, direction)
            running.append(client.submit(task, pure=False))
        pieces, messages = running.popleft().result()
        warn(*messages)
        yield from pieces
