"""A picture with a label for each pixel, and the ways to cut it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.parsing import PARSER_SIZE
from mien.core.pixels import Pixels
from mien.media.resizing import resize, resize_labels
from mien_training.data.cameras import jpeg, relight

SHARP_SIZE = (2 * PARSER_SIZE[0], 2 * PARSER_SIZE[1])


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    parts: Pixels

    @property
    def box(self) -> tuple[int, ...]:
        return tuple(cv2.boundingRect(self.parts))

    @property
    def beside(self) -> Pixels:
        """The wider of the two strips that no labelled pixel reaches into."""
        x, _, width, _ = self.box
        return max(self.pixels[:, :x], self.pixels[:, x + width :], key=lambda side: side.shape[1])

    def resized(self, height: int, width: int) -> Photo:
        return Photo(resize(self.pixels, height, width), resize_labels(self.parts, height, width))

    def window(self, x: float, y: float, columns: float, rows: float, lean: float = 0) -> Photo:
        """The part around (x, y), at twice the parser's size. Negative columns mirror it."""
        height, width = SHARP_SIZE
        shear = lean * rows / height
        matrix = np.array(
            [
                [columns / width, shear, x - columns / 2 - shear * height / 2],
                [0, rows / height, y - rows / 2],
            ]
        )

        def warped(layer: Pixels, method: int) -> Pixels:
            flags, border = method | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            return np.asarray(
                cv2.warpAffine(layer, matrix, (width, height), flags=flags, borderMode=border)
            )

        return Photo(warped(self.pixels, cv2.INTER_LINEAR), warped(self.parts, cv2.INTER_NEAREST))


def surveillance_crop(random: Generator, photo: Photo) -> Photo:
    """The person as a distant camera shows them. The parser is measured on these."""
    x, y, width, height = photo.box
    rows = height * random.uniform(0.9, 1.25)
    columns = rows * random.uniform(0.36, 0.52)
    middle = x + width / 2 + random.normal(0, 0.07) * columns, y + height * random.normal(0.5, 0.03)
    crop = photo.window(*middle, columns * random.choice([-1, 1]), rows)
    rows = int(random.integers(56, 150))
    small = relight(random, resize(crop.pixels, rows, rows // 2), 1.5)
    pixels = resize(jpeg(small, int(random.integers(45, 96))), *PARSER_SIZE)
    return Photo(pixels, resize_labels(crop.parts, *PARSER_SIZE))


def any_box(random: Generator, photo: Photo) -> Photo:
    """The person as anyone might box them: tightly, loosely, or cut off at the hips."""
    x, y, width, height = photo.box
    if random.random() < 0.07:
        height = round(height * random.uniform(0.5, 0.9))
    if random.random() < 0.4:
        rows, columns = height * random.uniform(0.97, 1.08), width * random.uniform(0.95, 1.2)
    else:
        rows = height * random.uniform(0.92, 1.28)
        columns = max(rows * random.uniform(0.34, 0.56), 0.9 * width)
    slack = random.normal(0, 0.2, 2) * (abs(columns - width) + 2, abs(rows - height) + 2)
    x, y = slack + np.array([x + width / 2, y + height / 2])
    return photo.window(x, y, columns * random.choice([-1, 1]), rows, random.normal(0, 0.04))
