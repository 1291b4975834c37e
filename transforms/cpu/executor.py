"""Run the plans of a batch, in pieces that suit the caches and the threads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from ..plan.columns import pick
from ..plan.frame import is_uniform
from ..plan.plan import Plan
from ..plan.schedule import Group, Output
from .calls import run_calls
from .kernels.each import paint
from .kernels.layouts import NATIVE, packed
from .kernels.memory import empty
from .kernels.move import move, move_and_shade
from .kernels.resample import resample, resample_list
from .kernels.threads import spread, threads_for
from .lowering import calls_of

Images: TypeAlias = Array | Sequence[Array]
"""NHWC, or HWC images. A sequence that is no list is asked once for each, so it may decode them."""
Results: TypeAlias = Array | list[Array]
"""In the shape that the caller gets: stacked if all are alike."""
Shared: TypeAlias = dict[object, Array]
"""For one image, what the passes before its views made of it."""
_Member: TypeAlias = tuple[Plan, int, Array]
"""A plan, the number of one of its members, and an HWC view of that one's result."""

_CHUNK_BYTES = 1 << 20
"""Samples of one size run in chunks that stay in the cache."""
_STREAMED_BYTES = 1 << 23
"""A lone move or resampling keeps nothing in the cache, so it takes more at a time."""
_COPIED_BYTES = 1 << 15
"""Up to this size, gathering scattered samples costs less than a call for each."""


def run_one(plan: Plan, image: Array, shared: Shared | None = None) -> Array:
    """The result of a plan for one HWC image."""
    frame, calls = plan.frame, calls_of(plan)
    result = empty(frame.shape, frame.dtype)
    is_plain = shared is None and plan.evaluated is None
    if is_plain and len(calls) == 1 and calls[0].kernel is not paint:
        kernel, table, settings, _ = calls[0]
        out = result.transpose(1, 2, 0) if frame.channels_first else frame.as_hwc(result)
        kernel(image[None], out[None], table, *settings)
    else:
        _run_member(plan, 0, frame.as_hwc(result), image, shared)
    return result


def is_one_piece(plan: Plan, count: int, threads: int | None) -> bool:
    """Whether a batch gains nothing from threads, or from chunks that stay in the cache."""
    is_direct = len(calls := calls_of(plan)) == 1 and calls[0].kernel is not move_and_shade
    size = count * (plan.source.nbytes + plan.frame.nbytes)
    return bool(size <= 2 * _CHUNK_BYTES or (is_direct and threads == 1))


def run_stack(plan: Plan, images: Array) -> Array:
    """The results of one plan for NHWC images, in one piece."""
    result = empty((len(images), *plan.frame.shape), plan.frame.dtype)
    run_calls(calls_of(plan), images, plan.frame.as_hwc(result))
    return result


def run(
    outputs: Sequence[Output],
    images: Images,
    threads: int | None,
    into: Sequence[Array | None] = (),
) -> list[Results]:
    """The results of each output. `into` offers contiguous stacks that fit them."""
    if len(outputs) == outputs[0].size == 1 and not into:
        try:
            return [run_one(outputs[0].groups[0].plan, images[0])[None]]
        except TransformError as error:
            raise error.in_sample(0) from None
    stores = [_allocated(each, into[n] if into else None) for n, each in enumerate(outputs)]
    paired = zip(outputs, stores, strict=True)
    jobs = [(group, targets) for each, (_, targets) in paired for group in each.groups]
    total = sum(_size(group) * len(group.slots) for group, _ in jobs) if threads != 1 else 0
    if (threads := threads_for(total, threads)) == 1:
        # Lower all plans now: each kernel pushes the lowering code out of the processor's cache.
        for group, _ in jobs:
            calls_of(group.plan)
    has_views = sum(output.size for output in outputs) > len(images)
    is_held = isinstance(images, np.ndarray | list)
    if is_held and len(images) > 1 and not (has_views and any(_shares_work(g) for g, _ in jobs)):
        listed = isinstance(images, list)
        chunks = [(*job, span) for job in jobs for span in _chunks(*job, listed, threads)]
        spread(partial(_run_chunk, images), chunks, threads)
    else:
        members = defaultdict(list)
        for (plan, samples, slots), targets in jobs:
            for member, (sample, slot) in enumerate(zip(samples, slots, strict=True)):
                members[sample].append((plan, member, targets[slot]))
        spread(lambda n: _run_sample(images, n, members[n]), sorted(members), threads)
    return [results for results, _ in stores]


