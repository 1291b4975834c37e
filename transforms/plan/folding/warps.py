"""Folding warps and resizes into one sampling."""

import math
from functools import reduce

from ..columns import AnyColumn, Column, agreed, every, maximum, minimum, nearest, where
from ..effects import Chain, Effect, Move, PlacedEffect, Projective, Resample, Warp, chained
from ..frame import Frame
from ..matrices import IDENTITY, Matrix, adjugate, depths, mapped, product, scaling, stretch
from ..passes import Canvas, Pass, WarpPass
from .fold import Fold
from .moves import Moves, only_reorders
from .resize import SAME_SCALE, Resize

_ALIASING_SCALE = 1.25
"""How much a lone warp may shrink before it is given a filtered source."""
_FOLDED_ALIASING_SCALE = 1.04
"""The same for several steps, which one by one would have blurred each other."""
_UNEVEN = 1.5
"""A source filtered for a more uneven shrinking would be blurred in the wrong direction too."""
_STEEPEST = 6.0
"""Past this ratio of depths, no one filter suits both the near and the far end of a perspective."""
_THINNEST = 8
"""A thinner image is mostly edge, and each step blends its edges in its own way."""
_MARGIN = 3
"""Edge pixels repeated around an enlarged source, which is as far as a warp's taps reach."""


