"""The steps of Hugging Face's image processors."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ... import transforms as T
from ..errors import ConfigError
from .settings import PerChannel, Share, Side, given, read_settings

_CROPPED = {"default_to_square": False, "do_center_crop": True}
_CLIP = _CROPPED | {
    "resample": 3,
    "do_convert_rgb": True,
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_DETR = _IMAGENET | {"size": 800, "default_to_square": False, "do_pad": True}
_DETECTORS: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("Detr", "ConditionalDetr", "DeformableDetr"), _DETR),
    "RTDetr": _DETR | {"size": [640, 640], "do_pad": False, "do_normalize": False},
}
# A file leaves out what its processor's class has as a default. These differ from ViT's.
_PROCESSORS: dict[str, dict[str, Any]] = {
    "Beit": {"resample": 3},
    "Bit": _CLIP,
    "CLIP": _CLIP,
    "ConvNext": {"resample": 3, "size": 384, "default_to_square": False},
    "DeiT": {"resample": 3, "size": 256, "do_center_crop": True},
    "DINOv3ViT": _IMAGENET,
    "MobileNetV1": _CROPPED | {"size": 256},
    "MobileNetV2": _CROPPED | {"size": 256},
    "Segformer": _IMAGENET | {"size": 512},
    "Siglip": {
        "resample": 3,
        "size": [224, 224],
        "default_to_square": False,
        "do_convert_rgb": True,
    },
    "ViT": {},
    **_DETECTORS,
}
# The processor of a model whose preprocessor_config.json does not name one.
_MODEL_TYPES = {name.lower(): name for name in _PROCESSORS} | {
    "conditional_detr": "ConditionalDetr",
    "convnextv2": "ConvNext",
    "cvt": "ConvNext",
    "deformable_detr": "DeformableDetr",
    "dinov2": "Bit",
    "mobilenet_v1": "MobileNetV1",
    "mobilenet_v2": "MobileNetV2",
    "regnet": "ConvNext",
    "resnet": "ConvNext",
    "rt_detr": "RTDetr",
    "swin": "ViT",
    "swinv2": "ViT",
    "vit_mae": "ViT",
    "vit_msn": "ViT",
}
_TYPE_KEYS = ("image_processor_type", "feature_extractor_type")
# These say nothing about an image's pixels.
_BOOKKEEPING = {
    *_TYPE_KEYS,
    *("processor_class", "_processor_class", "_valid_processor_keys", "transformers_version"),
    *("do_reduce_labels", "reduce_labels", "format", "do_convert_annotations"),
    *("return_tensors", "device", "disable_grouping"),
}
# Hugging Face's own back ends disagree on nearest (0).
_PILLOW_FILTERS: dict[int, Any] = {1: "lanczos", 2: "bilinear", 3: "bicubic"}


class _Processor(BaseModel):
    """The settings of a Hugging Face image processor, with ViT's defaults."""

    model_config = ConfigDict(extra="allow")

    do_convert_rgb: bool = False
    do_resize: bool = True
    size: Side | tuple[Side, Side] | dict[str, Side | None] = 224
    default_to_square: bool = True
    resample: Literal[1, 2, 3] = 2
    crop_pct: Share = 224 / 256
    do_center_crop: bool = False
    crop_size: Side | tuple[Side, Side] | dict[str, Side | None] = 224
    do_rescale: bool = True
    rescale_factor: Annotated[float, Field(gt=0)] = 1 / 255
    do_normalize: bool = True
    image_mean: PerChannel = 0.5
    image_std: PerChannel = 0.5
    data_format: Literal["channels_first"] = "channels_first"
    use_square_size: Literal[False] = False
    do_pad: Literal[False] = False


class _Detector(_Processor):
    """DETR and its relatives, which bound the long side, and pad after normalising."""

    max_size: Side = 1333
    do_center_crop: Literal[False] = False
    do_pad: bool = True  # type: ignore[assignment]
    pad_size: Side | tuple[Side, Side] | dict[str, Side | None] | None = None


