"""What is checked of the images and labels themselves, before a plan runs on them."""

import numpy as np

from ..arrays import Array
from ..cpu.kernels.scan import plainly_exceeds_one
from ..errors import TransformError, WhiteError
from ..labels.sample import Sample
from ..plan.effects import geometry_of
from ..plan.planner import Planner
from ..plan.schedule import Sources
from .inputs import Inputs


def check_inputs(planner: Planner, inputs: Inputs, planned: Sources, reduction: int = 1) -> None:
    images, which = inputs.images, planned.which
    if inputs.which is not which:
        _require_planned(inputs, planned, reduction)
    check_labels(planner, inputs.samples)
    if any(dtype.kind == "f" for _, dtype in inputs.types):
        batches = [images] if isinstance(images, np.ndarray) else [image[None] for image in images]
        for sample, (batch, number) in enumerate(zip(batches, which, strict=False)):
            check_white(planner.white_error(planned.frames[number]), batch, sample)


def check_white(error: str, images: Array, sample: int = 0) -> None:
    """Refuse NHWC floats that go well past the white that a step would assume."""
    if error and plainly_exceeds_one(images):
        raise WhiteError(error).in_sample(sample)


def check_labels(planner: Planner, samples: list[Sample] | None) -> None:
    """Refuse a step that labels cannot follow, however rarely it runs."""
    if planner.scrambling and any(sample.has_geometry for sample in samples or ()):
        geometry_of(list(planner.scrambling.values()))


def _require_planned(inputs: Inputs, planned: Sources, reduction: int) -> None:
    pairs = list(zip(inputs.which, planned.which, strict=True))
    for given, wanted in set(pairs):
        (shape, dtype), frame = inputs.types[given], planned.frames[wanted]
        expected = -(-frame.height // reduction), -(-frame.width // reduction), frame.channels
        if ((*shape, 1)[:3], dtype) != (expected, frame.dtype):
            raise TransformError(
                f"The plan is for {frame.dtype} {expected}, but the image is {dtype} {shape}."
            ).in_sample(pairs.index((given, wanted)))
