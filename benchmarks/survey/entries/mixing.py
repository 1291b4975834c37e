"""Steps across the samples of a batch."""

import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from harness.peers import A, albumentations, as_tensor, torch, v2
from harness.pictures import Array, Labelled

from gluonaug import transforms as T

from ..entry import ALBUMENTATIONS, NUMPY, TORCHVISION, Entry, Peer
from ..forms import Form

_CLASSES = 10


def classes(form: Form) -> Iterator[Entry]:
    """The peers mix class labels, but neither masks nor boxes."""
    if form.batch == 1:
        return
    rng, labels = np.random.default_rng(0), np.arange(form.batch) % _CLASSES
    rows = np.eye(_CLASSES, dtype=np.float32)

    def mix_labels(shares: Array) -> Array:
        own = rows[labels]
        mixed: Array = own + shares[:, None] * (np.roll(own, 1, 0) - own)
        return mixed

    def mix_up(images: Array) -> Array:
        shares = rng.beta(1, 1, len(images)).astype(np.float32)
        mix_labels(shares)
        out = np.empty_like(images)
        for n, share in enumerate(shares):
            out[n] = images[n] * (1 - share) + images[n - 1] * share
        return out

    def cut_mix(images: Array) -> Array:
        reach, centres = np.sqrt(rng.beta(1, 1, len(images))) / 2, rng.random((2, len(images)))
        corners = np.concatenate([centres - reach, centres + reach]).clip(0, 1).T
        mix_labels((corners[:, 2:] - corners[:, :2]).prod(1))
        out = images.copy()
        for n, (left, top, right, bottom) in enumerate(
            (corners * (form[:2] * 2)).astype(int).tolist()
        ):
            out[n, top:bottom, left:right] = images[n - 1, top:bottom, left:right]
        return out

    def with_torchvision(mix: Any, images: Array) -> Any:
        return mix(as_tensor(images), torch.from_numpy(labels))[0].movedim(1, -1).numpy()

    for step, vision, numpy in ((T.MixUp, v2.MixUp, mix_up), (T.CutMix, v2.CutMix, cut_mix)):
        if form.labels:
            yield Entry(step(), geometric=True)
            continue
        on_tensors = partial(with_torchvision, vision(num_classes=_CLASSES))
        peers = [
            Peer(TORCHVISION, on_tensors, "one draw for the whole batch", whole=True),
            Peer(NUMPY, numpy, whole=True),
        ]
        yield Entry(step(_CLASSES), further=peers, extras=(labels,))


def objects(form: Form) -> Iterator[Entry]:
    """AlbumentationsX is handed a sample's partners; here they are the sample itself."""
    if form.batch == 1:
        return
    width, height = form.width * 3 // 2, form.height * 3 // 2
    grid = A.Mosaic(target_size=(height, width), cell_shape=(form.height, form.width), p=1)
    mosaic = albumentations([grid], boxes=form.labels)

    def on_images(image: Array) -> Any:
        return mosaic(image=image, mosaic_metadata=[{"image": image}] * 3)["image"]

    def on_samples(item: Labelled) -> tuple[Array, Array]:
        given = {"image": item.image, "mask": item.mask, "bboxes": item.boxes}
        partner = given | {"bbox_labels": {"labels": item.labels}}
        result = mosaic(**given, labels=item.labels, mosaic_metadata=[partner] * 3)
        return result["image"], result["mask"]

    def with_numpy(images: Array) -> Array:
        out = np.zeros((len(images), height, width, form.channels), images.dtype)
        for n, canvas in enumerate(out):
            x, y = (round(side * random.uniform(0.25, 0.75)) for side in (width, height))
            for corner in range(4):
                left, top = x - form.width * (corner % 2), y - form.height * (corner // 2)
                tile = images[(n + corner) % len(images), max(-top, 0) :, max(-left, 0) :]
                place = canvas[max(top, 0) : top + form.height, max(left, 0) : left + form.width]
                place[...] = tile[: len(place), : place.shape[1]]
        return out

    peers = [Peer(ALBUMENTATIONS, on_samples if form.labels else on_images)]
    if not form.labels:
        peers.append(Peer(NUMPY, with_numpy, whole=True))
    yield Entry(T.Mosaic((width, height)), further=peers, geometric=True)
    if form.labels:
        paste = albumentations([A.CopyAndPaste(p=1)], boxes=True)
        peer = Peer(ALBUMENTATIONS, partial(_copy_paste, paste))
        yield Entry(T.CopyPaste(p=1), further=[peer], geometric=True)


def _copy_paste(paste: Any, item: Labelled) -> tuple[Array, Array]:
    """Half of the objects, as ours takes."""
    donors = [
        {
            "image": item.image,
            "semantic_mask": item.mask,
            "bbox": box,
            "bbox_labels": {"labels": label},
        }
        for box, label in zip(item.boxes[::2].tolist(), item.labels[::2].tolist(), strict=True)
    ]
    given = {"image": item.image, "mask": item.mask, "bboxes": item.boxes, "labels": item.labels}
    result = paste(**given, copy_paste_metadata=donors)
    return result["image"], result["mask"]
