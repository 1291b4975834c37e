"""Look through values."""

from ....arrays import Array
from .simd import pointer


def exceeds(images: Array, step: int, limit: float) -> bool:
    """Whether any value in every `step`-th row of each image is over `limit`. Rows are unbroken."""
    count, height, width, channels = images.shape
    length, size = width * channels, images.itemsize
    if step == 1 and images.strides[1] == length * size:
        height, length = 1, height * length
    for n in range(count):
        for y in range(0, height, step):
            row = pointer(images) + (n * images.strides[0] + y * images.strides[1]) // size
            over = False
            for x in range(length):
                over |= row[x] > limit
            if over:
                return True
    return False
