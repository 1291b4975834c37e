"""Folding warps and resizes into one sampling."""

import math
from collections.abc import Sequence
from typing import Any

from ...kernels.arrays import Array
from ...kernels.warp import warp
from ..columns import Column, agreed, maximum, minimum, nearest, table
from ..effects import Link, Move, Resample, Warp, linked
from ..frame import Frame
from ..matrices import IDENTITY, Matrix, product, scaling, stretch
from ..passes import Pass
from .fold import Fold, fill_of
from .moves import Moves, only_reorders
from .resize import SAME_SCALE, Resize

_ALIASING_SCALE = 1.25
"""How much a lone warp may shrink before it is given a filtered source."""
_FOLDED_ALIASING_SCALE = 1.04
"""The same for several steps, which one by one would have blurred each other."""
_UNEVEN = 1.5
"""A source filtered for a more uneven shrinking would be blurred in the wrong direction too."""
_THINNEST = 8
"""A thinner image is mostly edge, and each step blends its edges in its own way."""
_MARGIN = 3
"""Edge pixels repeated around an enlarged source, which is as far as a warp's taps reach."""


class Warps(Fold):
    """Warps and resizes as one sampling of the source, with the edges of the images between."""

    def __init__(self, link: Link, crops: Sequence[Link] = ()) -> None:
        assert isinstance(link.effect, (Warp, Resample))
        self.links, self.crops, self.first = [*crops, link], list(crops), link
        self.matrix: Matrix = link.effect.matrix_from(link.before)
        self.interpolation: str = link.effect.interpolation
        antialias = isinstance(link.effect, Warp) and link.effect.antialias
        self.unfiltered_up_to = _ALIASING_SCALE if antialias else math.inf
        self.canvases: list[tuple[Matrix, Frame, Array]] = []

    @staticmethod
    def after(fold: Fold, link: Link) -> "Warps | None":
        """Begin with an enlargement. A shrinking resize stays apart, as the warp's antialiasing."""
        effect = link.effect
        if not (isinstance(fold, Resize) and isinstance(effect, Warp)) or fold.program:
            return None
        alike = effect.interpolation == fold.interpolation and effect.border == "constant"
        if not alike or fold.box is not fold.window:
            return None
        later = fold.links[fold.later :]
        shrinks = (fold.box[2] > fold.size[0]) | (fold.box[3] > fold.size[1])
        if agreed(shrinks | _is_thin(fold.links[fold.later - 1].before)) or not all(
            map(_keeps_everything, later)
        ):
            return None
        warps = Warps(fold.links[fold.later - 1], crops=fold.links[: fold.later - 1])
        for following in (*later, link):
            warps.extend(following)
        return warps

    def join(self, link: Link) -> Fold | None:
        effect = link.effect
        if not isinstance(effect, (Warp, Resample)) or effect.interpolation != self.interpolation:
            return None
        if self.interpolation == "nearest" or getattr(effect, "border", "constant") != "constant":
            return None
        shrink = maximum(*stretch(self.matrix, *link.before[:2]))
        x, y = stretch(effect.matrix_from(link.before), *link.after[:2])
        restores = (shrink > SAME_SCALE) & (minimum(x, y) < 1 / SAME_SCALE)
        uneven = maximum(x, y) > _UNEVEN * maximum(minimum(x, y), 1)
        # A border that repeats the picture would repeat the filtered source, which has other edges.
        repeats = getattr(self.first.effect, "border", "constant") != "constant"
        smears = repeats & (maximum(x, y) > _FOLDED_ALIASING_SCALE)
        if agreed(restores | uneven | smears | _is_thin(self.first.before) | _is_thin(link.after)):
            return None
        self.extend(link)
        return self

    def extend(self, link: Link) -> None:
        assert isinstance(link.effect, (Move, Warp, Resample))
        if not isinstance(link.effect, Resample) and link.effect.border == "constant":
            self.canvases.append((IDENTITY, link.before, fill_of(link.effect.fill, link.before)))
        step = link.effect.matrix_from(link.before)
        self.canvases = [(product(onto, step), size, fill) for onto, size, fill in self.canvases]
        self.matrix, self.unfiltered_up_to = product(self.matrix, step), _FOLDED_ALIASING_SCALE
        self.links.append(link)

    def passes(self, count: int) -> list[Pass]:
        first, source, result = self.first.effect, self.first.before, self.links[-1].after
        border, fill = (first.border, first.fill) if isinstance(first, Warp) else ("edge", None)
        matrix = self.matrix
        prepare: Resample | Move | None = self._filtered(source, result)
        if prepare:
            shrink = scaling(prepare.width / source.width, prepare.height / source.height)
            matrix = product(shrink, matrix)
        elif isinstance(first, Resample):
            # A constant border is much quicker than a repeated edge.
            grown = source.width + 2 * _MARGIN, source.height + 2 * _MARGIN
            prepare, border = Move(*grown, -_MARGIN, -_MARGIN, "edge"), "constant"
            matrix = product(scaling(1, 1, _MARGIN, _MARGIN), matrix)
        lead = self.crops + linked(prepare, source)
        row = [*matrix, *(c for onto, frame, _ in self.canvases for c in (*onto, *frame[:2]))]
        fills = tuple(fill for *_, fill in self.canvases)
        settings = (self.interpolation, border, fill_of(fill, source), fills)
        sampling = Pass(
            warp, table(row, count), settings, lead[-1].after if lead else source, result
        )
        preparing: Any = Moves()
        for link in lead:
            preparing = preparing.join(link) or Resize.after(preparing, link)
        return [*(preparing.passes(count) if lead else ()), sampling]

    def _filtered(self, source: Frame, result: Frame) -> Resample | None:
        if self.unfiltered_up_to == math.inf or self.interpolation == "nearest":
            return None
        x, y = stretch(self.matrix, result.width, result.height)
        if not agreed(maximum(x, y) > self.unfiltered_up_to):
            return None
        width, height = (
            nearest(source.width / maximum(x, 1)),
            nearest(source.height / maximum(y, 1)),
        )
        return Resample(maximum(width, 1), maximum(height, 1), self.interpolation)


def _is_thin(frame: Frame) -> Column:
    return minimum(frame.width, frame.height) < _THINNEST


def _keeps_everything(link: Link) -> bool:
    """Whether a move that does not swap axes only mirrors, or pads with a constant."""
    effect, (width, height, *_) = link.effect, link.before
    assert isinstance(effect, Move)
    if effect.border is None:
        return only_reorders(link)
    x, y = effect.x, effect.y
    covers = (x <= 0) & (y <= 0) & (x + effect.width >= width) & (y + effect.height >= height)
    return effect.border == "constant" and agreed(covers)
