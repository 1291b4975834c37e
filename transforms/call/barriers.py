"""Steps that must see the data: planning stops, the executor runs, and planning goes on."""

from typing import Any

from ..arrays import Array
from ..cpu.executor import Shared, run_one
from ..cpu.kernels.scan import plainly_exceeds_one
from ..errors import TransformError
from ..labels.follow import follow_one
from ..labels.sample import Sample
from ..plan.effects import Filter, PlacedEffect
from ..plan.frame import UNKNOWN
from ..plan.plan import Plan
from ..plan.step import Function
from .inputs import unpack


class Barriers:
    """One image and its labels, for the planner to ask. Only a lone image has `extras`."""

    def __init__(
        self, image: Array, sample: Sample | None, extras: tuple[Any, ...] | None = None
    ) -> None:
        self._image, self._sample, self.extras = image, sample, extras
        self._shared = Shared()

    def labels(self, plan: Plan) -> Sample | None:
        return self._sample and follow_one(self._sample, plan, None)

    def call(self, plan: Plan, step: Function) -> Plan:
        before, result = plan.frame, self._returned(step, run_one(plan, self._image, self._shared))
        try:
            (image,), _, [(shape, _)], *_ = unpack(
                [result], "CHW" if before.channels_first else "HWC"
            )
        except TransformError as error:
            raise TransformError(f"{step!r} must return one image. {error}") from None
        after = before.holding(image, len(shape) == 2)
        if image.dtype.kind == "f" and before.level is None:
            after = after._replace(level=None)
        elif image.dtype.kind == "f":  # It may have divided by white, or multiplied.
            kept = before.level if before.level and before.level > 1 else UNKNOWN
            after = after._replace(level=kept if plainly_exceeds_one(image[None]) else 1.0)
        effect = Filter(step.function, result=after)
        placed = PlacedEffect(effect, before, after, step, len(plan.steps))
        plan = plan.extended(step, {}, [placed])
        plan.evaluated = len(plan.chain), image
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
