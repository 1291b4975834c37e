"""Boxes, keypoints, masks and polygons, in cases small enough to work out by hand."""

import pickle

import geometric_steps as G
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonaug import transforms as T
from gluonaug.transforms import support

IMAGE = np.zeros((40, 60, 3), np.uint8)


def rectangle(left, top, right, bottom):
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def two_objects(**changes):
    boxes = np.array([[2, 4, 12, 14], [35, 20, 55, 30]])
    masks = np.zeros((2, 40, 60), bool)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = True
    return T.Sample(
        IMAGE,
        mask=masks[0] * 7 + masks[1] * 9,
        boxes=boxes,
        labels=[7, 9],
        keypoints=[[[3, 5, 2], [11, 13, 1]], [[36, 21, 2], [54, 29, 1]]],
        instance_masks=masks,
        polygons=[[rectangle(*box)] for box in boxes],
        columns={"name": ["first", "second"]},
        images={"depth": np.ones((40, 60), np.float32)},
    ).replace(**changes)


def arrays(sample):
    outlines = [part for parts in sample.polygons for part in parts]
    fields = (sample.image, sample.mask, sample.boxes, sample.labels, sample.keypoints)
    further = (*sample.columns.values(), *sample.images.values())
    return [*fields, sample.instance_masks, *outlines, *further]


def test_flip_of_a_box_and_of_a_point_in_the_last_pixel():
    sample = T.Sample(np.zeros((2, 3)), boxes=[[0, 0, 2, 2]], keypoints=[[[2.75, 1.9, 2]]])
    out = T.FlipLeftRight()(sample)
    assert out.boxes.tolist() == [[1, 0, 3, 2]]
    assert out.keypoints.tolist() == [[[0.25, 1.9, 2]]]


@pytest.mark.parametrize(
    ("steps", "exchanged"),
    [
        ([T.FlipLeftRight()], True),
        ([T.FlipTopBottom()], True),
        ([T.Transpose()], True),
        ([T.Rotate(10), T.FlipLeftRight(), T.Resize(50)], True),
        ([T.FlipLeftRight(), T.FlipLeftRight()], False),
        ([T.FlipLeftRight(), T.FlipTopBottom()], False),
        ([T.Rot90()], False),
    ],
)
def test_a_mirror_exchanges_pairs(steps, exchanged):
    sample = T.Sample(IMAGE, keypoints=[[[30, 10, 2], [25, 20, 1], [35, 20, 2]]])
    plain, paired = (T.Compose(steps)(s) for s in (sample, sample.replace(flip_pairs=[(1, 2)])))
    assert_array_equal(paired.keypoints, plain.keypoints[:, [0, 2, 1] if exchanged else [0, 1, 2]])


@pytest.mark.parametrize("shape", ["corners", "ellipse", "mask", "polygon"])
def test_turned_box_is_refitted(shape):
    turn = np.linspace(0, 2 * np.pi, 40)
    labels = {
        "ellipse": {"box_fit": "ellipse"},
        "mask": {"instance_masks": G.blob(50, 50, radius=10).instance_masks},
        "polygon": {"polygons": [np.c_[np.cos(turn), np.sin(turn)] * 10 + 50]},
    }.get(shape, {})
    sample = T.Sample(np.zeros((G.HEIGHT, G.WIDTH)), boxes=[[40, 40, 60, 60]], **labels)
    (box,) = T.Rotate(45)(sample).boxes
    side = 28.284 if shape == "corners" else 20
    assert_allclose(box[2:] - box[:2], side, atol=1 if shape == "mask" else 0.1)


@pytest.mark.parametrize("fuse", [True, False])
def test_box_leaves_out_the_half_that_was_lost(fuse):
    image = np.zeros((100, 100), np.uint8)
    image[40:60, 0:20] = 255
    shift = [T.Pad((0, 0, 0, 10)), T.Crop(10, 0, 100, 100)]
    out = T.Compose([*shift, T.Rotate(45)], fuse=fuse)(T.Sample(image, boxes=[[0, 40, 20, 60]]))
    assert_allclose(out.boxes[0], G.bounds(out.image > 127), atol=1)
    assert_allclose(out.boxes[0, 2] - out.boxes[0, 0], 30 / np.sqrt(2))


def test_what_a_crop_removed_does_not_come_back_with_padding():
    out = T.Compose([T.Crop(40, 0, 20, 40), T.Pad(50)])(two_objects())
    assert out.boxes.tolist() == [[50, 70, 65, 80]]
    assert out.keypoints.tolist() == [[[46, 71, 0], [64, 79, 1]]]


