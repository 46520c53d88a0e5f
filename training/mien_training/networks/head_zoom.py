"""More pixels for the head, which is most of what CDM leaves."""

import torch
from torch import Tensor
from torch.nn import functional as F

from mien_training.networks.layers import upsample

HEAD_ROWS, SIDE_MARGIN = 0.3, 0.1  # shares of a crop's height and width


def zoomed_size(height: int, width: int) -> tuple[int, int]:
    return height // 2, width + width // 2


def _head_extent(height: int, width: int) -> tuple[int, int]:
    return round(HEAD_ROWS * height), round(SIDE_MARGIN * width)


def zoom_on_head(x: Tensor) -> Tensor:
    """The crop's top, enlarged, beside the whole crop at half its size."""
    height, width = x.shape[2:]
    rows, margin = _head_extent(height, width)
    head = upsample(x[:, :, :rows, margin : width - margin], (height // 2, width))
    return torch.cat([head, F.avg_pool2d(x, 2)], 3)


def unzoom(activation: Tensor, height: int, width: int) -> Tensor:
    """A map [batch, 1, rows, columns] over a zoomed crop, laid over the crop itself."""
    rows, margin = _head_extent(height, width)
    split = activation.shape[3] * 2 // 3
    head = upsample(activation[..., :split], (rows, width - 2 * margin))
    head = F.pad(head, (margin, margin, 0, 0), mode="replicate")
    return torch.cat([head, upsample(activation[..., split:], (height, width))[:, :, rows:]], 2)
