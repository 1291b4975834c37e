"""Training scripts as users write them. Each rank notes which samples reached it in each epoch."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, default_collate

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError
from gluonaug.pipelines.torch import Dataset, Sampler, to_tensors

COUNT, BATCH = 24, 3
IMAGES = np.random.default_rng(0).integers(0, 256, (COUNT, 32, 32, 1), np.uint8)
PIPE = T.Compose([T.RandomCrop(2)], seed=3)
SEEN = defaultdict(lambda: defaultdict(list))


def loader(**options):
    return Loader(IMAGES, PIPE, BATCH, labels=range(COUNT), **options)


def dataset():
    return Dataset(IMAGES, PIPE, labels=range(COUNT))


def sampled(workers=0, **options):
    data = dataset()
    return DataLoader(data, BATCH, sampler=Sampler(data, **options), num_workers=workers)


def note(name, epoch, batch):
    images, labels = batch
    SEEN[name][epoch] += zip(labels.tolist(), images.reshape(-1, 4).tolist(), strict=True)


def note_epochs(name, batches):
    for epoch in range(2):
        for batch in batches:
            note(name, epoch, batch)


def with_lightning(folder):
    """Lightning starts the second rank itself, after the first has built its loaders."""
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self, suffix=""):
            super().__init__()
            self.layer, self.suffix = torch.nn.Linear(4, 1), suffix

        def on_before_batch_transfer(self, batch, index):
            return to_tensors(batch)

        def training_step(self, batches, index):
            for name, batch in batches.items():
                note(name + self.suffix, self.current_epoch, batch)
            return self.layer(batches["loader"][0].flatten(1).float()).mean()

        def validation_step(self, batch, index):
            note("validation" + self.suffix, self.current_epoch, batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    def trainer(*callbacks):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        ranks = {"accelerator": "cpu", "devices": 2, "strategy": "ddp"}
        saving = {"callbacks": list(callbacks), "enable_checkpointing": bool(callbacks)}
        return lightning.Trainer(max_epochs=2, num_sanity_val_steps=0, **quiet, **ranks, **saving)

    loaders = {"loader": loader(cache="memory"), "sampler": sampled(), "workers": sampled(1)}
    next(iter(loaders["loader"]))  # a look at the data
    budget = loaders["loader"]._cache.budget
    saver = lightning.pytorch.callbacks.ModelCheckpoint
    steps = saver(folder, "{step}", every_n_train_steps=2, save_top_k=-1)
    epochs = saver(folder, "{epoch}", save_top_k=-1)
    trainer(steps, epochs).fit(Model(), loaders, loader(shuffle=False, pad=False))
    SEEN["budget"] = [budget, loaders["loader"]._cache.budget]
    for name in ("step=6", "step=4", "epoch=0"):
        trainer().fit(
            Model(f" from {name}"), {"loader": loader()}, ckpt_path=f"{folder}/{name}.ckpt"
        )


class Streamed(IterableDataset):
    def __init__(self):
        self.loader = loader()

    def __iter__(self):
        return map(to_tensors, self.loader)


def with_torchrun(folder):
    from accelerate import Accelerator, skip_first_batches
    from accelerate.data_loader import prepare_data_loader
    from transformers import Trainer, TrainingArguments

    note_epochs("no group", loader())
    early = {"loader": loader(), "sampler": sampled()}
    handed = {"prepared": sampled(), "prepared workers": sampled(1), "prepared loader": loader()}
    accelerator = Accelerator(cpu=True)
    for name, batches in early.items():
        note_epochs(name, batches)
    for name, batches in handed.items():
        handed[name] = accelerator.prepare(batches)
        assert len(handed[name]) == COUNT // BATCH // 2
        note_epochs(name, handed[name])
    handed["prepared"].set_epoch(1)
    for batch in skip_first_batches(handed["prepared"], 2):
        note("prepared and resumed", 1, batch)
    dispatching = {"dispatch_batches": True, "put_on_device": True, "device": accelerator.device}
    note_epochs("dispatched", prepare_data_loader(sampled(), **dispatching))
    note_epochs("streamed", accelerator.prepare(DataLoader(Streamed(), batch_size=None)))
    try:
        len(accelerator.prepare(sampled(rank=accelerator.process_index, world_size=2)))
    except PipelineError as error:
        SEEN["refusal"] = str(error)

    class Model(torch.nn.Linear):
        def forward(self, pixel_values, labels):
            note("trainer", int(trainer.state.epoch), (pixel_values, labels))
            return {"loss": super().forward(pixel_values.flatten(1).float()).mean()}

    def collate(examples):
        images, labels = default_collate(examples)
        return {"pixel_values": images, "labels": labels}

    quiet = {"report_to": "none", "save_strategy": "no", "disable_tqdm": True}
    sizes = {"per_device_train_batch_size": BATCH, "num_train_epochs": 2}
    arguments = TrainingArguments(folder, use_cpu=True, dataloader_num_workers=1, **quiet, **sizes)
    trainer = Trainer(Model(4, 1), arguments, collate, dataset())
    trainer.train()


if __name__ == "__main__":
    script, folder = sys.argv[1:]
    globals()[script](folder)
    Path(folder, f"{torch.distributed.get_rank()}.json").write_text(json.dumps(SEEN))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
