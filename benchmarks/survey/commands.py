"""Time the commands as a shell runs them: a new process each time, start-up included."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from harness import shrinkers
from harness.pictures import Pictures
from harness.timing import OURS, contenders, race, turn

from .cells import Cell

GROUP = "Commands"
NAMES = ("convert", "run", "preview", "check", "list", "schema", "help")

Command: TypeAlias = Callable[[Path], list[object]]
"""The words of a command that writes into the given, empty folder."""

_GLUONAUG = (sys.executable, "-m", "gluonaug")
_ONE_THREAD = {"VIPS_CONCURRENCY": "1", "MAGICK_THREAD_LIMIT": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_ROUNDS = 3


def measure(name: str, pictures: Pictures) -> Iterator[Cell]:
    if name in ("convert", "run"):
        yield _shrinking(name, "1 photo", pictures.folder(1), 256, pictures)
        yield _shrinking(name, "256 photos", pictures.folder(256), 256, pictures)
        if name == "convert":
            yield _shrinking(name, "8 camera JPEGs", pictures.camera_folder(8), 1024, pictures)
        return
    photos = pictures.folder(4)
    commands: dict[str, Command] = {
        "preview": lambda out: ["preview", "imagenet-train", photos, "-o", out / "preview.jpg"],
        "check": lambda out: ["check", "imagenet-train"],
        "list": lambda out: ["list"],
        "schema": lambda out: ["schema"],
        "help": lambda out: ["--help"],
    }
    yield _raced(name, "command", 1, lambda out: [*_GLUONAUG, *commands[name](out)], {}, pictures)


def _shrinking(name: str, form: str, folder: Path, size: int, pictures: Pictures) -> Cell:
    files, quality = sorted(folder.rglob("*.jpg")), shrinkers.QUALITY
    config = pictures.new_folder() / "shrink.yaml"
    config.write_text(f"transforms:\n  - ResizeToFit: {{size: {size}, enlarge: false}}\n")
    head: list[object] = ["run", config] if name == "run" else ["convert", "--max-size", size]

    def ours(out: Path) -> list[object]:
        return [*_GLUONAUG, *head, folder, out, "--quality", quality, "--workers", 1]

    def script(peer: str, out: Path) -> list[object]:
        return [sys.executable, shrinkers.__file__, peer, folder, out, size]

    def mogrify(out: Path) -> list[object]:
        hint, fit = ["-define", f"jpeg:size={size}x{size}"], ["-thumbnail", f"{size}x{size}>"]
        return ["mogrify", "-path", out, *hint, *fit, "-quality", quality, *files]

    def vipsthumbnail(out: Path) -> list[object]:
        return [
            "vipsthumbnail",
            *files,
            "-s",
            f"{size}x{size}>",
            "-o",
            out / f"%s.jpg[Q={quality}]",
        ]

    peers: dict[str, Command] = {f"{p} script": partial(script, p) for p in shrinkers.SHRINKERS}
    peers |= {
        tool.__name__: tool for tool in (mogrify, vipsthumbnail) if shutil.which(tool.__name__)
    }
    return _raced(name, form, len(files), ours, peers, pictures)


def _raced(
    name: str, form: str, images: int, ours: Command, peers: dict[str, Command], pictures: Pictures
) -> Cell:
    # An ordinary install has its bytecode compiled, whatever this one has.
    bytecode = {"PYTHONPYCACHEPREFIX": str(pictures.scratch / "pyc"), "PYTHONDONTWRITEBYTECODE": ""}
    environment = os.environ | _ONE_THREAD | bytecode

    def run(command: Command) -> None:
        words = [str(word) for word in command(pictures.new_folder())]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(words[:6])}... failed: {done.stderr}")

    for command in (ours, *peers.values()):
        run(command)
    probes = {peer: turn(partial(run, command), 0) for peer, command in peers.items()}
    close = {OURS: ours} | {peer: peers[peer] for peer in contenders(probes, 1.5)}
    times = probes | race({who: partial(run, c) for who, c in close.items()}, _ROUNDS, 0)
    each = {who: time / images * 1e6 for who, time in times.items()}
    return Cell(f"gluonaug {name}", form, GROUP, each.pop(OURS), each)
