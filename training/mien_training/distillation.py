"""A picture network learns to give, for a spoilt crop, a teacher's vector of the clean one."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.vectors import Vectors, unit
from mien_training.checkpoints import remembered
from mien_training.data.image_batches import ImageBatches
from mien_training.losses import TwoStageObjective
from mien_training.teachers import Teacher

BATCH = 32
SHARPNESS = 14  # one over the temperature of the ranking loss


def teacher_vectors(teacher: Teacher, batches: ImageBatches, run: Path) -> Vectors:
    """[outfits, crops, dimensions]."""
    numbers = range(len(batches.crops))

    def ask(outfit: int) -> list[Vectors]:
        starts = track(numbers[::BATCH], f"Teacher, outfit {outfit}", transient=True)
        crops = ([batches.unspoilt(outfit, n) for n in numbers[s : s + BATCH]] for s in starts)
        return [np.concatenate([teacher(batch) for batch in crops])]

    asked = (
        remembered(run / f"taught-{outfit}.npz", partial(ask, outfit))
        for outfit in range(1 + batches.recipe.outfits)
    )
    vectors = unit(np.concatenate(list(asked)))
    return unit(vectors - vectors.mean((0, 1)))  # what all crops share tells nobody apart


def class_centres(batches: ImageBatches, targets: Vectors) -> Tensor:
    """[1, dimensions, people]. From these, the identity loss is of use from the first step."""
    own = targets[0, batches.labelled]
    centres = [own[np.concatenate(groups)].mean(0) for groups in batches.sampler.samples]
    return torch.from_numpy(unit(np.stack(centres)).T[None])


class TaughtObjective(nn.Module):
    """The network's own loss on the labelled crops, plus its distance from the teacher on all."""

    def __init__(self, own: TwoStageObjective) -> None:
        super().__init__()
        self.network, self.classifier, self.own_loss = own.network, own.classifier, own.of_features
        self.settings = own.settings

    def forward(self, progress: float, pixels: Tensor, people: Tensor, targets: Tensor) -> Tensor:
        """`targets` has the teacher's vector for each crop, and then those of other crops."""
        features = self.network(pixels).float()
        own = self.own_loss(progress, features[: len(people)], people)
        student, teacher = F.normalize(features.flatten(1)), targets[: len(pixels)]
        with torch.autocast(pixels.device.type, enabled=False):
            distance = 1 - (student * teacher).sum(1).mean()
            wanted = (SHARPNESS * teacher @ targets.T).softmax(1)
            ranking = F.cross_entropy(SHARPNESS * student @ targets.T, wanted)
        return (
            own + self.settings.teacher_weight * distance + self.settings.ranking_weight * ranking
        )