def hugging_face_steps(settings: dict[str, Any], path: Path | None) -> list[T.Transform]:
    kind = _processor_kind(settings, path)
    model = _Detector if kind in _DETECTORS else _Processor
    config = model(**_PROCESSORS[kind] | given(settings))
    unknown = sorted(set(config.model_extra or ()) - _BOOKKEEPING)
    if unknown:
        raise ConfigError(
            f"cannot reproduce {unknown[0]}={settings[unknown[0]]!r:.80}. If it does not change "
            "the pixels, pass the settings as a dict without it."
        )
    geometry = _detr_resize(config) if isinstance(config, _Detector) else _geometry(config, kind)
    steps = [T.ToRGBOnWhite() if config.do_convert_rgb else T.ToRGB(), *geometry, T.ToTensor()]
    mean, std = (config.image_mean, config.image_std) if config.do_normalize else (0.0, 1.0)
    # ToTensor divides by 255; any other factor moves into the mean and the deviation.
    scale = round(255 * (config.rescale_factor if config.do_rescale else 1), 9)
    if config.do_normalize or scale != 1:
        steps.append(T.Normalize(*(np.divide(value, scale).tolist() for value in (mean, std))))
    if isinstance(config, _Detector) and config.do_pad and config.pad_size:
        steps.append(T.PadToSize(_size("pad_size", config.pad_size, True), position="top-left"))
    return steps


def _processor_kind(settings: dict[str, Any], path: Path | None) -> str:
    name = next((str(settings[key]) for key in _TYPE_KEYS if settings.get(key)), None)
    if name is None and ("model_type" in settings or not {"size", "do_resize"} & set(settings)):
        raise ConfigError(
            "this holds no preprocessing. Give a Hugging Face model's preprocessor_config.json "
            "or processor_config.json, or a timm model's config.json."
        )
    if name is None and path and (model := path.with_name("config.json")).is_file():
        model_type = str(read_settings(model).get("model_type"))
        name = _MODEL_TYPES.get(model_type, model_type)
    if name is None:
        # The first files, ViT's, name no processor. Any other could mean several things by `size`.
        if {"crop_pct", "crop_size", "do_center_crop"} & set(settings):
            raise ConfigError("the processor is not named. Add its image_processor_type.")
        return "ViT"
    kind = re.sub(r"(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", name)
    if kind not in _PROCESSORS:
        raise ConfigError(
            f"cannot reproduce the processor {name!r:.80}. The known ones are "
            f"{', '.join(_PROCESSORS)}; write any other's steps as a config."
        )
    return kind


def _geometry(config: _Processor, kind: str) -> list[T.Transform]:
    size = _size("size", config.size, config.default_to_square) if config.do_resize else None
    crops = [_size("crop_size", config.crop_size, square=True)] if config.do_center_crop else []
    if kind == "ConvNext" and size:
        if not isinstance(size, int):
            raise ConfigError(f"ConvNext's size is a shortest_edge, not {config.size}.")
        if size < 384:
            size, crops = int(size / config.crop_pct), [size, *crops]
        else:
            size = size, size
    steps: list[T.Transform] = []
    if size:
        interpolation = _PILLOW_FILTERS[config.resample]
        steps.append(T.Resize(size, isinstance(size, int), interpolation))
    for crop in crops:
        # Hugging Face's own back ends disagree on where the padding goes.
        if size and np.greater(crop, size).any():
            raise ConfigError(f"cannot reproduce a crop of {crop} from {size}: it pads the image.")
        steps.append(T.CenterCrop(crop, rounding="floor"))
    return steps


def _detr_resize(config: _Detector) -> list[T.Transform]:
    if not config.do_resize:
        return []
    interpolation = _PILLOW_FILTERS[config.resample]
    match given(config.size) if isinstance(config.size, dict) else config.size:
        case int(short):
            return [T.DetrResize(short, config.max_size, interpolation)]
        case {"shortest_edge": short, "longest_edge": long}:
            return [T.DetrResize(short, long, interpolation)]
        case {"max_width": width, "max_height": height}:
            return [T.DetrResize((width, height), interpolation=interpolation)]
        case {"width": width, "height": height} | (height, width):
            return [T.Resize((width, height), interpolation=interpolation)]
    raise ConfigError(f"cannot reproduce size={config.size}, which the processor refuses too.")


def _size(
    key: str, value: int | tuple[int, int] | dict[str, int | None], square: bool
) -> int | tuple[int, int]:
    """A shortest edge, or (width, height)."""
    if isinstance(value, int):
        return (value, value) if square else value
    if isinstance(value, tuple):
        return value[::-1]
    sides: dict[str, int] = given(value)
    if set(sides) == {"width", "height"}:
        return sides["width"], sides["height"]
    if set(sides) == {"shortest_edge"} and key == "size":
        return sides["shortest_edge"]
    raise ConfigError(f"cannot reproduce {key}={value}, only height and width, or shortest_edge.")
