"""What is checked of the images and labels themselves, before a plan runs on them."""

from typing import Any

from ..arrays import Array, is_array
from ..errors import TransformError, WhiteError
from ..executors import device_of, plainly_exceeds_one, require_torch_kernels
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
    if device := device_of(images):
        require_torch_kernels(planner.effects(planner.tree.nodes))
    if any(dtype.kind == "f" for _, dtype in inputs.types):
        # Looking at the values makes the host wait for a device, so there it is done only once.
        kinds = {frame.kind for frame in planned.frames} if device and device.type != "cpu" else ()
        if kinds and planner.whites_seen.issuperset(kinds):
            return
        batches: Any = [images] if is_array(images) else [image[None] for image in images]
        for sample, (batch, number) in enumerate(zip(batches, which, strict=False)):
            check_white(planner.white_error(planned.frames[number]), batch, sample)
        planner.whites_seen.update(kinds)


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
