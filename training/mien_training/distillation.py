"""A small image network learns to give a large one's embedding, on real crops and on blends."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.errors import BadInput
from mien_training.engine import device, place
from mien_training.export.graphs import joined
from mien_training.export.reference import TorchEmbedder
from mien_training.losses import TwoStageObjective
from mien_training.recipe import ImageRecipe
from mien_training.run import Run

# It must know these inputs, and must not have seen the people who will calibrate "unknown".
AS_THE_TEACHER = ("size", "cdm", "kept_classes", "blank", "validation_people")
BLENDS_PER_CROP = 2
SPLICED, OVERLAID = 0.45, 0.35  # shares of the blends; the rest show one person


def _recoloured(pixels: Tensor) -> Tensor:
    """Half of the crops get their channels shuffled and their tones bent."""
    count = len(pixels)
    channels = torch.rand(count, 1, 1, 3, device=device()).argsort(3).expand_as(pixels)
    gamma = (0.35 * torch.randn(count, 1, 1, 1, device=device())).exp()
    changed = 255 * (pixels.gather(3, channels) / 255) ** gamma
    return torch.where(torch.rand_like(gamma) < 0.5, changed, pixels)


def blends(pixels: Tensor, recolour: bool) -> Tensor:
    """One person's top on another's legs, or two overlaid.

    On the people that it was trained on, a teacher says little more than their labels do.
    """
    count, height = pixels.shape[:2]
    crops = _recoloured(pixels.float()) if recolour else pixels.float()
    kind, cut, opacity = torch.rand(3, count, 1, 1, 1, device=device())
    below = torch.arange(height, device=device()).view(-1, 1, 1) > height * (0.15 + 0.7 * cut)
    other = torch.where(kind < SPLICED, below, opacity * (kind < SPLICED + OVERLAID))
    return crops.lerp(crops[torch.randperm(count, device=device())], other)


def _teacher(folder: Path, recipe: ImageRecipe) -> Callable[[Tensor], Tensor]:
    """A function, not a module, so that it is neither trained nor saved."""
    run = Run.load(folder)
    if not isinstance(run.recipe, ImageRecipe) or any(
        getattr(run.recipe, name) != getattr(recipe, name) for name in AS_THE_TEACHER
    ):
        names = ", ".join(AS_THE_TEACHER)
        raise BadInput(f"The teacher {folder} must be an image run with this recipe's {names}.")
    if not run.finished:
        raise BadInput(f"The teacher {folder} is not fully trained. Run its `mien train` again.")
    place(graph := TorchEmbedder(run, run.recipe).graph.eval().requires_grad_(False))
    return lambda pixels: graph(pixels)[0].float()


class TaughtObjective(nn.Module):
    """The network's own loss on the real crops, plus its distance from the teacher on all."""

    def __init__(self, own: TwoStageObjective, teacher: Path, recipe: ImageRecipe) -> None:
        super().__init__()
        self.teacher, self.recipe = _teacher(teacher, recipe), recipe
        dimensions = self.teacher(torch.zeros(1, *recipe.size, 3, device=device())).shape[1]
        self.network, self.classifier, self.own_loss = own.network, own.classifier, own.of_features
        parts, channels, _ = own.classifier.weight.shape
        self.head = nn.Linear(parts * channels, dimensions, bias=False)

    def forward(self, progress: float, pixels: Tensor, people: Tensor) -> Tensor:
        # Recolouring would change the colour that stands for masked clothes.
        invented = [blends(pixels, recolour=not self.recipe.cdm) for _ in range(BLENDS_PER_CROP)]
        crops = torch.cat([pixels.float(), *invented])
        # The teacher sees every second crop mirrored, so the network learns both views' mean.
        seen = crops.clone()
        seen[::2] = crops[::2].flip(2)
        features = self.network(crops).float()
        agreement = F.cosine_similarity(self.head(joined(features)).float(), self.teacher(seen))
        own = self.own_loss(progress, features[: len(people)], people)
        return own + self.recipe.loss.teacher_weight * (1 - agreement.mean())
