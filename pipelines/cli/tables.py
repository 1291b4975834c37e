"""How `check` and `list` lay out what they have to say."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ... import transforms as T
from ..config.schema import description, parameter_schema
from ..messages import counted
from .terminal import console, printable, say

if TYPE_CHECKING:
    from ..preview import Check

_NAME = "bold cyan"
_PASS_COLOURS = ("green", "magenta", "yellow", "blue")
_TYPES = {"integer": "whole number", "boolean": "true or false", "string": "text"}


def show_check(
    name: str, pipe: T.Compose, shape: tuple[int, ...], dtype: str, found: Check
) -> None:
    table = _table("step", "shape", "dtype", "pass")
    table.columns[0].overflow = "fold"
    for column in table.columns[1:]:
        column.no_wrap = True
    table.add_row(Text("input", "dim"), _shapes([shape]), dtype)
    passes = [[], *(stage.passes for stage in found.stages), []]
    for index, stage in enumerate(found.stages):
        dtypes = " or ".join(sorted(stage.dtypes))
        shapes = "\n".join(
            f"{name} {_shapes(each)}".strip() for name, each in stage.branches.items()
        )
        table.add_row(_call(stage.step), shapes, dtypes, _pass(*passes[index:][:3]))
    _print(table)

    count = len(found.stages)
    facts = [counted(count, "step")]
    if found.passes:
        facts[0] += f" in {_span(found.passes)} pass{'es' * (found.passes != {1})} over the pixels"
    if pipe.is_random:
        facts.append("unseeded" if pipe.seed is None else f"seed {pipe.seed}")
    say(f"{name}: {'; '.join(facts)}.", label="OK", style="bold green", stderr=False)
    if count and any(len(each) > 1 for each in found.stages[-1].branches.values()):
        note = "the result's shape depends on the draw, so a batch comes back as a list."
        say(note, label="Note:", style="yellow", stderr=False)


def show_catalogue(ready: Mapping[str, Path]) -> None:
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name, step in T.registry.items():
        built_in = step.__module__.startswith(f"{T.__name__}.")
        family = step.__module__.rpartition(".")[2] if built_in else f"from {step.__module__}"
        groups[family.replace("_", " ")][name] = description(step)[0]
    groups["ready configs"] = {
        name: path.read_text("utf-8").partition("\n")[0].lstrip("# ")
        for name, path in ready.items()
    }
    width = max(len(name) for group in groups.values() for name in group)
    for family, group in groups.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style=_NAME, width=width)
        for name, summary in group.items():
            table.add_row(name, _prose(summary))
        _print(Text(family[0].upper() + family[1:], "bold"), Padding.indent(table, 2), "")
    _print(_prose("`gluonaug list NAME` shows a step's arguments, or a config's text."))


def show_step(step: type[T.Transform]) -> None:
    _print(Text(step.__name__, _NAME))
    _print(*(Padding(_prose(text), (1, 0, 0, 2), expand=False) for text in description(step)))
    table = _table("argument", "default", "takes")
    for name, parameter in step.parameters().items():
        schema = parameter_schema(parameter)
        default = Text(json.dumps(schema.get("default", parameter.default), default=str))
        table.add_row(
            Text(name, "cyan"),
            Text("required", "yellow") if parameter.default is T.REQUIRED else default,
            Text("list of steps" if parameter.holds_steps else _takes(schema)),
        )
    if table.rows:
        _print(table)


def show_config(path: Path) -> None:
    """Print a ready config as it is, but for its pointer to a schema that a copy would not find."""
    for line in path.read_text("utf-8").splitlines():
        if "$schema=" not in line:
            text = Text(line)
            text.highlight_regex(r"(?<=- )\w+", _NAME)
            text.highlight_regex("#.*", "dim")
            console(False).print(text)


def _print(*parts: RenderableType) -> None:
    for part in parts:
        console(False).print(part, soft_wrap=False)


def _table(*headers: str) -> Table:
    return Table(*headers, box=box.SIMPLE_HEAD, header_style="bold", border_style="dim")


def _prose(text: str) -> Text:
    """Text whose `quoted` words are coloured."""
    parts = printable(text).split("`")
    return Text.assemble(*((part, "cyan" * (index % 2)) for index, part in enumerate(parts)))


def _call(step: T.Transform) -> Text:
    """A step as Python writes it, with the steps that it holds on lines of their own."""
    text = Text(re.sub(r"\(\[|(?<=\)), (?=[A-Z])", "\\g<0>\n  ", printable(repr(step))))
    text.remove_suffix("()")
    text.highlight_regex(r"\b[A-Z]\w*(?=\(|\Z)", _NAME)
    return text


def _span(values: Collection[int]) -> str:
    low, high = min(values), max(values)
    return str(low) if low == high else f"{low}–{high}"


def _shapes(shapes: Collection[tuple[int, ...]]) -> str:
    return f"({', '.join(map(_span, zip(*shapes, strict=False)))})"


def _pass(before: list[int], own: list[int], after: list[int]) -> Text:
    """A step's pass numbers, with a bracket that joins it to the neighbours that share them."""
    if not own:
        return Text("")
    joins = before[-1:] == own[:1], after[:1] == own[-1:]
    bracket = {(True, True): "│", (True, False): "╯", (False, True): "╮"}.get(joins, " ")
    return Text(f"{bracket} {_span(own)}", _PASS_COLOURS[(own[-1] - 1) % len(_PASS_COLOURS)])


def _takes(schema: dict[str, Any]) -> str:
    """A JSON Schema in a few words."""
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(map(_takes, schema["anyOf"])))
    if "enum" in schema or "const" in schema:
        return " | ".join(map(str, schema.get("enum") or [schema["const"]]))
    if "prefixItems" in schema:
        return f"list of {len(schema['prefixItems'])}"
    if "propertyNames" in schema:
        return f"{{{_takes(schema['propertyNames']).replace(' |', ',')}}}"
    kind = schema.get("type", "anything")
    words = [_TYPES.get(kind, kind).replace("array", "list")]
    for key, sign in (("minimum", "≥"), ("exclusiveMinimum", ">"), ("maximum", "≤")):
        if abs(schema.get(key, 1e6)) < 1e6:
            words.append(f"{sign} {schema[key]:g}")
    return " ".join(words)