def test_object_is_dropped_as_a_whole():
    out = T.Crop(30, 10, 30, 30)(two_objects())
    assert out.boxes.tolist() == [[5, 10, 25, 20]]
    assert (out.labels.tolist(), out.columns["name"].tolist()) == ([9], ["second"])
    assert out.keypoints.tolist() == [[[6, 11, 2], [24, 19, 1]]]
    assert_array_equal(out.instance_masks, [out.mask == 9])
    assert_array_equal(out.polygons, [[rectangle(5, 10, 25, 20)]])


@pytest.mark.parametrize("shape", ["boxes", "instance_masks", "polygons"])
@pytest.mark.parametrize(("least", "kept"), [(0, [9]), (0.25, [9]), (0.26, [])])
def test_min_visibility_counts_area_through_resizes(shape, least, kept):
    given = {shape: getattr(two_objects(), shape)}
    sample = T.Sample(IMAGE, labels=[7, 9], min_visibility=least, **given)
    steps = [T.Crop(45, 0, 15, 40), T.Resize((30, 120)), T.Crop(0, 0, 30, 75)]
    assert T.Compose(steps)(sample).labels.tolist() == kept


def test_sliver_goes_but_a_small_whole_object_stays():
    sample = T.Sample(IMAGE, boxes=[[0, 0, 10.5, 9], [20, 20, 20.5, 20.5], [30, 9, 30, 9]])
    assert T.Crop(10, 0, 50, 40)(sample).boxes.tolist() == [[10, 20, 10.5, 20.5], [20, 9, 20, 9]]


@pytest.mark.parametrize("shape", ["instance_masks", "polygons"])
def test_window_in_the_hollow_of_an_object_shows_none_of_it(shape):
    outline = np.array([[0, 0], [60, 0], [60, 10], [10, 10], [10, 40], [0, 40]])
    mask = np.ones((40, 60), bool)
    mask[10:, 10:] = False
    given = {shape: [outline] if shape == "polygons" else mask[None]}
    sample = T.Sample(IMAGE, boxes=[[0, 0, 60, 40]], **given)
    assert len(T.Crop(20, 20, 20, 15)(sample).boxes) == 0
    assert T.Crop(5, 20, 40, 15)(sample).boxes.tolist() == [[0, 0, 5, 15]]


def test_cut_between_two_arms_leaves_no_spur_in_the_box():
    arch = [[5, 35], [5, 5], [55, 5], [55, 35], [45, 35], [45, 15], [15, 15], [15, 35]]
    sample = T.Sample(IMAGE, boxes=[[5, 5, 55, 35]], polygons=[[arch]])
    out = T.Compose([T.Crop(0, 20, 60, 20), T.Crop(0, 0, 30, 20)])(sample)
    assert out.boxes.tolist() == [[5, 0, 15, 15]]


def test_outline_that_gains_many_points_by_clipping():
    teeth = [[x / 10, 30 if x % 2 else 10] for x in range(500)] + [[50, 5], [0, 5]]
    sample = T.Sample(IMAGE, polygons=[[teeth]] * 3)
    out = T.Compose([T.Crop(0, 15, 60, 25), T.Crop(0, 0, 60, 10)])(sample)
    area = support.opencv().contourArea(out.polygons[2][0].astype(np.float32))
    assert area == pytest.approx(50 * 10 / 2, rel=0.01)


def test_objects_with_only_a_box_among_others_keep_it():
    masks = two_objects().instance_masks * [[[False]], [[True]]]
    sample = two_objects(instance_masks=masks, polygons=[[], []])
    expected = T.Rotate(10)(T.Sample(IMAGE, boxes=sample.boxes))
    assert_array_equal(T.Rotate(10)(sample).boxes[0], expected.boxes[0])


@pytest.mark.parametrize("step", [*G.ALL, T.Pad(9, border="reflect")], ids=G.name)
def test_no_objects_going_in(step):
    image = np.zeros((G.HEIGHT, G.WIDTH, 3), np.uint8)
    out = step(
        T.Sample(image, None, [], [], [], instance_masks=[], polygons=[], flip_pairs=[(0, 1)])
    )
    assert (out.boxes.shape, out.labels.shape, out.keypoints.shape) == ((0, 4), (0,), (0, 2))
    assert (out.instance_masks.shape, out.polygons) == ((0, *out.image.shape[:2]), [])


