"""Padded batches, views, twins, clips and shrunk photos, against calls on each sample."""

from pathlib import Path

import numpy as np
import pytest
from class_folders import training_pipeline, write_tree
from folders import noise
from PIL import Image

from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError, read_image
from gluonaug.pipelines.datasets import open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SAMPLES = Path(__file__).parents[2] / "samples"
CROP = T.Compose([T.RandomCrop(8), T.RandomFlipLeftRight()], seed=3)


@pytest.fixture
def paths(tmp_path):
    return write_tree(tmp_path / "images", 6)


def same(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[name], other[name]) for name in one)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    return np.array_equal(one, other)


def whole(source, transform, **options):
    """Give the one batch, which is the same on any workers and through a DataLoader."""
    batches = [
        next(iter(Loader(source, transform, shuffle=False, workers=workers, **options)))
        for workers in (0, 1, 2)
    ]
    assert same(batches[1:], batches[:2])
    try:
        from torch.utils.data import DataLoader

        from gluonaug.pipelines.torch import Dataset, Sampler, to_tensors
    except ImportError:
        return batches[0]
    dataset = Dataset(source, transform, **options)
    [batch] = DataLoader(dataset, 64, sampler=Sampler(dataset, shuffle=False))
    assert same(batch, to_tensors(batches[0]))
    return batches[0]


def padded(array, shape, fill=0):
    margins = [(0, side - own) for side, own in zip(shape, array.shape, strict=True)]
    return np.pad(array, margins, constant_values=fill)


@pytest.mark.parametrize("last", [[], [T.ToTensor(), T.Normalize(0.5, 0.5)]])
def test_padding_gives_the_sizes(paths, last):
    pipe = T.Compose([T.RandomRot90(), *last], seed=0)
    images, labels = whole(paths, pipe, labels=range(6), stack="pad")
    results = [pipe(read_image(path), key=n) for n, path in enumerate(paths)]
    largest = np.max([result.shape for result in results], axis=0)
    assert np.array_equal(images, [padded(result, largest) for result in results])
    sizes = [result.shape[:0:-1] if last else result.shape[1::-1] for result in results]
    assert same(labels, {"labels": range(6), "sizes": sizes})


def test_padding_of_samples_and_of_named_views():
    def sample(seed, width, height):
        image = noise(seed, (height, width, 3))
        return T.Sample(
            image,
            image[..., 0] % 5,
            boxes=[[0, 0, 2, 2]] * seed,
            instance_masks=np.ones((seed, height, width), bool),
            twins={"hr": image.repeat(2, 0).repeat(2, 1)},
            mask_fill=255,
        )

    samples = [sample(1, 4, 9), sample(2, 7, 5)]
    images, labels = whole(samples, T.ToTensor(), stack="pad")
    assert images.shape == (2, 3, 9, 7) and labels["sizes"].tolist() == [[4, 9], [7, 5]]
    assert same(labels["mask"], [padded(each.mask, (9, 7), 255) for each in samples])
    assert np.array_equal(labels["twins"]["hr"][..., ::2, ::2], images)
    assert same(labels["instance_masks"][1], padded(samples[1].instance_masks, (2, 9, 7)))
    assert same(labels["boxes"], [each.boxes for each in samples])

    views = T.Views({"own": [], "turned": [T.Rot90()]}, copies=2)
    images, labels = whole(samples, views, stack="pad")
    assert images["turned"].shape == (2, 2, 7, 9, 3) and labels["own"]["mask"].shape == (2, 2, 9, 7)
    assert labels["turned"]["sizes"].tolist() == [[[9, 4]] * 2, [[5, 7]] * 2]
    _, labels = whole([each.image for each in samples], views, stack="pad", labels=["a", "b"])
    assert labels["labels"] == ["a", "b"] and labels["own"]["sizes"][1, 0].tolist() == [7, 5]
    with pytest.raises(T.TransformError, match="mask_fill"):
        whole([each.replace(mask_fill=None) for each in samples], None, stack="pad")


