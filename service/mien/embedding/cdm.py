"""CDM, the controllable disentanglement method: blank out what a person can change."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.parsing import LIP_BACKGROUND, LIP_FACE, LIP_UPPER_CLOTHES, Parsing, Part
from mien.core.pixels import Colour, Pixels
from mien.media.resizing import resize
from mien.vision.labels import class_mask


class Masking(Protocol):
    """What a manifest or a recipe says of CDM."""

    @property
    def input_size(self) -> tuple[int, int]: ...

    blank: Colour
    background: Colour | None
    clothes_chance: float


def disentangled_map(labels: Pixels, kept_classes: Sequence[int]) -> Pixels:
    """1 where the pixel's class is kept, 0 elsewhere."""
    return class_mask(labels, kept_classes)


def cdm(
    pixels: Pixels,
    labels: Pixels,
    kept_classes: Sequence[int],
    blank: Colour,
    background: Colour | None = None,
) -> Pixels:
    """Fuse at the labels' size, before any other resize could bleed clothes into kept pixels."""
    pixels = resize(pixels, labels.shape[0], labels.shape[1])
    colours = np.full((256, 3), blank, np.uint8)
    colours[LIP_BACKGROUND] = background or blank
    blanked = np.asarray(cv2.merge([cv2.LUT(labels, levels) for levels in colours.T.copy()]))
    return np.asarray(cv2.copyTo(pixels, disentangled_map(labels, kept_classes), blanked))


def cdm_input(
    pixels: Pixels, labels: Pixels, kept_classes: Sequence[int], masking: Masking
) -> Pixels:
    """What a network with CDM sees, at its input size."""
    fused = cdm(pixels, labels, kept_classes, masking.blank, masking.background)
    return resize(fused, *masking.input_size)


def outline_labels(
    background: NDArray[np.float32], hair_or_skin: NDArray[np.float32], clothes_chance: float
) -> Pixels:
    """From two maps of chances. Whatever is on the body and not sure to be of it is clothing."""
    labels = np.where(background > 0.5, np.uint8(LIP_BACKGROUND), np.uint8(LIP_UPPER_CLOTHES))
    labels[hair_or_skin > 1 - clothes_chance] = LIP_FACE
    return labels


def parsed_labels(parsing: Parsing, masking: Masking) -> Pixels:
    """The parser's result as LIP labels."""
    if masking.background is None:
        return parsing.lip_labels(masking.clothes_chance)
    # At the input's size, which is larger than the parser's, so that the head stays sharp.
    chances = parsing.chances
    background, hair_or_skin = (
        np.asarray(cv2.resize(chance, masking.input_size[::-1]))
        for chance in (chances[Part.BACKGROUND], chances[Part.HAIR] + chances[Part.SKIN])
    )
    return outline_labels(background, hair_or_skin, masking.clothes_chance)
