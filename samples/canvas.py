"""A supersampled canvas that remembers which object painted each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw

Field = NDArray[np.floating]
Region = NDArray[np.bool_]

SUPERSAMPLING = 3


def rgb(colour: str) -> Field:
    return np.array(ImageColor.getrgb(colour), np.float32) / 255


def ramp(t: Field, colours: str) -> Field:
    """Colours spread evenly over t = 0..1."""
    stops = np.array([rgb(colour) for colour in colours.split()])
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(t, places, channel) for channel in stops.T], axis=-1)


def shade(paint: Field, light: Field) -> Field:
    return paint * light[..., None]


def noise(x: ArrayLike, y: ArrayLike, seed: int, octaves: int = 4) -> Field:
    """Fractal value noise, roughly within -1..1, with features about one unit wide."""
    lattice = np.random.RandomState(seed).uniform(-1, 1, (257, 257)).astype(np.float32)
    lattice[-1], lattice[:, -1] = lattice[0], lattice[:, 0]
    total = np.zeros((), np.float32)
    for octave in range(octaves):
        (i, u), (j, v) = (np.divmod(np.multiply(t, 2**octave) + 17 * octave, 1) for t in (x, y))
        i, j = i.astype(int) % 256, j.astype(int) % 256
        u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
        top = lattice[j, i] * (1 - u) + lattice[j, i + 1] * u
        bottom = lattice[j + 1, i] * (1 - u) + lattice[j + 1, i + 1] * u
        total = total + (top * (1 - v) + bottom * v) / 2**octave
    return total * 0.75


@dataclass(frozen=True)
class Canvas:
    """Pixels with coordinates: `x` is one row and `y` one column, so they broadcast."""

    pixels: Field
    owners: NDArray[np.uint8]  # 0 is scenery, n is the object `classes[n - 1]`
    classes: list[str]
    x: Field
    y: Field
    owner: int = 0

    @classmethod
    def blank(cls, width: int, height: int) -> Canvas:
        x, y = (
            (np.arange(side * SUPERSAMPLING, dtype=np.float32) + 0.5) / SUPERSAMPLING
            for side in (width, height)
        )
        owners = np.zeros((len(y), len(x)), np.uint8)
        return cls(np.zeros((*owners.shape, 3), np.float32), owners, [], x[None], y[:, None])

    def at(self, x: float, y: float, size: float, label: str | None = None) -> Canvas:
        """A view with its origin at (x, y) and `size` as its unit; a negative size mirrors."""
        reach = 2 * abs(size)
        columns = slice(*np.searchsorted(self.x[0], (x - reach, x + reach)))
        rows = slice(*np.searchsorted(self.y[:, 0], (y - reach, y + reach)))
        if label:
            self.classes.append(label)
        return replace(
            self,
            pixels=self.pixels[rows, columns],
            owners=self.owners[rows, columns],
            x=(self.x[:, columns] - x) / size,
            y=(self.y[rows] - y) / abs(size),
            owner=len(self.classes) if label else 0,
        )

    def fill(self, region: Region | bool, paint: Field | str) -> None:
        """Paint opaquely, hiding whichever object was there."""
        region = np.broadcast_to(region, self.owners.shape)
        colours = rgb(paint) if isinstance(paint, str) else paint
        np.copyto(self.pixels, colours, where=region[..., None])
        self.owners[region] = self.owner

    def wash(self, strength: ArrayLike, paint: Field | str) -> None:
        """Blend in light, haze or shadow, which belongs to no object."""
        colours = rgb(paint) if isinstance(paint, str) else paint
        self.pixels[...] += (colours - self.pixels) * np.clip(strength, 0, 1)[..., None]

    def distance(self, x: float, y: float, rx: float, ry: float | None = None) -> Field:
        """1 on the ellipse with these radii, 0 at its centre."""
        return np.hypot((self.x - x) / rx, (self.y - y) / (ry or rx))

    def glow(self, x: float, y: float, rx: float, ry: float | None = None) -> Field:
        return np.exp(-(self.distance(x, y, rx, ry) ** 2))

    def box(self, left: float, top: float, right: float, bottom: float) -> Region:
        return (self.x > left) & (self.x < right) & (self.y > top) & (self.y < bottom)

    def polygon(self, *corners: tuple[float, float]) -> Region:
        picture = Image.new("1", self.owners.shape[::-1])
        ImageDraw.Draw(picture).polygon(self._in_pixels(corners), fill=1)
        return np.array(picture)

    def line(self, width: float, *corners: tuple[float, float]) -> Region:
        picture = Image.new("1", self.owners.shape[::-1])
        thickness = max(1, round(width / (self.y[1, 0] - self.y[0, 0])))
        ImageDraw.Draw(picture).line(self._in_pixels(corners), 1, thickness, joint="curve")
        return np.array(picture)

    def _in_pixels(self, points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
        (x0, x1), (y0, y1) = self.x[0, :2], self.y[:2, 0]
        return [(float((x - x0) / (x1 - x0)), float((y - y0) / (y1 - y0))) for x, y in points]
