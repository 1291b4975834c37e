"""One image or Sample on its way through a plan that is made while it runs."""

from typing import Any, TypeAlias

import numpy as np

from ..base import Function
from ..errors import TransformError
from ..kernels.arrays import Array
from ..labels import Sample, follow
from ..plan.effects import Filter, Link
from ..plan.frame import UNKNOWN, Frame, usual_level
from ..plan.plan import Plan
from .inputs import as_image, plainly_exceeds_one

Extras: TypeAlias = tuple[Any, ...]


def blank(frame: Frame) -> Array:
    """A stand-in for an image, which takes no memory."""
    return np.broadcast_to(np.uint8(0), (frame.height, frame.width, 1))


class Carrier:
    """Holds the pixels as they stand after the first `done` links."""

    def __init__(
        self, image: Array, sample: Sample | None, flat: bool, extras: Extras | None = None
    ) -> None:
        self.image, self.sample, self.flat = image, sample, flat
        self.extras = extras
        """The further arguments, in a call that has only this image."""
        self.done = 0

    def finish(self, plan: Plan) -> Array | Sample:
        """The result: what is left of `plan`, carried out."""
        image = self.pixels(plan)
        return image if self.sample is None else follow(self.sample, plan, image)

    def labels(self, plan: Plan) -> Sample:
        """The labels as they stand after `plan`, around a stand-in for the image."""
        if self.sample is None:
            return Sample(blank(plan.frame))
        return follow(self.sample, plan, blank(plan.frame))

    def call(self, plan: Plan, step: Function) -> Plan:
        """Run a plain function, and go on from whatever it returns."""
        before, result = plan.frame, self._returned(step, self.pixels(plan))
        try:
            self.image, self.flat = as_image(result, before.channels_first)
        except TransformError as error:
            raise TransformError(f"{step!r} must return one image. {error}") from None
        height, width, channels = self.image.shape
        dtype, level = self.image.dtype, before.level
        if dtype.kind != "f":
            level = level if dtype == before.dtype else usual_level(dtype)
        elif level is not None:
            exceeds = plainly_exceeds_one(self.image[None])
            level = 1.0 if not exceeds else level if level > 1 else UNKNOWN
        alpha = before.alpha and channels == before.channels
        after = before._replace(channels=channels, dtype=dtype, level=level, alpha=alpha)
        after = after._replace(
            width=width, height=height, channels_first=before.channels_first and not self.flat
        )
        effect = Filter(step.function, result=after, scrambles=after[:2] != before[:2])
        plan = plan.extended(step, {}, [Link(effect, before, after, step, len(plan.taken))])
        self.done = len(plan.links)
        return plan

    def _returned(self, step: Function, image: Array) -> Any:
        """As in Gluon, whatever a function returns after the image becomes the extras."""
        if step.needs_extras and not self.extras:
            raise TransformError(
                f"{step!r} takes more than an image, so call the pipeline on one image, "
                "followed by the other arguments."
            )
        result = step.function(image, *(self.extras or ()) if step.needs_extras else ())
        rest: list[Any] = []
        if isinstance(result, tuple | list) and result:
            result, *rest = result
        if rest and self.extras is None:
            raise TransformError(f"{step!r} returns more than an image, so pass one image a call.")
        if rest or step.needs_extras:
            self.extras = tuple(rest)
        return result

    def pixels(self, plan: Plan, out: Array | None = None) -> Array:
        """The image as it stands after `plan`, in fresh memory or in `out`."""
        if self.done:
            rest = Plan(plan.frame, plan.fuse)
            rest.links = plan.links[self.done :]
            plan = rest
        frame = plan.frame
        if self.flat and frame.channels == 1 and not frame.channels_first:
            return plan.run(self.image, None if out is None else out[..., None])[..., 0]
        return plan.run(self.image, out)
