"""A run's network in PyTorch: what an export is made from and compared with."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import nn

from mien.embedding.embedder import Vectors, unit
from mien.embedding.fusion import cdm, resize
from mien.embedding.intake import Intake
from mien.embedding.projection import Scatter, principal_axes, within_person
from mien.embedding.windows import windows
from mien.evaluation.image_sets import Shot
from mien.evaluation.inputs import in_parallel, read_walks
from mien.media.images import Pixels
from mien.media.limits import Limits
from mien_training.checkpoints import load_section
from mien_training.data import sources
from mien_training.data.gait_augmentation import through_poor_camera
from mien_training.data.people import some
from mien_training.engine import device, low_precision, place
from mien_training.export.graphs import GaitGraph, ImageGraph
from mien_training.networks.gait import gait_network
from mien_training.networks.reid import image_network
from mien_training.recipe import GaitRecipe, ImageRecipe
from mien_training.run import Run

PROJECTION_SAMPLES = 3000
# Flaws slow training down, so it sees few. The projection learns to play them down more cheaply.
FLAWED_EVERY = 12


def restore_network(network: nn.Module, run: Run) -> None:
    network.load_state_dict(load_section(run.checkpoint, "model.network"))
    network.eval()


def _whitening(vectors: Vectors, people: Sequence[str], shrinkage: float) -> nn.Linear:
    axes = principal_axes(vectors)
    matrix = axes @ Scatter(within_person(vectors @ axes, np.array(people))).whitening(shrinkage)
    linear = nn.Linear(*matrix.shape)
    linear.weight.data = torch.tensor(matrix.T)
    linear.bias.data = torch.tensor(-vectors.mean(0) @ matrix)
    return linear


@torch.no_grad()
def walk_vector(graph: GaitGraph, frames: Pixels) -> Vectors:
    inputs = (torch.tensor(x, device=device()) for x in (frames, windows(len(frames))))
    return unit(graph(*inputs)[0].mean(0).cpu().numpy())


def gait_graph(run: Run, recipe: GaitRecipe) -> GaitGraph:
    restore_network(network := gait_network(recipe), run)
    place(plain := GaitGraph(network))
    if recipe.projection_shrinkage is None:
        return plain
    recordings = some(sources.recordings(run, recipe.validation_people).train, PROJECTION_SAMPLES)
    vectors, people = [], []
    for number, (recording, walk) in enumerate(read_walks(recordings, Intake(Limits()))):
        frames = walk.silhouettes
        if number % FLAWED_EVERY == 0:
            frames = through_poor_camera(number, frames)
        with low_precision():
            vectors.append(walk_vector(plain, frames))
        people.append(recording.person)
    return GaitGraph(network, _whitening(np.stack(vectors), people, recipe.projection_shrinkage))


class TorchEmbedder:
    """An image run in PyTorch, on the same inputs as the service makes."""

    def __init__(self, run: Run, recipe: ImageRecipe) -> None:
        self.recipe = recipe
        self.read_from(run)
        self.graph = ImageGraph(image_network(recipe))
        restore_network(self.graph.network, run)
        projection = None
        if recipe.teacher:
            head = load_section(run.checkpoint, "model.head")
            outputs, inputs = head["weight"].shape
            projection = nn.Linear(inputs, outputs, bias=False)
            projection.load_state_dict(head)
        elif recipe.projection_shrinkage is not None:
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
        inputs, vectors = in_parallel(self.network_input, shots, "Pictures"), []
        while batch := list(islice(inputs, 32)):
            pixels = torch.from_numpy(np.stack(batch)).to(device())
            vectors.append(self.graph(pixels)[0].float().cpu().numpy())
        return np.concatenate(vectors)
