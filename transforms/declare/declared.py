"""A class whose annotated attributes are its arguments: checked, immutable and comparable."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, dataclass_transform, get_origin

from ..errors import SpecError, suggest, warn_caller
from .habits import DOUBTS, argument_rewrite, doubts, list_rewrite, size_rewrite
from .parameter import REQUIRED, Parameter

registry: dict[str, type["Declared"]] = {}
_LINE_LENGTH = 88


@dataclass_transform(frozen_default=True)
class Declared:
    """The base of all steps. A subclass's annotations give its constructor, checks and repr.

    Configs find a subclass by its name, unless its class statement says `register=False`.
    """

    _declared: ClassVar[dict[str, Parameter]] = {}
    """The arguments that the class and its bases annotate."""
    _parameters: ClassVar[dict[str, Parameter]] = {}
    """Those, and the `_implied` ones."""

    def __init_subclass__(cls, register: bool = True) -> None:
        bases = (getattr(base, "_declared", {}) for base in reversed(cls.__bases__))
        found = {name: p for each in bases for name, p in each.items()} | _annotated(cls)
        cls._declared = dict(sorted(found.items(), key=lambda item: item[1].keyword_only))
        cls._parameters = cls._declared | cls._implied()
        name = cls.__name__
        taken = name in registry and is_built_in(registry[name])
        if register and not name.startswith("_") and not taken:
            registry[name] = cls
        cls.__signature__ = _signature(cls._parameters.values())  # type: ignore[attr-defined]

    @classmethod
    def _implied(cls) -> dict[str, Parameter]:
        """Arguments that the class takes by name without declaring them."""
        return {}

    def __init__(self, /, *values: Any, **named: Any) -> None:
        step, parameters = type(self).__name__, self._parameters
        positional = [name for name, p in parameters.items() if not p.keyword_only]
        if len(values) > len(positional):
            problem = f"{step} takes only ({', '.join(positional)}) by position."
            raise SpecError(problem + size_rewrite(step, values))
        for name in named:
            if name not in parameters:
                raise SpecError(f"{step} has no argument {name!r}.{self._hint(name)}", (name,))
            if name in positional[: len(values)]:
                problem = f"{step} got {name!r} twice; give it once."
                raise SpecError(problem + size_rewrite(step, values), (name,))
        given = dict(zip(positional, values, strict=False), **named)
        stored = vars(self)
        for name, parameter in parameters.items():
            if name in given:
                try:
                    stored[name] = parameter.checked(step, given[name])
                except SpecError as error:
                    hint = size_rewrite(step, values) or list_rewrite(step, name, given[name])
                    raise SpecError(f"{error}{hint}", error.path) from None
            elif parameter.default is REQUIRED:
                raise SpecError(f"{step} needs the argument {name!r}.")
            else:
                stored[name] = parameter.default
        try:
            self._check()
        except ValueError as error:
            raise SpecError(f"{step}: {error}{size_rewrite(step, values)}") from None
        if step in DOUBTS and (found := doubts_about(self, given, values)):
            warn_caller(found)

    def _hint(self, unknown: str) -> str:
        names = self._parameters
        rewrite = argument_rewrite(unknown, names) if is_built_in(type(self)) else ""
        return rewrite or suggest(unknown, names) or f" It takes: {', '.join(names) or 'none'}."

    def _check(self) -> None:
        """Where a base class adds checks that a subclass's own `check` cannot replace."""
        self.check()

    def check(self) -> None:
        """Raise `ValueError` if the arguments, each valid alone, do not go together."""

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        """The arguments that it takes, in order."""
        return cls._parameters

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults."""
        values = {name: getattr(self, name) for name in self._parameters}
        return {name: v for name, v in values.items() if v != self._parameters[name].default}

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**{**self.arguments(), **changes})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A transform cannot be changed; use .replace({name}=...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Declared) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> object:
        return type(self), _comparable(self.arguments())

    def __repr__(self) -> str:
        """The call that makes it, on one line, as errors and manifests quote it."""
        return _call(self, lambda held: repr(_as_lists(held)))

    def __str__(self) -> str:
        """The same call, with a line for each step where one line would be too long."""
        return _wrapped(self, "")

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """What IPython and notebooks display."""
        printer.text(str(self))


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(__name__.removesuffix("declare.declared"))


def doubts_about(step: Declared, given: Collection[str], values: tuple[Any, ...] = ()) -> list[str]:
    """What looks like another library's habit in the `given` arguments, `values` by position."""
    cls = type(step)
    is_listed = cls.__name__ in DOUBTS and registry.get(cls.__name__) is cls
    return doubts(step, values, given) if is_listed else []


def _annotated(cls: type) -> dict[str, Parameter]:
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


def _comparable(value: object) -> object:
    """The value in a form that hashes, and in which NaN equals itself."""
    if isinstance(value, dict | tuple):
        return tuple(map(_comparable, value.items() if isinstance(value, dict) else value))
    return "nan" if isinstance(value, float) and value != value else value


def _call(step: Declared, show_steps: Callable[[Any], str]) -> str:
    parts, by_position = [], True
    for name, value in step.arguments().items():
        parameter = step.parameters()[name]
        by_position = by_position and parameter.default is REQUIRED
        text = show_steps(value) if parameter.holds_steps else repr(value)
        parts.append(text if by_position and not parameter.keyword_only else f"{name}={text}")
    return f"{type(step).__name__}({', '.join(parts)})"


def _wrapped(step: Declared, indent: str) -> str:
    text = repr(step)
    if len(indent + text) <= _LINE_LENGTH or type(step).__repr__ is not Declared.__repr__:
        return text
    return _call(step, lambda held: _listed(held, indent))


def _listed(held: Any, indent: str) -> str:
    """A list of steps, or a dict of such lists, with a line for each."""
    inner = indent + "    "
    if isinstance(held, dict):
        brackets, items = "{}", [f"{name!r}: {_listed(held[name], inner)}" for name in held]
    else:
        brackets, items = "[]", [_wrapped(step, inner) for step in held]
    lines = "".join(f"{inner}{item},\n" for item in items)
    return f"{brackets[0]}\n{lines}{indent}{brackets[1]}" if items else brackets


def _as_lists(held: Any) -> object:
    return {name: list(held[name]) for name in held} if isinstance(held, dict) else list(held)