def test_padding_leaves_out_what_is_skipped_and_names_mistakes(paths):
    [(images, labels)] = Loader([paths[0], "gone.jpg"], stack="pad", on_error="skip")
    assert np.array_equal(images, [read_image(paths[0])]) and list(labels) == ["sizes"]
    with pytest.raises(PipelineError, match="channel"):
        list(Loader([noise(0), noise(0, (4, 4, 1))], stack="pad"))
    with pytest.raises(PipelineError, match="stack='padded'"):
        Loader(paths, stack="padded")


def test_a_padded_batch_feeds_a_detector():
    pytest.importorskip("torch")
    from gluonaug.pipelines.torch import to_detection

    pipe = T.Compose([T.ScaleJitter(64), T.ToTensor()], seed=0)
    batch, listed = (next(iter(Loader(SAMPLES, pipe, stack=stack))) for stack in ("pad", False))
    assert same(to_detection(batch), to_detection(listed))


def test_views_and_twins(tmp_path, paths):
    pair = T.Compose([T.Views(CROP, copies=2)], seed=3)
    images, _ = whole(paths, pair)
    assert same(images, [pair(read_image(path), key=n) for n, path in enumerate(paths)])
    rows = {"low": [], "high": []}
    for number in range(3):
        for name, scale in (("low", 1), ("high", 2)):
            rows[name].append(tmp_path / f"{name}{number}.png")
            Image.fromarray(noise(number).repeat(scale, 0).repeat(scale, 1)).save(rows[name][-1])
    images, labels = whole(rows, CROP, columns={"image": "low", "twins": "high"})
    assert np.array_equal(labels["twins"]["high"], images.repeat(2, 1).repeat(2, 2))
    images, labels = whole(rows, None, columns={"image": "low", "twins": "high"}, max_side=16)
    assert images.shape == (3, 12, 16, 3) and labels["twins"]["high"].shape == (3, 24, 32, 3)


def test_clips_in_every_form(tmp_path):
    clips, labels = noise(0, (3, 2, 10, 12, 3)), [2, 0, 1]
    frames = [[tmp_path / f"{n}-{time}.png" for time in range(2)] for n in range(3)]
    for number, (clip, files) in enumerate(zip(clips, frames, strict=True)):
        pictures = list(map(Image.fromarray, clip))
        for picture, file in zip(pictures, files, strict=True):
            picture.save(file)
        pictures[0].save(tmp_path / f"{number}.png", save_all=True, append_images=pictures[1:])
    expected = [[CROP(frame, key=n) for frame in clip] for n, clip in enumerate(clips)]
    for source in [
        (clips, labels),
        list(zip(clips, labels, strict=True)),
        list(zip(frames, labels, strict=True)),
        (frames, labels),
        {"frames": frames, "label": labels},
        ([tmp_path / f"{number}.png" for number in range(3)], labels),
    ]:
        for cache in (None, tmp_path / "kept"):
            assert same(whole(source, CROP, layout="THWC", cache=cache), (expected, labels))
    planar = np.moveaxis(expected, 4, 2)
    assert same(whole(np.moveaxis(clips, 4, 2), CROP, layout="TCHW")[0], planar)
    assert same(whole(frames, CROP, layout="TCHW")[0], planar)
    assert whole(frames, None, layout="THWC", max_side=6)[0].shape == (3, 2, 5, 6, 3)
    mixing = T.Compose([T.MixUp(3)], seed=0)
    mixed = mixing(clips, labels, key=range(3), layout="NTHWC")
    assert same(whole((clips, labels), mixing, layout="THWC"), mixed)
    with pytest.raises(PipelineError, match="THWC"):
        Loader(clips)
    with pytest.raises(PipelineError, match="no clip"):
        list(Loader(clips[0], layout="THWC"))


def test_clips_are_padded_in_time_and_may_have_labelled_frames():
    clips = [noise(0, (2, 5, 6, 3)), noise(1, (4, 7, 3, 3))]
    images, labels = whole(clips, None, layout="THWC", stack="pad")
    assert same(images, [padded(clip, (4, 7, 6, 3)) for clip in clips])
    assert same(labels, {"sizes": [[6, 5], [3, 7]], "lengths": [2, 4]})
    labelled = [
        [T.Sample(frame, frame[..., 1]) for frame in clip] for clip in noise(0, (2, 3, 9, 9, 3))
    ]
    images, labels = whole(labelled, CROP, layout="THWC")
    assert images.shape == (2, 3, 8, 8, 3) and same(labels["mask"], images[..., 1])


