"""PyTorch: tensors, a dataset and a sampler that carry the epoch, and gradients through a pipeline.

Nothing else in gluonaug imports this package, or torch.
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
