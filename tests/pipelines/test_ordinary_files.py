"""A collection of valid but awkward files with known pixels, if it lies beside the checkout."""

import json
from pathlib import Path

import numpy as np
import pytest

from gluonaug.pipelines.images import encode_image, encode_mask, open_image, read_image

ROOT = Path(__file__).resolve().parents[3] / "shared/data/ordinary-files"
if not ROOT.exists():
    pytest.skip("needs ../shared/data/ordinary-files", allow_module_level=True)
FILES = json.loads((ROOT / "expected.json").read_text())["files"]
ARRAYS = np.load(ROOT / "expected.npz")


@pytest.fixture(params=FILES)
def name(request):
    if request.param.endswith(".heic"):
        pytest.importorskip("pillow_heif")
    return request.param


def assert_right(image, entry, managed):
    """Compare with the reference: the sRGB one if an RGB profile had to be applied."""
    prefix = "srgb_" if managed and "srgb_array" in entry and "note" not in entry else ""
    expected, tolerance = ARRAYS[entry[prefix + "array"]], entry[prefix + "tolerance"]
    assert (image.shape, image.dtype) == (expected.shape, expected.dtype)
    assert image.flags.c_contiguous and image.flags.writeable
    error = np.abs(image.astype(float) - expected)
    if entry["channels"] in (2, 4):
        error[expected[..., -1] == 0, :-1] = 0
    assert error.max() <= tolerance["max"] and error.mean() <= tolerance["mean"]


def test_reads_right(name, capfd):
    entry = FILES[name]
    mode = "mask" if entry.get("role") == "mask" else "keep"
    assert_right(read_image(ROOT / name, mode), entry, managed=True)
    if "colour_array" in entry:
        np.testing.assert_array_equal(read_image(ROOT / name), ARRAYS[entry["colour_array"]])
    assert capfd.readouterr() == ("", "")


def test_header_foretells_every_mode_and_frame(name):
    source = open_image((ROOT / name).read_bytes(), name)
    assert source.frames == FILES[name].get("frames", 1)
    assert source.alpha == (FILES[name]["channels"] in (2, 4))
    for frame in map(source.at, range(source.frames)):
        for mode in ("keep", "rgb", "gray", "mask"):
            image = frame.decode(mode)
            assert (image.shape, image.dtype) == (frame.shape(mode), frame.dtype)


def test_still_right_after_conversion(name):
    entry = FILES[name]
    source = open_image((ROOT / name).read_bytes(), name, keep_profile=True)
    formats = ["tiff", "npy"] + ["png"] * (entry["dtype"] in ("uint8", "uint16"))
    if entry.get("role") == "mask":
        for format in formats:
            data = encode_mask(source.decode("mask"), format, source.palette)
            assert_right(read_image(data, "mask"), entry, managed=False)
        return
    if entry["dtype"] == "uint8" and entry["channels"] >= 3:
        formats += ["bmp"] + ["webp"] * (not source.metadata.lossy)
    for format in formats:
        data = encode_image(source.decode(), format, metadata=source.metadata, alpha=source.alpha)
        output = open_image(data, keep_profile=True)
        assert_right(output.decode(), entry, managed=not output.metadata.profile)
