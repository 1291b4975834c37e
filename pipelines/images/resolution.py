"""How many pixels make an inch, or another unit of length."""

import math
import struct
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .pixels import Array
from .tags import FRACTION, SHORT, Directory, Tag, Value

NO_UNIT, INCH, CENTIMETRE = 1, 2, 3  # as TIFF numbers them
_CENTIMETRES = {INCH: 2.54, CENTIMETRE: 1.0}
_SCREENS = (72, 96)


class Resolution(NamedTuple):
    """Pixels per unit. Without a unit it gives their aspect, or a stack names the unit."""

    x: float
    y: float
    unit: int

    @classmethod
    def of(cls, x: float, y: float, unit: int) -> "Resolution | None":
        """Give None for what says nothing, as most files' defaults do."""
        is_known = unit in _CENTIMETRES or (unit == NO_UNIT and x != y)
        return cls(x, y, unit) if is_known and x > 0 and y > 0 else None

    @classmethod
    def of_metres(cls, x: int, y: int) -> "Resolution | None":
        """PNG and BMP count whole pixels a metre, so 600 dpi is stored as 599.9988."""
        dpi = round(x * 0.0254), round(y * 0.0254)
        is_whole = (round(dpi[0] / 0.0254), round(dpi[1] / 0.0254)) == (x, y)
        return cls.of(*dpi, INCH) if is_whole else cls.of(x / 100, y / 100, CENTIMETRE)

    @classmethod
    @lru_cache(64)
    def of_jfif(cls, segment: bytes) -> "Resolution | None":
        unit, x, y = struct.unpack(">BHH", segment[7:12].ljust(5, b"\0"))
        return cls.of(x, y, unit + 1)

    @classmethod
    def of_tags(cls, tags: Directory) -> "Resolution | None":
        x, y = tags.fraction(Tag.X_RESOLUTION), tags.fraction(Tag.Y_RESOLUTION)
        return cls.of(x, y or x, tags.number(Tag.RESOLUTION_UNIT, INCH))

    @property
    def is_nominal(self) -> bool:
        """Whether it is what programs write when they know no size."""
        return self.unit == INCH and self.x == self.y and self.x in _SCREENS

    def moved(self, matrix: Array) -> "Resolution":
        """Give the resolution at which a result shows things as large as the source does."""
        x, y = pixel_sides(1 / self.x, 1 / self.y, matrix)
        return Resolution(1 / x, 1 / y, self.unit)

    @property
    def per_metre(self) -> tuple[int, int]:
        """Without a unit, these have just the right ratio."""
        factor = 100 / _CENTIMETRES[self.unit] if self.unit != NO_UNIT else 10_000 / self.x
        return _whole(self.x * factor, 2**31), _whole(self.y * factor, 2**31)

    @property
    def jfif(self) -> bytes:
        """JFIF holds only whole numbers, of which dots an inch are the finer."""
        factor = 2.54 / _CENTIMETRES[self.unit] if self.unit != NO_UNIT else 1000 / self.x
        x, y = _whole(self.x * factor, 2**16), _whole(self.y * factor, 2**16)
        return struct.pack(">BHH", self.unit != NO_UNIT, x, y)

    @property
    def fractions(self) -> tuple[tuple[int, int], tuple[int, int]]:
        return _fraction(self.x), _fraction(self.y)

    @property
    def tags(self) -> dict[int, Value]:
        return {
            Tag.X_RESOLUTION: Value.of(FRACTION, *_fraction(self.x)),
            Tag.Y_RESOLUTION: Value.of(FRACTION, *_fraction(self.y)),
            Tag.RESOLUTION_UNIT: Value.of(SHORT, self.unit),
        }


def pixel_sides(width: float, height: float, matrix: Array) -> tuple[float, float]:
    """Give the size of a result's pixel. `matrix` leads from the result to the source."""
    (a, b, _), (c, d, _), _ = matrix.tolist()
    return math.hypot(a * width, c * height), math.hypot(b * width, d * height)


def _whole(value: float, limit: int) -> int:
    return min(max(round(value), 1), limit - 1)


def _fraction(value: float) -> tuple[int, int]:
    value = min(value, 2**31 - 1)
    return Fraction(value).limit_denominator(int(2**31 / (value + 1)) or 1).as_integer_ratio()
