"""Pixels are worked on where they are: arrays by the CPU's executor, and tensors by torch's.

Only a tensor leads to torch's, so torch is never imported for a caller who has not done so.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from .arrays import Array, is_tensor
from .cpu import executor as cpu
from .cpu import mixing as cpu_mixing
from .cpu.kernels import scan
from .cpu.kernels.memory import empty
from .plan.effects import Effect
from .plan.mixes import Mix
from .plan.plan import Plan
from .plan.schedule import Output


def device_of(images: Any) -> Any:
    """The torch device of a tensor or a list of them. None for arrays."""
    first = images[0] if type(images) is list and images else images
    return first.device if is_tensor(first) else None


def run(
    outputs: Sequence[Output], images: Any, threads: int | None, into: Sequence[Array | None] = ()
) -> list[Any]:
    """The results of each output, stacked if all are alike."""
    if device_of(images) is None:
        return cpu.run(outputs, images, threads, into)
    from .torch import executor

    return executor.run(outputs, images)


def run_one(plan: Plan, image: Any) -> Any:
    """The result of a plan for one HWC image."""
    if not is_tensor(image):
        return cpu.run_one(plan, image)
    return run([Output.of(plan)], image[None], 1)[0][0]


def mixed(mix: Mix, images: Any, channels_first: bool, scale: int = 1) -> Any:
    """HWC views of new images. `scale` is their size over that of the ones that `mix` is for."""
    if device_of(images) is None:
        return cpu_mixing.mixed(mix, images, channels_first, scale)
    from .torch import mixing

    return mixing.mixed(mix, images, scale)


def empty_like(like: Any, shape: tuple[int, ...]) -> Any:
    """Memory of another shape, with the type and on the device of an array or a tensor."""
    return like.new_empty(shape) if is_tensor(like) else empty(shape, like.dtype)


def plainly_exceeds_one(images: Any) -> bool:
    """Whether NHWC floats cannot be meant as 0..1. This waits for a device."""
    if not is_tensor(images):
        return scan.plainly_exceeds_one(images)
    from .torch.transfer import has_values

    return has_values(images) and bool((images > scan.PLAINLY_MORE).any())


def to_device(value: Any, device: Any) -> Any:
    """The same tuples, lists and dicts, with their arrays and tensors on a torch device."""
    from .torch.transfer import uploaded

    return uploaded(value, device)


def require_torch_kernels(effects: Iterable[tuple[object, Effect]]) -> None:
    """Refuse the first of these steps whose effect only the CPU can carry out."""
    from .torch.lowering import has_kernel, refusal

    for step, effect in effects:
        if not has_kernel(effect):
            raise refusal(step)
