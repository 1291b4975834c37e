"""Read a source's item as far as planning needs: of a file that is not cached, only the header."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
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
from .files import Encoded
from .options import Options
from .order import whole_number
from .shrinking import Shrinker
from .sources import Item, Source

_SURVEYED, _SURVEYED_BYTES = 32, 1 << 27
"""At most so many files stand for all, when the size of their pixels is estimated."""

Decode = Callable[[Window | None], Any]


class Opened(NamedTuple):
    name: str
    label: Any
    shape: tuple[int, ...]
    dtype: Any
    data: Any = None
    """An image or a `Sample`, if it is at hand."""
    decode: Decode | None = None
    """Otherwise this gives it. Only the window of the image need be right."""
    size: int = 0
    """The bytes that are held for it, beyond what the source and the cache hold."""
    wants_window: bool = False
    """Whether knowing the window saves any work."""

    def decoded(self) -> "Opened":
        return self._replace(data=self.decode(None), decode=None) if self.decode else self


class Reader(NamedTuple):
    source: Source
    mode: Mode
    srgb: bool
    layout: str | None
    """Of an image, or of a clip's frame, that comes as an array."""
    has_clips: bool = False
    shrinker: Shrinker | None = None
    cache: Cache | None = None

    @classmethod
    def of(cls, source: Source, options: Options, srgb: bool, max_side: int | None) -> "Reader":
        mode, has_clips = options.mode, options.has_clips
        layout = str(options.layout).upper()[-3:] if has_clips else options.layout
        side = None if max_side is None else whole_number("max_side", max_side, 1)
        return cls(source, mode, srgb, layout, has_clips, Shrinker(side, mode) if side else None)

    def open(self, index: int, keeps_content: bool = True) -> Opened:
        """Without `keeps_content`, a file is read again when it is decoded."""
        item = self.source[index]
        if isinstance(item.data, Encoded):
            return self.open_file(item, keeps_content)
        return self.at_hand(item, f"item {index}")

    def at_hand(self, item: Item, name: str) -> Opened:
        (data, label, annotate), shrinker = item, self.shrinker
        if isinstance(data, T.Sample) and label is not None:
            raise PipelineError(f"{name.capitalize()} is a Sample, so put its label into that.")
        try:
            data, shape, dtype = support.unwrapped(data, self.layout)
            if annotate:
                data = annotate(_stand_in(shape, dtype)).with_image(data)
            if shrinker and shrinker.applies(shape):
                label, data = shrinker.label(label, shape, name), shrinker.shrunk(data, self.layout)
                shape = shrinker.shape(shape, dtype)
                return Opened(name, label, shape, dtype, data, size=prod(shape) * dtype.itemsize)
        except T.TransformError as error:
            raise T.TransformError(f"{name}: {error}") from None
        return Opened(name, label, shape, dtype, data)

    def open_file(self, item: Item, keeps_content: bool = True) -> Opened:
        (file, label, annotate), cache, shrinker = item, self.cache, self.shrinker
        name, key, kept = str(file), key_of(file) if cache else None, None
        if cache and key:
            if shrinker and (opened := self._kept_small(item, name, key)):
                return opened
            # A file's bytes serve for any settings.
            own = self._of_pixels(key) if cache.form == "pixels" else key
            kept = cache.get(own)
            if kept is not None and cache.form == "pixels":
                if not (shrinker and shrinker.applies(kept.shape)):
                    data = annotate(kept) if annotate else kept
                    return Opened(name, label, kept.shape, kept.dtype, data)
                kept = None  # Shrinking that would not give what a reduced decoding does.
        header, size = self._header(file, name, kept)
        shape, dtype = header.shape(self.mode), header.dtype
        decode: Decode
        if shrinker and shrinker.applies(shape):
            held = header if keeps_content and isinstance(header, Header) else None
            decode = partial(self._decode_small, held, file, shape, key)
            return self._small(item, name, shape, dtype, decode)._replace(size=size * keeps_content)
        if keeps_content and (key is None or kept is not None):
            decode = partial(header.decode, self.mode)
        else:
            decode = partial(self._decode, header if keeps_content else None, file, kept, key)
        if annotate:
            decode = self._annotated(decode, annotate, shape, dtype)
        wants_window = isinstance(header, Repacked) or header.has_profile
        return Opened(name, label, shape, dtype, None, decode, size * keeps_content, wants_window)

    def _annotated(self, decode: Decode, annotate: Any, shape: Any, dtype: Any) -> Decode:
        if not self.source.is_remote:
            return lambda window: annotate(decode(window))
        # Remote files are opened many at a time, so that is when their labels are fetched.
        sample = annotate(_stand_in(shape, dtype))
        return lambda window: sample.with_image(decode(window))

    def _of_pixels(self, key: Key, *more: object) -> Key:
        return Key((*key.file, self.mode, self.srgb, *more), key.version)

    def _header(
        self, file: Encoded, name: str, kept: Array | None = None
    ) -> tuple[Header | Repacked, int]:
        """Open a file, or the bytes that are kept of it. Also gives the size of what is held."""
        if kept is not None and is_repacked(kept := kept.ravel()):
            return Repacked(kept, name, keep_profile=not self.srgb), 0
        content = file.read() if kept is None else kept.tobytes()
        header = open_image(content, name, keep_profile=not self.srgb)
        return header.with_pages_joined() if self.mode == "keep" else header, len(content)

    def _decode(
        self,
        header: Header | Repacked | None,
        file: Encoded,
        kept: Array | None,
        key: Key | None,
        window: Window | None,
    ) -> Array:
        """With a key, keep the file in the cache, once it has shown that it can be read."""
        header, cache = header or self._header(file, str(file), kept)[0], self.cache
        if not (key and cache and kept is None and isinstance(header, Header)):
            return header.decode(self.mode, window)
        as_pixels = cache.form == "pixels"
        pixel_bytes = prod(header.shape(self.mode)) * header.dtype.itemsize
        if not cache.has_room(pixel_bytes if as_pixels else len(header.data)):
            return header.decode(self.mode, window)
        image = header.decode(self.mode)
        if as_pixels:
            cache.put(self._of_pixels(key), image)
            return image
        content = repack(header, self.mode, image)
        if content is None or not cache.has_room(content.nbytes):
            content = np.frombuffer(header.data, np.uint8)
        cache.put(key, content.reshape(1, 1, -1))
        return image

    def _small_keys(self, key: Key) -> tuple[Key, Key]:
        """Either form of cache keeps a shrunk picture as pixels, and beside it its whole size."""
        assert self.shrinker
        return self._of_pixels(key, self.shrinker.side), Key((*key.file, "size"), key.version)

    def _kept_small(self, item: Item, name: str, key: Key) -> Opened | None:
        assert self.cache
        pixels_key, size_key = self._small_keys(key)
        if (small := self.cache.get(pixels_key)) is None:
            return None
        if not item.annotate and (item.label is None or np.isscalar(item.label)):
            return Opened(name, item.label, small.shape, small.dtype, small)
        if (size := self.cache.get(size_key)) is None:
            return None
        whole = (*size.ravel().tolist(), small.shape[2])
        return self._small(item, name, whole, small.dtype, lambda _: small).decoded()

    def _decode_small(
        self, header: Any, file: Encoded, whole: Any, key: Key | None, window: Window | None
    ) -> Array:
        assert self.shrinker
        header = header or self._header(file, str(file))[0]
        small = self.shrinker.decode(header)
        if self.cache and key:
            pixels_key, size_key = self._small_keys(key)
            self.cache.put(size_key, np.array([[whole[:2]]], np.int64))
            self.cache.put(pixels_key, small)
        return small

    def _small(self, item: Item, name: str, whole: Any, dtype: Any, decode: Decode) -> Opened:
        """Describe a file as it is once `decode` has shrunk it, with its labels to match."""
        shrinker, annotate = self.shrinker, item.annotate
        assert shrinker
        label, shape = shrinker.label(item.label, whole, name), shrinker.shape(whole, dtype)
        if annotate:

            def follow(small: Array) -> T.Sample:
                return shrinker.followed(annotate(_stand_in(whole, dtype)), small)

            decode = self._annotated(decode, follow, shape, dtype)
        return Opened(name, label, shape, dtype, None, decode)

    def form_for(self, budget: int) -> Form:
        """Choose pixels if they will fit, or if most files are no JPEGs and could not be tiled."""
        count, sizes, jpegs, read = len(self.source), [], 0, 0
        for index in np.random.default_rng(0).choice(count, min(count, _SURVEYED), False).tolist():
            with suppress(ImageError, DatasetError):  # It is reported when its turn comes.
                data = self.source[index].data
                file, frames = (data[0], len(data)) if isinstance(data, list) else (data, 1)
                if not isinstance(file, Encoded):
                    return "pixels"
                header = open_image(file.read())
                shape: tuple[int, ...] = header.shape(self.mode)
                shape = self.shrinker.shape(shape, header.dtype) if self.shrinker else shape
                sizes.append(frames * prod(shape) * header.dtype.itemsize)
                jpegs, read = jpegs + (header.format == "jpeg"), read + len(header.data)
            if read > _SURVEYED_BYTES:
                break
        fits = sum(sizes) * count <= budget * len(sizes)
        return "pixels" if fits or 2 * jpegs < len(sizes) else "jpeg"


def _stand_in(shape: tuple[int, ...], dtype: Any) -> Array:
    """An image that takes no memory, for labels to be checked against."""
    return np.broadcast_to(np.zeros((), dtype), shape)
