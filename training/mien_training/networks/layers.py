"""Building blocks that several networks share."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

Extent = int | tuple[int, int]


def conv_bn_relu(
    inputs: int, outputs: int, kernel: Extent = 3, stride: Extent = 1
) -> nn.Sequential:
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (rows - 1) // 2, (columns - 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def upsample(x: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(x, tuple(size), mode="bilinear")
