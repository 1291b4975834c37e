"""Run the plans of a batch, in pieces that suit the caches and the threads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from ..plan.columns import pick
from ..plan.frame import common_frame
from ..plan.plan import Plan
from ..plan.schedule import Group, Output, is_uniform, result_frames
from .calls import KernelCall, run_calls
from .kernels.layouts import NATIVE, packed
from .kernels.memory import empty
from .kernels.resample import resample, resample_list
from .kernels.threads import spread
from .lowering import calls_of

Images: TypeAlias = Array | Sequence[Array]
"""NHWC, or HWC images. A sequence that is no list is asked once for each, so it may decode them."""
Results: TypeAlias = Array | list[Array]
"""In the shape that the caller gets: stacked if all are alike."""
Shared: TypeAlias = dict[object, Array]
"""For one image, what the passes before its views made of it."""

_CHUNK_BYTES = 1 << 20
"""Samples of one size run in chunks that stay in the cache."""
_STREAMED_BYTES = 1 << 23
"""A lone resampling keeps nothing in the cache, so it takes more at a time."""
_COPIED_BYTES = 1 << 15
"""Up to this size, gathering scattered samples costs less than a call for each."""


class _Job(NamedTuple):
    group: Group
    targets: Any
    """HWC views of the results, by slot."""
    size: int
    """The bytes that one member reads and writes."""


def run_one(plan: Plan, image: Array, shared: Shared | None = None) -> Array:
    """The result of a plan for one HWC image."""
    frame = plan.frame
    result = empty(frame.shape, frame.dtype)
    _run_member(plan, 0, image, frame.as_hwc(result), shared)
    return result


def run(
    outputs: Sequence[Output],
    images: Images,
    threads: int | None,
    into: Sequence[Array | None] = (),
) -> list[Results]:
    """The results of each output. `into` offers contiguous stacks that fit them."""
    results, jobs = [], []
    for number, output in enumerate(outputs):
        stored, targets = _allocated(output, into[number] if into else None)
        results.append(stored)
        for group in output.groups:
            size = pick(group.plan.source.nbytes + group.plan.frame.nbytes, 0)
            jobs.append(_Job(group, targets, size))
    total = sum(job.size * len(job.group.slots) for job in jobs)
    has_views = sum(output.size for output in outputs) > len(images)
    if not isinstance(images, np.ndarray | list) or (has_views and any(map(_shares_work, jobs))):
        members = defaultdict(list)
        for job in jobs:
            for member, sample in enumerate(job.group.samples.tolist()):
                members[sample].append((job, member))
        spread(partial(_run_sample, images), sorted(members.items()), total, threads)
    else:
        chunks = [chunk for job in jobs for chunk in _chunks(job, isinstance(images, list))]
        spread(partial(_run_chunk, images), chunks, total, threads)
    return results


def _allocated(output: Output, stack: Array | None) -> tuple[Results, Any]:
    if frame := common_frame(result_frames(output.groups)):
        stack = empty((output.size, *frame.shape), frame.dtype) if stack is None else stack
        return stack, frame.as_hwc(stack)
    results: list[Any] = [None] * output.size
    targets = results.copy()
    for plan, _, slots in output.groups:
        for member, slot in enumerate(slots.tolist()):
            results[slot] = empty(pick(plan.frame.shape, member), plan.frame.dtype)
            targets[slot] = plan.frame.as_hwc(results[slot])
    return results, targets


def _shared_calls(plan: Plan) -> list[KernelCall]:
    return list(takewhile(lambda call: call.of.position < plan.fork, calls_of(plan)))


def _shares_work(job: _Job) -> bool:
    """Whether views are best made image by image, while that is in the cache."""
    return job.size > _COPIED_BYTES or bool(_shared_calls(job.group.plan))


def _run_sample(images: Images, work: tuple[int, list[tuple[_Job, int]]]) -> None:
    sample, members = work
    image, shared = images[sample], Shared()
    image = packed(image[None])[0] if len(members) > 1 else image
    try:
        for ((plan, _, slots), targets, _), member in members:
            _run_member(plan, member, image, targets[slots[member]], shared)
    except TransformError as error:
        raise error.in_sample(sample) from None


def _run_member(plan: Plan, member: int, image: Array, out: Array, shared: Shared | None) -> None:
    calls, images = (
        calls_of(plan),
        (image if plan.intermediate is None else plan.intermediate)[None],
    )
    if plan.fork and shared is not None and (common := _shared_calls(plan)):
        key = tuple((call.kernel, call.of.position) for call in common)
        if key not in shared:
            frame = common[-1].of.after
            shape = (1, *pick((frame.height, frame.width), member), frame.channels)
            run_calls(common, images, shared.setdefault(key, empty(shape, frame.dtype)), member)
        images, calls = shared[key], calls[len(common) :]
    run_calls(calls, images, out[None], member)


def _chunks(job: _Job, listed: bool) -> Iterator[tuple[_Job, int, int]]:
    """Stretches of a group's members that each run in one call of each kernel."""
    count, first = len(job.group.slots), 0
    most = max(1, _chunk_bytes(job, listed) // job.size) if count > 1 else 1
    while first < count:
        # Large chunks get smaller towards the end, so that the threads finish together.
        step = min(most, max((count - first) // 4, _CHUNK_BYTES // job.size, 1))
        yield job, first, (first := min(first + step, count))


def _chunk_bytes(job: _Job, listed: bool) -> int:
    plan, samples, slots = job.group
    if isinstance(job.targets, list) or not all(is_uniform(each.after) for each in plan.passes):
        return 0
    adjacent = type(_as_slice(samples)) is type(_as_slice(slots)) is slice
    if adjacent and _only_resamples(plan):
        return _STREAMED_BYTES
    in_place = adjacent and not listed
    return (
        _CHUNK_BYTES if is_uniform(plan.source) and (in_place or job.size <= _COPIED_BYTES) else 0
    )


def _as_slice(indices: Array) -> slice | Array:
    """A slice, if these ascending indices are neighbours."""
    first, count = indices.item(0), len(indices)
    adjacent = indices.item(-1) - first == count - 1 and (count < 3 or np.diff(indices).all())
    return slice(first, first + count) if adjacent else indices


def _only_resamples(plan: Plan) -> bool:
    calls, native = calls_of(plan), plan.source.dtype in NATIVE and plan.frame.dtype in NATIVE
    return native and len(calls) == 1 and calls[0].kernel is resample


def _run_chunk(images: Any, chunk: tuple[_Job, int, int]) -> None:
    job, first, end = chunk
    (plan, samples, slots), targets, _ = job
    if end - first == 1:
        return _run_sample(images, (samples.item(first), [(job, first)]))
    calls, chosen, places = calls_of(plan), samples[first:end], _as_slice(slots[first:end])
    sources = _as_slice(chosen)
    target = targets[places] if type(places) is slice else np.empty_like(targets[: end - first])
    if isinstance(images, list):
        given = images[sources] if type(sources) is slice else [images[n] for n in chosen.tolist()]
        if _only_resamples(plan):
            _, table, (method,), _ = calls[0]
            resample_list(given, target, table[first:end] if len(table) > 1 else table, method)
        else:
            run_calls(calls, np.array(given), target, first)
    else:
        run_calls(calls, images[sources], target, first)
    if type(places) is not slice:
        targets[places] = target
    return None
