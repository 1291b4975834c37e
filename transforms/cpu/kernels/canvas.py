"""Put one image together from overlapping pieces."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...arrays import FLOAT32, Array, channels_last, in_layout, working_type
from .cast import cast
from .compiling import loop
from .layouts import NATIVE


class Piece(NamedTuple):
    image: Array
    """HWC, with its corner at (x, y)."""
    x: int
    y: int
    coverage: Array | None
    """HW: how much of each pixel is picture and not fill. None for all of every one."""

    @property
    def area(self) -> tuple[slice, slice]:
        height, width, _ = self.image.shape
        return np.s_[self.y : self.y + height, self.x : self.x + width]


def mean_of(pieces: Iterable[Piece], like: Array, width: int, height: int) -> Array:
    """The mean where pieces overlap, and 0 where there is none. It is stored as `like` is."""
    work, channels, planar = working_type(like.dtype), like.shape[2], not like[0].flags.contiguous
    shape = (channels, height, width) if planar else (height, width, channels)
    mean, weights = channels_last(np.zeros(shape, work), planar), np.zeros((height, width), FLOAT32)
    given = like.dtype if like.dtype in NATIVE else work
    add = loop("mean.add_to_mean", (work, 3), (FLOAT32, 2), (given, 3), (FLOAT32, 2))
    for piece in pieces:
        ones = np.broadcast_to(FLOAT32.type(1), piece.image.shape[:2])
        shares = ones if piece.coverage is None else piece.coverage
        add(mean[piece.area], weights[piece.area], piece.image.astype(given, copy=False), shares)
    if like.dtype == work:
        return mean
    stored, result = in_layout(mean, planar), np.empty(shape, like.dtype)
    cast(stored if like.dtype.kind == "f" else np.rint(stored, out=stored), result, False)
    return channels_last(result, planar)


def most_central(
    pieces: Iterable[Piece], like: Array, width: int, height: int, fill: float
) -> Array:
    """Each pixel from the piece in which it lies furthest from an edge."""
    result = np.full((height, width, like.shape[2]), fill, like.dtype)
    margins = np.zeros((height, width), np.int32)
    for piece in pieces:
        steps = (np.arange(1, side + 1, dtype=np.int32) for side in piece.image.shape[:2])
        margin = np.minimum.outer(*(np.minimum(each, each[::-1]) for each in steps))
        if piece.coverage is not None:
            margin *= piece.coverage > 0.5
        best = margins[piece.area]
        np.copyto(result[piece.area], piece.image, where=(margin > best)[..., None])
        np.maximum(best, margin, out=best)
    return result
