"""Follows people from frame to frame."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mien.core.box import Box
from mien.core.pixels import Pixels
from mien.media.video import Frame
from mien.vision.segmentation import Detection
from mien.vision.silhouettes import Cutout, Skip

LOST_AFTER = 25  # ticks
_PACE_FRAMES = 8
_HEIGHT_JUMP = 0.08  # more than a step's bounce: a head or the feet were missed


@dataclass(eq=False)
class Track:
    frames: list[int] = field(default_factory=list)  # by their ticks
    repeats: list[int] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    silhouettes: list[Pixels | Skip] = field(default_factory=list)

    def expected(self, frame: int) -> Box:
        """Where the person will be if they keep their recent pace."""
        earlier, box = max(len(self.boxes) - 1 - _PACE_FRAMES, 0), self.boxes[-1]
        elapsed = max(self.frames[-1] - self.frames[earlier], 1)
        pace = (box.centre_x - self.boxes[earlier].centre_x) / elapsed
        return box._replace(x=round(box.x + pace * (frame - self.frames[-1])))

    @property
    def start(self) -> Box:
        """Where the whole body is first seen."""
        whole = (
            b
            for b, seen in zip(self.boxes, self.silhouettes, strict=True)
            if not isinstance(seen, Skip)
        )
        return next(whole, self.boxes[0])

    @property
    def moves(self) -> bool:
        """A swaying branch does not, nor the ghost of something that was taken away."""
        x, height = np.percentile(
            [(box.centre_x, box.height) for box in self.boxes], (5, 95), axis=0
        ).T
        return bool(x[1] - x[0] > 0.15 * height[1] or height[1] > 1.15 * height[0])

    def walk(self) -> Iterator[Cutout | Skip]:
        heights = np.array([box.height for box in self.boxes])
        for at, seen in enumerate(self.silhouettes):
            if isinstance(seen, Skip):
                yield seen
            elif (
                abs(heights[at] / np.median(heights[max(at - 15, 0) : at + 16]) - 1) > _HEIGHT_JUMP
            ):
                yield Skip.PARTIAL
            else:
                yield Cutout(seen, self.boxes[at].centre_x, self.boxes[at].height, self.repeats[at])


def extend_tracks(tracks: list[Track], frame: Frame, detections: list[Detection]) -> None:
    tick = frame.tick
    expected = {
        track: track.expected(tick) for track in tracks if tick - track.frames[-1] <= LOST_AFTER
    }
    for detection in detections:
        reach = detection.box.grown(0.1)
        near = sorted(
            (t for t, box in expected.items() if reach.shared(box)),
            key=lambda t: -reach.iou(expected[t]),
        )
        established = [track for track in near if len(track.frames) >= _PACE_FRAMES]
        if len(established) > 1 and detection.box.shared(expected[established[1]]):
            continue  # one walker hides another; both tracks coast until they part
        if not (free := [track for track in established or near if track.frames[-1] < tick]):
            tracks.append(Track())
        track = free[0] if free else tracks[-1]
        track.frames.append(tick)
        track.repeats.append(frame.repeats)
        track.boxes.append(detection.box)
        track.silhouettes.append(detection.silhouette)
