"""Files of more than 8 bits, which Pillow would round."""

import struct

import cv2
import imagecodecs
import numpy as np
import pytest
from image_files import png
from numpy.testing import assert_array_equal

from gluonaug.pipelines import ImageError, read_image


def deep(channels, white=65535):
    return np.random.default_rng(0).integers(0, white + 1, (9, 14, channels), np.uint16)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_avif_keeps_its_depth(bits, channels):
    white = 2**bits - 1
    image = deep(channels, white)
    data = imagecodecs.avif_encode(image.squeeze(), level=100, bitspersample=bits)
    found = read_image(data)
    assert found.dtype == np.uint16 and found.shape == image.shape
    assert np.abs(found - image * (65535 / white)).max() <= 0.51


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_png_is_read_as_opencv_wrote_it(channels):
    image = deep(channels)
    stored = image[..., [2, 1, 0, 3][:channels]] if channels > 1 else image
    assert_array_equal(read_image(cv2.imencode(".png", stored)[1].tobytes()), image, strict=True)


@pytest.mark.parametrize(("kind", "channels"), [(2, 1), (3, 3), (5, 1), (6, 3)])
def test_ppm_in_text_and_in_binary(kind, channels):
    image = deep(channels, 1000)
    text = b" # a remark\n".join(b"%d" % value for value in image.flat)
    data = b"P%d\n# made here\n14 9\n1000\n" % kind
    data += text if kind < 4 else image.astype(">u2").tobytes()
    assert_array_equal(read_image(data, "mask"), image, strict=True)
    assert np.abs(read_image(data) - image * 65.535).max() <= 0.51
    with pytest.raises(ImageError, match="truncated"):
        read_image(data[:-40])


def test_an_interlaced_png_is_read_without_a_remark(caplog):
    data = png(1, [b"\1\2"], 16, 0, IHDR=struct.pack(">IIBB2xB", 1, 1, 16, 0, 1))
    assert read_image(data).tolist() == [[[258]]] and not caplog.records
