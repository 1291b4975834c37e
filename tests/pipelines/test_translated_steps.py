"""Each step that is translated, against the library that it comes from.

A fixed step gives the same pixels, within the levels that its case states. A step that draws gives
the same distribution of each measure: the mean distance between the sorted values of the two sides
is at most `within` of their deviation, plus one level. A case that is only `close` must warn, and
no other may.
"""

import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines.translation import TABLES

others = pytest.importorskip("other_libraries", exc_type=ImportError)
A, timm, torch, v1, v2 = others.A, others.timm, others.torch, others.v1, others.v2

WIDTH, HEIGHT, DRAWS = 96, 64, 300
BOXES = np.array([[30.0, 20, 60, 44], [50, 10, 70, 30]])
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BILINEAR = v1.InterpolationMode.BILINEAR


@cache
def photo():
    image = Image.open(Path(__file__).parents[2] / "samples/images/village.jpg")
    noise = np.random.default_rng(0).integers(5, 25, (HEIGHT, WIDTH, 3))
    return (np.asarray(image.resize((WIDTH, HEIGHT))) * 0.85 + noise).astype(np.uint8)


@cache
def ramps():
    """Red tells the column and green the row. What is not blue is fill."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return np.dstack([20 + 2 * x, 20 + 3 * y, np.full_like(x, 255)]).astype(np.uint8)


class Case(NamedTuple):
    step: Any
    levels: float | None = None
    """For a fixed step, the largest difference on 99% of the values."""
    within: float = 0.3
    close: bool = False
    picture: Any = photo
    labels: dict = {}  # noqa: RUF012


def fixed(step, levels=0, **options):
    return Case(step, levels, **options)


def moving(step, **options):
    return Case(step, picture=ramps, **options)


def on_tensors(module, *steps):
    return module.Compose([module.ToTensor(), *steps])


def torchvision_cases(m):
    """For v1 and v2 alike."""
    yield fixed(on_tensors(m, m.Normalize(MEAN, STD)), 1e-3)
    yield fixed(m.PILToTensor())
    yield fixed(m.Compose([m.PILToTensor(), m.ToPILImage()]))
    yield fixed(m.Compose([m.PILToTensor(), m.ConvertImageDtype(torch.float64)]), 1e-3)
    yield fixed(m.Resize(41), 1)
    yield fixed(m.Resize((30, 50), v1.InterpolationMode.BICUBIC), 1)
    yield fixed(m.Resize(41, Image.Resampling.LANCZOS, max_size=50), 1)
    yield fixed(m.Resize(41, v1.InterpolationMode.NEAREST))
    yield fixed(on_tensors(m, m.Resize(41, antialias=False)), 1)
    yield fixed(on_tensors(m, m.Resize(41, v1.InterpolationMode.NEAREST)), 1e-3)
    yield fixed(m.CenterCrop((31, 45)))
    yield fixed(m.CenterCrop((71, 45)))
    yield fixed(m.FiveCrop((20, 31)))
    yield fixed(m.TenCrop((20, 31), vertical_flip=True))
    yield fixed(m.Pad((1, 2, 3, 4), (9, 8, 7)))
    yield fixed(m.Pad((3, 5), padding_mode="reflect"))
    yield fixed(m.Pad(1, padding_mode="symmetric"), 60, close=True)
    yield fixed(m.Grayscale(), 1)
    yield fixed(m.RandomRotation((90, 90), expand=True))
    yield fixed(m.RandomSolarize(100, 1))
    yield fixed(on_tensors(m, m.RandomSolarize(0.41, 1)), 1e-3)
    yield fixed(m.RandomAdjustSharpness(2, 1), 1)
    yield fixed(m.GaussianBlur(5, 1.5), 1)
    yield fixed(m.ColorJitter(brightness=(1.3, 1.3)), 1)
    affine = m.RandomAffine((20, 20), None, (2, 2), (15, 15, -25, -25), BILINEAR)
    yield fixed(on_tensors(m, affine), 1)
    yield moving(m.RandomCrop((30, 50), (1, 20, 3, 9), fill=7))
    yield moving(m.RandomCrop((80, 50), pad_if_needed=True))
    yield moving(m.RandomResizedCrop((30, 50)))
    yield moving(m.RandomResizedCrop(40, (0.85, 1)))
    yield moving(m.RandomHorizontalFlip(0.3))
    yield moving(m.RandomVerticalFlip(0.8))
    yield moving(m.RandomRotation((10, 50), fill=40))
    yield moving(m.RandomAffine((0, 30), (0.3, 0.05), (0.7, 1.1), (0, 20)))
    yield moving(m.RandomPerspective(0.6, 0.7), within=0.4)
    yield Case(m.ElasticTransform(40.0, 4.0), within=1, close=True)
    yield Case(m.ColorJitter(0.4, (0.5, 1.1), 0.6, (0, 0.2)))
    yield Case(on_tensors(m, m.ColorJitter(contrast=(0.5, 0.9))), close=True)
    yield Case(m.RandomGrayscale())
    yield Case(m.RandomInvert(0.3))
    yield Case(m.RandomPosterize(2))
    yield Case(m.RandomAutocontrast())
    yield Case(m.RandomEqualize())
    yield Case(m.GaussianBlur(7))
    yield moving(on_tensors(m, m.RandomErasing(0.8, ratio=(1, 3), value=(0.1, 0.2, 0.3))))
    yield Case(on_tensors(m, m.Normalize(MEAN, STD), m.RandomErasing(value="random")))
    yield Case(m.RandAugment(3, 15, fill=90))
    yield Case(m.TrivialAugmentWide(interpolation=BILINEAR))
    yield Case(m.AutoAugment(v1.AutoAugmentPolicy.SVHN))
    yield Case(m.AugMix(6, 2))
    steps = [m.RandomInvert(1), m.RandomSolarize(60, 1)]
    yield Case(m.RandomApply(torch.nn.ModuleList(steps), 0.3))
    yield Case(m.RandomChoice(steps, [1, 4]))
    yield Case(m.RandomOrder(steps))
    yield Case(m.RandomChoice([on_tensors(m, m.RandomInvert(1)), on_tensors(m)]))
    yield moving(m.RandomCrop(40, 20))


def v2_cases():
    boxes = {"labels": {"boxes": BOXES}}
    bytes_, floats = (v2.ToDtype(dtype, scale=True) for dtype in (torch.uint8, torch.float32))
    yield fixed(v2.Compose([v2.ToImage(), bytes_, v2.RGB(), floats, v2.ToPureTensor()]), 1e-3)
    yield fixed(v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32), floats, v2.Identity()]))
    yield fixed(v2.Compose([v2.ClampBoundingBoxes(), v2.SanitizeBoundingBoxes()]), **boxes)
    yield fixed(v2.ConvertBoundingBoxFormat("XYWH"), close=True, **boxes)
    yield fixed(v2.Resize(None, max_size=48), 1, close=True)
    yield fixed(v2.JPEG(60), 10)
    presets = pytest.importorskip("torchvision.models").ResNet50_Weights.IMAGENET1K_V2
    yield fixed(presets.transforms(crop_size=40, resize_size=47), 5)
    yield moving(v2.RandomResize(20, 70))
    yield moving(v2.RandomShortestSize([20, 30, 70], 80))
    yield moving(v2.ScaleJitter((40, 70), (0.5, 2)))
    yield moving(v2.RandomZoomOut({"others": (1, 2, 3)}, (1, 2), 0.7))
    yield moving(v2.RandomIoUCrop(), close=True, **boxes)
    yield Case(v2.RandomPhotometricDistort())
    yield Case(v2.RandomChannelPermutation())
    yield Case(v2.Compose([v2.ToImage(), v2.GaussianNoise(sigma=0.05)]))


def timm_cases():
    own, erasing = timm.transforms, timm.random_erasing.RandomErasing
    yield fixed(timm.create_transform(40, interpolation="bicubic", crop_pct=0.9), 5)
    yield fixed(timm.create_transform(40, crop_mode="border", use_prefetcher=True), 1)
    yield fixed(own.ResizeKeepRatio(41), 1)
    yield fixed(own.ToNumpy())
    yield moving(own.RandomResizedCropAndInterpolation((30, 50), interpolation="random"))
    for policy in ("rand-m9-mstd0.5-inc1", "rand-m3-n3-p0.9", "rand-m15-mmax15-mstd101-inc1"):
        yield Case(timm.rand_augment_transform(policy, {"img_mean": (124, 116, 104)}))
    yield moving(on_tensors(v1, erasing(0.7, max_count=3, device="cpu")))
    yield Case(on_tensors(v1, v1.Normalize(MEAN, STD), erasing(mode="pixel", device="cpu")))


def albumentations_cases():
    def with_boxes(step):
        return A.Compose([step], A.BboxParams("pascal_voc", label_fields=["labels"]))

    def inner(step):
        return A.Compose([step, A.CenterCrop(HEIGHT - 4, WIDTH - 4)])

    sure, boxes = {"p": 1}, {"labels": {"boxes": BOXES}}
    yield fixed(A.Compose([A.Normalize(), A.ToTensorV2()]), 1e-3)
    yield fixed(A.Normalize(100, 50, max_pixel_value=1), 1e-3)
    yield fixed(A.ReplayCompose([A.NoOp(), A.ToRGB(), A.ToTensorV2()]))
    yield fixed(A.ToFloat(), 1e-3)
    yield fixed(A.ToFloat(100), 1e-3)
    for code in range(5):
        yield fixed(A.Resize(30, 41, code), 1)
    yield fixed(A.SmallestMaxSize(41), 1)
    yield fixed(A.LongestMaxSize(41), 1)
    yield fixed(A.LongestMaxSize(max_size_hw=(20, 50)), 1)
    yield fixed(A.Crop(10, 5, 50, 40))
    yield fixed(A.CenterCrop(31, 45))
    yield fixed(A.CenterCrop(71, 45, pad_if_needed=True, fill=9))
    yield fixed(A.Pad((1, 2, 3, 4), border_mode=4))
    yield fixed(A.PadIfNeeded(71, 99, border_mode=1))
    yield fixed(A.PadIfNeeded(None, None, 10, 7, "top_left", fill=(1, 2, 3)))
    yield fixed(A.Rotate((25, 25), border_mode=3, **sure), 1)
    scale, shift = {"x": (1.3, 1.3), "y": (0.9, 0.9)}, {"x": (7, 7), "y": (-3, -3)}
    yield fixed(A.Affine(scale, translate_px=shift, rotate=(20, 20), fill=50, **sure), 1)
    yield fixed(A.Affine(scale, shear={"x": (0, 0), "y": (15, 15)}, **sure), 1)
    yield fixed(A.Affine(shear={"x": (15, 15), "y": (0, 0)}, **sure), 1)
    yield fixed(A.OpticalDistortion((0.2, 0.2), mode="fisheye", border_mode=1, **sure), 12)
    yield fixed(A.RandomBrightnessContrast((0.1, 0.1), (-0.3, -0.3), **sure), 1)
    yield fixed(A.HueSaturationValue((20, 20), (-40, -40), (30, 30), **sure), 4)
    yield fixed(A.HueSaturationValue((-20, -20), (40, 40), (-30, -30), **sure), 4)
    yield fixed(A.RGBShift((10, 10), (-20, -20), (30, 30), **sure), 1)
    yield fixed(A.RGBShift((0.1, 0.1), (-0.2, -0.2), (1, 1), **sure), 1)
    yield fixed(A.Morphological((5, 1), **sure), close=True)
    yield fixed(A.RandomGamma((150, 150), **sure), 1)
    yield fixed(A.ToGray(1, **sure), 1)
    yield fixed(A.Solarize((0.4, 0.4), **sure))
    yield fixed(A.Equalize(**sure), 10, close=True)
    yield fixed(A.AutoContrast(method="pil", **sure), 1)
    yield fixed(A.AutoContrast(**sure), 10, close=True)
    yield fixed(A.CLAHE((2, 2), (2, 3), **sure), 30, close=True)
    yield fixed(A.GaussianBlur((5, 5), (2, 2), **sure), 1)
    yield fixed(A.Defocus((3, 3), (0.4, 0.4), **sure), 1)
    yield fixed(inner(A.Sharpen((0.3, 0.3), (0.6, 0.6), **sure)), 3, close=True)
    yield fixed(A.Morphological((2, 3), **sure), close=True)
    yield fixed(A.Morphological((7, 4), "erosion", **sure), close=True)
    yield fixed(A.Downscale((0.5, 0.5), {"upscale": 1, "downscale": 1}, **sure), 1)
    yield moving(A.SmallestMaxSize([20, 30, 70]))
    yield moving(A.RandomScale((-0.5, 0.2)))
    yield moving(A.RandomCrop(80, 50, pad_if_needed=True))
    yield moving(A.RandomResizedCrop((30, 50), (0.6, 1)))
    yield moving(A.RandomSizedCrop((20, 60), (30, 40), 1.4))
    yield moving(with_boxes(A.BBoxSafeRandomCrop()), **boxes)
    yield moving(with_boxes(A.RandomSizedBBoxSafeCrop(30, 40)), **boxes)
    mask = np.pad(np.ones((8, 8), np.uint8), ((30, 26), (40, 48)))
    yield moving(A.CropNonEmptyMaskIfExists(20, 30), close=True, labels={"mask": mask})
    for kind in (A.HorizontalFlip, A.VerticalFlip, A.Transpose, A.RandomRotate90, A.D4):
        yield moving(kind(p=0.7))
    yield moving(A.SquareSymmetry())
    yield moving(A.Rotate((-10, 60)))
    yield moving(A.SafeRotate(15), within=1, close=True)
    yield moving(A.Affine((0.7, 1.2), {"x": (0, 0.3), "y": (-0.1, 0.1)}, rotate=(0, 30)))
    yield moving(A.Affine((0.7, 1.2), translate_px=(0, 9), keep_ratio=True, **sure))
    yield moving(A.Affine(rotate=(-15, 15), shear=(-10, 10)), close=True)
    yield moving(A.ShiftScaleRotate(0.2, (-0.4, 0.1), (0, 40), p=0.8))
    yield moving(A.Perspective(), within=1.3, close=True)
    yield Case(A.ElasticTransform(40, 4, **sure), within=1, close=True)
    yield moving(inner(A.GridDistortion(**sure)), within=0.5, close=True)
    yield moving(A.OpticalDistortion(0.3, **sure), within=0.6, close=True)
    yield Case(A.ColorJitter(0.4, (0.5, 1.1), 0.6, 0.1, p=0.8))
    yield Case(A.RandomBrightnessContrast((-0.1, 0.3)))
    yield Case(A.HueSaturationValue())
    yield Case(A.RGBShift())
    yield Case(A.RandomGamma((40, 250), **sure))
    yield Case(A.ToGray())
    yield Case(A.ChannelShuffle())
    yield Case(A.InvertImg())
    yield Case(A.Posterize((1, 4)))
    yield Case(A.Blur((3, 9)))
    yield Case(A.MedianBlur())
    yield Case(A.GaussianBlur(**sure))
    yield Case(A.GaussianBlur(5, **sure))
    yield Case(A.MotionBlur(**sure), within=1.5, close=True)
    yield Case(A.Defocus((1, 5)))
    yield Case(A.Sharpen(), close=True)
    yield Case(A.GaussNoise())
    yield Case(A.SaltAndPepper(), close=True)
    yield Case(A.ImageCompression(quality_range=(5, 60)))
    yield Case(A.Downscale((0.2, 0.6)))
    yield moving(A.CoarseDropout((1, 5), (0.1, 0.2), (0.3, 0.6)))
    yield moving(A.CoarseDropout((2, 2), (20, 40), (4, 8), fill=9))
    yield moving(A.GridDropout(holes_number_xy=(6, 4)), close=True)
    yield moving(A.Erasing(), close=True)

    def steps():
        return [A.InvertImg(p=0.2), A.Solarize((0.3, 0.3), p=0.6), A.Posterize(1, p=0.9)]

    yield Case(A.Compose(steps(), p=0.6))
    yield Case(A.Sequential(steps()))
    yield Case(A.OneOf(steps(), 0.7))
    yield Case(A.OneOf([A.Compose(steps(), p=0.1), A.SomeOf(steps(), 2, p=0.3)], 1), close=True)
    yield Case(A.OneOrOther(*steps()[:2], p=0.2))
    yield Case(A.SomeOf(steps(), 2))
    yield Case(A.RandomOrder(steps(), 3))


def nested(step):
    held = step.transforms if isinstance(step, v1.Compose | v2.Compose | A.BaseCompose) else []
    return [step, *(each for inner in held for each in nested(inner))]


def named(prefix, cases):
    return {f"{prefix}-{type(nested(c.step)[-1]).__name__}-{n}": c for n, c in enumerate(cases)}


with warnings.catch_warnings(action="ignore"):
    CASES = named("v1", torchvision_cases(v1)) | named("v2", [*torchvision_cases(v2), *v2_cases()])
    CASES |= named("timm", timm_cases()) | named("A", albumentations_cases())


def translated(case):
    with warnings.catch_warnings(record=True, action="always") as caught:
        pipe = pipelines.translate(case.step)
    assert len(caught) == case.close, [str(each.message) for each in caught]
    assert pipelines.loads(pipelines.dump(pipe)) == pipe
    return pipe.replace(seed=0)


def our_call(pipe, case):
    if not case.labels:
        return lambda: pipe(case.picture())
    return lambda: pipe(T.Sample(case.picture(), **case.labels)).image


def their_call(case):
    others.seed_all(case.step)
    return others.call_of(case.step, case.picture(), **case.labels)


def as_array(result):
    return np.stack(result) if isinstance(result, tuple) else np.asarray(result)


def in_levels(array):
    """Floats that lie about 0..1 count 255 levels to the unit."""
    return array.astype(np.float32) * (255 if array.dtype.kind == "f" and array.max() < 9 else 1)


def measures(result, source):
    """Size, shift, fill share, change in colour, detail, and whether it is untouched."""
    image = in_levels(as_array(result))
    image = np.moveaxis(image, 0, -1) if len(image) == 3 else image
    height, width, _ = image.shape
    quarters = [
        image[rows, columns].reshape(-1, 3).T.copy().mean(axis=1)
        for rows in (slice(height // 2), slice(height // 2, None))
        for columns in (slice(width // 2), slice(width // 2, None))
    ]
    change = np.abs(image - source).mean() if image.shape == source.shape else -1
    fill, detail = (image[..., 2] < 100).mean(), np.abs(np.diff(image, axis=1)).mean()
    shape = np.abs(np.diff(image, axis=0)).mean(), image.std()
    return [
        width,
        height,
        100 * fill,
        100 * (0 <= change < 0.01),
        change,
        detail,
        *shape,
        *np.ravel(quarters),
    ]


def distance(ours, theirs, source):
    """The largest distance between the two sides' measures, in deviations, less one level."""
    a, b = (
        np.sort([measures(call(), source) for _ in range(DRAWS)], axis=0) for call in (ours, theirs)
    )
    return ((np.abs(a - b).mean(axis=0) - 1) / (np.maximum(a.std(0), b.std(0)) + 1e-6)).max()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_step_does_what_its_original_does(case):
    ours, theirs = our_call(translated(case), case), their_call(case)
    if case.levels is None:
        assert distance(ours, theirs, case.picture()) <= case.within
        return
    result, expected = ours(), as_array(theirs())
    assert (result.squeeze().shape, result.dtype) == (expected.squeeze().shape, expected.dtype)
    difference = np.abs(in_levels(result).squeeze() - in_levels(expected).squeeze())
    assert np.percentile(difference, 99) <= case.levels + 1e-3


