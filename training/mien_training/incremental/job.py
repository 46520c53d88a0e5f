"""The training process of one `ilgaco` job: `python -m mien_training.incremental.job FOLDER`."""

import sys
from pathlib import Path

import sqlalchemy as sa
import torch
from safetensors.torch import load

from mien.embedding.bundle import TRAINABLE
from mien.embedding.silhouettes import Walk
from mien.gallery.database import Database, in_chunks
from mien.gallery.people import stored_inputs
from mien.gallery.tables import exemplars, samples
from mien.gallery.versions import load_bundle
from mien.settings import load_settings
from mien.updates.training_plan import BUNDLE, MEMORY, PLAN, NewMemory, TrainingPlan, save_whole
from mien_training.export.bundles import gait_bundle
from mien_training.export.card import write_bundle
from mien_training.export.graphs import GaitGraph
from mien_training.incremental.learner import Learner
from mien_training.incremental.memory import LabelledWalk, Memory, Window
from mien_training.incremental.methods import ILGaCo
from mien_training.networks.gait import gait_network
from mien_training.recipe import GaitRecipe

RATE_SHARE = 0.15  # of the rate that trained the network from scratch
SET_SIZE = 6  # at most, so that a job takes minutes on a CPU
TRAINED_AT = 0.9


def _walks(database: Database, plan: TrainingPlan) -> list[LabelledWalk]:
    """Those that are still enrolled."""
    outputs, walks = {person: output for output, person in enumerate(plan.people)}, []
    for chunk in in_chunks(plan.sample_ids):
        stored = stored_inputs(database, chunk)
        for row in database.rows(
            samples.select().where(samples.c.id.in_(stored)).order_by(samples.c.id)
        ):
            if row.person in outputs and isinstance(walk := stored[row.id].sample(), Walk):
                walks.append(
                    LabelledWalk(walk.silhouettes, outputs[row.person], row.covariate or "", row.id)
                )
    return walks


def _stored_memory(database: Database, fingerprint: str, walks: list[LabelledWalk]) -> Memory:
    by_sample = {walk.sample: walk for walk in walks}
    ranked = (
        sa.select(exemplars)
        .where(exemplars.c.fingerprint == fingerprint)
        .order_by(exemplars.c.rank)
    )
    memory: Memory = {}
    for row in database.rows(ranked):
        if walk := by_sample.get(row.sample):
            memory.setdefault((walk.covariate, walk.person), []).append(Window(walk, row.window))
    return memory


def run_job(folder: Path) -> None:
    settings, plan = load_settings(), TrainingPlan.model_validate_json((folder / PLAN).read_bytes())
    database = Database.open(settings)
    base, walks = load_bundle(database, plan.fingerprint), _walks(database, plan)
    trained_on = f"{base.manifest.trained_on} Then fine-tuned on a gallery."
    recipe = GaitRecipe(**base.manifest.recipe, trained_on=trained_on, terms=base.manifest.terms)
    torch.manual_seed(recipe.seed)
    graph = GaitGraph.restored(gait_network(recipe), load(base.files[TRAINABLE]))
    gentle = recipe.model_copy(update={"set_size": min(recipe.set_size, SET_SIZE)}, deep=True)
    gentle.optimiser.rate *= RATE_SHARE
    gentle.loss.cosine_scale = recipe.loss.cosine_scale or 16  # imprinted weights need cosines

    method = ILGaCo(Learner(graph.network, len(plan.people), gentle), settings.ilgaco_memory)
    old, new = (
        [w for w in walks if (w.covariate == plan.covariate) == wanted] for wanted in (False, True)
    )
    method.learner.imprint(old + new)
    method.memory = _stored_memory(database, plan.fingerprint, old)
    method.remember([walk for walk in old if (walk.covariate, walk.person) not in method.memory])
    method.learn(
        new,
        settings.ilgaco_steps,
        folder,
        lambda done: print("progress", done * TRAINED_AT, flush=True),
    )

    examples = [walk.silhouettes for walk in walks[:: max(1, len(walks) // 16)]]
    write_bundle(gait_bundle(graph, recipe, examples, int8=True), folder / BUNDLE)
    ranked = [
        (w.walk.sample, w.number, rank)
        for group in method.memory.values()
        for rank, w in enumerate(group)
    ]
    save_whole(NewMemory(exemplars=ranked), folder / MEMORY)


if __name__ == "__main__":
    run_job(Path(sys.argv[1]))
