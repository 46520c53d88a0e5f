"""The re-identification network: a ResNet with last stride 1, GCA, and max + average pooling."""

from typing import cast

import torch
from torch import Tensor, nn

from mien_training.networks.dinov2 import Dinov2Network
from mien_training.networks.gca import gate, gca
from mien_training.networks.head_zoom import zoom_on_head, zoomed_size
from mien_training.networks.layers import conv_bn_relu
from mien_training.networks.pooling import LearntPooling, max_plus_mean
from mien_training.networks.resnet import InstanceNormalise, Normalise, resnet
from mien_training.recipe import ImageRecipe

STRIDE = 16


class ReidNetwork(nn.Module):
    def __init__(self, recipe: ImageRecipe, pretrained: bool = False) -> None:
        super().__init__()
        base = resnet(recipe.backbone, pretrained)
        for layer in base.layer4.modules():
            if isinstance(layer, nn.Conv2d):
                layer.stride = (1, 1)
        normalise = InstanceNormalise() if recipe.instance_norm else Normalise()
        self.stem = nn.Sequential(normalise, base.conv1, base.bn1, base.relu, base.maxpool)
        stages = base.layer1, base.layer2, base.layer3, base.layer4
        self.stages = nn.ModuleList(
            stage[:kept] for stage, kept in zip(stages, recipe.blocks or [None] * 4, strict=True)
        )
        widest: int = base.fc.in_features
        self.channels = widest if self.stages[3] else widest // 2
        attention = [*(gca(widest // shrink) for shrink in (8, 4, 2)), gate()]
        self.attention = nn.ModuleList(attention if recipe.gca else [nn.Identity()] * 4)
        if recipe.widen_to:
            last_stage = cast(nn.Sequential, self.stages[3])
            last_stage.append(conv_bn_relu(self.channels, recipe.widen_to, 1))
            self.channels = recipe.widen_to
        self.stripes, self.parts = recipe.stripes, 1 + recipe.stripes
        self.head_zoom = recipe.head_zoom
        size = zoomed_size(*recipe.size) if recipe.head_zoom else recipe.size
        self.pool = (
            LearntPooling(self.channels, [max(1, length // STRIDE) for length in size])
            if recipe.pooling == "learnt"
            else max_plus_mean
        )
        self.neck = nn.BatchNorm1d(self.parts * self.channels)
        self.neck.bias.requires_grad_(False)
        self.embed: nn.Module = nn.Identity()
        if recipe.embedding:
            self.embed = nn.Linear(self.parts * self.channels, recipe.embedding, bias=False)
            self.parts, self.channels = 1, recipe.embedding
        self.stem.requires_grad_(not (recipe.freeze_stem or recipe.freeze_front))
        self.stages[0].requires_grad_(not recipe.freeze_front)

    def feature_map(self, pixels: Tensor) -> Tensor:
        scaled = self.stem[0](pixels)
        x: Tensor = self.stem[1:](zoom_on_head(scaled) if self.head_zoom else scaled)
        for stage, attention in zip(self.stages, self.attention, strict=True):
            x = attention(stage(x))
        return x  # [batch, channels, height / 16, width / 16]

    def parts_and_map(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        x = self.feature_map(pixels).float()
        regions = [x, *x.tensor_split(self.stripes, 2)] if self.stripes else [x]
        pooled = torch.cat([self.pool(region) for region in regions], 1)
        return self.embed(self.neck(pooled)).view(-1, self.parts, self.channels), x

    def forward(self, pixels: Tensor) -> Tensor:
        return self.parts_and_map(pixels)[0]


ImageNetwork = ReidNetwork | Dinov2Network


def image_network(recipe: ImageRecipe, pretrained: bool = False) -> ImageNetwork:
    build = ReidNetwork if recipe.backbone.startswith("resnet") else Dinov2Network
    return build(recipe, pretrained)
