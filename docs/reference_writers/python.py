"""The page of classes and functions, from their signatures and docstrings."""

import ast
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from . import definitions
from .definitions import ROOT, Definition, module_file

_INTRODUCTION = """\
# Classes and functions

<!-- Written by docs/write_reference.py from the signatures and docstrings. -->

All but the [steps](steps.md). The names are those after
`from gluonaug import pipelines, transforms as T`. Modules under `pipelines`, such as
`pipelines.torch`, need an import of their own. The [glossary](../glossary.md) explains words such
as *white* and *draw*.
"""


class Section(NamedTuple):
    title: str
    explained_in: str
    names: str
    """Each is `module:name,name`. Without names, it stands for the module's `__all__`."""


SECTIONS = [
    Section("Calling a pipeline", "transforms.md", "transforms:Transform"),
    Section("Labels", "labels.md", "transforms:Sample,collate"),
    Section("Records and plans", "records.md", "transforms:Record,Traced,stitch,BatchPlan"),
    Section("Loading", "training.md", "pipelines:Loader"),
    Section("PyTorch", "frameworks.md", "pipelines.torch:"),
    Section("Configs", "yaml.md", "pipelines:load,loads,dump,translate,from_pretrained"),
    Section("Folders", "folders.md", "pipelines:run,convert,Summary"),
    Section("Datasets", "datasets.md", "pipelines.datasets:open_dataset,Dataset"),
    Section(
        "Image files",
        "files.md",
        "pipelines:read_image,write_image pipelines.images:open_image,Source,encode_image",
    ),
    Section("Previews", "preview.md", "pipelines.preview:"),
    Section(
        "Array functions",
        "transforms.md#array-functions",
        "transforms.functional:crop,random_crop,roll,rot90,"
        "crop_backward,random_crop_backward,roll_backward,rot90_backward",
    ),
    Section(
        "Writing steps",
        "guides/own-step.md",
        "transforms:Frame,Draws,Move,Resample,Warp,Displace,Shade,Filter,Paint,"
        "agreed,Parameter,to_spec transforms.declare.spec:from_spec",
    ),
    Section(
        "Errors",
        "",
        "transforms:TransformError,SpecError,HabitWarning "
        "pipelines:PipelineError,ConfigError,DatasetError,ImageError",
    ),
]
_MEMBERS = {
    "Transform": "__call__ record replace plan_batch run_plan draw_ahead draw plan possible_sizes",
    "Sample": "replace has_objects has_geometry",
    "Record": "drawn replay invert backward head trace to_json from_json window shrink alpha white",
    "BatchPlan": "frames samples stacked window shrink record",
    "datasets.Dataset": "sample describe",
    "images.Source": "frames metadata at shape decode decode_window reduction_for",
    "Frame": "size colours white pixel",
    "Draws": "uniform log_uniform integer chance normal order shares seed",
    "Move": "turn",
    "Resample": "",
    "Warp": "",
    "Shade": "linear mixing hue",
    "Parameter": "",
    "TransformError": "",
    "SpecError": "",
}
"""The methods and properties for users. Any other class shows all that have a docstring."""
_NOT_CONSTRUCTED = {
    *("Transform", "Record", "Traced", "BatchPlan", "Summary", "Frame", "Draws", "Parameter"),
    *("datasets.Dataset", "images.Source", "preview.Preview", "preview.Stage"),
    *("preview.Check (class)", "TransformError", "SpecError"),
}
"""Users are handed these, so their constructors are left out."""


def _signature(name: str, parameters: list[str]) -> str:
    text = f"{name}({', '.join(parameters)})"
    if len(text) > 90:
        lines = textwrap.wrap(", ".join(parameters) + ",", 86, break_on_hyphens=False)
        text = "\n    ".join([f"{name}(", *lines]) + "\n)"
    return f"```text\n{text}\n```"


def _docstring(node: ast.ClassDef | ast.FunctionDef) -> list[str]:
    prose, prompt, example = (ast.get_docstring(node) or "").partition(">>>")
    prose = re.sub(r"docs/(\w+\.md)", r"[\1](../\1)", prose).strip()
    return [prose] * bool(prose) + [f"```pycon\n{prompt}{example}\n```"] * bool(example)


