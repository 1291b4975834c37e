"""Animations keep their timing, and stacks their axes and pixel size."""

import io

import numpy as np
import pytest
import tifffile
from folders import contents
from image_files import noise, opened, saved
from labelled import make
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, Loader, convert, read_image, run
from gluonaug.pipelines.images import open_image

ANIMATED = {"gif": "GIF", "webp": "WEBP", "png": "PNG", "avif": "AVIF"}
DURATIONS = [40, 100, 250] * 6


def moving(clear=False):
    frames = np.zeros((18, 32, 48, 4), np.uint8)
    frames[..., 2:] = (0, 0) if clear else (90, 255)
    for number, frame in enumerate(frames):
        frame[8:24, 2 * number : 2 * number + 12] = (250, 10 * number, 0, 255)
    return frames if clear else frames[..., :3]


def animation(ending, clear=False, **options):
    first, *rest = map(Image.fromarray, moving(clear))
    options |= {"disposal": 2} if clear and ending == "gif" else {}
    options |= {"lossless": True} if ending == "webp" else {}
    return saved(
        first, ANIMATED[ending], save_all=True, append_images=rest, duration=DURATIONS, **options
    )


def played(data):
    file, frames, durations = opened(data), [], []
    for frame in ImageSequence.Iterator(file):
        frames.append(np.array(frame.convert("RGBA")))
        durations.append(frame.info["duration"])
    frames = np.array(frames)
    return frames * (frames[..., 3:] > 127), durations


@pytest.mark.parametrize("target", ANIMATED)
@pytest.mark.parametrize("ending", ANIMATED)
@pytest.mark.parametrize("clear", [False, True])
def test_an_animation_stays_one(tmp_path, ending, target, clear):
    source = make(tmp_path / "in", {f"a.{ending}": animation(ending, clear)})
    summary = run(T.FlipLeftRight(), source, tmp_path / "out", format=target)
    assert summary.written == 1 and not summary.notes
    frames, durations = played(contents(tmp_path / "out")[f"a.{target}"])
    error = abs(frames[:, :, ::-1].astype(int) - played(animation(ending, clear))[0])
    assert durations == DURATIONS
    assert error.mean() < 4 if "avif" in (ending, target) else not error.any()


@pytest.mark.parametrize(("loop", "elsewhere"), [(None, 1), (0, 0), (3, 3)])
def test_the_loop_count_goes_through_every_format(tmp_path, loop, elsewhere):
    options = {} if loop is None else {"loop": loop}
    previous = make(tmp_path, {"0.gif": animation("gif", **options)}) / "0.gif"
    for name in ("1.webp", "2.avif", "3.png", "4.gif"):
        assert convert(previous, previous := tmp_path / name, max_size=40).ok
        if name != "2.avif":
            assert Image.open(previous).info.get("loop") == (loop if "gif" in name else elsewhere)


def test_a_gif_keeps_the_length_of_finer_timing(tmp_path):
    first, *rest = map(Image.fromarray, moving())
    first.save(tmp_path / "a.webp", save_all=True, append_images=rest, duration=33)
    convert(tmp_path / "a.webp", tmp_path / "a.gif")
    assert abs(sum(played((tmp_path / "a.gif").read_bytes())[1]) - 18 * 33) <= 5


