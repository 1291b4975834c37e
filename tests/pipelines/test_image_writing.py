import os

import cv2
import numpy as np
import pytest
from image_files import exif, largest_error, noise, opened, rgb_profile, saved, smooth
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from gluonaug.pipelines import ImageError, read_image, write_image
from gluonaug.pipelines.images import FORMATS, encode_image, encode_mask, open_image

WITH_METADATA = ["jpeg", "png", "webp", "tiff", "avif", "heic"]
EXIF, GPS = 0x8769, 0x8825


@pytest.fixture(autouse=True)
def heic(request):
    if "heic" in request.node.name:
        pytest.importorskip("pillow_heif").register_heif_opener()


def converted(data, format, **options):
    source = open_image(data, keep_profile=True)
    options |= {"metadata": source.metadata, "alpha": source.alpha}
    return encode_image(source.decode(), format, **options)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_format_takes_every_layout(format, channels, dtype):
    image = smooth()[..., : 3 if channels > 2 else 1]
    if channels % 2 == 0:
        image = np.dstack([image, np.full((48, 64), 255, np.uint8)])
        image[:16, :, -1] = 0
    expected = np.asarray(Image.fromarray(image.squeeze()).convert("RGBA")).copy()
    if format != "npy":
        expected[expected[..., 3] == 0] = 255
    source = open_image(encode_image(image * dtype(np.iinfo(dtype).max // 255), format))
    assert source.format == format
    assert source.alpha == (channels % 2 == 0 and format not in ("jpeg", "ppm", "npy"))
    result = source.decode("keep" if format == "npy" else "rgb")
    result = result / (np.iinfo(result.dtype).max / 255)
    tolerance = {"jpeg": 8, "avif": 8, "heic": 8, "gif": 40}.get(format, 0)
    assert largest_error(result, image if format == "npy" else expected[..., :3]) <= tolerance


@pytest.mark.parametrize("format", ["png", "tiff", "ppm"])
def test_16_bits_stay_for_other_readers_too(format):
    image = noise(300, 200, dtype=np.uint16)[::-1]
    data = np.frombuffer(encode_image(image, format), np.uint8)
    assert_array_equal(cv2.imdecode(data, cv2.IMREAD_UNCHANGED)[..., ::-1], image, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("format", ["tiff", "npy"])
def test_tiff_and_npy_hold_any_array(format, dtype):
    image = noise(channels=5, dtype=dtype)
    assert_array_equal(read_image(encode_image(image, format)), image, strict=True)


def test_gif_is_exact_up_to_256_colours():
    image = noise(16, 16)
    assert_array_equal(read_image(encode_image(image, "gif")), image)


def test_webp_is_lossless_unless_asked_or_already_lossy():
    png, jpeg = saved(smooth(), "PNG"), saved(smooth(), "JPEG")
    files = converted(png, "webp"), converted(png, "webp", quality=80), converted(jpeg, "webp")
    assert [b"VP8L" in data for data in files] == [True, False, False]


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0, 32896, 65535], "u2", [0, 128, 255]),
        ([0, 100, 200], "u2", [0, 0, 1]),
        ([0, 0.5, 1, np.nan], "f4", [0, 128, 255, 0]),
        ([-3, 15, 33, np.inf], "f4", [0, 128, 255, 255]),
        ([-1000, 0, 3000], "i2", [0, 64, 255]),
        ([0, 7, 255], "i8", [0, 7, 255]),
        ([False, True], "?", [0, 255]),
    ],
)
def test_depth_is_scaled_not_clipped(values, dtype, expected):
    data = encode_image(np.array([values], dtype), "bmp")
    assert np.asarray(opened(data)).tolist() == [expected]


@pytest.mark.parametrize(
    ("background", "expected"),
    [(None, [255, 255, 255]), ("navy", [0, 0, 128]), (40, [40] * 3), ([1, 2, 3], [1, 2, 3])],
)
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_laid_over_the_background(background, expected, channels):
    data = encode_image(np.zeros((1, 1, channels), np.uint8), "ppm", background=background)
    assert read_image(data, "rgb").tolist() == [[expected]]


def test_a_fourth_channel_that_is_not_alpha_is_never_flattened():
    image = noise(channels=4)
    source = open_image(encode_image(image, "tiff", alpha=False))
    assert not source.alpha
    assert_array_equal(source.decode(), image)
    with pytest.raises(ImageError, match="use tiff or npy"):
        encode_image(image, "jpeg", alpha=False)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_converting_twice_stays_upright(orientation):
    data = saved(smooth(), "JPEG", exif=exif(orientation), quality=95)
    twice = opened(converted(converted(data, "jpeg"), "jpeg"))
    assert 274 not in twice.getexif()
    expected = ImageOps.exif_transpose(opened(data))
    assert largest_error(np.asarray(twice), np.asarray(expected)) <= 8


