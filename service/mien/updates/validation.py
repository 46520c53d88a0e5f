"""The gate: a new version must prove itself on people whom it was not fitted to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from mien.core.spaces import Space, modality_of
from mien.core.vectors import Vectors
from mien.embedding.calibration import fit_tail
from mien.gallery.slots import Entry, Flags, Numbers
from mien.models.bundle import Calibration
from mien.schemas import CovariateResult
from mien.store.database import Database
from mien.store.tables import samples

FOLDS = 4
LEAST_PEOPLE, LEAST_PROBES = 4, 12
MOST_SAMPLES, MOST_PER_GROUP = 6000, 50
ALLOWED_LOSS = 1.0  # points of rank-1, on any old covariate
# How likely a gain may be by luck: over probes, and over people, since one person's probes agree.
SIGNIFICANCE, SIGNIFICANCE_BY_PERSON = 0.01, 0.1
NO_COVARIATE = ""  # no user's covariate is empty
SWITCHED_MEANWHILE = "The model was switched while this job ran. Send the update again."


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

    people: Numbers
    covariates: NDArray[np.str_]
    ranks: Numbers  # of the person's own best sample
    stranger_scores: Vectors

    @classmethod
    def joined(cls, outcomes: Iterable[Outcome]) -> Outcome:
        fields = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
        return cls(*(np.concatenate(field) for field in fields))

    @classmethod
    def against_all(cls, rounds: Sequence[Outcome]) -> Outcome:
        """The same probes met other rivals in each round. To be first, one must win them all."""
        ranks = 1 + np.sum([outcome.ranks - 1 for outcome in rounds], 0)
        strangers = np.concatenate([outcome.stranger_scores for outcome in rounds])
        return replace(rounds[0], ranks=ranks, stranger_scores=strangers)

    def rank1(self, covariate: str) -> float:
        return 100 * float(np.mean(self.ranks[self.covariates == covariate] == 1))

    @property
    def calibration(self) -> Calibration:
        return fit_tail(self.stranger_scores)


def p_value(gains: Numbers) -> float:
    """The exact sign-flip test: the chance of this sum or more, if each sign were a coin's."""
    chances = np.ones(1)  # of each sum of the sizes that come up positive
    for size in np.abs(gains[gains != 0]):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return float(chances[gains[gains > 0].sum() :].sum())


def average_precision(own_scores: Vectors, stranger_scores: Vectors) -> float:
    wanted, found = np.sort(own_scores)[::-1], np.arange(1, len(own_scores) + 1)
    return float(np.mean(found / (found + np.sum(stranger_scores >= wanted[:, None], 1))))


def is_luck(gains: Numbers, people: Numbers) -> bool:
    """Of each probe's gain, and whose probe it is."""
    by_person = np.array([gains[people == person].sum() for person in np.unique(people)])
    return p_value(gains) > SIGNIFICANCE or p_value(by_person) > SIGNIFICANCE_BY_PERSON


def lost(covariate: str, before: Outcome, after: Outcome) -> bool:
    return round(before.rank1(covariate) - after.rank1(covariate), 2) > ALLOWED_LOSS


def change(covariate: str, before: Outcome, after: Outcome) -> str:
    first, second = (round(outcome.rank1(covariate), 2) for outcome in (before, after))
    return f"from {first:g} to {second:g}"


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
        self.folds: list[Flags] = [np.zeros(len(entries), bool) for _ in range(FOLDS)]
        for group in (testable, np.setdiff1d(self.people, testable)):
            order = random.permutation(group)
            for fold, dealt in zip(self.folds, np.array_split(order, FOLDS), strict=True):
                fold |= np.isin(self.people, dealt)

    def run(self, vectors: Vectors, held_back: Flags, rivals: Flags) -> Outcome:
        """The gallery is the held-back people's old samples, and all of the `rivals`."""
        probes, gallery = np.flatnonzero(held_back), np.flatnonzero(held_back & ~self.new | rivals)
        scores = vectors[probes] @ vectors[gallery].T
        rows, columns = np.nonzero(self.people[probes, None] == self.people[gallery])
        own_scores = np.where(probes[rows] == gallery[columns], -np.inf, scores[rows, columns])
        np.maximum.at(best_own := np.full(len(probes), -np.inf, scores.dtype), rows, own_scores)
        scores[rows, columns] = -np.inf
        ranks, findable = 1 + np.count_nonzero(scores >= best_own[:, None], 1), best_own > -np.inf
        strangers = scores.ravel()[:: 1 + scores.size // 50_000]
        return Outcome(
            self.people[probes][findable],
            self.covariates[probes][findable],
            ranks[findable],
            strangers[strangers > -np.inf],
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

    def loss(self, before: Outcome, after: Outcome) -> str | None:
        for covariate in sorted(set(before.covariates.tolist()) - {self.covariate}):
            if lost(covariate, before, after):
                name = repr(covariate) if covariate else "Samples without a covariate"
                return f"{name} lost more than a point: {_went(covariate, before, after)}."
        return None

    def objection(self, before: Outcome, after: Outcome) -> str | None:
        """Both outcomes hold the same probes, so the test is a paired one."""
        new, went = before.covariates == self.covariate, _went(self.covariate, before, after)
        gains = (after.ranks[new] == 1).astype(np.int64) - (before.ranks[new] == 1)
        if gains.sum() <= 0:
            return f"{self.covariate!r} did not gain: {went}."
        if is_luck(gains, people := before.people[new]):
            return (
                f"{self.covariate!r} did not gain more than luck might: {went}, over "
                f"{len(gains)} samples of {len(set(people))} people. Send more of both."
            )
        return self.loss(before, after)


def _went(covariate: str, before: Outcome, after: Outcome) -> str:
    return f"rank-1 on held-back people went {change(covariate, before, after)}"
