"""Batches of silhouette sets."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mien.core.pixels import Pixels
from mien.embedding.windows import WINDOW
from mien.evaluation.gait_sets import Recording
from mien_training.data import gait_augmentation as augment
from mien_training.data.people import PersonSampler
from mien_training.recipe import GaitRecipe


def dressed_strip(random: Generator, walk: Pixels, span: int, recipe: GaitRecipe) -> Pixels:
    """Elements spread over one window of the walk, perhaps with a drawn coat or bag."""
    length = min(len(walk), WINDOW)
    places = (np.arange(recipe.set_size) + random.random(recipe.set_size)) / recipe.set_size
    centres = random.integers(len(walk) - length + 1) + (places * length).astype(int)
    pace = 2 if random.random() < recipe.degrade / 2 else 1  # half the frame rate
    numbers = centres[:, None] + pace * (np.arange(span) - span // 2)
    strip = augment.to_strip(walk[numbers.clip(0, len(walk) - 1).ravel()])
    if random.random() < recipe.outfit:
        augment.coat(random, strip)
    if random.random() < recipe.outfit / 3:
        augment.bag(random, strip)
    return strip


def snippets(frames: Pixels, span: int) -> Pixels:
    """[elements, 64, 44, span]."""
    return frames.reshape(-1, span, *frames.shape[1:]).transpose(0, 2, 3, 1)


def draw_set(random: Generator, walk: Pixels, span: int, recipe: GaitRecipe) -> Pixels:
    strip = dressed_strip(random, walk, span, recipe)
    augment.spoil(random, strip, dict.fromkeys(augment.FLAWS, recipe.degrade))
    mirror, moved = random.random(2) < (recipe.mirror, 2 * recipe.degrade)
    return snippets(augment.viewed(random, strip, mirror, moved), span)


class GaitBatches:
    def __init__(
        self,
        recordings: Sequence[Recording],
        walks: Sequence[Pixels],
        span: int,
        recipe: GaitRecipe,
    ) -> None:
        self.walks, self.span, self.recipe = walks, span, recipe
        self.sampler = PersonSampler(
            [r.person for r in recordings], [r.condition for r in recordings]
        )

    def __call__(self, random: Generator, progress: float) -> list[np.ndarray]:
        recipe = self.recipe
        if progress < recipe.early_share:
            recipe = recipe.model_copy(update={"set_size": recipe.early_set_size})
        drawn = list(self.sampler.draw(random, recipe.people_per_batch, recipe.samples_per_person))
        sets = [draw_set(random, self.walks[n], self.span, recipe) for _, n in drawn]
        return [np.stack(sets), np.array([person for person, _ in drawn])]
