"""From outlines to pixels and back."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..cpu.kernels.threads import opencv
from .boxes import around_masks


def filled(outlines: Sequence[Array], width: int, height: int) -> Array:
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


def traced(shape: Array) -> list[Array]:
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
