"""Flow vectors turn and scale with the picture: each still leads to where its pixel went."""

from functools import reduce

import numpy as np

from ..arrays import Array
from ..plan import matrices
from ..plan.effects import Displace, Geometric, Geometry, PlacedEffect
from .border_copies import field_of
from .point_map import PointMap, forwards, pixel_centres


def turned(flow: Array, geometry: Geometry) -> Array:
    """(H, W, 2) vectors that have been moved to their pixels, in the result's axes and units."""
    if not any(isinstance(p.effect, Displace) or p.effect.border == "reflect" for p in geometry):
        whole = reduce(matrices.product, map(forwards, reversed(geometry)), matrices.IDENTITY)
        a, b, _, d, e, _, g, h, i = whole
        if g == h == 0:
            return np.asarray(flow @ (np.array([[a, d], [b, e]]) / i), flow.dtype)
    # The map differs from place to place, so each pixel is traced back to where its vector starts.
    places, starts = pixel_centres(geometry[-1].after).reshape(-1, 2), []
    for placed in reversed(geometry):
        start = _shown_at(places, placed)
        places, signs = _inside(start, placed)
        starts.append((placed, start, signs))
    vectors = flow.reshape(-1, 2)
    for placed, start, signs in reversed(starts):
        point_map = PointMap([placed], placed.before)
        vectors = point_map.points(start + vectors * signs)[0] - point_map.points(start)[0]
    # A vector of 0, as in the fill, stays 0 even where the map has no inverse.
    is_still = (flow == 0).all(axis=2, keepdims=True)
    return np.where(is_still, flow, vectors.reshape(flow.shape)).astype(flow.dtype)


def _shown_at(places: Array, placed: PlacedEffect[Geometric]) -> Array:
    """The input positions that these output positions show, before any border applies."""
    if not isinstance(placed.effect, Displace):
        matrix = placed.effect.matrix_from(placed.before)
        return np.stack(matrices.mapped(matrix, *places.T), axis=1)
    pixels = np.nan_to_num(places).clip(0, np.subtract(placed.after.size, 1)).astype(int)
    shown = np.stack([axis[pixels[:, 1], pixels[:, 0]] for axis in field_of(placed)], axis=1)
    return np.asarray(places + (shown - pixels))


def _inside(places: Array, placed: PlacedEffect[Geometric]) -> tuple[Array, Array | int]:
    """The positions that the border repeats there, and -1 on the axes that it mirrors."""
    size = np.array(placed.before.size)
    if placed.effect.border != "reflect":
        return places % size if placed.effect.border == "wrap" else places.clip(0, size), 1
    period = np.maximum(2 * size - 2, 1)
    phase = (places - 0.5) % period
    # The edge pixels themselves are not repeated, so they are not mirrored either.
    mirrored = (phase > size - 0.5) & (phase < period - 0.5)
    return 0.5 + np.minimum(phase, period - phase), 1 - 2 * mirrored
