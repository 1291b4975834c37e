"""The page of steps, from their declarations."""

import json
import textwrap
from typing import Any

from step_examples import STEPS, families, own_parameters, title

from gluonaug import transforms as T
from gluonaug.pipelines.config.schema import description, parameter_schema

_INTRODUCTION = """\
# Steps

<!-- Written by docs/write_reference.py from the steps' declarations. -->

Every step, with its arguments, which are also its YAML keys. Those after `*` are given by name.
The [gallery](../gallery.md) shows each step, and the [glossary](../glossary.md) explains words such
as *white* and *draw*. [All steps](../transforms.md) have this in common:

- Sizes are (width, height), angles are counter-clockwise degrees, and a range is (low, high).
- `fill` is in the image's own units, as one value or one for each channel.
- A step that lists no `p` takes [`p=` by name](../transforms.md#running-a-step-by-chance), unless
  it changes the dtype, the layout or the number of views.
"""
_KINDS = {"integer": "int", "number": "float", "boolean": "bool", "string": "str", "null": "None"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_WORTH_SAYING = 1 << 20


def _values(schema: dict[str, Any]) -> str:
    """A JSON Schema, in Python's words."""
    if "anyOf" in schema:
        options = list(dict.fromkeys(map(_values, schema["anyOf"])))
        first, *others = [each for each in options if each != "int" or "float" not in options]
        return "; or ".join([first, *(each.replace(f"({first})", "that") for each in others)])
    if "opencv-area" in schema.get("enum", ()):
        return "[a resize's interpolation](../transforms.md#interpolation-and-borders)"
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{json.dumps(v)}`" for v in schema.get("enum") or [schema["const"]])
    if "prefixItems" in schema:
        return f"{len(schema['prefixItems'])} of ({_values(schema['prefixItems'][0])})"
    if "items" in schema:
        return f"list of ({_values(schema['items'])})"
    if "mask_fill" in schema.get("properties", ()):
        return "[options for labels](../labels.md#options)"
    if schema.get("type") == "object" and "propertyNames" not in schema:
        return "those by name"
    if "propertyNames" in schema:
        return "`{width, height}`"
    bounds = [
        f"{sign} {schema[key]:g}"
        for key, sign in _BOUNDS.items()
        if abs(schema.get(key, _WORTH_SAYING)) < _WORTH_SAYING
    ]
    return " ".join([_KINDS[schema["type"]], " and ".join(bounds)]).strip()


def _signature(name: str) -> str:
    parts: list[str] = []
    for argument, parameter in own_parameters(name).items():
        parts += ["*"] * (parameter.keyword_only and "*" not in parts)
        default = repr(parameter.default).replace("'", '"').replace(repr(4 / 3), "4/3")
        parts.append(argument if parameter.default is T.REQUIRED else f"{argument}={default}")
    return f"{name}({', '.join(parts)})"


def _entry(name: str) -> list[str]:
    prose = [textwrap.fill(text, 100, break_on_hyphens=False) for text in description(STEPS[name])]
    rows = [
        f"| `{argument}` | {'steps' if each.holds_steps else _values(parameter_schema(each))} |"
        for argument, each in own_parameters(name).items()
    ]
    table = ["\n".join(["| Argument | Takes |", "| --- | --- |", *rows])] if rows else []
    return [f"### {name}", f"`{_signature(name)}`", *prose, *table]


def links(names: list[str], page: str = "") -> str:
    return ", ".join(f"[{name}]({page}#{name.lower()})" for name in names)


def page() -> str:
    index = [f"| {title(family)} | {links(names)} |" for family, names in families().items()]
    parts = [_INTRODUCTION.strip(), "\n".join(["| Family | Steps |", "| --- | --- |", *index])]
    for family, names in families().items():
        parts += [f"## {title(family)}", *(part for name in names for part in _entry(name))]
    return "\n\n".join(parts) + "\n"
