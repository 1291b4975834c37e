"""Rearranging channels."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from .compiling import loop
from .layouts import NATIVE
from .threads import opencv


def pick_channels(image: Array, out: Array, order: Sequence[int]) -> None:
    """Fill each channel of `out` from the channel of `image` that `order` names."""
    if image.dtype in NATIVE and max(image.shape[2], len(order)) <= 128:
        opencv().mixChannels([image], [out], [n for pair in enumerate(order) for n in pair[::-1]])
    else:
        np.take(image, order, axis=2, out=out)


def reorder_channels(image: Array, out: Array, *order: int) -> None:
    """`pick_channels` for contiguous arrays."""
    if len(order) == image.shape[2] == 3 and image.dtype in NATIVE:
        pixels = (image.dtype, 3)
        loop("channels.reorder", pixels, pixels, int, int, int)(image, out, *order)
    else:
        pick_channels(image, out, order)
