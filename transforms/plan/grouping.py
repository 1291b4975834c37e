"""Plan the rows of a batch: together as far as their draws allow, and otherwise one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from .columns import Diverged
from .draws import GAMMA, Place, hashed, mixed
from .plan import Plan
from .planner import Planner
from .schedule import Group, Output, Sources
from .tree import Branch, Nodes
from .walk import Recall, SampleData, walk

_FEWEST_TOGETHER = 8
"""Fewer rows are planned more quickly one at a time."""
_PAUSE = 16
"""A try that keeps no rows together costs as much as several rows, so the next one waits."""


class BatchPlanner(NamedTuple):
    """Plans one batch through `nodes`, which run once for each sample, and any views after them."""

    planner: Planner
    nodes: Nodes
    sources: Sources
    streams: Array
    data: Sequence[SampleData] = ()

    def outputs(self, chosen_views: list[int] | None = None) -> list[Output]:
        if (tree := self.planner.tree).splitter:
            head_of = cache(self._alone)  # A plain function must not run again for each view.
            return [self._views(branch, head_of, chosen_views) for branch in tree.branches]
        samples = range(len(self.streams))
        groups = self._grouped(_Rows(samples, self._together, self._alone), [samples])
        return [Output(None, groups, len(samples))]

    def _alone(self, sample: int) -> Plan:
        cached, (frames, which) = self.planner.cache, self.sources
        root, place = cached.root(frames[which[sample]]), Place(0, sample, len(which))
        streams = self.streams.item(sample), self.streams.item(0)
        try:
            return walk(self.nodes, root, cached, *streams, place, self.data)
        except TransformError as error:
            raise error.in_sample(sample) from None

    def _together(self, samples: Array, recall: Recall) -> Plan:
        """One plan for samples of one kind. If nothing varies among them, it is a cached one."""
        (frames, which), planner = self.sources, self.planner
        frame, varies = frames[which[samples[0]]], planner.draws or planner.needs_data
        if len(frames) > 1 and len(set(numbers := [which[n] for n in samples.tolist()])) > 1:
            frame, varies = frame.sized(*np.array([each.size for each in frames])[numbers].T), True
        root = (
            Plan(frame, frame, planner.fuse, len(samples)) if varies else planner.cache.root(frame)
        )
        streams = self.streams[samples], self.streams.item(0)
        place = Place(0, samples, len(which))
        return walk(self.nodes, root, planner.cache, *streams, place, (), recall)

    def _views(
        self, branch: Branch, head_of: Callable[[int], Plan], chosen: list[int] | None
    ) -> Output:
        size, planner = len(self.streams), self.planner
        counts = [branch.copies or planner.count_views(head_of(n).frame) for n in range(size)]
        if chosen is None:
            samples = [sample for sample, count in enumerate(counts) for _ in range(count)]
            views = [view for count in counts for view in range(count)]
        elif all(0 <= view < count for view, count in zip(chosen, counts, strict=True)):
            samples, views = list(range(size)), chosen
        else:
            raise TransformError(f"views={chosen} is out of range: the images have {counts}.")
        streams, shared = self.streams[samples], self.streams[:1].repeat(len(samples))
        if apart := branch.nodes[0].step.views_draw_apart:
            offsets = np.array(views, np.uint64) * GAMMA + hashed("view", branch.name)
            streams, shared = mixed(streams + offsets), mixed(shared + offsets)
        columns = np.array([views, samples], int)

        def together(rows: Array, recall: Recall) -> Plan:
            place = Place(columns[0, rows], columns[1, rows], size, branch.name)
            head, own = self._together(place.sample, recall), (streams[rows], shared[rows])
            return walk(branch.nodes, head, planner.cache, *own, place, (), recall)

        def alone(row: int) -> Plan:
            place = Place(views[row], samples[row], size, branch.name)
            head, own = head_of(samples[row]), (streams.item(row), shared.item(row))
            return walk(branch.nodes, head, planner.cache, *own, place, self.data)

        # Views that share their draws run best one at a time, over the whole batch.
        step = 1 if apart or chosen is not None else branch.copies or 1
        parts = [range(first, len(samples), step) for first in range(step)]
        groups = self._grouped(_Rows(samples, together, alone), parts, branch.name)
        return Output(branch.name, groups, len(samples), counts if chosen is None else None)

    def _grouped(
        self, rows: "_Rows", parts: Sequence[Sequence[int]], name: str | None = None
    ) -> list[Group]:
        """Plan each part's rows together, or those of them that have one kind of image."""
        (frames, which), planner = self.sources, self.planner
        if len(frames) > 1 and len(set(kinds := [frame.kind for frame in frames])) > 1:
            by_kind = defaultdict(list)
            for row, sample in enumerate(rows.samples):
                by_kind[kinds[which[sample]]].append(row)
            parts = list(by_kind.values())
        kind = name, len(self.nodes), len(rows.samples)
        pause = planner.pauses.pop(kind, 0)
        groups = [g for part in parts for g in rows.split(part, planner.vectorised and not pause)]
        if pause != 1 and len(groups) == len(rows.samples) >= _FEWEST_TOGETHER:
            planner.pauses[kind] = (pause or _PAUSE) - 1
        return groups


class _Rows(NamedTuple):
    """The sample of each row, and the two ways to plan rows."""

    samples: Sequence[int]
    together: Callable[[Array, Recall], Plan]
    alone: Callable[[int], Plan]

    def split(
        self, rows: Sequence[int], tries: bool = True, whole: Recall | None = None
    ) -> Iterator[Group]:
        """Plan rows together, splitting them wherever their draws part ways."""
        samples = self.samples
        if tries and len(rows) >= _FEWEST_TOGETHER:
            is_even = type(rows) is range
            numbers = (
                np.arange(rows[0], rows[-1] + 1, rows[1] - rows[0]) if is_even else np.array(rows)
            )
            try:
                plan = self.together(numbers, recall := Recall(numbers, whole))
                _ = plan.passes  # Folding can split them too.
            except Diverged as diverged:
                labels = () if diverged.labels is None else np.unique(diverged.labels)
                if 1 < len(labels) <= len(rows) // 2:
                    for label in labels:
                        yield from self.split(
                            numbers[diverged.labels == label].tolist(), True, recall
                        )
                    return
            except (TransformError, OverflowError):
                pass  # The sample at fault raises it again, or copes in Python's own numbers.
            else:
                owners = rows if type(samples) is range else [samples[row] for row in rows]
                is_whole = type(owners) is list and owners == [*range(len(rows))]
                yield Group(plan, range(len(rows)) if is_whole else owners, rows)
                return
        for row in rows:
            try:
                yield Group(self.alone(row), [samples[row]], [row])
            except TransformError as error:
                raise error.in_sample(samples[row]) from None
