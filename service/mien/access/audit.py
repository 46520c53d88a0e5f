"""The log of every search and change."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from mien.core.errors import NotFound
from mien.schemas import Answer, AuditEntry, Verification
from mien.store.database import Database, Write
from mien.store.tables import audit, people

_INSERT = audit.insert()


def record_change(
    write: Write, key_name: str, action: str, person: int | None = None, **details: Any
) -> None:
    """In the change's own transaction, so that neither exists without the other."""
    write.connection.execute(
        _INSERT, {"key_name": key_name, "action": action, "person": person, "details": details}
    )


class AuditLog:
    def __init__(self, database: Database) -> None:
        self.database = database

    def record(
        self,
        key_name: str,
        action: str,
        person: int | None = None,
        query_id: str | None = None,
        **details: Any,
    ) -> None:
        self.database.note(
            _INSERT,
            key_name=key_name,
            action=action,
            person=person,
            query_id=query_id,
            details=details,
        )

    def query(self, key_name: str, answer: Answer, person: int | None, digest: str) -> None:
        self.record(
            key_name,
            "query",
            person,
            answer.query_id,
            sha256=[digest],
            model_version=answer.model_version,
            decision=answer.decision,
            threshold=answer.threshold,
            sample_ids=[match.sample_id for match in answer.matches],
            scores=[match.score for match in answer.matches],
        )

    def verification(self, key_name: str, answer: Verification, digests: list[str]) -> None:
        details = answer.model_dump(exclude={"query_id", "modality"})
        self.record(key_name, "verify", None, answer.query_id, sha256=digests, **details)

    def review(self, key_name: str, query_id: str, person: int, confirmed: bool) -> None:
        if not self.database.row(
            sa.select(audit.c.id).where(audit.c.query_id == query_id).limit(1)
        ):
            raise NotFound("There is no such query. Give the `query_id` of an earlier answer.")
        self.record(key_name, "confirm" if confirmed else "reject", person, query_id)

    def page(self, limit: int, before: int | None = None) -> list[AuditEntry]:
        """Newest first."""
        query = (
            sa.select(audit, people.c.name.label("person_id"))
            .outerjoin(people, people.c.id == audit.c.person)
            .where(sa.true() if before is None else audit.c.id < before)
            .order_by(audit.c.id.desc())
            .limit(limit)
        )
        return [AuditEntry.model_validate(row._asdict()) for row in self.database.rows(query)]

    def pages(self) -> Iterator[list[AuditEntry]]:
        before = None
        while entries := self.page(1000, before):
            yield entries
            before = entries[-1].id
