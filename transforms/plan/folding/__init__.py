"""The rules for folding neighbouring effects into one pass over the pixels.

A fold takes links for as long as that keeps their meaning. Every condition on a sample's numbers
goes through `agreed`, so whether steps fold never depends on the rest of the batch.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ...kernels import codes, each
from ...kernels.arrays import working_type
from ...kernels.shade import NO_PROGRAM, copy
from ..effects import Displace, Filter, Link, Paint, Resample, Shade, Warp
from ..passes import Pass
from .fold import Fold
from .moves import Moves
from .resize import Resize
from .warps import Warps


def _premultiplied(link: Link) -> Iterator[Link]:
    """Wrap an effect that blends neighbouring pixels, so that hidden colours do not bleed."""
    effect, before, after, step, position = link
    if isinstance(effect, (Resample, Warp, Displace)):
        blends = effect.interpolation not in codes.NEAREST
    else:
        blends = isinstance(effect, Filter) and effect.blends
    if not (blends and before.alpha):
        yield link
        return
    opaque, work = before.level or 1.0, working_type(before.dtype)
    start, end = before._replace(dtype=work), after._replace(dtype=work)
    if isinstance(effect, (Warp, Displace)):
        *colour, alpha = effect.fill
        effect = effect._replace(fill=(*(value * alpha / opaque for value in colour), alpha))
    yield Link(Shade(codes.PREMULTIPLY, (opaque,)), before, start, step, position)
    yield Link(effect, start, end, step, position)
    yield Link(Shade(codes.STRAIGHTEN, (opaque,)), end, after, step, position)


def _joined(fold: Fold, link: Link) -> Fold | None:
    return fold.join(link) or Resize.after(fold, link) or Warps.after(fold, link)


def folded(links: Sequence[Link], fuse: bool = True) -> list[Fold]:
    """Group the links. Without `fuse`, no fold spans two steps."""
    if links and links[0].before.alpha:
        links = [part for link in links for part in _premultiplied(link)]
    folds: list[Fold] = []
    for link in links:
        may_join = folds and (fuse or link.position == folds[-1].links[-1].position)
        if may_join and (joined := _joined(folds[-1], link)):
            folds[-1] = joined
        elif isinstance(link.effect, Warp):
            folds.append(Warps(link))
        elif isinstance(link.effect, (Filter, Paint, Displace)):
            folds.append(Fold(link))
        else:
            folds.append(_joined(Moves(), link) or Fold(link))
    return folds


def passes_of(links: Sequence[Link], count: int, fuse: bool = True) -> list[Pass]:
    """The passes for `count` samples. The first always writes fresh memory."""
    passes = [each_pass for fold in folded(links, fuse) for each_pass in fold.passes(count)]
    if not passes or passes[0].kernel is each.paint:
        frame: Any = links[0].before if links else None
        passes.insert(0, Pass(copy, NO_PROGRAM, (), frame, frame))
    return passes
