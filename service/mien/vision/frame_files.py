"""Walks that arrive as silhouettes: an array, an animation, or files in an archive or a folder."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import chain
from pathlib import PurePath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from mien.core.errors import FILE_FAULTS, TooLarge, naming
from mien.core.limits import Limits, check_frame_count, check_frame_size, check_total_pixels
from mien.core.observation import Walk
from mien.core.pixels import Pixels
from mien.core.workload import (
    FRAME_BYTES_PER_PIXEL,
    LIGHT_FRAMES,
    decoding,
    heavy_if,
    stop_if_abandoned,
)
from mien.media.archives import Entry
from mien.media.arrays import NotFrames, array_frames
from mien.media.folders import is_note, natural_order
from mien.media.images import read_header, upright_rgb
from mien.media.kinds import kind_of, may_hold_frames
from mien.media.timing import FRAME_RATE, repeats, tick_at
from mien.vision.silhouettes import Cutout, Skip, gather, levels, silhouette

MAX_FRAME_BYTES = 64 * 2**20
_MASK_COLOURS = 16
_FILES_PER_TASK, _FILES_AT_ONCE, _BYTES_AT_ONCE = 10, 160, 2**22
_UNSTATED_MILLISECONDS = 10  # browsers take a GIF's delay of this or less as not given


def from_array(frames: NDArray[Any]) -> Iterator[Cutout | Skip]:
    for frame in frames:
        stop_if_abandoned()
        yield silhouette(levels(frame if frame.ndim == 2 else frame.max(2)))


def from_animation(file: IO[bytes], limits: Limits) -> Walk | None:
    """A GIF's, TIFF's, PNG's or WebP's frames. None if it is a still picture, or shows photos."""
    if not may_hold_frames(file):
        return None
    with read_header(file, limits) as image:
        too_large = image.width * image.height > limits.max_frame_megapixels * 1e6
        if too_large or not getattr(image, "is_animated", False):
            return None
        frames, vote, seconds = [], Vote(), 0.0
        for number, page in enumerate(ImageSequence.Iterator(image), 1):
            check_frame_count(number, limits)
            check_frame_size(*page.size, limits)
            heavy_if(number > LIGHT_FRAMES)
            frame = _frame(page, limits, number)
            if not vote.settled:
                vote.add(_is_silhouette(frame))
            if vote.settled and not vote.silhouettes:
                return None
            milliseconds, start = page.info.get("duration", 0), seconds
            seconds += (
                milliseconds / 1000 if milliseconds > _UNSTATED_MILLISECONDS else 1 / FRAME_RATE
            )
            if count := repeats(tick_at(seconds), tick_at(start)):
                frames.append(frame._replace(repeats=count) if isinstance(frame, Cutout) else frame)
    if not vote.silhouettes:
        return None
    check_frame_count(sum(f.repeats for f in frames if isinstance(f, Cutout)), limits)
    return gather(frames)


class FrameFiles:
    """Frames are read in any order, as a tar needs, and sorted by name afterwards."""

    def __init__(self, count: int, limits: Limits, pool: Executor | None = None) -> None:
        self._count, self._limits, self._map = count, limits, pool.map if pool else map
        self._frames: list[tuple[PurePath, Cutout | Skip]] = []
        self._photos = 0
        self._other_arrays: list[NotFrames] = []  # such as the labels in an .npz

    def add(self, files: Sequence[tuple[PurePath, IO[bytes]]]) -> None:
        if self._photos > len(self._frames) / 2 + 4:  # they will be refused; decode no more
            return
        first = self._read(files[:1])
        # Frames that are cropped already decode so fast that threads would only fight for the GIL.
        cropped = all(isinstance(frame, Cutout) and not frame.x for _, frame in first)
        shares = [
            files[start : start + _FILES_PER_TASK]
            for start in range(1, len(files), _FILES_PER_TASK)
        ]
        for frames in chain([first], (map if cropped else self._map)(self._read, shares)):
            self._frames += frames
            self._photos += sum(frame is Skip.PHOTO for _, frame in frames)
            check_frame_count(len(self._frames), self._limits)
            heavy_if(len(self._frames) > LIGHT_FRAMES)

    def walk(self) -> Walk:
        if self._other_arrays and not self._frames:
            raise self._other_arrays[0]
        return gather(
            frame for _, frame in sorted(self._frames, key=lambda pair: natural_order(pair[0]))
        )

    def _read(
        self, files: Sequence[tuple[PurePath, IO[bytes]]]
    ) -> list[tuple[PurePath, Cutout | Skip]]:
        frames = []
        for path, file in files:
            try:
                with naming(str(path)):
                    frames += [(path, frame) for frame in self._frames_in(file)]
            except NotFrames as error:
                self._other_arrays.append(error)
        return frames

    def _frames_in(self, file: IO[bytes]) -> list[Cutout | Skip]:
        if kind_of(file) == "array":
            with array_frames(file, self._limits) as array:
                return list(from_array(array))
        if walk := from_animation(file, self._limits):
            return [Cutout(pixels) for pixels in walk.silhouettes]
        with read_header(file, self._limits) as image:
            check_frame_size(*image.size, self._limits)
            return [_frame(image, self._limits, self._count)]


def from_entries(entries: Iterable[Entry], limits: Limits, pool: Executor | None = None) -> Walk:
    wanted = [entry for entry in entries if not is_note(entry.path)]
    check_frame_count(len(wanted), limits)
    frames, size = FrameFiles(len(wanted), limits, pool), 0
    waiting: list[tuple[PurePath, IO[bytes]]] = []
    for entry in wanted:
        if entry.size > MAX_FRAME_BYTES:
            raise TooLarge(f"{entry.path} is over 64 MB, too large for a frame.")
        with entry.open() as file:
            waiting.append((entry.path, io.BytesIO(file.read())))
        size += entry.size
        if len(waiting) == _FILES_AT_ONCE or size > _BYTES_AT_ONCE:
            frames.add(waiting)
            waiting, size = [], 0
    frames.add(waiting)
    return frames.walk()


class Vote:
    """Are these pictures one walk's silhouettes? No single one decides: it may be black."""

    def __init__(self) -> None:
        self._lead = 0

    def add(self, is_silhouette: bool | None) -> None:
        self._lead += {True: 1, None: 0, False: -1}[is_silhouette]

    def consult(self, opened: Callable[[], IO[bytes]], limits: Limits) -> None:
        if not self.settled:
            with opened() as file:
                self.add(_shows_a_silhouette(file, limits))

    @property
    def settled(self) -> bool:
        return abs(self._lead) >= 2

    @property
    def silhouettes(self) -> bool:
        return self._lead > 0


