"""Noise and lost detail. A strength is one value, or a (low, high) range to draw from."""

from functools import lru_cache
from typing import Annotated, ClassVar

from pydantic import Field

from ..arguments import Integer, Interpolation, Ordered, Positive, Probability
from ..base import Drawn
from ..draw.generator import Draws
from ..errors import SizeError
from ..kernels import damage
from ..kernels.arrays import Array
from ..plan.columns import every, maximum
from ..plan.effects import Effects, Paint, Resample, ceiling
from ..plan.frame import Frame
from ..plan.passes import Pass, run_passes
from .common import Ranged, filtered, frame_of, passes_inside
from .tone import ShareOfWhite

__all__ = ["JPEG", "Downscale", "GaussianNoise", "SaltAndPepper"]

_Quality = Annotated[Integer, Field(ge=1, le=100)]
_Shrink = Annotated[Positive, Field(le=1)]


class GaussianNoise(Ranged):
    """Add normal noise to each value. Its deviation `sigma` is a share of white, or a range."""

    ranged: ClassVar = {"sigma": Draws.uniform}
    sigma: ShareOfWhite | Annotated[tuple[ShareOfWhite, ShareOfWhite], Ordered] = 0.1

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"seed": draws.seed(), **super().draw(frame, draws)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        sigma = self.value("sigma", drawn) * frame.white
        return filtered(frame, damage.add_noise, drawn["seed"], sigma, ceiling(frame))


class SaltAndPepper(Ranged):
    """Turn a share `amount` of the pixels, a number or a range, white or black.

    `salt` is the share of those that turn white.
    """

    ranged: ClassVar = {"amount": Draws.uniform}
    amount: Probability | Annotated[tuple[Probability, Probability], Ordered] = (0.01, 0.06)
    salt: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"seed": draws.seed(), **super().draw(frame, draws)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        amount, values = self.value("amount", drawn), (0, frame.pixel(frame.white)[0])
        return Paint(damage.speckle, (frame.colours, drawn["seed"], amount, self.salt, values))


class JPEG(Ranged):
    """Add the artefacts of JPEG compression at `quality`, a number or a range, from 1 to 100.

    Like JPEG itself it keeps 8 bits. Images that are not RGB are compressed channel by channel.
    """

    ranged: ClassVar = {"quality": Draws.integer}
    quality: _Quality | Annotated[tuple[_Quality, _Quality], Ordered] = (50, 95)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        effect = filtered(frame, damage.jpeg, self.value("quality", drawn), frame.white)
        if not every(maximum(frame.width, frame.height) <= damage.LONGEST_JPEG_SIDE):
            raise SizeError(
                f"it takes sides of up to {damage.LONGEST_JPEG_SIDE} pixels. Crop or resize first."
            )
        return effect


@lru_cache(maxsize=64)
def _round_trip(frame: Frame, width: int, height: int, interpolation: str) -> list[Pass]:
    down = Resample(width, height, interpolation)
    return passes_inside([down, Resample(frame.width, frame.height, interpolation)], frame)


def _down_and_up(image: Array, out: Array, scale: float, interpolation: str) -> None:
    frame = frame_of(image)
    width, height = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
    run_passes(_round_trip(frame, width, height, interpolation), image[None], out[None])


class Downscale(Ranged):
    """Shrink by `scale`, a number or a range, and enlarge again. Masks keep their detail."""

    ranged: ClassVar = {"scale": Draws.uniform}
    scale: _Shrink | Annotated[tuple[_Shrink, _Shrink], Ordered] = (0.25, 0.5)
    interpolation: Interpolation = "bilinear"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        scale = self.value("scale", drawn)
        return filtered(frame, _down_and_up, scale, self.interpolation, blends=True)