@pytest.mark.parametrize("form", [None, "pixels", "jpeg"])
def test_max_side_shrinks_pictures_and_labels(tmp_path, form, monkeypatch):
    dataset, fit = open_dataset(SAMPLES), T.ResizeToFit(200, enlarge=False)
    samples = [dataset.sample(name, read_image(SAMPLES / name)) for name in dataset.images]
    options = {"cache": form and tmp_path, "cache_as": form or "auto", "stack": False}
    list(Loader(SAMPLES, **options))  # What a cache holds at full size changes nothing.
    sources = SAMPLES, samples, SAMPLES
    for loader in [Loader(each, max_side=200, shuffle=False, **options) for each in sources]:
        [(images, found)] = loader
        for image, own, expected in zip(images, found, fit(samples), strict=True):
            assert max(image.shape) == 200 and np.array_equal(image, expected.image)
            assert np.array_equal(own.mask, expected.mask) and np.allclose(
                own.boxes, expected.boxes
            )
        if form:
            monkeypatch.setattr("simplejpeg.decode_jpeg", None)


@pytest.mark.parametrize("form", ["pixels", "jpeg"])
def test_a_large_photo_is_decoded_small_and_cached_small(tmp_path, form, monkeypatch):
    import simplejpeg

    photo = Image.open(SAMPLES / "images/reef.jpg").resize((2400, 1800), Image.BICUBIC)
    (exif := Image.Exif())[0x112] = 6
    photo.save(path := tmp_path / "a.jpg", quality=92, exif=exif)
    reference = photo.transpose(Image.ROTATE_270).resize((150, 200), Image.BILINEAR)
    decode, widths = simplejpeg.decode_jpeg, []
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *a, **k: widths.append(k["min_width"]) or decode(*a, **k)
    )
    loader = Loader([path], max_side=200, cache=tmp_path / "kept", cache_as=form)
    [(first, _)], [(second, _)] = loader, loader
    assert len(widths) == 1 and widths[0] <= 1200 and np.array_equal(first, second)
    assert abs(first[0] - np.asarray(reference, float)).mean() < 1
    assert sum(file.stat().st_size for file in (tmp_path / "kept").iterdir()) < 92_000
    assert whole([path], None, max_side=100, cache=tmp_path / "kept")[0].shape == (1, 100, 75, 3)


def test_max_side_leaves_small_pictures_alone_and_no_label_behind(paths):
    pipe = training_pipeline()
    assert same(whole(paths, pipe, max_side=120), whole(paths, pipe))
    assert whole(noise(0, (2, 10, 20, 3)), None, max_side=10)[0].shape == (2, 5, 10, 3)
    classes = noise(0, (30, 30, 1)) // 128 * 9
    assert set(whole([classes], None, max_side=7, mode="mask")[0].ravel()) == {0, 9}
    mask = read_image(paths[0])[..., 0]
    for image in (paths[0], read_image(paths[0])):
        with pytest.raises(PipelineError, match="max_side would not"):
            list(Loader([(image, mask)], max_side=20))
    with pytest.raises(PipelineError, match="max_side=0"):
        Loader(paths, max_side=0)


def test_tv_tensors_follow_max_side(paths):
    tv_tensors = pytest.importorskip("torchvision.tv_tensors")
    height, width, _ = read_image(paths[0]).shape
    box = tv_tensors.BoundingBoxes(
        [[0.0, 0, width, height]], format="XYXY", canvas_size=(height, width)
    )
    loader = Loader([(paths[0], {"boxes": box})], max_side=20, cache="memory")
    for _ in range(2):
        [(images, [label])] = loader
        assert np.allclose(label["boxes"], [[0, 0, *images.shape[2:0:-1]]])
