"""The four basic operators and their gradients, on arrays of any dtype. Results are new arrays.

The operators also take torch tensors. Those stay on their device, and autograd follows them.
"""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, contiguous, is_tensor
from .errors import TransformError
from .plan.draws import Draws, hashed

__all__ = [
    "crop",
    "crop_backward",
    "random_crop",
    "random_crop_backward",
    "roll",
    "roll_backward",
    "rot90",
    "rot90_backward",
]

_Integers = int | Sequence[int]


def crop(data: ArrayLike, x: int, y: int, width: int, height: int) -> Any:
    """Cut a window from an HW or HWC image, or from every image of an NHWC batch.

    >>> crop(np.arange(6).reshape(2, 3, 1), x=1, y=0, width=2, height=1).ravel().tolist()
    [1, 2]
    """
    array = _given(data)
    return _copied(array[_window(tuple(array.shape), x, y, width, height)])


def crop_backward(
    grad: ArrayLike, input_shape: Sequence[int], x: int, y: int, width: int, height: int
) -> Array:
    """The gradient of `crop`: `grad` in its window, and zeros elsewhere."""
    shape = _integers("input_shape", input_shape)
    return _placed(grad, shape, _window(shape, x, y, width, height))


def random_crop(data: ArrayLike, shape: Sequence[int], seed: int) -> Any:
    """Cut a window of `shape`, which has one entry for each axis, at a uniform offset.

    >>> random_crop(np.ones((4, 5, 3), np.int8), (2, 2, 3), seed=0).shape
    (2, 2, 3)
    """
    array = _given(data)
    return _copied(array[_random_window(tuple(array.shape), shape, seed)])


def random_crop_backward(grad: ArrayLike, input_shape: Sequence[int], seed: int) -> Array:
    """The gradient of `random_crop` with the same seed."""
    shape = _integers("input_shape", input_shape)
    return _placed(grad, shape, _random_window(shape, np.shape(grad), seed))


def roll(a: ArrayLike, shift: _Integers, axis: _Integers | None = None) -> Any:
    """Send index i to (i + shift) mod n on each axis, or in the flattened array.

    >>> roll([1, 2, 3], 1).tolist()
    [3, 1, 2]
    """
    array = _given(a)
    shifts, library = shifts_by_axis(shift, axis, array.ndim), _library_of(array)
    if axis is None:
        return library.roll(array, shifts[0] % max(math.prod(array.shape), 1))
    steps = [step % max(array.shape[along], 1) for along, step in shifts.items()]
    return contiguous(library.roll(array, steps, tuple(shifts)))


def roll_backward(grad: ArrayLike, shift: _Integers, axis: _Integers | None = None) -> Any:
    """The gradient of `roll`: a roll back."""
    return roll(grad, [-step for step in _integers("shift", shift)], axis)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    """Turn by `k` quarter turns, from the first of `axes` towards the second.

    >>> rot90([[1, 2], [3, 4]]).tolist()
    [[2, 4], [1, 3]]
    """
    array = _given(m)
    turns, plane = _integer("k", k) % 4, turning_plane(axes, array.ndim)
    return _copied(_library_of(array).rot90(array, turns, plane))


def rot90_backward(grad: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    """The gradient of `rot90`: a turn back."""
    return rot90(grad, -_integer("k", k), axes)


def shifts_by_axis(shift: _Integers, axis: _Integers | None, rank: int) -> dict[int, int]:
    """Check the arguments of `roll`. Without an axis, the one shift stands under 0."""
    shifts = _integers("shift", shift)
    axes = (0,) if axis is None else _axes(axis, rank)
    if len(shifts) not in (1, len(axes)) or not axes:
        raise TransformError(
            f"shift={shift} does not fit axis={axis}: give one shift, or one for each axis."
        )
    return dict(zip(axes, shifts * len(axes), strict=False))


def turning_plane(axes: Sequence[int], rank: int) -> tuple[int, int]:
    """Check the `axes` of `rot90`, and count them from the front."""
    plane = _axes(axes, rank)
    if len(plane) != 2:
        raise TransformError(f"axes={axes} is not valid: a turn takes exactly two axes.")
    return plane[0], plane[1]


def _given(data: Any) -> Any:
    return data if is_tensor(data) else np.asarray(data)


def _library_of(array: Any) -> Any:
    return sys.modules["torch"] if is_tensor(array) else np


def _copied(view: Any) -> Any:
    if is_tensor(view):
        return view.clone(memory_format=sys.modules["torch"].contiguous_format)
    return np.array(view, order="C")


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TransformError(f"{name} takes whole numbers, not {value!r}.") from None


def _integers(name: str, values: Any) -> tuple[int, ...]:
    return tuple(_integer(name, value) for value in (values if np.iterable(values) else [values]))


def _axes(axes: _Integers, rank: int) -> tuple[int, ...]:
    given = _integers("axis", axes)
    if not all(-rank <= axis < rank for axis in given):
        raise TransformError(f"axis {axes} is out of range for {rank} axes.")
    if len({axis % rank for axis in given}) < len(given):
        raise TransformError(f"axes {axes} name one axis twice; name each once.")
    return tuple(axis % rank for axis in given)


def _window(shape: tuple[int, ...], x: int, y: int, width: int, height: int) -> tuple[slice, ...]:
    if len(shape) not in (2, 3, 4):
        raise TransformError(f"crop takes HW, HWC or NHWC data, not shape {shape}.")
    x, y, width, height = _integers("A window", (x, y, width, height))
    rows, columns = shape[1:3] if len(shape) == 4 else shape[:2]
    if not (0 <= x < x + width <= columns and 0 <= y < y + height <= rows):
        raise TransformError(
            f"The {width}×{height} window at x={x}, y={y} must be non-empty and lie inside "
            f"the {columns}×{rows} image."
        )
    return (slice(None),) * (len(shape) == 4) + (slice(y, y + height), slice(x, x + width))


def _random_window(whole: tuple[int, ...], shape: Sequence[int], seed: int) -> tuple[slice, ...]:
    sides = _integers("shape", shape)
    fits = all(0 <= side <= length for side, length in zip(sides, whole, strict=False))
    if np.ndim(shape) != 1 or len(sides) != len(whole) or not fits:
        raise TransformError(
            f"shape={shape} does not fit data of shape {whole}: "
            "give one length for each axis, none longer than the axis."
        )
    draws = Draws(hashed(_integer("seed", seed)), 0)
    starts = [draws.integer(0, length - side) for side, length in zip(sides, whole, strict=True)]
    return tuple(slice(start, start + side) for start, side in zip(starts, sides, strict=True))


def _placed(grad: ArrayLike, shape: tuple[int, ...], window: tuple[slice, ...]) -> Array:
    upstream = np.asarray(grad)
    result = np.zeros(shape, upstream.dtype)
    if upstream.shape != np.shape(result[window]):
        raise TransformError(
            f"grad has shape {upstream.shape}, but the crop's result has {result[window].shape}."
        )
    result[window] = upstream
    return result
