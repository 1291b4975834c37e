"""The training recipes, as each library writes them. Each ends in normalised CHW float32."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from harness.peers import BILINEAR, A, F, albumentations, torch, v2
from harness.pictures import Array
from PIL import Image

from gluonaug import transforms as T

IMAGENET = MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Writer: TypeAlias = Callable[[Any, Array], object]
"""A peer's pipeline: it takes one input, and writes the result into its place in the batch."""


@dataclass
class Recipe:
    """The steps before `ToTensor` and `Normalize`, and after them."""

    side: int
    gluonaug: list[T.Transform]
    torchvision: list[Any]
    albumentations: list[Any] = field(default_factory=list)
    gluonaug_after: list[T.Transform] = field(default_factory=list)
    torchvision_after: list[Any] = field(default_factory=list)

    def then(self, ours: list[T.Transform], vision: list[Any], album: list[Any]) -> "Recipe":
        return Recipe(
            self.side, self.gluonaug + ours, self.torchvision + vision, self.albumentations + album
        )

    def ours(self, threads: int = 1) -> T.Compose:
        steps = [*self.gluonaug, T.ToTensor(), T.Normalize(MEAN, STD), *self.gluonaug_after]
        return T.Compose(steps, seed=0, threads=threads)

    def with_albumentations(self, boxes: bool = False) -> Any:
        return albumentations([*self.albumentations, A.Normalize(MEAN, STD)], boxes)

    def albumentations_writer(self) -> Writer:
        pipeline = self.with_albumentations()
        return lambda image, out: np.copyto(out, pipeline(image=image)["image"].transpose(2, 0, 1))

    def torchvision_writer(self) -> Writer:
        steps, finish = v2.Compose(self.torchvision), self.torchvision_finisher()
        return lambda image, out: finish(steps(image), out)

    def torchvision_finisher(self) -> Writer:
        """Converts while copying and normalises in place, which saves two passes."""
        normalise = v2.Normalize([255 * m for m in MEAN], [255 * s for s in STD], inplace=True)
        steps = v2.Compose([normalise, *self.torchvision_after])

        def finish(image: Any, out: Array) -> None:
            pixels = F.pil_to_tensor(image) if isinstance(image, Image.Image) else image
            steps(torch.from_numpy(out).copy_(pixels))

        return finish

    def one(self, write: Writer, item: Any) -> Array:
        out = np.empty((3, self.side, self.side), np.float32)
        write(item, out)
        return out

    def batch(self, write: Writer, items: Sequence[Any]) -> Array:
        """Each result goes straight into the batch: stacking a list would be slower."""
        out = np.empty((len(items), 3, self.side, self.side), np.float32)
        for item, place in zip(items, out, strict=True):
            write(item, place)
        return out


def train() -> Recipe:
    return Recipe(
        224,
        [T.RandomResizedCrop(224), T.RandomFlipLeftRight()],
        [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()],
        [A.RandomResizedCrop((224, 224)), A.HorizontalFlip()],
    )


def evaluate() -> Recipe:
    return Recipe(
        224,
        [T.Resize(256, keep_ratio=True), T.CenterCrop(224)],
        [v2.Resize(256), v2.CenterCrop(224)],
        [A.SmallestMaxSize(256), A.CenterCrop(224, 224)],
    )


def tiny() -> Recipe:
    return Recipe(
        32,
        [T.RandomCrop(32, pad=4), T.RandomFlipLeftRight()],
        [v2.RandomCrop(32, padding=4), v2.RandomHorizontalFlip()],
        [A.Pad(4), A.RandomCrop(32, 32), A.HorizontalFlip()],
    )


def jitter() -> Recipe:
    return train().then(*_colour_jitter())


def policy() -> Recipe:
    """AlbumentationsX has no RandAugment."""
    base = train()
    return Recipe(
        224,
        [*base.gluonaug, T.RandAugment(interpolation="bilinear")],
        [*base.torchvision, v2.RandAugment(interpolation=BILINEAR)],
        gluonaug_after=[T.RandomErasing(p=0.25)],
        torchvision_after=[v2.RandomErasing(0.25, inplace=True)],
    )


def detect() -> Recipe:
    turn, shift, scale = (-10, 10), (-0.1, 0.1), (0.8, 1.2)
    affine = Recipe(
        640,
        [T.Letterbox(640), T.RandomAffine(turn, shift, scale)],
        [
            v2.Resize(None, max_size=640),
            v2.CenterCrop(640),  # It pads the shorter side.
            v2.RandomAffine(turn, (0.1, 0.1), scale, interpolation=BILINEAR),
        ],
        [A.LetterBox((640, 640)), A.Affine(scale, translate_percent=shift, rotate=turn, p=1)],
    )
    flip = [v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()]
    return affine.then(*_colour_jitter()).then(
        [T.RandomFlipLeftRight()], flip, [A.HorizontalFlip()]
    )


def view(side: int, scale: tuple[float, float]) -> Recipe:
    """One of DINO's crops. Every side blurs with the same nine taps."""
    ours, vision, album = _colour_jitter()
    sigma = (0.1, 2.0)
    return Recipe(
        side,
        [
            T.RandomResizedCrop(side, scale),
            T.RandomFlipLeftRight(),
            T.RandomApply(ours, p=0.8),
            T.RandomGray(0.2),
            T.GaussianBlur(9, sigma, p=0.5),
        ],
        [
            v2.RandomResizedCrop(side, scale),
            v2.RandomHorizontalFlip(),
            v2.RandomApply(vision, p=0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(9, sigma)], p=0.5),
        ],
        [
            A.RandomResizedCrop((side, side), scale),
            A.HorizontalFlip(),
            A.OneOf(album, p=0.8),
            A.ToGray(p=0.2),
            A.GaussianBlur((9, 9), sigma, p=0.5),
        ],
    )


def _colour_jitter() -> tuple[list[T.Transform], list[Any], list[Any]]:
    factors = (0.6, 1.4)
    return (
        [T.RandomColorJitter(0.4, 0.4, 0.4, 0.1)],
        [v2.ColorJitter(0.4, 0.4, 0.4, 0.1)],
        [A.ColorJitter(factors, factors, factors, (-0.1, 0.1), p=1)],
    )
