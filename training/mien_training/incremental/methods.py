"""The methods. Each learns one covariate at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mien.core.vectors import unit
from mien_training.incremental.learner import Learner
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
    """Plain training, which keeps nothing. Given all the data at once, it is the upper bound."""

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


class ILGaCo(Method):
    def learn(
        self,
        walks: Sequence[LabelledWalk],
        steps: int,
        folder: Path | None = None,
        on_step: Callable[[float], None] = lambda _: None,
    ) -> None:
        """The paper's four stages. The first, augmentation, happens as each batch is drawn."""
        learner, previous, old = self.learner, self.learner.frozen(), windows_of(self.memory)
        main = 1 - BALANCED_SHARE
        learner.train(
            _all_windows(walks),
            old,
            previous,
            max(1, round(steps * main)),
            checkpoint=folder and folder / "training.safetensors",
            on_step=lambda done: on_step(done * main),
        )
        balanced = learner.herd(walks, max(1, len(old) // max(len(self.memory), 1)))
        learner.train(
            windows_of(balanced),
            old,
            previous,
            max(1, round(steps * BALANCED_SHARE)),
            rate_share=0.1,
            checkpoint=folder and folder / "balancing.safetensors",
            on_step=lambda done: on_step(main + done * BALANCED_SHARE),
        )
        self.remember(walks)


class LwF(Method):
    """No memory: the old model's outputs on the new samples are all that is kept."""

    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.learner.train([], _all_windows(walks), self.learner.frozen(), steps)


class ICaRL(Method):
    """Distils on every sample, and classifies by the nearest mean of exemplars."""

    def learn(self, walks: Sequence[LabelledWalk], steps: int) -> None:
        self.learner.train(
            [], _all_windows(walks) + windows_of(self.memory), self.learner.frozen(), steps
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
