"""Resizes."""

from dataclasses import KW_ONLY

from ..declare.arguments import Fill, Flag, Interpolation, Positive, PositiveRange, Size, pair
from ..plan.columns import AnyColumn, agreed, maximum, minimum, nearest
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Move, Resample
from ..plan.frame import Frame
from ..plan.step import Drawn, Sizes, size_range
from ..transform import Transform

__all__ = ["Letterbox", "Resize", "ResizeToFit", "ScaleJitter"]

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


class Resize(Transform):
    """Resize to `size`. With `keep_ratio` and one number, that is the short side.

    The long side then rounds down.
    """

    size: Size
    keep_ratio: Flag = False
    interpolation: Interpolation = "bilinear"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = pair(self.size)
        if self.keep_ratio and isinstance(self.size, int):
            short = minimum(frame.width, frame.height)
            width, height = frame.width * width // short, frame.height * height // short
        return resized(frame, width, height, self.interpolation)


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
