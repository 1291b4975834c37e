"""`from_pretrained` against the libraries themselves. All is built from classes, offline."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from gluonaug import pipelines
from gluonaug import transforms as T

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
transformers = pytest.importorskip("transformers", "5")
pytest.importorskip("torchvision")

SAMPLES = Path(__file__).parents[2] / "samples/images"
PROCESSORS = [
    *((name, {}) for name in ("Beit", "Bit", "CLIP", "ConvNext", "DeiT", "DINOv3ViT", "Siglip")),
    *((name, {}) for name in ("MobileNetV1", "MobileNetV2", "ViT", "Segformer", "RTDetr")),
    *((name, {}) for name in ("Detr", "ConditionalDetr", "DeformableDetr")),
    ("ConvNext", {"size": {"shortest_edge": 224}}),
    ("Segformer", {"size": {"height": 96, "width": 160}, "do_reduce_labels": True}),
    ("Detr", {"size": 200, "max_size": 250}),
    ("Detr", {"size": {"height": 96, "width": 160}, "do_pad": False}),
    (
        "Detr",
        {"size": {"max_height": 200, "max_width": 240}, "pad_size": {"height": 200, "width": 240}},
    ),
]


def photos():
    reef = Image.open(SAMPLES / "reef.jpg")
    return reef, reef.crop((0, 0, 477, 203)), Image.open(SAMPLES / "lighthouse.jpg").reduce(2)


def translucent():
    photo = Image.open(SAMPLES / "reef.jpg")
    photo.putalpha(Image.linear_gradient("L").resize(photo.size))
    return photo


def assert_within_a_level(result, expected, std):
    assert result.shape == expected.shape and result.dtype == np.float32
    levels = np.abs(result - np.asarray(expected)) * np.reshape(std, (-1, 1, 1)) * 255
    assert np.mean(levels <= 1.01) >= 0.99


def assert_same(pipe, processor, photo):
    expected = processor(photo, return_tensors="pt")["pixel_values"][0]
    assert_within_a_level(
        pipe(photo), expected, processor.image_std if processor.do_normalize else 1
    )


@pytest.mark.parametrize(("name", "settings"), PROCESSORS, ids=str)
def test_a_processor_its_files_and_its_defaults_give_its_pixels(name, settings, tmp_path):
    processor = getattr(transformers, f"{name}ImageProcessor")(**settings)
    pipe = pipelines.from_pretrained(processor)
    for photo in photos():
        assert_same(pipe, processor, photo)
    processor.save_pretrained(tmp_path)
    assert pipelines.from_pretrained(tmp_path) == pipe
    bare = pipelines.from_pretrained({"image_processor_type": f"{name}ImageProcessor", **settings})
    assert list(map(type, bare)) == list(map(type, pipe))
    assert np.array_equal(bare(photo), pipe(photo))
    assert pipelines.loads(pipelines.dump(pipe)) == pipe


@pytest.mark.parametrize(
    "name", ["CLIPImageProcessor", "ViTImageProcessor", "DetrImageProcessorPil"]
)
@pytest.mark.parametrize("mode", ["RGBA", "LA", "L"])
def test_alpha_lies_over_white(name, mode):
    processor = getattr(transformers, name)(do_convert_rgb=True)
    assert_same(pipelines.from_pretrained(processor), processor, translucent().convert(mode))


def test_a_processor_of_text_and_images(tmp_path):
    images = transformers.CLIPImageProcessor(size=64, crop_size=56)
    both = transformers.CLIPProcessor(images, transformers.CLIPTokenizer())
    both.save_pretrained(tmp_path)
    expected = pipelines.from_pretrained(images)
    assert pipelines.from_pretrained(both) == expected
    assert pipelines.from_pretrained(tmp_path / "processor_config.json") == expected
    transformers.CLIPImageProcessor().save_pretrained(tmp_path)
    assert pipelines.from_pretrained(tmp_path) == expected
    assert transformers.CLIPImageProcessor.from_pretrained(tmp_path).crop_size["width"] == 56
    (tmp_path / "processor_config.json").write_text(json.dumps({"processor_class": "CLIP"}))
    assert pipelines.from_pretrained(tmp_path)(photos()[0]).shape == (3, 224, 224)


@given(st.lists(st.tuples(st.integers(50, 4000), st.integers(50, 4000)), min_size=1, max_size=20))
@example([(800, 800), (1333, 750), (1334, 750), (750, 1335), (640, 427), (500, 281), (800, 1333)])
def test_detrs_sizes(sizes):
    from transformers.image_transforms import get_size_with_aspect_ratio

    expected = [get_size_with_aspect_ratio(size, 800, 1333) for size in sizes]
    plan = T.DetrResize().plan_batch(sizes, np.uint8)
    assert [plan.record(i).output_shape for i in range(len(sizes))] == expected
    assert T.DetrResize().draw_ahead(sizes[0], np.uint8).output_shape == expected[0]


def test_labels_follow_as_in_the_processors():
    photo = photos()[1]
    image = np.asarray(photo)
    segformer, mask = transformers.SegformerImageProcessor(), image[..., 1] // 32
    expected = segformer(photo, Image.fromarray(mask), return_tensors="pt")["labels"][0].numpy()
    moved = pipelines.from_pretrained(segformer)(T.Sample(image, mask)).mask
    assert np.mean(moved == expected) > 0.999
    detr, box = transformers.DetrImageProcessor(do_convert_annotations=False), [10, 20, 100, 50]
    objects = {"image_id": 0, "annotations": [{"bbox": box, "category_id": 1, "area": 1}]}
    expected = detr(photo, annotations=objects, return_tensors="pt")["labels"][0]["boxes"]
    moved = pipelines.from_pretrained(detr)(T.Sample(image, boxes=[[10, 20, 110, 70]])).boxes
    assert np.allclose(moved, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["resnet10t", "test_vit", "test_convnext"])
@pytest.mark.parametrize("test_size", [False, True])
def test_a_timm_model(name, test_size):
    timm = pytest.importorskip("timm")
    model = timm.create_model(name)
    settings = timm.data.resolve_model_data_config(model, use_test_size=test_size)
    pipe = pipelines.from_pretrained(model, test_size=test_size)
    for photo in photos():
        expected = timm.data.create_transform(**settings)(photo)
        assert_within_a_level(pipe(photo), expected, settings["std"])


def test_hugging_faces_processor_for_a_timm_model():
    model = pytest.importorskip("timm").create_model("resnet10t")
    processor = transformers.TimmWrapperImageProcessor(pretrained_cfg=model.pretrained_cfg)
    assert pipelines.from_pretrained(processor) == pipelines.from_pretrained(model)


def test_a_subclass_may_do_anything_so_it_is_refused():
    class MyImageProcessor(transformers.ViTImageProcessor):
        pass

    with pytest.raises(pipelines.ConfigError, match="MyImageProcessor"):
        pipelines.from_pretrained(MyImageProcessor())
