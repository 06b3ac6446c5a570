"""What an output may replace: an empty file, or an earlier output of the same kind.

Scores must end in our own columns, so a list to which someone has added notes is safe. Without
ranks, the only sign is the scores themselves: probabilities, written with all their digits.
"""

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path

from kddnb.data.warnings import ReadingWarning
from kddnb.io.header import Options
from kddnb.io.reading import TableFile

_AFTER_SCORE = re.compile(r"rank|decile|expected_value|(reason|code)_\d+")


def _opened(path: Path, expected: str) -> TableFile:
    return TableFile(path, Options(expected=[expected]))


def _holds_scores(path: Path) -> bool:
    file = _opened(path, "score")
    after = file.names[file.names.index("score") + 1 :]
    if not all(map(_AFTER_SCORE.fullmatch, after)):
        return False
    if after[:2] == ["rank", "decile"]:
        return True
    scores = next(file.chunks({"score": "number"}))[0]["score"].astype(float)
    return bool(scores.between(0, 1).all() and (scores != scores.round(9)).mean() > 0.5)


def _starting(pattern: bytes) -> Callable[[Path], bool]:
    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(2**16), re.S))

    return matches


def _holds_a_card(path: Path) -> bool:
    page = _starting(_PAGE + rb"(?!.*<h2>Warnings</h2>)")
    return page(path) or _opened(path, "points").names == ["column", "when", "points"]


def _holds_a_plot(path: Path) -> bool:
    return b"kddnb backtest" in path.read_bytes()


_PAGE = rb"<!doctype html>.{,200}content=.default-src 'none'; img-src data:; style-src 'unsafe-inl"
_KINDS = {
    "file of scores": _holds_scores,
    "query": _starting(rb"(SELECT .*? FROM \()?WITH\s+kddnb_"),
    "report": _starting(_PAGE + rb".*<h2>Warnings</h2>"),
    "card": _holds_a_card,
    "plot": _holds_a_plot,
}


def check_replaces_own(path: str | os.PathLike[str], kind: str) -> None:
    """Refuse to write this `kind` of output where a file holds anything else."""
    path = Path(path)
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with warnings.catch_warnings(action="ignore", category=ReadingWarning):
            ours = _KINDS[kind](path)
    except (ValueError, ImportError, StopIteration):  # it is no table, or not one of ours
        ours = False
    if not ours:
        raise FileExistsError(
            f"Will not write {path}: it holds something other than a kddnb {kind}. "
            "Choose another name, or delete it first."
        )
