"""Write what type checkers see of `gluonaug.transforms`: `python docs/write_stub.py`.

A declaration states the form in which an argument is stored. The constructor takes more: lists for
tuples, NumPy's numbers, other libraries' enums and the shared `p`. The stub states that.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from step_examples import STEPS

from gluonaug import transforms as T
from gluonaug.transforms.declare import arguments

STUB = Path(__file__).parents[1] / "transforms/__init__.pyi"

_HEAD = """\
# Written by docs/write_stub.py from the steps' declarations.
# ruff: noqa: E501, F403, I001
# fmt: off

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

{imports}

class _Array(Protocol):
    def tolist(self) -> Any: ...

_Int: TypeAlias = int | np.integer[Any]
_Float: TypeAlias = float | np.floating[Any] | np.integer[Any]
_Steps: TypeAlias = Iterable[Callable[..., Any]] | Callable[..., Any]
"""
_PLAIN = {int: "_Int", float: "_Float", bool: "bool", str: "str", NoneType: "None"}


def _forms(annotation: Any) -> list[str]:
    """The types that an argument with this annotation takes."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation == arguments.DTypeName:
        return ["DTypeLike"]
    if annotation == arguments.Padding:
        return [*_forms(parts[0]), "Sequence[Sequence[_Int]]"]
    if origin is Annotated:
        return _forms(parts[0])
    if origin in (Union, UnionType):
        return [form for part in parts for form in _forms(part)]
    if origin is Literal:
        codes = ["int", "Enum"] if "bilinear" in parts else []
        names = [part for part in parts if isinstance(part, str) or not codes]
        return [f"Literal{names}".replace("'", '"'), *codes]
    if origin in (tuple, list):
        return [f"Sequence[{_union(*(part for part in parts if part is not ...))}]", "_Array"]
    if origin in (dict, Mapping):
        return [f"Mapping[str, {_union(parts[1])}]"]
    return [_PLAIN.get(annotation, "Any")]


def _union(*annotations: Any) -> str:
    forms = dict.fromkeys(form for each in annotations for form in _forms(each))
    return " | ".join(form for form in forms if form != "_Int" or "_Float" not in forms)


def _argument(parameter: T.Parameter) -> str:
    if parameter.holds_steps:
        kind = "_Steps | Mapping[str, Any]" if parameter.holds_branches else "_Steps"
    else:
        kind = _union(parameter.annotation)
    default = "" if parameter.default is T.REQUIRED else f" = {parameter.default!r}"
    return f"{parameter.name}: {kind}{default}".replace("'", '"')


def _family(cls: type) -> str:
    return cls.__module__.rpartition(".")[2]


def _class(cls: type[T.Transform]) -> str:
    listed = ["self"]
    for parameter in cls.parameters().values():
        listed += ["*"] * (parameter.keyword_only and "*" not in listed) + [_argument(parameter)]
    return (
        f"class {cls.__name__}(_{_family(cls)}.{cls.__name__}):\n"
        f"    def __init__({', '.join(listed)}) -> None: ...\n"
    )


def stub() -> str:
    source = STUB.with_suffix(".py").read_text("utf-8")
    imports = re.findall(r"^from \.(?!steps)(?!.* as _).*", source, re.MULTILINE)
    families = sorted(set(map(_family, STEPS.values())))
    imports += [f"from .steps import {family} as _{family}" for family in families]
    classes = [_class(STEPS[name]) for name in sorted(STEPS)]
    return "\n".join([_HEAD.format(imports="\n".join(imports)), *classes])


if __name__ == "__main__":
    STUB.write_text(stub(), "utf-8")
