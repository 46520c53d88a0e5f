"""What each exported graph computes: bytes in, a unit vector or part chances out."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.embedding.parsing import PARSER_SIZE
from mien.embedding.projection import Projection
from mien_training.networks.finder import FinderNetwork
from mien_training.networks.gait import SetNetwork
from mien_training.networks.layers import upsample
from mien_training.networks.parser import ParserNetwork
from mien_training.networks.reid import ReidNetwork


def joined(parts: Tensor) -> Tensor:
    """Every part weighs the same in the cosine."""
    return F.normalize(F.normalize(parts.float(), dim=2).flatten(1))


class ImageGraph(nn.Module):
    """The second output, where the network responds most, is what `mien explain` draws."""

    def __init__(
        self,
        network: ReidNetwork,
        mirror_average: bool = False,
        projection: Projection | None = None,
    ) -> None:
        super().__init__()
        self.network, self.mirror_average = network, mirror_average
        self.project: nn.Module = nn.Identity()
        if projection:
            self.project = linear = nn.Linear(*projection.matrix.shape)
            linear.weight.data = torch.tensor(projection.matrix.T)
            linear.bias.data = torch.tensor(-projection.mean @ projection.matrix)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        views = torch.cat([pixels, pixels.flip(2)]) if self.mirror_average else pixels
        features = self.network.feature_map(views).float()
        vectors = joined(self.network.pool(features))
        vectors = F.normalize(vectors.view(1 + self.mirror_average, -1, vectors.shape[1]).sum(0))
        activation = features.mean(1)
        return F.normalize(self.project(vectors)), activation[: pixels.shape[0]]


class GaitGraph(nn.Module):
    def __init__(self, network: SetNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor, windows: Tensor) -> tuple[Tensor]:
        return (F.normalize(self.network.over_windows(frames, windows).flatten(1)),)


class ParserGraph(nn.Module):
    def __init__(self, network: ParserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (upsample(self.network(pixels).softmax(1), PARSER_SIZE),)


class FinderGraph(nn.Module):
    def __init__(self, network: FinderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        maps = self.network(pixels)
        return (torch.cat([maps[:, :1].sigmoid(), maps[:, 1:]], 1),)
