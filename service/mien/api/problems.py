"""Every failure as an RFC 9457 problem document."""

import errno
import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from mien.core.errors import MienError
from mien.schemas import Problem
from mien.store.database import TRANSIENT_ERRORS

MEDIA_TYPE = "application/problem+json"
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status, description in (
        ("4XX", "The request is refused."),
        ("5XX", "The service cannot answer now."),
    )
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "5"},
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
logger = logging.getLogger(__name__)


def problem(status: int, detail: str, **members: Any) -> JSONResponse:
    detail = detail.encode(errors="replace").decode()
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **members)
    return JSONResponse(document.model_dump(), status, _HEADERS.get(status), MEDIA_TYPE)


def _disk_is_full(error: BaseException | None) -> bool:
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "errno", None) in _NO_ROOM
        or getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
        or getattr(cause, "sqlstate", None) == "53100"
    )


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if _disk_is_full(error) or _disk_is_full(error.__cause__):
        return problem(
            507,
            "The server's disk is full or failing, so nothing was changed. Free some space.",
        )
    if isinstance(error, MienError):
        return problem(error.status, error.detail, **error.members)
    if isinstance(error, RequestValidationError):
        faults = "; ".join(
            f"`{'.'.join(map(str, f['loc'][1:])) or 'body'}`: {f['msg']}" for f in error.errors()
        )
        return problem(422, f"{faults}. /openapi.json describes this call's fields.")
    if isinstance(error, HTTPException):
        response = problem(
            error.status_code, f"{error.detail.rstrip('.')}. /openapi.json lists the calls."
        )
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, OSError):
        raise error
    logger.warning("The database did not answer: %s", getattr(error, "orig", error))
    return problem(503, "The database is busy or out of reach. Try again shortly.")


def explain_errors(app: FastAPI) -> None:
    for kind in (MienError, RequestValidationError, HTTPException, OSError, *TRANSIENT_ERRORS):
        app.add_exception_handler(kind, _explain)
