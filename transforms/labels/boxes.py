"""The three ways to write a box. Inside the library a box is its corners, in pixels."""

from typing import Literal, TypeAlias

import numpy as np

from ..kernels.arrays import Array

BoxFormat: TypeAlias = Literal["xyxy", "xywh", "yolo"]


def to_corners(boxes: Array, box_format: BoxFormat, width: float, height: float) -> Array:
    """New float64 rows of left, top, right, bottom.

    >>> to_corners(np.array([[0.5, 0.5, 0.5, 1.0]]), "yolo", 8, 4).tolist()
    [[2.0, 0.0, 6.0, 4.0]]
    """
    corners = boxes.astype(float, order="C")
    if box_format == "yolo":
        corners *= (width, height, width, height)
        corners[:, :2] -= corners[:, 2:] / 2
    if box_format != "xyxy":
        corners[:, 2:] += corners[:, :2]
    return corners


def from_corners(corners: Array, box_format: BoxFormat, width: float, height: float) -> Array:
    """The reverse of `to_corners`, in place."""
    if box_format != "xyxy":
        corners[:, 2:] -= corners[:, :2]
    if box_format == "yolo":
        corners[:, :2] += corners[:, 2:] / 2
        corners /= (width, height, width, height)
    return corners


def around_masks(masks: Array) -> Array:
    """The corners around the nonzero pixels of (N, H, W) masks; NaN where there are none."""
    corners = np.empty((len(masks), 4))
    for axis in (0, 1):
        used = np.asarray(masks.any(axis=axis + 1))
        corners[:, axis] = used.argmax(axis=1)
        corners[:, axis + 2] = used.shape[1] - used[:, ::-1].argmax(axis=1)
    corners[~used.any(axis=1)] = np.nan
    return corners
