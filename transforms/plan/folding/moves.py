"""Folding moves and pointwise colour."""

import math
from contextlib import suppress
from itertools import takewhile
from operator import add, mul
from typing import NamedTuple

import numpy as np

from ..columns import Column, Diverged, agreed
from ..effects import NEAREST, Chain, Effect, Move, Pixel, PlacedEffect, Resample, Shade, ceiling
from ..frame import Frame
from ..matrices import IDENTITY, Matrix, product
from ..passes import Instruction, MovePass, Pass, Stage
from .fold import Fold


class Window(NamedTuple):
    x: Column
    y: Column
    width: Column
    height: Column


class Moves(Fold):
    """Moves, then a colour program. A later move that adds no fill goes ahead of the program."""

    def __init__(self) -> None:
        self.chain = []
        self.stages: list[Stage] = []
        self.fill: Pixel | None = None
        self.program: list[Instruction] = []

    def join(self, placed: PlacedEffect[Effect]) -> Fold | None:
        effect = placed.effect
        if isinstance(effect, Shade):
            joins = self._shade(effect, placed.after, placed.position)
        elif isinstance(effect, Move):
            joins = self._move(effect, placed.before)
        else:
            joins = isinstance(effect, Resample) and self._pick_nearest(effect, placed.before)
        if not joins:
            return None
        self.chain.append(placed)
        return self

    def _move(self, move: Move, frame: Frame) -> bool:
        takes_mean = self.program and self.program[0].kind == "contrast"
        if takes_mean and not only_reorders(move, frame):
            return False
        if move.border == "constant":
            if self.program or self.fill not in (None, move.fill):
                return False
            self.fill = move.fill
        width, height, swap = frame.width, frame.height, move.swap
        if swap is not False:
            width, height = width + swap * (height - width), height + swap * (width - height)
        if not _does_nothing(move, frame):
            axes = move.x, move.step_x, width, move.y, move.step_y, height
            self.stages.append(Stage(move.border, swap, *axes))
        return True

    def _pick_nearest(self, resize: Resample, frame: Frame) -> bool:
        if self.program or resize.interpolation not in NEAREST:
            return False
        axes = 0, resize.width, frame.width, 0, resize.height, frame.height
        self.stages.append(Stage(resize.interpolation, False, *axes))
        return True

    def _shade(self, shade: Shade, result: Frame, position: int) -> bool:
        if shade.kind == "contrast" and self.chain:
            return False  # It needs the mean of finished pixels.
        operands, last = shade.operands, self.program[-1] if self.program else None
        if last and shade.kind == last.kind == "scale" and last.ceiling == math.inf:
            # Two scalings with no clipping between them are one.
            scales, offsets = operands[: result.channels], operands[result.channels :]
            scaled = tuple(map(mul, self.program.pop().operands, scales * 2))
            operands = (*scaled[: len(scales)], *map(add, scaled[len(scales) :], offsets))
        self.program.append(Instruction(shade.kind, ceiling(result), operands, position))
        return True

    def mirror(self) -> Matrix | None:
        """The map of the moves, if they do no more than mirror."""
        matrix = IDENTITY
        for placed in self.chain:
            if isinstance(move := placed.effect, Shade):
                continue
            if not (isinstance(move, Move) and only_reorders(move, placed.before)):
                return None
            if agreed(move.swap != 0):
                return None
            matrix = product(matrix, move.matrix_from(placed.before))
        return matrix

    def passes(self) -> list[Pass]:
        return [MovePass(*self.span, self.stages, self.fill, self.program)]


def crop_window(chain: Chain, result: Frame) -> Window | None:
    """What is left of the source, if all the effects are plain crops."""
    x: Column = 0
    y: Column = 0
    for placed in chain:
        if not (isinstance(move := placed.effect, Move) and is_crop(placed)):
            return None
        x, y = x + move.x, y + move.y
    return Window(x, y, result.width, result.height)


def leading_crops(chain: Chain, source: Frame) -> tuple[int, Window]:
    """How many crops `chain` begins with, and their window, which holds every pixel it reads."""
    crops = []
    with suppress(Diverged):  # A move counts as a crop only if it is one for all samples.
        for placed in takewhile(is_crop, chain):
            crops.append(placed)
    window = crop_window(crops, crops[-1].after if crops else source)
    assert window is not None
    return len(crops), window


def is_crop(placed: PlacedEffect[Effect]) -> bool:
    move = placed.effect
    if not isinstance(move, Move) or move.border is not None:
        return False
    return not agreed((move.swap != 0) | (move.step_x != 1) | (move.step_y != 1))


def _does_nothing(move: Move, frame: Frame) -> bool:
    """Whether a move, such as a flip that was not drawn, plainly leaves every sample as it is."""
    if type(move.x) is int and move.x:
        return False
    numbers = (move.width, move.height, move.x, move.y, move.step_x, move.step_y)
    neutral = (frame.width, frame.height, 0, 0, 1, 1)
    plain = move.swap is False and np.ndarray not in map(type, numbers + neutral)
    return plain and numbers == neutral


def only_reorders(move: Move, frame: Frame) -> bool:
    """Whether a move shows each pixel once."""
    return move.border is None and agreed(move.width * move.height == frame.width * frame.height)
