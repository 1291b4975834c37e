"""Widen what an image function takes. Each is `function(image, out, *arguments)` on HWC arrays."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .arrays import Array, rounded, working_type

ImageFunction: TypeAlias = Callable[..., object]

MOST_CHANNELS = 128
"""OpenCV's limit."""


def in_floats(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Compute in a float type, for a number type that `function` does not take."""
    values = image.astype(working_type(image.dtype))
    result = np.empty_like(values)
    function(values, result, *arguments)
    out[...] = rounded(result, out.dtype)


def on_colours(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Keep the last channel, which is alpha, from `function`."""
    colours = np.ascontiguousarray(image[..., :-1])
    result = np.empty_like(colours)
    function(colours, result, *arguments)
    out[..., :-1], out[..., -1] = result, image[..., -1]


def by_channel(image: Array, out: Array, function: ImageFunction, *arguments: object) -> None:
    """Give `function` one channel at a time."""
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))[..., None]
    results = np.empty_like(planes)
    for plane, result in zip(planes, results, strict=True):
        function(plane, result, *arguments)
    out[...] = results[..., 0].transpose(1, 2, 0)
