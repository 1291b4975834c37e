"""Masks, depth, flow, further images and twins go through the image's geometry and its executor."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from .. import executors
from ..arrays import Array, dtype_of, is_array, is_tensor, stacked
from ..cpu import executor
from ..cpu.calls import run_calls
from ..cpu.lowering import calls_of
from ..errors import TransformError
from ..plan.columns import Diverged, pick
from ..plan.effects import Geometric, PlacedEffect, Resample
from ..plan.folding import passes_of
from ..plan.folding.nearest import nearest_passes
from ..plan.frame import UNKNOWN, Frame, is_uniform, usual_level
from ..plan.inference import borders
from ..plan.plan import Plan
from ..plan.schedule import Group, Output
from .flow import turned
from .tables import Key
from .twins import enlarged, scaled, twin_chain

_INTERPOLATED = ("images", "twins")
"""The other rasters take the nearest pixel, so that no value is ever blended."""
_STACKED = 1 << 14
"""Rasters with fewer values are quicker to copy into one array than to look at one by one."""


def moved_raster(key: Key, given: Array, mask_fill: float | None, plan: Plan) -> Array:
    """What becomes of one raster."""
    (raster,), frame = _as_hwc(key, [given], plan.source)
    scale = scale_of(key, raster.shape, *plan.source.size)
    own = _raster_plan(plan, key.field, frame, mask_fill, scale)
    result: Array = executors.run_one(own, raster)
    return turned(result, plan.geometry) if key.field == "flow" else result


def moved_rasters(
    key: Key,
    given: Sequence[Array],
    mask_fill: float | None,
    output: Output,
    threads: int | None,
    device: Any = None,
) -> executor.Results:
    """For each result, what becomes of its sample's raster. The rasters are of one kind.

    They join images that are on a torch `device`, except for flow, whose vectors the host turns.
    """
    alike, device = len({each.shape for each in given}) == 1, key.field != "flow" and device
    is_quicker = device or is_tensor(given[0]) or given[0].size < _STACKED
    together = alike and len(given) > 1 and is_quicker
    whole = (stacked if is_tensor(given[0]) else np.array)(given) if together else given
    rasters, frame = _as_hwc(key, whole, output.groups[0].plan.source)
    if device:
        rasters = executors.to_device(rasters, device)
        frame = frame._replace(dtype=dtype_of(rasters[0]))
    groups, waiting = [], output.groups[::-1]
    while waiting:
        plan, samples, slots = group = waiting.pop()
        to_check = samples[:1] if alike and is_uniform(plan.source) else samples
        try:
            scale = _common_scale(key, plan, to_check, rasters)
            own = _raster_plan(plan, key.field, frame, mask_fill, scale)
            groups.append(Group(own, samples, slots))
        except Diverged:
            waiting += group.apart()
    moved = Output(None, groups, output.size)
    results: executor.Results = executors.run([moved], rasters, threads)[0]
    if key.field == "flow":
        for flow, (plan, member) in zip(results, output.rows(), strict=True):
            flow[...] = turned(flow, plan.member(member).geometry)
    return results


def _common_scale(key: Key, plan: Plan, samples: Sequence[int], rasters: executor.Images) -> int:
    """Check each raster's size. Twins of several scales cannot share a plan."""
    scales = set()
    for member, sample in enumerate(samples):
        try:
            scales.add(scale_of(key, rasters[sample].shape, *pick(plan.source.size, member)))
        except TransformError as error:
            raise error.in_sample(sample) from None
    if len(scales) > 1:
        raise Diverged
    return scales.pop()


def known_fill(mask_fill: float | None) -> float:
    """A mask's value on a border, which is refused if the Sample does not know it."""
    if mask_fill is None:
        raise TransformError(
            "A step adds a border, but it is not known what the mask should hold there. "
            "Give mask_fill, such as 255 for a class that the loss ignores."
        )
    return mask_fill


def moved_masks(plan: Plan, masks: Array, rows: Array) -> Array:
    """Some of (N, H, W) masks, all through one plan."""
    own = _raster_plan(plan, "mask", Frame(0, 0, 1, masks.dtype, None, no_channel_axis=True))
    moved = np.empty((len(rows), *own.frame.shape), masks.dtype)
    for row, out in zip(rows.tolist(), moved, strict=True):
        run_calls(calls_of(own), masks[row, None, ..., None], out[None, ..., None])
    return moved


