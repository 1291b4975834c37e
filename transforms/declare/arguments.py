"""The kinds of argument that transforms declare. Each carries its own checks and schema."""

import math
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, TypeAlias, get_args

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WrapValidator

from ..errors import suggest

LONGEST_SIDE = 1 << 20
"""The largest size or padding that a step accepts, in pixels."""


def _ordered(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("a range is (low, high), so swap the two values")
    return pair


def _size_by_name(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    sides = {str(name).lower(): side for name, side in value.items()}
    if len(value) != 2 or set(sides) != {"width", "height"}:
        raise ValueError("give exactly the keys width and height")
    return sides["width"], sides["height"]


def _flat_padding(value: object) -> object:
    """NumPy's (before, after) for both axes, or for each axis of an HW, HWC or NHWC array."""
    match value:
        case (
            ((top as left, bottom as right),)
            | ((top, bottom), (left, right))
            | ((top, bottom), (left, right), (0, 0))
            | ((0, 0), (top, bottom), (left, right), (0, 0))
        ):
            return top, bottom, left, right
        case (side,):
            return side
    return value


def _interpolation_name(value: object) -> object:
    if isinstance(value, Enum):  # Pillow's and torchvision's go by name, as their numbers differ.
        return value.name.lower().removesuffix("_exact")
    if isinstance(value, int | float) and value in range(len(_GLUON_CODES)):
        return _GLUON_CODES[value] if type(value) is int else str(value)
    name = _lowered(value)
    return _ALIASES.get(name, name) if isinstance(name, str) else name


def _warp_interpolation_name(value: object) -> object:
    name = _interpolation_name(value)
    return name.removeprefix("opencv-") if isinstance(name, str) and type(value) is int else name


def _lowered(value: object) -> object:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _nan_or(value: object, check: Callable[[object], object]) -> object:
    is_nan = _lowered(value) == "nan" if isinstance(value, str) else value != value
    return math.nan if is_nan else check(value)


def _dtype_name(value: Any) -> str:
    names = [np.dtype(code).name for code in "?bhiqBHIQefd"]
    try:
        name = np.dtype(_lowered(value)).name if value is not None else ""  # type: ignore[call-overload]
    except (TypeError, SyntaxError):
        name = ""
    if name not in names:
        raise ValueError(f"use one of {', '.join(names)}.{suggest(value, names)}")
    return name


Ordered = AfterValidator(_ordered)
"""Marks a pair as (low, high)."""
AnyCase = BeforeValidator(_lowered)
"""Marks a `Literal` of names as taken in any letter case."""

Flag: TypeAlias = Annotated[bool, Field(strict=True)]
Integer: TypeAlias = Annotated[int, Field(strict=True)]
Number: TypeAlias = Annotated[float, Field(strict=True, allow_inf_nan=False)]
NonNegative: TypeAlias = Annotated[Number, Field(ge=0)]
Positive: TypeAlias = Annotated[Number, Field(gt=0)]
Probability: TypeAlias = Annotated[Number, Field(ge=0, le=1)]
Offset: TypeAlias = Annotated[Integer, Field(ge=0, le=LONGEST_SIDE)]
Length: TypeAlias = Annotated[Integer, Field(ge=1, le=LONGEST_SIDE)]

Range: TypeAlias = Annotated[tuple[Number, Number], Ordered]
PositiveRange: TypeAlias = Annotated[tuple[Positive, Positive], Ordered]
IntegerRange: TypeAlias = Annotated[tuple[Integer, Integer], Ordered]
Spread: TypeAlias = NonNegative | Range
"""A range, or one number `a` for (-a, a)."""

Size: TypeAlias = Annotated[
    Length | tuple[Length, Length] | Mapping[Literal["width", "height"], Length],
    BeforeValidator(_size_by_name),
]
"""(width, height), the same by name, or one number for a square."""

Padding: TypeAlias = Annotated[
    Offset | tuple[Offset, Offset, Offset, Offset], BeforeValidator(_flat_padding)
]
"""(top, bottom, left, right), or one number for all four."""

PerChannel: TypeAlias = Number | Annotated[tuple[Number, ...], Field(min_length=1)]
_FillValue: TypeAlias = Annotated[
    Integer | Number,
    WrapValidator(_nan_or),
    PlainSerializer(lambda value: "nan" if value != value else value),  # JSON has no NaN.
]
Fill: TypeAlias = _FillValue | Annotated[tuple[_FillValue, ...], Field(min_length=1)]
"""One value for all channels, or one for each. Floats can be filled with NaN."""

Border: TypeAlias = Annotated[Literal["constant", "edge", "reflect", "wrap"], AnyCase]

_GluonName: TypeAlias = Literal[
    "opencv-nearest", "opencv-bilinear", "opencv-bicubic", "opencv-area", "opencv-lanczos"
]
_GLUON_CODES = (*get_args(_GluonName), "opencv-bilinear")
"""Code 5 is OpenCV's bit-exact bilinear."""
_ALIASES = {
    "nearest-exact": "nearest",
    "opencv-linear": "opencv-bilinear",
    "opencv-cubic": "opencv-bicubic",
    "opencv-lanczos4": "opencv-lanczos",
}
Interpolation: TypeAlias = Annotated[
    Literal["nearest", "bilinear", "bicubic", "lanczos", "box", _GluonName, 0, 1, 2, 3, 4, 5],
    BeforeValidator(_interpolation_name),
]
WarpInterpolation: TypeAlias = Annotated[
    Literal["nearest", "bilinear", "bicubic"], BeforeValidator(_warp_interpolation_name)
]

DTypeName: TypeAlias = Annotated[Any, BeforeValidator(_dtype_name, json_schema_input_type=str)]


def pair(size: Any) -> tuple[int, int]:
    """A checked `Size` as (width, height)."""
    return size if isinstance(size, tuple) else (size, size)


def limits(spread: float | tuple[float, float]) -> tuple[float, float]:
    """A checked `Spread` as (low, high)."""
    return spread if isinstance(spread, tuple) else (-spread, spread)


def sides(padding: int | tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    """A checked `Padding` as (top, bottom, left, right)."""
    return padding if isinstance(padding, tuple) else (padding, padding, padding, padding)


def _random_as_pair(value: object) -> object:
    return ("bilinear", "bicubic") if _lowered(value) == "random" else value


Interpolations: TypeAlias = Annotated[
    Interpolation | Literal["random"] | Annotated[tuple[Interpolation, ...], Field(min_length=1)],
    BeforeValidator(_random_as_pair),
]
"""One, or several to draw from. "random" is bilinear or bicubic, as in timm."""
WarpInterpolations: TypeAlias = Annotated[
    WarpInterpolation
    | Literal["random"]
    | Annotated[tuple[WarpInterpolation, ...], Field(min_length=1)],
    BeforeValidator(_random_as_pair),
]
