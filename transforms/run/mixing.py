"""Run a pipeline that has steps across samples, and the stretches of other steps between them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..base import Choice, Mixer
from ..draw.generator import Draws
from ..errors import TransformError
from ..kernels.arrays import Array, DType
from ..labels import follow
from ..labels.merging import require_alike
from ..labels.stack import Stack, as_stored
from ..plan.frame import Frame
from ..plan.plan import Plan
from .inputs import Inputs, parse
from .outputs import as_hwc, copied, delivered, shown
from .planner import Planner
from .walk import MIXER, Node, all_nodes, by_name

if TYPE_CHECKING:
    from .engine import Engine

Source: TypeAlias = tuple[tuple[int, ...], DType]


class _Stretch(Planner):
    """Plans steps from the middle of a pipeline, where earlier steps have set white and alpha."""

    def __init__(self, nodes: tuple[Node, ...], fuse: bool, start: Frame) -> None:
        super().__init__(nodes, fuse, None, False)
        self._start = start

    def frame(self, shape: Sequence[int], dtype: DType, channels_first: bool = False) -> Frame:
        return self._start.sized(shape[1], shape[0])


class Mixing:
    """Answers the calls of one engine. `head` holds the steps before any that may mix."""

    def __init__(self, engine: "Engine") -> None:
        self._engine, nodes = engine, engine.planner.nodes
        self.head = tuple(takewhile(lambda node: not _mixes(node), nodes))
        self._mixers = [n.step for n in all_nodes(nodes) if isinstance(n.step, Mixer)]
        self._stretches: dict[tuple[object, ...], Engine] = {}

    def call(
        self, inputs: Inputs, streams: Array, extras: tuple[Any, ...], out: Any
    ) -> tuple[Any, tuple[Any, ...]]:
        """The result, and the extra arguments as the mixing steps leave them."""
        engine, planner = self._engine, self._engine.planner
        if not len(inputs.images):
            return engine.one_view(inputs, streams, out), extras
        stacks = inputs.single or engine.stacks(inputs)
        images = inputs.images if isinstance(inputs.images, list) else inputs.images[:1]
        frames = [planner.root(i.shape, i.dtype, inputs.channels_first).frame for i in images]
        stack = self._prepared(inputs, extras, frames[0])
        if self.head:
            stack = self._through(stack, self.head, streams, None)
        else:
            stack = _own_labels(stack._replace(frame=_common(frames)))
        stack = self._after_head(stack, streams)
        if stack.images is inputs.images:  # Nothing ran, and a result is never the caller's memory.
            stack = self._through(stack, (), streams, stack.frame)
        return _delivered(stack, inputs, out, stacks), stack.extras

    def resume(
        self, data: Any, sources: Iterable[Source], streams: Array, extras: tuple[Any, ...]
    ) -> tuple[Any, tuple[Any, ...]]:
        """As `call`, for what `head` has made of images of these shapes and types."""
        whole, head = self._engine.planner, self._stretch(self.head, None).planner
        frame = _common([f for source in sources for f in head.frames(whole.root(*source).frame)])
        inputs = parse(data, None, frame.channels_first)
        stack = self._after_head(self._prepared(inputs, extras, frame), streams)
        stacks = not (inputs.samples or isinstance(stack.images, list))
        return _delivered(stack, inputs, None, stacks), stack.extras

    def _prepared(self, inputs: Inputs, extras: tuple[Any, ...], frame: Frame) -> Stack:
        if self._engine.views > 1:
            raise TransformError("A pipeline cannot both mix samples and make several views.")
        if inputs.single and extras:
            raise TransformError("Labels can be mixed only within a batch. Pass NHWC or a list.")
        if inputs.samples and any(sample.has_geometry for sample in inputs.samples):
            self._engine.planner.check_labels()
            require_alike(inputs.samples)
        stack = Stack(inputs.images, inputs.samples, extras, frame)
        for step in self._mixers:
            stack = by_name(step, step.prepare, stack)
        return stack

    def _after_head(self, stack: Stack, streams: Array) -> Stack:
        rest = _resolved(self._engine.planner.nodes[len(self.head) :], streams.item(0))
        for mixes, nodes in groupby(rest, _mixes):
            if not mixes:
                stack = self._through(stack, tuple(nodes), streams, stack.frame)
            for step, _, salt, shared, _ in nodes if mixes else ():
                assert isinstance(step, Mixer)
                own = streams[:1].repeat(len(streams)) if shared else streams
                stack = by_name(step, step.mix, stack, Draws(own, salt))
        return stack

    def _through(
        self, stack: Stack, nodes: tuple[Node, ...], streams: Array, start: Frame | None
    ) -> Stack:
        """Run steps that do not mix. Without `start`, they are the first of the pipeline."""
        engine, layout = self._stretch(nodes, start), stack.frame.channels_first
        inputs = Inputs(stack.images, None, None, False, layout, False)
        if stack.samples:
            inputs = inputs._replace(images=list(stack.images), samples=stack.labelled())
        elif not engine.planner.sees_data and (frame := engine.fixed(inputs)):
            images = engine.one_view(inputs, streams, None)
            return stack._replace(images=as_hwc(images, frame), frame=frame)
        results, plans = engine.each(inputs, streams)
        frame = _common([plan.frame for plan in plans])
        images = [as_hwc(result.image if stack.samples else result, frame) for result in results]
        return Stack(images, results if stack.samples else None, stack.extras, frame)

    def _stretch(self, nodes: tuple[Node, ...], start: Frame | None) -> "Engine":
        key = (*map(id, nodes), start and start[2:])
        if key not in self._stretches:
            engine, whole = self._engine, self._engine.planner
            planner = (
                _Stretch(nodes, whole.fuse, start)
                if start
                else Planner(nodes, whole.fuse, whole.max_value, whole.alpha)
            )
            self._stretches[key] = type(engine)(planner, engine.streams, engine.threads, False)
        return self._stretches[key]


def _mixes(node: Node) -> bool:
    return any(each.kind == MIXER for each in all_nodes([node]))


def _resolved(nodes: Sequence[Node], stream: int) -> Iterator[Node]:
    """A choice that holds a mixing step is made once, for the whole batch."""
    for node in nodes:
        if isinstance(node.step, Choice) and _mixes(node):
            for index in node.step.choose(Draws(stream, node.salt)):
                yield from _resolved(node.children[index], stream)
        else:
            yield node


def _common(frames: Sequence[Frame]) -> Frame:
    if len(kinds := {frame[2:]: frame for frame in frames}) > 1:
        found = " and ".join(f"{f.channels} channel(s) of {f.dtype}" for f in kinds.values())
        raise TransformError(
            f"Images that are mixed must be alike in channels, type and range; these have {found}. "
            "Begin with ToRGB or ToTensor."
        )
    return frames[0]


def _own_labels(stack: Stack) -> Stack:
    """Labels that are checked against their images, and share no memory with the caller's."""
    if stack.samples is None:
        return stack
    samples = [
        follow(sample, Plan(stack.frame.sized(*sample.image.shape[1::-1])), sample.image)
        for sample in stack.labelled()
    ]
    return stack._replace(samples=samples)


def _delivered(stack: Stack, inputs: Inputs, out: Any, stacks: bool) -> Any:
    frame, flat = stack.frame, inputs.flat or [False] * len(stack.images)
    if stacks and not (inputs.single or any(flat) or isinstance(stack.images, list)):
        return copied(as_stored(stack.images, frame), out)
    stored = [as_stored(image, frame) for image in stack.images]
    results: list[Any] = [
        np.ascontiguousarray(image).reshape(shown(image.shape, frame, each))
        for image, each in zip(stored, flat, strict=True)
    ]
    if stack.samples:
        results = [s.with_image(image) for s, image in zip(stack.samples, results, strict=True)]
    return delivered(inputs, results, out, stacks)
