"""Keeps those of a person's silhouettes in which they really walk."""

import numpy as np
from numpy.typing import NDArray

from mien.core.observation import Walk
from mien.media.timing import FRAME_RATE
from mien.vision.silhouettes import MIN_FRAMES, Cutout, gather

STRETCH, SHORTEST_STRETCH = 2 * FRAME_RATE, 14  # frames that are judged together
HALF_STEP = 7  # frames
TRUNK, LEGS = slice(0, 30), slice(44, 64)  # rows
# Shares of the legs' pixels that change in half a step: the least, and one that only a walk gives.
LEAST_STRIDE, PLAIN_STRIDE = 0.015, 0.09
LONGEST_CYCLE, LEAST_RHYTHM = 36, 0.35  # frames; correlation
MOST_STOOP = 0.05  # of the height, around its trend
LONGEST_REST = 16  # seconds


def is_walking(cutouts: list[Cutout]) -> bool:
    """The legs swing, more than the trunk does, and the height holds, unlike in a squat."""
    repeats = [cutout.repeats for cutout in cutouts]
    if sum(repeats) < SHORTEST_STRETCH or len(cutouts) < 3:
        return False
    frames = np.repeat([cutout.pixels for cutout in cutouts], repeats, 0) / np.float32(255)
    # A segmenter's flicker is as large between neighbours as over half a step, and so drops out.
    slow, flicker = (((frames[n:] - frames[:-n]) ** 2).mean((0, 2)) for n in (HALF_STEP, 1))
    trunk, legs = ((slow - flicker)[rows].mean() for rows in (TRUNK, LEGS))
    heights, times = np.log([cutout.height for cutout in cutouts]), np.cumsum(repeats)
    stoop = np.std(heights - np.polyval(np.polyfit(times, heights, 1), times))
    swinging = legs > PLAIN_STRIDE or _rhythm(frames[:, LEGS]) > LEAST_RHYTHM
    return bool(swinging and legs > max(LEAST_STRIDE, trunk) and stoop < MOST_STOOP)


def _rhythm(frames: NDArray[np.float32]) -> float:
    """How far their autocorrelation rises again after it has fallen."""
    moves = (frames - frames.mean(0)).reshape(len(frames), -1)
    products = moves @ moves.T
    lags = range(1, min(LONGEST_CYCLE, len(frames) - HALF_STEP))
    alike = np.array([products.diagonal(lag).mean() for lag in lags])
    return float((alike - np.minimum.accumulate(alike)).max() / (products.diagonal().mean() + 1e-6))


class WalkCollector:
    """Takes one person's silhouettes as they come. Cutting them is slow, so it says when to."""

    def __init__(self, most_frames: int) -> None:
        self.cutouts: list[Cutout] = []
        self._stretch: list[Cutout] = []
        self._frames_wanted, self._walking = most_frames, False
        self._rest, self._rests_until = 0.5, 0.0

    def wants(self, time: float) -> bool:
        gathered = sum(cutout.repeats for cutout in self._stretch)
        return gathered < self._frames_wanted and time >= self._rests_until

    def add(self, time: float, cutout: Cutout) -> None:
        self._stretch.append(cutout)
        if sum(frame.repeats for frame in self._stretch) >= STRETCH:
            self._judge()
            self._rest = 0.5 if self._walking else min(2 * self._rest, LONGEST_REST)
            self._rests_until = time + self._rest * (not self._walking)

    def interrupt(self) -> None:
        """The person is hidden, or cut by the edge."""
        self._judge()
        self._walking = False

    def _judge(self) -> None:
        frames = sum(cutout.repeats for cutout in self._stretch)
        # The end of a walk, too short to judge, goes with what came just before it.
        self._walking = is_walking(self._stretch) or (self._walking and frames < SHORTEST_STRETCH)
        if self._walking:
            self.cutouts += self._stretch
            self._frames_wanted -= frames
        self._stretch = []

    def walk(self) -> Walk | None:
        self.interrupt()
        return gather(self.cutouts) if len(self.cutouts) >= MIN_FRAMES else None
