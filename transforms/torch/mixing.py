"""Carry out a `Mix` on the tensors of a batch."""

import numpy as np
import torch
from torch import Tensor

from ..arrays import dtype_of, working_type
from ..cpu.kernels.mixing import place
from ..plan.mixes import Blend, Collage, Mix, Overlay
from .transfer import torch_dtype, uploaded


def mixed(mix: Mix, images: Tensor | list[Tensor], scale: int = 1) -> Tensor | list[Tensor]:
    """New HWC images. `scale` is their size over that of the ones that `mix` is for."""
    if isinstance(mix, Overlay):
        return _overlaid(mix, images, scale)
    if isinstance(mix, Collage):
        return _collage(mix, images, scale)
    batch = torch.stack(images) if isinstance(images, list) else images
    if not isinstance(mix, Blend):
        (left, top, right, bottom), (_, height, width, _) = mix.corners.T * scale, batch.shape
        y, x = np.ogrid[:height, :width]
        across, down = (x >= left[:, None]) & (x < right[:, None]), (y >= top) & (y < bottom)
        inside = across[:, None, :, None], down.T[..., None, None]
        partners, columns, rows = uploaded((mix.partners, *inside), batch.device)
        return torch.where(columns & rows, batch[partners], batch)
    work = working_type(dtype_of(batch))
    partners, shares = uploaded((mix.partners, mix.shares.astype(work)), batch.device)
    values, shares = batch.to(torch_dtype(work)), shares.view(-1, 1, 1, 1)
    # An image that takes nothing must not take its partner's NaN.
    blended = torch.where(shares > 0, values.lerp(values[partners], shares), values)
    return (blended if batch.is_floating_point() else blended.round_()).to(batch.dtype)


def _collage(mix: Collage, images: Tensor | list[Tensor], scale: int) -> Tensor:
    first = images[0]
    fills = uploaded(np.array(mix.fills).reshape(len(images), -1), first.device).to(first.dtype)
    shape = mix.height * scale, mix.width * scale, first.shape[2]
    canvases = [fill.expand(shape).clone() for fill in fills]
    for canvas, layout in zip(canvases, mix.layouts, strict=True):
        for member, x, y in layout:
            place(images[member], canvas, x * scale, y * scale)
    return torch.stack(canvases)


def _overlaid(mix: Overlay, images: Tensor | list[Tensor], scale: int) -> list[Tensor]:
    regions = [paste and paste[1].repeat(scale, 0).repeat(scale, 1) for paste in mix.pastes]
    results = [image.clone() for image in images]
    for at, region in enumerate(uploaded(regions, images[0].device)):
        if paste := mix.pastes[at]:
            partner, x, y = paste[0]
            place(images[partner], results[at], x * scale, y * scale)
            results[at] = torch.where(region.unsqueeze(2), results[at], images[at])
    return results
