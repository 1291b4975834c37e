"""Telling what a run would write, without writing."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images import EXTENSIONS, open_image, read_content
from .encoding import output_suffix
from .failures import as_failure
from .job import Event, Job, Task
from .labelling import Labelling
from .naming import split_suffix
from .pacing import Pacer
from .placing import check_may_replace, stored_checksum
from .rendering import Rendered, crop_name, divide_frames, render, still_name, view_name
from .report import Watcher
from .tars import is_tar


def foresee(
    job: Job, tasks: Iterator[Task], watcher: Watcher, report: Callable[[Event], None]
) -> int:
    """Tell the watcher of each output, and return how many there are."""
    count, makes_arrays = 0, None
    for task in tasks:
        if is_tar(task.source):
            suffix = own = "/" if job.unpack else ".tar"
        else:
            makes_arrays = _makes_arrays(job, task) if makes_arrays is None else makes_arrays
            own = _likely_suffix(job, task.source)
            suffix = ".npy" if makes_arrays else own
        try:
            paths = [
                name.with_suffix(suffix if copy >= 0 else own, still + view)
                for copy, name in task.names.items()
                for still in _stills(job.for_copy(copy), task, suffix if copy >= 0 else own)
                for view in _views(job, task, copy, suffix)
            ]
        except (ValueError, OSError) as error:
            report(as_failure(job, task.source, error))
            continue
        for path in paths:
            try:
                replaces = job.output.exists(path)
                if replaces:
                    check_may_replace(job, task, path, stored_checksum(job.output, path))
            except (PipelineError, OSError) as error:
                report(as_failure(job, task.source, error))
                continue
            watcher.foresee(task.source, path, replaces)
            count += 1
    return count


def _stills(job: Job, task: Task, suffix: str) -> list[str]:
    """Name the frames that become files. Only a source that can have some is read."""
    own = split_suffix(task.source)[1].lower()
    format, is_converted = EXTENSIONS.get(own, ""), EXTENSIONS.get(own) != EXTENSIONS.get(suffix)
    can_split = format in ("tiff", "gif", "png", "webp", "avif") and is_converted
    if can_split or format == "heic" or own == ".mpo":
        with contextlib.suppress(ValueError, OSError):  # the run itself will tell
            source = open_image(read_content(job.input, task.source))
            is_labelled = bool(job.export and job.export.dataset.has_geometry)
            files, _ = divide_frames(job, source, own, f"{task.source}#0", is_labelled)
            return sorted(still_name(frames[0]) for frames in files)
    return [""]


def _views(job: Job, task: Task, copy: int, suffix: str) -> list[str]:
    """Name a source's tiles, views or crops: from its header, unless a step needs the pixels."""
    splitter = support.splitter(job.pipe)
    if is_tar(task.source) or copy < 0 or not splitter:
        return [""]
    has_names = isinstance(splitter, T.Tile | T.Views)
    if suffix == ".npy" and not (has_names or (job.export and job.export.dataset.has_geometry)):
        return [""]  # the crops stay one array
    data = read_content(job.input, task.source)
    source = open_image(data, job.input.describe(task.source))
    plan = job.pipe.plan_batch([source.shape()], source.dtype, key=[f"{task.source}#{copy}"])
    if plan.complete:
        return [view_name(job.pipe, plan.record(row)) or crop_name(row) for row in range(len(plan))]
    options = Labelling(job.export, task.source).for_render(job) if job.export else {}
    results = render(job, task.source, data, [copy], Pacer(1), **options)
    return [each.part for each in results if isinstance(each, Rendered) and not each.frame]


def _likely_suffix(job: Job, source: str) -> str:
    suffix, asked_for = split_suffix(source)[1], job.settings.format
    format = asked_for or EXTENSIONS.get(suffix.lower())
    return output_suffix(suffix, format, asked_for) if format else suffix


def _makes_arrays(job: Job, task: Task) -> bool | None:
    """Try the pipeline on one picture. None means that this one could not tell."""
    if not task.source.lower().endswith(".npy"):
        with contextlib.suppress(ValueError, OSError):
            data = read_content(job.input, task.source)
            for result in render(job, task.source, data, [0], Pacer(1)):
                if isinstance(result, Rendered):
                    return result.suffix == ".npy"
    return None
