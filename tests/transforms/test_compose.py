"""Calling conventions, batches, randomness and value ranges."""

import os
import pickle
import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonaug import transforms as T

IMAGENET = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
STEPS = [
    T.RandomCrop(20, pad=3, if_smaller="pad"),
    T.RandomCrop((30, 24), if_smaller="resize"),
    T.CenterCrop(26, if_smaller="pad"),
    T.RandomResizedCrop((24, 18)),
    T.Resize(22, keep_ratio=True),
    T.Letterbox(40, fill=7),
    T.ScaleJitter(30, (0.5, 1.5)),
    T.RandomRoll(),
    T.RandomRot90(),
    T.RandomSymmetry(),
    T.RandomFlipLeftRight(),
    T.RandomRotation(30, rotate_with_proba=0.7, expand=True),
    T.RandomAffine(20, 0.1, (0.6, 1.4), 5),
    T.RandomColorJitter(0.4, 0.4),
    T.RandomColorJitter(0.4, 0, 0.4, 0.1),
    T.RandomColorJitter(0.4, 0.4, 0.4, 0.1),
    T.RandomLighting(0.5),
    T.RandomGray(),
    T.RandomApply([T.Pad(2, 9), T.RandomFlipTopBottom()]),
    T.OneOf([T.Rot90(), T.RandomSaturation(0.5)], weights=(1, 2)),
    T.SomeOf([T.Roll(3), T.Transpose(), T.RandomBrightness(0.3)], (1, 2)),
    T.Cast(),
    T.ToTensor(),
]


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@settings(max_examples=120)
@given(st.lists(st.sampled_from(STEPS), max_size=5), st.booleans(), st.booleans())
def test_a_batch_equals_its_samples_one_at_a_time(steps, mixed_sizes, fuse):
    images = [noise(30 + i % 5 * 7 * mixed_sizes, 40, 3) ^ i for i in range(40)]
    keys = [f"image {i}" if i % 2 else i for i in range(40)]
    pipe = T.Compose(steps, seed=5, fuse=fuse)
    alone = [pipe(image, key=key, epoch=2) for image, key in zip(images, keys, strict=True)]
    results = [pipe(images, key=keys, epoch=2)]
    if isinstance(results[0], np.ndarray) and not mixed_sizes:
        results.append(pipe(np.stack(images), key=keys, epoch=2))
    for result in results:
        for together, expected in zip(result, alone, strict=True):
            np.testing.assert_array_equal(together, expected, strict=True)


def test_seeded_draws_never_change_between_releases():
    pipe = T.Compose([T.RandomCrop(1)], seed=7)
    drawn = [pipe.draw_ahead((1000, 1000, 1), "u1", key=key, epoch=1).drawn for key in (3, "a.jpg")]
    assert drawn == [[{"RandomCrop": {"x": 119, "y": 315}}], [{"RandomCrop": {"x": 262, "y": 807}}]]


def test_unkeyed_calls_are_counted():
    batch = np.stack([noise(9, 9, 3)] * 12)
    first, second = (T.Compose([T.RandomCrop(3)], seed=1) for _ in range(2))
    np.testing.assert_array_equal(first(batch), [second(image) for image in batch])
    assert len({first(batch).tobytes() for _ in range(5)}) == 5


def test_seed_epoch_and_key_are_separate():
    image = noise(200, 200, 1)
    triples = [(s, e, k) for s in range(3) for e in range(3) for k in (0, 1, 2, "0")]
    results = {
        T.Compose([T.RandomCrop(4)], s)(image, key=k, epoch=e).tobytes() for s, e, k in triples
    }
    assert len(results) == len(triples)


def test_global_generators_neither_matter_nor_change():
    pipe, image = T.Compose(STEPS[:14], seed=0), noise(50, 50, 3)
    results = []
    for seed in (1, 2):
        np.random.seed(seed)
        random.seed(seed)
        results.append(pipe(image, key=0))
        assert np.random.rand() == np.random.RandomState(seed).rand()
        assert random.random() == random.Random(seed).random()
    np.testing.assert_array_equal(*results)


