"""What holds for every step. A new class is covered by existing, with docs/examples.yaml."""

import pickle
from functools import cache

import numpy as np
import pytest
from step_examples import ARGUMENTS, HEIGHT, STEPS, WIDTH, examples, own_parameters

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.transforms.errors import SizeError
from gluonaug.transforms.labels.batch import Mixer
from gluonaug.transforms.plan.effects import Filter, Paint, Shade

EXAMPLES = {f"{name}-{n}": step for name in STEPS for n, step in enumerate(examples(name))}
WHITES = {"uint8": 255, "uint16": 65535, "float16": 1, "float32": 1, "float64": 1}
CHANGES_TYPE = (T.Cast, T.ChannelsFirst, T.Normalize, T.ToFloat, T.ToTensor)
CHANGES_LAYOUT = (T.ChannelsFirst, T.ToTensor)
CHANGES_CHANNELS = (T.Gray, T.ToRGB)


def among(keep):
    chosen = {name: step for name, step in EXAMPLES.items() if keep(step)}
    return pytest.mark.parametrize("step", chosen.values(), ids=chosen)


every_step = among(lambda step: True)
# Steps across samples need a batch with labels, and a Compose is no step of its own.
per_image = among(lambda step: not isinstance(step, Mixer | T.Compose))


@cache
def pictures(count=1, channels=3, dtype="uint8"):
    """Read-only waves with some noise, on 8-bit levels whatever the type."""
    random = np.random.default_rng(channels)
    y, x = np.mgrid[:HEIGHT, :WIDTH][..., None]
    a, b = random.uniform(0.02, 0.2, (2, count, 1, 1, channels))
    levels = 128 + 100 * np.sin(a * x + 1) * np.cos(b * y)
    levels = np.rint(levels + random.uniform(-20, 20, levels.shape))
    images = (levels * (WHITES[dtype] / 255)).astype(dtype)
    images.flags.writeable = False
    return images


def seeded(step, **settings):
    """The leading Compose keeps Normalize from taking its input as CHW."""
    return T.Compose([T.Compose([]), step], seed=5, **settings)


def assert_fresh(result, *inputs):
    assert result.flags.c_contiguous and result.flags.writeable
    assert not any(np.may_share_memory(result, each) for each in inputs)


def channels_last(step, result):
    return np.moveaxis(result, -3, -1) if isinstance(step, CHANGES_LAYOUT) else result


@pytest.mark.parametrize("name", STEPS)
def test_examples_set_every_argument(name):
    given = {argument for step in examples(name) for argument in step.arguments()}
    assert given == set(own_parameters(name)), "Add them to docs/examples.yaml."
    assert getattr(T, name) is STEPS[name] and STEPS[name].__doc__


@every_step
def test_a_bare_value_is_the_first_argument_by_position(step):
    first = next(iter(own_parameters(type(step).__name__).values()), None)
    assert first is None or not first.keyword_only


def test_examples_name_only_steps():
    assert set(ARGUMENTS) <= set(STEPS)


@every_step
def test_yaml_pickle_and_repr_give_the_step_back(step, tmp_path):
    pipe = T.Compose([step], seed=1)
    pipelines.dump(pipe, tmp_path / "pipe.yaml")
    copies = pipelines.load(tmp_path / "pipe.yaml")[0], pickle.loads(pickle.dumps(step))
    for copy in (*copies, eval(repr(step), dict(STEPS))):
        assert copy == step and hash(copy) == hash(step)
        if not isinstance(step, Mixer):
            image = pictures()[0]
            assert np.array_equal(seeded(copy)(image, key=2), seeded(step)(image, key=2))


@per_image
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_batch_equals_one_at_a_time(step, dtype):
    batch, pipe = pictures(12, dtype=dtype), seeded(step)
    alone = [pipe(image, key=key) for key, image in enumerate(batch)]
    mixed_sizes = [image[: HEIGHT - key % 3] for key, image in enumerate(batch)]
    for key, result in enumerate(pipe(mixed_sizes, key=range(12))):
        assert np.array_equal(result, pipe(mixed_sizes[key], key=key))
    try:
        stacked = pipe(batch, key=range(12))
    except T.TransformError as error:
        assert "list(batch)" in str(error) and step.possible_sizes(
            T.Frame(WIDTH, HEIGHT, 3, batch.dtype, 1)
        )
    else:
        assert_fresh(stacked, batch)
        assert np.array_equal(stacked, alone)
        assert pipe(batch[:0]).shape == (0, *stacked.shape[1:])
    assert len(pipe([])) == 0


@per_image
def test_only_random_steps_depend_on_the_key(step):
    image, pipe = pictures()[0], seeded(step)
    if not step.is_random:
        assert np.array_equal(pipe(image, key=0), pipe(image, key=1))
    elif step.views == 1:
        sample = T.Sample(image, boxes=[[40, 40, 90, 80]])
        data = sample if isinstance(step, T.RandomCropAroundBoxes | T.RandomIoUCrop) else image
        results = (pipe(data, key=key) for key in range(24))
        assert len({getattr(result, "image", result).tobytes() for result in results}) > 1


