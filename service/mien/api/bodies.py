"""A request's body: within its size and time, and with no field that its call would ignore."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from typing import IO, Any, get_origin

from fastapi import Request, params
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, ImmutableMultiDict

from mien.api.forms import read_form
from mien.core.errors import Abandoned, BadInput, TooLarge
from mien.settings import Settings

LARGEST_PLAIN_BODY = 2**16  # of a request without files


class Fields:
    """Those that a call knows. FastAPI would pass over others, and take the last of two."""

    def __init__(self, route: APIRoute) -> None:
        body = route.dependant.body_params
        self.query = {
            name
            for field in route.dependant.query_params  # a model stands for its own fields
            for name in getattr(field.field_info.annotation, "model_fields", [field.alias])
        }
        self.form = {field.alias for field in body if isinstance(field.field_info, params.Form)}
        self.lists = {f.alias for f in body if get_origin(f.field_info.annotation) is list}
        self.takes_json = bool(body) and not self.form

    def check(self, given: ImmutableMultiDict[str, Any], known: set[str], kind: str) -> None:
        for name, count in Counter(name for name, _ in given.multi_items()).items():
            if name not in known:
                takes = ", ".join(f"`{other}`" for other in sorted(known)) or "none"
                raise BadInput(f"This call has no {kind} `{name}`. It takes {takes}.")
            if count > 1 and name not in self.lists:
                raise BadInput(f"`{name}` is given {count} times. Send one in each request.")


class ReadRequest(Request):
    """A request whose body has arrived."""

    content, parts = b"", FormData()

    async def body(self) -> bytes:
        return self.content

    async def form(self, **_: Any) -> FormData:  # type: ignore[override]
        return self.parts


async def read_request(
    request: Request, fields: Fields, settings: Settings, limit: str, spool: IO[bytes]
) -> ReadRequest:
    """`limit` names the setting that bounds an upload."""
    fields.check(request.query_params, fields.query, "query parameter")
    read, content_type = ReadRequest(request.scope), request.headers.get("content-type", "")
    if fields.form and content_type.lower().startswith("multipart/form-data"):
        cure = f"Send less, or raise MIEN_{limit.upper()}."
        chunks = _chunks(request, getattr(settings, limit), cure, settings.upload_timeout_seconds)
        read.parts = await read_form(content_type, chunks, spool)
        fields.check(read.parts, fields.form, "field")
        return read
    cure = "Files go in a multipart/form-data body."
    chunks = _chunks(request, LARGEST_PLAIN_BODY, cure, settings.upload_timeout_seconds)
    read.content = b"".join([chunk async for chunk in chunks])
    if read.content.strip() not in (b"", b"{}") and not fields.takes_json:
        takes = "a multipart/form-data body" if fields.form else "no body"
        raise BadInput(f"This call takes {takes}. /openapi.json describes its fields.")
    return read


async def _chunks(request: Request, limit: int, cure: str, patience: float) -> AsyncIterator[bytes]:
    stated, received, more = int(request.headers.get("content-length", 0)), 0, True
    while max(stated, received) <= limit:
        if not more:
            return
        try:
            async with asyncio.timeout(patience):
                message = await request.receive()
        except TimeoutError:
            raise Abandoned(f"The upload stalled for {patience:g} s. Send it again.") from None
        if message["type"] == "http.disconnect":
            raise Abandoned("The client left during the upload.")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        received += len(chunk)
        yield chunk
    raise TooLarge(f"The request is over {limit} bytes. {cure}")
