"""What a transform is: declared arguments, a draw and a plan."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from functools import cached_property
from types import MappingProxyType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Self,
    TypeAlias,
    dataclass_transform,
    get_origin,
)

from pydantic import PlainValidator

from .draw.generator import Draws
from .errors import SpecError, suggest
from .parameter import HOLDS_STEPS, REQUIRED, Parameter
from .plan.columns import Column
from .plan.effects import Effects
from .plan.frame import Frame

if TYPE_CHECKING:
    from .labels import Sample
    from .labels.stack import Stack
    from .record import Record
    from .run.engine import Engine, Keys

Drawn: TypeAlias = dict[str, Column]
"""A step's drawn parameters, by name: numbers, flags, strings or tuples of them."""

_DEEPEST = 100

_registry: dict[str, type["Transform"]] = {}
registry: Mapping[str, type["Transform"]] = MappingProxyType(_registry)
"""Every transform class by name. Defining a subclass of `Transform` adds it."""


@dataclass_transform(frozen_default=True)
class Transform:
    """A step of a pipeline. Annotated class attributes are its arguments and its YAML keys.

    A subclass says what it does in `plan`, and a random one draws in `draw` first. Pass
    `register=False` in the class statement for a base class that is no step itself.
    """

    vectorised: ClassVar[bool] = False
    """Whether `draw` and `plan` take a whole batch at once, as columns. Built-in steps do."""
    draws_size: ClassVar[bool] = False
    """Whether the size of the result can depend on the draw. For users' steps, it is assumed."""
    views: ClassVar[int] = 1
    """How many results the step makes of each image; `draws.view` numbers them."""

    _parameters: ClassVar[dict[str, Parameter]] = {}

    def draw(self, frame: Frame, draws: Draws) -> Drawn:
        """Draw the parameters. A record stores them."""
        return {}

    def plan(self, frame: Frame, drawn: Drawn) -> Effects:
        """State the effect on images like `frame`: one value, several in order, or None."""
        raise NotImplementedError(f"{type(self).__name__} must define plan(self, frame, drawn).")

    def check(self) -> None:
        """Raise `ValueError` if the arguments, each valid alone, do not go together."""

    def __call__(
        self,
        data: Any,
        *extras: Any,
        key: "Keys" = None,
        epoch: int = 0,
        out: Any = None,
        layout: str | None = None,
    ) -> Any:
        """Transform an image (HW, HWC), a batch (NHWC or a list), a `Sample` or a list of them.

        `key` and `epoch` fix the draw; a batch takes one key for each image. `out` receives the
        result. `layout`, such as "CHW", is needed for torch tensors. `extras` come back untouched.
        """
        return self._engine.call(data, extras, key, epoch, out, layout)

    def record(
        self, data: Any, *, key: "Keys" = None, epoch: int = 0, layout: str | None = None
    ) -> "tuple[Any, Record | list[Record]] | Any":
        """The result and its `Record`; for a batch, a list with one record for each image."""
        return self._engine.record(data, key, epoch, layout)

    @cached_property
    def _engine(self) -> "Engine":
        from .compose import Compose

        pipeline = Compose([self])
        vars(pipeline)["_streams"] = vars(self).setdefault("_streams", vars(pipeline)["_streams"])
        return pipeline._engine

    def __init_subclass__(cls, register: bool = True) -> None:
        bases = (getattr(base, "_parameters", {}) for base in reversed(cls.__bases__))
        found = {name: p for each in bases for name, p in each.items()} | _declared(cls)
        cls._parameters = dict(sorted(found.items(), key=lambda item: item[1].keyword_only))
        built_in = _is_built_in(cls)
        if "vectorised" not in vars(cls) and (built_in or {"draw", "plan"} & set(vars(cls))):
            cls.vectorised = built_in
        if not built_in and "draw" in vars(cls) and "draws_size" not in vars(cls):
            cls.draws_size = True
        name = cls.__name__
        taken = name in _registry and _is_built_in(_registry[name])
        if register and not name.startswith("_") and not taken:
            _registry[name] = cls
        cls.__signature__ = _signature(cls._parameters.values())  # type: ignore[attr-defined]

    def __init__(self, /, *values: Any, **named: Any) -> None:
        step, parameters = type(self).__name__, self._parameters
        positional = [name for name, p in parameters.items() if not p.keyword_only]
        if len(values) > len(positional):
            raise SpecError(f"{step} takes only ({', '.join(positional)}) by position.")
        for name in named:
            if name not in parameters:
                hint = suggest(name, parameters) or f" It takes: {', '.join(parameters) or 'none'}."
                raise SpecError(f"{step} has no argument {name!r}.{hint}", (name,))
            if name in positional[: len(values)]:
                raise SpecError(f"{step} got {name!r} twice; give it once.", (name,))
        given = dict(zip(positional, values, strict=False), **named)
        for name, parameter in parameters.items():
            if name in given:
                vars(self)[name] = parameter.checked(step, given[name])
            elif parameter.default is REQUIRED:
                raise SpecError(f"{step} needs the argument {name!r}.")
            else:
                vars(self)[name] = parameter.default
        try:
            self.check()
        except ValueError as error:
            raise SpecError(f"{step}: {error}") from None

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        """The declared arguments, in order."""
        return cls._parameters

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        values = {name: getattr(self, name) for name in self._parameters}
        return {name: v for name, v in values.items() if v != self._parameters[name].default}

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**{**self.arguments(), **changes})

    @property
    def is_random(self) -> bool:
        """Whether the step draws anything."""
        return type(self).draw is not Transform.draw

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A transform cannot be changed; use .replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        return (type(self), *self.arguments().items())

    def __repr__(self) -> str:
        parts, by_position = [], True
        for name, value in self.arguments().items():
            parameter = self._parameters[name]
            by_position = by_position and parameter.default is REQUIRED
            text = repr(list(value) if parameter.holds_steps else value)
            parts.append(text if by_position and not parameter.keyword_only else f"{name}={text}")
        return f"{type(self).__name__}({', '.join(parts)})"


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(f"{__package__}.")


