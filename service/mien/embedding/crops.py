"""A picture's normalised input: the person's crop, with the user's labels if there are any."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mien.embedding.fusion import PAPER_KEPT_CLASSES, disentangled_map, resize, resize_labels
from mien.embedding.parsing import Parsing
from mien.errors import BadInput
from mien.media.images import Pixels

# Crops are stored no larger than the largest input that a recipe uses.
MAX_HEIGHT, MAX_WIDTH = 384, 192
MIN_HEIGHT, MIN_WIDTH = 16, 8
_UPPER_CLOTHES = 5


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> "Box":
        try:
            x, y, width, height = (round(float(n)) for n in text.strip("()[] ").split(","))
        except (ValueError, OverflowError):
            raise BadInput(
                "`box` must be four numbers, x,y,width,height, as in 40,10,80,200."
            ) from None
        if min(width, height) <= 0:
            raise BadInput("`box` needs a width and a height of at least one pixel.")
        return cls(x, y, width, height)

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def inside(self, width: int, height: int) -> "Box":
        """Clipped to the picture. Detectors overshoot, but mostly outside is a mistake."""
        x, y = max(self.x, 0), max(self.y, 0)
        right, bottom = min(self.x + self.width, width), min(self.y + self.height, height)
        if 2 * self.shared(Box(0, 0, width, height)) < self.area:
            raise BadInput(
                f"the box lies mostly outside the {width}x{height} picture. "
                "Give x,y,width,height in pixels of the upright picture."
            )
        return Box(x, y, right - x, bottom - y)

    @property
    def centre_x(self) -> float:
        return self.x + self.width / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared(self, other: "Box") -> int:
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0)

    def iou(self, other: "Box") -> float:
        return self.shared(other) / max(self.area + other.area - self.shared(other), 1)

    def grown(self, share: float) -> "Box":
        """By this share of its height, on every side."""
        margin = round(share * self.height)
        return Box(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def scaled(self, factor: float) -> "Box":
        return Box(*(round(n * factor) for n in self))

    def cut(self, pixels: Pixels) -> Pixels:
        return pixels[self.y : self.y + self.height, self.x : self.x + self.width]


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    labels: Pixels | None = None  # the user's
    parsing: Parsing | None = None  # if a parser has seen these pixels already; never stored


def normalise_crop(pixels: Pixels, labels: Pixels | None = None) -> Crop:
    height, width = pixels.shape[:2]
    if height < MIN_HEIGHT or width < MIN_WIDTH:
        raise BadInput(
            f"the person is {width}x{height} pixels, under the least of {MIN_WIDTH}x{MIN_HEIGHT}. "
            "Send a larger picture or box."
        )
    scale = min(MAX_HEIGHT / height, MAX_WIDTH / width, 1)
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    if labels is not None and scale < 1:
        labels = _shrink_labels(labels, *size)
    return Crop(resize(pixels, *size), labels)


def _shrink_labels(labels: Pixels, height: int, width: int) -> Pixels:
    """A shrunk pixel that mixes in any clothing is clothing, so that none survives the fusion."""
    small = resize_labels(labels, height, width)
    clothes = 1 - disentangled_map(labels, PAPER_KEPT_CLASSES).astype(np.float32)
    method = (
        cv2.INTER_AREA if height < len(labels) and width < labels.shape[1] else cv2.INTER_LINEAR
    )
    touched = cv2.resize(clothes, (width, height), interpolation=method) > 0
    small[touched & (disentangled_map(small, PAPER_KEPT_CLASSES) == 1)] = _UPPER_CLOTHES
    return small
