"""One cue's evidence: the chance that a stranger would resemble each person as much.

A likeness is measured as z, the strangers' standard deviations above their mean. docs/scoring.md
has the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtri

from mien.core.spaces import Space
from mien.core.vectors import Vectors, unit
from mien.gallery.index import Nearest, VectorIndex
from mien.models.bundle import Calibration

RIVALS = 9
TRUSTED_RIVALS = 2  # so many weigh as much as the bundle's allowance for a poor camera
MEAN_SHARE = 0.3  # of a likeness; the rest is the best sample's
Z_PER_LOG_SAMPLE = 0.1  # more samples give a stranger more chances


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

    def log_p(self, query: Vectors, nearest: Nearest, companions: Sequence[Vectors]) -> Vectors:
        """A likeness must be rare both for one pair of people, and among this gallery's."""
        z = self._z(_likeness(query, nearest)) - Z_PER_LOG_SAMPLE * np.log(nearest.counts)
        allowance = self.calibration.shift / self.calibration.std
        as_pair = z - np.maximum(allowance, self._of_companions(nearest, companions))
        among_rivals = z - _excess(z, nearest.among, allowance)
        return np.asarray(
            np.maximum(log_ndtr(-as_pair) - np.log(nearest.among), log_ndtr(-among_rivals))
        )

    def _z(self, likeness: Vectors) -> Vectors:
        return (likeness - self.calibration.mean) / self.calibration.std

    def _of_companions(self, nearest: Nearest, companions: Sequence[Vectors]) -> Vectors | float:
        """How high certain strangers from the query's own camera score with each sample."""
        if not companions:
            return 0
        z = self._z(_stretched(nearest.vectors @ np.transpose(companions)))
        return np.asarray(z.sum(1) / (len(companions) + 1))


def _likeness(query: Vectors, nearest: Nearest) -> Vectors:
    """atanh of the cosines with each person's best sample and with their mean.

    Where the best samples all differ from their owners' means in one way, a coat or a camera has
    drawn them to the query. That direction is taken out first.
    """
    shared = (nearest.vectors - nearest.means)[: RIVALS + 1].sum(0)
    trust = _trust(min(len(nearest.people) - 1, RIVALS))
    shared /= max(float(np.linalg.norm(shared)), 1e-3)
    rows = unit(np.vstack([query, nearest.vectors, nearest.means]))
    plain, without = map(_blend, (rows, unit(rows - np.outer(trust * (rows @ shared), shared))))
    return np.asarray(without + (plain - without)[: RIVALS + 1].mean())  # at the calibrated level


def _blend(rows: Vectors) -> Vectors:
    """The query, then the best samples, then the means."""
    best, mean = _stretched(rows[1:] @ rows[0]).reshape(2, -1)
    return np.asarray(best + MEAN_SHARE * (mean - best))


def _trust(rivals: int) -> float:
    return rivals / (rivals + TRUSTED_RIVALS)


def _stretched(cosines: Vectors) -> Vectors:
    return np.asarray(np.arctanh(cosines.clip(-0.9999, 0.9999), dtype=np.float64))


def _excess(z: NDArray[np.floating], people: int, allowance: float) -> float:
    """How far the runners-up lie above where strangers of their ranks are expected."""
    rivals = np.sort(z[: RIVALS + 1])[-2::-1]
    if not (count := len(rivals)):
        return allowance
    ranks = np.arange(2, count + 2)
    expected = -ndtri((ranks - 0.375) / (people + 0.25))  # Blom's order statistics
    return allowance + (float(np.median(rivals - expected)) - allowance) * _trust(count)
