"""Keeps those of a person's silhouettes in which they really walk."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mien.core.observation import Walk
from mien.media.timing import FRAME_RATE
from mien.vision.silhouettes import MIN_FRAMES, Cutout, Skip, gather

STRETCH, SHORTEST_STRETCH = 2 * FRAME_RATE, 14  # frames that are judged together
HALF_STEP = 7  # frames
TRUNK, LEGS = slice(0, 30), slice(44, 64)  # rows
# Shares of the legs' pixels that change in half a step: the least, and one that only a walk gives.
LEAST_STRIDE, PLAIN_STRIDE = 0.015, 0.09
LONGEST_CYCLE, LEAST_RHYTHM = 36, 0.35  # frames; correlation
MOST_STOOP = 0.05  # of the height, around its trend
FIRST_REST, LONGEST_REST = 1.0, 16.0  # seconds without cutting, after what was no walk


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
        self._stretch: list[tuple[int, Callable[[], Cutout | Skip]]] = []  # each with its repeats
        self._frames_wanted, self._walking = most_frames, False
        self._time, self._rest, self._rests_until = 0.0, FIRST_REST, 0.0

    @property
    def _gathered(self) -> int:
        return sum(repeats for repeats, _ in self._stretch)

    def wants(self, time: float) -> bool:
        return self._gathered < self._frames_wanted and time >= self._rests_until

    def add(self, time: float, repeats: int, cut: Callable[[], Cutout | Skip]) -> None:
        self._time = time
        self._stretch.append((repeats, cut))
        if self._gathered >= STRETCH:
            self._judge()

    def interrupt(self) -> None:
        """The person is hidden, or cut by the edge."""
        self._judge()
        self._walking = False

    def _judge(self) -> None:
        """The end of a walk, too short to judge, goes with what came just before it."""
        short, stretch, self._stretch = self._gathered < SHORTEST_STRETCH, self._stretch, []
        if short and not self._walking:
            return
        cutouts = [c._replace(repeats=n) for n, cut in stretch if isinstance(c := cut(), Cutout)]
        self._walking = short or is_walking(cutouts)
        if self._walking:
            self.cutouts += cutouts
            self._frames_wanted -= sum(cutout.repeats for cutout in cutouts)
            self._rest = FIRST_REST
        else:
            self._rests_until, self._rest = (
                self._time + self._rest,
                min(2 * self._rest, LONGEST_REST),
            )

    def walk(self) -> Walk | None:
        self.interrupt()
        return gather(self.cutouts) if len(self.cutouts) >= MIN_FRAMES else None
