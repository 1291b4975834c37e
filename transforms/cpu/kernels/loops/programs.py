"""Colour programs, run on a few hundred pixels that are held as one plane a channel.

`prepare` restates an image's program for the lanes that will run it, and leaves out whatever
changes nothing. A prepared instruction is its code, ceiling, gain and count, then its operands.
In fixed point, sums are made smaller by the gain so that they cannot overflow, and are multiplied
by it once they are clipped.
"""

import math

from ..codes import CONTRAST, HUE, HUE_OR_MATRIX, MATRIX, MIXES, PREMULTIPLY, SCALE
from .simd import LANES, Pointer, Vector, clip, fma, helper, if_less, load, part_of, store, unit

SPAN = 512
"""The most pixels in a plane."""
PITCH = SPAN + LANES
HEAD = 4
"""The numbers before a prepared instruction's operands."""
UNFIT = -1
_FIXED_FACTOR = 1 << 16
"""What stands for a factor of 1 in fixed point. Only factors below a half fit."""


@helper
def _prepare_sums(
    operands: Pointer, step: int, share: float, terms: int, one: int, target: Pointer
) -> float:
    """Sums of `terms` factors that lie `step` apart, plus `share` times an offset.

    `target` has its ceiling and count already. Returns how many times an error can grow in it.
    """
    count, gain, needed, growth = int(target[3]), 1.0, 0.0, 0.0
    for c in range(count):
        total = 0.0
        for i in range(c * terms, (c + 1) * terms):
            factor = abs(operands[i * step])
            total, needed = total + factor, needed if needed > 2 * factor else 2 * factor
        growth = growth if growth > total else total
        total += abs(operands[count + c] * share) / 255
        needed = needed if needed > total else total
    while gain < one and gain <= 1.001 * needed:
        gain *= 2
    for i in range(count * terms):
        factor = operands[i * step]
        target[HEAD + i] = math.floor(factor * _FIXED_FACTOR / gain + 0.5) if one > 1 else factor
    for c in range(count):
        offset = operands[count + c] * share
        # Products are rounded down, and the offset gives that back.
        fixed = math.ceil(offset * one / gain) + terms // 2
        target[HEAD + count * terms + c] = fixed if one > 1 else offset
    target[1], target[2] = target[1] * one / gain, gain
    return growth


@helper
def prepare(row: Pointer, length: int, channels: int, mean: float, one: int, out: Pointer) -> int:
    """Returns the prepared length, or `UNFIT` if fixed point could be off by a whole level.

    `one` is the `unit` of the lanes, and `mean` that of the image, for a contrast. The bound on
    the error counts each product's rounding, and a hue turn can triple what came before.
    """
    at, end, error, top = 0, 0, 0.0, 255.0 if one > 1 else math.inf
    while at < length:
        code, ceiling, v, target = row[at], row[at + 1], row + (at + 2), out + end
        share, turns = mean if code == CONTRAST else 1.0, v[9 if code == HUE_OR_MATRIX else 0]
        if code == SCALE or code == CONTRAST:
            at += 2 + (2 if code == SCALE else 3) * channels
            code, count, step, terms = SCALE, channels, 1, 1
        elif code == MATRIX or (code == HUE_OR_MATRIX and turns == MIXES):
            at += 11 if code == MATRIX else 12
            mixes = abs(v[1]) + abs(v[2]) + abs(v[3]) + abs(v[5]) + abs(v[6]) + abs(v[7]) > 0
            code, count, share = MATRIX if mixes else SCALE, 3, 0.0
            step, terms = 1 if mixes else 4, 3 if mixes else 1
        else:
            at += 12 if code == HUE_OR_MATRIX else 3
            code, count, step, terms = HUE if code == HUE_OR_MATRIX else code, 0, 0, 0
        target[0], target[1], target[3] = code, ceiling, count
        if terms:
            changes = code == MATRIX or ceiling < top
            for c in range(count):
                changes |= (v[c * step] != 1) | (v[count + c] * share != 0)
            if changes:
                error *= _prepare_sums(v, step, share, terms, one, target)
                error += (0.75 * terms + 0.5) * target[2] / one
                end += HEAD + count * (terms + 1)
        elif code != HUE:
            target[HEAD] = v[0]
            end += HEAD + 1
        elif turns > 0:  # A skipped instruction has negative turns.
            thirds = math.floor(3 * turns + 0.5)
            sixths = 6 * turns - 2 * thirds
            target[HEAD] = 1 - abs(sixths)
            target[2], target[3] = 1 if sixths > 0 else 2, thirds
            error, end = 3 * error + 2 / one, end + HEAD + 1
    return UNFIT if one > 1 and not error < 1 else end


