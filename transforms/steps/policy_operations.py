"""The operations that augmentation policies pick from, by name, with torchvision's meanings."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from ..plan import operations as ops
from ..plan.effects import Effect, Move, Warp
from ..plan.frame import Frame
from ..plan.matrices import Matrix, cos_sin
from .colour import brightness, contrast, saturation
from .tone import invert, posterize, solarize
from .warps import about_centre

Operation: TypeAlias = tuple[str, float]
"""A name and a magnitude, in the operation's own unit."""

_COLOUR: Mapping[str, Callable[..., list[Effect]]] = {
    "Identity": lambda frame, _: [],
    "Brightness": lambda frame, change: brightness(frame, 1 + change),
    "Color": lambda frame, change: saturation(frame, 1 + change),
    "Contrast": lambda frame, change: contrast(frame, 1 + change),
    "Sharpness": lambda frame, change: [ops.Sharpness(1 + change)],
    "Posterize": lambda frame, bits: [posterize(frame, bits)],
    "Solarize": lambda frame, threshold: [solarize(frame, threshold)],
    "SolarizeAdd": lambda frame, share: [ops.LiftShadows(share * frame.white, frame.white)],
    "AutoContrast": lambda frame, _: [ops.AutoContrast(frame.white)],
    "Equalize": lambda frame, _: [ops.Equalize(frame.white)],
    "Invert": lambda frame, _: [invert(frame)],
}
GEOMETRIC = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
ENHANCING = ("Brightness", "Color", "Contrast", "Sharpness")
TONAL = ("Posterize", "Solarize", "AutoContrast", "Equalize")


class Limits(NamedTuple):
    """How far the operations go at a policy's greatest magnitude."""

    shear: float = 0.3
    degrees: float = 30.0
    enhancement: float = 0.9
    shift: float = 150 / 331
    """A share of the side or, from 1 up, pixels."""
    bits: tuple[int, int] = (8, 4)
    """What `Posterize` keeps at the least and at the greatest magnitude."""

    def operation(self, name: str, frame: Frame, level: float, negative: bool) -> Operation:
        """`name` at a `level` from 0 to 1. `negative` counts where there are two directions."""
        signed = -level if negative else level
        if name in ENHANCING:
            return name, signed * self.enhancement
        if name in ("TranslateX", "TranslateY"):
            side = frame.width if name == "TranslateX" else frame.height
            return name, int(signed * self.shift * (side if self.shift < 1 else 1) * (1 + 1e-9))
        if name in GEOMETRIC:
            return name, signed * (self.degrees if name == "Rotate" else self.shear)
        if name == "Posterize":
            return name, round(self.bits[0] + level * (self.bits[1] - self.bits[0]))
        return name, 1 - level if name == "Solarize" else 0


def _matrix(name: str, frame: Frame, magnitude: float) -> Matrix:
    if name == "Rotate":
        cos, sin = cos_sin(magnitude)
        return about_centre(frame, (cos, -sin, sin, cos), frame.width, frame.height)
    x, y = (magnitude, 0) if name == "ShearX" else (0, magnitude)
    return (1, x, 0, y, 1, 0, 0, 0, 1)


def effects_of(
    operations: Iterable[Operation], frame: Frame, interpolation: str, fill: tuple[float, ...]
) -> list[Effect]:
    effects: list[Effect] = []
    for name, magnitude in operations:
        if name in _COLOUR:
            effects += _COLOUR[name](frame, magnitude)
        elif magnitude and name in ("TranslateX", "TranslateY"):
            x, y = (-magnitude, 0) if name == "TranslateX" else (0, -magnitude)
            effects.append(Move(frame.width, frame.height, x, y, "constant", fill))
        elif magnitude:
            matrix = _matrix(name, frame, magnitude)
            effects.append(Warp(*frame.size, matrix, interpolation, "constant", fill, False))
    return effects
