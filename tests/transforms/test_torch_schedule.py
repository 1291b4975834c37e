"""What the torch executor asks of a device: few operations, one upload, and nothing back."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from step_examples import HEIGHT, STEPS, WIDTH, examples

from gluonaug import pipelines
from gluonaug import transforms as T

torch = pytest.importorskip("torch")
FakeTensorMode = pytest.importorskip("torch._subclasses.fake_tensor").FakeTensorMode
TorchDispatchMode = pytest.importorskip("torch.utils._python_dispatch").TorchDispatchMode

recent = pytest.mark.skipif(torch.__version__ < "2.13", reason="older ones lack some fakes and MPS")

TRAIN = list(pipelines.load("imagenet-train"))
RECIPES = {
    "train": TRAIN,
    "jitter": [*TRAIN[:3], T.RandomColorJitter(0.4, 0.4, 0.4, 0.1), *TRAIN[3:]],
    "simclr": list(pipelines.load("simclr")),
    "policy": list(pipelines.load("imagenet-randaugment")),
}
COVERED = [step for name in STEPS if name not in ("JPEG", "CLAHE") for step in examples(name)]


class Watch(TorchDispatchMode):
    """Notes every operation, views included, and each copy from one device to another."""

    def __init__(self):
        super().__init__()
        self.operations, self.transfers = [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.operations.append(operation)
        self.transfers += operation is torch.ops.aten._to_copy.default and (
            result.device != args[0].device
        )
        return result


def watched(recipe, count, seed=0):
    images = torch.empty((count, 3, 375, 500), dtype=torch.uint8, device="meta")
    with Watch() as watch:
        result = T.Compose(RECIPES[recipe], seed=seed)(images, layout="NCHW")
    assert result.shape == (count, 3, 224, 224) and watch.transfers == 1
    return len(watch.operations)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("recipe", ["train", "jitter", "simclr"])
def test_a_larger_batch_takes_no_more_operations(recipe, seed):
    assert watched(recipe, 512, seed) <= watched(recipe, 64, seed)


def test_the_operations_are_few():
    assert watched("train", 512) <= 60
    assert watched("policy", 512) < 1200


def everything_on(device):
    """Take each step through a call whose images, masks and classes are all on `device`."""
    for dtype in (torch.uint8, torch.bfloat16):
        images = torch.empty((9, 3, HEIGHT, WIDTH), dtype=dtype, device=device)
        masks = torch.empty((9, HEIGHT, WIDTH), dtype=torch.int64, device=device)
        for step in COVERED:
            pipe = T.Compose([T.Compose([]), step], seed=0)
            given = {"boxes": [[9, 9, 90, 80]], "labels": [0]}
            try:
                own = np.ones(masks.shape, int) if type(step) is T.RandomCropAroundMask else masks
                samples = [T.Sample(*each, **given) for each in zip(images, own, strict=True)]
                results = pipe(samples, layout="CHW")
            except T.TransformError as error:
                assert "labels cannot follow" in str(error)
                results = [T.Sample(each) for each in pipe(images, layout="NCHW")]
            while not isinstance(results, T.Sample):
                results = results[next(iter(results)) if isinstance(results, dict) else 0]
            assert results.image.device == images.device
            assert results.mask is None or results.mask.device == images.device
        mixers = T.Compose([T.MixUp(5, label_smoothing=0.1), T.CutMix(5)])
        for classes in (masks[:, 0, 0], np.arange(9) % 5):
            soft = mixers(images, classes, layout="NCHW")[1]
            assert type(soft) is type(classes) and soft.shape == (9, 5)


@recent
@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs a CUDA build of torch")
@pytest.mark.skipif(torch.cuda.is_available(), reason="the other tests run on the GPU itself")
def test_every_step_completes_on_cuda_tensors_without_data():
    """These also refuse to be combined with a tensor that was left on the host."""
    with FakeTensorMode():
        everything_on("cuda")


@recent
def test_every_operation_has_a_kernel_for_cuda_and_mps():
    """By the list that torch generates its dispatcher from."""
    with Watch() as watch:
        everything_on("meta")
    folder = Path(pytest.importorskip("torchgen").__file__).parent
    text = (folder / "packaged/ATen/native/native_functions.yaml").read_text("utf-8")
    listed = {each["func"].partition("(")[0]: each for each in yaml.load(text, yaml.CSafeLoader)}
    for operation in set(watch.operations):
        entry = listed[operation.__name__.removesuffix(".default")]
        entry = listed[
            entry.get("structured_delegate", operation.__name__.removesuffix(".default"))
        ]
        backends = ", ".join(entry.get("dispatch", ["Composite"]))
        is_generated = "ufunc_inner_loop" in entry
        assert "Composite" in backends or (
            "MPS" in backends and ("CUDA" in backends or is_generated)
        ), operation


def test_autocast_leaves_the_pixels_alone():
    images, pipe = torch.rand(9, 3, 20, 20), T.Compose([T.RandomSaturation(0.5), T.Defocus()])
    pipe = pipe.replace(executor="torch")
    with torch.autocast("cpu"):
        result = pipe(images, key=range(9), layout="NCHW")
    assert torch.equal(result, pipe(images, key=range(9), layout="NCHW"))
