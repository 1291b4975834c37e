"""Type checkers pass a user's valid calls, and report plain mistakes."""

import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import write_stub

from gluonaug import transforms as T

ROOT = Path(__file__).parents[1]
SCRIPTS = ROOT / "tests/data/typing"


def mypy():
    pytest.importorskip("mypy")
    # Errors inside an installed package are never shown to its users.
    return [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]


def pyright():
    # The package's own launcher would look for a newer release, and download Node if it is missing.
    bundle = Path(pytest.importorskip("pyright").__file__).with_name("dist") / "index.js"
    node = shutil.which("node") or pytest.skip("needs node")
    return [node, bundle, "--pythonpath", sys.executable]


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_exactly_the_mistakes_are_reported(checker, tmp_path):
    command = [*checker(), "valid.py", "wrong.py"]
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True)
    for name in ("transforms", "pipelines"):
        shutil.copytree(ROOT / name, tmp_path / "gluonaug" / name)
    shutil.copy(ROOT / "__init__.py", tmp_path / "gluonaug")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    reported = set(re.findall(r"(\w+\.pyi?):(\d+)(?::| -|:\d+ -) error", done.stdout))
    lines = enumerate((SCRIPTS / "wrong.py").read_text("utf-8").splitlines(), 1)
    mistakes = {("wrong.py", str(n)) for n, line in lines if line.startswith(("T.", "pipelines."))}
    assert reported == mistakes, done.stdout + done.stderr


def test_the_valid_script_runs_without_a_warning(tmp_path):
    command = [sys.executable, "-W", "error::UserWarning", SCRIPTS / "valid.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


def test_the_stub_is_current():
    assert write_stub.STUB.read_text("utf-8") == write_stub.stub(), "Run python docs/write_stub.py."


def test_a_samples_typed_constructor_has_every_field():
    typed = re.search(r"def __init__\((.*?)\) ->", inspect.getsource(T.Sample), re.DOTALL)[1]
    assert re.findall(r"(\w+): ", typed) == list(inspect.signature(T.Sample).parameters)
