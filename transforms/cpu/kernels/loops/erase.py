"""Paint scattered pixels and boxes."""

import math

import numpy as np

from ....arrays import Array
from .noise import random_bits, random_unit
from .simd import as_bytes, copy, pointer


def speckle(image: Array, values: Array, seed: int, amount: float, salt: float) -> None:
    """Set pixels to `values[0]` or `values[1]`, by drawing the gap to the next one."""
    height, width, channels = image.shape
    pace, place, counter = 1 / math.log1p(-amount), -1.0, 0
    while True:
        bits = random_bits(seed, counter)
        place += 1 + np.floor(math.log((np.uint32(bits) + 0.5) / 2**32) * pace)
        if not place < height * width:
            return
        value = values[1 if np.uint32(bits >> np.uint64(32)) < salt * 2**32 else 0]
        y = int((place + 0.5) / width)
        for c in range(channels):
            image[y, int(place) - y * width, c] = value
        counter += 1


def scatter(boxes: Array, width: int, height: int, shares: Array, seed: int) -> None:
    """Place boxes anywhere in an image, with each side between two `shares` of its own."""
    for n in range(len(boxes)):
        for axis in range(2):
            length, counter = height if axis else width, 4 * n + 2 * axis
            low, high = shares[2 * axis], shares[2 * axis + 1]
            side = max(1, int(length * (low + (high - low) * random_unit(seed, counter)) + 0.5))
            start = int(random_unit(seed, counter + 1) * (length - side + 1))
            boxes[n, axis], boxes[n, 2 + axis] = start, start + side


def fill_boxes(image: Array, boxes: Array, pixel: Array) -> None:
    """Paint each (left, top, right, bottom), cut to the image, which may have any strides."""
    height, width, channels = image.shape
    size = image.itemsize
    down, across, deep = (
        image.strides[0] // size,
        image.strides[1] // size,
        image.strides[2] // size,
    )
    for n in range(len(boxes)):
        left, top = max(boxes[n, 0], 0), max(boxes[n, 1], 0)
        wide, high = min(boxes[n, 2], width) - left, min(boxes[n, 3], height) - top
        corner = pointer(image) + (top * down + left * across)
        is_packed = across == channels and (deep == 1 or channels == 1)
        for y in range(high if wide > 0 else 0):
            if y and is_packed:
                copy(as_bytes(corner), as_bytes(corner + y * down), wide * channels * size)
                continue
            for c in range(channels):
                row, value = corner + (y * down + c * deep), pixel[c]
                if across == 1:
                    for x in range(wide):
                        row[x] = value
                else:
                    for x in range(wide):
                        row[x * across] = value
