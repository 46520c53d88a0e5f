"""Writes the log of every search and change."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mien.core.errors import Unauthorized
from mien.schemas import Answer, Verification
from mien.store.database import Database, Write
from mien.store.tables import audit, further_matches, keys

_INSERT, _INSERT_MATCH = audit.insert(), further_matches.insert()
_REVOKED_AT = sa.select(keys.c.revoked_at).where(keys.c.name == sa.bindparam("name"))


def record_step(
    write: Write, key_name: str, action: str, person: int | None = None, **details: Any
) -> int:
    """In the change's own transaction, so that neither exists without the other."""
    entry = {"key_name": key_name, "action": action, "person": person, "details": details}
    return int(write.connection.execute(_INSERT.returning(audit.c.id), entry).scalar_one())


def record_change(
    write: Write, key_name: str, action: str, person: int | None = None, **details: Any
) -> int:
    """For a request. If its key was revoked while it ran, the whole change is undone."""
    if write.connection.scalar(_REVOKED_AT, {"name": key_name}):
        raise Unauthorized("This key was revoked, so nothing was changed.")
    return record_step(write, key_name, action, person, **details)


class AuditLog:
    def __init__(self, database: Database) -> None:
        self.database = database

    def record(
        self,
        key_name: str,
        action: str,
        matched: Sequence[int] = (),
        query_id: str | None = None,
        **details: Any,
    ) -> None:
        entry = {"key_name": key_name, "action": action, "query_id": query_id, "details": details}
        with self.database.noting() as connection:
            connection.execute(_INSERT, entry | {"person": matched[0] if matched else None})
            if further := [{"person": person, "query_id": query_id} for person in matched[1:]]:
                connection.execute(_INSERT_MATCH, further)

    def query(self, key_name: str, answer: Answer, people: list[int], digest: str) -> None:
        """`people` are the numbers of everyone in the answer."""
        scores = [match.score for match in answer.matches]
        self.record(
            key_name,
            "query",
            people[: sum(score >= answer.threshold for score in scores)],
            answer.query_id,
            sha256=[digest],
            model_version=answer.model_version,
            decision=answer.decision,
            reason=answer.reason,
            threshold=answer.threshold,
            sample_ids=[match.sample_id for match in answer.matches],
            scores=scores,
            people=people,
        )

    def verification(self, key_name: str, answer: Verification, digests: list[str]) -> None:
        details = answer.model_dump(exclude={"query_id", "modality"})
        self.record(key_name, "verify", (), answer.query_id, sha256=digests, **details)
