import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, preview
from gluonaug.pipelines.cli import main

SAMPLES = Path(__file__).parents[2] / "samples"
REEF = SAMPLES / "images/reef.jpg"
BLACK = np.zeros((100, 200, 3), np.uint8)
NORMALISE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@pytest.fixture
def gluonaug(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder, and give its status and all that it said."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return call


def tile(shown, column, height, size=256):
    left, top = 20 + column * (size + 12), 60
    return shown.sheet[top : top + height, left : left + size].astype(int)


def extent(picture):
    rows, columns = np.nonzero(picture.max(axis=2) > 100)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_the_samples_boxes_lie_around_their_masks():
    for path in sorted((SAMPLES / "images").iterdir()):
        mask = np.array(Image.open(SAMPLES / "masks" / f"{path.stem}.png"))
        assert mask.shape[::-1] == Image.open(path).size
        covered = np.zeros(mask.shape, bool)
        for label, *box in np.loadtxt(SAMPLES / "labels" / f"{path.stem}.txt"):
            centre, size = np.reshape(box, (2, 2)) * mask.shape[::-1]
            left, top, right, bottom = np.rint([*centre - size / 2, *centre + size / 2]).astype(int)
            inside = mask[top:bottom, left:right] == label + 1
            assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
            covered[top:bottom, left:right] |= inside
        assert np.array_equal(covered, mask > 0)


@pytest.mark.parametrize(
    "labels",
    [
        {"boxes": [[40, 20, 120, 60]]},
        {"boxes": [[40, 20, 80, 40]], "box_format": "xywh"},
        {"boxes": [[0.4, 0.4, 0.4, 0.4]], "box_format": "yolo"},
        {"mask": np.pad(np.ones((40, 80), np.uint8), ((20, 40), (40, 80)))},
        {"instance_masks": np.pad(np.ones((1, 40, 80), bool), ((0, 0), (20, 40), (40, 80)))},
        {"polygons": [[[[40, 20], [120, 20], [120, 60], [40, 60]]]]},
    ],
)
def test_labels_are_drawn_where_they_are(labels):
    picture = preview.draw_labels(T.Sample(BLACK, **labels), size=400)
    assert np.allclose(extent(picture), (80, 40, 240, 120), atol=1)
    assert not BLACK.any()


def test_only_visible_keypoints_are_drawn():
    picture = preview.draw_labels(T.Sample(BLACK, keypoints=[[[50, 30, 2], [150, 80, 0]]]))
    assert np.allclose(np.reshape(extent(picture), (2, 2)).mean(axis=0), (50, 30), atol=1)


@pytest.mark.parametrize("label", [3, 3.0, "cat", "猫\n" * 500])
def test_any_label_gets_a_tag_above_its_box(label):
    picture = preview.draw_labels(T.Sample(BLACK, boxes=[[40, 50, 120, 90]], labels=[label]))
    assert extent(picture)[1] < 45


def test_a_crowd_leaves_the_scene_visible_and_a_legend_names_its_classes():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 220, (80, 2))
    boxes, names = np.hstack([corners, corners + 30]), [f"class number {n}" for n in range(10)]
    scene = T.Sample(np.full((256, 256, 3), 128, np.uint8), boxes=boxes)
    named = scene.replace(labels=np.arange(80) % 10)
    lines = preview.draw_labels(scene) != 128
    assert (preview.draw_labels(named, names) != 128).mean() - lines.mean() < 0.08
    below = preview.show(named, names=names, size=256).sheet[310:]
    for label in range(10):
        lone = preview.draw_labels(T.Sample(BLACK, boxes=[[40, 50, 120, 90]], labels=[label]))
        assert (below == lone[70, 40]).all(axis=2).sum() >= 100


def test_names_do_not_cover_each_other():
    boxes, names = [[40, 50, 120, 90], [44, 52, 100, 80]], ["first", "second"]
    both = preview.draw_labels(T.Sample(BLACK, boxes=boxes, labels=[0, 1]), names)
    larger = preview.draw_labels(T.Sample(BLACK, boxes=boxes[:1], labels=[0]), names)
    assert np.array_equal(both[:50], larger[:50])


