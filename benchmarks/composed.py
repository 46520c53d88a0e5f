"""Synthetic videos with known tracks, from training data only. Mien's settings were chosen on them.

A walker is a CASIA-B walk (people 001-074) filled with the colours of a Market-1501 training
person, before a photo of a place.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mien.core.box import Box
from mien.core.limits import Limits
from mien.core.parsing import Part
from mien.evaluation.gait_sets import LAST_TRAINING_SUBJECT, opengait_frames
from mien.media.mp4 import write_mp4
from mien.media.timing import FRAME_RATE
from mien.vision.intake import Intake

SIDE = 128  # of a walker, before scaling
SPEEDS = {"018": 0.25, "054": 0.6, "090": 0.8, "126": 0.6, "162": 0.25}  # body heights a second
SHOT_SECONDS, SHORTEST_STRIDE, LONGEST_STRIDE = 1.5, 22, 34  # the strides in frames


def _pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def _spans(mask):
    """The first and the last marked column of each row."""
    edges = mask.argmax(1), mask.shape[1] - 1 - mask[:, ::-1].argmax(1)
    rows, marked = np.arange(len(mask)), mask.any(1)
    return [np.interp(rows, rows[marked], edge[marked])[:, None] for edge in edges]


def _one_stride(frames):
    lags = range(SHORTEST_STRIDE, min(LONGEST_STRIDE, len(frames) - 12))
    lag = min(lags, key=lambda lag: cv2.absdiff(frames[lag:], frames[:-lag]).mean())
    return frames[(len(frames) - lag) // 2 :][:lag]


@dataclass
class Walker:
    subject: int
    stride: np.ndarray  # silhouettes, facing left
    shots: list  # of one person by one camera: pixels and mask
    speed: float

    def figure(self, time):
        """Colours and opacity, SIDE by SIDE."""
        frame = self.stride[round(time * FRAME_RATE) % len(self.stride)]
        soft = cv2.GaussianBlur(cv2.resize(frame, (SIDE, SIDE)), (0, 0), 1.2) / np.float32(255)
        pixels, mask = self.shots[int(time / SHOT_SECONDS) % len(self.shots)]
        (first, last), (start, end) = _spans(soft > 0.5), _spans(mask)
        across = ((np.arange(SIDE) - first) / np.maximum(last - first, 1)).clip(0.05, 0.95)
        columns = np.float32(start + across * (end - start))
        rows = np.indices((SIDE, SIDE), np.float32)[0]
        return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR), (3 * soft - 1).clip(0, 1)


@dataclass
class Composer:
    casia_b: Path
    market: Path
    places: Path

    @cached_property
    def _cameras(self):
        paths = sorted((self.market / "bounding_box_train").glob("*.jpg"))
        groups = (list(own) for _, own in groupby(paths, lambda path: path.name[:9]))
        return [own for own in groups if len(own) >= 3]

    @cached_property
    def _parser(self):
        return Intake(Limits()).parser

    def place(self, random, size):
        paths = sorted(self.places.glob("*.jpg"))
        return cv2.resize(_pixels(paths[random.integers(len(paths))]), size[::-1])

    def walker(self, random, subject=None, view=None, sequence="nm-01"):
        while True:
            who = subject or random.integers(1, LAST_TRAINING_SUBJECT + 1)
            seen_from = view or random.choice(list(SPEEDS))
            file = self.casia_b / f"{who:03}" / sequence / seen_from / f"{seen_from}.pkl"
            if file.exists() and len(frames := opengait_frames(file)) > LONGEST_STRIDE + 4:
                return Walker(who, _one_stride(frames), self._shots(random), SPEEDS[seen_from])
            if subject and view:
                return None

    def _shots(self, random):
        shots = []
        while len(shots) < 2:
            shots = []
            for path in self._cameras[random.integers(len(self._cameras))][:4]:
                parsing = self._parser(pixels := _pixels(path))
                mask = np.uint8(parsing.chances[Part.BACKGROUND] < 0.5)
                if parsing.shows_a_person and parsing.body_height > 0.8:
                    body = Box(*cv2.boundingRect(mask))
                    pixels, mask = (cv2.resize(body.cut(x), (64, SIDE)) for x in (pixels, mask))
                    shots.append((pixels, mask > 0))
        return shots


def paste(scene, figure, centre, height, mirrored=False):
    """Returns the walker's box, if half of it is in view."""
    scale = height / SIDE
    colours, opacity = (
        cv2.resize(x[:, ::-1] if mirrored else x, None, fx=scale, fy=scale) for x in figure
    )
    x, y = (round(middle - len(opacity) / 2) for middle in centre)
    shown = Box(x, y, *opacity.shape).clipped(*scene.shape[1::-1])
    if min(shown.width, shown.height) <= 0:
        return None
    own = shown._replace(x=shown.x - x, y=shown.y - y)
    share = np.ascontiguousarray(own.cut(opacity))
    shown.cut(scene)[:] = cv2.blendLinear(own.cut(colours), shown.cut(scene), share, 1 - share)
    body = Box(*cv2.boundingRect(np.uint8(opacity > 0.5)))
    body = body._replace(x=body.x + x, y=body.y + y)
    return body.clipped(*scene.shape[1::-1]) if 2 * body.shared(shown) > body.area else None


