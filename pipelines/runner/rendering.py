"""The per-file function under every engine and container: a file's bytes in, outputs' bytes out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets import Carrying, Size
from ..errors import ImageError
from ..images import (
    EXTENSIONS,
    FORMATS,
    Source,
    copy_unchanged,
    encode_image,
    encode_mask,
    encode_stack,
    is_stretched,
    open_image,
)
from .job import Job, Note
from .naming import split_suffix
from .pacing import Pacer

Label = Callable[[np.ndarray, Size], T.Sample]
"""Puts a decoded image, which may be reduced from this size, together with its labels."""


class Rendered(NamedTuple):
    """One encoded result."""

    copy: int
    part: str  # such as "_frame002", which goes before the extension
    suffix: str
    data: bytes
    key: str
    record: T.Record
    sample: T.Sample | None
    source_size: Size
    size: Size
    channels: int
    view: str  # the end of `part` that names a tile or a view, which is an output of its own
    is_last: bool  # of its copy

    def carrying(self, job: Job) -> Carrying:
        return Carrying(self.source_size, self.size, self.record, bool(job.settings.keep_location))


def render(
    job: Job,
    path: str,
    data: bytes,
    copies: Iterable[int],
    pacer: Pacer,
    *,
    key: str | None = None,
    label: Label | None = None,
    is_labelled: bool = False,
) -> Iterator[Rendered | Note]:
    """Transform and encode copies of the file at `path`. Draws follow from `key`, or the path.

    If it `is_labelled`, its labels are of one picture, so its frames do not become files.
    """
    source = open_image(data, job.input.describe(path))
    suffix = split_suffix(path)[1]
    frames = 1 if job.settings.first_frame else source.frames
    slices: list[Source] = []
    if frames > 1 and is_labelled and source.format == "tiff":
        slices, frames = [source.at(frame) for frame in range(1, frames)], 1
    elif frames > 1 and is_labelled and source.format != "jpeg":
        frames = 1
        yield Note("labelled files of which only the first frame was used")
    elif frames > 1 and source.format == "jpeg" and (is_labelled or suffix.lower() != ".mpo"):
        frames = 1
        yield Note("JPEGs whose embedded extra pictures (preview, depth, HDR) were left out")
    keys = {copy: f"{key or path}#{copy}" for copy in copies}
    for frame in (*range(1, frames), 0):
        picture = source.at(frame)
        height, width, channels = picture.shape()
        size = height * width * channels * picture.dtype.itemsize * (1 + len(slices))
        yield from pacer.paced(_render_frame(job, picture, slices, suffix, keys, label), size)


def _render_frame(
    job: Job,
    source: Source,
    slices: list[Source],
    suffix: str,
    keys: dict[int, str],
    label: Label | None,
) -> Iterator[Rendered | Note]:
    pipe = job.pipe_with_alpha if source.alpha else job.pipe
    frame = f"_frame{source.frame + 1:03d}" if source.frame else ""
    decoded_as, image, whole = None, np.empty(0), Size(*source.shape()[:2])
    for copy, key in keys.items():
        # Planned from the header alone, to know how far the decoder may shrink. All rows are
        # decoded whatever the crop, since damage may show only at the end.
        plan = pipe.plan_batch([source.shape()], source.dtype, key=[key])
        rows, reduction = range(len(plan)), 1
        if not (job.settings.full_decode or slices):
            reduction = source.reduction_for(min(map(plan.shrink, rows)))
        can_travel = (_profile_can_travel(job, source, plan.record(row)) for row in rows)
        source.keep_profile = (
            plan.complete and source.has_profile and not slices and all(can_travel)
        )
        if decoded_as != (reduction, source.keep_profile):
            image = source.decode(reduction=reduction)
            if source.is_suspect and not decoded_as:
                yield Note("JPEGs with stray data at the end, which damage can leave", source.name)
            decoded_as = reduction, source.keep_profile
        subject = label(image, whole) if label else image
        results, records = pipe.run_plan(plan, [subject], reduction=reduction, record=True)
        pieces = _pieces(job, source, results, records)
        for left, (part, view, piece, record) in reversed(list(enumerate(pieces))):
            format = _choose_format(job, source, record)
            if job.settings.format not in (None, format):
                yield Note(f"tensors saved as .npy, since {job.settings.format} cannot hold them")
            sample = piece if isinstance(piece, T.Sample) else None
            pixels = piece.image if sample else piece
            shape = (
                np.roll(pixels.shape[-3:], -1).tolist()
                if record.channels_first
                else pixels.shape[-3:]
            )
            is_same = reduction == 1 and _is_same(image, pixels)
            if slices:
                data = _encode_slices(source, slices, pixels, format, record)
            else:
                data = _encode(job, source, pixels, format, record.alpha, is_same)
            if not (is_same and format == source.format) and is_stretched(pixels, format):
                yield Note(f"images whose values {format} cannot hold, each scaled by its range")
            ending = output_suffix(suffix, format, job.settings.format)
            yield Rendered(
                copy, frame + part, ending, data, key, record, sample,
                whole, Size(*shape[:2]), shape[-1], view, not (left or frame),
            )  # fmt: skip


def encode_twin(
    job: Job, record: T.Record, source: Source, pixels: np.ndarray, is_same: bool
) -> tuple[str, bytes]:
    """Give the extension and the bytes of a picture that has shared another's draw."""
    format = _choose_format(job, source, record)
    suffix = output_suffix(split_suffix(source.name)[1], format, job.settings.format)
    return suffix, _encode(job, source, pixels, format, source.alpha, is_same)


