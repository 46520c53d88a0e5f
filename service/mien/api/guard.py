"""The key, its role and the size limit, all checked before a request's body is read."""

import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.types import Message

from mien.access.keys import ADMIN, Caller
from mien.api.problems import DOCUMENTED
from mien.core.errors import Forbidden, Unauthorized
from mien.schemas import Role
from mien.service import Service


@dataclass(frozen=True)
class Context:
    service: Service
    key_name: str


async def _context(request: Request) -> Context:
    return Context(request.app.state.service, request.state.key_name)


Call = Annotated[Context, Depends(_context)]


async def _caller(request: Request, service: Service) -> Caller:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    secret = text.strip().encode("latin-1")
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("A key is required. Send the header `Authorization: Bearer KEY`.")
    if hmac.compare_digest(secret, service.admin_key.encode()):
        return Caller(ADMIN, "admin")
    if caller := await run_in_threadpool(service.keys.caller, secret):
        return caller
    raise Unauthorized(
        "This key is wrong or revoked. The admin key is in the data folder's `api-key` file."
    )


def _limited(request: Request, setting: str, limit: int) -> Request:
    """Starlette has such a limit, but answers in plain text."""
    refusal = HTTPException(
        413, f"The request is over {limit} bytes. Send less, or raise MIEN_{setting.upper()}"
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise refusal
        return message

    return Request(request.scope, receive)


def guarded_router(role: Role, tag: str, limit: str = "max_request_bytes") -> APIRouter:
    class GuardedRoute(APIRoute):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["openapi_extra"] = {"security": [{"key": []}], "x-role": role}
            super().__init__(*arguments, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                service: Service = request.app.state.service
                caller = await _caller(request, service)
                request.state.key_name = caller.name
                if not caller.may(role):
                    raise Forbidden(
                        f"This call needs the role {role!r}, and this key has {caller.role!r}."
                    )
                return await handle(_limited(request, limit, getattr(service.settings, limit)))

            return guard

    return APIRouter(route_class=GuardedRoute, tags=[tag], responses=DOCUMENTED)
