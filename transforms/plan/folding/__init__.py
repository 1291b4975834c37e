"""The rules for folding neighbouring effects into one pass over the pixels.

A fold takes effects for as long as that keeps their meaning. Every condition on a sample's numbers
goes through `agreed`, so whether steps fold never depends on the rest of the batch.
"""

from collections.abc import Iterator

from ...arrays import working_type
from ..effects import (
    NEAREST,
    Chain,
    Displace,
    Effect,
    Filter,
    Geometric,
    PlacedEffect,
    Shade,
    Warp,
)
from ..operations import Operation
from ..passes import MovePass, Pass, WarpPass
from .fold import Fold
from .moves import Moves
from .resize import Resize
from .warps import Warps


def _premultiplied(placed: PlacedEffect[Effect]) -> Iterator[PlacedEffect[Effect]]:
    """Wrap an effect that blends neighbouring pixels, so that hidden colours do not bleed."""
    effect, before, after = placed.effect, placed.before, placed.after
    if isinstance(effect, Geometric):
        blends = effect.interpolation not in NEAREST
    else:
        blends = isinstance(effect, Operation | Filter) and effect.blends
    if not (blends and before.alpha):
        yield placed
        return
    opaque, work = before.level or 1.0, working_type(before.dtype)
    start, end = before._replace(dtype=work), after._replace(dtype=work)
    if isinstance(effect, Warp | Displace):
        *colour, alpha = effect.fill
        effect = effect._replace(fill=(*(value * alpha / opaque for value in colour), alpha))
    origin = placed.step, placed.position
    yield PlacedEffect(Shade("premultiply", (opaque,)), before, start, *origin)
    yield PlacedEffect(effect, start, end, *origin)
    yield PlacedEffect(Shade("straighten", (opaque,)), end, after, *origin)


def _joined(fold: Fold, placed: PlacedEffect[Effect]) -> Fold | None:
    return fold.join(placed) or Resize.after(fold, placed) or Warps.after(fold, placed)


def folded(chain: Chain, fuse: bool = True) -> list[Fold]:
    """Group the effects. Without `fuse`, no fold spans two steps."""
    if chain and chain[0].before.alpha:
        chain = [part for placed in chain for part in _premultiplied(placed)]
    folds: list[Fold] = []
    for placed in chain:
        may_join = folds and (fuse or placed.position == folds[-1].chain[-1].position)
        if may_join and (joined := _joined(folds[-1], placed)):
            folds[-1] = joined
        elif isinstance(placed.effect, Warp):
            folds.append(Warps([], placed, placed.effect))
        elif isinstance(placed.effect, Operation):
            folds.append(Fold(placed))
        else:
            folds.append(_joined(Moves(), placed) or Fold(placed))
    return folds


def passes_of(chain: Chain, fuse: bool = True, fork: int = 0) -> list[Pass]:
    """`fork` is the position of a step that makes views. They share the passes before it."""
    passes: list[Pass] = []
    warp: WarpPass | None = None  # The last warp, while only colour steps have followed it.
    if len(folds := folded(chain, fuse)) == 1:
        return folds[0].passes()
    for fold in folds:
        own = fold.passes()
        if warp and type(fold) is Moves and (mirror := fold.mirror()):
            # The warp can do a later flip for free, and colour steps do not mind the order.
            warp.extend_by(mirror)
            own = [MovePass(*fold.span, [], None, fold.program)] if fold.program else []
        elif isinstance(last := own[-1], WarpPass) and fuse and last.position >= fork:
            warp = last if last.interpolation != "nearest" else None
        else:
            warp = None
        passes += own
    return passes
