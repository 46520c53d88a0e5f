"""Resizing pictures and label maps."""

import cv2
import numpy as np

from mien.core.pixels import Pixels


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinking = pixels.shape[0] > height and pixels.shape[1] > width
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method))


def resize_labels(labels: Pixels, height: int, width: int) -> Pixels:
    return np.asarray(cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
