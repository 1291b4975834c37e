"""Pad arrays and Samples at their far ends, so that those of different sizes can be stacked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..arrays import Array
from ..cpu.kernels.memory import empty
from ..errors import TransformError
from .sample import RASTERS, Sample
from .tables import Key, table_of, updated

_OBJECT_MASKS = Key("instance_masks")


def fill_corner(target: Array, part: Array, fill: Any = 0) -> Array:
    """Put `part` at the start of each axis, and `fill` everywhere else.

    >>> import numpy as np
    >>> fill_corner(np.empty((2, 3), int), np.ones((1, 2), int)).tolist()
    [[1, 1, 0], [0, 0, 0]]
    """
    inside = tuple(map(slice, part.shape))
    target[inside] = part
    for axis, length in enumerate(part.shape):
        target[(*inside[:axis], slice(length, None))] = fill
    return target


def padded_samples(samples: Sequence[Sample]) -> list[Sample]:
    """Bring each kind of raster to its largest size. Objects stay where they are."""
    tables = [table_of(sample, (*RASTERS, _OBJECT_MASKS.field)) for sample in samples]
    shapes = defaultdict(list)
    for table in tables:
        for key, raster in table.items():
            shapes[key].append(raster.shape)
    largest = {key: tuple(map(max, zip(*each, strict=False))) for key, each in shapes.items()}

    def padded(sample: Sample, key: Key, raster: Array) -> Array:
        shape = (len(raster), *largest[key][1:]) if key == _OBJECT_MASKS else largest[key]
        if raster.shape == shape or raster.ndim != len(shape):
            return raster
        if (fill := sample.mask_fill if key.field == "mask" else 0) is None:
            raise TransformError(
                "Padding adds a border, and 0 may be a class in these masks. Say what a border is "
                "with mask_fill=: the value that your loss ignores, often 255."
            )
        return fill_corner(empty(shape, raster.dtype), raster, fill)

    return [
        updated(sample, {key: padded(sample, key, raster) for key, raster in table.items()})
        for sample, table in zip(samples, tables, strict=True)
    ]
