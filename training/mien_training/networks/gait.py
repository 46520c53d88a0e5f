"""Set networks for gait. Each is split at the set pooling, so that windows can share frames."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.networks.layers import conv_bn_relu
from mien_training.networks.restorer import Restorer
from mien_training.recipe import GaitRecipe


class SetNetwork(nn.Module):
    span = 1  # consecutive frames in one element of the set
    step = 1  # frames between the elements that inference uses
    parts: int
    channels: int

    def element_maps(self, elements: Tensor) -> list[Tensor]:
        """[elements, span, 64, 44] in 0..1 to the maps that set pooling takes."""
        raise NotImplementedError

    def head(self, pooled: list[Tensor]) -> Tensor:
        """Pooled maps to [sets, parts, channels]."""
        raise NotImplementedError

    def forward(self, sets: Tensor) -> Tensor:
        """`sets` is [sets, elements, 64, 44, span] bytes."""
        return self.of_maps(self.element_maps(self.elements(sets)), len(sets))

    @staticmethod
    def elements(sets: Tensor) -> Tensor:
        return sets.flatten(0, 1).permute(0, 3, 1, 2) / 255

    def of_maps(self, maps: list[Tensor], sets: int) -> Tensor:
        return self.head([_set_max(x, sets) for x in maps])

    def over_windows(self, frames: Tensor, windows: Tensor) -> Tensor:
        """Each element's maps are computed once, and shared by the windows that hold it."""
        last = frames.shape[0] - 1
        starts = torch.arange(0, last + 1, self.step, device=frames.device)
        numbers = starts[:, None] + torch.arange(self.span, device=frames.device) - self.span // 2
        maps = self.element_maps(frames[numbers.clamp_min(0).clamp_max(last)] / 255)
        members = windows[:, :: self.step] // self.step
        return self.head([x[members].amax(1) for x in maps])


def _set_max(x: Tensor, sets: int) -> Tensor:
    """The maximum over each set. As a pooling it is several times faster to train than `amax`."""
    _, channels, height, width = x.shape
    rows = x.permute(0, 2, 3, 1).reshape(sets, -1, height * width, channels).permute(0, 3, 1, 2)
    return F.max_pool2d(rows, (rows.shape[2], 1)).view(sets, channels, height, width)


def _strips(x: Tensor, bins: int) -> Tensor:
    """Mean + max of each horizontal strip: [batch, bins, channels]."""
    x = x.reshape(x.shape[0], x.shape[1], bins, -1)
    return (x.mean(3) + x.max(3).values).transpose(1, 2)


class StripMatrices(nn.Module):
    def __init__(self, strips: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(strips, inputs, outputs) / inputs**0.5)

    def forward(self, strips: Tensor) -> Tensor:
        return (strips.transpose(0, 1) @ self.weight).transpose(0, 1)


def _leaky_pair(inputs: int, outputs: int, first_kernel: int = 3, pool: bool = True) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, first_kernel, padding=first_kernel // 2, bias=False),
        nn.LeakyReLU(inplace=True),
        nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        nn.LeakyReLU(inplace=True),
        nn.MaxPool2d(2) if pool else nn.Identity(),
    )


class GaitSet(SetNetwork):
    """Chao et al.'s network: a frame CNN, the global pipeline, and horizontal pyramid mapping."""

    parts, channels = 62, 256
    BINS = (1, 2, 4, 8, 16)

    def __init__(self) -> None:
        super().__init__()
        self.frame_stages = nn.ModuleList(
            [_leaky_pair(1, 32, 5), _leaky_pair(32, 64), _leaky_pair(64, 128, pool=False)]
        )
        self.global_stages = nn.ModuleList([_leaky_pair(32, 64), _leaky_pair(64, 128, pool=False)])
        self.matrices = StripMatrices(self.parts, 128, self.channels)

    def element_maps(self, elements: Tensor) -> list[Tensor]:
        maps = [elements]
        for stage in self.frame_stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def head(self, pooled: list[Tensor]) -> Tensor:
        whole = pooled[0]
        for stage, added in zip(self.global_stages, pooled[1:], strict=True):
            whole = stage(whole) + added
        strips = [_strips(x, bins) for bins in self.BINS for x in (pooled[-1], whole)]
        return self.matrices(torch.cat(strips, 1))  # type: ignore[no-any-return]


class SnippetSet(SetNetwork):
    """Ours. Elements are three-frame snippets, which show motion. Strips are thin, and each sees
    13 rows only: strips that see more of the body learn the training people by heart."""

    span, step = 3, 2
    parts, channels = 32, 32

    def __init__(self, width: int, restorer: bool = False) -> None:
        super().__init__()
        self.restorer = Restorer(self.span).requires_grad_(False) if restorer else None
        self.snippet = nn.Sequential(
            conv_bn_relu(self.span, width, 5, 2),  # 32x22
            conv_bn_relu(width, width * 3 // 2, 3, (1, 2)),  # 32x11
            conv_bn_relu(width * 3 // 2, width * 3 // 2),
            conv_bn_relu(width * 3 // 2, 4 * width, (1, 3)),
        )
        self.widen = conv_bn_relu(4 * width, 8 * width, 1)
        self.matrices = StripMatrices(self.parts, 8 * width, self.channels)
        self.neck = nn.BatchNorm1d(self.parts * self.channels, affine=False)

    def train(self, mode: bool = True) -> Self:
        """The restorer learns in a stage of its own."""
        super().train(mode)
        if self.restorer:
            self.restorer.eval()
        return self

    def element_maps(self, elements: Tensor) -> list[Tensor]:
        return [self.snippet(self.restorer(elements) if self.restorer else elements)]

    def head(self, pooled: list[Tensor]) -> Tensor:
        x = self.widen(pooled[0])
        features: Tensor = self.neck(self.matrices(_strips(x, self.parts)).flatten(1).float())
        return features.view(-1, self.parts, self.channels)


def gait_network(recipe: GaitRecipe) -> SetNetwork:
    if recipe.network == "gaitset":
        return GaitSet()
    return SnippetSet(recipe.width, restorer=recipe.restorer != "none")
