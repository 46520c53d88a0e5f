"""A run's network in PyTorch: what an export is made from and compared with."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
import torch
from torch import nn

from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors, unit
from mien.embedding.projection import Scatter, principal_axes, within_person
from mien.embedding.windows import windows
from mien.evaluation.image_sets import Shot
from mien.evaluation.inputs import in_parallel, read_walks
from mien.media.resizing import resize
from mien.vision.intake import Intake
from mien_training.checkpoints import load_section
from mien_training.data import sources
from mien_training.data.crops import Crops
from mien_training.data.gait_augmentation import through_poor_camera
from mien_training.data.people import subset
from mien_training.engine import device, low_precision, place
from mien_training.export.graphs import GaitGraph, ImageGraph
from mien_training.networks.gait import SnippetSet, gait_network
from mien_training.networks.heading import learn_heading
from mien_training.networks.reid import image_network
from mien_training.recipe import GaitRecipe, ImageRecipe
from mien_training.run import Run

PROJECTION_SAMPLES, SAMPLES_PER_PERSON = 3000, 6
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


def fitting_walks(run: Run, recipe: GaitRecipe) -> list[tuple[str, Pixels]]:
    """Training walks with their people, some as a poor camera would give them."""
    recordings = subset(sources.recordings(run, recipe.validation_people).train, PROJECTION_SAMPLES)
    walks = ((r.person, walk.silhouettes) for r, walk in read_walks(recordings, Intake(Limits())))
    return [
        (person, frames if number % FLAWED_EVERY else through_poor_camera(number, frames))
        for number, (person, frames) in enumerate(walks)
    ]


def gait_graph(run: Run, recipe: GaitRecipe, mended: bool = True) -> GaitGraph:
    restore_network(network := gait_network(recipe), run)
    if isinstance(network, SnippetSet) and not mended:
        network.restorer = None
    people, walks = zip(*fitting_walks(run, recipe), strict=True)
    turn = None if recipe.mirror else learn_heading(walks)
    place(plain := GaitGraph(network, turn=turn))
    if recipe.projection_shrinkage is None:
        return plain
    with low_precision():
        vectors = np.stack([walk_vector(plain, frames) for frames in walks])
    return GaitGraph(network, _whitening(vectors, people, recipe.projection_shrinkage), turn)


class TorchEmbedder:
    """An image run in PyTorch, on the same inputs as the service makes."""

    def __init__(self, run: Run, recipe: ImageRecipe) -> None:
        self.recipe, self.crops = recipe, Crops(run)
        self.graph = ImageGraph(image_network(recipe))
        restore_network(self.graph.network, run)
        projection = None
        if recipe.projection_shrinkage is not None:
            shots = sources.shots(run, recipe.validation_people).train
            shots = _whole_people([shot for shot in shots if shot.person])
            with low_precision():
                vectors = self(shots)
            people = [shot.person for shot in shots]
            projection = _whitening(vectors, people, recipe.projection_shrinkage)
        self.graph = ImageGraph(self.graph.network, recipe.mirror_average, projection)

    def network_input(self, shot: Shot) -> Pixels:
        if not self.recipe.cdm:
            return resize(self.crops.read(shot).pixels, *self.recipe.size)
        return self.crops.parsed(shot, self.recipe).network_input(self.recipe)

    @torch.no_grad()
    def of_inputs(self, inputs: Sequence[Pixels]) -> Vectors:
        place(self.graph.eval())
        pixels = np.stack([resize(one, *self.recipe.size) for one in inputs])
        return np.asarray(self.graph(torch.from_numpy(pixels).to(device()))[0].float().cpu())

    def __call__(self, shots: Sequence[Shot]) -> Vectors:
        inputs, vectors = in_parallel(self.network_input, shots, "Pictures"), []
        while batch := list(islice(inputs, 32)):
            vectors.append(self.of_inputs(batch))
        return np.concatenate(vectors)


def _whole_people(shots: list[Shot]) -> list[Shot]:
    """Several pictures each of as many people as fit, since one alone shows no variation."""
    by_person: dict[str, list[Shot]] = {}
    for shot in subset(shots, len(shots)):
        by_person.setdefault(shot.person, []).append(shot)
    several = (own[:SAMPLES_PER_PERSON] for own in by_person.values() if len(own) > 1)
    return list(islice(chain.from_iterable(several), 2 * PROJECTION_SAMPLES))
