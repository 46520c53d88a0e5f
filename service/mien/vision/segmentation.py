"""Cuts one person's silhouette out of a frame. It needs no background, so the camera may move."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.parsing import PARSER_SIZE, Part
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.vision.parser import Parser
from mien.vision.silhouettes import Cutout, Skip, align, body_of

HEADROOM = 1.14
ROWS = PARSER_SIZE[0]
NARROWEST, WIDEST = 0.5, 0.72  # of the window's height; a stride is wider than a box between two
LEAST_AREA, LEAST_ROWS = 0.04, 0.7  # shares of the window


def _full_contrast(pixels: Pixels) -> Pixels:
    darkest, brightest = int(pixels.min()), int(pixels.max())
    gain = min(3, 255 / max(brightest - darkest, 1))
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain, beta=-gain * darkest))


def silhouette_in(frame: Pixels, box: Box, parser: Parser) -> Callable[[], Cutout | Skip]:
    """It keeps only the person's window, and runs the parser when it is called."""
    height = HEADROOM * box.height
    aspect = float(np.clip(1.35 * box.width / height, NARROWEST, WIDEST))
    centre = box.centre_x, box.y + box.height / 2
    window = cv2.getRectSubPix(frame, (round(aspect * height), round(height)), centre)
    return partial(_cut, resize(np.asarray(window), *PARSER_SIZE), aspect, box, parser)


def _cut(window: Pixels, aspect: float, box: Box, parser: Parser) -> Cutout | Skip:
    parsing = parser(_full_contrast(window))
    mask = cv2.resize(parsing.chances[Part.BACKGROUND], (round(aspect * ROWS), ROWS)) < 0.5
    if mask.mean() < LEAST_AREA:
        return Skip.EMPTY
    body, _, _ = body_of(mask * np.uint8(255))
    if len(body) < LEAST_ROWS * ROWS:
        return Skip.PARTIAL
    return Cutout(align(body), box.centre_x, round(len(body) / ROWS * HEADROOM * box.height))
