"""Make the plans of one pipeline: for a whole batch at once, as far as its draws allow."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ..arrays import Array, DType
from ..errors import SizeError, TransformError, WhiteError
from .cache import PlanCache
from .columns import Diverged
from .draws import GAMMA, Place, hashed, mixed
from .frame import UNKNOWN, Frame, usual_level
from .inference import Inference, Stretch, borders
from .plan import Plan
from .schedule import Group, Output, Sources
from .step import Step, setting_of
from .tree import Branch, Nodes, Role, Tree
from .walk import SampleData, walk

MOST_VIEWS = 100_000
_FEWEST_TOGETHER = 8
"""Fewer rows are planned more quickly one at a time."""
_TRIAL_SIZE = (12011, 9001)
"""Large enough for any crop, and neither square nor a multiple of anything."""


class Motion(NamedTuple):
    """What can happen to positions in some draw."""

    moves: bool
    mirrors: bool
    repeats: bool
    """Whether a border can show parts of the picture twice, or in pieces."""


class Planner:
    def __init__(self, root: Step) -> None:
        self.tree = tree = Tree(root)
        self.fuse = setting_of(root, "fuse") is None
        self.needs_data = bool(tree.roles & {Role.FUNCTION, Role.LABEL_AWARE})
        self.draws = bool(tree.roles - {Role.FIXED, Role.FUNCTION})
        self.vectorised = all(node.step.vectorised for node in tree.head)
        self.size_is_fixed = not tree.roles & {Role.CHOICE, Role.FUNCTION} and not any(
            step.user_defined or type(step).possible_sizes is not Step.possible_sizes
            for step in tree.steps
        )
        """Whether the sizes of one draw are those of any."""
        self._max_value, self._alpha = (
            setting_of(root, "max_value"),
            bool(setting_of(root, "alpha")),
        )
        self._head = Stretch(tree.head)
        self._whole = {b.name: Stretch(tree.head + tree.mixing + b.nodes) for b in tree.branches}
        self._inference, self.cache = Inference(), PlanCache(self.fuse)
        self.scrambling = self._inference.scrambling
        self._white_errors: dict[tuple[object, ...], str] = {}
        self.motion = lru_cache(16)(self._motion)

    def source(self, shape: Sequence[int], dtype: DType, channels_first: bool = False) -> Frame:
        """The frame of an HW or HWC image, once every step has accepted its kind."""
        height, width, channels = (*shape, 1)[:3]
        level, alpha = self._max_value or usual_level(dtype), self._alpha and channels in (2, 4)
        layout = channels_first and len(shape) == 3, len(shape) == 2
        frame = Frame(width, height, channels, dtype, level, alpha, *layout)
        self.white_error(frame)
        return frame

    def white_error(self, frame: Frame) -> str:
        """Try every step on this kind of image; say what fails if an assumed white is wrong."""
        if (message := self._white_errors.get(frame.kind)) is None:
            message = ""
            for name in self._whole:
                self.possible_frames(frame, name)
                if frame.dtype.kind == "f" and self._max_value is None:
                    try:
                        self.possible_frames(frame._replace(level=UNKNOWN), name)
                    except WhiteError as error:
                        message = str(error)
            self._white_errors[frame.kind] = message
        return message

    def possible_frames(self, frame: Frame, branch: str | None) -> Sequence[Frame]:
        return self._inference.possible_frames(self._whole[branch], frame)

    def possible_counts(self, frame: Frame, branch: Branch) -> set[int]:
        """How many views the branch can have."""
        if branch.copies:
            return {branch.copies}
        return {self._count(f) for f in self._inference.possible_frames(self._head, frame)}

    def _motion(self, channels: int, dtype: DType) -> Motion:
        inference = Inference(thorough=True)
        frame = Frame(*_TRIAL_SIZE, channels, dtype, self._max_value or usual_level(dtype))
        for whole in self._whole.values():
            inference.possible_frames(whole, frame)
        chains = [chain for each in inference.examples.values() for chain in each.values()]
        found = {border for chain in chains for border in borders(chain)}
        moves = bool(found or self.tree.mixing or inference.scrambling)
        mirrors = any(True in inference.mirrorings(whole.nodes) for whole in self._whole.values())
        return Motion(moves, mirrors, bool(found & {"wrap", "reflect"}))

    def outputs(
        self,
        sources: Sources,
        streams: Array,
        data: Sequence[SampleData] | None = None,
        chosen_views: list[int] | None = None,
        stretch: Nodes | None = None,
    ) -> list[Output]:
        """Plan a batch up to any step that mixes samples, or else a `stretch` after one."""
        head = _Head(self, self.tree.head if stretch is None else stretch, sources, streams, data)
        if self.tree.splitter:
            head_of = cache(head.alone)  # A plain function must not run again for each view.
            return [self._views(head, head_of, each, chosen_views) for each in self.tree.branches]
        samples = range(len(streams))
        groups = head.grouped(_Rows(samples, head.together, head.alone), [samples])
        return [Output(None, groups, len(samples))]

    def _views(
        self,
        head: "_Head",
        head_of: Callable[[int], Plan],
        branch: Branch,
        chosen: list[int] | None,
    ) -> Output:
        size = len(head.streams)
        counts = [branch.copies or self._count(head_of(sample).frame) for sample in range(size)]
        if chosen is None:
            samples = [sample for sample, count in enumerate(counts) for _ in range(count)]
            views = [view for count in counts for view in range(count)]
        elif all(0 <= view < count for view, count in zip(chosen, counts, strict=True)):
            samples, views = list(range(size)), chosen
        else:
            raise TransformError(f"views={chosen} is out of range: the images have {counts}.")
        streams, shared = head.streams[samples], head.streams[:1].repeat(len(samples))
        if apart := branch.nodes[0].step.views_draw_apart:
            offsets = np.array(views, np.uint64) * GAMMA + hashed("view", branch.name)
            streams, shared = mixed(streams + offsets), mixed(shared + offsets)

        columns = np.array([views, samples], int)

        def together(rows: Array) -> Plan:
            place = Place(columns[0, rows], columns[1, rows], size, branch.name)
            plan = head.together(place.sample)
            return walk(branch.nodes, plan, Plan.then, streams[rows], shared[rows], place)

        def alone(row: int) -> Plan:
            sample, own = samples[row], (streams.item(row), shared.item(row))
            place, data = (
                Place(views[row], sample, size, branch.name),
                head.data and head.data[sample],
            )
            return walk(branch.nodes, head_of(sample), self.cache.then, *own, place, data or None)

        # Views that share their draws run best one at a time, over the whole batch.
        step = 1 if apart or chosen is not None else branch.copies or 1
        parts = [range(first, len(samples), step) for first in range(step)]
        groups = head.grouped(_Rows(samples, together, alone), parts)
        return Output(branch.name, groups, len(samples), counts if chosen is None else None)

    def _count(self, frame: Frame) -> int:
        splitter = self.tree.splitter
        count: int = splitter.count_views(frame) if splitter else 1
        if count > MOST_VIEWS:
            raise SizeError(
                f"it would make {count:,} views of a {frame.width}×{frame.height} image, and the "
                f"limit is {MOST_VIEWS:,}. Make them larger, or let them overlap less."
            ).about(splitter)
        return count


class _Head(NamedTuple):
    """Plans the steps that run once for each sample of a batch."""

    planner: Planner
    nodes: Nodes
    sources: Sources
    streams: Array
    data: Sequence[SampleData] | None

    def alone(self, sample: int) -> Plan:
        root = self.planner.cache.root(self.sources.frames[self.sources.which[sample]])
        place, data = Place(0, sample, len(self.streams)), self.data and self.data[sample]
        try:
            streams = self.streams.item(sample), self.streams.item(0)
            return walk(self.nodes, root, self.planner.cache.then, *streams, place, data or None)
        except TransformError as error:
            raise error.in_sample(sample) from None

    def together(self, samples: Array) -> Plan:
        """One plan for samples of one kind. If nothing varies among them, it is a cached one."""
        (frames, which), planner = self.sources, self.planner
        frame, varies = frames[which[samples[0]]], planner.draws or planner.needs_data
        if len(frames) > 1 and len(set(numbers := [which[n] for n in samples.tolist()])) > 1:
            frame, varies = frame.sized(*np.array([each.size for each in frames])[numbers].T), True
        root = Plan(frame, planner.fuse, len(samples)) if varies else planner.cache.root(frame)
        place = Place(0, samples, len(self.streams))
        return walk(
            self.nodes,
            root,
            Plan.then if varies else planner.cache.then,
            self.streams[samples],
            self.streams.item(0),
            place,
        )

    def grouped(self, rows: "_Rows", parts: Iterable[range]) -> list[Group]:
        """Plan each part's rows together, or those of them that have one kind of image."""
        (frames, which), alike = self.sources, list[Sequence[int]](parts)
        if len({frame.kind for frame in frames}) > 1:
            by_kind, kinds = defaultdict(list), [frame.kind for frame in frames]
            for row, sample in enumerate(rows.samples):
                by_kind[kinds[which[sample]]].append(row)
            alike = list(by_kind.values())
        return [group for each in alike for group in rows.split(each, self.planner.vectorised)]


