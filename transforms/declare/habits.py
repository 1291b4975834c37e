"""What users of other libraries write out of habit, and what to write here.

Only tables and their look-ups live here. Steps are named by text, since this layer is below them.
"""

import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, NoReturn

from ..errors import suggest

TRANSLATE = "pipelines.translate(...) converts a whole pipeline."

LIBRARIES = {
    "torchvision.transforms": "torchvision",
    "timm.data": "timm",
    "albumentations": "Albumentations",
}
"""The packages whose transforms would pass an array through untouched, or fail on it."""

CLASSES = {
    # torchvision and timm
    "ColorJitter": "write RandomColorJitter(brightness, contrast, saturation, hue)",
    "ConvertImageDtype": "write ToTensor(), or Cast(dtype) to keep the values",
    "ElasticTransform": "write Elastic(strength, cells)",
    "Grayscale": "write Gray(channels=1), or Gray() for three channels",
    "Identity": "write Compose([])",
    "InterpolationMode": 'write the name, as in interpolation="bicubic"',
    "Lambda": "put the function itself in the list",
    "Mixup": "write OneOf([MixUp(num_classes), CutMix(num_classes)])",
    "PILToTensor": "write ChannelsFirst(), or ToTensor() to divide by white too",
    "RGB": "write ToRGB()",
    "RandomAutocontrast": "write RandomAutoContrast(p)",
    "RandomChannelPermutation": "write ChannelShuffle()",
    "RandomChoice": "write OneOf(transforms, weights)",
    "RandomGrayscale": "write RandomGray(p=0.1)",
    "RandomHorizontalFlip": "write RandomFlipLeftRight(p)",
    "RandomResizedCropAndInterpolation": "write RandomResizedCrop(size, scale, ratio)",
    "RandomVerticalFlip": "write RandomFlipTopBottom(p)",
    "RandomZoomOut": "write RandomExpand(p, max_ratio)",
    "ToDtype": "write ToTensor(), or Cast(dtype) to keep the values",
    "ToImage": "write ToTensor() last, in place of ToImage and ToDtype",
    "ToPILImage": "leave it out, since steps take arrays and PIL images alike",
    "TrivialAugmentWide": "write TrivialAugment()",
    **dict.fromkeys(
        ("ClampBoundingBoxes", "SanitizeBoundingBoxes"),
        "leave it out, since a Sample clips its boxes and drops those that have left",
    ),
    # Albumentations
    "BBoxSafeRandomCrop": "write RandomCropAroundBoxes()",
    "BboxParams": "write Sample(image, boxes=..., labels=..., box_format=...)",
    "Blur": "write BoxBlur(kernel_size, p=0.5)",
    "CropNonEmptyMaskIfExists": "write RandomCropAroundMask((width, height))",
    "Cutout": "write CoarseDropout(holes, extent, p=0.5)",
    "D4": "write RandomSymmetry()",
    "Erasing": "write RandomErasing()",
    "FancyPCA": "write RandomLighting(alpha, p=0.5)",
    "GaussNoise": "write GaussianNoise(sigma, p=0.5), with sigma as a share of white",
    "HorizontalFlip": "write RandomFlipLeftRight(p)",
    "ImageCompression": "write JPEG(quality, p=0.5)",
    "InvertImg": "write RandomInvert(p)",
    "KeypointParams": "write Sample(image, keypoints=...)",
    "LongestMaxSize": "write ResizeToFit(size)",
    "NoOp": "write Compose([])",
    "OpticalDistortion": "write LensDistortion(k, p=0.5)",
    "PadIfNeeded": "write PadToSize((width, height)) or PadToMultiple(multiple)",
    "RandomRotate90": "write RandomRot90()",
    "RandomScale": "write ScaleJitter(scale=(0.9, 1.1), p=0.5)",
    "ReplayCompose": "write Compose(...).record(image)",
    "SafeRotate": "write RandomRotation(angle_limits, zoom_out=True, p=0.5)",
    "Sequential": "write Compose(transforms, p=0.5)",
    "ShiftScaleRotate": "write RandomAffine(rotate, translate, scale=(0.9, 1.1), p=0.5)",
    "SmallestMaxSize": "write Resize(size, keep_ratio=True)",
    "SquareSymmetry": "write RandomSymmetry()",
    "ToGray": "write RandomGray(p)",
    "ToTensorV2": "write ToTensor(), before Normalize and not after it",
    "VerticalFlip": "write RandomFlipTopBottom(p)",
    # These have no counterpart with the same defaults and units, so a short rewrite would mislead.
    **dict.fromkeys(
        (
            *("HueSaturationValue", "Morphological", "Perspective", "RandomPhotometricDistort"),
            *("RandomResize", "RandomShortestSize", "RandomSizedCrop"),
        ),
        "build it in its own library, and print pipelines.translate(step) for the steps to write",
    ),
    # Gluon
    "HybridCompose": "write Compose(transforms)",
    "HybridRandomApply": "write RandomApply(transforms, p)",
}
"""Other libraries' classes, each with what to do here."""

