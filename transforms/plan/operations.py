"""The built-in operations on values, and the dense maps, by name. An executor has their kernels."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias, dataclass_transform

from .columns import Column
from .frame import Frame


@dataclass_transform()
class Named:
    """A value whose annotated attributes are, in order, the arguments of its kernel."""

    def __init_subclass__(cls) -> None:
        dataclass(cls)

    @property
    def arguments(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())


class Operation(Named):
    """A change of values that treats the colours alike, and leaves labels where they are."""

    blends: ClassVar[bool] = False
    """Whether it blends neighbouring pixels, alpha included. Otherwise alpha is left alone."""
    degrades: ClassVar[bool] = False
    """Whether it adds noise or changes the detail, which a Sample's twins are spared."""
    in_place: ClassVar[bool] = False
    scrambles: ClassVar[bool] = False
    """Whether pixels move in a way that labels cannot follow."""

    def after(self, frame: Frame) -> Frame:
        frame.require_numbers()
        return frame


class Degradation(Operation):
    degrades: ClassVar[bool] = True


class Blur(Degradation):
    blends: ClassVar[bool] = True


class Painting(Degradation):
    in_place: ClassVar[bool] = True


class Solarize(Operation):
    threshold: float
    white: float


class LiftShadows(Operation):
    """Add `amount` to the values below half of white."""

    amount: float
    white: float


class ShiftSaturationValue(Operation):
    """Add to the saturation and the value of the first three channels."""

    saturation: Column
    value: Column
    white: float


class Posterize(Operation):
    levels: int
    span: float


class Gamma(Operation):
    power: Column
    gain: float
    white: float


class Equalize(Operation):
    white: float


class AutoContrast(Operation):
    white: float


class CLAHE(Operation):
    clip_limit: Column
    tiles: tuple[int, int]
    white: float


class GaussianBlur(Blur):
    sigma: Column
    radius: Column


class BoxBlur(Blur):
    size: Column


class MotionBlur(Blur):
    length: Column
    degrees: Column


class DiscBlur(Blur):
    radius: Column


class Downscale(Blur):
    scale: Column
    interpolation: Any


class MedianBlur(Degradation):
    size: Column


class Extreme(Degradation):
    """The largest or smallest value in a rectangle or ellipse around each pixel."""

    largest: bool
    width: int
    height: int
    ellipse: bool


class Sharpness(Degradation):
    factor: Column


class Noise(Degradation):
    seed: Column
    sigma: Column
    ceiling: float


class JPEG(Degradation):
    quality: Column
    white: float


class BlendChains(Degradation):
    """A weighted sum of what several chains of effects make of the image's colours."""

    scrambles: ClassVar[bool] = True
    chains: list[Any]
    weights: tuple[float, ...]
    white: float


class NoiseFill(NamedTuple):
    """Normal noise in the first channels: about mid-grey, or standard without `white`."""

    colours: int
    white: float | None


Paste: TypeAlias = tuple[float, ...] | NoiseFill
"""What boxes are painted with: noise, or a value for each of the first channels."""


class Speckle(Painting):
    colours: int
    seed: Column
    amount: Column
    salt: float
    extremes: tuple[float, float]


class EraseBox(Painting):
    paste: Paste
    seed: Column
    x: Column
    y: Column
    width: Column
    height: Column


class EraseHoles(Painting):
    paste: Paste
    seed: Column
    count: Column
    narrowest: Column
    widest: Column
    lowest: Column
    highest: Column


class EraseGrid(Painting):
    paste: Paste
    seed: Column
    x: Column
    y: Column
    pitch: Column
    hole: Column


class Conversion(Operation):
    """An operation on values of any type, which gives images like `result`."""

    result: Frame

    @property
    def arguments(self) -> tuple[Any, ...]:
        return super().arguments[1:]

    def after(self, frame: Frame) -> Frame:
        return self.result


class Cast(Conversion):
    refuses_fractions: bool


class PickChannels(Conversion):
    order: tuple[Column, ...]

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.order


class TurnAxes(Conversion):
    """Quarter turns that involve the channel axis."""

    scrambles: ClassVar[bool] = True
    k: int
    axes: tuple[int, int]


class RollValues(Conversion):
    """A roll of the flattened image."""

    scrambles: ClassVar[bool] = True
    shift: int


class RollChannels(Conversion):
    shift: int


class Field(Named):
    """A dense map, which `Displace` applies."""


class Elastic(Field):
    cells: Column
    strength: float
    seed: Column


class GridStretch(Field):
    cells: int
    strength: float
    seed: Column


class Lens(Field):
    k: Column
