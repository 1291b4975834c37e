"""The steps and arguments that other libraries' recipes need, against plain references."""

import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import transforms as T


def noise(*shape, dtype="uint8"):
    values = np.random.default_rng(shape).integers(0, 256, shape)
    return (values / 255 if dtype.startswith("float") else values).astype(dtype)


def draws(step, image, count=200):
    _, records = T.Compose([step], seed=0).record([image] * count, key=range(count))
    return [record.drawn[0][type(step).__name__] for record in records]


@given(
    st.tuples(st.integers(1, 12), st.integers(1, 150), st.sampled_from([1, 3, 5])),
    st.tuples(st.integers(1, 20), st.integers(1, 9)),
    st.sampled_from(["rectangle", "ellipse"]),
    st.sampled_from(["uint8", "float32"]),
)
def test_erosion_and_dilation_are_opencvs(shape, size, form, dtype):
    cv2 = pytest.importorskip("cv2")
    is_rectangle = form == "rectangle" or size[1] == 1
    kernel = cv2.getStructuringElement(cv2.MORPH_RECT if is_rectangle else cv2.MORPH_ELLIPSE, size)
    image = noise(*shape, dtype=dtype)
    for ours, theirs in ((T.Erode, cv2.erode), (T.Dilate, cv2.dilate)):
        planes = [theirs(image[..., c].copy(), kernel) for c in range(shape[2])]
        assert np.array_equal(ours(size, form)(image), np.dstack(planes))


def test_a_missing_value_hides_none_of_its_neighbours_from_erosion():
    image = np.ones((5, 5), np.float32)
    image[2, 3], image[1, 3] = np.nan, 0
    assert T.Erode(3)(image)[2, 2] == 0


def test_a_missing_value_does_not_spread_by_erosion():
    image = np.ones((5, 5), np.float32)
    image[2, 2] = np.nan
    for size in (3, 5):
        assert np.array_equal(T.Erode(size)(image), image, equal_nan=True)


@given(*[st.floats(-1, 1)] * 3, st.sampled_from([(1, 2, 3), (5, 7, 3), (5, 7, 4), (2, 2, 130)]))
def test_hsv_shifts_are_those_of_colorsys(hue, saturation, value, shape):
    def shifted(rgb):
        h, s, v = colorsys.rgb_to_hsv(*rgb)
        s = np.clip(s + saturation, 0, 1) if s else 0
        return colorsys.hsv_to_rgb((h + hue) % 1, s, np.clip(v + value, 0, 1))

    image = noise(*shape)
    image[0, 0], image[0, 1] = 0, 90
    expected = image / 255
    expected[..., :3] = np.apply_along_axis(shifted, 2, expected[..., :3])
    step = T.HSVShift((hue, hue), (saturation, saturation), (value, value))
    assert np.allclose(step(image / 255), expected, atol=1e-6)


def test_additive_brightness_follows_the_contrast():
    step = T.RandomBrightnessContrast((0.2, 0.2), (0.5, 0.5))
    assert step(np.array([[0, 100, 200]], np.uint8)).tolist() == [[51, 201, 255]]


def test_jitter_keeps_to_its_ranges():
    step = T.RandomColorJitter((1.1, 1.3), hue=(0, 0.2))
    found = np.array([(each["brightness"], each["hue"]) for each in draws(step, noise(2, 2, 3))])
    assert np.allclose([found.min(0), found.max(0)], [(1.1, 0), (1.3, 0.2)], atol=0.01)


def test_defocus_spreads_a_point_evenly_over_a_disc():
    image = np.zeros((9, 9), np.float32)
    image[4, 4] = 1
    y, x = np.mgrid[-4:5, -4:5]
    assert np.allclose(T.Defocus(3)(image), (x * x + y * y <= 9) / 29)


@pytest.mark.parametrize(
    ("step", "size"),
    [
        (T.Resize(100, True), (149, 100)),
        (T.Resize(101, True, rounding="round"), (151, 101)),
        (T.Resize(100, True, max_size=120), (120, 80)),
        (T.RandomShortSide(among=[100], max_size=149), (149, 100)),
        (T.RandomSizeCrop((250, 250)), (250, 201)),
        (T.RandomSizeCrop((100, 100), 1.5), (150, 100)),
    ],
    ids=repr,
)
def test_sizes(step, size):
    assert step(np.zeros((201, 300), np.uint8)).shape[::-1] == size


