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

from mien.access.reading import Conditions, audit_entries, audit_pages, conditions
from mien.api import fields
from mien.api.guard import Call, Context, guarded_router
from mien.core.limits import Limits
from mien.core.names import clean_name, optional_name
from mien.schemas import AuditEntry, AuditFilter, AuditPage, Key, Me, NewKey, Role

router = guarded_router("admin", "accountability")
any_key_router = guarded_router("query", "operation")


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


class AuditQuery(AuditFilter):
    limit: int = Field(100, ge=1, le=1000)
    before: int | None = Field(None, ge=0, le=fields.LARGEST_ID)


@router.get("/audit")
def audit_page(call: Call, wanted: Annotated[AuditQuery, Query()]) -> AuditPage:
    """Every search and change, newest first."""
    limit = wanted.limit
    entries = audit_entries(call.service.database, _chosen(call, wanted), limit + 1, wanted.before)
    return AuditPage(
        entries=entries[:limit], next=entries[limit - 1].id if len(entries) > limit else None
    )


@router.get("/audit.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_audit(call: Call, wanted: Annotated[AuditFilter, Query()]) -> Response:
    pages = audit_pages(call.service.database, _chosen(call, wanted))
    return StreamingResponse(_csv(pages), media_type="text/csv")


@any_key_router.get("/me")
async def who_am_i(call: Call) -> Me:
    """This key's name and role."""
    limits = call.service.settings.model_dump(include=set(Limits.model_fields))
    return Me(name=call.key_name, role=call.caller.role, limits=limits)


@any_key_router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def metrics(call: Call, request: Request) -> Response:
    return Response(
        request.app.state.metrics.exposition(call.service), media_type=CONTENT_TYPE_LATEST
    )


def _chosen(call: Context, wanted: AuditFilter) -> Conditions:
    name = optional_name(wanted.person_id, "person_id")
    person = call.service.people.number(name) if name else None
    return conditions(call.service.database, wanted, person)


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
