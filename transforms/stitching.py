"""Put what was made of several views of an image, such as a model's results on tiles, together."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, channels_last, in_layout, working_type
from .cpu.kernels.layouts import rounded
from .errors import TransformError
from .labels.inverse import Inverse
from .labels.matching import without_duplicates
from .labels.sample import RASTERS, Sample
from .labels.tables import IMAGE, Key, column_of, table_of, updated
from .plan.effects import geometry_of
from .plan.folding.moves import Window, leading_crops
from .plan.frame import Frame
from .plan.plan import Plan
from .record import Record, as_given


class _View(NamedTuple):
    window: Window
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
    views, back = [_view(plan, count, shared.frame) for plan in plans], Inverse(shared)
    samples = list(results) if all(isinstance(each, Sample) for each in results) else None
    images, image = column_of(samples, IMAGE) if samples else results, None
    if not samples or any(each is not None for each in images):
        found = [
            v.inside._read_result(each, layout, "stitch", not samples)
            for v, each in zip(views, images, strict=True)
        ]
        pieces = (
            Inverse(v.inside._plan).image(each.images[0])
            for v, each in zip(views, found, strict=True)
        )
        whole = back.image(_mean(pieces, views, shared.frame))
        image = as_given(whole, found[0], len(found[0].types[0][0]) == 2)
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
    ones = np.ones((plan.frame.height, plan.frame.width, 1), np.float32) if inside.chain else None
    coverage = None if ones is None else Inverse(inside).image(ones)
    return _View(
        window, Record(inside), None if coverage is None or (coverage > 0.999).all() else coverage
    )


def _labels(samples: list[Sample], views: list[_View], frame: Frame, min_iou: float) -> Sample:
    pieces = [
        Inverse(v.inside._plan).labels(each, None) for v, each in zip(views, samples, strict=True)
    ]
    if len({(tuple(table_of(each, RASTERS)), each.box_format) for each in pieces}) > 1:
        raise TransformError("The Samples differ in their masks, images or box_format. Match them.")
    whole, rasters = pieces[0], {}
    for key, like in table_of(whole, RASTERS).items():
        planar = key.field == "twins" and frame.channels_first and like.ndim == 3
        parts = (channels_last(np.atleast_3d(each), planar) for each in column_of(pieces, key))
        if key.field in ("images", "twins"):
            raster = _mean(parts, views, frame)
        else:
            raster = _most_central(
                parts, views, frame, whole.mask_fill if key == Key("mask") else 0
            )
        rasters[key] = np.ascontiguousarray(
            in_layout(raster, planar) if like.ndim == 3 else raster[..., 0]
        )
    if any(each.has_objects for each in pieces):
        windows = np.array([(x, y, x + width, y + height) for (x, y, width, height), *_ in views])
        whole = without_duplicates(pieces, windows, frame, min_iou)
    return updated(whole, rasters)


def _area(window: Window, scale: int = 1) -> tuple[slice, slice]:
    x, y, width, height = (side * scale for side in window)
    return np.s_[y : y + height, x : x + width]


def _mean(pieces: Iterator[Array], views: list[_View], frame: Frame) -> Array:
    """A running mean, which stays exact where the pieces agree."""
    mean = weights = first = None
    for piece, (window, _, coverage) in zip(pieces, views, strict=True):
        scale = len(piece) // window.height
        if mean is None or weights is None or first is None:
            first, size = piece, (frame.height * scale, frame.width * scale)
            mean, weights = (
                np.zeros((*size, n), working_type(piece.dtype)) for n in (piece.shape[2], 1)
            )
        if (piece.dtype, piece.shape[2]) != (first.dtype, first.shape[2]):
            raise TransformError("The results differ in their channels or dtype. Match them.")
        own, weight = mean[_area(window, scale)], weights[_area(window, scale)]
        share = 1 if coverage is None else coverage.repeat(scale, 0).repeat(scale, 1)
        weight += share
        expected = own if coverage is None else own * share
        change = np.subtract(piece, expected, out=np.zeros_like(own), where=piece != expected)
        own += change / np.maximum(weight, 1e-6)
    assert mean is not None and first is not None
    return rounded(mean >= 0.5 if first.dtype.kind == "b" else mean, first.dtype)


def _most_central(pieces: Iterator[Array], views: list[_View], frame: Frame, fill: float) -> Array:
    raster, margins = None, np.zeros((frame.height, frame.width, 1), np.float32)
    for piece, (window, _, coverage) in zip(pieces, views, strict=True):
        if raster is None:
            raster = np.full((frame.height, frame.width, piece.shape[2]), fill, piece.dtype)
        rows, columns = (np.minimum(np.arange(n) + 1, n - np.arange(n)) for n in piece.shape[:2])
        margin = np.minimum(rows[:, None], columns)[..., None] * (
            1 if coverage is None else coverage > 0.5
        )
        np.copyto(raster[_area(window)], piece, where=margin > margins[_area(window)])
        margins[_area(window)] = np.maximum(margin, margins[_area(window)])
    assert raster is not None
    return raster
