"""Working out what is left to do, from the listing and the manifest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property

from ..errors import PipelineError
from ..storage import File, fingerprint
from .job import Job, Task
from .journal import Shard
from .manifest import Manifest, Row, base_name
from .naming import Namer, copy_tag
from .placing import stored_checksum
from .recipe import has_wrong_labels
from .sources import Sources
from .tars import is_tar


class Planner:
    """Holds names only. Tasks are made as the engine asks for them."""

    def __init__(
        self, job: Job, sources: Sources, paths: list[str], manifest: Manifest, pack: int | None
    ) -> None:
        self._job, self._sources, self._manifest = job, sources, manifest
        self._packs = _group(paths, pack) if pack else {}
        self._units = list(self._packs) or paths
        taken = (lambda stem, source: ()) if pack else manifest.taken
        self._namer = Namer(paths, taken, unique_stems=job.dataset is not None)
        # An input that is still there was not moved here, whatever its files' sizes and times.
        self._foreign = {
            id
            for id, header in manifest.jobs.items()
            if header["input"] != job.input.address and os.path.isdir(header["input"])  # noqa: PTH112 (never raises)
        }
        self._todo: list[str] = []
        self.total = 0  # sources to do
        self.up_to_date = 0  # outputs that need nothing

    def choose(self, shard: Shard) -> None:
        """Find this shard's sources that have an output missing or out of date."""
        tars = 0
        for source in self._units:
            if shard.total > 1:
                # Tars are few, so they are dealt out in turn: a hash would spread them unevenly.
                tars += is_tar(source)
                turn = tars - 1 if is_tar(source) else fingerprint(source)
                if turn % shard.total != shard.number:
                    continue
            copies = self._copies(source)
            rows = self._manifest.rows_of(source)
            done = self._done(source, rows) if rows else {}
            self.up_to_date += sum(done.values())
            if len(done) < copies:
                self._todo.append(source)
                self.total += len(self._packs.get(source, [source]))

    def __len__(self) -> int:
        return len(self._todo)

    def tasks(self) -> Iterator[Task]:
        return map(self._task, self._todo)

    def current_rows(self) -> Iterator[Row]:
        """Yield the rows of all shards that this very job made from the sources as they are."""
        for source in self._units:
            rows = self._manifest.rows_of(source)
            for main in self._current(source, rows):
                belonging = {main["output"], *main.get("companions", [])}
                yield from (row for row, _ in rows if row["output"] in belonging)

    def _copies(self, source: str) -> int:
        return 1 if is_tar(source) else self._job.copies

    def _stamp(self, source: str) -> str:
        labels = self._job.dataset.label_files(source) if self._job.dataset else []
        stamp = self._sources.stamp(self._packs.get(source) or [source, *labels])
        return f"{stamp}x{self._job.copies}" if is_tar(source) else stamp

    def _current(self, source: str, rows: list[tuple[Row, int]]) -> list[Row]:
        stamp = self._stamp(source)
        current = (row for row, _ in rows if row.get("stamp") == stamp and self._same_recipe(row))
        right = (row for row in current if not has_wrong_labels(row, self._job.pipe))
        return [row for row in right if row["copy"] < self._copies(source)]

    def _done(self, source: str, rows: list[tuple[Row, int]]) -> dict[int, int]:
        """Count the results of each copy whose files are all current and intact."""
        current = [row for row in self._current(source, rows) if row["job"] not in self._foreign]
        intact = {
            row["output"] for row, recorded in rows if current and self._intact(row, recorded)
        }
        results = {row["output"] for row, _ in rows if "view" in row}
        return {
            row["copy"]: 1 + len(results.intersection(row.get("companions", [])))
            for row in current
            if intact.issuperset([row["output"], *row.get("companions", [])])
        }

    def _intact(self, row: Row, recorded: int) -> bool:
        if not self._same_recipe(row):
            return False
        file = self._find_output(row["output"])
        if file is None or file.size != row["size"]:
            return False
        # Only a file that was touched after it was recorded needs to be read.
        return (
            file.modified <= recorded
            or stored_checksum(self._job.output, file.path) == row["crc32"]
        )

    @cached_property
    def _find_output(self) -> Callable[[str], File | None]:
        output = self._job.output
        if output.is_remote:  # one page of a listing answers for a thousand files
            return {file.path: file for file in output.walk()}.get
        return output.stat

    def _task(self, source: str) -> Task:
        stamp, copies = self._stamp(source), self._copies(source)
        rows = self._manifest.rows_of(source)
        done = self._done(source, rows) if rows else {}
        earlier: dict[int, list[str]] = {}
        for row, _ in rows:
            if "stamp" in row and not is_tar(source):
                earlier.setdefault(row["copy"], []).append(base_name(row))
        names = {
            copy: self._namer.name(source, copy_tag(copy, copies), earlier.get(copy, ()))
            for copy in range(copies)
            if copy not in done
        }
        # A file of the same name in another input folder is another picture, unless it was moved.
        jobs = {row["job"] for row, _ in rows if row.get("stamp") == stamp or self._same_input(row)}
        jobs -= self._foreign
        ours = {row["output"]: row["crc32"] for row, _ in rows if row["job"] in jobs}
        members = tuple(map(self._task, self._packs.get(source, ())))
        return Task(source, stamp, names, ours, members)

    def _same_recipe(self, row: Row) -> bool:
        return row["job"].partition("-")[0] == self._job.id.partition("-")[0]

    def _same_input(self, row: Row) -> bool:
        return row["job"].partition("-")[2] == self._job.id.partition("-")[2]


def _group(paths: list[str], size: int) -> dict[str, list[str]]:
    """Deal images into tars in the order of a hash, so that no tar holds just one class."""
    if tar := next(filter(is_tar, paths), None):
        raise PipelineError(f"--pack takes loose images, but the input holds the tar {tar}.")
    mixed = sorted(paths, key=fingerprint)
    starts = enumerate(range(0, len(mixed), size))
    return {f"shard-{number:06d}.tar": mixed[start : start + size] for number, start in starts}
