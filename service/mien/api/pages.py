"""The console and the API reference. They need no key, and load nothing from outside."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import mien

CONSOLE = Path(mien.__file__).parent / "console"


def add_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(CONSOLE / "index.html")

    # FastAPI's own page has an inline script, which the content security policy forbids.
    @app.get("/docs", include_in_schema=False)
    async def reference() -> FileResponse:
        return FileResponse(CONSOLE / "reference.html")

    app.mount("/console", StaticFiles(directory=CONSOLE))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
