"""The gait model's second stage: its restorer learns to undo a poor segmenter's flaws.

The network behind it stays as it is, so clean walks keep their accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.pixels import Pixels
from mien_training.data import gait_augmentation as augment
from mien_training.data.gait_batches import dressed_strip, snippets
from mien_training.networks.gait import SnippetSet
from mien_training.recipe import GaitRecipe

BATCH = 12
LEFT_CLEAN = 0.2  # of the sets, so that it learns to leave good silhouettes alone
PIXELS_ALONE = 0.15  # of the run; these steps cost a third as much
LEAST_ERROR = 1e-4  # keeps the root's slope finite


@dataclass
class TwinBatches:
    """Sets as a poor segmenter would cut them, and their clean twins."""

    walks: Sequence[Pixels]
    recipe: GaitRecipe

    def __call__(self, random: Generator, progress: float) -> list[np.ndarray]:
        twins = [self._twins(random) for _ in range(BATCH)]
        return [np.stack(side) for side in zip(*twins, strict=True)]

    def _twins(self, random: Generator) -> list[Pixels]:
        walk, span = self.walks[int(random.integers(len(self.walks)))], SnippetSet.span
        clean = dressed_strip(random, walk, span, self.recipe)
        rough = clean.copy()
        if random.random() >= LEFT_CLEAN:
            augment.spoil(random, rough, augment.ROUGH_CHANCES)
        return [snippets(augment.from_strip(strip), span) for strip in (rough, clean)]


class RestorerObjective(nn.Module):
    """A restored set should have its clean twin's pixels, and its features."""

    def __init__(self, network: SnippetSet) -> None:
        super().__init__()
        assert network.restorer
        self.network = network.requires_grad_(False)
        network.restorer.requires_grad_()

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        self.network.get_submodule("restorer").train(mode)
        return self

    def forward(self, progress: float, rough: Tensor, clean: Tensor) -> Tensor:
        network, sets = self.network, len(rough)
        assert network.restorer
        wanted = network.elements(clean)
        restored = network.restorer.unclamped(network.elements(rough)).float()
        # Beyond black or white is as good as black or white.
        beyond = ((wanted == 0) & (restored < 0)) | ((wanted == 1) & (restored > 1))
        errors = ((restored - wanted) * ~beyond).square().mean((1, 2, 3))
        l_pixels = (errors + LEAST_ERROR).sqrt().mean()
        if progress < PIXELS_ALONE:
            return l_pixels
        features, targets = (
            network.of_maps([network.snippet(x)], sets) for x in (restored.clamp(0, 1), wanted)
        )
        return l_pixels + 1 - F.cosine_similarity(features, targets, dim=2).mean()
