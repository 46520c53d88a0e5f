"""Finds the people in a picture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mien.core.box import Corners, areas, corners, overlaps, shared_areas
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.models.session import Session

AREA, MOST_ROWS, MOST_ENLARGEMENT = 640 * 384, 448, 2  # of the picture that the network sees
STRIDE = 32
TALL, SMALL_COPY = 220, 0.45  # the network is surest of people between 100 and 220 rows
FAINT, LIKELY = 0.15, 0.35  # a faint detection may continue a track, but starts none
CERTAIN, CONFIRMING = 0.65, 0.45  # under the first, a closer look must give the second
FILLS = 0.5  # of a crop's height
WHOLE = 0.3  # the least chance of a whole body
SAME_BOX, INSIDE = 0.55, 0.9  # IoU; and a box's share that lies within a likelier one
VOTING, SAME_HEAD = 0.65, 0.12  # IoU; and body heights between the tops of two boxes
CROP_ROWS, CROP_MARGIN = 104, 12


class Detections(NamedTuple):
    """The likeliest first."""

    boxes: Corners
    chances: NDArray[np.float32]
    wholeness: NDArray[np.float32]  # the chance that a whole body shows, and not a part

    def only(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> Detections:
        return Detections(*(column[which] for column in self))

    def moved(self, scale: ArrayLike, offset: ArrayLike = (0, 0)) -> Detections:
        """Both are across and down."""
        return self._replace(
            boxes=corners(np.add(self.boxes.reshape(-1, 2) * np.asarray(scale), offset))
        )

    @property
    def clarity(self) -> NDArray[np.float32]:
        """The share of each box that no other person reaches into."""
        shared = shared_areas(self.boxes, self.boxes) * (self.chances >= LIKELY * 0.7)
        np.fill_diagonal(shared, 0)
        return np.asarray(1 - shared.max(1, initial=0) / areas(self.boxes))


NOBODY = Detections(corners(), np.zeros(0, np.float32), np.zeros(0, np.float32))


def joined(these: Detections, those: Detections) -> Detections:
    both = Detections(*map(np.concatenate, zip(these, those, strict=True)))
    return both.only(np.argsort(-both.chances))


def working_size(height: int, width: int) -> tuple[int, int]:
    scale = min((AREA / (height * width)) ** 0.5, MOST_ROWS / height, MOST_ENLARGEMENT)
    return max(1, round(height * scale)), max(1, round(width * scale))


class Detector:
    def __init__(self, session: Session) -> None:
        self.session = session

    def __call__(self, pixels: Pixels, size: tuple[int, int] | None = None) -> Detections:
        """The boxes are on a picture of this height and width, of which `pixels` may be a copy."""
        size = size or pixels.shape[:2]
        return self._search_at(pixels, working_size(*size), size)

    def in_crop(self, pixels: Pixels) -> Detections:
        """Whoever fills a crop. It takes a fifteenth of a photo's time."""
        height, width = pixels.shape[:2]
        columns = int(np.clip(CROP_ROWS * width / height, CROP_ROWS / 3, 2 * CROP_ROWS))
        found = self._search_at(pixels, (CROP_ROWS, columns), (height, width), CROP_MARGIN)
        return found.only(found.boxes[:, 3] - found.boxes[:, 1] >= FILLS * height)

    def closer_look(self, crop: Pixels) -> float:
        """The chance of a person again, at the network's best size and without the scene."""
        return float(self.in_crop(crop).chances.max(initial=0))

    def _search_at(
        self, pixels: Pixels, seen: tuple[int, int], size: tuple[int, ...], margin: int = 0
    ) -> Detections:
        return self.search(resize(pixels, *seen), margin).moved(np.divide(size, seen)[::-1])

    def search(self, pixels: Pixels, margin: int = 0) -> Detections:
        """The pixels as they are, within a black margin; and a small copy, for tall people."""
        found = self._cells(pixels, margin)
        if len(pixels) > TALL:
            size = [max(1, round(SMALL_COPY * length)) for length in pixels.shape[:2]]
            tall = self._cells(resize(pixels, *size), margin)
            found = joined(found, tall.moved(np.divide(pixels.shape[:2], size)[::-1]))
        return _without_repeats(found)

    def _cells(self, pixels: Pixels, margin: int) -> Detections:
        rows, columns = pixels.shape[:2]
        below, beside = (margin + -(length + 2 * margin) % STRIDE for length in (rows, columns))
        padded = cv2.copyMakeBorder(pixels, margin, below, margin, beside, cv2.BORDER_CONSTANT)
        cells = self.session.run(pixels=padded[None])[0]
        cells = cells[cells[:, 4] >= FAINT]
        boxes = corners((cells[:, :4] - margin).clip(0, (columns, rows) * 2))
        found = Detections(boxes, cells[:, 4], cells[:, 5])
        return found.only((boxes[:, 2:] - boxes[:, :2]).min(1) >= 4)


def _without_repeats(found: Detections) -> Detections:
    """Non-maximum suppression, in which the boxes of one person vote on its edges."""
    extents = np.c_[found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]
    numbers = cv2.dnn.NMSBoxes(extents.tolist(), found.chances.tolist(), 0, SAME_BOX)
    kept = found.only(np.asarray(numbers, np.intp))
    votes = (overlaps(kept.boxes, found.boxes) > VOTING) * found.chances**2
    kept = kept._replace(boxes=corners(votes @ found.boxes / votes.sum(1, keepdims=True)))
    return kept.only(~_nested(kept))


def _nested(found: Detections) -> NDArray[np.bool_]:
    """A part of someone likelier, or a tighter or looser box around them."""
    boxes, sizes = found.boxes, areas(found.boxes)
    shared = np.tril(shared_areas(boxes, boxes), -1)  # with each likelier one
    doubtful = (found.wholeness < WHOLE) | (found.chances < LIKELY)
    part = (shared > INSIDE * sizes[:, None]) & doubtful[:, None]
    crowns = np.c_[(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 1]]
    apart = np.linalg.norm(crowns[:, None] - crowns, axis=2) / (boxes[:, 3] - boxes[:, 1])
    same_head = (shared > INSIDE * np.minimum.outer(sizes, sizes)) & (apart < SAME_HEAD)
    return np.asarray((part | same_head).any(1))
