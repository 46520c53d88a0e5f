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

from mien.access.audit import AuditLog
from mien.api import fields
from mien.api.guard import Call, guarded_router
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
) -> AuditPage:
    """Every search and change, newest first."""
    entries = call.service.audit.page(limit + 1, before)
    return AuditPage(
        entries=entries[:limit], next=entries[limit - 1].id if len(entries) > limit else None
    )


@router.get("/audit.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_audit(call: Call) -> Response:
    return StreamingResponse(_csv(call.service.audit), media_type="text/csv")


@metrics_router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def metrics(call: Call, request: Request) -> Response:
    return Response(
        request.app.state.metrics.exposition(call.service), media_type=CONTENT_TYPE_LATEST
    )


def _csv(audit: AuditLog) -> Iterator[str]:
    # The mark tells Excel that it is UTF-8.
    yield "\ufeff" + ",".join(AuditEntry.model_fields) + "\r\n"
    for entries in audit.pages():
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
