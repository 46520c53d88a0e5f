"""Who is this, and are these two the same person?"""

from dataclasses import dataclass

import sqlalchemy as sa

from mien.core.vectors import Vectors
from mien.gallery.live import Served
from mien.schemas import Decision, Match, Reason
from mien.store.database import Database
from mien.store.tables import people

_NAMES = sa.select(people.c.id, people.c.name).where(
    people.c.id.in_(sa.bindparam("chosen", expanding=True))
)


@dataclass(frozen=True)
class Question:
    top_k: int = 10
    camera: str | None = None
    covariate: str | None = None


@dataclass(frozen=True)
class Comparison:
    score: float | None  # the best, if there was anything to compare with
    threshold: float

    @property
    def reason(self) -> Reason | None:
        if self.score is None:
            return "nothing_to_compare"
        return None if self.score >= self.threshold else "below_threshold"

    @property
    def decision(self) -> Decision:
        return "unknown" if self.reason else "match"


@dataclass(frozen=True)
class SearchResult(Comparison):
    matches: list[Match]
    people: list[int]  # of the matches, by number, as the audit log knows them


def search(database: Database, served: Served, vector: Vectors, question: Question) -> SearchResult:
    hits = served.index.search(vector, question.top_k, question.camera, question.covariate)
    named = database.rows(_NAMES, chosen=[hit.person for hit in hits])
    names = {row[0]: row[1] for row in named}
    hits = [hit for hit in hits if hit.person in names]  # unless erased just now
    matches = [
        Match(person_id=names[hit.person], score=_rounded(hit.score), sample_id=hit.sample)
        for hit in hits
    ]
    threshold = _rounded(served.threshold.current())
    best = matches[0].score if matches else None
    return SearchResult(best, threshold, matches, [hit.person for hit in hits])


def compare(served: Served, first: Vectors, second: Vectors) -> Comparison:
    return Comparison(_rounded(float(first @ second)), _rounded(served.threshold.for_one_pair))


def _rounded(score: float) -> float:
    return round(min(score, 1.0), 5)
