"""Turns a checked archive into a queued job."""

import uuid
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.jobs.record import add_job
from mien.schemas import Method
from mien.store.database import Database, in_chunks
from mien.store.tables import people, uploads
from mien.updates.uploads import CheckedArchive


def submit_update(
    database: Database,
    key_name: str,
    covariate: str,
    method: Method,
    archive: CheckedArchive,
    digest: str,
) -> str:
    """Short writes keep queries running. The uploads count once the job's row exists."""
    job_id = uuid.uuid4().hex
    for chunk in in_chunks(list(enumerate(archive.uploads)), 100):
        with database.write() as write:
            named = people.c.id.in_({upload.person for _, upload in chunk})
            enrolled = set(write.connection.scalars(sa.select(people.c.id).where(named)))
            rows = [
                {"number": n, "person": u.person, "digest": u.digest, "content": archive.content(u)}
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
    with database.write() as write:
        add_job(write, job_id, key_name, archive.modality, **described)
        record_change(write, key_name, "start update", job_id=job_id, sha256=[digest], **described)
    return job_id
