"""The other libraries, each held to one thread and kept off the network."""

import os
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from .pictures import Array
from .processor import hold_peer_kernels

# These are read on import.
os.environ.update(ALBUMENTATIONS_NO_TELEMETRY="1", ALBUMENTATIONS_OFFLINE="1", VIPS_CONCURRENCY="1")

A: Any = import_module("albumentations")
cv2: Any = import_module("cv2")
torch: Any = import_module("torch")
torchvision: Any = import_module("torchvision")
v2: Any = import_module("torchvision.transforms.v2")

cv2.setNumThreads(0)
torch.set_num_threads(1)
hold_peer_kernels()

F: Any = v2.functional
BILINEAR = v2.InterpolationMode.BILINEAR


def as_tensor(image: Array) -> Any:
    """A channels-first view of HWC or NHWC memory, the form that torchvision resizes fastest."""
    return torch.from_numpy(image).movedim(-1, -3)


def as_pillow(image: Array) -> Image.Image:
    return Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def from_pillow(image: Image.Image) -> Array:
    return np.atleast_3d(np.asarray(image))


def tagged(image: Any, mask: Array, boxes: Array, labels: Array) -> dict[str, Any]:
    """An image and its labels, as torchvision's transforms take them."""
    kinds = torchvision.tv_tensors
    return {
        "image": image,
        "mask": kinds.Mask(torch.from_numpy(mask)),
        "boxes": kinds.BoundingBoxes(
            torch.from_numpy(boxes), format="XYXY", canvas_size=mask.shape
        ),
        "labels": torch.from_numpy(labels),
    }


def albumentations(steps: list[Any], boxes: bool = False) -> Any:
    """A pipeline with the checks that can be switched off switched off."""
    settings = A.BboxParams("pascal_voc", label_fields=["labels"], check_each_transform=False)
    return A.Compose(
        steps, settings if boxes else None, is_check_shapes=False, seed=0, telemetry=False
    )
