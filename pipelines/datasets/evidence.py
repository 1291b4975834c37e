"""Telling masks from pictures by what they hold, helped by what they are called."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..images import Source
from ..images.pixels import to_gray
from .names import depth_words, mask_words, picture_words, words
from .objects import Size
from .shapes import Array

Content = Literal["blank", "labels", "soft", "photo"]
"""One value; areas of exact values; areas with blurred or compressed edges; anything else."""
Verdict = Literal["mask", "depth", "unclear", "misfit", "picture"]
"""A "misfit" looks like a mask but has the wrong size. "unclear" needs an option to settle it."""

_SAMPLED_SIDE = 192
_MIDDLE = 4096  # the side of the part that is looked at in a much larger picture
_MOST_VALUES = 64  # the pixel values that a probe keeps


class Probe(NamedTuple):
    """What one look at a file shows."""

    size: Size
    content: Content
    values: frozenset[bytes]  # some of its pixel values
    variety: int  # the number of values
    channels: int
    is_grey: bool
    is_deep: bool
    is_lossy: bool
    is_unusual: bool  # with fewer than 8 bits, white as zero, or slices
    thumbnail: Array


def probe(source: Source) -> Probe:
    """Decode a file, and compare a grid of its pixels with their neighbours."""
    height, width, _ = source.shape()
    if source.reads_windows and height * width > _MIDDLE**2 * 4:
        sides = min(width, _MIDDLE), min(height, _MIDDLE)
        corner = (width - sides[0]) // 2, (height - sides[1]) // 2
        image = source.decode_window((*corner, *sides), "mask")
    else:
        image = source.decode("mask", reduction=source.reduction_for(min(height, width) / 64))
    step = max(min(image.shape[:2]) // _SAMPLED_SIDE, 1)
    padded = np.pad(image, ((0, 1), (0, 1), (0, 0)), "edge") if min(image.shape[:2]) < 2 else image
    here, right, below = (
        part[::step, ::step] for part in (padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1])
    )
    is_flat = ((here == right) & (here == below)).all(axis=2).ravel()
    pixels = np.ascontiguousarray(here).view(f"V{here.shape[2] * here.itemsize}").ravel()
    values, solid, flat = np.unique(pixels), np.unique(pixels[is_flat]), is_flat.mean()
    grey = np.nan_to_num(here[..., :3].astype(np.float32), posinf=0, neginf=0)
    grey = (to_gray(grey) if grey.shape[2] == 3 else grey)[..., 0]
    grey = (grey - grey.min()) / (np.ptp(grey) or 1)
    is_grey = here.shape[2] < 3 or bool((here[..., :1] == here[..., 1:3]).mean() > 0.98)
    is_lossy, is_extreme = source.metadata.lossy, np.mean(abs(grey - 0.5) > 0.4) > 0.85
    content: Content = "photo"
    if len(values) == 1:
        content = "blank"
    elif source.bits == 1 and flat < 0.4:
        content = "photo"  # dithered
    elif len(values) <= 4 or (2 * len(solid) >= len(values) and (len(values) <= 16 or flat >= 0.6)):
        content = "labels"
    elif flat >= 0.6 or (is_grey and is_extreme):
        content = "soft"
    kept = values[: 0 if content == "soft" and is_extreme else _MOST_VALUES]
    rows, columns = (np.linspace(0, side - 1, 16).astype(int) for side in grey.shape)
    return Probe(
        Size(*source.shape()[:2]),
        content,
        frozenset(bytes(value) for value in kept),
        len(values),
        image.shape[2],
        is_grey,
        source.dtype.itemsize > 1,
        is_lossy,
        source.bits < 8 or source.white_is_zero or source.frames > 1,
        grey[rows][:, columns],
    )


def are_two_valued(masks: Sequence[Probe]) -> bool:
    return len(frozenset[bytes]().union(*(mask.values for mask in masks))) <= 2


def judge(
    pairs: Sequence[tuple[Probe, Probe]], name: str, picture_name: str, may_be_classes: bool = False
) -> Verdict:
    """Say what some files are to the pictures that they are named after.

    The names are those parts of their paths in which they differ. If the two folders
    `may_be_classes`, as `cat/` and `dog/` are, it takes more evidence to call one of them masks.
    """
    is_called_mask = mask_words(name) > mask_words(picture_name)
    is_beside_images = picture_words(picture_name) > picture_words(name)
    contents = {own.content for own, _ in pairs}
    fitting = [(own, picture) for own, picture in pairs if own.size == picture.size]
    if not fitting:
        is_plain = contents <= {"blank", "labels"} and all(own.is_grey for own, _ in pairs)
        is_array = all(
            own.is_deep and min(own.size) <= 8 for own, _ in pairs
        )  # a table, no picture
        is_misfit = is_called_mask and (contents <= {"blank", "labels"} or is_array)
        is_misfit |= (
            is_plain
            and "labels" in contents
            and is_beside_images
            and pairs[0][1].content == "photo"
        )
        return "misfit" if is_misfit else "picture"
    ours, pictures = zip(*fitting, strict=True)
    is_grey = all(own.is_grey for own in ours)
    if is_grey and depth_words(name) > depth_words(picture_name):
        return "depth"
    kinds = (
        {(each.content, each.channels, each.is_lossy) for each in side} for side in (ours, pictures)
    )
    if may_be_classes and not is_beside_images and next(kinds) == next(kinds):
        return "picture"  # nothing but a folder's name tells them apart
    if is_called_mask and "photo" not in contents:
        return "mask"
    if not is_called_mask and all(_look_alike(*pair) for pair in fitting):
        return "picture"  # one picture in two formats
    are_photos = all(each.content == "photo" for each in pictures)
    if "labels" in contents and contents <= {"labels", "blank"}:
        return (
            "mask"
            if _are_unlike(ours, pictures, may_be_classes and not is_beside_images)
            else "picture"
        )
    is_deeper = all(own.is_deep and not picture.is_deep for own, picture in fitting)
    is_plainer = is_deeper or all(own.channels < each.channels for own, each in fitting)
    if (
        is_called_mask
        and is_grey
        and is_plainer
        and (is_beside_images or not may_be_classes)
        and not any(own.is_lossy for own in ours)
    ):
        return "mask"  # a matte, or more classes than the sample tells from a photo
    if is_deeper and (is_grey or "flow" in words(name)):
        return "unclear"
    is_plainly_called = mask_words(name, weak=False) > mask_words(picture_name, weak=False)
    is_in_doubt = contents == {"soft"} and are_photos and is_grey
    is_in_doubt |= is_plainly_called and (is_grey or contents != {"photo"})
    return "unclear" if is_beside_images and is_in_doubt else "picture"


def _are_unlike(masks: Sequence[Probe], pictures: Sequence[Probe], may_be_classes: bool) -> bool:
    """Whether images of exact values differ in kind from those that they are named after."""
    contents, is_grey = {each.content for each in pictures}, all(mask.is_grey for mask in masks)
    colours = frozenset[bytes]().union(*(mask.values for mask in masks))
    share_a_palette = len(colours) <= 1.5 * max(len(mask.values) for mask in masks) + 1
    if may_be_classes:  # One of two class folders may simply hold drawings.
        is_rich = contents <= {"photo", "soft"} and any(p.variety > _MOST_VALUES for p in pictures)
        return (contents == {"photo"} and (is_grey or share_a_palette)) or (is_rich and is_grey)
    return "labels" not in contents or (is_grey and not any(each.is_grey for each in pictures))


def _look_alike(first: Probe, second: Probe) -> bool:
    """Whether the brightness of one follows that of the other."""
    ours, theirs = (each.thumbnail - each.thumbnail.mean() for each in (first, second))
    return bool(np.vdot(ours, theirs) > 0.95 * np.linalg.norm(ours) * np.linalg.norm(theirs))
