"""Imports point one way: pipelines, then steps and running, then draw, plan and kernels."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "transforms.kernels": {"kernels"},
    "transforms.plan": {"kernels", "plan", "errors"},
    "transforms.draw": {"kernels", "plan", "draw", "errors"},
    "transforms.labels": {"kernels", "plan", "labels", "base", "errors"},
    "transforms.steps": {
        *("kernels", "plan", "draw", "labels", "steps"),
        *("arguments", "base", "errors", "functional"),
    },
}


def imports(folder):
    """Each file under a package, with every dotted name that it imports."""
    files = sorted(ROOT.joinpath(*folder.split(".")).rglob("*.py"))
    assert files
    for file in files:
        package = ".".join(("gluonaug", *file.relative_to(ROOT).parent.parts))
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((file, f"{module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_nothing_from_above(layer):
    for file, name in imports(layer):
        if name.startswith("gluonaug."):
            assert name.split(".")[2] in MAY_IMPORT[layer], f"{file} imports {name}"


def test_transforms_know_nothing_of_files_or_the_command_line():
    for file, name in imports("transforms"):
        assert not name.startswith(("gluonaug.pipelines", "yaml", "typer", "rich")), file
        assert "kernels" in file.parts or not name.startswith(("numba", "cv2")), file


def test_pipelines_use_only_public_names_of_transforms():
    for file, name in imports("pipelines"):
        assert not name.startswith("gluonaug.transforms."), f"{file} imports {name}"
