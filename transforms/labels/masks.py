"""Masks take the nearest pixel centre. Neighbouring maps are composed, so that they round once."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..kernels import codes
from ..kernels.arrays import UINT8, Array, DType
from ..kernels.memory import empty
from ..kernels.nearest import nearest
from ..plan.effects import Displace, Effect, Link, Move, Resample, Warp
from ..plan.folding import passes_of
from ..plan.frame import Frame, pixel_array
from ..plan.passes import Pass, run_passes


class MaskPasses:
    """Geometric links, planned for masks of one kind."""

    def __init__(
        self, links: Sequence[Link], fuse: bool, channels: int, dtype: DType, fill: float = 0
    ) -> None:
        self._kind, self._pixel = (channels, dtype, None), (fill,) * channels
        self._passes: list[Pass] = []
        plain: list[Link] = []
        for run in _runs(links, fuse):
            start, end = _worth_composing(run)
            plain += run[:start]
            if start < end:
                self._passes += *self._one_by_one(plain), self._composed(run[start:end])
                plain = []
            plain += run[end:]
        self._passes += self._one_by_one(plain)

    def many(self, masks: Array) -> Array:
        """NHWC masks, in fresh memory."""
        if not self._passes:
            return masks.copy()
        width, height, channels, dtype, _, _, _ = self._passes[-1].after
        out = empty((len(masks), height, width, channels), dtype)
        if len(masks):
            run_passes(self._passes, masks, out)
        return out

    def one(self, mask: Array) -> Array:
        """The same for an HW or HWC mask."""
        if not self._passes:
            return mask.copy()
        if mask.ndim == 3:
            return self.many(mask[None])[0]  # type: ignore[no-any-return]
        return self.many(mask[None, :, :, None])[0, :, :, 0]

    def _frame(self, frame: Frame) -> Frame:
        return Frame(frame.width, frame.height, *self._kind)

    def _one_by_one(self, links: Sequence[Link]) -> list[Pass]:
        own = []
        for effect, before, after, _, _ in links:
            if isinstance(effect, Move):
                effect = Move(*effect[:5], self._pixel, *effect[6:])
            elif isinstance(effect, Resample):
                effect = Resample(effect.width, effect.height, "nearest")
            else:
                assert isinstance(effect, Warp | Displace)
                effect = effect._replace(interpolation="nearest", fill=self._pixel)
            own.append(Link(effect, self._frame(before), self._frame(after), None))
        return passes_of(own, 1) if own else []

    def _composed(self, run: Sequence[Link]) -> Pass:
        row: list[float] = []
        for effect, before, after, _, _ in reversed(run):
            assert isinstance(effect, (Move, Resample, Warp))
            matrix = effect.matrix_from(before)
            if matrix[6] * after.width + matrix[7] * after.height + 2 * matrix[8] < 0:
                matrix = tuple(-value for value in matrix)
            row += *matrix, before.width, before.height, _border(effect)
        fill = pixel_array(self._pixel, *self._kind[:2]).view(UINT8)
        frames = self._frame(run[0].before), self._frame(run[-1].after)
        return Pass(nearest, np.array([row], float), (fill,), *frames)


def _runs(links: Sequence[Link], fuse: bool) -> Iterator[list[Link]]:
    """Stretches of links that make one map. Without `fuse`, none spans two steps."""
    run: list[Link] = []
    for link in links:
        apart = run and not fuse and link.position != run[0].position
        if apart or (run and not (_composes(run[0]) and _composes(link))):
            yield run
            run = []
        run.append(link)
    if run:
        yield run


def _composes(link: Link) -> bool:
    """Where the image itself takes the nearest pixel, the mask must take the same one."""
    effect = link.effect
    if isinstance(effect, (Resample, Warp)):
        return effect.interpolation not in codes.NEAREST
    return isinstance(effect, Move)


def _worth_composing(run: Sequence[Link]) -> tuple[int, int]:
    """The start and end of the part where composing spares a rounding, or is quicker."""
    places = [at for at, link in enumerate(run) if not isinstance(link.effect, Move)]
    if not places or not _composes(run[0]):
        return 0, 0
    first = run[places[0]].effect
    if len(places) == 1 and getattr(first, "border", None) not in ("constant", "edge"):
        return 0, 0
    # Moves that repeat pixels are exact anyway, and quicker by themselves.
    start, end = places[0], places[-1] + 1
    while start and _border(run[start - 1].effect) == codes.CONSTANT:
        start -= 1
    while end < len(run) and _border(run[end].effect) == codes.CONSTANT:
        end += 1
    return start, end


def _border(effect: Effect) -> int:
    return codes.BORDERS[getattr(effect, "border", None)]
