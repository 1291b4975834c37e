"""Brightness, contrast, saturation, hue and lighting.

Steps that mix colours take the first three channels as RGB, and leave images with fewer alone.
"""

import math
from functools import cache
from itertools import permutations
from typing import Annotated, Literal

from pydantic import Field

from ..declare.arguments import NonNegative, Number, Ordered, Probability, Spread, limits
from ..plan import operations as ops
from ..plan.columns import AnyColumn, agreed, looked_up, where
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Shade
from ..plan.frame import Frame
from ..plan.matrices import Matrix
from ..plan.step import Drawn
from ..transform import Transform

__all__ = [
    "AdjustBrightness",
    "AdjustContrast",
    "AdjustHue",
    "AdjustLighting",
    "AdjustSaturation",
    "Gray",
    "HSVShift",
    "RandomBrightness",
    "RandomBrightnessContrast",
    "RandomColorJitter",
    "RandomContrast",
    "RandomGray",
    "RandomHue",
    "RandomLighting",
    "RandomSaturation",
    "ToRGB",
]

LUMA = (0.299, 0.587, 0.114)

_Jitter = NonNegative | Annotated[tuple[NonNegative, NonNegative], Ordered]
"""How far a factor may lie from 1, or the range of the factor itself."""
_Shift = Annotated[Number, Field(ge=-1, le=1)]
_Shifts = Probability | Annotated[tuple[_Shift, _Shift], Ordered]

# ImageNet's principal colour components, on a scale of 0..255.
_LIGHT_STRENGTHS = (55.46, 4.794, 1.148)
_LIGHT_DIRECTIONS = (
    (-0.5675, 0.7192, 0.4009),
    (-0.5808, -0.0045, -0.8140),
    (-0.5836, -0.6948, 0.4203),
)


def brightness(frame: Frame, factor: AnyColumn) -> list[Effect]:
    return [Shade.linear(frame, [factor] * frame.colours)]


def contrast(frame: Frame, factor: AnyColumn) -> list[Effect]:
    colours = frame.colours
    return [Shade.contrast(frame, factor, LUMA if colours == 3 else [1 / colours] * colours)]


def _towards_luma(own: AnyColumn, luma: AnyColumn) -> Matrix:
    """Each channel becomes `own` times itself plus `luma` times the luma."""
    r, g, b = luma * LUMA[0], luma * LUMA[1], luma * LUMA[2]
    return (r + own, g, b, r, g + own, b, r, g, b + own)


def saturation(frame: Frame, factor: AnyColumn) -> list[Effect]:
    return [Shade.mixing(_towards_luma(factor, 1 - factor))] if frame.colours >= 3 else []


def hue(frame: Frame, turns: AnyColumn) -> list[Effect]:
    return [Shade.hue(turns)] if frame.colours >= 3 else []


def lighting(frame: Frame, alpha: tuple[AnyColumn, ...]) -> list[Effect]:
    if frame.colours < 3:
        return []
    a, b, c = (
        x * size * frame.white / 255 for x, size in zip(alpha, _LIGHT_STRENGTHS, strict=True)
    )
    return [Shade.linear(frame, (), [x * a + y * b + z * c for x, y, z in _LIGHT_DIRECTIONS])]


def _factor(draws: Draws, amount: float | tuple[float, float]) -> AnyColumn:
    if isinstance(amount, tuple):
        return draws.uniform(*amount)
    return draws.uniform(max(0, 1 - amount), 1 + amount)


def _picked(frame: Frame, order: tuple[int, ...]) -> Effect:
    return ops.PickChannels(frame._replace(channels=len(order)), order)


class AdjustBrightness(Transform):
    """Multiply by `factor`."""

    factor: NonNegative

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return brightness(frame, self.factor)


class AdjustContrast(Transform):
    """Multiply the distance from the image's mean luma by `factor`."""

    factor: NonNegative

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return contrast(frame, self.factor)


class AdjustSaturation(Transform):
    """Multiply each pixel's distance from its luma by `factor`."""

    factor: NonNegative

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return saturation(frame, self.factor)


class AdjustHue(Transform):
    """Turn the hue by `factor` full turns, red towards green."""

    factor: Number

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return hue(frame, self.factor)


class AdjustLighting(Transform):
    """Add ImageNet's three principal colour components, weighted by `alpha`."""

    alpha: tuple[Number, Number, Number]

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return lighting(frame, self.alpha)


class RandomBrightness(Transform):
    """`AdjustBrightness` by a factor within `brightness` of 1 and not below 0, or from a range."""

    brightness: _Jitter

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"factor": _factor(draws, self.brightness)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return brightness(frame, drawn["factor"])


class RandomContrast(Transform):
    """`AdjustContrast` by a factor within `contrast` of 1 and not below 0, or from a range."""

    contrast: _Jitter

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"factor": _factor(draws, self.contrast)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return contrast(frame, drawn["factor"])


