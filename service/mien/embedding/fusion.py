"""CDM, the controllable disentanglement method: blank out what a person can change."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien.media.images import Pixels

# LIP's background, hair, face, arms, legs and shoes.
PAPER_KEPT_CLASSES = (0, 2, 13, 14, 15, 16, 17, 18, 19)
Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinking = pixels.shape[0] > height and pixels.shape[1] > width
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method))


def resize_labels(labels: Pixels, height: int, width: int) -> Pixels:
    return np.asarray(cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))


def disentangled_map(labels: Pixels, kept_classes: Sequence[int]) -> Pixels:
    """1 where the pixel's class is kept, 0 elsewhere."""
    table = np.zeros(256, np.uint8)
    table[list(kept_classes)] = 1
    return np.asarray(cv2.LUT(labels, table))


def cdm(pixels: Pixels, labels: Pixels, kept_classes: Sequence[int], blank: Colour) -> Pixels:
    """Fuse at the labels' size, before any other resize could bleed clothes into kept pixels."""
    pixels = resize(pixels, labels.shape[0], labels.shape[1])
    blanked = np.asarray(cv2.merge([np.full_like(labels, level) for level in blank]))
    return np.asarray(cv2.copyTo(pixels, disentangled_map(labels, kept_classes), blanked))
