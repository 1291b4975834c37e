"""Run the plans of a batch on the device that its tensors are on."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import torch
from torch import Tensor

from ..arrays import as_stored, channels_last, dtype_of, in_layout
from ..plan.schedule import Output
from .lowering import routes_of
from .program import Program, padded
from .schedule import Stack, held, scheduled, size_class
from .transfer import torch_dtype, uploaded

Images: TypeAlias = Tensor | Sequence[Tensor]
"""NHWC, or HWC images, with any strides."""
Results: TypeAlias = Tensor | list[Tensor]
"""In the shape that the caller gets: stacked if all are alike."""


def run(outputs: Sequence[Output], images: Images) -> list[Results]:
    """The results of each output. Nothing is read back, so the device may still be at work."""
    stacks, tensors = zip(*_sources(images), strict=True)
    device = tensors[0].device
    programs = [scheduled(routes_of(each.groups), stacks) for each in outputs]
    launches = uploaded([program.launches for program in programs], device)
    programs = [Program(own, each.results) for own, each in zip(launches, programs, strict=True)]
    with _in_full_precision(device):
        return [_results(program, program.run(tensors)) for program in programs]


def _in_full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """A training step's autocast would otherwise blend the pixels in 16 bits."""
    can_autocast = torch.amp.is_autocast_available(device.type)
    return torch.autocast(device.type, enabled=False) if can_autocast else nullcontext()


def _sources(images: Images) -> list[tuple[Stack, Tensor]]:
    """NCHW stacks. Images of a list go together as far as their types and sizes allow."""
    if isinstance(images, Tensor):
        return [_source(in_layout(images, True), range(len(images)))]
    kinds = defaultdict(list)
    for sample, image in enumerate(images):
        height, width, channels = image.shape
        kinds[image.dtype, channels, size_class(width), size_class(height)].append(sample)
    sources = []
    for samples in kinds.values():
        planes = [_as_held(images[sample].permute(2, 0, 1)) for sample in samples]
        height, width = (max(each.shape[axis] for each in planes) for axis in (1, 2))
        stack = torch.stack([padded(each, height, width) for each in planes])
        sources.append(_source(stack, samples))
    return sources


def _as_held(images: Tensor) -> Tensor:
    return images.to(torch_dtype(held(dtype_of(images))))


def _source(images: Tensor, samples: Sequence[int]) -> tuple[Stack, Tensor]:
    images = _as_held(images)
    _, channels, height, width = images.shape
    return Stack(dtype_of(images), channels, set(samples), (width, height), True), images


def _results(program: Program, stacks: list[Tensor]) -> Results:
    found: dict[int, Tensor] = {}
    for stack, (_, slots, frame) in zip(stacks, program.results, strict=True):
        if not frame.channels_first:
            stack = as_stored(channels_last(stack), False, len(frame.shape) == 2)
        if len(stacks) == 1:
            return stack.contiguous()
        found.update(zip(slots, stack.contiguous(), strict=True))
    return [found[slot] for slot in sorted(found)]
