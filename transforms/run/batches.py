"""Plan a batch in as few groups as its samples allow, and run them into one output."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import NATIVE, Array
from ..kernels.resample import resample, resample_list
from ..plan.columns import Diverged, pick
from ..plan.frame import Frame
from ..plan.passes import run_passes
from ..plan.plan import Plan

_FEWEST_TOGETHER = 8
"""Fewer samples are planned more quickly one at a time."""
_CHUNK_BYTES = 1 << 20
"""Samples of one size run in chunks that stay in the cache."""
_STREAMED_BYTES = 1 << 23
"""A lone resampling keeps nothing in the cache, so it takes more at a time."""
_COPIED_BYTES = 1 << 15
"""Up to this size, gathering scattered samples costs less than a call for each."""


class Group(NamedTuple):
    """Samples that share a plan."""

    indices: Array
    plan: Plan

    def frames(self) -> list[Frame]:
        """The distinct results."""
        frame = self.plan.frame
        if is_uniform(frame):
            return [frame]
        widths, heights = (side.tolist() for side in np.broadcast_arrays(*frame[:2]))
        return [frame.sized(*size) for size in set(zip(widths, heights, strict=True))]

    def shape(self, row: int) -> tuple[int, ...]:
        return tuple(pick(side, row) for side in self.plan.frame.shape)


def is_uniform(frame: Frame) -> bool:
    return type(frame.width) is int and type(frame.height) is int


def grouped(
    indices: Array, together: Callable[[Array], Plan], alone: Callable[[int], Plan]
) -> Iterator[Group]:
    """Plan samples together, splitting them wherever their draws part ways."""
    if len(indices) >= _FEWEST_TOGETHER:
        try:
            plan = together(indices)
            _ = plan.passes  # Folding can split the batch too.
        except Diverged as split:
            labels = np.unique(split.labels)
            if 1 < len(labels) <= len(indices) // 2:
                for label in labels:
                    yield from grouped(indices[split.labels == label], together, alone)
                return
        except (TransformError, OverflowError):
            pass  # The sample at fault raises it again, or copes in Python's own numbers.
        else:
            yield Group(indices, plan)
            return
    for row, index in enumerate(indices.tolist()):
        yield Group(indices[row : row + 1], alone(index))


Task = tuple[Group, int, int]
"""A stretch of a group's rows that runs in one call of each kernel."""


def tasks(groups: Sequence[Group], images: Any, stacked: bool) -> tuple[list[Task], int]:
    """The work to be done, and the bytes that it touches."""
    found, total = [], 0
    for group in groups:
        plan, count, first = group.plan, len(group.indices), 0
        size = pick(plan.source.nbytes + plan.frame.nbytes, 0)
        most = max(1, _chunk_bytes(group, size, isinstance(images, list)) * stacked // size)
        while first < count:
            # Large chunks get smaller towards the end, so that the threads finish together.
            step = min(most, max((count - first) // 4, _CHUNK_BYTES // size, 1))
            found.append((group, first, first := min(first + step, count)))
        total += size * count
    return found, total


def _chunk_bytes(group: Group, size: int, listed: bool) -> int:
    indices, plan = group
    if len(indices) == 1 or not all(is_uniform(p.after or plan.frame) for p in plan.passes):
        return 0
    adjacent = indices[-1] - indices[0] == len(indices) - 1
    if adjacent and _only_resamples(plan):
        return _STREAMED_BYTES
    in_place = adjacent and not listed
    return _CHUNK_BYTES if is_uniform(plan.source) and (in_place or size <= _COPIED_BYTES) else 0


def _only_resamples(plan: Plan) -> bool:
    native = plan.source.dtype in NATIVE and plan.frame.dtype in NATIVE
    return native and len(plan.passes) == 1 and plan.passes[0].kernel is resample


def run_task(task: Task, images: Any, results: Any) -> None:
    """`images` and `results` are NHWC arrays, or lists of HWC arrays."""
    (indices, plan), first, end = task
    start, count = indices.item(first), end - first
    if count == 1:
        run_passes(plan.passes, images[start][None], results[start][None], first)
        return
    adjacent = indices.item(end - 1) - start == count - 1
    rows = slice(start, start + count) if adjacent else indices[first:end]
    target = results[rows] if adjacent else np.empty_like(results[:count])
    if not isinstance(images, list):
        run_passes(plan.passes, images[rows], target, first)
    elif adjacent and _only_resamples(plan):
        _, table, (method,), *_ = plan.passes[0]
        resample_list(images[rows], target, table[first:end] if len(table) > 1 else table, method)
    else:
        source = np.array([images[index] for index in indices[first:end].tolist()])
        run_passes(plan.passes, source, target, first)
    if not adjacent:
        results[rows] = target
