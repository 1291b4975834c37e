"""Every step gives the same pixels and labels through every interface, or the same refusal."""

import pickle

import numpy as np
import pytest
from devices import DEVICES, as_array, assert_near, in_torch, on
from folders import manifest
from PIL import Image
from step_examples import HEIGHT, STEPS, WIDTH, examples

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines.datasets import open_dataset

COUNT = 9
"""Enough for a batch to be planned as columns."""
EXAMPLES = {f"{name}-{n}": step for name in STEPS for n, step in enumerate(examples(name))}


def composed(step):
    """The leading Compose keeps Normalize from taking arrays as CHW."""
    return T.Compose([T.Compose([]), step], seed=5)


def scrambles(step):
    """The steps that docs/labels.md says labels cannot follow."""
    flat_roll = isinstance(step, T.Roll | T.RandomRoll) and getattr(step, "axis", 0) is None
    channel_turn = 2 in getattr(step, "axes", ())
    return isinstance(step, T.AugMix) or flat_roll or channel_turn


def among(keep):
    chosen = {name: step for name, step in EXAMPLES.items() if keep(step)}
    return pytest.mark.parametrize("step", chosen.values(), ids=chosen)


class Folder:
    """A YOLO dataset with masks, and the same as Samples."""

    def __init__(self, root, dtype):
        self.root, random = root, np.random.default_rng(0)
        for name in ("images", "labels", "masks"):
            (root / name).mkdir()
        y, x = np.mgrid[:HEIGHT, :WIDTH][..., None]
        for n in range(COUNT):
            a, b = random.uniform(0.02, 0.2, (2, 3))
            waves = 0.5 + 0.4 * np.sin(a * x + n) * np.cos(b * y)
            pixels = (waves * (255 if dtype == "uint8" else 1)).astype(dtype)
            pipelines.write_image(root / f"images/{n}.tif", pixels)
            mask = np.zeros((HEIGHT, WIDTH), np.uint8)
            mask[20 + n : 70, 30 : 80 + n], mask[60:130, 100 + n : 150] = 1, 2
            Image.fromarray(mask).save(root / f"masks/{n}.png")
            (root / f"labels/{n}.txt").write_text(f"0 .3 .3{n} .25 .35\n1 .6{n} .65 .25 .5\n")
        self.paths = [f"images/{n}.tif" for n in range(COUNT)]
        dataset = open_dataset(root)
        self.samples = [dataset.sample(p, pipelines.read_image(root / p)) for p in self.paths]
        assert self.samples[0].image.dtype == dtype


@pytest.fixture(scope="module", params=["uint8", "float32"])
def folder(request, tmp_path_factory):
    return Folder(tmp_path_factory.mktemp(request.param), request.param)


def flat(nested):
    return [each for part in nested for each in flat(part)] if type(nested) is list else [nested]


def assert_same(results, expected):
    results, expected = flat(results), flat(expected)
    assert len(results) == len(expected)
    for result, wanted in zip(results, expected, strict=True):
        for field in ("image", "mask", "labels"):
            ours, theirs = np.asarray(getattr(result, field)), getattr(wanted, field)
            assert ours.dtype == theirs.dtype and np.array_equal(ours, theirs), field
        assert np.allclose(result.boxes, wanted.boxes, rtol=0, atol=1e-9)


def loaded(folder, pipe, **options):
    options = {"batch_size": COUNT, "shuffle": False, "stack": False, **options}
    loader = pipelines.Loader(folder.root, pipe, **options)
    return [sample for _, samples in loader.epoch(2) for sample in samples]


def from_torch(folder, pipe):
    module = pytest.importorskip("gluonaug.pipelines.torch")
    dataset = module.Dataset(folder.root, pipe, stack=False)
    return [sample for _, sample in dataset.__getitems__([(2, n) for n in range(len(dataset))])]


@among(lambda step: not (composed(step).mixes or scrambles(step)))
def test_every_door_gives_the_same_result(step, folder, tmp_path):
    samples, pipe, keys = folder.samples, composed(step), {"key": range(COUNT), "epoch": 2}
    cold = [composed(step)(each, key=n, epoch=2) for n, each in enumerate(samples[:2])]
    expected = [pipe(each, key=n, epoch=2) for n, each in enumerate(samples)]
    assert_same(expected[:2], cold)
    assert_same([pipe(each, key=n, epoch=2) for n, each in enumerate(samples)], expected)
    assert_same(pipe(samples, **keys), expected)
    assert_same(pickle.loads(pickle.dumps(pipe))(samples, **keys), expected)

    images = [each.image for each in samples]
    plan = pipe.plan_batch([each.shape for each in images], images[0].dtype, **keys)
    assert_same(pipe.run_plan(plan, samples), expected)

    results, records = pipe.record(samples, **keys)
    assert_same(results, expected)
    for sample, own, wanted in zip(samples, records, expected, strict=True):
        assert_same([record.replay(sample) for record in flat(own)], wanted)
    stored = [T.Record.from_json(record.to_json()) for record in flat(records[3])]
    assert_same([record.replay(samples[3]) for record in stored], expected[3])

    assert_same(loaded(folder, pipe, workers=0), expected)
    assert_same(loaded(folder, pipe, workers=2, batch_size=4, cache="memory"), expected)
    assert_run_agrees(folder, pipe, tmp_path)
    assert_same(from_torch(folder, pipe), expected)


