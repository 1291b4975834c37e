"""Crops and zooms that look at a Sample's labels."""

import math
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..arrays import Array, on_host
from ..declare.arguments import (
    AnyCase,
    Fill,
    Flag,
    Integer,
    NonNegative,
    Number,
    Offset,
    Ordered,
    PositiveRange,
    Probability,
    Size,
    pair,
)
from ..labels.extents import extents
from ..labels.sample import Sample
from ..plan.columns import floor, where
from ..plan.draws import Draws, mixed
from ..plan.effects import Effects, Move
from ..plan.frame import Frame
from ..plan.step import Drawn, LabelAware, Sizes, size_range
from ..transform import Transform
from .crops import RandomCrop

__all__ = [
    "RandomCropAroundBoxes",
    "RandomCropAroundMask",
    "RandomCropWithConstraints",
    "RandomExpand",
    "RandomIoUCrop",
]

_Scale = Annotated[Number, Field(gt=0, le=1)]
_Ratio = Annotated[Number, Field(ge=1, le=64)]
_Constraint = tuple[Probability | None, Probability | None]

_SSD_CONSTRAINTS = ((0.1, None), (0.3, None), (0.5, None), (0.7, None), (0.9, None), (None, 1.0))
_IOU_OVERLAPS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_MOST_ROUNDS = 50


class RandomExpand(Transform):
    """With probability `p`, zoom out: put the image anywhere on a larger canvas of `fill`.

    The canvas is up to `max_ratio` times as large each way. Without `keep_ratio`, each side has
    its own factor.
    """

    p: Probability = 0.5
    max_ratio: _Ratio = 4.0
    fill: Fill = 0
    keep_ratio: Flag = True

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        most = where(draws.chance(self.p), self.max_ratio, 1.0)
        across = draws.uniform(1, most)
        down = across if self.keep_ratio else draws.uniform(1, most)
        width, height = floor(frame.width * across), floor(frame.height * down)
        x, y = draws.integer(0, width - frame.width), draws.integer(0, height - frame.height)
        return {"x": x, "y": y, "width": width, "height": height}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        size = drawn["width"], drawn["height"]
        return Move(*size, -drawn["x"], -drawn["y"], "constant", frame.pixel(self.fill))

    def possible_sizes(self, frame: Frame) -> Sizes:
        most = self.max_ratio if self.p else 1
        return size_range(frame.size, (floor(frame.width * most), floor(frame.height * most)))


class _Window(LabelAware, Transform):
    def possible_sizes(self, frame: Frame) -> Sizes:
        return size_range((1, 1), frame.size)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move(drawn["width"], drawn["height"], drawn["x"], drawn["y"])


def _window(left: int, top: int, right: int, bottom: int) -> Drawn:
    return {"x": left, "y": top, "width": right - left, "height": bottom - top}


def _many(draws: Draws, count: int) -> Draws:
    """Draws for `count` tries at once."""
    return Draws(mixed(np.arange(count, dtype=np.uint64) + draws.seed()), 0)


class RandomCropWithConstraints(_Window):
    """With probability `p`, the SSD crop: a window whose IoU with every box meets a constraint.

    `constraints` are (lowest, highest) IoU, with None for no limit; by default the lowest is 0.1,
    0.3, 0.5, 0.7, 0.9 or none. Each gets `max_trial` windows, with sides of `min_scale` to
    `max_scale` of the image's. They and the whole image are tried in random order, until a window
    holds the centre of a box.
    """

    p: Probability = 0.5
    min_scale: _Scale = 0.3
    max_scale: _Scale = 1.0
    max_aspect_ratio: _Ratio = 2.0
    constraints: Annotated[tuple[_Constraint, ...], Field(min_length=1)] | None = None
    max_trial: Annotated[Integer, Field(ge=1, le=10_000)] = 50

    def check(self) -> None:
        if self.min_scale > self.max_scale:
            raise ValueError(f"min_scale={self.min_scale} is above max_scale={self.max_scale}.")
        for low, high in self.constraints or ():
            if low is not None and high is not None and low > high:
                raise ValueError(f"a constraint is (lowest, highest), so swap {(low, high)}.")

    def draw_for(self, sample: Sample | None, frame: Frame, draws: Draws) -> Drawn:
        whole = _window(0, 0, frame.width, frame.height)
        if not draws.chance(self.p):
            return whole
        boxes = extents(sample, frame.width, frame.height)
        if not len(boxes):
            return _window(*self._trials(frame, draws)[0].tolist())
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        left = [*(self.constraints or _SSD_CONSTRAINTS), None]
        while constraint := left.pop(draws.integer(0, len(left) - 1)):
            (low, high), windows = constraint, self._trials(frame, draws)
            overlaps = _iou(windows, boxes)
            meets = ((overlaps >= (low or 0)) & (overlaps <= (1 if high is None else high))).all(1)
            window = windows[meets.argmax()]
            if meets.any() and ((window[:2] <= centres) & (centres < window[2:])).all(1).any():
                return _window(*window.tolist())
        return whole

    def _trials(self, frame: Frame, draws: Draws) -> Array:
        """The corners of `max_trial` windows."""
        draws = _many(draws, self.max_trial)
        scale = draws.uniform(self.min_scale, self.max_scale)
        widest = np.minimum(self.max_aspect_ratio, 1 / (scale * scale))
        stretch = np.sqrt(draws.uniform(1 / widest, widest))
        width = floor(frame.width * scale * stretch).clip(1, frame.width)
        height = floor(frame.height * scale / stretch).clip(1, frame.height)
        x, y = draws.integer(0, frame.width - width), draws.integer(0, frame.height - height)
        return np.stack([x, y, x + width, y + height], axis=1)


