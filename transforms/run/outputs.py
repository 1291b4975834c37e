"""Put results into the form that the caller expects."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array, DType
from ..kernels.memory import empty
from ..labels import Sample
from ..plan.frame import Frame
from .inputs import Inputs

UNSTACKABLE = (
    "The results can differ in shape or type, so they do not fit into one array. "
    "Pass a list and no `out`, or end with a step that fixes the size."
)


def only(frames: Sequence[Frame]) -> Frame | None:
    """One of the frames, if all give the same shape and type."""
    kinds = {(frame.shape, frame.dtype, frame.channels_first) for frame in frames}
    return frames[0] if len(kinds) == 1 else None


def shown(shape: tuple[int, ...], frame: Frame, flat: bool) -> tuple[int, ...]:
    """An image that came without a channel axis goes back without one, if it can."""
    return shape[:2] if flat and frame.channels == 1 and not frame.channels_first else shape


def as_hwc(result: Array, frame: Frame) -> Array:
    return result.swapaxes(-3, -1).swapaxes(-3, -2) if frame.channels_first else result


def checked(out: Any, shape: tuple[int, ...], dtype: DType) -> Array:
    if not isinstance(out, np.ndarray) or not out.flags.writeable:
        raise TransformError("`out` must be a writable NumPy array.")
    if out.shape != shape or out.dtype != dtype:
        raise TransformError(
            f"`out` is {out.dtype} {out.shape}, but the result is {dtype} {shape}."
        )
    return out


def output(out: Any, shape: tuple[int, ...], frame: Frame, images: Any) -> Array:
    """Memory to write into: `out` itself, unless it has gaps or overlaps the input."""
    if out is not None:
        target = checked(out, shape, frame.dtype)
        sources = images if isinstance(images, list) else [images]
        stacked = len(shape) == 4 and target[:1].flags.carray  # Images may lie apart.
        if (target.flags.carray or stacked) and not any(
            np.may_share_memory(target, s) for s in sources
        ):
            return target
    return empty(shape, frame.dtype)


def copied(result: Array, out: Any) -> Array:
    """The result, in `out` if that was given."""
    if out is None or out is result:
        return result
    target = checked(out, result.shape, result.dtype)
    target[...] = result
    return target


def delivered(inputs: Inputs, results: list[Any], out: Any, stacks: bool) -> Any:
    """Results that were made one at a time, as one value, one array or a list."""
    if inputs.samples:
        if out is not None:
            images = [sample.image for sample in results]
            images = delivered(inputs._replace(samples=None), images, out, True)
            images = [images] if inputs.single else images
            results = [s.with_image(image) for s, image in zip(results, images, strict=True)]
        return results[0] if inputs.single else results
    if inputs.single:
        return copied(results[0], out)
    if (stacks or out is not None) and len({(r.shape, r.dtype) for r in results}) == 1:
        stack = empty((len(results), *results[0].shape), results[0].dtype)
        return copied(np.stack(results, out=stack), out)
    if results and (out is not None or not isinstance(inputs.images, list)):
        raise TransformError(UNSTACKABLE)
    return results


def as_tensors(result: Any) -> Any:
    """The same memory, as torch tensors."""
    if isinstance(result, list):
        return list(map(as_tensors, result))
    if isinstance(result, Sample):
        return result.with_image(as_tensors(result.image))
    return sys.modules["torch"].from_numpy(result)
