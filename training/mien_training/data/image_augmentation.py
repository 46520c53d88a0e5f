"""Flip, crop and erasing from the paper; relighting and recolouring of our own."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mien.media.images import Pixels

IMAGENET_MEAN = (124, 116, 104)


def flip_and_crop(random: Generator, pixels: Pixels, height: int, width: int) -> Pixels:
    """A slightly shifted and zoomed view, at the network's input size."""
    zoom = np.exp(random.uniform(-0.1, 0.1))
    x_scale = zoom * width / pixels.shape[1] * random.choice([-1, 1])
    y_scale = zoom * height / pixels.shape[0]
    x, y = random.uniform(-0.04, 0.04, 2) * height + ((width - 1) / 2, (height - 1) / 2)
    x -= x_scale * (pixels.shape[1] - 1) / 2
    y -= y_scale * (pixels.shape[0] - 1) / 2
    matrix = np.array([[x_scale, 0, x], [0, y_scale, y]])
    return np.asarray(cv2.warpAffine(pixels, matrix, (width, height), borderValue=IMAGENET_MEAN))


def erase(random: Generator, pixels: Pixels) -> None:
    height, width = pixels.shape[:2]
    area, aspect = random.uniform(0.02, 0.3) * height * width, np.exp(random.uniform(-1.2, 1.2))
    rows, columns = (
        min(int((area * aspect) ** 0.5), height),
        min(int((area / aspect) ** 0.5), width),
    )
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    pixels[top : top + rows, left : left + columns] = IMAGENET_MEAN


def relight(random: Generator, pixels: Pixels, strength: float = 1) -> Pixels:
    """Another camera's exposure, gamma and white balance."""
    gain = np.exp(strength * (random.normal(0, 0.12) + random.normal(0, 0.03, 3)))
    levels = (np.arange(256)[:, None] / 255) ** np.exp(strength * random.normal(0, 0.12))
    return np.asarray(cv2.LUT(pixels, (255 * levels * gain).clip(0, 255).astype(np.uint8)[:, None]))


def grey(pixels: Pixels) -> Pixels:
    """As a night camera sees."""
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def dye(random: Generator, pixels: Pixels, garments: Sequence[NDArray[np.bool_]]) -> Pixels:
    """Paint each garment one random colour, under random mottling."""
    pixels, size = pixels.copy(), pixels.shape[1::-1]
    for garment in garments:
        cells = random.integers(2, 16, 2)
        colour = random.uniform(10, 230) + random.normal(0, random.choice([8, 35]), 3)
        mottled = colour + random.normal(0, random.uniform(0, 30), (*cells, 1))
        cloth = cv2.resize(mottled.clip(0, 255).astype(np.uint8), size)
        cv2.copyTo(cloth, garment.view(np.uint8), pixels)
    return pixels
