"""Labels against the pixels themselves, through every geometric step and random chains."""

import geometric_steps as G
import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gluonaug import transforms as T
from gluonaug.transforms import support

KEYS = st.integers(0, 10_000)
CHAINS = st.lists(st.sampled_from(G.ALL), min_size=2, max_size=4)


def recorded(steps, sample, key, **settings):
    try:
        return T.Compose(steps, seed=1, **settings).record(sample, key=key)
    except T.TransformError as error:
        assume("does not lie inside" not in str(error))
        raise


def centroid_of_disc(sample, record):
    """From its mapped outline: a curved map takes a wide disc's centroid off its mapped centre."""
    left, top, right, bottom = sample.boxes[0]
    circle = np.exp(2j * np.pi * np.arange(64) / 64) * (right - left) / 2
    outline = np.stack([circle.real + (left + right) / 2, circle.imag + (top + bottom) / 2], 1)
    starts = record.replay(T.Sample(sample.image, keypoints=outline[None])).keypoints[0]
    ends = np.roll(starts, 1, axis=0)
    areas = starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
    return np.average((starts + ends) / 3, axis=0, weights=areas)


def blob_stays_labelled(steps, key, fuse=True):
    """False if an edge came near the blob, which then has another centroid."""
    sample = G.blob(*np.random.default_rng(key).uniform((46, 40), (60, 54)))
    strict = sample.replace(instance_masks=None, min_visibility=1)
    out, record = recorded(steps, sample, key, fuse=fuse)
    whole = record.replay(strict)
    if len(whole.boxes) != 1 or len(out.boxes) != 1:
        return False
    point = out.keypoints[0, 0, :2]
    assert np.hypot(*(G.centroid(out.image) - point)) < 0.25
    assert out.mask[int(point[1]), int(point[0])] == 1
    assert_allclose(G.centroid(out.mask), centroid_of_disc(sample, record), atol=1)
    assert_array_equal(out.instance_masks[0], out.mask)
    assert_allclose(out.boxes[0], G.bounds(out.mask), atol=2.5)
    rounded = record.replay(strict.replace(box_fit="ellipse"))
    assert_allclose(rounded.boxes[0], G.bounds(out.mask), atol=2.5)
    assert (whole.boxes[0, :2] <= rounded.boxes[0, :2] + 0.05).all()
    assert (whole.boxes[0, 2:] >= rounded.boxes[0, 2:] - 0.05).all()
    back = record.invert(out)
    dense = any(step in G.DISTORTIONS for step in steps)
    assert_allclose(back.keypoints[:1], sample.keypoints, atol=0.05 if dense else 1e-9)
    assert_allclose(G.centroid(back.image), sample.keypoints[0, 0, :2], atol=0.25)
    assert_allclose(G.centroid(back.mask), sample.keypoints[0, 0, :2], atol=1)
    return True


@pytest.mark.parametrize("step", G.ALL, ids=G.name)
def test_blob_through_each_step(step):
    assert sum(blob_stays_labelled([step], key) for key in range(5)) >= 4


@settings(max_examples=150)
@given(CHAINS, KEYS, st.booleans())
@example([T.GridDistortion()] * 3, 36, True)
def test_blob_through_chains(steps, key, fuse):
    assume(blob_stays_labelled(steps, key, fuse))


@pytest.mark.parametrize("key", range(10))
def test_wide_blob_has_the_centroid_of_its_mapped_points(key):
    """A curved map takes a wide blob's centroid off its centre, but only as far as points say."""
    sample = G.blob(52.3, 47.8, sigma=3)
    out, record = recorded([T.Elastic(), T.Elastic()], sample, key)
    offsets = np.dstack(np.meshgrid(*[np.arange(-15, 15, 0.75)] * 2))
    cloud = T.Sample(sample.image, keypoints=np.add(offsets, (52.3, 47.8)).reshape(1, -1, 2))
    points = record.replay(cloud).keypoints.reshape(offsets.shape)
    (b, a), (d, c) = np.gradient(points[..., 0]), np.gradient(points[..., 1])
    weights = np.exp(-(offsets**2).sum(axis=2) / 18) * (a * d - b * c)
    expected = np.average(points.reshape(-1, 2), axis=0, weights=weights.ravel())
    assert_allclose(G.centroid(out.image), expected, atol=0.05)


@pytest.mark.parametrize("step", G.DISTORTIONS, ids=G.name)
def test_keypoint_lands_on_the_pixel_that_shows_it(step):
    """Each pixel holds its own position, so the result says where a point came from."""
    positions = np.dstack(np.mgrid[: G.HEIGHT, : G.WIDTH][::-1] + 0.5).astype(np.float32)
    pipe = T.Compose([step, step], seed=0, max_value=G.WIDTH)
    shown, record = pipe.record(positions)
    places = positions[36:60:3, 40:70:3].reshape(-1, 2)
    out = record.replay(T.Sample(positions, keypoints=shown[36:60:3, 40:70:3].reshape(-1, 2)))
    assert_allclose(out.keypoints, places, atol=0.1)


