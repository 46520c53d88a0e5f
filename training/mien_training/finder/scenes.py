"""Synthetic scenes: people, cut out or with their own surroundings, over pieces of street."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.box import Box
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien_training.data.backgrounds import Backgrounds
from mien_training.data.cameras import relight
from mien_training.parser.examples import nobody
from mien_training.parser.photos import Photo

SIDE = 160
LEAST_HEIGHT, MOST_HEIGHT = 56, 150


class Scenes:
    def __init__(
        self,
        photos: list[Photo],
        crops: list[Photo],
        places: list[Pixels],
        backgrounds: Backgrounds,
    ) -> None:
        self.photos, self.crops, self.places, self.backgrounds = photos, crops, places, backgrounds

    def __call__(self, random: Generator) -> tuple[Pixels, list[Box]]:
        """The boxes may reach outside the scene, and may be of any size."""
        scene, boxes = self._backdrop(random), list[Box]()
        if random.random() < 0.45:  # nothing is cut out here, so seams cannot be the only clue
            too_near = random.random() < 0.25
            height = random.uniform(230, 500) if too_near else _height(random)
            boxes.append(_paste(random, scene, _pick(random, self.photos), height, cut_out=False))
        for _ in range(random.choice(4, p=[0.35, 0.3, 0.2, 0.15])):
            person = _pick(random, self.crops if random.random() < 0.7 else self.photos)
            trial = scene.copy()
            if random.random() < 0.15:  # a seam around nobody
                surface = nobody(random, _pick(random, self.photos), self.backgrounds).pixels
                surface = resize(surface, *person.parts.shape)
                blob = cv2.dilate(person.parts, np.ones((25, 25)))
                box = _paste(
                    random, trial, Photo(surface, np.asarray(blob)), _height(random), cut_out=True
                )
                added = []
            else:
                cut_out = len(person.parts) > SIDE or random.random() < 0.6
                box = _paste(random, trial, person, _height(random), cut_out)
                added = [box]
            if all(box.shared(other) < 0.3 * min(box.area, other.area) for other in boxes):
                scene, boxes = trial, boxes + added
        if random.random() < 0.1:
            scene = np.dstack([cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)] * 3)
        return relight(random, scene, 2), boxes

    def _backdrop(self, random: Generator) -> Pixels:
        scene = self._street(random)
        for _ in range(random.integers(3)):
            (top, left), (bottom, right) = np.sort(
                random.integers(-40, SIDE + 40, (2, 2)).clip(0), 0
            )
            scene[top:bottom, left:right] = self._street(random)[top:bottom, left:right]
        return scene

    def _street(self, random: Generator) -> Pixels:
        """Mostly as sharp and busy as the people are, or sharpness would give them away."""
        photo, kind = _pick(random, self.photos), random.random()
        piece = photo.beside
        if self.places and random.random() < 0.5:
            piece = self.places[random.integers(len(self.places))]
        elif kind < 0.15 or piece.shape[1] < 16 or random.random() < 0.3:
            return self.backgrounds(random, SIDE, SIDE).copy()
        elif kind < 0.35:
            piece = np.rot90(photo.pixels, int(random.integers(1, 4)))
        elif kind < 0.5:
            piece = np.hstack([_pick(random, self.crops).pixels[:, :12] for _ in range(12)])
        scale = random.uniform(0.45, 1.1)
        piece = resize(np.ascontiguousarray(piece), *(round(n * scale) for n in piece.shape[:2]))
        top, left = (random.integers(max(n - SIDE, 0) + 1) for n in piece.shape[:2])
        piece = piece[top : top + SIDE, left : left + SIDE]
        return np.pad(
            piece, ((0, SIDE - len(piece)), (0, SIDE - piece.shape[1]), (0, 0)), "reflect"
        )


def _pick(random: Generator, photos: list[Photo]) -> Photo:
    return photos[random.integers(len(photos))]


def _height(random: Generator) -> float:
    return float(np.exp(random.uniform(np.log(LEAST_HEIGHT), np.log(MOST_HEIGHT))))


def _paste(random: Generator, scene: Pixels, person: Photo, height: float, cut_out: bool) -> Box:
    scale = height / person.box[3]
    size = (
        round(len(person.parts) * scale),
        round(person.parts.shape[1] * scale * random.uniform(0.85, 1.1)),
    )
    pixels = relight(random, resize(person.pixels, *size))
    body = resize((person.parts > 0) * np.uint8(255), *size)
    if random.random() < 0.5:
        pixels, body = pixels[:, ::-1].copy(), body[:, ::-1].copy()
    box = Box(*cv2.boundingRect((body > 100).astype(np.uint8)))
    slack = abs(SIDE - height) / 2 + 0.12 * height
    x = round(random.uniform(8, SIDE - 8) - box.centre_x)
    y = round(SIDE / 2 + random.uniform(-slack, slack) - box.y - box.height / 2)
    shift = np.array([[1.0, 0, x], [0, 1, y]])
    cover = cv2.warpAffine(body if cut_out else np.full_like(body, 255), shift, (SIDE, SIDE))
    alpha = cv2.GaussianBlur(cover, (3, 3), random.uniform(0.3, 1)).astype(np.float32) / 255
    moved = cv2.warpAffine(pixels, shift, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    scene[:] = cv2.blendLinear(moved, scene, alpha, 1 - alpha)
    return box._replace(x=box.x + x, y=box.y + y)
