"""Take a sample's labels along the links that its image took."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..plan.effects import Displace, Filter, Link, Move, Resample, Warp
from ..plan.frame import Frame
from ..plan.plan import Plan
from .boxes import from_corners
from .course import Course
from .keypoints import Keypoints
from .objects import Objects, Pieces
from .rasters import moved_image, moved_mask
from .routes import Route, field_of, routes_of, with_field
from .sample import Sample, unchecked

_Size = tuple[int, int]


def follow(sample: Sample, plan: Plan, image: Any) -> Sample:
    """The finished `image`, with new labels to match. `plan` is that of this one sample."""
    links = geometric(plan.links, "labels cannot follow") if sample.has_geometry else []
    routes = routes_of(links) if sample.has_objects else []
    return carried(sample, image, plan.source, links, routes, plan.fuse)


def carried(
    sample: Sample,
    image: Any,
    source: Frame,
    links: Sequence[Link],
    routes: Sequence[Route],
    fuse: bool,
) -> Sample:
    """Take masks and further images along geometric `links`, and objects along their routes."""
    changes: dict[str, Any] = {"image": image}
    size, rows = source[:2], None
    _require_size(sample, size)
    if sample.mask is not None:
        changes["mask"] = moved_mask(sample.mask, links, sample.mask_fill)
    changes["images"] = {k: moved_image(v, links, fuse) for k, v in sample.images.items()}
    if sample.has_objects:
        rows = _follow_objects(sample, routes, size, changes)
    if sample.labels is not None:
        changes["labels"] = _taken(sample.labels, rows)
    changes["columns"] = {name: _taken(column, rows) for name, column in sample.columns.items()}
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


def _require_size(sample: Sample, size: _Size) -> None:
    shapes = {f"images[{name!r}]": image.shape[:2] for name, image in sample.images.items()}
    if sample.mask is not None:
        shapes["mask"] = sample.mask.shape[:2]
    if sample.instance_masks is not None and len(sample.instance_masks):
        shapes["instance_masks"] = sample.instance_masks.shape[1:]
    for name, (height, width) in shapes.items():
        if (width, height) != size:
            raise TransformError(
                f"{name} is {width} wide and {height} high, but the image is {size[0]} wide "
                f"and {size[1]} high. Give them the same size."
            )


def _taken(column: Array, rows: Array | None) -> Array:
    return column.copy() if rows is None else column.take(rows, 0)


def _follow_objects(
    sample: Sample, routes: Sequence[Route], size: _Size, changes: dict[str, Any]
) -> Array:
    """Put the objects' new geometry into `changes`. Returns the source row of each result."""
    width, height = routes[0][-1].after[:2] if routes[0] else size
    objects = Objects(sample, *size)
    courses = [Course(route, *size) for route in routes]
    found = [objects.along(route, course) for route, course in zip(routes, courses, strict=True)]
    pieces = found[0] if len(found) == 1 else _joined(found)
    taken = np.arange(len(found)).repeat([len(each.rows) for each in found])
    keypoints = None
    if sample.keypoints is not None:
        keypoints = Keypoints(sample.keypoints, courses, sample.flip_pairs)
    if len(found) > 1 or not objects.shaped.all():
        # An object without a shape is never split: its points say where it goes.
        best = keypoints.best_routes() if keypoints else np.zeros(len(objects.shaped), int)
        wanted = taken == best[pieces.rows]
        if keypoints:
            wanted &= keypoints.in_view()[pieces.rows]
        order = np.lexsort((-pieces.shares.round(6), pieces.rows))
        order = order[(wanted | objects.shaped[pieces.rows])[order]]
        pieces, taken = _picked(pieces, order), taken[order]
    if keypoints:
        changes["keypoints"] = keypoints.of(taken, pieces.rows, ~objects.shaped[pieces.rows])
    if sample.boxes is not None:
        boxes = from_corners(pieces.corners, sample.box_format, width, height)
        changes["boxes"] = boxes.astype(sample.boxes.dtype, copy=False)
    if sample.polygons is not None:
        changes["polygons"] = pieces.polygons
    if pieces.masks is not None:
        changes["instance_masks"] = pieces.masks.reshape(len(pieces.rows), height, width)
    return pieces.rows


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
