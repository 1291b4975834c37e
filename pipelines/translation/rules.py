"""What a library's table is made of: rules, and the foreign step that a rule is handed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ... import transforms as T

Steps: TypeAlias = list[T.Transform]
Pair: TypeAlias = tuple[float, float]

_OWN_P = (T.RandomCropAroundMask, T.MixUp, T.CutMix)
"""Their `p` says something else than whether the step runs."""


class Refusal(Exception):
    """A step has no counterpart. The text says why."""


@dataclass
class Progress:
    """What the steps so far have done to the image, and asked of the whole pipeline."""

    floats: bool = False
    normalised: bool = False
    channels_first: bool = False
    """Whether theirs is CHW by now. Ours changes its layout last, which saves a pass."""
    takes_planes: bool = False
    """Whether a Normalize comes before any change of layout, so that the input must be CHW."""
    has_boxes: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    mask_fills: set[float] = field(default_factory=set)


@dataclass
class Foreign:
    """A step of another library. It notes which arguments were read, so that none gets lost."""

    name: str
    arguments: Mapping[str, Any]
    progress: Progress
    inner: Callable[..., Steps]
    """Translates a step that this one holds. With `forced=True`, its own chance is passed over."""
    later_names: Callable[[str], Iterable[str]] = lambda name: ()
    """What later versions of its library call an argument."""
    read: set[str] = field(default_factory=set)
    differences: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Any:
        if self._stored_as(name) not in self.arguments:
            raise Refusal(f"it lacks `{name}`, so it is from a version with other arguments")
        return self.get(name)

    def get(self, name: str, absent: Any = None) -> Any:
        self.read.add(name := self._stored_as(name))
        return self.arguments.get(name, absent)

    def _stored_as(self, name: str) -> str:
        return next((n for n in (name, *self.later_names(name)) if n in self.arguments), name)

    def differs(self, how: str, condition: object = True) -> None:
        if condition:
            self.differences.append(how)

    def expect(self, name: str, *usual: Any, instead: str = "is left out") -> None:
        """Any other value makes the translation only close."""
        value = self.get(name, usual[0])
        self.differs(f"{name}={value!r:.60} {instead}", value not in usual)

    def require(self, name: str, *possible: Any) -> None:
        """Any other value has no counterpart."""
        if (value := self.get(name, possible[0])) not in possible:
            raise Refusal(f"{name}={value!r:.60} has no counterpart")

    def in_a_row(self, held: Iterable[Any]) -> Steps:
        return [step for each in held for step in self.inner(each)]

    def options(self, held: Iterable[Any], forced: bool = False) -> Steps:
        """One step for each that is held, to choose among."""
        progress, options, outcomes = self.progress, [], set()
        before = progress.floats, progress.normalised, progress.channels_first
        for each in held:
            progress.floats, progress.normalised, progress.channels_first = before
            options.append(as_one(self.inner(each, forced=forced)))
            outcomes.add((progress.floats, progress.normalised, progress.channels_first))
        if len(outcomes) > 1:
            raise Refusal("only some of its steps change the dtype or the layout")
        return options


class Rule(NamedTuple):
    """A row of a library's table, and of the migration page."""

    here: str
    """The steps that it can give."""
    convert: Callable[[Foreign], T.Transform | Sequence[T.Transform]]
    note: str = ""
    """What someone who ports the step by hand must know."""
    close: str = ""
    """How the result always differs. It goes into the warning."""
    harmless: tuple[str, ...] = ()
    """Arguments that do not change the result."""
    clips: bool = False
    """Whether it clips floats to 0..1, which no step does here."""


def nothing(step: Foreign) -> Steps:
    return []


def in_channels_first(step: Foreign) -> Steps:
    step.progress.channels_first = True
    return []


def as_one(steps: Steps) -> T.Transform:
    return steps[0] if len(steps) == 1 else T.Compose(steps)