@pytest.mark.parametrize(
    ("step", "wrong"),
    [
        (A.Perspective(), T.RandomPerspective(0.39)),
        (v2.RandomIoUCrop(), T.RandomCropWithConstraints()),
        (v1.RandomResizedCrop(40, (0.85, 1)), T.RandomResizedCrop(40, (0.85, 1))),
        (v1.RandomAffine((0, 30)), T.RandomAffine((0, 30))),
    ],
)
def test_the_measures_tell_a_lookalike_apart(step, wrong):
    case = moving(step, labels={"boxes": BOXES} if isinstance(step, v2.RandomIoUCrop) else {})
    ours = our_call(T.Compose([wrong], seed=0), case)
    assert distance(ours, their_call(case), ramps()) > 0.45


MIXERS = [
    v2.MixUp(alpha=0.4, num_classes=8),
    v2.CutMix(num_classes=8),
    timm.Mixup(0.8, 1.0, prob=0.7, switch_prob=0.3, num_classes=8),
]


@pytest.mark.parametrize("mixer", MIXERS, ids=lambda mixer: type(mixer).__name__)
def test_mixed_labels_have_the_same_shares(mixer):
    images, labels = torch.rand(8, 3, 16, 16), torch.arange(8)
    others.seed_all(mixer)
    pipe = pipelines.translate(mixer).replace(seed=0)
    ours = np.stack([pipe(images, labels, layout="NCHW")[1][0] for _ in range(DRAWS)])
    theirs = np.stack([mixer(images.clone(), labels)[1][0] for _ in range(DRAWS)])
    a, b = (np.sort(np.sort(rows, axis=1), axis=0) for rows in (ours, theirs))
    assert np.abs(a - b).mean(axis=0).max() < 0.03
    assert np.allclose(a[:, 0], b[:, 0])  # What smoothing leaves to the other classes.


