"""Who is this, and are these two the same person?"""

from dataclasses import dataclass

import sqlalchemy as sa

from mien.core.vectors import Vectors
from mien.gallery.live import Served
from mien.schemas import Decision, Match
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
class SearchResult:
    matches: list[Match]
    threshold: float
    best_person: int | None  # by number, as the audit log knows people

    @property
    def decision(self) -> Decision:
        return "match" if self.matches and self.matches[0].score >= self.threshold else "unknown"


@dataclass(frozen=True)
class Comparison:
    score: float
    threshold: float

    @property
    def decision(self) -> Decision:
        return "match" if self.score >= self.threshold else "unknown"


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
    return SearchResult(matches, threshold, hits[0].person if hits else None)


def compare(served: Served, first: Vectors, second: Vectors) -> Comparison:
    return Comparison(_rounded(float(first @ second)), _rounded(served.threshold.for_one_pair))


def _rounded(score: float) -> float:
    return round(min(score, 1.0), 5)
