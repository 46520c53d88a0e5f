"""`method=metric`: refit the projection over the frozen embeddings, in closed form."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations, compress, product

import numpy as np

from mien.core.vectors import Vectors, unit
from mien.embedding.projection import (
    MAX_DIMENSIONS,
    WIDE,
    Projection,
    Scatter,
    principal_axes,
    within_person,
)
from mien.gallery.slots import Entry, Flags, Numbers
from mien.gallery.versions import Version
from mien.updates.candidate import Candidate
from mien.updates.validation import FOLDS, NotPromoted, Outcome, Trial

SHRINKAGES = (0.03, 0.1, 0.3, 0.6, 0.9)


class Variation(Enum):
    """What the projection learns to play down."""

    WITHIN_TAUGHT = auto()
    # People who lack the covariate say nothing about it, but they steady a fit on few samples.
    WITHIN_EVERYONE = auto()
    # From a new sample to its owner's nearest old one, which leaves out what the gallery covers.
    NEW_TO_OLD = auto()


@dataclass(frozen=True)
class Setting:
    variation: Variation
    shrinkage: float


# By the fold of the probes and the fold of their rivals, under a fit that saw neither. A fit draws
# the people it saw together, which would make them weak rivals and pass noise off as a gain.
Rounds = dict[tuple[int, int], Outcome]
PAIRS = list(combinations(range(FOLDS), 2))


def _rounds(trial: Trial, pair: tuple[int, int], vectors: Vectors) -> Rounds:
    return {
        (probes, rivals): trial.run(vectors, trial.folds[probes], trial.folds[rivals])
        for probes, rivals in (pair, pair[::-1])
    }


def _all_rounds(trial: Trial, fitted_without: Callable[[Flags], Vectors]) -> Rounds:
    rounds = Rounds()
    for one, other in PAIRS:
        rounds |= _rounds(
            trial, (one, other), fitted_without(trial.folds[one] | trial.folds[other])
        )
    return rounds


def _outcome(rounds: Rounds, probes: Iterable[int], rivals: Sequence[int]) -> Outcome:
    return Outcome.joined(
        Outcome.against_all([rounds[fold, other] for other in rivals if other != fold])
        for fold in probes
    )


def nearest_pairs(vectors: Vectors, people: Numbers, new: Flags, old: Flags) -> Numbers:
    """[pairs, 2]: the number of each new sample, and of its owner's nearest old one."""
    pairs = [np.zeros((0, 2), np.int64)]
    for person in np.intersect1d(people[new], people[old]):
        ends, starts = (np.flatnonzero((people == person) & side) for side in (new, old))
        nearest = (vectors[ends] @ unit(vectors[starts]).T).argmax(1)
        pairs.append(np.stack([ends, starts[nearest]], 1))
    return np.concatenate(pairs)


def new_to_old(vectors: Vectors, people: Numbers, new: Flags) -> Scatter:
    ends, starts = nearest_pairs(vectors, people, new, ~new).T
    return Scatter(vectors[ends] - vectors[starts])


