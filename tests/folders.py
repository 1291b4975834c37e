"""Helpers for the tests of the folder runner."""

import io
import json
import subprocess
import sys
import tarfile
import time

import numpy as np
from PIL import Image

from gluonaug import transforms as T

MANIFEST = "gluonaug-manifest.jsonl"
COMMAND = [sys.executable, "-m", "gluonaug"]


def random_pipe(seed=7):
    return T.Compose([T.RandomCrop(16), T.RandomRoll(), T.RandomRot90()], seed=seed)


def noise(seed, shape=(24, 32, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def encoded(pixels, format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def make_images(folder, names, shape=(24, 32, 3), seed=0):
    """Write a different picture under each name, or under so many numbered names."""
    if isinstance(names, int):
        names = [f"{number % 3}/{number:04d}.png" for number in range(names)]
    for number, name in enumerate(names):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(seed + number, shape)).save(path)
    return folder


def contents(folder):
    """Map the name of every file but the runner's own to its bytes."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if path.parts[0] not in (MANIFEST, ".gluonaug")
    }


def manifest(folder):
    """Return the job lines and the output lines."""
    lines = [json.loads(line) for line in (folder / MANIFEST).read_text().splitlines()]
    return [line for line in lines if "version" in line], [x for x in lines if "version" not in x]


def write_tar(path, members, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def read_tar(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
