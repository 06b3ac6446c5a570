"""Exact ranks for more rows than fit in memory.

The scores are cut into runs, and each is sorted. A row's rank is its place in its own run, plus a
binary search in each other; equal scores beat it only in earlier runs. That is quadratic in the
runs, but a run is two million rows. The temporary files have no names, so even a killed process
leaves no data behind. They need about twice the room of the output.
"""

import errno
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any

import numpy as np
import pandas as pd

from kddnb._runtime import Array


class _Spill:
    """Values in a file that has no name, and so cannot outlive the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.starts: dict[str, list[int]] = defaultdict(list)

    def put(self, pile: str, value: Any) -> None:
        self.starts[pile].append(self.file.seek(0, os.SEEK_END))
        pickle.dump(value, self.file)

    def take(self, pile: str) -> Iterator[Any]:
        for start in self.starts[pile]:
            self.file.seek(start)
            yield pickle.load(self.file)


def _first_pass(pieces: Iterable[pd.DataFrame], spill: _Spill, scores: IO[bytes], by: str) -> int:
    """Store the pieces and their scores, negated so that the best come first. Count the rows."""
    for piece in pieces:
        spill.put("pieces", piece)
        scores.write((-piece[by].to_numpy(float)).tobytes())
    return scores.tell() // 8


_RUN = 2**21


def _places(scores: IO[bytes], spill: _Spill, n_rows: int, run: int = _RUN) -> Iterator[Array]:
    """For each run of the stored scores, its rows' places in the whole order, from 0."""

    def read(start: int) -> Array:
        scores.seek(8 * start)
        return np.frombuffer(scores.read(8 * run))

    starts = range(0, n_rows, run)
    for start in starts:
        spill.put("runs", np.sort(read(start)))
    for start in starts:
        order = np.argsort(batch := read(start), kind="stable")
        batch = batch[order]
        ahead = np.arange(len(order), dtype=np.int64)
        for other, rivals in zip(starts, spill.take("runs")):
            if other != start:
                ahead += rivals.searchsorted(batch, "right" if other < start else "left")
        places = np.empty_like(ahead)
        places[order] = ahead
        yield places


def _second_pass(spill: _Spill, places: IO[bytes], n_rows: int) -> Iterator[pd.DataFrame]:
    """The pieces with `rank` and `decile`, indexed by their place."""
    places.seek(0)
    for piece in spill.take("pieces"):
        place = np.frombuffer(places.read(8 * len(piece)), np.int64)
        after = piece.columns.get_loc("score") + 1
        piece.insert(after, "rank", place + 1)
        piece.insert(after + 1, "decile", 10 * place // n_rows + 1)
        yield piece.set_axis(place)


_BUCKET = 250_000


def _best_first(pieces: Iterable[pd.DataFrame], n: int, spill: _Spill) -> Iterator[pd.DataFrame]:
    for piece in pieces:
        best = piece[piece.index < n]
        for bucket, rows in best.groupby(best.index // _BUCKET):
            spill.put(f"bucket {bucket}", rows)
    for bucket in range(-(-n // _BUCKET)):
        yield pd.concat(spill.take(f"bucket {bucket}")).sort_index()


def ranked(
    pieces: Iterable[pd.DataFrame], top: Callable[[int], int] | None = None, by: str = "score"
) -> Generator[pd.DataFrame, None, None]:
    """Add `rank` and `decile` to pieces that have a `score`, in the order of the column `by`.

    Rows keep their order, unless `top` says how many of all the rows to keep, best first.
    """
    try:
        with TemporaryFile() as file, TemporaryFile() as scores, TemporaryFile() as places:
            spill = _Spill(file)
            n_rows = _first_pass(pieces, spill, scores, by)
            places.writelines(run.tobytes() for run in _places(scores, spill, n_rows))
            done = _second_pass(spill, places, n_rows)
            yield from done if top is None else _best_first(done, min(top(n_rows), n_rows), spill)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(
            f"No room in {gettempdir()} to rank the scores ({error.strerror}). "
            "Set TMPDIR to another folder, or pass `no_rank=`."
        ) from error
