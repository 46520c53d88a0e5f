"""Other places to stand a person in."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.folders import files_under, is_note
from mien.media.images import open_image, upright_rgb
from mien.media.resizing import resize

Opacity = NDArray[np.float32]  # 0 to 1 for each pixel
SCENE_HEIGHT = 256


class Backgrounds:
    """Patches of the pictures in a folder, and plain or mottled surfaces."""

    def __init__(self, folder: Path | None) -> None:
        self.paths = [path for path in files_under(folder) if not is_note(path)] if folder else []

    def __call__(self, random: Generator, height: int, width: int) -> Pixels:
        if not self.paths or random.random() < 0.15:
            return surface(random, height, width)
        return patch(random, _scene(self.paths[random.integers(len(self.paths))]), height, width)


@cache
def _scene(path: Path) -> Pixels:
    with path.open("rb") as file, open_image(file, Limits()) as image:
        pixels = upright_rgb(image, image.height / SCENE_HEIGHT)
    return resize(pixels, *np.minimum(pixels.shape[:2], SCENE_HEIGHT))


def patch(random: Generator, scene: Pixels, height: int, width: int) -> Pixels:
    rows = max(1, int(len(scene) * random.uniform(0.3, 1)))
    columns = min(max(1, rows * width // height), scene.shape[1])
    top, left = random.integers((len(scene) - rows + 1, scene.shape[1] - columns + 1))
    return resize(scene[top : top + rows, left : left + columns], height, width)


def surface(random: Generator, height: int, width: int) -> Pixels:
    cells = (*random.choice([1, 2, 4, 16, 64], 2), random.choice([1, 3]))
    colour = random.uniform(0, 255) + random.normal(0, random.choice([8, 60]), 3)
    mottled = colour + random.normal(0, random.uniform(0, 50), cells)
    return resize(mottled.clip(0, 255).astype(np.uint8), height, width)


def paste(pixels: Pixels, opacity: Opacity, background: Pixels) -> Pixels:
    return np.asarray(cv2.blendLinear(pixels, background, opacity, 1 - opacity))


def soft_edged(mask: NDArray[np.bool_]) -> Opacity:
    return np.asarray(cv2.blur(mask.astype(np.float32), (3, 3)))
