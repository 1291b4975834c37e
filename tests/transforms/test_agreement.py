"""Steps agree with Pillow and torchvision within the tolerances that docs/agreement.md states."""

import math
import re
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.transforms.plan.frame import Frame
from gluonaug.transforms.steps import policies
from gluonaug.transforms.steps.learned_policies import POLICIES
from gluonaug.transforms.steps.policy_operations import effects_of

ROOT = Path(__file__).parents[2]
BILINEAR = Image.Resampling.BILINEAR


def stated(column):
    """For each step in the table, the largest difference and the share of values that it covers."""
    text = (ROOT / "docs/agreement.md").read_text("utf-8").partition("\n## ")[0]
    rows = [row.split("|")[1:] for row in text.splitlines() if row.startswith("| `")]
    cells = {row[0].strip(" `"): re.findall(r"[\d.]+", row[column]) for row in rows}
    return {name: [*map(float, cell), 100][:2] for name, cell in cells.items() if cell}


@cache
def pictures():
    """Scenes with crisp edges; one is dull and noisy, so that histograms have work to do."""
    first, second = (
        pipelines.read_image(ROOT / f"samples/images/{name}.jpg")[:301, :333]
        for name in ("village", "reef")
    )
    noise = np.random.default_rng(0).integers(20, 50, second.shape)
    return first, (second * 0.6 + noise).astype(np.uint8)


def assert_within(ours, theirs, most, share):
    assert ours.shape == theirs.shape
    assert np.percentile(np.abs(ours.astype(float) - theirs), share) <= most


def through_jpeg(picture):
    picture.save(file := BytesIO(), "JPEG", quality=30)
    return Image.open(file)


def pillow_hue(picture):
    hsv = np.array(picture.convert("HSV"))
    hsv[..., 0] = (hsv[..., 0].astype(int) + 51) % 255
    return Image.frombytes("HSV", picture.size, hsv.tobytes()).convert("RGB")


PILLOW = {
    T.AdjustBrightness(1.3): lambda p: ImageEnhance.Brightness(p).enhance(1.3),
    T.AdjustContrast(1.4): lambda p: ImageEnhance.Contrast(p).enhance(1.4),
    T.AdjustSaturation(1.6): lambda p: ImageEnhance.Color(p).enhance(1.6),
    T.AdjustSharpness(1.9): lambda p: ImageEnhance.Sharpness(p).enhance(1.9),
    T.AdjustHue(0.2): pillow_hue,
    T.Gray(): lambda p: p.convert("L").convert("RGB"),
    T.AdjustGamma(0.6): lambda p: p.point(lambda v: round(255 * (v / 255) ** 0.6)),
    T.Solarize(100 / 255): lambda p: ImageOps.solarize(p, 100),
    T.Posterize(3): lambda p: ImageOps.posterize(p, 3),
    T.Invert(): lambda p: ImageOps.invert(p),
    T.Equalize(): lambda p: ImageOps.equalize(p),
    T.AutoContrast(): lambda p: ImageOps.autocontrast(p),
    T.GaussianBlur(sigma=2): lambda p: p.filter(ImageFilter.GaussianBlur(2)),
    T.BoxBlur(5): lambda p: p.filter(ImageFilter.BoxBlur(2)),
    T.MedianBlur(5): lambda p: p.filter(ImageFilter.MedianFilter(5)),
    T.JPEG(30): through_jpeg,
    T.Downscale(0.4): lambda p: p.resize((133, 120), BILINEAR).resize(p.size, BILINEAR),
    T.Rotate(25): lambda p: p.rotate(25, BILINEAR),
    T.Pad((1, 2, 3, 4), 9): lambda p: ImageOps.expand(p, (3, 1, 4, 2), (9, 9, 9)),
}


@pytest.mark.parametrize("step", PILLOW, ids=repr)
def test_pillow(step):
    for image in pictures():
        theirs = np.asarray(PILLOW[step](Image.fromarray(image)))
        assert_within(step(image), theirs, *stated(1)[type(step).__name__])


@pytest.fixture
def v2():
    return pytest.importorskip("torchvision.transforms.v2")


def affine(F, x, drawn):
    """Its angles go clockwise."""
    shift = [drawn["x"] * x.shape[2], drawn["y"] * x.shape[1]]
    return F.affine(x, -drawn["rotate"], shift, drawn["scale"], [drawn["shear"], 0], 2)


def perspective(F, x, drawn):
    size = np.array([x.shape[2], x.shape[1]])
    square, corners = np.array([0, 0, 1, 0, 1, 1, 0, 1]), np.array(drawn["corners"])
    return F.perspective(x, *((each.reshape(4, 2) * size).tolist() for each in (square, corners)))


def jitter(F, x, drawn):
    for name in drawn["order"]:
        x = getattr(F, f"adjust_{name}")(x, drawn[name])
    return x


def erase(F, x, drawn):
    return F.erase(x, drawn["y"], drawn["x"], drawn["height"], drawn["width"], x.new_zeros(()))


