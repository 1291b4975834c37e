"""A border that wraps or reflects shows the picture several times.

Each copy is a chain of effects with constant borders, so whatever takes it appears at most once.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeAlias

from ..arrays import Array
from ..cpu.fields import Maps, field_function
from ..errors import TransformError
from ..plan import matrices
from ..plan.effects import Displace, Geometric, Geometry, Move, PlacedEffect, Resample, Warp

BorderCopy: TypeAlias = list[PlacedEffect[Geometric]]

MOST_COPIES = 4096


class _Tile(NamedTuple):
    """One copy along one axis: `length` pixels read from `first` by `step`, laid at `origin`."""

    origin: int
    length: int
    first: int
    step: int


def with_field(effect: Displace, x: Array, y: Array) -> Displace:
    """The effect with a field that is at hand."""
    return effect._replace(field=lambda *_: (x, y), arguments=(), scale=1)


def field_of(placed: PlacedEffect[Geometric]) -> Maps:
    assert isinstance(placed.effect, Displace)
    function, arguments = field_function(placed.effect)
    return function(*placed.before.size, *arguments)


def repeats(placed: PlacedEffect[Geometric]) -> bool:
    return placed.effect.border in ("wrap", "reflect")


def border_copies(geometry: Geometry) -> list[BorderCopy]:
    """Every copy that shows. The one nearest to the original comes first."""
    found: list[BorderCopy] = [[]]
    for placed in geometry:
        if repeats(placed):
            further = list(_copies(placed, MOST_COPIES // len(found)))
            found = [earlier + copy for earlier in found for copy in further]
        else:  # A smeared edge is not a copy of anything.
            for copy in found:
                copy.append(_constant(placed) if placed.effect.border == "edge" else placed)
    return found


def _constant(placed: PlacedEffect[Geometric]) -> PlacedEffect[Geometric]:
    assert not isinstance(placed.effect, Resample)
    return replace(placed, effect=placed.effect._replace(border="constant"))


def _copies(placed: PlacedEffect[Geometric], most: int) -> Iterator[BorderCopy]:
    before, wraps = placed.before, placed.effect.border == "wrap"
    spans = list(zip(_reach(placed), before.size, strict=True))
    numbers = [_tile_numbers(*reach, length, wraps) for reach, length in spans]
    if len(numbers[0]) * len(numbers[1]) > most:
        raise TransformError(
            f"with border={placed.effect.border!r} the picture shows more than {MOST_COPIES} "
            "times, which is too many copies to label. Use border='constant'."
        ).about(placed.step)
    for column, row in sorted(product(*numbers), key=lambda pair: abs(pair[0]) + abs(pair[1])):
        x, y = _tile(column, before.width, wraps), _tile(row, before.height, wraps)
        tile = before.sized(x.length, y.length)
        effect = _shifted(_constant(placed), x.origin, y.origin)
        cut = Move(x.length, y.length, x.first, y.first, step_x=x.step, step_y=y.step)
        mirrored = [] if wraps or column == row == 0 else [replace(placed, effect=cut, after=tile)]
        yield [*mirrored, replace(placed, effect=effect, before=tile)]


def _reach(placed: PlacedEffect[Geometric]) -> list[tuple[float, float]]:
    """The lowest and highest input x, then y, that the centre of an output pixel shows."""
    if isinstance(placed.effect, Displace):
        return [(float(axis.min()) + 0.5, float(axis.max()) + 0.5) for axis in field_of(placed)]
    matrix, (width, height) = placed.effect.matrix_from(placed.before), placed.after.size
    corners = list(product((0.5, width - 0.5), (0.5, height - 0.5)))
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


def _shifted(placed: PlacedEffect[Geometric], x: int, y: int) -> Geometric:
    """The effect on an input whose corner lies at (x, y)."""
    effect = placed.effect
    if isinstance(effect, Move):
        x, y = (y, x) if effect.swap else (x, y)
        return effect._replace(x=effect.x - x, y=effect.y - y)
    if isinstance(effect, Warp):
        shift = matrices.scaling(1, 1, -x, -y)
        return effect._replace(matrix=matrices.product(shift, effect.matrix))
    assert isinstance(effect, Displace)
    columns, rows = field_of(placed)
    return with_field(effect, columns - x, rows - y) if x or y else effect
