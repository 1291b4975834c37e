"""Put the rows of a batch that do the same thing at the same point into one call.

Between calls the images wait in stacks, one for each number type, depth and rough size. Once a
kernel has computed on them they stay floats, and they are rounded when they leave.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..arrays import INT64, UINT16, Array, DType, working_type
from ..plan.columns import AnyColumn, Column, pick, table
from ..plan.frame import Frame, is_uniform
from .calls import Call, Kernel, Rows
from .program import Guard, Launch, Program, finish

_WIDENED: dict[DType, DType] = {UINT16: np.dtype(np.int32), np.dtype(np.uint32): INT64}
"""Torch has few operations for these."""
_FINISH = Kernel(lambda _, *settings: Call(finish, settings), computes=False)
_LAST = 1 << 30


class Task(NamedTuple):
    """A kernel's work on the members of a plan."""

    kernel: Kernel
    numbers: Sequence[Column]
    settings: tuple[Hashable, ...]
    before: Frame
    after: Frame
    position: int = _LAST
    """Rows meet by this: the place in the pipeline of the step that asked for it."""
    applies: AnyColumn = True
    variant: AnyColumn = 0
    """A number that the rows of one call must share."""
    guard: Guard | None = None


class Route(NamedTuple):
    """Member i is made from image `samples[i]`, as result `slots[i]`, which is like `frame`."""

    tasks: list[Task]
    frame: Frame
    samples: Sequence[int]
    slots: Sequence[int]
    shared: int = 0
    """How many of the first tasks serve all the views of an image."""


@dataclass(eq=False)
class Stack:
    dtype: DType
    channels: int
    members: set[int] = field(default_factory=set)
    """The numbers of all the images that are ever in it. It holds them in that order."""
    size: tuple[int, int] = (0, 0)
    is_source: bool = False

    def places_of(self, numbers: Sequence[int]) -> Array:
        return np.searchsorted(sorted(self.members), numbers)


class _Key(NamedTuple):
    """What the rows of one call have in common."""

    rank: tuple[int, int]
    """A position in the pipeline, and how many calls the rows have had there."""
    source: Stack
    target: Stack
    kernel: Kernel
    settings: tuple[Hashable, ...]
    guard: Guard | None
    variant: tuple[int, ...]


class _Share(NamedTuple):
    """What one route adds to a call."""

    sources: Sequence[int]
    targets: Sequence[int]
    rows: Array


def held(dtype: DType) -> DType:
    return _WIDENED.get(dtype, dtype)


def size_class(side: AnyColumn) -> AnyColumn:
    """Sides within a factor of two are padded to one length."""
    return np.frexp(side - 1)[1] if isinstance(side, np.ndarray) else (side - 1).bit_length()


def _labels(task: Task) -> tuple[AnyColumn, ...]:
    """What keeps the members of a route apart. The stacks already tell rough sizes apart."""
    sides = () if task.kernel.takes_padding else (*task.before.size, *task.after.size)
    return task.applies, task.variant, *sides


def scheduled(routes: Sequence[Route], sources: Sequence[Stack]) -> Program:
    """The calls that make the results of these routes from the images in `sources`."""
    schedule = _Schedule(sources, sum(len(route.slots) for route in routes))
    for route in routes:
        schedule.add(route)
    return schedule.program()


