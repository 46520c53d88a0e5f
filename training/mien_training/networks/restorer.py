"""A small U-Net that turns a poor segmenter's snippets into what a good one would have cut."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.layers import conv_bn_relu

FINE, COARSE = 16, 32  # channels at a half and a quarter of the size


class Restorer(nn.Module):
    def __init__(self, frames: int) -> None:
        super().__init__()
        self.fine = conv_bn_relu(frames, FINE, 4, 2)
        self.coarse = nn.Sequential(conv_bn_relu(FINE, COARSE, 3, 2), conv_bn_relu(COARSE, COARSE))
        # Whether an outline is swollen or its owner stout shows only in the whole figure.
        self.whole = nn.Sequential(nn.Linear(COARSE, COARSE), nn.ReLU(), nn.Linear(COARSE, COARSE))
        self.mix = conv_bn_relu(COARSE, COARSE)
        self.up = nn.Conv2d(COARSE, 4 * FINE, 1)
        self.out = nn.Sequential(conv_bn_relu(FINE, FINE), last := nn.Conv2d(FINE, 4 * frames, 1))
        for weight in last.parameters():
            nn.init.zeros_(weight)  # it starts by changing nothing

    def unclamped(self, snippets: Tensor) -> Tensor:
        fine = self.fine(snippets)
        coarse = self.coarse(fine)
        coarse = self.mix(coarse + self.whole(coarse.mean((2, 3)))[..., None, None])
        change = self.out(fine + F.pixel_shuffle(self.up(coarse), 2))
        return torch.add(snippets, F.pixel_shuffle(change, 2))

    def forward(self, snippets: Tensor) -> Tensor:
        """[snippets, frames, 64, 44] in 0..1."""
        return self.unclamped(snippets).clamp(0, 1)
