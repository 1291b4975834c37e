"""Rearranging channels."""

from collections.abc import Sequence

import numpy as np

from ...arrays import INT64, Array
from .compiling import loop
from .layouts import as_words

_MOST_CHANNELS = 4
_FEWEST_PIXELS = 16
"""One loop works on whole vectors of small pixels, and another value by value."""


def pick_channels(
    image: Array, out: Array, order: Sequence[int], more: Array | None = None
) -> None:
    """Fill each channel of `out` from the one that `order` names, counting on through `more`.

    All are contiguous HWC images of one size and dtype.
    """
    if image.itemsize > 8:
        np.take(image if more is None else np.dstack([image, more]), order, axis=2, out=out)
        return
    bits, picks = as_words(image.dtype), np.array(order, INT64)
    counts = image.shape[2], 0 if more is None else more.shape[2], len(order)
    source, target = image.view(bits), out.view(bits)
    if max(counts) <= _MOST_CHANNELS and out.shape[0] * out.shape[1] >= _FEWEST_PIXELS:
        compiled = loop("channels.pick", (bits, 3), (bits, 3), (bits, 3), (INT64, 1), *counts)
        compiled(source, source if more is None else more.view(bits), target, picks, *counts)
    else:
        source = source if more is None else np.dstack([source, more.view(bits)])
        loop("channels.pick_singly", (bits, 3), (bits, 3), (INT64, 1))(source, target, picks)


def reorder_channels(image: Array, out: Array, *order: int) -> None:
    pick_channels(image, out, order)
