"""The colour kernel against plain arithmetic, in floats and in fixed point."""

import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gluonaug import transforms as T

LUMA = np.array([0.299, 0.587, 0.114])
FACTORS = st.floats(0, 2) | st.floats(0, 300)
PROGRAMS = st.lists(
    st.builds(T.AdjustBrightness, FACTORS)
    | st.builds(T.AdjustSaturation, FACTORS)
    | st.builds(T.AdjustHue, st.floats(-1, 1)),
    min_size=1,
    max_size=6,
)


def colours(height=9, width=70):
    """Noise, with the corners of the colour cube and some greys."""
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    image[0], image[1] = image[0] // 128 * 255, image[1, :, :1]
    return image


def turned(values, turns):
    def turn(pixel):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
        return colorsys.hsv_to_rgb((hue + turns) % 1, saturation, value)

    return np.reshape([turn(pixel) for pixel in values.reshape(-1, 3).tolist()], values.shape)


def by_arithmetic(steps, image):
    values = image.astype(float)
    for step in steps:
        if isinstance(step, T.AdjustHue):
            values = turned(values, step.factor)
        else:
            base = (values @ LUMA)[..., None] if isinstance(step, T.AdjustSaturation) else 0
            values = (base + (values - base) * step.factor).clip(0, 255)
    return values


@pytest.mark.parametrize("turns", [*(np.arange(-12, 13) / 12).tolist(), 0.01, -0.2, 0.45])
def test_hue_turns_as_in_colorsys(turns):
    image = colours() / 255
    assert_allclose(T.AdjustHue(turns)(image), turned(image, turns), atol=1e-12)


@given(PROGRAMS, st.sampled_from([5, 16, 70]))
def test_bytes_reach_a_tensor_within_a_level(steps, width):
    """However strong the steps are: those that fixed point cannot follow run in floats."""
    image = colours(width=width)
    tensor = T.Compose([*steps, T.ToTensor()])(image).transpose(1, 2, 0)
    in_floats = T.Compose([*steps, T.ToFloat()])(image)
    assert abs(tensor - in_floats).max() * 255 < 1
    if np.prod([3 * max(step.factor, 1) for step in steps]) < 1e4:  # Else float32 is off too.
        assert abs(tensor * 255 - by_arithmetic(steps, image)).max() < 1


def test_usual_jitter_reaches_a_tensor_within_a_fifth_of_a_level():
    steps = [T.AdjustSaturation(1.4), T.AdjustHue(0.07), T.AdjustBrightness(1.3)]
    tensor = T.Compose([*steps, T.ToTensor()])(colours()).transpose(1, 2, 0)
    errors = tensor * 255 - by_arithmetic(steps, colours())
    assert abs(errors).max() < 0.2
    assert abs(errors.mean()) < 0.03


def test_a_strong_draw_changes_no_other_image_of_its_batch():
    steps = [T.RandomSaturation((0, 9.5)), T.RandomBrightness((0, 9.5)), T.ToTensor()]
    pipe, image = T.Compose(steps, seed=0), colours()
    batch = pipe(np.stack([image] * 40), key=range(40))
    assert_array_equal(batch, [pipe(image, key=key) for key in range(40)])


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 9])
@pytest.mark.parametrize("width", [1, 15, 16, 600])
def test_layout_and_type_change_exactly(channels, width):
    image = np.random.default_rng(0).integers(0, 256, (3, width, channels), np.uint8)
    planes = image.transpose(2, 0, 1)
    assert_array_equal(T.ChannelsFirst()(image), planes)
    assert_array_equal(T.ToTensor()(image), planes * np.float32(1 / 255))
    assert_array_equal(T.Cast()(image), image)
    assert_array_equal(T.ToFloat()(image / np.float32(255)), image / np.float32(255))
    flipped = T.FlipTopBottom()(planes.copy(), layout="CHW")
    assert_array_equal(flipped, planes[:, ::-1])
