"""Folded moves = step by step = plain NumPy, on random chains, shapes, strides and dtypes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonaug import transforms as T
from gluonaug.transforms import functional as F

DTYPES = ["uint8", "bool", "int16", "float16", "float32", "int64", "uint64", "complex128"]
PAD_MODES = {"constant": "constant", "edge": "edge", "reflect": "reflect", "wrap": "wrap"}


@st.composite
def images(draw, dtypes=DTYPES, longest=70):
    shape = [draw(st.integers(1, longest)) for _ in range(2)] + [
        draw(st.sampled_from([1, 3, 4, 5]))
    ]
    numbers = np.random.default_rng(draw(st.integers(0, 9))).integers(0, 2**62, shape)
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    image = (numbers % (2 if dtype.kind == "b" else 256 if dtype.itemsize < 8 else 2**62)).astype(
        dtype
    )
    image = draw(
        st.sampled_from(
            [
                image,
                np.asfortranarray(image),
                image[::-1].copy()[::-1],
                np.repeat(image, 2, 1)[:, ::2],
                np.pad(image, ((1, 2), (3, 1), (0, 0)))[1:-2, 3:-1],
            ]
        )
    )
    image.flags.writeable = False
    return image


def next_move(draw, image):
    """A step that fits the image, and NumPy's result for it."""
    height, width, _ = image.shape
    kind = draw(st.sampled_from(["crop", "roll", "turn", "mirror", "upend", "swap", "pad"]))
    if kind == "crop":
        x, y = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
        w, h = (
            width - x - draw(st.integers(0, width - x - 1)),
            height - y - draw(st.integers(0, height - y - 1)),
        )
        return T.Crop(x, y, w, h), image[y : y + h, x : x + w]
    if kind == "roll":
        shift = draw(st.tuples(st.integers(-200, 200), st.integers(-200, 200)))
        axis = draw(st.sampled_from([(0, 1), (1, 0), (-3, 2)]))
        return T.Roll(shift, axis), np.roll(image, shift, axis)
    if kind == "turn":
        k, axes = draw(st.integers(-5, 5)), draw(st.sampled_from([(0, 1), (1, 0), (-3, -2)]))
        return T.Rot90(k, axes), np.rot90(image, k, axes)
    if kind == "pad":
        pad, border = (
            draw(st.tuples(*[st.integers(0, 20)] * 4)),
            draw(st.sampled_from(list(PAD_MODES))),
        )
        fill = draw(st.integers(0, 1))
        options = {"constant_values": fill} if border == "constant" else {}
        return T.Pad(pad, fill, border), np.pad(
            image, (pad[:2], pad[2:], (0, 0)), border, **options
        )
    return {
        "mirror": (T.FlipLeftRight(), image[:, ::-1]),
        "upend": (T.FlipTopBottom(), image[::-1]),
        "swap": (T.Transpose(), image.swapaxes(0, 1)),
    }[kind]


@settings(max_examples=300)
@given(images(), st.data())
def test_chains_equal_numpy(image, data):
    steps, expected = [], image
    for _ in range(data.draw(st.integers(0, 6))):
        step, expected = next_move(data.draw, expected)
        steps.append(step)
    for fuse in (True, False):
        pipe = T.Compose(steps, fuse=fuse)
        result = pipe(image)
        assert result.dtype == image.dtype
        assert result.flags.c_contiguous and result.flags.writeable
        assert not np.shares_memory(result, image)
        np.testing.assert_array_equal(result, expected)
        np.testing.assert_array_equal(pipe(np.stack([image] * 9)), [expected] * 9)


@given(images(["uint8"], longest=200), st.data())
def test_moves_fold_with_conversion(image, data):
    steps, expected = [], image
    for _ in range(data.draw(st.integers(1, 4))):
        step, expected = next_move(data.draw, expected)
        steps.append(step)
    result = T.Compose([*steps, T.ToTensor(), T.FlipLeftRight()])(image)
    np.testing.assert_allclose(result, expected[:, ::-1].transpose(2, 0, 1) / 255, atol=1e-6)


