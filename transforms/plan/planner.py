"""Make the plans of one pipeline: for a whole batch at once, as far as its draws allow."""

from collections.abc import Callable, Iterator, Sequence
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
        chosen_views: Array | None = None,
        stretch: Nodes | None = None,
    ) -> list[Output]:
        """Plan a batch up to any step that mixes samples, or else a `stretch` after one."""
        head = _Head(self, self.tree.head if stretch is None else stretch, sources, streams, data)
        samples = np.arange(len(streams))
        if not self.tree.splitter:
            groups = head.grouped(samples, samples, head.together, head.alone)
            return [Output(None, groups, len(samples))]
        return [self._views(head, branch, chosen_views) for branch in self.tree.branches]

    def _views(self, head: "_Head", branch: Branch, chosen: Array | None) -> Output:
        size = len(head.streams)
        head_of = cache(head.alone)
        counts = np.array(
            [branch.copies or self._count(head_of(n).frame) for n in range(size)], int
        )
        if chosen is None:
            samples = np.arange(size).repeat(counts)
            views = np.arange(len(samples)) - (counts.cumsum() - counts).repeat(counts)
        elif ((chosen < 0) | (chosen >= counts)).any():
            raise TransformError(f"views={chosen} is out of range: the images have {counts}.")
        else:
            samples, views = np.arange(size), chosen
        streams, shared = head.streams[samples], head.streams[:1].repeat(len(samples))
        if self.tree.splitter and self.tree.splitter.views_draw_apart:
            offsets = views.astype(np.uint64) * GAMMA + hashed("view", branch.name)
            streams, shared = mixed(streams + offsets), mixed(shared + offsets)

        def together(rows: Array) -> Plan:
            place = Place(views[rows], samples[rows], size, branch.name)
            plan = head.together(samples[rows], varies=True)
            return walk(branch.nodes, plan, streams[rows], shared[rows], place)

        def alone(row: int) -> Plan:
            sample = samples.item(row)
            place, data = (
                Place(views.item(row), sample, size, branch.name),
                head.data and head.data[sample],
            )
            own = streams.item(row), shared.item(row)
            return walk(branch.nodes, head_of(sample), *own, place, data or None)

        groups = head.grouped(np.arange(len(samples)), samples, together, alone)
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
            return walk(self.nodes, root, *streams, place, data or None)
        except TransformError as error:
            raise error.in_sample(sample) from None

    def together(self, samples: Array, varies: bool = False) -> Plan:
        """One plan for samples of one kind. Unless it `varies` among them, it is a cached one."""
        frames, which = self.sources.frames, self.sources.which[samples]
        frame = frames[which[0]]
        if len(frames) > 1 and (which != which[0]).any():
            frame, varies = frame.sized(*np.array([each.size for each in frames])[which].T), True
        if varies or self.planner.draws or self.planner.needs_data:
            root = Plan(frame, self.planner.fuse, len(samples))
        else:
            root = self.planner.cache.root(frame)
        place = Place(0, samples, len(self.streams))
        return walk(self.nodes, root, self.streams[samples], self.streams.item(0), place)

    def grouped(
        self,
        rows: Array,
        samples: Array,
        together: Callable[[Array], Plan],
        alone: Callable[[int], Plan],
    ) -> list[Group]:
        """Plan rows together, split by their kind of image and wherever their draws part ways."""

        def split(rows: Array) -> Iterator[Group]:
            if len(rows) >= _FEWEST_TOGETHER:
                try:
                    plan = together(rows)
                    _ = plan.passes  # Folding can split them too.
                except Diverged as diverged:
                    labels = () if diverged.labels is None else np.unique(diverged.labels)
                    if 1 < len(labels) <= len(rows) // 2:
                        for label in labels:
                            yield from split(rows[diverged.labels == label])
                        return
                except (TransformError, OverflowError):
                    pass  # The sample at fault raises it again, or copes in Python's own numbers.
                else:
                    yield Group(plan, samples[rows], rows)
                    return
            for at, row in enumerate(rows.tolist()):
                try:
                    yield Group(alone(row), samples[row : row + 1], rows[at : at + 1])
                except TransformError as error:
                    raise error.in_sample(samples.item(row)) from None

        numbers: dict[object, int] = {}
        kinds = [numbers.setdefault(frame.kind, len(numbers)) for frame in self.sources.frames]
        if len(numbers) == 1:
            return list(split(rows))
        kind_of_row = np.array(kinds, int)[self.sources.which[samples]]
        return [group for kind in numbers.values() for group in split(rows[kind_of_row == kind])]
