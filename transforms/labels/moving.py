"""Move the objects of a batch: boxes and keypoints a group at a time, and shapes one by one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..arrays import INT64, Array
from ..cpu.fields import Maps
from ..cpu.kernels.boxes import carry_boxes
from ..errors import TransformError
from ..plan.effects import Displace, Geometric, PlacedEffect, geometry_of
from ..plan.frame import Frame
from ..plan.plan import Plan
from ..plan.schedule import Group, is_uniform
from .border_copies import BorderCopy, border_copies, field_of, repeats, with_field
from .boxes import from_corners, to_corners
from .keypoints import Keypoints
from .objects import Objects, Pieces
from .point_map import PointMap
from .rasters import scale_of
from .sample import OBJECT_FIELDS, Key, Sample, column_of, table_of

_BOXES, _KEYPOINTS = Key("boxes"), Key("keypoints")
_POLYGONS, _MASKS = Key("polygons"), Key("instance_masks")


class ObjectMover:
    """For samples that are alike. `copies` replaces those that a plan's own borders make."""

    def __init__(
        self, samples: Sequence[Sample], size: int, copies: list[BorderCopy] | None
    ) -> None:
        self._samples, self._copies, first = samples, copies, samples[0]
        self._keys = table_of(first, OBJECT_FIELDS).keys()
        fits_corners = first.box_fit == "corners" and first.box_format != "obb"
        self._has_shapes = not (fits_corners and self._keys.isdisjoint((_POLYGONS, _MASKS)))
        self._results: dict[Key, list[Any]] = defaultdict(lambda: [None] * size)
        # What the views of one sample would each work out again.
        self._objects: dict[int, Objects] = {}
        self._fields: dict[str, Maps] = {}

    def moved(self, groups: Sequence[Group]) -> dict[Key, list[Any]]:
        """Each field's rows, by result."""
        for group in groups:
            geometry = geometry_of(group.plan.chain)
            dense = any(isinstance(placed.effect, Displace) for placed in geometry)
            alone = dense or self._has_shapes or any(map(repeats, geometry))
            for each in group.apart() if alone else [group]:
                try:
                    self._move(each, dense)
                except TransformError as error:
                    raise error.in_sample(each.samples.item(0)) from None
        return self._results

    def _move(self, group: Group, dense: bool) -> None:
        plan, samples = group.plan, [self._samples[n] for n in group.samples.tolist()]
        geometry = geometry_of(plan.chain)
        copies = self._copies or border_copies(
            list(map(self._evaluated, geometry)) if dense else geometry
        )
        maps = [PointMap(copy, plan.source, plan.count) for copy in copies]
        given = {key: column_of(samples, key) for key in self._keys}
        counts = list(map(len, next(iter(given.values()))))
        table = {
            key: np.concatenate(rows) if len(rows) > 1 else rows[0] for key, rows in given.items()
        }
        owners, first, keypoints = np.arange(len(counts)).repeat(counts), samples[0], None
        if _KEYPOINTS in table:
            keypoints = Keypoints(table[_KEYPOINTS], owners, maps, first.flip_pairs)
        stops, moved = np.array([*accumulate(counts)], INT64), dict[Key, Any]()
        if dense or self._has_shapes or (_BOXES not in table and len(maps) > 1):
            pieces, taken, shapeless = self._shapes(group, copies, maps, keypoints)
            rows, corners, stops[0] = pieces.rows, pieces.corners, len(pieces.rows)
            moved = {_POLYGONS: pieces.polygons, _MASKS: pieces.masks}
        elif _BOXES in table:
            corners = to_corners(table[_BOXES], first.box_format, *_sizes(plan.source, owners))
            tables = (
                np.concatenate([each.tables for each in maps], 1) if maps[1:] else maps[0].tables
            )
            ends = np.array([*accumulate(each.tables.shape[1] for each in maps)], INT64)
            corners, rows, taken = carry_boxes(corners, stops, tables, ends, first.min_visibility)
            shapeless = np.zeros(len(rows) if keypoints else 0, bool)
        else:
            assert keypoints is not None
            rows = np.flatnonzero(keypoints.in_view())
            stops, taken, shapeless = rows.searchsorted(stops), rows * 0, rows >= 0
        if keypoints:
            moved[_KEYPOINTS] = keypoints.of(taken, rows, shapeless)
        if _BOXES in table:
            boxes = from_corners(corners, first.box_format, *_sizes(plan.frame, owners[rows]))
            moved[_BOXES] = boxes.astype(table[_BOXES].dtype, copy=False)
        spans = list(zip(group.slots.tolist(), pairwise([0, *stops.tolist()]), strict=True))
        for key, values in table.items():
            results, values = (
                self._results[key],
                moved[key] if key in moved else values.take(rows, 0),
            )
            for slot, (start, stop) in spans:
                results[slot] = values[start:stop]

    def _evaluated(self, placed: PlacedEffect[Geometric]) -> PlacedEffect[Geometric]:
        effect = placed.effect
        if not isinstance(effect, Displace):
            return placed
        if (key := repr((effect, placed.before))) not in self._fields:
            self._fields = self._fields if len(self._fields) < 4 else {}
            self._fields[key] = field_of(placed)
        return replace(placed, effect=with_field(effect, *self._fields[key]))

    def _shapes(
        self,
        group: Group,
        copies: list[BorderCopy],
        maps: list[PointMap],
        keypoints: Keypoints | None,
    ) -> tuple[Pieces, Array, Array]:
        """One sample's pieces, the copy that each lies in, and whether its object has no shape."""
        plan, number = group.plan, group.samples.item()
        if number not in self._objects:
            masks = self._samples[number].instance_masks
            if masks is not None and len(masks):
                scale_of(_MASKS, masks.shape[1:], *plan.source.size)
            self._objects[number] = Objects(self._samples[number], *plan.source.size)
        objects, plans = self._objects[number], [Plan.of(plan.source, c, plan.fuse) for c in copies]
        found = list(map(objects.along, plans, maps))
        pieces = found[0] if len(found) == 1 else _joined(found)
        taken = np.arange(len(found)).repeat([len(each.rows) for each in found])
        if len(found) > 1 or not objects.shaped.all():
            # An object without a shape is never split: its points say where it goes.
            best = keypoints.best_copies() if keypoints else np.zeros(len(objects.shaped), int)
            wanted = taken == best[pieces.rows]
            if keypoints:
                wanted &= keypoints.in_view()[pieces.rows]
            order = np.lexsort((-pieces.shares.round(6), pieces.rows))
            order = order[(wanted | objects.shaped[pieces.rows])[order]]
            pieces, taken = _picked(pieces, order), taken[order]
        return pieces, taken, ~objects.shaped[pieces.rows]


def _sizes(frame: Frame, owners: Array) -> Sequence[Any]:
    """The width and height of each object's image."""
    return (
        frame.size if is_uniform(frame) else [s[owners] for s in np.broadcast_arrays(*frame.size)]
    )


def _joined(found: list[Pieces]) -> Pieces:
    rows, corners, shares, polygons, masks = zip(*found, strict=True)
    return Pieces(
        np.concatenate(rows),
        np.concatenate(corners),
        np.concatenate(shares),
        [parts for each in polygons for parts in each],
        None if masks[0] is None else np.concatenate(masks),
    )


def _picked(pieces: Pieces, order: Array) -> Pieces:
    rows, corners, shares, polygons, masks = pieces
    polygons = [polygons[index] for index in order] if polygons else []
    masks = None if masks is None else masks[order]
    return Pieces(rows[order], corners[order], shares[order], polygons, masks)
