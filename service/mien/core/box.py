"""A rectangle in a picture."""

from typing import NamedTuple

from mien.core.errors import BadInput
from mien.core.pixels import Pixels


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
