"""A rectangle in a picture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien.core.errors import BadInput
from mien.core.pixels import Pixels

Corners = NDArray[np.float32]  # [boxes, 4]: left, top, right and bottom


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def parse(cls, text: str) -> Box:
        try:
            x, y, width, height = (round(float(n)) for n in text.strip("()[] ").split(","))
        except ValueError, OverflowError:
            raise BadInput(
                "`box` must be four numbers, x,y,width,height, as in 40,10,80,200."
            ) from None
        if min(width, height) <= 0:
            raise BadInput("`box` needs a width and a height of at least one pixel.")
        return cls(x, y, width, height)

    @classmethod
    def around(cls, edges: Iterable[float]) -> Box:
        """From left, top, right and bottom."""
        left, top, right, bottom = (round(float(edge)) for edge in edges)
        return cls(left, top, right - left, bottom - top)

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def inside(self, width: int, height: int) -> Box:
        """Clipped to the picture. Detectors overshoot, but mostly outside is a mistake."""
        if 2 * self.shared(Box(0, 0, width, height)) < self.area:
            raise BadInput(
                f"the box lies mostly outside the {width}x{height} picture. "
                "Give x,y,width,height in pixels of the upright picture."
            )
        return self.clipped(width, height)

    def clipped(self, width: int, height: int) -> Box:
        right, bottom = min(self.x + self.width, width), min(self.y + self.height, height)
        return Box.around((max(self.x, 0), max(self.y, 0), right, bottom))

    @property
    def centre_x(self) -> float:
        return self.x + self.width / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    def shared(self, other: Box) -> int:
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0)

    def iou(self, other: Box) -> float:
        return self.shared(other) / max(self.area + other.area - self.shared(other), 1)

    def grown(self, share: float) -> Box:
        """By this share of its height, on every side."""
        margin = round(share * self.height)
        return Box(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def scaled(self, factor: float) -> Box:
        return Box(*(round(n * factor) for n in self))

    def cut(self, pixels: Pixels) -> Pixels:
        return pixels[self.y : self.y + self.height, self.x : self.x + self.width]


def corners(rows: ArrayLike = ()) -> Corners:
    return np.array(rows, np.float32).reshape(-1, 4)


def areas(boxes: Corners) -> NDArray[np.float32]:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(1))


def shared_areas(these: Corners, those: Corners) -> NDArray[np.float32]:
    """[these, those]."""
    starts = np.maximum(these[:, None, :2], those[:, :2])
    return np.asarray((np.minimum(these[:, None, 2:], those[:, 2:]) - starts).clip(0).prod(2))


def overlaps(these: Corners, those: Corners) -> NDArray[np.float32]:
    """Intersection over union: [these, those]."""
    shared = shared_areas(these, those)
    return np.asarray(shared / np.maximum(areas(these)[:, None] + areas(those) - shared, 1e-6))
