"""Crops."""

from dataclasses import KW_ONLY
from functools import cached_property
from typing import Annotated, ClassVar, Literal

from ..declare.arguments import (
    AnyCase,
    Border,
    Fill,
    Flag,
    Interpolation,
    Interpolations,
    Length,
    NonNegative,
    Offset,
    Ordered,
    Padding,
    Positive,
    PositiveRange,
    Size,
    pair,
    sides,
)
from ..errors import SizeError
from ..plan.columns import AnyColumn, agreed, every, floor, maximum, minimum, nearest, where
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Move
from ..plan.frame import Frame
from ..plan.step import Drawn, Sizes, size_range
from ..transform import Transform
from .common import drawn_interpolation, interpolation_of, random_window
from .resizes import resized

__all__ = [
    "CenterCrop",
    "Crop",
    "CropResize",
    "FiveCrop",
    "RandomCrop",
    "RandomResizedCrop",
    "RandomSizeCrop",
    "TenCrop",
]

IfSmaller = Annotated[Literal["error", "pad", "resize"], AnyCase]
_Room = tuple[AnyColumn, AnyColumn]
"""A width and a height."""


def _window(frame: Frame, x: int, y: int, width: int, height: int) -> Move:
    if not every((x + width <= frame.width) & (y + height <= frame.height)):
        raise SizeError(f"the window does not lie inside the {frame.width}×{frame.height} image.")
    return Move(width, height, x, y)


def _shrunk_to_fit(room: _Room, width: AnyColumn, height: AnyColumn) -> _Room:
    """The window, made smaller at the same aspect where the room does not hold it."""
    widest, highest = room
    width, height = (
        where(height > highest, width * highest / height, width),
        minimum(height, highest),
    )
    height = where(width > widest, height * widest / width, height)
    return maximum(floor(minimum(width, widest)), 1), maximum(floor(height), 1)


def _window_size(room: _Room, size: Size, if_smaller: str) -> _Room:
    (widest, highest), (width, height) = room, pair(size)
    if if_smaller == "pad" or every((width <= widest) & (height <= highest)):
        return width, height
    if if_smaller == "resize":
        return _shrunk_to_fit(room, width, height)
    raise SizeError(
        f"the {widest}×{highest} image is smaller than the {width}×{height} crop. "
        'Resize first, or pass if_smaller="pad" or if_smaller="resize".'
    )


def _cut_and_resized(frame: Frame, cut: Move, size: Size, interpolation: object) -> list[Effect]:
    return [cut, *resized(cut.after(frame), *pair(size), interpolation)]


class Crop(Transform):
    """Cut out the window whose top left corner is at column `x` and row `y`."""

    x: Offset
    y: Offset
    width: Length
    height: Length

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return _window(frame, self.x, self.y, self.width, self.height)


class CropResize(Transform):
    """Cut out a window, then resize it if `size` is given."""

    x: Offset
    y: Offset
    width: Length
    height: Length
    size: Size | None = None
    interpolation: Interpolation | None = None

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        cut = _window(frame, self.x, self.y, self.width, self.height)
        size = self.size or (self.width, self.height)
        return _cut_and_resized(frame, cut, size, self.interpolation or "bilinear")