def test_another_kind_of_step_leaves_the_draws_alone():
    def crop_of(steps):
        drawn = T.Compose(steps, seed=3).draw_ahead((99, 99, 3), "u1", key=1).drawn
        return [step for step in drawn if "RandomCrop" in step][-1]

    crop = T.RandomCrop(8)
    assert crop_of([crop]) == crop_of([T.RandomHue(0.1), T.Compose([T.RandomRoll(), crop])])
    assert crop_of([crop]) == crop_of([T.RandomApply([T.RandomCrop(99)]), crop])


def test_each_image_has_its_own_draw_unless_shared():
    batch = np.stack([np.arange(16, dtype=np.uint8).reshape(4, 4, 1)] * 200)
    assert len({crop.tobytes() for crop in T.Compose([T.RandomCrop(2)], 0)(batch)}) == 9
    video = T.Compose([T.RandomCrop(2), T.RandomFlipLeftRight()], 0, same_on_batch=True)
    for key in (None, "clip"):
        assert len({crop.tobytes() for crop in video(batch, key=key)}) == 1


def test_stacking_follows_from_steps_and_sizes_never_from_draws():
    wide, square = [noise(4, 6, 3)] * 2, [noise(4, 4, 3)] * 2
    for step in (T.RandomRot90(), T.RandomApply([T.Rot90()], p=1e-9)):
        assert isinstance(step(wide), list)
        assert isinstance(step(square), np.ndarray)
        assert T.Compose([step, T.Resize(5)])(wide + square).shape == (4, 5, 5, 3)
        with pytest.raises(T.TransformError, match="Pass list"):
            step(np.stack(wide))
    assert isinstance(T.FlipLeftRight()(wide + square), list)


def test_ranks_layouts_and_empty_batches():
    assert T.Resize((3, 5))(noise(8, 8)).shape == (5, 3)
    assert T.Resize({"width": 3, "height": 5})([noise(8, 8), noise(7, 7)]).shape == (2, 5, 3)
    assert T.ToTensor()(noise(8, 6)).shape == (1, 8, 6)
    assert T.Compose([T.ToRGB(), T.Resize(4)])([noise(8, 6), noise(5, 5, 3)]).shape == (2, 4, 4, 3)
    pipe = T.Compose([T.RandomResizedCrop(4), T.ToTensor()])
    assert pipe(np.zeros((0, 9, 9, 3), np.uint8)).shape == (0, 3, 4, 4)
    assert pipe([]) == []
    for bad in (np.zeros(5), np.zeros((0, 4, 3)), "a.jpg", None, np.array([["a"]])):
        with pytest.raises(T.TransformError):
            pipe(bad)


def test_steps_after_to_tensor_see_the_same_picture():
    image, steps = noise(20, 30, 3), [T.Rot90(), T.Resize((9, 12)), T.Rotate(10), T.Pad(2)]
    late = T.Compose([T.ToTensor(), *steps], fuse=False)(image)
    np.testing.assert_allclose(late, T.Compose([*steps, T.ToTensor()])(image), atol=2 / 255)


def test_extras_come_back_untouched():
    label = object()
    for step in (T.Cast(), T.RandomApply([T.Rot90()], p=0), T.Compose([])):
        assert step(noise(3, 3, 3), label, 4)[1:] == (label, 4)


def test_plain_functions_get_one_image_and_cannot_change_the_input():
    def blank_first_row(image):
        assert image.shape == (3, 4, 4)
        image[:, 0] = 0
        return image

    batch, steps = (
        noise(3, 6, 6, 3),
        [T.CenterCrop(4), T.ToTensor(), blank_first_row, T.FlipTopBottom()],
    )
    result = T.Compose(steps)(batch)
    assert result.shape == (3, 3, 4, 4) and not result[:, :, -1].any() and len(steps) == 4
    T.Compose([lambda image: np.multiply(image, 0, out=image)])(batch)
    assert batch.any()
    for convert in (lambda image: image.astype(np.float32), lambda image: image / 255):
        result = T.Compose([convert, T.ToTensor()])(batch)
        np.testing.assert_allclose(result, T.ToTensor()(batch), atol=1e-6)
    with pytest.raises(T.TransformError, match="max_value"):
        T.Compose([lambda image: image * 255, T.ToTensor()])(batch / 255)


