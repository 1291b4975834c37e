"""Every frame that a pipeline can give for an input, whatever is drawn.

This decides whether a batch is stacked, and lets a rare step fail on the first call.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ..base import Choice, LabelAware, Mixer
from ..draw.generator import Draws
from ..errors import SizeError, TransformError
from ..labels import Sample
from ..labels.follow import scrambles
from ..plan.effects import Link
from ..plan.frame import Frame
from ..plan.plan import Plan
from .carrier import blank
from .walk import FUNCTION, Node, all_nodes, by_name

_TOP = 1 - 2**-53
_POINTS = ((0.0, 0.0), (0.3, 0.3), (0.6, 0.6), (0.37, 0.0), (0.0, 0.71), (_TOP, _TOP))
"""Where in its range each probe's first draw falls, and where its later ones do."""
_STEADY_DRAWS = 12
_MOST_SIZES = 8
_MOST_VISITS = 32
_MOST_REMEMBERED = 2048


class _Probe(Draws):
    """Draws at set points of their range. They turn random in time to end a step's retries."""

    def __init__(self, number: int) -> None:
        super().__init__(number, 0)
        first, later = _POINTS[number]
        self._number, self._points = number, [later] * _STEADY_DRAWS + [first]

    def unit(self) -> Any:
        return self._points.pop() if self._points else super().unit()

    def integer(self, low: int, high: int) -> Any:
        """Neighbouring numbers too, since odd and even ones can differ, as with quarter turns."""
        drawn = super().integer(low, high)
        return min(low + self._number, high) if self._points and drawn < high else drawn

    def own(self, values: Sequence[Any]) -> Any:
        return values[0]


class _Prospect(NamedTuple):
    frames: tuple[Frame, ...]
    blind: bool
    """After a plain function, there is no telling what would be an error."""


_Visits: TypeAlias = defaultdict[object, dict[_Prospect | None, _Prospect]]


class Outlook:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self._ways = {
            id(node): [[n for index in way for n in node.children[index]] for way in step.ways()]
            for node in all_nodes(nodes)
            if isinstance(step := node.step, Choice)
        }
        self._held = {
            choice: list({id(node): node for way in ways for node in way}.values())
            for choice, ways in self._ways.items()
        }
        self._known: dict[tuple[int, Frame], list[Frame]] = {}
        self.scrambling: dict[int, Link] = {}
        """A link of each step seen so far that labels cannot follow."""
        self.frames = lru_cache(_MOST_REMEMBERED)(self._frames)

    def _frames(self, frame: Frame) -> tuple[Frame, ...]:
        """Raises what a step would raise for this number type or channel count."""
        return self._through(self._nodes, _Prospect((frame,), False), defaultdict(dict)).frames

    def _through(self, nodes: Sequence[Node], prospect: _Prospect, visits: _Visits) -> _Prospect:
        """A node is tried on a limited number of sizes, or nested choices would take for ever."""
        for node in nodes:
            kinds = frozenset(frame[2:] for frame in prospect.frames)
            ends = visits[id(node), kinds, prospect.blind]
            if prospect not in ends and len(ends) < _MOST_VISITS:
                ends[prospect] = self._beyond(node, prospect, visits)
            elif prospect not in ends and None not in ends:
                ends[None] = _merged(list(ends.values()))
            prospect = ends.get(prospect) or ends[None]
        return prospect

    def _beyond(self, node: Node, prospect: _Prospect, visits: _Visits) -> _Prospect:
        (frames, blind), step = prospect, node.step
        if isinstance(step, Choice):
            if all(self._through([n], prospect, visits) == prospect for n in self._held[id(node)]):
                return prospect
            return _merged([self._through(way, prospect, visits) for way in self._ways[id(node)]])
        if node.kind == FUNCTION:
            return _Prospect(tuple(_of_any_size(frames[0])), True)
        if isinstance(step, Mixer):
            found = [] if blind else [by_name(step, step.after, frame) for frame in frames]
        else:
            found = [after for frame in frames for after in self._after(node, frame, blind)]
        return _Prospect(_thinned(found or frames), blind)

    def _after(self, node: Node, frame: Frame, blind: bool) -> list[Frame]:
        step, key = node.step, (id(node.step), frame)
        if (known := self._known.get(key)) is not None:
            return known
        if isinstance(step, LabelAware) and step.draws_size:
            return _of_any_size(frame)
        plan, frames = Plan(frame), []
        for number in range(len(_POINTS) if step.draws_size else 1):
            try:
                probe = plan.then(step, _drawn(node, frame, _Probe(number)))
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


def _drawn(node: Node, frame: Frame, draws: Draws) -> dict[str, object]:
    if isinstance(node.step, LabelAware):
        return by_name(node.step, node.step.draw_for, Sample(blank(frame)), frame, draws)
    return by_name(node.step, node.step.draw, frame, draws)


def _of_any_size(frame: Frame) -> list[Frame]:
    return [frame, frame.sized(2 * frame.width, frame.height + 1)]


def _merged(prospects: Sequence[_Prospect]) -> _Prospect:
    frames = [frame for prospect in prospects for frame in prospect.frames]
    return _Prospect(_thinned(frames), any(prospect.blind for prospect in prospects))


def _thinned(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    """Every kind of image among these, each in its smallest and largest few sizes."""
    if len(distinct := tuple(dict.fromkeys(frames))) <= _MOST_SIZES:
        return distinct
    kinds, half = defaultdict(list), _MOST_SIZES // 2
    for frame in sorted(distinct, key=lambda frame: frame.width * frame.height):
        kinds[frame[2:]].append(frame)
    return tuple(f for alike in kinds.values() for f in (*alike[:half], *alike[half:][-half:]))
