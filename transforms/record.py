"""A record: which steps of a call ran, and what each drew."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from . import stored
from .arrays import Array, DType, as_stored, working_type
from .call.barriers import Barriers
from .call.execution import execute
from .call.inputs import Inputs, unpack
from .call.outputs import Stacking, as_tensors, pack
from .cpu.backward import backward
from .cpu.executor import run_one
from .cpu.kernels.scan import plainly_exceeds_one
from .errors import TransformError
from .labels.follow import follow_one
from .labels.inverse import Inverse
from .labels.sample import RASTERS, Sample
from .labels.twins import twin_chain
from .plan.effects import (
    Chain,
    Displace,
    Filter,
    Geometric,
    Move,
    PlacedEffect,
    Resample,
    Shade,
    Warp,
)
from .plan.folding import folded
from .plan.folding.moves import is_crop
from .plan.frame import UNKNOWN, Frame
from .plan.matrices import IDENTITY, Matrix, product, scaling
from .plan.operations import Operation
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
        inputs = unpack(data, layout, plan.source.channels_first).with_defaults(self._label_options)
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
        if image.dtype.kind == "f" and (self._checks_white or image.dtype != source.dtype):
            x, y, width, height = (side // reduction for side in self.window)
            if plainly_exceeds_one(image[None, y : y + height, x : x + width]):
                return frame._replace(level=UNKNOWN)  # A step that needs white then says so.
        return frame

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
        sample = data.with_defaults(self._label_options) if isinstance(data, Sample) else None
        image = sample.image if sample else data
        if image is not None or not sample:
            inputs = self._read_result(image, layout, "invert", strided=not sample)
            image = as_given(inverse.image(inputs.images[0]), inputs, len(inputs.types[0][0]) == 2)
        return inverse.labels(sample, image) if sample else image

    def backward(self, grad: Any) -> Any:
        """The gradient for the source, given the gradient for the result, each in its own layout.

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
        fitting = []
        for inputs in (unpack(image, each) for each in tried):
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
    image = np.ascontiguousarray(as_stored(image, inputs.channels_first, flat))
    return as_tensors(image) if inputs.tensor else image


def _brief(value: object) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def from_window(record: Record) -> tuple[tuple[int, int, int, int], Record]:
    """What the first steps leave of the source if they only crop, and the record of the others."""
    whole = record._plan
    later = (placed.position for placed in whole.chain if not is_crop(placed))
    count = next(later, len(whole.steps))
    x, y, width, height = record.head(count).window
    plan = Plan.of(whole.source.sized(width, height), (), whole.fuse)
    for step, drawn, _ in whole.steps[count:]:
        plan = plan.then(step, drawn)
    return (x, y, width, height), Record(plan, 0, record._checks_white, record._label_options)


def moved_objects(record: Record, objects: Sample, result: Sample) -> Sample:
    """Give a result the objects of its source, which need no pixels to follow the record."""
    moved = follow_one(objects.with_defaults(record._label_options), record._plan, result.image)
    vars(moved).update({name: value for name, value in vars(result).items() if name in RASTERS})
    return moved


class Placement(NamedTuple):
    """Where a result lies in its source."""

    matrix: Array
    """From positions in the result to those in the source."""
    obstacle: str
    """A step that no affine matrix describes, which `matrix` takes for a resize; or ""."""
    size: tuple[int, int]
    """The result's height and width."""


def placement_of(record: Record, scale: int = 1) -> Placement:
    """With `scale`, it is that of a twin so many times as large."""
    plan, matrix, obstacle = record._plan, IDENTITY, ""
    for placed in plan.chain:
        effect, before, after = placed.effect, placed.before, placed.after
        if not (isinstance(effect, Geometric) or placed.scrambles):
            continue
        back: Matrix = (0,) * 9
        if isinstance(effect, Resample | Warp) or (
            type(effect) is Move and effect.border != "wrap"
        ):
            back = effect.matrix_from(before)
        if max(abs(back[6]), abs(back[7])) >= 1e-12 * abs(back[8]):
            back = scaling(before.width / after.width, before.height / after.height)
            obstacle = obstacle or type(placed.step).__name__
        matrix = product(matrix, back)
    a, b, x, c, d, y, _, _, depth = matrix
    affine = np.array([[a, b, x * scale], [c, d, y * scale], [0, 0, depth]]) / depth
    return Placement(affine, obstacle, (plan.frame.height * scale, plan.frame.width * scale))


def displaces(record: Record) -> bool:
    """Whether any pixel of the result stands elsewhere than in the source."""
    matrix, obstacle, _ = placement_of(record)
    return bool(obstacle) or not np.array_equal(matrix, np.eye(3))


