"""What every request gets: an id, safe headers, a log line and metrics."""

import logging
import time
import uuid

import prometheus_client as prometheus
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.api.problems import problem
from mien.gallery.decision import threshold
from mien.service import Service

SAFE_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob: data:; media-src blob:; frame-ancestors 'none'",
    ),
]
logger = logging.getLogger(__name__)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.seconds = prometheus.Histogram(
            "mien_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )
        self._gauges = [
            prometheus.Gauge(f"mien_{name}", meaning, ["model"], registry=registry)
            for name, meaning in (
                ("people", "People that the model can find."),
                ("samples", "Samples in the model's index."),
                ("threshold", "The least score that is a match."),
                ("model_version", "The active version's number."),
            )
        ]

    def exposition(self, service: Service) -> bytes:
        for space, served in service.live.current().items():
            values = (
                served.index.people,
                served.index.samples,
                threshold(service.settings.stranger_rate, served.index.people),
                served.version.number,
            )
            for gauge, value in zip(self._gauges, values, strict=True):
                gauge.labels(space).set(value)
        return prometheus.generate_latest(self._registry)


class Monitor:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request_id, start, status = uuid.uuid4().hex[:16], time.perf_counter(), 0

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    *SAFE_HEADERS,
                    (b"x-request-id", request_id.encode()),
                ]
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        except Exception:
            logger.exception("Unexpected error", extra={"fields": {"request_id": request_id}})
            if status:
                raise
            await problem(500, f"An internal error. The log has it under {request_id}.")(
                scope, receive, stamped
            )
        # The route's template, never its path: a path holds a person's name.
        template = getattr(scope.get("route"), "path_format", None)
        route = f"{scope['method']} {template}" if template and status != 405 else "other"
        seconds = time.perf_counter() - start
        self.metrics.seconds.labels(route, status).observe(seconds)
        fields = {
            "request_id": request_id,
            "route": route,
            "status": status,
            "ms": round(seconds * 1000, 1),
        }
        logger.info(
            "request",
            extra={"fields": fields | {"key_name": scope.get("state", {}).get("key_name")}},
        )
