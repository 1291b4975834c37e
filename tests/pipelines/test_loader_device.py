"""`Loader(device=...)` gives the stream that it gives without, as tensors on the device."""

import threading
import time
from unittest.mock import MagicMock

import numpy as np
import pytest
from devices import DEVICES, as_array, assert_near

from gluonaug import pipelines
from gluonaug import transforms as T

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.parametrize("device", DEVICES)

CROP, FINISH = T.RandomResizedCrop(24), [T.RandomBrightness(0.2), T.ToTensor()]


def picture(number, height=40, width=50):
    y, x = np.mgrid[: height + number % 3, : width + number][..., None]
    return np.uint8(128 + 90 * np.sin(x / (7 + number) + y / np.array([5, 9, 13])))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("classes")
    for number in range(22):
        (root / f"c{number % 3}").mkdir(exist_ok=True)
        pipelines.write_image(root / f"c{number % 3}/{number}.png", picture(number))
    return root


def assert_alike(result, expected, device):
    if isinstance(expected, dict):
        assert result.keys() == expected.keys()
        result, expected = list(result.values()), list(expected.values())
    if isinstance(expected, list | tuple):
        for pair in zip(result, expected, strict=True):
            assert_alike(*pair, device)
    elif expected is None:
        assert result is None
    elif expected.dtype == np.float32 and expected.ndim > 2:
        assert result.device.type == device
        assert_near(result, expected, chained=True)
    else:
        assert np.array_equal(as_array(result), expected)


def assert_same_stream(device, source, steps, **options):
    def stream(**more):
        return list(pipelines.Loader(source, T.Compose(steps), 10, **options, **more))

    expected = stream(workers=0)
    for workers in (0, 2):
        assert_alike(batches := stream(workers=workers, device=device), expected, device)
    return batches


@pytest.mark.parametrize(
    "steps",
    [
        [CROP, T.ToTensor()],
        [T.ToRGB(), CROP, T.RandomRotation(20), T.GaussianBlur(p=0.5), *FINISH],
        [CROP, T.RandomContrast(0.3), T.JPEG(95, p=0.5), *FINISH],
        [np.flipud, CROP, *FINISH],
        [CROP, T.OneOf([T.MixUp(3), T.CutMix(3)]), *FINISH],
        [T.Resize(32), T.Views({"a": [CROP], "b": [T.RandomCrop(8)]}, {"b": 3}), *FINISH],
        [T.Tile(32), *FINISH],
    ],
    ids=["crop", "warp", "jpeg", "function", "mixing", "views", "tiles"],
)
def test_a_folder(device, folder, steps):
    for _, classes in assert_same_stream(device, folder, steps):
        assert classes.device.type == device and classes.dtype in (torch.int64, torch.float32)


@pytest.mark.parametrize("stack", [False, "pad"])
def test_images_of_different_sizes(device, folder, stack):
    assert_same_stream(device, folder, [T.RandomShortSide((20, 40)), *FINISH], stack=stack)


def test_arrays_and_clips(device):
    images = np.stack([picture(0)[n : n + 20] for n in range(12)])
    assert_same_stream(device, images, [T.MixUp(12), *FINISH], labels=np.arange(12))
    assert_same_stream(device, images, [T.RandomCrop(16, pad=2), *FINISH])
    assert_same_stream(device, [images[:4], images[4:8]], [CROP, *FINISH], layout="THWC")


def test_masks_go_along_and_detectors_get_their_targets(device):
    from gluonaug.pipelines.torch import to_detection

    samples = [
        T.Sample(picture(n), picture(n)[..., 0] // 64, [[5, 5, 40, 30]], [n]) for n in range(12)
    ]
    steps = [T.Letterbox(32), T.RandomRotation(15), T.Mosaic(48), *FINISH]
    for batch in assert_same_stream(device, samples, steps):
        assert (batch[1]["mask"].device.type, batch[1]["mask"].dtype) == (device, torch.int64)
        assert all(target["boxes"].device.type == device for target in to_detection(batch)[1])


def test_a_damaged_file_is_skipped(device, folder, tmp_path):
    paths = sorted(map(str, folder.rglob("*.png")))
    (damaged := tmp_path / "cut.png").write_bytes(next(folder.rglob("*.png")).read_bytes()[:200])
    batches = assert_same_stream(device, [*paths, str(damaged)], [CROP, *FINISH], on_error="skip")
    assert sum(len(images) for images, _ in batches) == len(paths)


def test_the_host_sends_cropped_bytes_and_only_one_batch_ahead(device, folder, monkeypatch):
    from gluonaug.transforms.torch import executor

    run, seen = executor.run, []
    monkeypatch.setattr(executor, "run", lambda plans, x: (seen.append(x), run(plans, x))[1])
    threads = threading.active_count()
    batches = iter(
        pipelines.Loader(folder, T.Compose([CROP, *FINISH]), 2, workers=4, device=device)
    )
    next(batches)
    time.sleep(0.3)
    assert 1 <= len(seen) <= 2
    assert (seen[0].dtype, seen[0].shape) == (torch.uint8, (2, 24, 24, 3))
    batches.close()
    assert threading.active_count() <= threads


def test_mistakes_are_named(device, folder):
    with pytest.raises(pipelines.PipelineError, match="device='gpu' cannot be used"):
        pipelines.Loader(folder, device="gpu")
    late = T.Compose([CROP, T.MixUp(3), T.JPEG(p=1e-9)])
    with pytest.raises(T.TransformError, match=r"JPEG.* has no kernel"):
        next(iter(pipelines.Loader(folder, late, device=device)))
    with pytest.raises(pipelines.PipelineError, match="cannot be stacked"):
        next(iter(pipelines.Loader(folder, T.ToTensor(), device=device)))


def test_the_cuda_protocol_on_imitated_streams(device, folder, monkeypatch):
    from gluonaug.pipelines.torch import feeding
    from gluonaug.transforms.torch import transfer

    if device != "cpu":
        pytest.skip("the other tests use the real thing")
    cuda, pinned, empty = MagicMock(), [], torch.empty

    def pinning(*shape, pin_memory=False, **options):
        pinned.append(pin_memory)
        return empty(*shape, **options)

    monkeypatch.setattr(torch, "empty", pinning)
    monkeypatch.setattr(torch.cuda, "stream", cuda.stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: cuda.own)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda _, stream: cuda.lent_to(stream))
    monkeypatch.setattr(feeding, "_side_stream", lambda _: cuda.side)
    monkeypatch.setattr(transfer, "_pins", lambda _: True)
    batches = 2 * len(assert_same_stream(device, folder, [CROP, *FINISH]))
    assert sum(pinned) == 3 * batches  # The pixels, the parameters and the classes.
    cuda.stream.assert_called_with(cuda.side)
    cuda.own.wait_event.assert_called_with(cuda.side.record_event.return_value)
    cuda.lent_to.assert_called_with(cuda.own)
    assert cuda.own.wait_event.call_count == cuda.lent_to.call_count == batches
