"""The built-in steps by family, and examples of each, for the gallery and the contract test."""

from pathlib import Path
from typing import Any

import yaml

from gluonaug import transforms as T
from gluonaug.transforms.plan.step import SHARED_P

WIDTH, HEIGHT = 192, 144
"""The size of picture that the examples are meant for."""

STEPS = {name: cls for name, cls in T.registry.items() if cls.__module__.startswith(T.__name__)}
ARGUMENTS: dict[str, list[dict[str, Any]]] = yaml.safe_load(
    Path(__file__).with_name("examples.yaml").read_text("utf-8")
)

TITLES = {
    "crops": "Crops",
    "resizes": "Resizes",
    "pads": "Padding",
    "turns": "Flips, turns and rolls",
    "warps": "Warps",
    "distortions": "Distortions",
    "objects": "Steps for objects",
    "colour": "Colour",
    "tone": "Tone",
    "filters": "Blur and sharpness",
    "damage": "Noise and artefacts",
    "erasing": "Erasing",
    "policies": "Policies",
    "mixing": "Mixing samples",
    "views": "Several views",
    "choices": "Choices",
    "compose": "Pipelines",
    "values": "Number type and layout",
    "processors": "For pretrained models",
}
"""The families in the order of the docs. A new one comes last, under its module's name."""


def families() -> dict[str, list[str]]:
    """The names of the steps in each module."""
    found: dict[str, list[str]] = {family: [] for family in TITLES}
    for name, cls in STEPS.items():
        found.setdefault(cls.__module__.rpartition(".")[2], []).append(name)
    return found


def title(family: str) -> str:
    return TITLES.get(family, family.capitalize())


def own_parameters(name: str) -> dict[str, T.Parameter]:
    """A step's arguments, without the `p` that all share."""
    return {key: each for key, each in STEPS[name].parameters().items() if each is not SHARED_P}


def examples(name: str) -> list[T.Transform]:
    return [T.from_spec({name: arguments}) for arguments in ARGUMENTS.get(name, [{}])]
