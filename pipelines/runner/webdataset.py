"""Tasks that read tars: tar to tar, and tar to folder."""

from __future__ import annotations

import contextlib
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ..datasets import Carrying, Size
from ..datasets.formats.captions import carried_json
from ..datasets.formats.rasters import Raster, encode_rasters, sample_fields
from ..datasets.names import split_of
from ..errors import PipelineError
from ..images import Source, open_image
from ..storage import LocalStorage, fingerprint
from .encoding import encode_twin
from .failures import as_failure
from .job import Event, Failure, Job, Note, Task
from .manifest import PASSED, Row
from .naming import copy_tag, fold
from .pacing import Pacer
from .placing import place
from .rendering import Rendered, render
from .tar_fields import Divided, Fields
from .tars import DamagedTar, Refused, TarSample, add_member, read_samples, split_field

_PROBED_SAMPLES, _PROBED_BYTES = 16, 1 << 26


class Member(NamedTuple):
    """A file for the output, with what the manifest says of it if it is a transformed image."""

    name: str
    data: bytes
    origin: dict[str, Any] | None = None


Members = Iterator[Member | Failure | Note]


def transform_tar(job: Job, task: Task, pacer: Pacer) -> Iterator[Event]:
    (copy,) = task.names
    members = _tar_members(job, task.source, job.copies if copy >= 0 else [copy], pacer)
    return (_write_folder if job.unpack else write_tar)(job.for_copy(copy), task, members)


def check_tar(job: Job, tar: str) -> None:
    """Refuse a job before it starts, if the labels in a tar's first samples could not follow."""
    # A damaged tar fails in its turn, and the others are still done.
    with contextlib.suppress(OSError, DamagedTar), job.input.open(tar) as stream:
        fields = Fields(job, job.input.describe(tar))
        for sample in _first(read_samples(stream), fields):
            if isinstance(sample, TarSample):
                fields.divide(sample)


def _first(samples: Iterator[TarSample | Refused], fields: Fields) -> list[TarSample | Refused]:
    """Take some samples, and learn from them what their fields are."""
    first, size = [], 0
    for sample in islice(samples, _PROBED_SAMPLES):
        first.append(sample)
        size += sum(map(len, sample.fields.values())) if isinstance(sample, TarSample) else 0
        if size > _PROBED_BYTES:
            break
    fields.learn([sample for sample in first if isinstance(sample, TarSample)])
    return first


def _tar_members(job: Job, tar: str, copies: list[int], pacer: Pacer) -> Members:
    seen: set[str] = set()
    fields = Fields(job.for_copy(copies[0]), job.input.describe(tar))
    with job.input.open(tar) as stream:
        samples = read_samples(stream)
        for number, sample in enumerate(chain(_first(samples, fields), samples)):
            if isinstance(sample, Refused):
                yield Failure(tar, f"{job.input.describe(tar)}: {sample.name}: {sample.reason}")
                continue
            key, divided = sample.key, fields.divide(sample)
            if fold(key) in seen:
                key += f"-{fingerprint(key, number):016x}"
            seen.add(fold(key))
            is_spared = job.spares_held_out and copies != [PASSED] and _is_held_out(sample.key)
            if is_spared:
                yield Note("val and test samples in tars passed through; --split all changes them")
            own = [PASSED] if is_spared else copies
            try:
                for share in job.shares(own) if divided.pictures else ():
                    made = _transform_sample(*share, tar, sample, divided, pacer)
                    yield from _named(made, sample, key, own)
            except Exception as error:
                yield as_failure(job, f"{tar}/{sample.key}", error)
            if not divided.pictures:
                yield Note("samples in tars skipped for having no image")


def _is_held_out(key: str) -> bool:
    """The first folder that is called as a split decides, since a later one may be a class."""
    roles = (role for role, rest in map(split_of, key.split("/")[:-1]) if role and not rest)
    return next(roles, "") in ("val", "test")


class _Made(NamedTuple):
    """What has become of one field in one result."""

    result: Rendered
    field: str
    suffix: str
    data: bytes
    origin: dict[str, Any] | None = None


