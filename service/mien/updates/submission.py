"""An update's samples: from the checked archive to its job's uploads, and on into the gallery."""

import uuid
from functools import partial
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change, record_step
from mien.access.history import successors
from mien.core.errors import Conflict
from mien.gallery.enrolment import Enroller, NewSample, add_sample
from mien.gallery.live import Embedders
from mien.gallery.people import by_person
from mien.jobs.record import add_job
from mien.schemas import Job, Method
from mien.store.database import Database, Write, in_chunks
from mien.store.encoding import StoredInput
from mien.store.tables import UNFINISHED, job_samples, jobs, samples, uploads
from mien.updates.uploads import CheckedArchive

ENROLLED_AT: dict[Method | None, float] = {"metric": 0.4, "ilgaco": 0.03}  # of the progress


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
            # People may have been merged or erased while the archive was being checked.
            now = successors(write.connection, {upload.person for _, upload in chunk})
            if rows := [
                {
                    "number": n,
                    "person": now[u.person],
                    "digest": u.digest,
                    "modality": u.modality,
                    "content": archive.content(u),
                }
                for n, u in chunk
                if u.person in now
            ]:
                write.connection.execute(uploads.insert().values(job=job_id), rows)
    with database.write() as write:
        count = write.connection.scalar(sa.select(sa.func.count()).where(uploads.c.job == job_id))
        if not count:
            raise Conflict("Everyone in the archive was erased while it was being checked.")
        described: dict[str, Any] = {"covariate": covariate, "method": method, "samples": count}
        add_job(write, job_id, "update", key_name, archive.modality, **described)
        record_change(write, key_name, "start update", job_id=job_id, sha256=[digest], **described)
    return job_id


def enrol_uploads(database: Database, embedders: Embedders, job: Job) -> None:
    waiting = uploads.select().where(uploads.c.job == job.job_id).order_by(uploads.c.number)
    while rows := database.rows(waiting.limit(32)):
        new = {
            row.number: NewSample(StoredInput(row.modality, row.content), row.digest, job.covariate)
            for row in rows
        }
        Enroller(database, embedders).embed_then_write(list(new.values()), partial(_move, job, new))


def _move(job: Job, new: dict[int, NewSample], write: Write) -> None:
    run, own = write.connection.execute, jobs.c.id == job.job_id
    taken = uploads.delete().where(uploads.c.job == job.job_id, uploads.c.number.in_(new))
    owners = dict(sorted(map(tuple, run(taken.returning(uploads.c.number, uploads.c.person)))))
    added = {number: add_sample(write, person, new[number])[0] for number, person in owners.items()}
    if rows := [{"number": number, "sample": sample} for number, sample in added.items()]:
        run(job_samples.insert().values(job=job.job_id), rows)
    # A file that was enrolled before without a covariate has just been given one.
    untagged = samples.update().where(
        samples.c.id.in_(added.values()), samples.c.covariate.is_(None)
    )
    write.changed(run(untagged.values(covariate=job.covariate).returning(samples.c.id)).scalars())
    key_name = run(sa.select(jobs.c.key_name).where(own)).scalar_one()
    for person, numbers in by_person((person, number) for number, person in owners.items()).items():
        files = {
            "sample_ids": [added[n] for n in numbers],
            "sha256": [new[n].digest for n in numbers],
        }
        record_step(write, key_name, "enrol", person, job_id=job.job_id, **files)
    progress = ENROLLED_AT[job.method] * min(1, (max(new) + 1) / job.samples)
    run(jobs.update().where(own, UNFINISHED).values(status="running", progress=progress))
