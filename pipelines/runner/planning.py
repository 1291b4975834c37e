"""Working out what is left to do, from the listing and the manifest."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

from ..storage import File, fingerprint
from .job import Job, Task
from .journal import Shard
from .manifest import ORIGINAL, PASSED, Manifest, Row, base_name, is_result
from .naming import Name, Namer, copy_tag, split_suffix
from .placing import stored_checksum
from .recipe import has_wrong_labels
from .sources import Sources
from .tars import is_tar

Rows = list[tuple[Row, int]]  # each with the time by which it had been recorded

_AHEAD = 32


class Planner:
    """Holds names only. Tasks are made as the engine asks for them."""

    def __init__(
        self,
        job: Job,
        sources: Sources,
        paths: list[str],
        manifest: Manifest,
        passing: Collection[str],
        packs: Mapping[str, list[str]],
        split_of: Callable[[str], str],
    ) -> None:
        """The sources in `passing` are not transformed. `packs` has the images of each new tar."""
        self._job, self._sources, self._manifest = job, sources, manifest
        self._passing, self._packs, self._split_of = passing, packs, split_of
        self._units = list(packs) or paths
        taken = (lambda stem, source: ()) if packs else manifest.taken
        place = job.export.place if job.export else None
        self._namer = Namer(paths, taken, place, has_originals=job.unchanged is not None)
        # Jobs that read another folder. One that is gone may be this input, moved, and so is not.
        self._foreign = {
            id
            for id, header in manifest.jobs.items()
            if not job.input.is_at(header["input"]) and os.path.isdir(header["input"])  # noqa: PTH112 (never raises)
        }
        self._todo: list[str] = []
        self.total = 0  # sources to do
        self.up_to_date = 0  # outputs that need nothing
        self.kept = 0  # outputs that an earlier run made of sources that now pass through
        self.outdated: list[str] = []  # those of these sources that have changed since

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
            rows = self._manifest.rows_of(source)
            if kept := self._made_earlier(source, rows):
                self.kept += kept
                stamps = {row["stamp"] for row, _ in rows if "stamp" in row}
                self.outdated += [] if is_tar(source) or self._stamp(source) in stamps else [source]
                continue
            done = self._done(source, rows) if rows else {}
            self.up_to_date += sum(done.values())
            if len(done) < len(self._copies(source)):
                self._todo.append(source)
                self.total += len(self._packs.get(source, [source]))

    def __len__(self) -> int:
        return len(self._todo)

    def tasks(self) -> Iterator[Task]:
        # Made between two pictures, a task takes twice as long: decoding empties the CPU's caches.
        step = 1 if self._packs or self._sources.tars else _AHEAD
        for first in range(0, len(self._todo), step):
            yield from list(map(self._task, self._todo[first : first + step]))

    def described_rows(self) -> Iterator[Row]:
        """Yield the pictures, from whichever run or shard, whose labels hold for this dataset."""
        for source in self._units:
            rows = self._manifest.rows_of(source)
            current = self._current(source, rows)
            for main, parts in self._whole_copies(rows):
                is_fresh = main["stamp"] == self._stamp(source) or source in self._passing
                if main in current or (is_fresh and self._is_usable(main, parts)):
                    yield from (row for row, _ in parts if "copy" in row)

    def superseded(self) -> list[str]:
        """List the files that once passed through, now that their sources have newer outputs."""
        jobs = self._manifest.jobs
        passing = {id for id in jobs if jobs[id]["settings"].get("unchanged")} - self._foreign
        results = self._manifest.results() if passing else ()
        found = []
        for source in {source for _, source, job in results if job in passing} & set(self._units):
            rows = self._manifest.rows_of(source)
            current = self._current(source, rows)
            if {row["copy"] for row in current}.issuperset(self._copies(source)):
                for main in (row for row, _ in rows if row.get("copy") == PASSED):
                    own = (
                        {main["output"], *main.get("companions", [])} if main not in current else ()
                    )
                    files = (each for each in rows if each[0]["output"] in own)
                    files = (each for each in files if not self._is_among(each[0], current))
                    found += [
                        r["output"]
                        for r, at in files
                        if r["job"] == main["job"] and self._intact(r, at)
                    ]
        return found

    def _is_among(self, row: Row, others: list[Row]) -> bool:
        """On a disk that ignores case, the earlier `a.JPG` is the newer `a.jpg`."""
        file, *files = (self._find_output(each["output"]) for each in (row, *others))
        return any(file and other and file.identity == other.identity for other in files)

    def _copies(self, source: str) -> list[int]:
        if self._passing and all(
            each in self._passing for each in self._packs.get(source, [source])
        ):
            return [PASSED]
        return [0] if is_tar(source) else self._job.copies

    def _stamp(self, source: str) -> str:
        files = self._packs.get(source) or [source]
        if export := self._job.export:
            files = [file for each in files for file in (each, *export.dataset.label_files(each))]
            files += export.dataset.tables_in_tars if self._packs else []
        stamp = self._sources.stamp(files)
        if not is_tar(source) or self._copies(source) == [PASSED]:
            return stamp
        # All copies of a tar's samples go into one output, so their number is part of its stamp.
        count = f"x{self._job.settings.copies or 1}{'o' * self._job.keeps_originals}"
        count += "a" * (self._job.pipe.is_random and not self._job.spares_held_out)
        return stamp + count

    def _current(self, source: str, rows: Rows) -> list[Row]:
        """Give the last row of each copy that this very job made of the source as it is."""
        stamp, copies = self._stamp(source), self._copies(source)
        fresh = (row for row, _ in rows if row.get("stamp") == stamp and row["copy"] in copies)
        fresh = (row for row in fresh if self._is_in_its_split(row))
        current = (row for row in fresh if _same_recipe(row, self._job.for_copy(row["copy"])))
        return [row for row in current if not has_wrong_labels(row, self._job.pipe)]

    def _is_in_its_split(self, row: Row) -> bool:
        return "split" not in row or row["split"] == self._split_of(row["source"])

    def _whole_copies(self, rows: Rows) -> Iterator[tuple[Row, Rows]]:
        """Yield each copy's last row and all its rows, unless another job has replaced some."""
        by_output = {row["output"]: (row, recorded) for row, recorded in rows}
        for main in (row for row, _ in rows if "stamp" in row):
            outputs = sorted({main["output"], *main.get("companions", [])})
            parts = [by_output[output] for output in outputs if output in by_output]
            if len(parts) == len(outputs) and all(
                _recipe(r["job"]) == _recipe(main["job"]) for r, _ in parts
            ):
                yield main, parts

    def _done(self, source: str, rows: Rows) -> dict[int, int]:
        """Count the results of each copy whose files are all current and intact."""
        current = [row for row in self._current(source, rows) if row["job"] not in self._foreign]
        return {
            main["copy"]: sum(is_result(row) for row, _ in parts)
            for main, parts in self._whole_copies(rows)
            if main in current and all(self._intact(*part) for part in parts)
        }

    def _made_earlier(self, source: str, rows: Rows) -> int:
        """Count what an earlier run made of a source that now passes through. That stays."""
        if not rows or self._copies(source) != [PASSED]:
            return 0
        made = [(main, parts) for main, parts in self._whole_copies(rows) if main["copy"] != PASSED]
        kept = [parts for main, parts in made if self._is_usable(main, parts)]
        return sum(is_result(row) for parts in kept for row, _ in parts)

    def _is_usable(self, main: Row, parts: Rows) -> bool:
        """Whether another job's files are still there, with labels of the kind that we write."""
        ours = self._job.export.settings if self._job.export else {}
        theirs = (
            self._manifest.jobs[main["job"]]["settings"]
            if main["job"] in self._manifest.jobs
            else {}
        )
        is_alike = all(
            (theirs.get(key) or None) == (ours.get(key) or None)
            for key in ("labels", "to", "catalogue")
        )
        is_there = all(self._find_output(row["output"]) for row, _ in parts)
        return (
            is_alike
            and is_there
            and self._is_in_its_split(main)
            and main["job"] not in self._foreign
        )

    def _intact(self, row: Row, recorded: int) -> bool:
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
        members, split = tuple(map(self._task, self._packs.get(source, ()))), self._split_of(source)
        file = self._sources.size_and_date(self._packs.get(source) or [source])
        if not rows:  # as for every source of a first run
            names = {copy: self._name(source, copy, copies, {}) for copy in copies}
            return Task(source, stamp, names, {}, members, split, (), file)
        done = self._done(source, rows)
        earlier: dict[int, list[str]] = {}
        for row, _ in rows:
            if "stamp" in row and not is_tar(source) and self._is_in_its_split(row):
                earlier.setdefault(row["copy"], []).append(base_name(row))
        names = {
            copy: self._name(source, copy, copies, earlier) for copy in copies if copy not in done
        }
        # A file of the same name in another input folder is another picture, unless it was moved.
        jobs = {row["job"] for row, _ in rows if row.get("stamp") == stamp or self._same_input(row)}
        jobs -= self._foreign
        ours = {row["output"]: row["crc32"] for row, _ in rows if row["job"] in jobs}
        labelled = tuple(
            (
                {r["output"] for r, _ in parts if "copy" in r},
                {r["output"] for r, _ in parts if "copy" not in r},
            )
            for _, parts in self._whole_copies([] if is_tar(source) else rows)
        )
        return Task(source, stamp, names, ours, members, split, labelled, file)

    def _name(
        self, source: str, copy: int, copies: list[int], earlier: dict[int, list[str]]
    ) -> Name:
        name = self._namer.name(source, copy_tag(copy, copies), earlier.get(copy, ()))
        if copy != ORIGINAL:
            return name
        stems = {split_suffix(n)[0] for other in earlier if other >= 0 for n in earlier[other]}
        if name.stem + name.ending in stems:  # a lone copy took it
            return self._namer.name(source, "_original")
        return name

    def _same_input(self, row: Row) -> bool:
        return row["job"].partition("-")[2] == self._job.id.partition("-")[2]


def _recipe(job: str) -> str:
    return job.partition("-")[0]


def _same_recipe(row: Row, job: Job) -> bool:
    return _recipe(row["job"]) == _recipe(job.id)
