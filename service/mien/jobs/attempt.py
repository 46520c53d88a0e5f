"""One worker's go at a job. A worker that seemed dead may wake, so only the latest may write."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from mien.jobs.record import NOT_PROMOTED, job_of
from mien.schemas import Report
from mien.store.database import Database, Write
from mien.store.tables import UNFINISHED, jobs, now

REPORT_SECONDS = 0.5


class Stopped(Exception):
    """The job has ended, or another attempt has taken it over."""


@dataclass(frozen=True)
class Progress:
    """Takes the share of a stage that is done, and reports the share of the job."""

    report: Callable[[float], None]
    start: float = 0
    share: float = 1

    def __call__(self, done: float) -> None:
        self.report(self.start + self.share * done)

    def stage(self, start: float, end: float) -> Progress:
        return replace(
            self, start=self.start + self.share * start, share=self.share * (end - start)
        )


class Attempt:
    def __init__(self, database: Database, job_id: str) -> None:
        claim = jobs.update().where(jobs.c.id == job_id, UNFINISHED).returning(jobs)
        with database.noting() as connection:
            row = connection.execute(
                claim.values(attempt=jobs.c.attempt + 1, status="running")
            ).first()
        if row is None:
            raise Stopped
        self.database, self.job, self._due = database, job_of(row), 0.0
        self.number: int = row.attempt
        self.key_name: str = row.key_name
        self.request: dict[str, Any] = row.request
        self.progress = Progress(self._report)

    def update(self, connection: sa.Connection, **values: Any) -> None:
        """Raises Stopped, and so undoes the transaction, unless the job is still this one's."""
        own = (jobs.c.id == self.job.job_id) & (jobs.c.attempt == self.number) & UNFINISHED
        state = {"ended_at": now()} if "status" in values else {"status": "running"}
        if not connection.execute(jobs.update().where(own).values(state | values)).rowcount:
            raise Stopped

    def succeed(self, write: Write, reason: str, report: Report) -> None:
        result = {"promoted": bool(report.versions), "report": report.model_dump()}
        self.update(write.connection, status="succeeded", progress=1, reason=reason, result=result)

    def fail(self, reason: str) -> None:
        with self.database.noting() as connection:
            self.update(connection, status="failed", reason=reason, result=NOT_PROMOTED)

    def _report(self, done: float) -> None:
        """This is also where a cancelled job learns of it."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + REPORT_SECONDS
            with self.database.noting() as connection:
                self.update(connection, progress=done)
