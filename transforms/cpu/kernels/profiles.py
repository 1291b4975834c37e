"""Colour profiles that consist of curves and a matrix, on 8-bit images."""

import numpy as np

from ...arrays import UINT8, Array
from .compiling import loop


def light_shares(curves: Array, matrix: Array) -> Array:
    """Multiply a matrix into (256, 3) curves of linear light, so that `recolour` only adds."""
    shares = np.zeros((3, 256, 4), np.int32)
    # Four more bits than the encoding's 16 keep the sum's rounding small. The 8 rounds it.
    shares[..., :3] = np.rint(
        (curves.T[..., None] * matrix.T[:, None]).clip(-600, 600) * 65535 * 16
    )
    shares[0] += 8
    return shares


def recolour(image: Array, shares: Array, encoding: Array) -> None:
    """Convert the first three channels in place. `encoding` has a byte for 65,536 levels of light.

    The channels of a pixel lie side by side.
    """
    loop("profiles.recolour", (UINT8, 3), (shares.dtype, 3), (UINT8, 1))(image, shares, encoding)
