"""Further images go through the image's own geometric effects and kernels."""

from collections.abc import Sequence

import numpy as np

from ..kernels.arrays import Array
from ..kernels.memory import empty
from ..plan.effects import Displace, Link, Move, Warp
from ..plan.folding import passes_of
from ..plan.frame import Frame, usual_level
from ..plan.passes import run_passes
from .masks import MaskPasses


def moved_image(image: Array, links: Sequence[Link], fuse: bool = True) -> Array:
    """An HW or HWC image, interpolated as the steps say.

    A step's fill is used if it was given for pixels of this kind. Otherwise the fill is 0.
    """
    if image.dtype.kind == "b" or not links:
        return MaskPasses(links, fuse, np.atleast_3d(image).shape[2], image.dtype).one(image)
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
    out = empty((1, own[-1].after.height, own[-1].after.width, frame.channels), frame.dtype)
    run_passes(passes_of(own, 1, fuse), images, out)
    return out.reshape(out.shape[1 : 1 + image.ndim])
