"""The values with which a step states its effect. Numbers in them are columns.

Geometric effects lead from the output back to the input. Each has `after` for the frame that
results, and `scaled` for the same on an image that is a whole number of times as large.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from ..arrays import Array, largest
from ..errors import SizeError, TransformError
from .columns import Column, every, where
from .frame import Frame
from .matrices import Matrix, adjugate, determinant, is_ahead, product, scaling
from .operations import Field, Operation

MOST_PIXELS = 1 << 30
"""How large a step may make an image."""
LONGEST_WARPED_SIDE = 32766
"""Warps find positions in float32, which past this is coarser than 1/500 of a pixel."""
NEAREST = ("nearest", "opencv-nearest")

Pixel: TypeAlias = tuple[float, ...]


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
    fill: Pixel | None = None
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

    @property
    def interpolation(self) -> str:
        return "nearest"

    def after(self, frame: Frame) -> Frame:
        return _resized(frame, self.width, self.height)

    def matrix_from(self, frame: Frame) -> Matrix:
        x = (self.step_x, 0, self.x + (self.step_x < 0))
        y = (0, self.step_y, self.y + (self.step_y < 0))
        if self.swap is False:
            return (*x, *y, 0, 0, 1)
        pairs = zip((*y, *x), (*x, *y), strict=True)
        return (*(where(self.swap, swapped, plain) for swapped, plain in pairs), 0, 0, 1)

    def inverse(self, frame: Frame) -> "Move":
        """The way back to an input like `frame`. What the output does not show becomes 0."""
        step_x, step_y = self.step_x, self.step_y
        x, y = -step_x * self.x, -step_y * self.y
        if self.swap is not False:
            x, y = where(self.swap, y, x), where(self.swap, x, y)
            step_x, step_y = where(self.swap, step_y, step_x), where(self.swap, step_x, step_y)
        rolls = self.border == "wrap" and frame.size == (self.width, self.height)
        border, zeros = "wrap" if rolls else "constant", (0,) * frame.channels
        return Move(frame.width, frame.height, x, y, border, zeros, step_x, step_y, self.swap)

    def scaled(self, k: int) -> "Move":
        x, y = self.x * k + (self.step_x < 0) * (k - 1), self.y * k + (self.step_y < 0) * (k - 1)
        return self._replace(width=self.width * k, height=self.height * k, x=x, y=y)


class Resample(NamedTuple):
    """Scale the whole image to a new size."""

    width: Column
    height: Column
    interpolation: Any

    @property
    def border(self) -> None:
        return None

    def after(self, frame: Frame) -> Frame:
        if self.interpolation not in NEAREST:
            frame.require_numbers()
        return _resized(frame, self.width, self.height)

    def matrix_from(self, frame: Frame) -> Matrix:
        return scaling(frame.width / self.width, frame.height / self.height)

    def inverse(self, frame: Frame) -> "Resample":
        return Resample(frame.width, frame.height, self.interpolation)

    def scaled(self, k: int) -> "Resample":
        return Resample(self.width * k, self.height * k, self.interpolation)


class Warp(NamedTuple):
    """An affine or perspective map from output positions to input positions."""

    width: Column
    height: Column
    matrix: Matrix
    interpolation: str
    border: str
    fill: Pixel
    antialias: bool = True

    def after(self, frame: Frame) -> Frame:
        _require_warpable(frame, self.interpolation)
        return _require_warpable(frame.sized(self.width, self.height), self.interpolation)

    def matrix_from(self, frame: Frame) -> Matrix:
        return self.matrix

    def inverse(self, frame: Frame) -> "Warp":
        """Its matrix gives a positive depth for what is in view."""
        scale = determinant(self.matrix)
        if not every(scale != 0):
            raise TransformError("it flattens the picture, so positions have no place in it.")
        scale = where(is_ahead(self.matrix, self.width, self.height), scale, -scale)
        matrix, zeros = tuple([x / scale for x in adjugate(self.matrix)]), (0,) * frame.channels
        return Warp(*frame.size, matrix, self.interpolation, "constant", zeros, self.antialias)

    def scaled(self, k: int) -> "Warp":
        matrix = product(scaling(k, k), product(self.matrix, scaling(1 / k, 1 / k)))
        return self._replace(width=self.width * k, height=self.height * k, matrix=matrix)


class Displace(NamedTuple):
    """A smooth, dense map that keeps the size.

    `field(width, height, *arguments)` returns two float32 arrays of shape (height, width): the
    input column and row, as indices, that each output pixel shows.
    """

    field: Field | Callable[..., tuple[Array, Array]]
    arguments: tuple[Column, ...]
    interpolation: str
    border: str
    fill: Pixel
    scale: int = 1
    """The image is this many times as large as the one that the field is for."""

    def after(self, frame: Frame) -> Frame:
        return _require_warpable(frame, self.interpolation)

    def scaled(self, k: int) -> "Displace":
        return self._replace(scale=self.scale * k)


def _resized(frame: Frame, width: Column, height: Column) -> Frame:
    fits = width * height <= MOST_PIXELS
    if fits is not True and not every(fits | (width * height <= frame.width * frame.height)):
        raise SizeError(
            f"the result would be {width}×{height}, which is over the limit of {MOST_PIXELS:,} "
            "pixels. Choose a smaller size."
        )
    return frame.sized(width, height)


def _require_warpable(frame: Frame, interpolation: str) -> Frame:
    if interpolation not in ("nearest", "bilinear", "bicubic"):
        raise TransformError(f"a warp is nearest, bilinear or bicubic, and not {interpolation!r}.")
    if interpolation != "nearest":
        frame.require_numbers()
    if not every((frame.width <= LONGEST_WARPED_SIDE) & (frame.height <= LONGEST_WARPED_SIDE)):
        raise SizeError(
            f"it takes sides of up to {LONGEST_WARPED_SIDE} pixels. Crop or resize first."
        )
    return frame


ShadeKind: TypeAlias = Literal[
    "scale", "matrix", "hue", "contrast", "premultiply", "straighten", "hue or matrix"
]


MIXES, IS_SKIPPED = -1, -2
"""What "hue or matrix" has in place of the turns, for a sample whose hue it does not turn."""


class Shade(NamedTuple):
    """A pointwise colour operation: one instruction of a colour program.

    Integer results are clipped to 0..white. `result` states a new number type, range or layout.
    """

    kind: ShadeKind
    operands: tuple[Column, ...]
    result: Frame | None = None

    @staticmethod
    def linear(frame: Frame, scales: Sequence[Column], offsets: Sequence[Column] = ()) -> "Shade":
        """Scale and shift the first channels, one value each, and leave the others."""
        if (given := max(len(scales), len(offsets))) > frame.channels:
            raise TransformError(f"it is for {given} channels, but the image has {frame.channels}.")
        ones, zeros = [1] * (frame.channels - len(scales)), [0] * (frame.channels - len(offsets))
        return Shade("scale", (*scales, *ones, *offsets, *zeros))

    @staticmethod
    def mixing(matrix: Matrix) -> "Shade":
        """Multiply the first three channels by a matrix."""
        return Shade("matrix", matrix)

    @staticmethod
    def hue(turns: Column) -> "Shade":
        """Turn the hue of the first three channels."""
        return Shade("hue", (turns % 1,))

    @staticmethod
    def hue_or_mixing(is_hue: Column, turns: Column, matrix: Matrix) -> "Shade":
        """One or the other for each sample, which keeps a batch together."""
        if isinstance(is_hue, bool):
            return Shade.hue(turns) if is_hue else Shade.mixing(matrix)
        return Shade("hue or matrix", (*matrix, where(is_hue, turns % 1, MIXES)))

    def only_where(self, applies: Column | bool) -> "list[Shade]":
        """A result of `hue_or_mixing`, for some of the samples."""
        if isinstance(applies, bool):
            return [self] if applies else []
        *matrix, turns = self.operands
        return [Shade(self.kind, (*matrix, where(applies, turns, IS_SKIPPED)))]

    @staticmethod
    def contrast(frame: Frame, factor: Column, weights: Sequence[float]) -> "Shade":
        """Scale each colour's distance from the image's mean, taken with these weights."""
        colours = frame.colours
        blend = Shade.linear(frame, [factor] * colours, [1 - factor] * colours)
        return Shade("contrast", (*blend.operands, *weights, *[0] * frame.alpha))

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
    """A change of values by a function of your own, which leaves labels where they are.

    For each HWC image, `function(image, *arguments)` returns the result. With `into`, it is
    `function(image, out, *arguments)`, on contiguous arrays. `result` states a new frame, and
    `blends` asks for alpha to be premultiplied. `adjoint(grad, *arguments)` is its gradient.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    result: Frame | None = None
    into: bool = False
    blends: bool = False
    adjoint: Callable[..., Array] | None = None
    scrambles: bool = False
    """Whether pixels move in a way that labels cannot follow."""

    def after(self, frame: Frame) -> Frame:
        return self.result or frame


