"""torchvision, timm and Albumentations, kept off the network, and one way to call them all."""

import os
import random
from importlib import import_module

import numpy as np
from PIL import Image

# These are read on import.
os.environ.update(
    NO_ALBUMENTATIONS_UPDATE="1",
    ALBUMENTATIONS_NO_TELEMETRY="1",
    ALBUMENTATIONS_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
)

A = import_module("albumentations")
timm = import_module("timm.data")
torch = import_module("torch")
v1 = import_module("torchvision.transforms")
v2 = import_module("torchvision.transforms.v2")
tv_tensors = import_module("torchvision.tv_tensors")


def seed_all(transform):
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    if hasattr(transform, "set_random_seed"):
        transform.set_random_seed(0)


def call_of(transform, image, mask=None, boxes=None):
    """A call of `transform` that gives its image. The input is in the library's usual types."""
    if isinstance(transform, A.BaseCompose | A.BasicTransform):
        labels = {} if mask is None else {"mask": mask}
        if boxes is not None:
            labels |= {"bboxes": boxes, "labels": np.arange(len(boxes))}
        return lambda: transform(image=image, **labels)["image"]
    picture = Image.fromarray(image)
    target = {} if mask is None else {"mask": tv_tensors.Mask(mask)}
    if boxes is not None:
        corners = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[:2])
        target |= {"boxes": corners, "labels": torch.arange(len(boxes))}
    return (lambda: transform(picture, target)[0]) if target else (lambda: transform(picture))
