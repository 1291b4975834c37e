"""The dense map of a `Displace`: for each output pixel, the input column and row that it shows."""

from collections.abc import Callable

import numpy as np

from ..arrays import FLOAT32, Array
from ..plan import operations
from ..plan.columns import Column
from ..plan.effects import Displace
from .kernels import distortions

Maps = tuple[Array, Array]

_FIELDS: dict[type, Callable[..., Maps]] = {
    operations.Elastic: distortions.elastic,
    operations.GridStretch: distortions.grid,
    operations.Lens: distortions.lens,
}


def field_function(effect: Displace) -> tuple[Callable[..., Maps], tuple[Column, ...]]:
    """`function(width, height, *arguments)`, and the columns that are its arguments."""
    field, scale = effect.field, effect.scale
    if isinstance(field, operations.Field):
        function, arguments = _FIELDS[type(field)], field.arguments
    else:
        function, arguments = field, effect.arguments

    def enlarged(width: int, height: int, *row: object) -> Maps:
        x, y = function(width // scale, height // scale, *row)
        return _enlarged(x, scale), _enlarged(y.T, scale).T

    return function if scale == 1 else enlarged, arguments


def _enlarged(columns: Array, scale: int) -> Array:
    """A map of columns on a finer grid. The shifts are interpolated, so edges keep theirs."""
    shifts = (columns - np.arange(columns.shape[1], dtype=FLOAT32)) * scale
    for _ in range(2):
        length = len(shifts)
        places = ((np.arange(length * scale) + 0.5) / scale - 0.5).clip(0, length - 1)
        below, share = places.astype(int), (places % 1).astype(FLOAT32)[:, None]
        above = np.minimum(below + 1, length - 1)
        shifts = (shifts[below] * (1 - share) + shifts[above] * share).T
    result: Array = shifts + np.arange(shifts.shape[1], dtype=FLOAT32)
    return result
