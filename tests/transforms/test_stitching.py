"""`stitch` takes what was made of the views of an image back to that image."""

import numpy as np
import pytest
from folders import noise
from hypothesis import given
from hypothesis import strategies as st

from gluonaug import transforms as T

IMAGE = noise(0, (90, 130, 3))
TILE = T.Tile(40, overlap=0.25)


def stitched(pipe, data):
    results, records = pipe.record(data)
    return T.stitch(records, results)


def by_label(sample, field):
    return np.asarray(getattr(sample, field))[np.argsort(sample.labels)]


@pytest.mark.parametrize(
    "dtype", ["uint8", "uint16", "int32", "float32", "float16", "float64", "bool"]
)
def test_pixels_come_back_exactly(dtype):
    highest = 2 if dtype == "bool" else 1 if "float" in dtype else np.iinfo(dtype).max
    image = np.random.default_rng(0).uniform(0, highest, (90, 130))
    image = (image >= 1 if dtype == "bool" else image).astype(dtype)
    result = stitched(T.Compose([T.RandomRot90(), TILE, T.RandomSymmetry()]), image)
    assert result.dtype == dtype and np.array_equal(result, image)


def test_overlaps_are_the_mean():
    tiles, records = TILE.record(IMAGE)
    scores = np.random.default_rng(0).random((len(tiles), 40, 40, 2))
    total, count = np.zeros((2, 90, 130, 2))
    for score, (x, y, width, height) in zip(scores, (r.window for r in records), strict=True):
        total[y : y + height, x : x + width] += score
        count[y : y + height, x : x + width] += 1
    assert np.allclose(T.stitch(records, scores), total / count)


def test_an_infinite_logit_stays_infinite():
    tiles, records = TILE.record(np.zeros((90, 130), np.float32))
    tiles[1] = -np.inf
    whole = T.stitch(records, tiles)
    assert (whole[:40, 30:70] == -np.inf).all() and np.count_nonzero(whole) == 40 * 40


def test_a_models_channels_first_heat_maps_may_be_smaller():
    tiles, records = T.Compose([TILE, T.ToTensor()]).record(IMAGE)
    assert np.array_equal(T.stitch(records, tiles), T.ToTensor()(IMAGE))
    whole = T.stitch(records, np.full((len(tiles), 5, 10, 10), 0.5, np.float32))
    assert whole.shape == (5, 90, 130) and np.allclose(whole, 0.5)


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    tiles, records = T.Compose([TILE, T.ToTensor()]).record(IMAGE)
    assert torch.equal(T.stitch(records, torch.tensor(tiles)), torch.tensor(T.ToTensor()(IMAGE)))


def test_the_fill_of_a_turned_view_does_not_darken_the_mean():
    pipe = T.Compose([T.Views([T.RandomRotation(30)], copies=4)], seed=0)
    ones = stitched(pipe, np.ones((60, 60), np.float32))
    assert np.allclose(ones[15:45, 15:45], 1, atol=1e-5) and np.median(ones[:8, 20:40]) > 0.98


_corner, _side = st.integers(0, 85), st.integers(4, 100)


@given(st.lists(st.tuples(_corner, _corner, _side, _side), max_size=6), st.sampled_from([0, 0.3]))
def test_each_box_comes_back_once_however_wide(places, overlap):
    boxes = [[x, y, min(x + w, 130), min(y + h, 90)] for x, y, w, h in places]
    sample = T.Sample(IMAGE, IMAGE[..., 0], boxes=boxes, labels=np.arange(len(boxes)))
    whole = stitched(T.Tile(40, overlap), sample)
    assert by_label(whole, "boxes").tolist() == boxes
    assert np.array_equal(whole.mask, sample.mask) and np.array_equal(whole.image, IMAGE)


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "yolo"])
def test_neighbours_of_one_class_stay_apart(box_format):
    corners = np.array(
        [[x, y, x + 11, y + 11] for x in range(1, 118, 12) for y in range(1, 78, 12)]
    )
    sizes, centres = corners[:, 2:] - corners[:, :2], (corners[:, 2:] + corners[:, :2]) / 2
    boxes = {
        "xyxy": corners,
        "xywh": np.hstack([corners[:, :2], sizes]),
        "yolo": np.hstack([centres, sizes]) / ([130, 90] * 2),
    }[box_format]
    numbers = {"id": np.arange(len(boxes))}
    sample = T.Sample(
        IMAGE, boxes=boxes, labels=[0] * len(boxes), columns=numbers, box_format=box_format
    )
    whole = stitched(TILE, sample)
    assert np.allclose(whole.boxes[np.argsort(whole.columns["id"])], boxes)


def test_a_detectors_rough_boxes_are_matched():
    boxes = np.array([[33, 5, 39, 20], [10, 50, 120, 66], [70, 32, 80, 38]])
    tiles, records = TILE.record(T.Sample(IMAGE, boxes=boxes, labels=[0, 1, 2]))
    jitter = np.random.default_rng(0).uniform
    found = [
        T.Sample(None, boxes=t.boxes + jitter(-0.5, 0.5, t.boxes.shape), labels=t.labels)
        for t in tiles
    ]
    whole = T.stitch(records, found)
    assert whole.image is None and np.allclose(by_label(whole, "boxes"), boxes, atol=0.5)


def test_masks_outlines_and_keypoints_are_joined():
    rows, columns = np.mgrid[:90, :130]
    disc = (rows - 45) ** 2 + (columns - 60) ** 2 < 35**2
    points = [[[30.5, 45.5, 2], [90.5, 45.5, 2], [60.5, 75.5, 1]]]
    whole = stitched(TILE, T.Sample(IMAGE, instance_masks=disc[None], keypoints=points, labels=[1]))
    assert np.array_equal(whole.instance_masks, disc[None]) and whole.keypoints.tolist() == points
    [[outline]] = stitched(TILE, T.Sample(IMAGE, polygons=[[[5, 5], [120, 20], [60, 80]]])).polygons
    x, y = outline.T
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(3900, rel=0.01)


def test_a_long_oriented_box_is_joined():
    box = [10, 20, 110, 70, 106, 78, 6, 28]
    whole = stitched(TILE, T.Sample(IMAGE, boxes=[box], box_format="obb"))
    assert np.allclose(whole.boxes, [box])


def test_every_raster_comes_back():
    flow, large = noise(1, (90, 130, 2)).astype(np.float32), IMAGE.repeat(2, 0).repeat(2, 1)
    sample = T.Sample(
        IMAGE, depth=flow[..., 0], flow=flow, twins={"hr": large}, images={"b": IMAGE}
    )
    whole = stitched(T.Compose([T.FlipLeftRight(), TILE, T.RandomRot90()]), sample)
    assert np.array_equal(whole.flow, flow) and np.array_equal(whole.depth, sample.depth)
    assert np.array_equal(whole.twins["hr"], large) and np.array_equal(whole.images["b"], IMAGE)


def test_records_from_json_serve():
    tiles, records = T.Compose([T.Resize(100), TILE]).record(IMAGE)
    loaded = [T.Record.from_json(record.to_json()) for record in records]
    assert np.array_equal(T.stitch(loaded, tiles), T.stitch(records, tiles))


def test_mistakes_are_named():
    tiles, records = TILE.record(IMAGE)
    with pytest.raises(T.TransformError, match="12 records, but 11"):
        T.stitch(records, tiles[1:])
    with pytest.raises(T.TransformError, match="records of one image"):
        T.stitch(tiles, records)
    with pytest.raises(T.TransformError, match="size of the result"):
        T.stitch(records, tiles[:, :33])
