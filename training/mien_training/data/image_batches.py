"""Batches of person crops: labelled ones by person, then some that only a teacher has judged."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.embedding.cdm import cdm_input
from mien.media.resizing import resize
from mien_training.data import cameras
from mien_training.data import image_augmentation as augment
from mien_training.data.backgrounds import Backgrounds, Opacity, paste
from mien_training.data.crops import ParsedCrop
from mien_training.data.outfits import WORN, dye, invented_outfit
from mien_training.data.outlines import other_outline
from mien_training.data.people import PersonSampler
from mien_training.recipe import ImageRecipe

OTHER_TARGETS = 4096  # the teacher's vectors of crops outside a batch, for ranking against
# Of a crop. With less the parser has failed, and a new background would hide the person.
LEAST_PERSON = 0.2


class ImageBatches:
    def __init__(
        self,
        crops: list[ParsedCrop],
        people: list[str],
        backgrounds: Backgrounds,
        recipe: ImageRecipe,
    ) -> None:
        self.crops, self.backgrounds, self.recipe = crops, backgrounds, recipe
        counts = Counter(people)
        self.labelled = [n for n, person in enumerate(people) if person and counts[person] > 1]
        self.sampler = PersonSampler([people[n] for n in self.labelled], groups=self.labelled)
        self.targets: Vectors | None = None  # the teacher's: [outfits, crops, dimensions]

    def __call__(self, random: Generator, progress: float) -> list[np.ndarray]:
        recipe = self.recipe
        drawn = list(self.sampler.draw(random, recipe.people_per_batch, recipe.samples_per_person))
        chosen = [(0, self.labelled[number]) for _, number in drawn]
        if self.targets is not None:
            chosen += random.integers(
                self.targets.shape[:2], size=(recipe.taught_per_batch, 2)
            ).tolist()
        size = next((size for until, size in recipe.early_sizes if progress < until), recipe.size)
        crops = [self._spoilt(random, *which, size) for which in chosen]
        batch = [np.stack(crops), np.array([person for person, _ in drawn])]
        if self.targets is None:
            return batch
        others = random.integers(self.targets.shape[:2], size=(OTHER_TARGETS, 2))
        return [*batch, self.targets[*np.vstack([chosen, others]).T]]

    def unspoilt(self, outfit: int, number: int) -> Pixels:
        """What the teacher is shown. Every second outfit is mirrored, to favour neither side."""
        crop = replace(self.crops[number], pixels=self._dressed(outfit, number)[0])
        pixels = crop.network_input(self.recipe) if self.recipe.cdm else crop.pixels
        return np.ascontiguousarray(pixels[:, ::-1]) if outfit % 2 else pixels

    def _dressed(self, outfit: int, number: int) -> tuple[Pixels, Opacity]:
        """The same picture every time, so that the teacher need be asked only once."""
        crop = self.crops[number]
        if not outfit or self.recipe.cdm:
            return crop.pixels, 1 - crop.opacity(Part.BACKGROUND)
        random = np.random.default_rng([self.recipe.seed, outfit, number])
        return invented_outfit(random, crop, self.crops[random.integers(len(self.crops))])

    def _spoilt(self, random: Generator, outfit: int, number: int, size: tuple[int, int]) -> Pixels:
        recipe, crop = self.recipe, self.crops[number]
        pixels, person = self._dressed(outfit, number)
        if random.random() < recipe.recolour:
            # Wherever clothes might leak past the mask, their colour stops telling people apart.
            for part in WORN:
                pixels = dye(random, pixels, crop.opacity(part))
        if random.random() < recipe.other_background and person.mean() > LEAST_PERSON:
            pixels = paste(pixels, person, self.backgrounds(random, *person.shape))
        if random.random() < recipe.relight:
            pixels = cameras.relight(random, pixels)
        if random.random() < recipe.other_camera:
            pixels = cameras.through_another_camera(random, pixels, grey_share=0)
        if random.random() < recipe.grey:
            pixels = cameras.grey(pixels)
        if recipe.cdm:
            labels = crop.lip_labels(recipe)
            if random.random() < recipe.other_outline:
                labels = other_outline(random, labels)
            pixels = cdm_input(pixels, labels, recipe.kept_classes, recipe)
        return self._reframed(random, resize(pixels, *size))

    def _reframed(self, random: Generator, pixels: Pixels) -> Pixels:
        recipe, fill = self.recipe, self.recipe.background or augment.IMAGENET_MEAN
        top_cut = 0.015 if recipe.head_zoom else 1  # without the head, little would be left
        if random.random() < recipe.other_box:
            pixels = augment.rebox(random, pixels, top_cut)
        else:
            pixels = augment.flip_and_crop(random, pixels, fill, top_cut)
        if random.random() < recipe.half_hidden:
            augment.hide(random, pixels, self.backgrounds)
        if random.random() < recipe.erase:
            augment.erase(random, pixels, fill)
        return pixels
