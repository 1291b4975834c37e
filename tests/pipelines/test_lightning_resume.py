"""A DataLoader's workers read ahead before Lightning has named the epoch."""

import sys
from collections import defaultdict

import pytest

lightning = pytest.importorskip("lightning")

import torch  # noqa: E402
from framework_ranks import BATCH, COUNT, IMAGES, PIPE, dataset, loader  # noqa: E402
from lightning.pytorch.callbacks import ModelCheckpoint  # noqa: E402
from torch.utils.data import DataLoader  # noqa: E402

from gluonaug.pipelines import PipelineError  # noqa: E402
from gluonaug.pipelines.torch import Sampler  # noqa: E402

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="workers are slow to spawn"),
    pytest.mark.filterwarnings("ignore"),
]
STEPS = COUNT // BATCH


class Model(lightning.LightningModule):
    def __init__(self, **options):
        super().__init__()
        self.layer, self.options = torch.nn.Linear(4, 1), options
        self.seen = defaultdict(list)

    def train_dataloader(self):
        data = dataset()
        return DataLoader(data, BATCH, sampler=Sampler(data), num_workers=1, **self.options)

    def training_step(self, batch, index):
        images, labels = batch
        self.seen[self.current_epoch] += zip(labels.tolist(), images.tolist(), strict=True)
        return self.layer(images.flatten(1).float()).mean()

    def validation_step(self, batch, index):
        pass

    def val_dataloader(self):
        return [0]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def trainer(epochs, saver=None, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    saving = {"callbacks": saver, "enable_checkpointing": bool(saver)}
    return lightning.Trainer(accelerator="cpu", max_epochs=epochs, **quiet, **saving, **options)


def epochs(*numbers):
    return {
        epoch: [(n, PIPE(IMAGES[n], key=n, epoch=epoch).tolist()) for n in loader().indices(epoch)]
        for epoch in numbers
    }


@pytest.mark.parametrize(
    "options", [{}, {"limit_val_batches": 0}, {"reload_dataloaders_every_n_epochs": 1}], ids=str
)
@pytest.mark.parametrize(
    "when",
    [{}, {"every_n_train_steps": STEPS}, {"save_on_train_epoch_end": False}, None],
    ids=["epoch", "last step", "validation", "after fit"],
)
def test_a_resumed_run_goes_on_with_the_next_epoch(tmp_path, when, options):
    saver = None if when is None else ModelCheckpoint(tmp_path, **when)
    (first := trainer(2, saver, **options)).fit(model := Model())
    assert model.seen == epochs(0, 1)
    if not (path := saver and saver.best_model_path):
        first.save_checkpoint(path := tmp_path / "end.ckpt")
    trainer(4, **options).fit(model := Model(persistent_workers=not options), ckpt_path=path)
    assert model.seen == epochs(2, 3)


def test_a_run_that_is_resumed_within_an_epoch_reads_that_epoch(tmp_path):
    saver = ModelCheckpoint(tmp_path, every_n_train_steps=STEPS + 2)
    trainer(2, saver).fit(Model())
    trainer(3).fit(model := Model(), ckpt_path=saver.best_model_path)
    assert model.seen[1] == epochs(1)[1][: -2 * BATCH] and model.seen[2] == epochs(2)[2]


def test_a_look_at_the_data_does_not_shift_the_first_epoch():
    next(iter(batches := Model().train_dataloader()))
    model = Model()
    model.train_dataloader = None
    trainer(2).fit(model, batches)
    assert model.seen == epochs(0, 1)


def test_an_epoch_that_could_not_be_foreseen_is_refused():
    class Skipping(Model):
        def on_train_start(self):
            self.trainer.fit_loop.epoch_progress.current.processed = 5

    with pytest.raises(PipelineError, match=r"epoch 0 .* epoch 5.*Loader"):
        trainer(9).fit(Skipping())
