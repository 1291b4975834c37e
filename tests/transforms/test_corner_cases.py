"""Gluon's rarer forms of argument, the look-ahead, and unusual inputs."""

import numpy as np
import pytest

from gluonaug import transforms as T


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("count", [1, 3, 20])
def test_rotate_takes_one_angle_for_each_image(count):
    batch, angles = noise(count, 12, 17, 3), np.linspace(-80, 100, count)
    expected = [T.Rotate(a, zoom_out=True)(image) for a, image in zip(angles, batch, strict=True)]
    step = T.Rotate(angles, zoom_out=True)
    for pipe in (step, T.Compose([T.RandomApply(step, 1)], same_on_batch=True)):
        for data in (batch, batch, list(batch)):
            np.testing.assert_array_equal(pipe(data), expected)
    record = T.Record.from_json(step.record(batch)[1][-1].to_json())
    np.testing.assert_array_equal(record.replay(batch[-1]), expected[-1])
    with pytest.raises(T.TransformError, match="one for each image, but the call has 21"):
        step(noise(21, 12, 17, 3))


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (T.RandomCrop(8, (4,)), T.RandomCrop(8, 4)),
        (T.RandomCrop(8, [[1, 2]]), T.RandomCrop(8, (1, 2, 1, 2))),
        (T.RandomCrop(8, ((1, 2), (3, 4), (0, 0))), T.RandomCrop(8, (1, 2, 3, 4))),
        (T.RandomCrop(8, ((0, 0), (1, 2), (3, 4), (0, 0))), T.RandomCrop(8, (1, 2, 3, 4))),
        (T.Resize(8, interpolation=5), T.Resize(8, interpolation=1)),
        (T.RandomRot90(1), T.Rot90()),
        (T.ScaleJitter(scale=2), T.Resize((34, 24))),
        (T.RandomResizedCrop(8, 0, 1), T.RandomResizedCrop(8, (0, 1), (1, 1))),
        (T.from_spec({"PadToMultiple": {"Width": 5, "Height": 7}}), T.PadToMultiple((5, 7))),
    ],
    ids=str,
)
def test_other_forms_of_an_argument(given, meant):
    results = (T.Compose([step], 0)(noise(12, 17, 3), key=1) for step in (given, meant))
    np.testing.assert_array_equal(*results)


def test_arguments_may_be_tensors():
    torch = pytest.importorskip("torch")
    assert T.Normalize(torch.tensor([1, 2]), torch.tensor(2)) == T.Normalize((1, 2), 2)
    with pytest.raises(T.TransformError, match="float8"):
        T.Rot90()(torch.zeros(3, 4, 4, dtype=torch.float8_e5m2), layout="CHW")
    with pytest.raises(T.TransformError, match="never guessed"):
        T.Rot90()([noise(4, 4, 3), torch.zeros(3, 4, 4)])


def nested(depth, wrap):
    step = T.Rot90()
    for _ in range(depth):
        step = wrap(step)
    return step


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.RandomRotation((20, 20)), "use Rotate"),
        (lambda: T.Rotate((1, 2), expand=True), "one angle"),
        (lambda: T.Resize(8, interpolation=True), "should be 'nearest'"),
        (lambda: T.Normalize(np.ones((3, 1, 1))), "should be a number"),
        (lambda: T.ScaleJitter(scale=(1, 1e30)), "at most"),
        (lambda: T.from_spec({"Resize": {"self": 3}}), "no argument 'self'"),
        (lambda: nested(101, T.RandomApply), "more than 100 deep"),
        (lambda: T.GaussianNoise()(np.ones((2, 2), bool)), "GaussianNoise.*bool"),
        (lambda: T.Cast()(np.ones((2, 2), complex)), "complex128"),
        (lambda: T.ToTensor()(np.ones((2, 2), complex)), "ToTensor"),
        (lambda: T.Normalize(2)(np.ones((2, 2), complex)), "Normalize"),
        (lambda: T.Pad(1, 1e10)(np.ones((2, 2), np.float16)), "too large for float16"),
        (lambda: T.Rot90()(noise(0, 2, 2, 3), out=noise(1, 2, 2, 3)), "`out` is"),
        (
            lambda: T.Compose([T.RandomApply(T.Resize(3), 1e-9)], alpha=True)(
                np.ones((2, 2, 4), np.int32)
            ),
            "Resize.*max_value",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(T.TransformError, match=message):
        call()


def test_a_function_that_needs_the_extras_gets_them_as_in_gluon():
    image = noise(4, 6, 3)
    steps = [lambda x, label: (x, label + 1, "new"), T.Rot90(), lambda x, *rest: (x, *rest)]
    result, *extras = T.Compose(steps)(image, 7)
    assert extras == [8, "new"] and np.array_equal(result, np.rot90(image))
    for arguments in ([image], [[image, image], 7]):
        with pytest.raises(T.TransformError, match="takes more than an image"):
            T.Compose(steps)(*arguments)
    with pytest.raises(T.TransformError, match="returns more than an image"):
        T.Compose([lambda x: (x, 1)])([image, image])


def test_images_with_and_without_a_channel_axis():
    grey = noise(5, 6)
    assert T.Compose([T.ToTensor(), lambda x: x[0]])(noise(5, 6, 3)).shape == (5, 6)
    assert T.Normalize(2, 3)([grey, noise(3, 5, 6)])[1].shape == (3, 5, 6)
    assert [v.shape for v in T.FiveCrop(2)([grey, grey[..., None]])] == [(5, 2, 2), (5, 2, 2, 1)]


class Retrying(T.Transform, register=False):
    def draw(self, frame, draws):
        while (share := draws.unit()) < 0.5:
            pass
        return {"width": int(share * frame.width)}

    def plan(self, frame, drawn):
        return T.Move(drawn["width"], frame.height)


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomRot90((0, 6))],
        [T.RandomRotation((0, 30), rotate_with_proba=0.1, expand=True)],
        [T.SomeOf([T.Rot90(), T.Gray(), T.Rot90(), T.Gray()], 2)],
        [T.ScaleJitter(), T.ScaleJitter(), T.RandomApply(T.Cast()), T.Resize(4)],
        [Retrying()],
    ],
    ids=str,
)
def test_results_that_can_differ_are_never_stacked(steps):
    assert isinstance(T.Compose(steps, 0)([noise(20, 30, 3)]), list)


