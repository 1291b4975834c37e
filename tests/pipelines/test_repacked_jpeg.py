"""JPEGs re-packed in tiles: any window has the pixels of a whole decode, whatever the file."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import simplejpeg
from hypothesis import given
from hypothesis import strategies as st
from image_files import exif, noise, opened, rgb_profile, saved, smooth
from PIL import Image

from gluonaug.pipelines.errors import ImageError
from gluonaug.pipelines.images import open_image, read_image
from gluonaug.pipelines.images.repacked import Repacked
from gluonaug.pipelines.images.repacking import repack
from gluonaug.transforms import support


def picture(height, width):
    """Noise beside a ramp, so that tiles differ in length and DC values drift."""
    image = smooth(height, width)
    image[:, width // 3 : width // 2] = noise(height, width)[:, width // 3 : width // 2]
    return image


def repacked(data, mode="rgb"):
    source = open_image(data)
    return repack(source, mode, source.decode(mode))


def assert_windows_match(data, windows, expected=None, mode="rgb", keep_profile=False):
    if expected is None:
        expected = open_image(data, keep_profile=keep_profile).decode(mode)
    tiled = Repacked(repacked(data), "photo", keep_profile)
    assert tiled.shape(mode) == expected.shape
    assert np.array_equal(tiled.decode(mode), expected)
    for x, y, width, height in windows:
        inside = np.s_[y : y + height, x : x + width]
        assert np.array_equal(tiled.decode(mode, (x, y, width, height))[inside], expected[inside])


def some_windows(height, width, count=12):
    rng = np.random.default_rng(0)
    for _ in range(count):
        (x, right), (y, bottom) = (sorted(rng.integers(0, n, 2).tolist()) for n in (width, height))
        yield x, y, right + 1 - x, bottom + 1 - y


@given(
    st.integers(1, 90),
    st.integers(1, 200),
    st.sampled_from([0, 1, 2, "grey"]),
    st.sampled_from([5, 75, 100]),
    st.booleans(),
    st.sampled_from([0, 0, 1, 3, 7, 500]),
)
def test_windows_equal_pillows_decode(height, width, subsampling, quality, optimize, restarts):
    image = picture(height, width)
    options = {"quality": quality, "optimize": optimize, "restart_marker_blocks": restarts}
    if subsampling == "grey":
        data = saved(image[..., 0], "JPEG", **options)
    else:
        data = saved(image, "JPEG", subsampling=subsampling, **options)
    expected = np.asarray(opened(data).convert("RGB"))
    assert_windows_match(data, some_windows(height, width), expected)


@pytest.mark.parametrize("subsampling", ["444", "422", "420", "440", "411"])
@pytest.mark.parametrize("side", [33, 35, 36, 37, 48])
def test_every_row_and_column_alone_is_blended_as_in_the_whole(subsampling, side):
    data = simplejpeg.encode_jpeg(noise(side, side), 95, colorsubsampling=subsampling)
    lines = [w for n in range(side) for w in [(n, 0, 1, side), (0, n, side, 1), (n, n, 1, 1)]]
    assert_windows_match(data, lines, simplejpeg.decode_jpeg(data))


def test_a_window_may_need_a_dc_code_that_the_file_lacks():
    ramp = np.arange(64, 192, dtype=np.uint8).repeat(8)[None].repeat(8, 0)
    data = saved(ramp, "JPEG", quality=100, optimize=True)
    assert sum(data[data.index(b"\xff\xc4") + 5 :][:16]) < 4
    assert_windows_match(data, [(x, 0, 9, 8) for x in range(0, 1000, 37)])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["rgb", "gray", "keep", "mask"])
def test_orientation_profile_and_mode_apply_to_a_window(orientation, mode):
    for image in (picture(51, 77), picture(48, 48), picture(51, 77)[..., 0]):
        data = saved(image, "JPEG", exif=exif(orientation), icc_profile=rgb_profile())
        size = open_image(data).shape()[:2]
        for keep_profile in (False, True):
            assert_windows_match(data, some_windows(*size, 5), None, mode, keep_profile)


def test_a_second_picture_is_left_out():
    first, second = Image.fromarray(picture(40, 60)), Image.fromarray(noise(200, 200))
    data = saved(first, "MPO", save_all=True, append_images=[second])
    assert_windows_match(data, some_windows(40, 60))
    assert repacked(data).size < len(data) / 4


@pytest.mark.parametrize("quality", [20, 75, 98])
def test_it_is_about_the_size_of_the_file(quality):
    data = saved(picture(375, 500), "JPEG", quality=quality, optimize=True)
    assert repacked(data).size < 1.1 * len(data)


def test_only_the_units_under_a_window_are_decoded(monkeypatch):
    tiled = Repacked(repacked(saved(picture(300, 400), "JPEG", subsampling=0)), "photo", False)
    sizes, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *a, **k: sizes.append(decode(*a, **k).shape)
    )
    tiled.decode("rgb", (100, 50, 30, 20))
    assert sizes == [(24, 40, 3)]


PLAIN = saved(picture(40, 60), "JPEG")


@pytest.mark.parametrize(
    "data",
    [
        saved(picture(40, 60), "JPEG", progressive=True),
        saved(Image.fromarray(picture(40, 60)).convert("CMYK"), "JPEG"),
        saved(picture(40, 60), "PNG"),
        PLAIN[:-2] + bytes(20) + PLAIN[-2:],
    ],
    ids=["progressive", "cmyk", "png", "stray bytes"],
)
def test_other_files_are_not_repacked(data):
    assert repacked(data) is None


@pytest.mark.parametrize("restarts", [0, 2])
def test_a_result_that_differs_from_the_decoded_file_is_dropped(restarts):
    source = open_image(saved(picture(40, 60), "JPEG", restart_marker_blocks=restarts))
    assert repack(source, "rgb", source.decode("rgb")) is not None
    assert repack(source, "rgb", source.decode("rgb") ^ 1) is None


def damaged(data, rng):
    data = bytearray(data)
    for at in rng.integers(len(data), size=rng.integers(1, 4)):
        data[at : at + rng.integers(3)] = rng.bytes(rng.integers(3))
    return bytes(data)


def seed_files():
    for subsampling, restarts, optimize in [
        (0, 0, True),
        (1, 2, False),
        (2, 0, False),
        (2, 1, True),
    ]:
        options = {"subsampling": subsampling, "optimize": optimize}
        yield saved(picture(43, 70), "JPEG", restart_marker_blocks=restarts, **options)


def test_a_damaged_file_is_refused_or_gives_the_decoders_pixels():
    rng, outcomes = np.random.default_rng(0), []
    for data in [damaged(seed, rng) for seed in seed_files() for _ in range(250)]:
        with suppress(ImageError):
            if np.prod(open_image(data).shape()) < 1e6:
                outcomes.append(repacked(data) is not None)
                if outcomes[-1]:
                    assert_windows_match(data, some_windows(*open_image(data).shape()[:2], 3))
    assert 50 < sum(outcomes) < len(outcomes)


def test_the_loops_survive_any_content():
    rng, refused = np.random.default_rng(0), 0
    for seed in seed_files():
        tiled = Repacked(repacked(seed), "photo", False)
        scan = tiled._scan
        for _ in range(250):
            header, components, coded, index = arrays = [
                each.copy() for each in (scan.header, scan.components, tiled._coded, tiled._index)
            ]
            victim = arrays[rng.integers(4)].ravel().view(np.uint8)
            victim[rng.integers(victim.size, size=rng.choice([1, 5, 200]))] = rng.integers(256)
            wrong = scan._replace(header=header, components=components)
            try:
                spliced = support.splice(wrong, coded, index, (1, 1, scan.across - 1, scan.down))
                assert spliced.tobytes().startswith(header.tobytes())
                support.repack(wrong, [coded[:-8].tobytes()], scan.across * scan.down)
            except ValueError:
                refused += 1
    assert 100 < refused < 1000


@pytest.mark.parametrize("units", [(0, 0, 0, 1), (-1, 0, 1, 1), (0, 0, 5, 1), (0, 0, 1, 4)])
def test_a_window_outside_the_picture_is_refused(units):
    tiled = Repacked(repacked(PLAIN), "photo", False)
    with pytest.raises(ValueError, match="does not match"):
        support.splice(tiled._scan, tiled._coded, tiled._index, units)


def test_what_version_1_stored_still_decodes():
    folder = Path(__file__).parents[1] / "data/repacked"
    tiled = Repacked(np.fromfile(folder / "version-1.bin", np.uint8), "photo", False)
    window = tiled.decode("rgb", (3, 35, 20, 20))[35:55, 3:23]
    assert np.array_equal(window, read_image(folder / "original.jpg")[35:55, 3:23])
