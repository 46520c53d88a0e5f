"""Labelled people in other clothes, places and cameras, for the parser and its teacher."""

import numpy as np
from numpy.random import Generator

from mien.core.parsing import PARSER_SIZE, Part
from mien.core.pixels import Pixels
from mien_training.data.backgrounds import Backgrounds, paste, patch, soft_edged
from mien_training.data.cameras import through_another_camera
from mien_training.data.outfits import recolour
from mien_training.parser.photos import Photo, any_box

GREY_SHARE = 0.15


def varied(random: Generator, photo: Photo, neighbour: Photo, backgrounds: Backgrounds) -> Photo:
    crop = any_box(random, photo).resized(*PARSER_SIZE)
    pixels = crop.pixels
    for garment in (Part.UPPER_CLOTHES, Part.LOWER_CLOTHES):
        if random.random() < 0.25:
            pixels = recolour(random, pixels, soft_edged(crop.parts == garment))
    behind = backgrounds(random, *PARSER_SIZE) if random.random() < 0.3 else pixels
    if random.random() < 0.15:
        behind = _with_passer_by(random, behind, neighbour)
    if behind is not pixels:
        pixels = paste(pixels, soft_edged(crop.parts > 0), behind)
    return Photo(through_another_camera(random, pixels, GREY_SHARE), crop.parts)


def _with_passer_by(random: Generator, scene: Pixels, neighbour: Photo) -> Pixels:
    """Someone else at the crop's edge, who counts as background."""
    x, y, width, height = neighbour.box
    rows = height * random.uniform(1, 1.6)
    aside = random.choice([-1, 1]) * random.uniform(0.14, 0.28) * rows
    other = neighbour.window(x + width / 2 + aside, y + height * 0.55, 0.45 * rows, rows)
    other = other.resized(*PARSER_SIZE)
    return paste(other.pixels, soft_edged(other.parts > 0), scene)


def nobody(random: Generator, photo: Photo, backgrounds: Backgrounds) -> Photo:
    """The street beside a person, or another empty place."""
    street = photo.beside
    if street.shape[1] >= 24 and random.random() < 0.3:
        pixels = patch(random, street, *PARSER_SIZE)
    else:
        pixels = backgrounds(random, *PARSER_SIZE)
    pixels = through_another_camera(random, pixels, GREY_SHARE)
    return Photo(pixels, np.zeros(PARSER_SIZE, np.uint8))