def is_frame(file: IO[bytes], limits: Limits) -> bool:
    """Could this be one silhouette of a walk, and not a sample of its own?"""
    return _shows_a_silhouette(file, limits) is not False


def _shows_a_silhouette(file: IO[bytes], limits: Limits) -> bool | None:
    try:
        if kind_of(file) != "image":
            return False
        with read_header(file, limits) as image:
            check_frame_size(*image.size, limits)
            animated = getattr(image, "is_animated", False)
            return False if animated else _is_silhouette(_frame(image, limits, 1))
    except FILE_FAULTS:  # reading it as a sample will name the fault
        return False


def _is_silhouette(frame: Cutout | Skip) -> bool | None:
    return None if frame is Skip.EMPTY else frame is not Skip.PHOTO


def _frame(image: Image.Image, limits: Limits, count: int) -> Cutout | Skip:
    """One of `count` frames, so that too many large ones are refused before any is decoded."""
    pixels = image.width * image.height
    check_total_pixels(pixels * count, limits)
    with decoding(pixels, pixels * FRAME_BYTES_PER_PIXEL):
        grey = image.mode in ("1", "L", "I", "I;16")
        values = np.asarray(image) if grey else _mask_in_colour(image)
        return Skip.PHOTO if values is None else silhouette(levels(values))


def _mask_in_colour(image: Image.Image) -> Pixels | None:
    """Segmenters also save masks as grey RGB, in a few label colours, or as transparency."""
    red, green, blue = upright_rgb(image).transpose(2, 0, 1)
    brightest = np.maximum(np.maximum(red, green), blue)
    tinted = np.mean(brightest - np.minimum(np.minimum(red, green), blue) > 24) > 0.005
    if tinted:
        return (
            None if image.getcolors(_MASK_COLOURS) is None else np.asarray(brightest > 0, np.uint8)
        )
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        return alpha if alpha.min() < alpha.max() else brightest
    return np.asarray(brightest)
