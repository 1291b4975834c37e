"""Putting outputs in place without replacing what is not this job's."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ..errors import PipelineError
from ..storage import LocalStorage, Storage
from .job import Job, Task, check_space
from .manifest import Row
from .naming import fold


def checksum(stream: IO[bytes]) -> int:
    crc = 0
    while chunk := stream.read(1 << 20):
        crc = zlib.crc32(chunk, crc)
    return crc


def stored_checksum(storage: Storage, path: str) -> int:
    with storage.open(path) as stream:
        return checksum(stream)


def place(job: Job, task: Task, files: Mapping[str, bytes | Path]) -> list[Row]:
    """Write files that belong together, in order, provided that all may be written."""
    rows: list[Row] = []
    path, free = "", set()
    try:
        for path, content in files.items():
            job.output.check_name(path)
            if isinstance(content, Path):
                with content.open("rb") as stream:
                    size, crc = content.stat().st_size, checksum(stream)
            else:
                size, crc = len(content), zlib.crc32(content)
            if (found := _existing_checksum(job.output, path, content)) is not None:
                check_may_replace(job, task, path, found, crc)
            else:
                free.add(path)
            rows.append(Row(output=path, source=task.source, job=job.id, size=size, crc32=crc))
        for row, (path, content) in zip(rows, files.items(), strict=True):
            if path in free:
                try:
                    job.output.create(path, content)
                    continue
                except FileExistsError:  # another job was quicker, or a request arrived twice
                    found = stored_checksum(job.output, path)
                    check_may_replace(job, task, path, found, row["crc32"])
            job.output.write(path, content)
    except OSError as error:
        check_space(error, job.output)
        raise PipelineError(f"cannot write {job.output.describe(path)}: {error.strerror}") from None
    return rows


def give_date(output: Storage, path: str, modified: int) -> None:
    assert isinstance(output, LocalStorage)
    # Some mounted drives keep no dates, which is no reason to fail a file.
    with contextlib.suppress(OSError):
        os.utime(output.locate(path), ns=(modified, modified))


def discard(job: Job, task: Task, path: str) -> None:
    """Delete an earlier output, unless it has been changed since."""
    is_unchanged = _existing_checksum(job.output, path, b"") == task.ours.get(path, -1)
    if is_unchanged and not _is_input(job, task, path):
        job.output.remove(path)


def _is_input(job: Job, task: Task, path: str) -> bool:
    """Look at the source again too: it may have changed, or been renumbered, since the listing."""
    if job.is_input(path):
        return True
    if job.input.is_remote or job.output.is_remote:
        return False
    source, output = job.input.stat(task.source), job.output.stat(path)
    return bool(source and output and source.identity == output.identity)


def _recorded(task: Task, path: str) -> int | None:
    """Give the checksum of an earlier output. On some disks, `a.jpg` is the earlier `a.JPG`."""
    if path in task.ours:
        return task.ours[path]
    return next((crc for name, crc in task.ours.items() if fold(name) == fold(path)), None)


def _existing_checksum(output: Storage, path: str, content: bytes | Path) -> int | None:
    try:
        if isinstance(content, Path):
            return stored_checksum(output, path)
        return zlib.crc32(output.read(path))  # one request, where opening would take three
    except FileNotFoundError:
        return None


def check_may_replace(job: Job, task: Task, path: str, found: int, new: int | None = None) -> None:
    """Refuse to replace a file with the checksum `found`, unless it is this job's to replace."""
    if _is_input(job, task, path):
        raise PipelineError(
            f"{job.output.describe(path)} is an input, and inputs are never replaced. "
            "Choose another output folder."
        )
    # The very same bytes are from a run that was killed before it could record them, and a
    # recorded file that is now empty (checksum 0) was lost to a power failure.
    if job.overwrite or found == new:
        return
    recorded = _recorded(task, path)
    if recorded is None or found not in (recorded, 0):
        history = "was not written by this job" if recorded is None else "has been changed"
        raise PipelineError(
            f"{job.output.describe(path)} exists and {history}. Add --overwrite to replace it."
        )
