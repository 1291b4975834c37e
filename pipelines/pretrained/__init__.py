"""The preprocessing that a Hugging Face or timm model was evaluated with."""

from pydantic import ValidationError

from ... import transforms as T
from ..config import Pipeline
from ..errors import ConfigError
from .hugging_face import hugging_face_steps
from .settings import settings_of
from .timm import is_timm, timm_steps


def from_pretrained(source: object, *, test_size: bool = False) -> Pipeline:
    """The evaluation pipeline of a pretrained model: images in, normalised CHW float32 out.

    `source` is a Hugging Face processor or a timm model, the JSON file or the folder that either
    saves, or its settings as a dict. Nothing is downloaded. `test_size` picks timm's
    `test_input_size` and `test_crop_pct`. A setting that cannot be reproduced is an error.

    >>> from_pretrained({"input_size": [3, 224, 224], "crop_pct": 0.95}).transforms[1]
    Resize(235, keep_ratio=True, interpolation='bicubic')
    """
    settings, path = settings_of(source)
    try:
        if is_timm(settings):
            return Pipeline(timm_steps(settings, test_size))
        if test_size:
            raise ConfigError("test_size=True is for timm's configs, and this is not one.")
        return Pipeline(hugging_face_steps(settings, path))
    except ValidationError as error:
        problem = error.errors()[0]
        message = (
            f"cannot reproduce {problem['loc'][0]}={problem['input']!r:.80}: {problem['msg']}."
        )
    except (ConfigError, T.SpecError) as error:
        message = str(error)
    raise ConfigError(f"{path or 'The pretrained config'}: {message}")