def moved_image(image: Array, plan: Plan) -> Array:
    """One HWC image through the geometry alone."""
    (image,), frame = _as_hwc(Key("images"), [image], plan.source)
    moved: Array = executors.run_one(_raster_plan(plan, "images", frame), image)
    return moved


def _as_hwc(key: Key, given: executor.Images, source: Frame) -> tuple[executor.Images, Frame]:
    """The rasters as kernels take them, and their kind."""
    first, is_twin = given[0], key.field == "twins"
    flat, dtype = first.ndim == 2, dtype_of(first)
    planar = is_twin and source.channels_first and not flat
    channels = 1 if flat else first.shape[0 if planar else 2]
    frame = Frame(0, 0, channels, dtype, None, False, planar, flat)
    rasters = frame.as_hwc(cast(Array, given)) if is_array(given) else [*map(frame.as_hwc, given)]
    if key.field not in _INTERPOLATED:
        return rasters, frame
    if not (dtype.isnative or is_tensor(first)):
        dtype = dtype.newbyteorder("=")
        rasters = [each.astype(dtype) for each in rasters]
    # A raster of the image's type is taken to have its white and its alpha.
    level = source.level if dtype == source.dtype else usual_level(dtype)
    is_doubted = is_twin and level == 1 and not (is_tensor(first) and dtype == source.dtype)
    if is_doubted and any(executors.plainly_exceeds_one(raster[None]) for raster in rasters):
        level = UNKNOWN
    alpha = source.alpha and channels == source.channels and (is_twin or dtype == source.dtype)
    return rasters, frame._replace(dtype=dtype, level=level, alpha=alpha)


def scale_of(key: Key, shape: tuple[int, ...], width: int, height: int) -> int:
    """How many times as large as its image an HW or HWC raster is, which only a twin may be."""
    scale = max(shape[0] // height, 1) if key.field == "twins" else 1
    if shape[:2] != (height * scale, width * scale):
        or_multiple = ", or the twin a whole multiple" if key.field == "twins" else ""
        remedy = f"Give them the same size{or_multiple}"
        if shape[1:] == (height, width):
            remedy = "Put its channels last"
        elif key.field == "mask" and shape[1] == 4:
            remedy += ". If these are boxes, name them: Sample(image, boxes=...)"
        raise TransformError(
            f"{key} is {shape[1]} wide and {shape[0]} high, but the image is {width} wide and "
            f"{height} high. {remedy}."
        )
    return scale


def _raster_plan(
    plan: Plan, field: str, frame: Frame, mask_fill: float | None = 0, scale: int = 1
) -> Plan:
    """The image's plan, adapted to a raster like `frame` that is `scale` times as large."""
    fill = mask_fill if field == "mask" else 0
    if (known := plan.derived.get(key := (field, frame, fill, scale))) is not None:
        return cast(Plan, known)
    if fill is None:
        fill = known_fill(None) if "constant" in borders(plan.geometry) else 0
    source = frame.sized(plan.source.width * scale, plan.source.height * scale)
    result = frame.sized(plan.frame.width * scale, plan.frame.height * scale)
    if field not in _INTERPOLATED or frame.dtype.kind == "b":
        geometry = plan.geometry if scale == 1 else _geometry_for(frame, plan, scale)
        passes = nearest_passes(geometry, frame, (fill,) * frame.channels, plan.fuse)
    elif field == "twins" and plan.steps:  # An inverse has no steps, and is geometry alone.
        chain = twin_chain(plan, frame.sized(*plan.source.size), scale)
        passes, result = (
            passes_of(chain, plan.fuse, plan.fork),
            chain[-1].after if chain else source,
        )
    else:
        passes = passes_of(_geometry_for(frame, plan, scale), plan.fuse, plan.fork)
    own = plan.derived[key] = plan.with_passes(source, result, passes)
    return own


def _geometry_for(frame: Frame, plan: Plan, scale: int) -> list[PlacedEffect[Geometric]]:
    """A step's fill is used if it was given for pixels of this kind. Otherwise the fill is 0."""
    chain = []
    for placed in plan.geometry:
        effect, before = scaled(placed.effect, scale, placed.step), placed.before
        is_alike = (before.channels, before.dtype) == (frame.channels, frame.dtype)
        if not (is_alike or isinstance(effect, Resample)):
            effect = effect._replace(fill=(0,) * frame.channels)
        start, end = (enlarged(frame.sized(*each.size), scale) for each in (before, placed.after))
        chain.append(PlacedEffect(effect, start, end, placed.step, placed.position))
    return chain
