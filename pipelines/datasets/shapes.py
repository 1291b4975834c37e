"""Plane geometry and COCO's run-length code, as label files need them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...transforms import support

Array = NDArray[Any]

_MOST_COMPARED = 1000  # points of an outline, in the search for a bridge


def polygon_area(points: Array) -> float:
    """Give the area inside (P, 2) points.

    >>> polygon_area(np.array([[0, 0], [4, 0], [4, 3]]))
    6.0
    """
    x, y = points.astype(float).T
    return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2


def join_polygons(parts: Sequence[Array]) -> Array:
    """Make one outline of several, by going out and back along the shortest bridge to each."""
    outline = parts[0]
    for part in parts[1:]:
        ours, theirs = (-(-len(each) // _MOST_COMPARED) for each in (outline, part))
        distances = np.square(outline[::ours, None] - part[None, ::theirs]).sum(axis=2)
        here, there = np.multiply(
            np.unravel_index(distances.argmin(), distances.shape), (ours, theirs)
        )
        outline = np.vstack([outline[: here + 1], part[there:], part[: there + 1], outline[here:]])
    return outline


def bounds(points: Array) -> list[float]:
    """Give the xyxy box around (P, 2) points."""
    return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]


def corners_of(box: Sequence[float]) -> Array:
    """Give the (4, 2) corners of an xyxy box, clockwise from the top left."""
    left, top, right, bottom = box
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def turned(box: Sequence[float], degrees: float) -> Array:
    """Give the corners of a box that is turned clockwise about its centre."""
    corners, angle = corners_of(box), np.radians(degrees)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.asarray((corners - corners.mean(axis=0)) @ rotation + corners.mean(axis=0))


def unturned(corners: Array) -> tuple[list[float], float]:
    """The reverse of `turned`, for the corners of a rectangle in either order.

    >>> box, degrees = unturned(turned([0, 0, 4, 2], 30) * [-1, 1])
    >>> list(map(round, box)), round(degrees)
    ([-4, 0, 0, 2], 330)
    """
    along, across = corners[1] - corners[0], corners[3] - corners[0]
    along = along if along[0] * across[1] >= along[1] * across[0] else -along
    centre, half = corners.mean(axis=0), np.array([np.hypot(*along), np.hypot(*across)]) / 2
    degrees = round(float(np.degrees(np.arctan2(along[1], along[0]))), 6) % 360
    return [*(centre - half).tolist(), *(centre + half).tolist()], degrees


def clip_line(points: Array, box: Sequence[float]) -> list[Array]:
    """Give the stretches of a line through (P, 2) points that lie in an xyxy box."""
    low, high, stretches, is_open = np.array(box[:2]), np.array(box[2:]), list[list[Array]](), False
    for start, end in pairwise(points):
        step = np.where(abs(end - start) < 1e-9, 1e-9, end - start)
        crossings = np.sort([(low - 1e-6 - start) / step, (high + 1e-6 - start) / step], axis=0)
        enters, leaves = np.max([*crossings[0], 0]), np.min([*crossings[1], 1])
        if enters < leaves:
            if not is_open:
                stretches.append([start + enters * (end - start)])
            stretches[-1].append(start + leaves * (end - start))
        is_open = enters < leaves == 1
    return [np.array(stretch) for stretch in stretches]


def trace(mask: Array) -> list[Array]:
    """Give an outline, through the centres of its outer pixels, for each part of a mask."""
    cv2 = support.opencv()
    found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] + 0.5 for contour in found if len(contour) >= 3]


def mask_bounds(mask: Array) -> list[float]:
    """Give the xyxy box around a mask's pixels."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return [columns[0], rows[0], columns[-1] + 1, rows[-1] + 1] if len(rows) else [0, 0, 0, 0]


def decode_runs(counts: str | Sequence[int], height: int, width: int) -> Array:
    """Expand run lengths, which go down each column and start with the background.

    >>> decode_runs([1, 2, 1], 2, 2).tolist()
    [[False, True], [True, False]]
    """
    runs = np.array(_from_text(counts) if isinstance(counts, str) else counts, np.int64)
    if runs.min(initial=0) < 0 or runs.max(initial=0) > height * width:
        raise ValueError("its run lengths are damaged")
    if runs.sum() != height * width:
        raise ValueError(f"its runs cover {runs.sum()} pixels, not {width}×{height}")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def encode_runs(mask: Array, as_text: bool) -> str | list[int]:
    """Give a mask's run lengths, as numbers or in COCO's compressed text."""
    flat = np.concatenate([[False], mask.astype(bool, copy=False).ravel(order="F")])
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    runs: list[int] = np.diff(changes, prepend=0, append=mask.size).tolist()
    return _to_text(runs) if as_text else runs


# In the text, a run from the fourth on is its difference from the last run of the same colour.
# A number is signed, five bits to a character, lowest first, with a sixth bit if more follow.


def _from_text(text: str) -> list[int]:
    runs: list[int] = []
    number = shift = 0
    for character in text.encode():
        code = character - 48
        number |= (code & 31) << shift
        shift += 5
        if not 0 <= code < 64 or shift > 40:
            raise ValueError("its run lengths are damaged")
        if not code & 32:
            number -= (1 << shift) if code & 16 else 0
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = shift = 0
    return runs


def _to_text(runs: list[int]) -> str:
    text = bytearray()
    for index, run in enumerate(runs):
        number = run - (runs[index - 2] if index > 2 else 0)
        while not -16 <= number < 16:
            text.append(48 + 32 + (number & 31))
            number >>= 5
        text.append(48 + (number & 31))
    return text.decode()
