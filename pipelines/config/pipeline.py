"""What a config describes: steps, and how their results are saved."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ... import transforms as T
from ...transforms import support
from ..errors import ConfigError

_Colour = Annotated[
    str | int | tuple[int, ...],
    BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value),
]


class OutputSettings(BaseModel):
    """How `gluonaug run` saves results. None leaves a setting to the command or its default."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)

    format: str | None = Field(None, description="jpeg, png, webp... By default each source's.")
    quality: int | None = Field(None, ge=1, le=100, description="For lossy formats.")
    lossless: bool | None = Field(None, description="Keep every value, or refuse the file.")
    copies: int | None = Field(None, ge=1, le=100_000, description="Results for each image.")
    background: _Colour | None = Field(None, description="Behind alpha, where a format has none.")
    metadata: Literal["safe", "all", "none"] | None = Field(
        None, description="all adds ratings, keywords and captions. By default safe."
    )
    keep_location: bool | None = Field(None, description="Keep GPS tags.")
    full_decode: bool | None = Field(None, description="Never decode JPEGs at reduced size.")
    first_frame: bool | None = Field(None, description="Drop further frames and pages.")

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            problem, known = error.errors()[0], type(self).model_fields
            name = str(problem["loc"][0])
            if name not in known:
                hint = support.suggest(name, known) or f" They are: {', '.join(known)}."
                raise ConfigError(f"There is no output setting {name!r}.{hint}") from None
            if problem["type"] == "value_error":
                raise ConfigError(str(problem["ctx"]["error"])) from None
            reason = problem["msg"].replace("Input", "it")
            raise ConfigError(f"{name}={settings[name]!r:.60} is not valid: {reason}.") from None

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        from ..images import find_format

        return name if name is None else find_format(name).name

    @field_validator("background")
    @classmethod
    def _known_colour(cls, colour: _Colour | None) -> _Colour | None:
        from ..images import background_rgb

        background_rgb(colour)
        return colour

    def given(self) -> dict[str, Any]:
        """The settings that are not None."""
        return {name: value for name, value in self if value is not None}

    def __repr__(self) -> str:
        return repr(self.given())


class Pipeline(T.Compose, register=False):
    """A `Compose` with a config's `output` settings. Without any, it equals the plain `Compose`."""

    _: KW_ONLY
    output: OutputSettings = OutputSettings()

    def __eq__(self, other: object) -> bool:
        return type(other) in (Pipeline, T.Compose) and self.arguments() == other.arguments()  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(T.Compose(**{name: getattr(self, name) for name in T.Compose.parameters()}))
