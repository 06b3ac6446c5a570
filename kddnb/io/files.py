"""Replace a file whole, or not at all.

An output is written under another name in the same folder, flushed, and renamed over the old file.
A process that is killed outright leaves that draft behind. Its lock dies with it, so the next write
in the folder knows to delete it.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def _lock(file: IO[bytes]) -> None:
    """Claim an open draft. Windows needs no lock: it will not delete a file that is open."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _clear_drafts(folder: Path) -> None:
    """Delete the drafts that no living process has claimed."""
    for draft in folder.glob(f".kddnb-{'[0-9a-f]' * 8}.*"):
        with suppress(OSError):
            with draft.open("rb+") as file:
                _lock(file)
            draft.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same ending, that becomes `path` if the block succeeds."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device: nothing to keep
        yield Path(path)
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: its folder does not exist.")
    _clear_drafts(target.parent)
    draft = target.with_name(f".kddnb-{secrets.token_hex(4)}.{target.name[-50:]}")  # < 255 bytes
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # some network disks have no locks, and are never cleared
                _lock(file)
            yield draft
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise  # about some other file
        raise type(error)(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
