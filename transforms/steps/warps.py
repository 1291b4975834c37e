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

__all__ = ["RandomAffine", "RandomPerspective", "RandomRotation", "Rotate"]

_Slant = Annotated[Number, Field(gt=-90, lt=90)]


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


class RandomAffine(Warping):
    """Shear along x, scale, rotate about the centre, then translate, each drawn from its range.

    `rotate` and `shear` are in degrees, and `translate` is a share of the side, drawn for each
    axis. One number `a` stands for (-a, a), but for `scale` it is the factor itself.
    """

    rotate: Spread = 0.0
    translate: Spread = 0.0
    scale: Positive | PositiveRange = 1.0
    shear: Annotated[_Slant, Field(ge=0)] | Annotated[tuple[_Slant, _Slant], Ordered] = 0.0

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {
            "rotate": draws.uniform(*limits(self.rotate)),
            "x": draws.uniform(*limits(self.translate)),
            "y": draws.uniform(*limits(self.translate)),
            "scale": draws.uniform(*pair(self.scale)),
            "shear": draws.uniform(*limits(self.shear)),
        }

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        cos, sin = (part / drawn["scale"] for part in cos_sin(drawn["rotate"]))
        slant = apply(math.tan, drawn["shear"] * (math.pi / 180))
        linear = (cos + slant * sin, slant * cos - sin, sin, cos)
        width, height = frame.width * (1 + 2 * drawn["x"]), frame.height * (1 + 2 * drawn["y"])
        return self._warp(frame, about_centre(frame, linear, width, height))


class RandomPerspective(Warping):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of half a side."""

    distortion_scale: Annotated[Number, Field(ge=0, lt=1)] = 0.5
    p: Probability = 0.5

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
        a, b, c, d, e, f, g, h, i = _onto_square(drawn["corners"])
        x, y = frame.width, frame.height
        return self._warp(frame, (a, b * x / y, c * x, d * y / x, e, f * y, g / x, h / y, i))


_SQUARE = (0, 0, 1, 0, 1, 1, 0, 1)


def _onto_square(corners: tuple[float, ...]) -> Matrix:
    """The map that takes four corners, clockwise from the top left, to those of the unit square."""
    x0, y0, x1, y1, x2, y2, x3, y3 = corners
    skew_x, skew_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g = (skew_x * (y3 - y2) - (x3 - x2) * skew_y) / area
    h = ((x1 - x2) * skew_y - skew_x * (y1 - y2)) / area
    a, b, d, e = x1 - x0 + g * x1, x3 - x0 + h * x3, y1 - y0 + g * y1, y3 - y0 + h * y3
    return adjugate((a, b, x0, d, e, y0, g, h, 1))
