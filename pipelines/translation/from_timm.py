"""timm's own transforms. Its pipelines also hold torchvision's."""

import math
from typing import Any

from ... import transforms as T
from .from_torchvision import centre_crop, erasing, resampling, resized_crop, to_tensor, warping
from .rules import (
    Foreign,
    Refusal,
    Rule,
    Steps,
    by_chance,
    in_channels_first,
    one_of,
    pixel,
    scaled,
    width_first,
)

_PLAIN = "AutoContrast Equalize Invert Rotate SolarizeAdd ShearX ShearY TranslateXRel TranslateYRel"
_GRADED = "Posterize Solarize Color Contrast Brightness Sharpness"
_OPERATIONS = [
    sorted(_PLAIN.split() + [name + ending for name in _GRADED.split()])
    for ending in ("", "Increasing")
]
"""What a policy string draws from, without and with `inc1`."""
_MOST_BOXES = 16


def _settings(op: Any) -> tuple[Any, ...]:
    return op.magnitude, op.prob, op.magnitude_std, op.magnitude_max, op.kwargs, op.hparams


def _rand_augment(step: Foreign) -> T.Transform:
    ops, layers = list(step["ops"]), step["num_layers"]
    names = sorted(op.name for op in ops)
    if names not in _OPERATIONS or step["choice_weights"] is not None:
        raise Refusal("only the usual 15 operations, evenly drawn, have a counterpart")
    magnitude, p, deviation, most, options, more = _settings(ops[0])
    if any(_settings(op) != _settings(ops[0]) for op in ops):
        raise Refusal("its operations differ in their settings")
    if more.get("translate_pct", 0.45) != 0.45:
        raise Refusal(f"translate_pct={more['translate_pct']} has no counterpart")
    parts = [f"rand-m{magnitude:g}", f"n{layers}" * (layers != 2), f"p{p:g}" * (p != 0.5)]
    if deviation:  # In a string, any deviation above 100 asks for a uniform draw.
        parts.append(f"mstd{101 if deviation == math.inf else min(deviation, 100):g}")
    parts += [f"mmax{most}" * bool(most), "inc1" * _OPERATIONS.index(names)]
    return T.RandAugment(
        policy="-".join(filter(None, parts)),
        interpolation=warping(options["resample"]),
        fill=pixel(options["fillcolor"]),
    )


def _erasing(step: Foreign) -> Steps:
    step.differs("boxes get noise, and not one random colour", step["rand_color"])
    value = "random" if step["per_pixel"] or step["rand_color"] else 0
    areas, tallness = (step["min_area"], step["max_area"]), map(math.exp, step["log_aspect_ratio"])
    if step["max_count"] > _MOST_BOXES:
        raise Refusal(f"it has a counterpart for up to {_MOST_BOXES} boxes")
    box = erasing(step, 1.0, areas, tuple(tallness), value)
    options: Steps = [
        T.Compose([box.replace(scale=scaled(areas, 1 / count))] * count) if count != 1 else box
        for count in range(step["min_count"], step["max_count"] + 1)
    ]
    return by_chance([one_of(options)], step["probability"])


def _keep_ratio(step: Foreign) -> T.Transform:
    for name in ("random_scale_prob", "random_aspect_prob"):
        step.require(name, 0)
    size, method = width_first(step["size"]), resampling(step)
    if step["longest"] == 1:
        return T.ResizeToFit(size, method)
    step.require("longest", 0)
    if not isinstance(size, int):
        raise Refusal("no step resizes to cover a size that is not square")
    return T.Resize(size, True, method, rounding="round")


def _crop_or_pad(step: Foreign) -> T.Transform:
    step.require("padding_mode", "constant")
    return centre_crop(step["size"], pixel(step["fill"]))


def _mixup(step: Foreign) -> Steps:
    step.require("cutmix_minmax", None)
    step.require("multi_label", False)
    step.require("mixup_enabled", True)
    step.expect("correct_lam", True)
    step.expect("mode", "batch", instead="is left out, so a batch takes one kind of mixing")
    classes, smoothing, switch = step["num_classes"], step["label_smoothing"], step["switch_prob"]
    alphas = {T.MixUp: step["mixup_alpha"], T.CutMix: step["cutmix_alpha"]}
    mixers: Steps = [
        kind(classes, alpha, label_smoothing=smoothing) for kind, alpha in alphas.items() if alpha
    ]
    return by_chance([one_of(mixers, (1 - switch, switch))], step["mix_prob"])


RULES = {
    "RandomResizedCropAndInterpolation": Rule(
        "RandomResizedCrop", resized_crop, '`interpolation="random"` means the same.'
    ),
    "ResizeKeepRatio": Rule(
        "Resize ResizeToFit",
        _keep_ratio,
        "Without its random scale and aspect.",
        harmless=("random_scale_range", "random_scale_area", "random_aspect_range"),
    ),
    "CenterCropOrPad": Rule("CenterCrop", _crop_or_pad),
    "RandAugment": Rule(
        "RandAugment",
        _rand_augment,
        'As in `RandAugment(policy="rand-m9-mstd0.5-inc1")`. Shifts are whole pixels.',
    ),
    "RandomErasing": Rule(
        "RandomErasing",
        _erasing,
        '`mode="pixel"` is `value="random"`.',
        harmless=("mode", "num_splits", "device"),
    ),
    "MaybeToTensor": Rule("ToTensor", to_tensor),
    "MaybePILToTensor": Rule("ChannelsFirst", in_channels_first),
    "ToNumpy": Rule("ChannelsFirst", in_channels_first),
    "Mixup": Rule(
        "OneOf MixUp CutMix",
        _mixup,
        "A batch takes one kind of mixing, and each image draws its own share.",
    ),
}
