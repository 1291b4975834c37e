import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gluonaug import pipelines
from gluonaug.pipelines import ConfigError

SAMPLES = Path(__file__).parents[2] / "samples/images"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
NORMALISED = {"image_mean": MEAN, "image_std": STD}
BILINEAR, BICUBIC = Image.Resampling.BILINEAR, Image.Resampling.BICUBIC

TIMM = {
    "architecture": "resnet18",
    "pretrained_cfg": {
        "input_size": [3, 224, 224],
        "test_input_size": [3, 288, 288],
        "crop_pct": 0.95,
        "test_crop_pct": 1.0,
        "mean": MEAN,
        "std": STD,
    },
}
RESNET = {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 224, **NORMALISED}
VIT = {"do_resize": True, "size": 224}
BIT = {"image_processor_type": "BitImageProcessorFast", "size": {"shortest_edge": 256}}


def photos():
    reef = Image.open(SAMPLES / "reef.jpg")
    # Between them, these leave margins that round up and margins that round down.
    yield from (reef.crop((0, 0, width, 360)) for width in (480, 478, 477, 475))
    yield from (Image.open(SAMPLES / "lighthouse.jpg"), reef.reduce(5), reef.convert("L"))


def reference(photo, size, method, crop, rounding):
    if isinstance(size, int):
        size = tuple(int(size * side / min(photo.size)) for side in photo.size)
    photo = photo.convert("RGB").resize(size, method)
    x, y = (rounding((side - cut) / 2) for side, cut in zip(size, crop, strict=True))
    return np.asarray(photo.crop((x, y, x + crop[0], y + crop[1])))


@pytest.mark.parametrize(
    ("settings", "test_size", "geometry", "mean", "std"),
    [
        (TIMM, False, (235, BICUBIC, (224, 224), round), MEAN, STD),
        (TIMM, True, (288, BICUBIC, (288, 288), round), MEAN, STD),
        (
            {"input_size": [3, 60, 90], "crop_mode": "squash", "interpolation": "bilinear"},
            False,
            ((102, 68), BILINEAR, (90, 60), round),
            MEAN,
            STD,
        ),
        (RESNET, False, (256, BICUBIC, (224, 224), int), MEAN, STD),
        (RESNET | {"size": 384}, False, ((384, 384), BICUBIC, (384, 384), int), MEAN, STD),
        (BIT | NORMALISED, False, (256, BICUBIC, (224, 224), int), MEAN, STD),
        (VIT, False, ((224, 224), BILINEAR, (224, 224), int), 0.5, 0.5),
        ({"size": [60, 90], "do_normalize": False}, False, ((90, 60), 2, (90, 60), int), 0, 1),
        (
            {"size": {"height": 60, "width": 90}, "do_rescale": False, "image_mean": 127.5},
            False,
            ((90, 60), BILINEAR, (90, 60), int),
            0.5,
            0.5 / 255,
        ),
    ],
)
def test_pixels_are_pillows(settings, test_size, geometry, mean, std):
    pipe = pipelines.from_pretrained(settings, test_size=test_size)
    assert pipelines.loads(pipelines.dump(pipe)) == pipe
    for photo in photos():
        result = pipe(np.asarray(photo))
        levels = (result.transpose(1, 2, 0) * std + mean) * 255
        assert result.dtype == np.float32
        assert np.mean(np.abs(levels - reference(photo, *geometry)) <= 1.001) >= 0.99


def test_a_file_a_folder_and_a_dict_agree(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(TIMM), "utf-8-sig")
    expected = pipelines.from_pretrained(TIMM)
    assert pipelines.from_pretrained(tmp_path) == expected
    assert pipelines.from_pretrained(str(tmp_path / "config.json")) == expected


def test_an_unnamed_processor_follows_the_model_beside_it(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"size": 224, **NORMALISED}))
    (tmp_path / "config.json").write_text('{"model_type": "resnet"}')
    assert pipelines.from_pretrained(tmp_path) == pipelines.from_pretrained(RESNET)
    (tmp_path / "config.json").write_text('{"model_type": "yolos"}')
    with pytest.raises(ConfigError, match="cannot reproduce the processor 'yolos'"):
        pipelines.from_pretrained(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_processor_type": "YolosImageProcessor"}, "processor 'YolosImageProcessor'"),
        ({"image_processor_type": "DetrImageProcessor", "size": {"width": 9}}, "size="),
        (np.zeros(3), "ndarray states no preprocessing"),
        (VIT | {"do_pad": True}, "do_pad=True"),
        (VIT | {"do_flip_channel_order": True}, "do_flip_channel_order=True"),
        (VIT | {"resample": 0}, "resample=0"),
        (VIT | {"size": -3}, "size=-3"),
        (VIT | {"image_std": 0}, "divide by zero"),
        (VIT | {"crop_size": 200}, "not named"),
        (BIT | {"size": {"shortest_edge": 800, "longest_edge": 1333}}, "longest_edge"),
        (BIT | {"crop_size": 300}, "pads the image"),
        (RESNET | {"size": {"height": 9, "width": 9}}, "shortest_edge"),
        ({"model_type": "vit", "image_size": 224}, "preprocessor_config.json"),
        ({}, "holds no preprocessing"),
        ({"input_size": [3, 9, 9], "crop_mode": "border"}, "crop_mode='border'"),
        ({"input_size": [3, 9, 9], "crop_pct": 1.15}, "crop_pct=1.15"),
        ({"input_size": [3, 9, 9], "interpolation": "random"}, "interpolation='random'"),
        ({"input_size": [3, 9, 20]}, "20×9"),
        ({"input_size": [1, 9, 9]}, "1 channels"),
        ({"pretrained_cfg": "a1"}, "should hold settings"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        pipelines.from_pretrained(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [("{\n,", r"json:2: this is not JSON"), ("[]", "JSON object"), ("[" * 10**6, "too deeply")],
    ids=["broken", "list", "deep"],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(ConfigError, match=message):
        pipelines.from_pretrained(tmp_path)


def test_a_models_name_downloads_nothing():
    with pytest.raises(ConfigError, match="Nothing is downloaded"):
        pipelines.from_pretrained("microsoft/resnet-50")