def assert_run_agrees(folder, pipe, output):
    assert pipelines.run(pipe, folder.root, output, format="npy", workers=1).ok
    lines = [line for line in manifest(output)[1] if line["output"].endswith(".npy")]
    for path, sample in zip(folder.paths[:3], folder.samples, strict=False):
        written = [output / line["output"] for line in lines if line["source"] == path]
        views = flat(pipe(sample, key=f"{path}#0"))
        assert len(written) == len(views)
        for view in views:
            assert any(holds(file, view) for file in written)


def holds(file, sample):
    """Whether the files of one output are this Sample."""
    root, name = file.parents[1], file.stem
    mask = np.asarray(Image.open(root / f"masks/{name}.png"))
    if not (np.array_equal(np.load(file), sample.image) and np.array_equal(mask, sample.mask)):
        return False
    rows = np.array((root / f"labels/{name}.txt").read_text().split(), float).reshape(-1, 5)
    centres, sizes = (rows[:, at : at + 2] * mask.shape[::-1] for at in (1, 3))
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
    return np.array_equal(rows[:, 0], sample.labels) and np.allclose(corners, sample.boxes, 0, 1e-2)


@among(lambda step: composed(step).mixes)
def test_mixing_needs_a_batch_and_has_no_record(step, folder, tmp_path):
    samples, pipe, keys = folder.samples, composed(step), {"key": range(COUNT), "epoch": 2}
    expected = composed(step)(samples, **keys)
    assert_same(pipe(samples, **keys), expected)
    plan = pipe.plan_batch([each.image.shape for each in samples], samples[0].image.dtype, **keys)
    assert_same(pipe.run_plan(plan, samples), expected)
    assert_same(loaded(folder, pipe, workers=2), expected)
    with pytest.raises(T.TransformError, match="mixes samples has none"):
        pipe.record(samples)
    with pytest.raises(pipelines.PipelineError, match="one file at a time"):
        pipelines.run(pipe, folder.root, tmp_path)
    assert_same(from_torch(folder, pipe), expected)


def only_moves(step):
    return type(step).__module__.endswith(("turns", "pads")) or type(step).__name__ in (
        *("Crop", "RandomCrop", "CenterCrop", "FiveCrop", "Tile"),
        *("CutMix", "Mosaic", "CopyPaste", "ChannelShuffle"),
    )


def chains(step):
    """Whether it runs several operations, so that one can amplify the rounding of another."""
    families = "policies", "choices", "compose", "views"
    return type(step).__module__.endswith(families) or isinstance(step, T.HSVShift)


@pytest.mark.parametrize("device", DEVICES)
@among(lambda step: True)
def test_the_torch_executor_gives_the_same_result(step, folder, device):
    samples, pipe, keys = folder.samples, composed(step), {"key": range(COUNT), "epoch": 2}
    samples = [T.Sample(each.image) for each in samples] if scrambles(step) else samples
    tensors, layout = on(device, samples), {"layout": "HWC"}
    if isinstance(step, T.JPEG | T.CLAHE):
        with pytest.raises(T.TransformError, match=f"{type(step).__name__}.* has no kernel"):
            in_torch(pipe)(tensors, **layout)
        return
    expected = pipe(samples, **keys)
    plan = (pipe := in_torch(pipe)).plan_batch(
        [each.image.shape for each in samples], samples[0].image.dtype, **keys
    )
    doors = [pipe(tensors, **keys, **layout), pipe.run_plan(plan, tensors)]
    if not pipe.mixes:
        doors.append([pipe(each, key=n, epoch=2, **layout) for n, each in enumerate(tensors)])
    if not scrambles(step):
        doors.append(loaded(folder, pipe, device=device))
    for results in doors:
        for result, wanted in zip(flat(results), flat(expected), strict=True):
            assert result.image.device.type == device
            # The loader rounds a resized image to bytes, as if a Cast stood after the resize.
            is_split = results is doors[-1] and wanted.image.dtype != samples[0].image.dtype
            assert_near(result.image, wanted.image, chains(step) or is_split)
            assert not only_moves(step) or np.array_equal(as_array(result.image), wanted.image)
            for field in ("boxes", "labels"):
                assert np.array_equal(getattr(result, field), getattr(wanted, field))
            # Without float64, a mask's edge can round the other way.
            assert np.sum(as_array(result.mask) != wanted.mask) <= 20 * (device == "mps")


@among(scrambles)
def test_every_door_refuses_what_labels_cannot_follow(step, folder, tmp_path):
    samples, pipe = folder.samples, composed(step)
    record = pipe.record(samples[0].image)[1]
    doors = [
        lambda: pipe(samples[0]),
        lambda: pipe(samples),
        lambda: pipe.record(samples),
        lambda: record.replay(samples[0]),
        lambda: loaded(folder, pipe),
        lambda: from_torch(folder, pipe),
    ]
    with pytest.warns(UserWarning, match="labels cannot follow"):
        summary = pipelines.run(pipe, folder.root, tmp_path)
    assert not summary.written and len(summary.failures) == COUNT
    for door in doors:
        with pytest.raises(T.TransformError, match="labels cannot follow"):
            door()
