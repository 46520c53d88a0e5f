"""Cuts out the people in a frame. Motion says where to look; the parser, which shadows and
look-alike backgrounds do not fool, says whether it is a person and draws the outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien.vision.foreground import Motion
from mien.vision.parser import Parser
from mien.vision.silhouettes import Skip, align, body_of

LEAST_HEIGHT = 32  # pixels of the working frame
MOST_BLOBS = 6
LOOKS = 3
HEADROOM = 1.14
ROWS = 128
LEAST_MOVING_SHARE = 0.3
# The chance of "person" that a pixel needs if it is still, moves faintly, or moves plainly.
CHANCE_NEEDED = np.array([0.65, 0.2, 0.03])
_UPRIGHT = np.ones((9, 1), np.uint8)  # a shaking camera makes flat streaks, which this removes
_BRIDGE = np.ones((15, 3), np.uint8)  # joins a head or a foot that the mask has cut off


@dataclass(frozen=True)
class Detection:
    box: Box
    silhouette: Pixels | Skip


def segment_people(motion: Motion, parser: Parser) -> list[Detection]:
    detections: list[Detection] = []
    for blob in _blobs(motion):
        if any(detection.box.shared(blob) > blob.area / 2 for detection in detections):
            continue
        detection = _outline(motion, blob, parser)
        if detection and all(other.box.iou(detection.box) < 0.3 for other in detections):
            detections.append(detection)
    return detections


def _blobs(motion: Motion) -> list[Box]:
    solid = cv2.morphologyEx(
        cv2.morphologyEx(motion.mask, cv2.MORPH_OPEN, _UPRIGHT), cv2.MORPH_CLOSE, _BRIDGE
    )
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = sorted(
        (Box(*cv2.boundingRect(outline)) for outline in outlines), key=lambda box: -box.area
    )
    return [_without_shadow(motion, box) for box in boxes if box.height >= LEAST_HEIGHT][
        :MOST_BLOBS
    ]


def _without_shadow(motion: Motion, box: Box) -> Box:
    """A blob too wide for one person is narrowed to where the change is strongest."""
    width = round(0.6 * box.height)
    if box.width <= width:
        return box
    strength = (box.cut(motion.difference).astype(np.float32) ** 2).sum(0)
    return box._replace(
        x=box.x + int(np.convolve(strength, np.hanning(width), "valid").argmax()), width=width
    )


def _full_contrast(pixels: Pixels) -> Pixels:
    darkest, brightest = int(pixels.min()), int(pixels.max())
    gain = min(3, 255 / max(brightest - darkest, 1))
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain, beta=-gain * darkest))


def _outline(motion: Motion, guess: Box, parser: Parser) -> Detection | None:
    """The parser expects a person who fills its window, so it looks again until they do."""
    frame_height, frame_width = motion.mask.shape
    for _ in range(LOOKS):
        scale = HEADROOM * guess.height / ROWS
        columns = round(np.clip(1.25 * guess.width / scale, ROWS / 2, ROWS * 0.72))
        left, top = (
            guess.centre_x - scale * columns / 2,
            guess.y + (guess.height - scale * ROWS) / 2,
        )
        to_frame = np.array([[scale, 0, left + (scale - 1) / 2], [0, scale, top + (scale - 1) / 2]])
        pixels, moving, difference = (
            cv2.warpAffine(
                layer,
                to_frame,
                (columns, ROWS),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for layer in (motion.frame.pixels, motion.mask, motion.difference)
        )
        person = cv2.resize(
            1 - parser(_full_contrast(np.asarray(pixels))).chances[Part.BACKGROUND], (columns, ROWS)
        )
        plainly_moving = (moving > 127) & (difference > difference.max() / 2.5)
        mask = person > CHANCE_NEEDED[(moving > 127).astype(np.uint8) + plainly_moving]
        if mask.mean() < 0.04 or moving[mask].mean() < 255 * LEAST_MOVING_SHARE:
            return None
        body, x, y = body_of(mask * np.uint8(255))
        found = Box(
            *(
                round(n)
                for n in (
                    left + x * scale,
                    top + y * scale,
                    body.shape[1] * scale,
                    len(body) * scale,
                )
            )
        )
        if found.height < LEAST_HEIGHT or found.width > found.height:
            return None
        if (
            min(
                found.x,
                found.y,
                frame_width - found.x - found.width,
                frame_height - found.y - found.height,
            )
            <= 0
        ):
            return Detection(found, Skip.CUT)
        clear = min(x, y, columns - x - body.shape[1], ROWS - y - len(body)) > 0
        if clear and len(body) > 0.72 * ROWS:
            return Detection(found, align(body))
        guess = found if clear else found.grown(0.08)
    return Detection(found, Skip.CUT)