def compose(composer, file, seed, size, seconds, at_once, height, rate=25, hand_held=False):
    """`at_once` people cross, turn and pass behind a post, each followed by another when they
    leave. `height` is a share of the frame's. Returns (frame, person, box) for each sighting."""
    random, (rows, columns), truth = np.random.default_rng(seed), size, []
    sway = round(0.08 * rows) * hand_held
    place = composer.place(random, (rows + 2 * sway, columns + 2 * sway))
    post = Box(round(random.uniform(0.3, 0.7) * columns), 0, round(0.3 * height * rows), 2 * rows)
    noises = [random.integers(0, 5, (*size, 3), np.uint8) for _ in range(7)]

    def passage(first):
        walker, heading = composer.walker(random), random.choice([-1, 1])
        x = random.uniform(0, columns) if first else (1 - heading) / 2 * columns
        x -= heading * (not first) * random.uniform(0.3, 1) * height * rows
        depth, drift, time = random.uniform(-1, 1), random.normal(0, 0.15), 0
        turn = random.uniform(2, 14)
        while True:
            tall = height * rows * (1 + 0.2 * depth)
            if (
                not -1.5 * tall < x < columns + 1.5 * tall
                or (x - columns / 2) * heading > (columns + tall) / 2
            ):
                return
            y = rows / 2 + depth * (1 - 1.3 * height) * rows / 5
            yield depth, walker, time, (x + sway, y + sway), tall, heading > 0
            pace = np.tanh(2 * (turn - time))  # they slow down to turn
            if time > turn > 0:
                heading, turn = -heading, -1
            x += heading * abs(pace) * walker.speed * tall / rate
            depth, time = np.clip(depth + drift / rate, -1, 1), time + 1 / rate

    def lane():
        yield from passage(True)
        while True:
            yield from passage(False)

    def frames():
        lanes, people = [lane() for _ in range(at_once)], []
        for number in range(round(seconds * rate)):
            scene, now = place.copy(), number / rate
            x, y = (round(sway * (1 + np.sin(k * now) * np.cos(3 * now))) for k in (1.1, 0.7))
            for _, walker, time, *where in sorted(map(next, lanes), key=lambda step: step[0]):
                if not any(walker is known for known in people):
                    people.append(walker)
                if box := paste(scene, walker.figure(time), *where):
                    box = box._replace(x=box.x - x, y=box.y - y)
                    if 2 * box.shared(Box(0, 0, columns, rows)) > box.area:
                        truth.append((number, id(walker), box.clipped(columns, rows)))
            post.cut(scene)[:] = post.cut(place)
            yield now, cv2.add(Box(x, y, columns, rows).cut(scene), noises[number % len(noises)])

    with file.open("wb") as target:
        write_mp4(frames(), target)
    return truth
