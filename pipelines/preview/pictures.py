"""An image of any dtype and channels as a picture to look at."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ... import transforms as T
from ...transforms import support

Range = tuple[float, float]
"""The values that show as black and as white."""
UNIT: Range = (0, 1)


def picture_of(image: NDArray[Any], size: int | None, levels: Range | None = None) -> Image.Image:
    """An RGB picture of an HW or HWC image, whose long side is `size`. Alpha shows as chequers."""
    image = np.atleast_3d(image)
    shown = {1: [0, 0, 0], 2: [0, 0, 0, 1], 4: [0, 1, 2, 3]}.get(image.shape[2], [0, 1, 2])
    image = image[..., shown]
    if image.dtype != np.uint8:
        low, high = (0, 65535) if image.dtype == np.uint16 else levels or range_of([image])
        image = np.rint((_finite(image) - low) * (255 / ((high - low) or 1))).clip(0, 255)
    picture = Image.fromarray(image.astype(np.uint8, order="C"))
    if size is not None:
        picture = _scaled(picture, size)
    if picture.mode == "RGBA":
        picture = Image.alpha_composite(_chequers(picture.size), picture).convert("RGB")
    return picture


def range_of(images: Iterable[NDArray[Any]]) -> Range:
    """One range for all those images whose dtype does not say what white is."""
    values = (_finite(each) for each in images if each.dtype not in (np.uint8, np.uint16))
    ends = [float(end) for each in values for end in (each.min(), each.max())]
    low, high = min(ends, default=0), max(ends, default=1)
    # Floats are not clipped, so some overshoot of 0..1 is ordinary.
    return UNIT if low > -0.5 and high < 2 else (low, high)


def steps_that_ran(pipe: T.Compose, record: T.Record | None = None) -> list[Any]:
    """Without a record, each step counts once, since branches of views often end alike."""
    if record:
        return [each.step for each in record.trace()]
    steps = list(support.nested_steps(pipe))
    return [step for number, step in enumerate(steps) if step not in steps[:number]]


def puts_channels_first(steps: list[Any]) -> bool:
    return any(isinstance(step, T.ToTensor | T.ChannelsFirst) for step in steps)


def puts_white_at_one(steps: list[Any]) -> bool:
    return any(isinstance(step, T.ToTensor | T.ToFloat) for step in steps)


def unnormalised(image: NDArray[Any], steps: list[Any], alpha: bool) -> NDArray[Any]:
    """An HWC result with each `Normalize` among the steps undone."""
    for step in reversed(steps):
        if isinstance(step, T.Normalize) and image.dtype.kind == "f":
            image = np.atleast_3d(image).astype(np.float32)
            given = max(np.size(step.mean), np.size(step.std))
            colours = image[..., : given if given > 1 else image.shape[2] - alpha]
            colours[...] = colours * step.std + step.mean
    return image


def _finite(image: NDArray[Any]) -> NDArray[np.float32]:
    return np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)


def _scaled(picture: Image.Image, size: int) -> Image.Image:
    scale = size / max(picture.size)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    # A tiny image is shown as the pixels that a model gets.
    method = Image.Resampling.NEAREST if scale >= 3 else Image.Resampling.LANCZOS
    return picture.resize((width, height), method, reducing_gap=3)


def _chequers(size: tuple[int, int]) -> Image.Image:
    rows, columns = np.indices(size[::-1]) // 8
    greys = np.where((rows + columns) % 2, 150, 200).astype(np.uint8)
    return Image.fromarray(greys).convert("RGBA")
