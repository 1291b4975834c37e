"""Transforms as plain data, the form that YAML files and records store."""

from collections.abc import Mapping
from typing import Any

from ..errors import SpecError, squashed, suggest
from .declared import Declared, registry

DEEPEST_NESTING = 32


def to_spec(step: Declared) -> str | dict[str, Any]:
    """A step's name, with the arguments that differ from the defaults.

    >>> from gluonaug import transforms as T
    >>> to_spec(T.RandomApply([T.Rot90(), T.Roll((8, 8))]))
    {'RandomApply': {'transforms': ['Rot90', {'Roll': {'shift': [8, 8]}}]}}
    """
    compose = registry["Compose"]
    if isinstance(step, compose) and type(step).__name__ not in registry:
        step = compose(**{name: getattr(step, name) for name in compose.parameters()})
    name, parameters = type(step).__name__, step.parameters()
    if registry.get(name) is not type(step):
        raise SpecError(
            f"{step!r} cannot be stored, because no name leads back to it. "
            "Make it a subclass of Transform with a name of its own."
        )
    arguments = {
        key: _held_specs(value)
        if parameters[key].holds_steps
        else parameters[key].adapter.dump_python(value, mode="json")
        for key, value in step.arguments().items()
    }
    return {name: arguments} if arguments else name


def _held_specs(held: Any) -> Any:
    if isinstance(held, Mapping):
        return {name: _held_specs(steps) for name, steps in held.items()}
    return list(map(to_spec, held))


def from_spec(spec: object, _depth: int = 0) -> Declared:
    """Build a step from `to_spec`'s form. Names may be in any letter case or in snake_case.

    A value that is no mapping is the first argument.

    >>> from_spec({"center_crop": 224})
    CenterCrop(224)
    """
    if _depth > DEEPEST_NESTING:
        raise SpecError(f"Steps nest more than {DEEPEST_NESTING} deep; flatten the pipeline.")
    if isinstance(spec, str):
        return _build(_find(spec), None, _depth)
    if not isinstance(spec, Mapping) or not spec:
        raise SpecError(f"A step is a name or `Name: {{argument: value}}`, not {spec!r:.60}.")
    (name, given), *others = spec.items()
    if others:
        raise SpecError(
            f"{others[0][0]!r} stands beside the step {name!r}. If it is an argument, indent it "
            "further; if it is the next step, start it with a dash.",
            (others[0][0],),
        )
    try:
        return _build(_find(name), given, _depth)
    except SpecError as error:
        raise error.within(name) from None


def _find(name: object) -> type[Declared]:
    if isinstance(name, str) and name in registry:
        return registry[name]
    for known, cls in registry.items():
        if squashed(known) == squashed(str(name)):
            return cls
    hint = suggest(name, registry) or " `gluonaug list` shows them all."
    raise SpecError(f"There is no step called {name!r}.{hint}")


def _build(cls: type[Declared], given: object, depth: int) -> Declared:
    parameters = cls.parameters()
    if given is None:
        return cls()
    if not isinstance(given, Mapping) or (
        {str(key).lower() for key in given} == {"width", "height"} and "width" not in parameters
    ):
        if all(parameter.keyword_only for parameter in parameters.values()):
            named = "".join(f", or {{{name}: ...}}" for name in parameters)
            raise SpecError(
                f"{cls.__name__} takes no arguments by position, so write its name alone{named}."
            )
        try:
            return _build(cls, {next(iter(parameters)): given}, depth)
        except SpecError as error:
            raise SpecError(str(error), error.path[1:]) from None
    names = {squashed(name): name for name in parameters}
    arguments, written = {}, {}
    for key, value in given.items():
        name = names.get(squashed(str(key)), str(key))
        if name in arguments:
            raise SpecError(f"{cls.__name__} got {name!r} twice; give it once.", (key,))
        if name in parameters and parameters[name].holds_branches and isinstance(value, Mapping):
            value = {branch: _steps(specs, depth, key, branch) for branch, specs in value.items()}
        elif name in parameters and parameters[name].holds_steps:
            value = _steps(value, depth, key)
        arguments[name], written[name] = value, key
    try:
        return cls(**arguments)
    except SpecError as error:
        raise SpecError(str(error), tuple(written[str(name)] for name in error.path)) from None


def _steps(specs: object, depth: int, *path: str) -> list[Declared]:
    if not isinstance(specs, list | tuple):
        raise SpecError(f"{path[-1]} is a list of steps: start each with a dash.", path)
    steps = []
    for index, spec in enumerate(specs):
        try:
            steps.append(from_spec(spec, depth + 1))
        except SpecError as error:
            raise error.within(*path, index) from None
    return steps
