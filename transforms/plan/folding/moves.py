"""Folding moves and pointwise colour."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

import numpy as np

from ...kernels import codes
from ...kernels.arrays import UINT8
from ...kernels.move import move, move_and_shade
from ...kernels.shade import copy, shade
from ..columns import Column, Diverged, agreed, table
from ..effects import Link, Move, Resample, Shade, ceiling
from ..frame import Frame
from ..passes import Pass
from .fold import Fold, fill_of


class Moves(Fold):
    """Moves, then a colour program. A later move that adds no fill goes ahead of the program."""

    def __init__(self) -> None:
        self.links = []
        self.stages: list[Column] = []
        self.fill: tuple[float, ...] | None = None
        self.program: list[Column] = []
        self.linear_at = -1
        """Where the program's last instruction starts, if that is an unclipped scaling."""

    def join(self, link: Link) -> Fold | None:
        effect = link.effect
        if isinstance(effect, Shade):
            return self._shade(effect, link)
        if isinstance(effect, Move):
            return self._move(effect, link)
        if isinstance(effect, Resample):
            return self._pick_nearest(effect, link)
        return None

    def _move(self, effect: Move, link: Link) -> Fold | None:
        takes_mean = self.program and self.program[0] == codes.CONTRAST
        if takes_mean and not only_reorders(link):
            return None
        if effect.border == "constant":
            if self.program or self.fill not in (None, effect.fill):
                return None
            self.fill = effect.fill
        width, height, swap = link.before.width, link.before.height, effect.swap
        if swap is not False:
            width, height = width + swap * (height - width), height + swap * (width - height)
        rule = codes.BORDERS[effect.border]
        stage = rule, swap, effect.x, effect.step_x, width, effect.y, effect.step_y, height
        if not _does_nothing(effect, link.before):
            self.stages += stage
        self.links.append(link)
        return self

    def _pick_nearest(self, effect: Resample, link: Link) -> Fold | None:
        if self.program or effect.interpolation not in codes.NEAREST:
            return None
        rule, frame = codes.NEAREST[effect.interpolation], link.before
        self.stages += rule, 0, 0, effect.width, frame.width, 0, effect.height, frame.height
        self.links.append(link)
        return self

    def _shade(self, effect: Shade, link: Link) -> Fold | None:
        if effect.code == codes.CONTRAST and self.links:
            return None  # It needs the mean of finished pixels.
        high, operands, channels = ceiling(link.after), effect.operands, link.after.channels
        if effect.code == codes.SCALE and self.linear_at >= 0:
            earlier = self.program[self.linear_at + 2 :]
            del self.program[self.linear_at :]
            scales, offsets = operands[:channels], operands[channels:]
            scaled = [a * b for a, b in zip(earlier, scales * 2, strict=True)]
            shifted = [a + b for a, b in zip(scaled[channels:], offsets, strict=True)]
            operands = (*scaled[:channels], *shifted)
        unclipped = effect.code == codes.SCALE and high == np.inf
        self.linear_at = len(self.program) if unclipped else -1
        self.program += effect.code, high, *operands
        self.links.append(link)
        return self

    def passes(self, count: int) -> list[Pass]:
        rows, frame = table(self.stages + self.program, count), self.links[0].before
        if not self.stages:
            return [self._pass(shade if self.program else copy, rows)]
        fill = fill_of(self.fill, frame).view(UINT8)
        if not self.program:
            return [self._pass(move, rows, fill)]
        return [self._pass(move_and_shade, rows, fill, len(self.stages))]


def crop_window(links: Sequence[Link], frame: Frame) -> tuple[Column, ...] | None:
    """The x, y, width and height that `links` leave, if all are plain crops; `frame` results."""
    x = y = 0
    for link in links:
        if not is_crop(link):
            return None
        assert isinstance(link.effect, Move)
        x, y = x + link.effect.x, y + link.effect.y
    return x, y, frame.width, frame.height


def source_window(links: Sequence[Link], source: Frame) -> tuple[Column, ...]:
    """The x, y, width and height that hold every source pixel which `links` read."""
    crops = []
    with suppress(Diverged):  # A move that crops some samples only is taken for no crop.
        for link in takewhile(is_crop, links):
            crops.append(link)
    return crop_window(crops, crops[-1].after if crops else source) or ()


def is_crop(link: Link) -> bool:
    effect = link.effect
    if not isinstance(effect, Move) or effect.border is not None:
        return False
    return not agreed(effect.swap | (effect.step_x != 1) | (effect.step_y != 1))


def _does_nothing(move: Move, frame: Frame) -> bool:
    """Whether a move, such as a flip that was not drawn, plainly leaves every sample as it is."""
    width, height, x, y, _, _, step_x, step_y, swap = move
    numbers = (width, height, x, y, step_x, step_y, frame.width, frame.height)
    if swap is not False or np.ndarray in map(type, numbers):
        return False
    return numbers[:6] == (*numbers[6:], 0, 0, 1, 1)


def only_reorders(link: Link) -> bool:
    """Whether a move shows each pixel once."""
    effect, (width, height, *_) = link.effect, link.before
    assert isinstance(effect, Move)
    return effect.border is None and agreed(effect.width * effect.height == width * height)
