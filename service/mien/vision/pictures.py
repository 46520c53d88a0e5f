"""A still picture to an observation of its one person, or of each of its people."""

from dataclasses import replace
from typing import IO

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.box import Box, Corners
from mien.core.errors import BadInput, naming
from mien.core.limits import Limits
from mien.core.observation import Crop, Observation
from mien.core.pixels import Pixels
from mien.media.images import decode_labels, open_image, upright_rgb, upright_size
from mien.vision import crops
from mien.vision.crops import BYSTANDER, MARGIN, MAX_HEIGHT, MAX_WIDTH, crop_around, normalise_crop
from mien.vision.detector import (
    CERTAIN,
    CONFIRMING,
    LIKELY,
    MOST_ROWS,
    NOBODY,
    WHOLE,
    Detections,
    Detector,
)
from mien.vision.parser import Parser

CROP_ASPECT = 1.9  # height over width; no camera makes a photo this narrow
CROP_FILLS, CROP_SPANS = 0.8, 0.5  # of the height, and of a wider crop's width
WHOLE_IN_CROP = 0.75  # the detector is surer there than in a scene
LEAST_MASKED = 0.1  # of a box, for the mask to show a person there
_LABEL_BYTES = 8  # a pixel, to shrink a mask
_NOBODY = "no person was found in it. Show someone from head to foot, or mark them with `box`."


def read_crop(
    file: IO[bytes], limits: Limits, box: Box | None = None, mask: IO[bytes] | None = None
) -> tuple[Crop, Box]:
    """The part of a picture in `box`, or all of it."""
    return _cut(file, limits, box, _labels(mask, limits) if mask else None)


def judged(crop: Crop, box: Box, detector: Detector, parser: Parser) -> Observation:
    """A crop that someone else has cut, with what is poor about it."""
    found = detector.in_crop(crop.pixels)
    if len(found.boxes):
        whole = found.wholeness[0] >= WHOLE_IN_CROP
        return Observation(crops=(crop,), box=box, poor=None if whole else crops.PART_OF_A_BODY)
    crop = replace(crop, parsing=(parsing := parser(crop.pixels)))  # for a second opinion
    return Observation(
        crops=(crop,), box=box, poor=None if parsing.shows_a_person else crops.NOBODY
    )


def people_in_picture(
    file: IO[bytes], limits: Limits, detector: Detector, parser: Parser
) -> list[Observation]:
    """Left to right. The picture may be a crop already."""
    with open_image(file, limits) as image:
        width, height = upright_size(image)
        pixels = upright_rgb(image, height / MOST_ROWS)
    # A small, narrow picture is likely a detector's crop, with passers-by in it or not.
    small_crop = CROP_ASPECT * width <= height <= MAX_HEIGHT
    found = NOBODY if small_crop else _people(pixels, height, width, detector)
    boxes = [Box.around(row) for row in found.boxes]
    if height >= width and (not boxes or _fills(boxes[0], height, width)):
        seen = judged(normalise_crop(pixels), Box(0, 0, width, height), detector, parser)
        return [] if seen.poor == crops.NOBODY else [seen]
    shrink = max(1, min((box.height for box in boxes), default=np.inf) / crops.SHARP_HEIGHT)
    if len(pixels) * shrink < height:
        del image
        with open_image(file, limits) as image:  # again, since its people need more pixels
            return _observations(upright_rgb(image, shrink), height, boxes, found.wholeness)
    return _observations(pixels, height, boxes, found.wholeness)


def _people(pixels: Pixels, height: int, width: int, detector: Detector) -> Detections:
    """`pixels` may be fewer than those of the picture, of this size, that the boxes are on."""

    def confirmed(edges: Corners) -> bool:
        crop = crop_around(pixels, Box.around(edges * len(pixels) / height))
        return detector.closer_look(crop.pixels) >= CONFIRMING

    found = detector(pixels, (height, width))
    kept = [
        chance >= CERTAIN or (chance >= LIKELY and confirmed(edges))
        for edges, chance in zip(found.boxes, found.chances, strict=True)
    ]
    return found.only(np.array(kept, bool))


