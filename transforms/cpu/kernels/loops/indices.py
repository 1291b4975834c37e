"""Walk a chain of moves backwards, from output positions to source positions."""

from ..codes import EDGE, NEAREST_CENTRE, NEAREST_CORNER, REFLECT, STAGE, WRAP
from .simd import Pointer, allocate, helper, release

FILL = -1
"""The index of a position that shows the fill."""


@helper
def _through(indices: Pointer, count: int, rule: int, axis: Pointer) -> None:
    start, step, length = int(axis[0]), int(axis[1]), int(axis[2])
    if rule == NEAREST_CENTRE or rule == NEAREST_CORNER:
        # Each library's own arithmetic, so that exact ties fall the same way.
        picks = allocate(step, 0)
        position = length / step / 2
        for i in range(step):
            pick = int(position) if rule == NEAREST_CENTRE else int(i * (1 / (step / length)))
            picks[i] = pick if pick < length else length - 1
            position += length / step
        for i in range(count):
            indices[i] = picks[indices[i]] if 0 <= indices[i] < step else FILL
        release(picks)
        return
    for i in range(count):
        if indices[i] == FILL:
            continue
        at = start + step * indices[i]
        if not 0 <= at < length:
            if rule == WRAP:
                at %= length
            elif rule == REFLECT and length > 1:
                at %= 2 * length - 2
                at = at if at < length else 2 * length - 2 - at
            elif rule == EDGE or rule == REFLECT:
                at = 0 if at < 0 else length - 1
            else:
                at = FILL
        indices[i] = at


@helper
def trace(
    stages: Pointer, columns: int, across: Pointer, width: int, down: Pointer, height: int
) -> bool:
    """Replace output columns and rows by their source indices.

    Returns whether the axes end up swapped, so that `across` holds source rows.
    """
    swapped = False
    for at in range(columns - STAGE, -1, -STAGE):
        stage = stages + at
        rule = int(stage[0])
        _through(across, width, rule, stage + (5 if swapped else 2))
        _through(down, height, rule, stage + (2 if swapped else 5))
        swapped = swapped != (stage[1] != 0)
    return swapped


@helper
def count_from(first: int, indices: Pointer, count: int) -> None:
    for i in range(count):
        indices[i] = first + i
