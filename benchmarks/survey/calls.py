"""Turn an entry into calls that all take arrays and return finished, contiguous arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness.pictures import Array, Pictures

from gluonaug import transforms as T

from .entry import Entry, Peer
from .forms import Form, images, samples


def our_call(entry: Entry, form: Form, pictures: Pictures, **options: Any) -> Callable[[], Any]:
    """Building each `Sample` is part of the call, as wrapping its labels is for torchvision."""
    pipe: Callable[..., Any] = T.Compose([entry.step], seed=0, threads=1)
    if options := {**entry.options, **options}:
        pipe = partial(pipe, **options)
    if form.labels:
        items = samples(pictures, form)
        if form.batch == 1:
            return lambda: pipe(T.Sample(*items[0]))
        return lambda: pipe([T.Sample(*item) for item in items])
    batch = images(pictures, form)
    if form.batch == 1:
        return partial(pipe, batch[0])
    try:
        pipe(batch, *entry.extras)
    except T.TransformError:  # Results that can differ in size need a list.
        return partial(pipe, list(batch))
    return partial(pipe, batch, *entry.extras)


def peer_call(peer: Peer, form: Form, pictures: Pictures, stacked: bool) -> Callable[[], Any]:
    run, finished = peer.run, np.ascontiguousarray
    if form.labels:
        items = samples(pictures, form)
        return lambda: [(finished(image), finished(mask)) for image, mask in map(run, items)]
    batch = images(pictures, form)
    if form.batch == 1 or peer.whole:
        data = batch if peer.whole else batch[0]
        return lambda: finished(run(data))
    if stacked:
        return partial(_into_batch, run, list(batch))
    return lambda: [finished(run(image)) for image in batch]


def first_image(result: Any, form: Form) -> Array:
    """The first sample's pixels, out of what any of these calls returns."""
    if isinstance(result, tuple) and form.batch > 1:  # A batch with its mixed labels.
        result = result[0]
    if isinstance(result, list) or form.batch > 1:
        result = result[0]
    if isinstance(result, T.Sample):
        result = result.image
    return np.atleast_3d(result[0] if isinstance(result, tuple) else result)


def _into_batch(run: Callable[[Array], Array], items: list[Array]) -> Array:
    first = run(items[0])
    out = np.empty((len(items), *first.shape), first.dtype)
    out[0] = first
    for index in range(1, len(items)):
        out[index] = run(items[index])
    return out