def test_no_objects_left_and_different_counts_in_a_batch():
    samples = [two_objects(), T.FlipLeftRight()(two_objects())]
    empty, one = T.Crop(15, 15, 15, 20)(samples)
    assert (empty.boxes.shape, empty.keypoints.shape) == ((0, 4), (0, 2, 3))
    assert (empty.instance_masks.shape, empty.polygons) == ((0, 20, 15), [])
    batch = T.collate([empty, one])
    assert (batch["image"].shape, batch["mask"].shape) == ((2, 20, 15, 3), (2, 20, 15))
    assert batch["images"]["depth"].shape == (2, 20, 15)
    assert [names.tolist() for names in batch["columns"]["name"]] == [[], ["second"]]
    assert [len(boxes) for boxes in batch["boxes"]] == [0, 1]


def test_collate_names_what_cannot_be_stacked():
    with pytest.raises(T.TransformError, match=r"sample 1 has \(9, 60, 3\)"):
        T.collate([T.Sample(IMAGE), T.Sample(IMAGE[:9])])
    with pytest.raises(T.TransformError, match="Sample 1 has no mask"):
        T.collate([two_objects(), T.Sample(IMAGE)])
    with pytest.raises(T.TransformError, match="Give it an array full of mask_fill"):
        T.collate([T.Sample(IMAGE, mask=IMAGE[..., 0]), T.Sample(IMAGE)])


def test_list_of_samples_gives_what_each_gives_alone():
    pipe = T.Compose([T.RandomAffine(30, 0.2), T.RandomFlipLeftRight(), T.ToTensor()], seed=0)
    for key, out in enumerate(pipe([two_objects()] * 9, key=list(range(9)))):
        for ours, alone in zip(arrays(out), arrays(pipe(two_objects(), key=key)), strict=True):
            assert_array_equal(ours, alone)


@pytest.mark.parametrize(
    ("box_format", "box", "expected"),
    [
        ("xyxy", [6, 4, 36, 24], [0, 4, 20, 20]),
        ("xywh", [6, 4, 30, 20], [0, 4, 20, 16]),
        ("yolo", [0.35, 0.35, 0.5, 0.5], [0.25, 0.6, 0.5, 0.8]),
    ],
)
def test_boxes_come_back_in_their_format_and_dtype(box_format, box, expected):
    out = T.Crop(16, 0, 40, 20)(T.Sample(IMAGE, boxes=np.float32([box]), box_format=box_format))
    assert out.boxes.dtype == np.float32
    assert_allclose(out.boxes, [expected], atol=1e-6)


def test_rounding_past_the_edge_is_clipped():
    sample = T.Sample(IMAGE, boxes=[[0.5, 0.25 - 1e-17, 1.0000002, 0.5]], box_format="yolo")
    assert T.Compose([])(sample).boxes.tolist() == [[0.5, 0.25, 1, 0.5]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"boxes": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, r"box 1, \[0.0, nan.* not finite"),
        ({"boxes": [[5, 0, 1, 1]]}, r"box 0, \[5.0.* negative width"),
        ({"boxes": [[5, 0, -1, 1]], "box_format": "xywh"}, "box 0.* negative width"),
        ({"boxes": [[2.2, 0.5, 0.4, 0.1]], "box_format": "yolo"}, r"box 0, \[2.2.* outside 0..1"),
        ({"boxes": [0, 0, 1, 1]}, r"give \(N, 4\)"),
        ({"boxes": [[0, 0, 1, 1], [0, 1]]}, "rows of one length"),
        ({"boxes": [["a"] * 4]}, "should hold numbers"),
        ({"boxes": [[0, 0, 1, 1]], "labels": [1, 2]}, "boxes has 1, labels has 2"),
        ({"boxes": [], "columns": {"score": [1]}}, r"columns\['score'\] has 1"),
        ({"box_format": "xyhw"}, "Did you mean"),
        ({"min_visibility": 30}, "from 0 to 1"),
        ({"mask": np.zeros((40, 60), np.uint8), "mask_fill": -1}, "uint8 mask cannot hold"),
        ({"mask": np.zeros((60, 40), np.uint8)}, "mask is 40 wide and 60 high"),
        ({"instance_masks": np.zeros((40, 60, 1))}, "instance_masks is 1 wide"),
        ({"images": {"depth": np.zeros((4, 6))}}, r"images\['depth'\] is 6 wide"),
        ({"keypoints": [1, 2]}, r"give \(N, K, 2\)"),
        ({"keypoints": [[[1, 2]]], "flip_pairs": [(0, 1)]}, "from 0 to 0"),
        ({"keypoints": [[1, 2], [3, 4]], "flip_pairs": [(0, 1)]}, r"keypoints\[None\]"),
        ({"flip_pairs": [(0, 1), (1, 2)]}, "twice"),
        ({"flip_pairs": [0, 2, 1]}, "give pairs"),
        ({"polygons": [[0, 0, 5, 0, 5, 5]]}, "not flat numbers"),
        ({"polygons": [[[0, 0, 5, 0, 5, 5]]]}, r"give \(P, 2\)"),
    ],
)
def test_bad_labels_are_named(fields, message):
    with pytest.raises(T.TransformError, match=message):
        T.FlipLeftRight()(T.Sample(IMAGE, **fields))


