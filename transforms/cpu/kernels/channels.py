"""Rearranging channels."""

from collections.abc import Sequence

import numpy as np

from ...arrays import INT64, Array
from .compiling import loop

_MOST_CHANNELS = 4
_FEWEST_PIXELS = 16
"""The loop works on whole vectors of small pixels. NumPy does as well on the others."""


def pick_channels(
    image: Array, out: Array, order: Sequence[int], more: Array | None = None
) -> None:
    """Fill each channel of `out` from the one that `order` names, counting on through `more`.

    All are contiguous HWC images of one size and dtype.
    """
    counts = image.shape[2], 0 if more is None else more.shape[2], len(order)
    suits = max(counts) <= _MOST_CHANNELS and image.itemsize <= 8
    if not suits or out.shape[0] * out.shape[1] < _FEWEST_PIXELS:
        np.take(image if more is None else np.dstack([image, more]), order, axis=2, out=out)
        return
    bits = np.dtype(f"u{image.itemsize}")
    compiled = loop("channels.pick", *[(bits, 3)] * 3, (INT64, 1), *counts)
    images = (each.view(bits) for each in (image, image if more is None else more, out))
    compiled(*images, np.array(order, INT64), *counts)


def reorder_channels(image: Array, out: Array, *order: int) -> None:
    pick_channels(image, out, order)