def only_moves(record: Record) -> bool:
    """Whether each pixel of the result is one of the source's."""
    effects = (placed.effect for placed in record._plan.chain)
    return all(isinstance(effect, Move) and effect.border != "constant" for effect in effects)


def is_geometry_alone(record: Record) -> bool:
    return all(isinstance(placed.effect, Geometric) for placed in record._plan.chain)


def replay_around(
    record: Record, image: Array, no_data: float, is_twin: bool = False
) -> tuple[Array, float]:
    """Replay on an HWC image in which one value marks missing pixels, and give the result's mark.

    Missing pixels have no weight in a blend, and stay missing. Constant borders are missing too.
    """
    plan = record._plan
    source = plan.source.holding(image, False)
    chain = plan.chain
    if is_twin:
        scale = source.width // plan.source.width
        chain = twin_chain(plan, source.sized(*plan.source.size), scale)
    mark = np.full((1, 1, source.channels), no_data, image.dtype)
    valid = _any_colour(~np.isnan(image) if np.isnan(no_data) else image != mark, image.dtype)
    for is_geometry, group in groupby(chain, lambda placed: isinstance(placed.effect, Geometric)):
        for run in [list(group)] if is_geometry else ([placed] for placed in group):
            effect, before, after = run[0].effect, run[0].before, run[-1].after
            if is_geometry or (isinstance(effect, Operation | Filter) and effect.blends):
                image, valid = _weighted(run, image, valid, plan.fuse)
                continue
            if not valid.all():  # The mean changes no statistic that a step may take.
                total = np.where(valid, image, 0).sum((0, 1), float)
                mean = total / np.maximum(valid.sum((0, 1)), 1)
                image = np.where(valid, image, mean.astype(image.dtype))
            image = _run(run, image, plan.fuse)
            if after.channels != before.channels:
                valid = np.broadcast_to(valid.any(axis=2, keepdims=True), image.shape)
                mark = mark[..., [0] * after.channels]
            if isinstance(effect, Shade) and effect.result:  # The mark takes the new range too.
                mark = _run([PlacedEffect(effect, before.sized(1, 1), after.sized(1, 1))], mark)
            mark = mark.astype(after.dtype)
    if image.dtype.kind in "iu":  # A value that a step has made must not pass for the mark.
        clashes = valid & ~_any_colour(image != mark, image.dtype)
        image = np.where(clashes, np.where(mark > 0, mark - 1, mark + 1), image)
    frame = chain[-1].after if chain else source
    result = as_stored(np.where(valid, image, mark), frame.channels_first, False)
    return np.ascontiguousarray(result), float(mark.flat[0])


def _any_colour(valid: Array, dtype: DType) -> Array:
    """Pure red is no missing green: a pixel of a colour picture is missing only as a whole."""
    if dtype != np.uint8 or valid.shape[2] < 3:
        return valid
    return np.broadcast_to(valid.any(axis=2, keepdims=True), valid.shape)


def _weighted(chain: Chain, image: Array, valid: Array, fuse: bool) -> tuple[Array, Array]:
    """Blend the valid values alone. A pixel is valid if at least half of what it shows was."""
    work, plain = working_type(image.dtype), []
    for placed in chain:
        effect = placed.effect
        if isinstance(effect, Move | Warp | Displace) and effect.fill:
            effect = effect._replace(fill=(0,) * image.shape[2])
        frames = (f._replace(dtype=work, alpha=False) for f in (placed.before, placed.after))
        plain.append(PlacedEffect(effect, next(frames), next(frames), placed.step, placed.position))
    # Taken from one valid value, an even area stays exactly even.
    base = image[np.unravel_index(valid.argmax(), valid.shape)] if valid.any() else 0
    is_exact = all(isinstance(placed.effect, Move) for placed in chain)
    base = work.type(0 if is_exact or not np.isfinite(base) else base)
    values = _run(plain, np.where(valid, image - base, 0).astype(work, copy=False), fuse)
    weights = _run(plain, valid.astype(work), fuse)
    valid = weights >= 0.5
    values = values / np.where(valid, weights, 1) + base
    if image.dtype.kind in "iu":
        limits = np.iinfo(image.dtype)
        values = np.rint(values).clip(limits.min, limits.max)
    return values.astype(image.dtype), valid


def _run(chain: Chain, image: Array, fuse: bool = True) -> Array:
    plan = Plan.of(chain[0].before, chain, fuse)
    return plan.frame.as_hwc(run_one(plan, image))