class RandomIoUCrop(_Window):
    """torchvision's SSD crop: a window that holds the centre of a box, and overlaps it enough.

    The least IoU is drawn from `overlaps`, where 1 keeps the whole image, and is drawn again if
    none of `trials` windows reaches it. Each side is a share `scale` of the image's, and `ratio`
    bounds width over height. An image without objects stays whole.
    """

    scale: Annotated[tuple[_Scale, _Scale], Ordered] = (0.3, 1.0)
    ratio: PositiveRange = (0.5, 2.0)
    overlaps: Annotated[tuple[NonNegative, ...], Field(min_length=1)] = _IOU_OVERLAPS
    trials: Annotated[Integer, Field(ge=1, le=10_000)] = 40

    def draw_for(self, sample: Sample | None, frame: Frame, draws: Draws) -> Drawn:
        boxes = extents(sample, frame.width, frame.height)
        across, down = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
        for _ in range(_MOST_ROUNDS if len(boxes) else 0):
            if (least := self.overlaps[draws.integer(0, len(self.overlaps) - 1)]) >= 1:
                break
            windows = self._trials(frame, _many(draws, self.trials))
            left, top, right, bottom = windows.T[..., None]
            inside = (left < across) & (across < right) & (top < down) & (down < bottom)
            if (meets := (inside & (_iou(windows, boxes) >= least)).any(1)).any():
                return _window(*windows[meets.argmax()].tolist())
        return _window(0, 0, frame.width, frame.height)

    def _trials(self, frame: Frame, draws: Draws) -> Array:
        """The corners of those windows whose aspect is allowed."""
        width, height = (np.maximum(floor(n * draws.uniform(*self.scale)), 1) for n in frame.size)
        x, y = draws.integer(0, frame.width - width), draws.integer(0, frame.height - height)
        fits = (self.ratio[0] * height <= width) & (width <= self.ratio[1] * height)
        windows: Array = np.array([x, y, x + width, y + height]).T[fits]
        return windows


def _iou(windows: Array, boxes: Array) -> Array:
    """Intersection over union, with a row for each window and a column for each box."""
    (a, b, c, d), (e, f, g, h) = windows.T[..., None], boxes.T
    shared = np.maximum(np.minimum(c, g) - np.maximum(a, e), 0)
    shared *= np.maximum(np.minimum(d, h) - np.maximum(b, f), 0)
    result: Array = shared / ((c - a) * (d - b) + (g - e) * (h - f) - shared)
    return result


class RandomCropAroundBoxes(_Window):
    """Cut out a random window that holds every object whole, with `margin` pixels to spare.

    An image without objects stays whole.
    """

    margin: Offset = 0

    def draw_for(self, sample: Sample | None, frame: Frame, draws: Draws) -> Drawn:
        boxes = extents(sample, frame.width, frame.height)
        if not len(boxes):
            return _window(0, 0, frame.width, frame.height)
        left, right = self._span(boxes[:, 0].min(), boxes[:, 2].max(), frame.width, draws)
        top, bottom = self._span(boxes[:, 1].min(), boxes[:, 3].max(), frame.height, draws)
        return _window(left, top, right, bottom)

    def _span(self, low: float, high: float, length: int, draws: Draws) -> tuple[int, int]:
        start = min(max(math.floor(low) - self.margin, 0), length - 1)
        end = min(max(math.ceil(high) + self.margin, start + 1), length)
        return draws.integer(0, start), draws.integer(end, length)


class RandomCropAroundMask(LabelAware, Transform):
    """With probability `p`, cut `size` out around a random foreground pixel; else anywhere.

    Foreground is where `mask` is neither one of `background` nor `mask_fill`, or where any
    instance mask is set. A smaller image is an error, unless `if_smaller` pads it with `fill`.
    """

    size: Size
    p: Probability = 1.0
    background: Integer | tuple[Integer, ...] = 0
    _: KW_ONLY
    if_smaller: Annotated[Literal["error", "pad"], AnyCase] = "error"
    fill: Fill = 0

    @cached_property
    def _anywhere(self) -> RandomCrop:
        return RandomCrop(self.size, pad_value=self.fill, if_smaller=self.if_smaller)

    def draw_for(self, sample: Sample | None, frame: Frame, draws: Draws) -> Drawn:
        drawn = self._anywhere.draw(frame, draws)
        found = np.flatnonzero(self._foreground(sample)) if sample and draws.chance(self.p) else ()
        if len(found):
            row, column = divmod(int(found[draws.integer(0, len(found) - 1)]), frame.width)
            axes = zip("xy", (column, row), pair(self.size), frame.size, strict=True)
            for name, at, side, length in axes:
                if side < length:
                    drawn[name] = draws.integer(max(at - side + 1, 0), min(at, length - side))
        return drawn

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return self._anywhere.plan(frame, drawn)

    def _foreground(self, sample: Sample) -> Array:
        found = np.zeros((), bool)
        if sample.mask is not None:
            mask = np.atleast_3d(on_host(sample.mask))
            inside = mask != sample.mask_fill
            for value in np.atleast_1d(self.background).tolist():
                inside &= mask != value
            found = inside.any(axis=2)
        if sample.instance_masks is not None:
            found = found | sample.instance_masks.any(axis=0)
        return found
