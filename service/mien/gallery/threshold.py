"""The score above which a match is accepted, from the rate of strangers that may be."""

import threading

from mien.embedding.calibration import fit_tail, impostor_scores, score_exceeded_at
from mien.gallery.index import VectorIndex
from mien.models.bundle import Calibration

AIM = 0.6  # of the allowed rate, since a tail fitted to few people tends to be too thin
PROBES = 800  # the cost of a refit grows with this times the gallery, never with its square
REFIT_SHARE = 0.1  # of the gallery changed
LEAST_PROBES = 50
PEOPLE_TO_MEASURE = 100  # fewer may hold no lookalikes, so a measurement only raises the threshold
# A person's samples resemble each other, so k of them give a stranger about k**0.7 chances.
CHANCES_EXPONENT = 0.7
# Pairs of people at which lower scores in the gallery weigh as much as the bundle's.
PAIRS_TO_LOWER = 300
DUPLICATE_SCORE = 0.98  # one picture under two names says nothing about strangers


class Threshold:
    def __init__(self, index: VectorIndex, prior: Calibration, stranger_rate: float) -> None:
        self._index, self._prior, self._rate = index, prior, AIM * stranger_rate
        self._lock = threading.Lock()
        self._fitted_at, self._value = -1, 1.0

    @property
    def for_one_pair(self) -> float:
        return score_exceeded_at(self._rate, self._prior, self._prior.shift)

    def current(self, drift: float = REFIT_SHARE) -> float:
        """Refitted once this share of the gallery has changed."""
        if self._drifted(drift):
            with self._lock:
                if self._drifted(drift):
                    changes, self._value = self._index.changes, self._fitted()
                    self._fitted_at = changes
        return self._value

    def _drifted(self, share: float) -> bool:
        return (
            self._fitted_at < 0
            or self._index.changes - self._fitted_at > share * self._index.samples
        )

    def _fitted(self) -> float:
        measured = self._measured() if self._index.people > 1 else None
        if measured is not None and self._index.people >= PEOPLE_TO_MEASURE:
            return measured
        return max(self._modelled(), measured or -1)

    def _measured(self) -> float | None:
        """Enrolled samples play the stranger: how well does each match the best other person?"""
        scores = self._index.best_of_others(
            *self._index.random_samples(PROBES if self._index.exact else PROBES // 2)
        )
        scores = scores[scores < DUPLICATE_SCORE]
        if len(scores) < LEAST_PROBES:
            return None
        return score_exceeded_at(self._rate, fit_tail(scores))

    def _modelled(self) -> float:
        """Share the rate between a stranger's chances, and read the tail of pair scores there."""
        people, samples = max(self._index.people, 1), max(self._index.samples, 1)
        rate = self._rate / (people * max(samples / people, 1) ** CHANCES_EXPONENT)
        pairs = people * (people - 1) / 2
        # It takes pairs of people to show a shift. Without them, assume one.
        prior = score_exceeded_at(rate, self._prior, self._prior.shift / (1 + pairs))
        numbers, vectors = self._index.random_samples(PROBES)
        scores = impostor_scores(vectors, numbers)
        scores = scores[scores < DUPLICATE_SCORE]
        if not len(scores):
            return prior
        tail = fit_tail(scores)
        # Few pairs show where scores lie, but understate how far they spread.
        trust = pairs / (pairs + PAIRS_TO_LOWER)
        std = max(tail.std, trust * tail.std + (1 - trust) * self._prior.std)
        own = score_exceeded_at(rate, Calibration(mean=tail.mean, std=std))
        # A rise is believed at once, since missing one lets strangers in.
        return max(own, prior + trust * (own - prior))