def test_a_short_side_is_drawn_from_a_range_or_a_list():
    for step, sides in (
        (T.RandomShortSide((4, 7)), {4, 5, 6, 7}),
        (T.RandomShortSide(among=(4, 7)), {4, 7}),
    ):
        assert {each["side"] for each in draws(step, noise(9, 12))} == sides


def test_a_drawn_interpolation_gives_that_ones_pixels():
    image, found = noise(20, 20, 3), set()
    pipe = T.Compose([T.RandomResizedCrop(31, 1, 1, "random")], seed=0)
    for result in pipe([image] * 20, key=range(20)):
        [name] = (
            n for n in ("bilinear", "bicubic") if (result == T.Resize(31, False, n)(image)).all()
        )
        found.add(name)
    assert len(found) == 2


def test_a_perspective_that_zooms_in_shows_no_fill():
    pipe = T.Compose([T.RandomPerspective(0.9, 1, zoom_in=True)], seed=0)
    assert pipe(np.full((50, 30, 40, 1), 255, np.uint8)).min() == 255


def test_a_fixed_affine_moves_each_axis_by_its_own_amount():
    sample = T.Sample(noise(40, 60), keypoints=[[[40.0, 30.0]]])
    for step, point in (
        (T.Affine(translate=0.1, translate_y=-0.25), (46, 20)),
        (T.Affine(translate=3, in_pixels=True), (43, 33)),
        (T.Affine(scale=2, scale_y=0.5), (50, 25)),
        (T.Affine(shear=45), (30, 30)),
        (T.Affine(shear_y=45), (40, 20)),
        (T.Affine(rotate=90), (40, 10)),
    ):
        assert np.allclose(step(sample).keypoints[0, 0, :2], point), step


def test_holes_in_pixels_have_that_size_in_any_image():
    step = T.CoarseDropout(1, 12, extent_y=5, in_pixels=True)
    for side, expected in ((9, [5, 9]), (33, [5, 12]), (301, [5, 12])):
        hole = np.argwhere(step(np.ones((side, side), np.uint8)) == 0)
        assert (np.ptp(hole, axis=0) + 1).tolist() == expected


def test_the_iou_crop_keeps_a_centre_and_ends_where_nothing_can_fit():
    sample = T.Sample(noise(50, 80), boxes=[[10, 10, 14, 14]], labels=[1])
    results = T.Compose([T.RandomIoUCrop(overlaps=[0])], seed=0)([sample] * 50)
    assert all(len(each.boxes) == 1 and each.image.size < 4000 for each in results)
    assert T.RandomIoUCrop(overlaps=[0.9])(sample).image.shape == (50, 80)


@pytest.mark.parametrize("p", [0, 1])
def test_labels_are_smoothed_once_whether_or_not_they_are_mixed(p):
    mixers = [T.MixUp(5, label_smoothing=0.1), T.CutMix(5, label_smoothing=0.1)]
    pipe, images = T.Compose([T.RandomApply(mixers, p)], seed=0), noise(4, 8, 8, 3)
    samples = [T.Sample(image, labels=2) for image in images]
    for rows in (
        pipe(images, [2] * 4)[1],
        pipe(images, np.eye(5)[[2] * 4])[1],
        [each.labels for each in pipe(samples)],
    ):
        assert np.allclose(rows, [[0.02, 0.02, 0.92, 0.02, 0.02]] * 4)


def test_a_policy_string_sets_the_count_and_the_chance():
    found = draws(T.RandAugment(policy="rand-n4-p0.25"), noise(4, 4, 3), 400)
    counts = [len(each["operations"]) for each in found]
    assert max(counts) <= 4 and np.mean(counts) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.RandAugment(policy="rand-m9-t3a"), "should be like"),
        (lambda: T.RandAugment(policy="augmix-m5"), "should be like"),
        (lambda: T.RandAugment(policy="rand-n999999999"), "n to 100"),
        (lambda: T.RandAugment(3, policy="rand-m9"), "num_ops"),
        (lambda: T.Resize(100, max_size=200), "keep_ratio=True"),
        (lambda: T.RandomShortSide(), "either between"),
        (lambda: T.CoarseDropout(extent=16), "in_pixels=True"),
        (lambda: T.Affine(scale=(0.8, 1.2)), "scale"),
        (lambda: T.HSVShift(20, 30, 20), "hue=20"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(T.SpecError, match=message):
        make()
