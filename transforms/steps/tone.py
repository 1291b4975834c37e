"""Tone curves and histograms. Each colour channel is treated alike, and alpha is left alone."""

import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from ..declare.arguments import (
    Flag,
    Integer,
    NonNegative,
    Number,
    Ordered,
    Positive,
    PositiveRange,
    Probability,
    pair,
)
from ..errors import TransformError, require_opencv
from ..plan import operations as ops
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Shade
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform
from .common import Ranged, Sometimes

__all__ = [
    "CLAHE",
    "AdjustGamma",
    "AutoContrast",
    "ChannelShuffle",
    "Equalize",
    "Invert",
    "Posterize",
    "RGBShift",
    "RandomAutoContrast",
    "RandomEqualize",
    "RandomGamma",
    "RandomInvert",
    "RandomPosterize",
    "RandomSolarize",
    "Solarize",
]


def _at_most_white(share: object) -> object:
    if isinstance(share, int | float) and share > 1:
        raise ValueError("it is a share of white, from 0 to 1, so divide an 8-bit level by 255")
    return share


ShareOfWhite = Annotated[Probability, BeforeValidator(_at_most_white)]
_Tiles = Annotated[Integer, Field(ge=1, le=256)]
_Shift = Annotated[Number, Field(ge=-1, le=1)]
_Shifts = Annotated[tuple[_Shift, _Shift], Ordered]


def solarize(frame: Frame, threshold: float) -> Effect:
    return ops.Solarize(threshold * frame.white, frame.white)


def posterize(frame: Frame, bits: int) -> Effect:
    span = frame.white if frame.dtype.kind == "f" else frame.white + 1
    return ops.Posterize(2**bits, span)


def invert(frame: Frame) -> Effect:
    return solarize(frame, -math.inf)


class AdjustGamma(Transform):
    """Raise each value, as a share of white, to the power `gamma`, and multiply by `gain`.

    A `gamma` above 1 darkens.
    """

    gamma: Positive
    gain: NonNegative = 1.0

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Gamma(self.gamma, self.gain, frame.white)


class RandomGamma(Transform):
    """`AdjustGamma` by a power from the range `gamma`. With `log`, its logarithm is uniform."""

    gamma: PositiveRange = (0.8, 1.25)
    _: KW_ONLY
    log: Flag = True

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"gamma": (draws.log_uniform if self.log else draws.uniform)(*self.gamma)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Gamma(drawn["gamma"], 1.0, frame.white)


class Solarize(Transform):
    """Invert the values from `threshold` up, which is a share of white."""

    threshold: ShareOfWhite = 0.5

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return solarize(frame, self.threshold)


class RandomSolarize(Sometimes, Solarize):
    """`Solarize` with probability `p`."""


class Posterize(Transform):
    """Keep the highest `bits` bits of each value."""

    bits: Annotated[Integer, Field(ge=0, le=16)]

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return posterize(frame, self.bits)


class RandomPosterize(Sometimes, Posterize):
    """`Posterize` with probability `p`."""


class Invert(Transform):
    """Subtract each value from white."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return invert(frame)


class RandomInvert(Sometimes, Invert):
    """`Invert` with probability `p`."""


class Equalize(Transform):
    """Flatten each channel's histogram."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.Equalize(frame.white)


class RandomEqualize(Sometimes, Equalize):
    """`Equalize` with probability `p`."""


class AutoContrast(Transform):
    """Stretch each channel so that its darkest value is black and its brightest white."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return ops.AutoContrast(frame.white)


class RandomAutoContrast(Sometimes, AutoContrast):
    """`AutoContrast` with probability `p`."""


class CLAHE(Ranged):
    """Equalise each of `tiles` regions, with the gain in contrast held to `clip_limit`.

    `tiles` is (across, down), and `clip_limit` a number or a range. RGB is equalised by its luma,
    and other images channel by channel. It needs OpenCV.
    """

    ranged: ClassVar = {"clip_limit": Draws.uniform}
    clip_limit: Positive | PositiveRange = 2.0
    tiles: _Tiles | tuple[_Tiles, _Tiles] = 8

    def check(self) -> None:
        require_opencv("it")

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        limit = self.value("clip_limit", drawn)
        return ops.CLAHE(limit, pair(self.tiles), frame.white)


class ChannelShuffle(Transform):
    """Put the colour channels in a random order."""

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"order": draws.order(frame.colours)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        if frame.colours == 1:
            return None
        if (count := len(drawn["order"])) > frame.colours:
            raise TransformError(f"it is for {count} channels, but the image has {frame.colours}.")
        return ops.PickChannels(frame, (*drawn["order"], *range(count, frame.channels)))


class RGBShift(Transform):
    """Add to each colour channel its own amount, of up to `shift` times white either way.

    `shift` may also be three ranges, for the first three channels.
    """

    shift: ShareOfWhite | tuple[_Shifts, _Shifts, _Shifts] = 0.08

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        shift = self.shift
        ranges = shift if isinstance(shift, tuple) else [(-shift, shift)] * frame.colours
        return {"shifts": tuple(draws.uniform(*each) for each in ranges[: frame.colours])}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Shade.linear(frame, (), [shift * frame.white for shift in drawn["shifts"]])
