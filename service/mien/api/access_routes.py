"""Keys, the audit log and metrics."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from mien.access.reading import audit_entries, audit_pages
from mien.api import fields
from mien.api.guard import Call, Context, guarded_router
from mien.core.names import clean_name
from mien.schemas import AuditEntry, AuditPage, Key, NewKey, Role

router = guarded_router("admin", "accountability")
metrics_router = guarded_router("query", "operation")


class KeyRequest(fields.Body):
    name: str = Field(examples=["front-desk"])
    role: Role


@router.post("/keys", status_code=201)
def create_key(call: Call, wanted: KeyRequest) -> NewKey:
    return call.service.keys.create(call.key_name, clean_name(wanted.name, "name"), wanted.role)


@router.get("/keys")
def list_keys(call: Call) -> list[Key]:
    return call.service.keys.all()


@router.delete("/keys/{name:path}", status_code=204)
def revoke_key(call: Call, name: str) -> None:
    call.service.keys.revoke(call.key_name, clean_name(name, "name"))


@router.get("/audit")
def audit_page(
    call: Call,
    limit: fields.PageSize = 100,
    before: Annotated[int | None, Query(ge=0, le=fields.LARGEST_ID)] = None,
    person_id: fields.PersonId | None = None,
) -> AuditPage:
    """Every search and change, newest first."""
    entries = audit_entries(call.service.database, limit + 1, before, _number(call, person_id))
    return AuditPage(
        entries=entries[:limit], next=entries[limit - 1].id if len(entries) > limit else None
    )


@router.get("/audit.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_audit(call: Call, person_id: fields.PersonId | None = None) -> Response:
    pages = audit_pages(call.service.database, _number(call, person_id))
    return StreamingResponse(_csv(pages), media_type="text/csv")


@metrics_router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def metrics(call: Call, request: Request) -> Response:
    return Response(
        request.app.state.metrics.exposition(call.service), media_type=CONTENT_TYPE_LATEST
    )


def _number(call: Context, person_id: str | None) -> int | None:
    return call.service.people.number(person_id) if person_id else None


def _csv(pages: Iterator[list[AuditEntry]]) -> Iterator[str]:
    # The mark tells Excel that it is UTF-8.
    yield "\ufeff" + ",".join(AuditEntry.model_fields) + "\r\n"
    for entries in pages:
        text = io.StringIO()
        csv.writer(text).writerows(
            map(_cell, entry.model_dump(mode="json").values()) for entry in entries
        )
        yield text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run these as formulas.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value
