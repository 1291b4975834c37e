"""Resolution, bit depth, dates and captions through `convert`, and the options that it has."""

import os

import numpy as np
import pytest
import tifffile
from folders import contents
from image_files import exif, noise, opened, saved, smooth
from labelled import make
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from gluonaug import transforms as T
from gluonaug.pipelines import PipelineError, convert, read_image, run
from gluonaug.pipelines.images import png

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WITH_METADATA = ["jpg", "png", "webp", "tif", "avif", "heic"]
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:xap="http://ns.adobe.com/xap/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:p="http://ns.adobe.com/photoshop/1.0/"
 xmlns:d="http://www.dji.com/drone-dji/1.0/" xmlns:new="urn:unknown"
 xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"
 xap:Rating="4" e:GPSLatitude="PLACE1" d:GpsLongitude="PLACE2" new:Spot="UNKNOWN">
<dc:subject><rdf:Bag><rdf:li>héron &amp; egret</rdf:li></rdf:Bag></dc:subject>
<p:City>PLACE3</p:City>
<i:LocationShown><rdf:Bag><rdf:li rdf:parseType="Resource"><i:City>PLACE4</i:City></rdf:li>
</rdf:Bag></i:LocationShown></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


@pytest.fixture(autouse=True)
def heic(request):
    if "heic" in request.node.name:
        pytest.importorskip("pillow_heif").register_heif_opener()


def converted(tmp_path, data, name, source="a", **options):
    make(tmp_path, {source: data})
    assert convert(tmp_path / source, tmp_path / name, overwrite=True, **options).ok
    return (tmp_path / name).read_bytes()


def dpi_of(data):
    picture = opened(data)
    tags = picture.getexif()
    return picture.info.get("dpi") or (282 in tags and (float(tags[282]), float(tags[283]))) or None


@pytest.mark.parametrize("ending", [*WITH_METADATA, "bmp"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP"])
def test_resolution_is_kept_there_and_back(tmp_path, kind, ending):
    data = converted(tmp_path, saved(smooth(), kind, dpi=(600, 300)), f"b.{ending}", max_size=99)
    assert_allclose(list(map(float, dpi_of(data))), (600, 300), atol=0.02)
    assert dpi_of(converted(tmp_path, data, "c.jpg", max_size=99)) == (600, 300)


def test_resolution_follows_the_pixels_unless_it_measures_nothing(tmp_path):
    camera = Image.Exif()
    camera[0x8769] = {33434: 0.01}
    for options, expected in (
        ({"dpi": (600, 600)}, (300, 300)),
        ({"dpi": (200, 100), "exif": exif(6)}, (50, 100)),
        ({"dpi": (72, 72)}, (72, 72)),
        ({"dpi": (300, 300), "exif": camera}, (300, 300)),
    ):
        data = converted(tmp_path, saved(smooth(), "JPEG", **options), "b.jpg", max_size=32)
        assert dpi_of(data) == expected


def page():
    ink = np.zeros((400, 304), bool)
    ink[20::12, 20:280] = ink[21::12, 20:280] = noise(32, 260, 1)[..., 0] > 90
    return Image.fromarray(~ink)


def test_a_fax_stays_one(tmp_path):
    data = saved(page(), "TIFF", compression="group4", dpi=(204, 196), description="dropped")
    result = converted(tmp_path, data, "b.tif")
    assert opened(result).info["compression"] == "group4" and len(result) <= len(data) * 1.05
    assert_array_equal(opened(result), page(), strict=True)
    for ending in ("png", "bmp", "pbm"):
        assert_array_equal(opened(converted(tmp_path, data, f"b.{ending}")), page(), strict=True)
    assert opened(converted(tmp_path, data, "b.png", max_size=150)).mode == "L"


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_shallow_grey_keeps_its_depth(tmp_path, bits):
    values = noise(channels=1)[..., 0] >> 8 - bits
    data = converted(tmp_path, png.encode_shallow(values, bits), "b.tif")
    assert tifffile.TiffFile(tmp_path / "b.tif").pages[0].bitspersample == bits
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), values)
    assert converted(tmp_path, data, "c.png")[24] == bits
    assert_array_equal(read_image(tmp_path / "c.png", "mask")[..., 0], values)


