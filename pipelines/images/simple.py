"""Writing the formats that hold no metadata to speak of: GIF, BMP and PPM."""

import struct
from collections.abc import Sequence

import numpy as np
from PIL import Image

from . import pixels
from .pillow import save
from .pixels import Array
from .resolution import NO_UNIT, Resolution

_CLEAR = 255  # the palette entry of transparent pixels
_KEEP, _ERASE = 1, 2  # what becomes of a frame before the next is drawn
_MEDIAN_CUT = Image.Quantize.MEDIANCUT  # unlike the octree, it is exact if the colours fit
_TICK = 10  # milliseconds


def encode_gif(
    frames: Sequence[Array],
    background: tuple[int, ...],
    comment: bytes,
    durations: Sequence[float] = (),
    loops: int | None = None,
) -> bytes:
    """Encode a GIF: exactly if 256 colours a frame are enough, and with alpha either on or off."""
    is_clear = any(frame.shape[2] % 2 == 0 and frame[..., -1].min() < 128 for frame in frames)
    first, *rest = (_indexed(frame, background, is_clear) for frame in frames)
    options: dict[str, object] = {"comment": comment} | (
        {"transparency": _CLEAR} if is_clear else {}
    )
    if rest:
        options |= {"save_all": True, "append_images": rest, "duration": _in_ticks(durations)}
        options |= {"disposal": _ERASE if is_clear else _KEEP, "optimize": not is_clear}
        options |= {} if loops is None else {"loop": min(loops, 65535)}
    return save(first, "GIF", **options)


def _indexed(image: Array, background: tuple[int, ...], is_clear: bool) -> Image.Image:
    colours = pixels.flatten(image, background) if image.shape[2] % 2 == 0 else image
    if not is_clear:
        return pixels.to_pillow(colours).convert("RGB").quantize(256, _MEDIAN_CUT)
    clear = (image[..., -1] < 128) & (image.shape[2] % 2 == 0)
    colours[clear] = colours[np.unravel_index(clear.argmin(), clear.shape)]  # spend no entry on it
    picture = pixels.to_pillow(colours).convert("RGB").quantize(_CLEAR, _MEDIAN_CUT)
    picture.putpalette(bytes(picture.getpalette() or ()).ljust(768, b"\0"))
    picture.paste(_CLEAR, mask=Image.fromarray(clear))
    picture.info["transparency"] = _CLEAR
    return picture


def _in_ticks(durations: Sequence[float]) -> list[int]:
    """Round so that errors do not add up. Browsers slow a frame of one tick down to ten."""
    rounded, owed = [], 0.0
    for duration in durations:
        ticks = round((duration + owed) / _TICK)
        rounded.append(_TICK * (max(ticks, 2) if duration > _TICK else round(duration / _TICK)))
        owed += duration - rounded[-1]
    return rounded


def encode_bmp(
    image: Array, is_bilevel: bool, palette: bytes, resolution: Resolution | None
) -> bytes:
    """Encode a BMP. Pillow's header cannot declare alpha, so that case gets a version 4 header."""
    height, width, channels = image.shape
    if channels % 2:
        picture = pixels.to_pillow(image != 0 if is_bilevel else image)
        if palette:
            picture.putpalette(palette.ljust(768, b"\0"))
        data = save(picture, "BMP")
    else:
        body = image[::-1, :, [2, 1, 0, 3]].tobytes()
        masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
        info = struct.pack(
            "<IiiHHII16x4I4s48x", 108, width, height, 1, 32, 3, len(body), *masks, b"BGRs"
        )
        start = 14 + len(info)
        data = struct.pack("<2sI4xI", b"BM", start + len(body), start) + info + body
    density = resolution.per_metre if resolution and resolution.unit != NO_UNIT else (0, 0)
    return data[:38] + struct.pack("<ii", *density) + data[46:]


def encode_ppm(image: Array, is_bilevel: bool) -> bytes:
    """Encode grey or RGB of 8 or 16 bits, or flags."""
    height, width, channels = image.shape
    if is_bilevel:
        return b"P4\n%d %d\n" % (width, height) + np.packbits(image[..., 0] == 0, axis=1).tobytes()
    kind, white = 5 if channels == 1 else 6, pixels.white_of(image.dtype)
    header = b"P%d\n%d %d\n%d\n" % (kind, width, height, white)
    return header + image.astype(image.dtype.newbyteorder(">")).tobytes()
