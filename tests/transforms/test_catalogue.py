"""The tone, filter, damage, distortion and policy steps, against plain NumPy."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from gluonaug import transforms as T
from gluonaug.transforms import support
from gluonaug.transforms.cpu.kernels import distortions
from gluonaug.transforms.plan.draws import Draws

WHITES = {"uint8": 255, "uint16": 65535, "float32": 1, "float64": 1}
dtypes = st.sampled_from(list(WHITES))
shapes = st.tuples(st.integers(1, 40), st.integers(1, 70), st.sampled_from([1, 2, 3, 4, 9, 10]))


def noise(shape, dtype="uint8", seed=0):
    values = np.random.default_rng(seed).random(shape)
    return (values if WHITES[dtype] == 1 else values * (WHITES[dtype] + 1)).astype(dtype)


def seeded(*steps, **settings):
    return T.Compose(steps, seed=0, **settings)


def assert_rounds_to(result, exact, slack=0):
    if result.dtype.kind == "f":
        assert np.allclose(result, exact, rtol=0, atol=30 * np.finfo(result.dtype).eps)
    else:
        white = WHITES[result.dtype.name]
        assert np.abs(result - np.clip(exact, 0, white)).max() <= 0.5 + 2e-6 * white + slack


def windows(image, size, mode="reflect"):
    padded = np.pad(image.astype(float), [(size // 2,) * 2] * 2 + [(0, 0)], mode)
    return sliding_window_view(padded, (size, size), (0, 1))


@given(shapes, dtypes, st.floats(0.1, 5), st.floats(0, 1.5))
def test_gamma(shape, dtype, gamma, gain):
    image, white = noise(shape, dtype), WHITES[dtype]
    exact = gain * white * (image.astype(float) / white) ** gamma
    assert_rounds_to(T.AdjustGamma(gamma, gain)(image), exact)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gamma_at_the_ends(dtype):
    image = np.array([[-0.1, 0, 1e-30, 1, 1.5, np.nan]], dtype)
    assert np.allclose(T.AdjustGamma(2)(image), [[0, 0, 0, 1, 2.25, np.nan]], equal_nan=True)


@given(shapes, dtypes, st.integers(0, 8))
def test_solarize_posterize_and_invert(shape, dtype, bits):
    image, white = noise(shape, dtype), WHITES[dtype]
    assert np.array_equal(T.Invert()(image), white - image)
    expected = np.where(image >= white * bits / 8, white - image, image)
    assert np.array_equal(T.Solarize(bits / 8)(image), expected)
    step = (white + (white > 1)) / 2**bits
    assert np.array_equal(T.Posterize(bits)(image), image // step * step)


def test_every_8_bit_threshold_is_met_exactly():
    ramp = np.arange(256, dtype=np.uint8)[None]
    for level in range(256):
        expected = np.where(ramp >= level, 255 - ramp, ramp)
        assert np.array_equal(T.Solarize(level / 255)(ramp), expected)


def test_a_stated_white_is_honoured():
    image = np.array([[0, 1000, 3000, 4095]], np.uint16)
    for step, expected in {
        T.Invert(): [4095, 3095, 1095, 0],
        T.Solarize(): [0, 1000, 1095, 0],
        T.Posterize(1): [0, 0, 2048, 2048],
        T.AdjustGamma(1, 2): [0, 2000, 4095, 4095],
        T.AutoContrast(): [0, 1000, 3000, 4095],
        T.SaltAndPepper(1, 1): [4095] * 4,
    }.items():
        for dtype in ("uint16", "int32"):
            result = seeded(step, max_value=4095)(image.astype(dtype))
            assert result[0].tolist() == expected, step


@given(shapes, dtypes)
def test_auto_contrast(shape, dtype):
    image = (noise(shape, dtype) * 0.5).astype(dtype)
    low, high = image.min(axis=(0, 1)).astype(float), image.max(axis=(0, 1))
    stretched = (image - low) * WHITES[dtype] / np.where(high > low, high - low, 1)
    exact = np.where(high > low, stretched, image)
    assert (
        np.abs(T.AutoContrast()(image) - exact).max()
        <= 0.51 * (WHITES[dtype] > 1) + 1e-4 * WHITES[dtype]
    )


@given(shapes)
def test_equalize_is_pillows_in_every_channel(shape):
    image = noise(shape) // 3
    planes = [ImageOps.equalize(Image.fromarray(image[..., c])) for c in range(shape[2])]
    assert np.array_equal(T.Equalize()(image), np.stack(planes, axis=2))


def test_deep_images_keep_their_depth():
    image = noise((90, 90, 3), "uint16") // 16
    for step in (T.Equalize(), T.CLAHE(), T.AutoContrast(), T.AdjustGamma(0.5)):
        assert len(np.unique(step(image))) > 3000, step
    spread = np.percentile(T.Equalize()(image), [25, 50, 75]) / 65535
    twelve_bits = seeded(T.Equalize(), max_value=4095)(image)
    assert (twelve_bits.min(), twelve_bits.max()) == (0, 4095)
    assert np.allclose(spread, [0.25, 0.5, 0.75], atol=0.01)


@pytest.mark.parametrize("channels", [1, 3, 4, 9, 10])
def test_large_byte_images_scale_as_small_ones_do(channels):
    """They go through tables."""
    image = noise((331, 311, channels))
    for pipe in (seeded(T.AdjustBrightness(1.37)), seeded(T.RGBShift(0.3))):
        rows = [pipe(row[None], key=0)[0] for row in image]
        assert np.array_equal(pipe(image, key=0), rows)


def test_clahe_is_opencvs_on_the_luma():
    cv2, image = support.opencv(), noise((64, 80, 3)) // 8 + 100
    luma = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    expected = cv2.createCLAHE(3, (2, 4)).apply(luma)
    assert np.array_equal(T.CLAHE(3, (2, 4))(luma), expected)
    change = (expected.astype(int) - luma)[..., None]
    assert np.array_equal(T.CLAHE(3, (2, 4))(image), (image + change).clip(0, 255))


def test_channel_shuffle_takes_every_order_evenly():
    batch = np.broadcast_to(np.arange(3, dtype=np.uint8), (1200, 1, 50, 3))
    results = seeded(T.ChannelShuffle())(batch)
    counts = Counter(map(bytes, results[:, 0, 0]))
    assert len(counts) == 6 and min(counts.values()) > 160 and (results == results[:, :, :1]).all()


@pytest.mark.parametrize("shape", [(2, 3, 3), (20, 13, 4), (20, 13, 9), (3, 2, 130)])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_channel_shuffle_gives_the_order_that_it_drew(shape, dtype):
    image = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    result, record = seeded(T.ChannelShuffle()).record(image)
    assert np.array_equal(result, image[..., list(record.drawn[0]["ChannelShuffle"]["order"])])


def test_steps_by_chance_fire_that_often():
    results = seeded(T.RandomInvert(0.2))(np.zeros((2000, 1, 1, 1), np.uint8))
    assert (results == 255).mean() == pytest.approx(0.2, abs=0.03)


@given(shapes, dtypes, st.floats(0.05, 4))
def test_gaussian_blur(shape, dtype, sigma):
    image, radius = noise(shape, dtype), int(np.ceil(3 * sigma))
    bell = np.exp(-((np.arange(-radius, radius + 1) / sigma) ** 2) / 2)
    exact = windows(image, len(bell)) @ bell @ bell / bell.sum() ** 2
    # Bytes are blended in fixed point, where each tap of each pass is off by up to 1/512.
    slack = (len(bell) + 1) / 256 * (dtype == "uint8")
    assert_rounds_to(T.GaussianBlur(sigma=sigma)(image), exact, slack)


@given(shapes, dtypes, st.sampled_from([1, 3, 5, 7]))
def test_box_median_and_motion_blur(shape, dtype, size):
    image = noise(shape, dtype)
    around = windows(image, size)
    assert np.abs(T.BoxBlur(size)(image) - around.mean(axis=(3, 4))).max() <= (
        1 if WHITES[dtype] > 1 else 1e-6
    )
    assert np.array_equal(
        T.MedianBlur(size)(image), np.median(windows(image, size, "edge"), (3, 4))
    )
    assert_rounds_to(T.MotionBlur(size, 0)(image), around[..., size // 2, :].mean(axis=3))
    assert_rounds_to(T.MotionBlur(size, 90)(image), around[..., size // 2].mean(axis=3))


def test_motion_blur_is_centred_and_turns_counter_clockwise():
    dot = np.zeros((21, 21), np.float32)
    dot[10, 10] = 1
    trail = T.MotionBlur(9, 40)(dot)
    assert np.allclose(trail, trail[::-1, ::-1]) and trail[:10, 11:].sum() > 0.4


def test_blurring_does_not_bleed_hidden_colours():
    image = np.zeros((20, 20, 4), np.uint8)
    image[5:15, 5:15] = 255
    for step in (T.GaussianBlur(sigma=2), T.BoxBlur(5), T.MotionBlur(5), T.Downscale(0.3)):
        result = seeded(step, alpha=True)(image)
        assert (result[result[..., 3] > 0][:, :3] == 255).all()
        assert len(np.unique(result[..., 3])) > 2


def test_more_channels_than_opencv_takes():
    image = noise((9, 11, 600))
    for step in (T.BoxBlur(3), T.MedianBlur(3), T.CLAHE(), T.Equalize()):
        assert np.array_equal(step(image)[..., 599], step(image[..., 599]))


def test_a_fixed_strength_is_not_random():
    assert not T.GaussianBlur(sigma=1).is_random and T.GaussianBlur().is_random
    pipe = seeded(T.BoxBlur((3, 7)))
    drawn = (pipe.draw_ahead((9, 9, 3), "uint8").drawn[0]["BoxBlur"] for _ in range(60))
    assert {each["kernel_size"] for each in drawn} == {3, 5, 7}


def test_gaussian_noise_is_normal_and_independent():
    grey = np.full((300, 300, 3), 0.5, np.float32)
    first, second = (seeded(T.GaussianNoise(0.2))(grey, key=key).ravel() for key in (0, 1))
    z = (first - 0.5) / 0.2
    assert np.allclose(
        [z.mean(), z.std(), (z**3).mean(), (z**4).mean() / 3], [0, 1, 0, 1], atol=0.02
    )
    for other in (second, *(np.roll(z, lag) for lag in (1, 3, 4, 900, 1024))):
        assert abs(np.corrcoef(z, other)[0, 1]) < 0.01
    assert seeded(T.GaussianNoise(0.02))(np.full((99, 99), 250, np.uint8)).min() > 200


@pytest.mark.parametrize("amount", [0, 0.05, 0.6, 1])
def test_salt_and_pepper(amount):
    result = seeded(T.SaltAndPepper(amount, 0.75))(np.full((200, 300, 3), 9, np.uint8))
    assert (result == result[..., :1]).all()
    for half in (result[:100], result[:, 150:]):
        shares = [(half == value).mean() for value in (255, 0)]
        assert np.allclose(shares, [0.75 * amount, 0.25 * amount], atol=0.01 * bool(amount))


@pytest.mark.parametrize("before", [[], [T.ToTensor(), T.Normalize(0.5, 0.25)]])
def test_erasing_paints_exactly_the_drawn_box(before):
    image = noise((50, 70, 3))
    for key in range(10):
        result, record = seeded(*before, T.RandomErasing(1, value=7)).record(image, key=key)
        _, x, y, width, height = record.drawn[-1]["RandomErasing"].values()
        assert 0 <= x < x + width <= 70 and 0 <= y < y + height <= 50
        expected = T.Compose(before)(image)
        (expected.transpose(1, 2, 0) if before else expected)[y : y + height, x : x + width] = 7
        assert np.array_equal(result, expected)


def test_coarse_dropout_reaches_every_size_and_place():
    batch = np.ones((500, 10, 20, 1), np.uint8)
    holes = seeded(T.CoarseDropout(1, (0.2, 0.4)))(batch)[..., 0] == 0
    heights, widths = holes.any(axis=2).sum(axis=1), holes.any(axis=1).sum(axis=1)
    assert set(heights) == {2, 3, 4} and set(widths) == {4, 5, 6, 7, 8}
    assert np.array_equal(holes.sum(axis=(1, 2)), heights * widths) and holes.any(axis=0).all()
    specks = seeded(T.CoarseDropout((2, 4), 0.001))(np.ones((50, 300, 300, 1), np.uint8))
    assert set((specks == 0).sum(axis=(1, 2, 3))) == {2, 3, 4}


def test_random_fill_is_standard_normal_after_normalize():
    step = T.RandomErasing(1, (0.3, 0.3), (1, 1), value="random")
    result = seeded(T.ToTensor(), T.Normalize(0, 0.5), step)(np.zeros((200, 200, 3), np.uint8))
    assert np.allclose([result[result != 0].mean(), result[result != 0].std()], [0, 1], atol=0.03)


def test_grid_dropout_covers_the_square_of_its_ratio():
    results = seeded(T.GridDropout(0.4, 5))(np.ones((20, 50, 80, 1), np.uint8))
    assert np.allclose((results == 0).mean(axis=(1, 2, 3)), 0.16)


@given(st.integers(0, 2**52), st.integers(1, 12), st.floats(-0.3, 1))
def test_distortions_never_fold(seed, cells, k):
    for x, y in (
        distortions.elastic(90, 60, cells, 1.0, seed),
        distortions.grid(90, 60, cells, 0.99, seed),
        distortions.lens(90, 60, k),
    ):
        (a, b), (c, d) = np.gradient(x), np.gradient(y)
        assert (b * c - a * d > 0).all()


@pytest.mark.parametrize("step", [T.Elastic(0), T.GridDistortion(0), T.LensDistortion(0)], ids=repr)
def test_distortions_of_no_strength_change_nothing(step):
    assert np.array_equal(step(image := noise((37, 53, 3))), image)


@pytest.mark.parametrize("border", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("channels", [5, 20])
def test_many_channels_distort_as_each_alone(border, dtype, channels):
    image, step = noise((31, 45, channels), dtype), T.LensDistortion(0.7, border=border, fill=1)
    alone = np.stack([step(image[..., c]) for c in range(channels)], axis=2)
    assert np.abs(step(image).astype(float) - alone).max() <= (1e-5 if dtype == "float32" else 1)


@pytest.mark.parametrize(
    "step", [T.Elastic(1, 4), T.GridDistortion(0.6), T.LensDistortion((-0.3, 0.5))], ids=repr
)
def test_labels_follow_distortions(step):
    """Each pixel holds its own position, and so tells where it came from."""
    image = np.stack(np.mgrid[:120, :160][::-1] + 0.5, axis=2).astype(np.float32)
    points = np.random.default_rng(0).uniform(30, 90, (20, 2))
    for key in range(10):
        result = seeded(step)(
            T.Sample(image, mask=image[..., 0].astype(int), keypoints=points), key=key
        )
        x, y = (result.keypoints.T[:2, None] - 0.5).astype(np.float32)
        assert np.abs(support.opencv().remap(result.image, x, y, 1)[0] - points).max() < 0.1
        inner = np.s_[30:90, 30:130]
        assert np.abs(result.mask[inner] + 0.5 - result.image[inner][..., 0]).max() < 0.55


def test_labels_follow_policies():
    y, x = np.mgrid[:120, :160] + 0.5
    mask = (np.hypot(x - 80.5, y - 60.5) < 6).astype(np.uint8)
    sample = T.Sample(mask * 100, mask=mask, boxes=[[75, 55, 86, 66]], keypoints=[[80.5, 60.5]])
    moved = 0
    for key in range(60):
        result = seeded(T.RandAugment())(sample, key=key)
        point, box = result.keypoints[0, :2], result.boxes[0]
        # Solarizing what was stretched to white leaves nothing to find.
        for blob in filter(np.any, (result.mask > 0, result.image > result.image.max() * 0.9)):
            assert np.allclose(point, [x[blob].mean(), y[blob].mean()], atol=0.6)
        assert np.allclose((box[:2] + box[2:]) / 2, point, atol=0.01)
        moved += np.abs(point - (80.5, 60.5)).max() > 2
    assert moved > 15


def test_rand_augment_draws_its_operations_evenly():
    pipe = seeded(T.RandAugment())
    records = (pipe.draw_ahead((99, 99, 3), "uint8") for _ in range(1400))
    drawn = [each for record in records for each in record.drawn[0]["RandAugment"]["operations"]]
    counts = Counter(name for name, _ in drawn)
    assert len(counts) == 14 and min(counts.values()) > 150 and max(counts.values()) < 250
    assert {angle for name, angle in drawn if name == "Rotate"} == {-9, 9}


def test_aug_mix_blends_its_chains():
    image = noise((20, 30, 3))
    result, record = seeded(T.AugMix(chain_depth=1, mixture_width=1)).record(image, key=3)
    own, other = record.drawn[0]["AugMix"]["weights"]
    assert own + other == pytest.approx(1)
    chain = (result - own * image.astype(float)) / other
    assert -0.6 / other < chain.min() and chain.max() < 255 + 0.6 / other
    assert np.abs(chain - image).max() > 2


def test_aug_mix_refuses_labels_with_a_place():
    image = noise((8, 8, 3))
    with pytest.raises(T.TransformError, match=r"AugMix.*moves pixels"):
        T.AugMix()(T.Sample(image, boxes=[[1, 1, 4, 4]]))
    assert T.AugMix()(image, "cat")[1] == "cat"


@pytest.mark.parametrize("alpha", [1e-3, 0.3, 1, 5])
def test_shares_are_dirichlet(alpha):
    draws = Draws(1, 2)
    shares = np.array([draws.shares(alpha, 3) for _ in range(3000)])
    assert np.allclose(shares.sum(axis=1), 1) and np.allclose(shares.mean(axis=0), 1 / 3, atol=0.03)
    assert shares.var() == pytest.approx(2 / 9 / (3 * alpha + 1), rel=0.06)


@pytest.mark.parametrize(
    "step", [T.RandomSolarize(p=0), T.RandAugment(0), T.AutoAugment(), T.GaussianNoise()], ids=repr
)
def test_an_unknown_white_fails_whatever_is_drawn(step):
    with pytest.raises(T.TransformError, match="max_value"):
        step(np.full((4, 4, 3), 200, np.float32))
    with pytest.raises(T.TransformError, match="Normalize"):
        seeded(T.ToTensor(), T.Normalize(0.5, 0.5), step)(noise((4, 4, 3)))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: T.Solarize(128), "divide an 8-bit level by 255"),
        (lambda: T.GaussianNoise(25), "share of white"),
        (lambda: T.GaussianBlur(4), "odd.*use 5"),
        (lambda: T.BoxBlur((7, 3)), "swap"),
        (lambda: T.RandAugment(magnitude=31), "below num_magnitude_bins=31"),
        (lambda: T.AutoAugment("cifar"), "Did you mean 'cifar10'"),
        (lambda: T.LensDistortion(-0.5), "-0.3"),
        (lambda: T.JPEG(50)(np.zeros((1, 70_000), np.uint8)), "65500"),
        (lambda: T.RandomErasing(0, value=0.5)(noise((4, 4, 3))), "does not fit uint8"),
    ],
)
def test_mistakes_name_the_remedy(make, words):
    with pytest.raises(T.TransformError, match=words):
        make()
