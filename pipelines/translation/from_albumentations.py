"""Albumentations' transforms, read from the form in which it and AlbumentationsX save them.

The meanings are those that version 2.0.8 shows in its results.
"""

from collections import Counter
from collections.abc import Callable
from statistics import fmean
from typing import Any

from ... import transforms as T
from .from_torchvision import colour_jitter
from .rules import (
    Foreign,
    Refusal,
    Rule,
    Steps,
    affine,
    by_chance,
    elastic,
    in_channels_first,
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

KEEP_THEIR_CHANCE = ("SomeOf", "RandomOrder")
"""Any other step that a `OneOf` picks is sure to run."""

_RESIZING = {
    0: "opencv-nearest",
    1: "opencv-bilinear",
    2: "opencv-bicubic",
    3: "opencv-area",
    4: "opencv-lanczos",
    5: "opencv-bilinear",
    6: "nearest",
}
_WARPING = {0: "nearest", 1: "bilinear", 2: "bicubic", 3: "bilinear", 4: "bicubic"}
_BORDERS = {0: "constant", 1: "edge", 2: "reflect", 3: "wrap", 4: "reflect"}
_BOX_FORMATS = {"coco": "xywh", "yolo": "yolo"}
_LABEL_PLUMBING = (
    *("format", "coord_format", "label_fields", "check_each_transform", "angle_in_degrees"),
    *("clip", "clip_bboxes_on_input", "clip_after_transform", "filter_invalid_bboxes"),
)
_FAINTEST_BLUR = 0.01

_LATER_NAMES = {"limit": "angle_range", "ensure_safe_range": "ensure_safe_output"}
_LATER_ARGUMENTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("group_element", "group_elements", "channel_order", "clip_range"), (None,)),
    **dict.fromkeys(("semantic_mask_label_mappings", "instance_binding", "frame_binding"), (None,)),
    **dict.fromkeys(("blur_z_range", "sigma_z_range"), (None,)),
    "sampling_method": ("standard",),
    "volume_mode": ("slice",),
    "map_resolution_range": ((1, 1), [1, 1]),
}
"""What AlbumentationsX has added, with the values at which a step is as it was."""


def later_names(name: str) -> list[str]:
    """AlbumentationsX ends the name of each range alike."""
    return [_LATER_NAMES.get(name, name.replace("_limit", "_range")), f"{name}_range"]


def _coded(step: Foreign, name: str, names: dict[int, str]) -> Any:
    step.require(name, *names)
    return names[step[name]]


def _masks_take_the_nearest(step: Foreign) -> None:
    step.expect("mask_interpolation", 0, 6, instead="is left out, as masks never blend")


def _resampling(step: Foreign) -> Any:
    _masks_take_the_nearest(step)
    method = _coded(step, "interpolation", _RESIZING)
    if step.get("area_for_downscale"):
        step.differs("area_for_downscale is taken as antialiasing")
        return {"opencv-bicubic": "bicubic", "opencv-lanczos": "lanczos"}.get(method, "bilinear")
    return method


def _border(step: Foreign, shows: object = True) -> dict[str, Any]:
    border, fill, mask_fill = _coded(step, "border_mode", _BORDERS), step["fill"], step["fill_mask"]
    if not shows:
        return {}
    step.differs("its mirror does not repeat the edge pixel", step["border_mode"] == 2)
    if border != "constant":
        return {"border": border}
    if isinstance(mask_fill := pixel(mask_fill), tuple):
        step.differs(f"fill_mask={mask_fill} is left out, as masks have one fill")
    else:
        step.progress.mask_fills.add(mask_fill)
    return {"fill": pixel(fill)}


def _sampling(step: Foreign, shows_border: bool = True) -> dict[str, Any]:
    _masks_take_the_nearest(step)
    step.differs("Lanczos is taken as bicubic", step["interpolation"] == 4)
    if step.get("rotate_method") == "ellipse":
        step.progress.labels["box_fit"] = "ellipse"
    return {"interpolation": _coded(step, "interpolation", _WARPING), **_border(step, shows_border)}


