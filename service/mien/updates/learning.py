"""An update, once its samples are enrolled: fit, judge, switch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from mien.core.spaces import SPACES_OF, Space
from mien.gallery.live import Embedders
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import active_version
from mien.jobs.attempt import Attempt, Progress
from mien.schemas import Report
from mien.settings import Settings
from mien.store.database import Write, in_chunks
from mien.store.tables import exemplars, job_samples, samples, versions
from mien.updates.candidate import Candidate
from mien.updates.ilgaco import ilgaco_candidate
from mien.updates.metric import metric_candidate
from mien.updates.submission import ENROLLED_AT
from mien.updates.switch import switch
from mien.updates.validation import SWITCHED_MEANWHILE, NotPromoted, samples_to_learn_from

JUDGED_AT = 0.9  # of the progress


def job_folder(settings: Settings, job_id: str) -> Path:
    return settings.data / "jobs" / job_id


def run_update(attempt: Attempt, embedders: Embedders, settings: Settings) -> None:
    job, candidates = attempt.job, []
    spaces, judging = (
        SPACES_OF[job.modality],
        attempt.progress.stage(ENROLLED_AT[job.method], JUDGED_AT),
    )
    try:
        for number, space in enumerate(spaces):
            progress = judging.stage(number / len(spaces), (number + 1) / len(spaces))
            candidates.append(_candidate(attempt, embedders, settings, space, progress))
    except NotPromoted as refusal:
        left = sa.select(sa.func.count()).where(job_samples.c.job == job.job_id)
        if erased := job.samples - attempt.database.rows(left)[0][0]:
            raise NotPromoted(
                f"{erased} of its {job.samples} samples were erased while it ran. {refusal}"
            ) from None
        raise
    finish = partial(_finish, attempt, candidates)
    if accepted := [candidate for candidate in candidates if not candidate.objection]:
        wanted, bundles = [c.version for c in accepted], [c.bundle for c in accepted if c.bundle]
        switch(attempt, embedders, wanted, attempt.progress.stage(JUDGED_AT, 1), finish, bundles)
    else:
        with attempt.database.write() as write:
            finish(write, [])


def _candidate(
    attempt: Attempt, embedders: Embedders, settings: Settings, space: Space, progress: Progress
) -> Candidate:
    database, job = attempt.database, attempt.job
    assert job.covariate, "every update has one"
    progress(0)
    base = active_version(database, space)
    dimensions = embedders[base.fingerprint].manifest.dimensions
    chosen = samples_to_learn_from(database, space, job.covariate)
    entries, vectors = StoredVectors(database, base.fingerprint, dimensions).of(chosen)
    if job.method == "metric":
        return metric_candidate(base, entries, vectors, job.covariate, progress)
    folder = job_folder(settings, job.job_id)
    return ilgaco_candidate(
        attempt, settings, folder, base, entries, vectors, job.covariate, progress
    )


def _finish(
    attempt: Attempt, candidates: Sequence[Candidate], write: Write, names: list[str]
) -> None:
    replaced = set(
        write.connection.scalars(sa.select(versions.c.replaced).where(versions.c.active))
    )
    for candidate in (candidate for candidate in candidates if not candidate.objection):
        if candidate.base.number not in replaced:
            raise NotPromoted(SWITCHED_MEANWHILE)
        _store_exemplars(write, candidate)
    gained = f"{attempt.job.covariate!r} gained on held-back people, and nothing lost over a point."
    verdicts = " ".join(f"Model {c.base.space}: {c.objection or gained}" for c in candidates)
    results = [result for candidate in candidates for result in candidate.results]
    attempt.succeed(write, verdicts, Report(covariates=results, versions=names))


def _store_exemplars(write: Write, candidate: Candidate) -> None:
    fingerprint = candidate.version.fingerprint
    if candidate.exemplars:
        write.connection.execute(exemplars.delete().where(exemplars.c.fingerprint == fingerprint))
    for chunk in in_chunks(candidate.exemplars):
        enrolled = sa.select(samples.c.id).where(samples.c.id.in_({e[0] for e in chunk}))
        present = set(write.connection.scalars(enrolled))
        if rows := [{"sample": s, "window": w, "rank": r} for s, w, r in chunk if s in present]:
            write.connection.execute(exemplars.insert().values(fingerprint=fingerprint), rows)