@pytest.mark.parametrize("ending", ["png", "tif", "bmp"])
def test_a_palette_stays_while_pixels_only_move(tmp_path, ending):
    picture = Image.fromarray(smooth()).quantize(12)
    picture.save(tmp_path / "a.png", dpi=(300, 300))
    run(T.FlipLeftRight(), tmp_path / "a.png", tmp_path / f"b.{ending}")
    result = Image.open(tmp_path / f"b.{ending}")
    assert_array_equal(result, ImageOps.mirror(picture), strict=True)
    assert_array_equal(result.convert("RGB"), ImageOps.mirror(picture.convert("RGB")))


def test_convert_keeps_dates_and_run_does_not(tmp_path):
    source = make(tmp_path / "in", {"a.png": smooth()})
    os.utime(source / "a.png", (10**9, 10**9))
    convert(source, tmp_path / "out", format="jpeg")
    convert(source / "a.png", tmp_path / "b.webp")
    run(T.FlipLeftRight(), source, tmp_path / "run")
    dates = [(tmp_path / name).stat().st_mtime for name in ("out/a.jpg", "b.webp", "run/a.png")]
    assert dates[:2] == [10**9] * 2 and dates[2] > 10**9
    assert convert(source, tmp_path / "out", format="jpeg").up_to_date == 1


def described():
    block = Image.Exif()
    block.update({270: "CAPTION", 315: "ARTIST", 18246: 4, 0x8825: {1: "N", 18: "PLACE5"}})
    block[0x8769] = {37500: b"UNKNOWN"}
    data = saved(smooth(), "JPEG", exif=block, xmp=XMP, comment="REMARK", dpi=(300, 300))
    records = b"\x1c\x02\x69\0\x08HEADLINE\x1c\x02\x65\0\x06PLACE6"
    iptc = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(records).to_bytes(4) + records
    return data[:20] + b"\xff\xed" + (len(iptc) + 2).to_bytes(2) + iptc + data[20:]


@pytest.mark.parametrize("ending", [*WITH_METADATA, "jpeg"])
@pytest.mark.parametrize("level", ["safe", "all", "none"])
@pytest.mark.parametrize("keep_location", [False, True])
def test_each_level_keeps_its_own(tmp_path, ending, level, keep_location):
    options = {"metadata": level, "keep_location": keep_location}
    options |= {} if ending == "jpeg" else {"max_size": 50}  # or else it is not encoded again
    data = described()
    for name in ("b", "c"):
        data = converted(tmp_path, data, f"{name}.{ending}", **options)
        picture, is_all = opened(data), level == "all"
        assert [b"PLACE%d" % n in data for n in range(1, 7)] == [keep_location] * 6
        assert [word in data for word in (b"CAPTION", b"HEADLINE", b"REMARK")] == [is_all] * 3
        assert b"UNKNOWN" not in data and (b"ARTIST" in data) == (level != "none")
        assert picture.getexif().get(18246) == (4 if is_all else None)
        assert (dpi_of(data) not in (None, (1, 1), (72, 72))) == (level != "none")
        if is_all:
            found = picture.getxmp()["xmpmeta"]["RDF"]["Description"]
            assert (found["Rating"], found["subject"]["Bag"]["li"]) == ("4", "héron & egret")


@pytest.mark.parametrize("options", [{}, {"max_size": 9}])
def test_a_pngs_texts_stay_on_request_but_not_its_location(tmp_path, options):
    info = PngImagePlugin.PngInfo()
    for key, text in {
        "parameters": "a cät",
        "exif:GPSLatitude": "PLACE",
        "Location": "PLACE",
    }.items():
        info.add_text(key, text)
    data = converted(
        tmp_path, saved(smooth(), "PNG", pnginfo=info), "b.png", metadata="all", **options
    )
    assert opened(data).text == {"parameters": "a cät"}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "raw"])
