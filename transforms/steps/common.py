"""What several families of steps share."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from ..arguments import Probability
from ..base import Drawn, Transform
from ..draw.generator import Draws
from ..kernels.adapters import (
    MOST_CHANNELS,
    ImageFunction,
    by_channel,
    capped,
    in_floats,
    on_colours,
)
from ..kernels.arrays import NATIVE, Array, largest
from ..plan.columns import Column, agreed, every, floor, nearest, sqrt, where
from ..plan.effects import Effects, Filter, linked
from ..plan.folding import passes_of
from ..plan.frame import Frame
from ..plan.passes import Pass


class Sometimes(Transform, register=False):
    """Put before a fixed step among the bases, it makes a step that does that by chance."""

    p: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"applied": draws.chance(self.p)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        effects = super().plan(frame, {})  # Stated either way, so that bad input always fails.
        return effects if agreed(drawn["applied"]) else None


class Ranged(Transform, register=False):
    """A step with arguments that are each one value, or a (low, high) range to draw from."""

    ranged: ClassVar[Mapping[str, Callable[..., Column]]] = {}
    """Those arguments, each with the function that draws it."""

    @property
    def is_random(self) -> bool:
        draws_more = type(self).draw is not Ranged.draw
        return draws_more or any(isinstance(getattr(self, name), tuple) for name in self.ranged)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {
            name: draw(draws, *value)
            for name, draw in self.ranged.items()
            if isinstance(value := getattr(self, name), tuple)
        }

    def value(self, name: str, drawn: Drawn) -> Any:
        return drawn[name] if name in drawn else getattr(self, name)


def filtered(
    frame: Frame, function: ImageFunction, *arguments: Column, blends: bool = False
) -> Filter:
    """The effect of `function(image, out, *arguments)`, for any number type and channel count.

    Alpha is left alone, unless the function `blends` neighbouring pixels, alpha included.
    """
    frame.require_numbers()
    if frame.channels > MOST_CHANNELS:
        function, arguments = by_channel, (function, *arguments)
    if frame.alpha and not blends:
        function, arguments = on_colours, (function, *arguments)
    if frame.dtype not in NATIVE:
        function, arguments = in_floats, (function, *arguments)
    if frame.level and frame.level < largest(frame.dtype) < math.inf:
        function, arguments = capped, (int(frame.level), function, *arguments)
    return Filter(function, arguments, into=True, blends=blends)


def pointwise(frame: Frame, function: ImageFunction, *arguments: Column) -> Filter:
    """`filtered`, for a function of each pixel alone."""
    return filtered(frame, function, *arguments)._replace(pointwise=True)


def random_window(
    frame: Frame,
    draws: Draws,
    scale: tuple[float, float],
    ratio: tuple[float, float],
    spare: int = 0,
) -> tuple[Column, Column, Column, Column]:
    """The x, y, width and height of a window of random area and aspect.

    It leaves at least `spare` pixels of each side. Its size is 0 if ten tries give none that fits.
    """
    across, down = draws.unit(), draws.unit()
    widest, highest, width, height = frame.width - spare, frame.height - spare, 0, 0
    for _ in range(10):
        area = draws.uniform(*scale) * frame.width * frame.height
        aspect = draws.log_uniform(*ratio)
        w, h = nearest(sqrt(area * aspect)), nearest(sqrt(area / aspect))
        take = (width == 0) & (w * h > 0) & (w <= widest) & (h <= highest)
        width, height = where(take, w, width), where(take, h, height)
        if every(width > 0):
            break
    x, y = floor(across * (frame.width - width + 1)), floor(down * (frame.height - height + 1))
    return x, y, width, height


def frame_of(image: Array, white: float | None = None) -> Frame:
    height, width, channels = image.shape
    return Frame(width, height, channels, image.dtype, white)


def passes_inside(effects: Effects, frame: Frame) -> list[Pass]:
    """Passes for a filter to run by itself, where labels do not follow them."""
    return passes_of(linked(effects, frame), 1)
