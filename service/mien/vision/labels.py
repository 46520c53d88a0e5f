"""Maps of LIP classes."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien.core.parsing import LIP_UPPER_CLOTHES, PAPER_KEPT_CLASSES
from mien.core.pixels import Pixels
from mien.media.resizing import resize_labels


def class_mask(labels: Pixels, classes: Sequence[int]) -> Pixels:
    """1 where the pixel is of one of these classes, 0 elsewhere."""
    table = np.zeros(256, np.uint8)
    table[list(classes)] = 1
    return np.asarray(cv2.LUT(labels, table))


def shrink_labels(labels: Pixels, height: int, width: int) -> Pixels:
    """A shrunk pixel that mixes in any clothing is clothing, so that none survives CDM."""
    small = resize_labels(labels, height, width)
    clothes = 1 - class_mask(labels, PAPER_KEPT_CLASSES).astype(np.float32)
    method = (
        cv2.INTER_AREA if height < len(labels) and width < labels.shape[1] else cv2.INTER_LINEAR
    )
    touched = cv2.resize(clothes, (width, height), interpolation=method) > 0
    small[touched & (class_mask(small, PAPER_KEPT_CLASSES) == 1)] = LIP_UPPER_CLOTHES
    return small
