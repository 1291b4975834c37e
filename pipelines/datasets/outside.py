"""Noticing labels that lie next to the input, and so would be left behind."""

import contextlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from ..errors import PipelineError
from ..images import open_image
from ..storage import Storage, open_storage
from .evidence import probe
from .names import extension, folder_of, mask_words, spread, stem, suggests_labels, words

_LEVELS = 3
_MOST_NEIGHBOURS = 200
_ENDINGS = (".txt", ".xml", ".json", ".png", "_mask.png")
_REMOTE_GUESSES = {"labels": ".txt", "Annotations": ".xml", "masks": ".png"}
_HEAD = 2**20


def labels_outside(storage: Storage, images: Sequence[str], is_whole: bool) -> str:
    """Say which labels belong to these images from outside, or give "". It makes a few guesses.

    Unless the input `is_whole`, the other files in its folder are outside it too.
    """
    # What lies outside the input may be closed to us, which is no reason to stop.
    with contextlib.suppress(OSError, PipelineError):
        for root, found in _guesses(storage, images, is_whole):
            above = posixpath.dirname(root)
            root = above if open_storage(above).exists("data.yaml") else root
            if not storage.is_remote:
                root, found = map(os.path.normpath, (root, found))
            return (
                f"{found} lies outside the input and seems to label its images. "
                f"Labels are left behind; give {root} as the input to carry them."
            )
    return ""


def _guesses(storage: Storage, images: Sequence[str], is_whole: bool) -> Iterator[tuple[str, str]]:
    address = storage.address if storage.is_remote else storage.address.replace(os.sep, "/")
    stems_below = defaultdict(list)  # by folder, so that its neighbours are looked at once
    for image in spread(images, 1 if storage.is_remote else 4):
        below, folder = stem(image), folder_of(f"{address}/{image}")
        for ending in () if is_whole else _ENDINGS:
            beside = posixpath.join(folder_of(image), below + ending)
            if beside != image and ending not in (".json", ".png") and storage.exists(beside):
                yield folder, storage.describe(beside)
        for _ in range(_LEVELS):
            root, own = posixpath.split(folder)
            if not own or root.endswith(":"):
                break
            if not (is_whole and f"{root}/".startswith(f"{address}/")):
                stems_below[root, own].append(below)
            below, folder = f"{own}/{below}", root
    for (root, own), stems in stems_below.items():
        yield from ((root, f"{root}/{f}") for f in _near(open_storage(root), own, stems, images))


def _near(around: Storage, own: str, stems: list[str], images: Sequence[str]) -> Iterator[str]:
    if around.is_remote:
        others = {name: end for name, end in _REMOTE_GUESSES.items() if name != own}
        guesses = (f"{name}/{below}{end}" for name, end in others.items() for below in stems)
        yield from filter(around.exists, guesses)
        return
    for name in _listing(around.address):
        if name != own and len(words(name)) <= 3 and (mask_words(name) or suggests_labels(name)):
            guesses = (f"{name}/{below}{ending}" for below in stems for ending in _ENDINGS)
            yield from (each for each in guesses if around.exists(each) and _is_label(around, each))
            inside = (f"{name}/{file}" for file in _listing(f"{around.address}/{name}"))
            files = (file for file in (name, *inside) if extension(file) in (".json", ".csv"))
            yield from (file for file in islice(files, 8) if _mentions(around, file, images))


def _is_label(storage: Storage, file: str) -> bool:
    return extension(file) != ".png" or probe(open_image(storage.read(file))).content != "photo"


def _listing(folder: str) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(entry.name for entry in islice(entries, _MOST_NEIGHBOURS))
    return []


def _mentions(storage: Storage, file: str, images: Sequence[str]) -> bool:
    with storage.open(file) as stream:
        head = stream.read(_HEAD)
    return any(os.fsencode(image.rpartition("/")[2]) in head for image in spread(images, 32))
