"""The preprocessing that a Hugging Face or timm model was evaluated with, from its config file."""

import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .. import transforms as T
from .config import Pipeline
from .config.document import read_text
from .errors import ConfigError

# timm's files can carry a name and a description for each of 22,000 classes.
_MAX_BYTES = 16 * 2**20
_FILES = ("preprocessor_config.json", "config.json")

_Share = Annotated[float, Field(ge=0.01, le=2)]
_Side = Annotated[int, Field(gt=0, le=2**16)]
_PerChannel = float | tuple[float, ...]

_CROPPED = {"default_to_square": False, "do_center_crop": True}
_CLIP = _CROPPED | {
    "resample": 3,
    "image_mean": [0.48145466, 0.4578275, 0.40821073],
    "image_std": [0.26862954, 0.26130258, 0.27577711],
}
# A file leaves out what its processor's class has as a default. These differ from ViT's.
_PROCESSORS: dict[str, dict[str, Any]] = {
    "Beit": {"resample": 3},
    "Bit": _CLIP,
    "CLIP": _CLIP,
    "ConvNext": {"resample": 3, "size": 384, "default_to_square": False},
    "DeiT": {"resample": 3, "size": 256, "do_center_crop": True},
    "MobileNetV1": _CROPPED | {"size": 256},
    "MobileNetV2": _CROPPED | {"size": 256},
    "Siglip": {"resample": 3, "size": {"height": 224, "width": 224}, "default_to_square": False},
    "ViT": {},
}
# The processor of a model whose preprocessor_config.json does not name one.
_MODEL_TYPES = {name.lower(): name for name in _PROCESSORS} | {
    "convnextv2": "ConvNext",
    "cvt": "ConvNext",
    "dinov2": "Bit",
    "mobilenet_v1": "MobileNetV1",
    "mobilenet_v2": "MobileNetV2",
    "regnet": "ConvNext",
    "resnet": "ConvNext",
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
    *("do_reduce_labels", "reduce_labels", "do_convert_rgb", "return_tensors", "device"),
    "disable_grouping",
}
# Hugging Face's own back ends disagree on nearest (0).
_PILLOW_FILTERS: dict[int, Any] = {1: "lanczos", 2: "bilinear", 3: "bicubic"}


class _Timm(BaseModel):
    """What timm's evaluation transform reads from a config, with timm's defaults."""

    input_size: tuple[_Side, _Side, _Side] = (3, 224, 224)
    test_input_size: tuple[_Side, _Side, _Side] | None = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box"] = "bicubic"
    crop_pct: _Share = 0.875
    test_crop_pct: _Share | None = None
    crop_mode: Literal["center", "squash"] = "center"
    mean: _PerChannel = (0.485, 0.456, 0.406)
    std: _PerChannel = (0.229, 0.224, 0.225)


class _Processor(BaseModel):
    """The settings of a Hugging Face image processor, with ViT's defaults."""

    model_config = ConfigDict(extra="allow")

    do_resize: bool = True
    size: _Side | tuple[_Side, _Side] | dict[str, _Side | None] = 224
    default_to_square: bool = True
    resample: Literal[1, 2, 3] = 2
    crop_pct: _Share = 224 / 256
    do_center_crop: bool = False
    crop_size: _Side | tuple[_Side, _Side] | dict[str, _Side | None] = 224
    do_rescale: bool = True
    rescale_factor: Annotated[float, Field(gt=0)] = 1 / 255
    do_normalize: bool = True
    image_mean: _PerChannel = 0.5
    image_std: _PerChannel = 0.5
    data_format: Literal["channels_first"] = "channels_first"
    do_pad: Literal[False] = False


def from_pretrained(
    source: str | os.PathLike[str] | Mapping[str, Any], *, test_size: bool = False
) -> Pipeline:
    """The evaluation pipeline of a pretrained model: images in, normalised CHW float32 out.

    `source` is a Hugging Face `preprocessor_config.json`, a timm `config.json`, the folder that
    holds one, or its contents as a dict. Nothing is downloaded. `test_size` picks timm's
    `test_input_size` and `test_crop_pct`. A setting that cannot be reproduced is an error.

    >>> from_pretrained({"input_size": [3, 224, 224], "crop_pct": 0.95}).transforms[1]
    Resize(235, keep_ratio=True, interpolation='bicubic')
    """
    if isinstance(source, Mapping):
        path, settings = None, dict(source)
    else:
        path = _find(Path(source))
        settings = _read(path)
    try:
        if "pretrained_cfg" in settings or "input_size" in settings:
            return Pipeline(_timm_steps(settings, test_size))
        if test_size:
            raise ConfigError("test_size=True is for timm's configs, and this is not one.")
        return Pipeline(_hugging_face_steps(settings, path))
    except ValidationError as error:
        problem = error.errors()[0]
        message = (
            f"cannot reproduce {problem['loc'][0]}={problem['input']!r:.80}: {problem['msg']}."
        )
    except (ConfigError, T.SpecError) as error:
        message = str(error)
    raise ConfigError(f"{path or 'The pretrained config'}: {message}")


