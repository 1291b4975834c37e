"""Flips, quarter turns and rolls."""

from typing import Annotated

from pydantic import Field

from .. import functional
from ..declare.arguments import Integer, IntegerRange, Offset, Probability, pair
from ..plan import operations as ops
from ..plan.columns import AnyColumn, agreed
from ..plan.draws import Draws
from ..plan.effects import Effect, Effects, Move
from ..plan.frame import Frame
from ..plan.step import Drawn, Sizes
from ..transform import Transform

__all__ = [
    "FlipLeftRight",
    "FlipTopBottom",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomRoll",
    "RandomRot90",
    "RandomSymmetry",
    "Roll",
    "Rot90",
    "Transpose",
]

Integers = Integer | Annotated[tuple[Integer, ...], Field(min_length=1)]


def _quarter_turns(frame: Frame, k: AnyColumn) -> Move:
    k = k % 4
    return Move.turn(frame, k >= 2, (k == 1) | (k == 2), k % 2 == 1)


def _rolled(frame: Frame, down: AnyColumn, across: AnyColumn) -> Move:
    return Move(frame.width, frame.height, -(across % frame.width), -(down % frame.height), "wrap")


class FlipLeftRight(Transform):
    """Reverse the columns."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move.turn(frame, True, False)


class FlipTopBottom(Transform):
    """Reverse the rows."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move.turn(frame, False, True)


class RandomFlipLeftRight(Transform):
    """Reverse the columns with probability `p`."""

    p: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"flip": draws.chance(self.p)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move.turn(frame, drawn["flip"], False)


class RandomFlipTopBottom(Transform):
    """Reverse the rows with probability `p`."""

    p: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"flip": draws.chance(self.p)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move.turn(frame, False, drawn["flip"])


class Transpose(Transform):
    """Swap rows and columns."""

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return Move.turn(frame, False, False, True)


class Rot90(Transform):
    """Turn by `k` quarter turns, counter-clockwise. `axes` count on one HWC image."""

    k: Integer = 1
    axes: tuple[Integer, Integer] = (0, 1)

    def check(self) -> None:
        functional.turning_plane(self.axes, 3)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        first, second = functional.turning_plane(self.axes, 3)
        if 2 not in (first, second):
            return _quarter_turns(frame, self.k if first == 0 else -self.k)
        shape = [frame.height, frame.width, frame.channels]
        if self.k % 2:
            shape[first], shape[second] = shape[second], shape[first]
        result = frame._replace(
            height=shape[0], width=shape[1], channels=agreed(shape[2]), alpha=False
        )
        return ops.TurnAxes(result, self.k, (first, second))


class RandomRot90(Transform):
    """Turn counter-clockwise by a number of quarter turns drawn from the range `k`."""

    k: Integer | IntegerRange = (0, 3)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"k": draws.integer(*pair(self.k))}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return _quarter_turns(frame, drawn["k"])

    def possible_sizes(self, frame: Frame) -> Sizes:
        low, high = pair(self.k)
        return [frame.size[::-1] if k % 2 else frame.size for k in (low, min(low + 1, high))]


class RandomSymmetry(Transform):
    """Take one of the eight symmetries of a square: four turns, each with or without a mirror."""

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"symmetry": draws.integer(0, 7)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        number = drawn["symmetry"]
        return Move.turn(frame, number & 1 > 0, number & 2 > 0, number & 4 > 0)

    def possible_sizes(self, frame: Frame) -> Sizes:
        return [frame.size, frame.size[::-1]]


class Roll(Transform):
    """Shift along `axis`, counted on one HWC image; what leaves one side enters at the other.

    By default `shift` is (down, right), or one number for both.
    """

    shift: Integers
    axis: Integers | None = (0, 1)

    def check(self) -> None:
        functional.shifts_by_axis(self.shift, self.axis, 3)

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        shifts = functional.shifts_by_axis(self.shift, self.axis, 3)
        if self.axis is None:
            return ops.RollValues(
                frame, shifts[0] % agreed(frame.width * frame.height * frame.channels)
            )
        effects: list[Effect] = [_rolled(frame, shifts.get(0, 0), shifts.get(1, 0))]
        if 2 in shifts:
            effects.append(ops.RollChannels(frame, shifts[2] % frame.channels))
        return effects


class RandomRoll(Transform):
    """Roll by up to `max_shift` pixels either way: one number, or (down, right) as in `Roll`.

    By default every shift is equally likely.
    """

    max_shift: Offset | tuple[Offset, Offset] | None = None

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        if self.max_shift is None:
            down, right = draws.integer(0, frame.height - 1), draws.integer(0, frame.width - 1)
        else:
            down, right = (draws.integer(-most, most) for most in pair(self.max_shift))
        return {"down": down, "right": right}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return _rolled(frame, drawn["down"], drawn["right"])
