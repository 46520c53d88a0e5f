"""A video from a fixed camera to its walker's silhouettes."""

from contextlib import closing

import numpy as np

from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.observation import Walk
from mien.core.workload import stop_if_abandoned
from mien.media.video import Video
from mien.vision.foreground import motions
from mien.vision.parser import Parser
from mien.vision.segmentation import segment_people
from mien.vision.silhouettes import MIN_FRAMES, gather
from mien.vision.tracks import Track, extend_tracks


def walk_in_video(video: Video, parser: Parser, box: Box | None) -> Walk:
    """Crossings that follow one another are taken as one walker's, who left and came back."""
    tracks: list[Track] = []
    with closing(video.frames()) as frames:  # it refuses a video without any
        for motion in motions(frames):
            stop_if_abandoned()
            extend_tracks(tracks, frame := motion.frame, segment_people(motion, parser))
    tracks = [track for track in tracks if len(track.frames) >= MIN_FRAMES / 2 and track.moves]
    if box:
        height, width = frame.pixels.shape[:2]
        tracks = _chosen_by(
            box.inside(round(width / frame.scale), round(height / frame.scale)).scaled(frame.scale),
            tracks,
        )
    if not tracks:
        raise BadInput(
            f"no walker was found{' in the box' if box else ''}. The camera must be fixed, and the "
            "whole body in view and moving."
        )
    if rivals := [
        t for t in tracks if any(_together(t, other) for other in tracks if other is not t)
    ]:
        boxes = [track.start.scaled(1 / frame.scale) for track in rivals]
        raise BadInput(
            "several people walk at once. Choose one with `box`: where they first appear "
            f"({'; '.join(map(str, boxes))}), or the area that only they cross.",
            boxes=boxes,
        )
    return gather(silhouette for track in tracks for silhouette in track.walk())


def _together(one: Track, other: Track) -> bool:
    return len(set(one.frames) & set(other.frames)) >= MIN_FRAMES


def _chosen_by(box: Box, tracks: list[Track]) -> list[Track]:
    """The track that starts in exactly this box, or else those that keep inside it."""
    starting = sorted(
        (track for track in tracks if box.iou(track.start) > 0.6), key=lambda t: -box.iou(t.start)
    )
    inside = [t for t in tracks if np.mean([box.shared(b) > b.area / 2 for b in t.boxes]) > 0.5]
    passing = [
        t for t in tracks if any(box.iou(b) > 0.4 or box.shared(b) > 0.8 * b.area for b in t.boxes)
    ]
    return starting[:1] or inside or passing
