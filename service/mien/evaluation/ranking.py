"""CMC and mAP."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Ranking:
    cmc: list[float]  # percent of queries with a hit by rank 1, 2, ...
    mean_ap: float
    queries: int

    @property
    def rank1(self) -> float:
        return self.cmc[0]


def rank(
    queries: NDArray[np.float32],
    gallery: NDArray[np.float32],
    judge: Callable[[int], tuple[Flags, Flags]],
    depth: int = 20,
) -> Ranking:
    """Rank unit vectors by cosine. `judge(i)` flags query i's hits and the entries to ignore."""
    first_hits, precisions = [], []
    for start in range(0, len(queries), 256):
        for number, scores in enumerate(queries[start : start + 256] @ gallery.T, start):
            hit, ignored = judge(number)
            hit_scores = np.sort(scores[hit & ~ignored])[::-1]
            if not len(hit_scores):
                continue
            misses = np.sort(scores[~hit & ~ignored])
            found = np.arange(1, len(hit_scores) + 1)
            ranks = found + len(misses) - np.searchsorted(misses, hit_scores)  # ties count against
            first_hits.append(ranks[0])
            precisions.append(np.mean(found / ranks))
    if not first_hits:
        raise BadInput("No query has a match in the gallery. Give people two samples or more.")
    cmc = [100 * float(np.mean(np.array(first_hits) <= k)) for k in range(1, depth + 1)]
    return Ranking(cmc, 100 * float(np.mean(precisions)), len(first_hits))
