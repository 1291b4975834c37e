"""YAML text to plain data that remembers its lines. Nothing here builds an object of the file's."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import ConfigError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 128
MAX_VALUES = 10_000
MAX_LETTERS = 1000

Place = tuple[str | int, ...]

_TAG = "tag:yaml.org,2002:"
# YAML 1.2's numbers: PyYAML's own rules take 1e-3 for text, 010 for 8 and 4:3 for 243.
_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false|yes|no|on|off",
    "int": r"[-+]?\d+(_\d+)*|0x[0-9a-f]+",
    "float": r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|\.inf)|\.nan",
    "pair": r"\(.*",
}
_SYNTAX_HINTS = {
    "found character '\\t' that cannot start any token": "Indent with spaces, not tabs.",
    "mapping values are not allowed here": "Check the indentation and the colons up to here.",
    "could not find expected ':'": "Write `name: value`, with a space after the colon.",
    "but found another document": "A config holds one pipeline.",
}


@dataclass(frozen=True)
class Document:
    """The data of a config, and the line of each key and list item in it."""

    name: str
    data: Any
    lines: dict[Place, int]

    def error(self, place: Sequence[str | int], message: object) -> ConfigError:
        return ConfigError(f"{self.name}:{self.line(place)}: {message}")

    def line(self, place: Sequence[str | int]) -> int:
        """The line of `place`, or of the nearest thing around it that was written."""
        place = tuple(place)
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a UTF-8 file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > limit:
        raise _too_large(str(path), limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None


def parse(text: str, name: str) -> Document:
    """Read one YAML document of mappings, lists, text, numbers, booleans and nulls.

    >>> document = parse("seed: 7\\np: [1e-3]", "a.yaml")
    >>> document.data, document.lines["p", 0]
    ({'seed': 7, 'p': [0.001]}, 2)
    """
    if len(text) > MAX_BYTES:
        raise _too_large(name, MAX_BYTES)
    try:
        root = _Composer(text).get_single_node()
        reader = _Reader()
        return Document(name, root and reader.value(root, ()), reader.lines)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConfigError(
            f"{name}:{line}: YAML does not allow the character U+{error.character:04X}. "
            "Remove it, or save the file as UTF-8."
        ) from None
    except yaml.MarkedYAMLError as error:
        if space := re.search(r"^[^#\n]*\xa0", text, re.MULTILINE):  # copied from a web page
            line = text.count("\n", 0, space.start()) + 1
            raise ConfigError(f"{name}:{line}: retype the no-break space as a space.") from None
        raise _located(error, name) from None


def _too_large(name: str, limit: int) -> ConfigError:
    return ConfigError(f"{name}: a config holds at most {limit // 1024} KiB. Is it the right file?")


def _located(error: yaml.MarkedYAMLError, name: str) -> ConfigError:
    mark, message = error.problem_mark, str(error.problem)
    if error.context and error.context_mark and not error.context.endswith("block mapping"):
        # An open bracket or quote is only noticed later, so point at where it began.
        mark, message = error.context_mark, f"{error.context}, {message}"
    hint = _SYNTAX_HINTS.get(str(error.problem), "")
    if "<block end>" in message:
        mark, message = error.problem_mark, "this line is not indented like its neighbours"
    return ConfigError(
        f"{name}:{mark.line + 1 if mark else 1}: {message.rstrip('.')}. {hint}".strip()
    )


def _refusal(mark: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Budget:
    """Counts values and levels, first as written and then with aliases followed."""

    def __init__(self) -> None:
        self.values = self.depth = 0

    @contextmanager
    def spend(self, mark: Any) -> Iterator[None]:
        self.values += 1
        self.depth += 1
        if self.values > MAX_VALUES:
            raise _refusal(mark, f"a config holds at most {MAX_VALUES:,} values, aliases included")
        if self.depth > MAX_DEPTH:
            raise _refusal(mark, f"a config nests at most {MAX_DEPTH} deep, aliases included")
        yield
        self.depth -= 1


class _Composer(yaml.BaseLoader):
    """Text to a graph of nodes."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.budget = _Budget()

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if tag := getattr(event, "tag", None):
            raise _refusal(
                event.start_mark,
                f"the tag {tag.replace(_TAG, '!!')!r} is not allowed: a config holds plain values "
                "and never runs code. Remove it; a tuple is written [a, b]",
            )
        if len(getattr(event, "value", "")) > MAX_LETTERS:
            raise _refusal(event.start_mark, f"this is too long: over {MAX_LETTERS} characters")
        with self.budget.spend(event.start_mark):
            return super().compose_node(parent, index)

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        try:
            return super().scan_flow_scalar(style)
        except (OverflowError, ValueError):
            raise _refusal(self.get_mark(), "this escape names no character") from None