def _allocated(output: Output, stack: Array | None) -> tuple[Results, Any]:
    """Memory for the results, and HWC views of it."""
    if frame := output.common_frame():
        stack = empty((output.size, *frame.shape), frame.dtype) if stack is None else stack
        return stack, frame.as_hwc(stack)
    rows = output.rows()
    results = [empty(pick(plan.frame.shape, member), plan.frame.dtype) for plan, member in rows]
    return results, [plan.frame.as_hwc(each) for (plan, _), each in zip(rows, results, strict=True)]


def _size(group: Group) -> int:
    """The bytes that one member reads and writes."""
    return int(pick(group.plan.source.nbytes + group.plan.frame.nbytes, 0))


def _shares_work(group: Group) -> bool:
    """Whether views are best made image by image, while that is in the cache."""
    shares_passes = any(planned.position < group.plan.fork for planned in group.plan.passes)
    return shares_passes or _size(group) > _COPIED_BYTES


def _run_sample(images: Images, sample: int, members: list[_Member]) -> None:
    image, shared = images[sample], Shared()
    image = packed(image[None])[0] if len(members) > 1 else image
    try:
        for member in members:
            _run_member(*member, image, shared)
    except TransformError as error:
        raise error.in_sample(sample) from None


def _run_member(plan: Plan, member: int, out: Array, image: Array, shared: Shared | None) -> None:
    calls, images = calls_of(plan), (plan.evaluated[1] if plan.evaluated else image)[None]
    common = plan.fork and [call for call in calls if call.of.position < plan.fork]
    if common and shared is not None:
        key, frame = tuple((call.kernel, call.of.position) for call in common), common[-1].of.after
        if key not in shared:
            shape = (1, *pick((frame.height, frame.width), member), frame.channels)
            run_calls(common, images, shared.setdefault(key, empty(shape, frame.dtype)), member)
        images, calls = shared[key], calls[len(common) :]
    run_calls(calls, images, out[None], member)


def _chunks(group: Group, targets: Any, listed: bool, threads: int) -> Iterator[slice]:
    """Stretches of a group's members that each run in one call of each kernel."""
    (plan, samples, slots), count, first = group, len(group.slots), 0
    if count == 1 or isinstance(targets, list) or not all(is_uniform(p.after) for p in plan.passes):
        yield from map(slice, range(count), range(1, count + 1))
        return
    adjacent, size = type(samples) is type(slots) is range, _size(group)
    is_stacked = is_uniform(plan.source) and adjacent and not listed
    if (adjacent and _only_resamples(plan)) or (is_stacked and _only_moves(plan)):
        most = count if threads == 1 else _STREAMED_BYTES // size
    else:
        can_gather = is_stacked or (is_uniform(plan.source) and size <= _COPIED_BYTES)
        most = _CHUNK_BYTES * can_gather // size
    while first < count:
        # Large chunks get smaller towards the end, so that the threads finish together.
        share = count if threads == 1 else max((count - first) // 4, _CHUNK_BYTES // size)
        step = max(min(most, share), 1)
        yield slice(first, first := min(first + step, count))


def _only_resamples(plan: Plan) -> bool:
    calls, native = calls_of(plan), plan.source.dtype in NATIVE and plan.frame.dtype in NATIVE
    return native and len(calls) == 1 and calls[0].kernel is resample


def _only_moves(plan: Plan) -> bool:
    calls = calls_of(plan)
    return len(calls) == 1 and calls[0].kernel is move and not plan.frame.channels_first


def _run_chunk(images: Any, chunk: tuple[Group, Any, slice]) -> None:
    (plan, samples, slots), targets, span = chunk
    sources, places, calls = samples[span], slots[span], calls_of(plan)
    if len(sources) == 1:
        return _run_sample(images, sources[0], [(plan, span.start, targets[places[0]])])
    if in_place := isinstance(places, range):
        target = targets[places[0] : places[-1] + 1 : places[1] - places[0]]
    else:
        target = np.empty_like(targets[: len(places)])
    if type(sources) is range:
        given = images[sources.start : sources.stop : sources.step]
    else:
        given = [images[n] for n in sources] if isinstance(images, list) else images[sources]
    if isinstance(given, list) and _only_resamples(plan):
        _, table, (method,), _ = calls[0]
        resample_list(given, target, table[span] if len(table) > 1 else table, method)
    else:
        run_calls(calls, np.asarray(given), target, span.start)
    if not in_place:
        targets[places] = target
    return None