@pytest.mark.parametrize("format", FORMATS)
def test_a_profile_travels_or_is_applied(format):
    data = saved(np.full((16, 16, 3), (40, 180, 90), np.uint8), "PNG", icc_profile=rgb_profile())
    output = converted(data, format)
    if format in WITH_METADATA:
        assert opened(output).info["icc_profile"] == rgb_profile()
    assert largest_error(read_image(output), read_image(data)) <= 4


def test_a_profile_never_mismatches_the_pixels():
    source = open_image(saved(smooth(), "JPEG", icc_profile=rgb_profile()), keep_profile=True)
    grey = encode_image(source.decode("gray"), "jpeg", metadata=source.metadata)
    assert "icc_profile" not in opened(grey).info


def test_a_profile_longer_than_a_jpeg_segment():
    profile = rgb_profile() + bytes(range(256)) * 600
    output = converted(saved(smooth(), "JPEG", icc_profile=profile), "jpeg")
    assert opened(output).info["icc_profile"] == profile


@pytest.mark.parametrize("format", WITH_METADATA)
@pytest.mark.parametrize("keep_location", [False, True])
def test_date_and_copyright_stay_and_location_goes(format, keep_location):
    block = Image.Exif()
    block[33432] = "© Example".encode()
    block[EXIF] = {36867: "2020:02:03 04:05:06", 37500: b"maker note: Secret Street"}
    block[GPS] = {1: "N", 2: (48.0, 51.0, 30.0)}
    data = saved(
        smooth(), "JPEG", exif=block, xmp=b"<photoshop:City>Secret Street</photoshop:City>"
    )
    for _ in range(2):
        data = converted(data, format, keep_location=keep_location)
        tags = opened(data).getexif()
        assert tags[33432].encode("latin-1").decode() == "© Example"
        assert tags.get_ifd(EXIF) == {36867: "2020:02:03 04:05:06"}
        assert tags.get_ifd(GPS) == ({1: "N", 2: (48, 51, 30)} if keep_location else {})
        assert b"Secret" not in data


def test_copyright_outside_exif_is_kept():
    text = PngImagePlugin.PngInfo()
    text.add_text("Copyright", "A & B", zip=True)
    xmp = b'<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">A &amp; B</rdf:li></rdf:Alt>'
    iptc = b"\xff\xed\0\x1aPhotoshop 3.0\0\x1c\x02\x74\0\5A & B"
    plain = saved(smooth(), "JPEG")
    files = saved(smooth(), "PNG", pnginfo=text), saved(smooth(), "WEBP", xmp=xmp)
    for data in (*files, plain[:2] + iptc + plain[2:]):
        assert opened(converted(data, "jpeg")).getexif()[33432] == "A & B"


def test_a_mask_keeps_its_indices_and_palette():
    mask, palette = np.array([[0, 1, 255]], np.uint8), bytes([0, 0, 0, 200, 0, 0])
    picture = opened(encode_mask(mask, palette=palette))
    assert (picture.mode, picture.getpalette()[:6]) == ("P", list(palette))
    assert_array_equal(picture, mask)
    assert read_image(encode_mask(np.array([[3, 60000]])), "mask").tolist() == [[[3], [60000]]]
    for values, format in ([[70000]], "png"), ([[1]], "jpeg"):
        with pytest.raises(ImageError, match="tiff"):
            encode_mask(np.array(values), format)


@pytest.mark.parametrize(
    ("name", "image", "options", "message"),
    [
        ("a.jepg", smooth(), {}, "Did you mean 'jpeg'"),
        ("a.png", smooth().transpose(2, 0, 1), {}, "CHW"),
        ("a.png", smooth()[None], {}, "not an HW or HWC image"),
        ("a.jpg", smooth(), {"quality": 0}, "1 to 100"),
        ("a.jpg", smooth(), {"background": (300, 0, 0)}, "no colour"),
        ("a.webp", np.zeros((1, 20000), np.uint8), {}, "16383"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(tmp_path, name, image, options, message):
    with pytest.raises(ImageError, match=f"{name}: .*{message}"):
        write_image(tmp_path / name, image, **options)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "new/a.PNG"
    write_image(path, noise())

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError, match="No space"):
        write_image(path, smooth())
    assert list(path.parent.iterdir()) == [path]
    assert_array_equal(read_image(path), noise())