@per_image
@pytest.mark.parametrize("channels", [1, 3, 4, 10])
def test_channels_and_number_types(step, channels):
    """Every type gives the picture that uint8 gives, but for rounding, clipping and thresholds."""
    pipe, results = seeded(step), {}
    for dtype, white in WHITES.items():
        image = pictures(1, channels, dtype)[0]
        if isinstance(step, T.RandomColorJitter):
            # Mid-tones: integers are clipped between its parts, and floats are not.
            image = ((pictures(1, channels, "uint8")[0] // 4 + 90) * (white / 255)).astype(dtype)
        result = channels_last(step, given := pipe(image, key=1))
        assert_fresh(given, image)
        assert np.isfinite(result).all()
        assert isinstance(step, CHANGES_TYPE) or result.dtype == dtype
        assert isinstance(step, CHANGES_CHANNELS) or result.shape[-1] == channels
        white = 1.0 if isinstance(step, T.ToFloat | T.ToTensor) else white
        results[dtype] = (result / white).clip(0, 1)
    has_fill = {"fill", "pad_value"} & set(step.arguments())  # Which is in the image's own units.
    if not has_fill and not isinstance(step, T.Normalize):
        for dtype, result in results.items():
            assert np.abs(result - results["uint8"]).mean() < 1.5 / 255, dtype


@per_image
def test_layouts(step):
    image, pipe = pictures()[0], seeded(step)
    expected = pipe(image, key=1)
    scattered = np.repeat(image[::-1], 2, axis=1)[::-1, ::2]
    for same in (scattered, np.asfortranarray(image), image.copy()):
        result = pipe(same, key=1)
        assert np.array_equal(result, expected)
        assert_fresh(result, same)
        assert np.array_equal(same, image)
    grey = pipe(image[..., 0], key=1)
    assert np.array_equal(grey.squeeze(), pipe(image[..., :1], key=1).squeeze())
    if not isinstance(step, (*CHANGES_TYPE, T.ToRGB)):
        assert grey.ndim == expected.ndim - 1


@per_image
@pytest.mark.parametrize("channels", [1, 3])
def test_after_to_tensor(step, channels):
    if not isinstance(step, CHANGES_LAYOUT):
        image = pictures(1, channels)[0]
        planes = T.Compose([T.ToTensor(), step], seed=5, fuse=False)(image, key=1)
        expected = seeded(step)(T.ToTensor()(image).transpose(1, 2, 0), key=1)
        assert_fresh(planes)
        assert np.allclose(np.moveaxis(planes, -3, -1), expected, atol=1e-6)


@per_image
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_tiny_images(step, dtype):
    for key, (height, width) in enumerate(
        [(1, 1), (1, 1), (1, 1), (1, 7), (1, 7), (5, 1), (5, 1), (2, 3)]
    ):
        for channels in (1, 3, 10):
            pipe = seeded(T.Compose([T.ToTensor(), step]) if key % 2 else step)
            try:
                result = pipe(pictures(1, channels, dtype)[0, :height, :width], key=key)
            except SizeError:
                assert "Crop" in type(step).__name__
            else:
                assert result.size and np.isfinite(result).all()


@per_image
@pytest.mark.parametrize("dtype", ["int32", "bool"])
def test_other_types_work_or_fail_on_every_call(step, dtype):
    image, outcomes = pictures()[0].astype(dtype), set()
    for key in range(6):
        try:
            outcomes.add(seeded(step)(image, key=key).dtype.name)
        except T.TransformError as error:
            assert dtype in str(error)
            outcomes.add("refused")
    assert len(outcomes) == 1


@among(lambda step: not isinstance(step, Mixer | T.Compose) and step.views == 1)
def test_a_record_replays_through_json(step):
    image = pictures()[0]
    for key in range(3):
        result, record = seeded(step).record(image, key=key)
        assert np.array_equal(T.Record.from_json(record.to_json()).replay(image), result)


@among(lambda step: not isinstance(step, (Mixer, T.Compose, *CHANGES_TYPE)) and step.views == 1)
def test_steps_that_move_nothing_leave_alpha_and_masks_alone(step):
    image, mask = pictures(1, 4)[0], pictures(1, 1)[0, ..., 0]
    for key in range(3):
        result, record = seeded(step, alpha=True).record(image, key=key)
        assert record.alpha or isinstance(step, T.ToRGB)
        effects = [link.effect for link in record._plan.chain]
        if all(isinstance(effect, Shade | Paint | Filter) for effect in effects):
            if record.alpha and not any(getattr(effect, "blends", False) for effect in effects):
                assert np.array_equal(result[..., -1], image[..., -1])
            if not any(getattr(effect, "scrambles", False) for effect in effects):
                assert np.array_equal(record.replay(T.Sample(image, mask=mask)).mask, mask)


@among(lambda step: isinstance(step, Mixer))
@pytest.mark.parametrize("dtype", WHITES)
@pytest.mark.parametrize("channels", [1, 3, 4, 10])
def test_steps_across_samples(step, dtype, channels):
    for size in (1, 40):
        batch = pictures(3, channels, dtype)[:, :size, :size]
        samples = [T.Sample(image, boxes=[[0, 0, size, size]], labels=[1]) for image in batch]
        first, again = (seeded(step)(samples, key=range(3)) for _ in range(2))
        for result, same in zip(first, again, strict=True):
            assert_fresh(result.image, batch)
            assert result.image.dtype == dtype and result.image.shape[2] == channels
            assert np.array_equal(result.image, same.image)
    assert seeded(step)([]) == []
