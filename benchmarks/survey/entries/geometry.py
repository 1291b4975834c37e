"""Steps that move pixels. NumPy's forms index from the end, so that they take a batch too."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness.peers import BILINEAR, A, F, v2
from harness.pictures import Array
from PIL import Image, ImageOps

from gluonaug import transforms as T

from ..entry import NO_ANTIALIASING, Entry
from ..forms import Form

_PLANE = (-3, -2)
_SMOOTH = Image.Resampling.BILINEAR
_TURNS = Image.Transpose


def crops(form: Form) -> Iterator[Entry]:
    width, height = form.width * 7 // 8, form.height * 7 // 8
    spare_x, spare_y, size = form.width - width, form.height - height, (width, height)
    x, y, side = spare_x // 2, spare_y // 2, _shrunk_side(form)

    def window(images: Array, x: int = x, y: int = y) -> Array:
        return images[..., y : y + height, x : x + width, :]

    def five(images: Array) -> list[Array]:
        corners = ((0, 0), (spare_x, 0), (0, spare_y), (spare_x, spare_y), (x, y))
        return [window(images, *corner) for corner in corners]

    box = (x, y, x + width, y + height)
    cut = partial(F.crop, top=y, left=x, height=height, width=width)
    yield Entry(T.Crop(x, y, *size), A.Crop(*box), cut, numpy=window)
    yield Entry(T.CenterCrop(size), A.CenterCrop(height, width), cut, numpy=window)
    yield Entry(
        T.RandomCrop(size),
        A.RandomCrop(height, width),
        v2.RandomCrop((height, width)),
        numpy=lambda image: window(image, random.randint(0, spare_x), random.randint(0, spare_y)),
    )
    yield _resizing(
        T.CropResize(x, y, *size, side),
        lambda **how: [A.Crop(*box), A.Resize(side, side, **how)],
        partial(F.resized_crop, **cut.keywords, size=[side, side]),
        lambda image: image.resize((side, side), _SMOOTH, box),
    )
    yield _resizing(
        T.RandomResizedCrop(side),
        partial(A.RandomResizedCrop, (side, side)),
        v2.RandomResizedCrop(side),
        uneven=True,
    )
    low, high = form.height // 2, form.height * 3 // 4

    def of_any_size(image: Array) -> Array:
        wide, tall = random.randint(low, high), random.randint(low, high)
        x, y = random.randint(0, form.width - wide), random.randint(0, form.height - tall)
        return image[y : y + tall, x : x + wide]

    yield Entry(T.RandomSizeCrop((low, high)), numpy=of_any_size, uneven=True)
    if form.labels:
        yield from _crops_by_labels(width, height)
    else:
        yield Entry(
            T.FiveCrop(size),
            torchvision=partial(F.five_crop, size=[height, width]),
            numpy=lambda images: np.stack(five(images), -4),
        )
        yield Entry(
            T.TenCrop(size),
            torchvision=partial(F.ten_crop, size=[height, width]),
            numpy=lambda images: np.stack(five(images) + five(images[..., ::-1, :]), -4),
        )
        yield from _views(form, side)


def _views(form: Form, side: int) -> Iterator[Entry]:
    width, height, crop = form.width // 2, form.height // 2, v2.RandomResizedCrop(side)
    corners = [(x, y) for y in _starts(form.height, height) for x in _starts(form.width, width)]

    def tiles(images: Array) -> Array:
        return np.stack([images[..., y : y + height, x : x + width, :] for x, y in corners], -4)

    yield Entry(T.Tile((width, height)), numpy=tiles)
    yield Entry(
        T.Views(T.RandomResizedCrop(side), copies=2),
        torchvision=lambda image: (crop(image), crop(image)),
        uneven=True,
    )


def _starts(length: int, side: int) -> list[int]:
    return [*range(0, length - side, side), length - side]


def _crops_by_labels(width: int, height: int) -> Iterator[Entry]:
    yield Entry(T.RandomCropWithConstraints(p=1), torchvision=v2.RandomIoUCrop(), uneven=True)
    yield Entry(T.RandomIoUCrop(), torchvision=v2.RandomIoUCrop(), uneven=True)
    yield Entry(T.RandomCropAroundBoxes(), A.BBoxSafeRandomCrop())
    yield Entry(T.RandomCropAroundMask((width, height)), A.CropNonEmptyMaskIfExists(height, width))


def pads(form: Form) -> Iterator[Entry]:
    def padded(step: T.Transform, album: Any, width: int, height: int) -> Entry:
        left, top = (width - form.width) // 2, (height - form.height) // 2
        right, bottom = width - form.width - left, height - form.height - top

        def with_numpy(images: Array) -> Array:
            out = np.zeros((*images.shape[:-3], height, width, form.channels), images.dtype)
            out[..., top : top + form.height, left : left + form.width, :] = images
            return out

        vision = partial(F.pad, padding=[left, top, right, bottom])
        return Entry(step, album, vision, numpy=with_numpy)

    wide, high = form.width * 5 // 4, form.height * 5 // 4
    yield padded(T.Pad(4), A.Pad(4), form.width + 8, form.height + 8)
    yield padded(T.PadToSize((wide, high)), A.PadIfNeeded(high, wide), wide, high)
    rounded = (side + -side % 48 for side in form[:2])
    yield padded(T.PadToMultiple(48), A.PadIfNeeded(None, None, 48, 48), *rounded)
    zoom_out = v2.RandomZoomOut(side_range=(1, 2), p=1)
    yield Entry(T.RandomExpand(p=1, max_ratio=2), torchvision=zoom_out, uneven=True)


def resizes(form: Form) -> Iterator[Entry]:
    side = _shrunk_side(form)
    square, canvas = (side, side), (side, side * 5 // 4)
    fit = [round(length * side / form.width) for length in (form.height, form.width)]
    yield _resizing(
        T.Resize(side),
        partial(A.Resize, side, side),
        partial(F.resize, size=square),
        lambda image: image.resize(square, _SMOOTH),
    )
    yield _resizing(
        T.ResizeToFit(side),
        partial(A.LongestMaxSize, side),
        partial(F.resize, size=fit),
        lambda image: ImageOps.contain(image, square, _SMOOTH),
    )
    detr = T.DetrResize(side, max_size=2 * side)
    high, wide = detr(np.zeros((form.height, form.width), np.uint8)).shape
    yield _resizing(
        detr,
        partial(A.Resize, high, wide),
        partial(F.resize, size=[high, wide]),
        lambda image: image.resize((wide, high), _SMOOTH),
    )
    top, bottom = (canvas[1] - fit[0]) // 2, (canvas[1] - fit[0] + 1) // 2
    yield Entry(
        T.Letterbox(canvas),
        A.LetterBox(canvas[::-1]),
        lambda image: F.pad(F.resize(image, fit), [0, top, 0, bottom]),
        pillow=lambda image: ImageOps.pad(image, canvas, _SMOOTH),
        lighter=NO_ANTIALIASING,
    )
    yield _resizing(
        T.ScaleJitter(scale=(0.6, 0.8)),
        partial(A.RandomScale, (-0.4, -0.2), p=1),
        v2.ScaleJitter(form[:2], (0.6, 0.8)),
    )
    sides = [side * eighths // 8 for eighths in (7, 8, 9)]
    yield _resizing(
        T.RandomShortSide(among=sides),
        partial(A.SmallestMaxSize, sides),
        v2.RandomShortestSize(sides),
        uneven=True,
    )


def turns(form: Form) -> Iterator[Entry]:
    def turned(step: T.Transform, album: Any, vision: Any, turn: Any, numpy: Any) -> Entry:
        return Entry(step, album, vision, pillow=lambda image: image.transpose(turn), numpy=numpy)

    def on_tensors(function: Callable[[Any], Any]) -> Any:
        """torch's own functions move no boxes."""
        return None if form.labels else function

    mirror = (F.horizontal_flip, _TURNS.FLIP_LEFT_RIGHT, lambda images: images[..., ::-1, :])
    flip = (F.vertical_flip, _TURNS.FLIP_TOP_BOTTOM, lambda images: images[..., ::-1, :, :])
    yield turned(T.FlipLeftRight(), A.HorizontalFlip(p=1), *mirror)
    yield turned(T.RandomFlipLeftRight(1), A.HorizontalFlip(p=1), *mirror)
    yield turned(T.FlipTopBottom(), A.VerticalFlip(p=1), *flip)
    yield turned(T.RandomFlipTopBottom(1), A.VerticalFlip(p=1), *flip)
    yield turned(
        T.Transpose(),
        A.Transpose(p=1),
        on_tensors(lambda images: images.mT),
        _TURNS.TRANSPOSE,
        lambda images: images.swapaxes(*_PLANE),
    )
    yield turned(
        T.Rot90(),
        A.RandomRotate90(group_element="r90"),
        on_tensors(lambda images: images.rot90(1, (-2, -1))),
        _TURNS.ROTATE_90,
        partial(np.rot90, axes=_PLANE),
    )
    yield Entry(
        T.RandomRot90(),
        A.RandomRotate90(),
        pillow=lambda image: image.rotate(90 * random.randrange(4), expand=True),
        numpy=lambda image: np.rot90(image, random.randrange(4)),
        uneven=True,
    )
    yield Entry(
        T.RandomSymmetry(),
        A.D4(),
        numpy=lambda image: np.rot90(image, random.randrange(4))[:: random.choice((1, -1))],
        uneven=True,
    )
    yield Entry(
        T.Roll((8, 8)),
        torchvision=on_tensors(lambda images: images.roll((8, 8), (-2, -1))),
        numpy=partial(np.roll, shift=(8, 8), axis=_PLANE),
    )
    yield Entry(
        T.RandomRoll(),
        numpy=lambda image: np.roll(image, [random.randrange(n) for n in image.shape[:2]], _PLANE),
    )


