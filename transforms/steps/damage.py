"""Noise and lost detail. A strength is one value, or a (low, high) range to draw from."""

from typing import Annotated, ClassVar

from pydantic import Field

from ..declare.arguments import Integer, Interpolation, Ordered, Positive, Probability
from ..errors import SizeError
from ..plan import operations as ops
from ..plan.columns import every, maximum
from ..plan.draws import Draws
from ..plan.effects import Effects, ceiling
from ..plan.frame import Frame
from ..plan.step import Drawn
from .common import Ranged
from .tone import ShareOfWhite

__all__ = ["JPEG", "Downscale", "GaussianNoise", "SaltAndPepper"]

_LONGEST_JPEG_SIDE = 65500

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
        return ops.Noise(drawn["seed"], sigma, ceiling(frame))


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
        return ops.Speckle(frame.colours, drawn["seed"], amount, self.salt, values)


class JPEG(Ranged):
    """Add the artefacts of JPEG compression at `quality`, a number or a range, from 1 to 100.

    Like JPEG itself it keeps 8 bits. Images that are not RGB are compressed channel by channel.
    """

    ranged: ClassVar = {"quality": Draws.integer}
    quality: _Quality | Annotated[tuple[_Quality, _Quality], Ordered] = (50, 95)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        effect = ops.JPEG(self.value("quality", drawn), frame.white)
        if not every(maximum(frame.width, frame.height) <= _LONGEST_JPEG_SIDE):
            raise SizeError(
                f"it takes sides of up to {_LONGEST_JPEG_SIDE} pixels. Crop or resize first."
            )
        return effect


class Downscale(Ranged):
    """Shrink by `scale`, a number or a range, and enlarge again. Masks keep their detail."""

    ranged: ClassVar = {"scale": Draws.uniform}
    scale: _Shrink | Annotated[tuple[_Shrink, _Shrink], Ordered] = (0.25, 0.5)
    interpolation: Interpolation = "bilinear"

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Downscale(self.value("scale", drawn), self.interpolation)
