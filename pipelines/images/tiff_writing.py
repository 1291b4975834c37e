"""Writing TIFF pages and stacks with tifffile, compressed with Deflate."""

import io
import struct
import uuid
import zlib
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from . import geo, pillow, png
from .fitting import Picture
from .metadata import Keep, Kept
from .pixels import Array
from .quiet import quietly
from .series import Series
from .tags import BYTE, LONG, TEXT, Directory, Tag, Tags, Value, pack_at
from .tiff import BLACK_IS_ZERO, PALETTE, RGB, STRAIGHT, WHITE_IS_ZERO

_DEFLATE, _GROUP_4 = 8, 4
_LEVEL = 3
_CLASSIC_BYTES = 2**32 - 2**26
# tifffile writes no EXIF or GPS directory, so the number before each holds its place.
_POINTERS: dict[int, int] = {Tag.EXIF: Tag.EXIF - 1, Tag.GPS: Tag.GPS - 1}
_SOFTWARE = 305


@quietly()
def encode(pages: Sequence[Picture], keep: Keep, keep_location: bool) -> bytes:
    """Encode values as they are to be stored. The pages of a series become its array again."""
    file, series = io.BytesIO(), pages[0].metadata.series
    kind = series.kind if series and all(map(_fit_their_series, _groups(pages))) else ""
    is_big = sum(page.values.nbytes for page in pages) > _CLASSIC_BYTES
    firsts: dict[int, tuple[Picture, Kept]] = {}
    count = 0
    with tifffile.TiffWriter(
        file, byteorder="<", bigtiff=is_big, imagej=kind == "imagej", ome=kind == "ome"
    ) as writer:
        for group in _groups(pages) if kind else ([page] for page in pages):
            page, kept = group[0], group[0].metadata.kept(keep, keep_location, "tiff")
            tags = {t: v for t, v in kept.tags.items() if not (is_big and t in _POINTERS)}
            kept = kept._replace(tags=tags)
            options = _options(page, kept, _own_tags(page, keep, keep_location))
            firsts[count] = page, kept
            if kind and page.metadata.series:
                series, array = page.metadata.series.joined([each.values for each in group])
                count += _write_series(writer, series, array, options, keep == "all")
            else:
                _write_page(writer, page, options)
                count += 1
    if any(_is_packed(p) or _POINTERS.keys() & k.tags.keys() for p, k in firsts.values()):
        _amend(file, firsts)
    return file.getvalue()


def _fit_their_series(pages: Sequence[Picture]) -> bool:
    page = pages[0]
    series, channels, dtype = page.metadata.series, page.values.shape[2], page.values.dtype
    if not series or len(pages) not in (1, series.frames) or page.palette or _is_packed(page):
        return False
    if series.kind == "imagej":
        has_samples = channels > 1 and series.channel != "C"
        return (dtype == np.uint8 and channels in (3, 4)) if has_samples else dtype.char in "BHhf"
    return series.kind == "shaped" or dtype.char in "bBhHiIfd"


def _groups(pages: Sequence[Picture]) -> list[list[Picture]]:
    def number(page: Picture) -> int | None:
        return page.metadata.series and page.metadata.series.number

    return [list(group) for _, group in groupby(pages, number)]


def _is_packed(page: Picture) -> bool:
    return page.metadata.samples.bits < 8


def _own_tags(page: Picture, keep: Keep, keep_location: bool) -> dict[int, Value]:
    """Give the tags that only TIFF has a place for."""
    metadata, tags = page.metadata, dict[int, Value]()
    if metadata.georeference and keep != "none":
        tags |= metadata.georeference.tags(page.values.shape[:2])
    if metadata.no_data is not None:
        tags[Tag.NO_DATA] = Value(TEXT, b"%.17g\0" % metadata.no_data)
    if items := geo.band_items(metadata.bands, keep == "all", keep_location):
        tags[Tag.GDAL_METADATA] = Value(TEXT, items + b"\0")
    return tags


