"""Other outlines on the same body, so that a garment's cut tells no one apart."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.parsing import LIP_BACKGROUND, LIP_UPPER_CLOTHES
from mien.core.pixels import Pixels

NECK, WAIST = 0.22, 0.55  # shares of a crop's height


def other_outline(random: Generator, labels: Pixels) -> Pixels:
    """LIP labels under looser or tighter garments, longer sleeves, a skirt or a bag."""
    labels, (height, width) = labels.copy(), labels.shape
    neck, waist = round(NECK * height), round(WAIST * height)
    for band in (labels[neck:waist], labels[waist:]):
        if random.random() < 0.35:
            band[band != LIP_BACKGROUND] = LIP_UPPER_CLOTHES
        kernel = np.ones((1, 1 + 2 * random.integers(1 + width // 24)), np.uint8)
        body, clothes = band != LIP_BACKGROUND, band == LIP_UPPER_CLOTHES
        if random.random() < 0.6:
            band[(cv2.dilate(clothes.view(np.uint8), kernel) > 0) & ~body] = LIP_UPPER_CLOTHES
        else:
            band[(cv2.erode(body.view(np.uint8), kernel) == 0) & clothes] = LIP_BACKGROUND
    x, _, hips, _ = cv2.boundingRect(labels[waist : waist + 1])
    if hips and random.random() < 0.25:
        hem, flare = random.uniform(0.65, 0.85) * height, random.uniform(0, 0.08) * width
        corners = [(x, waist), (x + hips, waist), (x + hips + flare, hem), (x - flare, hem)]
        cv2.fillConvexPoly(labels, np.array(corners, np.int32), (LIP_UPPER_CLOTHES,))
    if hips and random.random() < 0.35:
        centre = int(x + hips * random.integers(2)), int(random.uniform(0.35, 0.65) * height)
        across, down = (random.uniform(0.06, 0.13, 2) * (1.3 * width, height)).astype(int).tolist()
        cv2.ellipse(labels, centre, (across, down), 0, 0, 360, (LIP_UPPER_CLOTHES,), cv2.FILLED)
    return labels
