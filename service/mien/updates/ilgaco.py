"""`method=ilgaco`: fine-tune the gait network in another process, and judge the result."""

import logging
import os
import subprocess
import sys
from itertools import compress
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from mien.core.errors import MienError
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.gallery.bundles import load_bundle
from mien.gallery.people import stored_inputs
from mien.gallery.slots import Entry
from mien.gallery.versions import Version
from mien.jobs.attempt import Attempt, Progress, Stopped
from mien.models.bundle import TRAINABLE, Bundle
from mien.settings import Settings
from mien.store.tables import exemplars, samples
from mien.updates.candidate import Candidate
from mien.updates.metric import baseline
from mien.updates.training_plan import (
    BUNDLE,
    MEMORY,
    NOTHING_LEFT,
    PLAN,
    SUPERSEDED,
    NewMemory,
    TrainingPlan,
    save_whole,
    take_over,
)
from mien.updates.validation import SWITCHED_MEANWHILE, NotPromoted, Trial

TRAINING_SHARE = 0.85  # of the progress
logger = logging.getLogger(__name__)


def ilgaco_candidate(
    attempt: Attempt,
    settings: Settings,
    folder: Path,
    base: Version,
    entries: list[Entry],
    vectors: Vectors,
    covariate: str,
    progress: Progress,
) -> Candidate:
    """Training is too slow to repeat for each fold, so one fold of people is held back."""
    database = attempt.database
    if TRAINABLE not in load_bundle(database, base.fingerprint).files:
        raise NotPromoted("The active gait bundle has no trainable weights. Export it again.")
    remembered = sa.select(samples.c.person).join(exemplars).distinct()
    earlier = database.rows(remembered.where(exemplars.c.fingerprint == base.fingerprint))
    trial = Trial(entries, covariate, trained_on={row.person for row in earlier})
    take_over(folder, attempt.number, lambda: progress(0))
    if not (folder / PLAN).exists():  # a resumed job keeps its plan
        taught = [entry.sample for entry in compress(entries, ~trial.folds[0])]
        people = np.unique(trial.people[~trial.folds[0]]).tolist()
        plan = TrainingPlan(
            fingerprint=base.fingerprint, covariate=covariate, sample_ids=taught, people=people
        )
        save_whole(plan, folder / PLAN)
    plan = TrainingPlan.model_validate_json((folder / PLAN).read_bytes())
    if plan.fingerprint != base.fingerprint:
        raise NotPromoted(SWITCHED_MEANWHILE)
    if not (folder / MEMORY).exists():
        _train(folder, attempt.number, settings, progress.stage(0, TRAINING_SHARE))

    bundle = Bundle.load(folder / BUNDLE)
    embed, tuned = Embedder.checked(bundle, settings.threads), {}
    for number, entry in enumerate(entries):
        progress.stage(TRAINING_SHARE, 1)(number / len(entries))
        for stored in stored_inputs(database, [entry.sample]).values():  # none if erased meanwhile
            tuned[number] = embed(stored.observation())
    entries, vectors = [entries[number] for number in tuned], vectors[list(tuned)]
    trial = Trial(entries, covariate)
    held_back = ~np.isin(trial.people, plan.people)
    before = trial.run(baseline(base, entries, vectors)(held_back), held_back, ~held_back)
    if covariate not in before.covariates:
        raise NotPromoted("Too little data to tell: the held-back people were erased.")
    after = trial.run(np.stack(list(tuned.values())), held_back, ~held_back)
    version = Version("gait", bundle.fingerprint, "ilgaco", after.calibration, covariate=covariate)
    memory = NewMemory.model_validate_json((folder / MEMORY).read_bytes())
    results, objection = trial.compare("gait", before, after), trial.objection(before, after)
    return Candidate(base, version, results, objection, bundle, memory.exemplars)


def _train(folder: Path, attempt: int, settings: Settings, progress: Progress) -> None:
    """The process prints its progress, and so ends on a broken pipe if this one dies."""
    environment = os.environ | {
        "MIEN_DATA": str(settings.data.resolve()),
        "OMP_NUM_THREADS": str(settings.threads),
    }
    command = [sys.executable, "-m", "mien_training.incremental.job", str(folder), str(attempt)]
    with (
        (folder / "log").open("ab") as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=environment, start_new_session=True
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                if line.startswith(b"progress "):
                    progress(float(line.split()[1]))
        except BaseException:
            process.kill()
            raise
    if process.returncode == SUPERSEDED:
        raise Stopped
    if process.returncode == NOTHING_LEFT:
        raise NotPromoted("Too many people were erased, or merged, to train on the rest.")
    if process.returncode:
        lines = (folder / "log").read_text(errors="replace").splitlines()[-30:]
        logger.error("Training failed:\n%s", "\n".join(lines))
        raise MienError(
            f"Training ended with status {process.returncode}. The worker's log says why."
        )