class _Dumper(yaml.SafeDumper):
    """Indents lists as people do, and writes the innermost collections on one line."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True


for _kind, _pattern in _SCALARS.items():
    for _resolver in (_Composer, _Dumper):
        _resolver.add_implicit_resolver(
            _TAG + _kind, re.compile(rf"({_pattern})\Z", re.IGNORECASE | re.ASCII), None
        )


class _Reader:
    """A graph of nodes to plain data."""

    def __init__(self) -> None:
        self.budget = _Budget()
        self.lines: dict[Place, int] = {}

    def value(self, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, node.start_mark.line + 1)
        with self.budget.spend(node.start_mark):
            if isinstance(node, yaml.MappingNode):
                return self._mapping(node, place)
            if isinstance(node, yaml.SequenceNode):
                return [self.value(item, (*place, i)) for i, item in enumerate(node.value)]
            return _scalar(node)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        seen: dict[str, int] = {}
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, mark = key_node.value, key_node.start_mark
            if not isinstance(key, str):
                raise _refusal(mark, "a key must be a name, not a list or a mapping")
            if key in seen:
                raise _refusal(mark, f"{key!r} is given twice, here and on line {seen[key]}")
            if ":" in key or "=" in key:
                raise _refusal(mark, f"write {key!r} as `name: value`, with a colon and a space")
            seen[key] = self.lines[*place, key] = mark.line + 1
            if key == "<<":
                merged = self._merged(value_node, place)
            else:
                own[key] = self.value(value_node, (*place, key))
        return merged | own

    def _merged(self, node: yaml.Node, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(source, yaml.MappingNode):
                raise _refusal(source.start_mark, "`<<` merges mappings only")
            merged = self.value(source, (*place, "<<")) | merged
        return merged


def _scalar(node: yaml.Node) -> object:
    text: str = node.value
    match node.tag.removeprefix(_TAG), text.lower():
        case "null", _:
            return None
        case "bool", word:
            return word in ("true", "yes", "on")
        case "int", digits if len(digits) > 100:
            raise _refusal(node.start_mark, f"the number {text[:12]}... is too large")
        case "int", digits:
            return int(digits, 16 if digits.startswith("0x") else 10)
        case "float", ".nan":
            return math.nan
        case "float", digits:
            return float(digits.replace(".inf", "inf"))
        case "pair", _:
            raise _refusal(node.start_mark, "write a pair in square brackets, as in [224, 224]")
    return text


def write(data: dict[str, Any]) -> str:
    """YAML that `parse` reads back as `data`, laid out as a person would.

    >>> print(write({"transforms": ["Rot90", {"Roll": {"shift": [8, 8]}}]}), end="")
    transforms:
      - Rot90
      - Roll: {shift: [8, 8]}
    """
    node = _Dumper(None, sort_keys=False).represent_data(data)  # type: ignore[arg-type]
    _lay_out(node, depth=0)
    text: str = yaml.serialize(node, Dumper=_Dumper, width=math.inf, allow_unicode=False)
    return text


def _lay_out(node: yaml.Node, depth: int, is_item: bool = False) -> bool:
    """Choose each collection's style, and tell whether `node` spans several lines."""
    if isinstance(node, yaml.MappingNode):
        tall = [_lay_out(value, depth + 1) for _, value in node.value]
        node.flow_style = not (depth == 0 or is_item or any(tall))
    elif isinstance(node, yaml.SequenceNode):
        tall = [_lay_out(item, depth + 1, is_item=True) for item in node.value]
        node.flow_style = not (depth == 1 or any(tall))
    else:
        return False
    return not node.flow_style
