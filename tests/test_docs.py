"""The examples in the README, the docs and the docstrings run."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gluonaug import pipelines, transforms

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXTRAS = ("torch", "torchvision", "ray", "datasets", "fsspec", "s3fs", "sklearn", "pycocotools")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600)
    if missing := re.search(rf"No module named '({'|'.join(EXTRAS)})'", done.stderr):
        pytest.skip(f"needs {missing[1]}")
    assert done.returncode == 0, f"{arguments}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    blocks = BLOCK.findall(text)
    for language, code in blocks:
        if named := re.match(r"# ([\w-]+\.(?:yaml|py|json))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "yaml" and "transforms:" in code:
            Path("unnamed.yaml").write_text(code, encoding="utf-8")
            assert len(pipelines.load("unnamed.yaml"))
    # In a process of its own, so that a page's own steps stay out of this one's registry.
    if script := "\n".join(code for language, code in blocks if language == "python"):
        Path("page.py").write_text(script, encoding="utf-8")
        python("page.py")
    for language, code in blocks:
        for command in re.findall(r"^\$ (gluonaug .*)", code, re.MULTILINE) * (
            language == "console"
        ):
            python("-m", *shlex.split(command.partition(" > ")[0], comments=True))
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), f"broken link to {target}"


def test_docstrings():
    attempted = 0
    for package in (transforms, pipelines):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if ">>>" in Path(found.module_finder.find_spec(found.name).origin).read_text("utf-8"):
                result = doctest.testmod(importlib.import_module(found.name))
                assert not result.failed, found.name
                attempted += result.attempted
    assert attempted
