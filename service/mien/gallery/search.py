"""Who is this, and are these two the same person?"""

import uuid
from dataclasses import dataclass

import sqlalchemy as sa

from mien.embedding.embedder import space_for
from mien.embedding.intake import Reading
from mien.errors import BadInput
from mien.gallery.audit import AuditLog
from mien.gallery.database import Database
from mien.gallery.live import LiveGallery
from mien.gallery.tables import people
from mien.schemas import Answer, Clothes, Decision, Match, Verification

_NAMES = sa.select(people.c.id, people.c.name).where(
    people.c.id.in_(sa.bindparam("chosen", expanding=True))
)


@dataclass(frozen=True)
class Question:
    top_k: int = 10
    clothes: Clothes = "changed"
    camera: str | None = None
    covariate: str | None = None


def _rounded(score: float) -> float:
    return round(min(score, 1.0), 5)


class Searcher:
    def __init__(self, database: Database, live: LiveGallery, audit: AuditLog) -> None:
        self.database, self.live, self.audit = database, live, audit

    def identify(self, key_name: str, reading: Reading, question: Question) -> Answer:
        served = self.live.current()[space_for(reading.sample, question.clothes)]
        vector = served.embed(reading.sample)
        hits = served.index.search(vector, question.top_k, question.camera, question.covariate)
        named = self.database.rows(_NAMES, chosen=[hit.person for hit in hits])
        names = {row[0]: row[1] for row in named}
        hits = [hit for hit in hits if hit.person in names]  # unless erased just now
        matches = [
            Match(person_id=names[h.person], score=_rounded(h.score), sample_id=h.sample)
            for h in hits
        ]
        threshold = _rounded(served.threshold.current())
        answer = Answer(
            **reading.seen,
            query_id=uuid.uuid4().hex,
            model_version=served.version.name,
            decision="match" if matches and matches[0].score >= threshold else "unknown",
            threshold=threshold,
            matches=matches,
        )
        self.audit.record(
            key_name,
            "query",
            hits[0].person if hits else None,
            answer.query_id,
            sha256=[reading.digest],
            model_version=answer.model_version,
            decision=answer.decision,
            threshold=threshold,
            sample_ids=[match.sample_id for match in matches],
            scores=[match.score for match in matches],
        )
        return answer

    def verify(
        self, key_name: str, first: Reading, second: Reading, clothes: Clothes
    ) -> Verification:
        if type(first.sample) is not type(second.sample):
            raise BadInput("A picture cannot be compared with a walk. Send two of one kind.")
        served = self.live.current()[space_for(first.sample, clothes)]
        score = _rounded(float(served.embed(first.sample) @ served.embed(second.sample)))
        threshold = _rounded(served.threshold.for_one_pair)
        decision: Decision = "match" if score >= threshold else "unknown"
        result = Verification(
            query_id=uuid.uuid4().hex,
            modality=first.seen["modality"],
            model_version=served.version.name,
            decision=decision,
            score=score,
            threshold=threshold,
        )
        details = result.model_dump(exclude={"query_id", "modality"})
        self.audit.record(
            key_name,
            "verify",
            None,
            result.query_id,
            sha256=[first.digest, second.digest],
            **details,
        )
        return result
