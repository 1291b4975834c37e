"""Gradients through a pipeline."""

from typing import Any

import torch

from ... import transforms as T


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: torch.Tensor, pipe: T.Transform, options: Any) -> Any:
        result, ctx.records = pipe.record(images.detach(), **options)
        ctx.shape = images.shape
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        if isinstance(ctx.records, T.Record):
            return ctx.records.backward(grad.detach()), None, None
        result = grad.new_empty(ctx.shape)
        for row, record in enumerate(ctx.records):
            result[row] = record.backward(grad[row].detach())
        return result, None, None


def differentiable(
    pipe: T.Transform, images: torch.Tensor, *, layout: str, key: Any = None, epoch: int = 0
) -> torch.Tensor:
    """Transform one image or a batch on the CPU, so that gradients flow back to `images`."""
    options = {"layout": layout, "key": key, "epoch": epoch}
    result: torch.Tensor = _Recorded.apply(images, pipe, options)
    return result