class Paint(NamedTuple):
    """A change to part of the image, made in place by `function(image, *arguments)`.

    The image is HWC, with any strides.
    """

    function: Callable[..., object]
    arguments: tuple[Any, ...] = ()

    def after(self, frame: Frame) -> Frame:
        return frame


Projective: TypeAlias = Move | Resample | Warp
Geometric: TypeAlias = Projective | Displace
Effect: TypeAlias = Geometric | Shade | Operation | Filter | Paint
Effects: TypeAlias = Effect | list[Effect] | None

AnyEffect = TypeVar("AnyEffect", bound=Effect, covariant=True)


@dataclass(slots=True)
class PlacedEffect(Generic[AnyEffect]):
    """An effect between two frames, stated by the step at `position`."""

    effect: AnyEffect
    before: Frame
    after: Frame
    step: object = None
    position: int = 0

    @property
    def scrambles(self) -> bool:
        """Whether it moves pixels without saying where to."""
        if not isinstance(self.effect, (Operation, Filter)):
            return False
        (width, height), after = self.before.size, self.after
        return self.effect.scrambles or not every((after.width == width) & (after.height == height))


Chain: TypeAlias = Sequence[PlacedEffect[Effect]]
Geometry: TypeAlias = Sequence[PlacedEffect[Geometric]]


def chained(
    effects: Effects, frame: Frame, step: object = None, position: int = 0
) -> list[PlacedEffect[Effect]]:
    """Put effects in a row, starting from `frame`."""
    listed = effects if isinstance(effects, list) else [effects] if effects else []
    chain = []
    for effect in listed:
        chain.append(PlacedEffect(effect, frame, frame := effect.after(frame), step, position))
    return chain


def geometry_of(
    chain: Iterable[PlacedEffect[Any]], refusal: str = "labels cannot follow"
) -> Geometry:
    """The effects that move pixels."""
    found = []
    for placed in chain:
        if isinstance(placed.effect, Geometric):
            found.append(placed)
        elif type(placed.effect) is not Shade and placed.scrambles:
            raise TransformError(
                f"{placed.step!r} moves pixels in a way that {refusal}. Leave that step out."
            )
    return found
