"""`method=metric`: refit the projection over the frozen embeddings, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from mien.embedding.embedder import Vectors, unit
from mien.embedding.projection import (
    MAX_DIMENSIONS,
    WIDE,
    Projection,
    WithinPersonScatter,
    principal_axes,
)
from mien.gallery.slots import Entry, Flags
from mien.gallery.versions import Version
from mien.updates.candidate import Candidate
from mien.updates.validation import Outcome, Trial

SHRINKAGES = (0.03, 0.1, 0.3, 0.6, 0.9)


@dataclass(frozen=True)
class Setting:
    # People who lack the covariate say nothing about it, but they steady a fit on few samples.
    everyone: bool
    shrinkage: float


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

    def scatter(everyone: bool, usable: Flags) -> WithinPersonScatter:
        chosen = usable if everyone else usable & taught
        return WithinPersonScatter(reduced[chosen], trial.people[chosen])

    outcomes: dict[Setting, list[Outcome]] = {}
    fits = list(product([False] if taught.all() else [False, True], trial.folds))
    for number, (everyone, held_back) in enumerate(fits):
        progress(number / len(fits))
        fitted = scatter(everyone, ~held_back)
        turned = reduced @ fitted.axes
        for shrinkage in SHRINKAGES:
            outcome = trial.run(unit(turned * fitted.scales(shrinkage)), held_back)
            outcomes.setdefault(Setting(everyone, shrinkage), []).append(outcome)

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
    matrix = axes @ scatter(best.everyone, np.ones_like(taught)).whitening(best.shrinkage)
    version = Version(
        base.space, base.fingerprint, "metric", after[best].calibration, Projection(mean, matrix)
    )
    return Candidate(base, version, results[best], trial.objection(results[best]))
