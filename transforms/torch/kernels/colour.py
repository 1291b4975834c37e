"""The instructions of a colour program. Each clips from 0 to a `ceiling`, if that is finite."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..calls import Call, Kernel, Rows, by_columns


def clipped(images: Tensor, ceiling: float) -> Tensor:
    return images.clamp_(0, ceiling) if ceiling < math.inf else images


def with_the_rest(first: Tensor, images: Tensor) -> Tensor:
    """New first channels, followed by the others of `images`."""
    count = first.shape[1]
    return first if count == images.shape[1] else torch.cat([first, images[:, count:]], dim=1)


def _by_channel(function: Callable[..., Tensor], parts: int, takes_padding: bool) -> Kernel:
    """The kernel whose numbers are so many parts, with a value for each channel in each."""

    def prepare(rows: Rows, ceiling: float) -> Call:
        split = rows.numbers.reshape(len(rows.numbers), parts, -1).swapaxes(0, 1)
        return Call(function, (*map(rows.per_image, split), ceiling))

    return Kernel(prepare, takes_padding=takes_padding)


def _scale(images: Tensor, scales: Tensor, offsets: Tensor, ceiling: float) -> Tensor:
    return clipped(torch.addcmul(offsets, images, scales), ceiling)


def _contrast(
    images: Tensor, scales: Tensor, shares: Tensor, weights: Tensor, ceiling: float
) -> Tensor:
    means = images.nanmean(dim=(2, 3), keepdim=True)
    mean = (means * weights).nansum(dim=1, keepdim=True)
    return _scale(images, scales, shares * mean, ceiling)


def _prepare_matrix(rows: Rows, ceiling: float) -> Call:
    return Call(_mix, (rows.numbers.reshape(-1, 3, 3).astype(rows.dtype), ceiling))


def _mix(images: Tensor, matrices: Tensor, ceiling: float) -> Tensor:
    mixed = clipped(torch.bmm(matrices, images[:, :3].flatten(2)), ceiling)
    return with_the_rest(mixed.unflatten(2, images.shape[2:]), images)  # type: ignore[no-untyped-call]


def _extremes(colours: Tensor) -> tuple[Tensor, Tensor]:
    """The largest of the three colours, and its distance from the smallest."""
    top = colours.amax(dim=1, keepdim=True)
    return top, top - colours.amin(dim=1, keepdim=True)


def _turn_hue(images: Tensor, turns: Tensor, _: float) -> Tensor:
    colours = images[:, :3]
    (red, green, blue), (top, chroma) = colours.split(1, dim=1), _extremes(colours)  # type: ignore[no-untyped-call]
    others = torch.where(
        green < top, (red - green).add_(chroma, alpha=4), (blue - red).add_(chroma, alpha=2)
    )
    sixths = torch.where(red < top, others, green - blue) / torch.where(chroma > 0, chroma, 1)
    # A channel is at the top within a sixth of a turn from its own hue, and at the bottom past two.
    opposites = torch.arange(3, 9, 2, device=images.device).view(3, 1, 1)
    distance = ((sixths + (turns * 6 - opposites)) % 6 - 3).abs()
    return with_the_rest(torch.addcmul(top, chroma, (1 - distance).clamp(-1, 0)), images)


def _premultiply(images: Tensor, opaque: Tensor, ceiling: float) -> Tensor:
    return clipped(with_the_rest(images[:, :-1] * (images[:, -1:] / opaque), images), ceiling)


def _straighten(images: Tensor, opaque: Tensor, ceiling: float) -> Tensor:
    share = images[:, -1:] / opaque
    colours = images[:, :-1] / torch.where(share > 1e-6, share, math.inf)
    return clipped(with_the_rest(colours, images), ceiling)


def _shift_saturation_value(
    images: Tensor, saturation: Tensor, value: Tensor, white: Tensor
) -> Tensor:
    """Each colour keeps its place between the top and the bottom."""
    colours = images[:, :3]
    top, chroma = _extremes(colours)
    new_top = torch.minimum((top + value).clamp(min=0), torch.maximum(top, white))
    reach = torch.minimum(torch.addcmul(chroma, top, saturation).clamp(min=0), top)
    gain = new_top * reach / torch.where(top * chroma > 0, top * chroma, math.inf)
    return with_the_rest(torch.addcmul(new_top, colours - top, gain), images)


INSTRUCTIONS = {
    "scale": _by_channel(_scale, 2, takes_padding=True),
    "contrast": _by_channel(_contrast, 3, takes_padding=False),
    "matrix": Kernel(_prepare_matrix, takes_padding=True),
    "hue": by_columns(_turn_hue),
    "premultiply": by_columns(_premultiply),
    "straighten": by_columns(_straighten),
}
SATURATION_VALUE = by_columns(_shift_saturation_value)
