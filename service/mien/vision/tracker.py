"""Follows people from one searched frame to the next, by motion and by look."""

from collections import deque
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from mien.core.box import Corners
from mien.core.vectors import Vectors
from mien.vision.detector import LIKELY, WHOLE, Detections
from mien.vision.motion import Kalman, Values
from mien.vision.scanning import Scan

Look = Callable[[], Vectors]  # of a crop; the network runs only if it is called, and then once

# A pair's worth is the log of its odds against the detection being someone new.
NEWCOMER = -6  # the log density of that, in body heights
MISSED = 2  # what a pair loses if its track was just missed
AFTER_HIDING = 2  # the most that motion counts then, if looks can be compared
FAINTNESS = 6  # and if its detection is faint
CLEAR_LEAD = 1.5  # with it over every rival, motion alone decides
ALIKE = 0.38  # the cosine at which two looks are as likely one person's as two people's
RETURNING = 0.2  # more, for someone who was walking out of the view: the next may be coming in
LOOK_WEIGHT, LOOK_LIMITS = 40, (-20, 8)
LOOK_EVERY, KEPT_LOOKS, CLEAR_LOOK = 2.5, 3, 0.75  # seconds; looks; their least clarity
LEAST_CLARITY = 0.85  # of a detection whose look is worth the network's run
OTHER_COLOURS = 28  # levels, between the blocks of two crops
# How long a track waits: behind an obstacle, and if it left the view or was hardly seen.
HIDDEN_SECONDS, GONE_SECONDS = 5, 0.7
SIDE_ROOM, LEAST_PACE = 0.04, 0.3  # in body heights, and a second
CONFIRMED_AT = 1.3  # the sum of a track's chances


class Track:
    def __init__(self, box: Corners) -> None:
        self.motion, self.looks = Kalman(box), deque[Look](maxlen=KEPT_LOOKS)
        self.seen_at = self.looked_at = -np.inf
        self.colours, self.missed, self.leaving = np.zeros(0), False, False
        self.evidence = self.best_chance = 0.0

    @property
    def confirmed(self) -> bool:
        return self.evidence >= CONFIRMED_AT

    def likeness(self, look: Look) -> float:
        return max(float(own() @ look()) for own in self.looks)


class Tracker:
    def __init__(self, height: int, width: int) -> None:
        self.tracks: list[Track] = []
        self._size, self._time = np.array([width, height]), 0.0

    def step(self, time: float, scan: Scan, look_of: Callable[[int], Look]) -> dict[Track, int]:
        """Each track's detection."""
        found, colours, camera_shift = scan
        for track in self.tracks:
            track.motion.predict(time - self._time, camera_shift)
        self._time, look_of = time, cache(look_of)
        clarity: Values = np.where(found.wholeness >= WHOLE, 1, 0.5) * found.clarity.astype(float)
        roughness = 2 - clarity
        worth = self._by_motion(found, roughness)
        worth += self._by_look(worth, clarity, colours, look_of)
        chosen = zip(*linear_sum_assignment(worth.clip(0), maximize=True), strict=True)
        pairs = {self.tracks[row]: int(column) for row, column in chosen if worth[row, column] > 0}
        for track, number in pairs.items():
            track.motion.correct(found.boxes[[number]], roughness[number])
        for number in sorted(
            {*np.flatnonzero(found.chances >= LIKELY).tolist()} - {*pairs.values()}
        ):
            self.tracks.append(track := Track(found.boxes[[number]]))
            pairs[track] = number
        for track in self.tracks:
            track.missed = track not in pairs
        for track, number in pairs.items():
            track.seen_at, track.leaving = time, self._is_leaving(track, found.boxes[number])
            track.evidence += (chance := float(found.chances[number]))
            track.best_chance = max(track.best_chance, chance)
            if not track.looks:  # until there is a clear one
                track.colours = colours[number]
                track.looks.append(look_of(number))
            elif clarity[number] > CLEAR_LOOK and not track.leaving:
                track.colours = colours[number]
                if time - track.looked_at >= LOOK_EVERY:
                    track.looks.append(look_of(number))
                    track.looked_at = time
        return pairs

    def drop_ended(self) -> list[Track]:
        def has_ended(track: Track) -> bool:
            in_view = np.all((track.motion.place[:2] > 0) & (track.motion.place[:2] < self._size))
            patience = HIDDEN_SECONDS if track.confirmed and in_view else GONE_SECONDS
            return self._time - track.seen_at > patience

        ended = list(filter(has_ended, self.tracks))
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def _is_leaving(self, track: Track, box: Corners) -> bool:
        """From when they reach a side of the view, heading out, until they are clear of it."""
        left, top, right, bottom = box
        room, pace = (bottom - top) * SIDE_ROOM, track.motion.velocity[0] / (bottom - top)
        at_left, at_right = left < room, right > self._size[0] - room
        heading_out = (at_left and pace < -LEAST_PACE) or (at_right and pace > LEAST_PACE)
        return bool(heading_out or (track.leaving and (at_left or at_right)))

    def _by_motion(self, found: Detections, roughness: Values) -> Values:
        """[tracks, detections]."""
        densities = [
            track.motion.log_density(found.boxes, roughness) - MISSED * track.missed
            for track in self.tracks
        ]
        worth = np.reshape(densities, (len(self.tracks), len(found.boxes))) - NEWCOMER
        return np.asarray(worth - FAINTNESS * (found.chances < LIKELY))

    def _by_look(
        self, worth: Values, clarity: Values, colours: list[Values], look_of: Callable[[int], Look]
    ) -> Values:
        """Zero for the pairs that motion has settled, one way or the other."""
        evidence = np.zeros_like(worth)
        for column, own in enumerate(worth.T):
            if own.max(initial=-np.inf) <= -LOOK_LIMITS[1] / 2 or clarity[column] < LEAST_CLARITY:
                continue
            track, (*_, second, best) = self.tracks[own.argmax()], np.sort(np.append(own, 0))
            leads = best - max(second, *np.delete(worth[own.argmax()], column), 0) >= CLEAR_LEAD
            changed = np.abs(track.colours - colours[column]).mean() > OTHER_COLOURS
            if track.missed or track.leaving or changed or not leads:
                for row in np.flatnonzero(own > -LOOK_LIMITS[1]):
                    other = self.tracks[row]
                    lead = other.likeness(look_of(column)) - ALIKE - RETURNING * other.leaving
                    evidence[row, column] = np.clip(LOOK_WEIGHT * lead, *LOOK_LIMITS)
                    if other.missed:
                        evidence[row, column] -= max(own[row] - AFTER_HIDING, 0)
        return evidence * clarity**2
