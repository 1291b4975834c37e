"""Compiled kernels stay out of the package, and the checkout's neighbours stay off the path."""

import os
import subprocess
import sys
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


def test_folders_beside_the_checkout_cannot_be_imported():
    assert str(ROOT.parent) not in sys.path
