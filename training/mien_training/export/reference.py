"""A run's network in PyTorch: what an export is made from and compared with."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mien.embedding.embedder import Vectors
from mien.embedding.fusion import cdm, resize
from mien.embedding.intake import Intake
from mien.embedding.projection import WithinPersonScatter, principal_axes
from mien.embedding.windows import WINDOW
from mien.evaluation.image_sets import Shot
from mien.evaluation.inputs import read_walks
from mien.media.images import Pixels
from mien.media.limits import Limits
from mien_training.checkpoints import load_section
from mien_training.data import sources
from mien_training.data.gait_batches import draw_set
from mien_training.data.people import some
from mien_training.engine import device, low_precision, place
from mien_training.export.graphs import GaitGraph, ImageGraph, flat_unit
from mien_training.networks.gait import gait_network
from mien_training.networks.reid import ReidNetwork
from mien_training.recipe import GaitRecipe, ImageRecipe
from mien_training.run import Run

PROJECTION_SAMPLES = 3000
# Flaws slow training down, so it sees few. The projection learns to play them down at no cost.
PROJECTION_FLAWS = 0.15


def restore_network(network: nn.Module, run: Run) -> None:
    network.load_state_dict(load_section(run.checkpoint, "model.network"))
    network.eval()


def _whitening(vectors: Vectors, people: Sequence[str], shrinkage: float) -> nn.Linear:
    axes = principal_axes(vectors)
    matrix = axes @ WithinPersonScatter(vectors @ axes, np.array(people)).whitening(shrinkage)
    linear = nn.Linear(*matrix.shape)
    linear.weight.data = torch.tensor(matrix.T)
    linear.bias.data = torch.tensor(-vectors.mean(0) @ matrix)
    return linear


@torch.no_grad()
def gait_graph(run: Run, recipe: GaitRecipe) -> GaitGraph:
    restore_network(network := gait_network(recipe), run)
    if recipe.projection_shrinkage is None:
        return GaitGraph(network)
    place(network)
    recordings = some(sources.recordings(run, recipe.validation_people).train, PROJECTION_SAMPLES)
    varied = recipe.model_copy(
        update={"set_size": WINDOW // network.step, "degrade": PROJECTION_FLAWS}
    )
    random, vectors, people = np.random.default_rng(0), [], []
    for recording, walk in read_walks(recordings, Intake(Limits())):
        sets = [draw_set(random, walk.silhouettes, network.span, varied) for _ in range(2)]
        with low_precision():
            features = network(torch.from_numpy(np.stack(sets)).to(device()))
        vectors.append(flat_unit(features).cpu().numpy())
        people += [recording.person] * len(sets)
    return GaitGraph(network, _whitening(np.vstack(vectors), people, recipe.projection_shrinkage))


class TorchEmbedder:
    """An image run in PyTorch, on the same inputs as the service makes."""

    def __init__(self, run: Run, recipe: ImageRecipe) -> None:
        self.recipe = recipe
        self.read_from(run)
        self.graph = ImageGraph(ReidNetwork(recipe))
        restore_network(self.graph.network, run)
        projection = None
        if recipe.projection_shrinkage is not None:
            shots = some(sources.shots(run, recipe.validation_people).train, PROJECTION_SAMPLES)
            with low_precision():
                vectors = self(shots)
            people = [shot.person for shot in shots]
            projection = _whitening(vectors, people, recipe.projection_shrinkage)
        self.graph = ImageGraph(self.graph.network, recipe.mirror_average, projection)

    def read_from(self, run: Run) -> None:
        self.load = sources.parsed_crops(run, self.recipe)

    def network_input(self, shot: Shot) -> Pixels:
        crop = self.load(shot)
        pixels = crop.pixels
        if self.recipe.cdm and crop.labels is not None:
            pixels = cdm(pixels, crop.labels, self.recipe.kept_classes, self.recipe.blank)
        return resize(pixels, *self.recipe.size)

    @torch.no_grad()
    def __call__(self, shots: Sequence[Shot]) -> Vectors:
        place(self.graph.eval())
        vectors = []
        for start in range(0, len(shots), 32):
            pixels = np.stack([self.network_input(shot) for shot in shots[start : start + 32]])
            vectors.append(
                self.graph(torch.from_numpy(pixels).to(device()))[0].float().cpu().numpy()
            )
        return np.concatenate(vectors)
