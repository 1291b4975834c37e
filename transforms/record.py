"""A record: which steps of a call ran, and what each drew."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from . import stored
from .arrays import Array, DType, as_stored, contiguous, working_type
from .call.barriers import Barriers
from .call.execution import execute
from .call.inputs import Inputs, unpack
from .call.outputs import Stacking, as_tensors, pack
from .cpu.backward import backward
from .errors import TransformError
from .executors import device_of, plainly_exceeds_one, require_torch_kernels
from .labels.inverse import Inverse
from .labels.sample import Sample
from .plan.folding import folded
from .plan.frame import UNKNOWN, Frame
from .plan.plan import Plan
from .plan.schedule import Output
from .plan.step import Function

NO_RECORD_OF_MIXING = (
    "A record leads from one image to one result, so a pipeline that mixes samples has none. "
    "Record the steps before that one."
)

_LONGEST_STRIDE = 32
"""Past this, a small array is more likely a few boxes than a heat map."""


class Traced(NamedTuple):
    """The image after one step. Steps with the same `fold` are fused into one pass."""

    step: Any
    shape: tuple[int, ...]
    dtype: DType
    fold: int


class Record:
    """What one call did to one image. It can repeat that call, and undo it."""

    def __init__(
        self,
        plan: Plan,
        member: int = 0,
        checks_white: bool = False,
        label_options: Mapping[str, Any] | None = None,
    ) -> None:
        """With `checks_white`, no pixels have yet borne out the white that is assumed."""
        plan = replace(plan, evaluated=None) if plan.evaluated else plan  # It holds an image.
        self._group, self._member, self._checks_white = plan, member, checks_white
        self._label_options = label_options or {}
        if plan.count == 1:
            self._plan = plan

    @cached_property
    def _plan(self) -> Plan:
        """Most records of a batch are never looked at, so each leaves its group only when asked."""
        return self._group.member(self._member)

    def __reduce__(self) -> tuple[object, ...]:
        return Record, (self._plan, 0, self._checks_white, self._label_options)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self._plan.frame.shape

    @property
    def output_dtype(self) -> DType:
        return self._plan.frame.dtype

    @property
    def channels_first(self) -> bool:
        return self._plan.frame.channels_first

    @property
    def alpha(self) -> bool:
        """Whether the result's last channel is alpha."""
        return self._plan.frame.alpha

    @property
    def white(self) -> float | None:
        """The result's white; None if it is normalised or unknown."""
        level = self._plan.frame.level
        return None if level == UNKNOWN else level

    @property
    def drawn(self) -> list[dict[str, dict[str, Any]]]:
        """Each step that ran, by name, with what it drew."""
        return [{type(step).__name__: dict(drawn)} for step, drawn, _ in self._plan.steps]

    @property
    def window(self) -> tuple[int, ...]:
        """The x, y, width and height of the only source pixels that `replay` reads."""
        return self._plan.window

    @property
    def shrink(self) -> float:
        """How much the first pass shrinks, antialiased, on the axis that it shrinks least."""
        return float(self._plan.shrink)

    def trace(self) -> list[Traced]:
        """The image's shape and dtype after each step, and which steps are fused."""
        plan, fold = self._plan, 0
        folds = enumerate(folded(plan.chain, plan.fuse))
        numbers = {placed.position: number for number, each in folds for placed in each.chain}
        return [
            Traced(step, after.shape, after.dtype, fold := numbers.get(position, fold))
            for position, (step, _, after) in enumerate(plan.steps)
        ]

    def head(self, count: int) -> "Record":
        """The record of the first `count` steps alone."""
        whole = self._plan
        plan = Plan.of(whole.source, (), whole.fuse)
        for at, (step, drawn, _) in enumerate(whole.steps[:count]):
            plan = plan.extended(step, drawn, [each for each in whole.chain if each.position == at])
        return Record(plan, 0, self._checks_white, self._label_options)

    def replay(
        self, data: Any, out: Any = None, reduction: int = 1, *, layout: str | None = None
    ) -> Any:
        """Do the same to another image or `Sample` of the same size.

        With `reduction`, the image is the source decoded at that fraction of its size, rounded
        up, which `shrink` must allow. Labels stay in the full size.
        """
        plan = self._plan
        inputs = unpack(data, layout, plan.source.channels_first, "auto")
        inputs = inputs.with_defaults(self._label_options)
        if device_of(inputs.images):
            require_torch_kernels((placed.step, placed.effect) for placed in plan.chain)
        if not inputs.single:
            raise TransformError("A record is of one image. Replay a batch one image at a time.")
        source, barriers = self._source_for(inputs, reduction), Barriers(inputs.images[0], None)
        if source != plan.source or any(isinstance(step, Function) for step, _, _ in plan.steps):
            plan = Plan.of(source, (), plan.fuse)
            for step, drawn, _ in self._plan.steps:
                if isinstance(step, Function):
                    plan = barriers.call(plan, step)
                else:
                    plan = plan.then(step, drawn)
        output = Output.of(plan).reduced(reduction)
        result = pack(execute([output], inputs, 1, out)[0], Stacking(), True, out)
        return as_tensors(result) if inputs.tensor else result

    def _source_for(self, inputs: Inputs, reduction: int) -> Frame:
        (image,), [(shape, _)], source = inputs.images, inputs.types, self._plan.source
        if shape[1::-1] != (-(-source.width // reduction), -(-source.height // reduction)):
            raise TransformError(
                f"The record is of a {source.width}×{source.height} image, "
                f"not {shape[1]}×{shape[0]}."
            )
        frame = source._replace(channels_first=inputs.channels_first)
        frame = frame.holding(image, len(shape) == 2).sized(*source.size)
        if frame.dtype.kind == "f" and (self._checks_white or frame.dtype != source.dtype):
            x, y, width, height = (side // reduction for side in self.window)
            if plainly_exceeds_one(image[None, y : y + height, x : x + width]):
                return frame._replace(level=UNKNOWN)  # A step that needs white then says so.
        return frame

    def invert(self, data: Any, *, layout: str | None = None) -> Any:
        """Take an image, heat map or `Sample` from the result's frame back to the source's.

        Only the geometry is undone: values, dtype and layout stay. What the result does not show
        becomes 0, or `mask_fill`. A Sample's image may be None. A bare heat map may be smaller
        than the result by a whole stride.

        >>> import numpy as np
        >>> from gluonaug import transforms as T
        >>> _, record = T.Letterbox(8).record(np.zeros((8, 16, 3), np.uint8))
        >>> record.invert(T.Sample(None, boxes=[[1, 2, 4, 6]])).boxes.tolist()
        [[2.0, 0.0, 8.0, 8.0]]
        """
        inverse = Inverse(self._plan)
        sample = data.with_defaults(self._label_options) if isinstance(data, Sample) else None
        image = sample.image if sample else data
        if image is not None or not sample:
            inputs = self._read_result(image, layout, "invert", strided=not sample)
            image = as_given(inverse.image(inputs.images[0]), inputs, len(inputs.types[0][0]) == 2)
        return inverse.labels(sample, image) if sample else image

    def backward(self, grad: Any) -> Any:
        """The gradient for the source, given the gradient for the result, each in its own layout.

        >>> import numpy as np
        >>> from gluonaug import transforms as T
        >>> _, record = T.Crop(1, 0, 2, 1).record(np.zeros((1, 4)))
        >>> record.backward(np.array([[5.0, 7.0]])).tolist()
        [[0.0, 5.0, 7.0, 0.0]]
        """
        inputs = self._read_result(grad, "CHW" if self.channels_first else "HWC", "backward")
        given, source = inputs.images[0], self._plan.source
        if given.shape[2] != self._plan.frame.channels:
            raise self._misfit(grad, "backward")
        result = backward(self._plan, given.astype(working_type(given.dtype), copy=False))
        result = result.astype(given.dtype if given.dtype.kind == "f" else result.dtype, copy=False)
        as_source = inputs._replace(channels_first=source.channels_first)
        return as_given(result, as_source, source.no_channel_axis)

    def _read_result(
        self, image: Any, layout: str | None, method: str, strided: bool = False
    ) -> Inputs:
        """One image of the result's size, or else, if `strided`, a whole number of times smaller.

        Without `layout`, the result's own is tried first.
        """
        frame, rank = self._plan.frame, getattr(image, "ndim", 0)
        layouts = ("CHW", "HWC") if frame.channels_first else ("HWC", "CHW")
        tried = {2: ("HW",), 3: (layout,) if layout else layouts}.get(rank, ())
        fitting, executor = [], "auto" if method == "invert" else None
        for inputs in (unpack(image, each, False, executor) for each in tried):
            height, width, _ = inputs.images[0].shape
            stride = min(frame.width // width, _LONGEST_STRIDE) if strided else 1
            if (width * stride, height * stride) == frame.size:
                if stride == 1:
                    return inputs
                fitting.append(inputs)
        if not fitting:
            raise self._misfit(image, method)
        return fitting[0]

    def _misfit(self, image: Any, method: str) -> TransformError:
        found = tuple(image.shape) if hasattr(image, "shape") else type(image).__name__
        hint = " Boxes and points go in a Sample(None, ...)." * (method == "invert")
        return TransformError(
            f"{method} takes one array the size of the result, {self.output_shape}, not {found}. "
            f"Take a batch one image at a time, and resize a map of another size first.{hint}"
        )

    def to_json(self) -> str:
        """The record as text from which `from_json` makes an equal one."""
        return stored.dumps(self._plan, self._label_options)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Record":
        """Read what `to_json` wrote. Steps of your own must have been imported."""
        plan, label_options = stored.loads(text)
        return cls(plan, label_options=label_options)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        ours, theirs = self._plan, other._plan
        alike = (ours.source, ours.fuse, ours.steps) == (theirs.source, theirs.fuse, theirs.steps)
        return alike and self._label_options == other._label_options

    def __repr__(self) -> str:
        source = self._plan.source
        lines = [f"Record of {source.dtype} {source.shape}"]
        for step, drawn, after in self._plan.steps:
            values = ", ".join(f"{name}={_brief(value)}" for name, value in drawn.items())
            lines.append(f"  {step!r}{values and ': '}{values} -> {after.dtype} {after.shape}")
        return "\n".join(lines)


def as_given(image: Array, inputs: Inputs, flat: bool) -> Any:
    """An HWC array in the form that `inputs` came in."""
    image = contiguous(as_stored(image, inputs.channels_first, flat))
    return as_tensors(image) if inputs.tensor else image


def _brief(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
