"""Carrying out one task: read, render, write, and tell what happened."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator

from .failures import as_failure
from .job import Event, Finished, Job, Note, Task
from .pacing import Pacer, Stopped
from .placing import place
from .rendering import render
from .tars import is_tar
from .webdataset import pack_images, transform_tar


def perform(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    """Yield each row as soon as its file is in place. Only `Fatal` errors are raised."""
    steps = pack_images if task.members else transform_tar if is_tar(task.source) else _one_image
    try:
        yield from steps(job, task, pacer)
    except Stopped:
        return
    except Exception as error:
        yield as_failure(job, task.source, error)
    yield Finished(task.size)


def _one_image(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    label = functools.partial(job.dataset.sample, task.source) if job.dataset else None
    data = job.input.read(task.source)
    companions: dict[int, list[str]] = defaultdict(list)
    for result in render(job, task.source, data, task.names, pacer, label=label):
        if isinstance(result, Note):
            yield result
            continue
        path = task.names[result.copy].with_suffix(result.suffix, result.part)
        files: dict[str, bytes] = {}
        entry = None
        if job.dataset and result.sample:
            files, entry = job.dataset.encode(task.source, path, result.sample, result.size)
        *labels, row = place(job, task, {**files, path: result.data})
        yield from labels
        row.update({"copy": result.copy, "key": result.key, "drawn": result.drawn})
        if entry is not None:
            row["entry"] = entry
        companions[result.copy] += files
        if result.view:
            row["view"] = result.view
        if not result.is_last:
            companions[result.copy].append(path)
        else:
            row["stamp"] = task.stamp
            if others := companions.pop(result.copy):
                row["companions"] = others
        yield row
