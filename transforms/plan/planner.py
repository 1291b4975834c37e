"""What is known of one pipeline before any draw: its steps, settings, frames and motion."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..arrays import DType
from ..errors import SizeError, WhiteError
from .cache import PlanCache
from .effects import Effect, Filter
from .frame import UNKNOWN, Frame, usual_level
from .inference import Inference, Stretch, borders
from .step import Function, Step, setting_of
from .tree import Branch, Nodes, Role, Tree, all_nodes

MOST_VIEWS = 100_000
_TRIAL_SIZE = (12011, 9001)
"""Large enough for any crop, and neither square nor a multiple of anything."""


class Motion(NamedTuple):
    """What can happen to positions in some draw."""

    moves: bool
    mirrors: bool
    repeats: bool
    """Whether a border can show parts of the picture twice, or in pieces."""
    fills: bool
    """Whether a border can show something that is not the picture."""


class Planner:
    def __init__(self, root: Step) -> None:
        self.tree = tree = Tree(root)
        self.fuse = setting_of(root, "fuse") is None
        self.needs_data = bool(tree.roles & {Role.FUNCTION, Role.LABEL_AWARE})
        self.draws = bool(tree.roles - {Role.FIXED, Role.FUNCTION})
        self.is_fixed = all(
            role is Role.FIXED or (step is tree.splitter and not step.user_defined)
            for step, role, *_ in all_nodes(tree.nodes)
        )
        """Whether nothing is random: a built-in step that makes views draws only their numbers."""
        self.vectorised = all(node.step.vectorised for node in tree.head)
        self.size_is_fixed = not tree.roles & {Role.CHOICE, Role.FUNCTION} and not any(
            step.user_defined or type(step).possible_sizes is not Step.possible_sizes
            for step in tree.steps
        )
        """Whether the sizes of one draw are those of any."""
        self.pauses: dict[object, int] = {}
        """By kind of batch: for how many more the rows are planned one by one."""
        self._max_value = setting_of(root, "max_value")
        self._alpha = bool(setting_of(root, "alpha"))
        self._head = Stretch(tree.head)
        self._whole = {b.name: Stretch(tree.head + tree.mixing + b.nodes) for b in tree.branches}
        self._inference, self.cache = Inference(), PlanCache(self.fuse)
        self.scrambling = self._inference.scrambling
        self._white_errors: dict[tuple[object, ...], str] = {}
        self.whites_seen: set[tuple[object, ...]] = set()
        """The kinds of image on a device whose values have borne out their assumed white."""
        self.source, self.motion = lru_cache(4096)(self._source), lru_cache(16)(self._motion)

    def _source(self, shape: tuple[int, ...], dtype: DType, channels_first: bool = False) -> Frame:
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

    def effects(self, nodes: Nodes) -> Iterator[tuple[Step, Effect]]:
        """Each step among these, with each sort of effect that it has stated in trials."""
        for step, *_ in all_nodes(nodes):
            if isinstance(step, Function):
                yield step, Filter(step.function)
            for chain in list(self._inference.examples[id(step)].values()):
                yield from ((step, placed.effect) for placed in chain)

    def possible_counts(self, frame: Frame, branch: Branch) -> set[int]:
        """How many views the branch can have."""
        if branch.copies:
            return {branch.copies}
        return {self.count_views(f) for f in self._inference.possible_frames(self._head, frame)}

    def _motion(self, channels: int, dtype: DType, size: tuple[int, int] | None = None) -> Motion:
        inference = Inference(thorough=True)
        frame = Frame(*size or _TRIAL_SIZE, channels, dtype, self._max_value or usual_level(dtype))
        for whole in self._whole.values():
            inference.possible_frames(whole, frame)
        chains = [chain for each in inference.examples.values() for chain in each.values()]
        found = {border for chain in chains for border in borders(chain)}
        moves = bool(found or self.tree.mixing or inference.scrambling)
        mirrors = any(True in inference.mirrorings(whole.nodes) for whole in self._whole.values())
        return Motion(moves, mirrors, bool(found & {"wrap", "reflect"}), "constant" in found)

    def count_views(self, frame: Frame) -> int:
        splitter = self.tree.splitter
        count: int = splitter.count_views(frame) if splitter else 1
        if count > MOST_VIEWS:
            raise SizeError(
                f"it would make {count:,} views of a {frame.width}×{frame.height} image, and the "
                f"limit is {MOST_VIEWS:,}. Make them larger, or let them overlap less."
            ).about(splitter)
        return count