_SIZE = "size=(width, height)"
_BORDER = 'border="constant", "edge", "reflect" or "wrap"'
_MASK_FILL = 'Compose([...], labels={"mask_fill": 255})'
_SAMPLE = "aug(Sample(image, mask=..., boxes=..., keypoints=...)) when you call it"

ARGUMENTS: dict[str, dict[str, str]] = {
    "always_apply": {"p": "p=1"},
    "antialias": {"": "nothing, since what shrinks is always antialiased"},
    "inplace": {"": "nothing, since inputs never change"},
    **{name: {"size": _SIZE} for name in ("height", "width", "min_height", "min_width")},
    "target_size": {"size": _SIZE},
    "max_size": {"enlarge": "size, which bounds both sides"},
    "padding": {"pad": "pad=n, or pad=(top, bottom, left, right)"},
    "pad_if_needed": {"if_smaller": 'if_smaller="pad"'},
    **{name: {"border": _BORDER} for name in ("border_mode", "padding_mode", "mode")},
    **{
        name: {"fill": "fill", "pad_value": "pad_value", "value": "value"}
        for name in ("cval", "fill", "fill_value", "value")
    },
    **{name: {"": _MASK_FILL} for name in ("cval_mask", "fill_mask", "mask_value")},
    "mask_interpolation": {"": "nothing, since masks always take the nearest pixel"},
    "resample": {"interpolation": "interpolation"},
    "degrees": {"angle_limits": "angle_limits", "rotate": "rotate"},
    "limit": {
        "angle_limits": "angle_limits",
        "rotation_degrees": "RandomRotation(limit, p=0.5), since Rotate has a fixed angle",
    },
    "rotate_limit": {"rotate": "rotate"},
    **{name: {"translate": "translate"} for name in ("shift_limit", "translate_percent")},
    "translate_px": {"translate": "translate, as a share of the side"},
    "scale_limit": {"scale": "scale=(1 - limit, 1 + limit)"},
    **{name: {"x": "x, y, width=x_max - x_min"} for name in ("x_min", "x_max")},
    **{name: {"y": "x, y, height=y_max - y_min"} for name in ("y_min", "y_max")},
    "vertical_flip": {"vertical": "vertical"},
    "num_output_channels": {"channels": "channels"},
    "max_pixel_value": {"std": "ToTensor() before it, which divides by white"},
    "scale": {"dtype": "ToTensor(), which divides by white"},
    "mean": {"sigma": "sigma alone"},
    "brightness_limit": {"brightness": "brightness"},
    "contrast_limit": {"contrast": "contrast"},
    "gamma_limit": {"gamma": "gamma, divided by 100: (80, 120) is (0.8, 1.2)"},
    "blur_limit": {"kernel_size": "kernel_size"},
    "sigma_limit": {"sigma": "sigma"},
    "std_range": {"sigma": "sigma"},
    "var_limit": {"sigma": "sigma, as the square root of the variance over 255"},
    "alpha": {"cells": "strength and cells", "amount": "amount"},
    "sigma": {"cells": "strength and cells"},
    "num_steps": {"cells": "cells"},
    "distort_limit": {"strength": "strength", "k": "k"},
    **{
        name: {"quality": "quality=(low, high)"}
        for name in ("quality_range", "quality_lower", "quality_upper")
    },
    "scale_range": {"scale": "scale"},
    "num_bits": {"bits": "bits"},
    "tile_grid_size": {"tiles": "tiles"},
    **{f"{c}_shift_limit": {"shift": "shift, as a share of white: 20 is 20 / 255"} for c in "rgb"},
    **{name: {"holes": "holes=(low, high)"} for name in ("num_holes_range", "max_holes")},
    **{
        name: {"extent": "extent, as a share of the side"}
        for name in ("hole_height_range", "hole_width_range", "max_height", "max_width")
    },
    "probability": {"p": "p"},
    **{
        name: {"fuse": _SAMPLE} for name in ("bbox_params", "keypoint_params", "additional_targets")
    },
    **{name: {"fuse": "nothing, since all is checked"} for name in ("strict", "is_check_shapes")},
}
"""Other libraries' arguments, as `{theirs: {ours: what to write}}`.

The advice is that of the first `ours` which the step takes. An empty `ours` suits every step.
"""

TARGETS = {
    "image": "image",
    "mask": "mask",
    "masks": "instance_masks",
    "bboxes": "boxes",
    "keypoints": "keypoints",
    **dict.fromkeys(("labels", "class_labels", "category_ids"), "labels"),
}
"""The keywords of a call in Albumentations, and the fields of a Sample."""