def _compose(step: Foreign) -> Steps:
    if boxes := step.get("bbox_params"):
        _box_options(step, dict(boxes))
    if points := step.get("keypoint_params"):
        step.differs(f"keypoints are x and y, not {_format(points)}", _format(points) != "xy")
        step.differs("keypoints that leave are kept, as invisible", points.get("remove_invisible"))
        _name_the_rest(step, points, "remove_invisible")
    if targets := step.get("additional_targets"):
        step.differs(f"pass {', '.join(targets)} in a Sample, which has `twins` and `images`")
    step.expect("mask_interpolation", None, 0, 6, instead="is left out, as masks never blend")
    return step.in_a_row(step["transforms"])


def _format(options: dict[str, Any]) -> Any:
    return options.get("coord_format") or options["format"]


def _box_options(step: Foreign, options: dict[str, Any]) -> None:
    step.progress.has_boxes, form = True, _format(options)
    if form in _BOX_FORMATS:
        step.differs(f'pass {form} boxes as Sample(..., box_format="{_BOX_FORMATS[form]}")')
    elif form != "pascal_voc":
        step.differs(f"a Sample takes no boxes in the format {form!r}, so pass corners in pixels")
    if least := options.get("min_visibility"):
        step.progress.labels["min_visibility"] = least
    _name_the_rest(
        step, options, "min_visibility", *["bbox_type"] * (options.get("bbox_type") == "hbb")
    )


def _name_the_rest(step: Foreign, options: dict[str, Any], *known: str) -> None:
    for name, value in options.items():
        is_known = name in known or name in _LABEL_PLUMBING
        step.differs(f"{name}={value!r:.60} is left out", value and not is_known)


def _one_of(step: Foreign) -> Steps:
    held = step["transforms"]
    options = step.options(held, forced=True)
    weights = [each.get("p", 1) if isinstance(each, dict) else each.p for each in held]
    return [one_of(options, weights)] if options else []


def _one_or_other(step: Foreign) -> T.Transform:
    first, *_, last = step.options(step["transforms"], forced=True)
    return one_of([first, last], (step["p"], tidy(1 - step["p"])))


def _some_of(step: Foreign) -> T.Transform:
    step.require("replace", False)
    options = step.options(step["transforms"])
    count, shuffles = min(step["n"], len(options)), step.name == "RandomOrder"
    if shuffles and count == len(options):
        return T.RandomOrder(options)
    step.differs("the chosen steps run in their listed order", shuffles and count > 1)
    return T.SomeOf(options, count)


def _normalize(step: Foreign) -> T.Transform:
    step.require("normalization", "standard")

    def in_levels(name: str) -> Any:
        values = step[name] if isinstance(step[name], list | tuple) else [step[name]]
        return pixel([tidy(value * step["max_pixel_value"]) for value in values])

    step.progress.floats = step.progress.normalised = True
    return T.Normalize(in_levels("mean"), in_levels("std"))


def _to_float(step: Foreign) -> T.Transform:
    step.progress.floats = True
    return T.ToFloat() if step["max_value"] is None else T.Normalize(0, step["max_value"])


def _size(step: Foreign) -> Any:
    return width_first((step["height"], step["width"]))


def _max_size(step: Foreign) -> T.Transform:
    sides, both, method = step["max_size"], step.get("max_size_hw"), _resampling(step)
    sides = sides if isinstance(sides, list | tuple) else [sides]
    if step.name == "SmallestMaxSize":
        step.require("max_size_hw", None)
        return one_of([T.Resize(side, True, method, rounding="round") for side in sides])
    if both and None in both:
        raise Refusal("max_size_hw needs both sides")
    return one_of(
        [T.ResizeToFit(size, method) for size in ([width_first(both)] if both else sides)]
    )


def _pad_to_size(step: Foreign, size: Any, position: str) -> T.Transform:
    step.require(position, "center", "top_left")
    return T.PadToSize(size, position=step[position].replace("_", "-"), **_border(step))


def _padded_for(step: Foreign, size: Any) -> Steps:
    if step.get("pad_if_needed"):
        return [_pad_to_size(step, size, "pad_position")]
    step.read |= {"pad_position", "border_mode", "fill", "fill_mask"}
    return []


