"""Signatures and docstrings, read from the source. So no optional package has to be installed."""

import ast
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Definition(NamedTuple):
    node: ast.ClassDef | ast.FunctionDef
    file: Path


@cache
def _parsed(file: Path) -> ast.Module:
    return ast.parse(file.read_text("utf-8"))


def module_file(module: Path) -> Path:
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")


def exported(file: Path) -> list[str]:
    """The names in a module's `__all__`."""
    assignments = (each for each in _parsed(file).body if isinstance(each, ast.Assign))
    values = (each.value for each in assignments if ast.unparse(each.targets[0]) == "__all__")
    return list(ast.literal_eval(next(values)))


def find(file: Path, name: str) -> Definition | None:
    """The class or function that a module has under this name, through any relative imports."""
    for node in _parsed(file).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            return Definition(node, file)
    for node in ast.walk(_parsed(file)):
        is_relative = isinstance(node, ast.ImportFrom) and node.level and node.module
        if is_relative and {name, "*"} & {alias.name for alias in node.names}:
            source = module_file(file.parents[node.level - 1].joinpath(*node.module.split(".")))
            if found := find(source, name):
                return found
    return None


def members(cls: Definition) -> dict[str, ast.FunctionDef]:
    """The methods and properties, with those of our own base classes after them."""
    found: dict[str, ast.FunctionDef] = {}
    for node in cls.node.body:
        for each in node.body if isinstance(node, ast.If) else [node]:  # for type checkers
            if isinstance(each, ast.FunctionDef):
                found.setdefault(each.name, each)
    for base in cls.node.bases:
        if inherited := find(cls.file, ast.unparse(base)):
            found |= {name: each for name, each in members(inherited).items() if name not in found}
    return found


def is_property(function: ast.FunctionDef) -> bool:
    return any(ast.unparse(each).endswith("property") for each in function.decorator_list)


def fields(cls: Definition) -> list[ast.AnnAssign]:
    """What the constructor of a dataclass or a named tuple takes."""
    annotated = (each for each in cls.node.body if isinstance(each, ast.AnnAssign))
    return [each for each in annotated if ast.unparse(each.target) != "_"]


def described_attributes(cls: Definition) -> Iterator[tuple[str, str]]:
    """Each attribute with a docstring below it or, if it is a field, a comment beside it."""
    lines, constructor = cls.file.read_text("utf-8").splitlines(), members(cls).get("__init__")
    statements = [*cls.node.body, *(constructor.body if constructor else ()), None]
    for node, following in pairwise(statements):
        if not isinstance(node, ast.AnnAssign | ast.Assign):
            continue
        target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
        name = ast.unparse(target).removeprefix("self.")
        comment = lines[node.lineno - 1].partition("  # ")[2]
        if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
            yield name, following.value.value
        elif comment and node in cls.node.body:
            yield name, f"{comment[0].upper()}{comment[1:]}."


def parameters(function: ast.FunctionDef) -> list[str]:
    """As they are written, without their types."""

    def written(argument: ast.arg, default: ast.expr | None) -> str:
        return argument.arg + (f"={ast.unparse(default)}".replace("'", '"') if default else "")

    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    listed = [*map(written, positional, defaults)]
    if given.vararg or given.kwonlyargs:
        listed.append(f"*{given.vararg.arg if given.vararg else ''}")
    listed += map(written, given.kwonlyargs, given.kw_defaults)
    if given.kwarg and ast.unparse(given.kwarg.annotation) != "Never":
        listed.append(f"**{given.kwarg.arg}")
    return [each for each in listed if each not in ("self", "cls")]