_PER_OBJECT = "Values with a row for each object go in columns={...}."
FIELDS = {
    **{theirs: f"Write {ours}=." for theirs, ours in TARGETS.items()},
    "img": "Write image=.",
    "label": "Write labels=.",
    "bounding_boxes": "Write boxes=.",
    "segmentation": "Write polygons=, with (P, 2) outlines, or mask= for a class at each pixel.",
    "masks": "Write instance_masks= for one mask an object, or mask= for a class at each pixel.",
    **dict.fromkeys(("format", "bbox_format", "bbox_params"), "Write box_format=."),
    **dict.fromkeys(("area", "iscrowd", "label_fields"), _PER_OBJECT),
    **dict.fromkeys(
        ("additional_targets", "image0", "image1", "image2"),
        "Further images go in twins={...} to share colour changes, or else in images={...}.",
    ),
    "target": 'Give its parts by name, as in Sample(image, boxes=target["boxes"]).',
    "canvas_size": "Leave it out, since the image gives the size.",
    **dict.fromkeys(("fill_mask", "mask_value"), "Write mask_fill=."),
}
"""What other libraries call the parts of a sample, each with what to do here."""

SIZE_FIRST = {
    *("CenterCrop", "FiveCrop", "Letterbox", "Mosaic", "PadToSize", "RandomCrop"),
    *("RandomCropAroundMask", "RandomResizedCrop", "Resize", "ResizeToFit", "TenCrop"),
}
"""The steps that Albumentations would give a height and a width by position."""

_SIDES = "Padding is one number, or (top, bottom, left, right)."
LISTS = {
    ("GaussianBlur", "kernel_size"): "For a range of strengths, write sigma=(low, high).",
    ("OneOf", "p"): "The chances of its steps are weights=[...].",
    ("Pad", "pad"): _SIDES,
    ("RandomAffine", "translate"): "One number is a shift of up to that share either way.",
    ("RandomCrop", "pad"): _SIDES,
}
"""The arguments for which other libraries take lists that are refused here."""


class Doubt(NamedTuple):
    """A value that is valid, but almost surely meant in another library's way."""

    argument: str
    applies: Callable[[Any], bool]
    """Given the value as a tuple of numbers."""
    advice: Callable[[Any], str]
    """Given the value itself."""
    unless: str = ""
    """An argument that settles the matter, if it is given."""


def _divided(value: Any, unit: float) -> Any:
    return (
        tuple(_divided(v, unit) for v in value) if type(value) is tuple else round(value / unit, 4)
    )


def _hue(argument: str) -> Doubt:
    return Doubt(
        argument,
        lambda turns: max(map(abs, turns)) >= 2,
        lambda turns: (
            f"is in full turns. For degrees, write {_divided(turns, 360)}, and for "
            f"Albumentations' steps of 2 degrees, {_divided(turns, 180)}"
        ),
    )


def _amount(argument: str) -> Doubt:
    return Doubt(
        argument,
        lambda amount: max(amount) >= 10,
        lambda amount: f"is a factor. For percent, write {_divided(amount, 100)}",
    )


_GAMMA = Doubt(
    "gamma",
    lambda gamma: min(gamma) >= 10,
    lambda gamma: (
        f"is the power itself, and gives black. For percent, write {_divided(gamma, 100)}"
    ),
)

DOUBTS = {
    "AdjustGamma": [_GAMMA],
    "RandomGamma": [_GAMMA],
    "AdjustHue": [_hue("factor")],
    "RandomHue": [_hue("hue")],
    "RandomBrightness": [_amount("brightness")],
    "RandomContrast": [_amount("contrast")],
    "RandomSaturation": [_amount("saturation")],
    "RandomColorJitter": [*map(_amount, ("brightness", "contrast", "saturation")), _hue("hue")],
    "RandomAffine": [
        Doubt(
            "translate",
            lambda shift: max(map(abs, shift)) > 1,
            lambda _: "is a share of the side, so divide pixels by the image's size",
            unless="in_pixels",
        ),
        Doubt(
            "translate",
            lambda shift: len(shift) == 2 and shift[0] >= 0 and 0 < shift[1] <= 1,
            lambda shift: (
                "is a range (low, high), so it only ever shifts right and down. "
                f"For up to that share either way, write translate={shift[1]}"
            ),
            unless="translate_y",
        ),
        Doubt(
            "scale",
            lambda scale: len(scale) == 1 and scale[0] <= 0.25,
            lambda scale: (
                "is the factor itself. For up to that much smaller or larger, "
                f"write scale=({1 - scale:g}, {1 + scale:g})"
            ),
        ),
    ],
    "Rotate": [
        Doubt(
            "rotation_degrees",
            lambda angles: len(angles) == 2 and -angles[0] == angles[1] > 0,
            lambda angles: (
                f"is an angle for each of two images. For a range, write RandomRotation({angles})"
            ),
        )
    ],
    # `doubts` looks at these steps itself, since no single argument gives them away.
    **{name: [] for name in ("Letterbox", "Mosaic", "Normalize", "RandomCrop")},
}


