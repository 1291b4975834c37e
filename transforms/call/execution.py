"""Run a batch's plans on the pixels, and then on the labels."""

from collections.abc import Callable, Sequence
from typing import Any

from ..arrays import Array
from ..cpu import executor
from ..errors import TransformError
from ..labels.follow import follow
from ..plan.schedule import Output
from .inputs import Inputs
from .outputs import Finished, direct_target


class Fetched(Sequence[Array]):
    """Asks a sequence for each image or Sample only when its turn comes, and keeps no pixels."""

    def __init__(self, source: Any, checked: Callable[[Any, int], Inputs]) -> None:
        self._source, self._checked = source, checked
        self.samples: list[Any] = [None] * len(source)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> Any:
        try:
            inputs = self._checked([self._source[index]], index)
        except TransformError as error:
            raise error.in_sample(index) from None
        self.samples[index] = inputs.samples and inputs.samples[0].with_image(None)
        return inputs.images[0]


def execute(
    outputs: list[Output], inputs: Inputs, threads: int | None, out: Any = None
) -> list[Finished]:
    images, samples = inputs.images, inputs.samples
    into = [direct_target(out, each, inputs.single, images) for each in outputs if out is not None]
    results = executor.run(outputs, images, threads, into)
    if isinstance(images, Fetched) and any(images.samples) and not all(samples := images.samples):
        raise TransformError("Some of these images are Samples and some are not. Keep them apart.")
    return [
        Finished(output, result, samples and follow(samples, output, result, threads))
        for output, result in zip(outputs, results, strict=True)
    ]
