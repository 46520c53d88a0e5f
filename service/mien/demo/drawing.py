"""Draws cartoon people, standing or walking. The same numbers always give the same picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.pixels import Pixels

HAIR, UPPER, COAT, PANTS, FACE, ARM, LEG, SHOE = 2, 5, 7, 9, 13, 14, 16, 18  # LIP's classes
SKINS = [(236, 196, 168), (128, 84, 58), (206, 158, 118), (88, 58, 44), (224, 176, 146)]
HAIRS = [(24, 20, 20), (206, 172, 104), (126, 58, 30), (176, 176, 180), (70, 48, 32), (24, 20, 20)]
SHOES = [
    (240, 240, 240),
    (196, 36, 40),
    (26, 26, 30),
    (40, 90, 200),
    (226, 200, 50),
    (50, 160, 80),
    (130, 84, 44),
]
Point = tuple[float, float]


@dataclass(frozen=True)
class Build:
    """Lengths are shares of the person's height."""

    hip: float
    girth: float
    head: float
    hair_length: float
    sleeve: float
    stride: float
    arm_swing: float
    stoop: float
    period: float  # frames per gait cycle

    @classmethod
    def of(cls, person: int) -> Build:
        low = (0.46, 0.8, 0.054, -0.08, 0.1, 0.28, 0.1, -0.02, 22)
        high = (0.56, 1.35, 0.072, 0.16, 0.7, 0.52, 0.6, 0.07, 30)
        return cls(*np.random.default_rng([1, person]).uniform(low, high))


class _Canvas:
    """LIP labels. x runs from the body's middle and y from the crown, in body heights."""

    def __init__(self, size: tuple[int, ...], crown: Point, height: float) -> None:
        self.labels, self.crown, self.height = np.zeros(size, np.uint8), crown, height

    def _at(self, point: Point) -> tuple[int, int]:
        return round(self.crown[0] + point[0] * self.height), round(
            self.crown[1] + point[1] * self.height
        )

    def limb(self, start: Point, end: Point, width: float, label: int) -> None:
        cv2.line(
            self.labels, self._at(start), self._at(end), label, max(1, round(width * self.height))
        )

    def oval(self, centre: Point, across: float, down: float, label: int) -> None:
        cv2.ellipse(
            self.labels,
            self._at(centre),
            (round(across * self.height), round(down * self.height)),
            0,
            0,
            360,
            label,
            -1,
        )

    def shape(self, corners: list[Point], label: int) -> None:
        cv2.fillPoly(self.labels, [np.array([self._at(corner) for corner in corners])], label)


def _along(start: Point, angle: float, length: float) -> Point:
    return start[0] + length * math.sin(angle), start[1] + length * math.cos(angle)


def _draw_person(canvas: _Canvas, build: Build, phase: float, side_on: bool, coat: bool) -> None:
    """Side on, the person faces left."""
    half = build.girth * (0.06 if side_on else 0.095) + 0.014 * coat
    lean, top = -build.stoop * side_on, COAT if coat else UPPER
    shoulder, bone = 2.9 * build.head, (0.97 - build.hip) / 2
    for side in (-1, 1):
        swing = side * math.sin(phase)
        hip = (0 if side_on else side * half * 0.5, build.hip)
        thigh = -build.stride * swing if side_on else side * 0.04 + 0.04 * swing
        knee = _along(hip, thigh, bone)
        ankle = _along(knee, thigh + side_on * 0.7 * max(0, side * math.cos(phase)), bone)
        canvas.limb(hip, knee, 0.082 * build.girth, PANTS)
        canvas.limb(knee, ankle, 0.06 * build.girth, PANTS)
        canvas.oval(
            (ankle[0] - 0.02 * side_on, ankle[1] + 0.008), 0.055 if side_on else 0.04, 0.028, SHOE
        )
    canvas.limb((lean, shoulder), (lean, build.head * 1.5), 0.048, FACE)
    hem = build.hip + 0.16 * coat
    trunk = [(lean + 0.03, shoulder - 0.025), (lean + half, shoulder), (half * 0.92, hem)]
    canvas.shape(
        [*trunk, (-half * 0.92, hem), (lean - half, shoulder), (lean - 0.03, shoulder - 0.025)], top
    )
    for side in (-1, 1):
        joint = (lean if side_on else side * half, shoulder + 0.025)
        angle = side * (build.arm_swing * math.sin(phase) if side_on else 0.14)
        elbow = _along(joint, angle, 0.16)
        hand = _along(elbow, angle - (0.3 if side_on else side * 0.12), 0.16)
        canvas.limb(joint, elbow, 0.044 * build.girth, ARM)
        canvas.limb(elbow, hand, 0.038 * build.girth, ARM)
        canvas.limb(
            joint,
            elbow if coat else _along(joint, angle, 0.16 * build.sleeve),
            0.056 * build.girth,
            top,
        )
    r, x = build.head, lean * 1.3
    canvas.oval((x + 0.012 * side_on, r), r * 0.95, r, HAIR)
    if build.hair_length > 0:
        for offset in (0.6,) if side_on else (-0.75, 0.75):
            canvas.limb((x + offset * r, r), (x + offset * r, r + build.hair_length), r * 0.6, HAIR)
    canvas.oval((x - 0.012 * side_on, r * 1.4), r * 0.72, r * 0.85, FACE)


