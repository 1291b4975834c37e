import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_files import exif, largest_error, noise, opened, png, rgb_profile, saved, smooth, tiff
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps

from gluonaug.pipelines import ImageError, read_image
from gluonaug.pipelines.images import FORMATS, encode_image, open_image

LOSSLESS = {"PNG": {}, "TIFF": {}, "WEBP": {"lossless": True}, "BMP": {}, "PPM": {}}


@pytest.fixture(params=FORMATS)
def format(request):
    if request.param == "heic":
        pytest.importorskip("pillow_heif")
    return request.param


@pytest.mark.parametrize("kind", LOSSLESS)
def test_content_decides_the_format(tmp_path, kind):
    (tmp_path / "a.jpg").write_bytes(saved(noise(), kind, **LOSSLESS[kind]))
    image = read_image(tmp_path / "a.jpg")
    assert_array_equal(image, noise())
    assert image.flags.writeable and image.flags.c_contiguous


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_orientation_is_applied_once(kind, orientation, mode):
    picture = Image.fromarray(smooth()).convert(mode if kind != "JPEG" or mode != "P" else "L")
    data = saved(picture, kind, exif=exif(orientation))
    expected = np.asarray(ImageOps.exif_transpose(opened(data)).convert("RGB"))
    assert expected.shape[:2] == ((64, 48) if 5 <= orientation <= 8 else (48, 64))
    assert open_image(data).shape("rgb") == expected.shape
    assert_array_equal(read_image(data, "rgb"), expected)


def test_damaged_exif_leaves_the_picture_readable():
    for block in (b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\1"):
        source = open_image(saved(smooth(), "JPEG", exif=block))
        assert read_image(encode_image(source.decode(), "png", metadata=source.metadata)).size


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 3, 7])
@pytest.mark.parametrize("layout", [{}, {"planar": True}, {"tile": 16, "order": ">"}])
def test_tiff_samples_keep_their_values(dtype, channels, layout):
    image = noise(channels=channels, dtype=dtype)
    assert_array_equal(read_image(tiff(image, **layout)), image, strict=True)


@pytest.mark.parametrize(("dtype", "predictor"), [("u1", 2), ("u2", 2), ("f4", 3), ("f4", 1)])
def test_lzw_tiff_with_a_predictor(dtype, predictor):
    image = noise(dtype=dtype)
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 5, cv2.IMWRITE_TIFF_PREDICTOR, predictor]
    data = cv2.imencode(".tif", image[..., ::-1], options)[1].tobytes()
    assert_array_equal(read_image(data), image, strict=True)


def test_tiff_says_whether_a_fourth_channel_is_alpha():
    image = np.array([[[50, 100, 0, 128]]], np.uint8)
    infrared = open_image(tiff(image, extra={338: [0]}))
    assert not infrared.alpha and infrared.decode("rgb").tolist() == [[[50, 100, 0]]]
    assert read_image(tiff(image, extra={338: [1]})).tolist() == [[[100, 199, 0, 128]]]


def test_a_raw_files_thumbnail_is_not_taken_for_the_picture():
    with pytest.raises(ImageError, match="only a thumbnail"):
        read_image(tiff(noise(), extra={254: [1]}))


