"""A video to an observation for each continuous appearance of a person."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from mien.core.box import Box, corners
from mien.core.observation import Observation
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.media.video import Frame, Video
from mien.vision.appearances import Appearance
from mien.vision.crops import crop_around
from mien.vision.detector import Detections, Detector, working_size
from mien.vision.motion import Values, camera_shift, is_still, sketch
from mien.vision.parser import Parser
from mien.vision.tracker import Track, Tracker

SEARCHES_PER_SECOND = 5.05  # so that every second holds five


@dataclass(frozen=True)
class Networks:
    detector: Detector
    parser: Parser
    look: Callable[[Pixels], Vectors]


class _Searcher:
    """Runs the detector, unless nothing has changed since it last ran."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._sketch: Pixels | None = None
        self._found = Detections(corners(), np.zeros(0, np.float32), np.zeros(0, np.float32))

    def __call__(self, frame: Frame) -> tuple[Detections, Values]:
        """With the camera's shift since the last call."""
        small = frame.resized(*working_size(*frame.size))
        earlier, now, shift = self._sketch, sketch(small), np.zeros(2)
        if earlier is None or not is_still(earlier, now):
            if earlier is not None and len(self._found.boxes):
                scale = len(now) / frame.size[0]
                shift = camera_shift(earlier, now, self._found.boxes * scale) / scale
            self._sketch, self._found = now, self._detector(small, frame.size)
        return self._found, shift


def people_in_video(
    video: Video,
    networks: Networks,
    most_frames: int,
    on_time: Callable[[float], None] = lambda _: None,
) -> Iterator[Observation]:
    """Each as it ends, so that memory stays flat. A walk keeps up to `most_frames`."""
    search, tracker = _Searcher(networks.detector), None
    appearances: dict[Track, Appearance] = {}
    with closing(video.frames()) as frames:
        for since_last in _up_to_each_search(frames):
            on_time((frame := since_last[-1]).seconds)
            tracker = tracker or Tracker(*frame.size)
            found, shift = search(frame)
            boxes = [Box.around(row) for row in found.boxes]
            colours = [_colours(box.cut(frame.pixels)) for box in boxes]
            look_of = partial(_look, networks, frame, boxes)
            pairs = tracker.step(frame.seconds, found, shift, colours, look_of)
            for track in tracker.tracks:
                if track not in appearances:
                    appearances[track] = Appearance(networks.parser, most_frames)
                if track in pairs:
                    appearances[track].see(since_last, found, pairs[track])
                else:
                    appearances[track].miss(frame.seconds)
            ended = [(track, appearances.pop(track)) for track in tracker.drop_ended()]
            yield from (seen.observation() for track, seen in ended if track.confirmed)
    yield from (seen.observation() for track, seen in appearances.items() if track.confirmed)


def _up_to_each_search(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Runs of frames, each ending in one to search. The video's last frame is one."""
    waiting, last_search = [], -1
    for frame in frames:
        waiting.append(frame)
        if (search := int(frame.seconds * SEARCHES_PER_SECOND)) > last_search:
            yield waiting
            waiting, last_search = [], search
    if waiting:
        yield waiting


def _colours(pixels: Pixels) -> Values:
    every = max(1, len(pixels) // 48)
    return cv2.resize(pixels[::every, ::every], (1, 4), interpolation=cv2.INTER_AREA).astype(float)


def _look(networks: Networks, frame: Frame, boxes: list[Box], number: int) -> Vectors:
    return networks.look(crop_around(frame.pixels, boxes[number]).pixels)
