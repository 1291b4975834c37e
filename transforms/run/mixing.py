"""Run a pipeline that has steps across samples: the steps between them go sample by sample."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base import Choice, Mixer
from ..draw.generator import Draws
from ..errors import TransformError
from ..kernels.arrays import Array
from ..labels import Sample
from ..plan.plan import Plan, named
from .carrier import Carrier
from .inputs import Inputs, as_image
from .outputs import shown
from .walk import MIXER, Node, all_nodes, walk

if TYPE_CHECKING:
    from .engine import Engine


def _resolved(nodes: Sequence[Node], stream: int) -> Iterator[Node]:
    """A choice that holds a mixing step is made once, for the whole batch."""
    for node in nodes:
        if isinstance(node.step, Choice) and any(n.kind == MIXER for n in all_nodes([node])):
            for index in node.step.choose(Draws(stream, node.salt)):
                yield from _resolved(node.children[index], stream)
        else:
            yield node


def mixed_batch(
    engine: "Engine", inputs: Inputs, streams: Array, extras: tuple[Any, ...]
) -> tuple[list[Any], tuple[Any, ...]]:
    """Each sample's result, and the extra arguments as the mixing steps leave them."""
    planner, images, numbers = engine.planner, list(inputs.images), streams.tolist()
    if not images:
        return [], extras
    given = inputs.samples or [Sample(image) for image in images]
    samples = [sample.with_image(image) for sample, image in zip(given, images, strict=True)]
    frames = [planner.root(i.shape, i.dtype, inputs.channels_first).frame for i in images]

    def carry_all(nodes: Sequence[Node]) -> None:
        def carry(index: int) -> None:
            sample = samples[index]
            root = Plan(frames[index].sized(*sample.image.shape[1::-1]), planner.fuse)
            carrier = Carrier(sample.image, sample, False)
            plan = walk(nodes, root, numbers[index], numbers[0], 0, carrier)
            result: Any = carrier.finish(plan)
            image, _ = as_image(result.image, plan.frame.channels_first)
            samples[index], frames[index] = result.with_image(image), plan.frame

        size = 0 if planner.sees_data else 4 * sum(image.nbytes for image in images)
        engine.spread(carry, range(len(samples)), size)

    for mixes, run in groupby(_resolved(planner.nodes, numbers[0]), lambda n: n.kind == MIXER):
        if not mixes:
            carry_all(list(run))
        for node in run if mixes else ():
            assert isinstance(node.step, Mixer)
            draws = [Draws(numbers[0] if node.shared else n, node.salt) for n in numbers]
            try:
                samples[:], extras = node.step.mix(samples, extras, frames[0], draws)
            except TransformError as error:
                raise named(node.step, error) from None
    results = []
    for index, (sample, frame) in enumerate(zip(samples, frames, strict=True)):
        image = sample.image.transpose(2, 0, 1) if frame.channels_first else sample.image
        image = image.reshape(shown(image.shape, frame, bool(inputs.flat and inputs.flat[index])))
        # A step may hand a sample back as it came.
        image = np.array(image, order="C", copy=sample.image is images[index] or None)
        results.append(sample.with_image(image) if inputs.samples else image)
    return results, extras
