"""PyTorch: tensors, a dataset and a sampler that carry the epoch, and gradients through a pipeline.

The rest of gluonaug imports torch only when it is given a tensor or a device.
"""

try:
    import torch as torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('This needs PyTorch: pip install "gluonaug[torch]"') from error

from .dataset import Dataset
from .gradients import differentiable
from .sampler import Sampler
from .tensors import to_detection, to_tensors

__all__ = ["Dataset", "Sampler", "differentiable", "to_detection", "to_tensors"]
