"""A call's further arguments: class labels pass, tv_tensors move, other positions are refused."""

import numpy as np
import pytest
from folders import noise
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T

IMAGE = noise(0, (24, 32, 3))
MASK = IMAGE[..., 0] % 3
FLIP = T.Compose([T.FlipLeftRight()])

POSITIONS = {
    "mask": MASK,
    "one-hot mask": np.stack([n == MASK for n in range(3)]),
    "PIL mask": Image.fromarray(MASK),
    "turned mask": MASK.T,
    "second image": IMAGE,
    "boxes": np.array([[2, 3, 10, 12, 0], [5, 6, 20, 22, 1]]),
    "listed boxes": [[2, 3, 10, 12]],
    "points": [(4.5, 3.0), (9.0, 12.0)],
    "target": {"boxes": np.ones((1, 4)), "labels": [3]},
    "COCO": [{"bbox": [2, 3, 4, 5], "category_id": 1}],
    "VOC": {"annotation": {"object": [{"bndbox": {"xmin": "3"}}]}},
    "Sample": T.Sample(None, boxes=[[0, 0, 2, 2]]),
}
PLAIN = [
    3,
    "cat",
    None,
    0.5,
    np.eye(4)[1],
    [1, 0, 1],
    {"id": 7, "mask": True},
    np.arange(4),
    (1, 2),
]


@pytest.mark.parametrize("label", POSITIONS.values(), ids=POSITIONS)
def test_positions_are_refused_only_if_pixels_can_move(label):
    for pipe in (FLIP, T.Compose([T.RandomFlipLeftRight(0.01)]), T.Resize(8)):
        pipe(IMAGE)
        with pytest.raises(T.TransformError, match="Sample"):
            pipe(IMAGE, label)
        with pytest.raises(T.TransformError, match="Sample"):
            pipe([IMAGE] * 3, [label] * 3)
    assert T.Compose([T.RandomHue(0.1), T.ToTensor()])(IMAGE, label)[1] is label


@pytest.mark.parametrize("label", POSITIONS.values(), ids=POSITIONS)
def test_a_loader_refuses_them_too(label):
    with pytest.raises(pipelines.PipelineError, match="Sample"):
        list(pipelines.Loader([(IMAGE, label)] * 2, FLIP))


def test_a_loader_refuses_a_picture_of_any_size():
    with pytest.raises(pipelines.PipelineError, match="Sample"):
        list(pipelines.Loader([(IMAGE, Image.new("RGB", (64, 48)))] * 2, FLIP))


def test_stacked_masks_are_refused():
    images, masks = np.stack([IMAGE] * 4), np.stack([MASK] * 4)
    with pytest.raises(T.TransformError, match="Sample"):
        FLIP(images, masks)
    with pytest.raises(pipelines.PipelineError, match="Sample"):
        list(pipelines.Loader(images, FLIP, labels=masks))


@pytest.mark.parametrize("label", PLAIN, ids=repr)
def test_class_labels_pass(label):
    assert FLIP(IMAGE, label)[1] is label
    assert len(list(pipelines.Loader([(IMAGE, label)] * 4, FLIP))) == 1


@pytest.mark.parametrize("classes", [2, 4, 5, 32])
def test_a_batch_of_one_hot_or_soft_labels_passes(classes):
    soft = np.random.default_rng(0).dirichlet(np.ones(classes), 24)
    for labels in (soft, soft.round(), soft * 7):
        assert FLIP(np.stack([IMAGE] * 24), labels)[1] is labels


def test_a_function_that_takes_the_label_is_trusted_with_it():
    pipe = T.Compose([T.FlipLeftRight(), lambda image, mask: (image, mask[:, ::-1])])
    image, mask = pipe(IMAGE, MASK)
    assert np.array_equal(mask, image[..., 0] % 3)