def arms(**options):
    """COCO's person, of whom only the elbows and the wrists are marked."""
    points = np.zeros((1, 17, 3))
    points[0, 7:11] = [[150, 20, 2], [50, 20, 2], [150, 80, 2], [50, 80, 2]]
    return T.Sample(BLACK, keypoints=points, **options)


def test_limbs_join_cocos_keypoints_and_show_left_from_right():
    pairs = [(left, left + 1) for left in range(1, 17, 2)]
    picture = preview.draw_labels(arms())
    assert picture[50, 150].argmax() == 2 and picture[50, 50].argmax() == 0
    assert not picture[20, 100].any()
    exchanged = preview.draw_labels(T.FlipLeftRight()(arms(flip_pairs=pairs)))
    assert np.array_equal(exchanged[50, [50, 150]], picture[50, [50, 150]])
    forgotten = preview.draw_labels(T.FlipLeftRight()(arms()))
    assert np.array_equal(forgotten[50, [150, 50]], picture[50, [50, 150]])


def test_other_poses_get_only_the_limbs_that_are_given():
    assert not preview.draw_labels(arms(flip_pairs=[(0, 1)]))[50].any()
    picture = preview.draw_labels(arms(), skeleton=[(7, 8)])
    assert picture[20, 100].any() and not picture[50].any()
    with pytest.raises(PipelineError, match="from 0 to 16"):
        preview.draw_labels(arms(), skeleton=[(16, 17)])


@pytest.mark.parametrize(
    "image",
    [
        np.array([[0, 255]], np.uint8),
        np.array([[0, 65535]], np.uint16),
        np.array([[False, True]]),
        np.array([[-0.1, 1.2]]),
        np.array([[-2.1, 2.6]], np.float32),
        np.array([[np.nan, 255.0]]),
        np.array([[[0] * 10, [9] * 10]], np.int32),
    ],
)
def test_any_dtype_spans_black_to_white(image):
    assert preview.draw_labels(image).tolist() == [[[0] * 3, [255] * 3]]


@pytest.mark.parametrize(
    "steps",
    [
        [T.ToTensor()],
        [T.ToTensor(), NORMALISE],
        [T.ToTensor(), T.RandomApply([NORMALISE], p=0)],
        [T.Cast("float32")],
        [T.ChannelsFirst()],
        [T.ToFloat()],
        [T.ToFloat(), NORMALISE],
        [T.Cast("float32"), T.Normalize(128, 64)],
    ],
)
def test_tensors_look_like_the_picture_that_they_hold(steps):
    darker = T.AdjustBrightness(0.5)
    plain = preview.show(T.Compose([darker]), REEF, title="a")
    shown = preview.show(T.Compose([darker, *steps]), REEF, title="a", draws=1)
    assert np.abs(tile(shown, 1, 192) - tile(plain, 1, 192)).max() <= 2


def test_the_draws_are_those_that_run_writes(tmp_path):
    pipe = T.Compose([T.RandomCrop(256)])
    pipelines.run(pipe, REEF, tmp_path, seed=5, copies=2, format="png")
    shown = preview.show(pipe, REEF, seed=5, draws=2)
    written = [pipelines.read_image(path) for path in sorted(tmp_path.glob("*.png"))]
    assert np.array_equal([tile(shown, 1, 256), tile(shown, 2, 256)], written)


def test_the_last_step_is_the_first_draw():
    pipe = T.Compose([T.RandomCrop(300), T.Compose([T.RandomRoll(), T.RandomCrop(256)])], seed=1)
    by_step, by_draw = preview.show(pipe, REEF, steps=True), preview.show(pipe, REEF)
    assert np.array_equal(tile(by_step, 3, 256), tile(by_draw, 1, 256))


def test_objects_lost_are_counted_but_pieces_do_not_make_up_for_them():
    boxes = np.vstack([np.loadtxt(path) for path in (SAMPLES / "labels").iterdir()])
    pipe = T.Compose([T.Resize(100), T.Crop(0, 0, 40, 100), T.Roll((50, 0))])
    shown = preview.show(pipe, SAMPLES, images=99)
    assert (shown.images, shown.objects, shown.seed) == (6, len(boxes), None)
    assert shown.lost == np.sum(boxes[:, 1] - boxes[:, 3] / 2 > 0.4) > 0