class CenterCrop(Transform):
    """Cut `size` out of the middle.

    A smaller image is an error, unless `if_smaller` pads it with `fill` or, as Gluon does, resizes
    the largest window of that shape. An odd margin rounds down, or as torchvision's with "round".
    """

    size: Size
    interpolation: Interpolation = "bilinear"
    _: KW_ONLY
    if_smaller: IfSmaller = "error"
    fill: Fill = 0
    rounding: Annotated[Literal["floor", "round"], AnyCase] = "floor"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = _window_size(frame.size, self.size, self.if_smaller)
        x, y = self._offset(frame.width - width), self._offset(frame.height - height)
        cut = Move(width, height, x, y)
        if self.if_smaller == "pad" and agreed((width > frame.width) | (height > frame.height)):
            return cut._replace(border="constant", fill=frame.pixel(self.fill))
        return _cut_and_resized(frame, cut, self.size, self.interpolation)

    def _offset(self, margin: AnyColumn) -> AnyColumn:
        if self.rounding == "floor":
            return margin // 2
        return where(margin < 0, -(-margin // 2), nearest(margin / 2))


class RandomCrop(Transform):
    """Pad with `pad_value` if `pad` is given, then cut `size` out at a uniform offset.

    A smaller image is an error, unless `if_smaller` pads it further or, as Gluon does, resizes the
    largest window of that shape.
    """

    size: Size
    pad: Padding | None = None
    pad_value: Fill = 0
    interpolation: Interpolation = "bilinear"
    _: KW_ONLY
    if_smaller: IfSmaller = "error"
    border: Border = "constant"

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        top, bottom, left, right = self._sides
        room = frame.width + left + right, frame.height + top + bottom
        width, height = _window_size(room, self.size, self.if_smaller)
        x, y = room[0] - width, room[1] - height
        if self.if_smaller == "pad":
            return {"x": _between_zero_and(x, draws) - left, "y": _between_zero_and(y, draws) - top}
        return {"x": draws.integer(-left, x - left), "y": draws.integer(-top, y - top)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        top, bottom, left, right = self._sides
        room = frame.width + left + right, frame.height + top + bottom
        width, height = _window_size(room, self.size, self.if_smaller)
        cut = Move(width, height, drawn["x"], drawn["y"])
        small = self.if_smaller == "pad" and agreed((width > frame.width) | (height > frame.height))
        if self.pad or small:
            cut = Move(width, height, cut.x, cut.y, self.border, frame.pixel(self.pad_value))
        if self.if_smaller == "resize":
            return _cut_and_resized(frame, cut, self.size, self.interpolation)
        return cut

    @cached_property
    def _sides(self) -> tuple[int, int, int, int]:
        return sides(self.pad or 0)


def _between_zero_and(end: AnyColumn, draws: Draws) -> AnyColumn:
    return draws.integer(minimum(end, 0), maximum(end, 0))


class RandomResizedCrop(Transform):
    """Cut out a window of random area and aspect, and resize it to `size`.

    `scale` is the window's share of the area, and `ratio` its width over its height. If ten tries
    give none that fits, the middle is taken: in the shape of `size`, as in Gluon, or with
    `fallback="ratio"` as much of it as `ratio` allows, as in torchvision. `interpolation` may be
    several to draw from.
    """

    size: Size
    scale: NonNegative | Annotated[tuple[NonNegative, Positive], Ordered] = (0.08, 1.0)
    ratio: Positive | PositiveRange = (3 / 4, 4 / 3)
    interpolation: Interpolations = "bilinear"
    _: KW_ONLY
    fallback: Annotated[Literal["size", "ratio"], AnyCase] = "size"

    def check(self) -> None:
        if (self.scale[0] if isinstance(self.scale, tuple) else self.scale) > 1:
            raise ValueError(f"scale={self.scale} is a share of the area, so start at or below 1.")

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        scale = self.scale if isinstance(self.scale, tuple) else (self.scale, 1.0)
        method = drawn_interpolation(self.interpolation, draws)
        x, y, width, height = random_window(frame, draws, scale, pair(self.ratio))
        if not every(found := width > 0):
            w, h = self._middle(frame)
            x, y = where(found, x, (frame.width - w) // 2), where(found, y, (frame.height - h) // 2)
            width, height = where(found, width, w), where(found, height, h)
        return {"x": x, "y": y, "width": width, "height": height, **method}

    def _middle(self, frame: Frame) -> _Room:
        if self.fallback == "size":
            return _shrunk_to_fit(frame.size, *pair(self.size))
        (width, height), (low, high) = frame.size, pair(self.ratio)
        widest, highest = maximum(nearest(height * high), 1), maximum(nearest(width / low), 1)
        return minimum(width, widest), minimum(height, highest)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        cut = Move(drawn["width"], drawn["height"], drawn["x"], drawn["y"])
        return _cut_and_resized(frame, cut, self.size, interpolation_of(self.interpolation, drawn))


class RandomSizeCrop(Transform):
    """Cut out a window anywhere, with each side drawn from the range `between`, in pixels.

    With `ratio`, only the height is drawn, and the width is that many times as large. No side
    exceeds the image's.
    """

    between: Annotated[tuple[Length, Length], Ordered]
    ratio: Positive | None = None

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        width, height = self._size(frame, *(draws.integer(*ends) for ends in self._ends(frame)))
        x, y = draws.integer(0, frame.width - width), draws.integer(0, frame.height - height)
        return {"x": x, "y": y, "width": width, "height": height}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move(drawn["width"], drawn["height"], drawn["x"], drawn["y"])

    def possible_sizes(self, frame: Frame) -> Sizes:
        extremes = zip(*self._ends(frame), strict=True)
        return size_range(*(self._size(frame, *size) for size in extremes))

    def _ends(self, frame: Frame) -> list[_Room]:
        low, high = self.between
        return [(minimum(low, side), minimum(high, side)) for side in frame.size]

    def _size(self, frame: Frame, width: AnyColumn, height: AnyColumn) -> _Room:
        if self.ratio:
            width = maximum(floor(minimum(height * self.ratio, frame.width)), 1)
        return width, height


class FiveCrop(Transform):
    """Cut `size` out of the top left, top right, bottom left, bottom right and middle.

    The views get a new axis: HWC gives (5, H, W, C), and NHWC gives (N, 5, H, W, C). Later steps
    apply to each view.
    """

    views: ClassVar[int] = 5
    size: Size

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"view": draws.view}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        width, height = pair(self.size)
        _window(frame, 0, 0, width, height)
        x, y = frame.width - width, frame.height - height
        place = drawn["view"] % 5
        left = where(place == 4, nearest(x / 2), x * (place % 2))
        return Move(width, height, left, where(place == 4, nearest(y / 2), y * (place // 2)))


class TenCrop(FiveCrop):
    """`FiveCrop` of the image, then of its mirror image; `vertical` mirrors top and bottom."""

    views: ClassVar[int] = 10
    vertical: Flag = False

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        cut = super().plan(frame, drawn)
        assert isinstance(cut, Move)
        mirror = Move.turn(frame, not self.vertical, self.vertical)
        return [mirror, cut] if agreed(drawn["view"] > 4) else cut
