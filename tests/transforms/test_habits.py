"""What users of other libraries write is accepted, refused with the rewrite, or warned about."""

import copy
import os
import pickle
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from PIL import Image
from step_examples import STEPS, examples

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines.config import ready_configs
from gluonaug.transforms.declare import habits

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", ALBUMENTATIONS_NO_TELEMETRY="1")
os.environ.update(ALBUMENTATIONS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
pytestmark = pytest.mark.filterwarnings("error::gluonaug.transforms.HabitWarning")

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
SUSPECT = [
    ("RandomCrop(224, 224)", "RandomCrop((224, 224))"),
    ("RandomCrop(512, 96)", "RandomCrop((96, 512))"),
    ("Letterbox(480, 640)", "Letterbox((640, 480))"),
    ("Mosaic(128, 128)", "Mosaic((128, 128))"),
    ("RandomAffine(0, translate=(0.1, 0.1))", "translate=0.1"),
    ("RandomAffine(translate=[0, 0.2])", "translate=0.2"),
    ("RandomAffine(translate=16)", "divide pixels"),
    ("RandomAffine(scale=0.1)", "scale=(0.9, 1.1)"),
    ("RandomGamma((80, 120))", "(0.8, 1.2)"),
    ("AdjustGamma(120)", "1.2"),
    ("RandomColorJitter(hue=20)", "0.0556"),
    ("RandomColorJitter(saturation=30)", "0.3"),
    ("RandomHue(18)", "0.05"),
    ("AdjustHue(-90)", "-0.25"),
    ("RandomBrightness(20)", "0.2"),
    ("Rotate((-30, 30))", "RandomRotation((-30.0, 30.0))"),
    ("Normalize()", "(0.485, 0.456, 0.406)"),
]


@pytest.mark.parametrize(("code", "rewrite"), SUSPECT)
def test_a_suspect_value_warns_once_at_the_users_line(code, rewrite):
    with pytest.warns(T.HabitWarning, match=re.escape(rewrite)) as caught:
        step = eval(compile(f"\n\n{code}", "train.py", "eval"), dict(STEPS))
    assert [(each.filename, each.lineno) for each in caught] == [("train.py", 3)]
    assert step.replace() == pickle.loads(pickle.dumps(step)) == copy.deepcopy(step) == step


@pytest.mark.parametrize(
    "code",
    [
        *("RandomCrop(32, 4)", "RandomCrop(96, 12)", "RandomCrop(224, 28)", "Letterbox(640, 114)"),
        *("RandomCrop(224, pad=224)", "RandomCrop((224, 224), 224)", "Letterbox(640, 255)"),
        *("RandomAffine(10, 0.1, (0.1, 0.3))", "RandomAffine(translate=(-0.1, 0.2), scale=0.5)"),
        *("RandomAffine(translate=(0, 0))", "RandomColorJitter(1, 1, 2, 1)", "AdjustGamma(2.2)"),
        *("Rotate((10, 30))", "Rotate(30)", "Normalize(0, 1)", "Normalize(std=255)"),
        *("Resize(224, interpolation=3)", "Crop(10, 10, 110, 110)"),
    ],
)
def test_ordinary_calls_do_not_warn(code):
    assert isinstance(eval(code, dict(STEPS)), T.Transform)


def test_ready_configs_and_examples_do_not_warn():
    assert all(pipelines.load(name) for name in ready_configs())
    assert all(examples(name) for name in STEPS)


def test_a_users_step_of_the_same_name_is_not_judged():
    class RandomGamma(T.Transform):
        percent: float = 100

    assert RandomGamma(120).percent == 120


def test_a_record_of_a_suspect_step_loads_in_silence():
    with pytest.warns(T.HabitWarning):
        aug = T.from_spec({"Compose": [{"RandomHue": 20}]})
    result, record = aug.record(IMAGE, key=0)
    assert np.array_equal(T.Record.from_json(record.to_json()).replay(IMAGE), result)


CONFIG = """\
transforms:
  - Rot90
  - random_gamma: [80, 120]
  - OneOf:
      - Invert
      - RandomColorJitter: {hue: 20}
  - Views:
      branches:
        a:
          - Normalize
"""


def test_a_config_loads_and_warns_at_its_lines():
    with pytest.warns(T.HabitWarning) as caught:
        pipe = pipelines.loads(CONFIG, "aug.yaml")
    assert [(w.filename, w.lineno) for w in caught] == [("aug.yaml", n) for n in (3, 6, 10)]
    assert pipe[1].gamma == (80, 120)


def test_loading_again_does_not_warn_again():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(3):
            pipelines.loads(CONFIG, "again.yaml")
    assert len(caught) == 3


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_the_command_line_shows_the_warning_once(tmp_path):
    (tmp_path / "aug.yaml").write_text("transforms:\n  - RandomGamma: [80, 120]\n")
    pipelines.write_image(tmp_path / "in/a.png", IMAGE)
    shown = python("-m", "gluonaug", "run", "aug.yaml", "in", "out", "--copies", "3", cwd=tmp_path)
    assert shown.count("aug.yaml:2: HabitWarning") == shown.count("(0.8, 1.2)") == 1
    assert "Traceback" not in shown and ".py" not in shown


def test_spawned_workers_do_not_repeat_the_warning(tmp_path):
    (tmp_path / "train.py").write_text(
        "import multiprocessing\n"
        "from gluonaug import pipelines, transforms as T\n"
        "aug = T.RandomHue(20), pipelines.loads('transforms: [Normalize]')\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        pool.map(repr, aug)\n"
    )
    assert python("train.py", cwd=tmp_path).count("HabitWarning") == 2


def test_a_foreign_class_name_gets_the_rewrite():
    with pytest.raises(AttributeError, match=r"RandomFlipLeftRight\(p\).*pipelines.translate"):
        _ = T.RandomHorizontalFlip
    with pytest.raises(ImportError, match="RandomColorJitter"):
        from gluonaug.transforms import ColorJitter  # noqa: F401
    with pytest.raises(pipelines.ConfigError, match=r":1: .*RandomFlipLeftRight"):
        pipelines.loads("transforms: [horizontal_flip]")
    assert not hasattr(T, "ColorJitter") and not hasattr(T, "Nothing")


def test_the_tables_name_what_exists():
    assert not habits.CLASSES.keys() & STEPS.keys()
    assert habits.SIZE_FIRST | habits.DOUBTS.keys() <= STEPS.keys()
    for name, listed in habits.DOUBTS.items():
        assert {doubt.argument for doubt in listed} <= STEPS[name].parameters().keys()
    assert all(argument in STEPS[name].parameters() for name, argument in habits.LISTS)
    arguments = {name for step in STEPS.values() for name in step.parameters()}
    assert {own for each in habits.ARGUMENTS.values() for own in each} <= {"", *arguments}
    rewrites = [
        *habits.CLASSES.values(),
        *(t for a in habits.ARGUMENTS.values() for t in a.values()),
    ]
    for name, inside in re.findall(r"\b([A-Z]\w+)\((?=([^()]*))", " ".join(rewrites)):
        takes = STEPS[name].parameters() if name != "Sample" else T.Sample.__dataclass_fields__
        assert set(re.findall(r"(\w+)=", inside)) <= set(takes), name


@pytest.mark.parametrize(
    ("code", "rewrite"),
    [
        ("Resize(height=224, width=320)", "size=(width, height)"),
        ("Resize(224, 320)", "Resize((320, 224))"),
        ("CenterCrop(224, 320)", "CenterCrop((320, 224))"),
        ("RandomResizedCrop(224, 320)", "RandomResizedCrop((320, 224))"),
        ("RandomResizedCrop(224, 320, scale=(0.5, 1))", "RandomResizedCrop((320, 224))"),
        ("PadToSize(224, 320)", "PadToSize((320, 224))"),
        ("Letterbox(max_size=640)", "size, which bounds both sides"),
        ("RandomCrop(32, padding=4)", "pad=n"),
        ("RandomCrop(32, fill=4)", "write pad_value"),
        ("RandomCrop(32, pad_if_needed=True)", 'if_smaller="pad"'),
        ("RandomRotation(degrees=10)", "write angle_limits"),
        ("RandomAffine(degrees=10)", "write rotate"),
        ("Rotate(limit=10)", "RandomRotation(limit"),
        ("RandomGamma(gamma_limit=(80, 120))", "(0.8, 1.2)"),
        ("Normalize(max_pixel_value=255)", "ToTensor() before it"),
        ("Crop(x_min=0, y_min=0, x_max=9, y_max=9)", "x_max - x_min"),
        ("Compose([], bbox_params={})", "Sample("),
        ("Pad((2, 4))", "(top, bottom, left, right)"),
        ("GaussianBlur((3, 7))", "sigma=(low, high)"),
        ("OneOf([Invert(), Gray()], p=[0.2, 0.8])", "weights="),
        ("RandomAffine(0, translate=(0.2, 0.1))", "either way"),
        ("Invert(always_apply=True)", "p=1"),
        ("Invert(degrees=10)", "It takes: p"),
    ],
)
def test_a_foreign_argument_gets_the_rewrite(code, rewrite):
    with pytest.raises(T.SpecError, match=re.escape(rewrite)):
        eval(code, dict(STEPS))


def test_a_call_by_keywords_gets_the_rewrite():
    aug = T.Compose([T.FlipLeftRight()])
    with pytest.raises(T.TransformError, match=r"Write aug\(image\)"):
        aug(image=IMAGE)
    with pytest.raises(TypeError, match=r"Sample\(image, mask=..., boxes=...\)"):
        aug(image=IMAGE, mask=IMAGE, bboxes=[])
    with pytest.raises(TypeError, match=r"Sample\(image, mask=...\)"):
        aug(IMAGE, mask=IMAGE)
    with pytest.raises(T.TransformError, match=r"no dict.*Sample\(image, mask=...\)"):
        aug({"image": IMAGE, "mask": IMAGE})
    with pytest.raises(TypeError, match=r"no kye=\. Its keywords are key"):
        aug(IMAGE, kye=1)
    assert np.array_equal(aug(data=IMAGE), IMAGE[:, ::-1])


@pytest.mark.parametrize(
    ("code", "error", "remedy"),
    [
        ("Sample(image, bboxes=boxes)", TypeError, "no field 'bboxes'. Write boxes=."),
        ("Sample(img=image)", TypeError, "Write image=."),
        ("Sample(image, masks=[])", TypeError, "instance_masks="),
        ("Sample(image, boxes=boxes, class_labels=[0])", TypeError, "Write labels=."),
        ("Sample(image, boxes=boxes, format='coco')", TypeError, "Write box_format=."),
        ("Sample(image, boxes=boxes, iscrowd=[0])", TypeError, "columns="),
        ("Sample(image, keypoint=[])", TypeError, "Did you mean 'keypoints'"),
        ("Sample(image, weather='rain')", TypeError, "Its fields are image, mask, boxes"),
        ("Sample(image).replace(bboxes=boxes)", T.TransformError, "Write boxes=."),
        ("Sample(image, {'boxes': boxes})", T.TransformError, 'boxes=target["boxes"]'),
        ("FlipLeftRight()(Sample(image, boxes))", T.TransformError, "Sample(image, boxes=...)"),
        ("Sample(image)['image']", TypeError, "out.image"),
        ("image, target = Sample(image)", TypeError, "out.image"),
        ("Sample(image).boxes = boxes", AttributeError, "sample.replace(boxes=...)"),
        ("Sample()", TypeError, "'image'"),
    ],
)
def test_a_sample_names_the_remedy(code, error, remedy):
    with pytest.raises(error, match=re.escape(remedy)):
        exec(code, {**vars(T), "image": IMAGE, "boxes": [[0, 0, 4, 4]]})


def test_a_sample_does_not_misread_torchvisions_boxes():
    tv_tensors = pytest.importorskip("torchvision.tv_tensors")

    def boxes(name):
        return tv_tensors.BoundingBoxes([[2, 2, 8, 8]], format=name, canvas_size=(48, 64))

    with pytest.raises(T.TransformError, match="Pass box_format='xywh'"):
        T.Sample(IMAGE, boxes=boxes("XYWH"))
    with pytest.raises(T.TransformError, match="Convert them to XYXY"):
        T.Sample(IMAGE, boxes=boxes("CXCYWH"))
    for name in ("xyxy", "xywh"):
        assert T.Sample(IMAGE, boxes=boxes(name), box_format=name).boxes.tolist() == [[2, 2, 8, 8]]


def assert_refused(step, library):
    for hold in (T.Compose, T.OneOf, T.Views, lambda steps: T.Compose(steps[0])):
        with pytest.raises(T.SpecError, match=rf"comes from {library}.*pipelines\.translate"):
            hold([step])


def test_torchvisions_transforms_are_refused_and_the_users_own_are_not():
    v1, v2 = (pytest.importorskip(f"torchvision.transforms{end}") for end in ("", ".v2"))
    nn = sys.modules["torch"].nn

    class Untouched(v2.Transform):
        def transform(self, inpt, params):
            return inpt.flip(-1)

    class Mirror(v2.Transform):
        def forward(self, image):
            return image[:, ::-1]

    for step in (v2.ColorJitter(0.4), v1.ToTensor(), v1.Compose([]), Untouched()):
        assert_refused(step, "torchvision")
    assert_refused(nn.Sequential(Mirror(), v2.RandomInvert()), "torchvision")
    flip = v1.RandomHorizontalFlip(1)
    for own in (Mirror(), nn.Sequential(Mirror()), lambda x: flip(Image.fromarray(x))):
        assert np.array_equal(T.Compose([own])(IMAGE), IMAGE[:, ::-1])


def test_albumentations_and_timms_transforms_are_refused():
    A, timm = pytest.importorskip("albumentations"), pytest.importorskip("timm.data")
    for step in (A.HorizontalFlip(), A.Compose([A.Blur()]), A.OneOf([A.Blur()])):
        assert_refused(step, "Albumentations")
    assert_refused(timm.rand_augment_transform("rand-m9", {}), "timm")


def test_a_callable_object_of_the_users_runs():
    class Mirror:
        def __call__(self, image):
            return image[:, ::-1]

    assert np.array_equal(T.Compose([Mirror(), np.flipud])(IMAGE), IMAGE[::-1, ::-1])


@pytest.mark.parametrize("name", ["NEAREST", "BILINEAR", "BICUBIC", "LANCZOS", "BOX"])
def test_pillows_enum_means_what_it_does_there(name):
    method = Image.Resampling[name]
    step, expected = (
        T.Resize(20, interpolation=method),
        Image.fromarray(IMAGE).resize((20, 20), method),
    )
    assert step.interpolation == name.lower()
    assert np.mean(np.abs(step(IMAGE).astype(int) - expected) <= 1) > 0.99


def test_torchvisions_enum_is_taken():
    mode = pytest.importorskip("torchvision.transforms").InterpolationMode
    assert T.Resize(8, interpolation=mode.BICUBIC) == T.Resize(8, interpolation="bicubic")
    assert T.Rotate(8, interpolation=mode.NEAREST_EXACT) == T.Rotate(8, interpolation="nearest")
    with pytest.raises(T.SpecError, match="'bilinear'"):
        T.Resize(8, interpolation=mode.HAMMING)


def test_warps_take_opencvs_numbers_as_resizes_do():
    names = [T.Rotate(8, interpolation=code).interpolation for code in range(3)]
    assert names == ["nearest", "bilinear", "bicubic"]
    with pytest.raises(T.SpecError, match="'bicubic'"):
        T.Rotate(8, interpolation=3)
