"""A kernel works out its parameters on the host, and hands back a call to be made on the device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ..arrays import Array, DType


class Call(NamedTuple):
    """Stands for `function(images, *arguments)`. Arrays among those reach it as tensors."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()

    def __call__(self, *first: Any) -> Any:
        return self.function(*first, *self.arguments)


class Rows(NamedTuple):
    """The images that a kernel takes together, as the host knows them.

    Where their sizes differ, each lies in the top left corner of one padded tensor.
    """

    numbers: Array
    """A row of parameters for each result."""
    sizes: Array
    """The width and height that each result is made from."""
    new_sizes: Array
    which: Array
    """For a kernel that `gathers`, the image that each result is made from."""
    canvas: tuple[int, int]
    """The width and height of the tensor that holds the images."""
    dtype: DType
    """What the result holds."""

    @property
    def new_canvas(self) -> tuple[int, int]:
        width, height = self.new_sizes.max(axis=0).tolist()
        return width, height

    def per_image(self, values: Array) -> Array:
        """A value for each image, or for each of its channels, in a shape that broadcasts."""
        return values.astype(self.dtype).reshape(len(values), -1, 1, 1)


@dataclass(frozen=True, eq=False)
class Kernel:
    """`prepare(rows, *settings)` gives the call. Its result never shares memory with its input."""

    prepare: Callable[..., Call]
    computes: bool = True
    """Whether its result holds floats. Otherwise it keeps values exactly as they are."""
    gathers: bool = False
    """Whether it picks its images by `rows.which`, and converts them, for itself."""
    takes_padding: bool = False
    """Whether images of different sizes may go together."""
    takes_objects: bool = False
    """Whether its rows hold more than numbers."""


def by_columns(function: Callable[..., Tensor], takes_padding: bool = True) -> Kernel:
    """The kernel that calls `function(images, *parameters, *settings)`."""

    def prepare(rows: Rows, *settings: object) -> Call:
        return Call(function, (*map(rows.per_image, rows.numbers.T), *settings))

    return Kernel(prepare, takes_padding=takes_padding)


def as_pixel(fill: tuple[float, ...] | None) -> Array:
    """A fill, or zeros, in a shape that broadcasts."""
    return np.array(fill or (0,)).reshape(-1, 1, 1)
