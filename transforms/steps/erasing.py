"""Painting over parts of the image. Alpha and labels stay as they are."""

import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from ..arguments import AnyCase, Fill, Integer, Ordered, Positive, PositiveRange, Probability, pair
from ..base import Drawn, Transform
from ..draw.generator import Draws
from ..kernels import damage
from ..plan.columns import floor, maximum, minimum, nearest
from ..plan.effects import Effects, Paint
from ..plan.frame import Frame

__all__ = ["CoarseDropout", "GridDropout", "RandomErasing"]

_Share = Annotated[Positive, Field(le=1)]
_Shares = Annotated[tuple[_Share, _Share], Ordered]
_Count = Annotated[Integer, Field(ge=0, le=10_000)]
_Cells = Annotated[Integer, Field(ge=1, le=1000)]

_ATTEMPTS = 10


def _placed(frame: Frame, width: int, height: int, draws: Draws) -> tuple[int, int, int, int]:
    left, top = draws.integer(0, frame.width - width), draws.integer(0, frame.height - height)
    return left, top, left + width, top + height


class _Erasing(Transform):
    """A step that draws `boxes`, each as (left, top, right, bottom), and a `seed`."""

    vectorised: ClassVar[bool] = False
    _: KW_ONLY
    fill: Fill | Annotated[Literal["random"], AnyCase] = 0

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        boxes = drawn.get("boxes")
        if self.fill == "random":
            white = None if frame.level is None else frame.white
            noise = (boxes, frame.colours, drawn.get("seed"), white)
            return Paint(damage.fill_boxes_with_noise, noise) if boxes else None
        fill = frame.pixel(self.fill)[: frame.colours]
        return Paint(damage.fill_boxes, (boxes, fill)) if boxes else None


class RandomErasing(_Erasing):
    """With probability `p`, paint one box with `fill`.

    `scale` is the box's share of the area, and `ratio` its width over its height. If ten tries
    give none that fits, nothing is erased. `fill="random"` paints normal noise: the standard one
    after `Normalize`, and otherwise about mid-grey.
    """

    vectorised: ClassVar[bool] = False
    p: Probability = 0.5
    scale: Annotated[tuple[Probability, Probability], Ordered] = (0.02, 0.33)
    ratio: PositiveRange = (0.3, 3.3)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        for _ in range(_ATTEMPTS if draws.chance(self.p) else 0):
            area = draws.uniform(*self.scale) * frame.width * frame.height
            ratio = draws.log_uniform(*self.ratio)
            width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if width < frame.width and height < frame.height:
                return {"boxes": (_placed(frame, width, height, draws),), "seed": draws.seed()}
        return {}


class CoarseDropout(_Erasing):
    """Paint `holes` boxes with `fill`. Each side of a box is a share `extent` of the image's.

    `holes` and `extent` are numbers or ranges, and `fill` is as for `RandomErasing`.
    """

    vectorised: ClassVar[bool] = False
    holes: _Count | Annotated[tuple[_Count, _Count], Ordered] = (1, 8)
    extent: _Share | _Shares = (0.05, 0.2)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        boxes, (low, high) = [], pair(self.extent)
        for _ in range(draws.integer(*pair(self.holes))):
            width = max(1, round(frame.width * draws.uniform(low, high)))
            height = max(1, round(frame.height * draws.uniform(low, high)))
            boxes.append(_placed(frame, width, height, draws))
        return {"boxes": tuple(boxes), "seed": draws.seed()}


class GridDropout(Transform):
    """Paint a square with `fill` in each cell of a grid that lies at a random offset.

    The short side holds `cells` cells, a number or a range. `ratio` is a square's side as a share
    of a cell's.
    """

    ratio: Probability = 0.5
    cells: _Cells | Annotated[tuple[_Cells, _Cells], Ordered] = (4, 10)
    _: KW_ONLY
    fill: Fill = 0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        pitch = maximum(minimum(frame.width, frame.height) // draws.integer(*pair(self.cells)), 2)
        return {"pitch": pitch, "x": floor(draws.unit() * pitch), "y": floor(draws.unit() * pitch)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        pitch, fill = drawn["pitch"], frame.pixel(self.fill)[: frame.colours]
        hole = nearest(pitch * self.ratio)
        return Paint(damage.fill_grid, (pitch, hole, drawn["x"], drawn["y"], fill))
