"""Transforms as plain data, the form that YAML files and records store."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from ..errors import SpecError, squashed, suggest, warn_caller
from .declared import Declared, doubts_about, registry
from .habits import CLASSES, class_rewrite

DEEPEST_NESTING = 32

Doubts: TypeAlias = list[tuple[tuple[str | int, ...], str]]
"""The keys and indices that lead to each suspect step, and what is suspect about it."""


class _Position(NamedTuple):
    """Where in a spec the reading is, with the doubts that it has collected so far."""

    doubts: Doubts
    path: tuple[str | int, ...] = ()
    depth: int = 0

    def at(self, *path: str | int, deeper: int = 0) -> "_Position":
        return _Position(self.doubts, self.path + path, self.depth + deeper)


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


def from_spec(spec: object) -> Declared:
    """Build a step from `to_spec`'s form. Names may be in any letter case or in snake_case.

    A value that is no mapping is the first argument.

    >>> from_spec({"center_crop": 224})
    CenterCrop(224)
    """
    step, doubts = read_spec(spec)
    if doubts:
        warn_caller(doubt for _, doubt in doubts)
    return step


def read_spec(spec: object) -> tuple[Declared, Doubts]:
    """As `from_spec`, but return the doubts, so that a config can warn at the right line."""
    start = _Position([])
    return _read(spec, start), start.doubts


def _read(spec: object, position: _Position) -> Declared:
    if position.depth > DEEPEST_NESTING:
        raise SpecError(f"Steps nest more than {DEEPEST_NESTING} deep; flatten the pipeline.")
    if isinstance(spec, str):
        return _build(_find(spec), None, position)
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
        return _build(_find(name), given, position.at(name))
    except SpecError as error:
        raise error.within(name) from None


def _find(name: object) -> type[Declared]:
    if isinstance(name, str) and name in registry:
        return registry[name]
    for known, cls in registry.items():
        if squashed(known) == squashed(str(name)):
            return cls
    foreign = next((each for each in CLASSES if squashed(each) == squashed(str(name))), None)
    hint = class_rewrite(foreign) or suggest(name, registry) or " `gluonaug list` shows them all."
    raise SpecError(f"There is no step called {name!r}.{hint}")


def _build(cls: type[Declared], given: object, position: _Position) -> Declared:
    parameters = cls.parameters()
    given = {} if given is None else given
    if not isinstance(given, Mapping) or (
        {str(key).lower() for key in given} == {"width", "height"} and "width" not in parameters
    ):
        if all(parameter.keyword_only for parameter in parameters.values()):
            named = "".join(f", or {{{name}: ...}}" for name in parameters)
            raise SpecError(
                f"{cls.__name__} takes no arguments by position, so write its name alone{named}."
            )
        # This is the short form, `Name: value`. The config does not have the argument's name, so
        # that is taken out of the paths to errors and doubts.
        inner = _Position([], (), position.depth)
        try:
            step = _build(cls, {next(iter(parameters)): given}, inner)
        except SpecError as error:
            raise SpecError(str(error), error.path[1:]) from None
        position.doubts.extend([(position.path + path[1:], doubt) for path, doubt in inner.doubts])
        return step
    names = {squashed(name): name for name in parameters}
    arguments, written = {}, {}
    for key, value in given.items():
        name = names.get(squashed(str(key)), str(key))
        if name in arguments:
            raise SpecError(f"{cls.__name__} got {name!r} twice; give it once.", (key,))
        if name in parameters and parameters[name].holds_branches and isinstance(value, Mapping):
            value = {each: _steps(specs, position, key, each) for each, specs in value.items()}
        elif name in parameters and parameters[name].holds_steps:
            value = _steps(value, position, key)
        arguments[name], written[name] = value, key
    try:
        step = cls(**arguments)
    except SpecError as error:
        raise SpecError(str(error), tuple(written[str(name)] for name in error.path)) from None
    position.doubts.extend([(position.path, doubt) for doubt in doubts_about(step, arguments)])
    return step


def _steps(specs: object, position: _Position, *path: str) -> list[Declared]:
    if not isinstance(specs, list | tuple):
        raise SpecError(f"{path[-1]} is a list of steps: start each with a dash.", path)
    steps = []
    for index, spec in enumerate(specs):
        try:
            steps.append(_read(spec, position.at(*path, index, deeper=1)))
        except SpecError as error:
            raise error.within(*path, index) from None
    return steps
