"""The tasks for each type of pass and each named operation."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from ..arrays import UINT8, largest
from ..cpu.kernels.erase import BOXES_OF, Boxes
from ..errors import TransformError
from ..plan import operations as ops
from ..plan.columns import Column, maximum, nearest
from ..plan.effects import (
    IS_SKIPPED,
    MIXES,
    Displace,
    Effect,
    Effects,
    Filter,
    Geometric,
    Paint,
    PlacedEffect,
    Resample,
    chained,
)
from ..plan.folding import passes_of
from ..plan.frame import Frame
from ..plan.matrices import turned_ahead
from ..plan.passes import (
    Canvas,
    DisplacePass,
    MovePass,
    NearestPass,
    OperationPass,
    Pass,
    ResizePass,
    WarpPass,
)
from ..plan.plan import Plan
from ..plan.schedule import Group
from .calls import Call, Kernel, Rows, by_columns
from .kernels import colour, conversions, erase, fields, filters, moves, noise, resize, tone, warps
from .program import Guard, Program
from .schedule import Route, Stack, Task, scheduled

_Placed: TypeAlias = PlacedEffect[Any]

_HOST_ONLY = (ops.JPEG, ops.CLAHE, Filter, Paint)
_FIELDS: dict[type, Callable[[Rows], Call]] = {
    ops.Elastic: fields.elastic,
    ops.GridStretch: fields.grid,
    ops.Lens: fields.lens,
}
_ROUND = by_columns(torch.round)


def has_kernel(effect: Effect) -> bool:
    if isinstance(effect, Displace):
        return type(effect.field) in _FIELDS
    return not isinstance(effect, _HOST_ONLY)


def is_covered(planned: Pass) -> bool:
    return not isinstance(planned, DisplacePass | OperationPass) or has_kernel(planned.effect)


def refusal(step: object) -> TransformError:
    return TransformError(
        f"{step!r} has no kernel for tensors on a device, and running it on the host would make "
        "the device wait. Apply it to arrays before they are moved, as Loader(device=...) does."
    )


def routes_of(groups: Sequence[Group]) -> list[Route]:
    """Steps that are left to chance shift the others, so each counts by its latest position."""
    latest: dict[int, int] = {}
    for plan, _, _ in groups:
        for position, (step, _, _) in enumerate(plan.steps):
            latest[id(step)] = max(latest.get(id(step), 0), position)
    return [_route(group, latest) for group in groups]


def _route(group: Group, latest: Mapping[int, int]) -> Route:
    plan, tasks, shared, done = group.plan, list[Task](), 0, -1
    moving = [placed.position for placed in plan.chain if isinstance(placed.effect, Geometric)]
    for planned in plan.passes:
        if not is_covered(planned):
            raise refusal(plan.steps[planned.position][0])
        # What has been folded into a pass differs from row to row, but where it begins does not.
        start = min([planned.position, *(position for position in moving if position > done)])
        tasks += (own := list(_tasks(planned, start)))
        is_rounded = not plan.fuse and planned.after.dtype.kind in "iu"
        if is_rounded and any(task.kernel.computes for task in own):
            tasks.append(Task(_ROUND, (), (), planned.after, planned.after, planned.position))
        shared, done = len(tasks) if planned.position < plan.fork else shared, planned.position
    if plan.steps:
        order = [latest[id(step)] for step, _, _ in plan.steps]
        tasks = [task._replace(position=order[task.position]) for task in tasks]
    return Route(tasks, plan.frame, group.samples, group.slots, shared)


def _tasks(planned: Pass, start: int) -> Iterator[Task]:
    before, after = planned.before, planned.before.sized(*planned.after.size)
    match planned:
        case ResizePass(interpolation=method):
            numbers = *planned.x, *planned.y, *moves.columns_of(planned.stages)
            task = Task(resize.RESIZE, numbers, (method, planned.fill), before, after, start)
            yield _saturating(task, method)
        case MovePass(stages=[_, *_] as stages):
            yield Task(moves.MOVE, moves.columns_of(stages), (planned.fill,), before, after, start)
        case WarpPass(interpolation="nearest"):
            matrix = turned_ahead(planned.matrix, *after.size)
            only = Canvas(matrix, *before.size, planned.fill, planned.border)
            yield from _tasks(NearestPass(before, after, start, [only]), start)
        case WarpPass(interpolation=method, canvases=canvases):
            settings = method, planned.border, planned.fill, tuple(c.fill for c in canvases)
            numbers = *planned.matrix, *_columns_of(canvases)
            yield _saturating(Task(warps.WARP, numbers, settings, before, after, start), method)
        case NearestPass(maps=maps):
            borders = tuple(each.border for each in maps)
            yield Task(
                warps.NEAREST, _columns_of(maps), (borders, maps[0].fill), before, after, start
            )
        case DisplacePass(effect=effect):
            yield _displacement(effect, before, start)
        case OperationPass(effect=effect):
            yield from _operation(
                PlacedEffect(effect, before, planned.after, None, planned.position)
            )
    if isinstance(planned, MovePass):
        yield from _instructions(planned, after)


def _columns_of(maps: list[Canvas]) -> list[Any]:
    return [column for each in maps for column in (*each.matrix, each.width, each.height)]


def _instructions(planned: MovePass, before: Frame) -> Iterator[Task]:
    for kind, ceiling, operands, position in planned.program:
        common = (ceiling,), before, planned.after, position
        if kind != "hue or matrix":
            # Contrast begins a pass, so on the CPU too it sees whole levels.
            guard = Guard(rounds=True) if kind == "contrast" and before.dtype.kind != "f" else None
            yield Task(colour.INSTRUCTIONS[kind], operands, *common, guard=guard)
            continue
        *matrix, turns = operands
        yield Task(colour.INSTRUCTIONS["matrix"], matrix, *common, turns == MIXES)
        is_hue = (turns != MIXES) & (turns != IS_SKIPPED)
        yield Task(colour.INSTRUCTIONS["hue"], [turns], *common, is_hue)


def _displacement(effect: Displace, frame: Frame, position: int) -> Task:
    field, _, method, border, fill, scale = effect
    assert isinstance(field, ops.Field)
    kernel = warps.DISPLACE_NEAREST if method == "nearest" else warps.DISPLACE
    settings = _FIELDS[type(field)], scale, method, border, fill
    task = Task(kernel, field.arguments, settings, frame, frame, position)
    return _saturating(task._replace(variant=getattr(field, "cells", 0)), method)


def _saturating(task: Task, interpolation: str) -> Task:
    dtype = task.before.dtype
    if dtype.kind == "f" or not resize.overshoots(interpolation):
        return task
    return task._replace(guard=Guard(limits=(np.iinfo(dtype).min, largest(dtype))))


def _task(placed: _Placed, kernel: Kernel, numbers: Sequence[Any], *settings: Hashable) -> Task:
    return Task(kernel, numbers, settings, placed.before, placed.after, placed.position)


def _on_values(
    placed: _Placed, kernel: Kernel, numbers: Sequence[Any] | None = None, *settings: Hashable
) -> Task:
    """An operation that sees whole levels, and no alpha unless it blends."""
    effect, frame = placed.effect, placed.before
    guard = Guard(frame.dtype.kind != "f", frame.alpha and not effect.blends)
    if guard.rounds:
        top = min(frame.level or math.inf, largest(frame.dtype))
        guard = guard._replace(limits=(np.iinfo(frame.dtype).min, int(top)))
    numbers = effect.arguments if numbers is None else numbers
    return _task(placed, kernel, numbers, *settings)._replace(guard=guard)


def _boxes(placed: _Placed, boxes_of: Boxes) -> Task:
    paste, *numbers = placed.effect.arguments
    return _task(placed, erase.BOXES, numbers, boxes_of, paste, placed.before.dtype.kind != "f")


def _downscale(placed: _Placed, scale: Column, interpolation: str) -> Iterator[Task]:
    frame = placed.before._replace(alpha=False)  # It has been premultiplied already.
    width, height = (maximum(nearest(side * scale), 1) for side in frame.size)
    effects: Effects = [
        Resample(width, height, interpolation),
        Resample(*frame.size, interpolation),
    ]
    for each in chained(effects, frame, None, placed.position):
        yield from _tasks(passes_of([each])[0], placed.position)


def _prepare_chains(rows: Rows, like: Frame, width: int) -> Call:
    """The chains of all rows make a batch of their own."""
    frame, (chains, weights), routes = like.sized(*rows.canvas), rows.numbers.T, list[Route]()
    for row, chain in ((row, chain) for row, own in enumerate(chains) for chain in own):
        plan = Plan.of(frame, chained(chain, frame))
        routes.append(_route(Group(plan, [row], [len(routes)]), {}))
    source = Stack(rows.dtype, frame.channels, set(range(len(chains))), rows.canvas, True)
    shares = np.array(list(weights), rows.dtype).reshape(-1, width, 1, 1, 1)
    return Call(_blend_chains, (scheduled(routes, [source]), shares))


def _blend_chains(images: Tensor, program: Program, weights: Tensor) -> Tensor:
    (layers,) = program.run([images])
    return (layers.reshape(len(images), -1, *images.shape[1:]) * weights).sum(dim=1)


_BLEND_CHAINS = Kernel(_prepare_chains, takes_objects=True)
_PLAIN: dict[type, Kernel] = {
    ops.LiftShadows: tone.LIFT_SHADOWS,
    ops.ShiftSaturationValue: colour.SATURATION_VALUE,
    ops.Posterize: tone.POSTERIZE,
    ops.Gamma: tone.GAMMA,
    ops.AutoContrast: tone.AUTO_CONTRAST,
    ops.GaussianBlur: filters.GAUSSIAN,
    ops.BoxBlur: filters.BOX,
    ops.MotionBlur: filters.MOTION,
    ops.DiscBlur: filters.DISC,
    ops.Sharpness: filters.SHARPNESS,
}
"""The operations whose arguments are their kernel's numbers."""
_REARRANGING: dict[type, Kernel] = {
    ops.TurnAxes: conversions.TURN_AXES,
    ops.RollValues: conversions.ROLL_VALUES,
    ops.RollChannels: conversions.ROLL_CHANNELS,
}


