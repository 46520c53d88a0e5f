"""Batches of person crops."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mien.embedding.fusion import cdm, resize
from mien.evaluation.image_sets import Shot
from mien.media.images import Pixels
from mien_training.data import image_augmentation as augment
from mien_training.data.people import PersonSampler
from mien_training.recipe import ImageRecipe


@dataclass(frozen=True)
class ParsedCrop:
    pixels: Pixels
    labels: Pixels | None = None
    garments: Pixels | None = None  # each pixel's chance of upper and of lower clothing, of 255


class ImageBatches:
    def __init__(
        self, shots: list[Shot], load: Callable[[Shot], ParsedCrop], recipe: ImageRecipe
    ) -> None:
        self.shots, self.load, self.recipe = shots, load, recipe
        self.sampler = PersonSampler([shot.person for shot in shots], groups=shots)

    def __call__(self, random: np.random.Generator, progress: float) -> list[np.ndarray]:
        recipe = self.recipe
        drawn = list(self.sampler.draw(random, recipe.people_per_batch, recipe.samples_per_person))
        size = next((size for until, size in recipe.early_sizes if progress < until), recipe.size)
        crops = [self._augmented(random, self.shots[number], size) for _, number in drawn]
        return [np.stack(crops), np.array([person for person, _ in drawn])]

    def _augmented(self, random: np.random.Generator, shot: Shot, size: tuple[int, int]) -> Pixels:
        crop, recipe = self.load(shot), self.recipe
        pixels = crop.pixels
        if crop.garments is not None and random.random() < recipe.recolour:
            # Wherever clothes might leak past the mask, their colour stops telling people apart.
            upper, lower = crop.garments / np.float32(255)
            clothes = upper + lower > random.uniform(0.2, 0.7)
            garments = clothes & (upper > lower), clothes & (upper <= lower)
            pixels = augment.dye(random, resize(pixels, *clothes.shape), garments)
        if random.random() < recipe.relight:
            pixels = augment.relight(random, pixels)
        if random.random() < recipe.grey:
            pixels = augment.grey(pixels)
        if recipe.cdm and crop.labels is not None:
            pixels = cdm(pixels, crop.labels, recipe.kept_classes, recipe.blank)
        if len(pixels) > 1.5 * size[0]:  # warping alone would alias
            pixels = resize(pixels, *size)
        pixels = augment.flip_and_crop(random, pixels, *size)
        if random.random() < recipe.erase:
            augment.erase(random, pixels)
        return pixels