@helper
def bounded(values: Vector, ceiling: float, gain: float, like: float) -> Vector:
    """Sums, clipped as their instruction says. Without a ceiling there is no floor either."""
    if unit(like) > 1:
        return clip(values, 0, ceiling) * gain
    return clip(values, -ceiling if ceiling > 1e38 else ceiling - ceiling, ceiling)


@helper
def _mix(planes: Pointer, count: int, v: Pointer, high: float, gain: float) -> None:
    like, m, bias = planes[0], (v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8]), v[9]
    for x in range(0, count, LANES):
        red, green, blue = planes + x, planes + (PITCH + x), planes + (2 * PITCH + x)
        r, g, b = load(red, like), load(green, like), load(blue, like)
        store(red, bounded(fma(r, m[0], fma(g, m[1], fma(b, m[2], bias))), high, gain, like))
        store(green, bounded(fma(r, m[3], fma(g, m[4], fma(b, m[5], bias))), high, gain, like))
        store(blue, bounded(fma(r, m[6], fma(g, m[7], fma(b, m[8], bias))), high, gain, like))


@helper
def _turn_hue(planes: Pointer, count: int, towards: int, thirds: int, rest: float) -> None:
    """Turn red towards plane `towards` by `1 - rest` of a sixth, and then by whole `thirds`.

    A prepared hue turn has `towards` in place of its gain, and `thirds` in place of its count.
    A third only exchanges planes. Within a sixth, a colour moves by as much as the difference of
    the other two exceeds `slack`, and it stays between the top and the bottom.
    """
    like = planes[0]
    second, third = planes + towards * PITCH, planes + (3 - towards) * PITCH
    to_first, to_second = planes + thirds % 3 * PITCH, planes + (towards + thirds) % 3 * PITCH
    to_third = planes + (3 - towards + thirds) % 3 * PITCH
    for x in range(0, count, LANES):
        a, b, c = load(planes + x, like), load(second + x, like), load(third + x, like)
        upper, lower = if_less(a, b, b, a), if_less(a, b, a, b)
        top, bottom = if_less(upper, c, c, upper), if_less(c, lower, c, lower)
        slack = part_of(top - bottom, rest)
        least = 0 - slack
        store(to_first + x, clip(a + (clip(b - c, least, slack) - (b - c)), bottom, top))
        store(to_second + x, clip(b + (clip(c - a, least, slack) - (c - a)), bottom, top))
        store(to_third + x, clip(c + (clip(a - b, least, slack) - (a - b)), bottom, top))


@helper
def run(program: Pointer, length: int, planes: Pointer, count: int, channels: int) -> None:
    """Run a prepared program on `count` pixels."""
    at, like = 0, planes[0]
    while at < length:
        code, high, gain, v = program[at], program[at + 1], program[at + 2], program + (at + HEAD)
        number = int(program[at + 3])
        at += HEAD + (2 * number if code == SCALE else 12 if code == MATRIX else 1)
        if code == SCALE:
            for c in range(number):
                plane, scale, offset = planes + c * PITCH, v[c], v[number + c]
                for x in range(0, count, LANES):
                    scaled = fma(load(plane + x, like), scale, offset)
                    store(plane + x, bounded(scaled, high, gain, like))
        elif code == MATRIX:
            _mix(planes, count, v, high, gain)
        elif code == HUE:
            _turn_hue(planes, count, int(gain), number, v[0])
        elif unit(like) == 1:
            for x in range(0, count, LANES):
                share = load(planes + ((channels - 1) * PITCH + x), like) / v[0]
                if code != PREMULTIPLY:
                    share = if_less(1e-6, share, 1 / share, 0)
                for c in range(channels):
                    plane = planes + (c * PITCH + x)
                    value = load(plane, like) * share if c < channels - 1 else load(plane, like)
                    store(plane, bounded(value, high, gain, like))
