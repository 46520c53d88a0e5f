"""DINOv2 as a re-identification network. It is too slow to serve on a CPU, but it teaches well."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.resnet import Normalise
from mien_training.recipe import ImageRecipe

PATCH = 14


class Dinov2Network(nn.Module):
    """Its parts are the class token and the mean of each stripe of patches."""

    def __init__(self, recipe: ImageRecipe, pretrained: bool = False) -> None:
        import timm  # slow to import, and only teachers need it

        super().__init__()
        self.patches = [length // PATCH for length in recipe.size]
        self.size, self.normalise = [PATCH * count for count in self.patches], Normalise()
        name = f"vit_{recipe.backbone.removeprefix('dinov2-')}_patch14_dinov2.lvd142m"
        self.vit: Any = timm.create_model(name, pretrained, img_size=self.size, drop_path_rate=0.1)
        self.channels = cast(int, self.vit.embed_dim)
        self.stripes, self.parts = recipe.stripes, 1 + recipe.stripes
        self.neck = nn.BatchNorm1d(self.parts * self.channels)
        self.neck.bias.requires_grad_(False)

    def rate_scales(self) -> dict[Tensor, float]:
        """Fine-tuning at the full rate would wipe out what DINOv2 knows, the front of it first."""
        scales: dict[Tensor, float] = {}
        for depth, module in enumerate([self.vit, *self.vit.blocks, self.vit.norm]):
            scale = 0.1 * 0.85 ** (len(self.vit.blocks) + 1 - depth)
            scales |= dict.fromkeys(module.parameters(), scale)
        return scales

    def parts_and_map(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        scaled = F.interpolate(self.normalise(pixels), self.size, mode="bilinear")
        tokens = self.vit.forward_features(scaled).float()
        x = tokens[:, 1:].transpose(1, 2).unflatten(2, self.patches)
        stripes = x.tensor_split(self.stripes, 2) if self.stripes else []
        pooled = torch.cat([tokens[:, 0], *(stripe.mean((2, 3)) for stripe in stripes)], 1)
        return self.neck(pooled).view(-1, self.parts, self.channels), x

    def forward(self, pixels: Tensor) -> Tensor:
        return self.parts_and_map(pixels)[0]
