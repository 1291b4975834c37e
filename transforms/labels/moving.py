"""Move the objects of a batch: boxes and keypoints a group at a time, and shapes one by one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np

from ..arrays import INT64, Array
from ..cpu.fields import Maps
from ..cpu.kernels.boxes import carry_boxes
from ..errors import TransformError
from ..plan.effects import Displace, Geometric, PlacedEffect
from ..plan.frame import Frame, is_uniform
from ..plan.plan import Plan
from ..plan.schedule import Output
from .border_copies import BorderCopy, border_copies, field_of, repeats, with_field
from .boxes import from_corners, to_corners
from .keypoints import Keypoints
from .objects import Objects, Pieces
from .point_map import PointMap
from .rasters import scale_of
from .sample import Sample
from .tables import OBJECT_FIELDS, Key

_BOXES, _KEYPOINTS = Key("boxes"), Key("keypoints")
_POLYGONS, _MASKS = Key("polygons"), Key("instance_masks")


class _Routes(NamedTuple):
    """The border copies of a plan, and the map of each. `ends` divides `tables` among the maps."""

    copies: list[BorderCopy]
    maps: list[PointMap]
    tables: Array
    ends: Array


class ObjectMover:
    """Moves the objects of samples that have the same fields and options.

    An inverse passes `copies`, to be used in place of those that the plan's own borders make.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        columns: Mapping[Key, Sequence[Any]],
        copies: list[BorderCopy] | None = None,
    ) -> None:
        self._samples, self._copies, first = samples, copies, samples[0]
        self._given = {key: rows for key, rows in columns.items() if key.field in OBJECT_FIELDS}
        fits_corners = first.box_fit == "corners" and first.box_format != "obb"
        self._has_shapes = not fits_corners or _POLYGONS in columns or _MASKS in columns
        # These are kept, since each view of a sample would otherwise work them out again.
        self._objects: dict[int, Objects] = {}
        self._fields: dict[str, Maps] = {}

    def moved(self, output: Output) -> dict[Key, list[Any]]:
        """Each field's rows, by result."""
        results: dict[Key, list[Any]] = {key: [None] * output.size for key in self._given}
        for group in output.groups:
            goes_apart = len(group.slots) > 1 and (
                self._has_shapes or any(map(_differs_by_sample, group.plan.geometry))
            )
            for plan, samples, slots in group.apart() if goes_apart else [group]:
                try:
                    moved, stops = self.moved_together(plan, samples)
                except TransformError as error:
                    raise error.in_sample(samples[0]) from None
                spans = list(map(slice, [0, *stops], stops))
                for key, values in moved.items():
                    own, parts = results[key], [values[span] for span in spans]
                    if type(slots) is range:
                        own[slots.start : slots.stop : slots.step] = parts
                        continue
                    for slot, part in zip(slots, parts, strict=True):
                        own[slot] = part
        return results

    def moved_together(
        self, plan: Plan, samples: Sequence[int]
    ) -> tuple[dict[Key, Any], list[int]]:
        """The new rows of these samples end to end, and where the rows of each sample end."""
        routes, first, table = self._routes(plan), self._samples[0], {}
        for key, rows in self._given.items():
            rows = [rows[n] for n in samples]
            table[key] = np.concatenate(rows) if len(rows) > 1 else rows[0]
        stops = np.fromiter(accumulate(map(len, rows)), INT64)
        moved, keypoints = dict[Key, Any](), None
        if _KEYPOINTS in table:
            keypoints = Keypoints(table[_KEYPOINTS], _owners(stops), routes.maps, first.flip_pairs)
        # Each branch finds the source row of each piece (`kept`), the border copy that it lies in
        # (`taken`), and whether it has only keypoints to say where it is (`shapeless`).
        if self._has_shapes or routes.maps[0].is_dense or (_BOXES not in table and routes.maps[1:]):
            pieces, taken, shapeless = self._shapes(plan, samples[0], routes, keypoints)
            kept, corners, stops[0] = pieces.rows, pieces.corners, len(pieces.rows)
            moved = {_POLYGONS: pieces.polygons, _MASKS: pieces.masks}
        elif _BOXES in table:
            corners = to_corners(table[_BOXES], first.box_format, *_sizes(plan.source, stops))
            corners, kept, taken = carry_boxes(
                corners, stops, routes.tables, routes.ends, first.min_visibility
            )
            shapeless = np.zeros(len(kept) if keypoints else 0, bool)
        else:
            assert keypoints is not None
            kept = np.flatnonzero(keypoints.in_view())
            stops, taken, shapeless = kept.searchsorted(stops), kept * 0, kept >= 0
        if keypoints:
            moved[_KEYPOINTS] = keypoints.of(taken, kept, shapeless)
        if _BOXES in table:
            boxes = from_corners(corners, first.box_format, *_sizes(plan.frame, stops))
            moved[_BOXES] = boxes.astype(table[_BOXES].dtype, copy=False)
        table = {key: moved[key] if key in moved else v.take(kept, 0) for key, v in table.items()}
        return table, stops.tolist()

    def _routes(self, plan: Plan) -> _Routes:
        if not self._copies and (known := plan.derived.get(_Routes)):
            return cast(_Routes, known)
        copies = self._copies or border_copies(list(map(self._evaluated, plan.geometry)))
        maps = [PointMap(copy, plan.source, plan.count) for copy in copies]
        tables = np.concatenate([each.tables for each in maps], 1) if maps[1:] else maps[0].tables
        ends = np.fromiter(accumulate(each.tables.shape[1] for each in maps), INT64)
        routes = _Routes(copies, maps, tables, ends)
        # Only a single plain map is small enough to keep with the plan.
        if len(maps) == 1 and not (self._copies or maps[0].is_dense):
            plan.derived[_Routes] = routes
        return routes

    def _evaluated(self, placed: PlacedEffect[Geometric]) -> PlacedEffect[Geometric]:
        """The effect with its displacement field worked out. The last few fields are kept."""
        effect = placed.effect
        if not isinstance(effect, Displace):
            return placed
        if (key := repr((effect, placed.before))) not in self._fields:
            self._fields = self._fields if len(self._fields) < 4 else {}
            self._fields[key] = field_of(placed)
        return replace(placed, effect=with_field(effect, *self._fields[key]))

    def _shapes(
        self, plan: Plan, number: int, routes: _Routes, keypoints: Keypoints | None
    ) -> tuple[Pieces, Array, Array]:
        """One sample's pieces, the copy that each lies in, and whether its object has no shape."""
        if number not in self._objects:
            masks = self._samples[number].instance_masks
            if masks is not None and len(masks):
                scale_of(_MASKS, masks.shape[1:], *plan.source.size)
            self._objects[number] = Objects(self._samples[number], *plan.source.size)
        objects = self._objects[number]
        plans = [Plan.of(plan.source, copy, plan.fuse) for copy in routes.copies]
        found = list(map(objects.along, plans, routes.maps))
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


def _differs_by_sample(placed: PlacedEffect[Geometric]) -> bool:
    """Whether each sample has border copies or a dense map of its own."""
    return repeats(placed) or isinstance(placed.effect, Displace)


def _owners(stops: Array) -> Array:
    """The sample that each row belongs to."""
    return stops.searchsorted(np.arange(stops[-1]), "right")


def _sizes(frame: Frame, stops: Array) -> Sequence[Any]:
    """The width and height of each object's image."""
    if is_uniform(frame):
        return frame.size
    return list(np.array(np.broadcast_arrays(*frame.size))[:, _owners(stops)])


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
