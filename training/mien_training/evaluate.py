"""A run's PyTorch network as a model for `mien evaluate`, to compare with its exported bundle."""

from pathlib import Path

from mien.core.errors import BadInput
from mien.evaluation.models import Model
from mien_training.data.crops import Crops
from mien_training.engine import place
from mien_training.export.reference import TorchEmbedder, gait_graph, walk_vector
from mien_training.recipe import GaitRecipe, ImageRecipe
from mien_training.run import Run


def torch_model(folder: Path, data: Path, masks: Path | None) -> Model:
    run = Run.load(folder)
    if isinstance(run.recipe, ImageRecipe):
        embedder = TorchEmbedder(run, run.recipe)
        embedder.crops = Crops(run.model_copy(update={"data": data, "masks": masks}))
        return Model("changed" if run.recipe.cdm else "same", embed_shots=embedder)
    if not isinstance(run.recipe, GaitRecipe):
        raise BadInput(f"A {run.recipe.kind} embeds nobody, so it has no rank-1.")
    place(graph := gait_graph(run, run.recipe))
    return Model("gait", embed_walk=lambda walk: walk_vector(graph, walk.silhouettes))