def _crop(step: Foreign) -> Steps:
    x, y, right, bottom = (step[name] for name in ("x_min", "y_min", "x_max", "y_max"))
    step.require("pad_if_needed", False)
    return [*_padded_for(step, None), T.Crop(x, y, right - x, bottom - y)]


def _pad_if_needed(step: Foreign) -> T.Transform:
    least = step["min_height"], step["min_width"]
    multiple = step["pad_height_divisor"], step["pad_width_divisor"]
    if any(least) and any(multiple):
        raise Refusal("a least size on one axis and a divisor on the other have no counterpart")
    pad = _pad_to_size(step, width_first(least if any(least) else multiple), "position")
    options = pad.arguments()
    return pad if any(least) else T.PadToMultiple(options.pop("size"), **options)


def _resized_crop(step: Foreign) -> T.Transform:
    size, method = width_first(step["size"]), _resampling(step)
    return T.RandomResizedCrop(size, step["scale"], step["ratio"], method, fallback="ratio")


def _sized_crop(step: Foreign) -> Steps:
    crop = T.RandomSizeCrop(step["min_max_height"], step["w2h_ratio"])
    return [crop, T.Resize(width_first(step["size"]), interpolation=_resampling(step))]


def _safe_crop(step: Foreign) -> Steps:
    step.expect("erosion_rate", 0, instead="is left out, so every box stays whole")
    if step.name == "BBoxSafeRandomCrop":
        return [T.RandomCropAroundBoxes()]
    return [T.RandomCropAroundBoxes(), T.Resize(_size(step), interpolation=_resampling(step))]


def _mask_crop(step: Foreign) -> T.Transform:
    step.require("ignore_channels", None)
    ignored = step["ignore_values"]
    return T.RandomCropAroundMask(_size(step), background=(0, *ignored) if ignored else 0)


def _rotate(step: Foreign) -> T.Transform:
    step.require("crop_border", False)
    return rotation(step["limit"], **_sampling(step))


def _affine(step: Foreign) -> T.Transform:
    step.require("fit_output", False)
    step.expect("balanced_scale", False, instead="is left out, so the scale is uniform")
    pixels, shares = step["translate_px"], step["translate_percent"]
    shift, scale, shear, rotate = pixels or shares, step["scale"], step["shear"], step["rotate"]
    slants = any(shear["x"]) + any(shear["y"])
    step.differs("it shears along x, then y, and then rotates", slants and slants + any(rotate) > 1)
    is_even = step["keep_ratio"] or len({*scale["x"], *scale["y"]}) == 1
    return affine(
        rotate=rotate,
        translate=shift["x"],
        translate_y=shift["y"],
        in_pixels=bool(pixels) and any([*shift["x"], *shift["y"]]),
        scale=scale["x"],
        scale_y=None if is_even else scale["y"],
        shear=shear["x"],
        shear_y=shear["y"],
        **_sampling(step),
    )


def _shift_scale_rotate(step: Foreign) -> T.Transform:
    scale = scaled(step["scale_limit"], offset=1)
    return affine(
        rotate=step["rotate_limit"],
        translate=step["shift_limit_x"],
        translate_y=step["shift_limit_y"],
        scale=scale,
        scale_y=scale if scale[0] != scale[1] else None,
        **_sampling(step),
    )


def _perspective(step: Foreign) -> T.Transform:
    step.require("keep_size", True)
    step.require("fit_output", False)
    # Their results lose about 2.6 deviations of each side, and at most 40% of it.
    distortion = round(min(5.2 * fmean(step["scale"]), 0.8), 3)
    return T.RandomPerspective(distortion, 1.0, zoom_in=True, **_sampling(step, False))


def _elastic(step: Foreign) -> T.Transform:
    step.expect("same_dxdy", False)
    step.expect("noise_distribution", "gaussian")
    # The approximate blur is 17 pixels wide at most.
    sigma = min(step["sigma"], 4.9) if step["approximate"] else step["sigma"]
    return elastic(step, 0.07 * step["alpha"] / sigma, sigma, **_sampling(step))


def _grid(step: Foreign) -> T.Transform:
    step.expect("normalized", True, instead="is left out, so the edges stay")
    low, high = step["distort_limit"]
    strength = min(tidy((high - low) / (2 + low + high)), 0.99)
    return T.GridDistortion(strength, step["num_steps"], **_sampling(step, False))


