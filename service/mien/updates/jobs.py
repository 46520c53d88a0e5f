"""Update jobs as the database records them."""

import uuid
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from mien.errors import Conflict, NotFound
from mien.gallery.audit import record_change
from mien.gallery.database import Database, Row, Write, in_chunks
from mien.gallery.tables import jobs, now, people, uploads
from mien.schemas import Job, Method
from mien.updates.uploads import CheckedArchive

UNFINISHED = jobs.c.status.in_(("queued", "running"))
ABANDONED_AFTER = timedelta(hours=1)


class Cancelled(Exception):
    pass


def _job(row: Row) -> Job:
    return Job(job_id=row.id, **row._asdict())


def update_job(write: Write, job_id: str, **values: Any) -> None:
    """Raises Cancelled, and so undoes the whole write, if the job has ended."""
    if not write.connection.execute(
        jobs.update().where(jobs.c.id == job_id, UNFINISHED).values(values)
    ).rowcount:
        raise Cancelled


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def create(
        self, key_name: str, covariate: str, method: Method, archive: CheckedArchive, digest: str
    ) -> str:
        """Short writes keep queries running. The uploads count once the job's row exists."""
        job_id = uuid.uuid4().hex
        for chunk in in_chunks(list(enumerate(archive.uploads)), 100):
            with self.database.write() as write:
                named = people.c.id.in_({upload.person for _, upload in chunk})
                enrolled = set(write.connection.scalars(sa.select(people.c.id).where(named)))
                rows = [
                    {
                        "number": n,
                        "person": u.person,
                        "digest": u.digest,
                        "content": archive.content(u),
                    }
                    for n, u in chunk
                    if u.person in enrolled
                ]
                if rows:
                    write.connection.execute(
                        uploads.insert().values(job=job_id, modality=archive.modality), rows
                    )
        described: dict[str, Any] = {
            "covariate": covariate,
            "method": method,
            "samples": len(archive.uploads),
        }
        with self.database.write() as write:
            row = jobs.insert().values(
                id=job_id, key_name=key_name, modality=archive.modality, status="queued", progress=0
            )
            write.connection.execute(row, described)
            record_change(
                write, key_name, "start update", job_id=job_id, sha256=[digest], **described
            )
        return job_id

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
