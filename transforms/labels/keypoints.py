"""Where keypoints end up. However many copies of the picture show, each appears only once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from .point_map import PointMap


def are_marked(points: Array) -> Array:
    """Whether each of (..., 2) or (..., 3) keypoints has a position, and a visibility above 0."""
    marked: Array = ~np.isnan(points[..., 0])
    return marked & (points[..., 2] > 0) if points.shape[-1] == 3 else marked


class Keypoints:
    """Keypoints in each border copy. Arrays are indexed by copy, object and point."""

    def __init__(
        self,
        given: Array,
        owners: Array,
        maps: Sequence[PointMap],
        pairs: Sequence[tuple[int, int]] | None,
    ) -> None:
        """`owners` numbers the sample that each object belongs to."""
        self.given, self.owners, self.maps, self.pairs = given, owners, maps, pairs
        self.source = given if given.ndim == 3 else given[:, None]
        count, length, values = self.source.shape
        self.points = np.empty((len(maps), count, length, values))
        self.points[...] = self.source
        self.seen = np.empty((len(maps), count, length), bool)
        for points, seen, point_map in zip(self.points, self.seen, maps, strict=True):
            places, in_view = point_map.points(
                self.source[..., :2].reshape(-1, 2), owners.repeat(length)
            )
            points[..., :2] = places.reshape(count, length, 2)
            seen[...] = in_view.reshape(count, length)
        self.marked = are_marked(self.source)
        if values == 3:
            self.seen &= self.marked
            self.points[:, ~self.source.any(axis=2)] = 0  # COCO's mark for a missing point.
        self.anywhere = np.asarray(self.seen.any(axis=0))

    def in_view(self) -> Array:
        """Whether each object has a point in view, or had none to lose."""
        return np.asarray(self.anywhere.any(axis=1) | ~self.marked.any(axis=1))

    def best_copies(self) -> Array:
        """For each object, the first copy that shows the most of its points."""
        result: Array = self.seen.sum(axis=2).argmax(axis=0)
        return result

    def of(self, copies: Array, rows: Array, whole: Array) -> Array:
        """The keypoints of pieces, given in order of `rows`, in the form that they came in.

        A point belongs to the first piece that shows it. Where `whole`, the piece stands for the
        entire object, so it also takes the points that show only in other copies.
        """
        points, seen = self.points[copies, rows], self.seen[copies, rows]
        if len(self.points) > 1:
            elsewhere = self.anywhere[rows] & ~seen & whole[:, None]
            pieces, slots = np.nonzero(elsewhere)
            others = self.seen.argmax(axis=0)[rows[pieces], slots]
            points[elsewhere] = self.points[others, rows[pieces], slots]
            seen |= elsewhere
            # Drop each point that an earlier piece of the same object has shown.
            earlier = seen.cumsum(axis=0) - seen
            repeated = seen & (earlier > earlier[np.searchsorted(rows, rows)])
            seen &= ~repeated
            points[repeated] = 0 if points.shape[2] == 3 else np.nan
        if points.shape[2] == 3:
            points[..., 2] *= seen
        if self.pairs != () and len(rows):
            self._exchange(points, copies, self.owners[rows])
        return points.reshape(len(rows), *self.given.shape[1:]).astype(self.given.dtype, copy=False)

    def _exchange(self, points: Array, copies: Array, owners: Array) -> None:
        """Swap left and right, in place, in the pieces that are mirrored."""
        mirrors = np.array([np.atleast_1d(point_map.mirrors) for point_map in self.maps])
        mirrored, order = mirrors[copies, owners % mirrors.shape[1]], np.arange(points.shape[1])
        if self.pairs is None and mirrored.any():
            raise TransformError(
                "This draw mirrors the picture, but it is not known which keypoints are left and "
                "right. Give flip_pairs, or leave out the step that mirrors."
            )
        for left, right in self.pairs or ():
            order[left], order[right] = right, left
        points[mirrored] = points[mirrored][:, order]
