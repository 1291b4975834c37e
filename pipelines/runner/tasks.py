"""Carrying out one task: read, render, write, and tell what happened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator

from ..images import read_content
from .failures import as_failure
from .job import PAUSE, Event, Finished, Job, Note, Task
from .labelling import Labelling
from .pacing import Pacer, Stopped
from .packing import pack_images
from .placing import discard, give_date, place
from .rendering import render
from .tars import is_tar
from .webdataset import transform_tar


def perform(job: Job, task: Task, pacer: Pacer) -> Generator[Event, None, None]:
    """Yield each row as soon as its file is in place. Only `Fatal` errors are raised."""
    steps = pack_images if task.members else transform_tar if is_tar(task.source) else _one_image
    try:
        yield from steps(job, task, pacer)
    except Stopped:
        return
    except Exception as error:
        yield as_failure(job, task.source, error)
        yield Finished(task.size)
    else:
        yield Finished(task.size, task.file[0])


def _one_image(whole: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    data = read_content(whole.input, task.source)
    yield PAUSE
    labelling = Labelling(whole.export, task.source) if whole.export else None
    written: set[str] = set()
    for job, copies in whole.shares(task.names):
        companions: dict[int, list[str]] = defaultdict(list)
        options = labelling.for_render(job) if labelling else {}
        for result in render(job, task.source, data, copies, pacer, **options):
            if isinstance(result, Note):
                yield result
                continue
            path = task.names[result.copy].with_suffix(result.suffix, result.part)
            files, entry, events = labelling.write(job, result, path) if labelling else ({}, {}, [])
            *labels, row = place(job, task, {**files, path: result.data})
            if job.keeps_dates and task.file[1]:
                give_date(job.output, path, task.file[1])
            yield from (*labels, *events)
            written.update(files, [path])
            row.update({"copy": result.copy, "key": result.key, "drawn": result.record.drawn})
            if entry:
                row["entry"] = entry
            companions[result.copy] += files
            if result.view:
                row["view"] = result.view
            if result.frame:
                row["frame"] = result.frame
            if not result.is_last:
                companions[result.copy].append(path)
            else:
                row["stamp"] = task.stamp
                if task.split:
                    row["split"] = task.split
                if others := companions.pop(result.copy):
                    row["companions"] = others
            yield row
    for pictures, label_files in task.labelled:
        for path in label_files - written if pictures <= written else ():
            discard(whole, task, path)
