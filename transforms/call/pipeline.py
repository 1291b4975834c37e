"""The one path from a call to its result: unpack, plan, execute, move the labels, pack."""

import sys
from collections.abc import Mapping
from functools import lru_cache
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, DType, is_tensor
from ..cpu.executor import is_one_piece, run_one, run_stack
from ..errors import TransformError
from ..executors import device_of, require_torch_kernels, to_device
from ..labels.follow import follow_one
from ..labels.sample import Sample
from ..plan.frame import Frame
from ..plan.grouping import BatchPlanner
from ..plan.plan import Plan
from ..plan.planner import Planner
from ..plan.schedule import Output, Schedule, Sources
from ..plan.step import Series, Step, setting_of
from ..plan.streams import Keys, Streams
from ..plan.walk import walk
from . import tv_tensors
from .barriers import Barriers
from .checks import check_inputs, check_labels, check_white
from .clips import Clips
from .execution import Fetched, execute
from .extras import PLAIN_LABELS, Extras, check_extras, labels_in, moved_extras
from .inputs import CLIP_LAYOUTS, ImageType, Inputs, Split, unpack
from .mixing import mixed_batch
from .outputs import as_tensors, by_name, pack
from .stacking import empty_result, stacking

_MOST_SHORTCUTS = 256


class Outcome(NamedTuple):
    result: Any
    extras: Extras
    outputs: list[Output]
    """The plans that ran."""
    single: bool