@pytest.mark.parametrize("count", [1, 20])
def test_out_receives_the_result(count):
    batch, pipe = noise(count, 9, 9, 3), T.Compose([T.RandomSymmetry()], 0)
    expected = pipe(batch, key=range(count))
    for out in (np.empty_like(batch), np.empty_like(batch, order="F"), batch):
        assert pipe(batch, key=range(count), out=out) is out
        np.testing.assert_array_equal(out, expected)
    with pytest.raises(T.TransformError, match="`out` is float64"):
        pipe(batch, out=np.empty(batch.shape))


def test_a_large_crop_names_its_remedies():
    image = noise(4, 4, 3)
    np.testing.assert_array_equal(T.RandomCrop(4)(image), image)
    with pytest.raises(T.TransformError, match=r"RandomCrop\(6\).*4×4.*if_smaller="):
        T.RandomCrop(6)([noise(9, 9, 3)] * 9 + [image])
    np.testing.assert_array_equal(T.CenterCrop(6, if_smaller="pad")(image)[1:-1, 1:-1], image)


def test_white_is_tracked_or_asked_for():
    image = noise(5, 5, 3)
    for data, steps in [
        (image.astype(np.float32), [T.ToTensor()]),
        (image.astype(np.float32), [T.RandomApply([T.RandomLighting(0.1)], p=1e-9)]),
        (image.astype(np.int32), [T.RandomApply([T.AdjustBrightness(1.1)], p=1e-9)]),
    ]:
        with pytest.raises(T.TransformError, match=f"{data.dtype}.*max_value"):
            T.Compose(steps)(data)
        T.Compose(steps, max_value=255)(data)
    expected = T.ToTensor()(image)
    for pipe, data in [
        (T.Compose([T.Cast(), T.ToTensor()]), image),
        (T.ToTensor(), image * np.uint16(257)),
        (T.ToTensor(), image / 255),
    ]:
        np.testing.assert_allclose(pipe(data), expected, atol=1e-6)
    with pytest.raises(T.TransformError, match=r"0\.\.1"):
        T.Compose([T.Cast(), IMAGENET])(image)
    with pytest.raises(T.TransformError, match="max_value"):
        IMAGENET(expected * 255)
    with pytest.raises(T.TransformError, match="never rescales"):
        T.Compose([T.ToTensor(), T.Cast("uint8")])(image)


def test_integers_saturate_and_floats_do_not():
    brighter = T.AdjustBrightness(1.5)
    assert brighter(np.full((1, 1), 250, np.uint8)) == 255
    assert brighter(np.full((1, 1), 60000, np.uint16)) == 65535
    assert brighter(np.ones((1, 1))) == 1.5
    assert T.Compose([brighter, T.AdjustBrightness(0.4)])(np.full((1, 1), 250, np.uint8)) == 102
    values = np.array([[-5.9, 7.9, 300, 1e30, np.nan]])
    assert T.Cast("uint8")(values).tolist() == [[0, 7, 255, 255, 0]]
    assert T.Cast("int64")(values).tolist() == [[-5, 7, 300, 2**63 - 1, 0]]


@given(st.integers(0, 99))
def test_folded_colour_differs_only_by_rounding(key):
    steps = [
        T.Pad(2, 200),
        T.RandomColorJitter(0.5, 0.5, 0.5, 0.1),
        T.Pad(1, 9),
        T.RandomFlipLeftRight(),
    ]
    _, record = T.Compose(steps, 0).record(image := noise(20, 30, 3), key=key)
    drawn, expected = record.drawn[1]["RandomColorJitter"], steps[0](image)
    for name in drawn["order"]:
        # Contrast takes the mean of finished pixels, so only there is the image rounded.
        expected = np.rint(expected) if name == "contrast" else expected
        step = T.registry[f"Adjust{name.title()}"](drawn[name])
        expected = step(expected.astype(np.float32)).clip(0, 255)
    result = record.head(3).replay(image)
    assert np.quantile(abs(result - steps[2](expected)), 0.99) <= 0.501
    assert abs(result - steps[2](expected)).max() <= 3


