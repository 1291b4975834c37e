"""A plan's geometry read backwards, as links that images and labels can follow like any others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import Function
from ..errors import TransformError
from ..kernels.arrays import FLOAT32, Array
from ..kernels.geometry import undisplace
from ..plan.effects import Displace, Link, Move, Resample, Warp
from ..plan.plan import Plan
from .course import forwards
from .follow import carried, geometric
from .journey import Journey, mask_kind
from .rasters import moved_image
from .routes import field_of, routes_of, with_field
from .sample import Sample


class Inverse:
    """From a plan's result back to its source."""

    def __init__(self, plan: Plan) -> None:
        for step, *_ in plan.taken:
            if isinstance(step, Function):
                raise TransformError(
                    f"{step!r} cannot be undone, since a plain function does not say what it "
                    "does. Apply it outside the pipeline, or make it a Transform."
                )
        self._plan = plan
        self._forward = geometric(plan.links, "cannot be undone")
        self._links = _reversed(self._forward)

    def image(self, image: Array) -> Array:
        """An HWC image that covers the result, at any resolution."""
        result, (height, width, _), links = self._plan.frame, image.shape, self._links
        if (width, height) != result[:2]:
            enlarge = Resample(result.width, result.height, "bilinear")
            links = [Link(enlarge, result.sized(width, height), result, None, -1), *links]
        return moved_image(image, links, self._plan.fuse)

    def labels(self, sample: Sample, image: Any) -> Sample:
        """An object in any copy that a border made goes back to where the original lies."""
        routes = routes_of(self._forward) if sample.has_objects else []
        back = [self._links if route == self._forward else _reversed(route) for route in routes]
        size, fuse = self._plan.frame[:2], self._plan.fuse
        return carried(sample, image, Journey(self._links, back, size, fuse, mask_kind(sample)))


def _reversed(links: Sequence[Link]) -> list[Link]:
    return [_undone(link) for link in reversed(links)]


def _undone(link: Link) -> Link:
    effect, before, after, step, position = link
    size, zeros = before[:2], (0,) * before.channels
    undone = Link(effect, after, before, step, position)
    if isinstance(effect, Resample):
        return undone._replace(effect=Resample(*size, effect.interpolation))
    if isinstance(effect, Move):
        x, y = (
            (-effect.step_x * effect.x, effect.step_x),
            (-effect.step_y * effect.y, effect.step_y),
        )
        x, y = (y, x) if effect.swap else (x, y)
        border = "wrap" if effect.border == "wrap" and size == after[:2] else "constant"
        move = Move(*size, x[0], y[0], border, zeros, x[1], y[1], effect.swap)
        return undone._replace(effect=move)
    if isinstance(effect, Warp):
        warp = Warp(
            *size, forwards(link), effect.interpolation, "constant", zeros, effect.antialias
        )
        return undone._replace(effect=warp)
    assert isinstance(effect, Displace)
    width, height = size
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=2) + 0.5
    undisplace(centres.reshape(-1, 2), *field_of(link))
    columns, rows = (centres - 0.5).transpose(2, 0, 1).astype(FLOAT32, order="C")
    undone = undone._replace(effect=effect._replace(border="constant", fill=zeros))
    return with_field(undone, columns, rows)
