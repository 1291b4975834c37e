"""An installed copy works away from the checkout, and leaves nothing behind when it is removed."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CAST = """
import numpy as np
from gluonaug import transforms as T
assert T.Cast("uint8")(np.full((2, 2), 7.5, np.float32)).tolist() == [[7, 7], [7, 7]]
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets Linux's cache folder")


def compiles(cache, prelude=""):
    """Whether a new process, whose user has this cache folder, had to compile."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", prelude + CAST]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return "compiling kernels" in done.stderr


def beside_the_package():
    return set((ROOT / "transforms").rglob("*.nb[ic]"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_is_compiled_again_once(tmp_path, suffix):
    before = beside_the_package()
    assert compiles(tmp_path) and not compiles(tmp_path)
    files = list((tmp_path / "gluonaug").rglob(f"*.{suffix}"))
    assert files and beside_the_package() == before
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    assert compiles(tmp_path) and not compiles(tmp_path)


def test_a_full_disk_only_costs_time(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert compiles(tmp_path, no_room)
    assert compiles(tmp_path) and not compiles(tmp_path)


def test_without_a_cache_folder_nothing_goes_into_the_package(tmp_path):
    before = beside_the_package()
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file") and beside_the_package() == before


def succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"
    for arguments in (["init"], ["add", "."], ["commit", "-m", "a"]):
        succeeds(*git, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_install_runs_the_main_job_and_uninstalls_without_a_trace(tmp_path, monkeypatch, form):
    pytest.importorskip("pip")
    source, prefix, work = (tmp_path / name for name in ("checkout", "venv", "work"))
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "out", "*.egg-info"))
    shutil.copytree(ROOT / "samples", work / "samples")
    monkeypatch.chdir(work)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "NUMBA_CACHE_DIR", "GIT_DIR"):
        monkeypatch.delenv(name, raising=False)
    # The new environment borrows pip and the dependencies from this one, so nothing is downloaded.
    venv.create(prefix, symlinks=True)
    [packages] = prefix.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, before = prefix / "bin/python", set(prefix.rglob("*"))
    pip, offline = (python, "-m", "pip"), ("--no-index", "--no-deps", "--no-build-isolation")

    if form == "wheel":
        succeeds(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
    wanted = next(tmp_path.glob("*.whl")) if form == "wheel" else git_url(source)
    succeeds(*pip, "install", *offline, "--ignore-installed", "--no-compile", wanted)
    shutil.rmtree(source)

    package = packages / "gluonaug"
    assert succeeds(python, "-c", "import gluonaug; print(*gluonaug.__path__)") == f"{package}\n"
    for pattern in ("transforms/**/*.py*", "pipelines/**/*.py", "configs/*.*", "py.typed"):
        ours, theirs = ({f.relative_to(r) for f in r.glob(pattern)} for r in (ROOT, package))
        assert {file for file in ours if file.suffix != ".pyc"} <= theirs
    succeeds(prefix / "bin/gluonaug", "run", "quickstart", "samples", "out")
    assert len(list(work.glob("out/images/*"))) >= len(list(work.glob("samples/images/*"))) > 0
    assert list(work.glob("out/labels/*")) and list(tmp_path.glob("cache/gluonaug/**/*.nbi"))

    succeeds(*pip, "uninstall", "--yes", "gluonaug")
    assert set(prefix.rglob("*")) == before


def test_folders_beside_the_checkout_cannot_be_imported():
    assert str(ROOT.parent) not in sys.path
