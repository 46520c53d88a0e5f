"""One cue's evidence: the chance that a stranger would resemble each person as much.

A likeness is measured as z, the strangers' standard deviations above their mean. docs/scoring.md
has the method.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from mien.core.spaces import Space
from mien.core.vectors import Vectors, unit
from mien.embedding.calibration import deviate
from mien.gallery.index import Nearest, VectorIndex
from mien.models.bundle import Calibration

RIVALS = 9
TOP = slice(RIVALS + 1)
TRUSTED_RIVALS = 1  # so many weigh as much as the bundle's allowance for a poor camera
MEAN_SHARE = 1 / 3  # of a likeness; the rest is the best sample's
LOOKALIKES = 5  # they are so many times more common than a normal tail says
# Of ten people's offsets: where a common cause starts to show, and where it is plain.
COMMON_AGREEMENT = 0.05, 0.15
NO_OFFSET = 1e-6  # a person's only sample is their mean, but for rounding
HIGHEST_Z = 35  # a float holds no smaller chance
ALIKE = 1 - 1e-6  # the cosine of two copies, at float32's precision
# More samples give a stranger more chances: z for each log of them, alone and among rivals.
Z_PER_LOG_SAMPLE = 0.25, 0.08


@dataclass(frozen=True)
class Probe:
    """One crop or walk of a query, in one space."""

    space: Space
    vector: Vectors
    quality: float = 1  # from 0 to 1
    poor: bool = False


@dataclass(frozen=True)
class Scorer:
    index: VectorIndex
    calibration: Calibration

    def candidates(self, query: Vectors, search: Callable[[Vectors], Nearest]) -> Nearest:
        """The nearest people. If a coat drew them, also those who are nearest without it."""
        if (nearest := search(query)).among <= len(nearest.people):
            return nearest
        offsets = _offsets(nearest)
        if _agreement(offsets, query) < COMMON_AGREEMENT[1]:
            return nearest
        coat = unit(offsets.sum(0))
        return nearest.joined(search(unit(query - coat * (query @ coat))))

    def p_values(
        self, query: Vectors, nearest: Nearest, companions: Sequence[Vectors]
    ) -> list[float]:
        """A likeness must be rare both for one pair of people, and among this gallery's."""
        trust, (alone, among) = _trust(len(nearest.people) - 1), Z_PER_LOG_SAMPLE
        z = self._z(_likeness(query, nearest, trust))
        z -= (alone + trust * (among - alone)) * np.log(nearest.counts)
        allowance = self.calibration.shift / self.calibration.std
        as_pair = z - np.maximum(allowance, self._of_companions(nearest, companions))
        among_rivals = z - _excess(z[TOP].tolist(), nearest.among, allowance)
        return [
            max(_tail(pair) / nearest.among, _likelier(_tail(rivals), LOOKALIKES**trust))
            for pair, rivals in zip(as_pair.tolist(), among_rivals.tolist(), strict=True)
        ]

    def _z(self, likeness: Vectors) -> Vectors:
        return (likeness - self.calibration.mean) / self.calibration.std

    def _of_companions(self, nearest: Nearest, companions: Sequence[Vectors]) -> Vectors | float:
        """How high certain strangers from the query's own camera score with each sample."""
        if not companions:
            return 0
        z = self._z(_stretched(nearest.vectors @ np.transpose(companions)))
        return np.asarray(z.sum(1) / (len(companions) + 1))


def _likeness(query: Vectors, nearest: Nearest, trust: float) -> Vectors:
    """atanh of the cosines with each person's best sample and with their mean."""

    def blend(rows: Vectors) -> Vectors:
        rows = unit(rows)
        best, mean = _stretched(rows[1:] @ rows[0]).reshape(2, -1)
        return np.asarray(best + trust * MEAN_SHARE * (mean - best))

    plain = blend(rows := np.concatenate([query[None], nearest.vectors, nearest.means]))
    coat, share = _coat(query, nearest)
    if not share:
        return plain
    without = blend(rows - np.outer(trust * share * (rows @ coat), coat))
    return np.asarray(without + (plain - without)[TOP].mean())  # at the calibrated level


def _coat(query: Vectors, nearest: Nearest) -> tuple[Vectors, float]:
    """A direction that says nothing of who this is, and how much of it to take out.

    Some have enrolled a coat, say, and some have not. What sets the best samples apart from their
    owners' means is then the coat. Their tags show that, or else that the offsets agree.
    """
    offsets, tagged = _offsets(nearest), len(set(nearest.covariates[TOP].tolist())) > 1
    share = 1 if tagged else np.interp(_agreement(offsets, query), COMMON_AGREEMENT, (0, 1))
    return unit(offsets.sum(0)), float(share)


def _offsets(nearest: Nearest) -> Vectors:
    return nearest.vectors[TOP] - nearest.means[TOP]


def _agreement(offsets: Vectors, query: Vectors) -> float:
    """The mean cosine between two of them, weighted by their lengths.

    They all lean towards the query, which chose them, so that direction does not count.
    """
    across = offsets - np.outer(offsets @ query, query)
    lengths = np.linalg.norm(across, axis=1)
    products, most = np.triu(across @ across.T, 1), np.triu(np.outer(lengths, lengths), 1)
    return float(products.sum() / (most.sum() + NO_OFFSET))


def _trust(rivals: int) -> float:
    """Without rivals, only what was calibrated holds: the likeness of two samples."""
    return 1 - TRUSTED_RIVALS / (min(rivals, RIVALS) + TRUSTED_RIVALS)


def _stretched(cosines: Vectors) -> Vectors:
    return np.asarray(np.arctanh(np.clip(cosines, -ALIKE, ALIKE, dtype=np.float64)))


def _tail(z: float) -> float:
    return math.erfc(min(z, HIGHEST_Z) / math.sqrt(2)) / 2


def _likelier(p: float, times: float) -> float:
    """Multiplies the odds."""
    return times * p / (1 + (times - 1) * p)


def _excess(z: list[float], people: int, allowance: float) -> float:
    """How far the runners-up lie above where strangers of their ranks are expected."""
    ranked = enumerate(sorted(z, reverse=True)[1:], 2)
    above = [own - deviate((rank - 0.375) / (people + 0.25)) for rank, own in ranked]  # Blom's
    return allowance + (median(above) - allowance) * _trust(len(above)) if above else allowance
