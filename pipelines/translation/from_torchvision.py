"""torchvision's transforms, v1 and v2, read from their public attributes."""

from collections.abc import Callable
from typing import Any

from ... import transforms as T
from .rules import (
    Foreign,
    Refusal,
    Rule,
    Steps,
    affine,
    by_chance,
    elastic,
    in_channels_first,
    jitter,
    narrowed,
    nothing,
    one_of,
    pixel,
    rotation,
    scaled,
    spread,
    tidy,
    top_bottom_left_right,
    width_first,
)

_PILLOW_CODES = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
_IMAGE_TYPES = ("Image", "Tensor", "others")


def _method_name(given: Any) -> str:
    given = getattr(given, "value", given)
    return _PILLOW_CODES[given] if isinstance(given, int) else str(given)


def resampling(step: Foreign) -> Any:
    """The interpolation of a resize. Pillow images are always antialiased, and tensors if asked."""
    given, on_tensors = step["interpolation"], step.progress.channels_first
    if isinstance(given, list | tuple):
        return tuple(map(_method_name, given))
    name, antialias = _method_name(given), step.get("antialias", True)
    if name == "hamming":
        step.differs("hamming is taken as bilinear")
        return "bilinear"
    if name == "nearest" or (not antialias and name in ("bilinear", "bicubic")):
        step.differs("it antialiases, as on Pillow images", not on_tensors and name != "nearest")
        return f"opencv-{name}" if on_tensors else name
    return name.removesuffix("-exact")


