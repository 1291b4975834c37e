"""What a pipeline can do to an image, whatever is drawn.

This decides whether a batch is stacked, and lets a rare step fail on the first call. A built-in
step is planned for one draw, and states its sizes if those are drawn. A step of a user's own that
states none is planned for many draws.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ..errors import SizeError, TransformError
from .draws import Draws, Place
from .effects import Chain, Displace, Effect, Geometric, PlacedEffect
from .frame import Frame
from .matrices import determinant, turned_ahead
from .plan import Plan
from .step import NO_P, Choice, size_range
from .tree import Gate, Node, Nodes, Role

_TRIALS, _USUAL_TRIALS, _TELLING_TRIALS = 256, 8, 16
_EXTREME_DRAWS = 13
_MOST_SIZES = 8
_MOST_VISITS = 32
_MOST_REMEMBERED = 2048


class _Trial(Draws):
    """Trial 0 draws the lowest values and trial 1 the highest. The others are ordinary draws."""

    def __init__(self, number: int, views: int) -> None:
        super().__init__(number, 0, Place(view=number % views))
        # The extremes run out, or a step that draws until it likes the value would never finish.
        self._extremes = [number * (1 - 2**-53)] * _EXTREME_DRAWS * (number < 2)

    def unit(self) -> Any:
        return self._extremes.pop() if self._extremes else super().unit()

    def own(self, values: Sequence[Any]) -> Any:
        return values[0]


class _Possible(NamedTuple):
    frames: tuple[Frame, ...]
    lenient: bool
    """Whether errors are passed over: after a plain function, the frames are only guesses."""


_Visits: TypeAlias = defaultdict[object, dict[_Possible | None, _Possible]]


class Inference:
    """With `thorough`, every random step is planned for many draws, and errors are passed over."""

    def __init__(self, thorough: bool = False) -> None:
        self._thorough = thorough
        self._known: dict[tuple[int, Frame], list[Frame]] = {}
        self._telling: dict[tuple[object, ...], list[int]] = {}
        self._ways: dict[int, list[list[Node]]] = {}
        self.examples: defaultdict[int, dict[object, Chain]] = defaultdict(dict)
        """By the id of a step: one chain of each sort that it has stated."""
        self.scrambling: dict[int, PlacedEffect[Effect]] = {}
        """An effect that labels cannot follow, for each step that has stated one."""
        self.possible_frames = lru_cache(_MOST_REMEMBERED)(self._possible_frames)

    def _possible_frames(self, nodes: "Stretch", frame: Frame) -> tuple[Frame, ...]:
        """Raises what a step would raise for this number type or channel count."""
        start = _Possible((frame,), self._thorough)
        return self._through(nodes.nodes, start, defaultdict(dict)).frames

    def _through(self, nodes: Iterable[Node], possible: _Possible, visits: _Visits) -> _Possible:
        """A node is tried on a limited number of sizes, or nested choices would take for ever."""
        for node in nodes:
            kinds = frozenset(frame.kind for frame in possible.frames)
            ends = visits[id(node), kinds, possible.lenient]
            if possible not in ends and len(ends) < _MOST_VISITS:
                ends[possible] = self._beyond(node, possible, visits)
            elif possible not in ends and None not in ends:
                ends[None] = _merged(list(ends.values()))
            possible = ends.get(possible) or ends[None]
        return possible

    def _beyond(self, node: Node, possible: _Possible, visits: _Visits) -> _Possible:
        (frames, lenient), step = possible, node.step
        if node.role is Role.FUNCTION:
            sizes = size_range(frames[0].size, (2 * frames[0].width, frames[0].height + 1))
            return _Possible(tuple(frames[0].sized(*size) for size in sizes or ()), True)
        if not isinstance(step, Choice):
            found = [after for frame in frames for after in self._after(node, frame, lenient)]
            return _Possible(_thinned(found or frames), lenient)
        if id(node) not in self._ways:
            self._ways[id(node)] = [
                [n for i in way for n in node.children[i]] for way in step.ways()
            ]
        held = {id(each): each for way in self._ways[id(node)] for each in way}.values()
        if all(self._through([each], possible, visits) == possible for each in held):
            return possible
        result = _merged([self._through(way, possible, visits) for way in self._ways[id(node)]])
        if isinstance(step, Gate) and not result.lenient and _types(result) != _types(possible):
            raise TransformError(f"it takes no p, since {NO_P}.").about(step.transforms[0])
        return result

    def _after(self, node: Node, frame: Frame, lenient: bool) -> list[Frame]:
        step, key = node.step, (id(node.step), frame)
        if (frames := self._known.get(key)) is None:
            stated = step.possible_sizes(frame)
            searches = self._thorough or (step.user_defined and stated is None)
            try:
                frames = self._tried(node, frame, searches and node.role is not Role.FIXED)
            except TransformError:
                if lenient:
                    return []
                raise
            frames = [after.sized(*size) for after in frames for size in stated or [after.size]]
            self._known = self._known if len(self._known) < _MOST_REMEMBERED else {}
            self._known[key] = frames
        return frames

    def _tried(self, node: Node, frame: Frame, searches: bool) -> list[Frame]:
        """The results of trial draws. Of a search, those that showed something new are kept."""
        step, key = node.step, (id(node.step), frame.kind)
        results: dict[tuple[Frame, object], int] = {}
        for trial in self._telling.get(key, range(_TRIALS)) if searches else [0]:
            try:
                try:
                    drawn = step.draw(frame, _Trial(trial, step.views or 1))
                except TransformError as error:
                    raise error.about(step) from None
                plan = Plan.of(frame).then(step, drawn)
            except SizeError:
                continue
            sort: tuple[object, ...] = (mirrors(plan.chain), *(type(p.effect) for p in plan.chain))
            sort += tuple(borders(plan.chain))
            self.examples[id(step)].setdefault(sort, plan.chain)
            self.scrambling.update({id(step): each for each in plan.chain if each.scrambles})
            results.setdefault((plan.frame, sort), trial)
        if searches and results:
            telling = [*range(_USUAL_TRIALS), *list(results.values())[:_TELLING_TRIALS]]
            self._telling.setdefault(key, sorted(set(telling)))
        return [result for result, _ in results]

    def mirrorings(self, nodes: Iterable[Node]) -> set[bool]:
        """Of True and False, those that can say whether these steps together mirror the image."""
        found = {False}
        for node in nodes:
            if isinstance(node.step, Choice):
                each = [self.mirrorings(child) for child in node.children]
                own = {False, True} if any(True in options for options in each) else {False}
            else:
                chains = self.examples[id(node.step)].values()
                own = {mirrors(chain) for chain in chains} or {False}
                if any("reflect" in borders(chain) for chain in chains):
                    own = {True, False}
            found = {a ^ b for a in found for b in own}
        return found


class Stretch:
    """Nodes in a row, as a key that is quick to look up."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes


