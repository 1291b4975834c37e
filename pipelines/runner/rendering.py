"""The per-file function under every engine and container: a file's bytes in, outputs' bytes out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ... import transforms as T
from ...transforms import support
from ..datasets import Carrying, Size
from ..errors import ImageError
from ..images import WINDOW_BYTES, Content, Source, check_size, open_image
from ..images.pixels import Window
from .encoding import (
    Transformed,
    choose_format,
    encode,
    holds_frames,
    output_suffix,
    profile_can_travel,
)
from .job import PAUSE, Job, Note
from .naming import split_suffix
from .pacing import Pacer, is_small

Label = Callable[[np.ndarray, Size], T.Sample]
"""Puts a decoded image, which may be reduced from this size, together with its labels."""
ReplayWindow = Callable[[np.ndarray, Size, T.Record], T.Sample]
"""Gives a record's result with its labels, from the pixels of its window alone."""

_EXTRAS = "s whose embedded extra pictures (preview, depth, HDR) were left out"


class Rendered(NamedTuple):
    """One encoded result."""

    copy: int
    part: str  # such as "_frame002", which goes before the extension
    suffix: str
    data: bytes
    key: str
    record: T.Record
    sample: T.Sample | None
    source_size: Size
    size: Size
    channels: int
    view: str  # the end of `part` that names a tile or a view, which is an output of its own
    is_last: bool  # whether its copy is complete with this file
    frame: int  # the source's frame, if frames become stills
    window: Window | None  # the part of the source that was decoded, unless all of it was

    def carrying(self, job: Job) -> Carrying:
        return Carrying(self.source_size, self.size, self.record, bool(job.settings.keep_location))


class _Piece(NamedTuple):
    """What becomes one file."""

    part: str
    view: str
    result: Any
    record: T.Record
    image: np.ndarray
    window: Window | None = None


def render(
    job: Job,
    path: str,
    data: Content,
    copies: Iterable[int],
    pacer: Pacer,
    *,
    key: str | None = None,
    label: Label | None = None,
    replay_window: ReplayWindow | None = None,
    is_labelled: bool = False,
) -> Iterator[Rendered | Note]:
    """Transform and encode copies of the file at `path`. Draws follow from `key`, or the path.

    If it `is_labelled`, its labels are of one picture, so its frames do not become files.
    """
    source = open_image(data, job.input.describe(path))
    yield PAUSE
    suffix = split_suffix(path)[1]
    keys = {copy: f"{key or path}#{copy}" for copy in copies}
    files, note = divide_frames(job, source, suffix, next(iter(keys.values())), is_labelled)
    if note:
        yield Note(note)
    for frames in files:
        rendering = _Rendering(job, frames, suffix, keys, label, replay_window)
        yield PAUSE
        last = None
        for result in pacer.paced(rendering.results(), rendering.size):
            if isinstance(result, Rendered) and rendering.can_wait(result):
                last = result
            else:
                yield result
        if last:
            del rendering  # A paused task holds no decoded source, so the next reuses its memory.
            yield PAUSE
            yield last


def divide_frames(
    job: Job, source: Source, suffix: str, key: str, is_labelled: bool
) -> tuple[list[list[Source]], str]:
    """Give the frames of each file that is to be made, and a note for the summary, if any.

    The file of the first frame comes last, since its row in the manifest marks the copy as done.
    """
    if source.format == "tiff" and job.settings.format not in (None, "tiff", "npy"):
        source = source if is_labelled else source.by_planes()
    count = 1 if job.settings.first_frame else source.frames
    is_photo = source.format == "jpeg" and (is_labelled or suffix.lower() != ".mpo")
    if count == 1 or is_photo:
        has_extras = count > 1 or source.has_extras
        return [[source]], source.format.upper() + _EXTRAS if has_extras else ""
    frames = [source.at(frame) for frame in range(count)]
    if _stay_together(job, frames, key, is_labelled):
        return [frames], ""
    if is_labelled:
        return [[source]], "labelled files of which only the first frame was used"
    return [[frame] for frame in (*frames[1:], source)], "files whose frames or pages became stills"


def still_name(source: Source) -> str:
    return f"_frame{source.frame + 1:03d}" if source.frame else ""


def crop_name(number: int) -> str:
    return f"_crop{number + 1}" if number else ""


