"""One cue's evidence: how far a probe's likeness to each person exceeds a stranger's."""

from dataclasses import dataclass

import numpy as np

from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.gallery.index import VectorIndex
from mien.models.bundle import Calibration


@dataclass(frozen=True)
class Probe:
    space: Space
    vector: Vectors
    poor: bool = False


@dataclass(frozen=True)
class Scorer:
    index: VectorIndex
    calibration: Calibration

    def deviates(self, cosines: Vectors) -> Vectors:
        return np.asarray(
            (np.arctanh(np.clip(cosines, -0.9999, 0.9999)) - self.calibration.mean)
            / self.calibration.std
        )