class Warps(Fold):
    """Warps and resizes as one sampling of the source, with the edges of the images between."""

    def __init__(self, crops: Chain, placed: PlacedEffect[Effect], first: Warp | Resample) -> None:
        super().__init__(*crops, placed)
        self.crops, self.first, self.source = crops, first, placed.before
        self.matrix = first.matrix_from(placed.before)
        antialias = isinstance(first, Warp) and first.antialias
        self.unfiltered_up_to = _ALIASING_SCALE if antialias else math.inf
        self.canvases: list[Canvas] = []

    @staticmethod
    def after(fold: Fold, placed: PlacedEffect[Effect]) -> "Warps | None":
        """Begin with an enlargement. A shrinking resize stays apart, as the warp's antialiasing."""
        warp = placed.effect
        if not (isinstance(fold, Resize) and isinstance(warp, Warp)) or fold.program:
            return None
        alike = warp.interpolation == fold.resize.interpolation and warp.border == "constant"
        if not alike or fold.box is not fold.window:
            return None
        (*crops, resizing), later = fold.chain[: fold.later], fold.chain[fold.later :]
        shrinks = (fold.box.width > fold.resize.width) | (fold.box.height > fold.resize.height)
        if agreed(shrinks | _is_thin(resizing.before) | _is_steep(warp.matrix, placed.after)):
            return None
        if not all(map(_keeps_everything, later)):
            return None
        warps = Warps(crops, resizing, fold.resize)
        for following in (*later, placed):
            warps.extend(following)
        return warps

    def join(self, placed: PlacedEffect[Effect]) -> Fold | None:
        effect, before, after = placed.effect, placed.before, placed.after
        if not isinstance(effect, (Warp, Resample)) or effect.border not in (None, "constant"):
            return None
        if effect.interpolation != self.first.interpolation or effect.interpolation == "nearest":
            return None
        shrink, matrix = maximum(*self._stretch(before)), effect.matrix_from(before)
        x, y = stretch(matrix, after.width / 2, after.height / 2)
        restores = (shrink > SAME_SCALE) & (minimum(x, y) < 1 / SAME_SCALE)
        uneven = maximum(x, y) > _UNEVEN * maximum(minimum(x, y), 1)
        steep = _is_steep(product(self.matrix, matrix), after)
        # A border that repeats the picture would repeat the filtered source, which has other edges.
        repeats = self.first.border not in (None, "constant")
        smears = repeats & (maximum(x, y) > _FOLDED_ALIASING_SCALE)
        if agreed(restores | uneven | steep | smears | _is_thin(self.source) | _is_thin(after)):
            return None
        self.extend(placed)
        return self

    def extend(self, placed: PlacedEffect[Effect]) -> None:
        effect = placed.effect
        assert isinstance(effect, Projective)
        if effect.border == "constant":
            self.canvases.append(Canvas(IDENTITY, *placed.before.size, effect.fill))
        step = effect.matrix_from(placed.before)
        self.canvases = [each._replace(matrix=product(each.matrix, step)) for each in self.canvases]
        self.matrix, self.unfiltered_up_to = product(self.matrix, step), _FOLDED_ALIASING_SCALE
        self.chain.append(placed)

    def passes(self) -> list[Pass]:
        first, source, matrix = self.first, self.source, self.matrix
        _, result, position = self.span
        border, fill = (first.border, first.fill) if isinstance(first, Warp) else ("edge", None)
        prepare: Resample | Move | None = self._filtered(result)
        if prepare:
            shrink = scaling(prepare.width / source.width, prepare.height / source.height)
            matrix = product(shrink, matrix)
        elif isinstance(first, Resample):
            # A constant border is much quicker than a repeated edge.
            grown = source.width + 2 * _MARGIN, source.height + 2 * _MARGIN
            prepare, border = Move(*grown, -_MARGIN, -_MARGIN, "edge"), "constant"
            matrix = product(scaling(1, 1, _MARGIN, _MARGIN), matrix)
        preparing: Fold | None = Moves()
        for placed in (*self.crops, *chained(prepare, source, None, position)):
            assert preparing is not None
            preparing = preparing.join(placed) or Resize.after(preparing, placed)
            source = placed.after
        sampling = matrix, first.interpolation, border, fill, self.canvases
        lead = preparing.passes() if preparing and preparing.chain else []
        return [*lead, WarpPass(source, result, position, *sampling)]

    def _stretch(self, result: Frame) -> tuple[Column, Column]:
        """At the result's centre, unless several perspectives have moved the picture off that."""
        *_, g, h, _ = matrix = self.matrix
        x, y, (width, height) = result.width / 2, result.height / 2, self.source.size
        if self.canvases and not every((g == 0) & (h == 0)):
            across, down = mapped(matrix, x, y)
            shows = (across >= 0) & (across <= width) & (down >= 0) & (down <= height)
            own_x, own_y = mapped(adjugate(matrix), width / 2, height / 2)
            x, y = where(shows, x, own_x), where(shows, y, own_y)
        return stretch(matrix, x, y)

    def _filtered(self, result: Frame) -> Resample | None:
        if self.unfiltered_up_to == math.inf or self.first.interpolation == "nearest":
            return None
        x, y = self._stretch(result)
        if not agreed(maximum(x, y) > self.unfiltered_up_to):
            return None
        width = maximum(nearest(self.source.width / maximum(x, 1)), 1)
        height = maximum(nearest(self.source.height / maximum(y, 1)), 1)
        return Resample(width, height, self.first.interpolation)


def _is_thin(frame: Frame) -> AnyColumn:
    return minimum(frame.width, frame.height) < _THINNEST


def _is_steep(matrix: Matrix, result: Frame) -> AnyColumn:
    """Corners on both sides of the horizon count as steep too."""
    first, *others = depths(matrix, *result.size)
    ratios = [1, *(depth * first / (first * first + 1e-300) for depth in others)]
    return reduce(maximum, ratios) > _STEEPEST * reduce(minimum, ratios)


def _keeps_everything(placed: PlacedEffect[Effect]) -> bool:
    """Whether a move that does not swap axes only mirrors, or pads with a constant."""
    move, (width, height) = placed.effect, placed.before.size
    assert isinstance(move, Move)
    if move.border is None:
        return only_reorders(move, placed.before)
    x, y = move.x, move.y
    covers = (x <= 0) & (y <= 0) & (x + move.width >= width) & (y + move.height >= height)
    return move.border == "constant" and agreed(covers)
