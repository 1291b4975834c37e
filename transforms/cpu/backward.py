"""The adjoint of a plan: the transpose of each pass that ran, from the last to the first."""

import math

import numpy as np

from ..arrays import Array
from ..errors import TransformError
from ..plan import operations as ops
from ..plan.effects import Effect, Filter, Geometric, PlacedEffect, Shade, ceiling
from ..plan.folding import folded
from ..plan.passes import DisplacePass, MovePass, Pass, ResizePass, WarpPass
from ..plan.plan import Plan
from .kernels import adjoints, codes
from .lowering import lowered


def backward(plan: Plan, grad: Array) -> Array:
    """The HWC gradient for the source, in fresh memory. Rounding counts as the identity."""
    given = grad
    for fold in reversed(folded(plan.chain, plan.fuse)):
        # Within a fold, colour instructions run after all geometry.
        for placed in reversed(fold.chain):
            grad = _through_values(placed, grad)
        for planned in reversed(fold.passes()):
            grad = _through_geometry(planned, grad)
    return grad.copy() if np.may_share_memory(grad, given) else grad


def _through_geometry(planned: Pass, grad: Array) -> Array:
    (_, table, settings, _), source = lowered(planned), planned.before
    match planned:
        case ResizePass():
            return adjoints.resample_adjoint(grad, source.size, table, *settings)
        case MovePass(stages=[_, *_] as stages):
            return adjoints.move_adjoint(grad, source.size, table[:, : codes.STAGE * len(stages)])
        case WarpPass():
            return adjoints.warp_adjoint(grad, source.size, source.dtype, table, *settings)
        case DisplacePass():
            return adjoints.displace_adjoint(grad, source.size, source.dtype, table, *settings)
    return grad


def _through_values(placed: PlacedEffect[Effect], grad: Array) -> Array:
    match effect := placed.effect:
        case Shade():
            return _through_shade(placed, effect, grad)
        case ops.TurnAxes():
            return np.rot90(grad, -effect.k, effect.axes)
        case ops.RollValues() | ops.RollChannels():
            return np.roll(grad, -effect.shift, None if effect.scrambles else 2)
        case Filter() if effect.adjoint:
            return np.atleast_3d(effect.adjoint(grad, *effect.arguments))
    if not isinstance(effect, Geometric):
        raise _refusal(placed, "it states none")
    return grad


def _through_shade(placed: PlacedEffect[Effect], shade: Shade, grad: Array) -> Array:
    operands, channels = np.array(shade.operands, grad.dtype), grad.shape[2]
    if shade.kind in ("premultiply", "straighten"):
        raise _refusal(placed, "with alpha=True it depends on the pixels")
    if shade.kind == "hue":
        raise _refusal(placed, "a turn of the hue depends on the pixels")
    if math.isfinite(ceiling(placed.after)):
        raise _refusal(placed, f"it clips {placed.after.dtype} values. Put ToTensor before it")
    if shade.kind == "matrix":
        return np.concatenate([grad[..., :3] @ operands.reshape(3, 3), grad[..., 3:]], axis=2)
    result: Array = grad * operands[:channels]
    if shade.kind == "contrast":
        _, shares, weights = operands.reshape(3, channels)
        result += weights * (grad.mean(axis=(0, 1), dtype=float) @ shares)
    return result


def _refusal(placed: PlacedEffect[Effect], reason: str) -> TransformError:
    return TransformError(f"{placed.step!r} has no gradient that a record can give: {reason}.")
