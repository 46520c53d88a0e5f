"""Searches a video's frames for people: only where they have changed, and no finer than needed."""

from typing import NamedTuple

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.media.video import Frame
from mien.vision.detector import NOBODY, STRIDE, Detections, Detector, joined, working_size
from mien.vision.motion import Values, camera_shift, changes, sketch

ALL_EVERY = 1.0  # seconds between searches of the whole frame, which mend what the others missed
SURROUNDINGS = np.ones((13, 13), np.uint8)  # of a change, in a sketch's pixels
ROOM = 0.15  # around a person, as a share of their height
ENOUGH_ROWS, LEAST_SCALE = 112, 0.4  # for the smallest person of a region


class Scan(NamedTuple):
    found: Detections
    colours: list[Values]  # of each box, from top to bottom
    camera_shift: Values  # since the last scan


class Scanner:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._searched: Pixels | None = None  # a sketch: each place as it was when last searched
        self._found = NOBODY  # at the working size
        self._all_at, self._patched = -np.inf, False

    def __call__(self, frame: Frame) -> Scan:
        pixels = frame.resized(*working_size(*frame.size))
        now, shift = sketch(pixels), np.zeros(2)
        if self._searched is None:
            self._searched, self._patched = now, True
        people = self._found.moved(0.5).boxes
        regions = regions_of(changes(self._searched, now), [Box.around(row) for row in people])
        if sum(region.area for region in regions) > now.size / 2:
            shift = 2 * camera_shift(self._searched, now, people)
        areas = [region.scaled(2).clipped(*pixels.shape[1::-1]) for region in regions]
        due = (self._patched or regions) and frame.seconds >= self._all_at + ALL_EVERY
        if due or sum(_cost(area) for area in areas[1:]) > pixels[..., 0].size / 2:
            self._found, self._searched = self._detector.search(pixels), now
            self._all_at, self._patched = frame.seconds, False
        else:
            for region, area in zip(regions, areas, strict=True):
                self._search_again(pixels, area)
                region.cut(self._searched)[:], self._patched = region.cut(now), True
        colours = [_colours(Box.around(row).cut(pixels)) for row in self._found.boxes]
        scale = np.divide(frame.size, pixels.shape[:2])[::-1]
        return Scan(self._found.moved(scale), colours, shift * scale)

    def _search_again(self, pixels: Pixels, area: Box) -> None:
        known = [Box.around(row) for row in self._found.boxes]
        inside = np.array([area.shared(box) > 0 for box in known], bool)
        smallest = min((box.height for box in known if area.shared(box)), default=1)
        scale = float(np.clip(ENOUGH_ROWS / smallest, LEAST_SCALE, 1))
        size = [max(1, round(scale * length)) for length in (area.height, area.width)]
        found = self._detector.search(resize(area.cut(pixels), *size))
        found = found.moved(np.divide((area.width, area.height), size[::-1]), (area.x, area.y))
        self._found = joined(self._found.only(~inside), found)


def regions_of(changed: Pixels, people: list[Box]) -> list[Box]:
    """Rectangles, apart and the largest first, that hold every change and cut no known person."""
    marked = np.asarray(cv2.dilate(changed, SURROUNDINGS), np.uint8)
    rooms, regions = [box.grown(ROOM).clipped(*marked.shape[::-1]) for box in people], list[Box]()
    while True:
        outlines, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        earlier, regions = regions, [Box(*cv2.boundingRect(outline)) for outline in outlines]
        if regions == earlier:
            return sorted(regions, key=lambda region: -region.area)
        for box in (*regions, *(room for room in rooms if any(map(room.shared, regions)))):
            box.cut(marked)[:] = 255


def _cost(area: Box) -> int:
    """In pixels, with the padding and the overhead of a run."""
    return (area.width + 2 * STRIDE) * (area.height + STRIDE)


def _colours(pixels: Pixels) -> Values:
    return cv2.resize(pixels, (1, 4), interpolation=cv2.INTER_AREA).astype(float)
