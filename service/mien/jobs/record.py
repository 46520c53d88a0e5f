"""Update jobs as the database records them."""

from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.core.errors import Conflict, NotFound
from mien.schemas import Job, Modality
from mien.store.database import Database, Row, Write
from mien.store.tables import jobs, now, uploads

UNFINISHED = jobs.c.status.in_(("queued", "running"))
ABANDONED_AFTER = timedelta(hours=1)


class Cancelled(Exception):
    pass


def _job(row: Row) -> Job:
    return Job(job_id=row.id, **row._asdict())


def add_job(write: Write, job_id: str, key_name: str, modality: Modality, **values: Any) -> None:
    queued = jobs.insert().values(
        id=job_id, key_name=key_name, modality=modality, status="queued", progress=0
    )
    write.connection.execute(queued, values)


def update_job(write: Write, job_id: str, **values: Any) -> None:
    """Raises Cancelled, and so undoes the whole write, if the job has ended."""
    if not write.connection.execute(
        jobs.update().where(jobs.c.id == job_id, UNFINISHED).values(values)
    ).rowcount:
        raise Cancelled


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, job_id: str) -> Job:
        if (row := self.database.row(jobs.select().where(jobs.c.id == job_id))) is None:
            raise NotFound("There is no such job. GET /incremental-update lists them.")
        return _job(row)

    def key_name(self, job_id: str) -> str:
        return str(self.database.rows(sa.select(jobs.c.key_name).where(jobs.c.id == job_id))[0][0])

    def newest(self, limit: int) -> list[Job]:
        return [
            _job(row)
            for row in self.database.rows(
                jobs.select().order_by(jobs.c.created_at.desc()).limit(limit)
            )
        ]

    def with_work_left(self) -> list[Job]:
        """A cancelled job still enrols its samples."""
        waiting = jobs.select().where(UNFINISHED | sa.exists().where(uploads.c.job == jobs.c.id))
        return [_job(row) for row in self.database.rows(waiting.order_by(jobs.c.created_at))]

    def cancel(self, key_name: str, job_id: str) -> Job:
        self.get(job_id)
        try:
            with self.database.write() as write:
                reason = "Cancelled. Its samples are enrolled all the same."
                update_job(write, job_id, status="cancelled", promoted=False, reason=reason)
                record_change(write, key_name, "cancel update", job_id=job_id)
        except Cancelled:
            raise Conflict(
                "This job has ended. To undo it, activate the version that it replaced."
            ) from None
        return self.get(job_id)

    def fail(self, job_id: str, reason: str) -> None:
        failed = jobs.update().values(status="failed", promoted=False, reason=reason)
        self.database.note(failed.where(jobs.c.id == job_id, UNFINISHED))
        self.database.note(uploads.delete().where(uploads.c.job == job_id))

    def drop_abandoned_uploads(self) -> None:
        """Those of a request that died before it was accepted."""
        orphaned = ~sa.exists().where(jobs.c.id == uploads.c.job)
        self.database.note(
            uploads.delete().where(orphaned, uploads.c.created_at < now() - ABANDONED_AFTER)
        )
