"""What each exported graph computes: bytes in, a unit vector or part chances out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.parsing import PARSER_SIZE
from mien_training.networks.detector import DetectorNetwork
from mien_training.networks.gait import SetNetwork
from mien_training.networks.head_zoom import unzoom
from mien_training.networks.heading import Heading
from mien_training.networks.layers import upsample
from mien_training.networks.parser import ParserNetwork
from mien_training.networks.reid import ImageNetwork, ReidNetwork


def flat_unit(parts: Tensor) -> Tensor:
    return F.normalize(parts.float().flatten(1))


def joined(parts: Tensor) -> Tensor:
    """Every part weighs the same in the cosine."""
    return flat_unit(F.normalize(parts.float(), dim=2))


class ImageGraph(nn.Module):
    """The second output, where the network responds most, is what `mien explain` draws."""

    def __init__(
        self,
        network: ImageNetwork,
        mirror_average: bool = False,
        project: nn.Linear | None = None,
    ) -> None:
        super().__init__()
        self.network, self.mirror_average = network, mirror_average
        self.project = project or nn.Identity()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        views = torch.cat([pixels, pixels.flip(2)]) if self.mirror_average else pixels
        parts, features = self.network.parts_and_map(views)
        vectors = joined(parts)
        vectors = F.normalize(vectors.view(1 + self.mirror_average, -1, vectors.shape[1]).sum(0))
        activation = features[: pixels.shape[0]].mean(1, keepdim=True)
        if isinstance(self.network, ReidNetwork) and self.network.head_zoom:
            activation = unzoom(activation, pixels.shape[1] // 8, pixels.shape[2] // 4)
        return F.normalize(self.project(vectors)), activation[:, 0]


class GaitGraph(nn.Module):
    def __init__(
        self, network: SetNetwork, project: nn.Linear | None = None, turn: Heading | None = None
    ) -> None:
        super().__init__()
        self.network, self.project = network, project or nn.Identity()
        self.turn = turn or nn.Identity()
        self.dimensions = project.out_features if project else network.parts * network.channels

    @classmethod
    def restored(cls, network: SetNetwork, weights: dict[str, Tensor]) -> GaitGraph:
        """From a bundle's trainable weights."""
        matrix = weights.get("project.weight")
        project = None if matrix is None else nn.Linear(*matrix.T.shape)
        graph = cls(network, project, Heading() if "turn.judge.0.weight" in weights else None)
        graph.load_state_dict(weights)
        return graph

    def forward(self, frames: Tensor, windows: Tensor) -> tuple[Tensor]:
        vectors = flat_unit(self.network.over_windows(self.turn(frames), windows))
        return (F.normalize(self.project(vectors)),)


class ParserGraph(nn.Module):
    def __init__(self, network: ParserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (upsample(self.network(pixels).softmax(1), PARSER_SIZE),)


class DetectorGraph(nn.Module):
    """[batch, cells, 6]: a box's corners, and the chances of a person and of a whole body."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        logits, boxes, _ = self.network(pixels)
        return (torch.cat([boxes, logits.sigmoid()], 2),)
