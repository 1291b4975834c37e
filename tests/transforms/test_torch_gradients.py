"""Autograd through the torch executor, against finite differences and `Record.backward`."""

import numpy as np
import pytest
from devices import DEVICES, as_array, on

from gluonaug import transforms as T

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.parametrize("device", [each for each in DEVICES if each != "mps"])

LINEAR = [
    [T.RandomCrop(6, pad=2), T.RandomSymmetry(), T.RandomRoll(2)],
    [T.Pad(3, border="reflect"), T.Resize(5, interpolation="nearest")],
    [T.RandomResizedCrop(5), T.RandomFlipLeftRight(), T.Normalize(0.4, 0.2)],
    [T.Letterbox(12, interpolation="lanczos")],
    [T.RandomRotation(40, border="wrap", interpolation="bicubic")],
    [T.RandomAffine(30, 0.1, (0.5, 0.7)), T.RandomPerspective(p=1)],
    [T.RandomRotation(40, interpolation="nearest")],
    [T.Elastic(1, 2), T.LensDistortion(0.5)],
    [T.RandomColorJitter(0.4, 0.4, 0.4), T.RandomGray(), T.RandomLighting(0.1)],
]
OTHERS = [
    [T.RandomHue(0.4), T.HSVShift()],
    [T.RandomGamma(), T.RandomSolarize(), T.AutoContrast()],
    [T.GaussianBlur(p=0.5), T.MotionBlur(), T.Defocus(2), T.Sharpen(), T.Downscale()],
    [T.MedianBlur(3)],
    [T.Erode(3)],
    [T.GaussianNoise(), T.RandomErasing(value="random"), T.SaltAndPepper(), T.ChannelShuffle()],
    [T.RandomOrder([T.RandomRotation(9, p=0.5), T.RandomGamma(p=0.5), T.RandomCrop(8, pad=1)])],
    [T.RandomBrightness(0.2), T.Views([T.RandomResizedCrop(4), T.RandomContrast(0.3)], 2)],
    [T.OneOf([T.MixUp(3), T.CutMix(3)]), T.MixUp(3), T.CutMix(3)],
]


def batch(device):
    return on(device, np.random.default_rng(0).uniform(0.1, 0.9, (3, 3, 8, 9))).requires_grad_()


@pytest.mark.parametrize("steps", LINEAR + OTHERS, ids=lambda steps: type(steps[0]).__name__)
def test_gradcheck(device, steps):
    pipe = T.Compose([T.Compose([]), *steps], seed=1)

    def transformed(images):
        return pipe(images, np.arange(3), key=range(3), layout="NCHW")[0]

    # CUDA adds up some gradients in any order.
    assert torch.autograd.gradcheck(transformed, batch(device), fast_mode=True, nondet_tol=1e-9)


@pytest.mark.parametrize("steps", LINEAR, ids=lambda steps: type(steps[0]).__name__)
def test_autograd_agrees_with_the_record(device, steps):
    images = batch(device)
    results, records = T.Compose(steps, seed=1).record(images, key=range(3), layout="NCHW")
    upstream = np.random.default_rng(1).normal(size=results.shape)
    results.backward(on(device, upstream))
    expected = [record.backward(grad) for record, grad in zip(records, upstream, strict=True)]
    # The CPU's dense maps are float32.
    tolerance = 1e-4 if isinstance(steps[0], T.Elastic) else 1e-10
    assert np.allclose(as_array(images.grad), expected, rtol=0, atol=tolerance)


def test_black_and_grey_pixels_have_finite_gradients(device):
    steps = [T.RandomGamma((0.3, 0.5)), T.RandomHue(0.3), T.HSVShift(), T.AutoContrast()]
    for level in (0.0, 0.5):
        images = torch.full((2, 4, 5, 5), level, device=device, requires_grad=True)
        T.Compose([*steps, T.Resize(3)], alpha=True)(images, layout="NCHW").sum().backward()
        assert images.grad.isfinite().all()