@pytest.mark.parametrize(("channels", "colour_type"), [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_16_bit_png(channels, colour_type):
    image = noise(channels=channels, dtype=np.uint16)
    data = png(53, [row.astype(">u2").tobytes() for row in image], 16, colour_type)
    assert_array_equal(read_image(data), image, strict=True)


def test_a_transparent_colour_becomes_alpha_but_not_in_a_mask():
    shallow = png(2, [b"\x3f"], 4, 0, tRNS=b"\0\3")
    assert read_image(shallow).tolist() == [[[51, 0], [255, 255]]]
    deep = png(2, [b"\1\2\1\3"], 16, 0, tRNS=b"\1\2")
    assert read_image(deep).tolist() == [[[258, 0], [259, 65535]]]
    assert read_image(deep, "mask").tolist() == [[[258], [259]]]


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_a_palette_gives_colours_or_indices(kind):
    picture = Image.fromarray(np.array([[0, 2, 1]], np.uint8))
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    source = open_image(saved(picture, kind))
    assert source.decode().tolist() == [[[0, 0, 0], [0, 0, 255], [255, 0, 0]]]
    assert source.decode("mask").tolist() == [[[0], [2], [1]]]
    assert source.palette[:9] == bytes([0, 0, 0, 255, 0, 0, 0, 0, 255])


def test_modes():
    data = saved(np.array([[[255, 0, 0, 255], [9, 9, 9, 0], [0, 0, 0, 51]]], np.uint8), "PNG")
    assert read_image(data, "rgb").tolist() == [[[255, 0, 0], [255] * 3, [204] * 3]]
    assert read_image(data, "gray").tolist() == [[[76], [255], [204]]]
    assert read_image(saved(np.full((1, 1), 7, np.uint8), "PNG"), "rgb").tolist() == [[[7] * 3]]
    with pytest.raises(ImageError, match="keep, rgb, gray, mask"):
        read_image(data, "bgr")


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_becomes_rgb(kind):
    data = saved(Image.new("CMYK", (16, 16), (255, 0, 51, 51)), kind)
    assert largest_error(read_image(data), np.full((16, 16, 3), (0, 204, 163))) <= 1


def parametric(kind, *values):
    numbers = (round(value * 65536) for value in values)
    return struct.pack(f">4s4xH2x{len(values)}i", b"para", kind, *numbers)


@pytest.mark.parametrize(
    "curve",
    [
        b"curv\0\0\0\0\0\0\0\1\2\x33\0\0",
        b"curv\0\0\0\0\0\0\1\0" + (np.linspace(0, 1, 256) ** 1.8 * 65535).astype(">u2").tobytes(),
        parametric(0, 1.8),
        parametric(3, 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
    ],
    ids=["gamma", "table", "power", "two-part"],
)
def test_an_rgb_profile_is_converted_as_littlecms_does(curve):
    image, profile = smooth(), rgb_profile(curve)
    srgb = ImageCms.createProfile("sRGB")
    expected = ImageCms.profileToProfile(Image.fromarray(image), io.BytesIO(profile), srgb)
    expected = np.asarray(expected)
    assert largest_error(image, expected) > 20
    data = saved(image, "PNG", icc_profile=profile)
    assert largest_error(read_image(data), expected) <= 2
    assert not open_image(data).metadata.profile
    kept = open_image(data, keep_profile=True)
    assert_array_equal(kept.decode(), image)
    deep = encode_image(image * np.uint16(257), "png", metadata=kept.metadata)
    assert largest_error(read_image(deep) / 257, expected) <= 2


def test_srgb_and_unusable_profiles_change_nothing():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (srgb, rgb_profile()[:150], b"junk"):
        assert_array_equal(read_image(saved(noise(), "PNG", icc_profile=profile)), noise())


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF"])
def test_every_frame_can_be_read(kind):
    first, *rest = (Image.new("RGB", (16, 8), (shade, 9, 9)) for shade in (0, 120, 240))
    source = open_image(saved(first, kind, save_all=True, append_images=rest))
    assert source.frames == 3
    for frame in (2, 0, 1):
        assert abs(int(source.decode("rgb", frame=frame)[0, 0, 0]) - 120 * frame) <= 3
    with pytest.raises(ImageError, match="no frame 3"):
        source.at(3)


def test_pages_may_differ():
    pages = [Image.new("L", (5, 3)), Image.new("1", (2, 9))]
    source = open_image(saved(noise(), "TIFF", save_all=True, append_images=pages))
    shapes = [source.at(page).decode().shape for page in range(3)]
    assert shapes == [(35, 53, 3), (3, 5, 1), (9, 2, 1)]


def test_npy_in_any_order_and_never_a_pickle():
    file = io.BytesIO()
    np.save(file, np.asfortranarray(noise(dtype=np.int16)[..., 0].astype(">i2")))
    assert_array_equal(read_image(file.getvalue()), noise(dtype=np.int16)[..., :1], strict=True)
    file = io.BytesIO()
    np.save(file, np.array([[{}]]))
    with pytest.raises(ImageError, match="object"):
        read_image(file.getvalue())


@pytest.mark.parametrize("share", [0.02, 0.3, 0.6, 0.97])
def test_a_truncated_file_is_an_error(format, share, capfd):
    data = encode_image(noise(64, 64), format)
    with pytest.raises(ImageError, match=r"^cut\.img: "):
        open_image(data[: int(len(data) * share)], "cut.img").decode()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["jpeg", "png", "tiff", "gif", "bmp", "webp"])
@given(position=st.integers(0, 10**4), byte=st.integers(0, 255))
def test_any_damage_gives_a_picture_or_an_image_error(kind, position, byte):
    data = bytearray(encode_image(noise(9, 9), kind))
    data[position % len(data)] = byte
    try:
        source = open_image(bytes(data))
        if np.prod(source.shape()) < 10**6:
            assert source.decode().shape == source.shape()
    except ImageError:
        pass


def test_empty_missing_and_foreign_files_are_named(tmp_path):
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    for name, problem in ("empty.png", "empty"), ("page.jpg", "not an image"), ("no", "No such"):
        with pytest.raises(ImageError, match=f"{name}: .*{problem}"):
            read_image(tmp_path / name)


@pytest.mark.filterwarnings("error")
def test_the_pixel_limit_is_checked_on_the_header():
    assert open_image(png(20000, [b""], 8, 0, height=20000)).shape() == (20000, 20000, 1)
    with pytest.raises(ImageError, match="40000×40000 pixels are over the limit"):
        open_image(png(40000, [b""], 8, 0, height=40000))


@pytest.mark.parametrize("mode", ["1", "L", "RGBA", "I;16", "F"])
@pytest.mark.parametrize("bit_order", [1, 2])
def test_lzw_in_several_strips(mode, bit_order):
    picture = Image.fromarray(noise()[..., 0]).convert(mode)
    data = saved(picture, "TIFF", compression="tiff_lzw", strip_size=90, tiffinfo={266: bit_order})
    assert_array_equal(read_image(data, "mask").squeeze(), picture)


def test_damaged_lzw_is_an_error_and_no_crash(capfd):
    data = bytearray(saved(noise(), "TIFF", compression="tiff_lzw"))
    for byte in range(0x42, 0x80):  # the first code is then one that is not yet in the table
        data[9] = byte
        with pytest.raises(ImageError, match="cannot be read as TIFF"):
            read_image(bytes(data))
    assert capfd.readouterr() == ("", "")
