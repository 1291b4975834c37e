"""Plane geometry and COCO's run-length code, as label files need them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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
        distances = np.square(outline[:, None] - part[None]).sum(axis=2)
        here, there = np.unravel_index(distances.argmin(), distances.shape)
        outline = np.vstack([outline[: here + 1], part[there:], part[: there + 1], outline[here:]])
    return outline


def bounds(points: Array) -> list[float]:
    """Give the xyxy box around (P, 2) points."""
    return [*points.min(axis=0), *points.max(axis=0)]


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
