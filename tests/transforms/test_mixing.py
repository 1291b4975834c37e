"""MixUp, CutMix, Mosaic and CopyPaste: the labels must describe the pixels."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import transforms as T

SIDE = 48


def flat_batch(count, dtype=np.uint8, size=(12, 16)):
    """Image n has the one value 10 * (n + 1)."""
    values = 10 * np.arange(1, count + 1)
    return np.broadcast_to(values[:, None, None, None], (count, *size, 3)).astype(dtype), values


def scene(number, *, shapes=("boxes", "instance_masks"), size=(SIDE, SIDE)):
    """Three objects side by side. Each is painted, masked and labelled with its own number."""
    rng, (height, width) = np.random.default_rng(number), size
    mask, boxes, ids = np.zeros(size, np.uint8), [], 3 * number + np.arange(1, 4)
    for slot, name in enumerate(ids):
        left, top = slot * width // 3 + rng.integers(0, 4), rng.integers(0, height // 2)
        right, bottom = left + rng.integers(5, width // 3 - 3), top + rng.integers(6, height // 2)
        mask[top:bottom, left:right] = name
        boxes.append([left, top, right, bottom])
    corners = np.array(boxes, float)
    labels = {
        "boxes": corners,
        "instance_masks": mask == ids[:, None, None],
        "polygons": [[box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)] for box in corners],
    }
    return T.Sample(
        np.dstack([mask] * 3),
        mask=mask,
        labels=ids,
        keypoints=np.c_[corners[:, :2] + 2.5, [2, 2, 2]][:, None],
        columns={"twice": 2 * ids},
        images={"depth": mask.astype(np.float32)},
        **{name: labels[name] for name in shapes},
    )


def area(outline):
    x, y = outline.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def assert_labels_describe_pixels(sample):
    shown = sample.image[..., 0]
    assert (sample.mask == shown).all() and (sample.images["depth"] == shown).all()
    assert sorted(sample.labels) == [name for name in np.unique(shown) if name]
    assert (sample.columns["twice"] == 2 * sample.labels).all()
    for row, name in enumerate(sample.labels):
        rows, columns = np.nonzero(shown == name)
        around = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert np.allclose(sample.boxes[row], around)
        if sample.instance_masks is not None:
            assert (sample.instance_masks[row] == (shown == name)).all()
        if sample.polygons is not None:
            assert sum(map(area, sample.polygons[row])) == pytest.approx(len(rows))
        x, y, visible = sample.keypoints[row, 0]
        inside = 0 <= x < shown.shape[1] and 0 <= y < shown.shape[0]
        assert bool(visible) == (inside and shown[int(y), int(x)] == name)


@pytest.mark.parametrize("step", [T.MixUp, T.CutMix])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float16, np.float32, float])
def test_soft_labels_are_the_shares_of_the_pixels(step, dtype):
    images, values = flat_batch(16, dtype)
    mixed, labels, rest = step(16)(images, np.arange(16), "rest", key=range(16))
    assert mixed.dtype == dtype and mixed.flags.c_contiguous and rest == "rest"
    assert labels.dtype == np.float32 and np.allclose(labels.sum(axis=1), 1)
    assert ((labels > 0).sum(axis=1) == 2).mean() > 0.8
    tolerance = 0.5 if mixed.dtype.kind in "iu" else 0.1
    assert np.allclose(mixed.mean(axis=(1, 2, 3), dtype=float), labels @ values, atol=tolerance)
    assert (images == flat_batch(16, dtype)[0]).all()


def test_mixup_matches_numpy_in_either_layout():
    images = np.random.default_rng(0).random((9, 7, 5, 3), np.float32)
    step = T.Compose([T.MixUp(9)], seed=1)
    mixed, labels = step(images, np.arange(9), key=range(9))
    assert np.allclose(mixed, np.einsum("nm,mhwc->nhwc", labels, images), atol=1e-6)
    planes, _ = step(images.transpose(0, 3, 1, 2), np.arange(9), key=range(9), layout="NCHW")
    assert planes.flags.c_contiguous and (planes.transpose(0, 2, 3, 1) == mixed).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_cutmix_takes_one_rectangle_in_either_layout(channels):
    images = np.random.default_rng(0).random((9, 7, 5, channels))
    step = T.Compose([T.CutMix(9)], seed=1)
    mixed, labels = step(images[:, ::-1], np.arange(9), key=range(9))
    for n, (own, result) in enumerate(zip(images[:, ::-1], mixed, strict=True)):
        changed = (own != result).any(axis=2)
        assert (changed == np.outer(changed.any(axis=1), changed.any(axis=0))).all()
        partner = images[(labels[n] * (np.arange(9) != n)).argmax(), ::-1]
        assert (result[changed] == partner[changed]).all()
    planes, _ = step(images[:, ::-1].transpose(0, 3, 1, 2), range(9), key=range(9), layout="NCHW")
    assert (planes.transpose(0, 2, 3, 1) == mixed).all()


@pytest.mark.parametrize("alpha", [0.2, 1.0, 32.0])
def test_mixup_shares_follow_the_beta_distribution(alpha):
    images = np.zeros((2000, 1, 1, 1), np.uint8)
    _, labels = T.Compose([T.MixUp(2000, alpha)], seed=0)(images, np.arange(2000))
    expected = np.random.default_rng(0).beta(alpha, alpha, 100_000)
    points = np.linspace(0.05, 0.95, 10)
    quantiles = np.quantile(np.maximum(expected, 1 - expected), points)
    assert np.allclose((labels.diagonal()[:, None] <= quantiles).mean(axis=0), points, atol=0.04)


@pytest.mark.parametrize("form", [lambda x: x, list, lambda x: [T.Sample(i) for i in x]])
def test_steps_around_a_mixer_draw_as_they_would_without_it(form):
    images = np.random.default_rng(0).integers(0, 256, (10, 20, 24, 3), np.uint8)
    before = [T.RandomCrop(16), T.RandomFlipLeftRight(), T.ToTensor()]
    after = [T.RandomFlipLeftRight(), T.RandomBrightness(0.3), T.Normalize(0.5, 0.2)]
    plain = T.Compose([*before, *after], seed=2)(images, key=range(10))
    pipe = T.Compose([*before, T.MixUp(10, p=0.0), *after], seed=2)
    mixed, labels = pipe(form(images), np.arange(10), key=range(10))
    assert np.allclose([getattr(each, "image", each) for each in mixed], plain, atol=1e-5)
    assert (labels == np.eye(10)).all()


def test_a_choice_of_mixers_gives_soft_labels_whatever_it_draws():
    spec = {"OneOf": {"p": 0.5, "transforms": [{"MixUp": 4}, {"CutMix": 4}]}}
    pipe, (images, _) = T.Compose([T.from_spec(spec)], seed=0), flat_batch(4)
    results = [pipe(images, [0, 1, 2, 3], key=range(4), epoch=epoch) for epoch in range(20)]
    assert {labels.shape for _, labels in results} == {(4, 4)}
    assert {bool((mixed == images).all()) for mixed, _ in results} == {False, True}
    assert not any(np.shares_memory(mixed, images) for mixed, _ in results)
    again = pickle.loads(pickle.dumps(pipe))(images, [0, 1, 2, 3], key=range(4), epoch=19)
    assert (again[0] == results[-1][0]).all() and (again[1] == results[-1][1]).all()


def test_the_class_of_a_sample_is_mixed():
    images, values = flat_batch(4)
    for sample in T.CutMix(4)([T.Sample(image, labels=n) for n, image in enumerate(images)]):
        assert sample.image.mean() == pytest.approx(sample.labels @ values, abs=1e-4)


def test_flat_images_out_and_batches_of_one_or_none():
    images, out = flat_batch(3)[0], np.empty((3, 12, 16), np.uint8)
    assert T.CutMix(3)(list(images[..., 0]), [0, 1, 2], out=out)[0] is out
    mixed, labels = T.MixUp(3)(images[:1], [2])
    assert (mixed == images[:1]).all() and labels.tolist() == [[0, 0, 1]]
    assert T.Mosaic(8)(images[:0]).shape == (0, 8, 8, 3)
    assert (T.Mosaic(8)(images[0]) == 10).all()


MIXERS = [T.Mosaic((80, 64)), T.Mosaic(40, p=0.5), T.CopyPaste(1.0, 0.7), T.CutMix()]


@given(
    st.sampled_from(MIXERS),
    st.sampled_from([("boxes", "instance_masks"), ("boxes", "polygons")]),
    st.integers(0, 1000),
    st.booleans(),
)
def test_labels_describe_the_pixels(step, shapes, epoch, sizes_vary):
    sizes_vary &= not isinstance(step, T.CutMix)
    samples = [scene(n, shapes=shapes, size=(SIDE + 5 * n * sizes_vary, SIDE)) for n in range(5)]
    kept = pickle.dumps(samples)
    pipe = T.Compose([T.RandomFlipLeftRight(), step, T.RandomFlipTopBottom()], seed=0)
    for sample in pipe(samples, key=range(5), epoch=epoch):
        assert_labels_describe_pixels(sample)
    T.Compose([step], seed=0)(samples, key=range(5), epoch=epoch)
    assert pickle.dumps(samples) == kept


def test_a_mosaic_shows_its_own_image_and_three_others():
    images, values = flat_batch(6)
    mosaics = T.Compose([T.Mosaic(20, center=(0.5, 0.5))], seed=0)(images)
    for own, mosaic in zip(values, mosaics, strict=True):
        assert own in mosaic and len(np.unique(mosaic)) == 4


def test_a_mosaic_fills_images_and_masks_and_keeps_the_box_format():
    image, mask = np.ones((4, 4, 3), np.uint8), np.ones((4, 4), np.uint8)
    sample = T.Sample(image, mask, [[0.5, 0.5, 1, 1]], box_format="yolo", mask_fill=255)
    mosaic = T.Mosaic(16, fill=114, center=(0.5, 0.5))([sample] * 4)[0]
    assert ((mosaic.image[..., 0] == 114) == (mosaic.mask == 255)).all()
    assert sorted(mosaic.boxes.tolist()) == [
        [x, y, 0.25, 0.25] for x in (0.375, 0.625) for y in (0.375, 0.625)
    ]


def test_a_paste_inside_an_outline_leaves_a_hole():
    def square(low, high, value):
        outline = [[low, low], [high, low], [high, high], [low, high]]
        return T.Sample(np.full((20, 20, 1), value, np.uint8), polygons=[[outline]])

    large, small = T.CopyPaste(1.0, 1.0)([square(2, 18, 1), square(8, 12, 2)])
    assert [sum(map(area, parts)) for parts in large.polygons] == [16 * 16 - 4 * 4, 4 * 4]
    assert len(small.polygons) == 1 and (large.image == 2).sum() == 16


def test_mixup_joins_objects_even_if_a_sample_has_none_or_no_outlines():
    image = np.zeros((SIDE, SIDE, 3), np.uint8)
    empty = T.Sample(image, boxes=[], labels=[])
    plain = T.Sample(image, boxes=[[0, 0, 4, 4]], labels=[7])
    outlined = plain.replace(labels=[8], polygons=[[[[0, 0], [4, 0], [4, 4]]]])
    assert [s.labels.tolist() for s in T.MixUp(alpha=8)([empty, plain])] == [[7], [7]]
    first, _ = T.MixUp(alpha=8)([plain, outlined])
    assert first.labels.tolist() == [7, 8] and list(map(len, first.polygons)) == [0, 1]


IMAGES = flat_batch(2)[0]


@pytest.mark.parametrize(
    ("step", "arguments", "message"),
    [
        (T.MixUp(2), (IMAGES,), "pass them"),
        (T.MixUp(), (IMAGES, [0, 1]), "num_classes"),
        (T.MixUp(2), (IMAGES, [0, 2]), "label 2"),
        (T.MixUp(2), (IMAGES, [0, -1]), "label -1"),
        (T.MixUp(2), (IMAGES, [0]), "labels of 2 images"),
        (T.MixUp(2), (IMAGES, ["a", "b"]), "class numbers"),
        (T.MixUp(2), (IMAGES[0], 1), "within a batch"),
        (T.RandomApply([T.MixUp(2)], 0.001), (IMAGES > 0, [0, 1]), "bool"),
        (T.CutMix(2), ([IMAGES[0], IMAGES[1, :5]], [0, 1]), "one size"),
        (T.Mosaic(8), (IMAGES, [0, 1]), "Use CutMix"),
        (T.Mosaic(8), ([IMAGES[0], IMAGES[1, ..., :1]],), "ToRGB"),
        (T.Mosaic(8), ([scene(0), T.Sample(scene(1).image)],), "differ in their masks"),
        (T.Mosaic(8), ([T.Sample(IMAGES[0], np.zeros((3, 3)))],), "same size"),
        (T.CopyPaste(), (IMAGES,), "Samples"),
    ],
)
def test_mistakes_are_named(step, arguments, message):
    with pytest.raises(T.TransformError, match=message):
        step(*arguments)
