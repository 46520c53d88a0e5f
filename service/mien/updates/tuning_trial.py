"""The gate of `ilgaco`. Training treats three groups of people differently, so it asks each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from pydantic import BaseModel

from mien.core.vectors import Vectors
from mien.gallery.slots import Entry, Flags, Numbers
from mien.gallery.versions import Version
from mien.models.bundle import Calibration
from mien.schemas import CovariateResult
from mien.updates.validation import FOLDS, Outcome, Trial, average_precision, change, is_luck, lost


class Group(Enum):
    TAUGHT = "the taught people's other samples"
    OTHERS = "people who sent none"
    LATER = "people enrolled later"


@dataclass(frozen=True)
class Round:
    probes: dict[Group, Flags]

    @property
    def unseen(self) -> Flags:
        return np.asarray(np.any(list(self.probes.values()), 0))


@dataclass(frozen=True)
class Marks:
    """How one or more rounds went."""

    groups: dict[Group, Outcome]
    # A good model misses too few new samples for rank-1 to tell a gain from luck. Their average
    # precision also counts the owner's further samples, and so shows it.
    precisions: Numbers  # in whole percent, for the exact test
    probes: Numbers  # which samples those are of

    @classmethod
    def joined(cls, rounds: Sequence[Marks]) -> Marks:
        return cls(
            {group: Outcome.joined(marks.groups[group] for marks in rounds) for group in Group},
            np.concatenate([marks.precisions for marks in rounds]),
            np.concatenate([marks.probes for marks in rounds]),
        )

    @property
    def everyone(self) -> Outcome:
        return Outcome.joined(self.groups.values())


class Judgement(BaseModel):
    share: float  # of the tuned weights, in the blend to promote
    results: list[CovariateResult]
    objection: str | None
    account: str  # of the new covariate in each group
    calibration: Calibration


class TuningTrial(Trial):
    """In each round one fold of people is unknown to training, and another keeps its new samples
    back. The rest are taught. A quarter of each known person's samples is kept back too."""

    def __init__(self, entries: Sequence[Entry], covariate: str) -> None:
        super().__init__(entries, covariate)
        shuffled = np.random.default_rng(0).random(len(entries))
        quarters = np.lexsort((shuffled, self.people, self.covariates)).argsort() % FOLDS
        self.rounds = []
        for number, later in enumerate(self.folds):
            others, spare = self.folds[number - 1], quarters == number
            probes = {
                Group.TAUGHT: ~later & ~others & spare,
                Group.OTHERS: others & (self.new | spare),
                Group.LATER: later,
            }
            self.rounds.append(Round(probes))

    def judge(
        self, base: Version, before: Vectors, blends: Mapping[float, Sequence[Vectors]]
    ) -> Judgement:
        """`blends` has each round's vectors. The other rounds choose the share for each."""
        unchanged = [self._marks(round_, before) for round_ in self.rounds]
        tried = {
            share: list(map(self._marks, self.rounds, made, strict=True))
            for share, made in blends.items()
        }

        def best_share(without: int | None = None) -> float:
            def merit(share: float) -> tuple[bool, int]:
                old, new = (
                    Marks.joined([marks for n, marks in enumerate(rounds) if n != without])
                    for rounds in (unchanged, tried[share])
                )
                return self._harm(old, new) is None, int(new.precisions.sum())

            return max(tried, key=merit)

        old, share = Marks.joined(unchanged), best_share()
        new = Marks.joined([tried[best_share(without=n)][n] for n in range(FOLDS)])
        # A sample is asked once in each group, and its three answers count as one.
        gains = np.bincount(old.probes, new.precisions - old.precisions, len(self.people))
        objection = self._harm(old, new)
        if not objection and is_luck(gains.astype(np.int64), self.people):
            objection = f"{self.covariate!r} did not gain more than luck might."
        strangers = (m.groups[Group.LATER].calibration for m in (old, Marks.joined(tried[share])))
        return Judgement(
            share=share,
            results=self.compare(base.space, old.everyone, new.everyone),
            objection=objection,
            account=self._account(old, new),
            calibration=_carried_over(base.calibration, *strangers),
        )

    def _marks(self, round_: Round, vectors: Vectors) -> Marks:
        """The new samples that training saw are in the gallery, as after plain enrolment."""
        asked = round_.unseen & self.new
        groups = {group: self.run(vectors, some, ~asked) for group, some in round_.probes.items()}
        probes, owners = asked & np.isin(self.people, self.people[~asked]), self.people[~asked]
        precisions = [
            100 * average_precision(scores[owners == person], scores[owners != person])
            for person, scores in zip(
                self.people[probes], vectors[probes] @ vectors[~asked].T, strict=True
            )
        ]
        return Marks(groups, np.rint(precisions).astype(np.int64), np.flatnonzero(probes))

    def _asked(self, before: Marks, after: Marks) -> Iterator[tuple[Group, Outcome, Outcome]]:
        for group, outcome in before.groups.items():
            if self.covariate in outcome.covariates:
                yield group, outcome, after.groups[group]

    def _harm(self, before: Marks, after: Marks) -> str | None:
        for group, old, new in self._asked(before, after):
            if lost(self.covariate, old, new):
                return f"{self.covariate!r} lost more than a point for {group.value}."
        return self.loss(before.everyone, after.everyone)

    def _account(self, before: Marks, after: Marks) -> str:
        changes = ", ".join(
            f"{change(self.covariate, old, new)} for {group.value}"
            for group, old, new in self._asked(before, after)
        )
        first, second = before.precisions.mean(), after.precisions.mean()
        return (
            f"On held-back samples of {self.covariate!r}, mAP went from {first:.1f} to "
            f"{second:.1f}, and rank-1 {changes}."
        )


def _carried_over(active: Calibration, before: Calibration, after: Calibration) -> Calibration:
    """The active calibration, moved and stretched as the strangers' scores were in the trial."""
    stretch = after.std / before.std
    return Calibration(
        mean=after.mean + stretch * (active.mean - before.mean),
        std=stretch * active.std,
        shift=stretch * active.shift,
    )
