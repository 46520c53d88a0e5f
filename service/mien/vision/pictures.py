"""A still picture to the person's crop."""

from dataclasses import replace
from typing import IO

import cv2
import numpy as np

from mien.core.box import Box
from mien.core.errors import BadInput, naming
from mien.core.limits import Limits
from mien.core.observation import Crop
from mien.core.parsing import FILLS
from mien.core.pixels import Pixels
from mien.media.images import decode_labels, open_image, upright_rgb, upright_size
from mien.vision.crops import MAX_HEIGHT, MAX_WIDTH, normalise_crop
from mien.vision.finder import LAST_RESORT, Finder
from mien.vision.parser import Parser

CROP_ASPECT = 1.9  # height over width; no camera makes a photo this narrow
CROP_FILLS = 0.8  # of the height
SHARP_HEIGHT = 192  # a smaller person is decoded again, at full size
MARGIN = 0.03
LEAST_MASKED = 0.1  # of a box, for the mask to show a person there
_LABEL_BYTES = 8  # a pixel, to shrink a mask


def read_crop(
    file: IO[bytes], limits: Limits, box: Box | None = None, mask: IO[bytes] | None = None
) -> tuple[Crop, Box]:
    """The part of a picture in `box`, or all of it."""
    return _cut(file, limits, box, _labels(mask, limits) if mask else None)


def find_crop(file: IO[bytes], limits: Limits, parser: Parser, finder: Finder) -> tuple[Crop, Box]:
    """The one person in a picture, which may be a crop already or a wide photo."""
    with open_image(file, limits) as image:
        width, height = upright_size(image)
        pixels = upright_rgb(image, height / LAST_RESORT)
        whole, scale = Box(0, 0, width, height), len(pixels) / height
        filled = None  # the whole picture as a crop, if a person fills it
        if height >= width:
            crop = normalise_crop(pixels)
            crop = replace(crop, parsing=(parsing := parser(crop.pixels)))
            # A small, narrow picture is likely a detector's crop, which may have lost its head.
            small, narrow = height <= MAX_HEIGHT, height >= CROP_ASPECT * width
            if parsing.shows_a_person or (small and narrow and parsing.body_height > FILLS):
                filled = crop
            if filled and narrow and (small or parsing.body_height > CROP_FILLS):
                return filled, whole
        found = finder(pixels, confirm=lambda box: parser(box.cut(pixels)).shows_a_person)
        if filled and not found:
            return filled, whole
        box = _only_one([box.scaled(1 / scale) for box in found], whole)
        if scale == 1 or box.height * scale >= SHARP_HEIGHT:
            return normalise_crop(box.scaled(scale).cut(pixels)), box
    return _cut(file, limits, box, None)


def find_masked_crop(
    file: IO[bytes], mask: IO[bytes], limits: Limits, finder: Finder
) -> tuple[Crop, Box]:
    """As `find_crop`, with the mask in the parser's place."""
    labels = _labels(mask, limits)
    height, width = labels.shape
    whole, marked = Box(0, 0, width, height), Box(*cv2.boundingRect(labels))
    small_and_narrow = CROP_ASPECT * width <= height <= MAX_HEIGHT
    if small_and_narrow or (height >= width and marked.height > CROP_FILLS * height):
        return _cut(file, limits, None, labels)
    with open_image(file, limits) as image:
        _check_size(labels, *upright_size(image))
        pixels = upright_rgb(image, height / LAST_RESORT)
        to_original = height / len(pixels)

        def is_marked(box: Box) -> bool:
            box = box.scaled(to_original)
            return int(np.count_nonzero(box.cut(labels))) > LEAST_MASKED * box.area

        people = [box.scaled(to_original) for box in finder(pixels, is_marked) if is_marked(box)]
    del image, pixels  # before the picture is decoded again, at full size
    if not people and marked.area:
        people = [marked]
    return _cut(file, limits, _only_one(people, whole), labels)


def _only_one(people: list[Box], whole: Box) -> Box:
    if len(people) > 1:
        raise BadInput(
            f"it shows {len(people)} people. Choose one with `box`: {'; '.join(map(str, people))}.",
            boxes=people,
        )
    if not people:
        raise BadInput(
            "no person was found in it. Show someone from head to foot, or mark them with `box`."
        )
    return people[0].grown(MARGIN).inside(whole.width, whole.height)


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
