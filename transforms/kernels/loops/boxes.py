"""Take boxes along every route as outlines, and list the pieces that stay."""

import numpy as np

from ..arrays import Array
from ..boxes import stays
from ..geometry import LEFT, MEASURES, SHARE
from .outlines import carry
from .simd import helper

_carry, _stays = helper(carry), helper(stays)


def carry_boxes(
    corners: Array, table: Array, ends: Array, least: float, out: Array, rows: Array, routes: Array
) -> int:
    """Returns the number of pieces."""
    count = len(corners)
    points, stops = np.empty((4 * count, 2)), np.empty(count, np.int64)
    for n in range(count):
        stops[n] = 4 * n + 4
        for k in range(4):
            points[4 * n + k, 0] = corners[n, 2 if k == 1 or k == 2 else 0]
            points[4 * n + k, 1] = corners[n, 3 if k >= 2 else 1]
    measures, new_stops = np.empty((len(ends), count, MEASURES)), np.empty(count, np.int64)
    room, route = 8 * count + 64, 0
    while route < len(ends):
        own = table[ends[route - 1] if route else 0 : ends[route]]
        scratch, left = np.empty((room, 2)), np.empty((room, 2))
        if _carry(points, stops, own, measures[route], room > 0, scratch, left, new_stops) < 0:
            room *= 4
        else:
            route += 1
    used = 0
    for n in range(count):
        first = used
        for route in range(len(ends)):
            m = measures[route, n]
            if _stays(m[LEFT + 2] - m[LEFT], m[LEFT + 3] - m[LEFT + 1], m[SHARE], least):
                at, share = used, np.rint(m[SHARE] * 1e6)
                while at > first and np.rint(measures[routes[at - 1], n, SHARE] * 1e6) < share:
                    routes[at] = routes[at - 1]
                    at -= 1
                rows[used], routes[at] = n, route
                used += 1
    for at in range(used):
        for k in range(4):
            out[at, k] = measures[routes[at], rows[at], LEFT + k]
    return used
