"""The weights with which a resize reads one axis: Pillow's filters, and OpenCV's."""

import math

from ..codes import BICUBIC, BILINEAR, BOX, CV_AREA, CV_BICUBIC, CV_BILINEAR, CV_LANCZOS, LANCZOS
from .simd import Pointer, helper


@helper
def _radius(method: int) -> float:
    if method == BICUBIC or method == CV_BICUBIC:
        return 2.0
    if method == LANCZOS or method == CV_LANCZOS:
        return 3.0 if method == LANCZOS else 4.0
    return 0.5 if method == BOX else 1.0


@helper
def _weight(method: int, offset: float) -> float:
    x = abs(offset)
    if method == BILINEAR or method == CV_BILINEAR:
        return 1.0 - x if x < 1.0 else 0.0
    if method == BOX:
        return 1.0 if -0.5 < offset <= 0.5 else 0.0
    radius = _radius(method)
    if x >= radius:
        return 0.0
    if radius == 2.0:
        a = -0.5 if method == BICUBIC else -0.75
        return ((a + 2) * x - (a + 3)) * x * x + 1 if x < 1 else (((x - 5) * x + 8) * x - 4) * a
    x *= math.pi
    return radius * math.sin(x) * math.sin(x / radius) / (x * x) if x else 1.0


@helper
def most_taps(method: int, axis: Pointer) -> int:
    """An upper limit on the source pixels that one output pixel reads."""
    scale = axis[3] / axis[4]
    widens = scale > 1.0 and (method <= BOX or method == CV_AREA)
    return int(2 * _radius(method) * (scale if widens else 1.0)) + 3


@helper
def find_taps(
    method: int,
    shrinking: bool,
    axis: Pointer,
    length: int,
    indices: Pointer,
    count: int,
    counts: Pointer,
    weights: Pointer,
    pitch: int,
) -> None:
    """Replace each resized index by the first source index that it reads, and list its weights.

    Whatever the table says, all taps lie within `length`. A fill gets none.
    """
    low, high = int(axis[0]), int(axis[0] + axis[1])
    high = 1 if high < 1 else high if high < length else length
    low = 0 if low < 0 else low if low < high else high - 1
    scale = axis[3] / axis[4]
    width = scale if scale > 1.0 and method <= BOX else 1.0
    reach, narrowing = _radius(method) * width, 1 / width
    for i in range(count):
        index, row = indices[i], weights + i * pitch
        counts[i] = 0
        if index < 0:
            indices[i] = low
            continue
        # Counted from the window, so that a crop before the resize changes no rounding.
        centre, edge = axis[2] - low + (index + 0.5) * scale, index * scale
        first, end = math.floor(centre - reach + 0.5), math.floor(centre + reach + 0.5)
        if method == CV_AREA:
            first = math.floor(edge)
            end = math.ceil(edge + scale) if shrinking else first + 2
        last = high - low - 1
        start = 0 if first < 0 else first if first < last else last
        used, total = 0, 0.0
        for at in range(first, end if end - first < pitch else first + pitch):
            if method != CV_AREA:
                weight = _weight(method, (at - centre + 0.5) * narrowing)
            elif shrinking:
                right = at + 1 if at + 1 < edge + scale else edge + scale
                weight = right - (at if at > edge else edge)
            else:
                weight = index + 1 - (first + 1) / scale
                weight = weight % 1.0 if weight > 0 else 0.0
                weight = weight if at > first else 1 - weight
            # Pillow leaves out what lies past the edge; OpenCV repeats the edge pixel.
            if method <= BOX and not 0 <= at <= last:
                continue
            slot = (0 if at < 0 else at if at < last else last) - start
            row[slot] = weight if slot == used else row[slot] + weight
            used = slot + 1
            total += weight
        if total == 0.0:
            row[0], used, total = 1.0, 1, 1.0
        while used > 1 and row[used - 1] == 0:
            used -= 1
        total = 1 / total
        for slot in range(used):
            row[slot] *= total
        indices[i], counts[i] = low + start, used
