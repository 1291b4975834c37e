"""Loading and dumping configs."""

import os
from pathlib import Path
from typing import Any

from ... import transforms as T
from ...transforms import support
from ..errors import ConfigError
from ..storage import open_file
from .document import Document, parse, read_text, write
from .pipeline import OutputSettings, Pipeline
from .plugins import import_installed_steps
from .ready import ready_configs

VERSION = 1

_KEYS = ("version", *Pipeline.parameters())
_LAYOUT = "A config needs `transforms:` with a list of steps under it."


def load(source: str | os.PathLike[str]) -> Pipeline:
    """Read a pipeline from a YAML file, or the ready config of that name.

    The result is a `Compose` that also holds the config's `output` settings. `gluonaug list` names
    the ready configs. A mistake raises `ConfigError`, with the file and the line.

    >>> load("cifar-train")[0]
    RandomCrop(32, pad=4)
    """
    name = os.fspath(source)
    if "\n" in name:
        raise ConfigError("This is YAML text, not a file's name; pipelines.loads reads text.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on ~nobody)
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on an overlong name)
    if is_folder or not os.path.exists(path):  # noqa: PTH110
        ready = ready_configs()
        found = ready.get(_plain_name(name).replace("_", "-"))
        if found is None:
            problem = "this is a folder, not a config" if is_folder else "there is no such file"
            hint = support.suggest(name, ready) or f" The ready configs are {', '.join(ready)}."
            raise ConfigError(f"{name}: {problem}.{hint}")
        path = found
    return loads(read_text(path), str(path))


def loads(text: str, name: str = "<config>") -> Pipeline:
    """Read a pipeline from YAML text, as `load` does from a file. Errors call the text `name`.

    >>> loads("transforms: [rot90, {center_crop: 224}]")
    Pipeline([Rot90(), CenterCrop(224)])
    """
    document = parse(text, name)
    if not isinstance(document.data, dict):
        raise document.error((), _LAYOUT)
    keys = _keys(document, (), document.data)
    if "version" in keys:
        _check_version(document, keys["version"])
    for meant, key in keys.items():
        if meant not in _KEYS:
            raise document.error((key,), f"A config has no key {key!r}.{_hint(key)}")
    if "transforms" not in keys:
        raise document.error((), _LAYOUT)
    settings = {key: document.data[key] for m, key in keys.items() if m in T.Compose.parameters()}
    try:
        steps, doubts = _compose(settings)
    except T.SpecError as error:
        raise document.error(error.path[1:], error) from None
    for place, doubt in doubts:
        support.warn_at(name, document.line(place[1:]), doubt)
    return Pipeline(**steps.arguments(), output=_output(document, keys.get("output", "output")))


def dump(pipe: T.Transform, path: str | os.PathLike[str] | None = None) -> str:
    """Give a pipeline as YAML text that `loads` reads back, and save it if `path` is given.

    Arguments at their defaults are left out. A plain function has no YAML form, and is an error.

    >>> print(dump(T.Compose([T.RandomCrop(224, pad=4), T.Rot90()], seed=7)), end="")
    version: 1
    seed: 7
    transforms:
      - RandomCrop: {size: 224, pad: 4}
      - Rot90
    """
    spec: Any = T.to_spec(T.Compose([pipe]))
    data = spec["Compose"]
    if isinstance(inner := data["transforms"][0], dict):
        data = inner.get("Compose", data)
    data["transforms"] = data.pop("transforms")
    if isinstance(pipe, Pipeline) and pipe.output.given():
        data["output"] = pipe.output.model_dump(mode="json", exclude_none=True)
    text = write({"version": VERSION, **data})
    if path is not None:
        storage, name = open_file(path)
        storage.write(name, text.encode())
    return text


def _plain_name(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _keys(document: Document, place: tuple[str, ...], mapping: dict[str, Any]) -> dict[str, str]:
    """Each key as it is meant, and as it is written."""
    keys: dict[str, str] = {}
    for key in mapping:
        if keys.setdefault(_plain_name(key), key) != key:
            raise document.error((*place, key), f"{key!r} is given twice.")
    return keys


def _hint(key: str) -> str:
    if _plain_name(key) in OutputSettings.model_fields:
        return " Put it under `output:`."
    if key in T.registry:
        return " Put steps under `transforms:`, each after a dash."
    return support.suggest(key, _KEYS) or f" The keys are {', '.join(_KEYS)}."


def _check_version(document: Document, key: str) -> None:
    version = document.data[key]
    if type(version) is int and version > VERSION:
        raise document.error(
            (key,), f"This config has version {version}, which needs a newer gluonaug. Upgrade it."
        )
    if version != VERSION:
        raise document.error((key,), f"version={version!r:.60} should be the number 1.")


def _compose(settings: dict[str, Any]) -> tuple[Any, support.Doubts]:
    try:
        return support.read_spec({"Compose": settings})
    except T.SpecError:
        # Looking through the installed packages takes time, so built-in steps go without.
        import_installed_steps()
    return support.read_spec({"Compose": settings})


def _output(document: Document, section: str) -> OutputSettings:
    given = document.data.get(section)
    if given is None:
        return OutputSettings()
    if not isinstance(given, dict):
        raise document.error(
            (section,),
            "`output:` holds settings, such as {format: jpeg, copies: 4}. "
            "The output folder goes on the command line.",
        )
    keys = _keys(document, (section,), given)
    for meant, key in keys.items():
        if meant == "background" and given[key] is None:
            message = 'background is empty. Quote a colour such as "#000": # starts a comment.'
            raise document.error((section, key), message)
        try:
            OutputSettings(**{meant: given[key]})
        except ConfigError as error:
            raise document.error((section, key), error) from None
    return OutputSettings(**{meant: given[key] for meant, key in keys.items()})
