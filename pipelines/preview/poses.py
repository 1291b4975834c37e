"""Keypoints as dots, and as limbs where it is known which of them are joined."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageDraw

from ... import transforms as T
from ..errors import PipelineError
from .style import INK, WHITE, Colour, colour_of

Limbs = Sequence[Sequence[int]]
"""The pairs of keypoints that are joined by a line, counted from 0."""

_COCO_PAIRS = [(left, left + 1) for left in range(1, 17, 2)]
_COCO_LIMBS = (
    *((0, 1), (0, 2), (1, 3), (2, 4)),  # the face
    *((5, 6), (5, 11), (6, 12), (11, 12)),  # the trunk
    *((5, 7), (7, 9), (6, 8), (8, 10)),  # the arms
    *((11, 13), (13, 15), (12, 14), (14, 16)),  # the legs
)
_SIDES = (34, 184, 255), (255, 122, 40)
_OCCLUDED = 1
_MANY_POINTS = 30


def draw_poses(
    draw: ImageDraw.ImageDraw,
    sample: T.Sample,
    scale: NDArray[np.float64],
    colours: Sequence[Colour],
    limbs: Limbs | None,
    line: float,
) -> None:
    """Draw the points that are marked. `colours` has one for each object, and `line` is a width."""
    given = np.asarray(sample.keypoints, float)
    poses = given if given.ndim == 3 else given[:, None]
    count, pairs = poses.shape[1], sample.flip_pairs
    if limbs is None:
        limbs, pairs = (_COCO_LIMBS, _COCO_PAIRS) if _is_coco(count, pairs) else ((), pairs)
    if any(len(limb) != 2 or not 0 <= min(limb) <= max(limb) < count for limb in limbs):
        raise PipelineError(f"skeleton takes pairs of keypoints, numbered from 0 to {count - 1}.")
    # The two sides differ in colour, so that a mirror that failed to exchange them shows.
    sides = {point: _SIDES[side] for pair in pairs or () for side, point in enumerate(pair)}
    shades = [sides.get(n, WHITE) if sides else colour_of(n) for n in range(count)]
    # Far outside the picture there is nothing to see, and Pillow would overflow.
    reach = 10 * max(sample.image.shape[:2])
    for pose, colour in zip(poses, colours, strict=True):
        is_marked = (abs(pose[:, :2]) < reach).all(axis=1) & (pose[:, 2:] != 0).all(axis=1)
        places = pose[:, :2] * scale
        radius = _radius(places[is_marked], len(poses), line)
        for a, b in limbs:
            if is_marked[a] and is_marked[b]:
                shade = shades[a] if shades[a] == shades[b] else WHITE
                ends = places[[a, b]].ravel().tolist()
                draw.line(ends, INK, round(radius * 0.9 + line / 2))
                draw.line(ends, shade, round(radius * 0.9))
        for point in np.flatnonzero(is_marked).tolist():
            fill, rim = shades[point] if count > 1 else colour, INK
            if pose[point, 2:].tolist() == [_OCCLUDED] and (poses[..., 2] > _OCCLUDED).any():
                fill, rim = rim, fill
            draw.circle(places[point].tolist(), radius, fill, rim, max(round(radius / 4), 1))


def _is_coco(count: int, pairs: Any) -> bool:
    """Seventeen points are taken for COCO's person, unless their left and right say otherwise."""
    return count == 17 and (not pairs or sorted(map(tuple, pairs)) == _COCO_PAIRS)


def _radius(places: NDArray[np.float64], objects: int, line: float) -> float:
    """Dots shrink with the room between them, so that a small figure stays a figure."""
    if len(places) < 2:
        return line * (1 if objects > _MANY_POINTS else 2)
    spacing = np.ptp(places, axis=0).max() / np.sqrt(len(places))
    return float(np.clip(spacing / 9, 0.7 * line, 2 * line))
