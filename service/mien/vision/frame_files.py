"""Walks that arrive as silhouettes: an array, or frame files in an archive or a folder."""

import io
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from itertools import chain
from pathlib import PurePath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mien.core.errors import MienError, TooLarge, naming
from mien.core.limits import Limits
from mien.core.observation import Walk
from mien.core.pixels import Pixels
from mien.media.archives import Entry
from mien.media.arrays import array_frames, check_frame_count
from mien.media.folders import is_note, natural_order
from mien.media.images import open_image, upright_rgb
from mien.media.kinds import kind_of
from mien.vision.silhouettes import Cutout, Skip, gather, levels, silhouette

MAX_FRAME_BYTES = 64 * 2**20
_MASK_COLOURS = 16
_FILES_PER_TASK, _FILES_AT_ONCE, _BYTES_AT_ONCE = 10, 160, 2**22


def from_array(frames: NDArray[Any]) -> Iterator[Cutout | Skip]:
    return (silhouette(levels(frame if frame.ndim == 2 else frame.max(2))) for frame in frames)


class FrameFiles:
    """Frames are read in any order, as a tar needs, and sorted by name afterwards."""

    def __init__(self, limits: Limits, pool: Executor | None = None) -> None:
        self._limits, self._map, self._photos = limits, pool.map if pool else map, 0
        self._frames: list[tuple[PurePath, Cutout | Skip]] = []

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

    def walk(self) -> Walk:
        return gather(
            frame for _, frame in sorted(self._frames, key=lambda pair: natural_order(pair[0]))
        )

    def _read(
        self, files: Sequence[tuple[PurePath, IO[bytes]]]
    ) -> list[tuple[PurePath, Cutout | Skip]]:
        frames = []
        for path, file in files:
            with naming(str(path)):
                if kind_of(file) == "array":
                    frames += [
                        (path, frame) for frame in from_array(array_frames(file, self._limits))
                    ]
                else:
                    frames.append((path, _frame(file, self._limits)))
        return frames


def from_entries(entries: Iterable[Entry], limits: Limits, pool: Executor | None = None) -> Walk:
    wanted = [entry for entry in entries if not is_note(entry.path)]
    check_frame_count(len(wanted), limits)
    frames, size = FrameFiles(limits, pool), 0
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


def is_frame(file: IO[bytes], limits: Limits) -> bool:
    """Is this one silhouette of a walk, and not a sample of its own?"""
    try:
        return kind_of(file) == "image" and _frame(file, limits) is not Skip.PHOTO
    except MienError:  # reading it as a sample will name the fault
        return False


def _frame(file: IO[bytes], limits: Limits) -> Cutout | Skip:
    with open_image(file, limits) as image:
        values = (
            np.asarray(image) if image.mode in ("1", "L", "I", "I;16") else _mask_in_colour(image)
        )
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
