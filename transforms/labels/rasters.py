"""Masks and further images go through the image's own geometric effects and kernels."""

from collections.abc import Sequence

import numpy as np

from ..kernels.arrays import Array
from ..kernels.memory import empty
from ..plan.effects import Displace, Link, Move, Resample, Warp
from ..plan.folding import passes_of
from ..plan.frame import Frame, usual_level
from ..plan.passes import run_passes


def moved_masks(masks: Array, links: Sequence[Link], fill: float = 0) -> Array:
    """NHWC values, each taken from the nearest pixel centre."""
    channels, dtype = masks.shape[3], masks.dtype
    pixel = (fill,) * channels
    own = []
    for effect, before, after, *_ in links:
        if isinstance(effect, Move):
            effect = Move(*effect[:5], pixel, *effect[6:])
        elif isinstance(effect, Resample):
            effect = Resample(effect.width, effect.height, "nearest")
        else:
            assert isinstance(effect, Warp | Displace)
            effect = effect._replace(interpolation="nearest", fill=pixel)
        start = Frame(before.width, before.height, channels, dtype, None)
        own.append(Link(effect, start, start.sized(after.width, after.height), None))
    return _run(masks, own, fuse=True)


def moved_mask(mask: Array, links: Sequence[Link], fill: float = 0) -> Array:
    """The same for one HW or HWC mask."""
    return _like(mask, moved_masks(np.atleast_3d(mask)[None], links, fill))


def moved_image(image: Array, links: Sequence[Link], fuse: bool = True) -> Array:
    """An HW or HWC image, interpolated as the steps say.

    A step's fill is used if it was given for pixels of this kind. Otherwise the fill is 0.
    """
    if image.dtype.kind == "b" or not links:
        return moved_mask(image, links)
    images = np.atleast_3d(image.astype(image.dtype.newbyteorder("="), copy=False))[None]
    kind = (images.shape[3], images.dtype)
    frame = Frame(0, 0, *kind, usual_level(images.dtype))
    if links[0].before[2:4] == kind:
        frame = links[0].before
    own = []
    for effect, before, after, step, position in links:
        if isinstance(effect, Move | Warp | Displace) and before[2:4] != kind:
            effect = effect._replace(fill=(0,) * frame.channels)
        own.append(Link(effect, frame.sized(*before[:2]), frame.sized(*after[:2]), step, position))
    return _like(image, _run(images, own, fuse))


def _run(images: Array, links: Sequence[Link], fuse: bool) -> Array:
    if not links:
        return images.copy()
    width, height, channels, dtype, *_ = links[-1].after
    out = empty((len(images), height, width, channels), dtype)
    if len(images):
        run_passes(passes_of(links, 1, fuse), images, out)
    return out


def _like(original: Array, batch: Array) -> Array:
    return batch.reshape(batch.shape[1 : 1 + original.ndim])
