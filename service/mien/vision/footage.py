"""A video to an observation for each continuous appearance of a person."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from math import prod
from statistics import fmean

from mien.core.ahead import ahead
from mien.core.box import Box
from mien.core.observation import Observation
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.media.video import Frame, Video
from mien.vision.appearances import Appearance
from mien.vision.crops import crop_around
from mien.vision.detector import Detections, Detector
from mien.vision.parser import Parser
from mien.vision.scanning import Scan, Scanner
from mien.vision.tracker import Look, Track, Tracker

SEARCHES_PER_SECOND = 5.05  # so that every second holds five
SEARCHES_AHEAD, PIXELS_AHEAD = 5, 12 * 10**6  # the second bounds the first for large frames
MOVING = 0.6  # body heights
IF_MOVING, IF_STILL = 0.5, 0.62  # the least chance of a person


@dataclass(frozen=True)
class Networks:
    detector: Detector
    parser: Parser
    look: Callable[[Pixels], Vectors]


def people_in_video(
    video: Video,
    networks: Networks,
    most_frames: int,
    on_time: Callable[[float], None] = lambda _: None,
) -> Iterator[Observation]:
    """Each as it ends, so that memory stays flat. A walk keeps up to `most_frames`."""
    tracker, appearances = None, dict[Track, Appearance]()
    with closing(ahead(_scans(video, networks.detector), _searches_ahead)) as scans:
        for since_last, scan in scans:
            on_time((frame := since_last[-1]).seconds)
            tracker = tracker or Tracker(*frame.size)
            pairs = tracker.step(frame.seconds, scan, partial(_look, networks, frame, scan.found))
            for track in tracker.tracks:
                if track not in appearances:
                    appearances[track] = Appearance(networks.parser, most_frames)
                if track in pairs:
                    appearances[track].see(since_last, scan.found, pairs[track])
                else:
                    appearances[track].miss(frame.seconds)
            ended = [(track, appearances.pop(track)) for track in tracker.drop_ended()]
            yield from _people(ended, networks.detector)
    yield from _people(appearances.items(), networks.detector)


def _people(ended: Iterable[tuple[Track, Appearance]], detector: Detector) -> Iterator[Observation]:
    """A video gives a coat stand many chances to look human, so what stays put needs more."""
    for track, appearance in ended:
        if track.confirmed:
            seen = appearance.observation()
            closer = fmean(detector.closer_look(crop.pixels) for crop in seen.crops)
            least = IF_MOVING if track.motion.roamed > MOVING else IF_STILL
            if (track.best_chance + closer) / 2 >= least:
                yield seen


def _searches_ahead(last: tuple[list[Frame], Scan]) -> int:
    return max(1, min(PIXELS_AHEAD // prod(last[0][0].size), SEARCHES_AHEAD))


def _scans(video: Video, detector: Detector) -> Generator[tuple[list[Frame], Scan]]:
    scan = Scanner(detector)
    with closing(video.frames()) as frames:
        yield from ((run, scan(run[-1])) for run in _up_to_each_search(frames))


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


def _look(networks: Networks, frame: Frame, found: Detections, number: int) -> Look:
    crop = crop_around(frame.pixels, Box.around(found.boxes[number]))
    return cache(partial(networks.look, crop.pixels))