def _find(path: Path) -> Path:
    if not path.exists():
        raise ConfigError(
            f"{path}: there is no such file or folder. Nothing is downloaded here: fetch a model's "
            "config first, with huggingface_hub.hf_hub_download for example."
        )
    if not path.is_dir():
        return path
    for name in _FILES:
        if (path / name).is_file():
            return path / name
    raise ConfigError(f"{path}: the folder holds neither {' nor '.join(_FILES)}.")


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_BYTES)
    try:
        settings = json.loads(text)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path}: a value is nested too deeply or is too long.") from None
    if not isinstance(settings, dict):
        raise ConfigError(f"{path}: expected a JSON object of settings.")
    return settings


def _given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _timm_steps(settings: dict[str, Any], test_size: bool) -> list[T.Transform]:
    data = settings.get("pretrained_cfg", settings)
    if not isinstance(data, Mapping):
        raise ConfigError(f"pretrained_cfg should hold settings, not {data!r:.80}.")
    config = _Timm(**_given(data))
    channels, height, width = (test_size and config.test_input_size) or config.input_size
    share = (test_size and config.test_crop_pct) or config.crop_pct
    if channels != 3:
        raise ConfigError(f"cannot reproduce an input_size of {channels} channels, only of 3.")
    if share > 1:
        raise ConfigError(f"cannot reproduce crop_pct={share}: above 1 it pads the image.")
    scaled = math.floor(width / share), math.floor(height / share)
    if config.crop_mode == "squash":
        resize = T.Resize(scaled, interpolation=config.interpolation)
    elif scaled[0] == scaled[1]:
        resize = T.Resize(scaled[0], keep_ratio=True, interpolation=config.interpolation)
    else:
        raise ConfigError(f"cannot reproduce crop_mode='center' for a {width}×{height} input.")
    crop = T.CenterCrop((width, height), rounding="round")
    return [T.ToRGB(), resize, crop, T.ToTensor(), T.Normalize(config.mean, config.std)]


def _hugging_face_steps(settings: dict[str, Any], path: Path | None) -> list[T.Transform]:
    kind = _processor_kind(settings, path)
    config = _Processor(**_PROCESSORS[kind] | _given(settings))
    unknown = sorted(set(config.model_extra or ()) - _BOOKKEEPING)
    if unknown:
        raise ConfigError(
            f"cannot reproduce {unknown[0]}={settings[unknown[0]]!r:.80}. If it does not change "
            "the pixels, pass the settings as a dict without it."
        )
    steps = [T.ToRGB(), *_geometry(config, kind), T.ToTensor()]
    mean, std = (config.image_mean, config.image_std) if config.do_normalize else (0.0, 1.0)
    # ToTensor divides by 255; any other factor moves into the mean and the deviation.
    scale = round(255 * (config.rescale_factor if config.do_rescale else 1), 9)
    if config.do_normalize or scale != 1:
        steps.append(T.Normalize(*(np.divide(value, scale).tolist() for value in (mean, std))))
    return steps


def _processor_kind(settings: dict[str, Any], path: Path | None) -> str:
    name = next((str(settings[key]) for key in _TYPE_KEYS if settings.get(key)), None)
    if name is None and ("model_type" in settings or not {"size", "do_resize"} & set(settings)):
        raise ConfigError(
            "this holds no preprocessing. Give a Hugging Face model's preprocessor_config.json, "
            "or a timm model's config.json."
        )
    if name is None and path and (model := path.with_name("config.json")).is_file():
        model_type = str(_read(model).get("model_type"))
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


def _size(
    key: str, value: int | tuple[int, int] | dict[str, int | None], square: bool
) -> int | tuple[int, int]:
    """A shortest edge, or (width, height)."""
    if isinstance(value, int):
        return (value, value) if square else value
    if isinstance(value, tuple):
        return value[::-1]
    sides: dict[str, int] = _given(value)
    if set(sides) == {"width", "height"}:
        return sides["width"], sides["height"]
    if set(sides) == {"shortest_edge"} and key == "size":
        return sides["shortest_edge"]
    raise ConfigError(f"cannot reproduce {key}={value}, only height and width, or shortest_edge.")
