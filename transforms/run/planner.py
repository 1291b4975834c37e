"""Make the plans of one pipeline, and remember what it has seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import WhiteError
from ..kernels.arrays import Array, DType
from ..labels.follow import geometric
from ..plan.frame import UNKNOWN, Frame, usual_level
from ..plan.plan import Memory, Plan
from .batches import Group, grouped
from .inputs import Inputs, plainly_exceeds_one
from .outlook import Outlook
from .walk import CHOICE, FIXED, FUNCTION, LABEL_AWARE, Node, all_nodes, walk

_MOST_SHAPES = 256


class Planner:
    """For a run of steps with no mixing among them."""

    def __init__(
        self, nodes: tuple[Node, ...], fuse: bool, max_value: float | None, alpha: bool
    ) -> None:
        self.nodes, self.fuse, self.max_value, self.alpha = nodes, fuse, max_value, alpha
        every = list(all_nodes(nodes))
        self.is_random = any(node.kind not in (FIXED, FUNCTION) for node in every)
        self.sees_data = any(node.kind in (FUNCTION, LABEL_AWARE) for node in every)
        self.steady = not any(n.kind in (CHOICE, FUNCTION) or n.step.draws_size for n in every)
        self._outlook, self._memory = Outlook(nodes), Memory()
        self._roots: dict[tuple[object, ...], Plan] = {}
        self._complaints: dict[tuple[object, ...], str] = {}

    def frame(self, shape: Sequence[int], dtype: DType, channels_first: bool = False) -> Frame:
        height, width, channels = shape
        level = self.max_value or usual_level(dtype)
        alpha = self.alpha and channels in (2, 4)
        return Frame(width, height, channels, dtype, level, alpha, channels_first)

    def root(self, shape: tuple[int, ...], dtype: DType, channels_first: bool = False) -> Plan:
        """The empty plan for an HWC image, once every step has accepted its kind."""
        key = (shape, dtype, channels_first)
        if (root := self._roots.get(key)) is None:
            frame = self.frame(shape, dtype, channels_first)
            self.complaint(frame)
            if len(self._roots) >= _MOST_SHAPES:
                self._roots, self._memory = {}, Memory()
            root = self._roots[key] = Plan(frame, self.fuse, memory=self._memory)
        return root

    def check_white(self, frame: Frame, images: Array) -> None:
        """Refuse NHWC floats that go well past the white that a step would assume."""
        if (complaint := self.complaint(frame)) and plainly_exceeds_one(images):
            raise WhiteError(complaint)

    def check_labels(self) -> None:
        """Refuse a step that labels cannot follow, however rarely it runs."""
        if self._outlook.scrambling:
            geometric(list(self._outlook.scrambling.values()), "labels cannot follow")

    def complaint(self, frame: Frame) -> str:
        """Try every step on this kind of image; say what fails if an assumed white is wrong."""
        kind = frame[2:]
        if (complaint := self._complaints.get(kind)) is None:
            self.frames(frame)
            complaint = ""
            if frame.dtype.kind == "f" and self.max_value is None:
                try:
                    self.frames(frame._replace(level=UNKNOWN))
                except WhiteError as error:
                    complaint = str(error)
            self._complaints[kind] = complaint
        return complaint

    def frames(self, frame: Frame) -> Sequence[Frame]:
        """Every frame that can result from this one."""
        return self._outlook.frames(frame)

    def groups(self, inputs: Inputs, streams: Array, view: int) -> Iterator[Group]:
        """Plan a whole batch."""
        images, first = inputs.images, streams.item(0)
        kinds = defaultdict(list)
        if isinstance(images, list):
            for index, image in enumerate(images):
                kinds[image.shape[2], image.dtype].append(index)
            sizes = np.array([side for image in images for side in image.shape]).reshape(-1, 3)

        def alone(index: int) -> Plan:
            root = self.root(images[index].shape, images[index].dtype, inputs.channels_first)
            return walk(self.nodes, root, streams.item(index), first, (view, index, len(images)))

        def together(indices: Array) -> Plan:
            image = images[indices[0]]
            root = self.root(image.shape, image.dtype, inputs.channels_first)
            if kinds and (sizes[indices] != image.shape).any():
                frame = root.frame.sized(sizes[indices, 1], sizes[indices, 0])
                root = Plan(frame, self.fuse, len(indices))
            elif self.is_random:
                root = Plan(root.frame, self.fuse, len(indices))
            return walk(self.nodes, root, streams[indices], first, (view, indices, len(images)))

        for indices in map(np.array, kinds.values()) if kinds else [np.arange(len(images))]:
            yield from grouped(indices, together, alone)
