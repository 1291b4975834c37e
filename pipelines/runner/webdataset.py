"""Tasks that read or write tars: tar to tar, tar to folder, and images to tar."""

from __future__ import annotations

import posixpath
import tarfile
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ..errors import PipelineError
from ..images import EXTENSIONS, encode_mask, open_image
from ..storage import REQUESTS_IN_FLIGHT, LocalStorage, fingerprint
from .failures import as_failure
from .job import Event, Failure, Job, Note, Task
from .manifest import Row
from .naming import copy_tag, fold
from .pacing import Pacer
from .placing import place
from .rendering import render
from .tars import Refused, TarSample, add_member, read_samples

MASK_FIELDS = (".mask", ".seg", ".segmentation", ".label", ".labels")


class Member(NamedTuple):
    """A file for the output, with what the manifest says of it if it is a transformed image."""

    name: str
    data: bytes
    origin: dict[str, Any] | None = None


Members = Iterator[Member | Failure | Note]


def transform_tar(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    write = _write_folder if job.unpack else _write_tar
    return write(job, task, _tar_members(job, task.source, pacer))


def pack_images(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    return _write_tar(job, task, _image_members(job, task.members, pacer))


def _tar_members(job: Job, tar: str, pacer: Pacer) -> Members:
    from ..datasets import role_of

    seen: set[str] = set()
    roles: set[str | None] = set()
    with job.input.open(tar) as stream:
        for number, sample in enumerate(read_samples(stream)):
            if isinstance(sample, Refused):
                yield Failure(tar, f"{job.input.describe(tar)}: {sample.name}: {sample.reason}")
                continue
            key = sample.key
            roles.add(None if job.ignores_labels else role_of(key))
            if roles >= {"images", "labels"}:
                raise PipelineError(
                    "it holds a labelled dataset in folders, whose labels would not follow their "
                    "images. Extract it first, or add --dataset none."
                )
            if fold(key) in seen:
                key += f"-{fingerprint(key, number):016x}"
            seen.add(fold(key))
            try:
                yield from _transform_sample(job, tar, sample, key, pacer)
            except Exception as error:
                yield as_failure(job, f"{tar}/{sample.key}", error)


def _transform_sample(job: Job, tar: str, sample: TarSample, key: str, pacer: Pacer) -> Members:
    """Transform a sample's images with one draw, move its mask along, and copy the rest."""
    stems = {field: posixpath.splitext(f"_{field}")[0][1:] for field in sample.fields}
    formats = {field: EXTENSIONS.get(field[len(stem) :].lower()) for field, stem in stems.items()}
    masks = [field for field in stems if formats[field] and stems[field].lower() in MASK_FIELDS]
    images = [field for field in stems if formats[field] and field not in masks]
    # Beside a picture, an array is an embedding or the like.
    images = [field for field in images if formats[field] != "npy"] or images
    if not images:
        yield Note("samples in tars skipped for having no image")
        return
    origin = f"{tar}/{sample.key}"
    groups: dict[str, dict[str, Member]] = defaultdict(dict)
    pairs: list[tuple[str, str | None]] = [(images[0], mask) for mask in masks]
    for field, mask_field in pairs + [(field, None) for field in images[bool(masks) :]]:
        mask = open_image(sample.fields[mask_field], origin + mask_field) if mask_field else None
        values = mask.decode("mask") if mask else None

        def label(image: np.ndarray, values: np.ndarray | None = values) -> T.Sample:
            return T.Sample(image, mask=values)

        shares_stem = sum(stems[other] == stems[field] for other in images) > 1
        for result in render(
            job, origin + field, sample.fields[field], range(job.copies), pacer,
            key=origin, label=label if mask else None,
        ):  # fmt: skip
            if isinstance(result, Note):
                yield result
                continue
            stem = key + copy_tag(result.copy, job.copies) + result.part
            if mask and mask_field and result.sample and result.sample.mask is not None:
                format = mask.format if mask.format in ("tiff", "npy") else "png"
                name = stem + (mask_field if format == mask.format else f"{stems[mask_field]}.png")
                data = encode_mask(result.sample.mask, format, mask.palette)
                groups[stem][mask_field] = Member(name, data)
            name = stem + (field if shares_stem else stems[field]) + result.suffix
            facts = {"source": origin + field, "key": result.key, "drawn": result.drawn}
            groups[stem].setdefault(field, Member(name, result.data, facts))
    for stem, made in groups.items():
        for field, data in sample.fields.items():
            if field in made or field not in (*images, *masks):
                yield made.get(field) or Member(stem + field, data)


def _image_members(job: Job, images: tuple[Task, ...], pacer: Pacer) -> Members:
    for image, download in _read_ahead(job, images):
        try:
            results = list(render(job, image.source, download.result(), image.names, pacer))
        except Exception as error:
            yield as_failure(job, image.source, error)
            continue
        for result in results:
            if isinstance(result, Note):
                yield result
                continue
            folder, stem = posixpath.split(image.names[result.copy].stem + result.part)
            # WebDataset ends a key at the first dot.
            key = posixpath.join(folder, stem.replace("%", "%25").replace(".", "%2E"))
            facts = {"source": image.source, "key": result.key, "drawn": result.drawn}
            yield Member(key + result.suffix.lower(), result.data, facts)


def _read_ahead(job: Job, images: tuple[Task, ...]) -> Iterator[tuple[Task, Future[bytes]]]:
    ahead = REQUESTS_IN_FLIGHT if job.input.is_remote else 1
    waiting: deque[tuple[Task, Future[bytes]]] = deque()
    with ThreadPoolExecutor(ahead) as pool:
        for image in images:
            waiting.append((image, pool.submit(job.input.read, image.source)))
            if len(waiting) > ahead:
                yield waiting.popleft()
        yield from waiting


def _write_tar(job: Job, task: Task, members: Members) -> Iterator[Event]:
    described, complete = [], True
    scratch = job.output.scratch if isinstance(job.output, LocalStorage) else None
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        staged = Path(folder, "shard.tar")
        with tarfile.open(staged, "w") as archive:
            for member in members:
                if isinstance(member, Member):
                    add_member(archive, member.name, member.data)
                    described += [{"name": member.name, **member.origin}] if member.origin else []
                else:
                    complete &= not isinstance(member, Failure)
                    yield member
        if described:
            (row,) = place(job, task, {task.names[0].with_suffix(".tar"): staged})
            row["members"] = described
            yield _closing(row, task, complete)


def _write_folder(job: Job, task: Task, members: Members) -> Iterator[Event]:
    written, last, complete = [], None, True
    for member in members:
        if isinstance(member, Member):
            (last,) = place(job, task, {f"{task.names[0].stem}/{member.name}": member.data})
            if member.origin:
                last.update({"key": member.origin["key"], "drawn": member.origin["drawn"]})
            written.append(last["output"])
            yield last
        else:
            complete &= not isinstance(member, Failure)
            yield member
    if last:
        yield _closing({**last, "companions": written[:-1]}, task, complete)


def _closing(row: Row, task: Task, complete: bool) -> Row:
    """With an empty stamp, the next run tries the failed members again and reports them."""
    return {**row, "copy": 0, "stamp": task.stamp if complete else ""}
