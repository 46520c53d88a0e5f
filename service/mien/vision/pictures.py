"""A still picture to the person's crop."""

from dataclasses import replace
from typing import IO

from mien.core.box import Box
from mien.core.errors import BadInput, naming
from mien.core.limits import Limits
from mien.core.observation import Crop
from mien.core.parsing import FILLS
from mien.media.images import decode_labels, open_image, upright_rgb, upright_size
from mien.vision.crops import MAX_HEIGHT, MAX_WIDTH, normalise_crop
from mien.vision.finder import LAST_RESORT, Finder
from mien.vision.parser import Parser

CROP_ASPECT = 1.9  # height over width; no camera makes a photo this narrow
SHARP_HEIGHT = 192  # a smaller person is decoded again, at full size


def read_crop(
    file: IO[bytes], limits: Limits, box: Box | None = None, mask: IO[bytes] | None = None
) -> tuple[Crop, Box]:
    """The part of a picture in `box`, or all of it."""
    with naming("mask"):
        labels = decode_labels(mask, limits) if mask else None
    with open_image(file, limits) as image:
        width, height = upright_size(image)
        box = box.inside(width, height) if box else Box(0, 0, width, height)
        # A JPEG's fast shrinking would blur clothes across the edges of a supplied mask.
        shrink = max(box.height / MAX_HEIGHT, box.width / MAX_WIDTH) if labels is None else 1
        pixels = upright_rgb(image, shrink)
    if labels is not None and labels.shape == (height, width):
        labels = box.cut(labels)
    elif labels is not None and labels.shape != (box.height, box.width):
        raise BadInput(
            f"the mask is {labels.shape[1]}x{labels.shape[0]} and the upright picture is "
            f"{width}x{height}. Give a mask of the picture's size, or of the box's."
        )
    return normalise_crop(box.scaled(len(pixels) / height).cut(pixels), labels), box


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
        # A small, narrow picture is most likely a detector's crop, which may have lost its head.
        small, narrow = height <= MAX_HEIGHT, height >= CROP_ASPECT * width
        filled = (
            crop
            if parsing.shows_a_person or (small and narrow and parsing.body_height > FILLS)
            else None
        )
        if filled and narrow and (small or parsing.body_height > 0.8):
            return filled, whole
    found = finder(pixels, confirm=lambda box: parser(box.cut(pixels)).shows_a_person)
    people = [box.scaled(1 / scale) for box in found]
    if len(people) > 1:
        raise BadInput(
            f"it shows {len(people)} people. Choose one with `box`: {'; '.join(map(str, people))}.",
            boxes=people,
        )
    if people:
        box = people[0].grown(0.03).inside(width, height)
        if scale < 1 and box.height * scale < SHARP_HEIGHT:
            file.seek(0)
            return read_crop(file, limits, box)
        return normalise_crop(box.scaled(scale).cut(pixels)), box
    if filled:
        return filled, whole
    raise BadInput(
        "no person was found in it. Show someone from head to foot, or mark them with `box`."
    )
