"""Where a sample's objects lie."""

import numpy as np

from ..arrays import Array
from .boxes import around_masks, to_corners
from .keypoints import are_marked
from .sample import Sample


def extents(sample: Sample | None, width: int, height: int) -> Array:
    """The bounds of the objects that have any."""
    corners = np.empty((0, 4)) if sample is None else bounds_of(sample, width, height)
    return corners.compress(~np.isnan(corners).any(axis=1), axis=0)


def bounds_of(sample: Sample, width: int, height: int) -> Array:
    """The corners of each object's box, or else around its other fields. NaN if it has none."""
    if sample.boxes is not None:
        return to_corners(sample.boxes, sample.box_format, width, height)
    found = []
    if sample.instance_masks is not None:
        found.append(around_masks(sample.instance_masks))
    if sample.polygons is not None:
        outlines = [np.concatenate([np.empty((0, 2)), *parts]) for parts in sample.polygons]
        found.append(np.array([_around(points) for points in outlines]).reshape(-1, 4))
    if sample.keypoints is not None and sample.keypoints.size:
        each = sample.keypoints.reshape(len(sample.keypoints), -1, sample.keypoints.shape[-1])
        found.append(np.array([_around(points[are_marked(points), :2]) for points in each]))
    if not found:
        return np.empty((0, 4))
    return np.hstack([np.fmin.reduce(found)[:, :2], np.fmax.reduce(found)[:, 2:]])


def _around(points: Array) -> Array:
    """The corners around (P, 2) points, or NaN if there are none."""
    return np.hstack([end.reduce(points, initial=np.nan) for end in (np.fmin, np.fmax)])
