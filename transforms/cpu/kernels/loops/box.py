"""The mean over a large square, in a time that hardly depends on its size.

Nothing is ever subtracted from a sum, so a NaN or a huge value affects its own squares alone.
"""

import math

from ....arrays import Array
from .convolve import mirror_margins, mirrored, weighted_sum
from .simd import LANES, allocate, pointer, release


def box(image: Array, out: Array, size: int, zero: float) -> None:
    """Rows go in blocks of `size`. A window is the end of one block and the start of the next."""
    height, width, channels = image.shape
    count, radius, source = width * channels, size // 2, pointer(image)
    padded, kept = count + 2 * radius * channels, size if size < height else height
    line = allocate(2 * padded + (kept + 2) * count + LANES, zero)
    row, groups = line + radius * channels, line + padded
    start, ends = groups + padded, groups + (padded + count)
    # Across, a window is some whole groups of values, and then single ones.
    group = int(math.sqrt(size))
    whole = size // group
    taps = size - whole * (group - 1)
    weights, places = allocate(taps + group, zero), allocate(taps + group, 0)
    for k in range(taps):
        place = padded + k * group * channels if k < whole else (size - taps + k) * channels
        weights[k], places[k] = 1 / (size * size), place
    for k in range(group):
        weights[taps + k], places[taps + k] = 1, k * channels
    for top in range(0, height, size):
        below = ends + kept * count  # It stays zero.
        for j in range(size - 1, -1, -1):
            values = source + mirrored(top + j - radius, height) * count
            end = ends + (j if j < kept else kept - 1) * count
            for i in range(count):
                end[i] = below[i] + values[i]
            below = end
        for i in range(count):
            start[i] = 0
        for y in range(top, top + size if top + size < height else height):
            end, values = (
                ends + (y - top) * count,
                source + mirrored(y + radius + 1, height) * count,
            )
            for i in range(count):
                row[i] = end[i] + start[i]
            for i in range(count):
                start[i] += values[i]
            mirror_margins(row, width, channels, radius)
            length = padded - (group - 1) * channels
            weighted_sum(line, places + taps, weights + taps, group, groups, length)
            weighted_sum(line, places, weights, taps, pointer(out) + y * count, count)
    release(line)
    release(weights)
    release(places)
