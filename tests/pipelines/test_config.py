import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import ConfigError, config

ROOT = Path(__file__).parents[2]
READY = config.ready_configs()

EXAMPLE = """\
seed: 7
transforms:
  - RandomCrop: {size: 24, pad: 4}
  - Roll: {shift: [8, 8]}
  - Rot90
  - RandomApply:
      p: 0.3
      transforms: [RandomFlipTopBottom]
output: {format: jpeg, quality: 92, copies: 4}
"""
STEPS = [
    T.RandomCrop(24, pad=4),
    T.Roll((8, 8)),
    T.Rot90(),
    T.RandomApply([T.RandomFlipTopBottom()], p=0.3),
]
OWN_STEP = """\
from gluonaug import transforms as T

class Upended(T.Transform):
    '''Turn upside down.'''

    twice: bool = False

    def plan(self, frame, drawn):
        return T.Move.turn(frame, self.twice, True)
"""


def command(*arguments, cwd=None, env=None):
    line = [sys.executable, "-P", "-m", "gluonaug", *arguments]
    return subprocess.run(line, cwd=cwd, env=env, capture_output=True, encoding="utf-8")


def test_a_config_is_the_compose_that_it_spells():
    pipe = pipelines.loads(EXAMPLE)
    image = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    assert np.array_equal(pipe(image, key=3), T.Compose(STEPS, seed=7)(image, key=3))
    assert pipe.output.given() == {"format": "jpeg", "quality": 92, "copies": 4}
    assert pickle.loads(pickle.dumps(pipe)) == pipe
    assert pipe.replace(seed=1).output == pipe.output
    assert pipe != T.Compose(STEPS, seed=7)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + EXAMPLE.encode(),
        EXAMPLE.replace("\n", "\r\n").encode(),
        EXAMPLE.replace("\n", "\n\n").encode(),
        EXAMPLE.upper().encode(),
        EXAMPLE.replace("RandomCrop", "random_crop").replace("jpeg", "JPG").encode(),
        f"---\nversion: 1\n{EXAMPLE}...\n".encode(),
        EXAMPLE.replace("0.3", "3e-1").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "a.yaml").write_bytes(data)
    assert pipelines.load(tmp_path / "a.yaml") == pipelines.loads(EXAMPLE)


def test_other_encodings_are_named(tmp_path):
    (tmp_path / "a.yaml").write_text(EXAMPLE, "utf-16")
    with pytest.raises(ConfigError, match=r"a\.yaml:1: .*Save it as UTF-8"):
        pipelines.load(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("RandomCrop", "RandomCorp", r"3: .*Did you mean 'RandomCrop'"),
        ("pad:", "padd:", r"3: .*Did you mean 'pad'"),
        ("size: 24", "size: big", r"3: RandomCrop: size='big'"),
        ("size: 24, ", "", r"3: RandomCrop needs the argument 'size'"),
        ("p: 0.3", "p: 3", r"7: RandomApply: p=3"),
        ("      p: 0.3", "      p: 0.3\n      p: 0.4", r"8: 'p' is given twice"),
        ("[RandomFlipTopBottom]", "\n        - Rot90\n        - Rol", r"10: .*'Roll'"),
        ("- Rot90", "- Rot90:\n    k: 2", r"6: 'k' stands beside the step"),
        ("- Rot90", "-", r"5: A step is a name"),
        ("- Rot90", "- os.system: ls", r"5: There is no step called 'os.system'"),
        ("seed: 7", "sede: 7", r"1: .*Did you mean 'seed'"),
        ("seed: 7", "seed: -1", r"1: .*seed=-1"),
        ("seed: 7", "seed: 7\nSeed: 8", r"2: 'Seed' is given twice"),
        ("seed: 7", "copies: 7", r"1: .*under `output:`"),
        ("seed: 7", "novelty: 1\nversion: 2", r"2: .*needs a newer gluonaug"),
        ("seed: 7", "version: one", r"1: version='one'"),
        ("transforms:\n", "transform:\n", r"2: .*Did you mean 'transforms'"),
        ("quality: 92", "\n  qualty: 92", r"10: .*Did you mean 'quality'"),
        ("quality: 92", "quality: 101", r"9: quality=101"),
        ("copies: 4", "copies: yes", r"9: copies=True"),
        ("jpeg", "jpge", r"9: Unknown image format"),
        ("quality: 92", "background: reddish", r"9: background 'reddish' is no colour"),
        ("{format: jpeg, quality: 92, copies: 4}", "\n  background: #000", r"10: .*Quote"),
        ("{format: jpeg, quality: 92, copies: 4}", "out/", r"9: .*on the command line"),
        (EXAMPLE, "", r"1: A config needs `transforms:`"),
        (EXAMPLE, "- Rot90", r"1: A config needs `transforms:`"),
        (EXAMPLE, "seed: 1", r"1: A config needs `transforms:`"),
        (EXAMPLE, "seed: 1\ntransforms:", r"2: transforms is a list of steps"),
    ],
)
def test_mistakes_name_their_line(old, new, message):
    with pytest.raises(ConfigError, match=r"^a\.yaml:" + message):
        pipelines.loads(EXAMPLE.replace(old, new), "a.yaml")


def test_dump_keeps_every_setting(tmp_path):
    settings = {
        "fuse": False,
        "same_on_batch": True,
        "max_value": 255,
        "alpha": True,
        "threads": 2,
        "executor": "torch",
        "labels": {"mask_fill": 255, "box_fit": "ellipse"},
        "p": 0.5,
    }
    assert {*settings, "seed", "transforms"} == set(T.Compose.parameters())
    output = config.OutputSettings(background=[1, 2, 3], keep_location=False)
    pipe = config.Pipeline(STEPS, 0, **settings, output=output)
    text = pipelines.dump(pipe, tmp_path / "a.yaml")
    assert text.startswith("version: 1\n")
    assert pipelines.load(tmp_path / "a.yaml") == pipe


