"""The application, and the server that runs it."""

import gc
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from socket import socket

import anyio
import uvicorn
from fastapi import FastAPI

import mien
from mien.api import (
    access_routes,
    gallery_routes,
    identify_routes,
    model_routes,
    preview_routes,
    review_routes,
    search_routes,
    update_routes,
)
from mien.api.monitoring import Metrics, Monitor
from mien.api.pages import add_pages
from mien.api.problems import explain_errors
from mien.logs import configure_logs
from mien.service import Service
from mien.settings import Settings
from mien.store.database import locked_database

SHUTDOWN_SECONDS = 10


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Heavy requests can never take all of the threads.
        anyio.to_thread.current_default_thread_limiter().total_tokens = (
            service.workload.most_heavy_requests + 12 + 2 * service.settings.threads
        )
        yield
        service.worker.stop()

    app = FastAPI(
        title="Mien",
        summary=mien.__doc__,
        version=mien.__version__,
        lifespan=lifespan,
        docs_url=None,  # these two pages load their scripts from outside
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.metrics = service, Metrics()
    app.add_middleware(Monitor, metrics=app.state.metrics)
    explain_errors(app)
    for router in (
        search_routes.router,
        identify_routes.router,
        review_routes.router,
        preview_routes.router,
        preview_routes.video_router,
        gallery_routes.router,
        gallery_routes.admin_router,
        update_routes.router,
        model_routes.router,
        access_routes.router,
        access_routes.any_key_router,
    ):
        app.include_router(router)

    @app.get("/healthz", tags=["operation"])
    async def healthz() -> dict[str, str]:
        """The process answers."""
        return {"status": "ok"}

    probes = anyio.CapacityLimiter(2)  # so that they wait for no request's thread

    @app.get("/readyz", tags=["operation"])
    async def readyz() -> dict[str, str]:
        """The database answers, and the indexes are level with it."""
        await anyio.to_thread.run_sync(service.live.current, limiter=probes)
        return {"status": "ready"}

    add_pages(app)
    describe = app.openapi

    def with_key_scheme() -> dict[str, object]:
        document = describe()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return document

    app.openapi = with_key_scheme  # type: ignore[method-assign]
    return app


def serve(
    settings: Settings, once_ready: Callable[[], None] | None = None, log_requests: bool = True
) -> None:
    configure_logs(logging.INFO if log_requests else logging.WARNING)
    # uvicorn raises the signal again once it has stopped. Python would then wait for a running
    # job's thread; the default action does not, and the job resumes at the next start.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with locked_database(settings) as database:
        service = Service(settings, database)
        service.start()
        config = uvicorn.Config(
            create_app(service),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        _Server(config, settings, once_ready).run()


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, settings: Settings, once_ready: Callable[[], None] | None
    ) -> None:
        super().__init__(config)
        self.settings, self.once_ready = settings, once_ready

    async def startup(self, sockets: list[socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # collections then skip all that starting up made, and stay short
        key = "MIEN_API_KEY" if self.settings.api_key else self.settings.key_file
        print(f"Mien serves {self.settings.service_url}. The admin key is in {key}", flush=True)
        if self.once_ready:
            threading.Thread(target=self.once_ready, daemon=True).start()
