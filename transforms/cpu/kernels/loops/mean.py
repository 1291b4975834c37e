"""A running mean of images, which stays exact where they agree."""

import numpy as np

from ....arrays import Array


def add_to_mean(mean: Array, weights: Array, image: Array, shares: Array) -> None:
    """`image` is already multiplied by the `shares` in which its pixels count."""
    height, width, channels = image.shape
    steps = np.empty(width, mean.dtype)
    for y in range(height):
        for x in range(width):
            weights[y, x] += shares[y, x]
            steps[x] = 1 / max(weights[y, x], 1e-6)
        for channel in range(channels):
            for x in range(width):
                value, expected = image[y, x, channel], mean[y, x, channel] * shares[y, x]
                # An infinite mean, as of masked logits, would turn into NaN by subtraction.
                change = value - expected if abs(expected) != np.inf else expected
                mean[y, x, channel] += change * steps[x]
