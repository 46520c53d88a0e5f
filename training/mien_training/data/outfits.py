"""Other clothes on the same person."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien_training.data.backgrounds import Opacity, paste, surface
from mien_training.data.crops import ParsedCrop

CHANCE_OF_RECOLOURING = {
    Part.UPPER_CLOTHES: 0.5,
    Part.LOWER_CLOTHES: 0.35,
    Part.SHOES: 0.2,
    Part.CARRIED: 0.2,
}
WORN = tuple(CHANCE_OF_RECOLOURING)


def dye(random: Generator, pixels: Pixels, garment: Opacity) -> Pixels:
    """The garment in plain or mottled cloth, with nothing left of its own."""
    return paste(surface(random, *garment.shape), garment, pixels)


def recolour(random: Generator, pixels: Pixels, garment: Opacity) -> Pixels:
    """The garment in another colour, with its folds and its print."""
    colour = random.uniform(15, 225) + random.normal(0, random.choice([6, 25, 55]), 3)
    contrast = random.uniform(0.5, 1.4) * np.eye(3)[random.permutation(3)]
    mean = cv2.mean(pixels, (garment > 0.5).view(np.uint8))[:3]
    shift = colour.clip(10, 240) - contrast @ mean
    return paste(np.asarray(cv2.transform(pixels, np.c_[contrast, shift])), garment, pixels)


def weave(random: Generator, pixels: Pixels, garment: Opacity) -> Pixels:
    """Stripes or checks across the garment."""
    height, width = garment.shape
    period, depth = random.uniform(0.025, 0.09) * height, random.uniform(0.3, 0.9)
    down, across = (np.arange(length) % period < period / 2 for length in (height, width))
    weights = [(1, 0), (1, 0), (0.5, 0.5), (0, 1)][random.integers(4)]
    pattern = (depth * (weights[0] * down[:, None] + weights[1] * across)).astype(np.float32)
    thread = np.full_like(pixels, random.choice([20, 230]))
    return paste(thread, garment * pattern, pixels)


def invented_outfit(
    random: Generator, crop: ParsedCrop, other: ParsedCrop
) -> tuple[Pixels, Opacity]:
    """A picture of someone who is in no data set, and where in it they are.

    On the people that it was trained on, a teacher says little more than their labels do.
    """
    pixels, person = crop.pixels, 1 - crop.opacity(Part.BACKGROUND)
    for part, chance in CHANCE_OF_RECOLOURING.items():
        if random.random() < chance:
            pixels = recolour(random, pixels, crop.opacity(part))
    if random.random() < 0.08:
        pixels = weave(random, pixels, crop.opacity(Part.UPPER_CLOTHES))
    if random.random() < 0.4:
        waist = round(len(pixels) * random.uniform(0.45, 0.62))
        legs = cv2.resize(1 - other.opacity(Part.BACKGROUND), person.shape[::-1])
        pixels = np.concatenate([pixels[:waist], resize(other.pixels, *person.shape)[waist:]])
        person[waist:] = legs[waist:]
    return pixels, person
