"""Previews of what is in memory, and how previews, pipelines and loaders display."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T
from gluonaug.pipelines import Loader, PipelineError
from gluonaug.pipelines.preview import show

SAMPLES = Path(__file__).parents[2] / "samples"
SIDE = 64
IMAGES = np.random.default_rng(0).integers(0, 256, (5, SIDE, SIDE, 3), np.uint8)
PLANES = IMAGES.transpose(0, 3, 1, 2)
CLASSES, NAMES = np.array([2, 0, 1, 1, 0]), ["cat", "dog", "eel"]
BOXED = [T.Sample(IMAGES[n], boxes=[[8, 24, 30 + n, 50]], labels=[n % 3]) for n in range(5)]
NORMALISE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
LONG = T.Compose(
    [
        T.RandomResizedCrop(32, scale=(0.5, 1)),
        T.OneOf([T.GaussianBlur(sigma=1.5), T.RandomColorJitter(0.4, 0.4, 0.4, 0.1), T.Rot90()]),
        T.RandomApply([T.Rot90()]),
    ],
    seed=3,
)
LONG_TEXT = """\
Compose([
    RandomResizedCrop(32, scale=(0.5, 1.0)),
    OneOf([
        GaussianBlur(sigma=1.5),
        RandomColorJitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1),
        Rot90(),
    ]),
    RandomApply([Rot90()]),
], seed=3)"""


def sheet(*data, **options):
    return show(*data, size=SIDE, title="a", **options).sheet


def tile(picture, row, column):
    top, left = 60 + row * (SIDE + 38), 20 + column * (SIDE + 12)
    return picture[top : top + SIDE, left : left + SIDE].astype(int)


def tiles(picture, count=5):
    return np.array([tile(picture, *divmod(number, 4)) for number in range(count)])


def displayed(value):
    formatters = pytest.importorskip("IPython.core.formatters")
    return formatters.DisplayFormatter().format(value)[0]


@pytest.mark.parametrize(
    "data",
    [
        IMAGES,
        PLANES,
        PLANES / 255,
        PLANES.astype(np.float32),
        PLANES / 127.5 - 1,
        IMAGES.astype(np.uint16) * 257,
        IMAGES[None],
        list(IMAGES),
        tuple(PLANES),
        list(map(Image.fromarray, IMAGES)),
        list(map(T.Sample, PLANES)),
        (IMAGES, None),
        (PLANES, np.eye(3)[CLASSES]),
        [PLANES, CLASSES],
        [(IMAGES[:2], CLASSES[:2]), (IMAGES[2:], CLASSES[2:])],
        list(zip(IMAGES, CLASSES, strict=True)),
        [{"image": image, "label": "cat", "id": 7} for image in IMAGES],
        {"pixel_values": PLANES, "labels": CLASSES},
    ],
)
def test_images_show_in_any_form(data):
    assert np.array_equal(tiles(sheet(data)), IMAGES)


def test_one_image_two_images_and_grey_ones():
    for one in (IMAGES[0], PLANES[0], T.Sample(IMAGES[0]), (IMAGES[0], "cat")):
        assert np.array_equal(tiles(sheet(one), 1), IMAGES[:1])
    for two in ([IMAGES[0], IMAGES[1]], (IMAGES[0], T.Sample(IMAGES[1])), IMAGES[:2]):
        assert np.array_equal(tiles(sheet(two), 2), IMAGES[:2])
    greys = IMAGES[..., 0]
    assert np.array_equal(tiles(sheet(greys))[..., 1], greys)
    assert np.array_equal(tiles(sheet(greys[:3], layout="NHW"), 3)[..., 1], greys[:3])
    assert show(np.zeros((SIDE, SIDE, 10))).images == 1


def test_an_endless_source_is_read_only_as_far_as_it_is_shown():
    assert show(iter(lambda: (IMAGES, CLASSES), None), images=7, size=8).images == 7


def test_a_batch_shares_one_black_and_white():
    dark, bright = tiles(sheet(np.full((2, 3, SIDE, SIDE), [[[[-2.0]]], [[[0.5]]]])), 2)
    assert not dark.any() and (bright == 255).all()


def test_classes_are_captions():
    expected = sheet((IMAGES, [NAMES[n] for n in CLASSES]))
    assert not np.array_equal(sheet((IMAGES, CLASSES)), expected)
    for labels in (CLASSES, CLASSES.tolist(), np.eye(3)[CLASSES], {"labels": CLASSES}):
        assert np.array_equal(sheet(IMAGES, labels, names=np.array(NAMES)), expected)
    soft = show(IMAGES[:1], np.array([[0.25, 0, 0.75]]), names=NAMES).sheet
    assert np.array_equal(soft, show(IMAGES[0], "eel 75%, cat 25%").sheet)


def test_objects_show_in_any_form():
    expected, batch = sheet(BOXED), T.collate(BOXED)
    assert not np.array_equal(tiles(expected), IMAGES)
    targets = [{"bboxes": each.boxes, "labels": each.labels} for each in BOXED]
    labels = {name: batch[name] for name in ("boxes", "labels")}
    for data in (batch, (PLANES, labels), (list(IMAGES), BOXED), (list(PLANES), targets)):
        assert np.array_equal(sheet(data), expected)
    wide = {**batch, "boxes": [boxes - (0, 0, 8, 24) for boxes in batch["boxes"]]}
    assert np.array_equal(sheet(wide, box_format="xywh"), expected)


def test_a_mask_is_drawn_on_its_image():
    masks = (IMAGES[..., 0] > 200).astype(np.int64)
    expected = sheet(list(map(T.Sample, IMAGES, masks)))
    for data in ((PLANES, masks), (PLANES, {"mask": masks[:, None]})):
        assert np.array_equal(sheet(data), expected)
    assert np.array_equal(tile(sheet(IMAGES[0], masks[0]), 0, 0), tile(expected, 0, 0))


@pytest.mark.parametrize("stack", [True, False, "pad"])
def test_a_loader_shows_its_next_batches_unnormalised_and_stays_put(stack):
    def loader(*last):
        steps = [T.RandomRoll(), *last]
        return Loader(IMAGES, steps, 3, labels=CLASSES, repeats=2, seed=1, stack=stack)

    shown, plain = loader(T.ToTensor(), NORMALISE), loader()
    shown.set_epoch(2)
    before, expected = shown.state_dict(), np.concatenate([each for each, _ in plain.epoch(2)])
    assert np.abs(tiles(sheet(shown)) - expected).max() <= 1
    assert shown.state_dict() == before
    assert np.array_equal(next(iter(shown))[0], next(loader(T.ToTensor(), NORMALISE).epoch(2))[0])


def test_noise_after_normalize_does_not_wash_a_loaders_pictures_out():
    steps = [T.ToTensor(), NORMALISE, lambda image: np.where(np.eye(SIDE), -9, image)]
    shown = tiles(sheet(Loader(IMAGES, steps, shuffle=False)))
    assert np.abs(shown - IMAGES * (1 - np.eye(SIDE))[..., None]).max() <= 1


def test_a_loader_knows_its_classes_and_its_boxes_format():
    pipe = [T.Resize(SIDE), T.ToTensor()]
    loader = Loader(SAMPLES, pipe, shuffle=False)
    assert np.array_equal(sheet(loader), sheet(next(loader.epoch(0)), names=loader.classes))
    wide = [each.replace(boxes=each.boxes - (0, 0, 8, 24), box_format="xywh") for each in BOXED]
    assert np.array_equal(sheet(Loader(wide, pipe, shuffle=False)), sheet(BOXED))


@pytest.mark.parametrize("source", [IMAGES, BOXED])
def test_each_branch_of_views_gets_its_share(source):
    branches = {"a": [T.ToTensor(), NORMALISE], "b": [T.FlipLeftRight(), T.ToTensor(), NORMALISE]}
    loader = Loader(source, T.Views(branches, copies={"a": 1, "b": 1}), shuffle=False)
    top = tiles(sheet(loader, images=4), 4)[:, :4]  # above the boxes and their names
    assert np.abs(top - [*IMAGES[:2, :4], *IMAGES[:2, :4, ::-1]]).max() <= 1


@pytest.mark.parametrize("data", [IMAGES, PLANES / 255, (list(IMAGES), CLASSES)])
def test_a_pipeline_draws_as_a_call_with_the_images_index_does(data):
    step = T.RandomRoll()
    picture, seeded = sheet(step, data, seed=4), T.Compose([step], seed=4)
    for row in range(4):
        draws = [seeded(IMAGES[row], key=row, epoch=epoch) for epoch in range(4)]
        assert np.array_equal([tile(picture, row, n) for n in range(5)], [IMAGES[row], *draws])


def test_a_pipeline_may_be_a_list_or_a_config_and_counts_lost_objects():
    shown = show([T.Crop(0, 0, 8, 8)], [each.replace(labels=None) for each in BOXED])
    assert (shown.objects, shown.lost) == (4, 4)
    by_name, loaded = (show(p, BOXED, seed=1) for p in ("quickstart", pipelines.load("quickstart")))
    assert np.array_equal(by_name, loaded)


def test_a_folder_shows_without_a_pipeline():
    assert show(SAMPLES).images == 6
    alone, beside = (sheet(*pipe, SAMPLES, images=1) for pipe in ([], [T.Compose([])]))
    assert np.array_equal(tile(alone, 0, 0), tile(beside, 0, 0))


def test_a_listed_file_is_never_replaced(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path in paths:
        pipelines.write_image(path, IMAGES[0])
    for data in (paths, Loader(paths)):
        with pytest.raises(PipelineError, match="one of the inputs"):
            show(data, output=paths[1], overwrite=True)
    with pytest.raises(PipelineError, match="exists"):
        show(IMAGES, output=paths[1])
    shown = show(paths, output=tmp_path / "c.png")
    assert np.array_equal(pipelines.read_image(tmp_path / "c.png"), shown.sheet)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((T.Rot90(),), r"show\(pipe, image\)"),
        ((IMAGES, "sheet.png"), "output='sheet.png'"),
        ((IMAGES, CLASSES[:3]), "5 images but 3 labels"),
        (([],), "no images"),
        ((7,), "cannot be shown"),
        ((b"bytes",), "cannot be shown"),
        ((CLASSES,), r"shape \(5,\)"),
        ((T.RandomCrop(99), IMAGES), "image 0: .*if_smaller"),
    ],
)
def test_mistakes_are_named(arguments, words):
    with pytest.raises(PipelineError, match=words):
        show(*arguments)


def test_tensors_and_torchs_loaders():
    torch = pytest.importorskip("torch")
    from gluonaug.pipelines import torch as ours

    planes = torch.from_numpy(PLANES / 255).float()
    dataset = torch.utils.data.TensorDataset(planes, torch.from_numpy(CLASSES))
    expected = sheet((IMAGES, CLASSES))
    own = ours.Dataset(IMAGES, T.ToTensor(), labels=CLASSES)
    for data in (dataset, own, *(torch.utils.data.DataLoader(d, 2) for d in (dataset, own))):
        assert np.array_equal(sheet(data), expected)
    assert np.abs(tiles(sheet(planes.bfloat16().requires_grad_())) - IMAGES).max() <= 1
    batch = next(iter(Loader(BOXED, T.ToTensor(), shuffle=False)))
    for data in (ours.to_tensors(batch), ours.to_detection(batch, first_class=0)):
        assert np.array_equal(sheet(data), sheet(BOXED))


def test_what_is_on_a_device_or_has_a_gradient():
    torch = pytest.importorskip("torch")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    samples = [each.replace(mask=IMAGES[0, ..., 0] // 128) for each in BOXED]
    steps = [T.ToTensor(), NORMALISE]
    for source, options in ((samples, {}), (IMAGES, {"labels": CLASSES})):
        here, there = (sheet(Loader(source, steps, **options, device=d)) for d in (None, device))
        assert np.abs(here.astype(int) - there).max() <= 1
    mask = torch.tensor(samples[0].mask, dtype=torch.float32, device=device, requires_grad=True)
    assert np.array_equal(sheet(samples[0].replace(mask=mask)), sheet(samples[0]))


def test_a_notebook_displays_a_preview_as_its_picture():
    shown = show(IMAGES)
    bundle = displayed(shown)
    content = bundle["image/png"]
    content = base64.b64decode(content) if isinstance(content, str) else content
    assert np.array_equal(Image.open(io.BytesIO(content)), shown.sheet)
    assert bundle["text/plain"] == "Preview(images=5, seed=None, objects=0, lost=0)"


def test_a_long_pipeline_prints_as_code_with_a_line_for_each_step():
    assert str(LONG) == LONG_TEXT and eval(LONG_TEXT, vars(T)) == LONG
    assert str(LONG[2]) == repr(LONG[2])
    views = T.Views({"global": LONG.transforms, "local": []}, copies={"global": 2, "local": 8})
    assert eval(str(views), vars(T)) == views and "\n    'local': [],\n" in str(views)
    assert displayed(LONG) == {"text/plain": LONG_TEXT}


def test_a_manifest_quotes_a_pipeline_on_one_line(tmp_path):
    pipe = LONG.replace(transforms=[*LONG, np.flipud])
    pipelines.run(pipe, SAMPLES / "images/reef.jpg", tmp_path)
    [manifest] = tmp_path.glob("*.jsonl")
    config = json.loads(manifest.read_text().splitlines()[0])["config"]
    assert config.startswith(f"Compose({list(pipe)}") and "\n" not in config


def test_a_loader_prints_its_size_its_settings_and_its_pipeline():
    assert repr(Loader(SAMPLES, T.Resize(8), 2, workers=1, rank=1, world_size=2)) == (
        "Loader(\n"
        f"    samples=6, classes={len(Loader(SAMPLES).classes)}, batches=2,\n"
        "    batch_size=2, shuffle=True, seed=0, workers=1, rank=1, world_size=2,\n"
        "    transform=Resize(8),\n"
        ")"
    )
    text = repr(Loader(IMAGES, LONG, subset=[0, 1]))
    assert "samples=2, batches=1," in text and LONG_TEXT.replace("\n", "\n    ") in text
