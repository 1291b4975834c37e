"""Where keypoints end up. However many copies of the picture show, each is marked only once."""

from collections.abc import Sequence

import numpy as np

from ..kernels.arrays import Array
from .course import Course


class Keypoints:
    """A sample's keypoints along each route. Arrays are indexed by route, object and point."""

    def __init__(
        self, given: Array, courses: Sequence[Course], pairs: Sequence[tuple[int, int]]
    ) -> None:
        self.given = given
        self.source = given if given.ndim == 3 else given[:, None]
        count, length, values = self.source.shape
        self.points = np.empty((len(courses), count, length, values))
        self.points[...] = self.source
        self.seen = np.empty((len(courses), count, length), bool)
        for points, seen, course in zip(self.points, self.seen, courses, strict=True):
            places, in_view = course.points(self.source[..., :2].reshape(-1, 2))
            points[..., :2] = places.reshape(count, length, 2)
            seen[...] = in_view.reshape(count, length)
        self.labelled = ~np.isnan(self.source[..., 0])
        if values == 3:
            self.labelled &= self.source[..., 2] > 0
            self.seen &= self.labelled
            self.points[:, ~self.source.any(axis=2)] = 0  # COCO's mark for a missing point.
        self.anywhere = np.asarray(self.seen.any(axis=0))
        self.mirrored = np.array([course.mirrors for course in courses])
        self.order = list(range(length))
        for left, right in pairs if count else ():
            self.order[left], self.order[right] = right, left

    def in_view(self) -> Array:
        """Whether each object has a point in view, or had none to lose."""
        return np.asarray(self.anywhere.any(axis=1) | ~self.labelled.any(axis=1))

    def best_routes(self) -> Array:
        """For each object, the first route that shows the most of its points."""
        result: Array = self.seen.sum(axis=2).argmax(axis=0)
        return result

    def of(self, routes: Array, rows: Array, whole: Array) -> Array:
        """The keypoints of pieces, given in order of `rows`, in the form that they came in.

        A point belongs to the first piece that shows it. Where `whole`, the piece stands for the
        entire object, so it also takes the points that show only along other routes.
        """
        points, seen = self.points[routes, rows], self.seen[routes, rows]
        if len(self.points) > 1:
            elsewhere = self.anywhere[rows] & ~seen & whole[:, None]
            pieces, slots = np.nonzero(elsewhere)
            others = self.seen.argmax(axis=0)[rows[pieces], slots]
            points[elsewhere] = self.points[others, rows[pieces], slots]
            seen |= elsewhere
            earlier = seen.cumsum(axis=0) - seen
            repeated = seen & (earlier > earlier[np.searchsorted(rows, rows)])
            seen &= ~repeated
            points[repeated] = 0 if points.shape[2] == 3 else np.nan
        if points.shape[2] == 3:
            points[..., 2] *= seen
        if self.order != sorted(self.order):
            mirrored = self.mirrored[routes]
            points[mirrored] = points[mirrored][:, self.order]
        return points.reshape(len(rows), *self.given.shape[1:]).astype(self.given.dtype, copy=False)
