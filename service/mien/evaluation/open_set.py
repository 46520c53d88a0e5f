"""How "unknown" fares: some people are enrolled, and the rest are strangers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.vectors import Vectors
from mien.models.bundle import Calibration

CURVE_RATES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Labelled:
    vectors: Vectors
    people: NDArray[Any]
    cameras: NDArray[Any]


@dataclass(frozen=True)
class OpenSet:
    """Percentages. An enrolled person counts as accepted only under their own name."""

    people: int
    strangers_accepted: float  # at the service's own threshold
    enrolled_accepted: float
    curve: list[tuple[float, float]]  # strangers accepted, enrolled accepted


def open_set(
    gallery: Labelled,
    probes: Labelled,
    people: int,
    calibration: Calibration,
    stranger_rate: float,
    draws: int = 10,
) -> OpenSet:
    """Pooled over seeded draws of who is enrolled. A probe's own camera is ignored."""
    trials = [
        _trial(gallery, probes, people, calibration, stranger_rate, seed) for seed in range(draws)
    ]
    strangers, enrolled, stranger_bar, enrolled_bar = (
        np.concatenate(column) for column in zip(*trials, strict=True)
    )
    curve = [
        (rate, 100 * float(np.mean(enrolled >= np.quantile(strangers, 1 - rate / 100))))
        for rate in CURVE_RATES
    ]
    return OpenSet(
        people,
        strangers_accepted=100 * float(np.mean(strangers >= stranger_bar)),
        enrolled_accepted=100 * float(np.mean(enrolled >= enrolled_bar)),
        curve=curve,
    )


def _trial(
    gallery: Labelled,
    probes: Labelled,
    people: int,
    calibration: Calibration,
    stranger_rate: float,
    seed: int,
) -> tuple[NDArray[Any], ...]:
    # FAISS loads here and no sooner: it must not share a process with torch.
    from mien.gallery.index import VectorIndex
    from mien.gallery.slots import Entry
    from mien.gallery.threshold import Threshold

    candidates = np.intersect1d(gallery.people, probes.people)
    chosen = np.random.default_rng(seed).permutation(candidates)[:people]
    inside = np.isin(gallery.people, chosen)
    vectors, names = gallery.vectors[inside], gallery.people[inside]
    index = VectorIndex(vectors.shape[1])
    index.apply(
        [Entry(n, int(p)) for n, p in enumerate(np.unique(names, return_inverse=True)[1])], vectors
    )
    threshold = Threshold(index, calibration, stranger_rate).current()

    scores, own = probes.vectors @ vectors.T, probes.people[:, None] == names
    ignored = own & (probes.cameras[:, None] == gallery.cameras[inside])
    scores[ignored] = -2
    best, right = scores.max(1), names[scores.argmax(1)] == probes.people
    strangers, enrolled = best[~own.any(1)], np.where(right, best, -2)[(own & ~ignored).any(1)]
    return (
        strangers,
        enrolled,
        np.full(len(strangers), threshold),
        np.full(len(enrolled), threshold),
    )
