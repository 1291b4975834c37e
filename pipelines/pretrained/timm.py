"""The steps of timm's evaluation transform."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from ... import transforms as T
from ..errors import ConfigError
from .settings import PerChannel, Share, Side, given


class _Timm(BaseModel):
    """What timm's evaluation transform reads from a config, with timm's defaults."""

    input_size: tuple[Side, Side, Side] = (3, 224, 224)
    test_input_size: tuple[Side, Side, Side] | None = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos", "box"] = "bicubic"
    crop_pct: Share = 0.875
    test_crop_pct: Share | None = None
    crop_mode: Literal["center", "squash"] = "center"
    mean: PerChannel = (0.485, 0.456, 0.406)
    std: PerChannel = (0.229, 0.224, 0.225)


def is_timm(settings: Mapping[str, Any]) -> bool:
    return not {"pretrained_cfg", "data_config", "input_size"}.isdisjoint(settings)


def timm_steps(settings: dict[str, Any], test_size: bool) -> list[T.Transform]:
    # Hugging Face's processor for timm's models calls them data_config.
    data = settings.get("pretrained_cfg", settings.get("data_config", settings))
    if not isinstance(data, Mapping):
        raise ConfigError(f"pretrained_cfg should hold settings, not {data!r:.80}.")
    config = _Timm(**given(data))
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
