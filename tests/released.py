"""How the pinned draws in data/released were taken. Changing this file would unpin them."""

import os

import numpy as np

from gluonaug import transforms as T

MODIFIED = 1_700_000_000
"""The time of every source file, which a manifest's stamps cover."""

_KEYS = [0, 1, 2, 3, 4, 5, "a.jpg#0", "b.jpg#1", 2**70]
_PLACES = np.arange(144 * 192, dtype=np.float64).reshape(144, 192, 1)


def observed(step):
    """What a step draws for a batch. Steps that mix or make views show it in their results."""
    pipe, options = T.Compose([T.Compose([]), step], seed=11), {"key": _KEYS, "epoch": 3}
    boxes = np.array([[30, 20, 80, 70], [100, 60, 150, 130]])
    mask = np.pad(np.ones((50, 50), np.uint8), ((20, 74), (30, 112)))
    if pipe.mixes or any(name in repr(step) for name in ("FiveCrop", "TenCrop")):
        samples = [T.Sample(_PLACES + 10**5 * n, boxes=boxes + n) for n in range(len(_KEYS))]
        results = np.ravel(pipe(samples, **options))
        return [[round(r.image[::3, ::5].mean(), 3), r.boxes.sum().item()] for r in results]
    labels = {} if isinstance(step, T.AugMix) else {"mask": mask, "boxes": boxes}
    samples = [T.Sample(np.zeros((144, 192, 3), np.uint8), **labels)] * len(_KEYS)
    return [record.drawn for record in pipe.record(samples, **options)[1]]


def date_sources(folder):
    for file in folder.rglob("*.*"):
        os.utime(file, (MODIFIED, MODIFIED))
