"""Several views of each image: by draws of their own, or as tiles."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, PlainValidator

from ..declare.arguments import Fill, Integer, Number, Size, pair
from ..declare.parameter import HOLDS_BRANCHES, HOLDS_STEPS
from ..errors import suggest
from ..plan.columns import AnyColumn, agreed, maximum, minimum
from ..plan.draws import Draws
from ..plan.effects import Effects, Move
from ..plan.frame import Frame
from ..plan.step import Branching, Drawn, Step, as_steps
from ..transform import Transform

__all__ = ["Tile", "Views"]


def _as_branches(value: object) -> object:
    if not isinstance(value, Mapping):
        return as_steps(value)
    for name in value:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)):
            raise ValueError(f"name a branch with letters, digits and _, not {name!r}")
    if not value or len({name.lower() for name in value}) < len(value):
        raise ValueError("it needs at least one branch, and names that differ in more than case")
    return {name: as_steps(steps) for name, steps in value.items()}


def _in_pixels(overlap: object) -> object:
    if isinstance(overlap, int | float) and overlap >= 1:
        raise ValueError("it is a share of the tile's side, below 1, so divide pixels by the size")
    return overlap


_Branches = Annotated[Any, PlainValidator(_as_branches), HOLDS_STEPS, HOLDS_BRANCHES]
_Copies = Annotated[Integer, Field(ge=1, le=10_000)]


class Views(Branching, Transform):
    """Make `copies` views of each image, each with its own draw in `branches` and in later steps.

    Earlier steps are shared. For a list of steps, HWC gives (copies, H, W, C), and NHWC gives
    (N, copies, H, W, C). Lists by name give a dict of those, and `copies` may be by name too.

    >>> import numpy as np
    >>> from gluonaug import transforms as T
    >>> crops = T.Views({"large": T.RandomCrop(8), "small": T.RandomCrop(4)}, copies={"small": 6})
    >>> {name: views.shape for name, views in crops(np.zeros((9, 9, 3))).items()}
    {'large': (1, 8, 8, 3), 'small': (6, 4, 4, 3)}
    """

    views: ClassVar[int | None] = None
    views_draw_apart: ClassVar[bool] = True
    branches: _Branches
    copies: _Copies | dict[str, _Copies] = 1

    def check(self) -> None:
        names = list(self.branches) if isinstance(self.branches, dict) else []
        for name in self.copies if isinstance(self.copies, dict) else ():
            if name not in names:
                raise ValueError(
                    f"copies names {name!r}, but no branch does.{suggest(name, names)}"
                )

    def listed_branches(self) -> list[tuple[str | None, int, Sequence[Step]]]:
        named = self.branches if isinstance(self.branches, dict) else {None: self.branches}
        copies: Any = self.copies
        copies = copies if isinstance(copies, dict) else dict.fromkeys(named, copies)
        return [(name, copies.get(name, 1), steps) for name, steps in named.items()]

    @property
    def is_random(self) -> bool:
        return any(step.is_random for *_, steps in self.listed_branches() for step in steps)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        named = {"branch": draws.branch} if draws.branch else {}
        return {**named, "view": draws.view}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return None


class Tile(Transform):
    """Cut the image into tiles of `size`, row by row, that share `overlap` of a side.

    The last row and column end at the image's edge, so they may overlap more. An image that is
    smaller than a tile is padded with `fill`, to the right and below. HWC gives (tiles, H, W, C).
    Each tile has its own draw in later steps, and `stitch` puts the results back together.

    >>> import numpy as np
    >>> Tile(4, overlap=0.25)(np.zeros((4, 10, 3))).shape
    (3, 4, 4, 3)
    """

    views: ClassVar[int | None] = None
    views_draw_apart: ClassVar[bool] = True
    size: Size
    overlap: Annotated[Number, Field(ge=0, lt=1), BeforeValidator(_in_pixels)] = 0.0
    _: KW_ONLY
    fill: Fill = 0

    @property
    def is_random(self) -> bool:
        return False

    def count_views(self, frame: Frame) -> AnyColumn:
        (columns, _, _), (rows, _, _) = self._axes(frame)
        return columns * rows

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        (columns, across, right), (_, down, bottom) = self._axes(frame)
        row, column = draws.view // columns, draws.view % columns
        return {"x": minimum(column * across, right), "y": minimum(row * down, bottom)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        (width, height), x, y = pair(self.size), drawn["x"], drawn["y"]
        pad = Move(width, height, 0, 0, "constant", frame.pixel(self.fill))
        if agreed((frame.width >= width) & (frame.height >= height)):
            return Move(width, height, x, y)
        return [Move(minimum(frame.width, width), minimum(frame.height, height), x, y), pad]

    def _axes(self, frame: Frame) -> list[tuple[AnyColumn, int, AnyColumn]]:
        """For x and for y: the number of tiles, their stride, and where the last one starts."""
        axes = []
        for length, side in zip(frame.size, pair(self.size), strict=True):
            stride, last = max(side - round(side * self.overlap), 1), maximum(length - side, 0)
            axes.append((-(-last // stride) + 1, stride, last))
        return axes
