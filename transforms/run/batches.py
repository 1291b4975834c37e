"""Plan a batch in as few groups as its samples allow, and run them into one output."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..plan.columns import Diverged, pick
from ..plan.frame import Frame
from ..plan.passes import run_passes
from ..plan.plan import Plan

_FEWEST_TOGETHER = 8
"""Fewer samples are planned more quickly one at a time."""
_CHUNK_BYTES = 1 << 20
"""Samples of one size run in chunks that stay in the cache."""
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
        except TransformError:
            pass  # The sample at fault raises it again, with its own numbers.
        else:
            yield Group(indices, plan)
            return
    for row, index in enumerate(indices.tolist()):
        yield Group(indices[row : row + 1], alone(index))


Task = tuple[Group, int, int]


def tasks(groups: Sequence[Group], stacked: bool) -> tuple[list[Task], int]:
    """Stretches of each group's rows that can run in one call, and the bytes that all touch."""
    found, total = [], 0
    for group in groups:
        plan, count, step = group.plan, len(group.indices), 1
        size = sum(_bytes(frame) for frame in (plan.source, plan.frame))
        if count > 1 and stacked and all(is_uniform(p.after or plan.frame) for p in plan.passes):
            adjacent = group.indices[-1] - group.indices[0] == count - 1
            if is_uniform(plan.source) and (adjacent or size <= _COPIED_BYTES):
                step = max(1, _CHUNK_BYTES // size)
        found += [(group, first, min(first + step, count)) for first in range(0, count, step)]
        total += size * count
    return found, total


def _bytes(frame: Frame) -> int:
    size: int = pick(frame.width, 0) * pick(frame.height, 0) * frame.channels
    return size * frame.dtype.itemsize


def run_task(task: Task, images: Any, results: Any) -> None:
    """`images` and `results` are NHWC arrays, or lists of HWC arrays."""
    (indices, plan), first, end = task
    start, count = indices.item(first), end - first
    adjacent = indices.item(end - 1) - start == count - 1
    if count == 1:
        run_passes(plan.passes, images[start][None], results[start][None], first)
    elif isinstance(images, list) and _bytes(plan.source) > _COPIED_BYTES:
        for row in range(first, end):
            run_task((task[0], row, row + 1), images, results)
    else:
        rows = slice(start, start + count) if adjacent else indices[first:end]
        listed = isinstance(images, list)
        source = (
            np.array([images[i] for i in indices[first:end].tolist()]) if listed else images[rows]
        )
        target = results[rows] if adjacent else np.empty_like(results[:count])
        run_passes(plan.passes, source, target, first)
        if not adjacent:
            results[rows] = target