def test_fill_added_after_normalize_is_not_normalised():
    pipe = T.Compose([T.Pad(1, 255), T.ToTensor(), T.Normalize(0.5, 0.25), T.Pad(1, 7)])
    row = pipe(np.zeros((1, 1, 1), np.uint8))[0, 2]
    np.testing.assert_allclose(row, [7, 2, -2, 2, 7], atol=1e-6)


def test_turn_and_roll_through_the_channel_axis():
    image = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_array_equal(T.Rot90(1, (0, 2))(image), np.rot90(image, 1, (0, 2)))
    np.testing.assert_array_equal(T.Roll(5, None)(image[None])[0], np.roll(image, 5))


def test_enormous_arguments_stay_inside_the_image():
    image = np.arange(12, dtype=np.uint8).reshape(3, 4)
    np.testing.assert_array_equal(
        T.Roll((10**30, -(10**30)))(image), np.roll(image, (1, 0), (0, 1))
    )
    np.testing.assert_array_equal(T.Rot90(10**30 + 1)(image), np.rot90(image))
    with pytest.raises(T.TransformError, match="inside the 4×3 image"):
        T.Crop(3, 0, 2, 1)(image)


class Reaching(T.Transform, register=False):
    """States a move that breaks its promise to stay inside the image."""

    x: int
    step: int
    resize: bool

    def plan(self, frame, drawn):
        move = T.Move(20, 20, self.x, self.x, step_x=self.step, step_y=self.step)
        return [move, T.Resample(7, 7, "lanczos")] if self.resize else move


@given(
    st.integers(-(10**6), 10**6) | st.integers(-30, 30),
    st.sampled_from([1, -1, 1000]),
    st.booleans(),
)
def test_no_plan_makes_a_kernel_read_outside(x, step, resize):
    surrounded = np.full((90, 90, 3), 255, np.uint8)
    surrounded[40:50, 40:50] = 0
    assert not Reaching(x, step, resize)(surrounded[40:50, 40:50]).any()


@given(st.data())
def test_gradients_of_the_operators_are_adjoints(data):
    shape = tuple(data.draw(st.lists(st.integers(1, 5), min_size=3, max_size=4)))
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape)
    inner = tuple(data.draw(st.integers(1, side)) for side in shape)
    axes = data.draw(st.permutations(range(len(shape))))[:2]
    k = data.draw(st.integers(-6, 6))
    window = (shape[-2] - inner[-2], shape[-3] - inner[-3], inner[-2], inner[-3])
    for result, backward in [
        (F.crop(x, *window), lambda g: F.crop_backward(g, shape, *window)),
        (F.random_crop(x, inner, k), lambda g: F.random_crop_backward(g, shape, k)),
        (F.roll(x, (k, 2), axes), lambda g: F.roll_backward(g, (k, 2), axes)),
        (F.roll(x, k), lambda g: F.roll_backward(g, k)),
        (F.rot90(x, k, axes), lambda g: F.rot90_backward(g, k, axes)),
    ]:
        grad = rng.normal(size=result.shape)
        assert result.flags.c_contiguous and not np.shares_memory(result, x)
        assert np.vdot(result, grad) == pytest.approx(np.vdot(x, backward(grad)))


def test_random_crop_reaches_every_offset_on_every_axis():
    data = np.arange(27, dtype=np.int8).reshape(3, 3, 3)
    crops = [F.random_crop(data, (2, 2, 2), seed) for seed in range(100)]
    assert {crop[0, 0, 0] for crop in crops} == set(data[:2, :2, :2].ravel())
    assert crops[0].dtype == np.int8


@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 4), [[2, 2, 2]], 2, (2, -1, 2), (2, 1.5, 2)])
def test_random_crop_refuses_a_shape_that_does_not_fit(shape):
    with pytest.raises(T.TransformError):
        F.random_crop(np.zeros((3, 3, 3)), shape, 0)


@pytest.mark.parametrize("width", [640, 641])
def test_to_tensor_of_a_large_image(width):
    image = np.random.default_rng(0).integers(0, 256, (700, width, 3), np.uint8)
    np.testing.assert_allclose(T.ToTensor()(image), image.transpose(2, 0, 1) / 255, atol=1e-6)
