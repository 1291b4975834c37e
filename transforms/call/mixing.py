"""Run the steps across samples, and the stretches of other steps between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import Any, cast

from ..arrays import Array, as_stored, contiguous, stacked
from ..errors import TransformError
from ..executors import device_of
from ..labels.batch import Batch, Mixer, mixed, require_alike
from ..labels.follow import follow
from ..labels.sample import Sample
from ..plan.draws import Draws
from ..plan.frame import Frame
from ..plan.grouping import BatchPlanner
from ..plan.planner import Planner
from ..plan.schedule import Output, Schedule, Sources
from ..plan.step import Choice
from ..plan.tree import Node, Nodes, all_nodes, mixes
from .barriers import Barriers
from .execution import Fetched, execute
from .extras import Extras
from .inputs import ImageType, Inputs, distinct_types, type_of
from .outputs import Finished


def mixed_batch(
    planner: Planner,
    schedule: Schedule,
    head: Output,
    inputs: Inputs,
    extras: Extras,
    threads: int | None,
) -> tuple[Finished, Extras]:
    """Run the `head` and all that follows it. The extras come back as the mixers leave them."""
    if inputs.single and extras:
        raise TransformError("Labels can be mixed only within a batch. Pass NHWC or a list.")
    nodes, streams = planner.tree.mixing, schedule.streams

    def executed(output: Output, inputs: Inputs, extras: Extras) -> Batch:
        [(_, images, samples)] = execute([output], inputs, threads)
        frame = _common_kind(group.plan.frame for group in output.groups)
        if isinstance(images, list):
            hwc = [frame.as_hwc(each) if each.ndim == 3 else each[..., None] for each in images]
            return Batch(hwc, samples, extras, frame)
        return Batch(frame.as_hwc(images), samples, extras, frame)

    def through(batch: Batch, stretch: Nodes) -> Batch:
        types, which = distinct_types(_types(batch.images))
        sources = Sources([batch.frame.sized(shape[1], shape[0]) for shape, _ in types], which)
        labels: Sequence[Any] = batch.samples or [None] * len(which)
        data = list(map(Barriers, batch.images, labels)) if planner.needs_data else []
        [output] = BatchPlanner(planner, stretch, sources, streams, data).outputs()
        given = Inputs(batch.images, batch.samples, types, which, split=inputs.split)
        return executed(output, given, batch.extras)

    def mix(batch: Batch, node: Node) -> Batch:
        assert isinstance(node.step, Mixer)
        draws = Draws(streams[:1].repeat(len(streams)) if node.shared else streams, node.salt)
        return mixed(*_about(node.step, node.step.mix, batch, draws))

    if planner.tree.head or inputs.split or isinstance(inputs.images, Fetched):
        batch = executed(head, inputs, extras)
    else:  # The first step mixes, and can read the caller's images where they are.
        device = device_of(inputs.images)
        samples = inputs.samples and follow(inputs.samples, head, inputs.images, 1, device)
        frame = _common_kind(schedule.sources.frames)
        batch = Batch(cast(Array, inputs.images), samples, extras, frame)
    require_alike(batch)
    mixers = [node.step for node in all_nodes(nodes) if isinstance(node.step, Mixer)]
    for mixer in mixers:
        batch = _about(mixer, mixer.prepare, batch)
    smoothing: list[Any] = [mixer for mixer in mixers if getattr(mixer, "label_smoothing", 0)]
    if smoothing:  # Once, and whichever steps are chosen.
        batch = max(smoothing, key=attrgetter("label_smoothing")).smoothed(batch)
    for are_mixers, run in groupby(_resolved(nodes, streams.item(0)), mixes):
        stretch = tuple(run)
        batch = reduce(mix, stretch, batch) if are_mixers else through(batch, stretch)
    if batch.images is inputs.images:  # Nothing ran, and a result is never the caller's memory.
        batch = through(batch, ())
    return _finished(batch, head), batch.extras


def _types(images: Array | list[Array]) -> list[ImageType]:
    if isinstance(images, list):
        return list(map(type_of, images))
    return [type_of(images[0])] * len(images)


def _finished(batch: Batch, output: Output) -> Finished:
    images, samples, _, frame = batch

    def as_given(hwc: Array) -> Any:
        return contiguous(as_stored(hwc, frame.channels_first, len(frame.shape) == 2))

    results = list(map(as_given, images)) if isinstance(images, list) else as_given(images)
    if isinstance(results, list) and len({image.shape for image in results}) == 1:
        results = stacked(results)
    return Finished(output, results, samples and list(map(Sample.with_image, samples, results)))


def _common_kind(frames: Iterable[Frame]) -> Frame:
    """One of these frames, which differ at most in size and in having a channel axis."""
    listed = list(frames)
    flat = all(frame.no_channel_axis for frame in listed)
    kinds = {frame._replace(width=0, height=0, no_channel_axis=flat) for frame in listed}
    if len(kinds) > 1:
        found = " and ".join(sorted(f"{f.channels} channel(s) of {f.dtype}" for f in kinds))
        raise TransformError(
            f"Images that are mixed must be alike in channels, type and range; these have {found}. "
            "Begin with ToRGB or ToTensor."
        )
    return kinds.pop()


def _about(step: Mixer, method: Callable[..., Any], *arguments: object) -> Any:
    try:
        return method(*arguments)
    except TransformError as error:
        raise error.about(step) from None


def _resolved(nodes: Nodes, stream: int) -> Iterator[Node]:
    """A choice that holds a mixing step is made once, for the whole batch."""
    for node in nodes:
        if isinstance(node.step, Choice) and mixes(node):
            for index in node.step.choose(Draws(stream, node.salt)):
                yield from _resolved(node.children[index], stream)
        else:
            yield node
