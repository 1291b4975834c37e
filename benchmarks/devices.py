"""Time the torch executor beside Kornia and torchvision: `python benchmarks/devices.py`.

Every side takes one uint8 NCHW batch that is on the device already, makes a draw for each image,
and gives normalised float32. torchvision draws once a call, so it takes one image at a time.
"""

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from harness import results
from harness.peers import torch, v2
from harness.pictures import open_pictures
from harness.timing import OURS, race, settle
from headline import recipes
from headline.recipes import MEAN, STD, Recipe

K: Any = import_module("kornia.augmentation")
DispatchMode: Any = import_module("torch.utils._python_dispatch").TorchDispatchMode

Side: TypeAlias = Callable[[Any], Any]

RECIPES = {"train": recipes.train, "jitter": recipes.jitter, "policy": recipes.policy}
WIDTH, HEIGHT, WARMING_ROUNDS = 500, 375, 3


def with_kornia(name: str, device: Any) -> Side:
    """Its crop does not antialias, and its RandAugment picks one pair of operations a batch."""
    steps = [K.RandomResizedCrop((224, 224), cropping_mode="resample"), K.RandomHorizontalFlip()]
    steps += [K.ColorJitter(0.4, 0.4, 0.4, 0.1)] * (name == "jitter")
    steps += [K.auto.RandAugment(2, 9)] * (name == "policy")
    steps += [K.Normalize(MEAN, STD), *[K.RandomErasing(p=0.25)] * (name == "policy")]
    pipeline = torch.nn.Sequential(*steps).to(device)
    return lambda images: pipeline(images / 255)


def with_torchvision(recipe: Recipe) -> Side:
    """What draws nothing is done to the whole batch at once."""
    each = v2.Compose(recipe.torchvision)
    normalise = v2.Normalize([255 * m for m in MEAN], [255 * s for s in STD], inplace=True)

    def transformed(images: Any) -> Any:
        batch = normalise(torch.stack([each(image) for image in images]).float())
        for step in recipe.torchvision_after:
            for image in batch:
                step(image)
        return batch

    return transformed


def count_operations(call: Callable[[], object]) -> int:
    """Views count too, since each costs the host a dispatch."""
    seen = []

    class Counting(DispatchMode):  # type: ignore[misc]
        def __torch_dispatch__(self, operation: Any, _: Any, args: Any, kwargs: Any = None) -> Any:
            seen.append(operation)
            return operation(*args, **kwargs or {})

    with Counting():
        call()
    return len(seen)


def finished(side: Side, images: Any) -> None:
    with torch.no_grad():
        result = side(images)
    assert result.shape == (len(images), 3, 224, 224) and result.device == images.device
    if images.device.type != "cpu":
        torch.accelerator.synchronize(images.device)


def measure(name: str, images: Any, rounds: int) -> dict[str, dict[str, float]]:
    recipe = RECIPES[name]()
    sides: dict[str, Side] = {
        OURS: partial(recipe.ours().replace(executor="torch"), layout="NCHW"),
        "Kornia": with_kornia(name, images.device),
        "torchvision": with_torchvision(recipe),
    }
    calls = {label: partial(finished, side, images) for label, side in sides.items()}
    race(calls, WARMING_ROUNDS, 0)
    settle()
    times = race(calls, rounds, 0.3)
    return {
        label: {"seconds": times[label], "operations": count_operations(call)}
        for label, call in calls.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of JPEGs")
    parser.add_argument("--device", help="by default the accelerator, or else the CPU")
    parser.add_argument("--batch", type=int, help="by default 256, or 64 on the CPU")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--json", type=Path, help="where to save the results")
    options = parser.parse_args()
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    device = torch.device(options.device or accelerator or "cpu")
    count = options.batch or (64 if device.type == "cpu" else 256)
    with open_pictures(options.photos) as pictures:
        images = torch.from_numpy(pictures.stack(count, WIDTH, HEIGHT))
    images = images.permute(0, 3, 1, 2).contiguous().to(device)
    print(f"{count} images of {WIDTH}×{HEIGHT} on {device}: ms and tensor operations a batch")
    found = {}
    for name in RECIPES:
        found[name] = sides = measure(name, images, options.rounds)
        cells = (f"{k} {v['seconds'] * 1e3:7.1f} {v['operations']:6.0f}" for k, v in sides.items())
        fastest = min(each["seconds"] for label, each in sides.items() if label != OURS)
        print(f"{name:8}{'   '.join(cells)}   {fastest / sides[OURS]['seconds']:.2f}×", flush=True)
    if options.json:
        results.save(options.json, {"device": str(device), "batch": count, "recipes": found})


if __name__ == "__main__":
    main()
