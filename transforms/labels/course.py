"""Positions go forwards along a route, while effects are stated backwards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels import geometry
from ..kernels.arrays import Array
from ..plan.effects import Displace, Link, Move, Resample, Warp
from ..plan.matrices import IDENTITY, Matrix
from .routes import field_of

_Field = tuple[Array, Array]


class Outlines(NamedTuple):
    """Closed outlines end to end: number i is `points[ends[i - 1]:ends[i]]`."""

    points: Array
    ends: Array


class Course:
    """The maps of one route, from a source of this size, with the edges of each image between."""

    def __init__(self, route: Sequence[Link], width: int, height: int) -> None:
        self.mirrors = False
        self.upright = True
        """Whether boxes stay boxes."""
        self._legs: list[tuple[_Field | None, Array]] = []
        """A dense field, if any, and then rows of a matrix with the size that it leads to."""
        field, rows = None, [(*IDENTITY, width, height)]
        for link in route:
            if isinstance(link.effect, Displace):
                self._legs.append((field, np.array(rows, float)))
                field, rows, self.upright = field_of(link), [], False
                matrix = IDENTITY
            else:
                matrix = a, b, c, d, e, f, g, h, i = forwards(link)
                self.mirrors ^= a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) < 0
                self.upright &= g == h == 0 and min(abs(a) + abs(e), abs(b) + abs(d)) < 1e-12
            rows.append((*matrix, link.after.width, link.after.height))
        self._legs.append((field, np.array(rows, float)))

    @property
    def table(self) -> Array:
        """The rows up to the first dense field."""
        return self._legs[0][1]

    def points(self, points: Array) -> tuple[Array, Array]:
        """Where (P, 2) points end up, and whether each stayed in view all the way."""
        points, seen = points.astype(float, order="C"), np.ones(len(points), bool)
        for field, table in self._legs:
            if field:
                geometry.undisplace(points, *field)
            geometry.carry_points(points, seen, table)
        return points, seen

    def outlines(self, outlines: Outlines) -> tuple[Outlines, Array]:
        """What stays in view of each outline, and its measures, as `carry_outlines` lists them."""
        measures = np.zeros((len(outlines.ends), geometry.MEASURES))
        for field, table in self._legs:
            if field:
                outlines = _subdivided(outlines)
                geometry.undisplace(outlines.points, *field)
            outlines = Outlines(*geometry.carry_outlines(*outlines, table, measures, not field))
        return outlines, measures


def forwards(link: Link) -> Matrix:
    """The matrix from input to output positions, with a positive depth for what is in view."""
    effect, before, after, *_ = link
    if isinstance(effect, Resample):
        return (after.width / before.width, 0, 0, 0, after.height / before.height, 0, 0, 0, 1)
    if isinstance(effect, Move):
        across, down = effect.step_x, effect.step_y
        x, y = -across * (effect.x + (across < 0)), -down * (effect.y + (down < 0))
        if effect.swap:
            return (0, across, x, down, 0, y, 0, 0, 1)
        return (across, 0, x, 0, down, y, 0, 0, 1)
    assert isinstance(effect, Warp)
    a, b, c, d, e, f, g, h, i = effect.matrix
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    if not determinant:
        raise TransformError(
            f"{link.step!r} flattens the picture, so positions have no place in it."
        )
    scale = determinant if g * after.width + h * after.height + 2 * i > 0 else -determinant
    return (
        *((e * i - f * h) / scale, (c * h - b * i) / scale, (b * f - c * e) / scale),
        *((f * g - d * i) / scale, (a * i - c * g) / scale, (c * d - a * f) / scale),
        *((d * h - e * g) / scale, (b * g - a * h) / scale, (a * e - b * d) / scale),
    )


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
