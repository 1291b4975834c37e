"""The calls for a batch, and how they are run on the device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..arrays import DType
from ..plan.frame import Frame
from .calls import Call
from .transfer import torch_dtype


class Guard(NamedTuple):
    """Keeps a kernel that knows only floats to what the image can hold."""

    rounds: bool = False
    """Whether it takes whole levels, and gives such within `limits`."""
    spares_alpha: bool = False
    limits: tuple[float, float] | None = None

    def around(self, images: Tensor, call: Call) -> Tensor:
        given = images[:, :-1] if self.spares_alpha else images
        result: Tensor = call(given.round() if self.rounds else given)
        if self.limits:
            result = (result.round() if self.rounds else result).clamp_(*self.limits)
        return torch.cat([result, images[:, -1:]], dim=1) if self.spares_alpha else result


class Launch(NamedTuple):
    """A call, with the stacks that it reads and writes. Places are None for a whole stack."""

    call: Call
    source: int
    taken: Any
    canvas: tuple[int, ...]
    """The width and height that it reads."""
    dtype: DType | None
    """What the images are converted to first."""
    target: int
    places: Any
    shape: tuple[int, ...]
    """That of the target."""
    frees_source: bool


class Program(NamedTuple):
    launches: list[Launch]
    results: list[tuple[int, list[int], Frame]]
    """The stacks that are left at the end, the slots of their images, and what those are like."""

    def run(self, sources: Sequence[Tensor]) -> list[Tensor]:
        """The NCHW stack of each of `results`. The program must have been uploaded."""
        stacks = dict(enumerate(sources))
        for call, source, taken, canvas, dtype, target, places, shape, frees in self.launches:
            images = stacks.pop(source) if frees and source != target else stacks[source]
            if canvas[::-1] != images.shape[2:]:
                images = images[:, :, : canvas[1], : canvas[0]]
            images = images if taken is None else images.index_select(0, taken)
            images = call(images if dtype is None else images.to(torch_dtype(dtype)))
            images = padded(images, *shape[2:])
            stacks[target] = _stored(images, stacks.get(target), places, shape)
        return [stacks[number] for number, _, _ in self.results]


def padded(images: Tensor, height: int, width: int) -> Tensor:
    margins = 0, width - images.shape[-1], 0, height - images.shape[-2]
    return pad(images, margins) if any(margins) else images


def _stored(images: Tensor, stack: Tensor | None, places: Any, shape: tuple[int, ...]) -> Tensor:
    if places is None:
        return images
    stack = images.new_empty(shape) if stack is None else stack
    if images.requires_grad or stack.requires_grad:  # Autograd may still need the old values.
        return stack.index_copy(0, places, images)
    return stack.index_copy_(0, places, images)


def finish(images: Tensor, dtype: DType, copies: bool) -> Tensor:
    """Give images their own number type. A result is never the caller's memory."""
    rounds = images.is_floating_point() and dtype.kind in "iu"
    return (torch.round(images) if rounds else images).to(torch_dtype(dtype), copy=copies)
