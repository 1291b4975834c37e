"""Reorder the channels of contiguous three-channel pixels."""

from ....arrays import Array
from .simd import pointer


def reorder(image: Array, out: Array, first: int, second: int, third: int) -> None:
    source, target = pointer(image), pointer(out)
    for i in range(image.size // 3):
        a, b, c = source[3 * i], source[3 * i + 1], source[3 * i + 2]
        target[3 * i] = a if first == 0 else b if first == 1 else c
        target[3 * i + 1] = a if second == 0 else b if second == 1 else c
        target[3 * i + 2] = a if third == 0 else b if third == 1 else c
