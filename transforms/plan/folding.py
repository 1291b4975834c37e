"""The rules for folding neighbouring effects into one pass over the pixels.

A fold takes links for as long as that keeps their meaning. Every condition on a sample's numbers
goes through `agreed`, so whether steps fold never depends on the rest of the batch.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..kernels import codes, each
from ..kernels.arrays import UINT8, Array, DType, working_type
from ..kernels.move import move, move_and_shade
from ..kernels.resample import resample
from ..kernels.shade import copy, shade
from ..kernels.warp import displace, warp
from .columns import Column, agreed, ceil, floor, maximum, minimum, nearest, table
from .effects import Displace, Filter, Link, Move, Paint, Resample, Shade, Warp, ceiling, linked
from .frame import Frame, pixel_array
from .matrices import IDENTITY, Matrix, product, scaling, stretch
from .passes import Pass

_SMOOTH = ("bilinear", "bicubic", "lanczos")
_SAME_SCALE = 1.001
_ALIASING_SCALE = 1.25
"""How much a warp may shrink before it is given a filtered source."""
_TIE = 2**-12
"""Added to a resized integer, so that halves round up as in Pillow."""
_MARGIN = 3
"""Edge pixels repeated around an enlarged source, which is as far as a warp's taps reach."""


class Fold:
    """Links that one kernel carries out together. This base class holds a lone link."""

    def __init__(self, link: Link) -> None:
        self.links = [link]

    def join(self, link: Link) -> "Fold | None":
        """The fold that also does `link`, if there is one. This one is then used up."""
        return None

    def passes(self, count: int) -> list[Pass]:
        effect = self.links[0].effect
        if isinstance(effect, Displace):
            fill = _fill(effect.fill, self.links[0].before)
            settings = (effect.field, effect.interpolation, effect.border, fill)
            return [self._pass(displace, table(effect.arguments, count, object), *settings)]
        assert isinstance(effect, Filter | Paint)
        kernel: Any = each.paint
        if isinstance(effect, Filter):
            into = each.call_into_all if effect.pointwise else each.call_into
            kernel = into if effect.into else each.call
        return [self._pass(kernel, table(effect.arguments, count, object), effect.function)]

    def _pass(self, kernel: Any, rows: Array, *settings: object) -> Pass:
        return Pass(kernel, rows, settings, self.links[0].before, self.links[-1].after)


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
            return self._resize(effect, link)
        return None

    def _move(self, effect: Move, link: Link) -> Fold | None:
        takes_mean = self.program and self.program[0] == codes.CONTRAST
        if takes_mean and not _only_reorders(link):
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

    def _resize(self, effect: Resample, link: Link) -> Fold | None:
        if effect.interpolation not in codes.NEAREST:
            window = crop_window(self.links, link.before)
            return Resize(self.links, link, window) if window else None
        if self.program:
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
        fill = _fill(self.fill, frame).view(UINT8)
        if not self.program:
            return [self._pass(move, rows, fill)]
        return [self._pass(move_and_shade, rows, fill, len(self.stages))]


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

    def join(self, link: Link) -> Fold | None:
        effect = link.effect
        if isinstance(effect, Move) and agreed(effect.swap):
            return None
        if isinstance(effect, Shade) and (
            effect.code != codes.SCALE or link.after.dtype.kind != "f"
        ):
            return None
        if isinstance(effect, Resample | Warp):
            if self.program or effect.interpolation != self.interpolation:
                return None
            return self._resize_again(link) if isinstance(effect, Resample) else self._warp(link)
        return super().join(link)

    def _resize_again(self, link: Link) -> Fold | None:
        crop = crop_window(self.links[self.later :], link.before)
        if self.interpolation not in _SMOOTH or not crop:
            return None
        (left, top, wide, high), (x, y, width, height) = self.box, crop
        scale_x, scale_y = wide / self.size[0], high / self.size[1]
        loses_x = (scale_x > _SAME_SCALE) & (link.after.width > width)
        if agreed(loses_x | (scale_y > _SAME_SCALE) & (link.after.height > height)):
            return None
        self.box = left + x * scale_x, top + y * scale_y, width * scale_x, height * scale_y
        left, top, wide, high = self.box
        x, y = floor(left + 1e-6), floor(top + 1e-6)
        self.window = x, y, ceil(left + wide - 1e-6) - x, ceil(top + high - 1e-6) - y
        self.size, self.stages = (link.after.width, link.after.height), []
        self.links.append(link)
        self.later = len(self.links)
        return self

    def _warp(self, link: Link) -> Fold | None:
        """An enlargement folds into a warp. A shrinking one stays, as the warp's antialiasing."""
        assert isinstance(link.effect, Warp)
        later = self.links[self.later :]
        if link.effect.border != "constant" or self.box is not self.window:
            return None
        shrinks = (self.box[2] > self.size[0]) | (self.box[3] > self.size[1])
        if agreed(shrinks) or not all(map(_keeps_everything, later)):
            return None
        fold = Warps(self.links[self.later - 1], crops=self.links[: self.later - 1])
        for following in (*later, link):
            fold.extend(following)
        return fold

    def passes(self, count: int) -> list[Pass]:
        frame, window, box = self.links[0].before, self.window, self.box
        channels = frame.channels
        axes = [c for i in (0, 1) for c in (*window[i::2], *box[i::2], self.size[i])]
        values = self.program[2:] or [1] * channels + [_TIE * (frame.dtype.kind != "f")] * channels
        row = [*axes, *_limits(frame.dtype), *(self.fill or [0] * channels), *values, *self.stages]
        return [self._pass(resample, table(row, count), codes.FILTERS[self.interpolation])]


