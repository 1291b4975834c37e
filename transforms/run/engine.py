"""Answer a call: one image by the shortest path, and anything else as a batch."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..draw.streams import Streams
from ..errors import TransformError
from ..kernels.arrays import Array, DType
from ..kernels.memory import empty
from ..kernels.threads import cpu_count, for_each, in_worker
from ..labels import Sample
from ..plan.frame import Frame
from ..plan.plan import Plan
from ..record import Record
from .batches import run_task, tasks
from .carrier import Carrier, Extras
from .inputs import Inputs, parse
from .mixing import Mixing
from .outputs import UNSTACKABLE, as_hwc, as_tensors, copied, delivered, only, output, shown
from .planner import Planner
from .shortcut import Shortcut, shortcut
from .walk import FUNCTION, MIXER, all_nodes, walk

Keys: TypeAlias = int | str | Sequence[int | str] | Array | None

_BYTES_FOR_A_THREAD = 1 << 21
_MOST_SHORTCUTS = 256


class Engine:
    """The working state behind one pipeline."""

    def __init__(
        self, planner: Planner, streams: Streams, threads: int | None, channels_first: bool
    ) -> None:
        self.planner, self.streams, self.threads = planner, streams, threads
        self.channels_first = channels_first
        """Whether arrays are taken to be CHW, because Normalize comes first."""
        every = list(all_nodes(planner.nodes))
        self.mixes = any(node.kind == MIXER for node in every)
        self.mixing = Mixing(self) if self.mixes else None
        self.shares = any(node.shared for node in every)
        self.views = max((node.step.views for node in every), default=1)
        self._plans_ahead = not (planner.sees_data or self.mixes or self.views > 1)
        self._shortcuts: dict[tuple[object, ...], Shortcut | None] = {}

    def call(
        self,
        data: Any,
        extras: Extras,
        key: Keys,
        epoch: int,
        out: Any,
        layout: str | None,
    ) -> Any:
        plain = type(data) is np.ndarray and out is layout is None
        if (
            plain
            and (known := self._shortcuts.get((data.shape, data.dtype)))
            and data.flags.aligned
        ):
            return (known(data, key, epoch), *extras) if extras else known(data, key, epoch)
        inputs = self._parsed(data, layout)
        result: Any
        if inputs.single and out is None and not self.mixes and self.views == 1:
            stream = self.streams.one(key, epoch) if self.planner.is_random else 0
            carrier, plan = self._planned(inputs, 0, stream, stream, 0, extras)
            result, extras = carrier.finish(plan), carrier.extras or ()
        elif self.mixing:
            result, extras = self.mixing.call(
                inputs, self._streams(inputs, key, epoch), extras, out
            )
        elif self.views > 1:
            result = self._all_views(inputs, self._streams(inputs, key, epoch), out)
        else:
            result = self.one_view(inputs, self._streams(inputs, key, epoch), out)
        if plain and self._plans_ahead and data.dtype.isnative:
            if len(self._shortcuts) >= _MOST_SHORTCUTS:
                self._shortcuts = {}
            self._shortcuts[data.shape, data.dtype] = shortcut(
                self.planner, self.streams, inputs, self.threads
            )
        result = as_tensors(result) if inputs.tensor else result
        return (result, *extras) if extras else result

    def record(self, data: Any, key: Keys, epoch: int, layout: str | None) -> tuple[Any, Any]:
        if self.mixes or self.views > 1:
            raise TransformError(
                "A record leads from one image to one result, so a pipeline that mixes samples "
                "or makes several views has none. Record the steps before that one."
            )
        inputs = self._parsed(data, layout)
        results, plans = self.each(inputs, self._streams(inputs, key, epoch))
        result = delivered(inputs, results, None, inputs.single or self.stacks(inputs))
        flat = inputs.flat or [False] * len(plans)
        records = [Record(plan, flat=each) for plan, each in zip(plans, flat, strict=True)]
        result = as_tensors(result) if inputs.tensor else result
        return result, records[0] if inputs.single else records

    def draw(self, shape: tuple[int, ...], dtype: DType, key: Keys, epoch: int) -> Record | None:
        if not self._plans_ahead or self.channels_first:
            return None
        planner = self.planner
        stream = self.streams.one(key, epoch) if planner.is_random else 0
        plan = walk(planner.nodes, planner.root(shape, dtype), stream, stream)
        return Record(plan, planner.check_white)

    def outcome(self, frames: Sequence[Frame]) -> Frame | None:
        """The one frame that all of these lead to, whatever is drawn, if there is one."""
        return only([after for frame in set(frames) for after in self.planner.frames(frame)])

    def spread(self, function: Callable[[Any], object], items: Sequence[Any], size: int) -> None:
        """Work through `items` on as many threads as `size` bytes are worth."""
        useful = min(size // _BYTES_FOR_A_THREAD, len(items))
        threads = self.threads or (1 if useful < 2 or in_worker() else cpu_count())
        if min(threads, useful) > 1:
            for_each(function, items, min(threads, useful))
        else:
            for item in items:
                function(item)

    def _parsed(self, data: Any, layout: str | None) -> Inputs:
        inputs = parse(data, layout, self.channels_first)
        batches = inputs.images if isinstance(inputs.images, list) else [inputs.images]
        for images in batches:
            if images.dtype.kind == "f":
                root = self.planner.root(images.shape[-3:], images.dtype, inputs.channels_first)
                self.planner.check_white(root.frame, images if images.ndim == 4 else images[None])
        return inputs

    def _streams(self, inputs: Inputs, key: Keys, epoch: int) -> Array:
        count = len(inputs.images)
        if inputs.single:
            return np.array([self.streams.one(key, epoch)], np.uint64)
        if self.shares and isinstance(key, int | str | np.integer):
            # One key for a clip: its frames still differ in the steps that they do not share.
            key = [key, *(f"{key}/{frame}" for frame in range(1, count))][:count]
        return self.streams.many(key, epoch, count)

    def _frames(self, inputs: Inputs) -> list[Frame]:
        images = inputs.images if isinstance(inputs.images, list) else [inputs.images]
        kinds = {(image.shape[-3:], image.dtype) for image in images}
        return [self.planner.frame(*kind, inputs.channels_first) for kind in kinds]

    def fixed(self, inputs: Inputs) -> Frame | None:
        """The one frame that all of these images lead to, if there is one."""
        return self.outcome(self._frames(inputs))

    def stacks(self, inputs: Inputs) -> bool:
        """Whether the results go into one array. An NHWC batch leaves no choice."""
        if inputs.samples:
            return False
        fixed = self.fixed(inputs) is not None
        if fixed or isinstance(inputs.images, list):
            return fixed
        if any(node.kind == FUNCTION for node in all_nodes(self.planner.nodes)):
            return True  # What a function returns shows only when it has run.
        shapes = " or ".join(str(f.shape) for f in self.planner.frames(self._frames(inputs)[0])[:3])
        raise TransformError(
            f"The results of this NHWC batch can differ in shape or type, as in {shapes}, so they "
            "cannot be stacked. Pass list(batch), or end with a step that fixes the size."
        )

    def each(self, inputs: Inputs, streams: Array, view: int = 0) -> tuple[list[Any], list[Plan]]:
        """Take the samples through one at a time, with their labels."""
        # All are planned first, while the processor's caches still hold the planning code.
        numbers = streams.tolist()
        planned = [self._planned(inputs, i, n, numbers[0], view) for i, n in enumerate(numbers)]
        plans = [plan for _, plan in planned]
        results: list[Any] = [None] * len(plans)

        def finish(index: int) -> None:
            results[index] = planned[index][0].finish(plans[index])

        self.spread(finish, range(len(plans)), 4 * sum(image.nbytes for image in inputs.images))
        return results, plans

    def _planned(
        self,
        inputs: Inputs,
        index: int,
        stream: int,
        first_stream: int,
        view: int,
        extras: Extras | None = None,
    ) -> tuple[Carrier, Plan]:
        planner, image = self.planner, inputs.images[index]
        sample = inputs.samples[index] if inputs.samples else None
        carrier = Carrier(image, sample, bool(inputs.flat and inputs.flat[index]), extras)
        root = planner.root(image.shape, image.dtype, inputs.channels_first)
        if sample and sample.has_geometry:
            planner.check_labels()
        place = view, index, len(inputs.images)
        plan = walk(planner.nodes, root, stream, first_stream, place, carrier)
        _ = carrier.done or plan.passes
        return carrier, plan

    def one_view(self, inputs: Inputs, streams: Array, out: Any, view: int = 0) -> Any:
        images, planner = inputs.images, self.planner
        if not len(images):
            frame = self.fixed(inputs) if self.stacks(inputs) else None
            return copied(np.empty((0, *frame.shape), frame.dtype), out) if frame else images[:0]
        if inputs.samples or planner.sees_data:
            stacks = inputs.single or self.stacks(inputs)
            return delivered(inputs, self.each(inputs, streams, view)[0], out, stacks)
        stacks = inputs.single or planner.steady or self.stacks(inputs)
        groups = list(planner.groups(inputs, streams, view))
        frame = only([frame for group in groups for frame in group.frames()]) if stacks else None
        flat = inputs.flat or [False]
        result: Any
        if frame and _alike(inputs, frame):
            shape = shown(frame.shape, frame, flat[0])
            result = output(out, shape if inputs.single else (len(images), *shape), frame, images)
            targets: Any = as_hwc(result.reshape(len(images), *frame.shape), frame)
        elif out is not None or not isinstance(images, list):
            raise TransformError(UNSTACKABLE)
        else:
            frame, result, targets = None, [None] * len(images), [None] * len(images)
            for group in groups:
                for row, index in enumerate(group.indices.tolist()):
                    after, shape = group.plan.frame, group.shape(row)
                    result[index] = empty(shown(shape, after, flat[index]), after.dtype)
                    targets[index] = as_hwc(result[index].reshape(shape), after)
        work, size = tasks(groups, images, frame is not None)
        self.spread(lambda task: run_task(task, images, targets), work, size)
        return result if out is None else copied(result, out)

    def _all_views(self, inputs: Inputs, streams: Array, out: Any) -> Any:
        frame = self.fixed(inputs) if len(inputs.images) else None
        if frame and not (inputs.samples or self.planner.sees_data) and _alike(inputs, frame):
            shape = (self.views, *shown(frame.shape, frame, all(inputs.flat or [False])))
            shape = shape if inputs.single else (len(inputs.images), *shape)
            result = output(out, shape, frame, inputs.images)
            for view in range(self.views):
                part = result[view] if inputs.single else result[:, view]
                if inputs.single:
                    carrier, plan = self._planned(inputs, 0, streams.item(0), streams.item(0), view)
                    carrier.pixels(plan, part)
                else:
                    self.one_view(inputs, streams, part, view)
            return copied(result, out)
        views = [self.one_view(inputs, streams, None, view) for view in range(self.views)]
        if isinstance(views[0], Sample):
            return views
        if isinstance(views[0], list):
            each = [list(parts) for parts in zip(*views, strict=True)]
            return each if inputs.samples else [np.stack(parts) for parts in each]
        return copied(np.stack(views, 0 if inputs.single else 1), out)


def _alike(inputs: Inputs, frame: Frame) -> bool:
    """Whether results of one frame also agree on having a channel axis."""
    return frame.channels > 1 or frame.channels_first or len(set(inputs.flat or ())) < 2
