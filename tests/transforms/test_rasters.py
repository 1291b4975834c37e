"""A Sample's twins, depth, flow and oriented boxes."""

import geometric_steps
import numpy as np
import pytest
from folders import noise
from geometric_steps import HEIGHT, WIDTH, centroid, name

from gluonaug import transforms as T

IMAGE = noise(0, (HEIGHT, WIDTH, 3))
every_step = pytest.mark.parametrize("step", geometric_steps.ALL, ids=name)


def seeded(*steps):
    return T.Compose(steps, seed=2)


def enlarged(image, scale):
    return image.repeat(scale, 0).repeat(scale, 1)


def spot(x, y, scale=1):
    rows, columns = (np.mgrid[: HEIGHT * scale, : WIDTH * scale] + 0.5) / scale
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 6).astype(np.float32)


def test_a_twin_follows_geometry_and_colour_but_no_damage():
    clean = [T.RandomResizedCrop(48), T.RandomColorJitter(0.4, 0.4, 0.4, 0.1), T.RandomGray(0.5)]
    damage = [T.GaussianBlur(sigma=1.0), T.GaussianNoise(), T.JPEG(), T.RandomErasing(p=1)]
    samples = [T.Sample(IMAGE, twins={"clean": IMAGE})] * 9
    results = seeded(*clean, *damage, T.ToTensor())(samples, key=range(9))
    expected = seeded(*clean, T.ToTensor())([IMAGE] * 9, key=range(9))
    for result, wanted in zip(results, expected, strict=True):
        assert np.allclose(result.twins["clean"], wanted, atol=1 / 255)
        assert abs(result.image - wanted).mean() > 0.01


@pytest.mark.parametrize("step", geometric_steps.MOVES, ids=name)
def test_a_larger_twin_moves_exactly(step):
    for result in seeded(step)([T.Sample(IMAGE, twins={"hr": enlarged(IMAGE, 3)})] * 9):
        assert np.array_equal(result.twins["hr"], enlarged(result.image, 3))


@every_step
def test_a_larger_twin_stays_in_line(step):
    step = step.replace(border="constant") if "border" in step.parameters() else step
    result = seeded(step)(T.Sample(spot(50, 44), twins={"hr": spot(50, 44, 4)}), key=1)
    assert np.allclose(centroid(result.twins["hr"]) / 4, centroid(result.image), atol=0.05)


def test_a_twin_of_another_type_gets_its_own_white():
    sample = T.Sample(IMAGE, twins={"deep": IMAGE.astype(np.uint16) * 257})
    result = seeded(T.Pad(2, fill=255), T.Invert(), T.ToTensor())(sample)
    assert np.allclose(result.twins["deep"], result.image, atol=1e-6)


def test_twins_are_mixed_and_collated_like_the_image():
    samples = [T.Sample(each, twins={"hr": enlarged(each, 2)}) for each in noise(0, (4, 16, 16, 3))]
    for step in (T.MixUp(), T.CutMix(), T.Mosaic(24)):
        batch = T.collate(seeded(step, T.ToTensor())(samples))
        assert np.array_equal(batch["twins"]["hr"][..., ::2, ::2], batch["image"])


@pytest.mark.parametrize(
    ("step", "twin", "words"),
    [
        (T.FlipLeftRight(), IMAGE[::2, ::2], "whole multiple"),
        (T.FlipLeftRight(), IMAGE.repeat(2, 0), "whole multiple"),
        (T.Pad(2, border="reflect"), enlarged(IMAGE, 2), "line up"),
    ],
)
def test_a_twin_that_cannot_line_up_is_refused(step, twin, words):
    with pytest.raises(T.TransformError, match=words):
        step(T.Sample(IMAGE, twins={"hr": twin}))


@every_step
def test_depth_is_never_blended(step):
    depth = np.array([0, np.nan, 2.5, 80], np.float32)[IMAGE[..., 0] % 4]
    result = seeded(step)(T.Sample(IMAGE, IMAGE[..., 0] % 4, depth=depth), key=1)
    expected = np.array([0, np.nan, 2.5, 80], np.float32)[result.mask]
    assert np.array_equal(result.depth, expected, equal_nan=True)


@pytest.mark.parametrize(
    "step", [s for s in geometric_steps.ALL if not name(s).endswith("Roll")], ids=name
)
def test_flow_leads_from_the_first_frame_to_the_second(step):
    flow = np.broadcast_to(np.float32([7, -4]), (HEIGHT, WIDTH, 2))
    sample = T.Sample(spot(50, 44), flow=flow, images={"next": spot(57, 40)})
    result = seeded(step)(sample, key=1)
    start, end = centroid(result.image), centroid(result.images["next"])
    assert result.flow.dtype == np.float32
    assert np.allclose(start + result.flow[int(start[1]), int(start[0])], end, atol=0.3)


def test_flow_is_mirrored_in_a_reflected_border():
    sample = T.Sample(IMAGE, flow=np.broadcast_to([3.0, 1.0], (HEIGHT, WIDTH, 2)))
    flow = T.Pad(8, border="reflect")(sample).flow
    assert np.allclose([flow[0, 0], flow[0, 50], flow[50, 50]], [[-3, -1], [3, -1], [3, 1]])


BOX = np.array([[40, 35, 64, 47, 60, 55, 36, 43]])


@every_step
def test_an_oriented_box_stays_a_rectangle_around_its_object(step):
    sample = T.Sample(IMAGE, boxes=BOX, keypoints=BOX.reshape(1, 4, 2), box_format="obb")
    result = seeded(step)(sample, key=1)
    (a, b, c, d), points = result.boxes.reshape(4, 2), result.keypoints[0]
    assert np.allclose(a + c, b + d) and np.isclose((b - a) @ (d - a), 0, atol=1e-6)
    for side in (b - a, d - a):
        shares = (points - a) @ side / (side @ side)
        assert np.allclose([shares.min(), shares.max()], [0, 1], atol=1e-6)


def test_a_cut_oriented_box_keeps_its_angle_and_shrinks():
    sample = T.Sample(IMAGE, boxes=BOX, labels=[1], box_format="obb")
    assert np.allclose(T.Crop(0, 0, 50, 90)(sample).boxes, [[40, 35, 54, 42, 50, 50, 36, 43]])
    assert T.Crop(0, 0, 30, 90)(sample).boxes.shape == (0, 8)
    assert not len(T.Crop(0, 0, 50, 90)(sample.replace(min_visibility=0.6)).labels)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"boxes": [[0, 0, 4, 4]], "box_format": "obb"}, r"\(N, 8\)"),
        ({"boxes": [[0, 0, 4, 0, 0, 4, 4, 4]], "box_format": "obb"}, "crosses itself"),
        ({"flow": np.zeros((2, HEIGHT, WIDTH))}, "channels last"),
        ({"depth": np.zeros((4, 4))}, "same size"),
        ({"twins": IMAGE}, "dict of arrays"),
    ],
)
def test_mistakes_are_named(fields, words):
    with pytest.raises(T.TransformError, match=words):
        T.FlipLeftRight()(T.Sample(IMAGE, **fields))
