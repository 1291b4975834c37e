"""One run from listing to manifest."""

from __future__ import annotations

import contextlib
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ... import transforms as T
from ..config import OutputSettings
from ..errors import PipelineError
from ..images import EXTENSIONS
from ..storage import REQUESTS_IN_FLIGHT, Location, Storage
from .dry_run import foresee
from .job import Event, Failure, Finished, Job, Note, Task, check_space
from .journal import Journal, Shard, hold
from .manifest import Header, Manifest, is_result
from .naming import split_suffix
from .placing import place
from .planning import Planner
from .recipe import describe, settle_seed
from .report import Summary, Watcher
from .sources import Sources
from .tars import is_tar

if TYPE_CHECKING:
    from ..datasets import Dataset, Kind

# Performs so many tasks, and reports their events from one thread at a time.
Engine = Callable[[Job, Iterator[Task], int, Callable[[Event], None]], None]


@dataclass(kw_only=True)
class Session:
    """A run whose arguments have been checked."""

    pipe: T.Compose
    input: Location
    output: Storage
    settings: OutputSettings
    engine: Engine
    shard: Shard
    overwrite: bool
    dry_run: bool
    pack: int | None
    unpack: bool
    dataset_kind: Kind
    split: str | None
    mask_fill: int
    watcher: Watcher
    _summary: Summary = field(init=False, default_factory=Summary)
    _journal: Journal | None = field(init=False, default=None)

    def run(self) -> Summary:
        started = time.perf_counter()
        try:
            self._run()
        except OSError as error:
            check_space(error, self.output)
            raise PipelineError(f"{error.filename or self.output.name}: {error.strerror}") from None
        except sqlite3.OperationalError as error:
            raise PipelineError(
                f"The manifest cannot be indexed in the temporary folder: {error}. "
                "Make room there, or set TMPDIR, and repeat the command."
            ) from None
        self._summary.seconds = time.perf_counter() - started
        return self._summary

    def _run(self) -> None:
        _check_is_folder(self.output)
        sources = Sources(self.input, self.output)
        in_place = sources.storage.address == self.output.address
        dataset = self._open_dataset(sources)
        if in_place and (dataset or self.shard.total > 1):
            raise PipelineError(
                f"{self.output.name} is also the input. A labelled dataset or a sharded job needs "
                "an output folder of its own."
            )
        paths = sources.select(dataset)
        for failure in sources.failures:
            self._report(failure)
        if not paths:
            raise PipelineError(f"{sources.name}: there are no images here.")
        held = contextlib.nullcontext() if self.dry_run else hold(self.output, self.shard)
        with held, Manifest(self.output) as manifest:
            if in_place:
                paths = [path for path in paths if manifest.input_of(path) != self.output.address]
            job, header = self._make_job(sources, paths, dataset, manifest)
            planner = Planner(job, sources, paths, manifest, self.pack)
            planner.choose(self.shard)
            self._summary.up_to_date, self._summary.skipped = planner.up_to_date, sources.skipped
            if self.dry_run:
                self._summary.written = foresee(job, planner.tasks(), self.watcher, self._report)
            else:
                self._work(job, header, planner, manifest)
                is_whole = sources.is_folder and self.shard.total == 1 and not self.split
                if is_whole and self._summary.ok:
                    self._note_leftovers(manifest)

    def _open_dataset(self, sources: Sources) -> Dataset | None:
        if self.dataset_kind == "none" or (self.dataset_kind == "auto" and not sources.is_folder):
            return None
        if not sources.is_folder:
            raise PipelineError(f"{sources.name}: a {self.dataset_kind} dataset must be a folder.")
        from ..datasets import open_dataset

        dataset = open_dataset(
            sources.storage,
            self.dataset_kind,
            paths=sources.paths,
            split=self.split,
            mask_fill=self.mask_fill,
        )
        if dataset and self.pack:
            raise PipelineError(
                f"{sources.name} holds {dataset.kind} labels, which --pack would lose. "
                "Add --dataset none to pack the images alone."
            )
        if dataset:
            dataset.check(self.pipe)
            for note in (f"Found labels: {dataset.kind}.", *dataset.notes):
                self.watcher.note(note)
        return dataset

    def _make_job(
        self, sources: Sources, paths: list[str], dataset: Dataset | None, manifest: Manifest
    ) -> tuple[Job, Header]:
        if self.split and not dataset:
            raise PipelineError(f"--split needs a labelled dataset, and {sources.name} is none.")
        seed = self._summary.seed = settle_seed(self.pipe, manifest.latest, self.watcher)
        # One image at a time is work for one thread; the engine brings the parallelism.
        pipe = self.pipe.replace(seed=seed, threads=1)
        settings = self.settings.given()
        settings.pop("copies", None)  # more copies leave the earlier ones as they are
        extras: dict[str, object] = {"unpack": self.unpack, "mask_fill": self.mask_fill}
        extras["labels"] = dataset.kind if dataset else None
        settings |= {name: value for name, value in extras.items() if value}
        header = describe(pipe, sources.storage.address, settings)
        waiting = REQUESTS_IN_FLIGHT if sources.storage.is_remote or self.output.is_remote else 0
        if self.pack or any(map(is_tar, paths)):
            waiting = min(waiting, 2)  # each tar in hand takes up temporary disk space
        inputs = sources.identities(sources.paths if dataset else paths)
        job = Job(
            header["job"], pipe, self.settings, sources.storage, self.output, dataset,
            self.dataset_kind == "none", self.overwrite, self.unpack, np.sort(inputs), waiting,
        )  # fmt: skip
        return job, header

    def _work(self, job: Job, header: Header, planner: Planner, manifest: Manifest) -> None:
        journal = self._journal = Journal(self.output, manifest, header, self.shard)
        self.watcher.start(planner.total)
        if len(planner):
            with journal.recording():
                self.engine(job, planner.tasks(), len(planner), self._report)
        if not journal.is_last_shard():
            return
        # Two shards may merge at once, so the one that writes last must have seen every part.
        while True:
            manifest.catch_up()
            if job.dataset:
                self._finish_dataset(job, job.dataset, planner, manifest)
            if manifest.has_changed:
                manifest.save(header)
            if self.shard.total == 1 or not manifest.catch_up():
                break
        journal.tidy(manifest)

    def _finish_dataset(
        self, job: Job, dataset: Dataset, planner: Planner, manifest: Manifest
    ) -> None:
        """Write the files that describe all images, such as COCO's JSON."""
        files = dataset.finish(row.get("entry") for row in planner.current_rows())
        earlier = {row["output"]: row["crc32"] for row, _ in manifest.rows_of("")}
        for path, data in files.items():
            if earlier.get(path) == zlib.crc32(data) and self.output.exists(path):
                continue  # nothing is new, so any edit of the user's stays
            try:
                (row,) = place(job, Task("", "", {}, earlier), {path: data})
            except PipelineError as error:
                self._report(Failure(path, str(error)))
            else:
                manifest.add(row)

    def _note_leftovers(self, manifest: Manifest) -> None:
        summary = self._summary
        if (count := manifest.count_results() - summary.written - summary.up_to_date) > 0:
            summary.notes["outputs of earlier jobs or of deleted sources, left in place"] = count

    def _report(self, event: Event) -> None:
        match event:
            case Finished(sources):
                self.watcher.advance(sources)
            case Note(text, file):
                self._summary.notes[text] += 1
                if file:
                    self.watcher.note(f"{file} is one of the {text}.")
            case Failure():
                self._summary.failures.append(event)
                self.watcher.fail(event)
            case _:
                assert self._journal
                self._journal.add(event)
                self._summary.written += is_result(event)


def _check_is_folder(output: Storage) -> None:
    if not output.is_remote and output.exists(""):
        raise PipelineError(f"{output.name} is a file, but the output must be a folder.")
    suffix = split_suffix(output.name)[1].lower()
    if (suffix in EXTENSIONS or is_tar(output.name)) and not output.is_folder():
        option = "--pack N" if is_tar(output.name) else f"--format {EXTENSIONS[suffix]}"
        raise PipelineError(
            f"{output.name} looks like a file, but the output is a folder. "
            f"Name a folder and add {option}."
        )