def warps(form: Form) -> Iterator[Entry]:
    yield Entry(
        T.Rotate(20),
        A.Rotate((20, 20), p=1),
        partial(F.rotate, angle=20, interpolation=BILINEAR),
        pillow=lambda image: image.rotate(20, _SMOOTH),
    )
    yield Entry(T.RandomRotation(30), A.Rotate((-30, 30), p=1), v2.RandomRotation(30, BILINEAR))
    yield Entry(
        T.RandomAffine(15, 0.1, (0.8, 1.2), 5),
        A.Affine((0.8, 1.2), (-0.1, 0.1), rotate=(-15, 15), shear=(-5, 5), p=1),
        v2.RandomAffine(15, (0.1, 0.1), (0.8, 1.2), 5, BILINEAR),
    )
    yield Entry(
        T.Affine(15, scale=1.1, shear=5),
        A.Affine((1.1, 1.1), rotate=(15, 15), shear={"x": (5, 5), "y": (0, 0)}, p=1),
        v2.RandomAffine((-15, -15), None, (1.1, 1.1), (5, 5), BILINEAR),
    )
    yield Entry(T.RandomPerspective(0.2, 1), A.Perspective(p=1), v2.RandomPerspective(0.2, 1))
    # torchvision's elastic blurs a field of noise, which is far more work than a coarse grid.
    yield Entry(T.Elastic(), A.ElasticTransform(p=1))
    yield Entry(T.GridDistortion(), A.GridDistortion(p=1))
    yield Entry(T.LensDistortion(), A.OpticalDistortion((-0.15, 0.15), p=1))


def _shrunk_side(form: Form) -> int:
    """A photo comes out at about 224 pixels, and a camera's picture at 1024."""
    return min(form.height * 3 // 5, 1024)


def _resizing(
    step: T.Transform,
    album: Callable[..., Any],
    vision: Any,
    pillow: Any = None,
    uneven: bool = False,
) -> Entry:
    """AlbumentationsX runs twice: as it comes, and with the area filter, which antialiases."""
    area = album(area_for_downscale="image")
    return Entry(
        step, album(), vision, area=area, pillow=pillow, lighter=NO_ANTIALIASING, uneven=uneven
    )
