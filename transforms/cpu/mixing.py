"""Carry out a `Mix` on the images of a batch, or on one of their other rasters."""

import numpy as np

from ..arrays import Array, channels_last, in_layout
from ..plan.mixes import Blend, Collage, Mix, Overlay, Patch
from .kernels import mixing
from .kernels.memory import empty


def mixed(
    mix: Mix, images: Array | list[Array], channels_first: bool, scale: int = 1
) -> Array | list[Array]:
    """HWC views of new images. `scale` is their size over that of the ones that `mix` is for."""

    def blank(width: int, height: int) -> Array:
        channels = images[0].shape[2]
        shape = (channels, height, width) if channels_first else (height, width, channels)
        return channels_last(empty((len(images), *shape), images[0].dtype), channels_first)

    if isinstance(mix, Overlay):
        results = [image.copy(order="K") for image in images]
        for result, paste in zip(results, mix.pastes, strict=True):
            if paste:
                (partner, x, y), region = paste
                region = region.repeat(scale, 0).repeat(scale, 1) if scale > 1 else region
                mixing.overlay(images[partner], result, region, x * scale, y * scale)
        return results
    if isinstance(mix, Collage):
        out = blank(mix.width * scale, mix.height * scale)
        for canvas, layout, fill in zip(out, mix.layouts, mix.fills, strict=True):
            mixing.fill(canvas, fill)
            for member, x, y in layout:
                mixing.place(images[member], canvas, x * scale, y * scale)
        return out
    height, width, _ = images[0].shape
    out = blank(width, height)
    if isinstance(images, list) or not in_layout(images, channels_first).flags.c_contiguous:
        images = np.stack(list(images), out=blank(width, height))
    match mix:
        case Blend(partners, shares):
            stored = in_layout(images, channels_first), in_layout(out, channels_first)
            mixing.blend(*stored, partners, shares)
        case Patch(partners, corners):
            mixing.patch(images, out, partners, corners * scale, channels_first)
    return out
