"""What is known about an image at one point of a pipeline, before any pixel is touched."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import UINT8, UINT16, Array, DType, channels_last, dtype_of
from ..errors import TransformError, WhiteError
from .columns import AnyColumn

UNKNOWN = math.inf
"""The `level` of values whose white nobody has stated."""


class Frame(NamedTuple):
    """Steps and kernels always see HWC; the last two fields say how the caller has it."""

    width: AnyColumn
    height: AnyColumn
    channels: int
    dtype: DType
    level: float | None
    """The value of white; None once the values are normalised."""
    alpha: bool = False
    channels_first: bool = False
    no_channel_axis: bool = False
    """Whether the image came as HW. It goes back like that, if it still can."""

    @property
    def size(self) -> tuple[int, int]:
        """The width and height, in a plan for images of one size."""
        return self[:2]

    @property
    def kind(self) -> tuple[object, ...]:
        """All that is known but the size."""
        return self[2:]

    @property
    def colours(self) -> int:
        """The number of channels, not counting alpha."""
        return self.channels - self.alpha

    @property
    def white(self) -> float:
        """The value of white, for a step that cannot do without it."""
        if self.level is None:
            raise WhiteError("it needs the value of white, which Normalize removes. Move it up.")
        if self.level == UNKNOWN:
            found = "go well past 1" if self.dtype.kind == "f" else "have no usual range"
            raise WhiteError(
                f"it needs the value of white, and these {self.dtype} values {found}. "
                "State it, as in Compose([...], max_value=255)."
            )
        return self.level

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the caller gets."""
        if self.channels_first:
            return self.channels, self.height, self.width
        if self.no_channel_axis and self.channels == 1:
            return self.height, self.width
        return self.height, self.width, self.channels

    @property
    def nbytes(self) -> AnyColumn:
        return self.width * self.height * self.channels * self.dtype.itemsize

    def sized(self, width: AnyColumn, height: AnyColumn) -> "Frame":
        return tuple.__new__(Frame, (width, height) + self[2:])  # noqa: RUF005 (twice as quick)

    def holding(self, image: Array, no_channel_axis: bool) -> "Frame":
        """This frame for another HWC image. White and alpha stay as far as its type allows."""
        height, width, channels = image.shape
        level = self.level if (dtype := dtype_of(image)) == self.dtype else usual_level(dtype)
        alpha = self.alpha and channels == self.channels
        layout = self.channels_first and not no_channel_axis, no_channel_axis
        return Frame(width, height, channels, dtype, level, alpha, *layout)

    def as_hwc(self, images: Array) -> Array:
        """A view of one result of this shape, or of a stack of them, as the kernels take it."""
        if self.channels_first:
            return channels_last(images)
        return images[..., None] if self.no_channel_axis and self.channels == 1 else images

    def pixel(self, fill: float | Sequence[float]) -> tuple[float, ...]:
        """A `fill` argument as one checked value for each channel."""
        opaque = None if not self.alpha else 1.0 if self.level is None else self.white
        return _pixel(fill, self.channels, self.dtype, opaque)

    def require_numbers(self) -> None:
        if self.dtype.kind not in "iuf":
            remedy = "Put a Cast before it" if self.dtype.kind == "b" else "Pass real numbers"
            raise TransformError(f"it cannot compute on {self.dtype} values. {remedy}.")
        if self.alpha and self.dtype.kind != "f":
            _ = self.white  # That is also the value of opaque.


def is_uniform(frame: Frame) -> bool:
    """Whether all the images of a batch have one size."""
    return type(frame.width) is not np.ndarray and type(frame.height) is not np.ndarray


def common_frame(frames: Iterable[Frame]) -> Frame | None:
    """One of the frames, if all give results of one shape and type."""
    distinct = {(frame.shape, frame.dtype, frame.channels_first): frame for frame in frames}
    return distinct.popitem()[1] if len(distinct) == 1 else None


def usual_level(dtype: DType) -> float:
    """White where `max_value` does not say otherwise."""
    if dtype.kind in "fb":
        return 1.0
    return {UINT8: 255.0, UINT16: 65535.0}.get(dtype, UNKNOWN)


@lru_cache(maxsize=256)
def _pixel(
    fill: float | tuple[float, ...], channels: int, dtype: DType, opaque: float | None
) -> tuple[float, ...]:
    colours = channels - (opaque is not None)
    values = fill if isinstance(fill, tuple) else (fill,) * colours
    if len(values) not in (colours, channels):
        if len(set(values)) > 1:
            raise TransformError(
                f"the fill {fill} has {len(values)} values, but the image has {channels} "
                "channel(s). Give one value, or one for each channel."
            )
        values = values[:1] * colours
    if opaque is not None and len(values) == colours:
        values = (*values, opaque if any(values) else 0)
    if dtype.kind not in "fc" and any(map(math.isnan, values)):
        raise TransformError(f"the fill {fill} needs floats, not {dtype}. Put a Cast before it.")
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not all(limits.min <= value <= limits.max and value == int(value) for value in values):
            raise TransformError(
                f"the fill {fill} does not fit {dtype}. "
                f"Use whole numbers from {limits.min} to {limits.max}."
            )
    elif dtype.kind in "fc" and any(abs(v) > float(np.finfo(dtype).max) for v in values):
        raise TransformError(f"the fill is too large for {dtype}. Use a smaller one.")
    return values