def _stay_together(job: Job, frames: list[Source], key: str, is_labelled: bool) -> bool:
    first, is_alike = frames[0], len({frame.shape()[:2] for frame in frames}) == 1
    if is_labelled and first.format == "tiff":
        return True  # the labels are for all pages, so any other format is refused
    if not is_alike and (is_labelled or support.splitter(job.pipe)):
        return False
    pipe = job.pipe_with_alpha if first.alpha else job.pipe
    plan = pipe.plan_batch([first.shape()], first.dtype, key=[key])
    if plan.complete:
        record = plan.record(0)
    elif is_labelled:
        return holds_frames(job.settings.format or first.format, first)
    else:  # only running it tells what kind of result a plain function gives
        results, records = pipe.run_plan(plan, [first.decode()], record=True)
        record = support.views_of(results, records, 0)[0][1]
    return holds_frames(choose_format(job, first, record), first)


class _Rendering:
    """The copies of one picture, or of frames that stay together and share the first one's draw."""

    def __init__(
        self,
        job: Job,
        frames: list[Source],
        suffix: str,
        keys: dict[int, str],
        label: Label | None,
        replay_window: ReplayWindow | None,
    ) -> None:
        self._job, self._frames, self._suffix, self._keys = job, frames, suffix, keys
        self._label, self._replay_window = label, replay_window
        self._source = source = frames[0]
        self._pipe = job.pipe_with_alpha if source.alpha else job.pipe
        self._shape = shape = source.shape()
        self._whole = Size(shape[0], shape[1])
        self._decoded: dict[int, np.ndarray] = {}
        self._decoded_as: tuple[int, bool] | None = None
        self.size = math.prod(shape) * source.dtype.itemsize * len(frames)
        """The bytes of decoded pixels that are held at most."""
        self._is_large = (
            self.size > WINDOW_BYTES
            and all(frame.reads_windows and frame.shape() == shape for frame in frames)
            and (replay_window is not None or label is None)
        )
        self._planned = [self._plan(next(iter(keys.values())))]  # the first copy

    def can_wait(self, result: Rendered) -> bool:
        """Whether this is the last result, and so small that it may be held uncounted."""
        is_last = result.is_last and result.copy == next(reversed(self._keys))
        return is_last and is_small(max(self.size, math.prod(result.size) * result.channels))

    def results(self) -> Iterator[Rendered | Note]:
        job, source, frames = self._job, self._source, self._frames
        still = still_name(source)
        for copy, key in self._keys.items():
            plan = self._planned.pop() if self._planned else self._plan(key)
            is_first, pieces = not self._decoded_as, self._pieces(plan)
            if source.is_suspect and is_first:
                yield Note("JPEGs with stray data at the end, which damage can leave", source.name)
            for number, piece in pieces:
                part, view, result, record, image, window = piece
                format = choose_format(job, source, record)
                sample = result if isinstance(result, T.Sample) else None
                pixels = result.image if sample else result
                made = [Transformed(source, record, image, pixels, window)]
                if len(frames) > 1:
                    made += self._further_frames(piece, key, format)
                data, notes = encode(job, made, format)
                yield from notes
                height, width, channels = pixels.shape[-3:]
                if record.channels_first:
                    height, width, channels = width, channels, height
                yield Rendered(
                    copy, still + part, output_suffix(self._suffix, format, job.settings.format),
                    data, key, record, sample, self._whole, Size(height, width), channels, view,
                    not (number or still), source.frame, window,
                )  # fmt: skip

    def _plan(self, key: str) -> T.Record | T.BatchPlan:
        """Plan one copy from the header alone, to know how much the decoder may leave out."""
        pipe, shape, dtype = self._pipe, self._shape, self._source.dtype
        is_plain = not (self._label or self._is_large)
        if is_plain and (record := support.draw_one(pipe, shape, dtype, key)):
            self._settle_colours([record])
            return record
        plan = pipe.plan_batch([shape], dtype, key=[key])
        self._settle_colours(map(plan.record, range(len(plan))) if plan.complete else None)
        return plan

    def _pieces(self, plan: T.Record | T.BatchPlan) -> Iterable[tuple[int, _Piece]]:
        """Give the numbered pieces of one copy. Piece 0 comes last, to mark the copy as done."""
        if isinstance(plan, T.Record):
            image, reduction = self._decode(plan.shrink)
            return [(0, _Piece("", "", support.run_record(plan, image, reduction), plan, image))]
        return (self._is_large and self._by_windows(plan)) or self._from_whole(plan)

    def _settle_colours(self, records: Iterable[T.Record] | None) -> None:
        """Decide whether the pixels keep their profile, or are converted to sRGB when decoded.

        There are no `records` if the pipeline has a plain function, which gets sRGB unless HDR.
        """
        job, source = self._job, self._source
        if not (source.has_profile or len(self._frames) > 1):
            return
        keeps = source.is_hdr and job.settings.format != "npy"
        if records is not None:
            keeps = all(profile_can_travel(job, source, record) for record in records)
        for frame in self._frames:
            frame.keep_profile = keeps

    def _decode(self, shrink: float) -> tuple[np.ndarray, int]:
        """Give the first frame and its reduction. All rows are decoded, so that damage shows."""
        source, is_alone = self._source, len(self._frames) == 1
        reduction = (
            source.reduction_for(shrink) if is_alone and not self._job.decodes_in_full else 1
        )
        if self._decoded_as != (reduction, source.keep_profile):
            if not is_alone:
                self._check_size(self._shape)
            self._decoded = {0: source.decode(reduction=reduction)}
            self._decoded_as = reduction, source.keep_profile
        return self._decoded[0], reduction

    def _from_whole(self, plan: T.BatchPlan) -> Iterable[tuple[int, _Piece]]:
        job, source = self._job, self._source
        image, reduction = self._decode(min(map(plan.shrink, range(len(plan)))))
        subject = self._label(image, self._whole) if self._label else image
        results, records = self._pipe.run_plan(plan, [subject], reduction=reduction, record=True)
        pieces: list[_Piece]
        if support.splitter(job.pipe) is None:
            return [(0, _Piece("", "", results[0], records[0], image))]
        views = support.views_of(results, records, 0)
        first = views[0][1]
        if view_name(job.pipe, first):
            named = ((view_name(job.pipe, record), view, record) for view, record in views)
            pieces = [_Piece(name, name, view, record, image) for name, view, record in named]
        elif isinstance(results[0], np.ndarray) and choose_format(job, source, first) == "npy":
            pieces = [_Piece("", "", results[0], first, image)]  # FiveCrop's stay one array
        else:
            pieces = [_Piece(crop_name(n), "", *view, image) for n, view in enumerate(views)]
        return [*enumerate(pieces)][::-1]

    def _by_windows(self, plan: T.BatchPlan) -> Iterator[tuple[int, _Piece]] | None:
        """Decode only what each piece shows, as its turn comes, if the plan starts by cropping."""
        has_named_views = isinstance(support.splitter(self._job.pipe), T.Tile | T.Views | None)
        if not (plan.complete and has_named_views):
            return None
        if support.from_window(plan.record(0))[0][2:] == self._whole[::-1]:
            return None
        return ((row, self._window_piece(plan.record(row))) for row in reversed(range(len(plan))))

    def _window_piece(self, record: T.Record) -> _Piece:
        window, rest = support.from_window(record)
        self._check_size((window[3], window[2], self._shape[2]))
        image, name = self._source.decode_window(window), view_name(self._job.pipe, record)
        if self._label and self._replay_window:
            result = self._replay_window(image, self._whole, record)
        else:
            result = rest.replay(image)
        return _Piece(name, name, result, record, image, window)

    def _further_frames(self, piece: _Piece, key: str, format: str) -> Iterator[Transformed]:
        source, window = self._source, piece.window
        if not holds_frames(format, source):
            raise ImageError(
                f"{source.name}: its labels are for all {len(self._frames)} pages, which only TIFF "
                f"keeps together, and not {format}. Write TIFF, or add --first-frame"
            )
        self._check_size(piece.record.output_shape)
        rest = support.from_window(piece.record)[1] if window else piece.record
        for number, frame in enumerate(self._frames[1:], 1):
            if not (window or number in self._decoded):
                self._decoded[number] = frame.decode()
            image = frame.decode_window(window) if window else self._decoded[number]
            kind = frame.shape(), frame.dtype, frame.alpha
            is_bound = self._label or support.splitter(self._job.pipe) or window
            if is_bound or kind == (self._shape, source.dtype, source.alpha):
                yield Transformed(frame, piece.record, image, rest.replay(image), window)
            else:
                pipe = self._job.pipe_with_alpha if frame.alpha else self._job.pipe
                pixels, record = pipe.record(image, key=key, layout="HWC")
                yield Transformed(frame, record, image, pixels)

    def _check_size(self, shape: tuple[int, ...]) -> None:
        check_size((len(self._frames), *shape), self._source.dtype)


def view_name(pipe: T.Compose, record: T.Record) -> str:
    """Name a tile by its position, and a view by its branch and number. Others get no name."""
    splitter = support.splitter(pipe)
    if not isinstance(splitter, T.Tile | T.Views):
        return ""
    drawn = next(
        each[name] for each in record.drawn for name in each if name == type(splitter).__name__
    )
    if isinstance(splitter, T.Tile):
        return f"_x{drawn['x']}_y{drawn['y']}"
    # With no underscore in it, a branch's name cannot be taken for the end of a source's.
    return f"_{drawn.get('branch', 'view').replace('_', '-')}_{drawn['view']}"
