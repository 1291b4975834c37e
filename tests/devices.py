"""The torch devices that there are, and how near the torch executor must come to the CPU's."""

from importlib.util import find_spec

import numpy as np

from gluonaug import transforms as T

DEVICES = []
if find_spec("torch"):
    import torch

    DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()
    DEVICES += ["mps"] * torch.backends.mps.is_available()


def in_torch(pipe):
    return pipe.replace(executor="torch")


def on(device, data):
    """The same images, or Samples with their images, as tensors."""
    if isinstance(data, list):
        return [on(device, each) for each in data]
    if isinstance(data, T.Sample):
        return data.with_image(on(device, data.image))
    return torch.tensor(np.ascontiguousarray(data), device=device)


def as_array(values):
    return values.detach().cpu().numpy() if hasattr(values, "detach") else values


def levels_apart(result, expected):
    """In 255ths of white, for each value. NaN must stand in the same places."""
    result = as_array(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(np.isnan(result), np.isnan(expected))
    white = 1 if expected.dtype.kind == "f" else 65535 if expected.dtype == np.uint16 else 255
    return np.nan_to_num(abs(result.astype(float) - expected)) * 255 / white


def assert_near(result, expected, chained=False):
    """The tolerances of docs/devices.md. In a chain, later steps amplify earlier roundings."""
    apart = levels_apart(result, expected)
    if chained:
        assert apart.mean() <= 0.75
    else:
        assert apart.max() <= (1 if expected.dtype == np.uint8 else 0.1)
