"""The person detector: MobileNetV4 (Qin et al., 2024) under a small feature pyramid."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.layers import conv_bn_relu
from mien_training.networks.resnet import Normalise

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
STRIDES, BACKBONE_WIDTHS, WIDTH = (8, 16, 32), (64, 96, 128), 64
BACKBONE_RATE = 0.3  # so few photos would soon wear away what ImageNet taught it
FIRST_GUESS = (1.5, 3.5, 1.5, 3.5)  # strides from a cell to each edge of its box


class DetectorNetwork(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        base = timm.create_model(BACKBONE, pretrained=pretrained)
        stem = (base.get_submodule(name) for name in ("conv_stem", "bn1", "blocks.0", "blocks.1"))
        later = (base.get_submodule(name) for name in ("blocks.2", "blocks.3"))
        self.down = nn.ModuleList([nn.Sequential(Normalise(), *stem), *later])
        self.across = nn.ModuleList(conv_bn_relu(width, WIDTH, 1) for width in BACKBONE_WIDTHS)
        self.merge = nn.ModuleList(conv_bn_relu(WIDTH, WIDTH) for _ in STRIDES)
        self.heads = nn.ModuleList(_head() for _ in STRIDES)

    def freeze_front(self) -> None:
        for layer in list(self.down[0].children())[:-1]:
            layer.requires_grad_(False)

    def rate_scales(self) -> dict[Tensor, float]:
        return dict.fromkeys(self.down.parameters(), BACKBONE_RATE)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell of each level: the logits of a person and of their whole body showing
        [batch, cells, 2], a box's corners [batch, cells, 4], and the cell's centre [cells, 2]."""
        maps, x = [], pixels
        for stage, across in zip(self.down, self.across, strict=True):
            maps.append(across(x := stage(x)))
        levels, above = [], None
        for level in reversed(range(len(STRIDES))):
            x = maps[level] if above is None else maps[level] + F.interpolate(above, scale_factor=2)
            above = self.merge[level](x)
            levels.append(_decoded(self.heads[level](above).float(), STRIDES[level]))
        logits, boxes, centres = zip(*levels, strict=True)
        return torch.cat(logits, 1), torch.cat(boxes, 1), torch.cat(centres)


def _head() -> nn.Module:
    predict = nn.Conv2d(WIDTH, 6, 1)
    nn.init.normal_(predict.weight, std=0.01)
    # Nearly everywhere is nobody.
    predict.bias = nn.Parameter(torch.tensor([0.01, 1, *FIRST_GUESS]).log())
    return nn.Sequential(conv_bn_relu(WIDTH, WIDTH), predict)


def _decoded(maps: Tensor, stride: int) -> tuple[Tensor, Tensor, Tensor]:
    rows, columns = (torch.arange(n, device=maps.device) + 0.5 for n in maps.shape[2:])
    centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2).flatten(0, 1) * stride
    cells = maps.flatten(2).transpose(1, 2)
    reach = cells[..., 2:].clamp_max(5).exp() * stride
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], 2)
    return cells[..., :2], boxes, centres
