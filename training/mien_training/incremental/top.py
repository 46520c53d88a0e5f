"""A model split at its last pooling. The front runs once for each sample; only the top learns."""

import copy
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.observation import Observation
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.embedding.windows import windows
from mien.models.bundle import TRAINABLE, Bundle
from mien_training.export.convert import Feed
from mien_training.export.graphs import GaitGraph, ImageGraph, flat_unit, joined
from mien_training.networks.gait import gait_network
from mien_training.networks.reid import image_network
from mien_training.recipe import GaitRecipe, ImageRecipe

EXAMPLE_FRAMES = (50, 28, 39)  # several lengths, so that the export is checked on them


class Top(nn.Module):
    """Pooled features to the model's vectors, through the graph's own layers."""

    def __init__(self, layers: nn.Sequential, project: nn.Module) -> None:
        super().__init__()
        self.layers, self.project = layers, project.requires_grad_(False)

    def train(self, mode: bool = True) -> Top:
        return super().train(False)  # a gallery is too small to give the neck new statistics

    def forward(self, pooled: Tensor) -> Tensor:
        return F.normalize(self.project(self.layers(pooled)))

    def blended(self, tuned: Top, share: float) -> Top:
        """Its weights, moved that share of the way to the tuned ones."""
        blend = copy.deepcopy(self)
        with torch.no_grad():
            for weight, target in zip(blend.parameters(), tuned.parameters(), strict=True):
                weight.lerp_(target.to(weight.device), share)
        return blend


class _Applying(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class SplitModel:
    """`top` shares its weights with `graph`."""

    graph: nn.Module
    top: Top

    def pooled(self, observation: Observation, most: int) -> Vectors:
        """What the top takes, for at most so many windows of a walk, or sides of a picture."""
        raise NotImplementedError

    def feeds(self, examples: Sequence[Observation]) -> list[Feed]:
        """For the export."""
        raise NotImplementedError

    @torch.no_grad()
    def _entering_top(self, feed: Feed) -> Vectors:
        caught: list[Tensor] = []
        with self.top.layers[0].register_forward_pre_hook(lambda _, given: caught.extend(given)):
            self.graph(*(torch.tensor(array) for array in feed.values()))
        return caught[0].contiguous().numpy()


class SplitGait(SplitModel):
    def __init__(self, bundle: Bundle) -> None:
        network = gait_network(GaitRecipe(**bundle.manifest.recipe))
        self.graph = graph = GaitGraph.restored(network, load(bundle.files[TRAINABLE]))
        matrices, neck = network.get_submodule("matrices"), getattr(network, "neck", nn.Identity())
        self.top = Top(
            nn.Sequential(matrices, nn.Flatten(), neck, _Applying(flat_unit)), graph.project
        )

    def pooled(self, observation: Observation, most: int) -> Vectors:
        """Neighbouring windows from the middle of the walk, since they share frames."""
        assert observation.walk
        frames = observation.walk.silhouettes
        numbers = windows(len(frames))
        numbers = numbers[max(0, (len(numbers) - most) // 2) :][:most]
        first, last = numbers.min(), numbers.max()
        return self._entering_top({"frames": frames[first : last + 1], "windows": numbers - first})

    def feeds(self, examples: Sequence[Observation]) -> list[Feed]:
        walks = (example.walk.silhouettes for example in examples if example.walk)
        return [
            {"frames": np.resize(walk, (length, *walk.shape[1:])), "windows": windows(length)}
            for walk, length in zip(walks, cycle(EXAMPLE_FRAMES))
        ]


class SplitImage(SplitModel):
    def __init__(self, bundle: Bundle) -> None:
        recipe, weights = ImageRecipe(**bundle.manifest.recipe), load(bundle.files[TRAINABLE])
        network, matrix = image_network(recipe), weights.get("project.weight")
        project = None if matrix is None else nn.Linear(*matrix.T.shape)
        self.graph = graph = ImageGraph(network, recipe.mirror_average, project)
        graph.load_state_dict(weights)
        embed, parts = (
            getattr(network, "embed", nn.Identity()),
            nn.Unflatten(1, (network.parts, -1)),
        )
        self.top = Top(nn.Sequential(network.neck, embed, parts, _Applying(joined)), graph.project)
        self._network_input = Embedder(bundle, torch.get_num_threads()).network_input

    def pooled(self, observation: Observation, most: int) -> Vectors:
        pixels = self._network_input(observation.crops[0])
        return self._entering_top({"pixels": np.stack([pixels, pixels[:, ::-1]][:most])})

    def feeds(self, examples: Sequence[Observation]) -> list[Feed]:
        pixels = np.stack([self._network_input(example.crops[0]) for example in examples])
        return [{"pixels": batch} for batch in np.array_split(pixels, 4)]


def split_model(bundle: Bundle) -> SplitModel:
    model = (SplitGait if bundle.manifest.role == "gait" else SplitImage)(bundle)
    model.graph.eval().to(memory_format=torch.channels_last)
    return model
