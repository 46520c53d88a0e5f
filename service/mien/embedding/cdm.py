"""CDM, the controllable disentanglement method: blank out what a person can change."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien.core.pixels import Colour, Pixels
from mien.media.resizing import resize
from mien.vision.labels import class_mask


def disentangled_map(labels: Pixels, kept_classes: Sequence[int]) -> Pixels:
    """1 where the pixel's class is kept, 0 elsewhere."""
    return class_mask(labels, kept_classes)


def cdm(pixels: Pixels, labels: Pixels, kept_classes: Sequence[int], blank: Colour) -> Pixels:
    """Fuse at the labels' size, before any other resize could bleed clothes into kept pixels."""
    pixels = resize(pixels, labels.shape[0], labels.shape[1])
    blanked = np.asarray(cv2.merge([np.full_like(labels, level) for level in blank]))
    return np.asarray(cv2.copyTo(pixels, disentangled_map(labels, kept_classes), blanked))


def cdm_input(
    pixels: Pixels,
    labels: Pixels,
    kept_classes: Sequence[int],
    blank: Colour,
    size: tuple[int, int],
) -> Pixels:
    """What a network with CDM sees, at its input size."""
    return resize(cdm(pixels, labels, kept_classes, blank), *size)
