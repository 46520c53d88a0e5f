"""DINOv2 as a re-identification network. It is too slow to serve on a CPU, but it teaches well."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.resnet import Normalise
from mien_training.recipe import ImageRecipe

PATCH = 14
WIDTHS = {"dinov2-small": 384, "dinov2-base": 768}


def dinov2(name: str, pretrained: bool = True, drop_path_rate: float = 0) -> Any:
    from transformers import Dinov2Config, Dinov2Model  # slow to import, and only teachers need it

    if pretrained:
        return Dinov2Model.from_pretrained(f"facebook/{name}", drop_path_rate=drop_path_rate)
    width = WIDTHS[name]
    shape = {"hidden_size": width, "num_attention_heads": width // 64, "image_size": 518}
    return Dinov2Model(Dinov2Config.from_dict(shape | {"drop_path_rate": drop_path_rate}))


class Dinov2Network(nn.Module):
    """Its parts are the class token and the mean of each stripe of patches."""

    def __init__(self, recipe: ImageRecipe, pretrained: bool = False) -> None:
        super().__init__()
        self.patches = [length // PATCH for length in recipe.size]
        self.size, self.normalise = [PATCH * count for count in self.patches], Normalise()
        self.vit = dinov2(recipe.backbone, pretrained, drop_path_rate=0.1)
        self.vit.embeddings.mask_token.requires_grad_(False)  # unused, which torchrun forbids
        self.channels = WIDTHS[recipe.backbone]
        self.stripes, self.parts = recipe.stripes, 1 + recipe.stripes
        self.neck = nn.BatchNorm1d(self.parts * self.channels)
        self.neck.bias.requires_grad_(False)

    def rate_scales(self) -> dict[Tensor, float]:
        """Fine-tuning at the full rate would wipe out what DINOv2 knows, the front of it first."""
        scales: dict[Tensor, float] = {}
        modules = [self.vit.embeddings, *self.vit.encoder.layer, self.vit.layernorm]
        for depth, module in enumerate(modules, 1):
            scale = 0.1 * 0.85 ** (len(modules) - depth)
            scales |= dict.fromkeys(module.parameters(), scale)
        return scales

    def parts_and_map(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        scaled = F.interpolate(self.normalise(pixels), self.size, mode="bilinear")
        tokens = self.vit(scaled).last_hidden_state.float()
        x = tokens[:, 1:].transpose(1, 2).unflatten(2, self.patches)
        stripes = x.tensor_split(self.stripes, 2) if self.stripes else []
        pooled = torch.cat([tokens[:, 0], *(stripe.mean((2, 3)) for stripe in stripes)], 1)
        return self.neck(pooled).view(-1, self.parts, self.channels), x

    def forward(self, pixels: Tensor) -> Tensor:
        return self.parts_and_map(pixels)[0]
