"""Train a classifier of handwritten digits under Lightning, on any number of ranks.

Half of the classes are made rare, and `weights="balanced"` evens them out again.
It needs `pip install "gluonaug[torch]" lightning scikit-learn`.
"""

import argparse
from typing import Any

import lightning
import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from gluonaug import transforms as T
from gluonaug.pipelines import Loader
from gluonaug.pipelines.torch import to_tensors

TRAINING = T.Compose([T.Resize(16), T.RandomAffine(rotate=8, translate=0.05), T.ToTensor()], seed=0)
VALIDATION = T.Compose([T.Resize(16), T.ToTensor()])


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Conv2d(1, 16, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, 10),
        )

    def on_before_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        return to_tensors(batch)

    def training_step(self, batch: Any) -> torch.Tensor:
        images, labels = batch
        return nn.functional.cross_entropy(self.network(images), labels)

    def validation_step(self, batch: Any) -> None:
        images, labels = batch
        hits = self.network(images).argmax(1) == labels
        self.log("accuracy", hits.float().mean(), batch_size=len(hits), sync_dist=True)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 5e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--devices", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # More do not help a network this small.
    torch.manual_seed(0)

    digits = load_digits()
    source = (digits.images * 255 / 16).round().astype(np.uint8), digits.target
    rows = np.arange(len(digits.target))
    train, held_out = train_test_split(rows, stratify=digits.target, random_state=0)
    train = train[(digits.target[train] < 5) | (train % 4 == 0)]

    # The loaders find their ranks once Lightning has started them.
    training = Loader(source, TRAINING, 32, subset=train, weights="balanced")
    validation = Loader(source, VALIDATION, subset=held_out, shuffle=False)
    trainer = lightning.Trainer(
        max_epochs=arguments.epochs,
        devices=arguments.devices,
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(Classifier(), training, validation)
    trainer.print(f"Accuracy on held-out digits: {trainer.callback_metrics['accuracy']:.1%}")


if __name__ == "__main__":
    main()
