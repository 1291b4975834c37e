"""Resizes against Pillow, and folded resamplings against the steps one by one."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from gluonaug import transforms as T

ROOT = Path(__file__).parents[2]
PHOTOS = sorted((ROOT / "samples" / "images").iterdir())
PHOTOS += sorted((ROOT.parent / "shared" / "data" / "photos").glob("*"))[::12]
sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))


def pillow(image, size, name):
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling[name.upper()]))


def noise(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def smooth(height=96, width=128):
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x / 14 + c) * np.cos(y / 17 - c) for c in range(3)]
    return (130 + 90 * np.stack(waves, -1)).astype(np.uint8)


def stripes(side=189):
    return np.tile(np.arange(side) % 2 * 255, (side, 1)).astype(np.uint8)


def passes(steps, image):
    return len({traced.fold for traced in T.Compose(steps, 0).record(image, key=0)[1].trace()})


@pytest.mark.parametrize("name", ["nearest", "bilinear", "box", "bicubic", "lanczos"])
def test_photos_match_pillow(name):
    for path in PHOTOS:
        image = np.asarray(Image.open(path).convert("RGB"))
        for size in [(224, 224), (97, 611)]:
            error = abs(
                T.Resize(size, interpolation=name)(image).astype(int) - pillow(image, size, name)
            )
            if name in ("bicubic", "lanczos"):
                assert (error <= 1).mean() >= 0.99
            else:
                assert error.max() <= (name != "nearest")
            assert error.mean() < 0.3


@given(
    sizes,
    sizes,
    st.sampled_from(["nearest", "bilinear", "box", "bicubic", "lanczos"]),
    st.integers(1, 7),
)
def test_float_channels_match_pillow(shape, size, name, channels):
    image = noise((*shape, channels), np.float32)
    expected = np.stack([pillow(image[..., c].copy(), size, name) for c in range(channels)], -1)
    np.testing.assert_allclose(T.Resize(size, interpolation=name)(image), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["bilinear", "box"])
@pytest.mark.parametrize("side", [3, 9, 19, 20, 21, 22, 23, 40, 150, 449, 1000])
def test_bytes_keep_flat_areas_and_their_precision_at_any_scale(name, side):
    resize = T.Resize((side, side), interpolation=name)
    levels = np.array([0, 1, 127, 128, 254, 255], np.uint8)
    assert (resize(np.tile(levels, (450, 460, 1))) == levels).all()
    image = noise((450, 460))
    error = resize(image) - pillow(image.astype(np.float32), (side, side), name)
    assert abs(error).max() < 0.75


@pytest.mark.parametrize("dtype", ["uint16", "int16", "int32", "float16", "float64"])
def test_other_dtypes(dtype):
    image = noise((40, 50))
    result = T.Resize((17, 23))(image.astype(dtype))
    assert result.dtype == dtype
    np.testing.assert_allclose(
        result, pillow(image.astype(np.float32), (17, 23), "bilinear"), atol=0.51
    )


def test_nan_stays_near_its_place():
    image = np.zeros((64, 64), np.float32)
    image[20, 20] = np.nan
    rows, columns = np.isnan(T.Resize(32)(image)).nonzero()
    assert set(rows) == set(columns) == {9, 10}


@given(
    sizes, st.sampled_from(["bilinear", "bicubic", "lanczos", 0, 1, 2, 3, 4]), st.integers(0, 99)
)
def test_moves_around_a_resize_fold_exactly(size, interpolation, key):
    steps = [
        T.RandomCrop((50, 41)),
        T.Resize(size, interpolation=interpolation),
        T.RandomFlipLeftRight(),
        T.RandomCrop(size, pad=5, pad_value=(1, 2, 3)),
        T.RandomRoll(),
        T.RandomFlipTopBottom(),
    ]
    image = noise((60, 70, 3))
    folded, stepwise = (T.Compose(steps, 0, fuse=fuse)(image, key=key) for fuse in (True, False))
    np.testing.assert_array_equal(folded, stepwise)
    assert passes(steps, image) == 1
    steps += [T.ToTensor(), T.Normalize((0.4, 0.5, 0.6), 0.25)]
    folded, stepwise = (T.Compose(steps, 0, fuse=fuse)(image, key=key) for fuse in (True, False))
    np.testing.assert_allclose(folded, stepwise, atol=0.51 / 255 / 0.25)
    assert passes(steps, image) == 1


FOLDED = [
    [T.Resize((100, 80)), T.Crop(10, 7, 60, 50), T.Resize(32)],
    [T.Resize(200), T.Rotate(20, fill=9)],
    [
        T.Letterbox(200, fill=114),
        T.FlipLeftRight(),
        T.RandomAffine(25, 0.1, (0.8, 1.3), 8, fill=(0, 50, 250)),
    ],
    [T.Letterbox(200, fill=114), T.RandomAffine(25, scale=0.3)],
    [T.Rotate(30, fill=200), T.Rotate(-30, fill=10)],
    [T.Rotate(30), T.RandomPerspective(p=1, fill=255)],
    [T.Rotate(10, border="reflect"), T.Resize((150, 130))],
    [T.Rotate(10, expand=True), T.Resize(50)],
]


@pytest.mark.parametrize("steps", FOLDED, ids=str)
def test_resamplings_become_one_and_keep_geometry_and_fill(steps):
    assert passes(steps, smooth()) == 1
    for key in range(4):
        folded, stepwise = (
            T.Compose(steps, 0, fuse=fuse)(smooth(), key=key) for fuse in (True, False)
        )
        error = abs(folded.astype(int) - stepwise)
        assert error.mean() < 1.5
        assert np.median(error) <= 1
        assert (error > 40).mean() < 0.01


@pytest.mark.parametrize("before", [[], [T.Resize(128)], [T.Rotate(0.001)]], ids=str)
def test_what_a_crop_removed_never_comes_back(before):
    image = np.full((64, 64), 255, np.uint8)
    image[14:50, 14:50] = 0
    side = 64 if before == [T.Resize(128)] else 32
    assert not T.Compose([*before, T.CenterCrop(side), T.Rotate(45)])(image).any()
    assert not T.Compose([*before, T.CenterCrop(side), T.Resize(100)])(image).any()


@pytest.mark.parametrize(
    "steps",
    [
        [T.Resize(63)],
        [T.Rotate(3), T.Resize(63)],
        [T.RandomAffine(scale=0.6), T.RandomAffine(scale=0.55)],
        [T.Resize(63), T.Resize(189)],
        [T.Resize(63), T.RandomAffine(scale=3.0)],
        [T.RandomAffine(scale=1 / 3), T.RandomAffine(scale=3.0)],
    ],
    ids=str,
)
def test_shrinking_is_antialiased_and_its_loss_stays(steps):
    assert T.CenterCrop(30)(T.Compose(steps)(stripes())).std() < 16


@pytest.mark.parametrize("key", [63, *range(0, 200, 8)])
def test_folded_perspectives_keep_their_contrast(key):
    board = ((np.indices((240, 300)) // 24).sum(0) % 2 * 255).astype(np.uint8)
    steps = [T.RandomPerspective(0.9, p=1)] * 2
    folded, apart = (T.Compose(steps, seed=0, fuse=fuse)(board, key=key) for fuse in (True, False))
    inside = T.Compose(steps, seed=0)(T.Sample(board, np.ones_like(board)), key=key).mask > 0
    assert folded[inside].std() > 0.9 * apart[inside].std()


class Sheared(T.Transform, register=False):
    """Every fifteenth row lands exactly between two pixels."""

    def plan(self, frame, drawn):
        matrix = (1, -1 / 15, 0, 0, 1, 0, 0, 0, 1)
        return T.Warp(*frame.size, matrix, "nearest", "constant", frame.pixel(0))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_nearest_warps_break_ties_alike_on_any_number_of_threads(dtype):
    image = noise((600, 800, 3)).astype(dtype)
    rows, columns = np.mgrid[:600, :800]
    shown = (30 * columns + 14 - 2 * rows) // 30
    expected = np.where(shown[..., None] >= 0, image[rows, shown], 0)
    for threads in (1, 2):
        assert (T.Compose([Sheared()], threads=threads)([image] * 6) == expected).all()


def test_checkerboard_shrinks_to_flat_grey():
    board = (np.indices((63, 63)).sum(0) % 2 * 255).astype(np.uint8)
    assert np.ptp(T.Resize(9)(board)) <= 2


def test_enlarged_white_keeps_its_corners():
    white = np.full((20, 20, 3), 255, np.uint8)
    assert T.Compose([T.Resize(80), T.Rotate(0)])(white).min() == 255


@pytest.mark.parametrize(
    "step", [T.Resize(9), T.Resize(50, interpolation="bicubic"), T.Rotate(20)], ids=str
)
def test_alpha_leaves_no_dark_rim(step):
    image = np.zeros((32, 32, 4), np.uint8)
    image[9:22, 9:22] = 255
    result = T.Compose([step], alpha=True)(image)
    assert result[result[..., 3] > 0][:, :3].min() >= 254
    assert ((result[..., 3] > 0) & (result[..., 3] < 255)).any()


@pytest.mark.parametrize("channels", [2, 5, 9])
def test_warps_treat_every_channel_alike(channels):
    image = noise((30, 40, channels))
    step = T.Rotate(17, fill=tuple(range(channels)))
    planes = [step.replace(fill=c)(image[..., c]) for c in range(channels)]
    assert abs(step(image).astype(int) - np.stack(planes, -1)).max() <= 1


class Mapped(T.Transform, register=False):
    matrix: tuple[float, ...]
    border: str

    def plan(self, frame, drawn):
        return T.Warp(53, 21, self.matrix, "bilinear", self.border, frame.pixel(7), antialias=False)


@given(
    sizes,
    st.sampled_from([1, 2, 3, 4, 19]),
    st.sampled_from(["uint8", "float32", "float64"]),
    st.sampled_from(["constant", "edge", "reflect", "wrap"]),
    st.integers(0, 999),
)
def test_bilinear_warps_match_numpy(shape, channels, dtype, border, seed):
    rng, reach = np.random.default_rng(seed), 150
    matrix = np.eye(3) + rng.uniform(-1, 1, (3, 3)) * [
        [0.4, 0.4, 9],
        [0.4, 0.4, 9],
        [0.002, 0.002, 0],
    ]
    image = noise((shape[0], shape[1] + 2, channels), dtype)[:: rng.choice([1, -1]), 1:-1]
    options = {"constant_values": 7} if border == "constant" else {}
    padded = np.pad(image.astype(float), [(reach, reach)] * 2 + [(0, 0)], border, **options)
    rows, columns = np.mgrid[:21, :53] + 0.5
    x, y, depth = np.tensordot(matrix, [columns, rows, np.ones_like(rows)], 1)
    x, y = x / depth - 0.5 + reach, y / depth - 0.5 + reach
    expected = sum(
        padded[j, i] * ((1 - abs(x - i)) * (1 - abs(y - j)))[..., None]
        for j in (y.astype(int), y.astype(int) + 1)
        for i in (x.astype(int), x.astype(int) + 1)
    )
    result = Mapped(matrix.ravel(), border)(image)
    tolerance = {"uint8": 0.51, "float32": 0.01, "float64": 1e-9}[dtype]
    np.testing.assert_allclose(result, expected, atol=tolerance)


@pytest.mark.parametrize("border", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("value", [0, 1e30, -1e300, np.inf, np.nan])
def test_no_matrix_makes_a_warp_read_outside(border, value):
    surrounded = np.full((90, 90, 3), 255, np.uint8)
    surrounded[40:50, 30:60] = 0
    assert (
        Mapped((value, 1, 0, 0, value, value, 0, 0, value), border)(surrounded[40:50, 30:60]).max()
        <= 7
    )


def test_a_repeated_edge_is_not_taken_from_a_filtered_source():
    image = np.zeros((120, 120), np.uint8)
    image[0] = 255
    steps = [T.Rotate(30, border="edge"), T.Resize(30)]
    np.testing.assert_array_equal(T.Compose(steps)(image), T.Compose(steps, fuse=False)(image))
