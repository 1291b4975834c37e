"""Reading a clip: an array, a list of frames, or a file with several."""

from math import prod
from typing import Any

import numpy as np

from ... import transforms as T
from ..errors import PipelineError
from ..images import open_image
from .files import Encoded
from .reading import Opened, Reader
from .sources import Item


def open_clip(reader: Reader, index: int, has_views: bool) -> Opened:
    """Give a list of decoded frames in the reader's layout. The shape is that of one frame."""
    data, label, annotate = reader.source[index]
    name = str(data) if isinstance(data, Encoded) else f"item {index}"
    if annotate:
        raise PipelineError(f"{name}: for masks or boxes in a clip, give a list of T.Sample.")
    is_planar = reader.layout == "CHW"
    if isinstance(data, Encoded):
        header = open_image(data.read(), name, keep_profile=not reader.srgb)
        data = [header.decode(reader.mode, frame=frame) for frame in range(header.frames)]
        data = [_planar(frame) for frame in data] if is_planar else data
    if not (isinstance(data, list) or getattr(data, "ndim", 0) == 4) or not len(data):
        raise PipelineError(
            f"{name} is no clip. Give an array of four axes, a list of frames, or an animation."
        )
    frames = []
    for frame in data:
        if isinstance(frame, Encoded):
            opened = reader.open_file(Item(frame, label)).decoded()
            frames.append(opened._replace(data=_planar(opened.data)) if is_planar else opened)
        else:
            frames.append(reader.at_hand(Item(frame, label), name))
    first = frames[0]
    if isinstance(first.data, T.Sample) and has_views:
        raise PipelineError(f"{name}: a batch cannot hold views of a clip of Samples. Drop one.")
    size = len(frames) * prod(first.shape) * first.dtype.itemsize
    return first._replace(data=[frame.data for frame in frames], size=size)


def _planar(image: Any) -> Any:
    return np.moveaxis(image, 2, 0)
