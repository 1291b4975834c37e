"""Plan a batch from its shapes, and ask for each image only when its turn comes."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array, DType
from ..plan.folding.moves import source_window
from ..plan.passes import run_passes
from .inputs import Inputs
from .outputs import UNSTACKABLE, as_hwc, checked, only

if TYPE_CHECKING:
    from .engine import Engine

Fetch: TypeAlias = Callable[[int, Any], Array | None]


def pull(
    engine: "Engine",
    fetch: Fetch,
    shapes: Sequence[tuple[int, ...]],
    dtype: DType,
    streams: Array,
    out: Array,
) -> None:
    blank = bytes(dtype.itemsize)
    stand_ins = [np.ndarray(shape, dtype, blank, strides=(0, 0, 0)) for shape in shapes]
    planner = engine.planner
    groups = list(planner.groups(Inputs(stand_ins, None, None, False, False, False), streams, 0))
    frame = only([frame for group in groups for frame in group.frames()])
    if frame is None or not out.flags.c_contiguous:
        raise TransformError(UNSTACKABLE)
    targets = as_hwc(checked(out, (len(shapes), *frame.shape), frame.dtype), frame)
    for indices, plan in groups:
        columns = np.broadcast_arrays(indices, *source_window(plan.links, plan.source))
        for row, (index, *window) in enumerate(np.transpose(columns).tolist()):
            if (image := fetch(index, tuple(window))) is None:
                continue
            if image.shape != shapes[index] or image.dtype != dtype:
                raise TransformError(f"Image {index} is not {dtype} {shapes[index]}, as was said.")
            if dtype.kind == "f":
                x, y, width, height = window
                planner.check_white(plan.source, image[None, y : y + height, x : x + width])
            run_passes(plan.passes, image[None], targets[index : index + 1], row)