def _optical(step: Foreign) -> T.Transform:
    step.require("mode", "camera", "fisheye")
    step.differs("the camera model is taken as a simple lens", step["mode"] == "camera")
    low, high = scaled(step["distort_limit"], 0.65 if step["mode"] == "camera" else 1)
    step.differs("the bend is held to -0.3..1, where it never folds", low < -0.3 or high > 1)
    return T.LensDistortion(narrowed((max(low, -0.3), min(high, 1))), **_sampling(step))


def _brightness_contrast(step: Foreign) -> T.Transform:
    step.expect("brightness_by_max", True, instead="is taken as a share of mid-grey")
    step.expect("ensure_safe_range", False)
    brightness = spread(step["brightness_limit"], 1 if step["brightness_by_max"] else 0.5)
    return T.RandomBrightnessContrast(brightness, spread(step["contrast_limit"]))


def _hsv(step: Foreign) -> T.Transform:
    saturation, value = (spread(step[f"{name}_shift_limit"], 1 / 255) for name in ("sat", "val"))
    return T.HSVShift(spread(step["hue_shift_limit"], 1 / 180), saturation, value)


def _rgb_shift(step: Foreign) -> T.Transform:
    limits = [step[f"{colour}_shift_limit"] for colour in "rgb"]
    # A range that stays within 1 is a share of white already.
    red, green, blue = (scaled(e, 1 / 255 if max(map(abs, e)) > 1 else 1) for e in limits)
    is_even = red == green == blue and red[0] == -red[1]
    return T.RGBShift(red[1] if is_even else (red, green, blue))


def _gray(step: Foreign) -> T.Transform:
    step.require("method", "weighted_average")
    return T.Gray(step.get("num_output_channels", 3))


def _to_rgb(step: Foreign) -> T.Transform:
    step.require("num_output_channels", 3)
    return T.ToRGB()


def _solarize(step: Foreign) -> T.Transform:
    low, high = step["threshold_range"]
    step.differs("the threshold is the middle of its range", low != high)
    return T.Solarize(tidy((low + high) / 2))


def _posterize(step: Foreign) -> T.Transform:
    low, high = step["num_bits"]
    if not isinstance(low, int):
        raise Refusal("bits for each channel have no counterpart")
    return one_of([T.Posterize(bits) for bits in range(low, high + 1)])


def _equalize(step: Foreign) -> T.Transform:
    step.require("by_channels", True)
    if step.get("mask") is not None:
        raise Refusal("a mask has no counterpart")
    return T.Equalize()


def _auto_contrast(step: Foreign) -> T.Transform:
    step.require("cutoff", 0)
    step.require("ignore", None)
    step.differs('method="cdf" is taken as Equalize', step["method"] == "cdf")
    return T.Equalize() if step["method"] == "cdf" else T.AutoContrast()


def _gaussian_blur(step: Foreign) -> T.Transform:
    sigma = narrowed([max(end, _FAINTEST_BLUR) for end in step["sigma_limit"]])
    low, high = step["blur_limit"]
    widest = T.GaussianBlur(high | 1, sigma)
    # An even size goes up to the next odd one, and 0 leaves the size to sigma.
    sizes = Counter(size | 1 if size else None for size in range(max(low, 0), high + 1))
    return one_of([widest.replace(kernel_size=size) for size in sizes], list(sizes.values()))


def _odd_sizes(step: Foreign) -> Any:
    return narrowed([size | 1 for size in step["blur_limit"]])


def _motion_blur(step: Foreign) -> T.Transform:
    return T.MotionBlur(_odd_sizes(step), narrowed(scaled(step.get("angle_range", (0, 360)), -1)))


def _defocus(step: Foreign) -> Steps:
    sigma = narrowed([max(end, _FAINTEST_BLUR) for end in step["alias_blur"]])
    return [T.Defocus(narrowed(step["radius"])), T.GaussianBlur(3, sigma)]


