"""A model's settings as a dict: from a file, a folder, or a live processor or model."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ..config.document import read_text
from ..errors import ConfigError

# timm's files can carry a name and a description for each of 22,000 classes.
_MAX_BYTES = 16 * 2**20
_FILES = ("processor_config.json", "preprocessor_config.json", "config.json")

Share = Annotated[float, Field(ge=0.01, le=2)]
Side = Annotated[int, Field(gt=0, le=2**16)]
PerChannel = float | tuple[float, ...]


def settings_of(source: object) -> tuple[dict[str, Any], Path | None]:
    """The settings, and the file that they came from."""
    path = _find(Path(source)) if isinstance(source, str | os.PathLike) else None
    settings = read_settings(path) if path else _in_memory(source)
    # A processor of text and images, such as CLIP's, holds that of the images.
    inner = settings.get("image_processor")
    return dict(inner if isinstance(inner, Mapping) else settings), path


def _in_memory(source: Any) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    if isinstance(settings := getattr(source, "pretrained_cfg", None), Mapping):
        return {"pretrained_cfg": settings}
    processor = getattr(source, "image_processor", source)
    if hasattr(processor, "preprocess") and hasattr(processor, "to_dict"):
        return dict(processor.to_dict())
    raise ConfigError(
        f"A {type(source).__name__} states no preprocessing. Give a timm model, a Hugging Face "
        "processor (AutoImageProcessor.from_pretrained), or the file or folder of either. "
        "pipelines.translate takes a pipeline of transforms."
    )


def _find(path: Path) -> Path:
    if not path.exists():
        raise ConfigError(
            f"{path}: there is no such file or folder. Nothing is downloaded here: fetch a model's "
            "config first, with huggingface_hub.hf_hub_download for example."
        )
    if not path.is_dir():
        return path
    for file in filter(Path.is_file, map(path.joinpath, _FILES)):
        # Before transformers 5, the first of these files had nothing about images in it.
        if file.name != _FILES[0] or "image_processor" in read_settings(file):
            return file
    raise ConfigError(f"{path}: the folder holds no {', '.join(_FILES[:-1])} or {_FILES[-1]}.")


def read_settings(path: Path) -> dict[str, Any]:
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


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}
