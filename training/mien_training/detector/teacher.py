"""DETR (Carion et al., 2020) finds the people whom a data set has not boxed."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from torchvision.ops import box_convert

from mien.core.box import overlaps
from mien.media.resizing import resize
from mien_training.detector.photos import UNTOLD, WHOLE, BoxedPhoto
from mien_training.engine import device
from mien_training.networks.resnet import Normalise

TEACHER = "facebook/detr-resnet-50"
PERSON = 1  # COCO's class
LEAST_SIDE = 224
LEAST_CHANCE, SURE_CHANCE = 0.3, 0.93
SAME_PERSON = 0.4  # IoU

Finds = NDArray[np.float32]  # [people, 5]: corners, and the chance


@torch.no_grad()
def teacher_finds(photos: Sequence[BoxedPhoto]) -> list[Finds]:
    from transformers import DetrForObjectDetection  # slow to import

    detr = DetrForObjectDetection.from_pretrained(TEACHER)
    normalise, finds = Normalise(), []
    torch.nn.ModuleList([detr, normalise]).to(device()).eval()
    for photo in track(photos, "Teacher", transient=True):
        height, width = photo.pixels.shape[:2]
        scale = max(1, LEAST_SIDE / max(height, width))
        pixels = resize(photo.pixels, round(height * scale), round(width * scale))
        answer = detr(normalise(torch.tensor(pixels[None], device=device())))
        chances = answer.logits[0].softmax(1)[:, PERSON].cpu().numpy()
        shares = box_convert(answer.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1).cpu().numpy()
        found = np.c_[shares * (width, height, width, height), chances]
        finds.append(found[chances >= LEAST_CHANCE].astype(np.float32))
    return finds


def completed(photo: BoxedPhoto, finds: Finds) -> BoxedPhoto:
    """With the teacher's finds, where the photo has no box of its own."""
    people, unsure = photo.people, photo.unsure
    for find in finds[np.argsort(-finds[:, 4])]:
        if overlaps(box := find[None, :4], people).max(initial=0) > SAME_PERSON:
            continue
        if find[4] >= SURE_CHANCE:
            people = np.vstack([people, box])
        else:
            unsure = np.vstack([unsure, box])
    # These sets are of pedestrians, so a tall box holds a whole one.
    width, height = (people[:, 2:] - people[:, :2]).T
    return BoxedPhoto(photo.pixels, people, np.where(height > 2.2 * width, WHOLE, UNTOLD), unsure)
