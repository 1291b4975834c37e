"""Smooth distortions. None folds the image over itself, so labels can follow."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from pydantic import Field

from ..declare.arguments import Integer, Number, Ordered, Probability
from ..plan import operations as ops
from ..plan.columns import maximum, nearest
from ..plan.draws import Draws
from ..plan.effects import Displace, Effects
from ..plan.frame import Frame
from ..plan.step import Drawn
from .common import Ranged
from .warps import Warping

__all__ = ["Elastic", "GridDistortion", "LensDistortion"]

_Cells = Annotated[Integer, Field(ge=1, le=256)]
_Bend = Annotated[Number, Field(ge=-0.3, le=1)]


class _Distortion(Warping):
    def _displace(self, frame: Frame, field: ops.Field) -> Displace:
        return Displace(field, (), self.interpolation, self.border, frame.pixel(self.fill))


class Elastic(_Distortion):
    """Bend the image like rubber, by a smooth random field with `cells` cells on the long side.

    At a `strength` of 1 a point moves by up to 0.4 cells, the most that is sure not to fold.
    `cell_size` states the cells in pixels instead.
    """

    strength: Probability = 0.5
    cells: _Cells = 8
    _: KW_ONLY
    cell_size: Annotated[Number, Field(ge=2)] | None = None

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"seed": draws.seed()}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        cells = self.cells
        if self.cell_size:
            cells = maximum(nearest(maximum(frame.width, frame.height) / self.cell_size), 1)
        return self._displace(frame, ops.Elastic(cells, self.strength, drawn["seed"]))


class GridDistortion(_Distortion):
    """Stretch each of `cells` columns and rows by a factor within `strength` of 1.

    The edges stay where they are.
    """

    strength: Annotated[Number, Field(ge=0, lt=1)] = 0.3
    cells: _Cells = 5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"seed": draws.seed()}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return self._displace(frame, ops.GridStretch(self.cells, self.strength, drawn["seed"]))


class LensDistortion(Ranged, _Distortion):
    """Bend straight lines as a lens does: a barrel for positive `k`, a pincushion for negative.

    A pixel at distance r from the centre, which is 1 at the corners, shows what lay at
    r (1 + k r²). `k` is a number or a range, from -0.3 to 1.
    """

    ranged: ClassVar = {"k": Draws.uniform}
    k: _Bend | Annotated[tuple[_Bend, _Bend], Ordered] = (-0.15, 0.15)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return self._displace(frame, ops.Lens(self.value("k", drawn)))