def one_of(options: Steps, weights: Sequence[float] | None = None) -> T.Transform:
    if len(options) == 1:
        return options[0]
    return T.OneOf(options, tuple(weights) if weights and len(set(weights)) > 1 else None)


def by_chance(steps: Steps, p: float) -> Steps:
    if p == 1 or not steps:
        return steps
    first: Any = steps[0]
    is_gate = "p" in first.parameters() and not (isinstance(first, _OWN_P) or first.user_defined)
    if len(steps) == 1 and is_gate:
        return [first.replace(p=tidy(first.p * p))]
    return [T.RandomApply(steps, p)]


def tidy(number: float) -> float:
    """Without the noise of arithmetic, so that the YAML reads well."""
    return float(f"{number:.10g}") + 0.0


def scaled(ends: Any, factor: float = 1.0, offset: float = 0.0) -> Pair:
    """A range in other units."""
    low, high = sorted(tidy(end * factor + offset) for end in ends)
    return low, high


def spread(ends: Any, factor: float = 1.0) -> float | Pair:
    """A range in other units, as one number if it is even about 0."""
    low, high = scaled(ends, factor)
    return high if low == -high else (low, high)


def narrowed(ends: Any) -> Any:
    """A range, or one value if it holds no other."""
    low, high = ends
    return low if low == high else (low, high)


def jitter(ends: Any) -> float | Pair:
    """A range of factors, as one amount if it is even about 1."""
    low, high = scaled(ends)
    amount = tidy(high - 1)
    return amount if amount >= 0 and low == tidy(max(0, 1 - amount)) else (low, high)


def width_first(size: Any) -> Any:
    """Their (height, width), or one number for a square."""
    height, width = (size, size) if isinstance(size, int) else size
    return narrowed((width, height))


def pixel(fill: Any) -> Any:
    """A fill as one value if all channels share it, and whole if it can be."""
    values = fill if isinstance(fill, list | tuple) else [fill or 0]
    values = tuple(int(value) if value % 1 == 0 else value for value in values)
    return values[0] if len(set(values)) == 1 else values


def top_bottom_left_right(padding: Any) -> Any:
    """Their one number, (across, down) or (left, top, right, bottom)."""
    values = [padding] if isinstance(padding, int) else list(padding)
    left, top, right, bottom = values * (4 // len(values))
    return top if len(set(values)) == 1 else (top, bottom, left, right)


def rotation(degrees: Any, **framing: Any) -> T.Transform:
    low, high = degrees
    return T.Rotate(low, **framing) if low == high else T.RandomRotation(spread(degrees), **framing)


def affine(**ranges: Any) -> T.Transform:
    """The fixed step if no range leaves a choice. An axis that is like the other goes unsaid."""
    names = "rotate", "translate", "translate_y", "shear", "shear_y", "scale", "scale_y"
    given = {name: scaled(ends) for name in names if (ends := ranges.pop(name, None))}
    least, most = given.get("translate", (0, 0))
    # Alone, a range that only ever shifts one way would be taken for torchvision's habit.
    if given.get("translate_y") == (least, most) and (least < 0 or most == 0):
        given.pop("translate_y", None)
    if all(low == high for low, high in given.values()):
        ranges |= {name: low for name, (low, _) in given.items()}
        return T.Affine(**ranges)
    for name, ends in given.items():
        ranges[name] = narrowed(ends) if name.startswith("scale") else spread(ends)
    return T.RandomAffine(**ranges)


def elastic(step: Foreign, shift: float, sigma: float, **sampling: Any) -> T.Transform:
    """A field whose shifts have the deviation `shift`, as smooth as a blur by `sigma`."""
    cell = max(1.73 * sigma, 2)  # A cubic B-spline has a deviation of 0.577 cells.
    strength = shift / (0.11 * cell)  # At full strength, shifts have a deviation of 0.11 cells.
    step.differs("it is held to the strongest field that never folds", strength > 1)
    return T.Elastic(float(f"{min(strength, 1):.3g}"), cell_size=round(cell, 1), **sampling)
