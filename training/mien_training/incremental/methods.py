"""The methods. Each learns one covariate at a time."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np

from mien.core.vectors import unit
from mien_training.incremental.learner import Learner, frozen
from mien_training.incremental.memory import (
    LabelledWalk,
    Memory,
    Window,
    quota,
    trimmed,
    windows_of,
)

BALANCED_SHARE = 0.25  # of an increment's steps


def _all_windows(walks: Sequence[LabelledWalk]) -> list[Window]:
    return [window for walk in walks for window in walk.windows()]


class Method:
    """Plain training, which keeps nothing."""

    def __init__(self, learner: Learner, capacity: int = 0) -> None:
        self.learner, self.capacity = learner, capacity
        self.memory: Memory = {}

    def start(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.learner.train(_all_windows(walks), [], None, steps)
        self.remember(walks)

    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.start(walks, steps)

    def remember(self, walks: Sequence[LabelledWalk]) -> None:
        if self.capacity:
            groups = self.memory.keys() | {(walk.covariate, walk.person) for walk in walks}
            herded = self.learner.herd(walks, quota(self.capacity, len(groups)))
            self.memory = trimmed(self.memory | herded, self.capacity)

    def classifier(self) -> Callable[[LabelledWalk], int]:
        return self.learner.classify


class Joint(Method):
    """The upper bound: all the data at once, with every covariate drawn equally often."""

    def start(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        covariates = sorted({walk.covariate for walk in walks})
        groups = [_all_windows([w for w in walks if w.covariate == c]) for c in covariates]
        size = max(map(len, groups))
        pool = [window for group in groups for window in islice(cycle(group), size)]
        self.learner.train(pool, [], None, steps)


class ILGaCo(Method):
    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        """The paper's four stages. The first, augmentation, happens as each batch is drawn."""
        learner, previous, old = self.learner, frozen(self.learner.model), windows_of(self.memory)
        main, balancing = (max(1, round(steps * s)) for s in (1 - BALANCED_SHARE, BALANCED_SHARE))
        learner.train(_all_windows(walks), old, previous, main)
        balanced = learner.herd(walks, max(1, len(old) // max(len(self.memory), 1)))
        learner.train(windows_of(balanced), old, previous, balancing, rate_share=0.1)
        self.remember(walks)


class LwF(Method):
    """No memory: the old model's outputs on the new samples are all that is kept."""

    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.learner.train([], _all_windows(walks), frozen(self.learner.model), steps)


class ICaRL(Method):
    """Distils on every sample, and classifies by the nearest mean of exemplars."""

    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.learner.train(
            [], _all_windows(walks) + windows_of(self.memory), frozen(self.learner.model), steps
        )
        self.remember(walks)

    def classifier(self) -> Callable[[LabelledWalk], int]:
        vectors = self.learner.vectors
        parts, channels, people = self.learner.model.head.weight.shape
        sums = np.zeros((people, parts * channels), np.float32)
        for window in windows_of(self.memory):
            sums[window.walk.person] += vectors(window.walk, [window.number])[0]
        means = unit(sums)
        return lambda walk: int((means @ vectors(walk).mean(0)).argmax())
