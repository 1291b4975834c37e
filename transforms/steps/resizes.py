"""Resizes."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from pydantic import Field

from ..declare.arguments import (
    AnyCase,
    Fill,
    Flag,
    Interpolation,
    Interpolations,
    Length,
    Ordered,
    Positive,
    PositiveRange,
    Size,
    pair,
)
from ..plan.columns import AnyColumn, agreed, looked_up, maximum, minimum, nearest, where
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Move, Resample
from ..plan.frame import Frame
from ..plan.step import Drawn, Sizes, size_range
from ..transform import Transform
from .common import drawn_interpolation, interpolation_of

__all__ = ["Letterbox", "RandomShortSide", "Resize", "ResizeToFit", "ScaleJitter"]

_LARGEST_FACTOR = 1000


def resized(
    frame: Frame, width: AnyColumn, height: AnyColumn, interpolation: object
) -> list[Effect]:
    """A resampling, unless the size is right already."""
    if agreed((frame.width == width) & (frame.height == height)):
        return []
    return [Resample(width, height, interpolation)]


def _scaled(frame: Frame, scale: AnyColumn) -> tuple[AnyColumn, AnyColumn]:
    return maximum(nearest(frame.width * scale), 1), maximum(nearest(frame.height * scale), 1)


def _fitting_scale(frame: Frame, size: Size, enlarge: bool = True) -> AnyColumn:
    width, height = pair(size)
    scale = minimum(width / frame.width, height / frame.height)
    return scale if enlarge else minimum(scale, 1.0)


def _by_short_side(
    frame: Frame, side: AnyColumn, max_size: int | None, rounding: str = "floor"
) -> tuple[AnyColumn, AnyColumn]:
    def scaled(length: AnyColumn, new: AnyColumn, old: AnyColumn) -> AnyColumn:
        return length * new // old if rounding == "floor" else nearest(length * (new / old))

    short = minimum(frame.width, frame.height)
    width, height = scaled(frame.width, side, short), scaled(frame.height, side, short)
    if max_size:
        long = maximum(width, height)
        width, height = (
            where(long > max_size, maximum(scaled(length, max_size, long), 1), length)
            for length in (width, height)
        )
    return width, height


class Resize(Transform):
    """Resize to `size`. With `keep_ratio` and one number, that is the short side.

    The long side then rounds as `rounding` says, and both shrink if it would exceed `max_size`.
    """

    size: Size
    keep_ratio: Flag = False
    interpolation: Interpolation = "bilinear"
    _: KW_ONLY
    max_size: Length | None = None
    rounding: Annotated[Literal["floor", "round"], AnyCase] = "floor"

    def check(self) -> None:
        if self.max_size and not (self.keep_ratio and isinstance(self.size, int)):
            raise ValueError("max_size goes with a short side: one number, and keep_ratio=True.")

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = pair(self.size)
        if self.keep_ratio and isinstance(self.size, int):
            width, height = _by_short_side(frame, self.size, self.max_size, self.rounding)
        return resized(frame, width, height, self.interpolation)


class RandomShortSide(Transform):
    """Resize at the same ratio, to a short side from the range `between` or the list `among`.

    The long side rounds down, and both shrink if it would exceed `max_size`.
    """

    between: Annotated[tuple[Length, Length], Ordered] | None = None
    _: KW_ONLY
    among: Annotated[tuple[Length, ...], Field(min_length=1)] | None = None
    max_size: Length | None = None
    interpolation: Interpolations = "bilinear"

    def check(self) -> None:
        if (self.between is None) == (self.among is None):
            raise ValueError("give either between=(low, high) or among=[...].")

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        if self.among:
            side = looked_up(self.among, draws.integer(0, len(self.among) - 1))
        else:
            side = draws.integer(*pair(self.between))
        return {"side": side, **drawn_interpolation(self.interpolation, draws)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        size = _by_short_side(frame, drawn["side"], self.max_size)
        return resized(frame, *size, interpolation_of(self.interpolation, drawn))

    def possible_sizes(self, frame: Frame) -> Sizes:
        sides = self.among or pair(self.between)
        return [_by_short_side(frame, side, self.max_size) for side in (min(sides), max(sides))]


class ResizeToFit(Transform):
    """Resize to the largest size within `size` that keeps the ratio. No side becomes 0."""

    size: Size
    interpolation: Interpolation = "bilinear"
    enlarge: Flag = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = _scaled(frame, _fitting_scale(frame, self.size, self.enlarge))
        return resized(frame, width, height, self.interpolation)


class Letterbox(Transform):
    """Resize to fit within `size`, and centre the result on a canvas of that size."""

    size: Size
    fill: Fill = 0
    _: KW_ONLY
    interpolation: Interpolation = "bilinear"
    enlarge: Flag = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = _scaled(frame, _fitting_scale(frame, self.size, self.enlarge))
        wide, high = pair(self.size)
        left, top = (wide - width) // 2, (high - height) // 2
        canvas = Move(wide, high, -left, -top, "constant", frame.pixel(self.fill))
        return [*resized(frame, width, height, self.interpolation), canvas]


class ScaleJitter(Transform):
    """Resize by a factor drawn from `scale`, counted from the fit within `size` if given."""

    size: Size | None = None
    scale: Positive | PositiveRange = (0.1, 2.0)
    interpolation: Interpolation = "bilinear"

    def check(self) -> None:
        if pair(self.scale)[1] > _LARGEST_FACTOR:
            raise ValueError(f"scale={self.scale} is a factor, of at most {_LARGEST_FACTOR}.")

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"scale": draws.uniform(*pair(self.scale))}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return resized(frame, *self._size(frame, drawn["scale"]), self.interpolation)

    def possible_sizes(self, frame: Frame) -> Sizes:
        return size_range(*(self._size(frame, scale) for scale in pair(self.scale)))

    def _size(self, frame: Frame, scale: AnyColumn) -> tuple[AnyColumn, AnyColumn]:
        return _scaled(frame, scale * (_fitting_scale(frame, self.size) if self.size else 1))
