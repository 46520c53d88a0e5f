"""`method=ilgaco`: another process fine-tunes a model and judges it."""

import logging
import os
import subprocess
import sys
from pathlib import Path

from mien.core.errors import MienError
from mien.embedding.embedder import Embedder
from mien.embedding.projection import Projection
from mien.gallery.bundles import load_bundle
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import Version
from mien.jobs.attempt import Attempt, Progress, Stopped
from mien.models.bundle import TRAINABLE, Bundle
from mien.settings import Settings
from mien.updates.candidate import Candidate
from mien.updates.training_plan import (
    BUNDLE,
    JUDGEMENT,
    NOTHING_LEFT,
    PLAN,
    PROJECTION,
    SUPERSEDED,
    TrainingPlan,
    save_whole,
    take_over,
)
from mien.updates.tuning_trial import Judgement
from mien.updates.validation import SWITCHED_MEANWHILE, NotPromoted, Trial

NO_WEIGHTS = "It has no trainable weights. Export it again, or use method=metric."
logger = logging.getLogger(__name__)


def ilgaco_candidate(
    attempt: Attempt,
    settings: Settings,
    job_folder: Path,
    base: Version,
    plan: TrainingPlan,
    progress: Progress,
) -> Candidate:
    active, folder = load_bundle(attempt.database, base.fingerprint), job_folder / base.space
    if TRAINABLE not in active.files:
        return Candidate(base, base, [], NO_WEIGHTS)
    stored = StoredVectors(attempt.database, base.fingerprint, active.manifest.dimensions)

    def refuse_too_little_data() -> None:
        Trial(stored.of(plan.sample_ids)[0], plan.covariate)

    refuse_too_little_data()
    take_over(job_folder, attempt.number, lambda: progress(0))
    if not (folder / JUDGEMENT).exists():  # a resumed job keeps a finished training
        save_whole(plan, folder / PLAN)
        _train(folder, attempt.number, settings, progress)
    if TrainingPlan.model_validate_json((folder / PLAN).read_bytes()).version != base.number:
        raise NotPromoted(SWITCHED_MEANWHILE)
    refuse_too_little_data()  # people may have been erased meanwhile
    judged = Judgement.model_validate_json((folder / JUDGEMENT).read_bytes())
    if judged.objection:
        return Candidate(base, base, judged.results, f"{judged.objection} {judged.account}")
    Embedder.checked(bundle := Bundle.load(folder / BUNDLE), settings.threads)
    projection = Projection.from_bytes((folder / PROJECTION).read_bytes())
    version = Version(
        base.space, bundle.fingerprint, "ilgaco", judged.calibration, projection, plan.covariate
    )
    gain = f"gained, with {judged.share:.0%} of the tuned weights. {judged.account}"
    return Candidate(base, version, judged.results, None, bundle, gain)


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
