"""Crops and zooms that choose their window by the labels."""

import geometric_steps as G
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gluonaug import transforms as T

IMAGE = np.random.default_rng(0).integers(1, 256, (80, 100, 3), np.uint8)
SAMPLE = T.Sample(IMAGE, boxes=[[20, 15, 70, 60], [30, 20.5, 80.5, 65]], labels=[1, 2])


def runs(step, sample=SAMPLE, count=200):
    """Each result, with the x, y and any width and height that were drawn."""
    pipe = T.Compose([step], seed=0)
    for key in range(count):
        out, record = pipe.record(sample, key=key)
        yield out, tuple(record.drawn[0][type(step).__name__].values())


def test_expand_places_the_image_and_its_boxes():
    ratios = []
    for out, (x, y, width, height) in runs(T.RandomExpand(fill=(1, 2, 3))):
        expected = np.full((height, width, 3), (1, 2, 3), np.uint8)
        expected[y : y + 80, x : x + 100] = IMAGE
        assert_array_equal(out.image, expected)
        assert_array_equal(out.boxes, SAMPLE.boxes + np.tile((x, y), 2))
        assert width / 100 == pytest.approx(height / 80, abs=0.02)
        ratios.append(width / 100)
    assert 0.4 < ratios.count(1) / 200 < 0.6 and 3.8 < max(ratios) <= 4


def test_constrained_crop_meets_its_constraint_with_every_box():
    cropped = 0
    for out, (x, y, width, height) in runs(
        T.RandomCropWithConstraints(1, constraints=[(0.4, 0.7)])
    ):
        assert_array_equal(out.image, IMAGE[y : y + height, x : x + width])
        if (width, height) != (100, 80):
            cropped += 1
            shared = np.prod(out.boxes[:, 2:] - out.boxes[:, :2], axis=1)
            areas = np.prod(SAMPLE.boxes[:, 2:] - SAMPLE.boxes[:, :2], axis=1)
            iou = shared / (areas + width * height - shared)
            assert ((iou >= 0.4) & (iou <= 0.7)).all()
    assert 70 < cropped < 120


def test_constrained_crop_always_keeps_a_centre():
    sample = T.Sample(IMAGE, boxes=[[0.9, 0.1, 0.1, 0.1]], box_format="yolo")
    for out, (x, y, width, height) in runs(T.RandomCropWithConstraints(p=1), sample):
        assert x <= 90 < x + width and y <= 8 < y + height and len(out.boxes) == 1


def test_constrained_crop_without_boxes_takes_any_window():
    for _, (_, _, width, height) in runs(T.RandomCropWithConstraints(p=1), IMAGE):
        assert 0.08 <= width * height / 8000 <= 1 and 0.45 < width / 100 / (height / 80) < 2.2


def test_crop_around_boxes_keeps_them_whole_and_reaches_both_limits():
    found = list(runs(T.RandomCropAroundBoxes(margin=5)))
    for out, (x, y, _, _) in found:
        assert_array_equal(out.boxes, SAMPLE.boxes - np.tile((x, y), 2))
    assert {x for _, (x, _, _, _) in found} == set(range(16))
    assert {x + width for _, (x, _, width, _) in found} == set(range(86, 101))


@pytest.mark.parametrize("shape", ["instance_masks", "polygons", "keypoints"])
def test_crop_around_objects_that_have_no_boxes(shape):
    given = {
        "instance_masks": G.blob(50, 40).instance_masks,
        "polygons": [[[[43, 33], [57, 33], [50, 47]]]],
        "keypoints": [[[43, 33, 2], [57, 47, 1], [0, 0, 0]]],
    }
    sample = T.Sample(G.blob(50, 40).image, **{shape: given[shape]})
    windows = np.array([window for _, window in runs(T.RandomCropAroundBoxes(), sample)])
    assert windows[:, :2].max(axis=0).tolist() == [43, 33]
    assert (windows[:, :2] + windows[:, 2:]).min(axis=0).tolist() == [57, 47]


def test_crop_sees_the_labels_as_earlier_steps_left_them():
    pipe = T.Compose([T.Rot90(), T.Resize((40, 50)), T.RandomCropAroundBoxes()], seed=0)
    for key in range(20):
        boxes = pipe(SAMPLE, key=key).boxes
        assert (boxes[:, 2:] - boxes[:, :2]).tolist() == [[22.5, 25], [22.25, 25.25]]


def test_crop_around_mask_holds_foreground_at_any_place():
    mask = np.full((80, 100), 255, np.uint8)
    mask[:40], mask[70, 50] = 0, 4
    sample = T.Sample(IMAGE, mask, mask_fill=255)
    found = list(runs(T.RandomCropAroundMask((4, 20)), sample))
    assert all(out.mask.shape == (20, 4) and (out.mask == 4).any() for out, _ in found)
    assert {x for _, (x, _) in found} == {47, 48, 49, 50}
    assert {y for _, (_, y) in found} == set(range(51, 61))
    anywhere = runs(T.RandomCropAroundMask((4, 20), background=(0, 4)), sample)
    assert len({x for _, (x, _) in anywhere}) > 60


def test_crop_around_mask_of_a_small_image():
    with pytest.raises(T.TransformError, match=r"RandomCropAroundMask\(90\).*if_smaller"):
        T.RandomCropAroundMask(90)(SAMPLE)
    assert T.RandomCropAroundMask(90, if_smaller="pad")(SAMPLE).image.shape == (90, 90, 3)
