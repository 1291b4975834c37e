"""Every frame that a pipeline can give for an input, whatever is drawn.

This decides whether a batch is stacked, and lets a rare step fail on the first call.
"""

from collections.abc import Sequence

from ..base import Choice, LabelAware, Mixer
from ..draw.generator import Draws
from ..errors import SizeError, TransformError
from ..labels import Sample
from ..labels.follow import scrambles
from ..plan.effects import Link
from ..plan.frame import Frame
from ..plan.plan import Plan
from .carrier import blank
from .walk import FUNCTION, Node, by_name, drawn_by

_PROBES = (0.0, 0.3, 0.6, 1 - 2**-53)
_MOST_FRAMES = 8
_MOST_REMEMBERED = 2048


class _Steady(Draws):
    """Draws that all fall at the same point of their range."""

    def __init__(self, point: float) -> None:
        super().__init__(0, 0)
        self.point = point

    def unit(self) -> float:
        return self.point


class Outlook:
    def __init__(self) -> None:
        self._known: dict[tuple[int, Frame], list[Frame]] = {}
        self.scrambling: dict[int, Link] = {}
        """A link of each step seen so far that labels cannot follow."""

    def frames(self, nodes: Sequence[Node], frame: Frame) -> list[Frame]:
        """Raises what a step would raise for this number type or channel count."""
        return self._through(nodes, [frame], False)[0]

    def _through(
        self, nodes: Sequence[Node], frames: list[Frame], blind: bool
    ) -> tuple[list[Frame], bool]:
        """After a plain function the outlook is `blind`: it cannot tell what would be an error."""
        for node in nodes:
            if isinstance(node.step, Mixer):
                found = [] if blind else [by_name(node.step, node.step.after, f) for f in frames]
            elif isinstance(node.step, Choice):
                ends = [
                    self._through([n for i in way for n in node.children[i]], frames, blind)
                    for way in node.step.ways()
                ]
                found, blind = [f for each, _ in ends for f in each], any(b for _, b in ends)
            elif node.kind == FUNCTION:
                found, blind = _of_any_size(frames[0]), True
            else:
                found = [after for frame in frames for after in self._after(node, frame, blind)]
            frames = list(dict.fromkeys(found or frames))[:_MOST_FRAMES]
        return frames, blind

    def _after(self, node: Node, frame: Frame, blind: bool) -> list[Frame]:
        step, key = node.step, (id(node.step), frame)
        if (known := self._known.get(key)) is not None:
            return known
        if isinstance(step, LabelAware) and step.draws_size:
            return _of_any_size(frame)
        plan, frames = Plan(frame), []
        for point in _PROBES if step.draws_size else _PROBES[:1]:
            try:
                probe = plan.then(step, _drawn(node, plan, _Steady(point)))
            except SizeError:
                continue
            except TransformError:
                if not blind:
                    raise
                return []
            frames.append(probe.frame)
            self.scrambling.update({id(step): link for link in probe.links if scrambles(link)})
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        self._known[key] = frames
        return frames


def _drawn(node: Node, plan: Plan, draws: Draws) -> dict[str, object]:
    if isinstance(node.step, LabelAware):
        return node.step.draw_for(Sample(blank(plan.frame)), plan.frame, draws)
    return drawn_by(node.step, plan.frame, draws)


def _of_any_size(frame: Frame) -> list[Frame]:
    return [frame, frame.sized(2 * frame.width, frame.height + 1)]
