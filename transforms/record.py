"""A record: which steps of a call ran, and what each drew."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import stored
from .base import Function
from .errors import TransformError
from .kernels import codes
from .kernels.arrays import Array, DType, working_type
from .kernels.resample import resample
from .labels import Sample, follow
from .labels.inverse import Inverse
from .plan.backward import backward
from .plan.folding import folded
from .plan.folding.moves import source_window
from .plan.frame import Frame, usual_level
from .plan.passes import Pass, run_passes
from .plan.plan import Plan
from .run.carrier import Carrier
from .run.inputs import Inputs, parse
from .run.outputs import as_hwc, as_tensors, copied, output, shown

_LONGEST_STRIDE = 32
"""Past this, a small array is more likely a few boxes than a heat map."""


class Traced(NamedTuple):
    """The image after one step. Steps with the same `fold` share a pass over the pixels."""

    step: Any
    shape: tuple[int, ...]
    dtype: DType
    fold: int


class Record:
    """What one call did to one image. It can repeat that call, and undo it."""

    def __init__(
        self,
        plan: Plan,
        check_white: Callable[[Frame, Array], None] | None = None,
        flat: bool = False,
    ) -> None:
        self._plan, self._check_white = plan, check_white
        self._flat = flat
        """Whether the source came without a channel axis."""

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
        return None if level is None or math.isnan(level) else level

    @property
    def drawn(self) -> list[dict[str, dict[str, Any]]]:
        """Each step that ran, by name, with what it drew."""
        return [{type(step).__name__: dict(drawn)} for step, drawn, _ in self._plan.taken]

    @property
    def window(self) -> tuple[int, ...]:
        """The x, y, width and height of the only source pixels that `replay` reads."""
        return source_window(self._plan.links, self._plan.source)

    @property
    def shrink(self) -> float:
        """How much the first pass shrinks, antialiased, on the axis that it shrinks least."""
        first = self._plan.passes[0]
        if first.kernel is not resample or first.settings[0] > codes.LANCZOS:
            return 1.0
        row = first.table[0].tolist()
        return float(max(1.0, min(row[3] / row[4], row[codes.AXIS + 3] / row[codes.AXIS + 4])))

    def trace(self) -> list[Traced]:
        plan, fold = self._plan, 0
        folds = enumerate(folded(plan.links, plan.fuse))
        numbers = {link.position: number for number, each in folds for link in each.links}
        return [
            Traced(step, after.shape, after.dtype, fold := numbers.get(position, fold))
            for position, (step, _, after) in enumerate(plan.taken)
        ]

    def head(self, count: int) -> "Record":
        """The record of the first `count` steps alone."""
        whole = self._plan
        plan = Plan(whole.source, whole.fuse)
        for position, (step, drawn, _) in enumerate(whole.taken[:count]):
            plan = plan.extended(step, drawn, [n for n in whole.links if n.position == position])
        return Record(plan, self._check_white, self._flat)

    def replay(
        self, data: Any, out: Any = None, reduction: int = 1, *, layout: str | None = None
    ) -> Any:
        """Do the same to another image or `Sample` of the same size.

        With `reduction`, the image is the source decoded at that fraction of its size, rounded
        up, which `shrink` must allow. Labels stay in the full size.
        """
        inputs = parse(data, layout, self._plan.source.channels_first)
        if not inputs.single:
            raise TransformError("A record is of one image. Replay a batch one image at a time.")
        image, flat = inputs.images[0], bool(inputs.flat and inputs.flat[0])
        sample = inputs.samples[0] if inputs.samples else None
        source = self._source_for(image, inputs.channels_first, reduction)
        plan, carrier = self._plan, Carrier(image, sample, flat)
        if source != plan.source or any(type(taken.step) is Function for taken in plan.taken):
            plan = Plan(source, plan.fuse)
            for step, drawn, _ in self._plan.taken:
                plan = (
                    carrier.call(plan, step) if type(step) is Function else plan.then(step, drawn)
                )
        frame = plan.frame
        target = output(out, shown(frame.shape, frame, carrier.flat), frame, image)
        if reduction == 1:
            carrier.pixels(plan, target)
        else:
            hwc = as_hwc(target.reshape(frame.shape), frame)
            run_passes(self._reduced(plan, reduction), image[None], hwc[None])
        target = copied(target, out)
        result = target if sample is None else follow(sample, plan, target)
        return as_tensors(result) if inputs.tensor else result

    def _source_for(self, image: Array, channels_first: bool, reduction: int) -> Frame:
        source, (height, width, channels) = self._plan.source, image.shape
        if (width, height) != (-(-source.width // reduction), -(-source.height // reduction)):
            raise TransformError(
                f"The record is of a {source.width}×{source.height} image, not {width}×{height}."
            )
        if self._check_white and image.dtype.kind == "f":
            x, y, wide, high = self.window
            self._check_white(source, image[None, y : y + high, x : x + wide])
        if (channels, image.dtype, channels_first) == (*source[2:4], source.channels_first):
            return source
        level = source.level if image.dtype == source.dtype else usual_level(image.dtype)
        alpha = source.alpha and channels == source.channels
        return Frame(*source[:2], channels, image.dtype, level, alpha, channels_first)

    def _reduced(self, plan: Plan, reduction: int) -> list[Pass]:
        if self.shrink < reduction:
            raise TransformError(f"The record does not shrink enough for reduction={reduction}.")
        first, *rest = plan.passes
        table = first.table.copy()
        for axis in (table[0, : codes.AXIS], table[0, codes.AXIS : 2 * codes.AXIS]):
            start, end = axis[0] // reduction, -(-(axis[0] + axis[1]) // reduction)
            axis[:4] = start, end - start, axis[2] / reduction, axis[3] / reduction
        return [first._replace(table=table), *rest]

    def invert(self, data: Any, *, layout: str | None = None) -> Any:
        """Take an image, heat map or `Sample` from the result's frame back to the source's.

        Only the geometry is undone: values, dtype and layout stay. What the result does not show
        becomes 0, or `mask_fill`. A Sample's image may be None. A bare heat map may be smaller
        than the result by a whole stride.

        >>> from gluonaug import transforms as T
        >>> _, record = T.Letterbox(8).record(np.zeros((8, 16, 3), np.uint8))
        >>> record.invert(T.Sample(None, boxes=[[1, 2, 4, 6]])).boxes.tolist()
        [[2.0, 0.0, 8.0, 8.0]]
        """
        inverse = Inverse(self._plan)
        sample = data if isinstance(data, Sample) else None
        image = sample.image if sample else data
        if image is not None or not sample:
            inputs = self._like_result(image, layout, "invert", strided=not sample)
            image = _as_given(inverse.image(inputs.images[0]), inputs)
        return inverse.labels(sample, image) if sample else image

    def backward(self, grad: Any) -> Any:
        """The gradient for the source, given the gradient for the result, each in its own layout.

        >>> from gluonaug import transforms as T
        >>> _, record = T.Crop(1, 0, 2, 1).record(np.zeros((1, 4)))
        >>> record.backward(np.array([[5.0, 7.0]])).tolist()
        [[0.0, 5.0, 7.0, 0.0]]
        """
        inputs = self._like_result(grad, "CHW" if self.channels_first else "HWC", "backward")
        given, source = inputs.images[0], self._plan.source
        if given.shape[2] != self._plan.frame.channels:
            raise self._misfit(grad, "backward")
        result = backward(self._plan, given.astype(working_type(given.dtype), copy=False))
        result = result.astype(given.dtype if given.dtype.kind == "f" else result.dtype, copy=False)
        as_source = inputs._replace(flat=[self._flat], channels_first=source.channels_first)
        return _as_given(result, as_source)

    def _like_result(
        self, image: Any, layout: str | None, method: str, strided: bool = False
    ) -> Inputs:
        """One image of the result's size, or else, if `strided`, a whole number of times smaller.

        Without `layout`, the result's own is tried first.
        """
        frame, rank = self._plan.frame, getattr(image, "ndim", 0)
        layouts = ("CHW", "HWC") if frame.channels_first else ("HWC", "CHW")
        tried = {2: ("HW",), 3: (layout,) if layout else layouts}.get(rank, ())
        fitting = []
        for inputs in (parse(image, each, False) for each in tried):
            height, width, _ = inputs.images[0].shape
            stride = min(frame.width // width, _LONGEST_STRIDE) if strided else 1
            if (width * stride, height * stride) == frame[:2]:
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
        return stored.dumps(self._plan, self._flat)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Record":
        """Read what `to_json` wrote. Steps of your own must have been imported."""
        plan, flat = stored.loads(text)
        return cls(plan, flat=flat)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record):
            return NotImplemented
        ours, theirs = self._plan, other._plan
        return (ours.source, ours.fuse, ours.taken) == (theirs.source, theirs.fuse, theirs.taken)

    def __repr__(self) -> str:
        source = self._plan.source
        lines = [f"Record of {source.dtype} {source.shape}"]
        for step, drawn, after in self._plan.taken:
            values = ", ".join(f"{name}={_brief(value)}" for name, value in drawn.items())
            lines.append(f"  {step!r}{values and ': '}{values} -> {after.dtype} {after.shape}")
        return "\n".join(lines)


def _as_given(image: Array, inputs: Inputs) -> Any:
    """An HWC array in the form that `inputs` came in."""
    if inputs.flat and inputs.flat[0]:
        image = image[..., 0]
    elif inputs.channels_first:
        image = image.transpose(2, 0, 1)
    image = np.ascontiguousarray(image)
    return as_tensors(image) if inputs.tensor else image


def _brief(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
