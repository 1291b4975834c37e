"""The examples in the README, the docs and the docstrings run, and generated pages are current."""

import doctest
import importlib
import inspect
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest
import write_reference
from reference_writers import python
from run_page import ROOT, follow

from gluonaug import pipelines, transforms

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXTRAS = (
    *("torch", "torchvision", "albumentations", "ray", "datasets"),
    *("fsspec", "s3fs", "sklearn", "pycocotools"),
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_page(page, tmp_path):
    done = follow(page, tmp_path)
    extra = rf"No module named '({'|'.join(EXTRAS)})'"
    if done.returncode and (missing := re.search(extra, done.stderr)):
        pytest.skip(f"needs {missing[1]}")
    assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize(
    "block",
    [
        "```python\nassert 1 == 2\n```",
        "```console\n$ gluonaug list Nothing\n```",
        "```console\n$ gluonaug list Rot90\nWhat it never prints\n```",
        "```yaml\ntransforms: [Nothing]\n```",
    ],
)
def test_a_wrong_example_fails(block, tmp_path):
    (page := tmp_path / "page.md").write_text(block, "utf-8")
    assert re.search("^(AssertionError|.*ConfigError)", follow(page, tmp_path).stderr, re.MULTILINE)


@each_page
def test_links_lead_to_files(page):
    """The site's build checks the anchors too."""
    prose = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_can_be_reached_from_the_readme_and_the_navigation():
    names = {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}
    navigation = str(tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"])
    for listing in navigation, PAGES[0].read_text("utf-8"):
        assert names == set(re.findall(r"docs/[\w/-]+\.md", listing))


@pytest.mark.parametrize("name", write_reference.PAGES)
def test_generated_pages_are_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == write_reference.PAGES[name](), "Run python docs/write_reference.py."


def test_the_reference_has_every_public_class_and_function():
    listed = {path for section in python.SECTIONS for _, path, _ in python.entries(section)}
    public = {f"pipelines.{name}" for name in pipelines.__all__} | {
        f"T.{name}"
        for name, value in vars(transforms).items()
        if (inspect.isclass(value) or inspect.isfunction(value))
        and not (name[0] == "_" or name.isupper())
        and name not in transforms.registry
    }
    assert public - listed == set(), "Add them to docs/reference_writers/python.py."


def test_docstrings():
    attempted = 0
    for package in (transforms, pipelines):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ">>>" in Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8"):
                result = doctest.testmod(importlib.import_module(found.name))
                assert not result.failed, found.name
                attempted += result.attempted
    assert attempted
