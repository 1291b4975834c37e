"""Divide the plans of a batch between the host, which has the images, and a device.

The host crops and resizes, which leaves the fewest bytes to send. It also does all that comes up to
the last step without a kernel on the device.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from ..arrays import Array
from ..cpu import executor as cpu
from ..plan.frame import Frame
from ..plan.operations import PickChannels
from ..plan.passes import MovePass, OperationPass, Pass, ResizePass
from ..plan.plan import Plan
from ..plan.schedule import Group, Output
from . import executor
from .lowering import is_covered
from .transfer import host_buffer, sent, uploaded


def run_split(
    device: torch.device,
    wait: Callable[[], object],
    outputs: Sequence[Output],
    images: cpu.Images,
    threads: int | None,
) -> list[Any]:
    """The results of each output, on `device`. `wait` is called before that is first used."""
    heads, tails = list[Output](), list[Output]()
    for output in outputs:
        halves = [(*_halves(plan), samples, slots) for plan, samples, slots in output.groups]
        heads.append(output._replace(groups=[Group(head, a, b) for head, _, a, b in halves]))
        tails.append(output._replace(groups=[Group(tail, b, b) for _, tail, _, b in halves]))
    buffers = [_buffer(head, device) for head in heads]
    parts = cpu.run(heads, images, threads, buffers)
    wait()
    return [
        executor.run([tail], uploaded(part, device) if whole is None else sent(whole, device))[0]
        for tail, part, whole in zip(tails, parts, buffers, strict=True)
    ]


def _buffer(head: Output, device: torch.device) -> Array | None:
    frame = head.common_frame()
    return host_buffer((head.size, *frame.shape), frame.dtype, device) if frame else None


def _halves(plan: Plan) -> tuple[Plan, Plan]:
    passes = plan.passes
    end = max((at + 1 for at, planned in enumerate(passes) if not is_covered(planned)), default=0)
    while end < len(passes) and _only_picks(passes[end]):
        end += 1
    first, rest = passes[:end], passes[end:]
    if rest and isinstance(mixed := rest[0], MovePass) and _moves(mixed):
        moved = mixed.before.sized(*mixed.after.size)
        first.append(replace(mixed, after=moved, program=[]))
        rest[0] = MovePass(moved, mixed.after, mixed.position, [], None, mixed.program)
    middle = _as_hwc(rest[0].before if rest else plan.frame)
    head = plan.with_passes(plan.source, middle, first)
    tail = plan.with_passes(middle, plan.frame, rest)
    # Each view is an image of its own by now, so the views share nothing more.
    head.evaluated, tail.fork = plan.evaluated, 0
    return head, tail


def _moves(planned: MovePass) -> bool:
    return isinstance(planned, ResizePass) or bool(planned.stages)


def _only_picks(planned: Pass) -> bool:
    """Whether it does no more than crop, resize, move, or choose channels."""
    if isinstance(planned, OperationPass):
        return isinstance(planned.effect, PickChannels)
    return isinstance(planned, MovePass) and not planned.program


def _as_hwc(frame: Frame) -> Frame:
    return frame._replace(channels_first=False, no_channel_axis=False)
