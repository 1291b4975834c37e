"""The ways to write a box. Inside the library a box is its corners, in pixels."""

from typing import Literal, TypeAlias

import numpy as np

from ..arrays import Array

BoxFormat: TypeAlias = Literal["xyxy", "xywh", "yolo", "obb"]


def to_corners(
    boxes: Array, box_format: BoxFormat, width: Array | float, height: Array | float
) -> Array:
    """New float64 rows of left, top, right, bottom, around the box if that is oriented.

    >>> to_corners(np.array([[0.5, 0.5, 0.5, 1.0]]), "yolo", 8, 4).tolist()
    [[2.0, 0.0, 6.0, 4.0]]
    """
    corners = boxes.astype(float, order="C")
    if box_format == "obb":
        points = corners.reshape(-1, 4, 2)
        return np.hstack([points.min(axis=1), points.max(axis=1)])
    if box_format == "yolo":
        corners *= np.transpose([width, height] * 2)
        corners[:, :2] -= corners[:, 2:] / 2
    if box_format != "xyxy":
        corners[:, 2:] += corners[:, :2]
    return corners


def from_corners(
    corners: Array, box_format: BoxFormat, width: Array | float, height: Array | float
) -> Array:
    """The reverse of `to_corners`, in place. Oriented boxes come as they are."""
    if box_format in ("xywh", "yolo"):
        corners[:, 2:] -= corners[:, :2]
    if box_format == "yolo":
        corners[:, :2] += corners[:, 2:] / 2
        corners /= np.transpose([width, height] * 2)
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
