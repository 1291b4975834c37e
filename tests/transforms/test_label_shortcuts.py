"""Composed masks, boxes in one call and remembered geometry, against longer ways round."""

import geometric_steps as G
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gluonaug import transforms as T
from gluonaug.transforms import support

KEYS = st.integers(0, 10_000)
IDS = np.arange(G.HEIGHT * G.WIDTH).reshape(G.HEIGHT, G.WIDTH)
IMAGE = np.zeros((G.HEIGHT, G.WIDTH, 3), np.uint8)
MAPS = [s for s in G.MOVES + G.RESAMPLINGS if not isinstance(s, T.Roll | T.RandomRoll)]
REPEATING = [T.RandomRoll(), T.Pad(70, border="reflect"), T.RandomRotation(60, border="wrap")]


@given(st.lists(st.sampled_from(MAPS), min_size=1, max_size=5), KEYS)
def test_mask_is_rounded_once(steps, key):
    """A mask of pixel numbers names the pixel that holds each centre, taken back as a point."""
    out, record = T.Compose(steps, seed=0).record(T.Sample(IMAGE, IDS, mask_fill=-1), key=key)
    rows, columns = np.indices(out.mask.shape)[:, ::3, ::3].reshape(2, -1)
    centres = np.c_[columns + 0.5, rows + 0.5, np.ones(len(rows))]
    back = record.invert(T.Sample(None, keypoints=centres[None])).keypoints
    assume(len(back))
    found, (x, y, seen) = out.mask[rows, columns], back[0].T
    row, column = np.divmod(found, G.WIDTH)
    miss = np.maximum(abs(column + 0.5 - x), abs(row + 0.5 - y))
    assert (miss[found >= 0] <= 0.501).all()
    assert seen[found >= 0].all()
    # A centre can lie exactly on an edge, where a point counts as in view.
    assert seen[found < 0].sum() <= 2 * max(out.mask.shape) / 3


@pytest.mark.parametrize("border", ["reflect", "wrap", "edge"])
def test_border_between_two_resizes(border):
    steps = [T.Resize((224, 192)), T.Pad(400, border=border), T.Resize((2048, 992))]
    expected = np.pad(IDS.repeat(2, 0).repeat(2, 1), 400, border).repeat(2, 1)
    assert_array_equal(T.Compose(steps)(T.Sample(IMAGE, IDS)).mask, expected)


def test_what_a_crop_removed_stays_out_of_a_composed_mask():
    steps = [T.Resize((224, 192)), T.Crop(40, 40, 100, 80), T.Pad(20), T.Rotate(90, expand=True)]
    expected = IDS.repeat(2, 0).repeat(2, 1)[40:120, 40:140]
    expected = np.rot90(np.pad(expected, 20, constant_values=-1))
    assert_array_equal(T.Compose(steps)(T.Sample(IMAGE, IDS, mask_fill=-1)).mask, expected)


