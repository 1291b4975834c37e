"""Folding around a separable resampling."""

from functools import cache

import numpy as np

from ...kernels import codes
from ...kernels.arrays import DType
from ...kernels.resample import resample
from ..columns import Column, agreed, ceil, floor, table
from ..effects import Link, Move, Resample, Shade
from ..passes import Pass
from .fold import Fold
from .moves import Moves, crop_window

SAME_SCALE = 1.001
_SMOOTH = ("bilinear", "bicubic", "lanczos")
_MOST_WEIGHTS = 1 << 20
_TIE = 2**-12
"""Added to a resized integer, so that halves round up as in Pillow."""


class Resize(Moves):
    """Crops, one resampling, then moves that keep rows as rows, then one scaling of the values."""

    def __init__(self, crops: list[Link], link: Link, window: tuple[Column, ...]) -> None:
        super().__init__()
        self.links = [*crops, link]
        self.later = len(self.links)
        """Where the links after the resampling start."""
        self.window = self.box = window
        self.size = link.after.width, link.after.height
        assert isinstance(link.effect, Resample)
        self.interpolation = link.effect.interpolation

    @staticmethod
    def after(fold: Fold, link: Link) -> "Resize | None":
        """Begin with the crops of `fold`, if it holds nothing else."""
        if type(fold) is not Moves or not isinstance(link.effect, Resample):
            return None
        if link.effect.interpolation in codes.NEAREST:
            return None
        window = crop_window(fold.links, link.before)
        return Resize(fold.links, link, window) if window else None

    def join(self, link: Link) -> Fold | None:
        effect = link.effect
        if isinstance(effect, Move) and (agreed(effect.swap) or self._outgrown(effect)):
            return None
        if isinstance(effect, Shade) and (
            effect.code != codes.SCALE or link.after.dtype.kind != "f"
        ):
            return None
        if isinstance(effect, Resample):
            alike = not self.program and effect.interpolation == self.interpolation
            return self._resize_again(link) if alike else None
        return super().join(link)

    def _outgrown(self, move: Move) -> bool:
        """Whether padding has too many lines for each to get room for a resized line's weights."""
        if move.border is None:
            return False
        (_, _, wide, high), (width, height) = self.box, self.size
        return bool(agreed(move.width * wide / width + move.height * high / height > _MOST_WEIGHTS))

    def _resize_again(self, link: Link) -> Fold | None:
        crop = crop_window(self.links[self.later :], link.before)
        if self.interpolation not in _SMOOTH or not crop:
            return None
        (left, top, wide, high), (x, y, width, height) = self.box, crop
        scale_x, scale_y = wide / self.size[0], high / self.size[1]
        loses_x = (scale_x > SAME_SCALE) & (link.after.width > width)
        if agreed(loses_x | (scale_y > SAME_SCALE) & (link.after.height > height)):
            return None
        self.box = left + x * scale_x, top + y * scale_y, width * scale_x, height * scale_y
        left, top, wide, high = self.box
        x, y = floor(left + 1e-6), floor(top + 1e-6)
        self.window = x, y, ceil(left + wide - 1e-6) - x, ceil(top + high - 1e-6) - y
        self.size, self.stages = (link.after.width, link.after.height), []
        self.links.append(link)
        self.later = len(self.links)
        return self

    def passes(self, count: int) -> list[Pass]:
        frame, window, box = self.links[0].before, self.window, self.box
        channels = frame.channels
        axes = [c for i in (0, 1) for c in (*window[i::2], *box[i::2], self.size[i])]
        values = self.program[2:] or [1] * channels + [_TIE * (frame.dtype.kind != "f")] * channels
        row = [*axes, *_limits(frame.dtype), *(self.fill or [0] * channels), *values, *self.stages]
        return [self._pass(resample, table(row, count), codes.FILTERS[self.interpolation])]


@cache
def _limits(dtype: DType) -> tuple[float, float]:
    return (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
