"""iLGaCo on a gallery's pooled features, judged on samples that it never saw."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.vectors import Vectors, unit
from mien.embedding.projection import Projection
from mien.gallery.slots import Entry, Flags, Numbers
from mien.gallery.versions import Version
from mien.jobs.attempt import Progress
from mien.updates.metric import nearest_pairs, new_to_old
from mien.updates.tuning_trial import Judgement, TuningTrial
from mien_training.engine import fit
from mien_training.incremental.learner import CrossDistillation, frozen
from mien_training.incremental.top import Top
from mien_training.losses import PartClassifier
from mien_training.recipe import Optimiser

NEW_PER_BATCH, OLD_PER_BATCH, LENT_PER_BATCH = 24, 24, 48
OPTIMISER = Optimiser(name="adam", rate=0.02, weight_decay=0)  # of each weight's usual size
COSINE_SCALE = 16
# A lent step is overdone, so that the covariate costs less on people on whom it shows more.
LENT_STRENGTH, LENT_FROM_EARLIER = 1.6, 1 / 3
SHARES = (0.25, 0.5, 0.75, 1.0)  # of the tuned weights in a blend
SHRINKAGE = 0.8


@dataclass(frozen=True)
class Tuned:
    top: Top
    projection: Projection


class GalleryClassifier(nn.Module):
    """It works in the active version's space, so that training starts from what serves now."""

    def __init__(self, top: Top, projection: Projection, centres: Vectors) -> None:
        super().__init__()
        self.top = top
        self.mean = nn.Buffer(torch.tensor(projection.mean))
        self.matrix = nn.Buffer(torch.tensor(projection.matrix))
        self.head = PartClassifier(1, centres.shape[1], len(centres), COSINE_SCALE)
        self.head.weight.data = torch.tensor(centres.T[None]).contiguous()

    def rate_scales(self) -> dict[Tensor, float]:
        return {w: float(w.detach().square().mean().sqrt()) for w in self.parameters()}

    def forward(self, pooled: Tensor) -> Tensor:
        vectors = (self.top(pooled) - self.mean) @ self.matrix
        return self.head(vectors[:, None]).float()  # type: ignore[no-any-return]


class Batches:
    """New rows, remembered rows, and remembered rows to which a covariate is lent.

    The step from one person's old features to their new ones is added to another person's. So
    everyone is trained under the covariate, and it cannot become a mark of those who sent it.
    Earlier covariates are lent too, or those who lack them would lose what they had gained.
    """

    def __init__(self, pooled: Vectors, labels: Numbers, covariates: Numbers, new: Flags) -> None:
        """`covariates` numbers them, with 0 for none."""
        self.pooled, self.labels = pooled, labels
        self.new, self.old = np.flatnonzero(new), np.flatnonzero(~new)
        # Each old covariate is drawn equally often.
        weights = 1 / np.bincount(covariates)[covariates[self.old]]
        self.old_chances = weights / weights.sum()
        flat = pooled.reshape(len(pooled), -1)
        self.steps = nearest_pairs(flat, labels, new, ~new)
        earlier = (
            nearest_pairs(flat, labels, covariates == one, (covariates != one) & ~new)
            for one in np.unique(covariates[~new & (covariates > 0)])
        )
        self.earlier_steps = np.concatenate([self.steps[:0], *earlier])

    def __call__(self, random: Generator, progress: float) -> list[np.ndarray]:
        new = random.choice(self.new, NEW_PER_BATCH)
        old = random.choice(self.old, OLD_PER_BATCH + LENT_PER_BATCH, p=self.old_chances)
        earlier = round(LENT_FROM_EARLIER * LENT_PER_BATCH) if len(self.earlier_steps) else 0
        ends, starts = np.concatenate(
            [
                random.choice(self.steps, LENT_PER_BATCH - earlier),
                random.choice(self.earlier_steps, earlier),
            ]
        ).T
        rows = np.append(new, old)
        pooled = self.pooled[rows]
        pooled[-LENT_PER_BATCH:] += LENT_STRENGTH * (self.pooled[ends] - self.pooled[starts])
        m = np.repeat([False, True, False], [NEW_PER_BATCH, OLD_PER_BATCH, LENT_PER_BATCH])
        return [pooled, self.labels[rows], m]


class Tuner:
    def __init__(
        self,
        top: Top,
        base: Version,
        pooled: Mapping[Entry, Vectors],
        covariate: str,
        steps: int,
    ) -> None:
        """`pooled` has one or more rows for each entry."""
        self.top, self.base, self.steps = top, base, steps
        self.trial = TuningTrial(list(pooled), covariate)
        self._pooled = np.concatenate(list(pooled.values()))
        self._owners = np.arange(len(pooled)).repeat([len(rows) for rows in pooled.values()])
        raw = self._vectors(top)
        self._before, size = base.project(raw), raw.shape[1]
        self._projection = base.projection or Projection(
            np.zeros(size, np.float32), np.eye(size, dtype=np.float32)
        )

    def judge(self, progress: Progress) -> Judgement:
        """Trains once for each of the trial's rounds, and tries every blend."""
        rounds = self.trial.rounds
        blends: dict[float, list[Vectors]] = {share: [] for share in SHARES}
        for number, round_ in enumerate(rounds):
            tuned = self._train(
                ~round_.unseen, progress.stage(number / len(rounds), (number + 1) / len(rounds))
            )
            for share, made in blends.items():
                raw = self._vectors(self.top.blended(tuned, share))
                made.append(self._refitted(raw, ~round_.unseen)(raw))
        return self.trial.judge(self.base, self._before, blends)

    def tune(self, share: float, progress: Progress) -> Tuned:
        """On everything."""
        everything = np.ones_like(self.trial.new)
        top = self.top.blended(self._train(everything, progress), share)
        return Tuned(top, self._refitted(self._vectors(top), everything))

    def _train(self, seen: Flags, on_step: Callable[[float], None]) -> Top:
        trial, rows = self.trial, seen[self._owners]
        owners = self._owners[rows]
        people, labels = np.unique(trial.people[owners], return_inverse=True)
        centres = np.zeros((len(people), self._before.shape[1]), np.float32)
        np.add.at(centres, labels, self._before[owners])
        model = GalleryClassifier(copy.deepcopy(self.top), self._projection, unit(centres))
        covariates = np.unique(np.append("", trial.covariates[owners]), return_inverse=True)[1][1:]
        batches = Batches(self._pooled[rows], labels, covariates, trial.new[owners])
        if len(batches.steps):  # or else this round has nothing to learn from
            objective = CrossDistillation(model, frozen(model))
            fit(objective, batches, self.steps, OPTIMISER, on_step=on_step)
        return model.top

    @torch.no_grad()
    def _vectors(self, top: Top) -> Vectors:
        rows = torch.cat([top(chunk) for chunk in torch.split(torch.from_numpy(self._pooled), 256)])
        sums = torch.zeros(self._owners[-1] + 1, rows.shape[1])
        return F.normalize(sums.index_add(0, torch.from_numpy(self._owners), rows)).numpy()

    def _refitted(self, raw: Vectors, seen: Flags) -> Projection:
        """The active projection, and then a whitening of what is left of the covariate's steps."""
        centred = Projection(raw[seen].mean(0), self._projection.matrix)
        steps = new_to_old(centred(raw[seen]), self.trial.people[seen], self.trial.new[seen])
        return Projection(centred.mean, centred.matrix @ steps.whitening(SHRINKAGE))