def test_steps_print_compare_and_pickle_by_their_arguments():
    text = "Compose([RandomCrop(224, pad=4), Roll((8, 8)), RandomApply([Rot90()], p=0.3)], seed=0)"
    pipe = eval(text, vars(T))
    assert repr(pipe) == text
    assert pickle.loads(pickle.dumps(pipe)) == pipe != pipe.replace(seed=1)
    assert len({T.Roll([1, 2]), T.Roll(np.array([1, 2])), T.Roll(shift=(1, 2))}) == 1
    with pytest.raises(AttributeError):
        pipe.seed = 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.RandomCrop(siz=3), "no argument 'siz'. Did you mean 'size'"),
        (lambda: T.RandomCrop(), "needs the argument 'size'"),
        (lambda: T.RandomCrop(2.5), "size=2.5 is not valid: it should be a whole number"),
        (lambda: T.RandomCrop(True), "size=True"),
        (lambda: T.Resize(3, interpolation="bilnear"), "Did you mean 'bilinear'"),
        (lambda: T.RandomFlipLeftRight(2), "less than or equal to 1"),
        (lambda: T.Compose([T.ToTensor]), r"write ToTensor\(\)"),
    ],
)
def test_mistakes_are_explained(make, message):
    with pytest.raises(T.SpecError, match=message):
        make()


TRAIN = [T.RandomResizedCrop(224), T.RandomFlipLeftRight(), T.ToTensor(), IMAGENET]


def test_threads_change_nothing():
    images = [noise(200 + i, 300, 3) for i in range(16)]
    pipe = T.Compose(TRAIN, 0, threads=3)
    expected = pipe.replace(threads=1)(images, key=range(16))
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: pipe(images, key=range(16)), range(8)):
            np.testing.assert_array_equal(result, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forking_after_use_does_not_hang():
    script = """
import multiprocessing, threading, numpy as np
from gluonaug import transforms as T
pipe = T.Compose([T.RandomRotation(9), T.RandomCrop(300)], threads=None)
def work(_):
    pipe(np.zeros((32, 400, 400, 3), np.uint8))
    return threading.active_count()
work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, range(4)) == [1] * 4
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("first", [T.RandomResizedCrop(1000), T.RandomCrop(1000)], ids=str)
def test_a_folded_chain_allocates_little_but_its_output(first):
    pipe, batch = T.Compose([first, *TRAIN[1:]], threads=1), noise(2, 1200, 1200, 3)
    pipe(batch)
    tracemalloc.start()
    result = pipe(batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 200_000


def test_importing_is_light_and_silent():
    script = "import sys, gluonaug.transforms, gluonaug.pipelines; print(*sys.modules, end='')"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"numba", "cv2", "torch", "ray", "typer"} & set(done.stdout.split())
    assert not done.stderr


def test_casts_of_float32_match_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    others = np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        values = np.stack([halves, others, (halves + np.roll(halves, 1)) / 2, halves + 65519])
        np.testing.assert_array_equal(T.Cast("float16")(values), values.astype(np.float16))
    for dtype in ("uint8", "int8", "uint16", "int16"):
        limits = np.iinfo(dtype)
        expected = np.nan_to_num(values).clip(limits.min, limits.max).astype(dtype)
        np.testing.assert_array_equal(T.Cast(dtype)(values), expected)


def test_an_absurd_result_is_refused_before_it_is_allocated():
    for step in (T.Resize(100_000), T.Pad(50_000), T.Resize(40_000, keep_ratio=True)):
        with pytest.raises(T.TransformError, match="over the limit"):
            step(noise(4, 4, 3))


def test_to_rgb_gives_three_channels_whatever_comes_in():
    for channels, order in {1: [0, 0, 0], 2: [0, 0, 0], 3: [0, 1, 2], 4: [0, 1, 2]}.items():
        image = noise(4, 5, channels)
        np.testing.assert_array_equal(T.Compose([T.ToRGB()], alpha=True)(image), image[..., order])
