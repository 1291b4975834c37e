"""A step as the planner knows it: a draw and a plan, or one of a few special roles."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import FunctionType
from typing import Annotated, Any, ClassVar, TypeAlias

from pydantic import PlainValidator

from ..declare.arguments import Probability
from ..declare.declared import Declared, is_built_in
from ..declare.habits import library_of
from ..declare.parameter import HOLDS_STEPS, Parameter
from .columns import AnyColumn
from .draws import Draws
from .effects import Effects
from .frame import Frame

Drawn: TypeAlias = dict[str, Any]
"""A step's drawn parameters, by name: numbers, flags, strings or tuples of them."""
Sizes: TypeAlias = Iterable[tuple[int, int]] | None

SHARED_P = Parameter("p", Probability, 1.0, keyword_only=True)
"""The probability that a step runs at all, for every step that has no `p` of its own."""
NO_P = "every result must be alike in dtype, layout and number of views"

_DEEPEST = 100


class Step(Declared, register=False):
    """A subclass says what it does in `plan`, and a random one draws in `draw` first."""

    vectorised: ClassVar[bool] = False
    """Whether `draw` and `plan` take a whole batch at once, as columns. Built-in steps do."""
    views: ClassVar[int | None] = 1
    """How many results it makes of an image, or None if that depends. `draws.view` numbers them."""
    views_draw_apart: ClassVar[bool] = False
    """Whether each of those results has its own draw in the steps that follow."""
    changes_type: ClassVar[bool] = False
    """Whether it may change the dtype or the layout."""
    takes_channels_first: ClassVar[bool] = False
    """Whether arrays are taken to be CHW where it is a pipeline's first step."""
    user_defined: ClassVar[bool] = False

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        """Draw the parameters. A record stores them."""
        return {}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        """State the effect on images like `frame`: one value, several in order, or None."""
        raise NotImplementedError(f"{type(self).__name__} must define plan(self, frame, drawn).")

    def possible_sizes(self, frame: Frame) -> Sizes:
        """If the draw decides the result's size: each (width, height), or just the extremes."""
        return None

    def count_views(self, frame: Frame) -> AnyColumn:
        return self.views

    @property
    def draws_values(self) -> bool:
        """Whether the planner has to ask the step itself for a draw."""
        return type(self).draw is not Step.draw

    @property
    def is_random(self) -> bool:
        """Whether the result can depend on the key."""
        held = _steps_in(self.arguments())
        return self.draws_values or probability_of(self) < 1 or any(s.is_random for s in held)

    def __init_subclass__(cls, register: bool = True) -> None:
        super().__init_subclass__(register)
        built_in = is_built_in(cls)
        if built_in or {"draw", "plan"} & set(vars(cls)):
            cls.user_defined, cls.vectorised = not built_in, vars(cls).get("vectorised", built_in)

    @classmethod
    def _implied(cls) -> dict[str, Parameter]:
        has_own = "p" in cls._declared or hasattr(cls, "p") or cls.__init__ is not Declared.__init__
        return {} if has_own or cls.changes_type or cls.views != 1 else {"p": SHARED_P}

    def _hint(self, unknown: str) -> str:
        return f" It always runs, since {NO_P}." if unknown == "p" else super()._hint(unknown)

    def _check(self) -> None:
        steps = list(nested_steps(self))
        if sum(step.views != 1 for step in steps) > 1:
            raise ValueError("only one step may make several views of each image.")
        if probability_of(self) < 1 and any(s.changes_type or s.views != 1 for s in steps):
            raise ValueError(f"it takes no p with these steps in it, since {NO_P}.")
        super()._check()


def probability_of(step: Step) -> float:
    """The shared `p`. A step that declares its own deals with that itself."""
    return float(vars(step)["p"]) if step.parameters().get("p") is SHARED_P else 1.0


def nested_steps(step: Step) -> Iterator[Step]:
    """A step and all that it holds, however deeply, in order."""
    yield step
    for held in _steps_in(step.arguments()):
        yield from nested_steps(held)


def _steps_in(value: object) -> list[Step]:
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return [step for part in parts for step in _steps_in(part)]
    return [value] if isinstance(value, Step) else []


def size_range(smallest: tuple[int, int], largest: tuple[int, int]) -> Sizes:
    """The extremes, for a step that draws each side from a range."""
    return [(wide, high) for wide, _ in (smallest, largest) for _, high in (smallest, largest)]


class Function(Step, register=False):
    """A plain function in a pipeline. It gets one image at a time, and returns one."""

    function: Callable[..., Any]

    @cached_property
    def needs_extras(self) -> bool:
        """Whether it must get a call's further arguments, like Gluon's `f(image, label)`."""
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except (TypeError, ValueError):
            return False
        return sum(p.kind < p.VAR_POSITIONAL and p.default is p.empty for p in parameters) > 1

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)


def as_steps(value: object) -> tuple[Step, ...]:
    given = (value,) if callable(value) else value
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ValueError("it should be a list of transforms")
    given = tuple(given)
    for step in given:
        if isinstance(step, type):
            raise ValueError(f"{step.__name__} is a class, so write {step.__name__}()")
        if not callable(step):
            raise ValueError(f"{step!r} is neither a transform nor a function")
        if not isinstance(step, Step | FunctionType) and (library := library_of(step)):
            raise ValueError(
                f"{type(step).__name__} comes from {library}, whose transforms are not called as "
                "steps are. Write pipelines.translate(step) in its place, or translate the whole "
                "pipeline. To run it as it is, call it from a function of your own"
            )
    level = steps = tuple(step if isinstance(step, Step) else Function(step) for step in given)
    for _ in range(_DEEPEST):
        if not (level := tuple(_steps_in([step.arguments() for step in level]))):
            return steps
    raise ValueError(f"steps nest more than {_DEEPEST} deep, so flatten the pipeline")


Steps: TypeAlias = Annotated[Any, PlainValidator(as_steps), HOLDS_STEPS]
"""A sequence of transforms and plain functions, or one of them."""


class Series(Step, register=False):
    """Steps in a row, with settings for the whole pipeline."""

    transforms: Steps


def setting_of(pipeline: Step, name: str) -> Any:
    """What the outermost Compose that has this setting says, or None."""
    stated = (step.arguments() for step in nested_steps(pipeline) if isinstance(step, Series))
    return next((arguments[name] for arguments in stated if name in arguments), None)


class Choice(Step, register=False):
    """A step that runs some of the steps that it holds."""

    draws_values: ClassVar[bool] = True
    transforms: Steps

    def choose(self, draws: Draws) -> Sequence[int]:
        """Which of `transforms` run, in order. Pass drawn columns through `agreed`."""
        raise NotImplementedError

    def ways(self) -> Iterable[Sequence[int]]:
        """Choices that, between them, run every step and give every shape that can come out."""
        raise NotImplementedError


class Branching(Step, register=False):
    """A step that makes views by steps of its own."""

    def listed_branches(self) -> list[tuple[str | None, int, Sequence[Step]]]:
        """Each branch's name, number of views and steps."""
        raise NotImplementedError


class LabelAware(Step, register=False):
    """A step whose draw looks at the labels."""

    draws_values: ClassVar[bool] = True

    def draw_for(self, sample: Any, frame: Frame, draws: Draws) -> Drawn:
        """`sample` has the labels as earlier steps left them. It is None for a bare image."""
        raise NotImplementedError

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        return self.draw_for(None, frame, draws)


class AcrossSamples(Step, register=False):
    """A step that needs the finished pixels of a whole batch. Its plan only states the size."""

    draws_values: ClassVar[bool] = True

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        return None
