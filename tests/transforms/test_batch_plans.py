"""`plan_batch` and `run_plan`: a batch is planned from its shapes, and run on any sequence."""

import numpy as np
import pytest
from folders import noise

from gluonaug import transforms as T

IMAGES = [noise(n, (60 + n, 80 - n, 3)) for n in range(10)]
SHAPES, KEYS = [image.shape for image in IMAGES], {"key": range(10), "epoch": 1}
TRAIN = T.Compose([T.RandomResizedCrop(8), T.RandomFlipLeftRight(), T.ToTensor()], seed=0)


class Lazy:
    def __init__(self, items):
        self.items, self.asked = items, []

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        self.asked.append(index)
        return self.items[index]


def test_a_plan_knows_the_results_before_any_pixel():
    plan = TRAIN.plan_batch(SHAPES, np.uint8, **KEYS)
    expected, records = TRAIN.record(IMAGES, **KEYS)
    assert plan.complete and [frame.shape for frame in plan.frames] == [(3, 8, 8)] * 10
    for row, record in enumerate(records):
        assert (plan.record(row), plan.window(row)) == (record, record.window)
        assert plan.shrink(row) == min(record.window[2:]) / 8
    out = np.empty(*plan.stacked[None])
    assert TRAIN.run_plan(plan, IMAGES, out=out) is out and np.array_equal(out, expected)


def test_only_the_window_is_read():
    plan, blanks = TRAIN.plan_batch(SHAPES, "uint8", **KEYS), list(map(np.zeros_like, IMAGES))
    for row, (x, y, width, height) in enumerate(map(plan.window, range(10))):
        blanks[row][y : y + height, x : x + width] = IMAGES[row][y : y + height, x : x + width]
    assert np.array_equal(TRAIN.run_plan(plan, blanks), TRAIN(IMAGES, **KEYS))


@pytest.mark.parametrize(
    "steps",
    [
        [TRAIN],
        [T.Views([TRAIN], 3)],
        [np.negative, TRAIN],
        [T.RandomCropAroundBoxes(), TRAIN],
        [TRAIN, T.Mosaic(8)],
    ],
    ids=repr,
)
def test_a_sequence_is_asked_once_for_each_image(steps):
    pipe, lazy = T.Compose(steps, seed=0), Lazy(IMAGES)
    result = pipe.run_plan(pipe.plan_batch(SHAPES, np.uint8, **KEYS), lazy)
    assert sorted(lazy.asked) == list(range(10)) and np.array_equal(result, pipe(IMAGES, **KEYS))


def test_a_row_is_a_view_of_a_sample():
    pipe = T.Compose([T.Tile(40), T.RandomRot90()], seed=0)
    shapes, images = [(40, 120), (80, 40)], [noise(0, (40, 120)), noise(1, (80, 40))]
    assert pipe.plan_batch(shapes, np.uint8).samples == [0, 0, 0, 1, 1]
    chosen = pipe.run_plan(pipe.plan_batch(shapes, np.uint8, key=[5, 6], views=[2, 1]), images)
    every = pipe(images, key=[5, 6])
    assert np.array_equal(chosen, [every[0][2], every[1][1]])


def test_shapes_are_hwc_whatever_the_layout():
    planar = [image.transpose(2, 0, 1) for image in IMAGES]
    pipe = T.Compose([T.RandomCrop(8)], seed=0)
    result = pipe.run_plan(pipe.plan_batch(SHAPES, np.uint8, layout="CHW", **KEYS), planar)
    assert np.array_equal(result.transpose(0, 2, 3, 1), pipe(IMAGES, **KEYS))


def test_a_plan_that_waits_for_the_data_says_so():
    pipe = T.Compose([np.negative, T.RandomCrop(8)], seed=0)
    plan = pipe.plan_batch(SHAPES, np.uint8, **KEYS)
    assert not plan.complete and plan.stacked is None and plan.window(0) == (0, 0, 80, 60)
    with pytest.raises(T.TransformError, match="has to see the data"):
        plan.record(0)
    results, records = pipe.run_plan(plan, IMAGES, record=True)
    assert np.array_equal(records[3].replay(IMAGES[3]), results[3])


@pytest.mark.parametrize("wrap", [list, Lazy])
def test_other_images_than_were_planned_are_refused(wrap):
    plan = TRAIN.plan_batch(SHAPES, np.uint8)
    for images, words in [
        (IMAGES[:9], "for 10 image"),
        (IMAGES[::-1], "The plan is for uint8"),
        ([image / 255 for image in IMAGES], "is float64"),
    ]:
        with pytest.raises(T.TransformError, match=words):
            TRAIN.run_plan(plan, wrap(images))
    with pytest.raises(T.TransformError, match="another pipeline"):
        T.Compose([TRAIN]).run_plan(plan, IMAGES)