def view_name(pipe: T.Compose, record: T.Record) -> str:
    """Name a tile by its position, and a view by its branch and number. Others get no name."""
    splitter = support.splitter(pipe)
    if not isinstance(splitter, T.Tile | T.Views):
        return ""
    drawn = next(
        each[name] for each in record.drawn for name in each if name == type(splitter).__name__
    )
    if isinstance(splitter, T.Tile):
        return f"_x{drawn['x']}_y{drawn['y']}"
    # With no underscore in it, a branch's name cannot be taken for the end of a source's.
    return f"_{drawn.get('branch', 'view').replace('_', '-')}_{drawn['view']}"


def output_suffix(suffix: str, format: str, asked_for: str | None) -> str:
    """Keep the source's own spelling of the extension, unless a format was asked for."""
    if not asked_for and EXTENSIONS.get(suffix.lower()) == format and suffix.lower() != ".mpo":
        return suffix
    return FORMATS[format].extension


def _choose_format(job: Job, source: Source, record: T.Record) -> str:
    if record.channels_first:
        return "npy"
    asked_for = job.settings.format
    if np.dtype(record.output_dtype).kind == "f":
        is_picture = record.white == 1 or (record.white and asked_for == "tiff")
        if not is_picture or not (asked_for or source.dtype.kind == "f"):
            return "npy"
    format = asked_for or source.format
    # Cast to 16 bits keeps white at 255, which scaling back to 8 would turn black.
    is_dim = record.output_dtype == np.uint16 and record.white == 255
    return "npy" if is_dim and FORMATS[format].dtypes == ("uint8",) else format


def _profile_can_travel(job: Job, source: Source, record: T.Record) -> bool:
    same_channels = record.output_shape[-1] == source.shape()[2]
    return same_channels and _choose_format(job, source, record) != "npy"


def _is_same(image: np.ndarray, result: np.ndarray) -> bool:
    if (result.shape, result.dtype) != (image.shape, image.dtype):
        return False
    middle = len(image) // 2  # one row tells most results apart
    return np.array_equal(result[middle], image[middle]) and np.array_equal(result, image)


def _pieces(
    job: Job, source: Source, results: Any, records: Any
) -> list[tuple[str, str, Any, T.Record]]:
    """Give the part of the name, the view's name, the result and the record for each file."""
    views = support.views_of(results, records, 0)
    if support.splitter(job.pipe) is None or view_name(job.pipe, views[0][1]):
        return [(name := view_name(job.pipe, record), name, view, record) for view, record in views]
    if isinstance(results[0], np.ndarray) and _choose_format(job, source, views[0][1]) == "npy":
        return [("", "", results[0], views[0][1])]  # FiveCrop's tensors stay one array
    return [(f"_crop{n + 1}" if n else "", "", *view) for n, view in enumerate(views)]


def _encode_slices(
    source: Source, slices: list[Source], first: np.ndarray, format: str, record: T.Record
) -> bytes:
    if format != "tiff":
        raise ImageError(
            f"{source.name}: its labels are for all {len(slices) + 1} pages, which only TIFF "
            f"keeps together, and not {format}. Write TIFF, or add --first-frame"
        )
    return encode_stack([first, *(record.replay(each.decode()) for each in slices)], record.alpha)


def _encode(
    job: Job, source: Source, image: np.ndarray, format: str, alpha: bool, is_same: bool
) -> bytes:
    """If the image `is_same` as the source's, as much as can be is kept of the file."""
    keep_location = bool(job.settings.keep_location)
    may_copy = is_same and job.may_copy and format == source.format
    if may_copy and (data := copy_unchanged(source, keep_location)):
        return data
    has_metadata = is_same and (source.metadata.profile or source.metadata.tags(True))
    if is_same and format == "png" and source.palette and not (source.alpha or has_metadata):
        # Such a file may be a mask. With its palette, it keeps indices as well as colours.
        return encode_mask(source.decode("mask"), format, source.palette)
    try:
        return encode_image(
            image,
            format,
            quality=job.settings.quality,
            background=job.settings.background,
            metadata=source.metadata,
            keep_location=keep_location,
            alpha=alpha,
        )
    except ImageError as error:
        raise ImageError(f"{source.name}: {error}") from error
