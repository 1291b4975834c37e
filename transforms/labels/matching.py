"""Objects that were found in several windows of one picture, each given once.

Two pieces are one object if they have one label and agree where their windows overlap. A piece that
no window's edge cuts stands for its object. Otherwise the pieces are joined.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array
from ..plan.effects import Move
from ..plan.frame import Frame
from . import merging, oriented
from .boxes import from_corners, to_corners
from .extents import bounds_of
from .keypoints import are_marked
from .sample import RASTERS, Sample
from .tables import Key, updated
from .tracing import filled, traced

_NEAR = 2
"""How close to a window's edge a piece ends, in pixels, if that edge has cut it."""


def without_duplicates(
    pieces: Sequence[Sample], windows: Array, frame: Frame, least: float
) -> Sample:
    """The objects of all `pieces` on one canvas, where those with an IoU of `least` are one.

    `windows[i]` is the left, top, right and bottom of the part that `pieces[i]` was found in.
    """
    frames = [frame.sized(*size) for size in (windows[:, 2:] - windows[:, :2]).tolist()]
    onto = [Move(*frame.size, -x, -y, "constant") for x, y in windows[:, :2].tolist()]
    placed = list(map(merging.moved, pieces, frames, onto))
    every = merging.joined(placed[0], placed)
    owners = np.arange(len(placed)).repeat([each.object_count for each in placed])
    bounds, edges = bounds_of(every, *frame.size), windows[owners]
    margins = (bounds - edges) * (1, 1, -1, -1)  # An oriented box may reach past the edge.
    is_cut = ((margins <= _NEAR) & (edges != (0, 0, *frame.size))).any(axis=1)
    # Of an object's pieces, an uncut one stands for it best, and then the largest.
    ranks = np.lexsort((-(bounds[:, 2:] - bounds[:, :2]).prod(axis=1), is_cut)).argsort()
    pairs = sorted(_matches(pieces, frames, windows, least), reverse=True)
    objects = [
        sorted(rows, key=ranks.__getitem__) for rows in _grouped(pairs, owners, every.labels)
    ]
    result = merging.picked(every, np.array([rows[0] for rows in objects], int))
    for row, rows in enumerate(objects):
        if len(rows) > 1:
            _join(result, row, merging.picked(every, np.array(rows)), frame, is_cut[rows[0]])
    return result


def _matches(
    pieces: Sequence[Sample], frames: Sequence[Frame], windows: Array, least: float
) -> Iterator[tuple[float, int, int]]:
    """Pairs of pieces that may be one object: their IoU where the windows overlap, and their rows.

    Rows are counted on through all the windows.
    """
    counts = np.array([each.object_count for each in pieces])
    shapes = list(map(_shapes, pieces, counts.cumsum() - counts))
    for first in np.flatnonzero(counts).tolist():
        low, high = _intersections(windows[first], windows)
        meets = (low <= high).all(axis=1) & (low < high).any(axis=1) & (counts > 0)
        for second in (first + 1 + np.flatnonzero(meets[first + 1 :])).tolist():
            common = np.append(low[second], high[second])
            (a, ours), (b, theirs) = (
                _within(shapes[n], frames[n], common - np.tile(windows[n, :2], 2))
                for n in (first, second)
            )
            overlaps = _overlaps(ours, theirs)
            for i, j in np.argwhere(overlaps >= least).tolist():
                yield overlaps.item(i, j), a.item(i), b.item(j)


def _shapes(piece: Sample, first: int) -> Sample:
    """Only what says where the objects are, with their numbers as labels."""
    changes: dict[Key, object] = {Key("labels"): first + np.arange(piece.object_count)}
    dropped = [*RASTERS, "columns", "min_visibility"]
    if piece.boxes is not None and piece.box_format == "obb":
        changes[Key("polygons")] = [[box] for box in piece.boxes.reshape(-1, 4, 2)]
        dropped += "boxes", "box_format"
    return updated(piece, changes, dropped)


def _within(shapes: Sample, frame: Frame, part: Array) -> tuple[Array, Array]:
    """The numbers of what lies in this part of a window, and its bounds from the part's corner.

    The cut is a little wider, so that slivers stay and windows that only touch can be compared.
    """
    wider = part + np.multiply(_NEAR, (-1, -1, 1, 1))
    left, top, right, bottom = wider.clip(0, frame.size * 2).tolist()
    cut = merging.moved(shapes, frame, Move(right - left, bottom - top, left, top))
    bounds = bounds_of(cut, right - left, bottom - top) + np.tile((left, top) - part[:2], 2)
    return np.asarray(cut.labels), bounds.clip(0, np.tile(part[2:] - part[:2], 2))


def _intersections(first: Array, second: Array) -> tuple[Array, Array]:
    return np.maximum(first, second)[..., :2], np.minimum(first, second)[..., 2:]


def _overlaps(first: Array, second: Array) -> Array:
    """IoU, with a pixel added to each side for the sake of slivers and lone points."""
    low, high = _intersections(first[:, None], second)
    sides = high - low, (first[:, 2:] - first[:, :2])[:, None], second[:, 2:] - second[:, :2]
    shared, ours, theirs = ((each + 1).clip(0).prod(axis=-1) for each in sides)
    return np.asarray(shared / (ours + theirs - shared))


def _grouped(
    pairs: list[tuple[float, int, int]], owners: Array, labels: Array | None
) -> list[list[int]]:
    """Join the best pairs first. Two pieces from one window are always two objects."""
    groups = {row: [row] for row in range(len(owners))}
    for _, a, b in pairs:
        alike = labels is None or np.array_equal(labels[a], labels[b])
        if alike and set(owners[groups[a]].tolist()).isdisjoint(owners[groups[b]].tolist()):
            joined = groups[a] + groups[b]
            groups.update(dict.fromkeys(joined, joined))
    return list({id(rows): rows for rows in groups.values()}.values())


def _join(result: Sample, row: int, pieces: Sample, frame: Frame, is_cut: bool) -> None:
    """Complete one of the objects, in place, from all of its pieces."""
    if result.keypoints is not None and pieces.keypoints is not None:
        points = pieces.keypoints
        first_marked = are_marked(points).argmax(axis=0)[None, ..., None]
        result.keypoints[row] = np.take_along_axis(points, first_marked, 0)[0]
    if not is_cut:
        return
    if result.boxes is not None and pieces.boxes is not None:
        if result.box_format == "obb":
            result.boxes[row] = oriented.around(pieces.boxes[0], pieces.boxes.reshape(-1, 2))
        else:
            corners = to_corners(pieces.boxes, result.box_format, *frame.size)
            around = np.append(corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0))
            result.boxes[row] = from_corners(around[None], result.box_format, *frame.size)[0]
    if result.instance_masks is not None and pieces.instance_masks is not None:
        result.instance_masks[row] = pieces.instance_masks.max(axis=0)
    parts = [outline for outlines in pieces.polygons or () for outline in outlines]
    if result.polygons is not None and parts:
        points = np.concatenate(parts)
        corner = np.floor(points.min(axis=0))
        size = np.ceil(points.max(axis=0) - corner).astype(int)
        shape = filled([part - corner for part in parts], *size)
        if shape.any():
            result.polygons[row] = [(ring + corner).astype(points.dtype) for ring in traced(shape)]
