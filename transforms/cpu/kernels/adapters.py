"""Widen what an image function takes. Each is `function(image, out, *arguments)` on HWC arrays."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...arrays import Array, working_type
from .channels import pick_channels
from .layouts import rounded
from .memory import empty
from .shade import NO_PROGRAM, shade

ImageFunction: TypeAlias = Callable[..., object]

MOST_CHANNELS = 128
"""OpenCV, which finds medians, takes no more."""


def in_floats(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Compute in a float type, for a number type that `function` does not take."""
    values = image.astype(working_type(image.dtype))
    result = np.empty_like(values)
    function(values, result, *arguments)
    out[...] = rounded(result, out.dtype)


def capped(
    image: Array, out: Array, white: int, function: ImageFunction, *arguments: object
) -> None:
    """Saturate at a white that lies below the largest value of the type."""
    function(image, out, *arguments)
    np.minimum(out, white, out=out)


def on_colours(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Keep the last channel, which is alpha, from `function`."""
    last = image.shape[2] - 1
    colours, result = empty((2, *image.shape[:2], last), image.dtype)
    pick_channels(image, colours, range(last))
    function(colours, result, *arguments)
    pick_channels(result, out, [*range(last), 2 * last], image)


def by_channel(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Give `function` one channel at a time."""
    planes, results = empty((2, image.shape[2], *image.shape[:2], 1), image.dtype)
    shade(image[None], planes.swapaxes(0, 3), NO_PROGRAM)
    for plane, result in zip(planes, results, strict=True):
        function(plane, result, *arguments)
    shade(results.swapaxes(0, 3), out[None], NO_PROGRAM)
