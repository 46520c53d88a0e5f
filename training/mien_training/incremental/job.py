"""The training process of one `ilgaco` job: `python -m mien_training.incremental.job`."""

import sys
from pathlib import Path

import torch
from safetensors.torch import load

from mien.models.bundle import TRAINABLE
from mien.models.card import write_bundle
from mien.settings import load_settings
from mien.updates.training_data import TrainingData
from mien.updates.training_plan import (
    BUNDLE,
    MEMORY,
    NOTHING_LEFT,
    PLAN,
    NewMemory,
    TrainingPlan,
    exit_if_superseded,
    save_whole,
    trainer_lock,
)
from mien_training.export.bundles import gait_bundle
from mien_training.export.graphs import GaitGraph
from mien_training.incremental.learner import Learner
from mien_training.incremental.memory import LabelledWalk, Memory, Window
from mien_training.incremental.methods import ILGaCo
from mien_training.networks.gait import gait_network
from mien_training.recipe import GaitRecipe

RATE_SHARE = 0.15  # of the rate that trained the network from scratch
SET_SIZE = 6  # at most, so that a job takes minutes on a CPU
TRAINED_AT = 0.9


def _walks(data: TrainingData, plan: TrainingPlan) -> list[LabelledWalk]:
    outputs = {person: output for output, person in enumerate(plan.people)}
    return [
        LabelledWalk(walk.silhouettes, outputs[person], covariate or "", sample)
        for sample, person, covariate, walk in data.walks(plan.sample_ids)
        if person in outputs
    ]


def _stored_memory(data: TrainingData, fingerprint: str, walks: list[LabelledWalk]) -> Memory:
    by_sample = {walk.sample: walk for walk in walks}
    memory: Memory = {}
    for sample, window in data.exemplars(fingerprint):
        if walk := by_sample.get(sample):
            memory.setdefault((walk.covariate, walk.person), []).append(Window(walk, window))
    return memory


def run_job(folder: Path, attempt: int) -> None:
    def report(done: float) -> None:
        exit_if_superseded(folder, attempt)
        print("progress", done * TRAINED_AT, flush=True)

    exit_if_superseded(folder, attempt)
    settings, plan = load_settings(), TrainingPlan.model_validate_json((folder / PLAN).read_bytes())
    data = TrainingData(settings)
    base, walks = data.bundle(plan.fingerprint), _walks(data, plan)
    old, new = (
        [w for w in walks if (w.covariate == plan.covariate) == wanted] for wanted in (False, True)
    )
    if not old or len({walk.person for walk in new}) < 2:
        sys.exit(NOTHING_LEFT)
    trained_on = f"{base.manifest.trained_on} Then fine-tuned on a gallery."
    recipe = GaitRecipe(**base.manifest.recipe, trained_on=trained_on, terms=base.manifest.terms)
    torch.manual_seed(recipe.seed)
    graph = GaitGraph.restored(gait_network(recipe), load(base.files[TRAINABLE]))
    gentle = recipe.model_copy(update={"set_size": min(recipe.set_size, SET_SIZE)}, deep=True)
    gentle.optimiser.rate *= RATE_SHARE
    gentle.loss.cosine_scale = recipe.loss.cosine_scale or 16  # imprinted weights need cosines

    method = ILGaCo(Learner(graph.network, len(plan.people), gentle), settings.ilgaco_memory)
    method.learner.imprint(old + new)
    method.memory = _stored_memory(data, plan.fingerprint, old)
    method.remember([walk for walk in old if (walk.covariate, walk.person) not in method.memory])
    method.learn(new, settings.ilgaco_steps, folder, report)

    examples = [walk.silhouettes for walk in walks[:: max(1, len(walks) // 16)]]
    write_bundle(gait_bundle(graph, recipe, examples, int8=True), folder / BUNDLE)
    ranked = [
        (w.walk.sample, w.number, rank)
        for group in method.memory.values()
        for rank, w in enumerate(group)
    ]
    save_whole(NewMemory(exemplars=ranked), folder / MEMORY)


if __name__ == "__main__":
    with trainer_lock(Path(sys.argv[1])):
        run_job(Path(sys.argv[1]), int(sys.argv[2]))
