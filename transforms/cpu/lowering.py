"""The kernel for each type of pass and each named operation, and the table that it reads."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from ..arrays import FLOAT32, UINT8, Array, DType, largest
from ..plan import operations as ops
from ..plan.columns import Column, table
from ..plan.effects import Effects, Filter, Paint, Pixel, Resample, chained
from ..plan.folding import passes_of
from ..plan.frame import Frame
from ..plan.passes import (
    DisplacePass,
    MovePass,
    NearestPass,
    OperationPass,
    Pass,
    ResizePass,
    WarpPass,
)
from ..plan.plan import Plan
from .calls import KernelCall, run_calls
from .fields import field_function
from .kernels import (
    adapters,
    blur,
    cast,
    channels,
    codes,
    each,
    erase,
    morphology,
    noise,
    shifts,
    tone,
)
from .kernels.layouts import NATIVE
from .kernels.memory import empty
from .kernels.move import move, move_and_shade
from .kernels.nearest import nearest
from .kernels.resample import in_fixed_point, resample
from .kernels.shade import copy, shade
from .kernels.warp import displace, warp

_ON_ALPHA = ("premultiply", "straighten")
_TIE = 2**-12
"""Added to a resized integer, so that halves round up as in Pillow."""


def calls_of(plan: Plan) -> list[KernelCall]:
    if (calls := plan.derived.get("calls")) is None:
        calls = plan.derived["calls"] = [lowered(planned, plan.count) for planned in plan.passes]
    return calls


def lowered(planned: Pass, count: int = 1) -> KernelCall:
    return _LOWERINGS[type(planned)](planned, count)


def _stages(planned: MovePass) -> list[Column]:
    columns: list[Column] = []
    for rule, *numbers in planned.stages:
        columns += codes.RULES[rule], *numbers
    return columns


def _keeps_values(planned: MovePass) -> bool:
    """Whether the colour program is there only to state a new layout or white."""
    dtype, depth = planned.before.dtype, planned.before.channels
    if len(planned.program) != 1 or planned.after.dtype != dtype:
        return False
    kind, ceiling, operands, _ = planned.program[0]
    if type(operands[0]) is np.ndarray or operands[0] != 1 or np.ndarray in map(type, operands):
        return False
    return kind == "scale" and operands == (1,) * depth + (0,) * depth and ceiling >= largest(dtype)


def _works_on_levels(planned: MovePass) -> bool:
    """Whether bytes stay within 0..255 until a last scaling to float32, with no use of alpha."""
    if planned.after.dtype != FLOAT32 or planned.before.dtype != UINT8:
        return False
    *earlier, last = planned.program
    fits = (each.ceiling <= 255 and each.kind not in _ON_ALPHA for each in earlier)
    return last.kind == "scale" and all(fits)


def _move(planned: MovePass, count: int) -> KernelCall:
    columns, program = _stages(planned), [] if _keeps_values(planned) else planned.program
    split = len(columns)
    for kind, ceiling, operands, _ in program:
        columns += codes.INSTRUCTIONS[kind], ceiling, *operands
    rows = table(columns, count)
    if not split and not program:
        return KernelCall(copy, rows, (), planned)
    if not split:
        return KernelCall(shade, rows, (_works_on_levels(planned),), planned)
    fill = _pixel(planned.fill, planned.before).view(UINT8)
    if not program:
        return KernelCall(move, rows, (fill,), planned)
    return KernelCall(move_and_shade, rows, (fill, split, _works_on_levels(planned)), planned)


def _resize(planned: ResizePass, count: int) -> KernelCall:
    depth, dtype = planned.before.channels, planned.before.dtype
    method = codes.FILTERS[planned.interpolation]
    if planned.program:
        scaling: Sequence[Column] = planned.program[0].operands
    else:
        is_rounded_later = dtype.kind != "f" and not in_fixed_point(dtype, method)
        scaling = [1] * depth + [_TIE * is_rounded_later] * depth
    tones = *_limits(dtype), *(planned.fill or [0] * depth), *scaling
    rows = table([*planned.x, *planned.y, *tones, *_stages(planned)], count)
    return KernelCall(resample, rows, (method,), planned)


def _warp(planned: WarpPass, count: int) -> KernelCall:
    canvases = [c for each in planned.canvases for c in (*each.matrix, each.width, each.height)]
    fills = [_pixel(canvas.fill, planned.before) for canvas in planned.canvases]
    settings = planned.interpolation, planned.border, _pixel(planned.fill, planned.before), fills
    return KernelCall(warp, table([*planned.matrix, *canvases], count), settings, planned)


def _nearest(planned: NearestPass, count: int) -> KernelCall:
    columns = [
        c for m in planned.maps for c in (*m.matrix, m.width, m.height, codes.RULES[m.border])
    ]
    fill = _pixel(planned.maps[0].fill, planned.before).view(UINT8)
    return KernelCall(nearest, table(columns, count), (fill,), planned)


def _displace(planned: DisplacePass, count: int) -> KernelCall:
    effect = planned.effect
    function, arguments = field_function(effect)
    settings = function, effect.interpolation, effect.border, _pixel(effect.fill, planned.before)
    return KernelCall(displace, table(arguments, count, object), settings, planned)


def _operation(planned: OperationPass, count: int) -> KernelCall:
    effect = planned.effect
    kernel: Callable[..., None]
    arguments: Sequence[Any]
    if isinstance(effect, (Filter, Paint)):
        into = isinstance(effect, Filter) and effect.into
        kernel = each.paint if isinstance(effect, Paint) else each.call_into if into else each.call
        function, arguments = effect.function, effect.arguments
    else:
        kernel, function = _OPERATIONS[type(effect)]
        arguments = effect.arguments
        if isinstance(effect, ops.Cast) and effect.refuses_fractions:
            kernel = each.call_into  # Whether floats are meant as 0..1 is asked of each image.
        if not isinstance(effect, (ops.Painting, ops.Conversion)):
            function, *arguments = _adapted(effect, planned.before, function, *arguments)
    return KernelCall(kernel, table(arguments, count, object), (function,), planned)


def _adapted(operation: ops.Operation, frame: Frame, *call: Any) -> tuple[Any, ...]:
    """Wrap a function and its arguments, for images that it does not take as they are."""
    mixes_channels = isinstance(operation, (ops.BlendChains, ops.ShiftSaturationValue))
    if frame.channels > adapters.MOST_CHANNELS and not mixes_channels:
        call = adapters.by_channel, *call
    if frame.alpha and not operation.blends:
        call = adapters.on_colours, *call
    if frame.dtype not in NATIVE:
        call = adapters.in_floats, *call
    if frame.level and frame.level < largest(frame.dtype) < math.inf:
        call = adapters.capped, int(frame.level), *call
    return call


def _inner_calls(effects: Effects, frame: Frame) -> list[KernelCall]:
    return list(map(lowered, passes_of(chained(effects, frame))))


@lru_cache(maxsize=64)
def _round_trip(frame: Frame, width: int, height: int, interpolation: str) -> list[KernelCall]:
    sizes = (width, height), frame.size
    return _inner_calls([Resample(*size, interpolation) for size in sizes], frame)


def _downscale(image: Array, out: Array, scale: float, interpolation: str) -> None:
    height, width, depth = image.shape
    small = max(1, round(width * scale)), max(1, round(height * scale))
    frame = Frame(width, height, depth, image.dtype, None)
    run_calls(_round_trip(frame, *small, interpolation), image[None], out[None])


def _blend_chains(
    image: Array, out: Array, chains: Iterable[Effects], weights: tuple[float, ...], white: float
) -> None:
    height, width, depth = image.shape
    layers = empty((len(weights), *image.shape), image.dtype)
    for chain, layer in zip(chains, layers, strict=True):
        calls = _inner_calls(chain, Frame(width, height, depth, image.dtype, white))
        run_calls(calls, image[None], layer[None])
    tone.blend(layers, weights, out)


def _pixel(fill: Pixel | None, frame: Frame) -> Array:
    return _pixel_array(fill, frame.channels, frame.dtype)


@lru_cache(maxsize=256)
def _pixel_array(fill: Pixel | None, depth: int, dtype: DType) -> Array:
    """A checked fill, or zeros, as an array that must not be changed."""
    return np.array(fill, dtype) if fill else np.zeros(depth, dtype)


@cache
def _limits(dtype: DType) -> tuple[float, float]:
    return (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


_LOWERINGS: dict[type[Pass], Callable[[Any, int], KernelCall]] = {
    MovePass: _move,
    ResizePass: _resize,
    WarpPass: _warp,
    NearestPass: _nearest,
    DisplacePass: _displace,
    OperationPass: _operation,
}

_OPERATIONS: dict[type[ops.Operation], tuple[Callable[..., None], Callable[..., Any]]] = {
    ops.Solarize: (each.call_into_all, tone.solarize),
    ops.LiftShadows: (each.call_into_all, shifts.lift_shadows),
    ops.ShiftSaturationValue: (each.call_into_all, shifts.saturation_value),
    ops.Posterize: (each.call_into_all, tone.posterize),
    ops.Gamma: (each.call_into_all, tone.gamma),
    ops.Equalize: (each.call_into, tone.equalize),
    ops.AutoContrast: (each.call_into, tone.auto_contrast),
    ops.CLAHE: (each.call_into, tone.clahe),
    ops.GaussianBlur: (each.call_into, blur.gaussian),
    ops.BoxBlur: (each.call_into, blur.box),
    ops.MotionBlur: (each.call_into, blur.motion),
    ops.DiscBlur: (each.call_into, blur.disc),
    ops.Extreme: (each.call_into, morphology.extreme),
    ops.MedianBlur: (each.call_into, blur.median),
    ops.Sharpness: (each.call_into, blur.sharpness),
    ops.Downscale: (each.call_into, _downscale),
    ops.Noise: (each.call_into, noise.add_noise),
    ops.JPEG: (each.call_into, noise.jpeg),
    ops.BlendChains: (each.call_into, _blend_chains),
    ops.Speckle: (each.paint, erase.speckle),
    **{kind: (each.paint, partial(erase.erase, boxes)) for kind, boxes in erase.BOXES_OF.items()},
    ops.Cast: (each.call_into_all, cast.cast),
    ops.PickChannels: (each.call_into_all, channels.reorder_channels),
    ops.TurnAxes: (each.call, np.rot90),
    ops.RollValues: (each.call, np.roll),
    ops.RollChannels: (each.call, lambda image, shift: np.roll(image, shift, 2)),
}
"""How each operation is called, and the function of one image that is called."""
