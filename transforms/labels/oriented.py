"""Oriented boxes: rows of four corners, which are fitted again so that they stay rectangles."""

import numpy as np

from ..arrays import Array


def crosses_itself(boxes: Array) -> Array:
    """Whether each box's corners are out of order, so that it turns twice each way."""
    points = boxes.reshape(-1, 4, 2)
    edges = np.roll(points, -1, axis=1) - points
    turns = (_normal(edges) * np.roll(edges, -1, axis=1)).sum(axis=2)
    return np.asarray(((turns > 0).sum(axis=1) == 2) & ((turns < 0).sum(axis=1) == 2))


def moved(source: Array, mapped: Array, points: Array, ends: Array, whole: Array) -> Array:
    """The boxes whose corners were `mapped`. Outline i, up to `ends[i]`, is what shows of box i.

    A box that is `whole` and has kept its shape keeps its corners, even past the picture's edge.
    """
    owners = np.arange(len(ends)).repeat(np.diff(ends, prepend=0))
    corners = mapped.reshape(-1, 4, 2)
    cut = ~whole[owners]
    points = np.concatenate([points[cut], corners[whole].reshape(-1, 2)])
    fitted = _fitted(corners, points, np.append(owners[cut], np.flatnonzero(whole).repeat(4)))
    similar = np.isclose(_proportions(source), _proportions(mapped), atol=1e-9).all(axis=1)
    return np.where((whole & similar)[:, None], mapped, fitted)


def around(box: Array, points: Array) -> Array:
    """The smallest rectangle around (P, 2) points that lies as `box` does."""
    result: Array = _fitted(box.reshape(1, 4, 2), points, np.zeros(len(points), int))[0]
    return result


def _fitted(corners: Array, points: Array, owners: Array) -> Array:
    """Rectangles along each box's longer sides, around its points, with corners in its order."""
    a, b, c, d = corners.astype(float).transpose(1, 0, 2)
    sides = np.stack([b - a + c - d, d - a + c - b], axis=1)
    rows, longer = np.arange(len(sides)), np.hypot(*sides.T).argmax(axis=0)
    angles = np.arctan2(*sides[rows, longer].T[::-1])
    along = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    across = _normal(along)
    across[(across * sides[rows, 1 - longer]).sum(axis=1) < 0] *= -1
    axes = np.empty_like(sides)
    axes[rows, longer], axes[rows, 1 - longer] = along, across
    places = np.einsum("pij,pj->pi", axes[owners], points)
    low, high = np.full((2, len(sides), 2), np.nan)
    np.fmin.at(low, owners, places)
    np.fmax.at(high, owners, places)
    extremes = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], high[:, None], low[:, None])
    return np.asarray(extremes @ axes).reshape(-1, 8)


def _normal(vectors: Array) -> Array:
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def _proportions(boxes: Array) -> Array:
    """The distances between each box's corners, as shares of their sum."""
    points = boxes.reshape(-1, 4, 2).astype(float)
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=3).reshape(-1, 16)
    return np.asarray(distances / (distances.sum(axis=1, keepdims=True) + 1e-300))
