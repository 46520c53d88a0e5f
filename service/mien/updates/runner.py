"""What a job does: enrol its samples, fit, judge, switch. Each step can be repeated."""

import logging
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.core.errors import MienError
from mien.core.spaces import SPACES_OF, Space
from mien.gallery.enrolment import Enroller, NewSample, add_sample
from mien.gallery.live import Embedders
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import active_version
from mien.jobs.record import UNFINISHED, Cancelled, Jobs, update_job
from mien.schemas import Job, Report
from mien.settings import Settings
from mien.store.database import Database, Write, in_chunks
from mien.store.encoding import StoredInput
from mien.store.tables import exemplars, jobs, samples, uploads, versions
from mien.updates.candidate import Candidate
from mien.updates.ilgaco import ilgaco_candidate
from mien.updates.metric import metric_candidate
from mien.updates.switch import Switcher
from mien.updates.validation import NotPromoted, samples_to_learn_from

ENROLLED_AT = {"metric": 0.5, "ilgaco": 0.03}  # progress once the samples are in
JUDGED_AT = 0.95
logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, database: Database, embedders: Embedders, settings: Settings) -> None:
        self.database, self.embedders, self.settings = database, embedders, settings
        self.jobs, self.switcher = Jobs(database), Switcher(database, embedders)

    def enrol(self, job_id: str) -> None:
        job, enroller = self.jobs.get(job_id), Enroller(self.database, self.embedders)
        waiting = (
            uploads.select().where(uploads.c.job == job_id).order_by(uploads.c.number).limit(32)
        )
        while rows := self.database.rows(waiting):
            new = {
                r.number: NewSample(StoredInput(r.modality, r.content), r.digest, job.covariate)
                for r in rows
            }
            enroller.embed_then_write(list(new.values()), partial(self._move_uploads, job, new))

    def _move_uploads(self, job: Job, new: dict[int, NewSample], write: Write) -> None:
        run, added = write.connection.execute, []
        taken = uploads.delete().where(uploads.c.job == job.job_id, uploads.c.number.in_(new))
        for number, person in sorted(
            map(tuple, run(taken.returning(uploads.c.number, uploads.c.person)))
        ):
            added.append(add_sample(write, person, new[number])[0])
        # A file that was enrolled before without a covariate has just been given one.
        untagged = samples.update().where(samples.c.id.in_(added), samples.c.covariate.is_(None))
        write.changed(
            run(untagged.values(covariate=job.covariate).returning(samples.c.id)).scalars().all()
        )
        key_name = run(sa.select(jobs.c.key_name).where(jobs.c.id == job.job_id)).scalar_one()
        record_change(write, key_name, "enrol", job_id=job.job_id, sample_ids=added)
        progress = ENROLLED_AT[job.method] * (max(new) + 1) / job.samples
        run(
            jobs.update()
            .where(jobs.c.id == job.job_id, UNFINISHED)
            .values(status="running", progress=progress)
        )

    def learn(self, job_id: str) -> None:
        try:
            with suppress(Cancelled):
                self._learn(self.jobs.get(job_id))
        except sa.exc.OperationalError:  # the database will be back, and the queue tries again
            raise
        except Exception as error:
            logger.exception("Job %s failed", job_id)
            self.jobs.fail(
                job_id,
                error.detail if isinstance(error, MienError) else "An internal error; see the log.",
            )
        shutil.rmtree(self.settings.data / "jobs" / job_id, ignore_errors=True)

    def _learn(self, job: Job) -> None:
        spaces, start = SPACES_OF[job.modality], ENROLLED_AT[job.method]
        share = (JUDGED_AT - start) / len(spaces)
        candidates: list[Candidate] = []
        try:
            for number, space in enumerate(spaces):
                candidates.append(
                    self._candidate(job, space, self._progress(job, start + number * share, share))
                )
            if accepted := [candidate for candidate in candidates if not candidate.objection]:
                promote = partial(self._promote, job, candidates)
                self.switcher.switch(
                    self.jobs.key_name(job.job_id), [c.version for c in accepted], promote
                )
                return
            reason = _verdicts(job, candidates)
        except NotPromoted as refusal:
            reason = str(refusal)
        with self.database.write() as write:
            _finish(write, job, candidates, [], reason)

    def _candidate(self, job: Job, space: Space, progress: Callable[[float], None]) -> Candidate:
        progress(0)
        base = active_version(self.database, space)
        assert base is not None
        stored = StoredVectors(
            self.database, base.fingerprint, self.embedders[base.fingerprint].manifest.dimensions
        )
        entries, vectors = stored.of(samples_to_learn_from(self.database, space, job.covariate))
        if job.method == "metric":
            return metric_candidate(base, entries, vectors, job.covariate, progress)
        folder = self.settings.data / "jobs" / job.job_id
        return ilgaco_candidate(
            self.database, self.settings, folder, base, entries, vectors, job.covariate, progress
        )

    def _progress(self, job: Job, start: float, share: float) -> Callable[[float], None]:
        """Reporting is also where a cancelled job learns of it."""
        due = 0.0

        def report(done: float) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 0.5
                with self.database.write() as write:
                    update_job(write, job.job_id, status="running", progress=start + share * done)

        return report

    def _promote(
        self, job: Job, candidates: Sequence[Candidate], write: Write, names: list[str]
    ) -> None:
        replaced = set(
            write.connection.scalars(sa.select(versions.c.replaced).where(versions.c.active))
        )
        for candidate in (candidate for candidate in candidates if not candidate.objection):
            if candidate.base.number not in replaced:
                raise NotPromoted(
                    "The model was switched while this job ran. Send the update again."
                )
            _store_exemplars(write, candidate)
        _finish(write, job, candidates, names, _verdicts(job, candidates))


def _verdicts(job: Job, candidates: Sequence[Candidate]) -> str:
    gained = f"{job.covariate!r} gained on held-back people, and nothing lost over a point."
    return " ".join(f"Model {c.base.space}: {c.objection or gained}" for c in candidates)


def _finish(
    write: Write, job: Job, candidates: Sequence[Candidate], names: list[str], reason: str
) -> None:
    report = Report(covariates=[result for c in candidates for result in c.results], versions=names)
    outcome: dict[str, Any] = {
        "promoted": bool(names),
        "reason": reason,
        "report": report.model_dump(),
    }
    update_job(write, job.job_id, status="succeeded", progress=1, **outcome)


def _store_exemplars(write: Write, candidate: Candidate) -> None:
    fingerprint = candidate.version.fingerprint
    if candidate.exemplars:
        write.connection.execute(exemplars.delete().where(exemplars.c.fingerprint == fingerprint))
    for chunk in in_chunks(candidate.exemplars):
        present = set(
            write.connection.scalars(
                sa.select(samples.c.id).where(samples.c.id.in_({e[0] for e in chunk}))
            )
        )
        if rows := [{"sample": s, "window": w, "rank": r} for s, w, r in chunk if s in present]:
            write.connection.execute(exemplars.insert().values(fingerprint=fingerprint), rows)