def _transform_sample(
    job: Job, copies: list[int], tar: str, sample: TarSample, divided: Divided, pacer: Pacer
) -> Iterator[_Made | Note]:
    """Transform a sample's pictures with one key, move its rasters along, and copy the rest."""
    origin, keep_location = f"{tar}/{sample.key}", bool(job.settings.keep_location)

    def opened(field: str) -> Source:
        return open_image(sample.fields[field], job.input.describe(origin + field))

    whole = Size(*opened(divided.pictures[0]).shape()[:2]) if divided.rasters else Size(0, 0)
    roles = divided.rasters.items()
    rasters = [Raster(role, field, opened(field), whole, "keep") for field, role in roles]
    labels = sample_fields(rasters, divided.options.get("mask_fill")) | divided.options
    is_moved = bool(rasters and len(job.pipe))

    def label(image: np.ndarray, size: Size) -> T.Sample:
        # Steps that look at a mask must draw alike for every picture.
        return T.Sample(image, **labels) if size == whole else T.Sample(image)

    for field in divided.pictures:
        for result in render(
            job, origin + field, sample.fields[field], copies, pacer,
            key=origin, label=label if is_moved else None, is_labelled=bool(rasters),
        ):  # fmt: skip
            if isinstance(result, Note):
                yield result
                continue
            facts = {"source": origin + field, "key": result.key, "drawn": result.record.drawn}
            yield _Made(result, field, result.suffix, result.data, facts)
            if field == divided.pictures[0]:
                twin = partial(encode_twin, job, result.record)
                encoded = encode_rasters(rasters, result.sample, result.record, job.encoding, twin)
                for raster, (suffix, data) in zip(rasters, encoded, strict=True):
                    yield _Made(result, raster.name, suffix, data)
                for other in divided.others:
                    is_xmp = other.lower().endswith((".xmp", ".exif"))
                    if is_xmp and not keep_location and b"GPS" in sample.fields[other]:
                        yield Note("sidecars with GPS tags dropped; --keep-location keeps them")
                        continue
                    data = _carried(other, sample.fields[other], result.carrying(job))
                    yield _Made(result, other, split_field(other)[1], data)


def _carried(field: str, data: bytes, carrying: Carrying) -> bytes:
    if not field.lower().endswith(".json") or not data.strip():
        return data
    try:
        return carried_json(data, carrying)
    except ValueError as error:
        raise PipelineError(f"{field}: {error}") from None


def _named(made: Iterator[_Made | Note], sample: TarSample, key: str, copies: list[int]) -> Members:
    """Keep each field's name and place. Two that would collide keep their old extension too."""
    groups: dict[str, list[_Made]] = defaultdict(list)
    for each in made:
        if isinstance(each, Note):
            yield each
        else:
            groups[key + copy_tag(each.result.copy, copies) + each.result.part].append(each)
    order = list(sample.fields)
    for stem, group in groups.items():
        group.sort(key=lambda each: order.index(each.field))
        names = [split_field(each.field)[0] + each.suffix for each in group]
        for each, name in zip(group, names, strict=True):
            collides = name != each.field and list(map(fold, names)).count(fold(name)) > 1
            yield Member(
                stem + (each.field + each.suffix if collides else name), each.data, each.origin
            )


def write_tar(job: Job, task: Task, members: Members) -> Iterator[Event]:
    (name,), described, complete = task.names.values(), [], True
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
            (row,) = place(job, task, {name.with_suffix(".tar"): staged})
            row["members"] = described
            yield _closing(row, task, complete)


def _write_folder(job: Job, task: Task, members: Members) -> Iterator[Event]:
    (name,), written, last, complete = task.names.values(), [], None, True
    for member in members:
        if isinstance(member, Member):
            try:
                (last,) = place(job, task, {f"{name.stem}/{member.name}": member.data})
            except PipelineError as error:
                complete = False
                yield as_failure(job, task.source, error)
                continue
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
    return {**row, "copy": next(iter(task.names)), "stamp": task.stamp if complete else ""}
