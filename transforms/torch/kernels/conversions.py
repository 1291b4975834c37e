"""Changes of number type, and rearrangements that involve the channels."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ...arrays import DType
from ...cpu.kernels.cast import fractions_error
from ..calls import Call, Kernel, Rows
from ..transfer import has_values, torch_dtype


def _cast(
    images: Tensor, dtype: DType, held: DType, rounds: bool, refuses_fractions: bool
) -> Tensor:
    """To `dtype`'s values, in a tensor of `held`. Integers drop the fraction and saturate."""
    images = images.round() if rounds and images.is_floating_point() else images
    if refuses_fractions and has_values(images):
        has_fractions = (images > images.floor()).flatten(1).any(dim=1)
        if (has_fractions & (images < 1.5).flatten(1).all(dim=1)).any():
            raise fractions_error(dtype)
    if dtype.kind not in "iu" or images.dtype == torch.bool:
        return images.to(torch_dtype(held), copy=True)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if not images.is_floating_point():
        return images.long().clamp(low, high).to(torch_dtype(held))
    # The largest integers round up as floats, and would then overflow.
    wide = images.to(torch.promote_types(images.dtype, torch.float32)).nan_to_num(0)
    over = wide >= float(high)
    return wide.clamp(min=low).masked_fill(over, 0).to(torch_dtype(held)).masked_fill(over, high)


def _prepare_cast(rows: Rows, dtype: DType, *settings: bool) -> Call:
    return Call(_cast, (dtype, rows.dtype, *settings))


def _prepare_pick(rows: Rows) -> Call:
    return Call(_pick, (np.arange(len(rows.numbers))[:, None], rows.numbers.astype(np.int64)))


def _pick(images: Tensor, own: Tensor, order: Tensor) -> Tensor:
    return images[own, order]


def _turn_axes(images: Tensor, k: int, axes: tuple[int, int]) -> Tensor:
    return images.rot90(k, [(2, 3, 1)[axis] for axis in axes])


def _roll_values(images: Tensor, shift: int) -> Tensor:
    values = images.permute(0, 2, 3, 1)
    return values.flatten(1).roll(shift, 1).view(values.shape).permute(0, 3, 1, 2)


def _roll_channels(images: Tensor, shift: int) -> Tensor:
    return images.roll(shift, 1)


def _rearranging(function: Callable[..., Tensor]) -> Kernel:
    return Kernel(lambda _, *settings: Call(function, settings), computes=False)


CAST = Kernel(_prepare_cast, computes=False, takes_padding=True)
PICK_CHANNELS = Kernel(_prepare_pick, computes=False, takes_padding=True)
TURN_AXES, ROLL_VALUES = _rearranging(_turn_axes), _rearranging(_roll_values)
ROLL_CHANNELS = _rearranging(_roll_channels)
