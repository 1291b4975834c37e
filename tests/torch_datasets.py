"""Datasets as users write them. Spawned workers import them, and ranks run this file."""

import json
import sys
import threading

import numpy as np
from torch.utils.data import DataLoader, get_worker_info

from gluonaug import transforms as T
from gluonaug.transforms import support

# A pixel's value is its place, so a crop of one pixel tells its draw.
PLACES = np.arange(1 << 16, dtype=np.int32).reshape(256, 256, 1)


class Plain:
    """One image as 16 samples, through a seeded and an unseeded pipeline, with no key."""

    def __init__(self):
        self.pipes = [T.Compose([T.RandomCrop(1)], seed=seed) for seed in (0, None)]
        self.heavy = T.Compose([T.RandomRotation((-30, 30)), T.Resize(64)])

    def __len__(self):
        return 16

    def __getitem__(self, index):
        draws = [[pipe(PLACES).item() for _ in range(3)] for pipe in self.pipes]
        if index == 0:
            self.heavy(np.zeros((8, 512, 512, 3), np.uint8))
        pooled = support.opencv().getNumThreads() > 1 or any(
            thread.name.startswith("gluonaug") for thread in threading.enumerate()
        )
        return np.array(draws), bool(get_worker_info() and pooled)


def two_epochs(dataset, workers, context=None, persistent=False):
    """The draws of every sample as (sample, pipeline, draw); no worker may have a thread pool."""
    options = {"multiprocessing_context": context, "timeout": 120} if workers else {}
    loader = DataLoader(dataset, 4, num_workers=workers, persistent_workers=persistent, **options)
    batches = [*loader, *loader]
    assert not any(pooled.any() for _, pooled in batches)
    return np.concatenate([draws for draws, _ in batches])


if __name__ == "__main__":
    import torch

    store, rank = sys.argv[1], int(sys.argv[2])
    torch.manual_seed(0)  # as many scripts do on every rank
    dataset = Plain()
    group = torch.distributed
    group.init_process_group("gloo", store=group.FileStore(store, 2), rank=rank, world_size=2)
    settings = [(0,), (2, "fork"), (1, "spawn", True)]
    print(json.dumps(np.concatenate([two_epochs(dataset, *each) for each in settings]).tolist()))
    group.destroy_process_group()
