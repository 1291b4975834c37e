"""The values with which a step states its effect. Numbers in them are columns.

Geometric effects lead from the output back to the input. `after` gives the frame that results.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..errors import SizeError
from ..kernels import codes
from ..kernels.arrays import Array, largest
from ..kernels.warp import LONGEST_SIDE
from .columns import Column, every, where
from .frame import Frame
from .matrices import Matrix, scaling

MOST_PIXELS = 1 << 30
"""How large a step may make an image."""


class Move(NamedTuple):
    """An index map. Output pixel (i, j) shows input pixel (x + step_x·i, y + step_y·j).

    With `swap`, the first of those is the input's row and the second its column. `border` says
    what lies outside the input; None promises that no index does.
    """

    width: Column
    height: Column
    x: Column = 0
    y: Column = 0
    border: str | None = None
    fill: tuple[float, ...] | None = None
    step_x: Column = 1
    step_y: Column = 1
    swap: Column = False

    @staticmethod
    def turn(frame: Frame, flip_x: Column, flip_y: Column, swap: Column = False) -> "Move":
        """One of the eight symmetries of a square: transpose if `swap`, then mirror."""
        width = where(swap, frame.height, frame.width)
        height = where(swap, frame.width, frame.height)
        x, y = flip_x * (width - 1), flip_y * (height - 1)
        return Move(width, height, x, y, None, None, 1 - 2 * flip_x, 1 - 2 * flip_y, swap)

    def after(self, frame: Frame) -> Frame:
        return _resized(frame, self.width, self.height)

    def matrix_from(self, frame: Frame) -> Matrix:
        x = (self.step_x, 0, self.x + (self.step_x < 0))
        y = (0, self.step_y, self.y + (self.step_y < 0))
        pairs = zip((*y, *x), (*x, *y), strict=True)
        return (*(where(self.swap, swapped, plain) for swapped, plain in pairs), 0, 0, 1)


class Resample(NamedTuple):
    """Scale the whole image to a new size."""

    width: Column
    height: Column
    interpolation: Any

    def after(self, frame: Frame) -> Frame:
        if self.interpolation not in codes.NEAREST:
            frame.require_numbers()
        return _resized(frame, self.width, self.height)

    def matrix_from(self, frame: Frame) -> Matrix:
        return scaling(frame.width / self.width, frame.height / self.height)


class Warp(NamedTuple):
    """An affine or perspective map from output positions to input positions."""

    width: Column
    height: Column
    matrix: Matrix
    interpolation: str
    border: str
    fill: tuple[float, ...]
    antialias: bool = True

    def after(self, frame: Frame) -> Frame:
        _require_warpable(frame, self.interpolation)
        return _require_warpable(frame.sized(self.width, self.height), self.interpolation)

    def matrix_from(self, frame: Frame) -> Matrix:
        return self.matrix


class Displace(NamedTuple):
    """A smooth, dense map that keeps the size.

    `field(width, height, *arguments)` returns two float32 arrays of shape (height, width): the
    input column and row, as indices, that each output pixel shows.
    """

    field: Callable[..., tuple[Array, Array]]
    arguments: tuple[Column, ...]
    interpolation: str
    border: str
    fill: tuple[float, ...]

    def after(self, frame: Frame) -> Frame:
        return _require_warpable(frame, self.interpolation)


def _resized(frame: Frame, width: Column, height: Column) -> Frame:
    fits = width * height <= MOST_PIXELS
    if fits is not True and not every(fits | (width * height <= frame.width * frame.height)):
        raise SizeError(
            f"the result would be {width}×{height}, which is over the limit of {MOST_PIXELS:,} "
            "pixels. Choose a smaller size."
        )
    return frame.sized(width, height)


def _require_warpable(frame: Frame, interpolation: str) -> Frame:
    if interpolation != "nearest":
        frame.require_numbers()
    if not every((frame.width <= LONGEST_SIDE) & (frame.height <= LONGEST_SIDE)):
        raise SizeError(f"it takes sides of up to {LONGEST_SIDE} pixels. Crop or resize first.")
    return frame


class Shade(NamedTuple):
    """A pointwise colour operation: one instruction of a colour program.

    Integer results are clipped to 0..white. `result` states a new number type, range or layout.
    """

    code: int
    operands: tuple[Column, ...]
    result: Frame | None = None

    @staticmethod
    def linear(frame: Frame, scales: Sequence[Column], offsets: Sequence[Column] = ()) -> "Shade":
        """Scale and shift the first channels, one value each, and leave the others."""
        ones, zeros = [1] * (frame.channels - len(scales)), [0] * (frame.channels - len(offsets))
        return Shade(codes.SCALE, (*scales, *ones, *offsets, *zeros))

    @staticmethod
    def mixing(matrix: Matrix) -> "Shade":
        """Multiply the first three channels by a matrix."""
        return Shade(codes.MATRIX, matrix)

    @staticmethod
    def hue(turns: Column) -> "Shade":
        """Turn the hue of the first three channels."""
        return Shade(codes.HUE, (turns % 1,))

    @staticmethod
    def hue_or_mixing(is_hue: Column, turns: Column, matrix: Matrix) -> "Shade":
        """One or the other for each sample, which keeps a batch together."""
        if isinstance(is_hue, bool):
            return Shade.hue(turns) if is_hue else Shade.mixing(matrix)
        return Shade(codes.HUE_OR_MATRIX, (*matrix, where(is_hue, turns % 1, -1)))

    @staticmethod
    def contrast(frame: Frame, factor: Column, weights: Sequence[float]) -> "Shade":
        """Scale each colour's distance from the image's mean, taken with these weights."""
        colours = frame.colours
        blend = Shade.linear(frame, [factor] * colours, [1 - factor] * colours)
        return Shade(codes.CONTRAST, (*blend.operands, *weights, *[0] * frame.alpha))

    def after(self, frame: Frame) -> Frame:
        if frame.dtype.kind == "c":
            frame.require_numbers()
        ceiling(result := self.result or frame)
        return result


def ceiling(frame: Frame) -> float:
    """Where colour operations clip. Floats are not clipped."""
    if frame.dtype.kind == "f":
        return float("inf")
    frame.require_numbers()
    return min(frame.white, largest(frame.dtype))


class Filter(NamedTuple):
    """Any other change of values, which leaves labels where they are.

    For each HWC image, `function(image, *arguments)` returns the result. With `into`, it is
    `function(image, out, *arguments)`, on contiguous arrays. `result` states a new frame, and
    `blends` asks for alpha to be premultiplied. `adjoint(grad, *arguments)` is its gradient.
    """

    function: Callable[..., Any]
    arguments: tuple[Column, ...] = ()
    result: Frame | None = None
    into: bool = False
    blends: bool = False
    adjoint: Callable[..., Array] | None = None
    scrambles: bool = False
    """Whether pixels move in a way that labels cannot follow."""
    pointwise: bool = False
    """Whether, with `into`, each pixel's result is its own, so that a batch can go as one image."""

    def after(self, frame: Frame) -> Frame:
        return self.result or frame


class Paint(NamedTuple):
    """A change to part of the image, made in place by `function(image, *arguments)`.

    The image is HWC, with any strides.
    """

    function: Callable[..., object]
    arguments: tuple[Column, ...] = ()

    def after(self, frame: Frame) -> Frame:
        return frame


Effect: TypeAlias = Move | Resample | Warp | Displace | Shade | Filter | Paint
Effects: TypeAlias = Effect | list[Effect] | None


class Link(NamedTuple):
    """An effect in its place: between two frames, stated by the step at `position`."""

    effect: Effect
    before: Frame
    after: Frame
    step: object
    position: int = 0


def linked(effects: Effects, frame: Frame, step: object = None, position: int = 0) -> list[Link]:
    """Put effects in a row, starting from `frame`."""
    links = []
    for effect in effects if isinstance(effects, list) else [effects] if effects else []:
        fields = (effect, frame, frame := effect.after(frame), step, position)
        links.append(tuple.__new__(Link, fields))
    return links
