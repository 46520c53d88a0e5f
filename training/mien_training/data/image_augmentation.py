"""Flip, crop and erasing from the paper, and the boxes and obstacles of real footage."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.pixels import Colour, Pixels
from mien_training.data.backgrounds import Backgrounds

IMAGENET_MEAN = (124, 116, 104)


def flip_and_crop(random: Generator, pixels: Pixels, fill: Colour, top_cut: float = 1) -> Pixels:
    """A slightly shifted and zoomed view. At most the share `top_cut` is lost at the top."""
    height, width = pixels.shape[:2]
    scale = np.exp(random.uniform(-0.1, 0.1)) * np.array([random.choice([-1, 1]), 1])
    middle = np.array([width - 1, height - 1]) / 2
    shift = random.uniform(-0.04, 0.04, 2) * height + middle * (1 - scale)
    matrix = np.c_[np.diag(scale), shift]
    matrix[1, 2] = max(matrix[1, 2], -top_cut * height)
    return np.asarray(cv2.warpAffine(pixels, matrix, (width, height), borderValue=fill))


def rebox(random: Generator, pixels: Pixels, top_cut: float = 1) -> Pixels:
    """As another detector would cut it: looser, tighter, leaning, or without the legs."""
    height, width = pixels.shape[:2]
    across, down = np.exp(random.uniform((-0.33, -0.17), (0.25, 0.1)))
    x, y = random.normal(0, (0.05 * width, 0.025 * height)) + np.array([width, height]) / 2
    if random.random() < 0.05:
        down = random.uniform(1.15, 1.6)
        y = down * height / 2
    linear = np.array([[across * random.choice([-1, 1]), random.normal(0, 0.05)], [0, down]])
    matrix = np.c_[linear, (x, y) - linear @ (width / 2, height / 2)]
    matrix[1, 2] = max(matrix[1, 2], -top_cut * height)
    return np.asarray(
        cv2.warpAffine(pixels, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )


def hide(random: Generator, pixels: Pixels, obstacles: Backgrounds) -> None:
    """Behind a counter, or a door's frame."""
    height, width = pixels.shape[:2]
    rows, columns = (int(length * random.uniform(0.2, 0.5)) for length in (height, width))
    hidden = (pixels[-rows:], pixels[-rows:], pixels[:, :columns], pixels[:, -columns:])
    region = hidden[random.integers(len(hidden))]
    region[:] = obstacles(random, *region.shape[:2])


def erase(random: Generator, pixels: Pixels, fill: Colour) -> None:
    height, width = pixels.shape[:2]
    area, aspect = random.uniform(0.02, 0.3) * height * width, np.exp(random.uniform(-1.2, 1.2))
    rows, columns = (
        min(int((area * aspect) ** 0.5), height),
        min(int((area / aspect) ** 0.5), width),
    )
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    pixels[top : top + rows, left : left + columns] = fill
