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


def _dressed_strip(random: Generator, walk: Pixels, span: int, recipe: GaitRecipe) -> Pixels:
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


def _filmed(random: Generator, strip: Pixels, span: int, recipe: GaitRecipe, rough: bool) -> Pixels:
    """[elements, 64, 44, span]."""
    strip = strip.copy()
    chances = augment.ROUGH_CHANCES if rough else dict.fromkeys(augment.FLAWS, recipe.degrade)
    for flaw, chance in chances.items():
        if random.random() < chance:
            flaw(random, strip)
    mirror, moved = random.random(2) < (recipe.mirror, 0.5 if rough else 2 * recipe.degrade)
    frames = augment.viewed(random, strip, mirror, moved)
    return frames.reshape(-1, span, *frames.shape[1:]).transpose(0, 2, 3, 1)


def draw_set(random: Generator, walk: Pixels, span: int, recipe: GaitRecipe) -> Pixels:
    return _filmed(random, _dressed_strip(random, walk, span, recipe), span, recipe, rough=False)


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
        strips = [_dressed_strip(random, self.walks[n], self.span, recipe) for _, n in drawn]
        twinned = random.permutation(len(drawn))[: round(recipe.twins * len(drawn))]
        sets = [_filmed(random, strip, self.span, recipe, rough=False) for strip in strips]
        sets += [_filmed(random, strips[n], self.span, recipe, rough=True) for n in twinned]
        people = np.array([person for person, _ in drawn])
        return [np.stack(sets), np.append(people, people[twinned]), twinned]