def test_nested_choices_are_looked_through_in_reasonable_time():
    others = [T.Pad((0, 1, 0, 2)), T.RandomRot90(), T.Gray(), T.Pad(1)]
    pipe = T.Compose([nested(8, lambda step: T.RandomOrder([step, *others])), T.Resize(4)])
    assert pipe(noise(2, 9, 7, 3)).shape == (2, 4, 4, 3)


def test_remembered_plans_tell_drawn_names_apart():
    class Either(T.Transform, register=False):
        def draw(self, frame, draws):
            return {"x" if draws.chance(0.5) else "y": 1}

        def plan(self, frame, drawn):
            return T.Move(1, 1, **drawn)

    pipe = T.Compose([Either()], 0)
    assert {pipe(np.array([[0, 1], [2, 3]]), key=key).item() for key in range(20)} == {1, 2}


def test_a_huge_shift_serves_a_batch_of_mixed_sizes():
    images = [noise(height, 3) for height in range(1, 12)]
    for image, result in zip(images, T.Roll(2**70, 0)(images), strict=True):
        np.testing.assert_array_equal(result, np.roll(image, 2**70 % len(image), 0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_contrast_of_floats_does_not_depend_on_their_strides(dtype):
    batch, step = np.random.default_rng(0).random((9, 40, 37, 3)).astype(dtype), T.AdjustContrast(2)
    for view in (np.asfortranarray(batch), batch[:, ::-1], batch[:, :, 3:]):
        np.testing.assert_array_equal(step(view), [step(image.copy()) for image in view])


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 200), ("int64", 200), ("int64", 33)])
def test_warps_take_more_channels_than_opencv(dtype, channels):
    image = noise(9, 9, channels).astype(dtype)
    for interpolation in ("nearest", "bicubic"):
        result = T.Rotate(90, interpolation=interpolation)(image)
        np.testing.assert_array_equal(result, np.rot90(image))


def test_folded_colour_clips_at_the_type_if_white_lies_beyond():
    pipe = T.Compose([T.AdjustBrightness(2), T.AdjustBrightness(0.4)], max_value=1000)
    assert pipe(np.full((1, 1), 200, np.uint8)) == 102


def test_overshoot_under_alpha_is_clipped_before_the_next_step():
    image, steps = noise(9, 9, 4) // 128 * 255, [T.Resize(40, False, "lanczos"), T.ToTensor()]
    result = T.Compose(steps, alpha=True)(image)
    assert result.min() >= 0 and result.max() <= 1


def test_wide_padding_after_a_huge_shrink_takes_little_memory():
    result = T.Compose([T.Resize(1), T.Pad((0, 0, 90_000, 0))])(np.full((1, 10**6), 7, np.uint8))
    assert result.shape == (1, 90_001) and result.sum() == result[0, -1] == 7


def middle(steps, image, fuse=True):
    return T.CenterCrop(30)(T.Compose(steps, 0, fuse=fuse)(image))


@pytest.mark.parametrize(
    "steps",
    [[T.Rotate(10), T.Resize(200)], [T.Resize(300), T.RandomAffine(10, scale=0.7)]],
    ids=str,
)
def test_a_mild_folded_shrink_is_antialiased(steps):
    stripes = np.tile(np.uint8([0, 255]), (240, 120))
    assert middle(steps, stripes).std() < 35


def test_an_uneven_shrink_after_a_turn_keeps_the_detail_along_the_other_axis():
    image, steps = noise(240, 240), [T.Rotate(45), T.Resize((60, 240))]
    assert middle(steps, image).std() >= 0.9 * middle(steps, image, fuse=False).std()


@pytest.mark.parametrize("first", [T.Rotate(20, expand=True), T.Resize((60, 3))], ids=str)
def test_thin_images_keep_their_brightness_when_folded(first):
    white, steps = np.full((2, 48), 255, np.uint8), [first, T.Rotate(30, expand=True)]
    np.testing.assert_array_equal(T.Compose(steps)(white), T.Compose(steps, fuse=False)(white))