@pytest.mark.parametrize("step", [s for s in G.OTHERS if s not in G.DISTORTIONS], ids=G.name)
def test_mask_follows_steps_that_also_change_colours(step):
    sample = G.blob(52.3, 47.8)
    sample = sample.replace(image=np.dstack([sample.mask * 255] * 3))
    for key in range(20):
        out = T.Compose([step], seed=0)(sample, key=key)
        for points, mask in zip(out.keypoints, out.instance_masks, strict=True):
            assert_allclose(G.centroid(mask), points[0, :2], atol=1)


@pytest.mark.parametrize("step", [T.FiveCrop((90, 80)), T.TenCrop((90, 80))], ids=G.name)
def test_blob_in_every_view(step):
    views = step(G.blob(52.3, 47.8))
    assert len(views) == step.views
    for view in views:
        assert_allclose(G.centroid(view.image), view.keypoints[0, 0, :2], atol=1e-3)


BORDERED = [
    *(T.Pad((30, 130, 120, 9), border=border) for border in ("reflect", "wrap")),
    *(T.RandomAffine(40, 0.3, (0.6, 1), border=border) for border in ("reflect", "wrap")),
    T.RandomPerspective(0.3, p=1, border="reflect"),
    T.RandomCrop(100, pad=60, border="reflect"),
    T.RandomRoll(),
    G.Wave("reflect"),
    G.Wave("wrap"),
]


def scene(rng, count=4):
    """Boxes apart from each other, some at the edges, painted into the mask."""
    mask, boxes = np.zeros((G.HEIGHT, G.WIDTH), np.uint8), []
    for index in range(count):
        left, top = np.add(rng.integers(0, 12, 2), (index % 2 * 62, index // 2 * 54))
        right, bottom = np.minimum(np.add((left, top), rng.integers(20, 45, 2)), mask.shape[::-1])
        mask[top:bottom, left:right] = index + 1
        boxes.append([left, top, right, bottom])
    ids = np.arange(1, count + 1)
    return T.Sample(mask, mask, boxes, ids, instance_masks=mask == ids[:, None, None])


@given(st.sampled_from(BORDERED), st.lists(st.sampled_from(G.ALL), max_size=1), KEYS)
def test_every_visible_piece_is_labelled(bordered, later, key):
    sample = scene(np.random.default_rng(key))
    out, record = recorded([bordered, *later], sample, key)
    plain = record.replay(sample.replace(instance_masks=None))
    for label in sample.labels:
        shown, covered = out.mask == label, np.zeros(np.add(out.mask.shape, 4), bool)
        pieces = out.instance_masks[out.labels == label]
        assert (pieces.any(axis=0) != shown).sum() <= 0.03 * shown.sum() + 40
        for left, top, right, bottom in plain.boxes[plain.labels == label].round().astype(int):
            covered[top : bottom + 4, left : right + 4] = True
        # A piece thinner than a pixel is dropped by rule, though the mask may show a line of it.
        missed = shown & ~covered[2:-2, 2:-2]
        assert not (missed[1:, 1:] & missed[:-1, 1:] & missed[1:, :-1] & missed[:-1, :-1]).any()
    for box, mask in zip(out.boxes, out.instance_masks, strict=True):
        if mask.any():
            assert_allclose(box, G.bounds(mask), atol=2)


@given(st.lists(st.sampled_from(G.MOVES + BORDERED[:2] + BORDERED[5:7]), max_size=2), KEYS)
def test_boxes_are_exact_through_moves(steps, key):
    sample = scene(np.random.default_rng(key))
    out, record = recorded(steps, sample, key)
    assert_array_equal(out.mask, out.image)
    assert_array_equal(out.boxes, np.reshape([G.bounds(m) for m in out.instance_masks], (-1, 4)))
    assert_array_equal((out.instance_masks * out.labels[:, None, None]).sum(axis=0), out.mask)
    assert_array_equal(record.replay(sample.replace(instance_masks=None)).boxes, out.boxes)


@given(CHAINS, KEYS)
def test_clipped_polygon_covers_what_its_picture_does(steps, key):
    """Star-shaped outlines, most of them concave and cut by some edge."""
    rng = np.random.default_rng(key)
    turn = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    outline = np.c_[np.cos(turn), np.sin(turn)] * rng.uniform(15, 50, (10, 1))
    outline += rng.uniform(10, 90, 2)
    sample = T.Sample(filled([outline], (G.HEIGHT, G.WIDTH)), polygons=[[outline]])
    out, _ = recorded(steps, sample, key)
    found = filled([part for parts in out.polygons for part in parts], out.image.shape) > 0
    cv2, square = support.opencv(), np.ones((5, 5), np.uint8)
    assert not cv2.erode((found != (out.image > 127)).astype(np.uint8), square).any()


def filled(outlines, shape):
    picture = np.zeros(shape, np.uint8)
    for outline in outlines:
        support.opencv().fillPoly(
            picture, [np.rint((outline - 0.5) * 16).astype(np.int32)], 255, 8, 4
        )
    return picture


@given(CHAINS, KEYS, st.booleans())
def test_further_image_comes_out_as_the_image(steps, key, fuse):
    image = np.random.default_rng(key).integers(0, 256, (G.HEIGHT, G.WIDTH, 3), np.uint8)
    out, _ = recorded(steps, T.Sample(image, images={"right": image}), key, fuse=fuse)
    assert_array_equal(out.images["right"], out.image)
