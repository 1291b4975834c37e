"""How pixels pass between the images of a batch. Each value has an entry for every image."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..arrays import Array


class Blend(NamedTuple):
    partners: Array
    shares: Array


class Patch(NamedTuple):
    """A rectangle from the partner, by its left, top, right and bottom."""

    partners: Array
    corners: Array


class Placement(NamedTuple):
    """An image of the batch, with its corner at (x, y)."""

    sample: int
    x: int
    y: int


class Collage(NamedTuple):
    width: int
    height: int
    layouts: list[list[Placement]]
    fills: Sequence[tuple[float, ...] | float]


class Overlay(NamedTuple):
    """A partner's pixels where an HW region is true, or None for an image that is left alone."""

    pastes: list[tuple[Placement, Array] | None]


Mix: TypeAlias = Blend | Patch | Collage | Overlay
