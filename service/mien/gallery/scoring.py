"""One cue's evidence: the chance that a stranger would resemble each person as much.

A likeness is measured as z, the strangers' standard deviations above their mean. docs/scoring.md
has the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri

from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.gallery.index import Nearest, VectorIndex
from mien.models.bundle import Calibration

RIVALS = 9
TRUSTED_RIVALS = 2  # so many weigh as much as the bundle's allowance for a poor camera
SHARED_LOOK = 0  # of what a sample has in common with the rivals, beyond what they all have
# More samples give a stranger more chances, until they only repeat each other.
Z_PER_LOG_SAMPLE, MOST_SAMPLES = 0.15, 50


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

    def log_p(self, nearest: Nearest, companions: Sequence[Vectors] = ()) -> Vectors:
        """A likeness must be rare both for one pair of people, and among this gallery's."""
        z = self._z(nearest.scores) - Z_PER_LOG_SAMPLE * np.log(
            nearest.counts.clip(1, MOST_SAMPLES)
        )
        allowance = self.calibration.shift / self.calibration.std
        as_pair = z - np.maximum(allowance, self._of_companions(nearest, companions))
        among_rivals = z - _excess(z, nearest.among, allowance)
        log_p = np.maximum(
            log_ndtr(-as_pair) - np.log(nearest.among),
            log_ndtr(-among_rivals + self._shared_look(nearest)),
        )
        return np.asarray(log_p)

    def _z(self, cosines: Vectors) -> Vectors:
        stretched = np.arctanh(cosines.clip(-0.9999, 0.9999), dtype=np.float64)
        return np.asarray((stretched - self.calibration.mean) / self.calibration.std)

    def _of_companions(self, nearest: Nearest, companions: Sequence[Vectors]) -> Vectors | float:
        """How high certain strangers from the query's own camera score with each sample."""
        if not companions:
            return 0
        return self._z(nearest.vectors @ np.transpose(companions)).sum(1) / (len(companions) + 1)

    def _shared_look(self, nearest: Nearest) -> Vectors | float:
        """A sample that resembles the rivals too owes its place to a coat or a camera."""
        rivals = nearest.vectors[: RIVALS + 1]
        if len(rivals) < 4:
            return 0
        z = self._z(nearest.vectors @ rivals.T)
        np.fill_diagonal(z, np.nan)
        alike = np.nanmean(z.clip(max=3), 1)
        return SHARED_LOOK * (alike - alike[: len(rivals)].mean())


def _excess(z: Vectors, people: int, allowance: float) -> float:
    """How far the runners-up lie above where strangers of their ranks are expected."""
    rivals = np.sort(z[: RIVALS + 1])[-2::-1]
    if not (count := len(rivals)):
        return allowance
    expected = -ndtri(
        (np.arange(2, count + 2) - 0.375) / (people + 0.25)
    )  # Blom's order statistics
    return allowance + (float(np.median(rivals - expected)) - allowance) * count / (
        count + TRUSTED_RIVALS
    )
