"""Painting over parts of the image. Alpha and labels stay as they are."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from ..declare.arguments import (
    AnyCase,
    Fill,
    Flag,
    Integer,
    Ordered,
    Positive,
    PositiveRange,
    Probability,
    pair,
)
from ..plan import operations as ops
from ..plan.columns import agreed, maximum, minimum, nearest
from ..plan.draws import Draws
from ..plan.effects import Effects
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform
from .common import random_window

__all__ = ["CoarseDropout", "GridDropout", "RandomErasing"]

_Count = Annotated[Integer, Field(ge=0, le=10_000)]
_Cells = Annotated[Integer, Field(ge=1, le=1000)]
_Fill: TypeAlias = Fill | Annotated[Literal["random"], AnyCase]


def _paste(frame: Frame, fill: _Fill) -> ops.Paste:
    frame.require_numbers()
    if fill == "random":
        return ops.NoiseFill(frame.colours, None if frame.level is None else frame.white)
    return frame.pixel(fill)[: frame.colours]


class RandomErasing(Transform):
    """With probability `p`, paint one box with `value`.

    `scale` is the box's share of the area, and `ratio` its width over its height. If ten tries
    give none that fits, nothing is erased. `value="random"` paints normal noise: the standard one
    after `Normalize`, and otherwise about mid-grey.
    """

    p: Probability = 0.5
    scale: Annotated[tuple[Probability, Probability], Ordered] = (0.02, 0.33)
    ratio: PositiveRange = (0.3, 3.3)
    value: _Fill = 0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        if not agreed(draws.chance(self.p)):
            return {}
        seed = draws.seed()
        x, y, width, height = random_window(frame, draws, self.scale, self.ratio, spare=1)
        return {"seed": seed, "x": x, "y": y, "width": width, "height": height}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        paste = _paste(frame, self.value)
        if not drawn:
            return None
        box = drawn["x"], drawn["y"], drawn["width"], drawn["height"]
        return ops.EraseBox(paste, drawn["seed"], *box)


class CoarseDropout(Transform):
    """Paint `holes` boxes with `fill`. Each side of a box is a share `extent` of the image's.

    `holes` and `extent` are numbers or ranges, and `fill` may be "random", as in `RandomErasing`.
    `extent_y` is for the height, if that differs, and `in_pixels` makes both count pixels.
    """

    holes: _Count | Annotated[tuple[_Count, _Count], Ordered] = (1, 8)
    extent: Positive | PositiveRange = (0.05, 0.2)
    fill: _Fill = 0
    _: KW_ONLY
    extent_y: Positive | PositiveRange | None = None
    in_pixels: Flag = False

    def check(self) -> None:
        for name in ("extent", "extent_y"):
            if (extent := getattr(self, name)) and pair(extent)[1] > 1 and not self.in_pixels:
                raise ValueError(f"{name}={extent} is a share of the side, unless in_pixels=True.")

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"seed": draws.seed(), "holes": draws.integer(*pair(self.holes))}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        extents = zip((self.extent, self.extent_y or self.extent), frame.size, strict=True)
        shares = [
            minimum(end / side, 1.0) if self.in_pixels else end
            for extent, side in extents
            for end in pair(extent)
        ]
        return ops.EraseHoles(_paste(frame, self.fill), drawn["seed"], drawn["holes"], *shares)


class GridDropout(Transform):
    """Paint a square with `fill` in each cell of a grid that lies at a random offset.

    The short side holds `cells` cells, a number or a range. `ratio` is a square's side as a share
    of a cell's, and `fill` may be "random", as in `RandomErasing`.
    """

    ratio: Probability = 0.5
    cells: _Cells | Annotated[tuple[_Cells, _Cells], Ordered] = (4, 10)
    fill: _Fill = 0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        pitch = maximum(minimum(frame.width, frame.height) // draws.integer(*pair(self.cells)), 2)
        x, y = draws.integer(0, pitch - 1), draws.integer(0, pitch - 1)
        return {"seed": draws.seed(), "x": x, "y": y, "pitch": pitch}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        grid = drawn["x"], drawn["y"], drawn["pitch"], nearest(drawn["pitch"] * self.ratio)
        return ops.EraseGrid(_paste(frame, self.fill), drawn["seed"], *grid)
