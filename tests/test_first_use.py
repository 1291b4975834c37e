"""What a plain install needs: no OpenCV, and no compiling once `check` has run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import preview

ROOT = Path(__file__).parents[1]
READY = sorted(file.stem for file in (ROOT / "configs").glob("*.yaml"))
NO_OPENCV = "import sys; sys.modules['cv2'] = None\n"

RARE = """
transforms:
  - RandomCrop: 16
  - RandomSolarize: {p: 0.0001}
  - OneOf: {transforms: [FlipLeftRight, {RandomGamma: [2, 3]}], weights: [9999, 1]}
"""
ALL_OF_IT = """
import numpy as np
from gluonaug import transforms as T
steps = T.Compose([T.RandomCrop(16), T.RandomSolarize(p=1), T.RandomGamma((2, 3))])
for channels in 1, 3, 4:
    image = np.ones((50, 70, channels), np.uint8)
    steps(T.Sample(image, mask=np.ones((50, 70), np.int64), boxes=[[1, 2, 30, 40]]))
"""


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", READY)
def test_every_ready_config_passes_its_check(name):
    pipe = pipelines.load(name)
    assert len(preview.check(pipe, (480, 640, 3)).stages) == len(pipe.transforms)


def test_check_compiles_rare_branches_and_labels(tmp_path):
    (tmp_path / "rare.yaml").write_text(RARE)
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    check = "-m", "gluonaug", "check", tmp_path / "rare.yaml"
    assert "compiling" not in python(*check, "--no-compile", **cache)
    assert "compiling" in python(*check, **cache)
    assert "compiling" not in python("-c", ALL_OF_IT, **cache)


def test_ready_configs_and_convert_need_no_opencv(tmp_path):
    script = f"""
from gluonaug import pipelines
for name in {READY}:
    if pipelines.load(name).mixes:  # These take batches, and so write no folder.
        images = [pipelines.read_image({str(ROOT / "samples/images/reef.jpg")!r})] * 64
        assert pipelines.load(name)(images, list(range(64)))[1].shape == (64, 1000)
        continue
    pipelines.run(name, {str(ROOT / "samples")!r}, {str(tmp_path)!r} + "/" + name)
pipelines.convert({str(ROOT / "samples")!r}, {str(tmp_path / "small")!r}, max_size=64, format="png")
"""
    python("-c", NO_OPENCV + script)
    written = ["small", *(name for name in READY if not pipelines.load(name).mixes)]
    assert all(any(path.is_file() for path in (tmp_path / n).rglob("*")) for n in written)


@pytest.mark.parametrize("step", [T.CLAHE, T.MedianBlur])
def test_a_step_that_needs_opencv_says_so_when_it_is_built(step, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(T.SpecError, match=f"{step.__name__}: .*pip install opencv-python-headless"):
        step()
