"""The labels of a picture that is put together from several samples."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from ..plan.effects import Move, chained
from ..plan.frame import Frame
from ..plan.plan import Plan
from . import oriented
from .boxes import around_masks, from_corners, to_corners
from .follow import follow_one
from .keypoints import are_marked
from .sample import RASTERS, Sample
from .tables import OBJECT_FIELDS, Key, column_of, table_of, updated
from .tracing import filled, traced


def moved(sample: Sample, frame: Frame, *moves: Move) -> Sample:
    """The objects of a sample after whole-pixel moves. Its rasters are left out."""
    plan = Plan.of(frame, chained(list(moves), frame))
    return follow_one(updated(sample, {}, without=RASTERS), plan, None)


def picked(sample: Sample, rows: Array) -> Sample:
    """Some of the objects."""
    table = table_of(sample, OBJECT_FIELDS)
    return updated(sample, {key: _rows(values, rows) for key, values in table.items()})


def _rows(values: Any, rows: Iterable[int]) -> Any:
    if isinstance(values, list):
        return [[outline.copy() for outline in values[row]] for row in rows]
    return values[rows]


def joined(own: Sample, parts: Sequence[Sample]) -> Sample:
    """`own`, with the objects of all `parts` in place of its own. They lie on the same canvas."""
    # If there is no object at all, one empty part still says which fields the result has.
    empty = [part for part in parts if part.has_objects][:1]
    parts = [part for part in parts if part.object_count] or empty
    counts = [part.object_count for part in parts]
    keys = dict.fromkeys(key for part in parts for key in table_of(part, OBJECT_FIELDS))
    table = {key: _joined(key, column_of(parts, key), counts) for key in keys}
    return updated(updated(own, {}, without=OBJECT_FIELDS), table) if parts else own


def _joined(key: Key, values: list[Any], counts: list[int]) -> Any:
    given = [value for value in values if value is not None]
    like = given[0]
    if key.field == "polygons":
        filled_in = (each or [[]] * count for each, count in zip(values, counts, strict=True))
        every = [outlines for each in filled_in for outlines in each]
        return _rows(every, range(len(every)))
    # Zeros stand for no mask, and for keypoints that nobody marked.
    optional = key.field == "instance_masks" or (key.field == "keypoints" and like.shape[-1] == 3)
    if (len(given) < len(values) and not optional) or len({v.shape[1:] for v in given}) > 1:
        raise TransformError(f"the samples' objects differ in their {key}. Give them all alike.")
    blanks = (np.zeros((count, *like.shape[1:]), like.dtype) for count in counts)
    return np.concatenate([b if v is None else v for v, b in zip(values, blanks, strict=True)])


def silhouette(sample: Sample, row: int, width: int, height: int) -> Array:
    """The pixels of one object: those of its polygon, else its mask, else its box."""
    if sample.polygons and sample.polygons[row]:
        return filled(sample.polygons[row], width, height)
    if sample.instance_masks is not None and sample.instance_masks[row].any():
        shape: Array = sample.instance_masks[row] != 0
        return shape
    if sample.boxes is not None and sample.box_format == "obb":
        return filled([sample.boxes[row].reshape(4, 2)], width, height)
    shape = np.zeros((height, width), bool)
    if sample.boxes is not None:
        corners = to_corners(sample.boxes[row : row + 1], sample.box_format, width, height)[0]
        left, top, right, bottom = np.ceil(corners - 0.5).clip(0).astype(int)
        shape[top:bottom, left:right] = True
    return shape


def covered(sample: Sample, region: Array) -> Sample:
    """The objects as they show once something hides the pixels of the HW `region`."""
    (height, width), count = region.shape, sample.object_count
    if not count or not region.any():
        return sample
    sample, kept = picked(sample, np.arange(count)), np.ones(count, bool)
    hidden = None if sample.keypoints is None else _hide(sample.keypoints, region)
    for row in range(count):
        whole = silhouette(sample, row, width, height)
        area, left = np.count_nonzero(whole), np.count_nonzero(rest := whole > region)
        if not area:
            kept[row] = hidden is None or not hidden[row]
        elif left < max(sample.min_visibility * area, 1):
            kept[row] = False
        elif left < area:
            if sample.boxes is not None and sample.box_format == "obb":
                sample.boxes[row] = oriented.around(sample.boxes[row], np.concatenate(traced(rest)))
            elif sample.boxes is not None:
                before, after = around_masks(np.stack([whole, rest]))
                _shrink(sample, row, before, after, width, height)
            if sample.polygons and (parts := sample.polygons[row]):
                sample.polygons[row] = [each.astype(parts[0].dtype) for each in traced(rest)]
    if sample.instance_masks is not None:
        np.copyto(sample.instance_masks, False, where=region)
    return sample if kept.all() else picked(sample, np.flatnonzero(kept))


def _shrink(sample: Sample, row: int, before: Array, after: Array, width: int, height: int) -> None:
    """Move only those edges of a box that lost their pixels."""
    assert sample.boxes is not None
    corners = to_corners(sample.boxes[row : row + 1], sample.box_format, width, height)
    inside = after.clip(corners[0, [0, 1] * 2], corners[0, [2, 3] * 2])
    corners = np.where(before == after, corners, inside)
    sample.boxes[row] = from_corners(corners, sample.box_format, width, height)[0]


def _hide(keypoints: Array, region: Array) -> Array:
    """Mark the points under `region` in place. Returns which objects lost their last one."""
    points = keypoints if keypoints.ndim == 3 else keypoints[:, None]
    x, y = points[..., 0], points[..., 1]
    shown = (x >= 0) & (x < region.shape[1]) & (y >= 0) & (y < region.shape[0]) & are_marked(points)
    under = shown.copy()
    under[shown] = region[y[shown].astype(int), x[shown].astype(int)]
    if points.shape[2] == 3:
        points[under, 2] = 0
    else:
        points[under] = np.nan
    lost: Array = under.any(axis=1) & (under == shown).all(axis=1)
    return lost
