"""Take boxes along every border copy as outlines, and list the pieces that stay."""

import numpy as np

from ....arrays import Array
from ..boxes import stays
from ..geometry import LEFT, MEASURES, SHARE
from .outlines import carry
from .simd import helper

_carry, _stays = helper(carry), helper(stays)


def carry_boxes(
    corners: Array,
    stops: Array,
    tables: Array,
    ends: Array,
    least: float,
    out: Array,
    origins: Array,
) -> None:
    points, four, left = np.empty((4, 2)), np.full(1, 4), np.empty(1, np.int64)
    # Each edge of each image on the way can add one corner, and clipping wants room for twice that.
    room = 8 + 8 * tables.shape[1]
    scratch, outline = np.empty((room, 2)), np.empty((room, 2))
    measures, copies = np.empty((len(ends), 1, MEASURES)), origins[1]
    start = used = 0
    for sample in range(len(stops)):
        table = tables[sample if sample < len(tables) else 0]
        for n in range(start, stops[sample]):
            for k in range(4):
                points[k, 0] = corners[n, 2 if k == 1 or k == 2 else 0]
                points[k, 1] = corners[n, 3 if k >= 2 else 1]
            first = used
            for copy in range(len(ends)):
                own = table[ends[copy - 1] if copy else 0 : ends[copy]]
                _carry(points, four, own, measures[copy], room > 0, scratch, outline, left)
                m = measures[copy, 0]
                if _stays(m[LEFT + 2] - m[LEFT], m[LEFT + 3] - m[LEFT + 1], m[SHARE], least):
                    at, share = used, np.rint(m[SHARE] * 1e6)
                    while at > first and np.rint(measures[copies[at - 1], 0, SHARE] * 1e6) < share:
                        copies[at] = copies[at - 1]
                        at -= 1
                    origins[0, used], copies[at] = n, copy
                    used += 1
            for at in range(first, used):
                for k in range(4):
                    out[at, k] = measures[copies[at], 0, LEFT + k]
        start, stops[sample] = stops[sample], used