def _sharpen(step: Foreign) -> Steps:
    """Its kernel is a gain of 1 - alpha (1 - lightness), plus alpha times a Laplacian."""
    step.require("method", "kernel")
    gains = scaled(step["lightness"], alpha := fmean(step["alpha"]), 1 - alpha)
    amounts = [round(13 * end / fmean(gains), 3) for end in step["alpha"]]
    return [T.RandomBrightness(gains), T.Sharpen(narrowed(amounts))]


def _morphological(step: Foreign) -> T.Transform:
    step.require("operation", "erosion", "dilation")
    kind = T.Erode if step["operation"] == "erosion" else T.Dilate
    width, height = step["scale"]
    # OpenCV's ellipse of one row is a single pixel.
    return kind(narrowed((width, height)) if height > 1 else 1, "ellipse")


def _noise(step: Foreign) -> T.Transform:
    step.require("mean_range", (0, 0), [0, 0])
    step.expect("per_channel", True)
    step.expect("noise_scale_factor", 1)
    return T.GaussianNoise(narrowed(step["std_range"]))


def _salt_and_pepper(step: Foreign) -> T.Transform:
    low, high = step["salt_vs_pepper"]
    step.differs("the share of salt is the middle of its range", low != high)
    return T.SaltAndPepper(narrowed(step["amount"]), tidy((low + high) / 2))


def _compression(step: Foreign) -> T.Transform:
    step.expect("compression_type", "jpeg", instead="is taken as JPEG")
    return T.JPEG(narrowed(step["quality_range"]))


def _downscale(step: Foreign) -> T.Transform:
    down, up = (step["interpolation_pair"][way] for way in ("downscale", "upscale"))
    step.differs("it shrinks with the interpolation that it enlarges with", down != up)
    method: Any = _RESIZING[up]
    return T.Downscale(narrowed(step["scale_range"]), method)


def _paint(step: Foreign) -> Any:
    step.expect("fill_mask", None, instead="is left out, as masks stay as they are")
    step.differs("objects under a hole keep their labels", step.progress.has_boxes)
    if not isinstance(fill := step["fill"], str):
        return pixel(fill)
    step.require("fill", "random", "random_uniform")
    step.differs(f"fill={fill!r} is taken as normal noise about mid-grey")
    return "random"


def _coarse_dropout(step: Foreign) -> T.Transform:
    widths, heights = step["hole_width_range"], step["hole_height_range"]
    if (in_pixels := heights[1] >= 1) != (widths[1] >= 1):
        raise Refusal("one side in pixels and the other as a share have no counterpart")
    return T.CoarseDropout(
        narrowed(step["num_holes_range"]),
        narrowed(widths),
        _paint(step),
        extent_y=None if widths == heights else narrowed(heights),
        in_pixels=in_pixels,
    )


def _grid_dropout(step: Foreign) -> T.Transform:
    step.require("unit_size_range", None)
    step.expect("random_offset", True)
    step.expect("shift_xy", (0, 0), [0, 0])
    return T.GridDropout(step["ratio"], min(step["holes_number_xy"] or (10,)), _paint(step))


def _erasing(step: Foreign) -> T.Transform:
    return T.RandomErasing(1.0, step["scale"], step["ratio"], _paint(step))


def _just(make: Callable[[], T.Transform]) -> Callable[[Foreign], T.Transform]:
    return lambda step: make()


def with_shared_arguments(step: Foreign, steps: Steps, forced: bool) -> Steps:
    """Apply what every step can have. A `OneOrOther` spends its `p` on the choice."""
    for name, values in _LATER_ARGUMENTS.items():
        if name not in step.read:
            step.require(name, *values)
    if (seed := step.get("seed")) is not None:
        step.progress.settings["seed"] = seed  # The outermost comes last.
    is_sure = forced and step.name not in KEEP_THEIR_CHANCE
    p = 1 if step.get("always_apply") else step["p"]
    step.differs(
        "within OneOf it keeps its p, unlike in AlbumentationsX", forced and not is_sure and p < 1
    )
    return steps if is_sure or step.name == "OneOrOther" else by_chance(steps, p)


_CHECKING = ("is_check_shapes", "strict", "save_applied_params", "telemetry")
_REMAPPING = ("keypoint_remapping_method",)
_AS_AFFINE = (
    *("rotate", "scale", "shear", "translate_px", "translate_percent"),
    *("fit_output", "keep_ratio", "balanced_scale"),
)
"""A `SafeRotate` saves these too, but takes none of them."""