class _Rows(NamedTuple):
    """The sample of each row, and the two ways to plan rows."""

    samples: Sequence[int]
    together: Callable[[Array], Plan]
    alone: Callable[[int], Plan]

    def split(self, rows: Sequence[int], vectorised: bool = True) -> Iterator[Group]:
        """Plan rows together, splitting them wherever their draws part ways."""
        samples = self.samples
        if vectorised and len(rows) >= _FEWEST_TOGETHER:
            numbers = (
                np.arange(rows.start, rows.stop, rows.step)
                if type(rows) is range
                else np.array(rows)
            )
            try:
                plan = self.together(numbers)
                _ = plan.passes  # Folding can split them too.
            except Diverged as diverged:
                labels = () if diverged.labels is None else np.unique(diverged.labels)
                if 1 < len(labels) <= len(rows) // 2:
                    for label in labels:
                        yield from self.split(numbers[diverged.labels == label].tolist())
                    return
            except (TransformError, OverflowError):
                pass  # The sample at fault raises it again, or copes in Python's own numbers.
            else:
                owners = rows if type(samples) is range else [samples[row] for row in rows]
                yield Group(
                    plan, range(len(rows)) if owners == [*range(len(rows))] else owners, rows
                )
                return
        for row in rows:
            try:
                yield Group(self.alone(row), [samples[row]], [row])
            except TransformError as error:
                raise error.in_sample(samples[row]) from None
