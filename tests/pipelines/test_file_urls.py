"""Whatever reads or writes one file takes a URL too."""

from pathlib import Path

import numpy as np
import pytest
from folders import decoded, make_images, noise
from servers import s3, s3_server  # noqa: F401

from gluonaug import pipelines
from gluonaug.pipelines.cli import main

# ruff: noqa: F811


def test_one_file_goes_to_a_bucket_and_not_to_a_folder_called_s3(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(make_images(tmp_path, ["a.png"]))
    pipelines.write_image(s3.url("x/a.png"), noise(0))
    np.testing.assert_array_equal(decoded(s3.read("x/a.png")), noise(0))
    np.testing.assert_array_equal(pipelines.read_image(s3.url("x/a.png")), noise(0))
    with pytest.raises(pipelines.ImageError, match=r"x/b\.png: no such file"):
        pipelines.read_image(s3.url("x/b.png"))
    text = pipelines.dump(pipelines.load("quickstart"), s3.url("pipe.yaml"))
    assert s3.read("pipe.yaml").decode() == text
    with pytest.raises(SystemExit, match="0"):
        main(["preview", "quickstart", "a.png", "-o", s3.url("sheet.jpg")])
    assert decoded(s3.read("sheet.jpg")).ndim == 3
    with pytest.raises(pipelines.PipelineError, match="starts with s3://"):
        pipelines.write_image(Path(s3.url("a.png")), noise(0))
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
