"""The training process of one `ilgaco` job: `python -m mien_training.incremental.job`."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.core.observation import Observation
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.gallery.slots import Entry
from mien.jobs.attempt import Progress
from mien.models.bundle import MODEL, TRAINABLE, Bundle, sha256
from mien.models.card import write_bundle
from mien.settings import load_settings
from mien.updates.training_data import TrainingData
from mien.updates.training_plan import (
    BUNDLE,
    JUDGEMENT,
    NOTHING_LEFT,
    PLAN,
    PROJECTION,
    TrainingPlan,
    exit_if_superseded,
    save_whole,
    trainer_lock,
)
from mien.updates.validation import NotPromoted
from mien_training.data.people import subset
from mien_training.export.convert import convert
from mien_training.incremental.memory import herding, quota
from mien_training.incremental.top import SplitModel, split_model
from mien_training.incremental.tuning import Tuner
from mien_training.weights import trainable_file

ROWS, MOST_ROWS_PER_SAMPLE = 3000, 3  # a small gallery can afford more of each sample
EXAMPLES = 32  # that set the ranges of int8
POOLED_AT, JUDGED_AT, TUNED_AT = 0.45, 0.8, 0.88  # of the progress
FINE_TUNED = " Then fine-tuned on a gallery."


def remembered(
    entries: list[Entry], vectors: Vectors, covariate: str, capacity: int
) -> list[Entry]:
    """The new samples, and the memory: an equal share for each person and covariate, by herding."""
    groups = defaultdict[tuple[int, str | None], list[int]](list)
    for number, entry in enumerate(entries):
        groups[entry.person, entry.covariate].append(number)
    share = quota(capacity, sum(tag != covariate for _, tag in groups))
    return sorted(
        entries[numbers[picked]]
        for (_, tag), numbers in groups.items()
        for picked in herding(vectors[numbers], len(numbers) if tag == covariate else share)
    )


def exported(model: SplitModel, base: Bundle, examples: Sequence[Observation]) -> Bundle:
    """The base with the model's weights. It takes its input as before, and is int8 if that was."""
    int8 = b"QuantizeLinear" in base.files[MODEL]
    graph = convert(model.graph, model.feeds(examples), int8)
    files = base.files | {MODEL: graph, TRAINABLE: trainable_file(model.graph)}
    changes = {
        "sha256": {name: sha256(content) for name, content in files.items()},
        "trained_on": base.manifest.trained_on.removesuffix(FINE_TUNED) + FINE_TUNED,
        "calibration": None,  # it belongs to the version, with the projection
        "figures": {},
    }
    bundle = Bundle(base.manifest.model_copy(update=changes), files)
    bundle.manifest.reference = Embedder(bundle, 1).reference_output().tolist()
    return bundle


def run_job(folder: Path, progress: Progress) -> None:
    settings, plan = load_settings(), TrainingPlan.model_validate_json((folder / PLAN).read_bytes())
    data = TrainingData(settings, plan.version)
    model = split_model(data.bundle)
    chosen = remembered(*data.vectors(plan.sample_ids), plan.covariate, settings.ilgaco_memory)
    rows = int(np.clip(ROWS // max(len(chosen), 1), 1, MOST_ROWS_PER_SAMPLE))
    pooled, examples, shown = {}, [], set(subset(chosen, EXAMPLES))
    for number, entry in enumerate(chosen):
        progress(POOLED_AT * number / len(chosen))
        if observation := data.observation(entry.sample):
            pooled[entry] = model.pooled(observation, rows)
            examples += [observation] if entry in shown else []

    tuner = Tuner(model.top, data.version, pooled, plan.covariate, settings.ilgaco_steps)
    del pooled  # the tuner has its own copy
    judgement = tuner.judge(progress.stage(POOLED_AT, JUDGED_AT))
    if not judgement.objection:
        tuned = tuner.tune(judgement.share, progress.stage(JUDGED_AT, TUNED_AT))
        model.top.load_state_dict(tuned.top.state_dict())
        write_bundle(exported(model, data.bundle, examples), folder / BUNDLE)
        (folder / PROJECTION).write_bytes(tuned.projection.to_bytes())
    save_whole(judgement, folder / JUDGEMENT)


def main(folder: Path, attempt: int) -> None:
    def report(done: float) -> None:
        exit_if_superseded(folder.parent, attempt)
        print("progress", done, flush=True)

    with trainer_lock(folder.parent):
        report(0)
        try:
            run_job(folder, Progress(report))
        except NotPromoted:  # the service found enough data, so some has been erased since
            sys.exit(NOTHING_LEFT)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