@pytest.mark.parametrize("increasing", [0, 1])
@pytest.mark.parametrize("magnitude", [0, 3, 10])
def test_timms_operations_one_by_one(magnitude, increasing, monkeypatch):
    from gluonaug.transforms.steps.policy_operations import effects_of
    from gluonaug.transforms.steps.timm_policy import parsed_policy

    class Operation(T.Transform, register=False):
        name: str

        def plan(self, frame, drawn):
            operation = parsed_policy(text).operation(self.name, frame, magnitude / 10, False)
            return effects_of([operation], frame, "bilinear", (0, 0, 0))

    monkeypatch.setattr("random.random", lambda: 0.0)  # It applies, with the positive sign.
    text, options = f"rand-m{magnitude}-inc{increasing}", {"img_mean": 0, "interpolation": 2}
    for op in timm.rand_augment_transform(text, options).ops:
        name = op.name.removesuffix("Increasing").removesuffix("Rel")
        picture = ramps() if name.startswith(("Translate", "Shear", "Rotate")) else photo()
        ours, theirs = Operation(name)(picture), np.asarray(op(Image.fromarray(picture)))
        if name.startswith("Translate"):  # Its positive direction is the other one.
            flipped = Operation(name)(picture[::-1, ::-1])
            ours = flipped[::-1, ::-1]
        assert np.percentile(np.abs(ours.astype(int) - theirs), 95) <= 2, name


def test_every_rule_has_a_case():
    steps = [*MIXERS, *(step for case in CASES.values() for step in nested(case.step))]
    tested = {(type(step).__module__.partition(".")[0], type(step).__name__) for step in steps}
    assert {(library, name) for library in TABLES for name in TABLES[library]} <= tested
