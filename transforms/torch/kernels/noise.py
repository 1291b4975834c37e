"""Normal noise, with the very values that the CPU's kernel adds."""

import math

import numpy as np
import torch
from torch import Tensor

from ...plan.draws import GAMMA, MIXING_FACTORS, MIXING_SHIFTS
from ..calls import Call, Kernel, Rows
from .colour import clipped


def _signed(number: int) -> int:
    return number - (number >> 63 << 64)


def _random_bits(seeds: Tensor, counters: Tensor) -> Tensor:
    """SplitMix64. Torch computes on signed integers only, so shifts have their sign masked off."""
    bits = seeds + (counters + 1) * _signed(GAMMA)
    for shift, factor in zip(MIXING_SHIFTS, (*MIXING_FACTORS, None), strict=True):
        bits ^= (bits >> shift).bitwise_and_((1 << 64 - shift) - 1)
        bits = bits.mul_(_signed(factor)) if factor else bits
    return bits


def _normal(bits: Tensor) -> Tensor:
    """The low 16 bits pick one of as many equally likely values."""
    shares = (bits.int() & 0xFFFF).float().sub_(32767.5).div_(32768)
    return shares.erfinv_().mul_(math.sqrt(2))


def noise_at(seeds: Tensor, places: Tensor) -> Tensor:
    """The values at these places of each seed's sequence. Each 64 bits give four."""
    return _normal(_random_bits(seeds, places >> 2) >> ((places & 3) << 4))


def _prepare(rows: Rows, ceiling: float) -> Call:
    seeds, sigma = rows.numbers.T
    return Call(_add_noise, (seeds.astype(np.int64)[:, None], rows.per_image(sigma), ceiling))


def _add_noise(images: Tensor, seeds: Tensor, sigma: Tensor, ceiling: float) -> Tensor:
    count, channels, height, width = images.shape
    size = channels * height * width
    bits = _random_bits(seeds, torch.arange((size + 3) // 4, device=images.device))
    noise = _normal(bits.view(torch.int16)[:, :size]).reshape(count, height, width, channels)
    return clipped(torch.addcmul(images, noise.permute(0, 3, 1, 2), sigma), ceiling)


NOISE = Kernel(_prepare)
