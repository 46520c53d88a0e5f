"""A small picture of an observation."""

import numpy as np

from mien.core.observation import Observation
from mien.core.pixels import Pixels
from mien.media.resizing import resize

THUMBNAIL_HEIGHT = 192


def thumbnail(observation: Observation) -> Pixels:
    """The best crop, or else the walk's mean silhouette."""
    if observation.walk and not observation.crops:
        return np.asarray(observation.walk.silhouettes.mean(0), np.uint8)
    pixels = observation.crops[0].pixels
    height, width = pixels.shape[:2]
    scale = min(1, THUMBNAIL_HEIGHT / height)
    return resize(pixels, round(height * scale), max(1, round(width * scale)))
