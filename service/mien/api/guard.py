"""Around every call: its key and role, checked before the body is read, and its share of work."""

import asyncio
import hmac
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from mien.access.keys import ADMIN, Caller
from mien.api.bodies import Fields, read_request
from mien.api.forms import new_spool
from mien.api.problems import DOCUMENTED
from mien.core.errors import Forbidden, Unauthorized
from mien.core.workload import Work
from mien.schemas import Role
from mien.service import Service

SLOW_BODY_SECONDS = 0.05  # after a slower one, the key is checked again


@dataclass(frozen=True)
class Context:
    service: Service
    caller: Caller

    @property
    def key_name(self) -> str:
        return self.caller.name


async def _context(request: Request) -> Context:
    return Context(request.app.state.service, request.state.caller)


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


async def _abandon_when_client_leaves(request: Request, work: Work) -> None:
    await request.receive()  # after the body, only a disconnection can come
    work.abandon()


def guarded_router(role: Role, tag: str, limit: str = "max_request_bytes") -> APIRouter:
    class GuardedRoute(APIRoute):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["openapi_extra"] = {"security": [{"key": []}], "x-role": role}
            super().__init__(*arguments, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle, fields = super().get_route_handler(), Fields(self)

            async def guard(request: Request) -> Response:
                service: Service = request.app.state.service
                caller = request.state.caller = await _caller(request, service)
                request.state.key_name, checked_at = caller.name, time.monotonic()
                if not caller.may(role):
                    raise Forbidden(
                        f"This call needs the role {role!r}, and this key has {caller.role!r}."
                    )
                # An update holds many samples, and the limit on pixels applies to each of them.
                limits = service.settings if limit == "max_request_bytes" else None
                async with new_spool() as spool:
                    read = await read_request(request, fields, service.settings, limit, spool)
                    if time.monotonic() - checked_at > SLOW_BODY_SECONDS:
                        await _caller(request, service)
                    with Work(service.workload, limits) as work:
                        watching = asyncio.create_task(_abandon_when_client_leaves(request, work))
                        try:
                            return await handle(read)
                        finally:
                            watching.cancel()

            return guard

    return APIRouter(route_class=GuardedRoute, tags=[tag], responses=DOCUMENTED)