def doubts(step: Any, values: tuple[Any, ...], given: Collection[str]) -> list[str]:
    """What is suspect about a step in `DOUBTS`. It was `given` arguments, `values` by position."""
    name, found = type(step).__name__, []
    for argument, applies, advice, unless in DOUBTS[name]:
        if argument in given and unless not in given:
            value = getattr(step, argument)
            numbers = value if type(value) is tuple else (value,)
            if {int, float}.issuperset(map(type, numbers)) and applies(numbers):
                found.append(f"{name}: {argument}={value} {advice(value)}.")
    if name == "Normalize" and not given:
        found.append(
            "Normalize() changes no value. For ImageNet's statistics, write "
            "Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) after ToTensor()."
        )
    if len(values) > 1 and (rewrite := size_rewrite(name, values)):
        size, second = values[:2]
        if second > min(size / 4, 63) if name == "RandomCrop" else second == size or second > 255:
            taken = list(step.parameters())[1]
            found.append(
                f"{name}({size}, {second}) means {taken}={second}; give that by name if you "
                f"mean it.{rewrite}"
            )
    return found


def size_rewrite(step: str, values: tuple[Any, ...]) -> str:
    """A sentence for `values` that start with what looks like a height and a width, or nothing."""
    match values:
        case (int(height), int(width), *_) if step in SIZE_FIRST and min(height, width) >= 16:
            return f" For a height and a width, write {step}(({width}, {height})), width first."
    return ""


def list_rewrite(step: str, argument: str, value: object) -> str:
    """A sentence for a refused value of an argument in `LISTS`, or nothing."""
    advice = LISTS.get((step, argument)) if isinstance(value, list | tuple) else None
    return f" {advice}" if advice else ""


def class_rewrite(name: object) -> str:
    """A sentence for the name of another library's class, or nothing."""
    advice = CLASSES.get(name) if isinstance(name, str) else None
    if advice is None:
        return ""
    ending = "" if "translate" in advice else f" {TRANSLATE}"
    return f" That is another library's name: {advice}.{ending}"


def missing_name(name: str) -> NoReturn:
    """The `__getattr__` of the package."""
    problem = f"module 'gluonaug.transforms' has no attribute {name!r}"
    if not (rewrite := class_rewrite(name)):
        raise AttributeError(problem)
    if sys._getframe(1).f_code.co_name == "_handle_fromlist":
        # `from ... import name` would put its own words in the place of an AttributeError's.
        raise ImportError(f"{problem}.{rewrite}")
    raise AttributeError(f"{problem}.{rewrite}", name=name)  # Python then adds no guess of its own.


def argument_rewrite(name: str, known: Collection[str]) -> str:
    """A sentence for another library's argument to a step that takes `known`, or nothing."""
    rewrites = (text for own, text in ARGUMENTS.get(name, {}).items() if not own or own in known)
    return next((f" In its place, write {text}." for text in rewrites), "")


def call_rewrite(named: Mapping[str, Any]) -> str:
    """A sentence for a call with the keywords of Albumentations, or nothing."""
    fields = [f", {TARGETS[name]}=..." for name in named if name in TARGETS and name != "image"]
    if fields:
        return (
            f" Write out = aug(Sample(image{''.join(fields)})), "
            "and read out.image and the other fields."
        )
    if given := next((name for name in ("image", "images", "img") if name in named), None):
        return f" Write aug({given}), which returns the result itself and no dict."
    return ""


def field_rewrite(name: str, known: Collection[str]) -> str:
    """A sentence for a keyword that a Sample, whose fields are `known`, does not take."""
    if name in FIELDS:
        return f" {FIELDS[name]}"
    return suggest(name, known) or f" {_PER_OBJECT} Its fields are {', '.join(known)}."


def library_of(step: Any) -> str | None:
    """The library whose code would run if `step` were called, if that is one of `LIBRARIES`.

    A subclass with a `__call__` or a `forward` of its own is the user's.
    """
    runs = (cls for cls in type(step).__mro__ if {"__call__", "forward"} & vars(cls).keys())
    module = f"{next(runs, object).__module__}."
    if module == "torch.nn.modules.container.":
        return next(filter(None, map(library_of, step.children())), None)
    return next((name for root, name in LIBRARIES.items() if module.startswith(f"{root}.")), None)