def test_each_view_gets_a_tile():
    shown = preview.show(T.Compose([T.FiveCrop(256), T.ToTensor()]), REEF, title="a")
    assert np.array_equal(tile(shown, 4, 256), pipelines.read_image(REEF)[-256:, -256:])


def test_samples_are_mixed_with_the_others_on_the_sheet():
    pipe = T.Compose([T.Resize(256), T.MixUp(alpha=100), T.ToTensor()], seed=0)
    shown = preview.show(pipe, SAMPLES, images=2, steps=True)
    assert np.abs(tile(shown, 2, 256) - tile(shown, 1, 256)).mean() > 10
    assert preview.check(pipe, (9, 9, 3)).stages[-1].shapes == {(3, 256, 256)}


def test_a_step_that_fails_names_the_file():
    with pytest.raises(PipelineError, match=r"reef\.jpg: .*if_smaller"):
        preview.show(T.Compose([T.RandomCrop(999)]), REEF)


def test_preview_replaces_nothing_unasked_and_never_an_input(gluonaug):
    shutil.copytree(SAMPLES, "in")
    Path("preview.jpg").write_text("mine")
    Path("link.jpg").symlink_to("in/images/reef.jpg")
    command = "preview", "quickstart", "in", "--images", 1, "--seed", 3
    status, said = gluonaug(*command)
    assert status == 0
    assert "preview-2.jpg: 1 image;" in said
    assert "of 12 objects lost" in said
    assert "--overwrite" in gluonaug(*command, "-o", "preview.jpg")[1]
    assert Path("preview.jpg").read_text() == "mine"
    for name in ("in/images/reef.jpg", "in/masks/reef.png", "link.jpg"):
        assert "one of the inputs" in gluonaug(*command, "-o", name, "--overwrite")[1]
    assert Path("link.jpg").read_bytes() == REEF.read_bytes()
    assert gluonaug(*command, "-o", "preview.jpg", "--overwrite")[0] == 0
    assert Path("preview.jpg").read_bytes() == Path("preview-2.jpg").read_bytes()


def test_check_finds_every_shape_and_the_passes():
    steps = [T.RandomRot90(), T.Cast("int32"), T.RandomApply([T.CenterCrop(8)], p=0)]
    found = preview.check(T.Compose(steps, fuse=False), (20, 30, 3))
    assert found.stages[0].shapes == {(20, 30, 3), (30, 20, 3)}
    assert [stage.dtypes for stage in found.stages] == [{"uint8"}, {"int32"}, {"int32"}]
    assert [stage.passes for stage in found.stages] == [[1], [2], []]


def test_check_takes_functions_and_views():
    found = preview.check(T.Compose([lambda x: x[:10], T.FiveCrop(4), T.ToTensor()]), (20, 30, 3))
    assert [stage.shapes for stage in found.stages] == [
        {(10, 30, 3)},
        {(5, 4, 4, 3)},
        {(5, 3, 4, 4)},
    ]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("check imagenet-eval --size 100x200", 0, "(512, 256, 3)"),
        ("check imagenet-train --channels 1 --dtype uint16", 0, "(3, 224, 224)"),
        ("check imagenet-train", 0, "5 steps in 1 pass"),
        ("check cifar-train --size 8", 2, "if_smaller"),
        ("check quickstart --size big", 2, "as in 640x480"),
        ("check quickstart --dtype unit8", 2, "Did you mean 'uint8'"),
        ("check [red]\x1b[2J.yaml", 2, r"[red]\x1b[2J.yaml: there is no such file"),
        ("preview quickstart .", 2, "no loose images"),
        ("preview quickstart . -o sheet.doc", 2, "Unknown image format"),
        ("list random_crop", 0, "pad_value"),
        ("list Rot9", 2, "Did you mean 'Rot90'"),
    ],
)
def test_commands(gluonaug, line, status, words):
    found, said = gluonaug(*line.split())
    assert (found, words in said) == (status, True), said


def test_list_describes_everything(gluonaug):
    overview = gluonaug("list")[1]
    for name in [*T.registry, "quickstart"]:
        assert name in overview
        assert gluonaug("list", name)[0] == 0
    assert pipelines.loads(gluonaug("list", "quickstart")[1]) == pipelines.load("quickstart")