class Warps(Fold):
    """Warps and resizes as one sampling of the source, with the edges of the images between."""

    def __init__(self, link: Link, crops: Sequence[Link] = ()) -> None:
        assert isinstance(link.effect, Warp | Resample)
        self.links, self.crops, self.first = [*crops, link], list(crops), link
        self.matrix: Matrix = link.effect.matrix_from(link.before)
        self.interpolation: str = link.effect.interpolation
        self.antialias = isinstance(link.effect, Warp) and link.effect.antialias
        self.canvases: list[tuple[Matrix, Frame, Array]] = []

    def join(self, link: Link) -> Fold | None:
        effect = link.effect
        if not isinstance(effect, Warp | Resample) or effect.interpolation != self.interpolation:
            return None
        if self.interpolation == "nearest" or getattr(effect, "border", "constant") != "constant":
            return None
        shrink = maximum(*stretch(self.matrix, *link.before[:2]))
        enlarge = minimum(*stretch(effect.matrix_from(link.before), *link.after[:2]))
        if agreed((shrink > _SAME_SCALE) & (enlarge < 1 / _SAME_SCALE)):
            return None
        self.extend(link)
        return self

    def extend(self, link: Link) -> None:
        assert isinstance(link.effect, Move | Warp | Resample)
        if not isinstance(link.effect, Resample) and link.effect.border == "constant":
            self.canvases.append((IDENTITY, link.before, _fill(link.effect.fill, link.before)))
        step = link.effect.matrix_from(link.before)
        self.canvases = [(product(onto, step), size, fill) for onto, size, fill in self.canvases]
        self.matrix, self.antialias = product(self.matrix, step), True
        self.links.append(link)

    def passes(self, count: int) -> list[Pass]:
        first, source, result = self.first.effect, self.first.before, self.links[-1].after
        border, fill = (first.border, first.fill) if isinstance(first, Warp) else ("edge", None)
        matrix, prepare = self.matrix, self._filtered(source, result)
        if prepare:
            shrink = scaling(prepare.width / source.width, prepare.height / source.height)
            matrix = product(shrink, matrix)
        elif isinstance(first, Resample):
            # OpenCV's constant border is much quicker than its repeated edge.
            grown = source.width + 2 * _MARGIN, source.height + 2 * _MARGIN
            prepare, border = Move(*grown, -_MARGIN, -_MARGIN, "edge"), "constant"
            matrix = product(scaling(1, 1, _MARGIN, _MARGIN), matrix)
        lead = self.crops + linked(prepare, source)
        row = [*matrix, *(c for onto, frame, _ in self.canvases for c in (*onto, *frame[:2]))]
        fills = tuple(fill for *_, fill in self.canvases)
        settings = (self.interpolation, border, _fill(fill, source), fills)
        sampling = Pass(
            warp, table(row, count), settings, lead[-1].after if lead else source, result
        )
        return [*(passes_of(lead, count) if lead else ()), sampling]

    def _filtered(self, source: Frame, result: Frame) -> Resample | Move | None:
        if not self.antialias or self.interpolation == "nearest":
            return None
        x, y = stretch(self.matrix, result.width, result.height)
        if not agreed(maximum(x, y) > _ALIASING_SCALE):
            return None
        width, height = (
            nearest(source.width / maximum(x, 1)),
            nearest(source.height / maximum(y, 1)),
        )
        return Resample(maximum(width, 1), maximum(height, 1), self.interpolation)