def test_roll_labels_every_piece_and_marks_each_keypoint_once():
    out = T.Roll((0, 10))(two_objects())
    assert out.boxes.tolist() == [[12, 4, 22, 14], [45, 20, 60, 30], [0, 20, 5, 30]]
    assert out.labels.tolist() == [7, 9, 9]
    assert out.keypoints[1:].tolist() == [[[46, 21, 2], [64, 29, 0]], [[-14, 21, 0], [4, 29, 1]]]
    assert [G.bounds(mask) for mask in out.instance_masks] == out.boxes.tolist()


def test_reflection_labels_the_copy_but_adds_no_keypoint():
    out = T.Pad((0, 0, 15, 0), border="reflect")(two_objects())
    assert out.boxes.tolist() == [[17, 4, 27, 14], [4, 4, 14, 14], [50, 20, 70, 30]]
    assert out.keypoints[..., 2].tolist() == [[2, 1], [0, 0], [2, 1]]


def test_keypoints_alone_are_never_multiplied():
    sample = T.Sample(IMAGE, keypoints=[[[5, 5], [55, 35]]])
    assert T.Roll((10, 10))(sample).keypoints.tolist() == [[[15, 15], [5, 5]]]
    assert T.Pad(30, border="reflect")(sample).keypoints.tolist() == [[[35, 35], [85, 65]]]


def test_single_points_go_when_they_leave_and_missing_points_stay_missing():
    out = T.Crop(10, 0, 50, 40)(T.Sample(IMAGE, labels=[1, 2], keypoints=[[5, 5], [55, 35]]))
    assert (out.keypoints.tolist(), out.labels.tolist()) == ([[45, 35]], [2])
    sample = T.Sample(IMAGE, keypoints=[[[0, 0, 0], [np.nan, np.nan, 0], [9, 9, 2]]])
    assert_array_equal(T.Pad(1)(sample).keypoints, [[[0, 0, 0], [np.nan, np.nan, 0], [10, 10, 2]]])


def test_too_many_copies_are_refused():
    with pytest.raises(T.TransformError, match=r"Pad\(.*too many copies"):
        T.Pad(100, border="wrap")(T.Sample(np.zeros((2, 2)), boxes=[[0, 0, 1, 1]]))


def test_step_that_labels_cannot_follow_is_refused_on_the_first_call():
    pipe = T.Compose([T.RandomApply([T.Roll(5, axis=None)], p=1e-9)])
    assert pipe(T.Sample(IMAGE, labels=3)).labels == 3
    with pytest.raises(T.TransformError, match=r"Roll\(5, axis=None\).*labels cannot follow"):
        pipe(two_objects())


def test_function_may_change_values_but_not_the_size():
    assert len(T.Compose([np.negative])(two_objects()).boxes) == 2
    with pytest.raises(T.TransformError, match=r"<lambda>.*labels cannot follow"):
        T.Compose([lambda image: image[::2]])(two_objects())


@pytest.mark.parametrize("step", [*G.RESAMPLINGS, *G.DISTORTIONS, T.Resize(20)], ids=G.name)
def test_mask_gains_no_values(step):
    mask = np.random.default_rng(0).choice(np.uint8([0, 7, 255]), (G.HEIGHT, G.WIDTH))
    assert set(np.unique(step(T.Sample(mask, mask)).mask)) == {0, 7, 255}


def test_colour_steps_touch_no_label():
    out = T.Compose([T.RandomColorJitter(1, 1, 1, 0.5), T.ToTensor()])(two_objects())
    for ours, given in zip(arrays(out)[1:], arrays(two_objects())[1:], strict=True):
        assert_array_equal(ours, given, strict=True)


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest", "opencv-nearest"])
def test_mask_is_sampled_at_centres(interpolation):
    sample = T.Sample(np.zeros((1, 5)), np.arange(5)[None])
    assert T.Resize((3, 1), interpolation=interpolation)(sample).mask.tolist() == [[0, 2, 4]]