@pytest.mark.parametrize("border", ["constant", "reflect", "wrap", "edge"])
def test_composed_mask_agrees_with_the_image_at_its_border(border):
    mask = (IDS % G.WIDTH // 28 + IDS // G.WIDTH // 32 * 4 + 1).astype(np.uint8)
    turn = T.Rotate(35, zoom_out=True, border=border)
    steps = [T.Resize(140), T.Pad(9, border=border), turn, T.Resize(300), T.FlipLeftRight()]
    out = T.Compose(steps)(T.Sample(mask, mask))
    flat = (
        support.opencv().morphologyEx(out.mask, support.opencv().MORPH_GRADIENT, np.ones((7, 7)))
        == 0
    )
    assert flat.mean() > 0.4
    assert_array_equal(out.mask[flat], out.image[flat])


@pytest.mark.parametrize("dtype", [bool, "u1", ">i2", "f4", "i8"])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_composed_mask_of_any_type_and_strides(dtype, channels):
    pipe = T.Compose([T.Resize(70), T.Rotate(25), T.RandomPerspective(0.2, p=1)], seed=0)
    values = np.random.default_rng(0).integers(0, 100, (G.HEIGHT, 2 * G.WIDTH, channels))
    for mask in (values.astype(dtype)[::-1, : G.WIDTH], values.astype(dtype)[:, ::2]):
        for steps in (pipe, T.Compose(pipe[:2])):
            taken = steps(T.Sample(IMAGE, IDS, mask_fill=-1), key=1).mask
            expected = np.append(mask.reshape(-1, channels), [[1] * channels], 0)[taken]
            out = steps(T.Sample(IMAGE, mask, mask_fill=1), key=1).mask
            assert_array_equal(out, expected.astype(dtype), strict=True)


def test_mask_takes_the_pixels_of_an_image_sampled_by_nearest():
    steps = [T.Resize(70, interpolation="nearest"), T.Rotate(25, interpolation="nearest")]
    out = T.Compose([*steps, *steps])(T.Sample(IDS, IDS))
    assert_array_equal(out.mask, out.image)


def test_without_fusing_a_mask_goes_step_by_step():
    steps, sample = [T.Resize(70), T.Rotate(25), T.Resize(99)], T.Sample(IMAGE, IDS)
    T.Compose(steps)([sample] * 2)
    out = T.Compose(steps, fuse=False)(sample)
    assert_array_equal(out.mask, steps[2](steps[1](steps[0](sample))).mask)


@given(st.lists(st.sampled_from(MAPS + REPEATING), max_size=3), KEYS, st.sampled_from([0, 0.4, 1]))
def test_bare_boxes_go_as_those_beside_polygons(steps, key, least):
    rng = np.random.default_rng(key)
    corners = rng.uniform(-20, 110, (12, 2))
    boxes = np.hstack([corners, corners + rng.choice([0, 0.5, 9, 60], (12, 2))])
    points = np.dstack([rng.uniform(0, 96, (12, 3, 2)), np.ones((12, 3))])
    sample = T.Sample(IMAGE, None, boxes, np.arange(12), points, min_visibility=least)
    out, record = T.Compose(steps, seed=0).record(sample, key=key)
    expected = record.replay(sample.replace(polygons=[[]] * 12))
    for name in ("boxes", "labels", "keypoints"):
        assert_array_equal(getattr(out, name), getattr(expected, name), strict=True)


def test_one_geometry_serves_every_kind_of_label():
    pad = T.Pad(2)
    for mask, fill in [(IDS, 0), (IDS, 7), (IDS > 50, 1), (IDS[:9], 7), (IMAGE, 7)] * 3:
        out = pad(T.Sample(mask, mask, mask_fill=fill)).mask
        widths = [(2, 2), (2, 2), (0, 0)][: mask.ndim]
        assert_array_equal(out, np.pad(mask, widths, constant_values=fill), strict=True)
    assert pad(T.Sample(IDS, IDS, [[0, 0, 3, 3]])).boxes.tolist() == [[2, 2, 5, 5]]


def test_matrix_given_as_a_list():
    class Shift(T.Transform, register=False):
        def plan(self, frame, drawn):
            matrix = [1, 0, 2, 0, 1, 0, 0, 0, 1]
            return T.Warp(*frame[:2], matrix, "bilinear", "constant", frame.pixel(0))

    out = Shift()(T.Sample(IMAGE, IDS, [[4, 4, 9, 9]]))
    assert out.boxes.tolist() == [[2, 4, 7, 9]]
    assert_array_equal(out.mask[:, :-2], IDS[:, 2:])


def test_fill_after_a_repeated_edge_stays_fill():
    pipe = T.Compose([T.Rotate(20, border="edge"), T.Pad(3)])
    mask = pipe(T.Sample(IMAGE, IDS, mask_fill=-1)).mask
    assert_array_equal(mask, np.pad(mask[3:-3, 3:-3], 3, constant_values=-1))
    assert mask[3:-3, 3:-3].min() >= 0
