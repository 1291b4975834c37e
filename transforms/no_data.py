"""Replay a record on a map, whose no-data value must never blend with its measurements."""

from itertools import groupby

import numpy as np

from .arrays import Array, DType, as_stored, working_type
from .cpu.executor import run_one
from .labels.twins import twin_chain
from .plan.effects import (
    Chain,
    Displace,
    Filter,
    Geometric,
    Move,
    PlacedEffect,
    Shade,
    Warp,
)
from .plan.operations import Operation
from .plan.plan import Plan
from .record import Record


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
