"""The finder's targets and loss: a peak at each person's centre, and their box around it."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.box import Box
from mien.vision.finder import STRIDE, TYPICAL_SIZE
from mien_training.finder.scenes import MOST_HEIGHT, SIDE
from mien_training.networks.finder import FinderNetwork

_Y, _X = (np.mgrid[: SIDE // STRIDE, : SIDE // STRIDE] + 0.5) * STRIDE


def targets(boxes: list[Box]) -> NDArray[np.float32]:
    """[6, rows, columns]: the network's five maps, and where the first of them counts."""
    maps = np.zeros((6, *_X.shape), np.float32)
    maps[5] = 1
    for whole in boxes:
        visible = whole.shared(Box(0, 0, SIDE, SIDE)) / max(whole.area, 1)
        if whole.height > 1.4 * MOST_HEIGHT or visible < 0.3:
            continue  # a part of someone, which a coarser level or nobody should find
        if visible < 0.6:
            maps[5][
                (abs(_X - whole.centre_x) < whole.width)
                & (abs(_Y - whole.y - whole.height / 2) < whole.height / 2)
            ] = 0
            continue
        box = whole.inside(SIDE, SIDE)
        dx, dy = box.centre_x - _X, box.y + box.height / 2 - _Y
        peak = np.exp(-((dx / max(box.width / 5, 6)) ** 2 + (dy / (box.height / 9)) ** 2) / 2)
        peak /= peak.max()
        own = peak > maps[0]
        log_size = np.log(np.array([box.width, box.height]) / TYPICAL_SIZE)
        for channel, values in enumerate((peak, dx / STRIDE, dy / STRIDE, *log_size)):
            maps[channel] = np.where(own, values, maps[channel])
    return maps


class CentreObjective(nn.Module):
    def __init__(self, network: FinderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, progress: float, pixels: Tensor, wanted: Tensor) -> Tensor:
        maps, peaks = self.network(pixels).float(), wanted[:, 0]
        # Focal weighting, or the empty cells would drown the few that matter.
        focus = wanted[:, 5] * (maps[:, 0].sigmoid() - peaks).square()
        l_centre: Tensor = (
            focus * F.binary_cross_entropy_with_logits(maps[:, 0], peaks, reduction="none")
        ).sum()
        errors = (maps[:, 1:5] - wanted[:, 1:5]).abs()
        l_box: Tensor = (
            peaks * (0.2 * errors[:, :2].sum(1) + errors[:, 2] + 2 * errors[:, 3])
        ).sum()
        return (2 * l_centre + 0.5 * l_box).div(peaks.sum().clamp_min(1))
