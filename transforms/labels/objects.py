"""Which objects one border copy shows, and where their boxes, outlines and masks end up."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..cpu.kernels.boxes import WHOLE, stays
from ..cpu.kernels.geometry import AREA, FINAL_AREA, LEFT, MEASURES, SHARE
from ..plan.plan import Plan
from . import oriented
from .boxes import around_masks, to_corners
from .point_map import Outlines, PointMap
from .rasters import moved_masks
from .sample import Sample

_CORNERS = np.array([0, 1, 2, 1, 2, 3, 0, 3])
"""Picks the x and y of four corners out of left, top, right and bottom."""
_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_ELLIPSE = (np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1) + 1) / 2


class Pieces(NamedTuple):
    """What is in view of some objects: their rows in the source, and the share of their area."""

    rows: Array
    corners: Array
    shares: Array
    polygons: list[list[Array]]
    masks: Array | None


class Objects:
    """The shapes of a sample's objects, in the source.

    An object's shape is its polygon, else its mask, else its box. It may have none.
    """

    def __init__(self, sample: Sample, width: int, height: int) -> None:
        self.sample, masks = sample, sample.instance_masks
        if sample.boxes is not None:
            self.corners = to_corners(sample.boxes, sample.box_format, width, height)
        else:
            self.corners = np.zeros((sample.object_count, 4))
        count = len(self.corners)
        self.shaped = np.full(count, sample.boxes is not None)
        """Whether each object has a shape. One without has only keypoints, or nothing."""
        self.masked = np.zeros(count, bool)
        """Whether each object's shape is its mask."""
        self.around = self.corners
        """The corners around each object's mask, or its box if that is empty."""
        if masks is not None and count:
            around = around_masks(masks)
            self.masked = ~np.isnan(around[:, 0])
            self.around = np.where(self.masked[:, None], around, self.corners)
            self.shaped |= self.masked
        self.parts = [part for parts in sample.polygons or () for part in parts]
        if self.parts:
            self.owners = np.arange(count).repeat([len(parts) for parts in sample.polygons or ()])
            self.outlined = np.unique(self.owners)
            points = np.concatenate(self.parts, dtype=float)
            self.outlines = Outlines(points, np.cumsum([len(part) for part in self.parts]))
            self.shaped[self.outlined], self.masked[self.outlined] = True, False

    def along(self, copy: Plan, point_map: PointMap) -> Pieces:
        """What the copy shows. Objects without a shape are all listed."""
        sample = self.sample
        rounded = sample.box_fit == "ellipse" and not point_map.upright
        quads = sample.boxes if sample.box_format == "obb" else None
        if quads is not None:
            shapes = _quadrilaterals(quads.astype(float))
        else:
            shapes = _ellipses(self.corners) if rounded else _boxes(self.corners)
        in_view, measures = point_map.outlines(shapes)
        if quads is not None:
            places = point_map.points(shapes.points)[0].reshape(quads.shape)
            quads = oriented.moved(quads, places, *in_view, measures[:, SHARE] >= WHOLE)
        corners, shares = measures[:, LEFT:], measures[:, SHARE]
        polygons: list[list[Array]] = [[] for _ in sample.polygons or ()]
        if self.parts:
            self._refit(
                point_map, self.outlined, *self._polygons(point_map, polygons), corners, shares
            )
        masks = None
        if sample.instance_masks is not None:
            masks = self._masks(copy, point_map, corners, shares)
        widths, heights = (corners[:, 2:] - corners[:, :2]).T
        rows = np.flatnonzero(stays(widths, heights, shares, sample.min_visibility) | ~self.shaped)
        polygons = [polygons[row] for row in rows] if polygons else []
        masks = masks if masks is None or len(rows) == len(masks) else masks[rows]
        return Pieces(
            rows, (corners if quads is None else quads)[rows], shares[rows], polygons, masks
        )

    @staticmethod
    def _refit(
        point_map: PointMap, rows: Array, fitted: Array, seen: Array, corners: Array, shares: Array
    ) -> None:
        """Update `corners` and `shares` with what was `fitted` to and `seen` of a finer shape.

        A box that is whole and was not turned is still exact, so it is left as the user drew it.
        """
        exact = (np.minimum(seen, shares[rows]) >= WHOLE) & point_map.upright
        loose = ~exact & ~np.isnan(fitted[:, 0])
        corners[rows[loose]] = fitted[loose]
        corners[rows[seen == 0]] = np.nan
        shares[rows] = seen

    def _polygons(self, point_map: PointMap, polygons: list[list[Array]]) -> tuple[Array, Array]:
        """Fill in `polygons`, and give the bounds and share in view of those objects."""
        (points, ends), measures = point_map.outlines(self.outlines)
        spans = pairwise([0, *ends.tolist()])
        for owner, part, (start, end) in zip(self.owners.tolist(), self.parts, spans, strict=True):
            if end - start >= 3:
                polygons[owner].append(points[start:end].astype(part.dtype))
        firsts = np.searchsorted(self.owners, self.outlined)
        low = np.fmin.reduceat(measures[:, LEFT : LEFT + 2], firsts)
        high = np.fmax.reduceat(measures[:, LEFT + 2 : MEASURES], firsts)
        weights = measures[:, AREA] + 1e-12
        seen = np.add.reduceat(weights * measures[:, SHARE], firsts)
        return np.hstack([low, high]), seen / np.add.reduceat(weights, firsts)

    def _masks(self, copy: Plan, point_map: PointMap, corners: Array, shares: Array) -> Array:
        """Move the instance masks, and refit the objects whose shape they are."""
        source = self.sample.instance_masks
        assert source is not None
        measures = point_map.outlines(_boxes(self.around))[1]
        seen, fitted = measures[:, SHARE], measures[:, LEFT:]
        near = np.flatnonzero(seen)
        masks = moved = moved_masks(copy, source, near)
        if len(near) < len(source):
            masks = np.zeros((len(source), *moved.shape[1:]), source.dtype)
            masks[near] = moved
        if self.masked.any():
            fitted[near] = around_masks(moved)
        # Counting pixels is coarse, so it is left to the objects that an edge comes near.
        for row in np.flatnonzero(self.masked & (seen > 0) & (seen < WHOLE)):
            area, share, final_area = measures[row, [AREA, SHARE, FINAL_AREA]]
            whole = np.count_nonzero(source[row]) * final_area / (area * share)
            seen[row] = min(np.count_nonzero(masks[row]) / whole, 1) if whole else 0
        rows = np.flatnonzero(self.masked)
        self._refit(point_map, rows, fitted[rows], seen[rows], corners, shares)
        return masks


def _boxes(corners: Array) -> Outlines:
    return _quadrilaterals(corners.take(_CORNERS, 1))


def _quadrilaterals(points: Array) -> Outlines:
    return Outlines(points.reshape(-1, 2), np.arange(1, len(points) + 1) * 4)


def _ellipses(corners: Array) -> Outlines:
    low, high = corners[:, None, :2], corners[:, None, 2:]
    points = (low + (high - low) * _ELLIPSE).reshape(-1, 2)
    return Outlines(points, np.arange(1, len(corners) + 1) * len(_ELLIPSE))
