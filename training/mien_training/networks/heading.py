"""Turns a walk to face the way that the training walks did, judged from the silhouettes alone.

A gait network learns one heading better than two, and this costs less than embedding both.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.pixels import Pixels
from mien_training.engine import fit
from mien_training.recipe import Optimiser

SNIPPET = (-2, 0, 2)  # frames around the one that is judged
EVERY, NEIGHBOURS = 4, 10  # frames between votes, and the votes on each side that count
LEAST_LOGIT = 0.5  # from the front it is hard to tell, and a walk is then left as it came
STEPS_PER_WALK, MOST_STEPS, BATCH = 5, 1200, 96


def mirrored(frames: Tensor) -> Tensor:
    """About column 22, on which aligned frames are centred."""
    return F.pad(frames.flip(-1)[..., :-1], (1, 0))


class Heading(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.judge = nn.Sequential(
            nn.Conv2d(len(SNIPPET), 12, 4, 4),
            nn.ReLU(),
            nn.Conv2d(12, 16, 3, 2, 1),  # 8x6
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * 8 * 6, 1, bias=False),
        )

    def votes(self, snippets: Tensor) -> Tensor:
        """Logits of the usual heading. A mirrored snippet has the same with the other sign."""
        usual, other = self.judge(torch.cat([snippets, mirrored(snippets)]) / 255).view(2, -1)
        return torch.sub(usual, other)

    def forward(self, frames: Tensor) -> Tensor:
        """Each frame goes by its neighbours, since a walker may turn round."""
        frames, numbers = frames.float(), torch.arange(frames.shape[0], device=frames.device)
        around = numbers[::EVERY, None] + numbers.new_tensor(SNIPPET)
        votes = self.votes(frames[around.clamp_min(0).clamp_max(frames.shape[0] - 1)])
        places = numbers[::EVERY] // EVERY
        near = ((numbers[:, None] // EVERY - places).abs() <= NEIGHBOURS).float()
        turned = (near * votes).sum(1) / near.sum(1) < -LEAST_LOGIT
        return torch.where(turned[:, None, None], mirrored(frames), frames)


class _Objective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.heading = Heading()

    def forward(self, progress: float, snippets: Tensor) -> Tensor:
        return F.softplus(-self.heading.votes(snippets.float()).float()).mean()


def learn_heading(walks: Sequence[Pixels]) -> Heading:
    """From walks that mostly head one way."""

    def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
        chosen = (walks[number] for number in random.integers(len(walks), size=BATCH))
        snippets = (
            w.take(random.integers(len(w)) + np.array(SNIPPET), 0, mode="clip") for w in chosen
        )
        return [np.stack(list(snippets))]

    steps = min(STEPS_PER_WALK * len(walks), MOST_STEPS)
    torch.manual_seed(0)
    fit(objective := _Objective(), draw, steps, Optimiser(name="adamw", rate=8e-3))
    return objective.heading
