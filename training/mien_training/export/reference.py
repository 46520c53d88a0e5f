"""A run's network in PyTorch: what an export is made from and compared with."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mien.embedding.embedder import Vectors
from mien.embedding.fusion import cdm, resize
from mien.embedding.projection import Projection, WithinPersonScatter, principal_axes
from mien.evaluation.image_sets import Shot
from mien.media.images import Pixels
from mien_training.checkpoints import load_section
from mien_training.data import sources
from mien_training.data.people import some
from mien_training.engine import device, low_precision, place
from mien_training.export.graphs import ImageGraph
from mien_training.networks.reid import ReidNetwork
from mien_training.recipe import ImageRecipe
from mien_training.run import Run

PROJECTION_SAMPLES = 3000


def restore_network(network: nn.Module, run: Run) -> None:
    network.load_state_dict(load_section(run.checkpoint, "model.network"))
    network.eval()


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
            axes = principal_axes(vectors)
            scatter = WithinPersonScatter(vectors @ axes, np.array([s.person for s in shots]))
            matrix = axes @ scatter.whitening(recipe.projection_shrinkage)
            projection = Projection(vectors.mean(0), matrix)
        self.graph = ImageGraph(self.graph.network, recipe.mirror_average, projection)

    def read_from(self, run: Run) -> None:
        self.load = sources.parsed_crops(run, self.recipe)

    def network_input(self, shot: Shot) -> Pixels:
        crop = self.load(shot)
        pixels = crop.pixels
        if self.recipe.cdm and crop.labels is not None:
            pixels = cdm(pixels, crop.labels, self.recipe.kept_classes)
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
