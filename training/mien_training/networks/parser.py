"""The served parser: the front of a ResNet-18 under a thin top-down decoder."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.parsing import Part
from mien_training.networks.layers import conv_bn_relu
from mien_training.networks.resnet import Normalise, resnet


class ParserNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        base = resnet("resnet18", pretrained)
        self.down = nn.ModuleList(
            [
                nn.Sequential(
                    Normalise(), base.conv1, base.bn1, base.relu, base.maxpool, base.layer1
                ),
                base.layer2,  # 16x8
                base.layer3[0],  # 8x4
            ]
        )
        self.up = nn.ModuleList([conv_bn_relu(256, 128, 1), conv_bn_relu(128, 64)])
        self.classify = nn.Sequential(
            conv_bn_relu(64, 64), nn.Conv2d(64, 4 * len(Part), 1), nn.PixelShuffle(2)
        )
        self.edges = conv_bn_relu(64, 24 - len(Part), 1)
        self.refine = nn.Sequential(conv_bn_relu(24, 24), nn.Conv2d(24, len(Part), 1))
        nn.init.zeros_(self.refine.get_parameter("1.weight"))

    def forward(self, pixels: Tensor) -> Tensor:
        """Logits at half the input's size. The stem's finer map sharpens them."""
        front = cast(nn.Sequential, self.down[0])
        stem = front[:4](pixels)
        maps = [front[4:](stem)]
        for stage in self.down[1:]:
            maps.append(stage(maps[-1]))
        x = maps.pop()
        for stage in self.up:
            x = F.interpolate(stage(x), scale_factor=2.0) + maps.pop()
        coarse: Tensor = self.classify(x)
        chances = coarse.softmax(1).to(stem.dtype)
        correction: Tensor = self.refine(torch.cat([chances, self.edges(stem)], 1))
        return coarse + correction
