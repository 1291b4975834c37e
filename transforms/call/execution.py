"""Run a batch's plans on the pixels, and then on the labels."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy import ndarray

from .. import executors
from ..arrays import UINT8, Array
from ..errors import TransformError
from ..labels.follow import follow
from ..plan.schedule import Output, Sources
from .inputs import Inputs
from .outputs import Finished, direct_target


class Fetched(Sequence[Array]):
    """Asks a sequence for each image or Sample only when its turn comes, and keeps no pixels."""

    def __init__(
        self, source: Any, checked: Callable[[Any, int], Inputs], planned: Sources
    ) -> None:
        self._source, self._checked = source, checked
        # Bytes of the planned shape need no other check, and most decoded files are such.
        shapes = [
            frame.dtype == UINT8
            and not frame.channels_first
            and (*frame.size[::-1], frame.channels)
            for frame in planned.frames
        ]
        self._plain_shapes = [shapes[number] for number in planned.which]
        self.samples: list[Any] = [None] * len(source)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> Any:
        try:
            given = self._source[index]
            is_bytes = type(given) is ndarray and given.dtype is UINT8
            if is_bytes and given.shape == self._plain_shapes[index]:
                return given
            inputs = self._checked([given], index)
        except TransformError as error:
            raise error.in_sample(index) from None
        self.samples[index] = inputs.samples and inputs.samples[0].with_image(None)
        return inputs.images[0]


def execute(
    outputs: list[Output], inputs: Inputs, threads: int | None, out: Any = None
) -> list[Finished]:
    images, samples = inputs.images, inputs.samples
    device = executors.device_of(images)
    is_direct = out is not None and not device
    into = [direct_target(out, each, inputs.single, images) for each in outputs if is_direct]
    if inputs.split and not device:
        results = inputs.split(outputs, images, threads)
    else:
        results = executors.run(outputs, images, threads, into)
    if isinstance(images, Fetched) and any(images.samples) and not all(samples := images.samples):
        raise TransformError("Some of these images are Samples and some are not. Keep them apart.")
    device = None if inputs.split else device  # A split call leaves all labels on the host.
    return [
        Finished(output, result, samples and follow(samples, output, result, threads, device))
        for output, result in zip(outputs, results, strict=True)
    ]
