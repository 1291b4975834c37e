"""Mix each image of a batch with another."""

import numpy as np

from ....arrays import Array
from .simd import copy, pointer


def blend(images: Array, out: Array, partners: Array, weights: Array, half: float) -> None:
    """Rows are whole images, and contiguous. `half` rounds integer results."""
    for n in range(len(images)):
        # This copies nothing. It tells the compiler the stride, so that it can use vectors.
        own, other = np.ascontiguousarray(images[n]), np.ascontiguousarray(images[partners[n]])
        result = np.ascontiguousarray(out[n])
        kept, taken = weights[n, 0], weights[n, 1]
        if taken == 0:
            for i in range(len(result)):
                result[i] = own[i]
        else:
            for i in range(len(result)):
                result[i] = own[i] * kept + other[i] * taken + half


def patch(images: Array, out: Array, partners: Array, corners: Array) -> None:
    """Images are contiguous planes of rows of bytes, in which `corners` count too."""
    planes, rows, length = images.shape[1:]
    for n in range(len(images)):
        left, top, right, bottom = corners[n, 0], corners[n, 1], corners[n, 2], corners[n, 3]
        own, other, result = pointer(images[n]), pointer(images[partners[n]]), pointer(out[n])
        copy(own, result, planes * rows * length)
        for plane in range(planes):
            for row in range(top, bottom):
                start = (plane * rows + row) * length + left
                copy(other + start, result + start, right - left)
