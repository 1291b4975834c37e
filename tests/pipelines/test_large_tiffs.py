"""A large TIFF is read by windows, with the results that decoding it whole would give."""

import io
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from folders import contents
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import noise
from labelled import make
from numpy.testing import assert_array_equal

from gluonaug import transforms as T
from gluonaug.pipelines import ImageError, read_image, run
from gluonaug.pipelines.images import content, open_image, tiff, tiff_file
from gluonaug.pipelines.runner import rendering

LAYOUTS = [
    {},
    {"byteorder": ">"},
    {"tile": (32, 16)},
    {"tile": (16, 48), "compression": "zlib", "predictor": True, "bigtiff": True},
    {"rowsperstrip": 7, "compression": "lzw"},
    {"planarconfig": "separate"},
    {"planarconfig": "separate", "tile": (16, 16), "compression": "zstd"},
]


def tiff_of(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@settings(max_examples=25, deadline=None)
@given(corners=st.lists(st.integers(0, 149), min_size=4, max_size=4))
def test_a_window_is_that_part_of_the_picture(layout, corners):
    image = noise(150, 150, dtype=np.uint16)
    stored = image.transpose(2, 0, 1) if "planarconfig" in layout else image
    source = open_image(tiff_of(stored, photometric="rgb", **layout))
    (left, right), (top, bottom) = sorted(corners[:2]), sorted(corners[2:])
    part = source.decode_window((left, top, right + 1 - left, bottom + 1 - top))
    assert_array_equal(part, image[top : bottom + 1, left : right + 1], strict=True)


@pytest.mark.parametrize(
    "steps",
    [
        [T.Tile(40, overlap=0.3), T.RandomRot90(), T.RandomBrightness(0.5), T.Resize(30)],
        [T.RandomCrop(50), T.Rotate(20)],
        [T.Views([T.RandomCrop(30), T.RandomFlipLeftRight()], copies=2)],
    ],
    ids=["tiles", "a crop", "views"],
)
def test_windows_give_the_same_dataset(tmp_path, monkeypatch, steps):
    files = {
        "images/a.tif": tiff_of(noise(90, 100), tile=(16, 16)),
        "masks/a.tif": tiff_of(np.tri(90, 100, dtype=np.uint8), tile=(32, 32)),
        "fine/a.png": noise(180, 200),
        "labels/a.txt": b"0 .3 .4 .4 .3\n1 .8 .8 .2 .2\n",
    }
    source, options = make(tmp_path / "in", files), {"masks": ["masks"], "twins": ["fine"]}
    pipe = T.Compose(steps, seed=3)
    assert run(pipe, source, tmp_path / "whole", copies=2, **options).objects
    monkeypatch.setattr(content, "LARGE_FILE", 0)
    monkeypatch.setattr(rendering, "WINDOW_BYTES", 0)
    monkeypatch.setattr(tiff_file, "WINDOW_BYTES", 2000)
    whole = tiff.TiffSource._read_pixels
    asked = []
    monkeypatch.setattr(
        tiff.TiffSource, "_read_pixels", lambda *all: asked.append(all[0].name) or whole(*all)
    )
    assert run(pipe, source, tmp_path / "windows", copies=2, **options).ok
    assert contents(tmp_path / "windows") == contents(tmp_path / "whole")
    assert not any(name.endswith(".tif") for name in asked)  # the survey's probes have no name


def test_a_picture_over_the_limit_is_cropped_in_little_memory(tmp_path):
    tile, side = noise(512, 512) // 128 * np.uint8(255), 30_000
    coded = zlib.compress(bytes(tile.nbytes))
    tiles = (zlib.compress(tile) if n == 59 * 40 + 50 else coded for n in range(59 * 59))
    options = {"shape": (side, side, 3), "dtype": "u1", "tile": (512, 512), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", tiles, **options)
    with pytest.raises(ImageError, match="30000×30000 pixels are over the limit"):
        read_image(tmp_path / "a.tif")
    pipe = T.Compose([T.Crop(50 * 512, 40 * 512, 1024, 600), T.Tile(512)])
    run(pipe, tmp_path / "a.tif", tmp_path / "warm")
    tracemalloc.start()
    try:
        assert run(pipe, tmp_path / "a.tif", tmp_path / "out").written == 4
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert_array_equal(read_image(tmp_path / "out/a_x0_y0.tif"), tile)
