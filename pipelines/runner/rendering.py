"""The per-file function under every engine and container: a file's bytes in, outputs' bytes out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import ImageError
from ..images import (
    EXTENSIONS,
    FORMATS,
    Source,
    encode_image,
    encode_mask,
    is_stretched,
    open_image,
)
from .job import Job, Note
from .naming import split_suffix
from .pacing import Pacer

Label = Callable[[np.ndarray], T.Sample]  # puts a decoded image together with its labels


class Rendered(NamedTuple):
    """One encoded result."""

    copy: int
    part: str  # such as "_frame002", which goes before the extension
    suffix: str
    data: bytes
    key: str
    drawn: Any
    sample: T.Sample | None
    size: tuple[int, ...]  # height and width
    view: str  # the end of `part` that names a tile or a view, which is an output of its own
    is_last: bool  # of its copy


def render(
    job: Job,
    path: str,
    data: bytes,
    copies: Iterable[int],
    pacer: Pacer,
    *,
    key: str | None = None,
    label: Label | None = None,
) -> Iterator[Rendered | Note]:
    """Transform and encode copies of the file at `path`. Draws follow from `key`, or the path."""
    source = open_image(data, job.input.describe(path))
    suffix = split_suffix(path)[1]
    frames = 1 if job.settings.first_frame else source.frames
    if frames > 1 and label:
        frames = 1
        yield Note("labelled files of which only the first frame was used")
    elif frames > 1 and source.format == "jpeg" and suffix.lower() != ".mpo":
        frames = 1
        yield Note("JPEGs whose embedded extra pictures (preview, depth, HDR) were left out")
    keys = {copy: f"{key or path}#{copy}" for copy in copies}
    for frame in (*range(1, frames), 0):
        picture = source.at(frame)
        height, width, channels = picture.shape()
        size = height * width * channels * picture.dtype.itemsize
        yield from pacer.paced(_render_frame(job, picture, suffix, keys, label), size)


def _render_frame(
    job: Job, source: Source, suffix: str, keys: dict[int, str], label: Label | None
) -> Iterator[Rendered | Note]:
    pipe = job.pipe_with_alpha if source.alpha else job.pipe
    frame = f"_frame{source.frame + 1:03d}" if source.frame else ""
    decoded_as, image = None, np.empty(0)
    for copy, key in keys.items():
        # Planned from the header alone, to know how far the decoder may shrink. All rows are
        # decoded whatever the crop, since damage may show only at the end.
        plan = pipe.plan_batch([source.shape()], source.dtype, key=[key])
        rows, reduction = range(len(plan)), 1
        if not label and not job.settings.full_decode:
            reduction = source.reduction_for(min(map(plan.shrink, rows)))
        can_travel = (_profile_can_travel(job, source, plan.record(row)) for row in rows)
        source.keep_profile = plan.complete and source.has_profile and all(can_travel)
        if decoded_as != (reduction, source.keep_profile):
            image = source.decode(reduction=reduction)
            if source.is_suspect and not decoded_as:
                yield Note("JPEGs with stray data at the end, which damage can leave", source.name)
            decoded_as = reduction, source.keep_profile
        subject = label(image) if label else image
        results, records = pipe.run_plan(plan, [subject], reduction=reduction, record=True)
        pieces = _pieces(job, source, results, records)
        for left, (part, view, piece, record) in reversed(list(enumerate(pieces))):
            format = _choose_format(job, source, record)
            if job.settings.format not in (None, format):
                yield Note(f"tensors saved as .npy, since {job.settings.format} cannot hold them")
            sample = piece if isinstance(piece, T.Sample) else None
            pixels = piece.image if sample else piece
            size = pixels.shape[-2:] if record.channels_first else pixels.shape[:2]
            if format == "png" and _is_palette_as_it_was(source, image, pixels):
                data = encode_mask(source.decode("mask"), format, source.palette)
            else:
                data = _encode(job, source, pixels, format, record.alpha)
                if is_stretched(pixels, format):
                    yield Note(
                        f"images whose values {format} cannot hold, each scaled by its range"
                    )
            ending = output_suffix(suffix, format, job.settings.format)
            is_last = not (left or frame)
            yield Rendered(
                copy, frame + part, ending, data, key, record.drawn, sample, size, view, is_last
            )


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


def _is_palette_as_it_was(source: Source, image: np.ndarray, result: np.ndarray) -> bool:
    """Such a file may be a mask. Written with its palette, it keeps indices as well as colours."""
    if not source.palette or source.alpha or source.metadata.profile or source.metadata.tags(True):
        return False
    return result.dtype == image.dtype and np.array_equal(result, image)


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


def _encode(job: Job, source: Source, image: np.ndarray, format: str, alpha: bool) -> bytes:
    try:
        return encode_image(
            image,
            format,
            quality=job.settings.quality,
            background=job.settings.background,
            metadata=source.metadata,
            keep_location=bool(job.settings.keep_location),
            alpha=alpha,
        )
    except ImageError as error:
        raise ImageError(f"{source.name}: {error}") from error