class Pipeline:
    """The working state behind a transform."""

    def __init__(self, root: Step, streams: Streams) -> None:
        self.planner, self._streams = Planner(root), streams
        self.tree = self.planner.tree
        self._cache = self.planner.cache
        self._threads = setting_of(root, "threads")
        self._executor = setting_of(root, "executor") or "auto"
        self.split: Split | None = None
        self.label_options: Mapping[str, Any] = setting_of(root, "labels") or {}
        first = root.transforms[0] if isinstance(root, Series) and root.transforms else root
        self._channels_first = first.takes_channels_first
        self._shortcut = lru_cache(_MOST_SHORTCUTS)(self._find_shortcut)
        self._fixed_outputs = lru_cache(_MOST_SHORTCUTS)(self._plan_fixed)

    def call(
        self, data: Any, extras: Extras, key: Keys, epoch: int, out: Any, layout: str | None
    ) -> Any:
        is_sample = type(data) is Sample and getattr(data.image, "ndim", 4) < 4
        image = data.image if is_sample else data
        known = None
        if type(image) is np.ndarray and out is None and image.flags.aligned:
            known = self._shortcut(image.shape, image.dtype, layout and str(layout))
        if known and (not extras or PLAIN_LABELS.issuperset(map(type, extras))):
            # Most calls come one image at a time from a data set, so their fixed cost matters.
            plan, white_error, is_batch, is_hwc = known
            pixels = image if is_hwc else plan.source.as_hwc(image)
            if white_error:
                check_white(white_error, pixels if is_batch else pixels[None])
            if self.planner.draws:
                stream = self._streams.one(key, epoch)
                plan = walk(self.tree.nodes, plan, self._cache, stream, stream)
            elif is_batch and (key is not None or epoch):
                self.streams(key, epoch, len(image))  # It checks them.
            elif key is not None or epoch:
                self._streams.one(key, epoch)
            result: Any = run_stack(plan, pixels) if is_batch else run_one(plan, pixels)
            if is_sample:
                check_labels(self.planner, [data])
                data = data.with_defaults(self.label_options) if self.label_options else data
                result = follow_one(data, plan, result)
        elif device_of(image) and (compiler := sys.modules["torch"].compiler).is_dynamo_compiling():
            # Draws and plans are made anew for each call, so they have no place in a graph.
            return compiler.disable(self.call)(data, extras, key, epoch, out, layout)
        elif layout and str(layout).upper() in CLIP_LAYOUTS:
            result, extras = self._call_on_clips(data, extras, key, epoch, out, layout.upper())
        else:
            result, extras, *_ = self.call_in_full(data, extras, key, epoch, out, layout)
        return (result, *extras) if extras else result

    def _find_shortcut(
        self, shape: tuple[int, ...], dtype: DType, layout: str | None
    ) -> tuple[Plan, str, bool, bool] | None:
        """Where planning starts for such an array, or the whole plan if nothing is drawn."""
        planner, is_batch = self.planner, len(shape) == 4
        is_plain = not (planner.needs_data or self.tree.mixing or self.tree.splitter)
        suits = len(shape) in ((2, 3) if planner.draws else (2, 3, 4)) and all(shape)
        suits = suits and str(layout).upper() not in CLIP_LAYOUTS
        if not (
            is_plain and suits and dtype.isnative and (layout is None or len(layout) == len(shape))
        ):
            return None
        inputs = unpack(np.broadcast_to(np.zeros((), dtype), shape), layout, self._channels_first)
        source = planner.source(*inputs.types[0], inputs.channels_first)
        plan = self._cache.root(source)
        plan = plan if planner.draws else walk(self.tree.nodes, plan, self._cache, 0, 0)
        if is_batch and not is_one_piece(plan, shape[0], self._threads):
            return None
        return (
            plan,
            planner.white_error(source),
            is_batch,
            len(shape) > 2 and not source.channels_first,
        )

    def call_in_full(
        self, data: Any, extras: Extras, key: Keys, epoch: int, out: Any, layout: str | None
    ) -> Outcome:
        is_tv_image = tv_tensors.is_tv_tensor(data, "Image")
        layout = "CHW" if is_tv_image and not layout else layout
        inputs = unpack(data, layout, self._channels_first, self._executor)
        inputs = inputs.with_defaults(self.label_options)
        keys: Any = [key] if inputs.single and key is not None else key
        streams = self.streams(keys, epoch, len(inputs.which))
        schedule = self.plan(inputs.types, inputs.which, streams, inputs.channels_first)
        check_inputs(self.planner, inputs, schedule.sources)
        outcome = self.run(schedule, inputs, extras, out)
        if is_tv_image:
            return outcome._replace(result=tv_tensors.as_images(outcome.result))
        return outcome

    def _call_on_clips(
        self, data: Any, extras: Extras, key: Keys, epoch: int, out: Any, layout: str
    ) -> tuple[Any, Extras]:
        def run(frames: Inputs, streams: Array, extras: Extras) -> tuple[Any, Extras]:
            inputs = frames.with_defaults(self.label_options)
            schedule = self.plan(inputs.types, inputs.which, streams, inputs.channels_first)
            check_inputs(self.planner, inputs, schedule.sources)
            return self.run(schedule, inputs, extras, None)[:2]

        clips = Clips(data, layout, self._executor)
        keys: Any = [key] if clips.single and key is not None else key
        streams = self.streams(keys, epoch, len(clips.lengths))
        return clips.transformed(self.planner, run, streams, extras, out)

    def streams(self, key: Any, epoch: int, count: int) -> Array:
        key = key.tolist() if is_tensor(key) else key
        if self.tree.shares and isinstance(key, int | str | np.integer):
            # One key for a clip: its frames still differ in the steps that they do not share.
            key = [key, *(f"{key}/{frame}" for frame in range(1, count))][:count]
        return self._streams.many(key, epoch, count)

    def plan(
        self,
        types: list[ImageType],
        which: list[int],
        streams: Array,
        channels_first: bool,
        views: list[int] | None = None,
    ) -> Schedule:
        planner = self.planner
        sources = Sources([planner.source(*each, channels_first) for each in types], which)
        if planner.needs_data:
            outputs = None
        elif planner.is_fixed and not views and len(types) == 1:
            outputs = self._fixed_outputs(sources.frames[0], len(which))
        else:
            outputs = BatchPlanner(planner, self.tree.head, sources, streams).outputs(views)
        return Schedule(sources, streams, views, outputs)

    def _plan_fixed(self, frame: Frame, count: int) -> list[Output]:
        """Where nothing is random, one plan serves every batch of this shape."""
        sources, streams = Sources([frame], [0] * count), np.zeros(count, np.uint64)
        return BatchPlanner(self.planner, self.tree.head, sources, streams).outputs()

    def inputs_for(self, schedule: Schedule, images: Any, reduction: int) -> Inputs:
        """The images for a plan. A sequence other than a list is read as late as it can be."""
        frames, which = schedule.sources
        layout = "CHW" if any(frame.channels_first for frame in frames) else "HWC"
        if getattr(images, "ndim", 4) != 4 or length_hint(images, -1) != len(which):
            raise TransformError(f"The plan is for {len(which)} image(s), so pass a list of them.")

        def checked(given: Any, first: int = 0, executor: str | None = None) -> Inputs:
            inputs = unpack(given, layout, False, executor).with_defaults(self.label_options)
            planned = Sources(frames, which[first : first + len(inputs.which)])
            check_inputs(self.planner, inputs, planned, reduction)
            return inputs

        if isinstance(images, list | tuple) or hasattr(images, "ndim"):
            return checked(images, 0, self._executor)
        if schedule.outputs is None:
            return checked([images[index] for index in range(len(which))])
        return Inputs(Fetched(images, checked, schedule.sources), None, [], which)

    def run(
        self, schedule: Schedule, inputs: Inputs, extras: Extras, out: Any, reduction: int = 1
    ) -> Outcome:
        (sources, streams, views, outputs), planner, tree = schedule, self.planner, self.tree
        if self.split:  # The host sees to all that comes before the first mixing.
            require_torch_kernels(planner.effects(tree.mixing))
            inputs = inputs._replace(split=self.split)
        stackings = [stacking(planner, schedule, inputs, branch, out) for branch in tree.branches]
        if not len(streams):
            result = empty_result(planner, sources, out)
            result = as_tensors(result) if inputs.tensor else result
            device = device_of(inputs.images)
            return Outcome(to_device(result, device) if device else result, extras, [], False)
        check_extras(planner, extras, sources, inputs.single)
        if outputs is None:
            own = extras if inputs.single and not (tree.splitter or tree.mixing) else None
            labels = inputs.samples or labels_in(extras, len(streams), inputs.single)
            data = [Barriers(*each, own) for each in zip(inputs.images, labels, strict=True)]
            outputs = BatchPlanner(planner, tree.head, sources, streams, data).outputs(views)
            extras = extras if own is None else data[0].extras or ()
        outputs = [output.reduced(reduction) for output in outputs]
        if tree.mixing:
            whole, extras = mixed_batch(
                planner, schedule, outputs[0], inputs, extras, self._threads
            )
            finished = [whole]
        else:
            finished = execute(outputs, inputs, self._threads, out)
            extras = extras and moved_extras(extras, outputs[0], inputs.single)
        packed = (pack(*each, inputs.single, out) for each in zip(finished, stackings, strict=True))
        result = by_name(outputs, list(packed))
        result = as_tensors(result) if inputs.tensor else result
        return Outcome(result, extras, outputs, inputs.single)
