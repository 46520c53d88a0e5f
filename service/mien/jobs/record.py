"""The one record of every job: an update, a switch of model versions, or a video."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.core.errors import Conflict, NotFound
from mien.gallery.copies import other_owners
from mien.schemas import Job, JobKind, Modality, Recipient
from mien.store.database import Database, Row, Write
from mien.store.tables import UNFINISHED, job_samples, jobs, now, people, samples, uploads

ABANDONED_AFTER = timedelta(hours=1)
NOT_PROMOTED = {"promoted": False}
AFTER_CANCELLING = {
    "update": "Its samples are enrolled all the same",
    "identify": "The video is erased",
}


def add_job(
    write: Write, job_id: str, kind: JobKind, key_name: str, modality: Modality, **request: Any
) -> None:
    queued = jobs.insert().values(id=job_id, kind=kind, status="queued", progress=0)
    write.connection.execute(queued.values(key_name=key_name, modality=modality, request=request))


def job_of(row: Row) -> Job:
    return Job(job_id=row.id, **row._asdict(), **row.request, **row.result)


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get(self, job_id: str) -> Job:
        if (row := self.database.row(jobs.select().where(jobs.c.id == job_id))) is None:
            raise NotFound("There is no such job. GET /jobs lists them.")
        return self._with_people(job_of(row))

    def has_ended(self, job_id: str) -> bool:
        """A video's job may also have been deleted."""
        return not self.database.row(sa.select(jobs.c.id).where(jobs.c.id == job_id, UNFINISHED))

    def newest(self, limit: int, kind: JobKind | None = None) -> list[Job]:
        query = jobs.select().order_by(jobs.c.created_at.desc()).limit(limit)
        rows = self.database.rows(query.where(jobs.c.kind == kind) if kind else query)
        return [self._with_people(job_of(row)) for row in rows]

    def with_work_left(self) -> list[Job]:
        """A cancelled update still enrols its samples."""
        waiting = jobs.select().where(UNFINISHED | sa.exists().where(uploads.c.job == jobs.c.id))
        return [job_of(row) for row in self.database.rows(waiting.order_by(jobs.c.created_at))]

    def cancel(self, key_name: str, job_id: str) -> Job:
        kind = self.get(job_id).kind
        kept = AFTER_CANCELLING.get(kind, "The model stays")
        with self.database.write() as write:
            if not _end(write.connection, job_id, "cancelled", f"Cancelled. {kept}."):
                raise Conflict(
                    "This job has ended. To undo it, activate the version that it replaced."
                )
            record_change(write, key_name, f"cancel {kind}", job_id=job_id)
        return self.get(job_id)

    def fail(self, job_id: str, reason: str) -> None:
        with self.database.noting() as connection:
            _end(connection, job_id, "failed", reason)
            connection.execute(uploads.delete().where(uploads.c.job == job_id))

    def drop_abandoned_uploads(self) -> None:
        """Those of a request that died before it was accepted."""
        orphaned = ~sa.exists().where(jobs.c.id == uploads.c.job)
        self.database.note(
            uploads.delete().where(orphaned, uploads.c.created_at < now() - ABANDONED_AFTER)
        )

    def _with_people(self, job: Job) -> Job:
        if not job.ended:  # it is asked for often, and the list may be long
            return job
        enrolled = sa.select(people.c.name, samples.c.id).select_from(
            job_samples.join(samples).join(people)
        )
        rows = self.database.rows(enrolled.where(job_samples.c.job == job.job_id))
        others, received = other_owners(self.database, [r.id for r in rows]), defaultdict(set)
        for name, sample in rows:
            received[name].add(sample)
        job.people = [
            Recipient(
                person_id=name,
                sample_ids=sorted(own),
                also_enrolled_as=sorted({other for sample in own for other in others[sample]}),
            )
            for name, own in sorted(received.items())
        ]
        return job


def _end(connection: sa.Connection, job_id: str, status: str, reason: str) -> bool:
    ended = jobs.update().values(status=status, reason=reason, result=NOT_PROMOTED, ended_at=now())
    return bool(connection.execute(ended.where(jobs.c.id == job_id, UNFINISHED)).rowcount)
