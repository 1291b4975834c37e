"""Workloads on images that are already in memory."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from harness.peers import A, albumentations, as_pillow, as_tensor, tagged, v2
from harness.pictures import Array, Labelled, Pictures, labelled
from harness.timing import Call

from gluonaug import transforms as T

from . import recipes
from .contest import Contest
from .recipes import Recipe, Writer

_SHIFT = (8, 8)


def moves(pictures: Pictures) -> Contest:
    images = pictures.stack(64, 256, 256)
    steps = [T.RandomCrop(224), T.Roll(_SHIFT), T.RandomRot90(), T.RandomFlipLeftRight()]
    crop, vision_crop = albumentations([A.RandomCrop(224, 224)]), v2.RandomCrop(224)
    turn = albumentations([A.RandomRotate90(), A.HorizontalFlip()])

    def with_numpy(image: Array, out: Array) -> None:
        x, y = random.randint(0, 32), random.randint(0, 32)
        image = np.roll(image[y : y + 224, x : x + 224], _SHIFT, (0, 1))
        image = np.rot90(image, random.randrange(4))
        out[...] = image[:, ::-1] if random.random() < 0.5 else image

    def with_albumentations(image: Array, out: Array) -> None:
        out[...] = turn(image=np.roll(crop(image=image)["image"], _SHIFT, (0, 1)))["image"]

    def with_torchvision(image: Array, out: Array) -> None:
        moved = (
            vision_crop(as_tensor(image)).roll(_SHIFT, (1, 2)).rot90(random.randrange(4), (1, 2))
        )
        as_tensor(out).copy_(moved.flip(2) if random.random() < 0.5 else moved)

    def batch(write: Writer) -> None:
        for image, out in zip(images, np.empty((64, 224, 224, 3), np.uint8), strict=True):
            write(image, out)

    peers: dict[str, Call] = {
        "NumPy": partial(batch, with_numpy),
        "AlbumentationsX": partial(batch, with_albumentations),
        "torchvision": partial(batch, with_torchvision),
    }
    return Contest(64, partial(T.Compose(steps, seed=0, threads=1), images), peers)


def on_photos(recipe: Callable[[], Recipe], pictures: Pictures, single: bool = False) -> Contest:
    return _contest(recipe(), pictures.photos(64), single)


def tiny(pictures: Pictures, single: bool = False) -> Contest:
    images, recipe = pictures.stack(256, 32, 32), recipes.tiny()
    mean, std = (np.float32(255) * np.array(x, np.float32)[:, None, None] for x in recipes.IMAGENET)

    def with_numpy(image: Array, out: Array) -> None:
        padded = np.zeros((40, 40, 3), np.uint8)
        padded[4:36, 4:36] = image
        x, y = random.randint(0, 8), random.randint(0, 8)
        crop = padded[y : y + 32, x : x + 32]
        out[...] = (crop[:, ::-1] if random.random() < 0.5 else crop).transpose(2, 0, 1)
        out -= mean
        out /= std

    contest = _contest(recipe, images, single)
    contest.by_hand["NumPy"] = _peer(recipe, with_numpy, list(images), single)
    return contest


def tiny_samples(pictures: Pictures) -> Contest:
    images, ours = list(pictures.stack(256, 32, 32)), recipes.tiny().ours()
    boxes, labels = np.array([[2.0, 3, 20, 25], [8, 8, 30, 30]]), np.array([1, 2])
    samples = [T.Sample(image, boxes=boxes, labels=labels) for image in images]
    return Contest(256, partial(ours, samples), {"no labels": partial(ours, images)})


def detect(pictures: Pictures) -> Contest:
    items = [labelled(image, seed) for seed, image in enumerate(pictures.photos(16))]
    recipe = recipes.detect()
    ours, album = recipe.ours(), recipe.with_albumentations(boxes=True)
    vision, finish = v2.Compose(recipe.torchvision), recipe.torchvision_finisher()
    pillows = [(as_pillow(item.image), *item[1:]) for item in items]

    def with_albumentations(item: Labelled, out: Array) -> None:
        result = album(image=item.image, mask=item.mask, bboxes=item.boxes, labels=item.labels)
        out[...] = result["image"].transpose(2, 0, 1)

    def with_tensors(item: Labelled, out: Array) -> None:
        finish(vision(tagged(as_tensor(item.image), *item[1:]))["image"], out)

    def with_pillow(item: Any, out: Array) -> None:
        finish(vision(tagged(*item))["image"], out)

    peers: dict[str, Call] = {
        "AlbumentationsX": partial(recipe.batch, with_albumentations, items),
        "torchvision": partial(recipe.batch, with_tensors, items),
        "torchvision on Pillow": partial(recipe.batch, with_pillow, pillows),
    }
    return Contest(16, lambda: ours([T.Sample(*item) for item in items]), peers)


def views(pictures: Pictures) -> Contest:
    images, copies = pictures.photos(64), {"global": 2, "local": 8}
    kinds = {"global": recipes.view(224, (0.4, 1.0)), "local": recipes.view(96, (0.05, 0.4))}
    branches = {name: recipe.gluonaug for name, recipe in kinds.items()}
    steps = [T.Views(branches, copies=copies), T.ToTensor(), T.Normalize(*recipes.IMAGENET)]

    def peer(writer: Callable[[Recipe], Writer], items: Sequence[Any]) -> Call:
        """Each image's views are made in a row, while it is in the cache."""
        work = [
            partial(recipe.batch, writer(recipe), [x for x in items for _ in range(copies[name])])
            for name, recipe in kinds.items()
        ]
        return lambda: [each() for each in work]

    peers = {
        "AlbumentationsX": peer(Recipe.albumentations_writer, images),
        "torchvision": peer(Recipe.torchvision_writer, list(map(as_tensor, images))),
        "torchvision on Pillow": peer(Recipe.torchvision_writer, list(map(as_pillow, images))),
    }
    return Contest(len(images), partial(T.Compose(steps, seed=0, threads=1), images), peers)


def train_threads(pictures: Pictures) -> Contest:
    images, recipe = pictures.photos(64), recipes.train()
    one, two = (partial(recipe.ours(threads), images) for threads in (1, 2))
    return Contest(64, two, {"one thread": one}, cores=2)


def _contest(recipe: Recipe, images: Any, single: bool) -> Contest:
    """Each peer gets the images in its own type, converted before the clock starts."""
    ours, vision, listed = recipe.ours(), recipe.torchvision_writer(), list(images)
    peers = {
        "torchvision": _peer(recipe, vision, [as_tensor(image) for image in listed], single),
        "torchvision on Pillow": _peer(recipe, vision, list(map(as_pillow, listed)), single),
    }
    if recipe.albumentations:
        peers["AlbumentationsX"] = _peer(recipe, recipe.albumentations_writer(), listed, single)
    call = partial(_each, ours, listed) if single else partial(ours, images)
    return Contest(len(listed), call, peers)


def _peer(recipe: Recipe, write: Writer, items: Sequence[Any], single: bool) -> Call:
    if single:
        return partial(_each, partial(recipe.one, write), items)
    return partial(recipe.batch, write, items)


def _each(call: Callable[[Any], object], items: Sequence[Any]) -> None:
    for item in items:
        call(item)
