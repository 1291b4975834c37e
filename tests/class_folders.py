"""A small tree of class folders, and a pipeline for it."""

import numpy as np
from PIL import Image

from gluonaug import transforms as T

CLASSES = ["ant", "bee", "cat"]


def training_pipeline(*more, seed=5):
    steps = [T.RandomResizedCrop(16), T.RandomFlipLeftRight(), T.ToTensor(), *more]
    return T.Compose(steps, seed=seed)


def write_tree(root, count=22):
    """Noise in JPEG files of many sizes and every subsampling. Returns the paths, sorted."""
    rng = np.random.default_rng(0)
    for number in range(count):
        folder = root / CLASSES[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 256, (*rng.integers(40, 120, 2), 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"{number:02}.jpg", subsampling=number // 3 % 3)
    return sorted(root.glob("*/*.jpg"))


def stream(batches):
    """Every image and label of an epoch, as bytes."""
    return [(np.asarray(x).tobytes(), np.asarray(y).tobytes()) for x, y in batches]
