"""GCA, gated channel attention."""

import math

import torch
from torch import Tensor, nn


class ChannelAttention(nn.Module):
    """Equations 1 and 2 (ECA)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        omega = torch.sigmoid(self.conv(x.mean((2, 3))[:, None]))  # [batch, 1, channels]
        return x * omega[:, 0, :, None, None]


def gate() -> nn.Module:
    """Equation 3, G = A * sigmoid(A), which is SiLU."""
    return nn.SiLU()


def gca(channels: int) -> nn.Module:
    return nn.Sequential(ChannelAttention(channels), gate())
