"""Blend each image of a batch with another."""

import numpy as np

from ..arrays import Array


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
