"""A border that wraps or reflects shows the picture several times. Each copy is a route.

A route is a chain of links with constant borders, so whatever takes it appears at most once.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from ..errors import TransformError
from ..kernels.arrays import Array
from ..plan import matrices
from ..plan.effects import Displace, Link, Move, Warp

Route: TypeAlias = list[Link]

MOST_ROUTES = 4096


class _Tile(NamedTuple):
    """One copy along one axis: `length` pixels read from `first` by `step`, laid at `origin`."""

    origin: int
    length: int
    first: int
    step: int


def with_field(link: Link, x: Array, y: Array) -> Link:
    """A `Displace` link whose field is at hand."""
    assert isinstance(link.effect, Displace)
    effect = link.effect._replace(field=lambda *_: (x, y), arguments=())
    return link._replace(effect=effect)


def field_of(link: Link) -> tuple[Array, Array]:
    assert isinstance(link.effect, Displace)
    return link.effect.field(link.before.width, link.before.height, *link.effect.arguments)


def routes_of(links: Sequence[Link]) -> list[Route]:
    """Every route through geometric `links`. The one nearest to the original comes first."""
    routes: list[Route] = [[]]
    for link in links:
        if getattr(link.effect, "border", None) in (None, "constant"):
            for route in routes:
                route.append(link)
        else:
            copies = list(_copies(link, MOST_ROUTES // len(routes)))
            routes = [route + copy for route in routes for copy in copies]
    return routes


def _copies(link: Link, most: int) -> Iterator[Route]:
    effect, before, after, step, position = link
    assert isinstance(effect, Move | Warp | Displace)
    constant = effect._replace(border="constant")
    if effect.border == "edge":  # A smeared edge is not a copy of anything.
        yield [Link(constant, before, after, step, position)]
        return
    wraps = effect.border == "wrap"
    spans = list(zip(_reach(link), before[:2], strict=True))
    numbers = [_tile_numbers(*reach, length, wraps) for reach, length in spans]
    if len(numbers[0]) * len(numbers[1]) > most:
        raise TransformError(
            f"{step!r}: with border={effect.border!r} the picture shows more than {MOST_ROUTES} "
            "times, which is too many copies to label. Use border='constant'."
        )
    for column, row in sorted(product(*numbers), key=lambda pair: abs(pair[0]) + abs(pair[1])):
        x, y = _tile(column, before.width, wraps), _tile(row, before.height, wraps)
        tile = before.sized(x.length, y.length)
        placed = _shifted(Link(constant, tile, after, step, position), x.origin, y.origin)
        if wraps or column == row == 0:
            yield [placed]
        else:
            cut = Move(x.length, y.length, x.first, y.first, step_x=x.step, step_y=y.step)
            yield [Link(cut, before, tile, step, position), placed]


def _reach(link: Link) -> list[tuple[float, float]]:
    """The lowest and highest input x, then y, that the centre of an output pixel shows."""
    if isinstance(link.effect, Displace):
        return [(float(axis.min()) + 0.5, float(axis.max()) + 0.5) for axis in field_of(link)]
    assert isinstance(link.effect, Move | Warp)
    matrix = link.effect.matrix_from(link.before)
    corners = list(product((0.5, link.after.width - 0.5), (0.5, link.after.height - 0.5)))
    depths = [matrix[6] * x + matrix[7] * y + matrix[8] for x, y in corners]
    if min(depths) <= 0 <= max(depths):  # The horizon is in view.
        return [(-1e9, 1e9)] * 2
    axes = zip(*(matrices.mapped(matrix, *corner) for corner in corners), strict=True)
    return [(min(axis), max(axis)) for axis in axes]


def _tile_numbers(low: float, high: float, length: int, wraps: bool) -> range:
    def number(position: float) -> int:
        index = math.floor(position)
        if wraps:
            return index // length
        return (index - (index > 0)) // (length - 1) if length > 1 else 0

    return range(number(low), number(high) + 1)


def _tile(number: int, length: int, wraps: bool) -> _Tile:
    if wraps or number == 0:
        return _Tile(number * length, length, 0, 1)
    # A reflection does not repeat the edge pixel.
    later = int(number > 0)
    first, step = (length - 1 - later, -1) if number % 2 else (later, 1)
    return _Tile(number * (length - 1) + later, length - 1, first, step)


def _shifted(link: Link, x: int, y: int) -> Link:
    """The link for an input whose corner lies at (x, y)."""
    effect = link.effect
    if isinstance(effect, Move):
        x, y = (y, x) if effect.swap else (x, y)
        return link._replace(effect=effect._replace(x=effect.x - x, y=effect.y - y))
    if isinstance(effect, Warp):
        matrix = matrices.product(matrices.scaling(1, 1, -x, -y), effect.matrix)
        return link._replace(effect=effect._replace(matrix=matrix))
    columns, rows = field_of(link)
    return with_field(link, columns - x, rows - y) if x or y else link
