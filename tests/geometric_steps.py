"""Every geometric step, set up for images of about 100 pixels a side, and a blob to follow."""

from contextlib import suppress

import numpy as np

from gluonaug import transforms as T

WIDTH, HEIGHT = 112, 96

MOVES = [
    T.FlipLeftRight(),
    T.FlipTopBottom(),
    T.RandomFlipLeftRight(),
    T.RandomFlipTopBottom(),
    T.Transpose(),
    T.Rot90(),
    T.RandomRot90(),
    T.RandomSymmetry(),
    T.Roll((5, -7)),
    T.RandomRoll(8),
    T.Pad((1, 4, 6, 3)),
    T.PadToSize((130, 120)),
    T.PadToMultiple(32, position="top-left"),
    T.RandomExpand(p=1, max_ratio=1.4, keep_ratio=False),
    T.RandomCrop((90, 84), pad=3, if_smaller="pad"),
    T.CenterCrop((91, 80), if_smaller="pad"),
]
RESAMPLINGS = [
    T.Resize((131, 87)),
    T.Resize(90, keep_ratio=True, interpolation="bicubic"),
    T.Resize((99, 120), interpolation="opencv-bilinear"),
    T.ResizeToFit(125, interpolation="lanczos"),
    T.Letterbox(120),
    T.ScaleJitter(scale=(0.8, 1.3)),
    T.RandomResizedCrop((100, 90), scale=0.7),
    T.Rotate(33),
    T.Rotate(-20, zoom_in=True),
    T.Rotate(15, zoom_out=True, interpolation="bicubic"),
    T.RandomRotation(180, expand=True),
    T.RandomAffine(40, 0.08, (0.8, 1.2), 12),
    T.RandomAffine(10, 4, 1, 5, scale_y=(0.9, 1.2), shear_y=10, in_pixels=True),
    T.Affine(12, 0.03, 1.1, -8, translate_y=-0.02, scale_y=0.9, shear_y=5),
    T.RandomPerspective(0.3, p=1),
    T.RandomPerspective(0.2, p=1, zoom_in=True),
    T.RandomShortSide((85, 120)),
]
WINDOWS = [
    T.Crop(7, 3, 70, 72),
    T.CropResize(5, 8, 72, 70, (100, 90)),
    T.RandomCropWithConstraints(p=1, min_scale=0.8),
    T.RandomIoUCrop((0.8, 1)),
    T.RandomSizeCrop((80, 100)),
    T.RandomCropAroundBoxes(margin=30),
    T.RandomCropAroundMask((100, 90), if_smaller="pad"),
]


class Wave(T.Transform, register=False):
    """A dense map whose formula the tests know."""

    border: T.Border = "constant"

    def plan(self, frame, drawn):
        return T.Displace(wave, (), "bilinear", self.border, frame.pixel(0))


def wave(width, height):
    y, x = np.mgrid[:height, :width].astype(np.float32)
    return x + 4 * np.sin(y / 19) - 2, y + 3 * np.cos(x / 23)


def effects_of(step):
    """What a step states for the test size, over a few draws."""
    frame = T.Frame(WIDTH, HEIGHT, 3, np.dtype("uint8"), 255.0)
    stated = [step.plan(frame, step.draw(frame, T.Draws(n, 0))) for n in range(8)]
    return [e for each in stated for e in (each if isinstance(each, list) else [each])]


def _others():
    """The library's further geometric steps, as they are by default."""
    listed = {type(step) for step in MOVES + RESAMPLINGS + WINDOWS}
    for cls in T.registry.values():
        if cls.__module__.startswith("gluonaug.") and cls not in (*listed, T.Normalize):
            with suppress(T.SpecError, NotImplementedError):
                if any(isinstance(e, T.Move | T.Warp | T.Displace) for e in effects_of(cls())):
                    yield cls()


OTHERS = list(_others())
DISTORTIONS = [Wave(), *(s for s in OTHERS if T.Displace in map(type, effects_of(s)))]
ALL = MOVES + RESAMPLINGS + WINDOWS + DISTORTIONS


def name(step):
    return type(step).__name__


def blob(x, y, sigma=1.3, radius=7.0):
    """A Gaussian spot at (x, y), labelled in every way as a disc.

    The spot is small, since a curved map moves the centroid of a wide one off its centre.
    """
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    squared = (columns - x) ** 2 + (rows - y) ** 2
    disc = squared <= radius**2
    return T.Sample(
        np.exp(-squared / (2 * sigma**2)).astype(np.float32),
        mask=disc.astype(np.uint8),
        boxes=[[x - radius, y - radius, x + radius, y + radius]],
        labels=[3],
        keypoints=[[[x, y, 2]]],
        instance_masks=disc[None],
    )


def centroid(weights):
    rows, columns = np.indices(weights.shape) + 0.5
    return np.array([(columns * weights).sum(), (rows * weights).sum()]) / weights.sum()


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
