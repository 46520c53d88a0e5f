"""Who is this, and are these two the same person?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mien.core.observation import Observation
from mien.core.spaces import CUE_OF, SPACES_OF, Space
from mien.gallery.decision import Question, Ranked, decide, decide_pair
from mien.gallery.scoring import Probe, Scorer
from mien.gallery.served import Served
from mien.schemas import Clothes, Cue, Match, Reason
from mien.store.database import Database
from mien.store.tables import people

# A crop's rows or a walk's frames, below which a cue counts for less.
ENOUGH: dict[Space, int] = {"same": 64, "changed": 128, "gait": 28}
_NAMES = sa.select(people.c.id, people.c.name).where(
    people.c.id.in_(sa.bindparam("chosen", expanding=True))
)


@dataclass(frozen=True)
class SearchResult:
    reason: Reason | None
    cues: list[Cue]
    threshold: float
    matches: list[Match]
    people: list[int]  # of the matches, by number, as the audit log knows them

    @property
    def verdict(self) -> dict[str, Any]:
        """The fields of `schemas.Verdict`, but for its id."""
        return vars(self) | {"decision": "unknown" if self.reason else "match"}


class Searcher:
    """One set of model versions, so that an answer cannot mix them."""

    def __init__(self, database: Database, served: dict[Space, Served]) -> None:
        self._database, self.served = database, served
        self._scorers: dict[Space, Scorer] = {s: model.scorer for s, model in served.items()}

    @property
    def version_names(self) -> list[str]:
        return list(self.versions(self.served).values())

    def versions(self, spaces: Iterable[Space]) -> dict[Cue, str]:
        return {CUE_OF[space]: self.served[space].version.name for space in spaces}

    def names(self, numbers: Sequence[int]) -> dict[int, str]:
        return {row[0]: row[1] for row in self._database.rows(_NAMES, chosen=numbers)}

    def probes(self, observation: Observation, clothes: Clothes) -> list[Probe]:
        return [
            Probe(
                space,
                self.served[space].embed(sample),
                _quality(sample, space),
                bool(observation.poor),
            )
            for space in observation.spaces(clothes)
            for sample in observation.samples
            if space in SPACES_OF[sample.modality]
        ]

    def search(
        self,
        probes: Sequence[Probe],
        question: Question,
        companions: Sequence[Sequence[Probe]] = (),
    ) -> SearchResult:
        """`companions` were seen at the same moment, so they are strangers to this person."""
        while True:
            ranked = decide(self._scorers, probes, question, companions)
            names = self.names([hit.person for hit in ranked.hits])
            if len(names) == len(ranked.hits):
                return _result(ranked, names)
            for model in self.served.values():  # someone was erased just now
                model.catch_up()

    def compare(
        self, first: Sequence[Probe], second: Sequence[Probe], question: Question
    ) -> SearchResult:
        ranked = decide_pair(self._scorers, first, second, question)
        return _result(ranked, {hit.person: "" for hit in ranked.hits})


def _quality(sample: Observation, space: Space) -> float:
    return min((sample.frames or len(sample.crops[0].pixels)) / ENOUGH[space], 1)


def _result(ranked: Ranked, names: dict[int, str]) -> SearchResult:
    matches = [
        Match(person_id=names[hit.person], score=hit.score, sample_id=hit.sample)
        for hit in ranked.hits
    ]
    numbers = [hit.person for hit in ranked.hits]
    return SearchResult(ranked.reason, ranked.cues, ranked.threshold, matches, numbers)
