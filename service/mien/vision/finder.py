"""Finds the people in a wide photo."""

from collections.abc import Callable

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.models.session import Session
from mien.vision.crops import MIN_WIDTH

STRIDE = 8
TYPICAL_SIZE = np.array([36, 96])  # width and height; the network knows heights of 56 to 150
# The photo is searched at these heights. The last is slow, and only for a photo that seems empty.
LEVELS, LAST_RESORT = (144, 232, 376), 608
WIDEST = 3  # a panorama is searched as if it were this many heights wide
LEAST_SCORE, SURE_SCORE = 0.4, 0.7  # between the two, a box needs a second opinion
BYSTANDER = 0.5  # of the tallest person's height
_PADDING = 32


class Finder:
    def __init__(self, session: Session) -> None:
        self.session = session

    def __call__(self, pixels: Pixels, confirm: Callable[[Box], bool]) -> list[Box]:
        """Left to right, without the small people in the background."""
        found: list[tuple[float, Box]] = []
        smaller = pixels
        for rows in reversed(LEVELS):
            smaller = _at_level(smaller, rows)
            found += self._search(smaller, len(pixels))
        return self._people(found, confirm) or self._people(
            self._search(_at_level(pixels, LAST_RESORT), len(pixels)), confirm
        )

    @staticmethod
    def _people(found: list[tuple[float, Box]], confirm: Callable[[Box], bool]) -> list[Box]:
        people: list[Box] = []
        for score, box in sorted(found, reverse=True):
            repeated = any(
                box.iou(b) > 0.35 or box.shared(b) > 0.7 * min(box.area, b.area) for b in people
            )
            if not repeated and (score >= SURE_SCORE or confirm(box)):
                people.append(box)
        tallest = max((box.height for box in people), default=0)
        return sorted(box for box in people if box.height >= BYSTANDER * tallest)

    def _search(self, pixels: Pixels, original_rows: int) -> list[tuple[float, Box]]:
        rows, columns = pixels.shape[:2]
        padded = cv2.copyMakeBorder(
            pixels, 0, -rows % _PADDING, 0, -columns % _PADDING, cv2.BORDER_CONSTANT
        )
        maps = self.session.run(pixels=padded[None])[0]  # score, centre's offset, log size
        scores, found = maps[0], []
        peaks = (scores >= LEAST_SCORE) & (scores == cv2.dilate(scores, np.ones((3, 3))))
        for row, column in np.argwhere(peaks):
            centre = (np.array([column, row]) + 0.5 + maps[1:3, row, column]) * STRIDE
            size = TYPICAL_SIZE * np.exp(maps[3:5, row, column])
            start, end = (np.clip(centre + side * size / 2, 0, (columns, rows)) for side in (-1, 1))
            box = Box(*(round(n * original_rows / rows) for n in (*start, *(end - start))))
            if min(box.width, box.height) >= MIN_WIDTH:
                found.append((float(scores[row, column]), box))
        return found


def _at_level(pixels: Pixels, rows: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = rows / max(height, width / WIDEST)
    return resize(pixels, max(1, round(height * scale)), max(1, round(width * scale)))
