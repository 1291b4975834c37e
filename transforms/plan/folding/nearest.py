"""Masks take the nearest pixel centre. Neighbouring maps are composed, so that they round once."""

from collections.abc import Iterator

from ..effects import (
    NEAREST,
    Displace,
    Geometric,
    Geometry,
    Move,
    Pixel,
    PlacedEffect,
    Resample,
)
from ..frame import Frame
from ..matrices import turned_ahead
from ..passes import Canvas, NearestPass, Pass
from . import passes_of


def nearest_passes(geometry: Geometry, mask: Frame, fill: Pixel, fuse: bool) -> list[Pass]:
    """The passes that take a mask of this kind where `geometry` takes its image."""
    passes: list[Pass] = []
    plain: list[PlacedEffect[Geometric]] = []
    for run in _runs(geometry, fuse):
        start, end = _worth_composing(run)
        plain += run[:start]
        if start < end:
            passes += *_one_by_one(plain, mask, fill), _composed(run[start:end], mask, fill)
            plain = []
        plain += run[end:]
    return passes + _one_by_one(plain, mask, fill)


def _one_by_one(geometry: Geometry, mask: Frame, fill: Pixel) -> list[Pass]:
    chain = []
    for placed in geometry:
        effect = placed.effect
        if isinstance(effect, Resample):
            effect = Resample(effect.width, effect.height, "nearest")
        elif not isinstance(effect, Move):
            effect = effect._replace(interpolation="nearest", fill=fill)
        elif effect.border:
            effect = effect._replace(fill=fill)
        frames = mask.sized(*placed.before.size), mask.sized(*placed.after.size)
        chain.append(PlacedEffect(effect, *frames, placed.step, placed.position))
    return passes_of(chain) if chain else []


def _composed(run: Geometry, mask: Frame, fill: Pixel) -> Pass:
    maps = []
    for placed in reversed(run):
        assert not isinstance(placed.effect, Displace)
        matrix = turned_ahead(placed.effect.matrix_from(placed.before), *placed.after.size)
        width, height = placed.before.size
        maps.append(Canvas(matrix, width, height, fill, placed.effect.border))
    frames = mask.sized(*run[0].before.size), mask.sized(*run[-1].after.size)
    return NearestPass(*frames, run[-1].position, maps)


def _runs(geometry: Geometry, fuse: bool) -> Iterator[Geometry]:
    """Stretches of effects that make one map. Without `fuse`, none spans two steps."""
    run: list[PlacedEffect[Geometric]] = []
    for placed in geometry:
        apart = run and not fuse and placed.position != run[0].position
        if apart or (run and not (_composes(run[0].effect) and _composes(placed.effect))):
            yield run
            run = []
        run.append(placed)
    if run:
        yield run


def _composes(effect: Geometric) -> bool:
    """Where the image itself takes the nearest pixel, the mask must take the same one."""
    blends = effect.interpolation not in NEAREST and not isinstance(effect, Displace)
    return blends or isinstance(effect, Move)


def _worth_composing(run: Geometry) -> tuple[int, int]:
    """The start and end of the part where composing spares a rounding, or is quicker."""
    places = [at for at, placed in enumerate(run) if not isinstance(placed.effect, Move)]
    if not places or not _composes(run[0].effect):
        return 0, 0
    if len(places) == 1 and run[places[0]].effect.border not in ("constant", "edge"):
        return 0, 0
    # Moves that repeat pixels are exact anyway, and quicker by themselves.
    start, end = places[0], places[-1] + 1
    while start and run[start - 1].effect.border in (None, "constant"):
        start -= 1
    while end < len(run) and run[end].effect.border in (None, "constant"):
        end += 1
    return start, end
