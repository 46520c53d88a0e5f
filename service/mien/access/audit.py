"""Writes the log of every search and change."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mien.core.errors import Unauthorized
from mien.schemas import Verdict, Verification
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


def record_search(
    connection: sa.Connection, key_name: str, verdict: Verdict, people: list[int], **details: Any
) -> None:
    """`people` are the numbers of everyone in the answer."""
    scores = [match.score for match in verdict.matches]
    details |= verdict.model_dump(include={"decision", "reason", "cues", "threshold"})
    details |= {"sample_ids": [match.sample_id for match in verdict.matches]}
    above = 0 if verdict.reason == "poor_input" else sum(s >= verdict.threshold for s in scores)
    details |= {"scores": scores, "people": people}
    _record(connection, key_name, "query", people[:above], verdict.query_id, details)


def _record(
    connection: sa.Connection,
    key_name: str,
    action: str,
    matched: Sequence[int],
    query_id: str | None,
    details: dict[str, Any],
) -> None:
    entry = {"key_name": key_name, "action": action, "query_id": query_id, "details": details}
    connection.execute(_INSERT, entry | {"person": matched[0] if matched else None})
    if further := [{"person": person, "query_id": query_id} for person in matched[1:]]:
        connection.execute(_INSERT_MATCH, further)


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
        with self.database.noting() as connection:
            _record(connection, key_name, action, matched, query_id, details)

    def searches(
        self, key_name: str, answers: Sequence[tuple[Verdict, list[int]]], **details: Any
    ) -> None:
        with self.database.noting() as connection:
            for verdict, people in answers:
                record_search(connection, key_name, verdict, people, **details)

    def verification(self, key_name: str, answer: Verification, digests: list[str]) -> None:
        details = answer.model_dump(exclude={"query_id", "modality"})
        self.record(key_name, "verify", (), answer.query_id, sha256=digests, **details)
