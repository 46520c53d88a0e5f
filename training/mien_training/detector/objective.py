"""Task-aligned assignment (Feng et al., 2021): a person is taught to the cells that fit."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import generalized_box_iou_loss

from mien_training.detector.photos import UNTOLD
from mien_training.networks.detector import DetectorNetwork

PERSON, UNSURE = 1, 2  # a box's kind; 0 pads a batch
CELLS_PER_PERSON, ALPHA, BETA = 10, 0.5, 5
BOX_WEIGHT, WHOLE_WEIGHT = 2.5, 0.5


def _iou(these: Tensor, those: Tensor) -> Tensor:
    starts, ends = these[..., :2].maximum(those[..., :2]), these[..., 2:].minimum(those[..., 2:])
    shared = (ends - starts).clamp_min(0).prod(-1)
    first, second = ((box[..., 2:] - box[..., :2]).prod(-1) for box in (these, those))
    return shared / (first + second - shared).clamp_min(1e-6)


@torch.no_grad()
def assigned(chances: Tensor, ious: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's person and wanted chance, from [batch, people, cells]."""
    alignment = chances[:, None] ** ALPHA * ious**BETA * candidates
    chosen = (alignment >= alignment.topk(CELLS_PER_PERSON).values[..., -1:]) & (alignment > 0)
    owner = (ious * chosen).argmax(1, keepdim=True)
    # A person's best cell should give its box's IoU as its chance.
    best_iou, best = ((x * chosen).amax(2, keepdim=True) for x in (ious, alignment))
    wanted = chosen * alignment / best.clamp_min(1e-30) * best_iou
    return owner[:, 0], wanted.gather(1, owner)[:, 0]


class DetectorObjective(nn.Module):
    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, progress: float, pixels: Tensor, boxes: Tensor, kinds: Tensor, wholeness: Tensor
    ) -> Tensor:
        both_logits, found, centres = self.network(pixels)
        logits, whole_logits = both_logits.unbind(2)
        with torch.autocast(pixels.device.type, enabled=False):
            boxes, kinds = boxes[:, :, None], kinds[:, :, None]
            inside = ((centres > boxes[..., :2]) & (centres < boxes[..., 2:])).all(3)
            ious = _iou(found.detach()[:, None], boxes)
            owner, wanted = assigned(logits.sigmoid(), ious, inside & (kinds == PERSON))
            counts = (wanted > 0) | ~((ious > 0.25) & (kinds == UNSURE)).any(1)
            l_person = F.binary_cross_entropy_with_logits(logits, wanted, counts, reduction="sum")
            own_boxes = boxes[:, :, 0].gather(1, owner[..., None].expand(-1, -1, 4))
            l_box: Tensor = (wanted * generalized_box_iou_loss(found, own_boxes)).sum()
            whole = wholeness.gather(1, owner)
            l_whole = F.binary_cross_entropy_with_logits(
                whole_logits, whole, wanted * (whole != UNTOLD), reduction="sum"
            )
        return (l_person + BOX_WEIGHT * l_box + WHOLE_WEIGHT * l_whole) / wanted.sum().clamp_min(1)
