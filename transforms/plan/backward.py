"""The adjoint of a plan: the transpose of each pass that ran, from the last to the first."""

import math

import numpy as np

from ..errors import TransformError
from ..kernels import adjoints, codes
from ..kernels.arrays import Array
from ..kernels.move import move, move_and_shade
from ..kernels.resample import resample
from ..kernels.warp import displace, warp
from .effects import Filter, Link, Paint, Shade, ceiling
from .folding import folded
from .passes import Pass
from .plan import Plan


def backward(plan: Plan, grad: Array) -> Array:
    """The HWC gradient for the source, in fresh memory. Rounding counts as the identity."""
    given = grad
    for fold in reversed(folded(plan.links, plan.fuse)):
        # Within a fold, colour instructions run after all geometry.
        for link in reversed(fold.links):
            grad = _through_values(link, grad)
        for each in reversed(fold.passes(1)):
            grad = _through_geometry(each, grad)
    return grad.copy() if np.may_share_memory(grad, given) else grad


def _through_geometry(done: Pass, grad: Array) -> Array:
    kernel, table, settings, before, _ = done
    size = before.width, before.height
    if kernel is move:
        return adjoints.move_adjoint(grad, size, table)
    if kernel is move_and_shade:
        return adjoints.move_adjoint(grad, size, table[:, : settings[1]])
    if kernel is resample:
        return adjoints.resample_adjoint(grad, size, table, *settings)
    if kernel is warp:
        return adjoints.warp_adjoint(grad, size, before.dtype, table, *settings)
    if kernel is displace:
        return adjoints.displace_adjoint(grad, size, before.dtype, table, *settings)
    return grad


def _through_values(link: Link, grad: Array) -> Array:
    effect = link.effect
    if isinstance(effect, Shade):
        return _through_shade(link, effect, grad)
    if isinstance(effect, Filter) and effect.adjoint:
        return np.atleast_3d(effect.adjoint(grad, *effect.arguments))
    if isinstance(effect, Filter | Paint):
        raise _refusal(link, "it states none")
    return grad


def _through_shade(link: Link, effect: Shade, grad: Array) -> Array:
    operands, channels = np.array(effect.operands, grad.dtype), grad.shape[2]
    if effect.code in (codes.PREMULTIPLY, codes.STRAIGHTEN):
        raise _refusal(link, "with alpha=True it depends on the pixels")
    if effect.code == codes.HUE:
        raise _refusal(link, "a turn of the hue depends on the pixels")
    if math.isfinite(ceiling(link.after)):
        raise _refusal(link, f"it clips {link.after.dtype} values. Put ToTensor before it")
    if effect.code == codes.MATRIX:
        return np.concatenate([grad[..., :3] @ operands.reshape(3, 3), grad[..., 3:]], axis=2)
    result: Array = grad * operands[:channels]
    if effect.code == codes.CONTRAST:
        _, shares, weights = operands.reshape(3, channels)
        result += weights * (grad.mean(axis=(0, 1), dtype=float) @ shares)
    return result


def _refusal(link: Link, reason: str) -> TransformError:
    return TransformError(f"{link.step!r} has no gradient that a record can give: {reason}.")