def _options(page: Picture, kept: Kept, own: Mapping[int, Value]) -> dict[str, Any]:
    samples, channels, dtype = page.metadata.samples, page.values.shape[2], page.values.dtype
    tags = {
        _POINTERS.get(t, t): v if isinstance(v, Value) else Value.of(LONG, 0)
        for t, v in kept.tags.items()
    }
    tags |= {**own, Tag.XMP: Value(BYTE, kept.xmp)} if kept.xmp else own
    texts = (
        tags.pop(tag, Value(TEXT, b"")).data.rstrip(b"\0") for tag in (Tag.DESCRIPTION, _SOFTWARE)
    )
    options: dict[str, Any] = {
        "description": next(texts) or None,
        "software": next(texts) or False,
        "extratags": [
            (tag, value.type, value.length, value.data, True) for tag, value in tags.items()
        ],
        "iccprofile": page.metadata.profile or None,
        "photometric": WHITE_IS_ZERO if samples.white_is_zero else BLACK_IS_ZERO,
        "compression": _DEFLATE,
        "compressionargs": {"level": _LEVEL},
        "predictor": dtype.kind in "iu" and dtype.itemsize < 8 and not page.palette,
        "maxworkers": 1,
    }
    if page.palette:
        colours = np.frombuffer(page.palette.ljust(768, b"\0"), np.uint8).reshape(256, 3)
        options |= {"photometric": PALETTE, "colormap": colours.T * np.uint16(257)}
    elif channels > 1:
        is_rgb = channels >= 3 and not samples.are_bands
        extra = [STRAIGHT * page.alpha] * (channels - (3 if is_rgb else 1))
        options |= {"planarconfig": "contig", "extrasamples": extra}
        options |= {"photometric": RGB} if is_rgb else {}
    # A stack's calibration is part of its data.
    if resolution := kept.resolution or (page.metadata.series and page.metadata.resolution):
        options |= {"resolution": resolution.fractions, "resolutionunit": resolution.unit}
    return options


def _write_page(writer: Any, page: Picture, options: dict[str, Any]) -> None:
    values = page.values if page.values.shape[2] > 1 else page.values[..., 0]
    if not _is_packed(page):
        writer.write(values, metadata=None, **options)
        return
    # tifffile compresses neither faxes nor packed samples. They go in as if they were bytes.
    samples = page.metadata.samples
    strip = _fax(values) if samples.is_fax else zlib.compress(png.packed(values, samples.bits).data)
    options |= {"shape": values.shape, "dtype": np.uint8, "rowsperstrip": len(values)}
    writer.write(iter([strip]), metadata=None, **options | {"predictor": False})


def _fax(values: Array) -> bytes:
    data = pillow.save(Image.fromarray(values != 0), "TIFF", compression="group4", strip_size=2**31)
    tags = Directory(data)
    return data[tags.number(Tag.STRIP_OFFSETS) :][: tags.number(Tag.STRIP_SIZES)]


def _write_series(
    writer: Any, series: Series, array: Array, options: dict[str, Any], with_text: bool
) -> int:
    """Give the number of pages."""
    fields = series.kept_fields(with_text) | {"axes": series.axes}
    is_in_page = series.channel == "S" or (series.channel and series.axes.endswith("YXC"))
    if not is_in_page:
        options |= {"planarconfig": None, "extrasamples": None}
    elif not series.axes.endswith(series.channel):
        options |= {"planarconfig": "separate"}
    if options["photometric"] == RGB and not is_in_page:
        options["photometric"] = BLACK_IS_ZERO
    if (colours := fields.pop("colormap", None)) is not None and array.dtype == np.uint8:
        options |= {"photometric": PALETTE, "colormap": colours}
    if series.kind == "imagej":
        options |= {"predictor": False}  # which ImageJ undoes only for some compressions
        fields |= {name: _escaped(text) for name, text in fields.items() if name.endswith("unit")}
    if series.kind == "ome":  # by default it is random, and names the machine
        content = f"{array.shape} {zlib.crc32(np.ascontiguousarray(array).data)}"
        fields["UUID"] = uuid.uuid5(uuid.NAMESPACE_OID, content).urn
    writer.write(array, metadata=fields, **options | {"description": None})
    return series.frames * (1 if is_in_page else series.frame_shape[2])


def _escaped(text: object) -> str:
    """Spell "µm" as ImageJ does, in ASCII."""
    return "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in str(text))


def _amend(file: io.BytesIO, pages: Mapping[int, tuple[Picture, Kept]]) -> None:
    """Put right the tags that stood in for what tifffile does not write."""
    file.seek(0)
    written: Any = tifffile.TiffFile(file)
    for number, (page, kept) in pages.items():
        tags = written.pages.get(number).tags
        if _is_packed(page):
            tags[Tag.BITS].overwrite(page.metadata.samples.bits)
            tags[Tag.COMPRESSION].overwrite(_GROUP_4 if page.metadata.samples.is_fax else _DEFLATE)
        for pointer, stand_in in _POINTERS.items():
            below: Value | Tags | None = kept.tags.get(pointer)
            if isinstance(below, Mapping):
                file.write(bytes(file.seek(0, io.SEEK_END) % 2))
                offset = file.tell()
                file.write(pack_at(below, offset))
                file.seek(tags[stand_in].offset)
                file.write(struct.pack("<HHII", pointer, LONG, 1, offset))
