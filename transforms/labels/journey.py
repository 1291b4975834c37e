"""All that labels need to know of a plan. Calls that repeat a geometry work it out only once."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ..kernels.arrays import Array, DType
from ..plan.effects import Displace, Link
from .course import Course
from .masks import MaskPasses
from .routes import Route, routes_of
from .sample import Sample

_MOST_JOURNEYS = 512
_MOST_ROUTES = 16
"""A journey with more takes too much memory to keep."""

_Size = tuple[int, int]
_MaskKind = tuple[int, DType, float]


class Journey:
    """Geometric `links` from a source of `size`, the `routes` of objects, and a mask's passes."""

    def __init__(
        self,
        links: Sequence[Link],
        routes: Sequence[Route],
        size: _Size,
        fuse: bool,
        mask: _MaskKind | None,
    ) -> None:
        self.links, self.routes, self.size, self.fuse = links, routes, size, fuse
        self.final_size: _Size = links[-1].after[:2] if links else size
        self.mask = MaskPasses(links, fuse, *mask) if mask else None
        self.courses = [Course(route, *size) for route in routes]
        self.dense = Displace in [type(link.effect) for link in links]
        self.tables: tuple[Array, Array] | None = None
        """The tables of all courses end to end, and where each ends, unless a map is dense."""
        if routes and not self.dense:
            tables = [course.table for course in self.courses]
            ends = np.array([*accumulate(map(len, tables))], np.int64)
            self.tables = tables[0] if len(tables) == 1 else np.concatenate(tables), ends


_known: dict[tuple[object, ...], Journey] = {}
_met: set[int] = set()
"""Hashes. Keeping journeys that never repeat would only burden the garbage collector."""


def journey_of(sample: Sample, links: Sequence[Link], size: _Size, fuse: bool) -> Journey:
    """The way forwards along geometric `links`, for the kinds of label that `sample` has."""
    objects, mask = sample.has_objects, mask_kind(sample)
    key = (size, objects, mask, *[link.effect for link in links])
    try:
        journey, keeps = _known.get(key) if fuse else None, fuse
    except TypeError:  # A step of a user's own may state its matrix as a list.
        journey, keeps = None, False
    if journey is None:
        journey = Journey(links, routes_of(links) if objects else [], size, fuse, mask)
        if keeps and not journey.dense and len(journey.routes) <= _MOST_ROUTES:
            _remember(key, journey)
    return journey


def _remember(key: tuple[object, ...], journey: Journey) -> None:
    if len(_met) >= _MOST_JOURNEYS:
        _met.clear()
        _known.clear()
    if (number := hash(key)) in _met:
        _known[key] = journey
    _met.add(number)


def mask_kind(sample: Sample) -> _MaskKind | None:
    if (mask := sample.mask) is None:
        return None
    return mask.shape[2] if mask.ndim == 3 else 1, mask.dtype, sample.mask_fill