RULES = {
    "Compose": Rule(
        "Compose",
        _compose,
        "`min_visibility` and the fill of masks go into `labels`.",
        harmless=_CHECKING,
    ),
    "ReplayCompose": Rule(
        "Compose", _compose, "Every step has `record`.", harmless=(*_CHECKING, "save_key")
    ),
    "Sequential": Rule("RandomApply", _compose),
    "OneOf": Rule("OneOf", _one_of, "The steps' `p` become `weights`."),
    "OneOrOther": Rule("OneOf", _one_or_other),
    "SomeOf": Rule("SomeOf", _some_of),
    "RandomOrder": Rule("RandomOrder SomeOf", _some_of),
    "NoOp": Rule("", nothing),
    "Normalize": Rule(
        "Normalize",
        _normalize,
        "**It has no default statistics.** Put `ToTensor` first, or multiply both by 255.",
    ),
    "ToTensorV2": Rule(
        "ChannelsFirst",
        in_channels_first,
        "`ToTensor` would also divide by white.",
        harmless=("transpose_mask",),
    ),
    "ToFloat": Rule("ToFloat", _to_float),
    "Resize": Rule(
        "Resize",
        lambda step: T.Resize(_size(step), interpolation=_resampling(step)),
        'The default antialiases. `interpolation="opencv-bilinear"` gives their pixels.',
    ),
    "SmallestMaxSize": Rule("Resize", _max_size, 'With `keep_ratio=True, rounding="round"`.'),
    "LongestMaxSize": Rule("ResizeToFit", _max_size),
    "RandomScale": Rule(
        "ScaleJitter",
        lambda step: T.ScaleJitter(None, scaled(step["scale_limit"], offset=1), _resampling(step)),
        "`scale` is the factor itself.",
    ),
    "Crop": Rule("Crop", _crop, "**It takes x, y, width and height**, as in Gluon, not corners."),
    "CenterCrop": Rule(
        "CenterCrop", lambda step: [*_padded_for(step, _size(step)), T.CenterCrop(_size(step))]
    ),
    "RandomCrop": Rule(
        "RandomCrop",
        lambda step: [*_padded_for(step, _size(step)), T.RandomCrop(_size(step))],
        "**The size is one argument**, and the second is `pad`.",
    ),
    "RandomResizedCrop": Rule("RandomResizedCrop", _resized_crop),
    "RandomSizedCrop": Rule("RandomSizeCrop Resize", _sized_crop),
    "BBoxSafeRandomCrop": Rule("RandomCropAroundBoxes", _safe_crop),
    "RandomSizedBBoxSafeCrop": Rule("RandomCropAroundBoxes Resize", _safe_crop),
    "CropNonEmptyMaskIfExists": Rule(
        "RandomCropAroundMask", _mask_crop, close="windows at the edge are no likelier than others"
    ),
    "Pad": Rule(
        "Pad",
        lambda step: T.Pad(top_bottom_left_right(step["padding"]), **_border(step)),
        "Four values are (top, bottom, left, right).",
    ),
    "PadIfNeeded": Rule("PadToSize PadToMultiple", _pad_if_needed, harmless=("padding",)),
    "HorizontalFlip": Rule("RandomFlipLeftRight", _just(lambda: T.RandomFlipLeftRight(1.0))),
    "VerticalFlip": Rule("RandomFlipTopBottom", _just(lambda: T.RandomFlipTopBottom(1.0))),
    "Transpose": Rule("Transpose", _just(T.Transpose)),
    "RandomRotate90": Rule("RandomRot90", _just(T.RandomRot90)),
    "D4": Rule("RandomSymmetry", _just(T.RandomSymmetry)),
    "SquareSymmetry": Rule("RandomSymmetry", _just(T.RandomSymmetry)),
    "Rotate": Rule("RandomRotation", _rotate, "**Our `Rotate` has a fixed angle.**"),
    "SafeRotate": Rule(
        "RandomRotation",
        lambda step: rotation(step["limit"], zoom_out=True, **_sampling(step)),
        "With `zoom_out=True`.",
        close="both axes shrink alike",
        harmless=_AS_AFFINE,
    ),
    "Affine": Rule(
        "RandomAffine Affine", _affine, "Shares of a side are not rounded to whole pixels."
    ),
    "ShiftScaleRotate": Rule(
        "RandomAffine", _shift_scale_rotate, "Each axis draws its own scale, as with `scale_y`."
    ),
    "Perspective": Rule(
        "RandomPerspective",
        _perspective,
        "With `zoom_in=True`, which leaves no fill.",
        close="the corners are drawn uniformly, for the same mean zoom",
    ),
    "ElasticTransform": Rule(
        "Elastic",
        _elastic,
        close="the field is a spline of about the same size and smoothness",
        harmless=_REMAPPING,
    ),
    "GridDistortion": Rule(
        "GridDistortion",
        _grid,
        close="the stretch changes smoothly, and shows no fill",
        harmless=_REMAPPING,
    ),
    "OpticalDistortion": Rule("LensDistortion", _optical, harmless=_REMAPPING),
    "ColorJitter": Rule("RandomColorJitter", colour_jitter, clips=True),
    "RandomBrightnessContrast": Rule("RandomBrightnessContrast", _brightness_contrast, clips=True),
    "HueSaturationValue": Rule(
        "HSVShift", _hsv, "**Divide the hue by 180**, and the others by 255."
    ),
    "RGBShift": Rule(
        "RGBShift",
        _rgb_shift,
        "Divide by 255.",
        harmless=("noise_type", "noise_params", "spatial_mode", "approximation"),
        clips=True,
    ),
    "RandomGamma": Rule(
        "RandomGamma",
        lambda step: T.RandomGamma(scaled(step["gamma_limit"], 0.01), log=False),
        "**Divide by 100.**",
    ),
    "ToGray": Rule("Gray", _gray),
    "ToRGB": Rule("ToRGB", _to_rgb),
    "ChannelShuffle": Rule("ChannelShuffle", _just(T.ChannelShuffle)),
    "InvertImg": Rule("Invert", _just(T.Invert)),
    "Solarize": Rule("Solarize", _solarize),
    "Posterize": Rule("Posterize", _posterize),
    "Equalize": Rule(
        "Equalize", _equalize, close="its tables are Pillow's, a few levels off", harmless=("mode",)
    ),
    "AutoContrast": Rule("AutoContrast Equalize", _auto_contrast),
    "CLAHE": Rule(
        "CLAHE",
        lambda step: T.CLAHE(narrowed(step["clip_limit"]), narrowed(step["tile_grid_size"])),
        close="RGB is equalised by its luma, and not in Lab",
    ),
    "Blur": Rule("BoxBlur", lambda step: T.BoxBlur(_odd_sizes(step))),
    "GaussianBlur": Rule("GaussianBlur", _gaussian_blur),
    "MedianBlur": Rule("MedianBlur", lambda step: T.MedianBlur(_odd_sizes(step))),
    "MotionBlur": Rule(
        "MotionBlur",
        _motion_blur,
        close="the line is centred and of full length, whatever allow_shifted and direction_range",
        harmless=("allow_shifted", "direction_range"),
    ),
    "Defocus": Rule("Defocus GaussianBlur", _defocus),
    "Sharpen": Rule(
        "RandomBrightness Sharpen",
        _sharpen,
        close="the gain and the amount are drawn apart, and the outermost pixels are not sharpened",
        harmless=("kernel_size", "sigma"),
        clips=True,
    ),
    "Morphological": Rule("Erode Dilate", _morphological, close="masks and boxes stay as they are"),
    "GaussNoise": Rule("GaussianNoise", _noise, clips=True),
    "SaltAndPepper": Rule("SaltAndPepper", _salt_and_pepper),
    "ImageCompression": Rule("JPEG", _compression),
    "Downscale": Rule("Downscale", _downscale),
    "CoarseDropout": Rule("CoarseDropout", _coarse_dropout, "Masks and boxes stay as they are."),
    "GridDropout": Rule("GridDropout", _grid_dropout, close="its cells are square"),
    "Erasing": Rule("RandomErasing", _erasing, close="the aspect's logarithm is uniform"),
}
