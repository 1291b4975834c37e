"""A transform: a step that can be called."""

import operator
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Never

import numpy as np

from .batch_plan import BatchPlan
from .call.inputs import distinct_types, is_channels_first
from .call.outputs import by_name, nested
from .call.pipeline import Outcome, Pipeline
from .declare.habits import call_rewrite
from .errors import CallError, TransformError
from .plan.step import Step, setting_of
from .plan.streams import Keys, Streams
from .record import NO_RECORD_OF_MIXING, Record


class Transform(Step, register=False):
    """A step of a pipeline. Annotated class attributes are its arguments and its YAML keys.

    A subclass says what it does in `plan`, and a random one draws in `draw` first. Pass
    `register=False` in the class statement for a base class that is no step itself.
    """

    def __call__(
        self,
        data: Any = None,
        *extras: Any,
        key: Keys = None,
        epoch: int = 0,
        out: Any = None,
        layout: str | None = None,
        **unknown: Never,
    ) -> Any:
        """Transform an image (HW, HWC), a batch (NHWC or a list), a `Sample` or a list of them.

        `key` and `epoch` fix the draw; a batch takes one key for each image. `out` receives the
        result. `layout`, such as "CHW", is needed for torch tensors. `extras`, such as class
        labels, come back after the result.
        """
        if unknown:
            hint = call_rewrite(unknown) or " Its keywords are key, epoch, out and layout."
            raise CallError(f"A call takes no {next(iter(unknown))}=.{hint}")
        return self._pipeline.call(data, extras, key, epoch, out, layout)

    def record(
        self, data: Any, *, key: Keys = None, epoch: int = 0, layout: str | None = None
    ) -> tuple[Any, Any]:
        """The result and its `Record`. Several results give records that are nested as they are."""
        self._require_records()
        outcome = self._pipeline.call_in_full(data, (), key, epoch, None, layout)
        return outcome.result, self._records(outcome)

    def plan_batch(
        self,
        shapes: Iterable[Sequence[int]],
        dtype: Any,
        *,
        key: Keys = None,
        epoch: int = 0,
        layout: str = "HWC",
        views: Sequence[int] | None = None,
    ) -> BatchPlan:
        """Draw and plan a batch from its shapes, before any pixel is at hand.

        `shapes` are HWC or HW, even if the images will come in another `layout`. `dtype` is one
        for all or a list. `views` picks one view of each image, in place of them all.
        """
        pipeline, sizes = self._pipeline, [tuple(map(operator.index, shape)) for shape in shapes]
        dtypes = list(map(np.dtype, dtype if isinstance(dtype, list) else [dtype] * len(sizes)))
        chosen = None if views is None else list(views)
        if len(dtypes) != len(sizes) or (chosen is not None and len(chosen) != len(sizes)):
            raise TransformError(f"{len(sizes)} shapes take as many dtypes and views, if listed.")
        if chosen is not None and (not pipeline.tree.splitter or pipeline.tree.branches[0].name):
            raise TransformError("views= needs a step that makes views, without named branches.")
        types, which = distinct_types(list(zip(sizes, dtypes, strict=True)))
        streams = pipeline.streams(key, epoch, len(sizes))
        schedule = pipeline.plan(types, which, streams, is_channels_first(layout), chosen)
        return BatchPlan(pipeline.planner, schedule, pipeline.label_options)

    def run_plan(
        self,
        plan: BatchPlan,
        images: Any,
        *extras: Any,
        out: Any = None,
        reduction: int = 1,
        record: bool = False,
    ) -> Any:
        """Carry out a plan of `plan_batch`, with the result that a call on the batch would give.

        `images` is an array, or any sequence of images or Samples. Each is asked for once, so it
        may be decoded then. With `reduction`, they are that fraction of their planned size, rounded
        up, which each row's `shrink` must allow. With `record`, the records come last.
        """
        pipeline, schedule = self._pipeline, plan._schedule
        if plan._planner is not pipeline.planner:
            raise TransformError("This plan was made by another pipeline. Have that one run it.")
        if record:
            self._require_records()
        inputs = pipeline.inputs_for(schedule, images, reduction)
        outcome = pipeline.run(schedule, inputs, extras, out, reduction)
        further = (*outcome.extras, *([self._records(outcome)] if record else ()))
        return (outcome.result, *further) if further else outcome.result

    def draw_ahead(
        self, shape: Sequence[int], dtype: Any, *, key: int | str | None = None, epoch: int = 0
    ) -> Record | None:
        """The record of a call on one HWC image, before its pixels are at hand.

        None if a step has to see the data, mixes samples or makes several views.
        """
        plan = self.plan_batch([shape], dtype, key=None if key is None else [key], epoch=epoch)
        return plan.record(0) if plan.complete and not self._pipeline.tree.splitter else None

    def _records(self, outcome: Outcome) -> Any:
        options = self._pipeline.label_options
        each = [
            nested([Record(*row, False, options) for row in output.rows()], output, outcome.single)
            for output in outcome.outputs
        ]
        return by_name(outcome.outputs, each) if each else []

    def _require_records(self) -> None:
        if self._pipeline.tree.mixing:
            raise TransformError(NO_RECORD_OF_MIXING)

    @cached_property
    def _streams(self) -> Streams:
        return Streams(setting_of(self, "seed"))

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self, self._streams)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pipeline"}
