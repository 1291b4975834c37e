"""`gluonaug run` and `gluonaug convert` as a user meets them."""

import subprocess
import sys
from pathlib import Path

import pytest
from folders import contents, make_images
from PIL import Image

from gluonaug.pipelines.cli import main


@pytest.fixture
def gluonaug(tmp_path, monkeypatch, capsys):
    """Run a command line in this process; give its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    make_images(tmp_path / "in", ["a.png", "b.jpg"])

    def command(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return exit.value.code, "".join(capsys.readouterr())

    return command


def test_quickstart_runs_twice(gluonaug):
    samples = Path(__file__).parents[2] / "samples"
    status, said = gluonaug("run", "quickstart", samples, "out")
    assert status == 0 and "Wrote" in said and "seed" in said
    before = contents(Path("out"))
    status, said = gluonaug("run", "quickstart", samples, "out")
    assert status == 0 and "Wrote 0 files" in said and contents(Path("out")) == before


def test_options_win_over_the_config(gluonaug):
    config = "transforms: [RandomRot90]\noutput: {format: webp, copies: 2}"
    Path("pipe.yaml").write_text(config)
    assert gluonaug("run", "pipe.yaml", "in", "out", "--format", "bmp", "--seed", 0)[0] == 0
    assert sorted(contents(Path("out"))) == ["a_0.bmp", "a_1.bmp", "b_0.bmp", "b_1.bmp"]


def test_a_failure_sets_the_status_and_its_name_stays_text(gluonaug):
    Path("in/[red]\x1b[2J\n.png").touch()
    status, said = gluonaug("convert", "in", "out")
    assert status == 1 and "1 failed" in said
    assert "in/[red]\\x1b[2J\\n.png" in said and "\x1b" not in said


def test_a_dry_run_lists_the_outputs(gluonaug):
    status, said = gluonaug("convert", "in", "out", "--format", "webp", "--dry-run")
    assert status == 0 and "a.png -> a.webp" in said and "Would write 2 files" in said
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quikstart in out", "quickstart"),
        ("run quickstart in out --seed -1", "seed"),
        ("run quickstart nowhere out", "nowhere"),
        ("run quickstart in out --import missing.py", "missing.py"),
        ("convert in out --quality 101", "quality"),
        ("convert in/a.png in/b.jpg out", "quote a glob"),
        ("convert in out --shard 1", "I/N"),
    ],
)
def test_mistakes_get_a_message(gluonaug, arguments, message):
    status, said = gluonaug(*arguments.split())
    assert status == 2 and said.startswith("Error: ") and message in said


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [("ray", "in out --engine ray", "ray"), ("fsspec", "in s3://bucket/out", "s3")],
)
def test_a_missing_extra_is_named(gluonaug, monkeypatch, module, arguments, extra):
    monkeypatch.setitem(sys.modules, module, None)
    status, said = gluonaug("convert", *arguments.split())
    assert status == 2 and f"gluonaug[{extra}]" in said


def test_importing_and_help_load_nothing_heavy():
    script = """
import sys
from gluonaug import pipelines
pipelines.run, pipelines.convert, pipelines.load, pipelines.read_image
heavy = {"cv2", "numba", "torch", "ray", "fsspec"}
assert not (heavy | {"typer"}) & sys.modules.keys()
from gluonaug.pipelines.cli import main
try:
    main(["run", "--help"])
finally:
    assert not heavy & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "--copies" in done.stdout, done.stderr


def test_version(gluonaug):
    status, said = gluonaug("--version")
    assert status == 0 and said.startswith("gluonaug ")


def test_what_a_user_of_mogrify_types(gluonaug):
    options = "--max-size", "16x6", "--lossless", "--metadata", "none"
    status, said = gluonaug("convert", "in/a.png", "small.webp", *options)
    before, after = (Path(name).stat().st_size for name in ("in/a.png", "small.webp"))
    assert status == 0 and f"{before / 1000:.1f} kB became {after} bytes" in said
    assert Image.open("small.webp").size == (8, 6)
