"""What only the call stack tells a sampler: which framework is reading it, and for which epoch."""

import inspect
from types import FrameType

_FIT_LOOP = ("lightning.pytorch.loops.fit_loop", "pytorch_lightning.loops.fit_loop")


def is_read_by_accelerate() -> bool:
    """Accelerate shares out whatever it has prepared, and leaves no mark on a sampler.

    Its presence tells nothing, since a program need not hand it every loader.
    """
    return _caller_in("accelerate.data_loader") is not None


def is_called_by_lightning() -> bool:
    return _caller_in(*_FIT_LOOP) is not None


def epoch_that_lightning_prepares() -> int | None:
    """Give the coming epoch, if Lightning is starting a DataLoader's workers for it.

    They read ahead at once, and Lightning calls `set_epoch` only afterwards.
    """
    frame = _caller_in(*_FIT_LOOP)
    if not frame or frame.f_code.co_name != "setup_data":
        return None
    loop = frame.f_locals["self"]
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    # A checkpoint from the end of an epoch's last step has not counted that epoch yet.
    is_uncounted = (
        epochs.started > epochs.processed
        and batches.is_last_batch
        and batches.total.processed > batches.total.completed
    )
    return int(epochs.processed + is_uncounted)


def _caller_in(*modules: str) -> FrameType | None:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") not in modules:
        frame = frame.f_back
    return frame
