from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_files import exif, noise, opened, rgb_profile, saved, smooth
from numpy.testing import assert_array_equal
from PIL import Image

from gluonaug.pipelines import ImageError, read_image
from gluonaug.pipelines.images import open_image

KINDS = {
    "444": {"subsampling": 0},
    "422": {"subsampling": 1},
    "420": {"subsampling": 2},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_blocks": 3},
    "restart rows": {"restart_marker_rows": 1},
    "rgb": {"keep_rgb": True},
    "profile": {"icc_profile": rgb_profile()},
    "grey": {},
    "cmyk": {},
}


@cache
def photo(kind="420", orientation=1):
    picture = Image.fromarray(noise(141, 133)).convert({"grey": "L", "cmyk": "CMYK"}.get(kind))
    return saved(picture, "JPEG", exif=exif(orientation), **KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_are_pillows(kind):
    image = open_image(photo(kind), keep_profile=True).decode("rgb")
    assert_array_equal(image, opened(photo(kind)).convert("RGB"))


@pytest.mark.parametrize("kind", KINDS)
@given(
    orientation=st.integers(1, 8),
    corners=st.lists(st.integers(0, 132), min_size=4, max_size=4),
    reduction=st.sampled_from([1, 1, 2, 4, 8]),
)
def test_a_window_has_the_pixels_of_a_full_decode(kind, orientation, corners, reduction):
    source = open_image(photo(kind, orientation if reduction == 1 else 1))
    (left, right), (top, bottom) = sorted(corners[:2]), sorted(corners[2:])
    part = source.decode("rgb", (left, top, right + 1 - left, bottom + 1 - top), reduction)
    full = source.decode("rgb", reduction=reduction)
    rows = slice(top // reduction, bottom // reduction + 1)
    columns = slice(left // reduction, right // reduction + 1)
    assert part.shape == full.shape
    assert_array_equal(part[rows, columns], full[rows, columns])


@pytest.mark.parametrize("kind", ["420", "restarts", "restart rows"])
def test_damage_is_an_error_whatever_the_window(kind, capfd):
    data = photo(kind)
    hollow = data[: len(data) // 2] + b"\xff\xd9"
    for window in (None, (0, 0, 99, 20), (0, 90, 9, 9)):
        with pytest.raises(ImageError, match="premature end"):
            open_image(hollow).decode(window=window)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", KINDS)
def test_truncation_is_an_error_whatever_the_window(kind):
    with pytest.raises(ImageError, match="truncated"):
        open_image(photo(kind)[:-50]).decode(window=(0, 0, 1, 1))


def test_a_thumbnails_end_marker_does_not_hide_truncation():
    data = saved(noise(), "JPEG", exif=exif(1) + photo())
    with pytest.raises(ImageError, match="truncated"):
        open_image(data[:-50])


def test_a_hole_in_the_data_is_an_error():
    data = photo()
    with pytest.raises(ImageError, match="Corrupt"):
        read_image(data[:3000] + bytes(3000) + data[6000:])


def test_a_picture_that_ends_long_before_its_data_is_an_error():
    data = photo()
    with pytest.raises(ImageError, match="extraneous bytes"):
        read_image(data[:-2] + bytes(range(200)) * 20 + data[-2:])


def test_harmless_quirks_are_not_damage(capfd):
    data = photo()
    quirks = [
        data[:-2] + bytes(12) + data[-2:],
        data[:-2] + bytes(9000) + data[-2:],
        data[:-2] + bytes(range(200)) * 2 + data[-2:],
        data.replace(b"\xff\xdb", b"\0\0\0\xff\xff\xdb", 1),
        data.replace(b"JFIF\0\1", b"JFIF\0\2"),
        data.replace(b"\x03\x11\0\x3f\0", b"\x03\x11\0\0\0"),
        data + b"a motion photo's video \xff\xd9 and more",
    ]
    for quirk in quirks:
        assert quirk != data
        assert_array_equal(read_image(quirk), read_image(data))
    assert capfd.readouterr() == ("", "")


def test_unusual_subsampling():
    # 75 blocks that share their tables, declared anew as 15 groups of five.
    data = saved(smooth(40, 40), "JPEG", keep_rgb=True)
    odd = data.replace(b"\0(\0(\3R\x11\0G\x11\0B\x11", b"\0\x30\0\x50\3R\x21\0G\x11\0B\x12")
    assert read_image(odd).shape == (48, 80, 3)
    assert_array_equal(read_image(odd), opened(odd))


@pytest.mark.parametrize("size", [(2000, 2400), (1203, 1601), (480, 640)])
def test_a_reduced_decode_stays_within_45_db(size):
    grain = cv2.GaussianBlur(noise(*size), (0, 0), 1).astype(int) - 128
    source = open_image(saved((smooth(*size) + grain).clip(0, 255).astype(np.uint8), "JPEG"))
    height, width = size
    full, used = Image.fromarray(source.decode()), set()
    for shrink in (1.5, 3.9, 7, 10, 16, 24, 40):
        used.add(reduction := source.reduction_for(shrink))
        target = round(width / shrink), round(height / shrink)
        box = 0, 0, width / reduction, height / reduction
        small = Image.fromarray(source.decode(reduction=reduction)).resize(target, 2, box)
        assert cv2.PSNR(np.asarray(small), np.asarray(full.resize(target, 2))) >= 45
    assert used == {1, 2, 4, 8}


def test_no_reduction_that_would_shift_the_picture():
    def reduction(height, orientation):
        data = saved(smooth(height, 1024), "JPEG", exif=exif(orientation))
        return open_image(data).reduction_for(50)

    assert [reduction(1026, 1), reduction(1026, 6), reduction(1025, 3)] == [8, 2, 1]
    assert open_image(saved(smooth(512, 512), "PNG")).reduction_for(50) == 1


TRAILERS = [
    b"",
    b"\0\0SEFH" + bytes(range(256)) + b"SEFT",
    b"maker",
    b"\xff\xd8" + photo("444")[2:],
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("trailer", TRAILERS, ids=["nothing", "markers", "text", "a preview"])
def test_a_whole_picture_needs_no_end_marker(kind, trailer, capfd):
    assert_array_equal(read_image(photo(kind)[:-2] + trailer), read_image(photo(kind)))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["420", "progressive", "restarts"])
@given(missing=st.integers(4, 6000), is_padded=st.booleans())
def test_a_picture_that_lacks_data_is_not_taken_for_one_without_a_marker(kind, missing, is_padded):
    with pytest.raises(ImageError, match="truncated"):
        read_image(photo(kind)[:-missing] + bytes(missing * is_padded * (missing > 64)))


def test_a_progressive_picture_that_ends_between_scans_is_truncated():
    data = photo("progressive")
    for marker in (b"\xff\xda", b"\xff\xc4"):
        with pytest.raises(ImageError, match="truncated"):
            read_image(data[: data.rindex(marker)])