TORCHVISION = {
    T.AdjustBrightness(1.3): lambda F, x, _: F.adjust_brightness(x, 1.3),
    T.AdjustContrast(1.4): lambda F, x, _: F.adjust_contrast(x, 1.4),
    T.AdjustSaturation(1.6): lambda F, x, _: F.adjust_saturation(x, 1.6),
    T.AdjustSharpness(1.9): lambda F, x, _: F.adjust_sharpness(x, 1.9),
    T.AdjustHue(0.2): lambda F, x, _: F.adjust_hue(x, 0.2),
    T.RandomColorJitter(0.4, 0.4, 0.4, 0.1): jitter,
    T.Gray(): lambda F, x, _: F.rgb_to_grayscale(x, 3),
    T.AdjustGamma(0.6, 1.1): lambda F, x, _: F.adjust_gamma(x, 0.6, 1.1),
    T.Solarize(100 / 255): lambda F, x, _: F.solarize(x, 100),
    T.Posterize(3): lambda F, x, _: F.posterize(x, 3),
    T.Invert(): lambda F, x, _: F.invert(x),
    T.Equalize(): lambda F, x, _: F.equalize(x),
    T.AutoContrast(): lambda F, x, _: F.autocontrast(x),
    T.GaussianBlur(23, 1.3): lambda F, x, _: F.gaussian_blur(x, 23, 1.3),
    T.GaussianBlur(5, 2): lambda F, x, _: F.gaussian_blur(x, 5, 2.0),
    T.JPEG(30): lambda F, x, _: F.jpeg(x, 30),
    T.RandomErasing(1): erase,
    T.Rotate(25): lambda F, x, _: F.rotate(x, 25, 2),
    T.RandomAffine(30, 0.1, (1, 1.3), 15): affine,
    T.RandomPerspective(0.15, 1): perspective,
    T.FiveCrop((100, 90)): lambda F, x, _: np.stack(F.five_crop(x, (90, 100))),
    T.TenCrop((100, 90)): lambda F, x, _: np.stack(F.ten_crop(x, (90, 100))),
    T.TenCrop(50, True): lambda F, x, _: np.stack(F.ten_crop(x, (50, 50), True)),
    T.Pad((1, 2, 3, 4), 9): lambda F, x, _: F.pad(x, [3, 1, 4, 2], 9),
    T.Pad(7, border="edge"): lambda F, x, _: F.pad(x, [7], padding_mode="edge"),
    T.Pad(7, border="reflect"): lambda F, x, _: F.pad(x, [7], padding_mode="reflect"),
}


@pytest.mark.parametrize("step", TORCHVISION, ids=repr)
def test_torchvision(step, v2):
    pipe, name = T.Compose([step], seed=0), type(step).__name__
    for key, image in enumerate(pictures() * 2):
        drawn = pipe.record(image, key=key)[1].drawn[0][name] if step.views == 1 else {}
        theirs = TORCHVISION[step](v2.functional, v2.functional.to_image(image), drawn)
        assert_within(
            pipe(image, key=key), np.moveaxis(np.asarray(theirs), -3, -1), *stated(2)[name]
        )


SPACES = {
    "RandAugment": ("RandAugment", policies._USUAL, 31),
    "TrivialAugment": ("TrivialAugmentWide", policies._WIDE, 31),
    "AutoAugment": ("AutoAugment", policies._USUAL, 10),
    "AugMix": ("AugMix", policies._MIXED, 10),
}


class Operation(T.Transform, register=False):
    name: str
    magnitude: float

    def plan(self, frame, drawn):
        return effects_of([(self.name, self.magnitude)], frame, "bilinear", (0, 0, 0))


@pytest.mark.parametrize("policy", SPACES)
def test_policies_have_torchvisions_operations_and_magnitudes(policy, v2):
    (their_name, limits, bins), image = SPACES[policy], pictures()[1]
    theirs, x = getattr(v2, their_name)(), v2.functional.to_image(image)
    frame = Frame(333, 301, 3, image.dtype, 255.0)
    for name, (magnitudes, signed) in theirs._AUGMENTATION_SPACE.items():
        table = magnitudes(bins, 301, 333)
        for index, magnitude in enumerate([0.0] if table is None else table.tolist()):
            magnitude *= -1 if signed and index % 2 else 1
            _, ours = limits.operation(name, frame, index / (bins - 1), index % 2)
            whole = name.startswith("Translate")
            assert ours == pytest.approx(
                math.trunc(round(magnitude, 4)) if whole else magnitude, abs=1e-5
            )
            if index in (0, 4, 7):
                result = theirs._apply_image_or_video_transform(
                    x, name, magnitude, 2, {"others": None}
                )
                expected = result.permute(1, 2, 0).numpy()
                assert_within(Operation(name, ours)(image), expected, *stated(2)[policy])


def test_learned_policies_are_torchvisions(v2):
    for policy in v2.AutoAugmentPolicy:
        pairs = v2.AutoAugment(policy)._policies
        expected = [tuple((name, p, level or 0) for name, p, level in pair) for pair in pairs]
        assert list(POLICIES[policy.value]) == expected


def test_erased_areas_are_distributed_as_torchvisions(v2):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    ours = T.Compose([T.RandomErasing()], seed=0)(np.ones((2000, 40, 40, 1), np.uint8))
    theirs = np.stack([v2.RandomErasing()(torch.ones(1, 40, 40)) for _ in range(2000)])
    shares = [
        np.percentile((x == 0).mean(axis=(1, 2, 3)), [40, 60, 75, 90]) for x in (ours, theirs)
    ]
    assert np.allclose(*shares, atol=0.03)


def test_the_table_states_only_what_is_tested():
    for column, tested in ((1, PILLOW), (2, TORCHVISION)):
        names = {type(step).__name__ for step in tested}
        assert set(stated(column)) - set(SPACES) == names
