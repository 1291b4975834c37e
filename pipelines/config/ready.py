"""The configs that are installed with the package."""

from pathlib import Path

_FOLDER = Path(__file__).parents[2] / "configs"


def ready_configs() -> dict[str, Path]:
    """Each ready config's file, by the name that `load` takes."""
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}