@pytest.mark.parametrize(
    "form", [b'<a tiff:Orientation="6"/>', b"<tiff:Orientation>6</tiff:Orientation>"]
)
def test_orientation_outside_exif_is_applied_once(tmp_path, kind, form):
    info = PngImagePlugin.PngInfo()
    if kind == "raw":
        info.add_text(
            "Raw profile type exif", f"\nexif\n{len(exif(6)):8}\n{exif(6).hex()}\n", zip=True
        )
    else:
        info.add_itxt("XML:com.adobe.xmp", form.decode())
    data = saved(
        smooth(), "PNG" if kind == "raw" else kind, pnginfo=info, xmp=form, tiffinfo={700: form}
    )
    expected = np.asarray(ImageOps.exif_transpose(opened(data)))
    assert expected.shape == (64, 48, 3)
    assert_array_equal(read_image(data), expected)
    result = opened(converted(tmp_path, data, "b.png", metadata="all"))
    assert_array_equal(ImageOps.exif_transpose(result), expected)


@pytest.mark.parametrize("ending", ["webp", "avif", "heic", "png", "tif", "bmp"])
def test_lossless_keeps_every_value(tmp_path, ending):
    photo, clear = saved(smooth(), "JPEG"), noise(channels=4)
    clear[:9, :, 3] = 0
    assert_array_equal(
        read_image(converted(tmp_path, photo, f"b.{ending}", lossless=True)), opened(photo)
    )
    result = converted(tmp_path, saved(clear, "PNG"), f"b.{ending}", lossless=True)
    assert_array_equal(read_image(result), clear)


@pytest.mark.parametrize(
    ("image", "ending", "loss"),
    [
        (noise(), "gif", "colours"),
        (noise(channels=4), "ppm", "transparency"),
        (noise(channels=1, dtype=np.uint16)[..., 0], "webp", "depth"),
        (noise(channels=1, dtype=np.uint16)[..., 0], "avif", "depth"),
        (noise(), "jpg", "detail"),
    ],
    ids=range(5),
)
def test_lossless_refuses_a_loss(tmp_path, image, ending, loss):
    source = make(tmp_path, {"a.png": saved(image, "PNG")}) / "a.png"
    (failure,) = convert(source, tmp_path / f"b.{ending}", lossless=True).failures
    assert loss in failure.message and not (tmp_path / f"b.{ending}").exists()


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("32x12", (16, 12)),
        ((32, 40), (32, 24)),
        ("16X", (16, 12)),
        ("x24", (32, 24)),
        ("32", (32, 24)),
        ("99x99", (64, 48)),
    ],
)
def test_max_size_is_a_box(tmp_path, size, expected):
    assert (
        opened(converted(tmp_path, saved(smooth(), "PNG"), "b.png", max_size=size)).size == expected
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"max_size": size}, "max_size")
            for size in ("x", "50%", "0x9", (1, 2, 3), (9, None), 2.5)
        ),
        ({"lossless": True, "quality": 9}, "opposites"),
        ({"lossless": True, "format": "jpg"}, "never lossless"),
        ({"metadata": "some"}, "'safe', 'all' or 'none'"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(PipelineError, match=message):
        convert(make(tmp_path / "in", {"a.png": smooth()}), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_one_file_to_one_file(tmp_path):
    source = make(tmp_path, {"a.png": smooth(), "old.jpg": b"mine"}) / "a.png"
    assert convert(source, tmp_path / "dry.jpg", dry_run=True).written == 1
    summary = convert(source, tmp_path / "new/B.JPEG", max_size=32)
    assert Image.open(tmp_path / "new/B.JPEG").format == "JPEG"
    assert (summary.written, summary.bytes_before) == (1, source.stat().st_size)
    assert summary.bytes_after == (tmp_path / "new/B.JPEG").stat().st_size
    assert run(T.RandomCrop(9), source, tmp_path / "c.png", copies=2).written == 2
    names = {path.name for path in tmp_path.rglob("*")}
    assert names == {"a.png", "old.jpg", "new", "B.JPEG", "c_0.png", "c_1.png"}

    before = contents(tmp_path)
    assert "--overwrite" in convert(source, tmp_path / "old.jpg").failures[0].message
    assert (
        "never replaced" in convert(source, source, max_size=9, overwrite=True).failures[0].message
    )
    with pytest.raises(PipelineError, match="--format"):
        convert(source, tmp_path / "b.jpg", format="png")
    with pytest.raises(PipelineError, match="Name a folder"):
        convert(tmp_path / "new", tmp_path / "b.jpg")
    assert contents(tmp_path) == before
    assert convert(source, tmp_path / "old.jpg", overwrite=True).ok