class Fitter:
    """Fits projections to these samples, less those of whoever is held back."""

    def __init__(self, entries: list[Entry], vectors: Vectors, covariate: str) -> None:
        self.trial, self.vectors = Trial(entries, covariate), vectors
        # With fewer samples than dimensions, the principal axes would drop some that others need.
        reduce = len(vectors) >= vectors.shape[1] > MAX_DIMENSIONS or vectors.shape[1] > WIDE
        self._axes = principal_axes(vectors) if reduce else np.eye(vectors.shape[1], dtype="f4")
        self._reduced = vectors @ self._axes
        self._taught = np.isin(self.trial.people, self.trial.people[self.trial.new])

    def projection(self, setting: Setting, usable: Flags) -> Projection:
        whitening = self._scatter(setting.variation, usable).whitening(setting.shrinkage)
        return Projection(self.vectors[usable].mean(0), self._axes @ whitening)

    def try_settings(self, progress: Callable[[float], None]) -> dict[Setting, Rounds]:
        trial, tried = self.trial, defaultdict[Setting, Rounds](dict)
        useful = [
            v for v in Variation if v is not Variation.WITHIN_EVERYONE or not self._taught.all()
        ]
        for number, (pair, variation) in enumerate(fits := list(product(PAIRS, useful))):
            progress(number / len(fits))
            usable = ~(trial.folds[pair[0]] | trial.folds[pair[1]])
            scatter = self._scatter(variation, usable)
            turned = (self._reduced - self._reduced[usable].mean(0)) @ scatter.axes
            for shrinkage in SHRINKAGES:
                projected = unit(turned * scatter.scales(shrinkage))
                tried[Setting(variation, shrinkage)] |= _rounds(trial, pair, projected)
        return tried

    def best_setting(
        self, before: Rounds, tried: dict[Setting, Rounds], folds: Sequence[int]
    ) -> Setting:
        """Of those that lose nothing in these folds, the one with the best mean reciprocal rank."""
        unchanged = _outcome(before, folds, folds)

        def merit(setting: Setting) -> tuple[bool, float]:
            after = _outcome(tried[setting], folds, folds)
            ranks = after.ranks[after.covariates == self.trial.covariate]
            return self.trial.loss(unchanged, after) is None, float(np.mean(1 / ranks))

        return max(tried, key=merit)

    def _scatter(self, variation: Variation, usable: Flags) -> Scatter:
        chosen = usable if variation is Variation.WITHIN_EVERYONE else usable & self._taught
        reduced, people = self._reduced[chosen], self.trial.people[chosen]
        if variation is Variation.NEW_TO_OLD:
            return new_to_old(reduced, people, self.trial.new[chosen])
        return Scatter(within_person(reduced, people))


def baseline(base: Version, entries: list[Entry], vectors: Vectors) -> Callable[[Flags], Vectors]:
    """The vectors under the active version, as if it had never seen the held-back people.

    An earlier update's projection was fitted to them too, which flatters it. So it is fitted again.
    """
    if not (base.projection and base.covariate and base.last_sample):
        return lambda _: base.project(vectors)
    known = np.array([entry.sample <= base.last_sample for entry in entries])
    try:
        earlier = Fitter(list(compress(entries, known)), vectors[known], base.covariate)
    except NotPromoted:  # what it was fitted to is gone
        return lambda _: base.project(vectors)
    unprojected = _all_rounds(earlier.trial, lambda _: earlier.vectors)
    setting = earlier.best_setting(unprojected, earlier.try_settings(lambda _: None), range(FOLDS))
    return lambda held_back: earlier.projection(setting, ~held_back[known])(vectors)


def metric_candidate(
    base: Version,
    entries: list[Entry],
    vectors: Vectors,
    covariate: str,
    progress: Callable[[float], None],
) -> Candidate:
    """Each fold is judged under the setting that the other folds' probes chose."""
    fitter, folds = Fitter(entries, vectors, covariate), range(FOLDS)
    trial, tried = fitter.trial, fitter.try_settings(progress)
    before = _all_rounds(trial, baseline(base, entries, vectors))

    def judged(fold: int) -> Outcome:
        setting = fitter.best_setting(before, tried, [other for other in folds if other != fold])
        return _outcome(tried[setting], [fold], folds)

    old, new = _outcome(before, folds, folds), Outcome.joined(map(judged, folds))
    best = fitter.best_setting(before, tried, folds)
    # The trial has no poor camera, so the allowance for one stays as many deviations as it was.
    strangers, active = _outcome(tried[best], folds, folds).calibration, base.calibration
    strangers.shift = active.shift * strangers.std / active.std
    version = Version(
        base.space,
        base.fingerprint,
        "metric",
        strangers,
        fitter.projection(best, np.ones(len(entries), bool)),
        covariate,
        max(entry.sample for entry in entries),
    )
    return Candidate(base, version, trial.compare(base.space, old, new), trial.objection(old, new))
