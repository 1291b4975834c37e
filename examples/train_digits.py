"""Train a small network on handwritten digits, with and without augmentation.

The training digits are all centred. The test digits are shifted by up to three pixels, which only
the augmented network has been prepared for. It needs `pip install "gluonaug[torch]" scikit-learn`.
"""

import argparse

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from gluonaug import transforms as T
from gluonaug.pipelines import Loader
from gluonaug.pipelines.torch import to_tensors

ENLARGE = [T.Resize(16), T.Pad(4)]
CENTRED = T.Compose([*ENLARGE, T.ToTensor()])
SHIFTED = T.Compose([*ENLARGE, T.RandomRoll(3), T.ToTensor()], seed=1)
AUGMENTED = T.Compose(
    [*ENLARGE, T.RandomAffine(rotate=10, translate=0.15, scale=(0.9, 1.1)), T.ToTensor()], seed=0
)


def network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 6 * 6, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    )


def train(loader: Loader, epochs: int) -> nn.Module:
    torch.manual_seed(0)
    model = network()
    optimiser = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, epochs * len(loader))
    for epoch in range(epochs):
        for images, labels in map(to_tensors, loader.epoch(epoch)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimiser.step()
            schedule.step()
    return model


@torch.no_grad()
def accuracy(model: nn.Module, loader: Loader) -> float:
    hits = [model(images).argmax(1) == labels for images, labels in map(to_tensors, loader)]
    return torch.cat(hits).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=40)
    epochs = parser.parse_args().epochs
    torch.set_num_threads(1)  # More do not help a network this small.

    digits = load_digits()
    images = (digits.images * 255 / 16).round().astype(np.uint8)
    train_x, test_x, train_y, test_y = train_test_split(images, digits.target, random_state=0)

    print(f"{'Trained':<22}{'centred test':>14}{'shifted test':>14}")
    for name, pipe in {"without augmentation": CENTRED, "with augmentation": AUGMENTED}.items():
        model = train(Loader(train_x, pipe, labels=train_y), epochs)
        scores = [accuracy(model, Loader(test_x, t, labels=test_y)) for t in (CENTRED, SHIFTED)]
        print(f"{name:<22}{scores[0]:>14.1%}{scores[1]:>14.1%}")


if __name__ == "__main__":
    main()
