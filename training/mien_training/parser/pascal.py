"""Pascal-Person-Part: everyday photos whose labels name body parts, and not what covers them."""

from pathlib import Path

import cv2
import numpy as np

from mien.core.limits import Limits
from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien.media.folders import children
from mien.media.images import decode_image
from mien_training.parser.photos import Photo

HEAD = 4
LEAST_HEIGHT, LEAST_ASPECT = 80, 1.3
_ARM = [Part.SKIN, Part.UPPER_CLOTHES, Part.CARRIED]
# What each of Pascal's body parts may be, in the order of its labels 1 to 6.
_CANDIDATES = [
    _ARM,
    [Part.HAIR, Part.SKIN, Part.UPPER_CLOTHES, Part.LOWER_CLOTHES, Part.CARRIED],
    [Part.SKIN, Part.SHOES, Part.LOWER_CLOTHES],
    [Part.HAIR, Part.SKIN, Part.UPPER_CLOTHES],
    [Part.SKIN, Part.UPPER_CLOTHES, Part.LOWER_CLOTHES, Part.CARRIED],
    _ARM,
]
# [labels, parts]. The parser's own parts come first, and Pascal's body parts follow them.
POSSIBLE_PARTS = np.array(
    [np.isin(list(Part), parts) for parts in [*([part] for part in Part), *_CANDIDATES]]
)


def _pixels(labels: Path) -> Pixels:
    with (labels.parents[1] / "JPEGImages" / f"{labels.stem}.jpg").open("rb") as file:
        return decode_image(file, Limits())


def read_pascal(root: Path) -> list[Photo]:
    """A photo for each upright person who touches no other, labelled as in `POSSIBLE_PARTS`."""
    people = []
    for path in children(root / "gt_masks"):
        labels = np.load(path)
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(labels)
        for number, (x, y, width, height, _) in enumerate(boxes[1:], 1):
            if height < max(LEAST_HEIGHT, LEAST_ASPECT * width):
                continue
            margin = height // 4
            around = np.s_[
                max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin
            ]
            own = labels[around] * (regions[around] == number)
            if cv2.connectedComponents((own == HEAD).view(np.uint8))[0] != 2:
                continue
            pixels = _pixels(path)[around].copy()
            people.append(Photo(pixels, np.where(own > 0, own + len(Part) - 1, own)))
    return people
