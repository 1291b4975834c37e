"""`translate` on whole pipelines, on saved forms and on bad input."""

import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import ConfigError, translate


def saved(name, p=1.0, **arguments):
    return {"__class_fullname__": name, "p": p, **arguments}


def document(*steps, version="2.0.8", **options):
    return {"__version__": version, "transform": saved("Compose", transforms=[*steps], **options)}


FLIP, FLIPPED = saved("HorizontalFlip", 0.3), T.Compose([T.RandomFlipLeftRight(0.3)])


@pytest.fixture
def others():
    return pytest.importorskip("other_libraries", exc_type=ImportError)


@pytest.fixture(scope="module")
def recipes():
    with warnings.catch_warnings(action="ignore"):
        return pytest.importorskip("real_pipelines", exc_type=ImportError).recipes()


@pytest.mark.filterwarnings("ignore")
def test_real_pipelines_translate_and_give_what_theirs_give(recipes, others):
    refused = []
    for name, (theirs, (width, height), has_mask, has_boxes) in recipes.items():
        try:
            ours = translate(theirs)
        except ConfigError as error:
            refused.append(str(error).splitlines()[1:-1])
            continue
        assert pipelines.loads(pipelines.dump(ours)) == ours, name
        image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
        labels = {"mask": image[..., 0] // 64} if has_mask else {}
        labels |= {"boxes": np.array([[100.0, 100, 400, 300]])} if has_boxes else {}
        result = ours.replace(seed=0)(T.Sample(image, **labels)).image
        expected = np.asarray(others.call_of(theirs, image, **labels)())
        assert result.dtype == expected.dtype, name
        if has_boxes:  # Sizes are drawn, so the layout is all there is to compare.
            assert result.shape.index(3) == expected.shape.index(3), name
        else:
            assert result.shape == expected.shape, name
    assert len(recipes) == 20 and refused == [["  FancyPCA: no step here does this."]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_saved_pipeline_gives_what_the_live_one_gives(form, recipes, others, tmp_path):
    kept = [recipe.transform for name, recipe in recipes.items() if "Deepfake" not in name]
    for live in (each for each in kept if isinstance(each, others.A.Compose)):
        others.A.save(live, path := tmp_path / f"saved.{form}", form)
        for source in (others.A.to_dict(live), path, str(path), path.read_text()):
            assert translate(source) == translate(live)


def test_text_and_dicts_need_none_of_the_libraries():
    script = f"""
import sys
from gluonaug import pipelines
print(pipelines.translate({json.dumps(document(FLIP))!r}))
assert not {{"torch", "torchvision", "timm", "albumentations", "cv2"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, repr(FLIPPED)), done.stderr
    assert translate(yaml.safe_dump(document(FLIP))) == translate(FLIP) == FLIPPED


def test_all_steps_without_a_counterpart_are_in_one_error():
    steps = saved("RandomFog"), saved("OneOf", transforms=[saved("mine.Blur"), FLIP])
    old = saved("GaussNoise", var_limit=[10, 50]), saved("ToGray", method="pca")
    with pytest.raises(ConfigError) as caught:
        translate(document(*steps, *old, saved("Blur", blur_limit="3")))
    for text in ("RandomFog", "mine.Blur", "lacks `std_range`", "method='pca'", "Blur: its arg"):
        assert text in str(caught.value)


def test_all_that_is_only_close_is_in_one_warning():
    boxes = {"format": "coco", "min_area": 25, "min_visibility": 0.3, "label_fields": ["a"]}
    steps = saved("Equalize"), {**FLIP, "novelty": 4}
    with pytest.warns(UserWarning) as caught:
        pipe = translate(document(*steps, version="1.4.0", bbox_params=boxes))
    assert len(caught) == 1 and caught[0].filename == __file__
    for text in ("1.4.0", "Equalize", "novelty=4", "min_area=25", 'box_format="xywh"'):
        assert text in str(caught[0].message)
    assert pipe.labels == {"min_visibility": 0.3}


def test_albumentationsx_has_other_names_for_the_same_arguments():
    steps = (
        saved("CLAHE", clip_range=[2, 3], tile_grid_size=[8, 8]),
        saved("RandomGamma", gamma_range=[50, 150]),
        saved("Defocus", radius_range=[1, 2], alias_blur_range=[0.5, 0.5]),
        saved("D4", group_element=None),
    )
    boxes = {"coord_format": "pascal_voc", "bbox_type": "hbb", "clip_after_transform": True}
    with pytest.warns(UserWarning, match=r"close:\n  CLAHE: [^\n]*$"):
        pipe = translate(document(*steps, version="2.5.1", bbox_params=boxes))
    blur = T.Defocus((1, 2)), T.GaussianBlur(3, 0.5)
    gamma = T.RandomGamma((0.5, 1.5), log=False)
    assert pipe == T.Compose([T.CLAHE((2, 3)), gamma, *blur, T.RandomSymmetry()])
    with pytest.raises(ConfigError, match="group_element='r90'"):
        translate(saved("D4", group_element="r90"))


def test_a_step_that_never_runs_needs_no_counterpart():
    assert translate(document(saved("RandomFog", 0), FLIP)) == FLIPPED


def test_a_users_own_class_is_not_taken_for_the_librarys(others):
    class Resize(others.v2.Resize): ...

    class Blur(others.A.Blur): ...

    mixed = [Resize(8), others.A.Compose([Blur(), others.A.Lambda()]), others.v1.ToTensor, len]
    with pytest.raises(ConfigError, match=r"(?s)Resize.*Blur.*Lambda.*ToTensor \(a class.*len"):
        translate(mixed)


def test_seed_fills_and_box_options_become_settings(others):
    A, v2 = others.A, others.v2
    turn = A.Rotate(fill_mask=255, rotate_method="ellipse")
    pipe = translate(A.Compose([A.OneOf([turn]), A.RandomCrop(4, 4)], seed=7))
    assert (pipe.seed, pipe.labels) == (7, {"box_fit": "ellipse", "mask_fill": 255})
    pad = v2.Pad(1, {others.tv_tensors.Mask: 9, others.tv_tensors.Image: 3})
    assert translate(pad) == T.Compose([T.Pad(1, 3)], labels={"mask_fill": 9})
    with pytest.warns(UserWarning, match="masks have one fill, which is 255"):
        translate(A.Compose([turn, A.Pad(1)]))


def test_normalize_takes_the_layout_that_it_took_there(others):
    planes, stats = np.ones((3, 4, 5), np.float32), ((0, 1, 2), (2, 2, 2))
    assert translate(others.v1.Normalize(*stats))(planes)[:, 0, 0].tolist() == [0.5, 0, -0.5]
    twice = translate([others.v1.Normalize(*stats)] * 2)
    assert twice(planes)[:, 0, 0].tolist() == [0.25, -0.5, -1.25]
    pixels = np.ones((4, 5, 3), np.float32)
    assert translate(others.A.Normalize(*stats, 1))(pixels)[0, 0].tolist() == [0.5, 0, -0.5]


def test_a_file_builds_no_object(tmp_path):
    marker = tmp_path / "made"
    with pytest.raises(ConfigError):
        translate(f"transform: !!python/object/apply:os.mkdir [{marker}]\n")
    assert not marker.exists()


def test_nesting_and_size_are_bounded():
    loop, wide = saved("Compose", transforms=[]), FLIP
    loop["transforms"].append(loop)
    for _ in range(10):
        wide = saved("Compose", transforms=[wide] * 50)
    for step in (loop, wide):
        with pytest.raises(ConfigError, match="nests more than 12 deep, or has more than 1000"):
            translate(step)


def test_the_deepest_pipeline_still_loads_from_yaml():
    step = FLIP
    for _ in range(12):
        step = saved("SomeOf", 0.9, n=1, transforms=[step, FLIP])
    pipe = translate(step)
    assert pipelines.loads(pipelines.dump(pipe)) == pipe


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("transforms: [Rot90]\n", "pipelines.load"),
        ("absent.json", "cannot be read"),
        ({"transform": 3}, "int: it is not a transform"),
        (None, "NoneType: it is not a transform"),
    ],
)
def test_what_is_no_pipeline_is_refused(source, message):
    with pytest.raises(ConfigError, match=message):
        translate(source)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore")
@given(data=st.data())
def test_a_damaged_value_gives_a_pipeline_or_a_config_error(data, recipes):
    def steps_in(step):
        return [step, *(each for held in step.get("transforms", ()) for each in steps_in(held))]

    live = [r.transform for r in recipes.values() if hasattr(r.transform, "to_dict_private")]
    for step in steps_in(data.draw(st.sampled_from(live)).to_dict_private()):
        damaged = step | {data.draw(st.sampled_from(sorted(step))): data.draw(VALUES)}
        try:
            assert isinstance(translate(damaged), T.Compose)
        except ConfigError as error:
            assert str(error).startswith("These steps have no counterpart")