class RandomSaturation(Transform):
    """`AdjustSaturation` by a factor within `saturation` of 1 and not below 0, or from a range."""

    saturation: _Jitter

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"factor": _factor(draws, self.saturation)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return saturation(frame, drawn["factor"])


class RandomHue(Transform):
    """`AdjustHue` by up to `hue` full turns either way, or by turns from a range."""

    hue: Spread

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"turns": draws.uniform(*limits(self.hue))}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return hue(frame, drawn["turns"])


_JITTERS = {"brightness": brightness, "contrast": contrast, "saturation": saturation, "hue": hue}


@cache
def _orders(*names: str) -> list[tuple[str, ...]]:
    """For each place in the order, the name that every permutation puts there."""
    return list(zip(*permutations(names), strict=True))


class RandomColorJitter(Transform):
    """Random brightness, contrast, saturation and hue, in a fresh order each time.

    Each is an amount either way, or the range of the factor or of the turns.
    """

    brightness: _Jitter = 0.0
    contrast: _Jitter = 0.0
    saturation: _Jitter = 0.0
    hue: Spread = 0.0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        values = {
            name: draws.uniform(*limits(amount)) if name == "hue" else _factor(draws, amount)
            for name in _JITTERS
            if (amount := getattr(self, name))
        }
        number = draws.integer(0, math.factorial(len(values)) - 1)
        return {"order": tuple(looked_up(slot, number) for slot in _orders(*values)), **values}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        order = drawn["order"]
        if frame.colours != 3:
            return [e for name in map(agreed, order) for e in _JITTERS[name](frame, drawn[name])]
        if "contrast" not in drawn:
            return [_pointwise(name, drawn) for name in order]
        # Contrast needs the mean of what comes before it, so its place would split a batch. Each
        # other change is therefore listed before and after it, and each sample skips one of them.
        place = sum(i * (name == "contrast") for i, name in enumerate(order))
        before: list[Effect] = []
        after: list[Effect] = []
        for i in range(len(order) - 1):
            shade = _pointwise(where(i < place, order[i], order[i + 1]), drawn)
            before += shade.only_where(i < place)
            after += shade.only_where(i >= place)
        return [*before, *contrast(frame, drawn["contrast"]), *after]


def _pointwise(name: AnyColumn, drawn: Drawn) -> Shade:
    """As matrices, brightness and saturation need not split a batch by their order."""
    gain = where(name == "brightness", drawn.get("brightness", 1), drawn.get("saturation", 1))
    matrix = _towards_luma(gain, (name == "saturation") * (1 - gain))
    return Shade.hue_or_mixing(name == "hue", drawn.get("hue", 0), matrix)


class RandomBrightnessContrast(Transform):
    """Multiply by 1 + `contrast`, then add `brightness` times white.

    Each is drawn from a range, for which one number `a` stands for (-a, a).
    """

    brightness: _Shifts = 0.2
    contrast: Spread = 0.2

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        names = "brightness", "contrast"
        return {name: draws.uniform(*limits(getattr(self, name))) for name in names}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        gain, offset = 1 + drawn["contrast"], drawn["brightness"] * frame.white
        return Shade.linear(frame, [gain] * frame.colours, [offset] * frame.colours)


class HSVShift(Transform):
    """Add to the `hue`, in turns, and to the `saturation` and `value`, which go from 0 to 1.

    Each is drawn from a range, for which one number `a` stands for (-a, a). Greys stay grey, and
    an image without colours has only its value shifted.
    """

    hue: _Shifts = 0.05
    saturation: _Shifts = 0.1
    value: _Shifts = 0.1

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        names = "hue", "saturation", "value"
        return {name: draws.uniform(*limits(getattr(self, name))) for name in names}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        value = drawn["value"] * frame.white
        if frame.colours < 3:
            return Shade.linear(frame, (), [value] * frame.colours)
        turned = hue(frame, drawn["hue"]) if self.hue else []
        return [*turned, ops.ShiftSaturationValue(drawn["saturation"], value, frame.white)]


class RandomLighting(Transform):
    """`AdjustLighting` by three normal draws with deviation `alpha`, as in AlexNet."""

    alpha: NonNegative

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"alpha": tuple(draws.normal(self.alpha) for _ in range(3))}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return lighting(frame, drawn["alpha"])


class Gray(Transform):
    """Put the luma in all three colour channels or, with `channels=1`, in one."""

    channels: Literal[1, 3] = 3

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        order = (0, frame.channels - 1)[: 1 + frame.alpha]
        single = [_picked(frame, order)] if self.channels == 1 and frame.colours > 1 else []
        return [*saturation(frame, 0), *single]


class RandomGray(Transform):
    """`Gray` with probability `p`."""

    p: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"gray": draws.chance(self.p)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return saturation(frame, 0) if agreed(drawn["gray"]) else None


class ToRGB(Transform):
    """Repeat a grey channel three times, or keep the first three of more. Alpha is dropped."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        if frame.channels == 3:
            return None
        return _picked(frame._replace(alpha=False), (0, 1, 2) if frame.channels > 3 else (0, 0, 0))