def _declared(cls: type) -> dict[str, Parameter]:
    found, keyword_only = {}, False
    for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
        if isinstance(annotation, type(KW_ONLY)):
            keyword_only = True
        elif ClassVar not in (annotation, get_origin(annotation)):
            found[name] = Parameter(name, annotation, getattr(cls, name, REQUIRED), keyword_only)
    return found


def _signature(parameters: Iterable[Parameter]) -> inspect.Signature:
    kinds = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    listed = [
        inspect.Parameter(p.name, kinds[p.keyword_only], default=p.default) for p in parameters
    ]
    return inspect.Signature(listed, __validate_parameters__=False)


class Function(Transform, register=False):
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

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)


def _held_by(step: Transform) -> list[Transform]:
    names = (name for name, parameter in step.parameters().items() if parameter.holds_steps)
    return [held for name in names for held in getattr(step, name)]


def _as_steps(value: object) -> tuple[Transform, ...]:
    steps = (value,) if callable(value) else value
    if isinstance(steps, str | Mapping) or not isinstance(steps, Iterable):
        raise ValueError("it should be a list of transforms")
    steps = tuple(steps)
    for step in steps:
        if isinstance(step, type):
            raise ValueError(f"{step.__name__} is a class, so write {step.__name__}()")
        if not callable(step):
            raise ValueError(f"{step!r} is neither a transform nor a function")
    steps = tuple(step if isinstance(step, Transform) else Function(step) for step in steps)
    level = steps
    for _ in range(_DEEPEST):
        if not (level := tuple(held for step in level for held in _held_by(step))):
            return steps
    raise ValueError(f"steps nest more than {_DEEPEST} deep, so flatten the pipeline")


Steps: TypeAlias = Annotated[Any, PlainValidator(_as_steps), HOLDS_STEPS]
"""A sequence of transforms and plain functions, or one of them."""


class Choice(Transform, register=False):
    """A step that runs some of the steps that it holds."""

    transforms: Steps

    def choose(self, draws: Draws) -> Sequence[int]:
        """Which of `transforms` run, in order. Pass drawn columns through `agreed`."""
        raise NotImplementedError

    def ways(self) -> Iterable[Sequence[int]]:
        """Choices that, between them, run every step and give every shape that can come out."""
        raise NotImplementedError

    @property
    def is_random(self) -> bool:
        return True


class LabelAware(Transform, register=False):
    """A step whose draw looks at the labels. Without labels it gets a bare `Sample`."""

    def draw_for(self, sample: "Sample", frame: Frame, draws: Draws) -> Drawn:
        raise NotImplementedError

    @property
    def is_random(self) -> bool:
        return True


class Mixer(Transform, register=False):
    """A step across the samples of a batch."""

    def after(self, frame: Frame) -> Frame:
        """What images like `frame` become."""
        return frame

    def prepare(self, stack: "Stack") -> "Stack":
        """Check the labels and put them into their final form, whether or not the step runs."""
        return stack

    def mix(self, stack: "Stack", draws: Draws) -> "Stack":
        """The mixed batch, with its images in new memory. `draws` gives columns."""
        raise NotImplementedError

    @property
    def is_random(self) -> bool:
        return True
