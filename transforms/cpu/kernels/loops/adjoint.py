"""Add each value of a gradient to the source pixels that its output pixel read."""

from ....arrays import Array
from ..codes import AXIS
from .indices import count_from, trace
from .simd import allocate, pointer, release
from .taps import find_taps, most_taps


def scatter(grad: Array, index: Array, weights: Array, result: Array) -> None:
    """`index` counts the pixels of the contiguous `result`, and is negative for the fill."""
    height, width, channels = grad.shape
    target = pointer(result)
    for y in range(height):
        for x in range(width):
            if index[y, x] >= 0 and weights[y, x] != 0:
                for c in range(channels):
                    target[index[y, x] * channels + c] += weights[y, x] * grad[y, x, c]


def spread(grad: Array, table: Array, method: int, scratch: Array, result: Array) -> None:
    """The transpose of `resample`, without its scaling. `scratch` is one row like `result`'s."""
    height, width, channels = grad.shape
    rows, columns, _ = result.shape
    row, head, length = pointer(table), 2 * AXIS + 2 + 3 * channels, columns * channels
    pitch_x, pitch_y = most_taps(method, row), most_taps(method, row + AXIS)
    across = allocate(2 * (width + height), 0)
    down, taps_x = across + width, across + (width + height)
    taps_y = taps_x + width
    weights_x = allocate(width * pitch_x + height * pitch_y, 0.0)
    weights_y = weights_x + width * pitch_x
    count_from(0, across, width)
    count_from(0, down, height)
    trace(row + head, table.shape[1] - head, across, width, down, height)
    shrinking = row[3] >= row[4] and row[AXIS + 3] >= row[AXIS + 4]
    find_taps(method, shrinking, row, columns, across, width, taps_x, weights_x, pitch_x)
    find_taps(method, shrinking, row + AXIS, rows, down, height, taps_y, weights_y, pitch_y)
    line = pointer(scratch)
    for y in range(height):
        for i in range(length):
            line[i] = 0
        for x in range(width):
            for tap in range(taps_x[x]):
                at, weight = (across[x] + tap) * channels, weights_x[x * pitch_x + tap]
                for c in range(channels):
                    line[at + c] += weight * grad[y, x, c]
        for tap in range(taps_y[y]):
            target, weight = (
                pointer(result) + (down[y] + tap) * length,
                weights_y[y * pitch_y + tap],
            )
            for i in range(length):
                target[i] += weight * line[i]
    release(across)
    release(weights_x)
