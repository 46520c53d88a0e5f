"""The representative memory: N windows, shared equally by covariate and person."""

from dataclasses import dataclass

import numpy as np

from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.embedding.windows import windows


@dataclass(frozen=True, eq=False)
class LabelledWalk:
    silhouettes: Pixels
    person: int  # the classifier's output
    covariate: str

    def windows(self) -> list[Window]:
        return [Window(self, number) for number in range(len(windows(len(self.silhouettes))))]


@dataclass(frozen=True)
class Window:
    walk: LabelledWalk
    number: int

    @property
    def silhouettes(self) -> Pixels:
        frames = self.walk.silhouettes
        return np.asarray(frames[windows(len(frames))[self.number]])


Memory = dict[tuple[str, int], list[Window]]  # by covariate and person, the best window first


def herding(features: Vectors, count: int) -> list[int]:
    """Each pick brings the mean of those picked closest to the mean of all."""
    picked: list[int] = []
    wanted = features.mean(0)
    for size in range(1, min(count, len(features)) + 1):
        errors = np.linalg.norm(wanted - (features[picked].sum(0) + features) / size, axis=1)
        errors[picked] = np.inf
        picked.append(int(errors.argmin()))
    return picked


def quota(capacity: int, groups: int) -> int:
    """The paper's N / (M * C)."""
    return max(1, capacity // max(groups, 1))


def trimmed(memory: Memory, capacity: int) -> Memory:
    """The least representative windows make room."""
    share = quota(capacity, len(memory))
    return {group: ranked[:share] for group, ranked in list(memory.items())[-capacity:]}


def windows_of(memory: Memory) -> list[Window]:
    return [window for ranked in memory.values() for window in ranked]
