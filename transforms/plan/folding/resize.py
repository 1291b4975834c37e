"""Folding around a separable resampling."""

import math

from ..columns import agreed, ceil, floor
from ..effects import NEAREST, Chain, Effect, Move, PlacedEffect, Resample, Shade
from ..passes import Axis, Pass, ResizePass
from .fold import Fold
from .moves import Moves, Window, crop_window

SAME_SCALE = 1.001
_SMOOTH = ("bilinear", "bicubic", "lanczos")
_MOST_WEIGHTS = 1 << 20


class Resize(Moves):
    """Crops, one resampling, then moves that keep rows as rows, then one scaling of the values."""

    def __init__(self, chain: Chain, resize: Resample, window: Window) -> None:
        super().__init__()
        self.chain, self.resize = list(chain), resize
        self.later = len(chain)
        """Where the effects after the resampling start."""
        self.window = self.box = window
        """The box is what gets scaled, and the window the whole pixels around it."""

    @staticmethod
    def after(fold: Fold, placed: PlacedEffect[Effect]) -> "Resize | None":
        """Begin with the crops of `fold`, if it holds nothing else."""
        resize = placed.effect
        if type(fold) is not Moves or not isinstance(resize, Resample):
            return None
        window = resize.interpolation not in NEAREST and crop_window(fold.chain, placed.before)
        return Resize([*fold.chain, placed], resize, window) if window else None

    def join(self, placed: PlacedEffect[Effect]) -> Fold | None:
        effect = placed.effect
        if isinstance(effect, Shade):
            suits = effect.kind == "scale" and placed.after.dtype.kind == "f"
        elif isinstance(effect, Resample):
            alike = not self.program and effect.interpolation == self.resize.interpolation
            return self._resize_again(placed, effect) if alike else None
        else:
            suits = isinstance(effect, Move) and not agreed(effect.swap) and self._can_pad(effect)
        return Moves.join(self, placed) if suits else None

    def _can_pad(self, move: Move) -> bool:
        """The fill is weighted like a pixel, and each line of padding gets room for weights."""
        if move.border is None:
            return True
        box, size = self.box, self.resize
        weights = move.width * box.width / size.width + move.height * box.height / size.height
        return not any(map(math.isnan, move.fill or ())) and agreed(weights <= _MOST_WEIGHTS)

    def _resize_again(self, placed: PlacedEffect[Effect], resize: Resample) -> Fold | None:
        crop = crop_window(self.chain[self.later :], placed.before)
        if resize.interpolation not in _SMOOTH or not crop:
            return None
        scale_x, scale_y = self.box.width / self.resize.width, self.box.height / self.resize.height
        restores_x = (scale_x > SAME_SCALE) & (resize.width > crop.width)
        if agreed(restores_x | (scale_y > SAME_SCALE) & (resize.height > crop.height)):
            return None
        left, top = self.box.x + crop.x * scale_x, self.box.y + crop.y * scale_y
        self.box = box = Window(left, top, crop.width * scale_x, crop.height * scale_y)
        x, y = floor(left + 1e-6), floor(top + 1e-6)
        right, bottom = ceil(left + box.width - 1e-6), ceil(top + box.height - 1e-6)
        self.window, self.resize, self.stages = Window(x, y, right - x, bottom - y), resize, []
        self.chain.append(placed)
        self.later = len(self.chain)
        return self

    def passes(self) -> list[Pass]:
        window, box, resize = self.window, self.box, self.resize
        x = Axis(window.x, window.width, box.x, box.width, resize.width)
        y = Axis(window.y, window.height, box.y, box.height, resize.height)
        moves = self.stages, self.fill, self.program
        return [ResizePass(*self.span, *moves, x, y, resize.interpolation)]
