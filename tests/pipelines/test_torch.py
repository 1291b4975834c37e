"""Against the real DataLoader and autograd."""

import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from class_folders import stream, training_pipeline, write_tree
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError

torch = pytest.importorskip("torch")

import torch_datasets  # noqa: E402
from torch.utils.data import ConcatDataset, DataLoader, Subset, random_split  # noqa: E402

from gluonaug.pipelines.torch import Dataset, Sampler, differentiable, to_tensors  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and names the loopback device")

PIPE = training_pipeline()
IMAGE = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)


def assert_none_repeats(draws):
    for sequences in np.asarray(draws).transpose(1, 0, 2):
        assert len(set(map(tuple, sequences))) == len(sequences)


@linux
def test_an_ordinary_dataset_never_repeats_a_draw_and_starts_no_pool():
    dataset = torch_datasets.Plain()  # The first pass warms up the parent's own pools.
    settings = [(0,), (2, "fork"), (2, "fork", True), (2, "spawn")]
    draws = []
    for each in settings:
        torch.manual_seed(0)
        draws += list(torch_datasets.two_epochs(dataset, *each))
    assert len(draws) == 4 * 2 * 16
    assert_none_repeats(draws)


@linux
def test_seeded_datasets_that_are_both_built_first_draw_alike():
    datasets = [torch_datasets.Plain() for _ in range(2)]
    for dataset in datasets:
        dataset.files = [(f"{number}.jpg", number) for number in range(10_000)]
    wrapped = [Subset(ConcatDataset([dataset]), range(1, 16)) for dataset in datasets]
    first, second = (torch_datasets.two_epochs(each, 2, "fork") for each in wrapped)
    assert np.array_equal(first[:, 0], second[:, 0])
    assert_none_repeats(first)


@linux
def test_ranks_never_repeat_each_other(tmp_path):
    command = [sys.executable, torch_datasets.__file__, str(tmp_path / "store")]
    options = {"stdout": subprocess.PIPE, "env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}}
    ranks = [subprocess.Popen([*command, str(rank)], **options) for rank in (0, 1)]
    draws = [json.loads(rank.communicate(timeout=180)[0].splitlines()[-1]) for rank in ranks]
    assert np.shape(draws) == (2, 3 * 2 * 16, 2, 3)
    assert_none_repeats(draws[0] + draws[1])


@linux
def test_a_seeded_dataset_that_is_built_again_draws_the_same():
    first, second = (torch_datasets.two_epochs(torch_datasets.Plain(), 2, "fork") for _ in range(2))
    assert np.array_equal(first[:, 0], second[:, 0]) and (first[:, 1] != second[:, 1]).any()


def test_global_seeds_neither_matter_nor_move():
    results = []
    for seed in (1, 2):
        random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)
        states = pickle.dumps((random.getstate(), np.random.get_state())), torch.get_rng_state()
        pipe = training_pipeline()
        results.append([pipe(IMAGE), pipe(IMAGE, key=3)])
        assert states[0] == pickle.dumps((random.getstate(), np.random.get_state()))
        assert torch.equal(states[1], torch.get_rng_state())
    assert np.array_equal(*results)


@pytest.mark.parametrize(
    "options",
    [
        {},
        pytest.param({"num_workers": 1, "multiprocessing_context": "fork"}, marks=linux),
        pytest.param({"num_workers": 2, "multiprocessing_context": "fork"}, marks=linux),
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_dataset_and_sampler_give_the_loaders_stream(tmp_path, options):
    write_tree(root := tmp_path / "images")
    pipe, place = training_pipeline(T.CutMix(3)), {"rank": 1, "world_size": 2}
    dataset, ours = Dataset(root, pipe, cache=tmp_path / "cache"), Loader(root, pipe, 4, **place)
    sampler = Sampler(dataset, **place)
    theirs = DataLoader(dataset, 4, sampler=sampler, **options)
    assert len(theirs) == len(ours) and dataset.classes == ours.classes
    assert stream([*theirs, *theirs]) == stream([*ours, *ours])
    sampler.set_epoch(7, start=4)
    assert stream(theirs) == stream(ours.epoch(7, start=1))


def test_single_samples_match_in_any_order_and_plain_indices_draw_anew():
    dataset = Dataset([(IMAGE, n) for n in range(4)], PIPE)
    examples = dataset.__getitems__([(1, 2), (0, 2), (0, 0)])
    for (image, label), (epoch, key) in zip(examples, [(1, 2), (0, 2), (0, 0)], strict=True):
        assert label == key and np.array_equal(image, PIPE(IMAGE, key=key, epoch=epoch))
    loader = DataLoader(Subset(dataset, [3, 1]), 2)
    [(first, labels)], [(second, _)] = loader, loader
    assert labels.tolist() == [3, 1] and not torch.equal(first, second)
    assert len(list(dataset)) == 4 and dataset[-1][1] == 3


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=linux)])
@pytest.mark.parametrize("options", [{}, {"weights": "balanced", "repeats": 2}])
def test_the_sampler_carries_the_epoch_through_subsets(tmp_path, workers, options):
    write_tree(tmp_path)
    pipe, outer = training_pipeline(T.MixUp(3)), np.arange(21, 1, -1)
    part, _ = random_split(Subset(Dataset(tmp_path, pipe), outer), [13, 7], torch.Generator())
    inner = list(part.indices)
    theirs = DataLoader(part, 4, sampler=Sampler(part, **options), num_workers=workers)
    ours = Loader(tmp_path, pipe, 4, subset=outer[inner], **options)
    assert stream([*theirs, *theirs]) == stream([*ours, *ours]) and part.indices == inner


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=linux)])
def test_mixing_and_the_epoch_get_through_a_concatenation(workers):
    images = np.random.default_rng(0).integers(0, 256, (8, 20, 24, 3), np.uint8)
    pipe = training_pipeline(T.MixUp(8, alpha=50))
    both = ConcatDataset([Dataset(images[n : n + 4], pipe, labels=range(n, n + 4)) for n in (0, 4)])
    [(mixed, shares)] = DataLoader(both, 8, shuffle=True, num_workers=workers)
    assert ((shares > 0).sum(1) == 2).all()

    sampler = Sampler(both, shuffle=False)
    sampler.set_epoch(3)
    [(mixed, shares)] = DataLoader(both, 8, sampler=sampler, num_workers=workers)
    # The second part's draws are not the first's, as if it were the same dataset again.
    for rows in (range(4), range(4, 8)):
        expected = pipe(images[rows], list(rows), key=rows, epoch=3)
        assert np.array_equal(mixed[rows], expected[0])
        assert np.array_equal(shares[rows], expected[1])


