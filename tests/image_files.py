"""Pictures, profiles and awkward files, made without the code under test."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

ADOBE_RGB = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]


def noise(height=35, width=53, channels=3, dtype=np.uint8):
    values = np.random.default_rng(0).random((height, width, channels))
    if np.dtype(dtype).kind == "f":
        return (values * 36 - 3).astype(dtype)
    limits = np.iinfo(dtype)
    return (values * (float(limits.max) - limits.min) + limits.min).astype(dtype)


def smooth(height=48, width=64):
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x / 17 + y / 23), np.cos(x / 29 - y / 13), np.sin(x / 31) * np.cos(y / 19)]
    return (np.stack(waves, axis=2) * 90 + 128).astype(np.uint8)


def saved(image, format, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, format, **options
    )
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def exif(orientation):
    block = Image.Exif()
    block[274] = orientation
    return block.tobytes()


def largest_error(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).max()


def rgb_profile(curve=b"curv\0\0\0\0\0\0\0\1\2\x33\0\0"):
    """An ICC profile with Adobe RGB's primaries, by default with its gamma too."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    white = xyz((0.9642, 1, 0.8249))
    tags = {b"wtpt": white}
    for name, primary in zip((b"r", b"g", b"b"), ADOBE_RGB, strict=True):
        tags |= {name + b"XYZ": xyz(primary), name + b"TRC": curve}
    table, body, start = b"", b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content
    header = struct.pack(">I4xI12s12x4s28x", start + len(body), 2 << 24, b"mntrRGB XYZ ", b"acsp")
    return (header + white[8:]).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def png(width, rows, bits, colour_type, height=None, **chunks):
    header = struct.pack(">IIBB3x", width, height or len(rows), bits, colour_type)
    coded = zlib.compress(b"".join(b"\0" + bytes(row) for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
        for name, data in {"IHDR": header, **chunks, "IDAT": coded, "IEND": b""}.items()
        for body in [name.encode() + data]
    )


def tiff(image, *, planar=False, tile=None, order="<", extra=None):
    """A deflated TIFF in strips of eight rows, or in tiles."""
    height, width, channels = image.shape
    block_height, block_width = (tile, tile) if tile else (8, width)
    if tile:
        image = np.pad(image, [(0, -height % tile), (0, -width % tile), (0, 0)])
    image = image.astype(image.dtype.newbyteorder(order))
    blocks = [
        zlib.compress(plane[y : y + block_height, x : x + block_width].tobytes())
        for plane in (np.dsplit(image, channels) if planar else [image])
        for y in range(0, height, block_height)
        for x in range(0, width, block_width)
    ]
    sizes = [len(block) for block in blocks]
    offsets = np.cumsum([8, *sizes[:-1]]).tolist()
    tags = {
        256: [width],
        257: [height],
        258: [8 * image.itemsize] * channels,
        259: [8],
        262: [2 if channels >= 3 else 1],
        277: [channels],
        284: [1 + planar],
        339: ["uif".index(image.dtype.kind) + 1] * channels,
        **({322: [tile], 323: [tile], 324: offsets, 325: sizes} if tile else {}),
        **({} if tile else {273: offsets, 278: [8], 279: sizes}),
        **(extra or {}),
    }
    body, table = b"".join(blocks), b""
    for tag, values in sorted(tags.items()):
        table += struct.pack(
            f"{order}HHII", tag, 4, len(values), 8 + len(body) if values[1:] else values[0]
        )
        body += struct.pack(f"{order}{len(values)}I", *values)
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(tags)) + table + bytes(4)
