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
from mien.schemas import Method, Report
from mien.settings import Settings
from mien.store.database import Write
from mien.store.tables import job_samples, versions
from mien.updates.candidate import Candidate
from mien.updates.ilgaco import ilgaco_candidate
from mien.updates.metric import metric_candidate
from mien.updates.submission import ENROLLED_AT
from mien.updates.switch import switch
from mien.updates.training_plan import TrainingPlan
from mien.updates.validation import SWITCHED_MEANWHILE, NotPromoted, samples_to_learn_from

JUDGED_AT: dict[Method | None, float] = {"metric": 0.9, "ilgaco": 0.65}  # of the progress


def job_folder(settings: Settings, job_id: str) -> Path:
    return settings.data / "jobs" / job_id


def run_update(attempt: Attempt, embedders: Embedders, settings: Settings) -> None:
    job, candidates = attempt.job, []
    spaces, judged_at = SPACES_OF[job.modality], JUDGED_AT[job.method]
    judging = attempt.progress.stage(ENROLLED_AT[job.method], judged_at)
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
        switch(attempt, embedders, wanted, attempt.progress.stage(judged_at, 1), finish, bundles)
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
    chosen = samples_to_learn_from(database, space, job.covariate)
    if job.method == "ilgaco":
        plan = TrainingPlan(version=base.number, covariate=job.covariate, sample_ids=chosen)
        folder = job_folder(settings, job.job_id)
        return ilgaco_candidate(attempt, settings, folder, base, plan, progress)
    dimensions = embedders[base.fingerprint].manifest.dimensions
    entries, vectors = StoredVectors(database, base.fingerprint, dimensions).of(chosen)
    return metric_candidate(base, entries, vectors, job.covariate, progress)


def _finish(
    attempt: Attempt, candidates: Sequence[Candidate], write: Write, names: list[str]
) -> None:
    replaced = set(
        write.connection.scalars(sa.select(versions.c.replaced).where(versions.c.active))
    )
    for candidate in (candidate for candidate in candidates if not candidate.objection):
        if candidate.base.number not in replaced:
            raise NotPromoted(SWITCHED_MEANWHILE)
    verdicts = " ".join(
        f"Model {c.base.space}: " + (c.objection or f"{attempt.job.covariate!r} {c.gain}")
        for c in candidates
    )
    results = [result for candidate in candidates for result in candidate.results]
    attempt.succeed(write, verdicts, Report(covariates=results, versions=names))
