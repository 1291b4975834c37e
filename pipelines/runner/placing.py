"""Putting outputs in place without replacing what is not this job's."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ..errors import PipelineError
from ..storage import Storage
from .job import Job, Task, check_space
from .manifest import Row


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
    path = ""
    try:
        for path, content in files.items():
            if isinstance(content, Path):
                with content.open("rb") as stream:
                    size, crc = content.stat().st_size, checksum(stream)
            else:
                size, crc = len(content), zlib.crc32(content)
            if (found := _existing_checksum(job.output, path, content)) is not None:
                check_may_replace(job, task, path, found, crc)
            rows.append(Row(output=path, source=task.source, job=job.id, size=size, crc32=crc))
        for path, content in files.items():
            job.output.write(path, content)
    except OSError as error:
        check_space(error, job.output)
        raise PipelineError(f"cannot write {job.output.describe(path)}: {error.strerror}") from None
    return rows


def discard(job: Job, task: Task, path: str) -> None:
    """Delete an earlier output, unless it has been changed since."""
    if _existing_checksum(job.output, path, b"") == task.ours.get(path, -1) and not job.is_input(
        path
    ):
        job.output.remove(path)


def _existing_checksum(output: Storage, path: str, content: bytes | Path) -> int | None:
    try:
        if isinstance(content, Path):
            return stored_checksum(output, path)
        return zlib.crc32(output.read(path))  # one request, where opening would take three
    except FileNotFoundError:
        return None


def check_may_replace(job: Job, task: Task, path: str, found: int, new: int | None = None) -> None:
    """Refuse to replace a file with the checksum `found`, unless it is this job's to replace."""
    if job.is_input(path):
        raise PipelineError(
            f"{job.output.describe(path)} is an input, and inputs are never replaced. "
            "Choose another output folder."
        )
    # The very same bytes are from a run that was killed before it could record them, and a
    # recorded file that is now empty (checksum 0) was lost to a power failure.
    recorded = task.ours.get(path)
    if not (job.overwrite or found in (new, recorded) or (found == 0 and recorded is not None)):
        history = "was not written by this job" if recorded is None else "has been changed"
        raise PipelineError(
            f"{job.output.describe(path)} exists and {history}. Add --overwrite to replace it."
        )
