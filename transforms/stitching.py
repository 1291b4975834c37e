"""Put what was made of several views of an image, such as a model's results on tiles, together."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, as_stored, channels_last
from .cpu.kernels.canvas import Piece, mean_of, most_central
from .errors import TransformError
from .labels.inverse import Inverse
from .labels.matching import without_duplicates
from .labels.sample import RASTERS, Sample
from .labels.tables import IMAGE, Key, column_of, table_of, updated
from .labels.twins import enlarged
from .plan.columns import pick
from .plan.effects import geometry_of
from .plan.folding.moves import leading_crops
from .plan.frame import Frame
from .plan.plan import Plan
from .record import Record, as_given


class _View(NamedTuple):
    window: tuple[int, ...]
    """x, y, width and height."""
    inside: Record
    """What was done to the window."""
    coverage: Array | None
    """How much of each of the window's pixels the result shows; None for all of every one."""


def stitch(
    records: Sequence[Record], results: Any, *, layout: str | None = None, min_iou: float = 0.5
) -> Any:
    """One array or `Sample` in the source's frame, from a result for each record of one image.

    Arrays are read as `Record.invert` reads them, and averaged where they overlap. In Samples,
    masks, depth and flow come from the view in which a pixel lies most centrally. Their objects are
    given once: pieces with one label, and an IoU of `min_iou` where their views overlap, are one.

    >>> from gluonaug import transforms as T
    >>> sample = T.Sample(np.ones((8, 20)), boxes=[[2, 1, 18, 5]])
    >>> tiles, records = T.Tile(8, overlap=0.25).record(sample)
    >>> len(tiles), stitch(records, tiles).boxes.tolist()
    (3, [[2.0, 1.0, 18.0, 5.0]])
    """
    is_listed = isinstance(records, Sequence) and all(isinstance(each, Record) for each in records)
    if not is_listed or not records or len({each._plan.source.size for each in records}) > 1:
        raise TransformError("stitch takes the list of records of one image, and their results.")
    if len(results) != len(records):
        raise TransformError(f"There are {len(records)} records, but {len(results)} results.")
    # The steps that all share are undone once, so that each view costs only its own pixels.
    plans, count = [record._plan for record in records], 0
    for first, *others in zip(*(plan.steps for plan in plans), strict=False):
        if any(other[:2] != first[:2] for other in others):
            break
        count += 1
    shared = records[0].head(count)._plan
    views = [_view(plan, count, shared.frame) for plan in plans]
    samples = list(results) if all(isinstance(each, Sample) for each in results) else None
    images, image = column_of(samples, IMAGE) if samples else results, None
    if not samples or any(each is not None for each in images):
        read = [
            view.inside._read_result(each, layout, "stitch", not samples)
            for view, each in zip(views, images, strict=True)
        ]
        parts = (_undone(v.inside._plan, r.images[0]) for v, r in zip(views, read, strict=True))
        whole = _undone(shared, _joined(IMAGE, parts, views, shared.frame))
        image = as_given(whole, read[0], len(read[0].types[0][0]) == 2)
    if not samples:
        return image
    frame = shared.frame._replace(channels_first=plans[0].frame.channels_first)
    labels = _labels(samples, views, frame, min_iou)
    return Inverse(shared.with_passes(shared.source, frame, [])).labels(labels, image)


def _view(plan: Plan, first: int, frame: Frame) -> _View:
    """A plan from the step at `first` on, as a window and what was done to that."""
    geometry = geometry_of((p for p in plan.chain if p.position >= first), "cannot be undone")
    crops, window = leading_crops(geometry, frame)
    inside = Plan.of(frame.sized(window.width, window.height), geometry[crops:], plan.fuse)
    inside.steps, inside.frame = plan.steps, plan.frame
    coverage = None
    if inside.chain:
        shown = Inverse(inside).image(np.ones((*plan.frame.size[::-1], 1), np.float32))[..., 0]
        coverage = None if (shown > 0.999).all() else shown
    return _View(pick(tuple(window), 0), Record(inside), coverage)


def _undone(plan: Plan, image: Array) -> Array:
    """The image itself if there is nothing to undo, which saves copying a whole picture."""
    inverse = Inverse(plan)
    return inverse.image(image) if plan.geometry or image.shape[1::-1] != plan.frame.size else image


def _labels(samples: list[Sample], views: list[_View], frame: Frame, min_iou: float) -> Sample:
    pieces = [Inverse(v.inside._plan).labels(s, None) for v, s in zip(views, samples, strict=True)]
    if len({(tuple(table_of(each, RASTERS)), each.box_format) for each in pieces}) > 1:
        raise TransformError("The Samples differ in their masks, images or box_format. Match them.")
    whole, rasters = pieces[0], {}
    for key, like in table_of(whole, RASTERS).items():
        planar = key.field == "twins" and frame.channels_first and like.ndim == 3
        parts = (channels_last(np.atleast_3d(each), planar) for each in column_of(pieces, key))
        fill = whole.mask_fill if key.field == "mask" else None
        raster = _joined(key, parts, views, frame, fill or 0)
        rasters[key] = np.ascontiguousarray(as_stored(raster, planar, like.ndim == 2))
    if any(each.has_objects for each in pieces):
        windows = np.array([(x, y, x + width, y + height) for (x, y, width, height), *_ in views])
        whole = without_duplicates(pieces, windows, frame, min_iou)
    return updated(whole, rasters)


def _joined(
    key: Key, parts: Iterator[Array], views: list[_View], frame: Frame, fill: float = 0
) -> Array:
    """One HWC raster from a part for each view's window. A twin's parts may be larger."""
    first = next(parts)
    scale = len(first) // views[0].window[3]

    def piece(part: Array, view: _View) -> Piece:
        (x, y, _, height), _, coverage = view
        if (part.dtype, part.shape[2], len(part)) != (first.dtype, first.shape[2], height * scale):
            raise TransformError("The results differ in their channels or dtype. Match them.")
        coverage = None if coverage is None else coverage.repeat(scale, 0).repeat(scale, 1)
        return Piece(part, x * scale, y * scale, coverage)

    pieces, size = map(piece, chain([first], parts), views), enlarged(frame, scale).size
    if key.field in ("image", "images", "twins"):
        return mean_of(pieces, first, *size)
    return most_central(pieces, first, *size, fill)