def crop_window(links: Sequence[Link], frame: Frame) -> tuple[Column, ...] | None:
    """The x, y, width and height that `links` leave, if all are plain crops; `frame` results."""
    x = y = 0
    for link in links:
        if not is_crop(link):
            return None
        assert isinstance(link.effect, Move)
        x, y = x + link.effect.x, y + link.effect.y
    return x, y, frame.width, frame.height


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


def _only_reorders(link: Link) -> bool:
    """Whether a move shows each pixel once."""
    effect, (width, height, *_) = link.effect, link.before
    assert isinstance(effect, Move)
    return effect.border is None and agreed(effect.width * effect.height == width * height)


def _keeps_everything(link: Link) -> bool:
    """Whether a move that does not swap axes only mirrors, or pads with a constant."""
    effect, (width, height, *_) = link.effect, link.before
    assert isinstance(effect, Move)
    if effect.border is None:
        return _only_reorders(link)
    x, y = effect.x, effect.y
    covers = (x <= 0) & (y <= 0) & (x + effect.width >= width) & (y + effect.height >= height)
    return effect.border == "constant" and agreed(covers)


def _fill(values: tuple[float, ...] | None, frame: Frame) -> Array:
    return pixel_array(values, frame.channels, frame.dtype)


@cache
def _limits(dtype: DType) -> tuple[float, float]:
    return (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _premultiplied(link: Link) -> Iterator[Link]:
    """Wrap an effect that blends neighbouring pixels, so that hidden colours do not bleed."""
    effect, before, after, step, position = link
    if isinstance(effect, Resample | Warp | Displace):
        blends = effect.interpolation not in codes.NEAREST
    else:
        blends = isinstance(effect, Filter) and effect.blends
    if not (blends and before.alpha):
        yield link
        return
    opaque, work = before.level or 1.0, working_type(before.dtype)
    start, end = before._replace(dtype=work), after._replace(dtype=work)
    if isinstance(effect, Warp | Displace):
        *colour, alpha = effect.fill
        effect = effect._replace(fill=(*(value * alpha / opaque for value in colour), alpha))
    yield Link(Shade(codes.PREMULTIPLY, (opaque,)), before, start, step, position)
    yield Link(effect, start, end, step, position)
    yield Link(Shade(codes.STRAIGHTEN, (opaque,)), end, after, step, position)


def folded(links: Sequence[Link], fuse: bool = True) -> list[Fold]:
    """Group the links. Without `fuse`, no fold spans two steps."""
    if links and links[0].before.alpha:
        links = [part for link in links for part in _premultiplied(link)]
    folds: list[Fold] = []
    for link in links:
        may_join = folds and (fuse or link.position == folds[-1].links[-1].position)
        if may_join and (joined := folds[-1].join(link)):
            folds[-1] = joined
        elif isinstance(link.effect, Warp):
            folds.append(Warps(link))
        else:
            folds.append(Moves().join(link) or Fold(link))
    return folds


_COPY = np.empty((1, 0))


def passes_of(links: Sequence[Link], count: int, fuse: bool = True) -> list[Pass]:
    """The passes for `count` samples. The first always writes fresh memory."""
    passes = [each_pass for fold in folded(links, fuse) for each_pass in fold.passes(count)]
    if not passes or passes[0].kernel is each.paint:
        frame: Any = links[0].before if links else None
        passes.insert(0, Pass(copy, _COPY, (), frame, frame))
    return passes
