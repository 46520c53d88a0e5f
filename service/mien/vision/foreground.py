"""What moves in front of a fixed camera."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from mien.core.pixels import Pixels
from mien.media.video import Frame

STRETCH = 250  # frames that share a background: light changes slowly, and memory stays bounded
BACKGROUND_SAMPLES = 21
FAINTEST_CHANGE = 12
_SUBSAMPLE = np.s_[::8, ::8]


@dataclass(frozen=True)
class Motion:
    frame: Frame
    difference: Pixels  # from the background
    mask: Pixels


def motions(frames: Iterable[Frame]) -> Iterator[Motion]:
    """A median background needs no empty scene at the start."""
    stream = iter(frames)
    earlier: list[Pixels] = []
    while stretch := deque(islice(stream, STRETCH)):
        # A short last stretch borrows samples from the one before.
        borrowed = earlier[math.ceil(len(earlier) * len(stretch) / STRETCH) :]
        count = min(len(stretch), BACKGROUND_SAMPLES - len(borrowed))
        earlier = [stretch[n].pixels for n in np.linspace(0, len(stretch) - 1, count).astype(int)]
        background = _background(borrowed + earlier)
        while stretch:
            yield _motion(stretch.popleft(), background)


def _median(samples: list[Pixels]) -> Pixels:
    """An odd-even sort over whole frames, many times faster than np.median on bytes."""
    ordered = list(samples)
    for sweep in range(len(ordered)):
        for n in range(sweep % 2, len(ordered) - 1, 2):
            ordered[n], ordered[n + 1] = (
                np.minimum(*ordered[n : n + 2]),
                np.maximum(*ordered[n : n + 2]),
            )
    return ordered[len(ordered) // 2]


def _background(samples: list[Pixels]) -> Pixels:
    return _median([_exposed_like(sample, samples[0]) for sample in samples])


def _exposed_like(pixels: Pixels, model: Pixels) -> Pixels:
    gain = np.median((model[_SUBSAMPLE] + np.float32(8)) / (pixels[_SUBSAMPLE] + np.float32(8)))
    return (
        pixels
        if abs(gain - 1) < 0.005
        else np.asarray(cv2.convertScaleAbs(pixels, alpha=float(gain)))
    )


def _motion(frame: Frame, background: Pixels) -> Motion:
    red, green, blue = cv2.split(cv2.absdiff(frame.pixels, _exposed_like(background, frame.pixels)))
    difference = cv2.GaussianBlur(cv2.max(cv2.max(red, green), blue), (3, 3), 0)
    noise = float(np.median(difference[_SUBSAMPLE]))
    mask = cv2.threshold(difference, FAINTEST_CHANGE + 2.5 * noise, 255, cv2.THRESH_BINARY)[1]
    return Motion(frame, np.asarray(difference), np.asarray(mask))
