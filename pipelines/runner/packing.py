"""Packing loose images into tars, each with its class, its captions and its row of a table."""

from __future__ import annotations

import json
import posixpath
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from ..config import OutputSettings
from ..datasets import Dataset
from ..datasets.formats.captions import Captions
from ..datasets.formats.map_files import MapFiles
from ..datasets.formats.tables import Tables
from ..errors import PipelineError
from ..storage import REQUESTS_IN_FLIGHT, fingerprint
from .failures import as_failure
from .job import Event, Job, Note, Task
from .pacing import Pacer
from .rendering import Rendered, render
from .tars import is_tar
from .webdataset import Member, Members, write_tar


def group(
    dataset: Dataset, paths: list[str], size: int, asked: OutputSettings
) -> dict[str, list[str]]:
    """Deal images into tars in the order of a hash, so that no tar holds just one class."""
    if tar := next(filter(is_tar, paths), None):
        raise PipelineError(f"--pack takes loose images, but the input holds the tar {tar}.")
    if dataset.has_geometry:
        raise PipelineError(
            f"{dataset.storage.name} holds {dataset.kind} labels, which --pack would lose. "
            "Add --dataset none to pack the images alone."
        )
    maps = dataset.part(MapFiles)
    if maps and asked.metadata != "none" and (file := maps.first_place()):
        raise PipelineError(
            f"{dataset.storage.describe(file)} places a picture on a map, which --pack would lose. "
            "Add --metadata none to pack the pictures without their places."
        )
    splits = defaultdict(list)
    for path in sorted(paths, key=fingerprint):
        splits[f"{dataset.parts.role_of(path)}/" if dataset.parts.by_role else ""].append(path)
    return {
        f"{folder}shard-{number:06d}.tar": mixed[start : start + size]
        for folder, mixed in sorted(splits.items())
        for number, start in enumerate(range(0, len(mixed), size))
    }


def class_list(job: Job) -> dict[str, bytes]:
    """Give the file that has the name of class n on line n, if tars are given classes."""
    names = {number: name for name, number in job.classes.values()}
    text = "".join(f"{names[number]}\n" for number in sorted(names))
    return {"classes.txt": text.encode(errors="surrogateescape")} if names else {}


def pack_images(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    (copy,) = task.names
    return write_tar(job.for_copy(copy), task, _image_members(job, task.members, pacer))


def _image_members(whole: Job, images: tuple[Task, ...], pacer: Pacer) -> Members:
    for image, download in _read_ahead(whole, images):
        made: list[Member | Note] = []
        try:
            for job, copies in whole.shares(image.names):
                for result in render(job, image.source, download.result(), copies, pacer):
                    made += [result] if isinstance(result, Note) else _members(job, image, result)
        except Exception as error:
            yield as_failure(whole, image.source, error)
        else:
            yield from made


def _members(job: Job, image: Task, result: Rendered) -> list[Member]:
    folder, stem = posixpath.split(image.names[result.copy].stem + result.part)
    # WebDataset ends a key at the first dot.
    key = posixpath.join(folder, stem.replace("%", "%25").replace(".", "%2E"))
    facts = {"source": image.source, "key": result.key, "drawn": result.record.drawn}
    fields: dict[str, bytes] = {}
    if known := job.classes.get(posixpath.dirname(image.source)):
        fields[".cls"] = b"%d" % known[1]
    dataset, carrying = job.export and job.export.dataset, result.carrying(job)
    if dataset and (captions := dataset.part(Captions)):
        for file, data in captions.carried(image.source, carrying):
            ending = posixpath.splitext(file.path)[1].lower()
            fields[f".{len(fields)}{ending}" if ending in fields else ending] = data
    if dataset and (tables := dataset.part(Tables)) and (rows := tables.rows_of(image.source)):
        rows = list(map(carrying.fields, rows))
        text = json.dumps(rows[0] if len(rows) == 1 else rows)
        fields[".row.json" if ".json" in fields else ".json"] = text.encode()
    labels = (Member(key + field, data) for field, data in fields.items())
    return [Member(key + result.suffix.lower(), result.data, facts), *labels]


def _read_ahead(job: Job, images: tuple[Task, ...]) -> Iterator[tuple[Task, Future[bytes]]]:
    ahead = REQUESTS_IN_FLIGHT if job.input.is_remote else 1
    waiting: deque[tuple[Task, Future[bytes]]] = deque()
    with ThreadPoolExecutor(ahead) as pool:
        for image in images:
            waiting.append((image, pool.submit(job.input.read, image.source)))
            if len(waiting) > ahead:
                yield waiting.popleft()
        yield from waiting
