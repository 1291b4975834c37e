"""However a file declares its colours, they look the same afterwards, or it is refused."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from image_files import largest_error, noise, opened, png, rgb_profile, saved
from labelled import make
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, convert, read_image, run
from gluonaug.pipelines.images import open_image

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RED = np.full((16, 16, 3), (200, 80, 60), np.uint8)
P3_RED = (216, 69, 50)  # in sRGB
ADOBE_RED = ImageCms.profileToProfile(
    Image.fromarray(RED), io.BytesIO(rgb_profile()), ImageCms.createProfile("sRGB")
).getpixel((0, 0))
P3 = (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)


def with_code_points(format, image, primaries, transfer):
    if format == "png":
        rows = [row.astype(image.dtype.newbyteorder(">")).tobytes() for row in image]
        return png(16, rows, 8 * image.itemsize, 2, cICP=bytes([primaries, transfer, 0, 1]))
    if format == "avif":
        values, bits = (image >> 6, 10) if image.dtype == np.uint16 else (image, 8)
        return imagecodecs.avif_encode(
            values, 100, bitspersample=bits, primaries=primaries, transfer=transfer
        )
    file, mode = io.BytesIO(), "RGB;16" if image.dtype == np.uint16 else "RGB"
    options = {"color_primaries": primaries, "transfer_characteristics": transfer}
    pytest.importorskip("pillow_heif").encode(
        mode, (16, 16), image.tobytes(), file, quality=95, **options
    )
    return file.getvalue()


def camera_in_adobe_rgb():
    block = Image.Exif()
    block[0x8769] = {40961: 65535, 40965: {1: "R03"}}
    return saved(RED, "JPEG", exif=block, quality=100)


def bmp_with_profile():
    body, profile = RED[..., ::-1].tobytes(), rgb_profile()
    header = struct.pack(
        "<IiiHHII32x4s48xIII4x",
        124,
        16,
        16,
        1,
        24,
        0,
        len(body),
        b"DEBM",
        4,
        124 + len(body),
        len(profile),
    )
    return struct.pack("<2sI4xI", b"BM", 138 + len(body + profile), 138) + header + body + profile


def gif_with_profile():
    data, profile = saved(RED, "GIF"), rgb_profile()
    blocks = b"".join(
        bytes([len(part := profile[at : at + 255])]) + part for at in range(0, len(profile), 255)
    )
    start = 13 + (6 << (data[10] & 7))
    return data[:start] + b"\x21\xff\x0bICCRGBG1012" + blocks + b"\0" + data[start:]


def tiff_with_primaries():
    file, numbers = io.BytesIO(), [n for value in P3 for n in (round(value * 10**4), 10**4)]
    tifffile.imwrite(file, RED, extratags=[(318, 5, 2, numbers[:4]), (319, 5, 6, numbers[4:])])
    return file.getvalue()


DECLARED = {
    "a.avif": (lambda: with_code_points("avif", RED, 12, 13), P3_RED),
    "a.heic": (lambda: with_code_points("heic", RED, 12, 13), P3_RED),
    "a.png": (lambda: with_code_points("png", RED, 12, 13), P3_RED),
    "linear.png": (lambda: with_code_points("png", RED, 1, 8), (229, 152, 133)),
    "chrm.png": (
        lambda: png(
            16, RED.reshape(16, -1), 8, 2, cHRM=struct.pack(">8I", *(round(v * 1e5) for v in P3))
        ),
        P3_RED,
    ),
    "a.tif": (tiff_with_primaries, P3_RED),
    "a.jpg": (camera_in_adobe_rgb, ADOBE_RED),
    "a.bmp": (bmp_with_profile, ADOBE_RED),
    "a.gif": (gif_with_profile, ADOBE_RED),
}


def as_shown(path):
    """What a viewer with LittleCMS shows."""
    picture = Image.open(path).convert("RGB")
    if profile := picture.info.get("icc_profile"):
        picture = ImageCms.profileToProfile(
            picture, io.BytesIO(profile), ImageCms.createProfile("sRGB")
        )
    return np.asarray(picture)


@pytest.mark.parametrize("name", DECLARED)
def test_declared_colours_look_the_same(tmp_path, name):
    data, colour = DECLARED[name]
    source, expected = make(tmp_path / "in", {name: data()}) / name, np.full((16, 16, 3), colour)
    assert largest_error(read_image(source), expected) <= 3
    for output in ("b.jpg", "b.png", "b.webp", "b.bmp", "b.tif"):
        options = {"metadata": "none", "lossless": output == "b.webp"}
        assert run(T.FlipLeftRight(), source, tmp_path / output, **options).ok
        assert largest_error(as_shown(tmp_path / output), expected) <= 4, output
    for level in ("safe", "none"):
        convert(source, tmp_path / level, metadata=level)
        assert largest_error(read_image(tmp_path / level / name), expected) <= 4


@pytest.mark.parametrize("format", ["avif", "heic", "png"])
@pytest.mark.parametrize(("transfer", "paper_white"), [(16, 0.5807), (18, 0.75)])
def test_hdr_keeps_its_tag_or_is_refused(tmp_path, format, transfer, paper_white):
    image = np.full((16, 16, 3), paper_white * 65535, np.uint16)
    source = make(tmp_path, {"a": with_code_points(format, image, 9, transfer)}) / "a"
    assert read_image(source).min() > 0.99 * 65535
    for output, tag in (
        ("b.avif", b"nclx\0\x09\0%c"),
        ("b.png", b"cICP\x09%c"),
        (f"c.{format}", b"\x09"),
    ):
        assert convert(source, tmp_path / output, max_size=8).ok
        data = (tmp_path / output).read_bytes()
        assert tag.replace(b"%c", bytes([transfer])) in data
        kept = open_image(data, keep_profile=True)
        assert kept.metadata.hdr == bytes([9, transfer])
        assert largest_error(kept.decode(), image[:8, :8]) < 200
    for output in ("b.jpg", "b.webp", "b.tif"):
        (failure,) = convert(source, tmp_path / output).failures
        assert "HDR" in failure.message and "png, avif or heic" in failure.message


def test_hdr_below_paper_white_keeps_its_brightness():
    half = np.full((16, 16, 3), 0.5081 * 65535, np.uint16)  # 100 nits of 203
    assert abs(read_image(with_code_points("png", half, 9, 16)) / 257 - 186).max() < 1.5


def test_unknown_code_points_are_refused():
    with pytest.raises(ImageError, match="primaries 10, transfer 17"):
        read_image(with_code_points("png", RED, 10, 17))


def test_a_grey_profile_that_cannot_travel_is_applied(tmp_path):
    profile = (
        rgb_profile(b"curv" + bytes(8)).replace(b"RGB XYZ", b"GRAYXYZ").replace(b"rTRC", b"kTRC")
    )
    source = make(tmp_path, {"a.png": saved(RED[..., 1], "PNG", icc_profile=profile)}) / "a.png"
    for output, value in (("b.webp", 152), ("b.bmp", 152), ("b.tif", 80)):
        convert(source, tmp_path / output)
        assert np.all(np.asarray(Image.open(tmp_path / output)) == value)


def test_a_pngs_gamma_travels_or_is_named(tmp_path):
    source = (
        make(tmp_path, {"a.png": png(16, RED.reshape(16, -1), 8, 2, gAMA=(10**5).to_bytes(4))})
        / "a.png"
    )
    convert(source, tmp_path / "b.png", max_size=8)
    assert Image.open(tmp_path / "b.png").info["gamma"] == 1
    assert "gamma" in "".join(convert(source, tmp_path / "b.jpg").notes)


@pytest.mark.parametrize("bits", [10, 12])
def test_a_deep_avif_stays_deep_with_its_metadata(tmp_path, bits):
    values = noise(dtype=np.uint16) >> 16 - bits
    source = make(tmp_path, {"a.avif": imagecodecs.avif_encode(values, 100, bitspersample=bits)})
    assert run(T.FlipLeftRight(), source / "a.avif", tmp_path / "b.avif", lossless=True).ok
    assert_array_equal(imagecodecs.avif_decode((tmp_path / "b.avif").read_bytes()), values[:, ::-1])
    block = Image.Exif()
    block[315] = "An artist"
    saved_as = saved(noise(channels=4), "PNG", exif=block, icc_profile=rgb_profile())
    convert(make(tmp_path, {"c.png": saved_as}) / "c.png", tmp_path / "c.avif", lossless=True)
    result = opened((tmp_path / "c.avif").read_bytes())
    assert (result.getexif()[315], result.info["icc_profile"]) == ("An artist", rgb_profile())
    assert_array_equal(result, noise(channels=4))


@pytest.mark.parametrize("bits", [10, 12])
def test_a_deep_heic_stays_deep(tmp_path, bits):
    pytest.importorskip("pillow_heif")
    values = noise(dtype=np.uint16) >> 16 - bits
    source = make(tmp_path, {"a.avif": imagecodecs.avif_encode(values, 100, bitspersample=bits)})
    assert convert(source / "a.avif", tmp_path / "b.heic", lossless=True).ok
    assert_array_equal(read_image(tmp_path / "b.heic") >> 16 - bits, values)
