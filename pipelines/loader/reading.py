"""Read a source's item as far as planning needs: of a file that is not cached, only the header."""

from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..errors import DatasetError, ImageError, PipelineError
from ..images import Mode, open_image
from ..images import Source as Header
from ..images.pixels import Array, Window
from ..images.repacked import Repacked, is_repacked
from ..images.repacking import repack
from .cache import Cache, Form, Key, key_of
from .sources import ImageFile, Source

_SURVEYED, _SURVEYED_BYTES = 32, 1 << 27
"""At most so many files stand for all, when the size of their pixels is estimated."""


class Opened(NamedTuple):
    name: str
    label: Any
    shape: tuple[int, ...]
    dtype: Any
    data: Any = None
    """An image or a `Sample`, if it is at hand."""
    decode: Callable[[Window | None], Any] | None = None
    """Otherwise this gives it. Only the window of the image need be right."""
    size: int = 0
    """The bytes that are held for it, beyond what the source and the cache hold."""

    def decoded(self) -> "Opened":
        return self._replace(data=self.decode(None), decode=None) if self.decode else self


class Reader(NamedTuple):
    source: Source
    mode: Mode
    srgb: bool
    layout: str | None
    cache: Cache | None = None

    def open(self, index: int, keeps_content: bool = True) -> Opened:
        """Without `keeps_content`, a file is read again when it is decoded."""
        data, label, annotate = self.source[index]
        cache, mode = self.cache, self.mode
        name = str(data) if isinstance(data, ImageFile) else f"item {index}"
        if not isinstance(data, ImageFile | bytes):
            if isinstance(data, T.Sample) and label is not None:
                raise PipelineError(f"Item {index} is a Sample, so put its label into that.")
            try:
                data, shape, dtype = support.unwrapped(data, self.layout)
            except T.TransformError as error:
                raise T.TransformError(f"{name}: {error}") from None
            return Opened(name, label, shape, dtype, data)
        as_pixels = cache is not None and cache.form == "pixels"
        settings = (mode, self.srgb) if as_pixels else ()  # A file's bytes serve for any.
        key = key_of(data, *settings) if cache and isinstance(data, ImageFile) else None
        kept = cache.get(key) if cache and key else None
        if kept is None or not as_pixels:
            header, size = self._header(data, name, kept)
            shape, dtype = header.shape(mode), header.dtype
            if not (as_pixels and cache and key and cache.has_room(prod(shape) * dtype.itemsize)):
                held = header if keeps_content else None
                to_keep = key if kept is None and not as_pixels else None

                def decode(window: Window | None) -> Any:
                    source = held or self._header(data, name, kept)[0]
                    pixels = self._decode(source, window, to_keep)
                    return annotate(pixels) if annotate else pixels

                return Opened(name, label, shape, dtype, None, decode, size * keeps_content)
            cache.put(key, kept := header.decode(mode))
        return Opened(name, label, kept.shape, kept.dtype, annotate(kept) if annotate else kept)

    def _header(
        self, file: ImageFile | bytes, name: str, kept: Array | None = None
    ) -> tuple[Header | Repacked, int]:
        """Open a file, or the bytes that are kept of it. Also gives the size of what is held."""
        if kept is not None and is_repacked(kept := kept.ravel()):
            return Repacked(kept, name, keep_profile=not self.srgb), 0
        if kept is not None:
            file = kept.tobytes()
        content = file if isinstance(file, bytes) else file.read()
        return open_image(content, name, keep_profile=not self.srgb), len(content)

    def _decode(self, header: Header | Repacked, window: Window | None, key: Key | None) -> Array:
        """With a key, keep the file in the cache, once it has shown that it can be read."""
        cache = self.cache
        if not (key and cache and isinstance(header, Header) and cache.has_room(len(header.data))):
            return header.decode(self.mode, window)
        image = header.decode(self.mode)
        content = repack(header, self.mode, image)
        if content is None or not cache.has_room(content.nbytes):
            content = np.frombuffer(header.data, np.uint8)
        cache.put(key, content.reshape(1, 1, -1))
        return image

    def form_for(self, budget: int) -> Form:
        """Choose pixels if they will fit, or if most files are no JPEGs and could not be tiled."""
        count, sizes, jpegs, read = len(self.source), [], 0, 0
        for index in np.random.default_rng(0).choice(count, min(count, _SURVEYED), False).tolist():
            with suppress(ImageError, DatasetError):  # It is reported when its turn comes.
                if not isinstance(file := self.source[index].data, ImageFile):
                    return "pixels"
                header = open_image(file.read())
                sizes.append(prod(header.shape(self.mode)) * header.dtype.itemsize)
                jpegs, read = jpegs + (header.format == "jpeg"), read + len(header.data)
            if read > _SURVEYED_BYTES:
                break
        fits = sum(sizes) * count <= budget * len(sizes)
        return "pixels" if fits or 2 * jpegs < len(sizes) else "jpeg"