class _Schedule:
    """Results are numbered by their slots, and what several views share comes after those."""

    def __init__(self, sources: Sequence[Stack], size: int) -> None:
        self._sources, self._size = sources, size
        self._homes = {sample: at for at, stack in enumerate(sources) for sample in stack.members}
        self._stacks: dict[Hashable, Stack] = {}
        self._results: dict[Stack, Frame] = {}
        self._calls: dict[_Key, list[_Share]] = defaultdict(list)
        self._shared: dict[Hashable, int] = {}

    def add(self, route: Route) -> None:
        count, frame = len(route.slots), route.frame
        tasks = [*route.tasks, Task(_FINISH, (), (frame.dtype,), frame, frame)]
        tables = [_table(task, count) for task in tasks]
        for members in self._alike(tasks, route.samples):
            first, is_whole = members[0], len(members) == count
            given, slots = ([each[n] for n in members] for each in (route.samples, route.slots))
            stack = self._sources[self._homes[given[0]]]
            common, fresh = self._common(route, given)
            position = depth = -1
            for number, (task, rows) in enumerate(zip(tasks, tables, strict=True)):
                labels = _labels(task)
                applies, *variant = labels if count == 1 else pick(labels, first)
                if not applies:
                    continue
                depth = 0 if task.position > position else depth + 1
                position, target = max(position, task.position), self._target(task, stack, first)
                what = task.kernel, task.settings, task.guard, tuple(variant)
                key = _Key((position, depth), stack, target, *what)
                rows = rows if is_whole else rows[members]
                if number >= route.shared:
                    self._calls[key].append(_Share(given, slots, rows))
                elif fresh:
                    share = [given[n] for n in fresh], [common[n] for n in fresh], rows[fresh]
                    self._calls[key].append(_Share(*share))
                given, stack = common if number < route.shared else slots, target

    def _alike(self, tasks: list[Task], samples: Sequence[int]) -> Iterator[Sequence[int]]:
        """Divide the members of a route into those that go through the same calls."""
        labels: list[Any] = [[self._homes[sample] for sample in samples]] * (len(self._sources) > 1)
        for task in tasks if len(samples) > 1 else ():
            columns = *_labels(task), *map(size_class, task.after.size)
            labels += [column for column in columns if isinstance(column, np.ndarray)]
        if not labels:
            yield range(len(samples))
            return
        parts = defaultdict(list)
        for member, label in enumerate(np.array(labels).T.tolist()):
            parts[tuple(label)].append(member)
        yield from parts.values()

    def _common(self, route: Route, samples: list[int]) -> tuple[list[int], list[int]]:
        """The number of what each member shares, and the members that are the first to need it."""
        numbers, fresh = list[int](), list[int]()
        way = tuple((task.kernel, task.position) for task in route.tasks[: route.shared])
        for member, sample in enumerate(samples if way else ()):
            if (sample, way) not in self._shared:
                self._shared[sample, way] = self._size + len(self._shared)
                fresh.append(member)
            numbers.append(self._shared[sample, way])
        return numbers, fresh

    def _target(self, task: Task, source: Stack, member: int) -> Stack:
        kernel, before, after = task.kernel, task.before, task.after
        size = after.size if is_uniform(after) else pick(after.size, member)
        if kernel is _FINISH:
            frame = after.sized(*size)
            key: Hashable = frame.shape, frame.dtype, frame.channels_first
            dtype = frame.dtype
        else:
            dtype = source.dtype if after.dtype == before.dtype else held(after.dtype)
            dtype = working_type(before.dtype, after.dtype) if kernel.computes else dtype
            key = dtype, after.channels, *map(size_class, size)
        if (stack := self._stacks.get(key)) is None:
            stack = self._stacks[key] = Stack(dtype, after.channels)
            if kernel is _FINISH:
                self._results[stack] = frame
        return stack

    def program(self) -> Program:
        keys = sorted(self._calls, key=lambda key: key.rank)
        shares = [_joined(self._calls[key]) for key in keys]
        for (_, _, target, *_), (_, targets, rows) in zip(keys, shares, strict=True):
            target.members.update(targets)
            width, height = np.maximum(target.size, rows[:, 2:4].max(axis=0))
            target.size = int(width), int(height)
        numbers = {stack: at for at, stack in enumerate([*self._sources, *self._stacks.values()])}
        last_uses = {stack: key for key in keys for stack in (key.source, key.target)}
        launches = [
            _launch(key, share, numbers, is_last=last_uses[key.source] is key)
            for key, share in zip(keys, shares, strict=True)
        ]
        results = [(numbers[s], sorted(s.members), frame) for s, frame in self._results.items()]
        return Program(launches, results)


def _launch(key: _Key, share: _Share, numbers: Mapping[Stack, int], is_last: bool) -> Launch:
    (_, source, target, kernel, settings, guard, _), rows = key, share.rows
    taken = which = source.places_of(share.sources)
    if kernel.gathers:
        taken, which = np.unique(taken, return_inverse=True)
    sizes, new_sizes = rows[:, :2].astype(np.int64), rows[:, 2:4].astype(np.int64)
    canvas = tuple(np.minimum(sizes.max(axis=0), source.size).tolist())
    own = Rows(rows[:, 4:], sizes, new_sizes, which, canvas, target.dtype)
    if kernel is _FINISH:
        settings = *settings, source.is_source
    call = kernel.prepare(own, *settings)
    return Launch(
        Call(guard.around, (call,)) if guard else call,
        numbers[source],
        _unless_all(taken, source),
        canvas,
        target.dtype if kernel.computes and not kernel.gathers else None,
        numbers[target],
        _unless_all(target.places_of(share.targets), target),
        (len(target.members), target.channels, *target.size[::-1]),
        is_last,
    )


def _table(task: Task, count: int) -> Array:
    """A row for each member: its sizes before and after, and then its numbers."""
    columns = *task.before.size, *task.after.size, *task.numbers
    rows = table(columns, count, object if task.kernel.takes_objects else float)
    return rows if len(rows) == count else rows.repeat(count, axis=0)


def _joined(shares: list[_Share]) -> _Share:
    """All the sources, targets and rows of a call, by target. Short rows are padded with zeros."""
    sources, targets = (np.array([n for each in shares for n in each[end]]) for end in (0, 1))
    longest, first = max(share.rows.shape[1] for share in shares), 0
    rows = np.zeros((len(targets), longest), shares[0].rows.dtype)
    for _, _, own in shares:
        rows[first : (first := first + len(own)), : own.shape[1]] = own
    order = targets.argsort()
    return _Share(sources[order].tolist(), targets[order].tolist(), rows[order])


def _unless_all(places: Array, stack: Stack) -> Array | None:
    return None if np.array_equal(places, np.arange(len(stack.members))) else places
