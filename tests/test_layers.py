"""Imports point one way, with no cycle. Those inside functions and for type checkers count too."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

from gluonaug import transforms as T

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("errors", "arrays", "declare", "plan", "functional", "cpu", "torch", "executors"),
    *("labels", "call", "stored"),
    *("record", "batch_plan", "stitching", "placement", "no_data"),
    *("transform", "steps", "authoring", "support"),
]
"""Of `transforms`, from the bottom up."""


def module_name(file):
    return ".".join(("gluonaug", *file.relative_to(ROOT).with_suffix("").parts)).removesuffix(
        ".__init__"
    )


FILES = {
    module_name(f): f for name in ("transforms", "pipelines") for f in (ROOT / name).rglob("*.py")
}


def imported(file):
    package = module_name(file.with_name("__init__.py"))
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else module for name in names)


IMPORTS = {name: set(imported(file)) for name, file in FILES.items()}


def imports_of(package):
    """Each module under a package, with each module that it imports."""
    found = [
        (m, name) for m in IMPORTS if m.startswith(f"gluonaug.{package}") for name in IMPORTS[m]
    ]
    assert found
    return found


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) > len(FILES)


def test_a_layer_imports_nothing_from_above():
    for module, name in imports_of("transforms."):
        if name.startswith("gluonaug."):
            own, other = (LAYERS.index(each.split(".")[2]) for each in (module, name))
            assert name.startswith("gluonaug.transforms.") and other <= own, f"{module}: {name}"


def test_plans_and_steps_know_no_kernel():
    for module, name in imports_of("transforms.plan") + imports_of("transforms.steps"):
        assert not name.startswith("gluonaug.transforms.cpu"), f"{module}: {name}"


def test_transforms_know_nothing_of_files_or_the_command_line():
    for module, name in imports_of("transforms"):
        assert not name.startswith(("gluonaug.pipelines", "yaml", "typer", "rich")), module
        assert ".kernels" in module or not name.startswith(("numba", "cv2")), module


def test_pipelines_use_only_public_names_and_support():
    for module, name in imports_of("pipelines"):
        assert name == "gluonaug.transforms.support" or ".transforms." not in name, (
            f"{module}: {name}"
        )


def test_helpers_stay_out_of_the_public_names():
    assert not {"empty", "opencv", "cpu_count", "suggest", "on_compile"} & set(dir(T))
    assert not {"pull", "fixed_output", "before_mixing", "finish_mixing"} & set(dir(T.Compose))
    assert T.agreed(3) == 3
