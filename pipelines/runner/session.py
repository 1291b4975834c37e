"""One run from listing to manifest."""

from __future__ import annotations

import contextlib
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..config import OutputSettings
from ..datasets import Choices, Dataset, Export, Kind, Written, labels_outside
from ..errors import PipelineError
from ..images import EXTENSIONS
from ..messages import some_of
from ..storage import REQUESTS_IN_FLIGHT, LocalStorage, Location, Storage, open_storage
from .clashes import check_folders, check_unpacked_folders
from .dry_run import foresee
from .job import Event, Failure, Finished, Job, Note, Tally, Task, check_space
from .journal import Journal, Shard, hold
from .manifest import PASSED, Header, Manifest, is_result
from .naming import split_suffix
from .one_file import task_for, without_own_format
from .packing import class_list, group
from .placing import place
from .planning import Planner
from .recipe import describe, settle_seed
from .report import Summary, Watcher
from .sources import Sources
from .tars import is_tar
from .webdataset import check_tar

# Performs so many tasks, and reports their events from one thread at a time.
Engine = Callable[[Job, Iterator[Task], int, Callable[[Event], None]], None]


@dataclass(kw_only=True)
class Session:
    """A run whose arguments have been checked."""

    pipe: T.Compose
    input: Location
    output: Storage
    file: str  # the name of the one output, if it was given
    settings: OutputSettings
    engine: Engine
    shard: Shard
    overwrite: bool
    dry_run: bool
    pack: int | None
    unpack: bool
    dataset_kind: Kind
    split: str | None
    originals: bool
    keep_dates: bool
    to: str | None
    choices: Choices
    watcher: Watcher
    _summary: Summary = field(init=False, default_factory=Summary)
    _journal: Journal | None = field(init=False, default=None)

    def run(self) -> Summary:
        started = time.perf_counter()
        try:
            if self.file:
                self._run_one_file()
            else:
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

    def _run_one_file(self) -> None:
        sources = Sources(self.input, open_storage(self.output.describe(self.file)))
        source = sources.named
        if not source or is_tar(source) or self.pack or self.originals or self.shard.total > 1:
            raise _no_folder(self.output.describe(self.file))
        dataset = sources.survey(self.dataset_kind, self.choices)
        if not len(self.pipe):
            self.settings = without_own_format(self.settings, sources.storage, source)
        self._announce(sources, dataset, set())
        job = self._job(sources, Export(dataset, self.to, False), [source])
        self._summary.seed = settle_seed(self.pipe, None, self.watcher)
        job = replace(job, pipe=self.pipe.replace(seed=self._summary.seed))
        tasks = iter([task_for(job, sources, source, self.file)])
        if self.dry_run:
            self._summary.written = foresee(job, tasks, self.watcher, self._report)
        else:
            self.watcher.start(1)
            self.engine(job, tasks, 1, self._report)

    def _run(self) -> None:
        _check_is_folder(self.output)
        sources = Sources(self.input, self.output)
        in_place = sources.storage.address == self.output.address
        dataset = sources.survey(self.dataset_kind, self.choices)
        if in_place and (dataset.kind or self.shard.total > 1):
            raise PipelineError(
                f"{self.output.name} is also the input. A labelled dataset or a sharded job needs "
                "an output folder of its own"
                + ", or else --dataset none" * bool(dataset.kind)
                + "."
            )
        paths = sorted(dataset.images + sources.tars) if sources.tars else dataset.images
        for failure in sources.failures:
            self._report(failure)
        if not paths:
            raise PipelineError(f"{sources.name}: there are no images here.")
        dataset.check(self.pipe)
        export = Export(dataset, self.to, bool(self.settings.keep_location))
        passing = self._passing(dataset, paths)
        packs = group(dataset, paths, self.pack, self.settings) if self.pack else {}
        job = self._job(sources, export, paths)
        if not (packs or in_place):
            check_folders(self.output, export.paths())
        for tar in [tar for tar in sources.tars if tar not in passing][:1]:
            check_tar(job, tar)
        self._announce(sources, dataset, passing)
        held = contextlib.nullcontext() if self.dry_run else hold(self.output, self.shard)
        with held, Manifest(self.output) as manifest:
            if in_place:  # what would pass through is there already
                own = (path for path in paths if manifest.input_of(path) != self.output.address)
                paths, passing = [path for path in own if path not in passing], set()
            job, headers = self._settled(job, export, manifest, bool(passing or sources.tars))
            split_of = dataset.parts.role_of if dataset.parts.by_role else lambda source: ""
            planner = Planner(job, sources, paths, manifest, passing, packs, split_of)
            planner.choose(self.shard)
            if self.unpack and sources.tars:
                check_unpacked_folders(job, planner.tasks(), export.paths())
            self._summary.up_to_date, self._summary.skipped = planner.up_to_date, sources.skipped
            if planner.kept:
                self._summary.notes["outputs that an earlier run made of other splits, kept"] = (
                    planner.kept
                )
            if planner.outdated:
                self.watcher.note(
                    "These have changed since an earlier run transformed them, so run their split "
                    f"again: {some_of(planner.outdated)}"
                )
            if self.dry_run:
                self._summary.written = foresee(job, planner.tasks(), self.watcher, self._report)
            else:
                self._work(job, headers, planner, manifest)
                if sources.is_folder and self.shard.total == 1 and self._summary.ok:
                    self._note_leftovers(manifest, planner.kept)

    def _passing(self, dataset: Dataset, paths: list[str]) -> set[str]:
        """Give the sources that pass through: augmenting them would spoil a model's score."""
        if self.split is not None:
            return set(paths) - dataset.parts.named(self.split)
        if self.pipe.is_random and dataset.parts.by_role:
            return set(paths) - dataset.parts.for_training()
        return set()

    def _announce(self, sources: Sources, dataset: Dataset, passing: set[str]) -> None:
        notes = [dataset.describe()] if dataset.images and sources.is_folder else []
        if passing:
            roles = ", ".join(sorted(set(map(dataset.parts.role_of, passing))))
            notes.append(
                f"Passing through unchanged: {roles}. --split names the splits to transform."
            )
        if self.pipe.is_random and (leaked := len(dataset.parts.leaked - passing)):
            notes.append(f"{leaked:,} training images are in val or test too, and are augmented.")
        notes.append(dataset.parts.doubt if self.pipe.is_random else "")
        if not dataset.has_geometry and self.dataset_kind != "none":
            notes.append(labels_outside(sources.storage, dataset.images, sources.is_folder))
        for note in filter(None, notes + dataset.notes):
            self.watcher.note(note)

    def _job(self, sources: Sources, export: Export, paths: list[str]) -> Job:
        """Give the job, but for its seed and its id."""
        waiting = REQUESTS_IN_FLIGHT if sources.storage.is_remote or self.output.is_remote else 0
        if self.pack or sources.tars:
            waiting = min(waiting, 2)  # each tar in hand takes up temporary disk space
        has_labels = bool(export.dataset.readers)
        return Job(
            id="",
            pipe=self.pipe,
            settings=self.settings,
            input=sources.storage,
            output=self.output,
            export=export if has_labels else None,
            choices=self.choices,
            ignores_labels=self.dataset_kind == "none",
            classes=export.dataset.class_numbers() if self.pack else {},
            keeps_originals=self.originals and sources.storage.address != self.output.address,
            spares_held_out=self.pipe.is_random and self.split is None,
            keeps_dates=self.keep_dates and isinstance(self.output, LocalStorage),
            overwrite=self.overwrite,
            unpack=self.unpack,
            identities=np.sort(sources.identities(sources.paths if has_labels else paths)),
            extra_threads=waiting,
        )

    def _settled(
        self, job: Job, export: Export, manifest: Manifest, passes: bool
    ) -> tuple[Job, list[Header]]:
        """Give the job with its seed, and the manifest's lines for it and for its `unchanged`."""
        seed = self._summary.seed = settle_seed(self.pipe, manifest.latest, self.watcher)
        settings = self.settings.given()
        settings.pop("copies", None)  # more copies leave the earlier ones as they are
        extras = {
            "unpack": self.unpack,
            "classes": sorted(set(job.classes.values())),
            **export.settings,
        }
        settings |= {name: value for name, value in extras.items() if value}
        # One image at a time is work for one thread; the engine brings the parallelism.
        pipe, idle = self.pipe.replace(seed=seed, threads=1), T.Compose([], threads=1)
        configured = support.setting_of(pipe, "labels") or {}
        chosen = {k: v for k, v in self.choices.items() if v or (v == 0 and k in configured)}
        headers = [describe(pipe, job.input.address, settings | chosen)]
        unchanged = None
        if passes or self.originals:
            headers.append(describe(idle, job.input.address, settings | {"unchanged": True}))
            unchanged = replace(job, id=headers[1]["job"], pipe=idle)
        return replace(job, id=headers[0]["job"], pipe=pipe, unchanged=unchanged), headers

    def _work(self, job: Job, headers: list[Header], planner: Planner, manifest: Manifest) -> None:
        journal = self._journal = Journal(self.output, manifest, headers[0], self.shard)
        self.watcher.start(planner.total)
        if len(planner):
            with journal.recording(*headers[1:]):
                self.engine(job, planner.tasks(), len(planner), self._report)
        for failure in journal.overwritten():
            self._report(failure)
        if not journal.is_last_shard():
            return
        # Two shards may merge at once, so the one that writes last must have seen every part.
        while True:
            manifest.catch_up()
            for path in planner.superseded():
                if not job.is_input(path):
                    self.output.remove(path)
                    manifest.remove(path)
            self._finish_dataset(job, planner, manifest)
            if manifest.has_changed:
                manifest.save(headers[0])
            if self.shard.total == 1 or not manifest.catch_up():
                break
        journal.tidy(manifest)

    def _finish_dataset(self, job: Job, planner: Planner, manifest: Manifest) -> None:
        """Write the files that describe all images, such as COCO's JSON."""
        files, remarks = class_list(job), list[str]()
        if job.export and not self.pack:

            def outputs() -> Iterator[Written]:
                rows = (row for row in planner.described_rows() if not is_tar(row["source"]))
                return (Written(row["source"], row["output"], row.get("entry", {})) for row in rows)

            files = job.export.finish(outputs, remarks)
            described = {written.output for written in outputs()}
            left = (out for out, source, _ in manifest.results() if not is_tar(source))
            stale = (output for output in left if output not in described)
            self._summary.undescribed = list(filter(self.output.exists, stale))
        for remark in remarks:
            self.watcher.note(remark)
        earlier = {row["output"]: row["crc32"] for row, _ in manifest.rows_of("")}
        for path in filter(self.output.exists, earlier.keys() - files.keys()):
            self._summary.notes[
                f"{path} is from an earlier job, and may no longer fit the images"
            ] = 1
        for path, data in files.items():
            if earlier.get(path) == zlib.crc32(data) and self.output.exists(path):
                continue  # nothing is new, so any edit of the user's stays
            try:
                (row,) = place(job, Task("", "", {}, earlier), {path: data})
            except PipelineError as error:
                self._report(Failure(path, str(error)))
            else:
                manifest.add(row)

    def _note_leftovers(self, manifest: Manifest, kept: int) -> None:
        summary = self._summary
        if (count := manifest.count_results() - summary.written - summary.up_to_date - kept) > 0:
            summary.notes["outputs of earlier jobs or of deleted sources, left in place"] = count

    def _report(self, event: Event) -> None:
        match event:
            case Finished(sources, size):
                self._summary.bytes_before += size
                self.watcher.advance(sources)
            case Tally(objects, lost):
                self._summary.objects += objects
                self._summary.lost += lost
            case Note(text, file, times):
                self._summary.notes[text] += times
                if file:
                    self.watcher.note(f"{file} is one of the {text}.")
            case Failure():
                self._summary.failures.append(event)
                self.watcher.fail(event)
            case _:
                if self._journal:
                    self._journal.add(event)
                # The row that closes an unpacked tar repeats that of its last member.
                is_repeat = self.unpack and "stamp" in event and is_tar(event["source"])
                if ("key" in event or "members" in event) and not is_repeat:
                    self._summary.bytes_after += event["size"]
                self._summary.written += is_result(event)
                self._summary.passed += is_result(event) and event.get("copy") == PASSED


def _check_is_folder(output: Storage) -> None:
    if not output.is_remote and output.exists(""):
        raise PipelineError(f"{output.name} is a file, but the output must be a folder.")
    if is_tar(output.name) and not output.is_folder():
        raise _no_folder(output.name)


def _no_folder(name: str) -> PipelineError:
    option = "--pack N" if is_tar(name) else f"--format {EXTENSIONS[split_suffix(name)[1].lower()]}"
    return PipelineError(
        f"{name} looks like a file, but the output must be a folder unless it is one image. "
        f"Name a folder and add {option}."
    )
