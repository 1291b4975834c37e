"""Masks, depth, flow, further images and twins go through the image's geometry and its executor."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ..arrays import Array, channels_last
from ..cpu import executor
from ..cpu.kernels.scan import plainly_exceeds_one
from ..errors import TransformError
from ..plan.columns import Diverged, pick
from ..plan.effects import Chain, Geometric, PlacedEffect, Resample, geometry_of
from ..plan.folding import passes_of
from ..plan.folding.nearest import nearest_passes
from ..plan.frame import UNKNOWN, Frame, usual_level
from ..plan.plan import Plan
from ..plan.schedule import Group, Output, is_uniform
from .flow import turned
from .sample import Key, Sample, column_of
from .twins import enlarged, scaled, twin_chain


def moved_rasters(
    key: Key, samples: Sequence[Sample], output: Output, threads: int | None
) -> executor.Results:
    """For each result, what becomes of its sample's raster. The samples' rasters are alike."""
    given, source = column_of(samples, key), output.groups[0].plan.source
    rasters, flat, is_twin = given, given[0].ndim == 2, key.field == "twins"
    if flat:
        rasters = [raster[..., None] for raster in given]
    elif is_twin and source.channels_first:
        rasters = list(map(channels_last, given))
    (_, _, channels), dtype = rasters[0].shape, rasters[0].dtype
    frame = Frame(0, 0, channels, dtype, usual_level(dtype), no_channel_axis=flat)
    if key.field in ("images", "twins") and dtype.kind != "b":
        if not dtype.isnative:
            rasters = [raster.astype(dtype.newbyteorder("=")) for raster in rasters]
        make = partial(
            _twin_plan if is_twin else _interpolated_plan, _kind(key, source, rasters, flat)
        )
    else:
        make = partial(_nearest_plan, frame, samples[0].mask_fill if key.field == "mask" else 0)
    groups = [each for group in output.groups for each in _planned(make, group, key, rasters)]
    [results] = executor.run([output._replace(groups=groups)], rasters, threads)
    if key.field == "flow":
        for plan, _, (slot,) in (each for group in output.groups for each in group.apart()):
            results[slot][...] = turned(results[slot], geometry_of(plan.chain))
    return results


def moved_masks(plan: Plan, masks: Array, rows: Array) -> Array:
    """Some of (N, H, W) masks, all through one plan."""
    own = _nearest_plan(Frame(0, 0, 1, masks.dtype, None, no_channel_axis=True), 0, plan)
    moved = np.empty((len(rows), *own.frame.shape), masks.dtype)
    if len(rows):
        output = Output(None, [Group(own, rows, np.arange(len(rows)))], len(rows))
        executor.run([output], masks[..., None], 1, [moved])
    return moved


def moved_image(image: Array, plan: Plan) -> Array:
    """One HWC image through the geometry alone."""
    frame = _kind(Key("images"), plan.source, [image], False)
    make = (
        partial(_nearest_plan, frame, 0)
        if image.dtype.kind == "b"
        else partial(_interpolated_plan, frame)
    )
    return executor.run_one(make(plan), image)


def _kind(key: Key, source: Frame, rasters: list[Array], flat: bool) -> Frame:
    """A raster of the image's type is taken to have its white and its alpha."""
    frame = source.holding(rasters[0])
    if key.field != "twins":
        return frame._replace(
            alpha=frame.alpha and frame.dtype == source.dtype,
            channels_first=False,
            no_channel_axis=flat,
        )
    if frame.level == 1 and any(plainly_exceeds_one(raster[None]) for raster in rasters):
        frame = frame._replace(level=UNKNOWN)
    return frame._replace(channels_first=frame.channels_first and not flat, no_channel_axis=flat)


def _planned(
    make: Callable[[Plan, int], Plan], group: Group, key: Key, rasters: list[Array]
) -> Iterator[Group]:
    """The group with a plan for its rasters, or its members apart if they need different ones."""
    source, scales, checked = group.plan.source, set(), None
    for member, sample in enumerate(group.samples.tolist()):
        if rasters[sample].shape != checked:
            try:
                scales.add(scale_of(key, rasters[sample].shape, *pick(source.size, member)))
            except TransformError as error:
                raise error.in_sample(sample) from None
            checked = rasters[sample].shape if is_uniform(source) else None
    try:
        if len(scales) > 1:
            raise Diverged
        yield group._replace(plan=make(group.plan, *scales))
    except Diverged:
        for each in group.apart():
            yield from _planned(make, each, key, rasters)


def scale_of(key: Key, shape: tuple[int, ...], width: int, height: int) -> int:
    """How many times as large as its image an HW or HWC raster is, which only a twin may be."""
    scale = max(shape[0] // height, 1) if key.field == "twins" else 1
    if shape[:2] != (height * scale, width * scale):
        remedy = "Give them the same size" + ", or the twin a whole multiple" * (
            key.field == "twins"
        )
        raise TransformError(
            f"{key} is {shape[1]} wide and {shape[0]} high, but the image is {width} wide and "
            f"{height} high. {'Put its channels last' if shape[1:] == (height, width) else remedy}."
        )
    return scale


def _nearest_plan(frame: Frame, fill: float, plan: Plan, scale: int = 1) -> Plan:
    geometry = geometry_of(plan.chain if scale == 1 else _geometry_for(frame, plan, scale))
    passes = nearest_passes(geometry, frame, (fill,) * frame.channels, plan.fuse)
    source, result = (
        enlarged(frame.sized(*each.size), scale) for each in (plan.source, plan.frame)
    )
    return plan.with_passes(source, result, passes)


def _interpolated_plan(frame: Frame, plan: Plan, scale: int = 1) -> Plan:
    return _along(_geometry_for(frame, plan, scale), frame, plan, scale)


def _twin_plan(frame: Frame, plan: Plan, scale: int) -> Plan:
    if not plan.steps:  # An inverse is geometry alone.
        return _interpolated_plan(frame, plan, scale)
    return _along(twin_chain(plan, frame.sized(*plan.source.size), scale), frame, plan, scale)


def _along(chain: Chain, frame: Frame, plan: Plan, scale: int) -> Plan:
    source = enlarged(frame.sized(*plan.source.size), scale)
    return plan.with_passes(
        source, chain[-1].after if chain else source, passes_of(chain, plan.fuse)
    )


def _geometry_for(frame: Frame, plan: Plan, scale: int) -> list[PlacedEffect[Geometric]]:
    """A step's fill is used if it was given for pixels of this kind. Otherwise the fill is 0."""
    chain = []
    for placed in geometry_of(plan.chain):
        effect, before = scaled(placed.effect, scale, placed.step), placed.before
        if not isinstance(effect, Resample) and (before.channels, before.dtype) != (
            frame.channels,
            frame.dtype,
        ):
            effect = effect._replace(fill=(0,) * frame.channels)
        start, end = (enlarged(frame.sized(*each.size), scale) for each in (before, placed.after))
        chain.append(PlacedEffect(effect, start, end, placed.step, placed.position))
    return chain
