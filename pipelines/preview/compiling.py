"""Compile ahead of time the kernels that a pipeline can need, by running it on blank images."""

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from ... import transforms as T
from ..images import encode_image, open_image
from ..images.colour import convert_to_srgb
from ..images.declared import adobe_rgb
from ..images.pixels import to_rgb, upright
from ..images.repacking import repack

_DRAWS, _BATCH = 384, 16
"""Enough draws to meet each operation of a policy, both first and last."""
_PHOTO, _ICON, _HUGE = (300, 400), (24, 32), (6144, 8192)
"""Heights and widths. Small images, and resizes that shrink a lot, have kernels of their own."""


def compile_kernels(pipe: T.Compose, shape: tuple[int, int, int], dtype: Any = np.uint8) -> None:
    """Fill the kernel cache for images of this dtype, with and without labels.

    They may be of any size, and be grey, RGB, RGBA or have the channels of `shape`.
    """
    pipe = _with_even_chances(pipe).replace(seed=0)
    # A photo is quicker than a large input, but some pipelines take one size only.
    size = _PHOTO if _run(pipe, np.zeros((*_PHOTO, shape[2]), dtype), _BATCH) else shape[:2]
    for channels in {shape[2], 1, 3, 4}:
        _run(pipe, np.zeros((*size, channels), dtype), _DRAWS)
        _run(pipe, np.zeros((*_ICON, channels), dtype), _DRAWS // 4)
        if _shrinks(pipe, huge := (*_HUGE, channels), dtype):
            _run(pipe, np.zeros(huge, dtype), 8)
    _run(pipe, np.zeros(shape, dtype), 1)
    for sample in _labelled(size, shape[2], dtype):
        _run(pipe, sample, _DRAWS // 8)
    _read_files()


def _read_files() -> None:
    """Turning upright, applying a profile and re-packing a JPEG have kernels too."""
    for channels in 1, 3, 4:
        upright(np.zeros((*_ICON, channels), np.uint8), 6)
    to_rgb(np.zeros((*_ICON, 1), np.uint8))
    image = np.zeros((*_ICON, 3), np.uint8)
    convert_to_srgb(image, adobe_rgb())
    source = open_image(encode_image(image, "jpeg"))
    repack(source, "rgb", source.decode("rgb"))


def _with_even_chances(value: Any) -> Any:
    """The same steps, with every rare branch made a common one."""
    if isinstance(value, dict):
        return {name: _with_even_chances(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_with_even_chances, value))
    if not isinstance(value, T.Transform):
        return value
    changes = _with_even_chances(value.arguments())
    if isinstance(chance := changes.get("p"), float) and 0 < chance < 1:
        changes["p"] = 0.5
    if isinstance(value, T.OneOf) and value.weights:
        changes["weights"] = [float(weight > 0) for weight in value.weights]
    return value if changes == value.arguments() else value.replace(**changes)


def _run(pipe: T.Compose, item: Any, draws: int) -> bool:
    """Whether the pipeline takes such input. What it refuses needs no kernel."""
    batch = _BATCH if np.size(getattr(item, "image", item)) < 1 << 22 else 1
    labels = [np.arange(batch) % 2] if pipe.mixes and isinstance(item, np.ndarray) else []
    with suppress(Exception):  # A user's step may refuse with any error.
        for epoch in range(max(draws // batch, 1) if pipe.is_random else 1):
            pipe([item] * batch, *labels, key=range(batch), epoch=epoch)
        return True
    return False


def _shrinks(pipe: T.Compose, shape: tuple[int, int, int], dtype: Any) -> bool:
    with suppress(Exception):
        plan = pipe.plan_batch([shape], dtype, key=[0])
        return plan.complete and 100 * prod(plan.record(0).output_shape) < prod(shape)
    return False


def _labelled(size: tuple[int, int], channels: int, dtype: Any) -> list[T.Sample]:
    """One Sample for each kind of label, since a pipeline may refuse some kinds."""
    image, (height, width) = np.zeros((*size, channels), dtype), size
    corners = np.array([[1, 1], [3, 1], [3, 3], [1, 3]]) * (width / 4, height / 4)
    objects: dict[str, Any] = {"boxes": corners[::2].reshape(1, 4), "labels": [0]}
    kinds: list[dict[str, Any]] = [
        objects,
        objects | {"keypoints": corners[None], "polygons": [[corners]]},
        objects | {"instance_masks": np.ones((1, *size), bool)},
        *({"mask": np.zeros(size, ids), "mask_fill": 0} for ids in ("u1", "u2", "i4", "i8")),
    ]
    return [T.Sample(image, **kind) for kind in kinds]