def _paint(labels: Pixels, person: int, outfit: int, scene: Pixels) -> Pixels:
    upper, lower = np.random.default_rng([2, person, outfit]).uniform(20, (230, 140), (3, 2)).T
    palette = np.zeros((20, 3), np.float32)
    palette[[FACE, ARM, LEG]], palette[HAIR] = (
        SKINS[person % len(SKINS)],
        HAIRS[person % len(HAIRS)],
    )
    palette[[UPPER, COAT]], palette[PANTS], palette[SHOE] = upper, lower, SHOES[person % len(SHOES)]
    body = np.asarray(labels > 0, np.uint8)
    depth = cv2.distanceTransform(body, cv2.DIST_L2, 3)
    rounded = 0.72 + 0.28 * np.sqrt(depth / max(depth.max(), 1))
    return np.where(body[..., None], palette[labels] * rounded[..., None], scene).astype(np.uint8)


def street(height: int, width: int, seed: int = 0) -> Pixels:
    """An empty, mottled scene."""
    random = np.random.default_rng([3, seed])
    blotches = random.normal(165, 9, (height // 16 + 2, width // 16 + 2, 1)) + random.normal(
        0, 3, 3
    )
    return np.asarray(cv2.resize(blotches.clip(0, 255).astype(np.uint8), (width, height)))


def portrait_with_labels(person: int, outfit: int = 0, shot: int = 0) -> tuple[Pixels, Pixels]:
    """256x128. `shot` varies the pose, the framing and the street."""
    random = np.random.default_rng([4, person, shot])
    canvas = _Canvas(
        (256, 128), (random.uniform(60, 68), random.uniform(6, 11)), random.uniform(230, 240)
    )
    _draw_person(
        canvas, Build.of(person), random.uniform(0, 2 * math.pi), side_on=False, coat=False
    )
    painted = _paint(canvas.labels, person, outfit, street(256, 128, 100 * person + shot))
    return np.asarray(cv2.GaussianBlur(painted, (3, 3), 0)), canvas.labels


def portrait(person: int, outfit: int = 0, shot: int = 0) -> Pixels:
    return portrait_with_labels(person, outfit, shot)[0]


def draw_walker(
    scene: Pixels,
    person: int,
    outfit: int,
    crown: Point,
    height: float,
    frame: float,
    rightward: bool = False,
) -> Box | None:
    """Paints onto `scene`, and returns where they show. `frame` says how far their stride is."""
    left, right = (round(max(0, crown[0] + side * height / 2)) for side in (-1, 1))
    if not (strip := scene[:, left:right]).size:
        return None
    x, build = crown[0] - left, Build.of(person)
    canvas = _Canvas(strip.shape[:2], (strip.shape[1] - x if rightward else x, crown[1]), height)
    _draw_person(canvas, build, 2 * math.pi * frame / build.period, side_on=True, coat=False)
    labels = np.ascontiguousarray(canvas.labels[:, :: -1 if rightward else 1])
    strip[:] = _paint(labels, person, outfit, strip)
    shown = Box(*cv2.boundingRect(labels))
    return shown._replace(x=shown.x + left) if shown.area else None


def walk_labels(person: int, frames: int = 60, coat: bool = False, shot: int = 0) -> Pixels:
    """[frames, 240, 320]: a walk from right to left, all of it in view."""
    build, random, drawn = Build.of(person), np.random.default_rng([5, person, shot]), []
    start, height = random.uniform(0, 2 * math.pi), random.uniform(130, 160)
    for frame, x in enumerate(np.linspace(265, 55, frames)):
        canvas = _Canvas((240, 320), (x, 45), height)
        _draw_person(
            canvas, build, start + 2 * math.pi * frame / build.period, side_on=True, coat=coat
        )
        drawn.append(canvas.labels)
    return np.stack(drawn)


def walk_silhouettes(person: int, frames: int = 60, coat: bool = False, shot: int = 0) -> Pixels:
    return np.asarray((walk_labels(person, frames, coat, shot) > 0) * np.uint8(255))


def walk_video(person: int, frames: int = 60, outfit: int = 0, shot: int = 0) -> Pixels:
    scene = street(240, 320, shot)
    return np.stack(
        [
            _paint(labels, person, outfit, scene)
            for labels in walk_labels(person, frames, False, shot)
        ]
    )
