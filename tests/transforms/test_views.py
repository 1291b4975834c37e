"""Several views of an image: Views, Tile and FiveCrop."""

import numpy as np
import pytest
from folders import noise
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import pipelines
from gluonaug import transforms as T

IMAGE, BATCH = noise(0, (40, 56, 3)), noise(1, (9, 40, 56, 3))
DINO = T.Views(
    {"global": [T.RandomResizedCrop(24)], "local": [T.RandomResizedCrop(8), T.RandomGray()]},
    copies={"global": 2, "local": 8},
)


def distinct(images):
    return len({image.tobytes() for image in images})


def test_views_add_an_axis():
    pair = T.Compose([T.Views([T.RandomCrop(16)], copies=2), T.ToTensor()], seed=0)
    assert pair(IMAGE).shape == (2, 3, 16, 16)
    assert pair(BATCH).shape == pair(list(BATCH)).shape == (9, 2, 3, 16, 16)
    assert pair(BATCH[:0]).shape == (0, 2, 3, 16, 16)


def test_named_branches_give_a_dict():
    pipe = T.Compose([DINO], seed=0)
    crops, label = pipe(BATCH, "label", key=range(9))
    assert {name: each.shape for name, each in crops.items()} == {
        "global": (9, 2, 24, 24, 3),
        "local": (9, 8, 8, 8, 3),
    }
    assert label == "label" and distinct(crops["local"][0]) == 8
    assert all(np.array_equal(pipe(BATCH[4], key=4)[name], crops[name][4]) for name in crops)
    out = {name: np.empty_like(each) for name, each in crops.items()}
    assert pipe(BATCH, key=range(9), out=out)["local"] is out["local"]
    assert np.array_equal(out["global"], crops["global"])


def test_earlier_steps_are_shared_and_later_ones_are_not():
    before, views = T.RandomHue(0.4), T.Views([], copies=6)
    shared = T.Compose([before, views], seed=0)(IMAGE, key=1)
    assert np.array_equal(shared, [T.Compose([before], seed=0)(IMAGE, key=1)] * 6)
    assert distinct(T.Compose([views, before], seed=0)(IMAGE, key=1)) == 6


def test_branches_that_are_alike_draw_apart_and_keep_their_draws():
    crop = [T.RandomResizedCrop(8)]
    both = T.Compose([T.Views({"a": crop, "b": crop}, 3)], seed=0)(IMAGE, key=1)
    assert distinct([*both["a"], *both["b"]]) == 6
    more = T.Compose([T.Views({"b": crop}, 5)], seed=0)(IMAGE, key=1)
    assert np.array_equal(more["b"][:3], both["b"])


def test_shared_steps_run_once_for_all_views():
    calls = []

    class Counted(T.Transform, register=False):
        def plan(self, frame, drawn):
            return T.Filter(lambda image: calls.append(1) or image)

    for first in (Counted(), lambda image: calls.append(1) or image):
        for last in (DINO, T.Tile(16), T.FiveCrop(16)):
            calls.clear()
            T.Compose([first, last])(BATCH)
            assert len(calls) == len(BATCH)


@pytest.mark.parametrize(
    "step", [DINO, T.Tile(24, 0.5), T.TenCrop(24)], ids=lambda s: type(s).__name__
)
def test_each_view_has_its_labels_and_its_record(step):
    mask = np.zeros((40, 56), np.uint8)
    mask[10:30, 12:44] = 1
    sample = T.Sample(mask * np.uint8(255), mask, boxes=[[12, 10, 44, 30]], labels=[4])
    views, records = T.Compose([step, T.RandomRot90()], seed=0).record(sample, key=3)
    if isinstance(views, dict):
        views, records = views["global"], records["global"]
    for view, record in zip(views, records, strict=True):
        rows, columns = np.nonzero(view.mask)
        around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert np.allclose(view.boxes, [around], atol=1)
        assert ((view.image > 127) == view.mask).mean() > 0.97
        assert np.array_equal(record.replay(sample.image), view.image)


def test_views_of_unequal_sizes_come_as_lists():
    pipe = T.Views([T.ScaleJitter(scale=(0.5, 2))], copies=3)
    assert type(pipe(IMAGE)) is list and type(pipe(list(BATCH))[0]) is list
    with pytest.raises(T.TransformError, match="list"):
        pipe(BATCH)


def test_collate_adds_an_axis_for_views():
    batch = T.collate(DINO([T.Sample(IMAGE, IMAGE[..., 0], boxes=[[0, 0, 56, 40]])] * 3))
    assert batch["local"]["mask"].shape == (3, 8, 8, 8)
    assert np.shape(batch["global"]["boxes"]) == (3, 2, 1, 4)


def test_yaml_gives_the_same_step():
    text = """
transforms:
  - Views:
      branches: {global: [RandomResizedCrop: 24], local: [RandomResizedCrop: 8, RandomGray]}
      copies: {global: 2, local: 8}
"""
    assert pipelines.loads(text)[0] == DINO == pipelines.loads(pipelines.dump(DINO))[0]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: T.Views({"a": []}, {"b": 2}), "no branch"),
        (lambda: T.Views({"../a": []}), "letters"),
        (lambda: T.Views([], 0), "copies"),
        (lambda: T.Views([T.FiveCrop(8)]), "only one step"),
        (lambda: T.Compose([T.Tile(8), T.Views([])]), "only one step"),
        (lambda: T.Compose([T.Tile(8), T.MixUp()])(BATCH), "both"),
        (lambda: T.RandomApply([T.Tile(8)])(IMAGE), "chance"),
        (lambda: T.Tile(512, overlap=64), "share of the tile"),
        (lambda: T.Tile(1)(np.zeros((400, 400))), "limit"),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises(T.TransformError, match=words):
        make()


@given(*[st.integers(1, 40)] * 4, st.sampled_from([0, 0.2, 0.5, 0.9]))
def test_tiles_are_slices_that_cover_the_image_row_by_row(width, height, across, down, overlap):
    image = noise(0, (height, width, 2))
    tiles, records = T.Tile((across, down), overlap, fill=7).record(image)
    padded = np.pad(image, ((0, down), (0, across), (0, 0)), constant_values=7)
    corners = [(drawn["y"], drawn["x"]) for drawn in (r.drawn[0]["Tile"] for r in records)]
    assert corners == sorted(set(corners)) and corners[0] == (0, 0)
    assert corners[-1] == (max(height - down, 0), max(width - across, 0))
    assert np.array_equal(tiles, [padded[y : y + down, x : x + across] for y, x in corners])
    steps = np.diff(sorted({x for _, x in corners}))
    assert (steps <= max(across * (1 - overlap) + 0.5, 1)).all()
    assert np.array_equal(T.stitch(records, tiles), image)


def test_images_with_unequal_numbers_of_tiles_give_a_list():
    assert [each.shape for each in T.Tile(20)([IMAGE, IMAGE[:20]])] == [
        (6, 20, 20, 3),
        (3, 20, 20, 3),
    ]
    assert T.Tile(20)(BATCH).shape == (9, 6, 20, 20, 3)
