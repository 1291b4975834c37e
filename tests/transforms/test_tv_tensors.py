"""torchvision's tv_tensors move as torchvision moves them, and come back as they came.

These need torchvision, which the environment of benchmarks/README.md has.
"""

import numpy as np
import pytest
from folders import noise

from gluonaug import pipelines
from gluonaug import transforms as T

torch = pytest.importorskip("torch")
tv = pytest.importorskip("torchvision.tv_tensors")
F = pytest.importorskip("torchvision.transforms.v2.functional")

IMAGE = noise(0, (24, 32, 3))
PIPE = T.Compose([T.Crop(3, 2, 26, 20), T.FlipLeftRight(), T.Resize((52, 40))])
BOXES = {
    "XYXY": [[5, 4, 12, 15], [20, 10, 31, 23]],
    "XYWH": [[5, 4, 7, 11]],
    "CXCYWH": [[10.0, 9.0, 6.0, 4.0]],
    "XYWHR": [[10.0, 10.0, 8.0, 4.0, 20.0]],
    "CXCYWHR": [[14.0, 11.0, 8.0, 4.0, -30.0]],
    "XYXYXYXY": [[8.0, 6.0, 14.0, 9.0, 12.0, 13.0, 6.0, 10.0]],
}


def by_torchvision(tensor):
    moved = F.horizontal_flip(F.crop(tensor, 2, 3, 20, 26))
    return F.resize(moved, [40, 52], F.InterpolationMode.NEAREST_EXACT)


def boxes(format="XYXY"):
    return tv.BoundingBoxes(BOXES[format], format=format, canvas_size=(24, 32))


def mask(*leading):
    return tv.Mask(torch.from_numpy(noise(1, (*leading, 24, 32)) % 5).long())


def assert_moved(result, given):
    expected = by_torchvision(given)
    assert (type(result), result.dtype) == (type(given), given.dtype)
    assert vars(result) == vars(expected) and torch.allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("format", BOXES)
def test_boxes(format):
    assert_moved(PIPE(IMAGE, boxes(format))[1], boxes(format))


@pytest.mark.parametrize("leading", [(), (1,), (3,), (2, 2)])
def test_masks(leading):
    assert_moved(PIPE(IMAGE, mask(*leading))[1], mask(*leading))


def test_keypoints_keep_their_rows():
    points = tv.KeyPoints([[[5.5, 4.5], [0.5, 0.5]]], canvas_size=(24, 32))
    result = PIPE(IMAGE, points)[1]
    assert result.tolist() == [[[47, 5], [57, -3]]] and result.canvas_size == (40, 52)


def test_any_nesting_comes_back_as_it_came():
    target = {"boxes": boxes(), "labels": torch.tensor([1, 2]), "more": ({"masks": mask(2)}, 7)}
    image, result = PIPE(tv.Image(torch.from_numpy(IMAGE).permute(2, 0, 1)), target)
    assert type(image) is tv.Image and np.array_equal(image.permute(1, 2, 0), PIPE(IMAGE))
    assert result["labels"] is target["labels"] and result["more"][1] == 7
    assert_moved(result["boxes"], boxes())
    assert_moved(result["more"][0]["masks"], mask(2))


def test_a_box_that_leaves_keeps_its_row_for_torchvision_to_drop():
    v2 = pytest.importorskip("torchvision.transforms.v2")
    target = {"boxes": boxes(), "labels": torch.tensor([1, 2])}
    _, result = v2.SanitizeBoundingBoxes()(*T.Crop(16, 0, 16, 24)(IMAGE, target))
    assert result["boxes"].tolist() == [[4, 10, 15, 23]] and result["labels"].tolist() == [2]


def test_each_image_of_a_batch_moves_its_own():
    pipe, masks = T.Compose([T.RandomCrop(16), T.RandomRot90()]), mask(10)
    images = masks.numpy().astype(np.uint8)[..., None]
    results, stacked = pipe(images, masks)
    assert type(stacked) is tv.Mask and np.array_equal(stacked, results[..., 0])
    source = [(image, tv.Mask(each)) for image, each in zip(images, masks, strict=True)]
    for results, labels in pipelines.Loader(source, pipe, batch_size=4):
        assert np.array_equal(np.stack(labels), results[..., 0])


def test_a_label_aware_crop_sees_them():
    pipe = T.Compose([T.RandomCropAroundBoxes()], seed=0)
    for key in range(5):
        expected = pipe(T.Sample(IMAGE, boxes=BOXES["XYXY"]), key=key)
        assert pipe(IMAGE, boxes(), key=key)[1].tolist() == expected.boxes.tolist()


@pytest.mark.parametrize("step", [T.FiveCrop(8), T.Roll(5), T.Pad(4, border="reflect"), T.AugMix()])
def test_what_cannot_come_back_row_for_row_is_refused(step):
    with pytest.raises(T.TransformError, match=r"Sample|cannot follow"):
        step(IMAGE, boxes())


def test_another_size_is_refused():
    with pytest.raises(T.TransformError, match="another size"):
        PIPE(IMAGE[:, :30], mask())
