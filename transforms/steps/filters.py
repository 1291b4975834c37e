"""Blurring and sharpening. A strength is one value, or a (low, high) range to draw from."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from ..declare.arguments import (
    AnyCase,
    Integer,
    NonNegative,
    Number,
    Ordered,
    Positive,
    Range,
    pair,
)
from ..errors import require_opencv
from ..plan import operations as ops
from ..plan.columns import AnyColumn, ceil, minimum
from ..plan.draws import Draws
from ..plan.effects import Effects
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform
from .common import Ranged, Sometimes

__all__ = [
    "AdjustSharpness",
    "BoxBlur",
    "Defocus",
    "Dilate",
    "Erode",
    "GaussianBlur",
    "MedianBlur",
    "MotionBlur",
    "RandomAdjustSharpness",
    "Sharpen",
]


def _odd(size: int) -> int:
    if size % 2 == 0:
        raise ValueError(f"it should be odd, so that it has a middle: use {size + 1}")
    return size


_Odd = Annotated[Integer, Field(ge=1, le=2001), AfterValidator(_odd)]
_OddRange = Annotated[tuple[_Odd, _Odd], Ordered]
_SmallOdd = Annotated[Integer, Field(ge=1, le=255), AfterValidator(_odd)]
_Sigma = Annotated[Positive, Field(le=1000)]
_Radius = Annotated[Integer, Field(ge=0, le=32)]
_Side = Annotated[Integer, Field(ge=1, le=65)]


def _draw_odd(draws: Draws, low: int, high: int) -> AnyColumn:
    return 2 * draws.integer(low // 2, high // 2) + 1


class GaussianBlur(Ranged):
    """Blur with a deviation of `sigma` pixels, a number or a range.

    The kernel reaches three deviations each way, but is no wider than `kernel_size`.
    """

    ranged: ClassVar = {"sigma": Draws.uniform}
    kernel_size: _Odd | None = None
    sigma: _Sigma | Annotated[tuple[_Sigma, _Sigma], Ordered] = (0.1, 2.0)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        sigma = self.value("sigma", drawn)
        radius = ceil(3 * sigma)
        radius = minimum(radius, self.kernel_size // 2) if self.kernel_size else radius
        return ops.GaussianBlur(sigma, radius)


class BoxBlur(Ranged):
    """Take the mean over a square of side `kernel_size`, an odd number or a range."""

    ranged: ClassVar = {"kernel_size": _draw_odd}
    kernel_size: _Odd | _OddRange = (3, 7)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.BoxBlur(self.value("kernel_size", drawn))


class MedianBlur(Ranged):
    """Take the median over a square of side `kernel_size`, an odd number or a range.

    It needs OpenCV.
    """

    ranged: ClassVar = {"kernel_size": _draw_odd}
    kernel_size: _SmallOdd | Annotated[tuple[_SmallOdd, _SmallOdd], Ordered] = (3, 5)

    def check(self) -> None:
        require_opencv("it")

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.MedianBlur(self.value("kernel_size", drawn))


class MotionBlur(Ranged):
    """Take the mean along a line of `kernel_size` pixels at `angle`. Both may be ranges.

    The line is centred, so objects stay where their labels are.
    """

    ranged: ClassVar = {"kernel_size": _draw_odd, "angle": Draws.uniform}
    kernel_size: _Odd | _OddRange = (3, 7)
    angle: Number | Range = (0.0, 180.0)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        length, angle = self.value("kernel_size", drawn), self.value("angle", drawn)
        return ops.MotionBlur(length, angle)


class Defocus(Ranged):
    """Take the mean over a disc, as a lens out of focus does. `radius` is a number or a range."""

    ranged: ClassVar = {"radius": Draws.integer}
    radius: _Radius | Annotated[tuple[_Radius, _Radius], Ordered] = (1, 5)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.DiscBlur(self.value("radius", drawn))


class _Morphology(Transform):
    size: _Side | tuple[_Side, _Side] = 3
    shape: Annotated[Literal["rectangle", "ellipse"], AnyCase] = "rectangle"


class Erode(_Morphology):
    """Take the darkest value within a `shape` of `size` around each pixel: dark strokes thicken.

    `size` is (width, height) or one number. Masks stay as they are.
    """

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Extreme(False, *pair(self.size), self.shape == "ellipse")


class Dilate(_Morphology):
    """Like `Erode`, with the brightest value: dark strokes get thinner."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Extreme(True, *pair(self.size), self.shape == "ellipse")


class AdjustSharpness(Transform):
    """Multiply the distance from a slightly smoothed image by `sharpness_factor`.

    Below 1 it blurs, and above 1 it sharpens. The outermost pixels stay as they are.
    """

    sharpness_factor: NonNegative

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Sharpness(self.sharpness_factor)


class RandomAdjustSharpness(Sometimes, AdjustSharpness):
    """`AdjustSharpness` with probability `p`."""


class Sharpen(Ranged):
    """`AdjustSharpness` by a factor of 1 + `amount`, a number or a range."""

    ranged: ClassVar = {"amount": Draws.uniform}
    amount: NonNegative | Annotated[tuple[NonNegative, NonNegative], Ordered] = (0.5, 2.0)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Sharpness(1 + self.value("amount", drawn))
