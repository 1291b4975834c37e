"""Workers that call pipelines without keys. Spawned ones import this file."""

import multiprocessing

import numpy as np

from gluonaug import transforms as T

INHERITED = []  # pipelines that a forked worker finds here, and not among its arguments


def crop(seed):
    return T.Compose([T.RandomCrop(1)], seed=seed)


def place(pipe, key):
    """Where the next crop lies. Planning alone spares each worker the loading of kernels."""
    x, y, _, _ = pipe.plan_batch([(4096, 4096, 1)], np.uint8, key=key and [key]).window(0)
    return 4096 * y + x


def drawn(pipes, key=None):
    """Four draws of each pipeline, which take turns as for an image and its target."""
    return np.transpose([[place(pipe, key) for pipe in pipes] for _ in range(4)])


def work(pipes, sender):
    sender.send(drawn((pipes or [crop(1)]) + INHERITED))


def in_workers(method, pipes):
    """The draws of two new workers, which get their pipelines as a DataLoader's do."""
    context = multiprocessing.get_context(method)
    ends = [context.Pipe(duplex=False) for _ in range(2)]
    workers = [context.Process(target=work, args=(pipes, sender)) for _, sender in ends]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(120)
        assert worker.exitcode == 0
    return [receiver.recv() for receiver, _ in ends]
