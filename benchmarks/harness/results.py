"""Results as JSON files."""

import json
import platform
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from .processor import is_held_to_avx2

_VERSION = 1
_PACKAGES = (
    *("gluonaug", "albumentationsx", "torchvision", "pillow", "pyvips"),
    *("opencv-python-headless", "numpy", "numba"),
)


def save(path: Path, results: dict[str, Any]) -> None:
    packages = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    header = {"version": _VERSION, "machine": _machine(), "packages": packages}
    path.write_text(json.dumps(header | results, indent=1) + "\n")


def load(path: Path) -> dict[str, Any]:
    results: dict[str, Any] = json.loads(path.read_text())
    if results.get("version") != _VERSION:
        raise SystemExit(f"{path} is not of format version {_VERSION}; run the benchmark again.")
    return results


def _machine() -> str:
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).split(": ")[1]
    processor += " held to AVX2" * is_held_to_avx2()
    return f"{processor}, {platform.system()}, Python {platform.python_version()}"
