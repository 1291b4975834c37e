"""Blurs, damage and erasing. Each peer gets our kernel size, so that the work is the same."""

import random
from collections.abc import Iterator
from functools import partial

import numpy as np
from harness.peers import A, F, cv2, v2
from harness.pictures import Array
from PIL import Image, ImageFilter

from gluonaug import transforms as T

from ..entry import NO_ANTIALIASING, Entry
from ..forms import Form


def blurs(form: Form) -> Iterator[Entry]:
    yield Entry(
        T.GaussianBlur(7, (1, 2)),
        A.GaussianBlur((7, 7), (1, 2), p=1),
        v2.GaussianBlur(7, (1, 2)),
        pillow=lambda image: image.filter(ImageFilter.GaussianBlur(random.uniform(1, 2))),
    )
    yield Entry(
        T.BoxBlur(5), A.Blur((5, 5), p=1), pillow=lambda x: x.filter(ImageFilter.BoxBlur(2))
    )
    yield Entry(T.MedianBlur(5), A.MedianBlur((5, 5), p=1))
    yield Entry(T.MotionBlur(7), A.MotionBlur((7, 7), allow_shifted=False, p=1))
    yield Entry(T.Defocus(3), A.Defocus((3, 3), (0.1, 0.1), p=1))
    for kind, operation in ((T.Erode, "erosion"), (T.Dilate, "dilation")):
        yield Entry(kind(5, "ellipse"), A.Morphological((5, 5), operation, p=1))
    # All of these are one 3×3 convolution, though AlbumentationsX weighs it differently.
    for step in (T.AdjustSharpness(2), T.RandomAdjustSharpness(2, p=1), T.Sharpen()):
        sharpen = A.Sharpen((0.08, 0.08), (1, 1), p=1)
        yield Entry(step, sharpen, partial(F.adjust_sharpness, sharpness_factor=2))


def damage(form: Form) -> Iterator[Entry]:
    def down_and_up(image: Image.Image) -> Image.Image:
        return image.resize(small, Image.Resampling.BILINEAR).resize(
            image.size, Image.Resampling.BILINEAR
        )

    small = round(form.width * 0.4), round(form.height * 0.4)
    yield Entry(
        T.GaussianNoise(0.1), A.GaussNoise((0.1, 0.1), per_channel=True, p=1), v2.GaussianNoise()
    )
    yield Entry(T.SaltAndPepper(0.03), A.SaltAndPepper((0.03, 0.03), p=1))
    yield Entry(T.JPEG(75), A.ImageCompression("jpeg", (75, 75), p=1), partial(F.jpeg, quality=75))
    linear, area = (
        A.Downscale((0.4, 0.4), {"downscale": down, "upscale": cv2.INTER_LINEAR}, p=1)
        for down in (cv2.INTER_LINEAR, cv2.INTER_AREA)
    )
    yield Entry(
        T.Downscale(0.4),
        linear,
        lambda images: F.resize(F.resize(images, small[::-1]), (form.height, form.width)),
        area=area,
        pillow=down_and_up,
        lighter=NO_ANTIALIASING,
    )


def erasing(form: Form) -> Iterator[Entry]:
    def erased(image: Array, holes: int, least: float, most: float) -> Array:
        image = np.array(image)
        for _ in range(holes):
            width, height = (round(side * random.uniform(least, most)) for side in form[:2])
            x, y = random.randint(0, form.width - width), random.randint(0, form.height - height)
            image[y : y + height, x : x + width] = 0
        return image

    yield Entry(
        T.RandomErasing(1),
        A.Erasing(p=1),
        v2.RandomErasing(1),
        numpy=partial(erased, holes=1, least=0.2, most=0.6),
    )
    yield Entry(
        T.CoarseDropout(4, (0.05, 0.2)),
        A.CoarseDropout((4, 4), (0.05, 0.2), (0.05, 0.2), p=1),
        numpy=partial(erased, holes=4, least=0.05, most=0.2),
    )
    pitch = form.height // 6
    yield Entry(T.GridDropout(0.5, 6), A.GridDropout(0.5, unit_size_range=(pitch, pitch + 1), p=1))
