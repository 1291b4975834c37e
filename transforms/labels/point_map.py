"""Where points end up. An effect says where each output pixel comes from, so this inverts it."""

from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from ..arrays import FLOAT32, INT64, Array
from ..cpu.fields import Maps
from ..cpu.kernels import geometry
from ..errors import TransformError
from ..plan.columns import AnyColumn, Column, table
from ..plan.effects import Displace, Geometric, Geometry, Move, PlacedEffect, Resample, Warp
from ..plan.frame import Frame
from ..plan.matrices import IDENTITY, Matrix, determinant
from .border_copies import field_of, with_field

_NO_OWNERS = np.empty(0, INT64)
_ROW = 11
"""The values in a row of a table: a 3×3 matrix, then the width and height that it maps into."""


class Outlines(NamedTuple):
    """Closed outlines end to end: number i is `points[ends[i - 1]:ends[i]]`."""

    points: Array
    ends: Array


class PointMap:
    """Takes points and outlines through effects with constant borders, for `count` samples.

    What leaves the image after any one effect is out of view for good.
    """

    def __init__(self, effects: Geometry, source: Frame, count: int = 1) -> None:
        self._matrices: list[Matrix] = []
        legs: list[tuple[Maps | None, list[Column]]] = [(None, [*IDENTITY, *source.size])]
        for placed in effects:
            if isinstance(placed.effect, Displace):
                legs.append((field_of(placed), [*IDENTITY, *placed.after.size]))
            else:
                self._matrices.append(forwards(placed))
                legs[-1][1].extend((*self._matrices[-1], *placed.after.size))
        self._legs = [
            (field, table(row, count).reshape(-1, len(row) // _ROW, _ROW)) for field, row in legs
        ]
        """Each leg is a displacement field, if any, then each sample's table of what follows it."""
        self.is_dense, self.tables = len(legs) > 1, self._legs[0][1]

    @property
    def mirrors(self) -> AnyColumn:
        return reduce(xor, (determinant(matrix) < 0 for matrix in self._matrices), False)

    @property
    def upright(self) -> bool:
        """Whether boxes stay boxes."""
        return not self.is_dense and all(
            g == h == 0 and min(abs(a) + abs(e), abs(b) + abs(d)) < 1e-12
            for a, b, _, d, e, _, g, h, _ in self._matrices
        )

    def points(self, points: Array, owners: Array = _NO_OWNERS) -> tuple[Array, Array]:
        """Where (P, 2) points of these samples end up, and whether each stayed in view."""
        points, seen = points.astype(float, order="C"), np.ones(len(points), bool)
        for field, tables in self._legs:
            if field:
                geometry.undisplace(points, *field)
            geometry.carry_points(points, seen, owners, tables)
        return points, seen

    def outlines(self, outlines: Outlines) -> tuple[Outlines, Array]:
        """What stays in view of each outline, and its measures, as `carry_outlines` lists them."""
        measures = np.zeros((len(outlines.ends), geometry.MEASURES))
        for field, (rows,) in self._legs:
            if field:
                outlines = _subdivided(outlines)
                geometry.undisplace(outlines.points, *field)
            outlines = Outlines(*geometry.carry_outlines(*outlines, rows, measures, not field))
        return outlines, measures


def forwards(placed: PlacedEffect[Geometric]) -> Matrix:
    """The matrix from input to output positions."""
    return _inverse(placed).matrix_from(placed.after)


def undone(placed: PlacedEffect[Geometric]) -> PlacedEffect[Geometric]:
    """The effect that leads back."""
    effect, before = placed.effect, placed.before
    if isinstance(effect, Displace):
        centres = pixel_centres(before)
        geometry.undisplace(centres.reshape(-1, 2), *field_of(placed))
        columns, rows = (centres - 0.5).transpose(2, 0, 1).astype(FLOAT32, order="C")
        effect = with_field(
            effect._replace(border="constant", fill=(0,) * before.channels), columns, rows
        )
    else:
        effect = _inverse(placed)
    return PlacedEffect(effect, placed.after, before, placed.step, placed.position)


def _inverse(placed: PlacedEffect[Geometric]) -> Move | Resample | Warp:
    assert not isinstance(placed.effect, Displace)
    try:
        return placed.effect.inverse(placed.before)
    except TransformError as error:
        raise error.about(placed.step) from None


def pixel_centres(frame: Frame) -> Array:
    """(H, W, 2) positions."""
    return np.stack(np.meshgrid(np.arange(frame.width), np.arange(frame.height)), axis=2) + 0.5


def _subdivided(outlines: Outlines, longest: float = 4.0) -> Outlines:
    """The same outlines with edges of at most `longest` pixels, so that they can bend."""
    points, ends = outlines
    starts = np.append(0, ends[:-1])
    following = np.arange(1, len(points) + 1)
    following[ends[ends > starts] - 1] = starts[ends > starts]
    edges = points[following] - points
    parts = np.ceil(np.hypot(*edges.T) / longest).clip(1).astype(np.int64)
    firsts = np.append(0, parts.cumsum())
    along = (np.arange(firsts[-1]) - firsts[:-1].repeat(parts)) / parts.repeat(parts)
    return Outlines(points.repeat(parts, 0) + edges.repeat(parts, 0) * along[:, None], firsts[ends])