def warping(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return tuple(map(warping, given))
    return _method_name(given).removesuffix("-exact")


def _by_type(given: dict[Any, Any], *names: str) -> Any:
    """v2 takes some arguments by the type of the input."""
    named = {getattr(kind, "__name__", kind): value for kind, value in given.items()}
    return next((named[name] for name in names if name in named), None)


def _fill(step: Foreign, shows: object = True) -> Any:
    fill = step["fill"]
    if isinstance(fill, dict):
        fill, for_masks = _by_type(fill, *_IMAGE_TYPES), _by_type(fill, "Mask", "others")
    else:
        for_masks = fill if "_fill" in step.arguments else None  # v1 moves no masks.
    if shows and isinstance(for_masks, int | float):
        step.progress.mask_fills.add(for_masks)
    return pixel(fill)


def _sampling(step: Foreign) -> dict[str, Any]:
    step.require("center", None)
    return {"interpolation": warping(step["interpolation"]), "fill": _fill(step)}


def _border(step: Foreign) -> Any:
    mode = step["padding_mode"]
    step.differs("its mirror does not repeat the edge pixel", mode == "symmetric")
    return "reflect" if mode == "symmetric" else mode


def _in_a_row(step: Foreign) -> Steps:
    return step.in_a_row(step["transforms"])


def _choice(step: Foreign) -> T.Transform:
    return one_of(step.options(step["transforms"]), step["p"])


def to_tensor(step: Foreign) -> Steps:
    was_scaled, step.progress.floats = step.progress.floats, True
    step.progress.channels_first = True
    return [] if was_scaled else [T.ToTensor()]


def _to_pillow(step: Foreign) -> Steps:
    step.require("mode", None, "RGB", "L")
    if step.progress.floats:
        raise Refusal("floats do not go back to bytes. Leave out both conversions")
    step.progress.channels_first = False
    return []


def _to_dtype(step: Foreign) -> Steps:
    dtype, scales = step["dtype"], step.get("scale", True)
    if isinstance(dtype, dict):
        step.differs("masks keep their dtype", _by_type(dtype, "Mask", "others"))
        if (dtype := _by_type(dtype, *_IMAGE_TYPES)) is None:
            return []
    name, progress = str(dtype).removeprefix("torch."), step.progress
    if name == "uint8" and not progress.floats:
        return []
    if not name.startswith("float"):
        raise Refusal(f"it has no counterpart for {name} at this point")
    if scales and not progress.floats:
        return to_tensor(step) + [T.Cast(name)] * (name != "float32")
    progress.floats = progress.channels_first = True
    return [T.Cast(name)]


def _normalize(step: Foreign) -> T.Transform:
    def numbers(name: str) -> Any:
        values = step[name]
        if hasattr(values, "tolist"):  # Single precision shows as noise from the eighth digit on.
            values = [float(f"{value:.7g}") for value in values.reshape(-1).tolist()]
        return pixel(values)

    step.progress.takes_planes |= not step.progress.channels_first
    step.progress.floats = step.progress.normalised = step.progress.channels_first = True
    return T.Normalize(numbers("mean"), numbers("std"))


def _resize(step: Foreign) -> T.Transform:
    size, most, method = step["size"], step["max_size"], resampling(step)
    if size is None:
        step.differs("the short side is rounded, and not cut down")
        return T.ResizeToFit(most, method)
    if isinstance(size, int) or len(size) == 1:
        return T.Resize(size if isinstance(size, int) else size[0], True, method, max_size=most)
    return T.Resize(width_first(size), interpolation=method)


def _short_side(step: Foreign) -> T.Transform:
    sides, most = tuple(step["min_size"]), step["max_size"]
    return T.RandomShortSide(among=sides, max_size=most, interpolation=resampling(step))


def _random_resize(step: Foreign) -> T.Transform:
    between = step["min_size"], step["max_size"] - 1
    return T.RandomShortSide(between, interpolation=resampling(step))


def _scale_jitter(step: Foreign) -> T.Transform:
    return T.ScaleJitter(narrowed(step["target_size"]), step["scale_range"], resampling(step))


def centre_crop(size: Any, fill: Any = 0) -> T.Transform:
    return T.CenterCrop(width_first(size), if_smaller="pad", fill=fill, rounding="round")


def _random_crop(step: Foreign) -> T.Transform:
    padding, pads = step["padding"], step["pad_if_needed"]
    if padding and "_fill" in step.arguments:  # v2 keeps it as (left, right, top, bottom).
        padding = [padding[side] for side in (0, 2, 1, 3)]
    return T.RandomCrop(
        width_first(step["size"]),
        pad=top_bottom_left_right(padding) if padding else None,
        pad_value=_fill(step, padding or pads),
        if_smaller="pad" if pads else "error",
        border=_border(step),
    )


def resized_crop(step: Foreign) -> T.Transform:
    size, method = width_first(step["size"]), resampling(step)
    return T.RandomResizedCrop(size, step["scale"], step["ratio"], method, fallback="ratio")


def _preset(step: Foreign) -> Steps:
    (size,), (crop,) = step["resize_size"], step["crop_size"]
    resize = T.Resize(size, True, resampling(step))
    return [resize, centre_crop(crop), *to_tensor(step), _normalize(step)]


def _zoom_out(step: Foreign) -> T.Transform:
    least, most = step["side_range"]
    step.differs(f"side_range starts at 1, and not at {least}", least != 1)
    return T.RandomExpand(step["p"], most, _fill(step))


def _iou_crop(step: Foreign) -> T.Transform:
    scale = step["min_scale"], step["max_scale"]
    ratio = step["min_aspect_ratio"], step["max_aspect_ratio"]
    return T.RandomIoUCrop(scale, ratio, tuple(step["options"]), step["trials"])


def _affine(step: Foreign) -> T.Transform:
    (across, down), shear = step["translate"] or (0, 0), step["shear"] or ()
    return affine(
        rotate=scaled(step["degrees"], -1),
        translate=(-across, across),
        translate_y=(-down, down),
        scale=step["scale"],
        shear=shear[:2],
        shear_y=shear[2:],
        **_sampling(step),
    )


def _elastic(step: Foreign) -> T.Transform:
    step.differs(
        "both axes share their means", any(len(set(step[n])) > 1 for n in ("alpha", "sigma"))
    )
    alpha, sigma = (sum(step[name]) / 2 for name in ("alpha", "sigma"))
    # Blurring uniform noise leaves a deviation of 0.163 / sigma, and alpha counts half pixels.
    return elastic(step, 0.081 * alpha / max(sigma, 0.3), sigma, **_sampling(step))


def colour_jitter(step: Foreign) -> T.Transform:
    factors: list[Any] = [
        jitter(step[n] or (1, 1)) for n in ("brightness", "contrast", "saturation")
    ]
    brightness, contrast, saturation = factors
    return T.RandomColorJitter(brightness, contrast, saturation, spread(step["hue"] or (0, 0)))


def _photometric(step: Foreign) -> Steps:
    def sometimes(change: T.Transform) -> Steps:
        return by_chance([change], step["p"])

    contrast = sometimes(T.RandomContrast(jitter(step["contrast"])))
    colour = sometimes(T.RandomSaturation(jitter(step["saturation"])))
    colour += sometimes(T.RandomHue(spread(step["hue"])))
    return [
        *sometimes(T.RandomBrightness(jitter(step["brightness"]))),
        T.OneOf([T.Compose(contrast + colour), T.Compose(colour + contrast)]),
        *sometimes(T.ChannelShuffle()),
    ]


def _solarize(step: Foreign) -> Steps:
    threshold = step["threshold"]
    share = threshold if step.progress.floats or 0 < threshold < 1 else tidy(threshold / 255)
    return by_chance([T.RandomSolarize(share, 1.0)] * (share <= 1), step["p"])


def _blur(step: Foreign) -> T.Transform:
    step.differs("the kernel is square", len(set(step["kernel_size"])) > 1)
    return T.GaussianBlur(max(step["kernel_size"]), narrowed(step["sigma"]))


def _noise(step: Foreign) -> T.Transform:
    step.require("mean", 0)
    if step.progress.floats:
        step.differs("floats are not clipped to 0..1", step["clip"])
    else:
        step.expect("clip", True)
    return T.GaussianNoise(step["sigma"])


def erasing(step: Foreign, p: float, scale: Any, tallness: Any, value: Any) -> T.Transform:
    noise = value == "random" and not step.progress.normalised
    step.differs("before Normalize, its noise lies about mid-grey", noise)
    low, high = (float(f"{1 / end:.6g}") for end in reversed(tallness))
    return T.RandomErasing(p, scaled(scale), (low, high), value)


def _erasing(step: Foreign) -> T.Transform:
    value = "random" if step["value"] in (None, "random") else pixel(step["value"])
    return erasing(step, step["p"], step["scale"], step["ratio"], value)


def _policy(kind: type[T.Transform], *names: str) -> Callable[[Foreign], T.Transform]:
    def convert(step: Foreign) -> T.Transform:
        values = {name: getattr(step[name], "value", step[name]) for name in names}
        return kind(**values, **_sampling(step))

    return convert


def _same(kind: type[T.Transform], *names: str) -> Callable[[Foreign], T.Transform]:
    """For a step whose arguments mean the same here, in this order."""
    return lambda step: kind(*(step[name] for name in names))


def _sanitize(step: Foreign) -> Steps:
    for name in ("min_size", "min_area"):
        step.expect(name, 1, instead="is left out; `min_visibility` drops what is mostly hidden")
    return []


def _box_format(step: Foreign) -> Steps:
    step.differs(f"boxes keep the format that they came in, not {step['format']}")
    return []


_NEAREST = "The default is bilinear, and not nearest."
_OWN_DRAW = "Each image draws its own share."

RULES = {
    "Compose": Rule("Compose", _in_a_row),
    "RandomApply": Rule("RandomApply", lambda step: by_chance(_in_a_row(step), step["p"])),
    "RandomChoice": Rule("OneOf", _choice, "`p` is `weights`."),
    "RandomOrder": Rule(
        "RandomOrder", lambda step: T.RandomOrder(step.options(step["transforms"]))
    ),
    "Identity": Rule("", nothing),
    "ToTensor": Rule("ToTensor", to_tensor, "The result is an array."),
    "PILToTensor": Rule("ChannelsFirst", in_channels_first),
    "ToImage": Rule("ChannelsFirst", in_channels_first, "It is not needed before `ToTensor`."),
    "ToPureTensor": Rule("", nothing),
    "ToPILImage": Rule("", _to_pillow, "Steps take arrays and PIL images alike."),
    "ToDtype": Rule("ToTensor Cast", _to_dtype, "`Cast` never rescales."),
    "ConvertImageDtype": Rule("ToTensor", _to_dtype),
    "Normalize": Rule("Normalize", _normalize, harmless=("inplace",)),
    "ImageClassification": Rule(
        "Resize CenterCrop ToTensor Normalize", _preset, "It is what `weights.transforms()` gives."
    ),
    "Resize": Rule(
        "Resize",
        _resize,
        "**One number means a square.** For the short side, add `keep_ratio=True`.",
    ),
    "RandomResize": Rule("RandomShortSide", _random_resize, "`between` includes its upper end."),
    "RandomShortestSize": Rule("RandomShortSide", _short_side, "`min_size` is `among`."),
    "ScaleJitter": Rule("ScaleJitter", _scale_jitter, "Sides are rounded, and not cut down."),
    "CenterCrop": Rule(
        "CenterCrop",
        lambda step: centre_crop(step["size"]),
        '`rounding="round", if_smaller="pad"` gives the same offsets and padding.',
    ),
    "RandomCrop": Rule(
        "RandomCrop", _random_crop, '`padding` is `pad`, and `pad_if_needed` is `if_smaller="pad"`.'
    ),
    "RandomResizedCrop": Rule(
        "RandomResizedCrop",
        resized_crop,
        '`fallback="ratio"` gives the same window if no try fits.',
    ),
    "FiveCrop": Rule(
        "FiveCrop",
        lambda step: T.FiveCrop(width_first(step["size"])),
        "The views come as one array.",
    ),
    "TenCrop": Rule(
        "TenCrop", lambda step: T.TenCrop(width_first(step["size"]), step["vertical_flip"])
    ),
    "RandomIoUCrop": Rule(
        "RandomIoUCrop",
        _iou_crop,
        close="objects stay by their visible area (`min_visibility`), and not by their centre",
    ),
    "Pad": Rule(
        "Pad",
        lambda step: T.Pad(top_bottom_left_right(step["padding"]), _fill(step), _border(step)),
        "Four values are (top, bottom, left, right), and `padding_mode` is `border`.",
    ),
    "RandomZoomOut": Rule("RandomExpand", _zoom_out),
    "RandomHorizontalFlip": Rule("RandomFlipLeftRight", _same(T.RandomFlipLeftRight, "p")),
    "RandomVerticalFlip": Rule("RandomFlipTopBottom", _same(T.RandomFlipTopBottom, "p")),
    "RandomRotation": Rule(
        "RandomRotation",
        lambda step: rotation(step["degrees"], expand=step["expand"], **_sampling(step)),
        f"`degrees` is `angle_limits`. {_NEAREST}",
    ),
    "RandomAffine": Rule(
        "RandomAffine",
        _affine,
        "`degrees` is `rotate`, counter-clockwise. **`translate=(a, b)` is `translate=a, "
        f"translate_y=b`**, not rounded to pixels. {_NEAREST}",
    ),
    "RandomPerspective": Rule(
        "RandomPerspective",
        lambda step: T.RandomPerspective(step["distortion_scale"], step["p"], **_sampling(step)),
    ),
    "ElasticTransform": Rule(
        "Elastic", _elastic, close="the field is a spline of about the same size and smoothness"
    ),
    "ColorJitter": Rule("RandomColorJitter", colour_jitter, clips=True),
    "RandomPhotometricDistort": Rule(
        "RandomBrightness RandomContrast RandomSaturation RandomHue ChannelShuffle",
        _photometric,
        clips=True,
    ),
    "Grayscale": Rule("Gray", _same(T.Gray, "num_output_channels"), "The default is 3 channels."),
    "RandomGrayscale": Rule("RandomGray", _same(T.RandomGray, "p"), "The default is `p=0.5`."),
    "RGB": Rule("ToRGB", _same(T.ToRGB)),
    "RandomChannelPermutation": Rule("ChannelShuffle", _same(T.ChannelShuffle)),
    "RandomInvert": Rule("RandomInvert", _same(T.RandomInvert, "p")),
    "RandomPosterize": Rule("RandomPosterize", _same(T.RandomPosterize, "bits", "p")),
    "RandomSolarize": Rule(
        "RandomSolarize", _solarize, "`threshold` is a share of white: 128 is `128 / 255`."
    ),
    "RandomAutocontrast": Rule("RandomAutoContrast", _same(T.RandomAutoContrast, "p")),
    "RandomEqualize": Rule("RandomEqualize", _same(T.RandomEqualize, "p")),
    "RandomAdjustSharpness": Rule(
        "RandomAdjustSharpness", _same(T.RandomAdjustSharpness, "sharpness_factor", "p"), clips=True
    ),
    "GaussianBlur": Rule("GaussianBlur", _blur, "`kernel_size` is one number, or left out."),
    "GaussianNoise": Rule("GaussianNoise", _noise, "It takes `sigma` alone."),
    "JPEG": Rule("JPEG", lambda step: T.JPEG(narrowed(step["quality"]))),
    "RandomErasing": Rule(
        "RandomErasing", _erasing, "`ratio` is width over height.", harmless=("inplace",)
    ),
    "RandAugment": Rule(
        "RandAugment",
        _policy(T.RandAugment, "num_ops", "magnitude", "num_magnitude_bins"),
        _NEAREST,
        clips=True,
    ),
    "TrivialAugmentWide": Rule(
        "TrivialAugment", _policy(T.TrivialAugment, "num_magnitude_bins"), _NEAREST, clips=True
    ),
    "AutoAugment": Rule(
        "AutoAugment",
        _policy(T.AutoAugment, "policy"),
        _NEAREST,
        harmless=("policies",),
        clips=True,
    ),
    "AugMix": Rule(
        "AugMix",
        _policy(T.AugMix, "severity", "mixture_width", "chain_depth", "alpha", "all_ops"),
        clips=True,
    ),
    "MixUp": Rule("MixUp", _same(T.MixUp, "num_classes", "alpha"), _OWN_DRAW),
    "CutMix": Rule("CutMix", _same(T.CutMix, "num_classes", "alpha"), _OWN_DRAW),
    "SanitizeBoundingBoxes": Rule(
        "", _sanitize, "A `Sample` drops objects that have left.", harmless=("labels_getter",)
    ),
    "ClampBoundingBoxes": Rule(
        "", nothing, "Boxes are always clipped.", harmless=("clamping_mode",)
    ),
    "ConvertBoundingBoxFormat": Rule("", _box_format, "Boxes keep their format."),
}
