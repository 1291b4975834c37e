"""Albumentations' saved form: read from a file or text as plain data, or asked of a live step."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..config.document import parse, read_text
from ..errors import ConfigError

NAME = "__class_fullname__"

_RENAMED: dict[Any, str] = {
    **dict.fromkeys(("value", "cval", "pad_val", "fill_value"), "fill"),
    **dict.fromkeys(("mask_value", "cval_mask", "mask_pad_val", "mask_fill_value"), "fill_mask"),
}
"""What versions before 2 called the fills."""


def read(source: str | os.PathLike[str] | Mapping[str, Any]) -> tuple[Any, str]:
    """The outermost step, and the version that saved it."""
    data: Any = source
    name = "This dict"
    if isinstance(source, str) and ("\n" in source or source.lstrip().startswith("{")):
        data = parse(source, name := "<text>").data
    elif not isinstance(source, Mapping):
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on ~nobody)
        data = parse(read_text(path), name := str(path)).data
    if not isinstance(data, Mapping) or not (NAME in data or "transform" in data):
        raise ConfigError(
            f"{name} is no pipeline that Albumentations saved, since it has no `transform`. "
            "A config of gluonaug's own is read by pipelines.load."
        )
    return data.get("transform", data), str(data.get("__version__", ""))


def name_of(saved: Mapping[str, Any]) -> str:
    """Old versions saved a built-in step with its module. A user's step keeps that."""
    name = str(saved.get(NAME, "A step without a name"))
    return name.rpartition(".")[2] if name.startswith("albumentations.") else name


def arguments_of(step: Any) -> dict[str, Any]:
    """A live step's are as it would save them, but the steps that it holds stay live."""
    if isinstance(step, Mapping):
        return {
            _RENAMED.get(name, str(name)): value for name, value in step.items() if name != NAME
        }
    live = {}
    if any(base.__name__ == "BaseCompose" for base in type(step).__mro__):
        live = {"transforms": list(step.transforms), "seed": getattr(step, "seed", None)}
        step = copy.copy(step)
        step.transforms = []  # One that cannot be saved would hide the others.
    saved = step.to_dict_private() if hasattr(step, "to_dict_private") else step._to_dict()
    return arguments_of(saved) | {name: value for name, value in live.items() if value is not None}
