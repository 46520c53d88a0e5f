"""A run's pictures, each with what its parser, or SCHP, says of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.observation import Crop
from mien.core.parsing import Parsing, Part
from mien.core.pixels import Pixels
from mien.embedding.cdm import cdm_input, parsed_labels
from mien.evaluation.image_sets import Shot
from mien.evaluation.inputs import CropReader
from mien.media.resizing import resize
from mien.models.bundle import MODEL, Bundle
from mien.models.session import Session
from mien.vision.parser import Parser
from mien_training.data.backgrounds import Opacity
from mien_training.recipe import ImageRecipe
from mien_training.run import Run


@dataclass(frozen=True)
class ParsedCrop:
    pixels: Pixels
    labels: Pixels | None  # SCHP's
    chances: NDArray[np.uint8]  # the parser's, of 255

    @property
    def parsing(self) -> Parsing:
        return Parsing(np.divide(self.chances, 255, dtype=np.float32), made_by="")

    def opacity(self, *parts: Part) -> Opacity:
        chance = self.chances[list(parts)].sum(0, np.float32) / 255
        return np.asarray(cv2.resize(chance, self.pixels.shape[1::-1]))

    def lip_labels(self, recipe: ImageRecipe) -> Pixels:
        return parsed_labels(self.parsing, recipe) if self.labels is None else self.labels

    def network_input(self, recipe: ImageRecipe) -> Pixels:
        """As the service makes it."""
        if not recipe.cdm:
            return resize(self.pixels, *recipe.size)
        return cdm_input(self.pixels, self.lip_labels(recipe), recipe.kept_classes, recipe)


class Crops:
    def __init__(self, run: Run) -> None:
        self.run = run

    @cached_property
    def parser(self) -> Parser:
        return Parser(Session(Bundle.load(self.run.parser_bundle).files[MODEL], threads=1))

    def read(self, shot: Shot) -> Crop:
        masks = self.run.masks if shot.path.is_relative_to(self.run.data) else None
        crop = CropReader(self.run.data, masks)(shot.path)
        height, width = crop.pixels.shape[:2]
        if shot.person or 2 * width <= height:
            return crop
        margin = (width - height // 2) // 2  # an unlabelled photo shows its person in the middle
        return Crop(crop.pixels[:, margin : width - margin].copy())

    def parsed(self, shot: Shot, recipe: ImageRecipe) -> ParsedCrop:
        """Kept no larger than the network's input, since a run holds them all in memory."""
        crop = self.read(shot)
        chances = (self.parser(crop.pixels).chances * 255).round().astype(np.uint8)
        shrink = crop.labels is None and len(crop.pixels) > recipe.size[0]
        pixels = resize(crop.pixels, *recipe.size) if shrink else crop.pixels
        return ParsedCrop(pixels, crop.labels, chances)
