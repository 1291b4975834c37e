"""What several families of steps share."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from ..declare.arguments import Probability
from ..plan.columns import AnyColumn, agreed, every, floor, looked_up, nearest, sqrt, where
from ..plan.draws import Draws
from ..plan.effects import Effects
from ..plan.frame import Frame
from ..plan.step import Drawn
from ..transform import Transform


class Sometimes(Transform, register=False):
    """Put before a fixed step among the bases, it makes a step that does that by chance."""

    p: Probability = 0.5

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {"applied": draws.chance(self.p)}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        effects = super().plan(frame, {})  # Stated either way, so that bad input always fails.
        return effects if agreed(drawn["applied"]) else None


class Ranged(Transform, register=False):
    """A step with arguments that are each one value, or a (low, high) range to draw from."""

    ranged: ClassVar[Mapping[str, Callable[..., AnyColumn]]] = {}
    """Those arguments, each with the function that draws it."""

    @property
    def draws_values(self) -> bool:
        draws_more = type(self).draw is not Ranged.draw
        return draws_more or any(isinstance(getattr(self, name), tuple) for name in self.ranged)

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return {
            name: draw(draws, *value)
            for name, draw in self.ranged.items()
            if isinstance(value := getattr(self, name), tuple)
        }

    def value(self, name: str, drawn: Drawn) -> Any:
        return drawn[name] if name in drawn else getattr(self, name)


def drawn_interpolation(given: object, draws: Draws) -> Drawn:
    """A pick among several. A single one takes no draw, and so shifts none."""
    if not isinstance(given, tuple):
        return {}
    return {"interpolation": looked_up(given, draws.integer(0, len(given) - 1))}


def interpolation_of(given: object, drawn: Drawn) -> Any:
    return agreed(drawn["interpolation"]) if isinstance(given, tuple) else given


def random_window(
    frame: Frame,
    draws: Draws,
    scale: tuple[float, float],
    ratio: tuple[float, float],
    spare: int = 0,
) -> tuple[AnyColumn, AnyColumn, AnyColumn, AnyColumn]:
    """The x, y, width and height of a window of random area and aspect.

    It leaves at least `spare` pixels of each side. Its size is 0 if ten tries give none that fits.
    """
    across, down = draws.unit(), draws.unit()
    widest, highest, width, height = frame.width - spare, frame.height - spare, 0, 0
    for _ in range(10):
        area = draws.uniform(*scale) * frame.width * frame.height
        aspect = draws.log_uniform(*ratio)
        w, h = nearest(sqrt(area * aspect)), nearest(sqrt(area / aspect))
        take = (width == 0) & (w * h > 0) & (w <= widest) & (h <= highest)
        width, height = where(take, w, width), where(take, h, height)
        if every(width > 0):
            break
    x, y = floor(across * (frame.width - width + 1)), floor(down * (frame.height - height + 1))
    return x, y, width, height
