"""Batches as torch's losses and torchvision's detectors take them."""

from pathlib import Path

import numpy as np
import pytest

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError

torch = pytest.importorskip("torch")

from torch.nn.functional import cross_entropy, mse_loss  # noqa: E402

from gluonaug.pipelines.torch import Dataset, to_detection, to_tensors  # noqa: E402

SAMPLES = Path(__file__).parents[2] / "samples"
IMAGE = np.zeros((32, 40, 3), np.uint8)


def batch_of(*samples, pipe=None, **options):
    return next(iter(Loader(list(samples), pipe or T.ToTensor(), shuffle=False, **options)))


def test_boxes_and_masks_suit_the_losses_and_images_stay_as_they_are():
    [batch] = Loader(SAMPLES, T.Letterbox(32), shuffle=False)
    [theirs] = torch.utils.data.DataLoader(Dataset(SAMPLES, T.Letterbox(32)), 6)
    for images, labels in (to_tensors(batch), theirs):
        assert images.dtype == torch.uint8 and np.array_equal(labels["mask"], batch[1]["mask"])
        assert cross_entropy(torch.zeros(6, 7, 32, 32), labels["mask"]) == pytest.approx(np.log(7))
        assert torch.cdist(torch.zeros(1, 4), labels["boxes"][0], p=1)[0].tolist() == pytest.approx(
            batch[1]["boxes"][0].sum(1)
        )


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8", "f8"])
def test_plain_labels_suit_the_losses(dtype):
    [batch] = Loader(np.zeros((3, 4, 4, 1)), labels=np.arange(3, dtype=dtype), shuffle=False)
    images, labels = to_tensors(batch)
    assert images.dtype == torch.float64 and labels.tolist() == [0, 1, 2]
    assert labels.dtype == (torch.float32 if dtype == "f8" else torch.int64)
    loss = (
        mse_loss(torch.zeros(3), labels) if dtype == "f8" else cross_entropy(torch.eye(3), labels)
    )
    assert loss > 0


def test_only_what_a_loss_takes_changes_its_type():
    plane = np.ones((32, 40), np.uint8)
    fields = {"keypoints": [[[1, 2]]], "instance_masks": plane[None], "twins": {"mask": IMAGE}}
    fields |= {"columns": {"time": [1e9 + 0.5]}, "labels": np.int32([3]), "depth": plane * 1.0}
    views = T.Views({"a": [], "b": []})
    _, labels = to_tensors(batch_of(T.Sample(IMAGE, mask=plane > 0, **fields), pipe=views))
    own = labels["b"]
    assert own["keypoints"][0][0].dtype == own["depth"].dtype == torch.float32
    assert own["instance_masks"][0][0].dtype == own["twins"]["mask"].dtype == torch.uint8
    assert (own["labels"][0][0].dtype, own["mask"].dtype) == (torch.int64, torch.bool)
    assert own["columns"]["time"][0][0].item() == 1e9 + 0.5


@pytest.mark.parametrize("stack", [True, False])
@pytest.mark.parametrize(
    ("box_format", "box"),
    [("xyxy", [10, 8, 30, 24]), ("xywh", [10, 8, 20, 16]), ("yolo", [0.5] * 4)],
)
def test_targets_are_what_the_detectors_take(stack, box_format, box):
    masks = np.zeros((1, 32, 40), np.uint8)
    masks[:, 8:24, 10:30] = 255
    fields = {"boxes": [box], "labels": [0], "keypoints": [[[12, 9], [np.nan] * 2]]}
    sample = T.Sample(IMAGE, **fields, instance_masks=masks, box_format=box_format)
    stated = {"box_format": box_format} if stack else {}
    images, [target] = to_detection(batch_of(sample, stack=stack), **stated)
    assert [image.shape for image in images] == [(3, 32, 40)]
    expected = {
        "boxes": torch.tensor([[10.0, 8, 30, 24]]),
        "labels": torch.tensor([1]),
        "masks": torch.from_numpy(masks // 255),
        "keypoints": torch.tensor([[[12.0, 9, 2], [0, 0, 0]]]),
    }
    torch.testing.assert_close(target, expected)


def test_a_detector_learns_from_images_with_flat_boxes_or_none():
    models = pytest.importorskip("torchvision.models.detection")
    backbone = torch.nn.Conv2d(3, 4, 3, stride=8)
    backbone.out_channels = 4
    anchors = models.rpn.AnchorGenerator(((16,),), ((1.0,),))
    model = models.RetinaNet(backbone, 2, 32, 40, anchor_generator=anchors)
    flat = {"boxes": [np.array([[1, 1, 1, 9], [4, 4, 20, 20.0]]), np.empty((0, 4))]}
    images, targets = to_detection((np.zeros((2, 3, 32, 40), np.float32), flat))
    assert [target["labels"].tolist() for target in targets] == [[1], []]
    assert all(loss.isfinite() and loss > 0 for loss in model(images, targets).values())


def test_what_no_detector_takes_is_named():
    boxed = {"image": IMAGE, "boxes": [[20, 20, 4, 4]], "box_format": "xywh"}
    for batch, message in [
        (batch_of((IMAGE, 1)), "no boxes"),
        (batch_of(T.Sample(**boxed), pipe=T.FlipLeftRight()), "ToTensor"),
        (batch_of(T.Sample(**boxed)), "box_format="),
        (batch_of(T.Sample(**boxed, labels=["cat"]), stack=False), "class numbers"),
    ]:
        with pytest.raises(PipelineError, match=message):
            to_detection(batch)
