"""Warps, dense maps and blurs against plain NumPy in float64, and against OpenCV."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import transforms as T
from gluonaug.transforms.cpu.kernels.warp import displace

BORDERS = ["constant", "edge", "reflect", "wrap"]
MARGIN = 12
TOLERANCES = {"uint8": 0.55, "uint16": 0.51, "float32": 2e-4, "float64": 1e-10}


def noise(shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def cubic(distance, a=-0.75):
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


KERNELS = {
    "nearest": lambda offset: (offset >= -0.5) & (offset < 0.5),
    "bilinear": lambda offset: np.maximum(1 - abs(offset), 0),
    "bicubic": lambda offset: cubic(abs(offset)),
}


def reference(image, x, y, method, border, fill):
    extra = {"constant_values": fill} if border == "constant" else {}
    padded = np.pad(image.astype(float), [(MARGIN, MARGIN)] * 2 + [(0, 0)], border, **extra)
    across, down = (
        KERNELS[method](at[..., None] + MARGIN - np.arange(length))
        for at, length in ((x, padded.shape[1]), (y, padded.shape[0]))
    )
    return np.einsum("ijy,ijx,yxc->ijc", down, across, padded, optimize=True)


@given(
    st.tuples(st.integers(1, 24), st.integers(1, 50), st.sampled_from([1, 3, 4, 2, 19])),
    st.sampled_from(["uint8", "float32"]),
    st.sampled_from(list(KERNELS)),
    st.sampled_from(BORDERS),
    st.sampled_from([0.4, 2, 9]),
)
def test_dense_maps_match_numpy(shape, dtype, method, border, reach):
    check_dense_map(shape, dtype, method, border, reach)


@pytest.mark.parametrize("dtype", ["uint16", "float64"])
@pytest.mark.parametrize("method", KERNELS)
def test_deep_images_keep_their_precision(dtype, method):
    check_dense_map((20, 53, 3), dtype, method, "reflect", 2)


def check_dense_map(shape, dtype, method, border, reach):
    image, out = noise(shape, dtype), np.empty(shape, dtype)
    shifts = np.random.default_rng(1).uniform(-reach, reach, (2, *shape[:2]))
    y, x = np.round((np.indices(shape[:2]) + shifts) * 64) / 64
    fill = np.full(shape[2], 77, dtype)
    displace(image[None], out[None], np.empty((1, 0)), lambda *_: (x, y), method, border, fill)
    expected = reference(image, x, y, method, border, 77)
    if image.dtype.kind == "u":
        expected = expected.clip(0, np.iinfo(dtype).max)
    assert abs(out - expected).max() <= TOLERANCES[dtype]


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
def test_rotation_matches_opencv(method):
    cv2 = pytest.importorskip("cv2")
    image = cv2.GaussianBlur(noise((90, 120, 3)), (0, 0), 1.5)
    matrix = cv2.getRotationMatrix2D((59.5, 44.5), 20, 1)
    flags = cv2.INTER_CUBIC if method == "bicubic" else cv2.INTER_LINEAR
    theirs = cv2.warpAffine(image, matrix, (120, 90), None, flags, cv2.BORDER_REFLECT_101)
    ours = T.Rotate(20, interpolation=method, border="reflect")(image)
    assert abs(ours.astype(int) - theirs).max() <= 1


@pytest.mark.parametrize("method", ["bilinear", "bicubic"])
def test_rows_that_lie_gigabytes_apart(method):
    volume = np.zeros((1400,) * 3, "u1")  # The system hands out only the pages that are touched.
    volume[:, 700] = noise((1400, 1400))
    step = T.Rotate(20, interpolation=method)
    assert np.array_equal(step(volume[:, 700]), step(volume[:, 700].copy()))


@pytest.mark.parametrize(
    "step",
    [
        T.Rotate(13, border="edge"),
        T.Rotate(13, interpolation="bicubic", border="edge"),
        T.GaussianBlur(sigma=7.5),
        T.BoxBlur(9),
        T.MotionBlur(47, 30),
    ],
    ids=repr,
)
def test_every_flat_level_stays(step):
    images = np.broadcast_to(np.arange(256, dtype="u1")[:, None, None, None], (256, 9, 40, 3))
    assert np.array_equal(step(images), images)


def test_a_warp_of_your_own_names_its_methods():
    class Shift(T.Transform):
        def plan(self, frame, drawn):
            return T.Warp(*frame.size, (1, 0, 0.5, 0, 1, 0, 0, 0, 1), "lanczos", "edge", None)

    with pytest.raises(T.TransformError, match="nearest, bilinear or bicubic, and not 'lanczos'"):
        Shift()(noise((8, 8, 3)))


@given(
    st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 5)),
    st.sampled_from(["uint8", "float32"]),
    st.sampled_from([1, 3, 9, 11, 13, 25, 61]),
)
def test_box_blur_matches_numpy(shape, dtype, size):
    image, radius = noise(shape, dtype), size // 2
    padded = np.pad(image.astype(float), [(radius, radius)] * 2 + [(0, 0)], "reflect")
    sums = np.pad(padded.cumsum(0).cumsum(1), [(1, 0), (1, 0), (0, 0)])
    squares = sums[size:, size:] - sums[size:, :-size] - sums[:-size, size:] + sums[:-size, :-size]
    blurred = T.BoxBlur(size)(image, layout="HWC")
    assert abs(blurred - squares / size**2).max() <= TOLERANCES[dtype]


@pytest.mark.parametrize("size", [5, 21])
def test_a_nan_spoils_only_its_own_box(size):
    image = noise((70, 80), np.float32)
    image[30, 40] = np.nan
    assert np.isnan(T.BoxBlur(size)(image)).sum() == size * size


def test_colour_in_padding_is_that_of_each_pixel_alone():
    image = np.pad(noise((30, 100, 3)), [(40, 40), (9, 9), (0, 0)], constant_values=114)
    image[17, 60] = 9  # One odd pixel, in a stretch that otherwise repeats the one before.
    steps = T.Compose([T.AdjustHue(0.2), T.AdjustBrightness(1.3)])
    order = np.random.default_rng(0).permutation(110 * 118)
    shuffled = steps(image.reshape(-1, 1, 3)[order])
    assert np.array_equal(steps(image).reshape(-1, 1, 3)[order], shuffled)


@pytest.mark.parametrize("between", [[], [T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)]])
def test_a_flip_after_a_warp_gives_the_mirror_image_in_any_batch(between):
    images = np.stack([np.add.outer(np.arange(40), np.arange(56) * 3)[..., None] + [0, 9, 40]] * 20)
    images, keys = images.astype(np.uint8), range(20)
    head = [T.Letterbox(64, fill=114), T.RandomAffine(10, 0.1, (1.0, 1.2), fill=114), *between]
    plain = T.Compose(head, seed=0)(images, key=keys).astype(int)
    steps = T.Compose([*head, T.RandomFlipLeftRight()], seed=0)
    results, records = steps.record(images, key=keys)
    for key, (result, record) in enumerate(zip(results, records, strict=True)):
        is_flipped = any(record.drawn[-1]["RandomFlipLeftRight"].values())
        # The jitter can stretch the warp's one level.
        assert abs(result - plain[key, :, :: -1 if is_flipped else 1]).max() <= 1 + 2 * len(between)
        assert np.array_equal(result, steps(images[key], key=key))


def test_views_flip_a_shared_warp_each_for_itself():
    flips = T.Views([T.RandomFlipLeftRight()], copies=8)
    views = T.Compose([T.Rotate(10), flips], seed=0)(image := noise((30, 40, 3)))
    turned = T.Rotate(10)(image)
    assert {view.tobytes() for view in views} == {turned.tobytes(), turned[:, ::-1].tobytes()}
