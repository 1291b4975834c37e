"""Take a sample's labels along the links that its image took."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..kernels.boxes import carry_boxes
from ..plan.effects import Displace, Filter, Link, Move, Resample, Warp
from ..plan.plan import Plan
from .boxes import from_corners, to_corners
from .journey import Journey, journey_of
from .keypoints import Keypoints
from .objects import Objects, Pieces
from .rasters import moved_image
from .routes import field_of, with_field
from .sample import Sample, unchecked


def follow(sample: Sample, plan: Plan, image: Any) -> Sample:
    """The finished `image`, with new labels to match. `plan` is that of this one sample."""
    links = geometric(plan.links, "labels cannot follow") if sample.has_geometry else []
    return carried(sample, image, journey_of(sample, links, plan.source[:2], plan.fuse))


def carried(sample: Sample, image: Any, journey: Journey) -> Sample:
    """Take masks and further images along the journey's links, and objects along its routes."""
    changes: dict[str, Any] = {"image": image, "images": {}, "columns": {}}
    if sample.mask is not None:
        assert journey.mask
        _require_size("mask", sample.mask.shape, journey)
        changes["mask"] = journey.mask.one(sample.mask)
    for name, further in sample.images.items():
        _require_size(f"images[{name!r}]", further.shape, journey)
        changes["images"][name] = moved_image(further, journey.links, journey.fuse)
    rows = _follow_objects(sample, journey, changes) if journey.routes else None
    if sample.labels is not None:
        changes["labels"] = _taken(sample.labels, rows)
    for name, column in sample.columns.items():
        changes["columns"][name] = _taken(column, rows)
    return unchecked(sample, changes)


def geometric(links: Sequence[Link], refusal: str) -> list[Link]:
    """The links that move pixels, with any dense field worked out."""
    found = []
    for link in links:
        effect = link.effect
        if isinstance(effect, (Move, Resample, Warp)):
            found.append(link)
        elif isinstance(effect, Displace):
            found.append(with_field(link, *field_of(link)))
        elif scrambles(link):
            raise TransformError(
                f"{link.step!r} moves pixels in a way that {refusal}. Leave that step out."
            )
    return found


def scrambles(link: Link) -> bool:
    """Whether the link moves pixels without saying where to."""
    effect = link.effect
    return isinstance(effect, Filter) and (effect.scrambles or link.before[:2] != link.after[:2])


def _require_size(name: str, shape: tuple[int, ...], journey: Journey) -> None:
    width, height = journey.size
    if shape[0] != height or shape[1] != width:
        channels_first = shape[1:] == (height, width)
        remedy = "Put its channels last." if channels_first else "Give them the same size."
        raise TransformError(
            f"{name} is {shape[1]} wide and {shape[0]} high, but the image is {width} wide "
            f"and {height} high. {remedy}"
        )


def _taken(column: Array, rows: Array | None) -> Array:
    return column.copy() if rows is None else column.take(rows, 0)


def _follow_objects(sample: Sample, journey: Journey, changes: dict[str, Any]) -> Array:
    """Put the objects' new geometry into `changes`. Returns the source row of each result."""
    boxes, keypoints = sample.boxes, None
    if sample.keypoints is not None:
        keypoints = Keypoints(sample.keypoints, journey.courses, sample.flip_pairs)
    only_boxes = sample.polygons is None and sample.instance_masks is None
    if boxes is not None and only_boxes and sample.box_fit == "corners" and journey.tables:
        corners = to_corners(boxes, sample.box_format, *journey.size)
        corners, rows, taken = carry_boxes(corners, *journey.tables, sample.min_visibility)
        shapeless: Array = np.zeros(len(rows) if keypoints else 0, bool)
    else:
        corners, rows, taken, shapeless = _follow_shapes(sample, journey, keypoints, changes)
    if keypoints:
        changes["keypoints"] = keypoints.of(taken, rows, shapeless)
    if boxes is not None:
        corners = from_corners(corners, sample.box_format, *journey.final_size)
        changes["boxes"] = corners.astype(boxes.dtype, copy=False)
    return rows


def _follow_shapes(
    sample: Sample, journey: Journey, keypoints: Keypoints | None, changes: dict[str, Any]
) -> tuple[Array, ...]:
    """Put polygons and instance masks into `changes`.

    Returns each piece's corners, source row and route, and whether its object has no shape.
    """
    if sample.instance_masks is not None and len(sample.instance_masks):
        _require_size("instance_masks", sample.instance_masks.shape[1:], journey)
    objects = Objects(sample, *journey.size, journey.fuse)
    found = list(map(objects.along, journey.routes, journey.courses))
    pieces = found[0] if len(found) == 1 else _joined(found)
    taken = np.arange(len(found)).repeat([len(each.rows) for each in found])
    if len(found) > 1 or not objects.shaped.all():
        # An object without a shape is never split: its points say where it goes.
        best = keypoints.best_routes() if keypoints else np.zeros(len(objects.shaped), int)
        wanted = taken == best[pieces.rows]
        if keypoints:
            wanted &= keypoints.in_view()[pieces.rows]
        order = np.lexsort((-pieces.shares.round(6), pieces.rows))
        order = order[(wanted | objects.shaped[pieces.rows])[order]]
        pieces, taken = _picked(pieces, order), taken[order]
    if sample.polygons is not None:
        changes["polygons"] = pieces.polygons
    if pieces.masks is not None:
        width, height = journey.final_size
        changes["instance_masks"] = pieces.masks.reshape(len(pieces.rows), height, width)
    return pieces.corners, pieces.rows, taken, ~objects.shaped[pieces.rows]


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
