"""The shortest way through a pipeline, for an array of a shape and dtype that it has seen before.

Most calls come one image at a time from a data set, so their fixed cost matters.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from ..draw.streams import Streams
from ..kernels.arrays import Array
from ..kernels.memory import empty
from ..kernels.move import move_and_shade
from ..plan.passes import run_passes
from .inputs import Inputs
from .outputs import as_hwc, shown
from .planner import Planner
from .walk import walk

Shortcut: TypeAlias = Callable[[Array, Any, int], Array]
"""Takes the array, the key and the epoch."""

_SMALL_BATCH_BYTES = 1 << 21


def shortcut(
    planner: Planner, streams: Streams, inputs: Inputs, threads: int | None
) -> Shortcut | None:
    """For arrays like the one behind `inputs`, unless that is a large or a random batch."""
    if not (inputs.single or (len(inputs.images) and not planner.is_random)):
        return None
    image, flat, nodes = inputs.images[0], bool(inputs.flat and inputs.flat[0]), planner.nodes
    root = planner.root(image.shape, image.dtype, inputs.channels_first)
    source, checks_white = root.source, bool(planner.complaint(root.source))
    fixed = None if planner.is_random else walk(nodes, root, 0, 0)

    def one(data: Array, key: Any, epoch: int) -> Array:
        if flat or source.channels_first:
            data = data[..., None] if flat else data.transpose(1, 2, 0)
        if checks_white:
            planner.check_white(source, data[None])
        plan = fixed or walk(nodes, root, stream := streams.one(key, epoch), stream)
        result = plan.run(data)
        return result.reshape(shown(result.shape, plan.frame, True)) if flat else result

    if inputs.single or not fixed:
        return one
    frame, passes, count = fixed.frame, fixed.passes, len(inputs.images)
    shape = (count, *frame.shape)

    def batch(data: Array, key: Any, epoch: int) -> Array:
        images, result = as_hwc(data, source), empty(shape, frame.dtype)
        if checks_white:
            planner.check_white(source, images)
        run_passes(passes, images, as_hwc(result, frame))
        return result

    # A large batch is split for threads, or to keep what lies between passes in the cache.
    whole = threads == 1 and len(passes) == 1 and passes[0].kernel is not move_and_shade
    return batch if whole or count * (source.nbytes + frame.nbytes) <= _SMALL_BATCH_BYTES else None
