"""Shift saturation and value, without the detour through the hue."""

from ....arrays import Array
from .simd import (
    LANES,
    Constant,
    allocate,
    clip,
    fma,
    if_less,
    load,
    merge,
    pointer,
    release,
    split,
    store,
)


def saturation_value(
    image: Array, out: Array, saturation: float, value: float, white: float, three: Constant
) -> None:
    """There are 16 pixels or more. Each colour keeps its place between the top and the bottom."""
    last, planes = image.shape[0] * image.shape[1] - LANES, allocate(3 * LANES, white)
    red, green, blue = planes, planes + LANES, planes + 2 * LANES
    for x in range(0, last + LANES, LANES):
        x = x if x < last else last
        split(pointer(image) + 3 * x, planes, LANES, three)
        r, g, b = load(red, white), load(green, white), load(blue, white)
        upper, lower = if_less(r, g, g, r), if_less(r, g, r, g)
        top = if_less(upper, b, b, upper)
        chroma = top - if_less(b, lower, b, lower)
        new_top = clip(top + value, 0, if_less(top, white, white, top))
        # The new saturation is `reach / top`, so one division serves for it and for the chroma.
        reach, scale = clip(fma(top, saturation, chroma), 0, top), top * chroma
        gain = if_less(0, scale, new_top * reach / scale, 0)
        store(red, fma(r - top, gain, new_top))
        store(green, fma(g - top, gain, new_top))
        store(blue, fma(b - top, gain, new_top))
        merge(pointer(out) + 3 * x, planes, LANES, three)
    release(planes)