def _cell(docstring: str) -> str:
    """On one line, as a table needs it, but with a break before each item of a list."""
    return " ".join(re.sub(r"\n\s*- ", "<br>• ", docstring).split())


def _constructor(cls: Definition) -> list[str] | None:
    if written := definitions.members(cls).get("__init__"):
        return definitions.parameters(written)
    return [
        ast.unparse(each.target)
        + (f"={ast.unparse(each.value)}".replace("'", '"') if each.value else "")
        for each in definitions.fields(cls)
    ] or None


def _class(heading: str, path: str, cls: Definition) -> Iterator[str]:
    members = definitions.members(cls)
    if heading in _MEMBERS:
        shown = {name: members[name] for name in _MEMBERS[heading].split()}
    else:
        shown = {n: each for n, each in members.items() if n[0] != "_" and ast.get_docstring(each)}
    parameters = None if heading in _NOT_CONSTRUCTED else _constructor(cls)
    yield _signature(path, parameters) if parameters else f"`{path}`"
    yield from _docstring(cls.node)

    attributes = {}
    if "NamedTuple" in map(ast.unparse, cls.node.bases) or cls.node.decorator_list:
        attributes = {ast.unparse(each.target): "" for each in definitions.fields(cls)}
    if attributes or heading not in _MEMBERS:
        attributes |= definitions.described_attributes(cls)
    for name, each in shown.items():
        if definitions.is_property(each):
            attributes[name] = ast.get_docstring(each) or ""
    public = {name: _cell(text) for name, text in attributes.items() if name[0] != "_"}
    if not parameters and (plain := [f"`{name}`" for name, text in public.items() if not text]):
        yield f"It has {', '.join(plain)}{', and these:' if any(public.values()) else '.'}"
    if rows := [f"| `{name}` | {text} |" for name, text in public.items() if text]:
        yield "\n".join(["| Attribute | Meaning |", "| --- | --- |", *rows])

    for name, each in shown.items():
        if not definitions.is_property(each):
            is_of_class = bool(each.decorator_list)
            owner = path if is_of_class else cls.node.name.lower().removeprefix("batch")
            called = owner if name == "__call__" else f"{owner}.{name}"
            yield f"#### `{cls.node.name}.{name}`"
            yield _signature(called, definitions.parameters(each))
            yield from _docstring(each)


def entries(section: Section) -> Iterator[tuple[str, str, Definition]]:
    """Each entry's heading, its name as users write it, and its definition."""
    for listed in section.names.split():
        module, _, names = listed.partition(":")
        file = module_file(ROOT.joinpath(*module.split(".")))
        exported = names.split(",") if names else definitions.exported(file)
        for name in exported if names else sorted(exported, key=lambda name: not name.islower()):
            found = definitions.find(file, name)
            assert found, f"{module} has no class or function called {name}."
            path = f"{module}.{name}".replace(".declare.spec", "")  # T has it through a cast
            # Anchors have no letter case, so a class must be told from a function of its name.
            ending = " (class)" * (not name.islower() and name.lower() in exported)
            yield path.partition(".")[2] + ending, re.sub("^transforms", "T", path), found


def page() -> str:
    index, parts = ["| Topic | Names |", "| --- | --- |"], []
    for section in SECTIONS:
        parts.append(f"## {section.title}")
        if section.explained_in:
            title = (ROOT / "docs" / section.explained_in.partition("#")[0]).read_text("utf-8")
            parts.append(f"See [{title.splitlines()[0][2:]}](../{section.explained_in}).")
        links = []
        for heading, path, found in entries(section):
            anchor = re.sub("[.()]", "", heading.lower()).replace(" ", "-")
            links.append(f"[{heading}](#{anchor})")
            parts.append(f"### {heading}")
            if isinstance(found.node, ast.ClassDef):
                parts += _class(heading, path, found)
            else:
                signature = _signature(path, definitions.parameters(found.node))
                parts += signature, *_docstring(found.node)
        index.append(f"| {section.title} | {', '.join(links)} |")
    return "\n\n".join([_INTRODUCTION.strip(), "\n".join(index), *parts]) + "\n"
