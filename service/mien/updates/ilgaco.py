"""`method=ilgaco`: fine-tune the gait network in another process, and judge the result."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mien.core.errors import MienError
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.gallery.people import stored_inputs
from mien.gallery.slots import Entry
from mien.gallery.versions import Version, load_bundle, store_bundle
from mien.models.bundle import TRAINABLE, Bundle
from mien.settings import Settings
from mien.store.database import Database
from mien.updates.candidate import Candidate
from mien.updates.training_plan import BUNDLE, MEMORY, PLAN, NewMemory, TrainingPlan, save_whole
from mien.updates.validation import NotPromoted, Trial

TRAINING_SHARE = 0.85  # of the progress
logger = logging.getLogger(__name__)


def ilgaco_candidate(
    database: Database,
    settings: Settings,
    folder: Path,
    base: Version,
    entries: list[Entry],
    vectors: Vectors,
    covariate: str,
    progress: Callable[[float], None],
) -> Candidate:
    """Training is too slow to repeat for each fold, so one fold of people is held back."""
    if TRAINABLE not in load_bundle(database, base.fingerprint).files:
        raise NotPromoted("The active gait bundle has no trainable weights. Export it again.")
    trial = Trial(entries, covariate)
    if not (folder / PLAN).exists():  # a resumed job keeps its plan
        taught = [
            entry.sample for entry, held in zip(entries, trial.folds[0], strict=True) if not held
        ]
        folder.mkdir(parents=True, exist_ok=True)
        people = np.unique(trial.people[~trial.folds[0]]).tolist()
        plan = TrainingPlan(
            fingerprint=base.fingerprint, covariate=covariate, sample_ids=taught, people=people
        )
        save_whole(plan, folder / PLAN)
    plan = TrainingPlan.model_validate_json((folder / PLAN).read_bytes())
    if not (folder / MEMORY).exists():
        _train(folder, settings, lambda share: progress(share * TRAINING_SHARE))

    bundle = Bundle.load(folder / BUNDLE)
    embed, tuned = Embedder.checked(bundle, settings.threads), {}
    for number, entry in enumerate(entries):
        progress(TRAINING_SHARE + (1 - TRAINING_SHARE) * number / len(entries))
        for stored in stored_inputs(database, [entry.sample]).values():  # none if erased meanwhile
            tuned[number] = embed(stored.observation())
    entries, vectors = [entries[number] for number in tuned], vectors[list(tuned)]
    trial = Trial(entries, covariate)
    held_back = ~np.isin(trial.people, plan.people)
    before = trial.run(base.project(vectors), held_back)
    if covariate not in before.covariates:
        raise NotPromoted(
            "Too little data to tell: the held-back people were erased during the job."
        )
    after = trial.run(np.stack(list(tuned.values())), held_back)
    results = trial.compare("gait", before, after)
    if not (objection := trial.objection(results)):
        store_bundle(database, bundle)
    version = Version("gait", bundle.fingerprint, "ilgaco", after.calibration)
    memory = NewMemory.model_validate_json((folder / MEMORY).read_bytes())
    return Candidate(base, version, results, objection, memory.exemplars)


def _train(folder: Path, settings: Settings, progress: Callable[[float], None]) -> None:
    """The process prints its progress, and so ends on a broken pipe if this one dies."""
    environment = os.environ | {
        "MIEN_DATA": str(settings.data.resolve()),
        "OMP_NUM_THREADS": str(settings.threads),
    }
    command = [sys.executable, "-m", "mien_training.incremental.job", str(folder)]
    with (
        (folder / "log").open("wb") as log,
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
    if process.returncode:
        lines = (folder / "log").read_text(errors="replace").splitlines()[-30:]
        logger.error("Training failed:\n%s", "\n".join(lines))
        raise MienError(
            f"Training ended with status {process.returncode}. The worker's log says why."
        )
