"""A JSON Schema of configs, from the steps' own declarations."""

import inspect
import re
from typing import Any

from pydantic import PydanticInvalidForJsonSchema

from ... import transforms as T
from .files import VERSION
from .pipeline import OutputSettings
from .plugins import import_installed_steps

Schema = dict[str, Any]


def json_schema() -> Schema:
    """The schema that lets an editor complete and check a config. It covers imported steps too."""
    import_installed_steps()
    steps = dict(sorted(T.registry.items()))
    spellings = {word: name for name in steps for word in (name, _snake_case(name))}
    alone = [word for word, name in spellings.items() if not _required(steps[name])]
    step = {
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "properties": {word: {"$ref": f"#/$defs/{name}"} for word, name in spellings.items()},
        "additionalProperties": False,
    }
    config = _arguments(T.Compose)
    config["properties"]["version"] = {"const": VERSION}
    config["properties"]["output"] = OutputSettings.model_json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gluonaug config",
        **config,
        "$defs": {
            "step": {"anyOf": [{"enum": alone}, step]},
            **{name: _step(cls) for name, cls in steps.items()},
        },
    }


def parameter_schema(parameter: T.Parameter) -> Schema:
    """The values that one argument takes."""
    if parameter.holds_steps:
        steps = {"type": "array", "items": {"$ref": "#/$defs/step"}}
        named = {"type": "object", "additionalProperties": steps}
        return {"anyOf": [steps, named]} if parameter.holds_branches else steps
    try:
        schema = parameter.adapter.json_schema()
    except PydanticInvalidForJsonSchema:
        return {}
    if "$defs" in schema:  # A user's own types, whose references would lead nowhere here.
        return {}
    if parameter.default is not T.REQUIRED:
        schema["default"] = parameter.adapter.dump_python(parameter.default, mode="json")
    return schema


def description(cls: type[T.Transform]) -> list[str]:
    """The paragraphs of a step's docstring, without its examples."""
    prose = inspect.cleandoc(cls.__doc__ or "").split(">>>")[0].strip()
    return [" ".join(paragraph.split()) for paragraph in prose.split("\n\n")]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _required(cls: type[T.Transform]) -> list[str]:
    return [name for name, each in cls.parameters().items() if each.default is T.REQUIRED]


def _arguments(cls: type[T.Transform]) -> Schema:
    return {
        "type": "object",
        "properties": {name: parameter_schema(each) for name, each in cls.parameters().items()},
        "required": _required(cls),
        "additionalProperties": False,
    }


def _step(cls: type[T.Transform]) -> Schema:
    """What may follow a step's name: its arguments, its first argument alone, or nothing."""
    forms, required = [_arguments(cls)], _required(cls)
    first = next((name for name, each in cls.parameters().items() if not each.keyword_only), None)
    if first and required in ([], [first]):
        forms.append({"$ref": f"#/$defs/{cls.__name__}/anyOf/0/properties/{first}"})
    if not required:
        forms.append({"type": "null"})
    return {"description": "\n\n".join(description(cls)), "anyOf": forms}
