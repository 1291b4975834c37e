"""Read a source's item as far as planning needs: of a file that is not cached, only the header."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

from ... import transforms as T
from ...transforms import support
from ..errors import PipelineError
from ..images import Mode, open_image
from ..images import Source as Header
from ..images.pixels import Window
from .cache import Cache, key_of
from .sources import ImageFile, Source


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
    cache: Cache | None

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
        key = key_of(data, mode, self.srgb) if cache and isinstance(data, ImageFile) else None
        image = cache.get(key) if cache and key else None
        if image is None:
            header, size = self._header(data, name)
            shape, dtype = header.shape(mode), header.dtype
            if not (cache and key and cache.has_room(prod(shape) * dtype.itemsize)):
                kept = header if keeps_content else None

                def decode(window: Window | None) -> Any:
                    pixels = (kept or self._header(data, name)[0]).decode(mode, window)
                    return annotate(pixels) if annotate else pixels

                return Opened(name, label, shape, dtype, None, decode, size * keeps_content)
            cache.put(key, image := header.decode(mode))
        return Opened(name, label, image.shape, image.dtype, annotate(image) if annotate else image)

    def _header(self, file: ImageFile | bytes, name: str) -> tuple[Header, int]:
        content = file if isinstance(file, bytes) else file.read()
        return open_image(content, name, keep_profile=not self.srgb), len(content)
