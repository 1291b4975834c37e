"""Change the colour space of 8-bit pixels: a curve for each channel, a matrix, then one curve."""

import numpy as np

from ....arrays import Array
from .simd import pointer


def recolour(image: Array, shares: Array, encoding: Array) -> None:
    """`shares[c, level]` is what that level of channel c adds to the light of each new channel."""
    height, width, _ = image.shape
    red, encode, top = pointer(shares), pointer(encoding), np.int32(len(encoding) - 1)
    green, blue, pixel_step = red + 1024, red + 2048, image.strides[1]
    for y in range(height):
        pixel = pointer(image) + y * image.strides[0]
        for _ in range(width):
            r, g, b = red + 4 * pixel[0], green + 4 * pixel[1], blue + 4 * pixel[2]
            for c in range(3):
                light = (r[c] + g[c] + b[c]) >> 4
                pixel[c] = encode[0 if light < 0 else top if light > top else light]
            pixel = pixel + pixel_step
