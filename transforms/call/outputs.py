"""Put results into the form that the caller expects."""

import sys
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, DType, is_tensor, stacked
from ..cpu.executor import Results
from ..errors import TransformError
from ..labels.sample import Sample
from ..labels.tables import table_of, updated
from ..plan.schedule import Output

_UNSTACKABLE = (
    "The results differ in shape or type, so they do not fit into one array. Pass a list and no "
    "`out`, or end with a step that fixes the size. A step of your own whose draw decides the size "
    "should state its possible_sizes."
)


class Stacking(NamedTuple):
    """Which levels of the result are axes of an array, and not lists."""

    views: bool = False
    samples: bool | None = False
    """None if that follows from this batch's own results."""


class Finished(NamedTuple):
    """What became of one output."""

    output: Output
    images: Results
    samples: list[Sample] | None


def leading_shape(output: Output, single: bool) -> tuple[int, ...] | None:
    """The axes for samples and views, unless the samples have unequal numbers of views."""
    if output.views is None:
        return () if single else (output.size,)
    counts = set(output.views)
    return (len(output.views), *counts)[single:] if len(counts) == 1 else None


def direct_target(out: Any, output: Output, single: bool, images: object) -> Array | None:
    """`out` as a stack to write into, unless it has gaps or overlaps the input."""
    frame, leading = output.common_frame(), leading_shape(output, single)
    if frame is None or leading is None:
        raise TransformError(_UNSTACKABLE)
    target = checked_out(out, output.name, leading + frame.shape, frame.dtype)
    sources = images if isinstance(images, list) else [images] * isinstance(images, np.ndarray)
    if not target.flags.carray or any(np.may_share_memory(target, each) for each in sources):
        return None
    return target.reshape(output.size, *frame.shape)


def checked_out(out: Any, name: str | None, shape: tuple[int, ...], dtype: DType) -> Array:
    if name is not None:
        out = out.get(name) if isinstance(out, Mapping) else None
    if not isinstance(out, np.ndarray) or not out.flags.writeable:
        raise TransformError("`out` must be a writable NumPy array, or a dict of them by branch.")
    if out.shape != shape or out.dtype != dtype:
        raise TransformError(
            f"`out` is {out.dtype} {out.shape}, but the result is {dtype} {shape}."
        )
    return out


def pack(finished: Finished, stacking: Stacking, single: bool, out: Any = None) -> Any:
    """One result, an array, or lists of them. With `out`, the images are there."""
    (output, images, samples), leading = finished, leading_shape(finished.output, single)
    stack = None
    if not isinstance(images, list) and leading is not None:
        stack = images.reshape(*leading, *images.shape[1:])
    if stack is None and (out is not None or (stacking.samples and not single)):
        raise TransformError(_UNSTACKABLE)
    if out is not None and is_tensor(stack):
        raise TransformError("The torch executor makes its own results, so leave `out` out.")
    if stack is not None and out is not None:
        target = checked_out(out, output.name, stack.shape, stack.dtype)
        if not np.may_share_memory(target, stack):
            target[...] = stack
            places = zip(samples or (), np.ndindex(leading or ()), strict=False)
            samples = samples and [sample.with_image(target[place]) for sample, place in places]
        stack = target
    if samples is not None:
        return nested(samples, output, single)
    if stack is not None and (out is not None or (stacking.samples is not False and not single)):
        return stack
    return nested(images, output, single, stacking.views)


def nested(items: Array | Sequence[Any], output: Output, single: bool, stack: bool = False) -> Any:
    """The items of an output, by sample and then by view."""
    if output.views is not None:
        spans = pairwise([0, *accumulate(output.views)])
        items = [(_stacked if stack else list)(items[first:end]) for first, end in spans]
    return items[0] if single else list(items)


def _stacked(images: Any) -> Any:
    if isinstance(images, list) and len({(image.shape, image.dtype) for image in images}) > 1:
        raise TransformError(_UNSTACKABLE)
    return stacked(images) if isinstance(images, list) else images


def by_name(outputs: Sequence[Output], values: Sequence[Any]) -> Any:
    """The one value, or a dict of them if the branches have names."""
    names = [output.name for output in outputs]
    return values[0] if names == [None] else dict(zip(names, values, strict=True))


def as_tensors(result: Any) -> Any:
    """The same memory, as torch tensors."""
    if isinstance(result, list):
        return list(map(as_tensors, result))
    if isinstance(result, dict):
        return {name: as_tensors(value) for name, value in result.items()}
    if isinstance(result, Sample):
        return updated(result, as_tensors(table_of(result, ("image", "twins"))))
    return sys.modules["torch"].from_numpy(result) if isinstance(result, np.ndarray) else result
