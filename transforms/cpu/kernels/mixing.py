"""Pixels that pass from one image to another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import UINT8, Array, working_type
from .compiling import loop
from .layouts import NATIVE, through_floats


def blend(images: Array, out: Array, partners: Array, shares: Array) -> None:
    """Give each image its share of its partner. Both batches are contiguous, in one layout."""
    dtype = images.dtype
    if dtype not in NATIVE:
        return through_floats(blend, images, out, partners, shares)
    work, rows = working_type(dtype), (dtype, 2)
    weights = np.stack([1 - shares, shares], axis=1).astype(work)
    compiled = loop("blend.blend", rows, rows, (partners.dtype, 1), (work, 2), work)
    half = 0.0 if dtype.kind == "f" else 0.5
    compiled(images.reshape(len(out), -1), out.reshape(len(out), -1), partners, weights, half)
    return None


def patch(images: Array, out: Array, partners: Array, corners: Array, planar: bool) -> None:
    """Copy a contiguous batch, seen as NHWC, with one rectangle of each from its partner."""
    unit = images.itemsize * (1 if planar else images.shape[3])

    def planes(batch: Array) -> Array:
        stored = (
            batch.transpose(0, 3, 1, 2)
            if planar
            else batch.reshape(len(batch), 1, batch.shape[1], -1)
        )
        return stored.view(UINT8)

    compiled = loop("blend.patch", (UINT8, 4), (UINT8, 4), (partners.dtype, 1), (corners.dtype, 2))
    compiled(planes(images), planes(out), partners, corners * (unit, 1, unit, 1))


def place(image: Any, canvas: Any, x: int, y: int) -> None:
    """Copy an array or a tensor so that its corner lies at (x, y). What sticks out is lost."""
    left, top = max(x, 0), max(y, 0)
    right = min(x + image.shape[1], canvas.shape[1])
    bottom = min(y + image.shape[0], canvas.shape[0])
    if left < right and top < bottom:
        canvas[top:bottom, left:right] = image[top - y : bottom - y, left - x : right - x]


def fill(canvas: Array, pixel: Array | Sequence[float] | float) -> None:
    """Set every pixel of an HW or HWC image."""
    canvas[0] = pixel
    canvas[1:] = canvas[0]  # Whole rows copy far more quickly than pixels broadcast.


def overlay(image: Array, canvas: Array, region: Array, x: int, y: int) -> None:
    """`place` an HWC image only where the canvas's HW `region`, which it covers, is true."""
    rows, columns = np.flatnonzero(region.any(axis=1)), np.flatnonzero(region.any(axis=0))
    if len(rows):
        top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
        source, window = (
            image[top - y : bottom - y, left - x : right - x],
            np.s_[top:bottom, left:right],
        )
        for plane in range(canvas.shape[2]):
            np.copyto(canvas[window][..., plane], source[..., plane], where=region[window])
