"""What is kept of one track: where it went, its best crops, and its walk."""

from typing import NamedTuple

import numpy as np

from mien.core.box import Box
from mien.core.observation import Crop, Observation, Position
from mien.media.video import Frame
from mien.vision.crops import LEAST_HEIGHT, SHARP_HEIGHT, crop_around, fault_of
from mien.vision.detector import WHOLE, Detections
from mien.vision.parser import Parser
from mien.vision.segmentation import silhouette_in
from mien.vision.walking import WalkCollector

CROPS, SECONDS_APART = 3, 0.7
POORER = 0.5  # a crop of under this share of the best one's quality is dropped
CLEAR = 0.85  # of a box, for its silhouette to be one person's
UPRIGHT = 1.15  # height over width


class _Shot(NamedTuple):
    quality: float
    time: float
    box: Box
    crop: Crop
    poor: str | None

    @property
    def rank(self) -> tuple[bool, float]:
        return not self.poor, self.quality


class Appearance:
    def __init__(self, parser: Parser, most_frames: int) -> None:
        self._parser, self._walks = parser, WalkCollector(most_frames)
        self._path: list[Position] = []
        self._missed_at: list[float] = []
        self._shots: list[_Shot] = []
        self._was_clear = False

    def miss(self, time: float) -> None:
        self._missed_at.append(time)
        self._was_clear = False
        self._walks.interrupt()

    def see(self, frames: list[Frame], found: Detections, number: int) -> None:
        """The last of `frames` was searched. The others came since the search before."""
        frame, clarity = frames[-1], float(found.clarity[number])
        here = Position(frame.seconds, Box.around(found.boxes[number]))
        box, whole = here.box, float(found.wholeness[number])
        margin = min(box.x, box.y, *np.subtract(frame.size[::-1], found.boxes[number, 2:]))
        framed = margin > 0.005 * box.height
        size = min(box.height / SHARP_HEIGHT, 1) ** 0.5
        quality = float(found.chances[number]) * whole * clarity**2 * size * (1 if framed else 0.6)
        self._offer(frame, box, quality, whole)

        self._path += [_between(self._path[-1], here, time) for time in self._missed_at]
        upright = box.height >= max(UPRIGHT * box.width, LEAST_HEIGHT)
        if clear := framed and upright and whole >= WHOLE and clarity >= CLEAR:
            for each in frames if self._was_clear else [frame]:
                start = self._path[-1] if self._was_clear else here
                self._cut(each, _between(start, here, each.seconds).box)
        else:
            self._walks.interrupt()
        self._path.append(here)
        self._missed_at, self._was_clear = [], clear

    def observation(self) -> Observation:
        best = self._shots[0]
        good = (
            s for s in self._shots if s.quality >= POORER * best.quality and s.poor == best.poor
        )
        return Observation(
            crops=tuple(shot.crop for shot in good),
            walk=self._walks.walk(),
            box=best.box,
            path=tuple(self._path),
            poor=best.poor,
        )

    def _cut(self, frame: Frame, box: Box) -> None:
        if self._walks.wants(frame.seconds):
            self._walks.add(
                frame.seconds, frame.repeats, silhouette_in(frame.pixels, box, self._parser)
            )

    def _offer(self, frame: Frame, box: Box, quality: float, wholeness: float) -> None:
        """Keeps the best few crops, apart in time so that they show different poses."""
        near = [shot for shot in self._shots if frame.seconds - shot.time < SECONDS_APART]
        rivals = near or self._shots[CROPS - 1 :]
        poor = fault_of(box, wholeness >= WHOLE)
        if all((not poor, quality) > rival.rank for rival in rivals):
            shot = _Shot(quality, frame.seconds, box, crop_around(frame.pixels, box), poor)
            kept = [other for other in self._shots if not any(other is rival for rival in rivals)]
            self._shots = sorted([*kept, shot], key=lambda shot: shot.rank, reverse=True)


def _between(start: Position, end: Position, time: float) -> Position:
    share = (time - start.time) / (end.time - start.time) if end.time > start.time else 1
    edges = (round(a + share * (b - a)) for a, b in zip(start.box, end.box, strict=True))
    return Position(time, Box(*edges))