def test_the_sampler_serves_a_subset_of_any_dataset():
    part = Subset(range(100, 110), [1, 3, 5])
    assert sorted(torch.cat(list(DataLoader(part, 2, sampler=Sampler(part))))) == [101, 103, 105]
    with pytest.raises(PipelineError, match="balanced"):
        Sampler(part, weights="balanced")


def test_batches_reach_torch_without_a_copy():
    examples = Dataset([IMAGE] * 4, PIPE).__getitems__([0, 1, 2, 3])
    images, labels = torch.utils.data.default_collate(examples)
    assert labels is None and images.data_ptr() == examples[0][0].data_ptr()
    reversed_images, _ = torch.utils.data.default_collate(examples[::-1])
    assert torch.equal(reversed_images, images.flip(0))
    batch = next(iter(Loader([(IMAGE, 1)] * 4, PIPE)))
    assert [part.data_ptr() for part in to_tensors(batch)] == [part.ctypes.data for part in batch]


def test_labelled_samples_are_collated_as_tensors():
    dataset = Dataset(Path(__file__).parents[2] / "samples", T.Letterbox(32))
    [(images, labels)] = DataLoader(dataset, 6)
    assert images.shape == (6, 32, 32, 3) and labels["mask"].shape == (6, 32, 32)
    assert all(isinstance(boxes, torch.Tensor) for boxes in labels["boxes"])
    with pytest.raises(PipelineError, match="folder"):
        Dataset([IMAGE], cache="memory")


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "CMYK", "1"])
def test_pil_images_are_accepted(mode):
    picture = Image.fromarray(IMAGE).convert(mode)
    plain = picture.convert({"P": "RGB", "CMYK": "RGB", "1": "L"}.get(mode, mode))
    assert np.array_equal(PIPE(picture, key=1), PIPE(np.asarray(plain), key=1))


def test_tensors_are_accepted_once_their_layout_is_stated():
    planes, crop = torch.from_numpy(IMAGE).permute(2, 0, 1), T.Compose([T.RandomCrop(8)], seed=0)
    result = crop(planes, key=1, layout="CHW")
    assert result.is_contiguous() and np.array_equal(result.permute(1, 2, 0), crop(IMAGE, key=1))
    batch = crop(torch.stack([planes] * 2), key=[0, 1], layout="NCHW")
    assert torch.equal(batch[1], result)
    mixed, labels = T.MixUp(2)(batch.float() / 255, torch.tensor([0, 1]), layout="NCHW")
    assert torch.allclose(mixed, torch.einsum("nm,mchw->nchw", labels, batch / 255), atol=1e-6)
    [(loaded, _)] = Loader([planes] * 2, crop, shuffle=False, layout="CHW")
    assert np.array_equal(loaded, batch)
    with pytest.raises(T.TransformError, match="never guessed"):
        crop(planes)
    assert crop((planes / 255).requires_grad_(), layout="CHW").requires_grad


@pytest.mark.parametrize(
    "steps",
    [
        [T.RandomCrop(5, pad=2), T.RandomRoll(), T.RandomRot90(), T.RandomFlipLeftRight()],
        [T.RandomResizedCrop(4), T.RandomBrightness(0.3), T.ToTensor(), T.Normalize(0.5, 0.2)],
        [T.Resize((9, 4), interpolation="bicubic"), T.RandomContrast(0.3)],
        [T.RandomRotation((-30, 30))],
    ],
)
@pytest.mark.parametrize(
    ("shape", "layout", "key"),
    [((2, 3, 6, 6), "NCHW", [4, 5]), ((6, 6, 3), "HWC", 1), ((6, 6), "HW", 2)],
)
def test_gradcheck(steps, shape, layout, key):
    pipe = T.Compose(steps, seed=0)
    images = torch.tensor(np.random.default_rng(0).random(shape), requires_grad=True)
    # Every pipeline here is affine, so a long step is exact, and outweighs float32 results.
    assert torch.autograd.gradcheck(
        lambda x: differentiable(pipe, x, layout=layout, key=key).double(), images, eps=0.1
    )
