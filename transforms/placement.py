"""Where a record's result lies in its source, for georeferences and for decoding a window."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .labels.follow import follow_one
from .labels.sample import RASTERS, Sample
from .plan.effects import (
    Geometric,
    Move,
    Resample,
    Warp,
)
from .plan.folding.moves import is_crop
from .plan.matrices import IDENTITY, Matrix, product, scaling
from .plan.plan import Plan
from .record import Record


def from_window(record: Record) -> tuple[tuple[int, int, int, int], Record]:
    """What the first steps leave of the source if they only crop, and the record of the others."""
    whole = record._plan
    later = (placed.position for placed in whole.chain if not is_crop(placed))
    count = next(later, len(whole.steps))
    x, y, width, height = record.head(count).window
    plan = Plan.of(whole.source.sized(width, height), (), whole.fuse)
    for step, drawn, _ in whole.steps[count:]:
        plan = plan.then(step, drawn)
    return (x, y, width, height), Record(plan, 0, record._checks_white, record._label_options)


def moved_objects(record: Record, objects: Sample, result: Sample) -> Sample:
    """Give a result the objects of its source, which need no pixels to follow the record."""
    moved = follow_one(objects.with_defaults(record._label_options), record._plan, result.image)
    vars(moved).update({name: value for name, value in vars(result).items() if name in RASTERS})
    return moved


class Placement(NamedTuple):
    """Where a result lies in its source."""

    matrix: Array
    """From positions in the result to those in the source."""
    obstacle: str
    """A step that no affine matrix describes, which `matrix` takes for a resize; or ""."""
    size: tuple[int, int]
    """The result's height and width."""


def placement_of(record: Record, scale: int = 1) -> Placement:
    """With `scale`, it is that of a twin so many times as large."""
    plan, matrix, obstacle = record._plan, IDENTITY, ""
    for placed in plan.chain:
        effect, before, after = placed.effect, placed.before, placed.after
        if not (isinstance(effect, Geometric) or placed.scrambles):
            continue
        back: Matrix = (0,) * 9
        if isinstance(effect, Resample | Warp) or (
            type(effect) is Move and effect.border != "wrap"
        ):
            back = effect.matrix_from(before)
        if max(abs(back[6]), abs(back[7])) >= 1e-12 * abs(back[8]):
            back = scaling(before.width / after.width, before.height / after.height)
            obstacle = obstacle or type(placed.step).__name__
        matrix = product(matrix, back)
    a, b, x, c, d, y, _, _, depth = matrix
    affine = np.array([[a, b, x * scale], [c, d, y * scale], [0, 0, depth]]) / depth
    return Placement(affine, obstacle, (plan.frame.height * scale, plan.frame.width * scale))


def displaces(record: Record) -> bool:
    """Whether any pixel of the result stands elsewhere than in the source."""
    matrix, obstacle, _ = placement_of(record)
    return bool(obstacle) or not np.array_equal(matrix, np.eye(3))


def only_moves(record: Record) -> bool:
    """Whether each pixel of the result is one of the source's."""
    effects = (placed.effect for placed in record._plan.chain)
    return all(isinstance(effect, Move) and effect.border != "constant" for effect in effects)


def is_geometry_alone(record: Record) -> bool:
    return all(isinstance(placed.effect, Geometric) for placed in record._plan.chain)
