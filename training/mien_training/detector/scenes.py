"""Training scenes: mosaics of photos, with people from surveillance crops pasted in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.box import areas, corners, shared_areas
from mien.core.pixels import Pixels
from mien.demo.drawing import draw_walker, portrait_with_labels, street
from mien.media.resizing import resize
from mien_training.data import cameras
from mien_training.data.backgrounds import Opacity, paste, patch, surface
from mien_training.detector.objective import PERSON, UNSURE
from mien_training.detector.photos import PART, UNTOLD, WHOLE, BoxedPhoto

SIDE, MOST_BOXES = 320, 40
LEAST_HEIGHT = 16  # pixels; smaller people count neither way
LEAST_VISIBLE = 0.3
PASTED_HEIGHTS = 26, 240
DRAWN = 0.04  # of the pasted people are cartoons, so that the demo's can be found


@dataclass(frozen=True)
class Cutout:
    """A surveillance crop, and where the parser sees its person."""

    pixels: Pixels
    opacity: Opacity


class Scenes:
    def __init__(
        self, sets: Sequence[tuple[float, Sequence[BoxedPhoto]]], cutouts: Sequence[Cutout]
    ) -> None:
        """Each set of photos comes with its weight."""
        weights, self.sets = zip(*(pair for pair in sets if pair[1]), strict=True)
        self.shares, self.cutouts = np.array(weights) / sum(weights), cutouts

    def batch(self, random: Generator, size: int) -> list[np.ndarray]:
        pixels = np.empty((size, SIDE, SIDE, 3), np.uint8)
        boxes, kinds = np.zeros((size, MOST_BOXES, 4), np.float32), np.zeros((size, MOST_BOXES))
        wholeness = np.full_like(kinds, UNTOLD, np.float32)
        for number in range(size):
            scene = self(random)
            pixels[number], people = scene.pixels, min(len(scene.people), MOST_BOXES)
            own = np.vstack([scene.people, scene.unsure])[:MOST_BOXES]
            boxes[number, : len(own)], kinds[number, : len(own)] = own, UNSURE
            kinds[number, :people], wholeness[number, :people] = PERSON, scene.wholeness[:people]
        return [pixels, boxes, kinds, wholeness]

    def __call__(self, random: Generator) -> BoxedPhoto:
        scene = self._mosaic(random)
        if self.cutouts and random.random() < 0.45:
            height = _log_uniform(random, *PASTED_HEIGHTS)
            for _ in range(random.integers(1, 7)):
                scene = self._with_one_more(random, scene, height * random.uniform(0.8, 1.25))
        return replace(scene, pixels=_filmed(random, scene.pixels))

    def _photo(self, random: Generator) -> BoxedPhoto:
        photos: Sequence[BoxedPhoto] = self.sets[random.choice(len(self.sets), p=self.shares)]
        return photos[int(random.integers(len(photos)))]

    def _mosaic(self, random: Generator) -> BoxedPhoto:
        pixels, people, wholeness, unsure = np.empty((SIDE, SIDE, 3), np.uint8), [], [], []
        several = random.random() < 0.55
        cuts = (
            [0, int(random.integers(100, SIDE - 100)), SIDE] if several else [0, SIDE] for _ in "xy"
        )
        for (left, right), (top, bottom) in product(*map(pairwise, cuts)):
            tile = _tile(random, self._photo(random), right - left, bottom - top)
            pixels[top:bottom, left:right] = tile.pixels
            people.append(np.add(tile.people, corners([left, top] * 2)))
            wholeness.append(tile.wholeness)
            unsure.append(np.add(tile.unsure, corners([left, top] * 2)))
        return BoxedPhoto(pixels, np.vstack(people), np.hstack(wholeness), np.vstack(unsure))

    def _with_one_more(self, random: Generator, scene: BoxedPhoto, height: float) -> BoxedPhoto:
        """Often beside the last one, as people walk. The scene's pixels change in place."""
        cutout = self.cutouts[int(random.integers(len(self.cutouts)))]
        if random.random() < DRAWN:
            cutout = _drawn(random)
        shown = (
            random.uniform(0.22, 0.55) if random.random() < 0.1 else 1
        )  # of the body, from above
        rows = round(height * shown**0.3)
        columns = min(round(rows / shown * random.uniform(0.33, 0.5)), SIDE)
        pixels = resize(cutout.pixels[: round(shown * len(cutout.pixels))], rows, columns)
        upper = cutout.opacity[: round(shown * len(cutout.opacity))]
        opacity = np.asarray(cv2.resize(upper, (columns, rows)))
        left, top, across, down = cv2.boundingRect((opacity > 0.5).view(np.uint8))
        x, y = random.integers((SIDE - columns + 1, SIDE - rows + 1))
        if len(scene.people) and random.random() < 0.4:
            near = scene.people[-1, :2] + random.normal(0, (0.25 * rows, 0.1 * rows))
            x, y = near.clip(0, (SIDE - columns, SIDE - rows)).astype(int)
        box, kind = corners([x + left, y + top, x + left + across, y + top + down]), random.random()
        if kind < 0.5:  # with some of their own surroundings, in case the parser cut them badly
            halo = cv2.dilate(opacity, np.ones((1 + rows // 10,) * 2))
            opacity = np.maximum(opacity, cv2.blur(halo, (1 + rows // 12,) * 2))
        if 0.38 < kind < 0.56:  # a seam around nobody, or seams would pass for people
            pixels, box = patch(random, self._empty_photo(random), rows, columns), corners()
            opacity = np.asarray(
                cv2.blur(cv2.dilate(opacity, np.ones((1 + rows // 6,) * 2)), (3, 3))
            )
        if random.random() < 0.15:  # a crop with its edges, as the service checks one
            opacity = np.ones_like(opacity)
        covered = shared_areas(scene.people, corners([x, y, x + columns, y + rows]))[:, 0]
        if (covered > (0.75 if len(box) else 0.2) * areas(scene.people)).any():
            return scene
        region = scene.pixels[y : y + rows, x : x + columns]
        region[:] = paste(pixels, np.asarray(opacity, np.float32), region)
        if len(box) and random.random() < 0.12:  # behind a pole or a desk
            start, width = random.integers(columns), 1 + random.integers(1 + columns // 3)
            hidden = region[:, start : start + width] if kind < 0.7 else region[-rows // 3 :]
            hidden[:] = surface(random, *hidden.shape[:2])
        wholeness = np.append(scene.wholeness, [WHOLE if shown == 1 else PART] * len(box))
        return replace(scene, people=np.vstack([scene.people, box]), wholeness=wholeness)

    def _empty_photo(self, random: Generator) -> Pixels:
        photo = self._photo(random)
        return surface(random, 64, 64) if len(photo.people) + len(photo.unsure) else photo.pixels


def _drawn(random: Generator) -> Cutout:
    """Never one of the demo's or the tests' own people, whose numbers are lower."""
    person = int(random.integers(10**3, 10**6))
    if random.random() < 0.3:
        pixels, labels = portrait_with_labels(person)
        return Cutout(pixels, (labels > 0).astype(np.float32))
    empty = street(128, 60, person)
    stride, rightward = random.uniform(0, 30), random.random() < 0.5
    draw_walker(pixels := empty.copy(), person, 0, (30, 4), 118, stride, rightward)
    return Cutout(pixels, np.asarray((pixels != empty).any(2), np.float32))


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _tile(random: Generator, photo: BoxedPhoto, width: int, height: int) -> BoxedPhoto:
    """A view of the photo: zoomed, a little stretched and turned, and perhaps mirrored."""
    size, tile = np.array(photo.pixels.shape[1::-1]), np.array([width, height])
    scale = min((tile / size).max() * _log_uniform(random, 0.65, 1.7), 2.2)
    # Warping alone would alias what it shrinks, as no camera does.
    shrink = 2 if scale < 0.6 else 1
    source = resize(photo.pixels[: size[1] // shrink * shrink], *(size[::-1] // shrink))
    stretch = _log_uniform(random, 0.85, 1.18)
    scales, turn = scale * np.array([stretch, 1 / stretch]), random.normal(0, 0.04)
    linear = np.array([[1, turn], [-turn, 1]]) * scales * (random.choice([-1, 1]), 1)
    middle = tile / 2 + random.uniform(-0.5, 0.5, 2) * abs(tile - size * scales)
    shift = middle - linear @ size / 2
    fill = (0, 0, 0) if random.random() < 0.5 else random.integers(256, size=3).tolist()
    pixels = cv2.warpAffine(
        source, np.c_[linear * shrink, shift], (width, height), borderValue=fill
    )

    boxes = np.vstack([photo.people, photo.unsure])
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift
    halves = (boxes[:, 2:] - boxes[:, :2]) / 2 * scales
    whole = corners(np.c_[centres - halves, centres + halves])
    boxes = whole.clip(0, corners([*tile, *tile]))
    visible, lengths = areas(boxes) / areas(whole).clip(1e-6), boxes[:, 2:] - boxes[:, :2]
    plain = (visible > LEAST_VISIBLE) & (lengths >= (6, LEAST_HEIGHT)).all(1)
    plain[len(photo.people) :] = False
    above, below = (abs(boxes - whole)[plain][:, 1::2] / (2 * halves[plain, 1:])).T
    wholeness = photo.wholeness[plain[: len(photo.people)]]
    wholeness = np.where((above > 0.06) | (below > 0.15), wholeness.clip(max=UNTOLD), wholeness)
    wholeness[(above > 0.25) | (below > 0.42)] = PART
    return BoxedPhoto(np.asarray(pixels), boxes[plain], wholeness, boxes[~plain & (visible > 0)])


def _filmed(random: Generator, pixels: Pixels) -> Pixels:
    pixels = cameras.relight(random, pixels, 2)
    if random.random() < 0.3:
        pixels = cameras.fade(random, pixels)
    if random.random() < 0.15:
        pixels = cameras.grey(pixels)
    if random.random() < 0.08:
        pixels = cameras.darken(random, pixels)
    if random.random() < 0.3:
        side = round(SIDE / _log_uniform(random, 1.1, 2.5))
        small = np.asarray(cv2.resize(pixels, (side, side)), np.uint8)
        pixels = resize(cameras.jpeg(small, int(random.integers(30, 90))), SIDE, SIDE)
    return pixels
