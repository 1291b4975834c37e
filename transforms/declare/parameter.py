"""One declared argument of a transform, and the wording of what is wrong with a value."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from inspect import Parameter as _Signature
from typing import Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from ..errors import SpecError, suggest

REQUIRED: Any = _Signature.empty
"""The default of an argument that has none."""

HOLDS_STEPS = "holds steps"
"""Marks an annotation as a list of transforms."""
HOLDS_BRANCHES = "holds branches"
"""Marks an annotation as also taking a dict of such lists."""


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any
    keyword_only: bool

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return _adapter(self.annotation)

    def __getstate__(self) -> dict[str, Any]:
        """Ray pickles a script's own step classes whole, and the adapter is easily made again."""
        return {name: value for name, value in vars(self).items() if name != "adapter"}

    @property
    def holds_steps(self) -> bool:
        return HOLDS_STEPS in getattr(self.annotation, "__metadata__", ())

    @property
    def holds_branches(self) -> bool:
        return HOLDS_BRANCHES in getattr(self.annotation, "__metadata__", ())

    def checked(self, step: str, value: object) -> Any:
        """The value in its stored form, or a `SpecError` that says what it should be."""
        try:
            return self.adapter.validate_python(value if self.holds_steps else _plain(value))
        except ValidationError as error:
            problem = f"{step}: {self.name}={reprlib.repr(value)} is not valid"
            hint = suggest(value, _names(self.annotation)) if isinstance(value, str) else ""
            reason = _reason(error, value).rstrip(".")
            ending = "" if reason.endswith("?") else "."
            raise SpecError(f"{problem}: {reason}{ending}{hint}", (self.name,)) from None


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def _plain(value: object) -> object:
    """Arrays, tensors and lists as tuples of Python's numbers, so that steps compare and hash."""
    if type(value) in (float, int, str):
        return value
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return value


def _names(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [option for option in get_args(annotation) if isinstance(option, str)]
    return [name for part in get_args(annotation) for name in _names(part)]


def _reason(error: ValidationError, value: object) -> str:
    """Say why a value was refused.

    pydantic has a complaint for each form that an argument can take, such as a number or a pair.
    Those that only say that the value has another form are left out, if any other remains.
    """
    # A list whose items are all refused is also said to be too short.
    problems = [p for p in error.errors() if p["type"] != "too_short" or not len(p["input"])]
    meant = [p for p in problems if not p["type"].endswith("_type")]
    if not meant and isinstance(value, list | tuple):
        meant = [p for p in problems if any(isinstance(part, int) for part in p["loc"])]
    reasons = dict.fromkeys(_worded(p) for p in meant or problems)
    return "; or ".join(reasons).replace("; or it should be ", " or ")


def _worded(problem: Any) -> str:
    if problem["type"] == "missing":
        return "it has too few values"
    if problem["type"] == "too_long":
        return f"it should have no more than {problem['ctx']['max_length']} values"
    message: str = problem["msg"].removeprefix("Value error, ")
    for old, new in (("Input", "it"), ("Tuple", "it"), ("valid tuple", "list"), ("valid ", "")):
        message = message.replace(old, new)
    return message.replace("a integer", "a whole number")
