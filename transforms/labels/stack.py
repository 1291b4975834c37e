"""A batch with its labels, as the steps across samples see it."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import TransformError
from ..kernels.arrays import Array
from ..kernels.memory import empty
from ..plan.frame import Frame
from .sample import Sample


class Stack(NamedTuple):
    images: Any
    """An NHWC array or a list of HWC arrays, with any strides."""
    samples: list[Sample] | None
    """The labels of each image. A sample's own `image` is out of date."""
    extras: tuple[Any, ...]
    frame: Frame
    """What holds for every image, apart from its size."""

    def labelled(self) -> list[Sample]:
        """Each image as a `Sample`, even if it came bare."""
        if self.samples is None:
            return [Sample(image) for image in self.images]
        return [s.with_image(image) for s, image in zip(self.samples, self.images, strict=True)]

    def blank(self, width: int, height: int) -> Array:
        """New memory for the batch at this size, as an NHWC view of the layout that is due."""
        frame = self.frame.sized(width, height)
        stored = empty((len(self.images), *frame.shape), frame.dtype)
        return stored.transpose(0, 2, 3, 1) if frame.channels_first else stored

    def stacked(self) -> Array:
        """The images in one block like `blank`, which must not be written to."""
        shapes = {image.shape for image in self.images} if isinstance(self.images, list) else ()
        if len(shapes) > 1:
            first, second, *_ = sorted(shapes)
            raise TransformError(
                f"it needs images of one size, not {first} and {second}. "
                "Put a step that fixes the size before it."
            )
        if not shapes and as_stored(self.images, self.frame).flags.c_contiguous:
            return np.asarray(self.images)
        images = self.blank(*self.images[0].shape[1::-1])
        for target, image in zip(images, self.images, strict=True):
            target[...] = image
        return images


def as_stored(images: Array, frame: Frame) -> Array:
    """HWC or NHWC views in the layout that the caller gets."""
    return images.swapaxes(-1, -2).swapaxes(-2, -3) if frame.channels_first else images
