"""What the sweep knows of one transform: how to call it, and how each peer does the same."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from harness.peers import albumentations, as_pillow, as_tensor, from_pillow, tagged, torch
from harness.pictures import Array, Labelled
from PIL import Image

from gluonaug import transforms as T

from .forms import Form

ALBUMENTATIONS, TORCHVISION, PILLOW, NUMPY = "AlbumentationsX", "torchvision", "Pillow", "NumPy"

ALIASES, SKIPS_LABELS = "no antialiasing", "never sees the labels"
NO_ANTIALIASING = {ALBUMENTATIONS: ALIASES}


class Peer(NamedTuple):
    name: str
    run: Callable[[Any], Any]
    """From an image to an image, or with labels from a `Labelled` to its image and mask."""
    lighter: str = ""
    """What work it leaves out."""
    whole: bool = False
    """Whether it takes the whole batch at once."""


@dataclass
class Entry:
    """A step and its counterparts. Chances are set to 1, so that every call does the work."""

    step: T.Transform
    albumentations: Any = None
    """One transform or a list of them."""
    torchvision: Any = None
    """A transform or a function. It is tried on tensors and on Pillow images."""
    _: KW_ONLY
    area: Any = None
    """AlbumentationsX again, shrinking with the area filter."""
    pillow: Callable[[Image.Image], Image.Image] | None = None
    numpy: Callable[[Array], Array] | None = None
    further: list[Peer] = field(default_factory=list)
    """Peers that fit none of these moulds."""
    lighter: Mapping[str, str] = field(default_factory=dict)
    """For a library, the work that it leaves out."""
    extras: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of our call."""
    geometric: bool = False
    """Whether labels must be moved. If not, peers that get only the image count too."""
    uneven: bool = False
    """Whether the cost depends much on the draw, so that timing it takes more calls."""

    def peers(self, form: Form) -> list[Peer]:
        found = list(self._on_samples(form) if form.labels else self._on_images(form))
        return [
            peer._replace(lighter=peer.lighter or self.lighter.get(peer.name.split()[0], ""))
            for peer in found
        ]

    def _on_images(self, form: Form) -> Iterator[Peer]:
        # Given a whole batch, these libraries make one draw for all of it.
        whole = form.batch > 1 and not self.step.is_random
        fits_pillow = form.dtype == "uint8" and form.channels <= 3
        vision, pillow = self.torchvision, self.pillow
        for name, steps in self._albumentations():
            album = albumentations(_listed(steps))
            yield Peer(name, partial(_through, album, "image"))
            if callable(steps):
                yield Peer(f"{name} bare", partial(_through, steps, "image"))
            if whole:
                yield Peer(f"{name} batch", partial(_through, album, "images"), whole=True)
        if vision:
            yield Peer(TORCHVISION, lambda image: _array(vision(as_tensor(image))))
            if whole:
                yield Peer(f"{TORCHVISION} batch", lambda x: _array(vision(as_tensor(x))), "", True)
            if fits_pillow and not pillow:
                yield Peer(f"{TORCHVISION} on Pillow", lambda x: _array(vision(as_pillow(x))))
        if pillow and fits_pillow:
            yield Peer(PILLOW, lambda image: from_pillow(pillow(as_pillow(image))))
        if self.numpy:
            yield Peer(NUMPY, self.numpy)
            if whole:
                yield Peer(f"{NUMPY} batch", self.numpy, whole=True)
        yield from (peer for peer in self.further if form.batch > 1 or not peer.whole)

    def _on_samples(self, form: Form) -> Iterator[Peer]:
        """torchvision is not made to drop the boxes that leave the picture, as the others do."""
        vision = self.torchvision

        def with_albumentations(album: Any, item: Labelled) -> tuple[Array, Array]:
            result = album(image=item.image, mask=item.mask, bboxes=item.boxes, labels=item.labels)
            return result["image"], result["mask"]

        def with_torchvision(item: Labelled) -> tuple[Array, Array]:
            parts = tagged(as_tensor(item.image), *item[1:])
            if isinstance(vision, torch.nn.Module):
                parts = vision(parts)
            else:
                parts = {name: vision(parts[name]) for name in ("image", "mask", "boxes")}
            return _array(parts["image"]), parts["mask"].numpy()

        for name, steps in self._albumentations():
            yield Peer(name, partial(with_albumentations, albumentations(_listed(steps), True)))
        if not self.geometric:
            yield from map(_past_labels, self._on_images(form._replace(batch=1)))
            return
        if vision:
            yield Peer(TORCHVISION, with_torchvision)
        yield from self.further

    def _albumentations(self) -> list[tuple[str, Any]]:
        given = {ALBUMENTATIONS: self.albumentations, f"{ALBUMENTATIONS}/area": self.area}
        return [(name, steps) for name, steps in given.items() if steps is not None]


def _through(album: Any, target: str, pixels: Array) -> Any:
    return album(**{target: pixels})[target]


def _past_labels(peer: Peer) -> Peer:
    name = f"{peer.name}, image"
    return Peer(name, lambda item: (peer.run(item.image), item.mask), SKIPS_LABELS)


def _listed(steps: Any) -> list[Any]:
    return steps if isinstance(steps, list) else [steps]


def _array(result: Any) -> Array:
    if isinstance(result, Image.Image):
        return from_pillow(result)
    if isinstance(result, tuple):  # Several views of each image.
        views = [_array(view) for view in result]
        return np.stack(views, axis=views[0].ndim - 3)
    array: Array = result.movedim(-3, -1).numpy()
    return array
