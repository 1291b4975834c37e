"""Files that are made once from a shard, and kept in the user's cache folder for later runs."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from ...errors import PipelineError
from ..files import Shard

_FORMAT = 1
"""It is part of each name, so that a file of another format is never opened."""


class NoRoom(PipelineError):
    """The cache folder is full, or cannot be written."""


def derived(shard: Shard, purpose: object, make: Callable[[IO[bytes]], None]) -> Path:
    """Give the file, and have `make` write it if no process has. It replaces an outdated one."""
    folder = user_cache_path("gluonaug", appauthor=False) / "shards"
    path = folder / _digest(shard.address, purpose) / f"made-{_digest(_FORMAT, shard.version)}"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.parent / "lock"):
                if not path.exists():
                    _write(path, make, outdated=list(path.parent.glob("made-*")))
    except OSError as error:
        if error.filename in (shard.name, shard.address):
            raise PipelineError(f"{shard.name}: {error.strerror}") from error
        raise NoRoom(
            f"{shard.name}: cannot be unpacked in {folder}: {error.strerror or error}. "
            "Make room there, or point XDG_CACHE_HOME at another folder."
        ) from error
    return path


def _write(path: Path, make: Callable[[IO[bytes]], None], outdated: list[Path]) -> None:
    for each in outdated:
        each.unlink()
    staged = path.with_suffix(".tmp")
    try:
        with staged.open("wb") as file:
            make(file)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
