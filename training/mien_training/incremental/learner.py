"""A gait network with the paper's classifier head, and what every method does with it."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.vectors import Vectors
from mien.embedding.windows import windows
from mien_training.data.gait_batches import draw_set
from mien_training.engine import device, fit, low_precision, place
from mien_training.incremental.memory import LabelledWalk, Memory, Window, herding
from mien_training.losses import PartClassifier, distillation
from mien_training.networks.gait import SetNetwork
from mien_training.recipe import GaitRecipe


class Classifier(nn.Module):
    def __init__(self, network: SetNetwork, people: int, cosine_scale: float) -> None:
        super().__init__()
        self.network = network
        self.head = PartClassifier(network.parts, network.channels, people, cosine_scale)

    def forward(self, sets: Tensor) -> Tensor:
        return self.head(self.network(sets)).float()  # type: ignore[no-any-return]


def frozen(model: nn.Module) -> Callable[[Tensor], Tensor]:
    """The model as it is now, to distil from."""
    return torch.no_grad()(copy.deepcopy(model).eval().forward)


class CrossDistillation(nn.Module):
    """L = L_cross + m * L_dist, where m marks the samples on which old knowledge is kept."""

    def __init__(self, model: nn.Module, previous: Callable[[Tensor], Tensor] | None) -> None:
        super().__init__()
        self.model, self.previous = model, previous

    def forward(self, progress: float, sets: Tensor, people: Tensor, m: Tensor) -> Tensor:
        logits = self.model(sets)  # [batch, people, parts]
        l_cross = F.cross_entropy(logits, people[:, None].expand(-1, logits.shape[2]))
        if self.previous is None or not m.any():
            return l_cross
        return l_cross + distillation(logits[m], self.previous(sets[m])).sum() / len(m)


class Learner:
    def __init__(self, network: SetNetwork, people: int, recipe: GaitRecipe) -> None:
        self.model = Classifier(network, people, recipe.loss.cosine_scale).eval()
        self.recipe = recipe
        self._trainings = 0
        place(self.model)

    def train(
        self,
        plain: Sequence[Window],
        distilled: Sequence[Window],
        previous: Callable[[Tensor], Tensor] | None,
        steps: int,
        rate_share: float = 1,
    ) -> None:
        recipe, pool = self.recipe, [*plain, *distilled]

        def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
            chosen = random.integers(
                len(pool), size=recipe.people_per_batch * recipe.samples_per_person
            )
            sets = [
                draw_set(random, pool[n].silhouettes, self.model.network.span, recipe)
                for n in chosen
            ]
            return [
                np.stack(sets),
                np.array([pool[n].walk.person for n in chosen]),
                chosen >= len(plain),
            ]

        self._trainings += 1
        optimiser = recipe.optimiser.model_copy(update={"rate": recipe.optimiser.rate * rate_share})
        objective = CrossDistillation(self.model, previous)
        fit(
            objective, draw, steps, optimiser, recipe.seed + self._trainings, on_step=lambda _: None
        )

    @torch.no_grad()
    def features(self, walk: LabelledWalk, numbers: Sequence[int] | slice = slice(None)) -> Tensor:
        """[windows, parts, channels]."""
        inputs = (
            torch.tensor(x, device=device())
            for x in (walk.silhouettes, windows(len(walk.silhouettes))[numbers])
        )
        with low_precision():
            return self.model.network.over_windows(*inputs).float()

    def vectors(self, walk: LabelledWalk, numbers: Sequence[int] | slice = slice(None)) -> Vectors:
        return F.normalize(self.features(walk, numbers).flatten(1)).cpu().numpy()

    @torch.no_grad()
    def classify(self, walk: LabelledWalk) -> int:
        """By the mean of its windows' softmax outputs."""
        return int(self.model.head(self.features(walk)).mean(2).softmax(1).mean(0).argmax())

    def herd(self, walks: Sequence[LabelledWalk], count: int) -> Memory:
        groups: dict[tuple[str, int], list[LabelledWalk]] = {}
        for walk in walks:
            groups.setdefault((walk.covariate, walk.person), []).append(walk)
        memory = {}
        for group, members in groups.items():
            candidates = [window for walk in members for window in walk.windows()]
            picked = herding(np.concatenate([self.vectors(walk) for walk in members]), count)
            memory[group] = [candidates[number] for number in picked]
        return memory
