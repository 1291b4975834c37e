"""The labels of a picture that is put together from several samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..kernels.threads import opencv
from ..plan.effects import Move, linked
from ..plan.frame import Frame
from ..plan.plan import Plan
from .boxes import around_masks, from_corners, to_corners
from .follow import follow
from .sample import Sample, unchecked

_ROWS = ("boxes", "labels", "keypoints", "instance_masks")


def count_of(sample: Sample) -> int:
    """The number of objects."""
    given = (sample.boxes, sample.keypoints, sample.instance_masks, sample.polygons)
    return next((len(rows) for rows in given if rows is not None), 0)


def rasters_of(sample: Sample) -> dict[str | None, Array]:
    """The further images by name, and the mask under None."""
    rasters: dict[str | None, Array] = {} if sample.mask is None else {None: sample.mask}
    rasters.update(sample.images.items())
    return rasters


def with_rasters(sample: Sample, rasters: dict[str | None, Array]) -> Sample:
    images = {name: image for name, image in rasters.items() if name is not None}
    return unchecked(sample, {"mask": rasters.get(None), "images": images})


def require_alike(samples: Sequence[Sample]) -> None:
    """Refuse samples whose labels could not stand side by side."""
    kinds = [
        {
            "box_format": sample.box_format,
            "masks and images": {k: (v.shape[2:], v.dtype) for k, v in rasters_of(sample).items()},
        }
        for sample in samples
    ]
    for index, kind in enumerate(kinds):
        for name in kind:
            if kind[name] != kinds[0][name]:
                raise TransformError(f"Samples 0 and {index} differ in their {name}. Match them.")


def moved(sample: Sample, frame: Frame, *moves: Move) -> Sample:
    """The objects of an HWC sample after whole-pixel moves. Masks and images are left out."""
    plan = Plan(frame.sized(*sample.image.shape[1::-1]))
    plan = plan.extended(None, {}, linked(list(moves), plan.frame))
    return follow(with_rasters(sample, {}), plan, None)


def picked(sample: Sample, rows: Array) -> Sample:
    """Some of the objects."""
    changes: dict[str, Any] = {
        name: values[rows] for name in _ROWS if (values := getattr(sample, name)) is not None
    }
    changes["columns"] = {name: column[rows] for name, column in sample.columns.items()}
    if sample.polygons is not None:
        changes["polygons"] = [[part.copy() for part in sample.polygons[row]] for row in rows]
    return unchecked(sample, changes)


def joined(samples: Sequence[Sample]) -> Sample:
    """The first sample, with the objects of all. They lie on the same canvas."""
    first, parts = samples[0], [sample for sample in samples if count_of(sample)]
    if not parts:
        return first
    counts = [count_of(part) for part in parts]
    changes: dict[str, Any] = {
        name: _joined(name, [getattr(part, name) for part in parts], counts) for name in _ROWS
    }
    changes["columns"] = {
        name: _joined(f"columns[{name!r}]", [part.columns.get(name) for part in parts], counts)
        for name in dict.fromkeys(name for part in parts for name in part.columns)
    }
    changes["polygons"] = None
    if any(part.polygons is not None for part in parts):
        changes["polygons"] = [
            [outline.copy() for outline in outlines]
            for part, count in zip(parts, counts, strict=True)
            for outlines in part.polygons or [[]] * count
        ]
    return unchecked(first, changes)


def _joined(name: str, values: list[Any], counts: list[int]) -> Array | None:
    given = [value for value in values if value is not None]
    if not given:
        return None
    like = given[0]
    # Zeros stand for no mask, and for keypoints that nobody marked.
    optional = name == "instance_masks" or (name == "keypoints" and like.shape[-1] == 3)
    if (len(given) < len(values) and not optional) or len({v.shape[1:] for v in given}) > 1:
        raise TransformError(f"the samples' objects differ in their {name}. Give them all alike.")
    return np.concatenate(
        [
            np.zeros((count, *like.shape[1:]), like.dtype) if value is None else value
            for value, count in zip(values, counts, strict=True)
        ]
    )


def silhouette(sample: Sample, row: int, width: int, height: int) -> Array:
    """The pixels of one object: those of its polygon, else its mask, else its box."""
    if sample.polygons and sample.polygons[row]:
        return _filled(sample.polygons[row], width, height)
    if sample.instance_masks is not None and sample.instance_masks[row].any():
        shape: Array = sample.instance_masks[row] != 0
        return shape
    shape = np.zeros((height, width), bool)
    if sample.boxes is not None:
        corners = to_corners(sample.boxes[row : row + 1], sample.box_format, width, height)[0]
        left, top, right, bottom = np.ceil(corners - 0.5).clip(0).astype(int)
        shape[top:bottom, left:right] = True
    return shape


def covered(sample: Sample, region: Array) -> Sample:
    """The objects as they show once something hides the pixels of the HW `region`."""
    (height, width), count = region.shape, count_of(sample)
    if not count or not region.any():
        return sample
    sample, kept = picked(sample, np.arange(count)), np.ones(count, bool)
    hidden = None if sample.keypoints is None else _hide(sample.keypoints, region)
    for row in range(count):
        whole = silhouette(sample, row, width, height)
        area, left = np.count_nonzero(whole), np.count_nonzero(rest := whole > region)
        if not area:
            kept[row] = hidden is None or not hidden[row]
        elif left < max(sample.min_visibility * area, 1):
            kept[row] = False
        elif left < area:
            if sample.boxes is not None:
                before, after = around_masks(np.stack([whole, rest]))
                _shrink(sample, row, before, after, width, height)
            if sample.polygons and (parts := sample.polygons[row]):
                sample.polygons[row] = [each.astype(parts[0].dtype) for each in _outlines(rest)]
    if sample.instance_masks is not None:
        np.copyto(sample.instance_masks, False, where=region)
    return sample if kept.all() else picked(sample, np.flatnonzero(kept))


def _shrink(sample: Sample, row: int, before: Array, after: Array, width: int, height: int) -> None:
    """Move only those edges of a box that lost their pixels."""
    assert sample.boxes is not None
    corners = to_corners(sample.boxes[row : row + 1], sample.box_format, width, height)
    corners = np.where(
        before == after, corners, after.clip(corners[0, [0, 1] * 2], corners[0, [2, 3] * 2])
    )
    sample.boxes[row] = from_corners(corners, sample.box_format, width, height)[0]


def _hide(keypoints: Array, region: Array) -> Array:
    """Mark the points under `region` in place. Returns which objects lost their last one."""
    points = keypoints if keypoints.ndim == 3 else keypoints[:, None]
    x, y = points[..., 0], points[..., 1]
    shown = (x >= 0) & (x < region.shape[1]) & (y >= 0) & (y < region.shape[0])
    if points.shape[2] == 3:
        shown &= points[..., 2] > 0
    under = shown.copy()
    under[shown] = region[y[shown].astype(int), x[shown].astype(int)]
    if points.shape[2] == 3:
        points[under, 2] = 0
    else:
        points[under] = np.nan
    lost: Array = under.any(axis=1) & (under == shown).all(axis=1)
    return lost


def _filled(outlines: Sequence[Array], width: int, height: int) -> Array:
    """The pixels whose centres lie inside. OpenCV would add every pixel that an edge touches."""
    shape = np.zeros((height, width), bool)
    for outline in outlines:
        low, high = outline.min(axis=0), outline.max(axis=0) + 1
        left, top, right, bottom = np.clip([*low, *high], 0, [width, height] * 2).astype(int)
        (x0, y0), (x1, y1) = outline.T, np.roll(outline, -1, axis=0).T
        centres = np.arange(top, bottom)[:, None] + 0.5
        rows, edges = np.nonzero((y0 <= centres) != (y1 <= centres))
        along = (centres[rows, 0] - y0[edges]) / (y1 - y0)[edges]
        columns = np.ceil(x0[edges] + along * (x1 - x0)[edges] - 0.5).clip(left, right) - left
        crossings = np.zeros((bottom - top, right - left + 1), bool)
        np.logical_xor.at(crossings, (rows, columns.astype(int)), True)
        shape[top:bottom, left:right] |= np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return shape


def _outlines(shape: Array) -> list[Array]:
    """Outlines along the pixels' edges. A hole is joined to its outline by a cut of no width."""
    cv2 = opencv()
    left, top, right, bottom = around_masks(shape[None])[0].astype(int)
    # OpenCV follows pixel centres, which at twice the size round to the corners.
    doubled = shape[top:bottom, left:right].repeat(2, 0).repeat(2, 1).view(np.uint8)
    contours, family = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (left, top) for contour in contours]
    parents = family[0, :, 3].tolist()
    for hole, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            ring = rings[parent]
            near = int(np.square(ring - hole[0]).sum(axis=1).argmin())
            rings[parent] = np.concatenate([ring[: near + 1], hole, hole[:1], ring[near:]])
    return [ring for ring, parent in zip(rings, parents, strict=True) if parent < 0]