def mirrors(chain: Chain) -> bool:
    mirrored = False
    for placed in chain:
        if isinstance(placed.effect, Geometric) and not isinstance(placed.effect, Displace):
            matrix = turned_ahead(placed.effect.matrix_from(placed.before), *placed.after.size)
            mirrored ^= bool(determinant(matrix) < 0)
    return mirrored


def borders(chain: Chain) -> list[str | None]:
    """The border of each effect that moves pixels."""
    return [placed.effect.border for placed in chain if isinstance(placed.effect, Geometric)]


def _types(possible: _Possible) -> set[object]:
    return {(frame.dtype, frame.channels_first) for frame in possible.frames}


def _merged(options: Sequence[_Possible]) -> _Possible:
    frames = [frame for possible in options for frame in possible.frames]
    return _Possible(_thinned(frames), any(possible.lenient for possible in options))


def _thinned(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    """Every kind of image among these, each in its smallest and largest few sizes."""
    if len(distinct := tuple(dict.fromkeys(frames))) <= _MOST_SIZES:
        return distinct
    kinds, half = defaultdict(list), _MOST_SIZES // 2
    for frame in sorted(distinct, key=lambda frame: frame.width * frame.height):
        kinds[frame.kind].append(frame)
    return tuple(f for alike in kinds.values() for f in (*alike[:half], *alike[half:][-half:]))
