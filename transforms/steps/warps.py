"""Rotations, and affine and perspective maps."""

import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from pydantic import Field

from ..declare.arguments import (
    Border,
    Fill,
    Flag,
    Number,
    Ordered,
    Positive,
    PositiveRange,
    Probability,
    Spread,
    WarpInterpolation,
    limits,
    pair,
)
from ..plan.columns import AnyColumn, agreed, apply, ceil, maximum
from ..plan.draws import Draws
from ..plan.effects import Effects, Warp
from ..plan.frame import Frame
from ..plan.matrices import Matrix, adjugate, cos_sin
from ..plan.step import Drawn, Sizes, size_range
from ..transform import Transform

__all__ = ["Affine", "RandomAffine", "RandomPerspective", "RandomRotation", "Rotate"]

_Slant = Annotated[Number, Field(gt=-90, lt=90)]
_Slants = Annotated[_Slant, Field(ge=0)] | Annotated[tuple[_Slant, _Slant], Ordered]


def about_centre(
    frame: Frame, linear: tuple[AnyColumn, ...], width: AnyColumn, height: AnyColumn
) -> Matrix:
    """The 2×2 map `linear`, placed so that position (width / 2, height / 2) shows the centre."""
    a, b, c, d = linear
    x, y = frame.width - a * width - b * height, frame.height - c * width - d * height
    return (a, b, x / 2, c, d, y / 2, 0, 0, 1)


class Warping(Transform, register=False):
    """The arguments of a step that samples between pixels."""

    _: KW_ONLY
    fill: Fill = 0
    border: Border = "constant"
    interpolation: WarpInterpolation = "bilinear"

    def _warp(self, frame: Frame, matrix: Matrix) -> Warp:
        fill = frame.pixel(self.fill)
        return Warp(frame.width, frame.height, matrix, self.interpolation, self.border, fill)


class _Rotation(Warping):
    def _rotated(
        self, frame: Frame, degrees: AnyColumn, zoom_in: bool, zoom_out: bool, expand: bool
    ) -> Warp:
        (cos, sin), width, height = cos_sin(degrees), frame.width, frame.height
        if zoom_in or zoom_out:
            zoom = abs(cos) + abs(sin) * maximum(width / height, height / width)
            cos, sin = (cos / zoom, sin / zoom) if zoom_in else (cos * zoom, sin * zoom)
        if expand:
            wide, high = width * abs(cos) + height * abs(sin), width * abs(sin) + height * abs(cos)
            width, height = ceil(wide - 1e-6), ceil(high - 1e-6)
        matrix = about_centre(frame, (cos, -sin, sin, cos), width, height)
        border = "edge" if zoom_in else self.border
        return Warp(
            width, height, matrix, self.interpolation, border, frame.pixel(self.fill), False
        )


def _require_one_framing(*choices: bool) -> None:
    if sum(choices) > 1:
        raise ValueError("choose only one of zoom_in, zoom_out and expand.")


class Rotate(_Rotation):
    """Rotate counter-clockwise about the centre.

    `zoom_in` enlarges until no fill shows, `zoom_out` shrinks until nothing is cut off, and
    `expand` grows the canvas instead. A batch may take one angle for each image.
    """

    rotation_degrees: Number | Annotated[tuple[Number, ...], Field(min_length=1)]
    zoom_in: Flag = False
    zoom_out: Flag = False
    _: KW_ONLY
    expand: Flag = False

    def check(self) -> None:
        _require_one_framing(self.zoom_in, self.zoom_out, self.expand)
        if self.expand and self.draws_values:
            raise ValueError("expand takes one angle. Rotate the images one at a time.")

    @property
    def draws_values(self) -> bool:
        return isinstance(self.rotation_degrees, tuple)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        angles = self.rotation_degrees
        return {"degrees": draws.own(angles)} if isinstance(angles, tuple) else {}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        degrees = drawn["degrees"] if self.draws_values else self.rotation_degrees
        return self._rotated(frame, degrees, self.zoom_in, self.zoom_out, self.expand)


