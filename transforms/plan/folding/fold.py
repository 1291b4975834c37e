"""What all folds share."""

from typing import Any

from ...kernels import each
from ...kernels.arrays import Array
from ...kernels.warp import displace
from ..columns import table
from ..effects import Displace, Filter, Link, Paint
from ..frame import Frame, pixel_array
from ..passes import Pass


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
            fill = fill_of(effect.fill, self.links[0].before)
            settings = (effect.field, effect.interpolation, effect.border, fill)
            return [self._pass(displace, table(effect.arguments, count, object), *settings)]
        assert isinstance(effect, (Filter, Paint))
        kernel: Any = each.paint
        if isinstance(effect, Filter):
            into = each.call_into_all if effect.pointwise else each.call_into
            kernel = into if effect.into else each.call
        return [self._pass(kernel, table(effect.arguments, count, object), effect.function)]

    def _pass(self, kernel: Any, rows: Array, *settings: object) -> Pass:
        return Pass(kernel, rows, settings, self.links[0].before, self.links[-1].after)


def fill_of(values: tuple[float, ...] | None, frame: Frame) -> Array:
    return pixel_array(values, frame.channels, frame.dtype)