def test_mask_has_its_own_fill_and_the_images_border():
    sample = T.Sample(IMAGE, np.ones((40, 60), np.uint8), mask_fill=255)
    for step in (T.Rotate(30), T.Pad(2, fill=9), T.Letterbox(70), G.Wave()):
        assert set(np.unique(step(sample).mask)) == {1, 255}
    mask = np.arange(2400).reshape(40, 60)
    out = T.Pad(7, border="reflect")(sample.replace(mask=mask))
    assert_array_equal(out.mask, np.pad(mask, 7, "reflect"))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(bool, True), ("uint32", 2**32 - 1), ("int64", 2**40 + 1), ("int64", 2**62 + 1), (">i2", -5)],
)
@pytest.mark.parametrize("channels", [(), (2,)])
def test_mask_keeps_its_dtype_and_ids(dtype, value, channels):
    mask = np.zeros((40, 60, *channels), dtype)
    mask[10:30, 20:40] = value
    pipe = T.Compose([T.RandomApply([T.RandomAffine(30), T.Resize(33), G.Wave(), T.Pad(2)])], 0)
    outs = [pipe(T.Sample(IMAGE, mask, mask_fill=value), key=key).mask for key in range(8)]
    assert {out.shape for out in outs} == {(40, 60, *channels), (37, 37, *channels)}
    assert all(out.dtype == dtype and set(out.ravel().tolist()) == {0, value} for out in outs)


@pytest.mark.parametrize("steps", [[], [T.FlipLeftRight()], [T.Rotate(5)], [T.Roll(9)]], ids=str)
def test_inputs_are_left_alone_and_results_are_new(steps):
    sample = two_objects()
    strided = ("mask", "boxes", "keypoints", "instance_masks")
    sample = sample.replace(**{n: getattr(sample, n).repeat(2, -1)[..., ::2] for n in strided})
    sample = sample.replace(image=IMAGE.copy())
    for array in arrays(sample):
        array.flags.writeable = False
    out, expected = T.Compose(steps)(sample), T.Compose(steps)(two_objects())
    for array, same in zip(arrays(out), arrays(expected), strict=True):
        assert array.flags.c_contiguous and array.flags.writeable
        assert not any(np.shares_memory(array, given) for given in arrays(sample))
        assert_array_equal(array, same)


def test_channels_first_sample_that_nothing_moves():
    sample = two_objects(image=IMAGE.transpose(2, 0, 1))
    assert_array_equal(T.Compose([])(sample, layout="CHW").boxes, sample.boxes)


def test_dense_field_is_inverted():
    points = np.random.default_rng(0).uniform(8, 32, (1, 50, 2))
    x, y = G.Wave()(T.Sample(IMAGE, keypoints=points)).keypoints[0].T - 0.5
    shown = np.c_[x + 4 * np.sin(y / 19) - 2, y + 3 * np.cos(x / 23)] + 0.5
    assert_allclose(shown, points[0], atol=0.005)


def test_sample_pickles():
    assert repr(pickle.loads(pickle.dumps(two_objects()))) == repr(two_objects())


def test_collate_refuses_what_would_mix_silently():
    with pytest.raises(T.TransformError, match="sample 0 is uint8 and sample 1 is float64"):
        T.collate([T.Sample(IMAGE), T.Sample(IMAGE / 255)])
    with pytest.raises(T.TransformError, match="boxes as xyxy and yolo"):
        T.collate([T.Sample(IMAGE, boxes=[], box_format=name) for name in ("xyxy", "yolo")])
    with pytest.raises(T.TransformError, match="a list of one or more"):
        T.collate(T.Sample(IMAGE))
    assert T.collate(T.Sample(IMAGE) for _ in range(2))["image"].shape == (2, *IMAGE.shape)


@pytest.mark.parametrize(
    ("fields", "remedy"),
    [
        ({"box_format": "COCO"}, "COCO boxes are 'xywh'"),
        ({"polygons": [{"counts": "0", "size": [40, 60]}]}, "instance_masks="),
        ({"polygons": [[[1, 2, 30, 4, 5, 30]]]}, "np.reshape"),
        ({"polygons": 3}, "for each object"),
        ({"mask": np.zeros((1, 40, 60))}, "channels last"),
    ],
)
def test_habits_from_other_libraries_get_a_remedy(fields, remedy):
    with pytest.raises(T.TransformError, match=remedy):
        T.FlipLeftRight()(T.Sample(IMAGE, **fields))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u8", "f2", ">f4"])
def test_boxes_of_any_number_type_neither_round_nor_overflow(dtype):
    boxes = np.array([[201, 9, 150, 7]], dtype)
    out = T.Resize(200)(T.Sample(np.zeros((400, 400)), boxes=boxes, box_format="xywh"))
    assert out.boxes.tolist() == [[100.5, 4.5, 75, 3.5]]
