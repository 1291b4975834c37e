"""An image that no step changes is not compressed again, and leaks nothing."""

import io

import numpy as np
import pytest
from labelled import make, photo, saved
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

from gluonaug import transforms as T
from gluonaug.pipelines import convert, run

FORMATS = {"jpg": "JPEG", "png": "PNG", "webp": "WEBP", "tif": "TIFF", "bmp": "BMP", "gif": "GIF"}


def exif(located=False, orientation=1):
    tags = Image.Exif()
    tags.update({315: "An artist", 274: orientation})
    if located:
        tags[0x8825] = {1: "N", 2: (48.0, 8.0, 0.0), 18: "SECRET"}
    return tags.tobytes()


def converted(tmp_path, name, data, **options):
    assert convert(make(tmp_path / "in", {name: data}), tmp_path / "out", **options).ok
    return (tmp_path / "out" / name).read_bytes()


@pytest.mark.parametrize("ending", FORMATS)
def test_a_clean_file_is_copied(tmp_path, ending):
    data = saved(photo(), FORMATS[ending], exif=exif())
    assert converted(tmp_path, f"a.{ending}", data) == data
    run(T.Compose([T.RandomFlipLeftRight(0)]), tmp_path / "in", tmp_path / "run")
    assert (tmp_path / "run" / f"a.{ending}").read_bytes() == data


@pytest.mark.parametrize("options", [{"quality": 50}, {"format": "jpeg"}, {"max_size": 999}])
def test_a_file_is_written_again_if_anything_is_asked_of_it(tmp_path, options):
    data = saved(photo(), "JPEG")
    assert converted(tmp_path, "a.jpg", data, **options) != data


def with_text():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", "SECRET")
    return info


@pytest.mark.parametrize(
    ("ending", "options", "trailer"),
    [
        *((ending, {"exif": exif(True)}, b"") for ending in ("jpg", "png", "webp", "tif")),
        *((ending, {"xmp": b"<x>SECRET</x>"}, b"") for ending in ("jpg", "webp")),
        *((ending, {"comment": "SECRET"}, b"") for ending in ("jpg", "gif")),
        ("jpg", {"progressive": True}, b"SECRET\xff\xd9"),
        ("jpg", {}, saved(photo("other"), "JPEG", comment="SECRET")),
        ("png", {"pnginfo": with_text()}, b""),
        ("png", {}, b"SECRET"),
        ("tif", {"description": "SECRET"}, b""),
    ],
    ids=range(13),
)
def test_other_metadata_goes_and_the_pixels_stay_exact(tmp_path, ending, options, trailer):
    data = saved(photo(), FORMATS[ending], **{"exif": exif()} | options) + trailer
    result = converted(tmp_path, f"a.{ending}", data)
    assert b"SECRET" in data and b"SECRET" not in result
    before, after = (Image.open(io.BytesIO(each)) for each in (data, result))
    assert_array_equal(after.convert("RGB"), before.convert("RGB"))
    assert after.getexif().get(315) == before.getexif().get(315)


def test_a_location_stays_on_request(tmp_path):
    data = saved(photo(), "JPEG", exif=exif(True))
    assert converted(tmp_path, "a.jpg", data, keep_location=True) == data


def test_a_turned_file_is_made_upright(tmp_path):
    result = converted(tmp_path, "a.png", saved(photo(), "PNG", exif=exif(orientation=6)))
    assert_array_equal(Image.open(io.BytesIO(result)), np.rot90(photo(), -1))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_file_is_not_copied(tmp_path):
    data = saved(photo(), "JPEG")
    assert not convert(
        make(tmp_path / "in", {"a.jpg": data[:800] + data[-2:]}), tmp_path / "out"
    ).ok
