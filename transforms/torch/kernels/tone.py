"""Tone curves."""

import math

import torch
from torch import Tensor

from ...cpu.kernels.codes import EQUALIZING_BINS
from ..calls import by_columns


def _solarize(images: Tensor, threshold: Tensor, white: Tensor) -> Tensor:
    return torch.where(images < threshold, images, white - images)


def _lift_shadows(images: Tensor, amount: Tensor, white: Tensor) -> Tensor:
    return torch.where(images < white / 2, images + amount, images)


def _posterize(images: Tensor, levels: Tensor, span: Tensor) -> Tensor:
    steps = (images * (levels / span)).floor().clamp(min=0)
    return torch.minimum(steps, levels - 1) * (span / levels)


def _gamma(images: Tensor, power: Tensor, gain: Tensor, white: Tensor) -> Tensor:
    # The slope at 0 may be infinite, so the power never sees one.
    is_black = images <= 0
    curved = (torch.where(is_black, 1, images) / white).pow(power) * (gain * white)
    return torch.where(is_black, 0, curved)


def _auto_contrast(images: Tensor, white: Tensor) -> Tensor:
    least = images.nan_to_num(math.inf, math.inf, -math.inf).amin(dim=(2, 3), keepdim=True)
    most = images.nan_to_num(-math.inf, math.inf, -math.inf).amax(dim=(2, 3), keepdim=True)
    varies = (most > least) & (most - least < math.inf)
    scales = white / torch.where(varies, most - least, white)
    return (images - torch.where(varies, least, 0)) * scales


def _counted(bins: Tensor, counts: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """For each channel: how many values lie below each bin, and below the last that has any."""
    histogram = counts.new_zeros((*bins.shape[:2], length)).scatter_add_(2, bins, counts)
    below = histogram.cumsum(dim=2) - histogram
    return below, (below * (histogram > 0)).amax(dim=2, keepdim=True)


def _equalize_bytes(images: Tensor, _: Tensor) -> Tensor:
    """Pillow's equalisation."""
    bins = images.flatten(2).long()
    below, rest = _counted(bins, bins.new_ones((), dtype=torch.int32).expand_as(bins), 256)
    step = rest // 255
    tables = ((below + step // 2) // step.clamp(min=1)).clamp_(max=255).to(images.dtype)
    return torch.where(step.unsqueeze(3) > 0, tables.gather(2, bins).view(images.shape), images)


def _equalize(images: Tensor, white: Tensor) -> Tensor:
    """The same for any depth, interpolating within the bins. NaN is left out, and stays."""
    places = (images * (EQUALIZING_BINS / white)).flatten(2).clamp(0, EQUALIZING_BINS)
    # The nudge keeps an 8-bit level that was scaled in float32 inside its own bin.
    bins = (places + 1 / 256).nan_to_num(0).long()
    below, rest = _counted(bins, (~places.isnan()).int(), EQUALIZING_BINS + 2)
    even = torch.arange(EQUALIZING_BINS + 2, device=images.device) / EQUALIZING_BINS
    curves = torch.where(rest > 0, below / rest, even).clamp_(max=1).to(images.dtype)
    low, high = curves.gather(2, bins), curves.gather(2, bins + 1)
    return torch.lerp(low, high, (places - bins).clamp(min=0)).view(images.shape) * white


SOLARIZE, LIFT_SHADOWS = by_columns(_solarize), by_columns(_lift_shadows)
POSTERIZE, GAMMA = by_columns(_posterize), by_columns(_gamma)
AUTO_CONTRAST = by_columns(_auto_contrast, takes_padding=False)
EQUALIZE = by_columns(_equalize, takes_padding=False)
EQUALIZE_BYTES = by_columns(_equalize_bytes, takes_padding=False)
