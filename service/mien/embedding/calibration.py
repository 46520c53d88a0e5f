"""How high strangers score. The bundle's calibration and the gallery's own are both fitted here."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput
from mien.models.bundle import Calibration

CALIBRATION_SAMPLES, LEAST_PEOPLE = 2000, 10
_TAIL_RATES = np.array([0.3, 0.1, 0.03, 0.01, 0.003, 0.001])


def deviate(rate: float) -> float:
    """The standard normal value that is exceeded at this rate."""
    return -NormalDist().inv_cdf(rate)


def fit_tail(impostor_scores: NDArray[Any]) -> Calibration:
    """A line through the upper quantiles. Only the tail matters, and it is a heavy one."""
    rates = _TAIL_RATES[: max(2, int(np.sum(_TAIL_RATES * len(impostor_scores) >= 3)))]
    quantiles = np.arctanh(np.quantile(impostor_scores, 1 - rates).clip(-0.9999, 0.9999))
    std, mean = np.polyfit([deviate(rate) for rate in rates], quantiles, 1)
    return Calibration(mean=float(mean), std=float(std))


def score_exceeded_at(rate: float, tail: Calibration, shift: float = 0) -> float:
    return math.tanh(tail.mean + shift + tail.std * deviate(rate))


def impostor_scores(vectors: NDArray[np.float32], people: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray((vectors @ vectors.T)[np.triu(people[:, None] != people)])


def check_enough_people(count: int, source: str) -> None:
    if count < LEAST_PEOPLE:
        raise BadInput(
            f"{source} has pictures of {count} people, and it takes {LEAST_PEOPLE} to learn how "
            "high strangers score. Enrol more, or give --calibrate-on a folder with more."
        )


def calibrate(vectors: NDArray[np.float32], people: Sequence[object], source: str) -> Calibration:
    """For an imported model, of which nothing else is known."""
    check_enough_people(len(set(people)), source)
    return fit_tail(impostor_scores(vectors, np.array(people)))
