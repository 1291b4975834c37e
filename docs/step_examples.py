"""The built-in steps by family, and examples of each, for the gallery and the contract test."""

from pathlib import Path
from typing import Any

import yaml

from gluonaug import transforms as T

WIDTH, HEIGHT = 192, 144
"""The size of picture that the examples are meant for."""

STEPS = {name: cls for name, cls in T.registry.items() if cls.__module__.startswith(T.__name__)}
ARGUMENTS: dict[str, list[dict[str, Any]]] = yaml.safe_load(
    Path(__file__).with_name("examples.yaml").read_text("utf-8")
)


def examples(name: str) -> list[T.Transform]:
    return [T.from_spec({name: arguments}) for arguments in ARGUMENTS.get(name, [{}])]