def test_dump_takes_a_lone_step_and_a_nested_config_but_no_function():
    assert pipelines.loads(pipelines.dump(T.Rot90())) == T.Compose([T.Rot90()])
    nested = T.Compose([pipelines.load("quickstart"), T.ToTensor()])
    assert pipelines.loads(pipelines.dump(nested)) == nested
    with pytest.raises(T.SpecError, match="flipud"):
        pipelines.dump(T.Compose([np.flipud]))


chances = st.floats(0, 1)
steps = st.recursive(
    st.sampled_from(STEPS)
    | st.builds(T.RandomFlipLeftRight, chances)
    | st.builds(T.Resize, st.tuples(st.integers(1, 99), st.integers(1, 99)), st.booleans())
    | st.builds(T.Normalize, st.floats(allow_nan=False, allow_infinity=False)),
    lambda inner: (
        st.builds(T.RandomApply, st.lists(inner, max_size=3), chances)
        | st.builds(T.Compose, st.lists(inner, max_size=3))
    ),
    max_leaves=6,
)


@given(st.builds(T.Compose, st.lists(steps, max_size=3), st.none() | st.integers(0, 2**64)))
def test_what_is_dumped_loads_equal(pipe):
    loaded = pipelines.loads(pipelines.dump(pipe))
    assert loaded == pipe == loaded
    assert hash(loaded) == hash(pipe)


def test_a_file_comes_before_a_ready_config_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("quickstart").mkdir()
    Path("cifar-train").write_text("transforms: [Rot90]")
    assert pipelines.load("quickstart") == pipelines.load(READY["quickstart"])
    assert pipelines.load("cifar-train") == T.Compose([T.Rot90()])
    assert pipelines.load("ImageNet_Eval") == pipelines.load("imagenet-eval")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("quikstart", "no such file. Did you mean 'quickstart'"),
        ("x" * 5000, "no such file. The ready configs are"),
        (".", "a folder"),
        ("transforms:\n- Rot90", "pipelines.loads"),
    ],
    ids=["misspelt", "overlong", "folder", "text"],
)
def test_a_missing_config(name, message):
    with pytest.raises(ConfigError, match=message):
        pipelines.load(name)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "a.yaml").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ConfigError, match="at most 256 KiB"):
        pipelines.load(tmp_path / "a.yaml")


@pytest.mark.parametrize("name", READY)
def test_ready_configs_run_and_round_trip(name):
    pipe = pipelines.load(name)
    assert pipelines.loads(pipelines.dump(pipe)) == pipe
    assert "# yaml-language-server: $schema=schema.json\n" in READY[name].read_text("utf-8")
    shapes = [(32, 32, 3)] if "cifar" in name else [(1, 1, 3), (97, 135, 1), (480, 360, 3)]
    images = [np.full(shape, 100, np.uint8) for shape in shapes]
    results = pipe(images, [0, 1, 999])[0] if pipe.mixes else pipe(images)
    for each in results.values() if isinstance(results, dict) else [results]:
        # Only DETR's sizes vary.
        assert len({result.shape[0 if name == "detr-train" else 1] for result in each}) == 1


def test_the_stored_schema_is_current():
    stored = json.loads((ROOT / "configs/schema.json").read_text())
    current = json.loads(command("schema").stdout)
    assert stored == current, "run: gluonaug schema > configs/schema.json"


def test_the_schema_tells_right_from_wrong():
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.Draft202012Validator.check_schema(schema := config.json_schema())
    validator = jsonschema.Draft202012Validator(schema)
    short = "version: 1\ntransforms: [center_crop: 9, Rot90: , Resize: {width: 2, height: 3}]"
    for text in [EXAMPLE, short, *(path.read_text("utf-8") for path in READY.values())]:
        validator.validate(yaml.safe_load(text))
    for old, new in [("Rot90", "Resize"), ("pad", "padd"), ("0.3", "3"), ("92", "0"), ("Top", "")]:
        assert not validator.is_valid(yaml.safe_load(EXAMPLE.replace(old, new)))


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own_steps.py").write_text(OWN_STEP)
    (tmp_path / "a.yaml").write_text("transforms: [upended: {twice: true}]")
    return tmp_path


@pytest.mark.parametrize("module", ["own_steps", "own_steps.py"])
def test_own_steps_come_by_import(own, module):
    assert "Upended(twice=True)" in command("check", "a.yaml", "--import", module, cwd=own).stdout


def test_own_steps_come_by_entry_point(own):
    (info := own / "own-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[gluonaug.transforms]\nown = own_steps\n")
    path = os.pathsep.join([str(own), *sys.path])
    done = command("check", "a.yaml", cwd=own, env={**os.environ, "PYTHONPATH": path})
    assert "Upended(twice=True)" in done.stdout


@pytest.mark.parametrize(
    "text", ["transforms: [own_steps.Upended]", "import: own_steps\ntransforms: [Upended]"]
)
def test_a_config_imports_nothing(own, monkeypatch, text):
    monkeypatch.syspath_prepend(own)
    with pytest.raises(ConfigError):
        pipelines.loads(text)
    assert "own_steps" not in sys.modules


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("missing.py", "no such file"),
        ("missing", "No module named"),
        ("broken.py", "ZeroDivisionError"),
        ("json.py", "another module is called 'json'"),
    ],
)
def test_an_import_that_fails_says_why(tmp_path, monkeypatch, module, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("broken.py").write_text("1 / 0")
    Path("json.py").touch()
    with pytest.raises(ConfigError, match=message):
        config.import_steps([module])