class RandomRotation(_Rotation):
    """With probability `rotate_with_proba`, `Rotate` by an angle drawn from `angle_limits`."""

    angle_limits: Spread
    zoom_in: Flag = False
    zoom_out: Flag = False
    rotate_with_proba: Probability = 1.0
    _: KW_ONLY
    expand: Flag = False

    def check(self) -> None:
        _require_one_framing(self.zoom_in, self.zoom_out, self.expand)
        if isinstance(self.angle_limits, tuple) and len(set(self.angle_limits)) == 1:
            raise ValueError(f"angle_limits={self.angle_limits} holds one angle, so use Rotate.")

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        degrees = draws.uniform(*limits(self.angle_limits))
        return {"degrees": degrees * draws.chance(self.rotate_with_proba)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        warp = self._rotated(frame, drawn["degrees"], self.zoom_in, self.zoom_out, self.expand)
        return None if agreed(drawn["degrees"] == 0) else warp

    def possible_sizes(self, frame: Frame) -> Sizes:
        if not (self.expand and self.angle_limits and self.rotate_with_proba):
            return [frame.size]
        shortest, diagonal = min(frame.size), math.ceil(math.hypot(*frame.size))
        return size_range((shortest, shortest), (diagonal, diagonal))


class _Affine(Warping):
    def _mapped(self, frame: Frame, values: Drawn, in_pixels: bool) -> Warp:
        cos, sin = (part / values["scale"] for part in cos_sin(values["rotate"]))
        a, b, c, d = cos, -sin, sin, cos
        if "shear_y" in values:
            slant = _slope(values["shear_y"])
            c, d = c + slant * a, d + slant * b
        slant = _slope(values["shear"])
        a, b = a + slant * c, b + slant * d
        if "scale_y" in values:
            squeeze = values["scale"] / values["scale_y"]
            c, d = c * squeeze, d * squeeze
        x, y = values["x"], values["y"]
        if in_pixels:
            x, y = x / frame.width, y / frame.height
        width, height = frame.width * (1 + 2 * x), frame.height * (1 + 2 * y)
        return self._warp(frame, about_centre(frame, (a, b, c, d), width, height))


def _slope(degrees: AnyColumn) -> AnyColumn:
    return apply(math.tan, degrees * (math.pi / 180))


class Affine(_Affine):
    """Scale, shear along x and then y, rotate about the centre, then translate.

    Angles are in degrees. `translate` is a share of the side, or `in_pixels`, to the right and
    down. It and `scale` hold for both axes, unless `translate_y` or `scale_y` is given.
    """

    rotate: Number = 0.0
    translate: Number = 0.0
    scale: Positive = 1.0
    shear: _Slant = 0.0
    _: KW_ONLY
    translate_y: Number | None = None
    scale_y: Positive | None = None
    shear_y: _Slant = 0.0
    in_pixels: Flag = False

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        down = self.translate if self.translate_y is None else self.translate_y
        values = {"rotate": self.rotate, "x": self.translate, "y": down}
        values |= {"scale": self.scale, "scale_y": self.scale_y or self.scale}
        values |= {"shear": self.shear, "shear_y": self.shear_y}
        return self._mapped(frame, values, self.in_pixels)


class RandomAffine(_Affine):
    """`Affine`, with each value drawn from its range.

    One number `a` stands for (-a, a), but for a scale it is the factor itself. Each axis draws its
    own translation, from `translate` unless `translate_y` is given; `in_pixels`, it is a whole
    number. Both axes share one `scale`, unless `scale_y` is given.
    """

    rotate: Spread = 0.0
    translate: Spread = 0.0
    scale: Positive | PositiveRange = 1.0
    shear: _Slants = 0.0
    _: KW_ONLY
    translate_y: Spread | None = None
    scale_y: Positive | PositiveRange | None = None
    shear_y: _Slants = 0.0
    in_pixels: Flag = False

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        down = self.translate if self.translate_y is None else self.translate_y
        drawn = {
            "rotate": draws.uniform(*limits(self.rotate)),
            "x": self._shift(draws, *limits(self.translate)),
            "y": self._shift(draws, *limits(down)),
            "scale": draws.uniform(*pair(self.scale)),
            "shear": draws.uniform(*limits(self.shear)),
        }
        if self.scale_y:
            drawn["scale_y"] = draws.uniform(*pair(self.scale_y))
        if self.shear_y:
            drawn["shear_y"] = draws.uniform(*limits(self.shear_y))
        return drawn

    def _shift(self, draws: Draws, low: float, high: float) -> AnyColumn:
        if self.in_pixels:
            return draws.integer(round(low), round(high))
        return draws.uniform(low, high)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return self._mapped(frame, drawn, self.in_pixels)


class RandomPerspective(Warping):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of half a side.

    With `zoom_in`, what lies within those corners is stretched over the image, so no fill shows.
    """

    distortion_scale: Annotated[Number, Field(ge=0, lt=1)] = 0.5
    p: Probability = 0.5
    _: KW_ONLY
    zoom_in: Flag = False

    vectorised: ClassVar[bool] = False

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        if not draws.chance(self.p):
            return {}
        while True:
            pulls = [draws.uniform(0, self.distortion_scale / 2) for _ in range(8)]
            corners = tuple(abs(side - pull) for side, pull in zip(_SQUARE, pulls, strict=True))
            # A strong pull can bring the horizon into the picture, which is no view of it at all.
            _, _, _, _, _, _, g, h, i = _onto_square(corners)
            if min(i, g + i, h + i, g + h + i) > 0.02 * (g / 2 + h / 2 + i) > 0:
                return {"corners": corners}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        if not drawn:
            return None
        unit_map = _onto_corners if self.zoom_in else _onto_square
        a, b, c, d, e, f, g, h, i = unit_map(drawn["corners"])
        x, y = frame.width, frame.height
        warp = self._warp(frame, (a, b * x / y, c * x, d * y / x, e, f * y, g / x, h / y, i))
        return warp._replace(border="edge") if self.zoom_in else warp


_SQUARE = (0, 0, 1, 0, 1, 1, 0, 1)


def _onto_square(corners: tuple[float, ...]) -> Matrix:
    return adjugate(_onto_corners(corners))


def _onto_corners(corners: tuple[float, ...]) -> Matrix:
    """The map that takes the unit square to four corners, clockwise from the top left."""
    x0, y0, x1, y1, x2, y2, x3, y3 = corners
    skew_x, skew_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g = (skew_x * (y3 - y2) - (x3 - x2) * skew_y) / area
    h = ((x1 - x2) * skew_y - skew_x * (y1 - y2)) / area
    a, b, d, e = x1 - x0 + g * x1, x3 - x0 + h * x3, y1 - y0 + g * y1, y3 - y0 + h * y3
    return (a, b, x0, d, e, y0, g, h, 1)
