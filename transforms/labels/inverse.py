"""A plan's geometry read backwards, as a plan that images and labels can follow like any other."""

from typing import Any

from ..arrays import Array
from ..errors import TransformError
from ..plan.effects import Geometry, Resample, chained, geometry_of
from ..plan.plan import Plan
from ..plan.step import Function
from .border_copies import BorderCopy, border_copies, repeats
from .follow import follow_one
from .point_map import undone
from .rasters import moved_image
from .sample import Sample


class Inverse:
    """From a plan's result back to its source."""

    def __init__(self, plan: Plan) -> None:
        for step, *_ in plan.steps:
            if isinstance(step, Function):
                raise TransformError(
                    f"{step!r} cannot be undone, since a plain function does not say what it "
                    "does. Apply it outside the pipeline, or make it a Transform."
                )
        self._forward = geometry_of(plan.chain, "cannot be undone")
        self._back = Plan.of(plan.frame, _reversed(self._forward), plan.fuse)

    def image(self, image: Array) -> Array:
        """An HWC image that covers the result, at any resolution."""
        back, (height, width, _) = self._back, image.shape
        if (width, height) != back.source.size:
            small = back.source.sized(width, height)
            enlarge = chained(Resample(*back.source.size, "bilinear"), small, None, -1)
            back = Plan.of(small, [*enlarge, *back.chain], back.fuse)
        return moved_image(image, back)

    def labels(self, sample: Sample, image: Any) -> Sample:
        """An object in any copy that a border made goes back to where the original lies."""
        has_copies = sample.has_objects and any(map(repeats, self._forward))
        copies = list(map(_reversed, border_copies(self._forward))) if has_copies else None
        return follow_one(sample, self._back, image, copies)


def _reversed(geometry: Geometry) -> BorderCopy:
    return [undone(placed) for placed in reversed(geometry)]
