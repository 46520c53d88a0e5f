"""`method=metric`: refit the projection over the frozen embeddings, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product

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
from mien.updates.validation import Outcome, Trial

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


def _new_to_old(vectors: Vectors, people: Numbers, new: Flags) -> Vectors:
    steps = []
    for person in np.intersect1d(people[new], people[~new]):
        fresh, old = (vectors[(people == person) & side] for side in (new, ~new))
        steps.append(fresh - old[(fresh @ old.T).argmax(1)])
    return np.concatenate(steps)


def metric_candidate(
    base: Version,
    entries: list[Entry],
    vectors: Vectors,
    covariate: str,
    progress: Callable[[float], None],
) -> Candidate:
    """Every setting is tried on each fold of people; the best is fitted again on all of them."""
    trial, mean = Trial(entries, covariate), vectors.mean(0)
    # With fewer samples than dimensions, the principal axes would drop some that others need.
    reduce = len(vectors) >= vectors.shape[1] > MAX_DIMENSIONS or vectors.shape[1] > WIDE
    axes = principal_axes(vectors) if reduce else np.eye(vectors.shape[1], dtype=np.float32)
    reduced = (vectors - mean) @ axes
    taught = np.isin(trial.people, trial.people[trial.new])

    def scatter(variation: Variation, usable: Flags) -> Scatter:
        chosen = usable if variation is Variation.WITHIN_EVERYONE else usable & taught
        if variation is Variation.NEW_TO_OLD:
            return Scatter(_new_to_old(reduced[chosen], trial.people[chosen], trial.new[chosen]))
        return Scatter(within_person(reduced[chosen], trial.people[chosen]))

    outcomes: dict[Setting, list[Outcome]] = {}
    variations = [v for v in Variation if v is not Variation.WITHIN_EVERYONE or not taught.all()]
    fits = list(product(variations, trial.folds))
    for number, (variation, held_back) in enumerate(fits):
        progress(number / len(fits))
        fitted = scatter(variation, ~held_back)
        turned = reduced @ fitted.axes
        for shrinkage in SHRINKAGES:
            outcome = trial.run(unit(turned * fitted.scales(shrinkage)), held_back)
            outcomes.setdefault(Setting(variation, shrinkage), []).append(outcome)

    current = base.project(vectors)
    before = Outcome.joined([trial.run(current, held_back) for held_back in trial.folds])
    after = {setting: Outcome.joined(folds) for setting, folds in outcomes.items()}
    results = {
        setting: trial.compare(base.space, before, outcome) for setting, outcome in after.items()
    }

    def merit(setting: Setting) -> tuple[bool, float]:
        ranks = after[setting].ranks[after[setting].covariates == covariate]
        return trial.objection(results[setting]) is None, float(np.mean(1 / ranks))

    best = max(after, key=merit)
    matrix = axes @ scatter(best.variation, np.ones_like(taught)).whitening(best.shrinkage)
    version = Version(
        base.space, base.fingerprint, "metric", after[best].calibration, Projection(mean, matrix)
    )
    return Candidate(base, version, results[best], trial.objection(results[best]))
