"""Choosing a result's format, and making a file of it that says what its source said."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets.formats.rasters import Raster
from ..errors import ImageError, StorageError
from ..images import (
    EXTENSIONS,
    FORMATS,
    PALETTE_FORMATS,
    Metadata,
    Picture,
    Source,
    copy_unchanged,
    encode_pictures,
    is_stretched,
)
from ..images.pixels import Window
from .job import Job, Note
from .naming import split_suffix


class Transformed(NamedTuple):
    """What a record has made of one frame, or of a twin."""

    source: Source
    record: T.Record
    image: np.ndarray  # as it was decoded
    pixels: np.ndarray
    window: Window | None = None  # if `image` is only that of the source
    twin_scale: int = 0

    @property
    def is_same(self) -> bool:
        """Whether the result is the source's picture, in the same place."""
        image, pixels = self.image, self.pixels
        if pixels.shape != image.shape or (pixels.dtype, image.shape) != (
            image.dtype,
            self.source.shape(),
        ):
            return False
        middle, may_be_nan = len(image) // 2, image.dtype.kind == "f"
        return (
            np.array_equal(pixels[middle], image[middle], may_be_nan)  # it tells most results apart
            and np.array_equal(pixels, image, may_be_nan)
            and not (self.source.metadata.georeference and support.displaces(self.record))
        )

    @property
    def replayed(self) -> T.Record:
        """The record that leads from `image` to `pixels`."""
        return support.from_window(self.record)[1] if self.window else self.record


def choose_format(job: Job, source: Source, record: T.Record) -> str:
    if record.channels_first:
        return "npy"
    asked_for, dtype = job.settings.format, record.output_dtype
    if dtype.kind == "f":
        is_picture = record.white == 1 or (record.white and asked_for == "tiff")
        if not is_picture or not (asked_for or source.dtype.kind == "f"):
            return "npy"
    format = asked_for or source.format
    # Cast to 16 bits keeps white at 255, which scaling back to fewer would turn black.
    is_dim = dtype == np.uint16 and record.white == 255
    return "npy" if is_dim and format not in ("png", "tiff", "ppm") else format


def holds_frames(format: str, source: Source) -> bool:
    return format == "tiff" or (source.is_animated and FORMATS[format].animates)


def profile_can_travel(job: Job, source: Source, record: T.Record) -> bool:
    """HDR stays as it is even for a format that will refuse it."""
    fits = source.is_hdr or record.output_shape[-1] == source.shape()[2]
    return fits and choose_format(job, source, record) != "npy"


def output_suffix(suffix: str, format: str, asked_for: str | None) -> str:
    """Keep the source's own spelling of the extension, unless a format was asked for."""
    if not asked_for and EXTENSIONS.get(suffix.lower()) == format and suffix.lower() != ".mpo":
        return suffix
    return FORMATS[format].extension


def encode(job: Job, frames: Sequence[Transformed], format: str) -> tuple[bytes, list[Note]]:
    """Give the file, and what it has lost. Of one that is unchanged, all that can be is kept."""
    source = frames[0].source
    try:
        if job.may_copy and format == source.format and all(each.is_same for each in frames):
            is_whole = format == "jpeg" or len(frames) == source.frames
            if is_whole and (data := copy_unchanged(source, job.encoding)):
                return data, []
        may_index = format in PALETTE_FORMATS and (len(frames) == 1 or format == "tiff")
        may_index &= not source.has_profile or (source.keep_profile and FORMATS[format].profile)
        pictures = [_picture(each, may_index) for each in frames]
        if FORMATS[format].dtypes and not job.settings.lossless:
            pictures = list(map(_without_mark, pictures))
        data = encode_pictures(pictures, FORMATS[format], job.encoding)
    except StorageError:
        raise
    except ValueError as error:
        raise ImageError(f"{source.name}: {str(error).removeprefix(f'{source.name}: ')}") from error
    return data, list(map(Note, _losses(job, source, pictures[0], format)))


def encode_twin(
    job: Job, record: T.Record, twin: Raster, pixels: np.ndarray | None
) -> tuple[str, bytes]:
    """Give the extension and the bytes of a picture that has shared another's draw, if any."""
    source, format = twin.source, choose_format(job, twin.source, record)
    made = Transformed(
        source,
        record,
        twin.values,
        twin.values if pixels is None else pixels,
        twin.window,
        twin.scale,
    )
    suffix = output_suffix(split_suffix(source.name)[1], format, job.settings.format)
    return suffix, encode(job, [made], format)[0]


def _picture(made: Transformed, may_index: bool) -> Picture:
    source, record, image, pixels, _, twin_scale = made
    metadata = source.metadata.after(record, twin_scale or 1)
    alpha = source.alpha if twin_scale else record.alpha
    if may_index and not (source.alpha or twin_scale > 1) and (palette := source.palette):
        # Such a file may be a mask or a map of classes, so it keeps indices as well as colours.
        is_map = metadata.georeference and support.is_geometry_alone(record)
        if is_map or support.only_moves(record) or made.is_same:
            return Picture(_indices(made, metadata), False, metadata, palette)
    if source.metadata.no_data is not None and source.palette:
        metadata = metadata._replace(no_data=None)  # it was an index
    if metadata.no_data is not None and not support.only_moves(record):
        pixels, mark = support.replay_around(
            made.replayed, image, metadata.no_data, bool(twin_scale)
        )
        metadata = metadata._replace(no_data=mark)
    if metadata.bands and pixels.shape[-1] != image.shape[-1]:
        metadata = metadata._replace(bands=b"")
    return Picture(pixels, alpha, metadata)


def _without_mark(picture: Picture) -> Picture:
    """Make missing measurements black, or a mark of -9999 would set the scale for all the rest."""
    values, mark = picture.values, picture.metadata.no_data
    if mark is None or values.dtype in (np.uint8, np.uint16):
        return picture
    return picture._replace(values=np.where(values == values.dtype.type(mark), 0, values))


def _indices(made: Transformed, metadata: Metadata) -> np.ndarray:
    source, window = made.source, made.window
    indices = source.decode_window(window, "mask") if window else source.decode("mask")
    if not support.is_geometry_alone(made.record):  # the steps have left the picture as it was
        return indices
    sample = T.Sample(made.image, mask=indices, mask_fill=metadata.no_data or 0)
    moved: np.ndarray = made.replayed.replay(sample).mask
    return moved


def _losses(job: Job, source: Source, picture: Picture, format: str) -> Iterator[str]:
    """Name what the format that was asked for, or a tensor, has no place for."""
    metadata = picture.metadata
    if job.settings.format not in (None, format):
        yield f"tensors saved as .npy, since {job.settings.format} cannot hold them"
    if is_stretched(picture.values, format):
        yield f"images whose values {format} cannot hold, each scaled by its range"
    if format != "tiff" and (metadata.georeference or metadata.no_data is not None):
        yield f"georeferences and no-data values left out, since {format} holds none"
    if format != "tiff" and metadata.series and metadata.series.kind != "shaped":
        yield f"pictures without their stack's axes and pixel size, since {format} holds none"
    if metadata.series and metadata.series.loses_positions:
        yield "stacks whose regions of interest or stage positions were left out"
    if metadata.timing and metadata.samples.bits > 8:
        yield "deep animations written in 8 bits"
    if format == "tiff" and metadata.timing:
        yield "animations without their timing, since tiff holds none"
    if metadata.gamma and format not in ("png", "npy"):
        yield f"PNG gamma values left out, since {format} holds none"
    if source.is_hdr and not metadata.hdr:
        yield "HDR pictures converted to sRGB, in which all above paper white is white"
