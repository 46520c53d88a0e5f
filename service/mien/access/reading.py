"""Reads the audit log, and puts names to its numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from mien.access.history import Name, names_of, numbers_of
from mien.core.errors import BadInput
from mien.core.names import optional_name
from mien.schemas import AuditEntry, AuditFilter
from mien.store.database import Database, Row
from mien.store.tables import audit, former_names, further_matches

_VERDICTS = ("confirm", "reject")
Conditions = Sequence[sa.ColumnElement[bool]]


def conditions(database: Database, wanted: AuditFilter, person: int | None) -> Conditions:
    """`person` is the number of the filter's `person_id`."""
    chosen = [] if person is None else [_about(numbers_of(database, person))]
    for column, value in (
        (audit.c.key_name, optional_name(wanted.key_name, "key_name")),
        (audit.c.action, wanted.action),
        (audit.c.details["decision"].as_string(), wanted.decision),
    ):
        if value:
            chosen.append(column == value)
    if wanted.since and wanted.until and wanted.since > wanted.until:
        raise BadInput("`since` is after `until`. Swap them.")
    if wanted.since:
        chosen.append(audit.c.at >= wanted.since)
    if wanted.until:
        chosen.append(audit.c.at < wanted.until)
    return chosen


def audit_entries(
    database: Database, chosen: Conditions, limit: int, before: int | None = None
) -> list[AuditEntry]:
    """Newest first."""
    query = (
        sa.select(audit, former_names.c.name, former_names.c.new_name)
        .outerjoin(former_names, former_names.c.entry == audit.c.id)
        .where(*chosen)
        .order_by(audit.c.id.desc())
    )
    if before is not None:
        query = query.where(audit.c.id < before)
    rows = database.rows(query.limit(limit))
    names = names_of(database, {n for row in rows for n in (row.person, *_matched(row)) if n})
    standing = _standing_verdicts(database, rows)
    return [_entry(row, names, standing) for row in rows]


def audit_pages(database: Database, chosen: Conditions) -> Iterator[list[AuditEntry]]:
    before = None
    while entries := audit_entries(database, chosen, 1000, before):
        yield entries
        before = entries[-1].id


def _about(numbers: list[int]) -> sa.ColumnElement[bool]:
    searches = sa.select(further_matches.c.query_id).where(further_matches.c.person.in_(numbers))
    return audit.c.person.in_(numbers) | (
        audit.c.query_id.in_(searches) & (audit.c.action == "query")
    )


def _matched(row: Row) -> list[int]:
    """Those of a search's answer who reached its threshold."""
    scored = zip(row.details.get("people", ()), row.details.get("scores", ()), strict=False)
    return [person for person, score in scored if score >= row.details["threshold"]]


def _standing_verdicts(database: Database, rows: Sequence[Row]) -> set[int]:
    searches = {row.query_id for row in rows if row.action in _VERDICTS}
    latest = (
        sa.select(sa.func.max(audit.c.id))
        .where(audit.c.query_id.in_(searches), audit.c.action.in_(_VERDICTS))
        .group_by(audit.c.query_id, audit.c.person)
    )
    return {row[0] for row in database.rows(latest)}


def _entry(row: Row, names: dict[int, Name], standing: set[int]) -> AuditEntry:
    details: dict[str, Any] = dict(row.details)
    if details.pop("people", None) is not None:
        details["matches"] = [names[n].name if n in names else None for n in _matched(row)]
    if row.name:
        details |= {"from": row.name, "to": row.new_name}
    if row.action in _VERDICTS and row.id not in standing:
        details["superseded"] = True
    if (person := names.get(row.person)) and person.merged_into:
        details["merged_into"] = person.merged_into
    named = {"person_id": person and person.name, "details": details}
    return AuditEntry.model_validate(row._asdict() | named)
