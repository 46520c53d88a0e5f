"""The gate: a new version must prove itself on people whom it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from mien.core.spaces import Space, modality_of
from mien.core.vectors import Vectors
from mien.embedding.calibration import fit_tail
from mien.gallery.slots import Entry, Flags
from mien.models.bundle import Calibration
from mien.schemas import CovariateResult
from mien.store.database import Database
from mien.store.tables import samples

FOLDS = 4
LEAST_PEOPLE, LEAST_PROBES = 4, 12
MOST_SAMPLES, MOST_PER_GROUP = 6000, 50
ALLOWED_LOSS = 1.0  # points of rank-1, on any old covariate
NO_COVARIATE = ""  # no user's covariate is empty


class NotPromoted(Exception):
    """Carries the reason."""


def samples_to_learn_from(database: Database, space: Space, covariate: str) -> list[int]:
    """Bounded however large the gallery: those who have the covariate first, then the newest."""
    place = sa.func.row_number().over(
        partition_by=(samples.c.person, samples.c.covariate), order_by=samples.c.id.desc()
    )
    of_modality = samples.c.modality == modality_of(space)
    ranked = (
        sa.select(samples.c.id, samples.c.person, place.label("place"))
        .where(of_modality)
        .subquery()
    )
    taught = ranked.c.person.in_(
        sa.select(samples.c.person).where(of_modality, samples.c.covariate == covariate)
    )
    chosen = sa.select(ranked.c.id).where(ranked.c.place <= MOST_PER_GROUP)
    return [
        row.id
        for row in database.rows(
            chosen.order_by(taught.desc(), ranked.c.person.desc()).limit(MOST_SAMPLES)
        )
    ]


@dataclass(frozen=True)
class Outcome:
    """How each probe fared."""

    covariates: NDArray[np.str_]
    ranks: NDArray[np.int64]  # of the person's own best sample
    stranger_scores: Vectors

    @classmethod
    def joined(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        fields = zip(*((o.covariates, o.ranks, o.stranger_scores) for o in outcomes), strict=True)
        return cls(*(np.concatenate(field) for field in fields))

    def rank1(self, covariate: str) -> float:
        return 100 * float(np.mean(self.ranks[self.covariates == covariate] == 1))

    @property
    def calibration(self) -> Calibration:
        return fit_tail(self.stranger_scores)


class Trial:
    """Held-back people's new samples leave the gallery, and must then find their owners."""

    def __init__(self, entries: Sequence[Entry], covariate: str) -> None:
        self.covariate = covariate
        self.people = np.array([entry.person for entry in entries], np.int64)
        self.covariates = np.array([entry.covariate or NO_COVARIATE for entry in entries], np.str_)
        self.new: Flags = self.covariates == covariate
        testable = np.intersect1d(self.people[self.new], self.people[~self.new])
        probes = int(np.sum(self.new & np.isin(self.people, testable)))
        if len(testable) < LEAST_PEOPLE or probes < LEAST_PROBES:
            raise NotPromoted(
                f"Too little data to tell: {len(testable)} people have {probes} samples of "
                f"{covariate!r} beside older ones, and at least {LEAST_PEOPLE} people and "
                f"{LEAST_PROBES} samples are needed."
            )
        random = np.random.default_rng(0)
        groups = (random.permutation(x) for x in (testable, np.setdiff1d(self.people, testable)))
        dealt = np.concatenate(list(groups))
        self.folds: list[Flags] = [np.isin(self.people, dealt[n::FOLDS]) for n in range(FOLDS)]

    def run(self, vectors: Vectors, held_back: Flags) -> Outcome:
        probes, gallery = np.flatnonzero(held_back), np.flatnonzero(~(held_back & self.new))
        scores = vectors[probes] @ vectors[gallery].T
        own = self.people[probes, None] == self.people[gallery]
        best_own = np.where(own & (probes[:, None] != gallery), scores, -np.inf).max(1)
        ranks = 1 + np.sum(~own & (scores >= best_own[:, None]), 1)
        findable, strangers = np.isfinite(best_own), scores[~own]
        return Outcome(
            self.covariates[probes][findable],
            ranks[findable],
            strangers[:: 1 + len(strangers) // 50_000],
        )

    def compare(self, space: Space, before: Outcome, after: Outcome) -> list[CovariateResult]:
        names, counts = np.unique(before.covariates, return_counts=True)
        return [
            CovariateResult(
                model=space,
                covariate=name or None,
                probes=count,
                before=round(before.rank1(name), 2),
                after=round(after.rank1(name), 2),
            )
            for name, count in zip(names.tolist(), counts.tolist(), strict=True)
        ]

    def objection(self, results: Sequence[CovariateResult]) -> str | None:
        for result in results:
            change = f"rank-1 on held-back people went from {result.before:g} to {result.after:g}"
            if result.covariate == self.covariate:
                if result.after <= result.before:
                    return f"{self.covariate!r} did not gain: {change}."
            elif result.before - result.after > ALLOWED_LOSS:
                name = repr(result.covariate) if result.covariate else "Samples without a covariate"
                return f"{name} lost more than a point: {change}."
        return None