def _operation(placed: _Placed) -> Iterator[Task]:
    frame, is_whole = placed.before, placed.before.dtype.kind != "f"
    match effect := placed.effect:
        case ops.Solarize(threshold, white):
            start = (
                math.ceil(max(threshold - 1e-9, np.iinfo(frame.dtype).min))
                if is_whole
                else threshold
            )
            yield _on_values(placed, tone.SOLARIZE, (start, white))
        case ops.Equalize(white):
            is_bytes = frame.dtype == UINT8 and white == 255
            yield _on_values(placed, tone.EQUALIZE_BYTES if is_bytes else tone.EQUALIZE)
        case ops.MedianBlur(size):
            yield _on_values(placed, filters.MEDIAN)._replace(variant=size)
        case ops.Extreme():
            yield _on_values(placed, filters.EXTREME, (), *effect.arguments)
        case ops.Noise(seed, sigma, ceiling):
            yield _on_values(placed, noise.NOISE, (seed, sigma), ceiling)
        case ops.Downscale(scale, interpolation):
            yield from _downscale(placed, scale, interpolation)
        case ops.BlendChains(chains, weights, white):
            like = Frame(0, 0, frame.colours, frame.dtype, white)
            yield _on_values(placed, _BLEND_CHAINS, (chains, weights), like, len(chains))
        case ops.Speckle(colours, seed, amount, salt, extremes):
            yield _task(placed, erase.SPECKLE, (seed, amount), colours, salt, extremes)
        case ops.EraseBox() | ops.EraseHoles() | ops.EraseGrid():
            yield _boxes(placed, BOXES_OF[type(effect)])
        case ops.Cast(result, refuses_fractions):
            yield _task(placed, conversions.CAST, (), result.dtype, is_whole, refuses_fractions)
        case ops.PickChannels(_, order):
            yield _task(placed, conversions.PICK_CHANNELS, order)
        case ops.Conversion():
            yield _task(placed, _REARRANGING[type(effect)], (), *effect.arguments)
        case _:
            yield _on_values(placed, _PLAIN[type(effect)])
