"""One run's hold on the output folder, and its part of the manifest."""

from __future__ import annotations

import contextlib
import posixpath
import re
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from ..datasets.tree import read_each
from ..errors import PipelineError, StorageError
from ..storage import LocalStorage, Storage
from .job import Failure
from .manifest import MANIFEST, PART, STATE, Header, Manifest, Row, list_parts, to_line
from .placing import stored_checksum

UPLOAD_SECONDS = 20  # how much recorded work a kill can cost on object storage


class Shard(NamedTuple):
    """One of `total` slices of a job, numbered from 0."""

    number: int
    total: int

    @classmethod
    def parse(cls, shard: str | tuple[int, int] | None) -> Shard:
        if shard is None:
            return cls(0, 1)
        text = shard if isinstance(shard, str) else "/".join(map(str, shard))
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not found or int(found[1]) >= int(found[2]):
            raise PipelineError(
                f"shard is {text!r}, but must be I/N with I from 0 to N - 1, such as 0/4."
            )
        return cls(int(found[1]), int(found[2]))

    @property
    def label(self) -> str:
        return f"{self.number}-of-{self.total}"


@contextlib.contextmanager
def hold(output: Storage, shard: Shard) -> Iterator[None]:
    """Keep other runs out of a local folder, except the other shards of the same split."""
    if not isinstance(output, LocalStorage):
        yield
        return
    from filelock import FileLock, Timeout

    state = Path(output.locate(STATE))
    state.mkdir(parents=True, exist_ok=True)
    scratch = state / f"{shard.label}.tmp"
    with contextlib.ExitStack() as stack:
        try:
            # The operating system drops these locks when their process dies. The short wait
            # outlasts another run's look at them.
            stack.enter_context(FileLock(state / f"{shard.label}.lock", timeout=0.5))
            for lock in state.glob("*.lock"):
                if not lock.name.endswith(f"-of-{shard.total}.lock"):
                    with FileLock(lock, timeout=0.5):
                        shutil.rmtree(lock.with_suffix(".tmp"), ignore_errors=True)
        except Timeout:
            raise PipelineError(
                f"Another run is writing to {output.name}. Wait for it, or choose another folder."
            ) from None
        scratch.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        output.scratch = str(scratch)
        yield


class Journal:
    """Appends rows to a part: at once on disk, and in batches where files cannot grow."""

    def __init__(self, output: Storage, manifest: Manifest, header: Header, shard: Shard) -> None:
        self._output, self._header, self._shard = output, header, shard
        # Counting, not the clock, orders the parts: machines may disagree on the time.
        names = [posixpath.basename(part.path) for part in manifest.parts]
        generation = 1 + max((int(name.partition("-")[0]) for name in names), default=0)
        self._prefix = f"{STATE}/{generation:09d}-{shard.label}-{header['job']}"
        self._stream: IO[bytes] | None = None
        self._waiting: list[bytes] = []
        self._uploads = 0
        self._upload_at = 0.0
        self._earlier_parts, self._earlier_manifest = manifest.parts, manifest.merged
        self._uploaded: dict[str, tuple[str, int]] = {}  # each output's source and checksum

    @contextlib.contextmanager
    def recording(self, *others: Header) -> Iterator[None]:
        """Record the jobs, and so the seed, before any output exists; then take rows."""
        if self._shard.total > 1:
            self._clear(self._marker(self._shard))
        if isinstance(self._output, LocalStorage):
            self._stream = Path(self._output.locate(self._prefix + PART)).open("ab")  # noqa: SIM115
        try:
            self._append(b"".join(map(to_line, (self._header, *others))))
            yield
        except BaseException:
            with contextlib.suppress(OSError, StorageError):  # the error in hand says more
                self._close()
            raise
        self._close()

    def add(self, row: Row) -> None:
        self._append(to_line(row))
        if not self._stream:
            self._uploaded[row["output"]] = row["source"], row["crc32"]

    def _append(self, lines: bytes) -> None:
        if self._stream:
            self._stream.write(lines)
            self._stream.flush()
        else:
            self._waiting.append(lines)
            if time.monotonic() >= self._upload_at:
                self._upload()

    def _upload(self) -> None:
        if self._waiting:
            name = f"{self._prefix}-{self._uploads:09d}{PART}"
            self._output.write(name, b"".join(self._waiting))
            self._waiting.clear()
            self._uploads += 1
            self._upload_at = time.monotonic() + UPLOAD_SECONDS

    def _close(self) -> None:
        self._upload()
        if self._stream:
            self._stream.close()

    def overwritten(self) -> Iterator[Failure]:
        """Find this run's uploads that another job has replaced.

        A bucket has no lock, and not every store can refuse a name that is taken. So if there is
        any sign of another job, the outputs are read back.
        """
        if not self._uploaded:
            return
        parts = [*self._earlier_parts, *list_parts(self._output)]
        is_alone = all(self._header["job"] in part.path for part in parts)
        if is_alone and self._output.stat(MANIFEST) == self._earlier_manifest:
            return
        paths = list(self._uploaded)
        checksums = read_each(self._output, partial(stored_checksum, self._output), paths)
        for path, found in zip(paths, checksums, strict=True):
            source, written = self._uploaded[path]
            if found != written:
                yield Failure(
                    source,
                    f"{self._output.describe(path)} was replaced by another job that ran at the "
                    "same time. Give each job an output folder of its own.",
                )

    def is_last_shard(self) -> bool:
        """Mark this shard as finished, and tell whether all the others are."""
        total = self._shard.total
        if total == 1:
            return True
        self._output.write(self._marker(self._shard), b"")
        present = {file.path for file in self._output.walk(STATE, depth=1)}
        return all(self._marker(Shard(number, total)) in present for number in range(total))

    def tidy(self, manifest: Manifest) -> None:
        """Delete the merged parts, unless another shard may be merging them too."""
        if self._shard.total == 1:
            for part in manifest.parts:
                self._clear(part.path)

    def _clear(self, path: str) -> None:
        """Many policies allow no deleting. A part or a marker that stays is only merged again."""
        with contextlib.suppress(PermissionError):
            self._output.remove(path)

    def _marker(self, shard: Shard) -> str:
        return f"{STATE}/{shard.label}-{self._header['job']}.done"
