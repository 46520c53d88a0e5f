"""torchvision's ResNets, with their ImageNet weights and input scaling."""

import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F


def resnet(name: str, pretrained: bool) -> torchvision.models.ResNet:
    network = torchvision.models.get_model(name)
    if pretrained:
        weights = hf_hub_download(f"timm/{name}.tv_in1k", "model.safetensors")
        network.load_state_dict(load_file(weights))
    return network


class Normalise(nn.Module):
    """RGB bytes [batch, height, width, 3] to ImageNet's scale, inside the exported graph."""

    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("scale", 1 / deviation, persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        # By whole rows: ONNX Runtime broadcasts over an axis of three ten times slower.
        width = pixels.shape[2]
        rows = (pixels.flatten(2).float() - self.mean.repeat(width)) * self.scale.repeat(width)
        return rows.view(pixels.shape).permute(0, 3, 1, 2)


class InstanceNormalise(nn.Module):
    """RGB bytes to zero mean and unit contrast, so that exposure and tint count for less."""

    def forward(self, pixels: Tensor) -> Tensor:
        x = pixels.permute(0, 3, 1, 2).float().contiguous()
        return F.instance_norm(x, eps=4).contiguous(memory_format=torch.channels_last)
