"""Resuming, unpacking and ready configs, where Windows and macOS differ."""

import pytest
from folders import contents, encoded, make_images, noise, random_pipe, write_tar
from platforms import on_macos, on_windows  # noqa: F401

from gluonaug.pipelines import convert, run
from gluonaug.pipelines.config import ready_configs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# ruff: noqa: F811


def test_an_input_under_another_spelling_resumes(on_macos, tmp_path):
    convert(make_images(tmp_path / "photos", 2), tmp_path / "out")
    assert convert(tmp_path / "Photos", tmp_path / "out").up_to_date == 2


def test_an_output_is_not_deleted_as_its_own_predecessor(on_macos, tmp_path):
    src = make_images(tmp_path / "in", ["train/x/a.JPG", "val/x/b.JPG"])
    for format in (None, "jpeg"):
        assert run(random_pipe(), src, tmp_path / "out", quality=90, format=format).ok
        assert len(contents(tmp_path / "out")) == 2


def test_a_reserved_name_costs_a_tar_no_other_member(on_windows, tmp_path):
    tar = write_tar(tmp_path / "a.tar", {f"{n}.png": encoded(noise(0)) for n in ("nul", "ok")})
    for _ in range(2):
        (failure,) = convert(tar, tmp_path / "out", unpack=True).failures
        assert "nul.png" in failure.message and list(contents(tmp_path / "out")) == ["a/ok.png"]


def test_a_ready_config_is_still_utf8_after_a_redirection_in_any_code_page():
    assert all(path.read_bytes().isascii() for path in ready_configs().values())