@pytest.mark.parametrize("ending", ANIMATED)
def test_an_unchanged_animation_is_copied(tmp_path, ending):
    source = make(tmp_path / "in", {f"a.{ending}": animation(ending)})
    convert(source, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(source)
    convert(source, tmp_path / "first", first_frame=True)
    assert getattr(Image.open(tmp_path / f"first/a.{ending}"), "n_frames", 1) == 1


def test_the_still_before_an_animated_png_is_not_played(tmp_path):
    first, *rest = map(Image.fromarray, moving()[:4])
    first.save(
        tmp_path / "a.png", save_all=True, append_images=rest, duration=50, default_image=True
    )
    convert(tmp_path / "a.png", tmp_path / "a.webp")
    assert_array_equal(played((tmp_path / "a.webp").read_bytes())[0][..., :3], moving()[1:4])


def test_each_copy_and_tile_is_an_animation_with_one_draw(tmp_path):
    source = make(tmp_path / "in", {"a.png": animation("png")})
    pipe = T.Compose([T.RandomCrop((40, 30)), T.RandomFlipLeftRight(), T.Tile((30, 30))], seed=0)
    assert run(pipe, source, tmp_path / "out", copies=2).written == 4
    frames, _ = played(contents(tmp_path / "out")["a_1_x10_y0.png"])
    expected = np.array([pipe(frame, key="a.png#1")[1] for frame in moving()])
    is_new = [True, *(expected[1:] != expected[:-1]).any(axis=(1, 2, 3))]
    assert_array_equal(frames[..., :3], expected[is_new])


def test_a_plain_function_sees_every_frame(tmp_path):
    source = make(tmp_path / "in", {"a.gif": animation("gif")})
    assert run(T.Compose([lambda image: 255 - image]), source, tmp_path / "out").written == 1
    assert_array_equal(played(contents(tmp_path / "out")["a.gif"])[0][..., :3], 255 - moving())


def test_stills_are_counted(tmp_path):
    source = make(tmp_path / "in", {"a.gif": animation("gif")})
    summary = convert(source, tmp_path / "out", format="jpeg")
    assert summary.written == len(contents(tmp_path / "out")) == 18
    assert summary.notes == {"files whose frames or pages became stills": 1}
    assert convert(source, tmp_path / "out", format="jpeg").up_to_date == 18
    assert convert(source, tmp_path / "dry", format="jpeg", dry_run=True).written == 18
    assert convert(source, tmp_path / "dry", format="webp", dry_run=True).written == 1


def stack(shape, dtype="u2"):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


def tiff_of(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("shape", "options", "order"),
    [
        ((64, 64, 13), {}, (0, 1, 2)),
        ((40, 30, 2), {}, (0, 1, 2)),
        ((40, 30, 1), {}, (0, 1, 2)),
        ((20, 30, 50), {"metadata": {"axes": "YXC"}}, (0, 1, 2)),
        ((13, 40, 30), {"metadata": {"axes": "CYX"}}, (1, 2, 0)),
        ((5, 40, 30), {"imagej": True, "metadata": {"axes": "CYX"}}, (1, 2, 0)),
        ((5, 40, 30), {"ome": True, "metadata": {"axes": "CYX"}}, (1, 2, 0)),
        ((3, 40, 30), {"photometric": "rgb", "planarconfig": "separate"}, (1, 2, 0)),
    ],
)
def test_bands_are_read_and_written_as_the_file_declares(tmp_path, shape, options, order):
    array = stack(shape)
    source = make(tmp_path / "in", {"a.tif": tiff_of(array, **options)})
    assert_array_equal(read_image(source / "a.tif"), array.transpose(order), strict=True)
    assert run(T.FlipTopBottom(), source, tmp_path / "out").written == 1
    assert_array_equal(
        tifffile.imread(tmp_path / "out/a.tif"), np.flip(array, order[0]), strict=True
    )


@pytest.mark.parametrize(
    ("kind", "axes", "shape", "dtype"),
    [
        ("imagej", "TZCYX", (2, 3, 2, 20, 30), "u2"),
        ("imagej", "ZYX", (4, 20, 30), "f4"),
        ("imagej", "TYXS", (2, 20, 30, 3), "u1"),
        ("ome", "TCZYX", (2, 3, 4, 20, 30), "u2"),
        ("ome", "ZYXS", (5, 20, 30, 3), "u1"),
        ("shaped", "QQYX", (2, 5, 20, 30), "i4"),
        ("shaped", "YXZC", (20, 30, 5, 2), "u2"),
    ],
)
def test_a_stack_keeps_its_axes(tmp_path, kind, axes, shape, dtype):
    array, photometric = stack(shape, dtype), "rgb" if "S" in axes else "minisblack"
    options = {"imagej": kind == "imagej", "ome": kind == "ome", "metadata": {"axes": axes}}
    source = make(tmp_path / "in", {"a.tif": tiff_of(array, photometric=photometric, **options)})
    assert run(T.Transpose(), source, tmp_path / "out").written == 1
    (series,) = tifffile.TiffFile(tmp_path / "out/a.tif").series
    assert (series.kind, series.axes) == (kind, axes)
    assert_array_equal(series.asarray(), array.swapaxes(*map(axes.index, "YX")), strict=True)
    run(T.Transpose(), source, tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "out")


@pytest.mark.parametrize("options", [{}, {"first_frame": True}, {"metadata": "none"}])
def test_imagejs_pixel_size_is_scaled(tmp_path, options):
    luts = [np.tile(np.arange(256, dtype="u1"), (3, 1))] * 2
    fields = {
        "axes": "ZCYX",
        "unit": "um",
        "spacing": 2.5,
        "xorigin": 8,
        "LUTs": luts,
        "Info": "SECRET",
    }
    data = tiff_of(stack((3, 2, 20, 40)), imagej=True, resolution=(4, 4), metadata=fields)
    convert(make(tmp_path, {"a.tif": data}) / "a.tif", tmp_path / "b.tif", max_size=20, **options)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        found = file.imagej_metadata
        assert file.series[0].shape == (3, 2, 10, 20)["first_frame" in options :]
        assert file.pages[0].resolution == (2, 2)
    assert (found["unit"], found["spacing"], found["xorigin"]) == ("um", 2.5, 4)
    assert "Info" not in found and ("LUTs" in found or "first_frame" in options)


def test_omes_pixel_size_is_scaled_and_turned_in_each_image(tmp_path):
    fields = {"axes": "TCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "TimeIncrement": 3}
    fields |= {"Channel": {"Name": ["DAPI", "GFP µ"]}, "Plane": {"DeltaT": [0, 1, 5, 6]}}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        writer.write(stack((2, 2, 20, 40)), metadata=fields, subifds=1)
        writer.write(stack((2, 2, 10, 20)), subfiletype=1)
        writer.write(stack((20, 40), "u1"), metadata={"PhysicalSizeX": 1, "PhysicalSizeY": 1})
    pipe = T.Compose([T.ResizeToFit(20), T.Rot90()])
    assert run(pipe, tmp_path / "a.ome.tif", tmp_path / "b.ome.tif").ok
    with tifffile.TiffFile(tmp_path / "b.ome.tif") as file:
        assert [series.shape for series in file.series] == [(2, 2, 20, 10), (20, 10)]
        first, second = (
            image["Pixels"] for image in tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        )
    assert (first["PhysicalSizeX"], first["PhysicalSizeY"], second["PhysicalSizeX"]) == (0.5, 1, 2)
    assert [each["Name"] for each in first["Channel"]] == ["DAPI", "GFP µ"]
    assert [each["DeltaT"] for each in first["Plane"]] == [0, 1, 5, 6] and first[
        "TimeIncrement"
    ] == 3


def test_a_stack_of_one_directory_is_read_whole(tmp_path):
    array = stack((6, 20, 30))
    source = open_image(tiff_of(array, imagej=True, truncate=True, metadata={"axes": "ZYX"}))
    assert source.frames == 6
    assert_array_equal(source.decode(frame=4)[..., 0], array[4])


def test_channels_become_stills_where_the_format_has_no_room(tmp_path):
    array = stack((2, 5, 20, 30))
    source = make(
        tmp_path / "in", {"a.tif": tiff_of(array, imagej=True, metadata={"axes": "ZCYX"})}
    )
    assert convert(source, tmp_path / "out", format="png").written == 10
    assert_array_equal(Image.open(tmp_path / "out/a_frame007.png"), array[1, 1])


def test_pages_of_any_kind_stay_one_document(tmp_path):
    pages = [Image.fromarray(noise(40, 30)), Image.fromarray(noise(20, 50)[..., 0] > 99)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:], dpi=(300, 300))
    assert run(T.Rot90(2), tmp_path / "a.tif", tmp_path / "b.tif").written == 1
    for found, page in zip(
        ImageSequence.Iterator(Image.open(tmp_path / "b.tif")), pages, strict=True
    ):
        assert_array_equal(found, page.rotate(180), strict=True)
        assert found.info["dpi"] == (300, 300)


def test_a_labelled_multispectral_image_keeps_its_pages(tmp_path):
    first, *rest = map(Image.fromarray, array := stack((10, 20, 30), "u1"))
    files = {"images/a.tiff": saved(first, "TIFF", save_all=True, append_images=rest)}
    source = make(tmp_path / "in", files | {"labels/a.txt": b"0 .25 .5 .2 .2"})
    assert run(T.FlipLeftRight(), source, tmp_path / "out").ok
    assert_array_equal(tifffile.imread(tmp_path / "out/images/a.tiff"), array[..., ::-1])
    [(images, _)] = Loader(source, T.FlipLeftRight(), mode="keep")
    assert_array_equal(images[0], array[..., ::-1].transpose(1, 2, 0))


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"ome": True}, {"metadata": None}])
def test_a_stack_that_is_cut_short_is_an_error(options, capfd):
    data = tiff_of(stack((6, 20, 30)), compression="zlib", **options)
    with pytest.raises(ImageError, match="truncated"):
        read_image(data[: len(data) * 2 // 3])
    assert capfd.readouterr() == ("", "")


def test_positions_that_cannot_follow_are_named(tmp_path):
    fields = {"axes": "ZYX", "Plane": {"PositionX": [7, 7]}}
    source = make(
        tmp_path / "in", {"a.tif": tiff_of(stack((2, 20, 30)), ome=True, metadata=fields)}
    )
    assert not convert(source, tmp_path / "small", max_size=15).notes
    assert 'PositionX="7"' in tifffile.TiffFile(tmp_path / "small/a.tif").ome_metadata
    assert "stage positions" in "".join(run(T.CenterCrop(9), source, tmp_path / "crop").notes)
    assert "PositionX" not in tifffile.TiffFile(tmp_path / "crop/a.tif").ome_metadata


def test_odd_descriptions_stop_nothing(tmp_path):
    array, options = stack((2, 20, 30)), {"metadata": None, "photometric": "minisblack"}
    texts = {
        "unit": "ImageJ=1.54\nimages=2\nslices=2\nunit=µm\n".encode("latin-1"),
        "stale": b"ImageJ=1.54\nimages=50\nslices=50\n",
        "shape": b'{"shape": [9, 9, 9]}',
        "broken": b'<?xml version="1.0"?><OME><Image></OME>',
        "caption": "héron".encode(),
    }
    files = {
        f"{name}.tif": tiff_of(array, description=text, **options) for name, text in texts.items()
    }
    source = make(tmp_path / "in", files)
    assert run(T.FlipLeftRight(), source, tmp_path / "out", metadata="all").written == len(files)
    for name in files:
        assert_array_equal(tifffile.imread(tmp_path / "out" / name, key=slice(2)), array[..., ::-1])
