"""A feature map [batch, channels, height, width] to one number for each channel."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mien_training.networks.layers import upsample


def max_plus_mean(x: Tensor) -> Tensor:
    """The paper's pooling."""
    return x.amax((2, 3)) + x.mean((2, 3))


class LearntPooling(nn.Module):
    """Each channel learns where to look, so that a red shirt differs from red trousers."""

    def __init__(self, channels: int, size: Sequence[int]) -> None:
        super().__init__()
        # They start on bands at all heights: from even weights, they are slow to specialise.
        rows, bands = torch.linspace(0, 1, size[0]), torch.linspace(0, 1, channels)
        weight = torch.exp(-(((rows - bands[:, None]) / 0.25) ** 2))
        self.weight = nn.Parameter(weight[None, :, :, None].repeat(1, 1, 1, size[1]))

    def rate_scales(self) -> dict[Tensor, float]:
        return {self.weight: 4}

    def forward(self, x: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if weight.shape[2:] != x.shape[2:]:
            weight = upsample(weight, x.shape[2:])
        return (x * weight).mean((2, 3))
