"""Steps that change each pixel's value."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness.peers import A, F, as_tensor, torch, v2
from harness.pictures import Array
from PIL import Image

from gluonaug import transforms as T

from ..entry import ALBUMENTATIONS, PILLOW, TORCHVISION, Entry, Peer
from ..forms import Form

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FACTORS, _TURNS = (0.6, 1.4), (-0.1, 0.1)


def values(form: Form) -> Iterator[Entry]:
    dtype = "float32" if form.dtype == "uint8" else "float16"
    yield Entry(
        T.Cast(dtype),
        torchvision=lambda images: images.to(getattr(torch, dtype)),
        numpy=lambda images: images.astype(dtype),
    )

    scale, to_float = np.float32(1 / form.white), A.ToFloat()

    def with_numpy(images: Array) -> Array:
        planes = np.moveaxis(images, -1, -3).astype(np.float32, order="C")
        return planes if scale == 1 else np.multiply(planes, scale, out=planes)

    def with_torch(images: Array) -> Any:
        return F.to_dtype(as_tensor(images).contiguous(), torch.float32, scale=True).numpy()

    to_tensor = [
        Peer(ALBUMENTATIONS, lambda image: to_float(image=image)["image"].transpose(2, 0, 1)),
        Peer(TORCHVISION, with_torch),
        Peer(f"{TORCHVISION} batch", with_torch, whole=True),
    ]
    yield Entry(T.ToTensor(), numpy=with_numpy, further=to_tensor)
    yield Entry(T.ToFloat(), to_float, numpy=lambda x: np.multiply(x, scale, dtype=np.float32))
    yield Entry(T.ChannelsFirst(), numpy=lambda images: np.moveaxis(images, -1, -3).copy())

    mean, std = (
        np.resize(np.float32(form.white) * np.array(three, np.float32), form.channels)
        for three in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    )
    means, stds = tuple(mean.tolist()), tuple(std.tolist())
    yield Entry(
        T.Normalize(means, stds),
        A.Normalize(means, stds, max_pixel_value=1),
        lambda images: F.normalize(images.float(), means, stds, inplace=form.dtype == "uint8"),
        numpy=lambda images: (images - mean) / std,
        options={"layout": "HWC"},
    )


def colour(form: Form) -> Iterator[Entry]:
    def finished(result: Array) -> Array:
        return result if form.dtype != "uint8" else (result + 0.5).clip(0, 255).astype(np.uint8)

    def scaled(images: Array, factor: float) -> Array:
        return finished(images * np.float32(factor))

    def saturated(images: Array, factor: float) -> Array:
        if form.channels < 3:
            return images.copy()
        matrix = np.eye(form.channels, dtype=np.float32)
        matrix[:3, :3] = matrix[:3, :3] * factor + _LUMA[:, None] * (1 - factor)
        return finished(images.astype(np.float32, copy=False) @ matrix)

    def shifted(images: Array, most: float) -> Array:
        shifts = [random.uniform(-most, most) * form.white for _ in range(form.channels)]
        return finished(images + np.array(shifts, np.float32))

    def on_white(images: Array) -> Array:
        opacity = images[..., 3:] / np.float32(form.white)
        return finished(images[..., :3] * opacity + form.white * (1 - opacity))

    def rgb_shift(levels: int) -> Any:
        return A.RGBShift(*[(-levels, levels)] * 3, p=1)

    def factor() -> float:
        return random.uniform(*_FACTORS)

    yield Entry(
        T.AdjustBrightness(1.2),
        A.MultiplicativeNoise((1.2, 1.2), p=1),
        partial(F.adjust_brightness, brightness_factor=1.2),
        numpy=partial(scaled, factor=1.2),
    )
    yield Entry(
        T.RandomBrightness(0.4),
        A.MultiplicativeNoise(_FACTORS, p=1),
        v2.ColorJitter(brightness=0.4),
        numpy=lambda image: scaled(image, factor()),
    )
    yield Entry(
        T.AdjustContrast(1.2),
        _jitter(contrast=(1.2, 1.2)),
        partial(F.adjust_contrast, contrast_factor=1.2),
    )
    yield Entry(T.RandomContrast(0.4), _jitter(contrast=_FACTORS), v2.ColorJitter(contrast=0.4))
    yield Entry(
        T.AdjustSaturation(1.2),
        _jitter(saturation=(1.2, 1.2)),
        partial(F.adjust_saturation, saturation_factor=1.2),
        numpy=partial(saturated, factor=1.2),
    )
    yield Entry(
        T.RandomSaturation(0.4),
        _jitter(saturation=_FACTORS),
        v2.ColorJitter(saturation=0.4),
        numpy=lambda image: saturated(image, factor()),
    )
    yield Entry(T.AdjustHue(0.1), _jitter(hue=(0.1, 0.1)), partial(F.adjust_hue, hue_factor=0.1))
    yield Entry(T.RandomHue(0.1), _jitter(hue=_TURNS), v2.ColorJitter(hue=0.1))
    yield Entry(
        T.RandomColorJitter(0.4, 0.4, 0.4, 0.1),
        _jitter(_FACTORS, _FACTORS, _FACTORS, _TURNS),
        v2.ColorJitter(0.4, 0.4, 0.4, 0.1),
    )
    yield Entry(T.RandomBrightnessContrast(), A.RandomBrightnessContrast(p=1))
    yield Entry(T.HSVShift(), A.HueSaturationValue(p=1))
    # Lighting adds one amount to each of red, green and blue.
    for step in (T.AdjustLighting((0.1, 0.1, 0.1)), T.RandomLighting(0.1)):
        yield Entry(step, rgb_shift(4), numpy=partial(shifted, most=0.015))
    yield Entry(T.RGBShift(0.08), rgb_shift(20), numpy=partial(shifted, most=0.08))
    for gray in (T.Gray(), T.RandomGray(1)):
        yield Entry(
            gray,
            A.ToGray(form.channels, p=1),
            partial(F.rgb_to_grayscale, num_output_channels=form.channels),
            numpy=partial(saturated, factor=0),
        )
    for to_rgb in (T.ToRGB(), T.ToRGBOnWhite()):
        if form.channels == 1:
            yield Entry(to_rgb, A.ToRGB(), F.grayscale_to_rgb, numpy=lambda x: x.repeat(3, -1))
        elif form.channels == 4 and isinstance(to_rgb, T.ToRGBOnWhite):
            pillow = [Peer(PILLOW, _on_white)] * (form.dtype == "uint8")
            yield Entry(to_rgb, numpy=on_white, further=pillow)
        else:
            yield Entry(to_rgb, numpy=lambda images: images[..., :3].copy())
    yield Entry(
        T.ChannelShuffle(),
        A.ChannelShuffle(p=1),
        v2.RandomChannelPermutation(),
        numpy=lambda image: image.take(random.sample(range(form.channels), form.channels), -1),
    )


def _on_white(image: Array) -> Array:
    picture = Image.fromarray(image)
    sheet = Image.new("RGB", picture.size, "white")
    sheet.paste(picture, mask=picture)
    return np.asarray(sheet)


def tone(form: Form) -> Iterator[Entry]:
    levels = np.arange(256, dtype=np.float32) / 255

    def gamma(images: Array, power: float) -> Array:
        if form.dtype == "uint8":
            return (levels**power * 255 + 0.5).astype(np.uint8).take(images)
        return images**power

    yield Entry(
        T.AdjustGamma(1.2),
        A.RandomGamma((120, 120), p=1),
        partial(F.adjust_gamma, gamma=1.2),
        numpy=partial(gamma, power=1.2),
    )
    yield Entry(
        T.RandomGamma(),
        A.RandomGamma((80, 125), p=1),
        numpy=lambda image: gamma(image, random.uniform(0.8, 1.25)),
    )
    half, white = form.white / 2, np.dtype(form.dtype).type(form.white)
    yield from _fixed_and_random(
        (T.Solarize(), T.RandomSolarize(p=1)),
        partial(A.Solarize, (0.5, 0.5)),
        partial(F.solarize, threshold=half),
        lambda images: np.minimum(images, white - images),
    )
    yield from _fixed_and_random(
        (T.Posterize(4), T.RandomPosterize(4, p=1)),
        partial(A.Posterize, (4, 4)),
        partial(F.posterize, bits=4),
        lambda x: x & 0xF0 if form.dtype == "uint8" else np.floor(x * 16).clip(0, 15) / 16,
    )
    yield from _fixed_and_random(
        (T.Invert(), T.RandomInvert(p=1)), A.InvertImg, F.invert, lambda images: white - images
    )
    yield from _fixed_and_random((T.Equalize(), T.RandomEqualize(p=1)), A.Equalize, F.equalize)
    yield from _fixed_and_random(
        (T.AutoContrast(), T.RandomAutoContrast(p=1)),
        partial(A.AutoContrast, method="pil"),
        F.autocontrast,
    )
    yield Entry(T.CLAHE(2.0), A.CLAHE((2, 2), p=1))


def _fixed_and_random(
    steps: tuple[T.Transform, T.Transform],
    album: Callable[..., Any],
    vision: Any,
    numpy: Any = None,
) -> Iterator[Entry]:
    return (Entry(step, album(p=1), vision, numpy=numpy) for step in steps)


def _jitter(
    brightness: tuple[float, float] = (1, 1),
    contrast: tuple[float, float] = (1, 1),
    saturation: tuple[float, float] = (1, 1),
    hue: tuple[float, float] = (0, 0),
) -> Any:
    return A.ColorJitter(brightness, contrast, saturation, hue, p=1)