def _fills(box: Box, height: int, width: int) -> bool:
    narrow = height >= CROP_ASPECT * width
    return box.height > CROP_FILLS * height and (narrow or box.width > CROP_SPANS * width)


def _observations(
    pixels: Pixels, height: int, boxes: list[Box], wholeness: NDArray[np.float32]
) -> list[Observation]:
    return [
        Observation(
            crops=(crop_around(pixels, box.scaled(len(pixels) / height)),),
            box=box,
            poor=crops.fault_of(box, whole >= WHOLE),
        )
        for box, whole in sorted(zip(boxes, wholeness.tolist(), strict=True))
    ]


def the_one_in_picture(people: list[Observation]) -> Observation:
    """Not the small people in the background, nor parts of those whom the edge cuts."""
    people = [seen for seen in people if not seen.poor or _is_tallest(seen, people)]
    boxes = [seen.box for seen in people if seen.box]
    chosen = _only_one(boxes)
    return people[boxes.index(chosen)]


def _is_tallest(seen: Observation, people: list[Observation]) -> bool:
    return seen is max(people, key=lambda other: other.box.height if other.box else 0)


def find_masked_crop(
    file: IO[bytes], mask: IO[bytes], limits: Limits, detector: Detector
) -> tuple[Crop, Box]:
    """The one person whom a mask marks."""
    labels = _labels(mask, limits)
    height, width = labels.shape
    marked = Box(*cv2.boundingRect(labels))
    small_and_narrow = CROP_ASPECT * width <= height <= MAX_HEIGHT
    if small_and_narrow or (height >= width and marked.height > CROP_FILLS * height):
        return _cut(file, limits, None, labels)
    with open_image(file, limits) as image:
        _check_size(labels, *upright_size(image))
        found = _people(upright_rgb(image, height / MOST_ROWS), height, width, detector)
    del image  # before the picture is decoded again, at full size
    boxes = sorted(Box.around(row) for row in found.boxes)
    people = [box for box in boxes if np.count_nonzero(box.cut(labels)) > LEAST_MASKED * box.area]
    if not people and marked.area:
        people = [marked]
    return _cut(file, limits, _only_one(people).grown(MARGIN).clipped(width, height), labels)


def _only_one(people: list[Box]) -> Box:
    tallest = max((box.height for box in people), default=0)
    people = [box for box in people if box.height >= BYSTANDER * tallest]
    if len(people) > 1:
        raise BadInput(
            f"it shows {len(people)} people. Choose one with `box`: {'; '.join(map(str, people))}.",
            boxes=people,
        )
    if not people:
        raise BadInput(_NOBODY)
    return people[0]


def _labels(mask: IO[bytes], limits: Limits) -> Pixels:
    with naming("mask"):
        return decode_labels(mask, limits)


def _check_size(labels: Pixels, width: int, height: int) -> None:
    if labels.shape != (height, width):
        raise BadInput(
            f"the mask is {labels.shape[1]}x{labels.shape[0]} and the upright picture is "
            f"{width}x{height}. Give a mask of the picture's size, or of the box's."
        )


def _cut(
    file: IO[bytes], limits: Limits, box: Box | None, labels: Pixels | None
) -> tuple[Crop, Box]:
    with open_image(file, limits, 0 if labels is None else _LABEL_BYTES) as image:
        width, height = upright_size(image)
        box = box.inside(width, height) if box else Box(0, 0, width, height)
        if labels is not None and labels.shape != (box.height, box.width):
            _check_size(labels, width, height)
            labels = box.cut(labels)
        # A JPEG's fast shrinking would blur clothes across the edges of a supplied mask.
        shrink = max(box.height / MAX_HEIGHT, box.width / MAX_WIDTH) if labels is None else 1
        pixels = upright_rgb(image, shrink)
        return normalise_crop(box.scaled(len(pixels) / height).cut(pixels), labels), box
