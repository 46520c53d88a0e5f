"""The peer for footage: Intel's detector and re-identification network, with a stock ByteTrack."""

import warnings
from collections import defaultdict
from itertools import product

import av
import cv2
import numpy as np
import supervision

from mien.core.box import Box
from mien.core.vectors import unit
from mien.models.bundle import OPENVINO_GRAPH, OPENVINO_WEIGHTS
from mien.models.foreign import open_network
from mien.settings import usable_cores

LEAST_CHANCE = 0.1  # ByteTrack uses faint detections too
SAME_PERSON = 0.6  # cosine


class _Network:
    def __init__(self, graph):
        files = {OPENVINO_GRAPH: graph, OPENVINO_WEIGHTS: graph.with_suffix(".bin")}
        self._run = open_network({n: p.read_bytes() for n, p in files.items()}, usable_cores())

    def __call__(self, bgr):
        planes = cv2.resize(bgr, self._run.shape[:1:-1]).transpose(2, 0, 1)
        return self._run(planes[None].astype(np.float32))


class Detector(_Network):
    def __call__(self, bgr):
        """Corners and chances."""
        rows = super().__call__(bgr)[0, 0]
        rows = rows[(np.cumsum(rows[:, 0] < 0) == 0) & (rows[:, 2] > 0)]  # -1 ends the list
        return rows[:, 3:].clip(0, 1) * (bgr.shape[1::-1] * 2), rows[:, 2]


class Pipeline:
    """It searches every frame, as ByteTrack expects, and embeds each track once a second."""

    def __init__(self, detector, reid):
        self._detect, self._embed = Detector(detector), _Network(reid)

    def __call__(self, file, rate):
        """Each track's boxes by frame, and its mean vector."""
        with warnings.catch_warnings(action="ignore"):  # later releases drop it
            tracker = supervision.ByteTrack(frame_rate=rate)
        tracks, vectors = defaultdict(dict), defaultdict(list)
        with av.open(file) as container:
            container.streams.video[0].thread_type = "AUTO"
            for number, frame in enumerate(container.decode(video=0)):
                boxes, chances = self._detect(bgr := frame.to_ndarray(format="bgr24"))
                found = supervision.Detections(boxes, confidence=chances)[chances >= LEAST_CHANCE]
                found = tracker.update_with_detections(found)
                for edges, track in zip(found.xyxy, found.tracker_id, strict=True):
                    box = Box.around(edges)
                    if len(tracks[track]) % round(rate) == 0:
                        vectors[track].append(unit(self._embed(box.cut(bgr)).ravel()))
                    tracks[track][number] = box
        return [(boxes, unit(np.mean(vectors[track], 0))) for track, boxes in tracks.items()]


def joined_by_look(tracks):
    """Tracks that look alike and never overlap become one, the most alike first."""
    people = list(range(len(tracks)))
    boxes = {number: dict(own) for number, (own, _) in enumerate(tracks)}
    likeness = {(a, b): tracks[a][1] @ tracks[b][1] for a, b in product(people, people) if a < b}
    for a, b in sorted(likeness, key=likeness.get, reverse=True):
        one, other = people[a], people[b]
        if likeness[a, b] >= SAME_PERSON and boxes[one].keys().isdisjoint(boxes[other]):
            boxes[one] |= boxes.pop(other)
            people = [one if person == other else person for person in people]
    return list(boxes.values())
